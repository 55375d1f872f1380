//! What a tool returns: a response, its parts and their bytes.

mod blob;
mod convert;
#[cfg(feature = "runtime")]
mod forms;
#[cfg(feature = "runtime")]
mod id;
mod image;
mod json;
mod mime;
#[cfg(feature = "runtime")]
mod outcome;
mod part;
#[cfg(feature = "runtime")]
mod record;
mod resource;
mod response;
mod tool_error;

pub use self::image::Image;
pub use blob::Blob;
pub use convert::{IntoToolResponse, Json};
pub use mime::MimeType;
pub use part::{Audience, Content, Part};
pub use resource::Resource;
pub use response::{ToolResponse, ToolResponseBuilder};
pub use tool_error::ToolError;
#[cfg(feature = "runtime")]
pub use {id::AssetId, outcome::Outcome};

pub(crate) use convert::serialized;
#[cfg(feature = "runtime")]
pub(crate) use {
    forms::{Fit, Fitted, Forms, Pixels, Region, Target, Unusable},
    record::{Departed, Kept, Media, Record, RegionOf, Rejection, RunId, Seen, StandIn, Stored},
};
