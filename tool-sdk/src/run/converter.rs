//! The host's way in for files that a model cannot take.

use std::sync::Arc;

use async_trait::async_trait;

use super::RunContext;
use crate::content::{File, MimeType, ToolError, ToolResponse};

/// Turns a file into parts that the model can take: a scan into its text, a video into frames, a sound into its transcript.
///
/// It is asked first for the types that it accepts, before the library reads the file itself. Only a picture or
/// a sound that the model takes goes without asking it. What it returns is saved with the
/// transcript and goes to the model alone, so it runs once and the caller still gets the original.
/// If it fails, panics or passes [`converter_timeout`](crate::Limits::converter_timeout), the
/// model gets what the library can read, or else a note with the error's message, and the next run asks it again.
/// [`Describer`](crate::Describer) is a ready-made one.
///
/// ```
/// use tool_sdk::{Converter, File, MimeType, RunContext, Runtime, ToolError, ToolResponse, async_trait};
///
/// struct HexDump;
///
/// #[async_trait]
/// impl Converter for HexDump {
///     fn accepts(&self, mime_type: &MimeType) -> bool {
///         mime_type == "application/octet-stream"
///     }
///
///     async fn convert(&self, file: &File, _: &RunContext) -> Result<ToolResponse, ToolError> {
///         let start = &file.data()[..file.data().len().min(16)];
///         Ok(format!("{} starts with {start:02x?}.", file.name()).into())
///     }
/// }
///
/// let runtime = Runtime::builder().converter(HexDump).build()?;
/// # Ok::<(), tool_sdk::Error>(())
/// ```
#[async_trait]
pub trait Converter: Send + Sync {
    /// Whether it converts files of this type. The type is read from the bytes where they have a
    /// signature that we know, and is otherwise the one that the tool gave. It has no parameters, such as a charset.
    fn accepts(&self, mime_type: &MimeType) -> bool;

    /// Converts one file. The parts are treated like any tool's, so they may be text, images, documents or sound.
    async fn convert(&self, file: &File, cx: &RunContext) -> Result<ToolResponse, ToolError>;
}

macro_rules! forward_converter {
    ($($pointer:ty),*) => {$(
        #[async_trait]
        impl<T: Converter + ?Sized> Converter for $pointer {
            fn accepts(&self, mime_type: &MimeType) -> bool {
                (**self).accepts(mime_type)
            }

            async fn convert(&self, file: &File, cx: &RunContext) -> Result<ToolResponse, ToolError> {
                (**self).convert(file, cx).await
            }
        }
    )*};
}

forward_converter!(Arc<T>, Box<T>, &T);
