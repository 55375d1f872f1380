//! `#[tool_type]`: the serde and schemars derives, through our own paths.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Error, Item};

use crate::ast::mentions;
use crate::attr;
use crate::expand::private_path;

pub fn expand(options: TokenStream, mut item: Item) -> TokenStream {
    let (krate, error) = match attr::crate_only(
        options,
        "`#[tool_type]` takes only `crate`; put this in `#[serde(...)]` or `#[schemars(...)]`",
    ) {
        Ok(krate) => (krate, None),
        Err(error) => (attr::default_crate(), Some(error.into_compile_error())),
    };
    let attributes = match &mut item {
        Item::Struct(item) => &mut item.attrs,
        Item::Enum(item) => &mut item.attrs,
        _ => {
            let error = Error::new(
                Span::call_site(),
                "`#[tool_type]` goes on a struct or an enum; for a function, write `#[tool]`",
            );
            let error = error.into_compile_error();
            return quote!(#error #item);
        }
    };
    let is_derived = |name: &str| {
        attributes
            .iter()
            .any(|attribute| attribute.path().is_ident("derive") && mentions(attribute, name))
    };
    let derives = [
        ("Serialize", quote!(#krate::__private::serde::Serialize)),
        ("Deserialize", quote!(#krate::__private::serde::Deserialize)),
        (
            "JsonSchema",
            quote!(#krate::__private::schemars::JsonSchema),
        ),
    ];
    let missing = derives
        .iter()
        .filter(|(name, _)| !is_derived(name))
        .map(|(_, path)| path);
    let derive = quote!(#[derive(#(#missing),*)]);
    // Helper attributes must follow the derive that declares them, which may be the user's.
    let (serde, schemars) = (
        private_path(&krate, "serde"),
        private_path(&krate, "schemars"),
    );
    attributes.push(syn::parse_quote!(#[serde(crate = #serde)]));
    attributes.push(syn::parse_quote!(#[schemars(crate = #schemars)]));
    quote!(#error #derive #item)
}
