//! Rejects what cannot be a tool, saying what to write instead.

use proc_macro2::TokenTree;
use quote::ToTokens;
use syn::{Error, Expr, GenericParam, ReceiverKind, Result, Safety, Signature, Type};

use crate::ast::{ToolFn, any_token, literal, mentions};

const MAX_NAME_LENGTH: usize = 64;

pub fn signature(signature: &Signature) -> Result<()> {
    if let Some(generic) = signature
        .generics
        .params
        .iter()
        .find(|p| !matches!(p, GenericParam::Lifetime(_)))
    {
        return Err(Error::new_spanned(
            generic,
            "a tool has one schema, so it cannot be generic; use a concrete type, or an enum",
        ));
    }
    if let Safety::Unsafe(token) = &signature.safety {
        return Err(Error::new_spanned(
            token,
            "a model cannot uphold a safety contract; wrap this in a safe function",
        ));
    }
    match signature.receiver() {
        Some(receiver) if !matches!(receiver.kind, ReceiverKind::Reference(_, _, None)) => {
            Err(Error::new_spanned(
                receiver,
                "tools are shared and run concurrently; take `&self`, and keep what changes in a `Mutex`",
            ))
        }
        _ => Ok(()),
    }
}

pub fn tool(tool: &ToolFn<'_>) -> Result<()> {
    let ident = &tool.signature.ident;
    if let Some(name) = tool.literal_name().filter(|name| !is_legal(&name.value())) {
        return Err(Error::new(
            name.span(),
            "providers refuse this name; write `name = \"...\"` with 1 to 64 ASCII letters, digits, `_` or `-`, starting with a letter or `_`",
        ));
    }
    let is_described = match &tool.options.description {
        Some(description) => !is_blank(description),
        None => !tool.docs.iter().copied().all(is_blank),
    };
    if !is_described {
        return Err(Error::new(
            ident.span(),
            "the model needs to know what this tool does; add a `///` comment, or `#[tool(description = \"...\")]`",
        ));
    }
    Ok(())
}

pub fn parameter_type(declared: &Type, owned: &Type) -> Result<()> {
    if mentions(owned, "impl") {
        return Err(Error::new_spanned(
            declared,
            "a tool has one schema, so it cannot take `impl Trait`; use a concrete type",
        ));
    }
    let borrows = |token: &TokenTree| matches!(token, TokenTree::Punct(p) if matches!(p.as_char(), '&' | '\''));
    if any_token(owned.to_token_stream(), &borrows) {
        return Err(Error::new_spanned(
            declared,
            "a parameter may borrow only as `&T` or `Option<&T>`; use an owned type, such as `String` or `Vec<String>`",
        ));
    }
    Ok(())
}

fn is_legal(name: &str) -> bool {
    name.len() <= MAX_NAME_LENGTH
        && name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-')
}

fn is_blank(text: &Expr) -> bool {
    literal(text).is_some_and(|text| text.value().trim().is_empty())
}
