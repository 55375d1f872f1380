//! `#[tool]` on a free function: keeps it, and adds a unit struct that implements `Tool`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{Error, Ident, ItemFn, Path, Result};

use crate::ast::{self, ToolFn};
use crate::attr::{self, Options};
use crate::conditions;
use crate::expand::{Emitter, local};

pub fn expand(options: TokenStream, mut function: ItemFn) -> TokenStream {
    let generated = match Options::parse(options) {
        Ok(options) => generate(&options, &function)
            .unwrap_or_else(|error| fallback(error, &options, &function)),
        Err(error) => fallback(error, &Options::default(), &function),
    };
    ast::strip_field_attributes(&mut function.sig);
    quote!(#function #generated)
}

fn generate(options: &Options, function: &ItemFn) -> Result<TokenStream> {
    if let Some(receiver) = function.sig.receiver() {
        return Err(Error::new_spanned(
            receiver,
            "a method is a tool only inside a `#[tool] impl`; add `#[tool]` to the impl block too",
        ));
    }
    let tool = ToolFn::new(options, &function.attrs, &function.sig)?;
    let type_name = type_name(options, function)?;
    let krate = options.krate.clone().unwrap_or_else(attr::default_crate);
    let emitter = Emitter {
        tool: &tool,
        krate: &krate,
        outer_names: &[],
    };
    let call = emitter.call(&function.sig.ident.to_token_stream());
    Ok(tool_struct(
        function,
        &type_name,
        &krate,
        &emitter.arguments_struct(),
        &emitter.definition(),
        &call,
    ))
}

/// Reports `error` beside a stand-in for the struct, so that its uses add no errors of their own.
fn fallback(error: Error, options: &Options, function: &ItemFn) -> TokenStream {
    let mut output = error.into_compile_error();
    if let (None, Ok(type_name)) = (function.sig.receiver(), type_name(options, function)) {
        let krate = options.krate.clone().unwrap_or_else(attr::default_crate);
        let never = quote!(::std::unreachable!());
        output.extend(tool_struct(
            function,
            &type_name,
            &krate,
            &TokenStream::new(),
            &never,
            &never,
        ));
    }
    output
}

fn tool_struct(
    function: &ItemFn,
    type_name: &Ident,
    krate: &Path,
    arguments_struct: &TokenStream,
    definition: &TokenStream,
    call: &TokenStream,
) -> TokenStream {
    let cfg = conditions::of(&function.attrs);
    let visibility = &function.vis;
    let doc = format!("The function `{}` as a tool.", function.sig.ident.unraw());
    let [own_definition, arguments, cx] = ["definition", "arguments", "cx"].map(local);
    quote! {
        #cfg
        #[doc = #doc]
        #[derive(::std::clone::Clone, ::std::marker::Copy, ::std::fmt::Debug, ::std::default::Default)]
        #visibility struct #type_name;

        #cfg
        const _: () = {
            #arguments_struct

            // The signature is what `#[async_trait]` makes of `async fn call`.
            #[automatically_derived]
            impl #krate::Tool for #type_name {
                fn definition(&self) -> #krate::ToolDefinition {
                    static DEFINITION: ::std::sync::OnceLock<#krate::ToolDefinition> = ::std::sync::OnceLock::new();
                    ::std::clone::Clone::clone(DEFINITION.get_or_init(|| #definition))
                }

                fn call<'life0, 'life1, 'async_trait>(
                    &'life0 self,
                    #arguments: #krate::serde_json::Value,
                    #cx: &'life1 #krate::ToolContext,
                ) -> #krate::__private::CallFuture<'async_trait>
                where
                    'life0: 'async_trait,
                    'life1: 'async_trait,
                    Self: 'async_trait,
                {
                    let #own_definition = #krate::Tool::definition(self);
                    #call
                }
            }
        };
    }
}

fn type_name(options: &Options, function: &ItemFn) -> Result<Ident> {
    let ident = &function.sig.ident;
    let (name, span) = match &options.type_name {
        Some(name) => (name.to_string(), name.span()),
        None => (pascal_case(&ident.unraw().to_string()), ident.span()),
    };
    let advice = format!(
        "name it with `#[tool(type_name = {}Tool)]`",
        name.trim_start_matches(|c: char| !c.is_alphabetic())
    );
    if *ident == name || names_unqualified(function.sig.to_token_stream(), &name) {
        return Err(Error::new(
            span,
            format!("this tool's struct would be `{name}`, which is taken; {advice}"),
        ));
    }
    match syn::parse_str::<Ident>(&name) {
        Ok(_) => Ok(Ident::new(&name, span)),
        Err(_) => Err(Error::new(
            span,
            format!("this tool's struct cannot be called `{name}`; {advice}"),
        )),
    }
}

/// Whether `name` occurs other than after `::`, where it would belong to another module.
fn names_unqualified(tokens: TokenStream, name: &str) -> bool {
    let mut colons = 0;
    tokens.into_iter().any(|token| {
        let is_qualified = colons == 2;
        colons = if matches!(&token, proc_macro2::TokenTree::Punct(p) if p.as_char() == ':') {
            colons + 1
        } else {
            0
        };
        match token {
            proc_macro2::TokenTree::Group(group) => names_unqualified(group.stream(), name),
            proc_macro2::TokenTree::Ident(ident) => !is_qualified && ident == name,
            _ => false,
        }
    })
}

fn pascal_case(snake: &str) -> String {
    let capitalise = |word: &str| {
        let mut letters = word.chars();
        letters
            .next()
            .into_iter()
            .flat_map(char::to_uppercase)
            .chain(letters)
            .collect::<String>()
    };
    snake.split('_').map(capitalise).collect()
}
