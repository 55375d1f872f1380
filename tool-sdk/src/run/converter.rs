//! The host's way in for files that a model cannot take.

use std::sync::Arc;

use async_trait::async_trait;

use super::RunContext;
use crate::content::{Blob, MimeType, ToolError, ToolResponse};

/// Turns a file that the model cannot take into parts that it can: a DOCX into a PDF, a video into
/// frames, a sound into its transcript.
///
/// It is asked only when the model would otherwise get a note. What it returns is saved with the
/// transcript and goes to the model alone, so it runs once and the caller still gets the original.
/// If it fails, panics or passes [`converter_timeout`](crate::Limits::converter_timeout), the
/// model gets a note with the error's message. [`Describer`](crate::Describer) is a ready-made one.
///
/// ```
/// use tool_sdk::{Blob, Converter, MimeType, RunContext, Runtime, ToolError, ToolResponse, async_trait};
///
/// struct HexDump;
///
/// #[async_trait]
/// impl Converter for HexDump {
///     fn accepts(&self, mime_type: &MimeType) -> bool {
///         mime_type == "application/octet-stream"
///     }
///
///     async fn convert(&self, data: &Blob, _: &MimeType, _: &RunContext) -> Result<ToolResponse, ToolError> {
///         Ok(format!("It starts with {:02x?}.", &data[..data.len().min(16)]).into())
///     }
/// }
///
/// let runtime = Runtime::builder().converter(HexDump).build()?;
/// # Ok::<(), tool_sdk::Error>(())
/// ```
#[async_trait]
pub trait Converter: Send + Sync {
    /// Whether it converts files of this type. The type is read from the bytes where they have a
    /// signature that we know, and is otherwise the one that the tool gave.
    fn accepts(&self, mime_type: &MimeType) -> bool;

    /// Converts one file. The parts are treated like any tool's, so they may be text, images, documents or sound.
    async fn convert(
        &self,
        data: &Blob,
        mime_type: &MimeType,
        cx: &RunContext,
    ) -> Result<ToolResponse, ToolError>;
}

macro_rules! forward_converter {
    ($($pointer:ty),*) => {$(
        #[async_trait]
        impl<T: Converter + ?Sized> Converter for $pointer {
            fn accepts(&self, mime_type: &MimeType) -> bool {
                (**self).accepts(mime_type)
            }

            async fn convert(&self, data: &Blob, mime_type: &MimeType, cx: &RunContext) -> Result<ToolResponse, ToolError> {
                (**self).convert(data, mime_type, cx).await
            }
        }
    )*};
}

forward_converter!(Arc<T>, Box<T>, &T);
