//! `#[tool]` on an impl block: implements `Toolbox` over the methods marked `#[tool]`.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Error, ImplItem, ImplItemFn, ItemImpl, Meta, Path, Result, WherePredicate};

use crate::ast::{self, ToolFn};
use crate::attr::{ItemOptions, Options};
use crate::conditions::{self, Conditional};
use crate::expand::{Emitter, local};

/// What the marked methods add to the `Toolbox` impl.
#[derive(Default)]
struct Generated {
    /// Of the tools that exist whatever the configuration.
    names: Vec<String>,
    bounds: Vec<WherePredicate>,
    registrations: TokenStream,
}

pub fn expand(options: TokenStream, mut block: ItemImpl) -> TokenStream {
    let mut errors: Vec<Error> = Vec::new();
    let otherwise = "an impl block takes only `crate`; put this option on a method's `#[tool]`";
    let ItemOptions { krate, .. } = ItemOptions::parse(options, &["crate"], otherwise)
        .unwrap_or_else(|error| {
            errors.push(error);
            ItemOptions::default()
        });
    let mut outer_names = vec!["Self".to_owned()];
    outer_names.extend(
        block
            .generics
            .type_params()
            .map(|generic| generic.ident.to_string()),
    );
    outer_names.extend(
        block
            .generics
            .const_params()
            .map(|generic| generic.ident.to_string()),
    );
    let mut generated = Generated::default();
    for item in &mut block.items {
        let ImplItem::Fn(method) = item else { continue };
        let markers = conditions::take(&mut method.attrs, is_marker);
        if markers.is_empty() {
            continue;
        }
        for marker in &markers {
            errors.extend(generated.add(marker, method, &krate, &outer_names).err());
        }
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
    if errors.is_empty() && generated.registrations.is_empty() {
        errors.push(Error::new(
            Span::call_site(),
            "this impl block has no tools; mark each method that is one with `#[tool]`",
        ));
    }

    let errors = errors.into_iter().map(Error::into_compile_error);
    let registrations = generated.registrations;
    let cfg = conditions::of(&block.attrs);
    let self_type = &block.self_ty;
    let mut generics = block.generics.clone();
    if !generics.params.is_empty() {
        let shareable =
            syn::parse_quote!(Self: ::std::marker::Send + ::std::marker::Sync + 'static);
        generics.make_where_clause().predicates.push(shareable);
    }
    generics
        .make_where_clause()
        .predicates
        .extend(generated.bounds);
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
    fn add(
        &mut self,
        marker: &Conditional,
        method: &ImplItemFn,
        krate: &Path,
        outer_names: &[String],
    ) -> Result<()> {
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
        let mut cfg = conditions::of(&method.attrs);
        cfg.extend(conditions::requiring(&marker.predicates));
        if let Some(name) = tool.literal_name().filter(|_| cfg.is_empty()) {
            let (span, name) = (name.span(), name.value());
            if self.names.contains(&name) {
                return Err(Error::new(
                    span,
                    format!(
                        "another method is already the tool `{name}`; give one of them another `name`"
                    ),
                ));
            }
            self.names.push(name);
        }

        let emitter = Emitter {
            tool: &tool,
            krate,
            outer_names,
        };
        self.bounds.extend(emitter.dependent_bounds());
        let (arguments_struct, definition) = (emitter.arguments_struct(), emitter.definition());
        let call = emitter.call(&quote!(Self::#ident));
        let [tools, owner, this, own_definition, arguments, cx] =
            ["tools", "owner", "this", "definition", "arguments", "cx"].map(local);
        self.registrations.extend(quote! {
            #cfg
            {
                #arguments_struct
                #tools.push(#krate::__private::method(&#owner, #definition, |#this, #own_definition, #arguments, #cx| #call));
            }
        });
        Ok(())
    }
}

fn is_marker(path: &Path) -> bool {
    path.segments
        .last()
        .is_some_and(|last| last.ident == "tool")
}
