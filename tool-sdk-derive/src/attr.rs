//! Reads the options inside `#[tool(...)]`.

use proc_macro2::TokenStream;
use syn::meta::ParseNestedMeta;
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Error, Expr, Ident, Lit, LitBool, LitStr, Path, Result, Token, parse_quote};

/// Each has a setter `with_FLAG` on the definition.
const FLAGS: [&str; 6] = [
    "needs_approval",
    "sequential",
    "read_only",
    "destructive",
    "idempotent",
    "open_world",
];

#[derive(Default)]
pub struct Options {
    pub name: Option<Expr>,
    pub description: Option<Expr>,
    pub title: Option<Expr>,
    pub type_name: Option<Ident>,
    pub krate: Option<Path>,
    pub timeout_millis: Option<u64>,
    pub flags: Vec<(Ident, bool)>,
    pub meta: Vec<(LitStr, Expr)>,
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
                "name" => options.name = Some(text(&meta, "name = \"draw\"")?),
                "description" => options.description = Some(value(&meta, "description = \"Draws.\"")?),
                "title" => options.title = Some(text(&meta, "title = \"Draw\"")?),
                "type_name" => options.type_name = Some(value(&meta, "type_name = DrawTool")?),
                "crate" => options.krate = Some(value(&meta, "crate = my_sdk")?),
                "timeout" => options.timeout_millis = Some(millis(&value(&meta, "timeout = \"30s\"")?)?),
                "meta" => options.meta = entries(&meta)?,
                flag if FLAGS.contains(&flag) => {
                    let on = !meta.input.peek(Token![=]) || value::<LitBool>(&meta, &format!("{flag} = false"))?.value;
                    options.flags.push((key, on));
                }
                _ => {
                    return Err(meta.error(format!(
                        "unknown option `{key}`; write one of name, description, title, type_name, crate, timeout, meta, {}",
                        FLAGS.join(", ")
                    )));
                }
            }
            Ok(())
        })
        .parse2(tokens)?;
        Ok(options)
    }
}

/// The options of an impl block or of `#[tool_type]`.
pub struct ItemOptions {
    pub krate: Path,
    pub is_input: bool,
}

impl Default for ItemOptions {
    fn default() -> Self {
        Self {
            krate: default_crate(),
            is_input: false,
        }
    }
}

impl ItemOptions {
    /// `otherwise` explains an option that is not among the `allowed`.
    pub fn parse(tokens: TokenStream, allowed: &[&str], otherwise: &str) -> Result<Self> {
        let mut options = Self::default();
        syn::meta::parser(|meta| {
            match allowed.iter().find(|name| meta.path.is_ident(name)) {
                Some(&"crate") => options.krate = value(&meta, "crate = my_sdk")?,
                Some(&"input") => options.is_input = true,
                _ => return Err(meta.error(otherwise)),
            }
            Ok(())
        })
        .parse2(tokens)?;
        Ok(options)
    }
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

/// A string, or an expression for one.
fn text(meta: &ParseNestedMeta<'_>, example: &str) -> Result<Expr> {
    match value(meta, example)? {
        Expr::Lit(other) if !matches!(other.lit, Lit::Str(_)) => Err(Error::new_spanned(
            other,
            format!("write this option as `{example}`"),
        )),
        expression => Ok(expression),
    }
}

/// The keys and values in `meta("key" = value, ...)`.
fn entries(meta: &ParseNestedMeta<'_>) -> Result<Vec<(LitStr, Expr)>> {
    let entry = |input: ParseStream<'_>| {
        let key: LitStr = input.parse()?;
        input.parse::<Token![=]>()?;
        Ok((key, input.parse()?))
    };
    let all = || {
        let inside;
        syn::parenthesized!(inside in meta.input);
        inside.parse_terminated(entry, Token![,])
    };
    let message = "write this option as `meta(\"example.com/key\" = 1)`";
    all()
        .map(Vec::from_iter)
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
