//! Emits what free functions and methods share: the arguments struct, the definition and the call.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Ident, Path, ReturnType};

use crate::ast::{Input, Parameter, Passing, ToolFn, any_token, mentions};

/// Options that take a field's own `Deserialize` or `JsonSchema` out of play.
const CUSTOM_CODEC: [&str; 5] = [
    "with",
    "deserialize_with",
    "schema_with",
    "skip",
    "skip_deserializing",
];

pub struct Emitter<'a> {
    pub tool: &'a ToolFn<'a>,
    pub krate: &'a Path,
}

/// A variable that the user's code can neither see nor shadow.
pub fn local(name: &str) -> Ident {
    Ident::new(&format!("__{name}"), Span::mixed_site())
}

/// Moves `tokens` to `span`, so that an error in them is shown on the user's own code.
fn located(tokens: &dyn ToTokens, span: Span) -> TokenStream {
    let relocate = |mut token: TokenTree| {
        token.set_span(token.span().located_at(span));
        token
    };
    tokens.to_token_stream().into_iter().map(relocate).collect()
}

/// The path of the hidden module, as serde's and schemars' `crate` options want it.
pub fn private_path(krate: &Path, item: &str) -> String {
    format!("{}::__private::{item}", krate.to_token_stream()).replace(' ', "")
}

