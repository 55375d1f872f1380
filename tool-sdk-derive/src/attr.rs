//! Reads the options inside `#[tool(...)]`.

use proc_macro2::TokenStream;
use syn::meta::ParseNestedMeta;
use syn::parse::{Parse, Parser};
use syn::{Error, Expr, Ident, LitBool, LitStr, Path, Result, Token, parse_quote};

const HINTS: [&str; 4] = ["read_only", "destructive", "idempotent", "open_world"];

#[derive(Default)]
pub struct Options {
    pub name: Option<LitStr>,
    pub description: Option<Expr>,
    pub title: Option<LitStr>,
    pub type_name: Option<Ident>,
    pub krate: Option<Path>,
    pub timeout_millis: Option<u64>,
    pub hints: Vec<(Ident, bool)>,
}

impl Options {
    pub fn parse(tokens: TokenStream) -> Result<Self> {
        let mut options = Self::default();
        let mut seen: Vec<Ident> = Vec::new();
        syn::meta::parser(|meta| {
            let key = meta.path.require_ident()?.clone();
            if seen.contains(&key) {
                return Err(meta.error(format!("`{key}` is given twice; remove one")));
            }
            seen.push(key.clone());
            match key.to_string().as_str() {
                "name" => options.name = Some(value(&meta, "name = \"draw\"")?),
                "description" => options.description = Some(value(&meta, "description = \"Draws.\"")?),
                "title" => options.title = Some(value(&meta, "title = \"Draw\"")?),
                "type_name" => options.type_name = Some(value(&meta, "type_name = DrawTool")?),
                "crate" => options.krate = Some(value(&meta, "crate = my_sdk")?),
                "timeout" => options.timeout_millis = Some(millis(&value(&meta, "timeout = \"30s\"")?)?),
                hint if HINTS.contains(&hint) => {
                    let on = !meta.input.peek(Token![=]) || value::<LitBool>(&meta, &format!("{hint} = false"))?.value;
                    options.hints.push((key, on));
                }
                _ => {
                    return Err(meta.error(format!(
                        "unknown option `{key}`; write one of name, description, title, type_name, crate, timeout, {}",
                        HINTS.join(", ")
                    )));
                }
            }
            Ok(())
        })
        .parse2(tokens)?;
        Ok(options)
    }
}

/// Reads an attribute whose only option is `crate`; `otherwise` explains any other.
pub fn crate_only(tokens: TokenStream, otherwise: &str) -> Result<Path> {
    let mut krate = default_crate();
    syn::meta::parser(|meta| {
        if !meta.path.is_ident("crate") {
            return Err(meta.error(otherwise));
        }
        krate = value(&meta, "crate = my_sdk")?;
        Ok(())
    })
    .parse2(tokens)?;
    Ok(krate)
}

pub fn default_crate() -> Path {
    parse_quote!(::tool_sdk)
}

fn value<T: Parse>(meta: &ParseNestedMeta<'_>, example: &str) -> Result<T> {
    let message = format!("write this option as `{example}`");
    let input = meta.value().map_err(|_| meta.error(&message))?;
    input
        .parse()
        .map_err(|error| Error::new(error.span(), message))
}

fn millis(text: &LitStr) -> Result<u64> {
    let value = text.value();
    let units = [("ms", 1), ("s", 1_000), ("m", 60_000), ("h", 3_600_000)];
    units
        .iter()
        .find_map(|(unit, factor)| value.strip_suffix(unit)?.trim().parse::<u64>().ok()?.checked_mul(*factor))
        .filter(|millis| *millis > 0)
        .ok_or_else(|| {
            Error::new(
                text.span(),
                "write a timeout as a whole number above zero and a unit: \"500ms\", \"30s\", \"5m\" or \"1h\"",
            )
        })
}
