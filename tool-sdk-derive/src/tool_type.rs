//! `#[tool_type]`: the serde and schemars derives, through our own paths.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Error, Field, Item, ItemEnum, ItemStruct};

use crate::ast::mentions;
use crate::attr::ItemOptions;
use crate::double_option;
use crate::expand::{numbering, private_path};

pub fn expand(options: TokenStream, mut item: Item) -> TokenStream {
    let otherwise = "`#[tool_type]` takes only `input` and `crate`; put this in `#[serde(...)]` or `#[schemars(...)]`";
    let (ItemOptions { krate, is_input }, error) =
        match ItemOptions::parse(options, &["crate", "input"], otherwise) {
            Ok(options) => (options, None),
            Err(error) => (ItemOptions::default(), Some(error.into_compile_error())),
        };
    let is_generic = match &item {
        Item::Struct(ItemStruct { generics, .. }) | Item::Enum(ItemEnum { generics, .. }) => {
            generics.type_params().next().is_some()
        }
        _ => false,
    };
    let (attributes, fields): (_, Vec<&mut Field>) = match &mut item {
        Item::Struct(item) => (&mut item.attrs, item.fields.iter_mut().collect()),
        Item::Enum(item) => (
            &mut item.attrs,
            item.variants
                .iter_mut()
                .flat_map(|variant| &mut variant.fields)
                .collect(),
        ),
        _ => {
            let error = Error::new(
                Span::call_site(),
                "`#[tool_type]` goes on a struct or an enum; for a function, write `#[tool]`",
            );
            let error = error.into_compile_error();
            return quote!(#error #item);
        }
    };
    for field in fields.into_iter().filter(|field| field.ident.is_some()) {
        let own = &field.attrs;
        let added =
            double_option::field_attributes(&field.ty, &quote!(#(#own)*), &krate, is_generic);
        field.attrs.extend(added);
        field.attrs.push(numbering(&krate));
    }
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
        .filter(|(name, _)| !is_input || *name != "Serialize")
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
