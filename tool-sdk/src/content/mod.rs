//! What a tool returns: a response, its parts and their bytes.

mod audio;
mod blob;
mod convert;
#[cfg(feature = "runtime")]
mod decoding;
mod disk;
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
pub(crate) mod mime;
mod names;
mod nature;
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
mod redact;
mod resource;
mod response;
#[cfg(feature = "runtime")]
mod sent;
#[cfg(feature = "runtime")]
mod serial;
pub(crate) mod sniff;
mod sniff_office;
mod sniff_text;
#[cfg(feature = "runtime")]
mod stored;
#[cfg(feature = "runtime")]
mod structured;
mod tool_error;

pub use self::image::Image;
pub use audio::Audio;
pub use blob::Blob;
pub use convert::{IntoToolResponse, Json};
pub use document::Document;
pub use file::File;
pub use mime::MimeType;
pub use part::{Audience, Content, Part};
pub use resource::Resource;
pub use response::{ToolResponse, ToolResponseBuilder};
pub use tool_error::ToolError;
#[cfg(feature = "runtime")]
pub use {
    id::AssetId,
    outcome::Outcome,
    sent::SentImage,
    stored::{FileInfo, StoredFile},
};

pub(crate) use convert::serialized;
pub(crate) use names::{labels_in, name_in};
pub(crate) use nature::Nature;

#[cfg(feature = "runtime")]
pub(crate) use orientation::orientation;
#[cfg(feature = "runtime")]
pub(crate) use {
    forms::{Conversion, Fit, Fitted, Forms, Pixels, Region, Target, Unusable},
    id::IdPrefix,
    kind::{Kind, Length, spoken},
    media_part::{GLIMPSE_BYTES, Media, Origin},
    names::{data_url, is_mere_name},
    pages::{Drawings, Page, PageContent, PageForms, PagePicture, Reading},
    sent::RegionOf,
    serial::{RunId, Serial},
};