impl Emitter<'_> {
    /// A type that is no `Parameter` must give one error, not one per generated use. So the derives
    /// are made conditional (`for<'__a>` defers a bound that names no generic), and one assertion
    /// per parameter reports it. schemars heeds `bound` only on a generic struct, hence the constant.
    pub fn arguments_struct(&self) -> TokenStream {
        let Self { tool, krate } = self;
        let fields = tool.parameters().map(
            |Parameter {
                 ident,
                 attributes,
                 owned,
                 ..
             }| quote!(#(#attributes)* #ident: #owned),
        );
        let checked: Vec<&Parameter> = tool
            .parameters()
            .filter(|parameter| !parameter.has_option(&CUSTOM_CODEC))
            .collect();
        let bounds = checked
            .iter()
            .map(|Parameter { owned, .. }| quote!(for<'__a> #owned: #krate::__private::Parameter));
        let bounds = quote!(#(#bounds),*).to_string();
        let assertions = checked.iter().map(|Parameter { owned, span, .. }| {
            quote_spanned!(*span=> const _: () = #krate::__private::assert_parameter::<#owned>();)
        });
        let (serde, schemars) = (
            private_path(krate, "serde"),
            private_path(krate, "schemars"),
        );
        quote! {
            #[derive(#krate::__private::serde::Deserialize, #krate::__private::schemars::JsonSchema)]
            #[serde(crate = #serde, bound = #bounds)]
            #[schemars(crate = #schemars, bound = #bounds)]
            #[allow(non_snake_case)]
            struct __Arguments<const __GENERIC: bool = true> { #(#fields),* }
            #(#assertions)*
        }
    }

    /// An expression for the `ToolDefinition`.
    pub fn definition(&self) -> TokenStream {
        let Self { tool, krate } = self;
        let (name, options) = (&tool.name, tool.options);
        let docs = options
            .description
            .as_ref()
            .map_or_else(|| tool.docs.clone(), |description| vec![description]);
        let title = options.title.iter();
        let timeout = options.timeout_millis.iter();
        let hints = options.hints.iter().map(|(hint, on)| {
            let setter = format_ident!("with_{hint}");
            quote!(.#setter(#on))
        });
        let output = match &tool.signature.output {
            ReturnType::Type(_, ty) if self.is_nameable(ty) => {
                quote!((&#krate::__private::Probe::<#ty>::new()).output_schema())
            }
            _ => quote!(::std::option::Option::None),
        };
        quote! {{
            #[allow(unused_imports)]
            use #krate::__private::probes::*;
            let parameters = (&#krate::__private::Probe::<__Arguments>::new()).parameters();
            #krate::__private::definition(#name, &[#(#docs),*], parameters, #output)
                #(.with_title(#title))*
                #(.with_timeout(::std::time::Duration::from_millis(#timeout)))*
                #(#hints)*
        }}
    }

    /// An expression for the boxed future of one call. It reads the locals `arguments` and `cx`,
    /// and for a method `this`, a `&Arc<Self>`.
    pub fn call(&self, function: &TokenStream) -> TokenStream {
        let Self { tool, krate } = self;
        let [this, arguments, cx, parsed, output] =
            ["this", "arguments", "cx", "parsed", "output"].map(local);
        let has_receiver = tool.signature.receiver().is_some();
        let receiver = has_receiver.then(|| quote!(&**#this,));
        let inputs = tool.inputs.iter().map(|input| match input {
            Input::Context => quote!(#cx),
            Input::Parameter(parameter) => {
                let ident = &parameter.ident;
                match parameter.passing {
                    Passing::Move => quote!(#parsed.#ident),
                    Passing::Borrow => quote!(&#parsed.#ident),
                    Passing::OptionAsRef => quote!(#parsed.#ident.as_ref()),
                    Passing::OptionAsDeref => quote!(#parsed.#ident.as_deref()),
                }
            }
        });
        let invocation = quote!(#function(#receiver #(#inputs),*));
        let conversion = self.conversion(&output);
        let run = if tool.signature.asyncness.is_some() {
            quote!(let #output = #invocation.await; #conversion)
        } else {
            let name = &tool.name;
            let share = has_receiver.then(|| quote!(let #this = ::std::sync::Arc::clone(#this);));
            let borrow = has_receiver.then(|| quote!(let #this = &#this;));
            quote! {
                #share
                #krate::__private::run_blocking(#cx, #name, move |#cx| {
                    #borrow
                    let #output = #invocation;
                    #conversion
                }).await
            }
        };
        let body = quote! {
            #[allow(unused_imports)]
            use #krate::__private::probes::*;
            let #parsed: __Arguments = #krate::__private::read_arguments(#cx, #arguments, |#arguments| {
                (&#krate::__private::Probe::<__Arguments>::new()).parse(#arguments)
            }).await?;
            #run
        };
        let span = tool.signature.ident.span();
        let krate = located(krate, span);
        quote_spanned!(span=> #krate::__private::drop_values_that_are_not_send_before_each_await(async move { #body }))
    }

    /// Turns whatever the function returned into `Result<ToolResponse, ToolError>`, by autoref.
    fn conversion(&self, output: &Ident) -> TokenStream {
        let span = match &self.tool.signature.output {
            ReturnType::Type(_, ty) => ty.span(),
            ReturnType::Default => self.tool.signature.ident.span(),
        };
        let krate = self.krate;
        let [value, error] = ["value", "error"].map(|name| located(&local(name), span));
        let convert = Ident::new("convert", Span::call_site().located_at(span));
        quote! {
            match (&#krate::__private::Probe::of(&#output)).shape().split(#output) {
                ::std::result::Result::Ok(#value) => (&&&#krate::__private::Probe::of(&#value)).value().#convert(#value),
                ::std::result::Result::Err(#error) => {
                    ::std::result::Result::Err((&&#krate::__private::Probe::of(&#error)).error().#convert(#error))
                }
            }
        }
    }

    /// Whether `ty` can be written outside the function's own signature.
    fn is_nameable(&self, ty: &syn::Type) -> bool {
        let is_never = any_token(
            ty.to_token_stream(),
            &|token| matches!(token, TokenTree::Punct(p) if p.as_char() == '!'),
        );
        let mut lifetimes = self.tool.signature.generics.lifetimes();
        !is_never
            && !mentions(ty, "impl")
            && !lifetimes.any(|parameter| mentions(ty, &parameter.lifetime.ident.to_string()))
    }
}
