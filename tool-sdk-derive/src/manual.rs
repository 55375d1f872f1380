//! Makes a page of the manual into rustdoc. Its links lead to files, and rustdoc's have to lead to items.

use std::path::PathBuf;

use proc_macro2::{Ident, TokenStream};
use quote::ToTokens;

/// `module` is the name of the page, with underscores for its hyphens.
pub(crate) fn expand(module: &Ident) -> TokenStream {
    let package = PathBuf::from(std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default());
    let path = package.join(format!("docs/{}.md", module.to_string().replace('_', "-")));
    match std::fs::read_to_string(&path) {
        Ok(page) => for_rustdoc(&page).to_token_stream(),
        Err(error) => {
            let message = format!("cannot read {}: {error}", path.display());
            syn::Error::new(module.span(), message).into_compile_error()
        }
    }
}

fn for_rustdoc(page: &str) -> String {
    let mut is_in_code = false;
    let mut lines = Vec::new();
    for line in page.lines() {
        is_in_code ^= line.starts_with("```");
        lines.push(if is_in_code {
            line.to_owned()
        } else {
            with_links_to_items(line)
        });
    }
    lines.join("\n")
}

/// A link to a file that rustdoc does not have, such as an example or a picture, becomes its text.
fn with_links_to_items(line: &str) -> String {
    let first_link = || {
        let (head, tail) = line.split_once("](")?;
        Some((head.rsplit_once('[')?, tail.split_once(')')?))
    };
    let Some(((before, text), (target, after))) = first_link() else {
        return line.to_owned();
    };
    let (before, after) = (before.trim_end_matches('!'), with_links_to_items(after));
    let (file, anchor) = target.split_at(target.find('#').unwrap_or(target.len()));
    match item_of(file) {
        Some(item) => format!("{before}[{text}]({item}{anchor}){after}"),
        None => format!("{before}{text}{after}"),
    }
}

fn item_of(file: &str) -> Option<String> {
    let page = file.strip_suffix(".md")?;
    match page.strip_prefix("../tool-sdk/src/") {
        Some("lib") => Some("crate".to_owned()),
        Some("tool") => Some("macro@crate::tool".to_owned()),
        Some(other) => Some(format!("crate::{}", other.strip_prefix("reference/")?)),
        None => Some(format!("crate::_manual::{}", page.replace('-', "_"))),
    }
}
