//! The macros of `tool-sdk`. Use them through that crate, which documents them.

mod ast;
mod attr;
mod conditions;
mod double_option;
mod expand;
mod item_fn;
mod item_impl;
mod manual;
mod tool_type;
mod valid;

use proc_macro::TokenStream;
use syn::Item;

#[proc_macro_attribute]
pub fn tool(options: TokenStream, item: TokenStream) -> TokenStream {
    match syn::parse_macro_input!(item as Item) {
        Item::Fn(function) => item_fn::expand(options.into(), function),
        Item::Impl(block) => item_impl::expand(options.into(), block),
        other => {
            let error = syn::Error::new(
                proc_macro2::Span::call_site(),
                "`#[tool]` goes on a function or an impl block; for a parameter's type, write `#[tool_type]`",
            )
            .into_compile_error();
            quote::quote!(#error #other)
        }
    }
    .into()
}

#[proc_macro_attribute]
pub fn tool_type(options: TokenStream, item: TokenStream) -> TokenStream {
    tool_type::expand(options.into(), syn::parse_macro_input!(item as Item)).into()
}

/// For the docs of `tool-sdk` itself.
#[doc(hidden)]
#[proc_macro]
pub fn manual_page(module: TokenStream) -> TokenStream {
    manual::expand(&syn::parse_macro_input!(module as syn::Ident)).into()
}
