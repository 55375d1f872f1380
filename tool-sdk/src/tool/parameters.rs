//! Our own types as a tool's parameters. By the time that one is read, the runtime has put the
//! file's content in the place of its id.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use crate::content::{Audio, Document, File, Image};
use crate::schema::FileKind;

/// Nothing implements it. It is there to word the compiler's error.
#[diagnostic::on_unimplemented(
    message = "`{Bytes}` cannot be written as JSON",
    label = "it would reach the model as base64",
    note = "for a type that is only a parameter, write `#[tool_type(input)]`",
    note = "to return data with it, return `(Json<T>, {Bytes})`"
)]
pub trait WritesAsJson<Bytes> {}

macro_rules! files {
    ($($file:ident: $kind:ident),*) => {$(
        /// Reads base64 or a `data:` URL.
        impl<'de> Deserialize<'de> for $file {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                Self::from_base64(&String::deserialize(deserializer)?).map_err(de::Error::custom)
            }
        }

        /// A string that the runtime knows for a file, wherever it stands in a tool's parameters.
        impl JsonSchema for $file {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                concat!("tool_sdk::", stringify!($file)).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                FileKind::$kind.schema().try_into().unwrap_or_default()
            }
        }

        // `for<'never>` keeps the compiler from refusing a bound that cannot hold.
        #[doc(hidden)]
        impl Serialize for $file
        where
            for<'never> (): WritesAsJson<Self>,
        {
            fn serialize<S: Serializer>(&self, _: S) -> Result<S::Ok, S::Error> {
                Err(ser::Error::custom("a file cannot be written as JSON"))
            }
        }
    )*};
}

files!(Image: Image, Document: Document, Audio: Audio, File: Any);

#[cfg(feature = "runtime")]
impl JsonSchema for crate::content::AssetId {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "tool_sdk::AssetId".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        crate::schema::FileSlot::id_schema()
            .try_into()
            .unwrap_or_default()
    }
}
