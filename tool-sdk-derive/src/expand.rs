//! Emits what free functions and methods share: the arguments struct, the definition and the call.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Attribute, Ident, Path, ReturnType, WherePredicate};

use crate::ast::{Input, Parameter, Passing, ToolFn, any_token, mentions};
use crate::double_option;

/// Options that take a field's own `Deserialize` or `JsonSchema` out of play.
const CUSTOM_CODEC: [&str; 5] = [
    "with",
    "deserialize_with",
    "schema_with",
    "skip",
    "skip_deserializing",
];

pub struct Emitter<'a> {
    pub tool: &'a ToolFn<'a>,
    pub krate: &'a Path,
    /// `Self` and the generics of the impl block, which a struct inside it cannot name.
    pub outer_names: &'a [String],
}

/// A variable that the user's code can neither see nor shadow.
pub fn local(name: &str) -> Ident {
    Ident::new(&format!("__{name}"), Span::mixed_site())
}

/// Moves `tokens` to `span`, so that an error in them is shown on the user's own code.
fn located(tokens: &dyn ToTokens, span: Span) -> TokenStream {
    let relocate = |mut token: TokenTree| {
        token.set_span(token.span().located_at(span));
        token
    };
    tokens.to_token_stream().into_iter().map(relocate).collect()
}

/// The path of the hidden module, as serde's and schemars' `crate` options want it.
pub fn private_path(krate: &Path, item: &str) -> String {
    format!("{}::__private::{item}", krate.to_token_stream()).replace(' ', "")
}

