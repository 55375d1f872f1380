//! Models one tool function, free or a method.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{
    Attribute, Error, Expr, FnArg, Ident, Lit, LitStr, Pat, PatType, Path, Result, Signature, Type,
    parse_quote_spanned,
};

use crate::attr::Options;
use crate::conditions::{self, Conditional};
use crate::valid;

pub struct ToolFn<'a> {
    pub options: &'a Options,
    pub signature: &'a Signature,
    pub name: Expr,
    pub docs: Vec<&'a Expr>,
    pub inputs: Vec<Input>,
}

pub enum Input {
    /// With its `#[cfg]`s.
    Context(TokenStream),
    Parameter(Box<Parameter>),
}

pub struct Parameter {
    pub ident: Ident,
    pub attributes: Vec<Attribute>,
    /// Its `#[cfg]`s.
    pub conditions: TokenStream,
    /// The type of the field that holds the argument.
    pub owned: Type,
    pub passing: Passing,
    pub span: Span,
}

/// How the owned field becomes the argument that the function declares.
pub enum Passing {
    Move,
    Borrow,
    OptionAsRef,
    OptionAsDeref,
}

impl<'a> ToolFn<'a> {
    pub fn new(
        options: &'a Options,
        attributes: &'a [Attribute],
        signature: &'a Signature,
    ) -> Result<Self> {
        valid::signature(signature)?;
        let tool = Self {
            options,
            signature,
            name: options.name.clone().unwrap_or_else(|| {
                let name =
                    LitStr::new(&signature.ident.unraw().to_string(), signature.ident.span());
                syn::parse_quote!(#name)
            }),
            docs: attributes
                .iter()
                .filter(|attribute| attribute.path().is_ident("doc"))
                .filter_map(|attribute| Some(&attribute.meta.require_name_value().ok()?.value))
                .collect(),
            inputs: typed_inputs(signature)
                .map(Input::new)
                .collect::<Result<_>>()?,
        };
        valid::tool(&tool)?;
        Ok(tool)
    }

    /// `None` for a name such as `concat!(..)`, which is checked when the tool is registered.
    pub fn literal_name(&self) -> Option<&LitStr> {
        literal(&self.name)
    }

    pub fn parameters(&self) -> impl Iterator<Item = &Parameter> {
        self.inputs.iter().filter_map(|input| match input {
            Input::Parameter(parameter) => Some(&**parameter),
            Input::Context(_) => None,
        })
    }
}

impl Input {
    fn new(input: &PatType) -> Result<Self> {
        let declared = ungroup(&input.ty);
        if is_named(declared, "ToolContext") {
            return Err(Error::new_spanned(
                declared,
                "the context is borrowed; write `&ToolContext`",
            ));
        }
        if referent(declared).is_some_and(|inner| is_named(inner, "ToolContext")) {
            return Ok(Self::Context(conditions::of(&input.attrs)));
        }
        let Pat::Ident(pattern) = &*input.pat else {
            return Err(Error::new_spanned(
                &input.pat,
                "the model needs a name for this parameter; write `name: Type`",
            ));
        };
        let span = declared.span();
        let (owned, passing) = if let Some(inner) = referent(declared) {
            (
                owned_form(inner).unwrap_or_else(|| inner.clone()),
                Passing::Borrow,
            )
        } else if let Some(inner) = option_argument(declared).and_then(referent) {
            match owned_form(inner) {
                Some(owned) => (
                    parse_quote_spanned!(span=> ::std::option::Option<#owned>),
                    Passing::OptionAsDeref,
                ),
                None => (
                    parse_quote_spanned!(span=> ::std::option::Option<#inner>),
                    Passing::OptionAsRef,
                ),
            }
        } else {
            (declared.clone(), Passing::Move)
        };
        valid::parameter_type(declared, &owned)?;
        let attributes = conditions::take(&mut input.attrs.clone(), is_for_field);
        Ok(Self::Parameter(Box::new(Parameter {
            ident: pattern.ident.clone(),
            attributes: attributes.iter().map(Conditional::to_attribute).collect(),
            conditions: conditions::of(&input.attrs),
            owned,
            passing,
            span,
        })))
    }
}

impl Parameter {
    /// Whether one of its `#[serde]` or `#[schemars]` attributes holds one of `words`.
    pub fn has_option(&self, words: &[&str]) -> bool {
        let attributes = &self.attributes;
        any_token(
            quote!(#(#attributes)*),
            &|token| matches!(token, TokenTree::Ident(ident) if words.iter().any(|word| ident == word)),
        )
    }
}

/// Removes from the parameters what only the hidden struct's fields may carry.
pub fn strip_field_attributes(signature: &mut Signature) {
    for input in &mut signature.inputs {
        if let FnArg::Typed(input) = input {
            conditions::take(&mut input.attrs, is_for_field);
        }
    }
}

pub fn literal(text: &Expr) -> Option<&LitStr> {
    match text {
        Expr::Group(group) => literal(&group.expr),
        Expr::Lit(syn::ExprLit {
            lit: Lit::Str(text),
            ..
        }) => Some(text),
        _ => None,
    }
}

pub fn any_token(tokens: TokenStream, test: &dyn Fn(&TokenTree) -> bool) -> bool {
    tokens.into_iter().any(|token| match &token {
        TokenTree::Group(group) => any_token(group.stream(), test),
        other => test(other),
    })
}

pub fn mentions(tokens: &dyn ToTokens, word: &str) -> bool {
    any_token(
        tokens.to_token_stream(),
        &|token| matches!(token, TokenTree::Ident(ident) if ident == word),
    )
}

fn typed_inputs(signature: &Signature) -> impl Iterator<Item = &PatType> {
    signature.inputs.iter().filter_map(|input| match input {
        FnArg::Typed(input) => Some(input),
        FnArg::Receiver(_) => None,
    })
}

fn is_for_field(path: &Path) -> bool {
    ["doc", "serde", "schemars"]
        .iter()
        .any(|name| path.is_ident(name))
}

/// Types that come through `macro_rules!` arrive in invisible groups.
fn ungroup(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => ungroup(&group.elem),
        Type::Paren(paren) => ungroup(&paren.elem),
        other => other,
    }
}

fn is_named(ty: &Type, name: &str) -> bool {
    matches!(ty, Type::Path(path) if path.path.segments.last().is_some_and(|last| last.ident == name))
}

fn referent(ty: &Type) -> Option<&Type> {
    match ungroup(ty) {
        Type::Reference(reference)
            if reference.mutability.is_none()
                && reference
                    .lifetime
                    .as_ref()
                    .is_none_or(|l| l.ident != "static") =>
        {
            Some(ungroup(&reference.elem))
        }
        _ => None,
    }
}

pub fn option_argument(ty: &Type) -> Option<&Type> {
    let Type::Path(path) = ty else { return None };
    let last = path
        .path
        .segments
        .last()
        .filter(|last| last.ident == "Option")?;
    let syn::PathArguments::AngleBracketed(arguments) = &last.arguments else {
        return None;
    };
    match arguments.args.first()? {
        syn::GenericArgument::Type(inner) => Some(inner),
        _ => None,
    }
}

/// The owner of an unsized type.
fn owned_form(ty: &Type) -> Option<Type> {
    let span = ty.span();
    match ty {
        Type::Slice(slice) => {
            let element = &slice.elem;
            Some(parse_quote_spanned!(span=> ::std::vec::Vec<#element>))
        }
        _ if is_named(ty, "str") => Some(parse_quote_spanned!(span=> ::std::string::String)),
        _ if is_named(ty, "Path") => Some(parse_quote_spanned!(span=> ::std::path::PathBuf)),
        _ => None,
    }
}
