//! What a tool returns: a response, its parts and their bytes.

mod blob;
mod convert;
mod image;
mod json;
mod mime;
mod part;
mod resource;
mod response;
mod tool_error;
#[cfg(feature = "runtime")]
mod trace;

pub use self::image::Image;
pub use blob::Blob;
pub use convert::{IntoToolResponse, Json};
pub use mime::MimeType;
pub use part::{Audience, Content, Part};
pub use resource::Resource;
pub use response::{ToolResponse, ToolResponseBuilder};
pub use tool_error::ToolError;
#[cfg(feature = "runtime")]
pub use trace::{AssetId, Outcome};

pub(crate) use convert::serialized;
#[cfg(feature = "runtime")]
pub(crate) use {
    blob::WeakBlob,
    trace::{Region, RegionOf, Rejection, Seen, Stored, Target, Trace},
};
