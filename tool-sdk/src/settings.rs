//! What `Limits`, `Capabilities` and `Usage` share.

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

/// The body of `Serialize::serialize` for a struct that has gained fields. List them in the struct's order.
///
/// A text format leaves out a later field that has its default, so that an earlier release can read the
/// rest. A binary format finds fields by their position, so it gets them all.
macro_rules! serialize_settings {
    ($name:ident, $value:ident, $serializer:ident,
        always: [$($first:ident),*], unless_default: [$($later:ident),*]
    ) => {{
        use serde::ser::SerializeStruct;

        let $name { $($first,)* $($later,)* } = $value;
        let default = $name::default();
        let writes_all = !$serializer.is_human_readable();
        let count = [$(stringify!($first),)* $(stringify!($later),)*].len();
        let mut fields = $serializer.serialize_struct(stringify!($name), count)?;
        $(fields.serialize_field(stringify!($first), $first)?;)*
        $(if writes_all || *$later != default.$later {
            fields.serialize_field(stringify!($later), $later)?;
        })*
        fields.end()
    }};
}
pub(crate) use serialize_settings;