/// Has the schema remember where a field stands among the others.
pub fn numbering(krate: &Path) -> Attribute {
    syn::parse_quote!(#[schemars(transform = #krate::__private::number_field)])
}

impl Emitter<'_> {
    /// The parameters whose types are generics of the arguments struct.
    pub fn dependent_parameters(&self) -> Vec<&Parameter> {
        let is_dependent = |parameter: &&Parameter| {
            self.outer_names
                .iter()
                .any(|name| mentions(&parameter.owned, name))
        };
        self.tool.parameters().filter(is_dependent).collect()
    }

    /// What the impl block has to demand of them.
    pub fn dependent_bounds(&self) -> Vec<WherePredicate> {
        let bound = |parameter: &Parameter| {
            let (owned, traits) = (&parameter.owned, self.traits_of(parameter));
            syn::parse_quote!(#owned: #traits + ::std::marker::Send + ::std::marker::Sync + 'static)
        };
        self.dependent_parameters().into_iter().map(bound).collect()
    }

    fn traits_of(&self, parameter: &Parameter) -> TokenStream {
        let krate = self.krate;
        let default = parameter
            .has_option(&["default"])
            .then(|| quote!(+ ::std::default::Default));
        quote!(#krate::__private::Parameter #default)
    }

    fn arguments_type(&self) -> TokenStream {
        let types = self
            .dependent_parameters()
            .into_iter()
            .map(|parameter| &parameter.owned);
        quote!(__Arguments<#(#types),*>)
    }

    /// A type that is no `Parameter` must give one error, not one per generated use. So the derives
    /// are made conditional (`for<'__a>` defers a bound that names no generic), and one assertion
    /// per parameter reports it. schemars heeds `bound` only on a generic struct, hence the constant.
    pub fn arguments_struct(&self) -> TokenStream {
        let Self { tool, krate, .. } = self;
        let (mut generics, mut fields, mut bounds, mut assertions) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let dependent = self.dependent_parameters();
        for parameter in tool.parameters() {
            let Parameter {
                ident,
                attributes,
                conditions,
                owned,
                span,
                ..
            } = parameter;
            let mut field_type = owned.to_token_stream();
            if dependent.iter().any(|other| other.ident == *ident) {
                let (generic, traits) = (
                    format_ident!("__T{}", generics.len()),
                    self.traits_of(parameter),
                );
                bounds.push(quote!(#generic: #traits));
                field_type = generic.to_token_stream();
                generics.push(generic);
            } else if !parameter.has_option(&CUSTOM_CODEC) {
                // A bound cannot be conditional, and the type may not exist.
                if conditions.is_empty() {
                    bounds.push(quote!(for<'__a> #owned: #krate::__private::Parameter));
                }
                assertions.push(quote_spanned!(*span=> #conditions const _: () = #krate::__private::assert_parameter::<#owned>();));
            }
            let numbering = numbering(krate);
            let nulls = double_option::attributes(owned, &quote!(#(#attributes)*), krate);
            fields.push(
                quote!(#conditions #(#attributes)* #(#nulls)* #numbering #ident: #field_type),
            );
        }
        let bounds = quote!(#(#bounds),*).to_string();
        let (serde, schemars) = (
            private_path(krate, "serde"),
            private_path(krate, "schemars"),
        );
        quote! {
            #[derive(#krate::__private::serde::Deserialize, #krate::__private::schemars::JsonSchema)]
            #[serde(crate = #serde, bound = #bounds)]
            #[schemars(crate = #schemars, bound = #bounds)]
            #[allow(non_snake_case)]
            struct __Arguments<#(#generics,)* const __GENERIC: bool = true> { #(#fields),* }
            #(#assertions)*
        }
    }

    /// An expression for the `ToolDefinition`.
    pub fn definition(&self) -> TokenStream {
        let Self { tool, krate, .. } = self;
        let (name, options) = (&tool.name, tool.options);
        let docs = &tool.docs;
        let description = match &options.description {
            Some(text) => quote!(#krate::__private::description(#text)),
            None => quote!(#krate::__private::doc_comment(&[#(#docs),*])),
        };
        let arguments = self.arguments_type();
        let title = options.title.iter();
        let timeout = options.timeout_millis.iter();
        let flags = options.flags.iter().map(|(flag, on)| {
            let setter = format_ident!("with_{flag}");
            quote!(.#setter(#on))
        });
        let meta = options
            .meta
            .iter()
            .map(|(key, value)| quote!(.with_meta(#key, #value)));
        let output = match &tool.signature.output {
            ReturnType::Type(_, ty) if self.is_nameable(ty) => {
                quote!((&#krate::__private::TraitProbe::<#ty>::new()).output_schema())
            }
            _ => quote!(::std::option::Option::None),
        };
        quote! {{
            #[allow(unused_imports)]
            use #krate::__private::probes::*;
            let parameters = (&#krate::__private::TraitProbe::<#arguments>::new()).parameters();
            #krate::__private::definition(#name, #description, parameters, #output)
                #(.with_title(#title))*
                #(.with_timeout(::std::time::Duration::from_millis(#timeout)))*
                #(#flags)*
                #(#meta)*
        }}
    }

    /// An expression for the boxed future of one call. It reads the locals `definition`, `arguments` and `cx`,
    /// and for a method `this`, a `&Arc<Self>`.
    pub fn call(&self, function: &TokenStream) -> TokenStream {
        let Self { tool, krate, .. } = self;
        let [this, definition, arguments, cx, parsed, output] =
            ["this", "definition", "arguments", "cx", "parsed", "output"].map(local);
        let has_receiver = tool.signature.receiver().is_some();
        let receiver = has_receiver.then(|| quote!(&**#this,));
        let inputs = tool.inputs.iter().map(|input| match input {
            Input::Context(conditions) => quote!(#conditions #cx),
            Input::Parameter(parameter) => {
                let Parameter {
                    ident, conditions, ..
                } = &**parameter;
                match parameter.passing {
                    Passing::Move => quote!(#conditions #parsed.#ident),
                    Passing::Borrow => quote!(#conditions &#parsed.#ident),
                    Passing::OptionAsRef => quote!(#conditions #parsed.#ident.as_ref()),
                    Passing::OptionAsDeref => quote!(#conditions #parsed.#ident.as_deref()),
                }
            }
        });
        let invocation = quote!(#function(#receiver #(#inputs),*));
        let conversion = self.conversion(&output);
        let run = if tool.signature.asyncness.is_some() {
            quote!(let #output = #invocation.await; #conversion)
        } else {
            let name = &tool.name;
            let share = has_receiver.then(|| quote!(let #this = ::std::sync::Arc::clone(#this);));
            let borrow = has_receiver.then(|| quote!(let #this = &#this;));
            quote! {
                #share
                #krate::__private::run_blocking(#cx, #name, move |#cx| {
                    #borrow
                    let #output = #invocation;
                    #conversion
                }).await
            }
        };
        let parsed_type = self.arguments_type();
        let body = quote! {
            #[allow(unused_imports)]
            use #krate::__private::probes::*;
            let #parsed: #parsed_type = #krate::__private::read_arguments(#cx, #definition, #arguments, |#arguments| {
                (&#krate::__private::TraitProbe::<#parsed_type>::new()).parse(#arguments)
            }).await?;
            #run
        };
        let span = tool.signature.ident.span();
        let krate = located(krate, span);
        quote_spanned!(span=> #krate::__private::drop_values_that_are_not_send_before_each_await(async move { #body }))
    }

    /// Turns whatever the function returned into `Result<ToolResponse, ToolError>`, by autoref.
    fn conversion(&self, output: &Ident) -> TokenStream {
        let span = match &self.tool.signature.output {
            ReturnType::Type(_, ty) => ty.span(),
            ReturnType::Default => self.tool.signature.ident.span(),
        };
        let krate = self.krate;
        let [value, error] = ["value", "error"].map(|name| located(&local(name), span));
        let convert = Ident::new("convert", Span::call_site().located_at(span));
        quote! {
            match (&#krate::__private::TraitProbe::of(&#output)).shape().split(#output) {
                ::std::result::Result::Ok(#value) => (&&&#krate::__private::TraitProbe::of(&#value)).value().#convert(#value),
                ::std::result::Result::Err(#error) => {
                    ::std::result::Result::Err((&&#krate::__private::TraitProbe::of(&#error)).error().#convert(#error))
                }
            }
        }
    }

    /// Whether `ty` can be written outside the function's own signature.
    fn is_nameable(&self, ty: &syn::Type) -> bool {
        let is_never = any_token(
            ty.to_token_stream(),
            &|token| matches!(token, TokenTree::Punct(p) if p.as_char() == '!'),
        );
        let mut lifetimes = self.tool.signature.generics.lifetimes();
        !is_never
            && !mentions(ty, "impl")
            && !lifetimes.any(|parameter| mentions(ty, &parameter.lifetime.ident.to_string()))
    }
}
