//! What a tool returns: a response, its parts and their bytes.

mod audio;
mod blob;
mod convert;
mod document;
mod file;
#[cfg(feature = "runtime")]
mod forms;
#[cfg(feature = "runtime")]
mod id;
mod image;
mod json;
#[cfg(feature = "runtime")]
mod kind;
#[cfg(feature = "runtime")]
mod media_part;
mod mime;
mod non_finite;
#[cfg(any(feature = "image-025", feature = "runtime"))]
mod orientation;
#[cfg(feature = "runtime")]
mod outcome;
#[cfg(feature = "runtime")]
mod pages;
mod part;
#[cfg(feature = "image-025")]
mod pixels;
#[cfg(feature = "runtime")]
mod record;
#[cfg(feature = "runtime")]
mod redact;
mod resource;
mod response;
pub(crate) mod sniff;
#[cfg(feature = "runtime")]
mod structured;
mod tool_error;

pub use self::image::Image;
pub use audio::Audio;
pub use blob::Blob;
pub use convert::{IntoToolResponse, Json};
pub use document::Document;
pub use mime::MimeType;
pub use part::{Audience, Content, Part};
pub use resource::Resource;
pub use response::{ToolResponse, ToolResponseBuilder};
pub use tool_error::ToolError;
#[cfg(feature = "runtime")]
pub use {id::AssetId, outcome::Outcome};

pub(crate) use convert::serialized;
#[cfg(any(feature = "agent", feature = "cli"))]
pub(crate) use document::attachment_uri;
#[cfg(feature = "cli")]
pub(crate) use file::read as read_file;

#[cfg(feature = "runtime")]
pub(crate) use orientation::orientation;
#[cfg(feature = "runtime")]
pub(crate) use {
    document::{UNNAMED, data_url, labels_in, name_in},
    forms::{Conversion, Fit, Fitted, Forms, Pixels, Region, Target, Unusable},
    id::IdPrefix,
    kind::{Kind, Length, Nature, spoken},
    pages::{Drawings, Page, PageContent, PageForms, Reading},
    part::own_parts,
    record::{
        Departed, Derivation, Kept, Media, Origin, Record, RegionOf, Rejection, RunId, Seen,
        ShownPages, StandIn, Stored,
    },
};
