//! What `Limits` and `Capabilities` share.

/// Declares a struct of private settings, each with a default, a getter and a `with_` setter.
macro_rules! settings {
    ($(#[$meta:meta])* pub struct $name:ident {
        $($(#[doc = $doc:literal])* $(#[serde $serde:tt])? $field:ident, $setter:ident: $ty:ty = $default:expr;)*
    }) => {
        $(#[$meta])*
        pub struct $name { $($(#[serde $serde])? $field: $ty,)* }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: $default,)* }
            }
        }

        impl $name {$(
            $(#[doc = $doc])*
            pub fn $field(&self) -> $ty {
                Clone::clone(&self.$field)
            }

            #[doc = concat!("Sets [`", stringify!($field), "`](Self::", stringify!($field), ").")]
            #[must_use]
            pub fn $setter(mut self, value: $ty) -> Self {
                self.$field = value;
                self
            }
        )*}
    };
}
pub(crate) use settings;
