//! `Option<Option<T>>`, where a missing key is `None` and null is `Some(None)`. By itself, serde reads both as `None`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Attribute, Path, Type, parse_quote};

use crate::ast::{mentions, option_argument};
use crate::expand::private_path;

fn is_double(ty: &Type) -> bool {
    option_argument(ty).and_then(option_argument).is_some()
}

/// What a field of type `ty` needs for being read, besides the attributes that it has: its `own`.
pub fn attributes(ty: &Type, own: &TokenStream, krate: &Path) -> Vec<Attribute> {
    if !is_double(ty) {
        return Vec::new();
    }
    let mut added = vec![parse_quote!(#[schemars(transform = #krate::__private::keep_null)])];
    if !mentions(own, "with") && !mentions(own, "deserialize_with") {
        let present = private_path(krate, "present");
        added.push(parse_quote!(#[serde(deserialize_with = #present)]));
        if !mentions(own, "default") {
            added.push(parse_quote!(#[serde(default)]));
        }
    }
    added
}

/// The same for a field of a `#[tool_type]`, which is written too, and whose type may be generic.
pub fn field_attributes(
    ty: &Type,
    own: &TokenStream,
    krate: &Path,
    is_generic: bool,
) -> Vec<Attribute> {
    let mut added = attributes(ty, own, krate);
    if is_double(ty) && !mentions(own, "skip_serializing_if") {
        added.push(parse_quote!(#[serde(skip_serializing_if = "::std::option::Option::is_none")]));
    }
    // serde infers no bound from a field that has a function of its own.
    if is_generic && mentions(&quote!(#(#added)*), "deserialize_with") && !mentions(own, "bound") {
        let bound = format!(
            "{}: {}::Deserialize<'de>",
            ty.to_token_stream(),
            private_path(krate, "serde")
        );
        added.push(parse_quote!(#[serde(bound(deserialize = #bound))]));
    }
    added
}
