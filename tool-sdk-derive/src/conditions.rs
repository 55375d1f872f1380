//! `#[cfg]` and `#[cfg_attr]`, which the compiler leaves as they are inside the item that a macro gets.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::{Attribute, Meta, Path, Token, parse_quote};

/// What an attribute says, and the predicates of the `cfg_attr`s around it.
pub struct Conditional {
    pub predicates: Vec<TokenStream>,
    pub meta: Meta,
}

impl Conditional {
    pub fn to_attribute(&self) -> Attribute {
        let Self { predicates, meta } = self;
        if predicates.is_empty() {
            parse_quote!(#[#meta])
        } else {
            parse_quote!(#[cfg_attr(all(#(#predicates),*), #meta)])
        }
    }
}

/// Removes the attributes whose path `is_wanted`, also from inside a `cfg_attr`.
pub fn take(attributes: &mut Vec<Attribute>, is_wanted: fn(&Path) -> bool) -> Vec<Conditional> {
    let mut taken = Vec::new();
    for attribute in std::mem::take(attributes) {
        let all = flatten(attribute.meta.clone(), &[]);
        let (wanted, others): (Vec<Conditional>, Vec<Conditional>) =
            all.into_iter().partition(|one| is_wanted(one.meta.path()));
        if wanted.is_empty() {
            attributes.push(attribute);
        } else {
            attributes.extend(others.iter().map(Conditional::to_attribute));
        }
        taken.extend(wanted);
    }
    taken
}

fn flatten(meta: Meta, outer: &[TokenStream]) -> Vec<Conditional> {
    let read = |input: ParseStream<'_>| {
        let mut predicate = TokenStream::new();
        while !input.peek(Token![,]) {
            predicate.extend([input.parse::<proc_macro2::TokenTree>()?]);
        }
        input.parse::<Token![,]>()?;
        Ok((
            predicate,
            Punctuated::<Meta, Token![,]>::parse_terminated(input)?,
        ))
    };
    if let Meta::List(list) = &meta
        && list.path.is_ident("cfg_attr")
        && let Ok((predicate, inner)) = list.parse_args_with(read)
    {
        let predicates = [outer, &[predicate]].concat();
        return inner
            .into_iter()
            .flat_map(|meta| flatten(meta, &predicates))
            .collect();
    }
    vec![Conditional {
        predicates: outer.to_vec(),
        meta,
    }]
}

/// The `#[cfg]`s among `attributes`, to put on what is generated for their item.
pub fn of(attributes: &[Attribute]) -> TokenStream {
    let conditions = take(&mut attributes.to_vec(), |path| path.is_ident("cfg"));
    conditions
        .iter()
        .map(|condition| condition.to_attribute().into_token_stream())
        .collect()
}

/// A `#[cfg]` for each of `predicates`.
pub fn requiring(predicates: &[TokenStream]) -> TokenStream {
    quote!(#(#[cfg(#predicates)])*)
}
