//! `#[tool]` on an impl block: implements `Toolbox` over the methods marked `#[tool]`.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Attribute, Error, ImplItem, ImplItemFn, ItemImpl, Meta, Path, Result};

use crate::ast::{self, ToolFn};
use crate::attr::{self, Options};
use crate::expand::{Emitter, local};

/// What the marked methods add to the `Toolbox` impl.
#[derive(Default)]
struct Generated {
    names: Vec<String>,
    registrations: TokenStream,
}

pub fn expand(options: TokenStream, mut block: ItemImpl) -> TokenStream {
    let mut errors: Vec<Error> = Vec::new();
    let krate = attr::crate_only(
        options,
        "an impl block takes only `crate`; put this option on a method's `#[tool]`",
    )
    .unwrap_or_else(|error| {
        errors.push(error);
        attr::default_crate()
    });
    let mut generated = Generated::default();
    for item in &mut block.items {
        let ImplItem::Fn(method) = item else { continue };
        let Some(position) = method.attrs.iter().position(is_marker) else {
            continue;
        };
        let marker = method.attrs.remove(position);
        errors.extend(generated.add(&marker, method, &krate).err());
        ast::strip_field_attributes(&mut method.sig);
    }
    if let Some((path, _)) = &block.trait_ {
        let error = Error::new_spanned(
            path,
            "tools go in a plain impl block; write `impl Type { ... }` and call the trait from there",
        );
        let error = error.into_compile_error();
        return quote!(#block #error);
    }
    if errors.is_empty() && generated.names.is_empty() {
        errors.push(Error::new(
            Span::call_site(),
            "this impl block has no tools; mark each method that is one with `#[tool]`",
        ));
    }

    let errors = errors.into_iter().map(Error::into_compile_error);
    let registrations = generated.registrations;
    let cfg = ast::cfg_attributes(&block.attrs);
    let self_type = &block.self_ty;
    let mut generics = block.generics.clone();
    if !generics.params.is_empty() {
        let shareable =
            syn::parse_quote!(Self: ::std::marker::Send + ::std::marker::Sync + 'static);
        generics.make_where_clause().predicates.push(shareable);
    }
    let (impl_generics, _, where_clause) = generics.split_for_impl();
    let [tools, owner] = ["tools", "owner"].map(local);
    quote! {
        #block
        #(#errors)*
        #cfg
        const _: () = {
            #[automatically_derived]
            impl #impl_generics #krate::Toolbox for #self_type #where_clause {
                fn tools(self: ::std::sync::Arc<Self>) -> ::std::vec::Vec<::std::sync::Arc<dyn #krate::Tool>> {
                    let #owner = self;
                    #[allow(unused_mut)]
                    let mut #tools = ::std::vec::Vec::new();
                    #registrations
                    #tools
                }
            }
        };
    }
}

impl Generated {
    fn add(&mut self, marker: &Attribute, method: &ImplItemFn, krate: &Path) -> Result<()> {
        let options = match &marker.meta {
            Meta::Path(_) => Options::default(),
            other => Options::parse(other.require_list()?.tokens.clone())?,
        };
        if let Some(type_name) = &options.type_name {
            return Err(Error::new_spanned(
                type_name,
                "a method gets no struct of its own; remove `type_name`",
            ));
        }
        if let Some(path) = &options.krate {
            return Err(Error::new_spanned(
                path,
                "`crate` goes on the impl block's `#[tool]`; move it there",
            ));
        }
        let tool = ToolFn::new(&options, &method.attrs, &method.sig)?;
        let ident = &method.sig.ident;
        let cfg = ast::cfg_attributes(&method.attrs);
        if cfg.is_empty() && self.names.contains(&tool.name) {
            let span = options
                .name
                .as_ref()
                .map_or(ident.span(), syn::LitStr::span);
            return Err(Error::new(
                span,
                format!(
                    "another method is already the tool `{}`; give one of them another `name`",
                    tool.name
                ),
            ));
        }

        let emitter = Emitter { tool: &tool, krate };
        let (arguments_struct, definition) = (emitter.arguments_struct(), emitter.definition());
        let call = emitter.call(&quote!(Self::#ident));
        let [tools, owner, this, arguments, cx] =
            ["tools", "owner", "this", "arguments", "cx"].map(local);
        self.registrations.extend(quote! {
            #cfg
            {
                #arguments_struct
                #tools.push(#krate::__private::method(&#owner, #definition, |#this, #arguments, #cx| #call));
            }
        });
        self.names.push(tool.name);
        Ok(())
    }
}

fn is_marker(attribute: &Attribute) -> bool {
    attribute
        .path()
        .segments
        .last()
        .is_some_and(|last| last.ident == "tool")
}
