//! What a tool may return.

use std::borrow::Cow;
use std::cell::RefCell;

use serde::Serialize;

use super::non_finite::{self, Named};
use super::{
    Audience, Audio, Blob, Content, Document, File, Image, Part, Resource, ToolError, ToolResponse,
};
use crate::literals::parse_exactly;

/// A value that a tool can return.
///
/// `#[tool]` also takes any `Serialize` value, which becomes JSON text, and any `Result` of either.
#[diagnostic::on_unimplemented(
    message = "a tool cannot return `{Self}`",
    label = "neither a response nor serialisable",
    note = "return text, an `Image`, a `Document`, an `Audio`, a `File`, a `ToolResponse`, or a type marked `#[tool_type]`, alone or in a `Result`",
    note = "for data with a picture, return `(Json<T>, Image)`; a `#[tool_type(input)]` cannot be returned"
)]
pub trait IntoToolResponse {
    /// Converts the value.
    fn into_tool_response(self) -> Result<ToolResponse, ToolError>;
}

/// Returns `T` as JSON text and as structured content, and gives the tool an output schema.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Json<T>(pub T);

#[diagnostic::do_not_recommend]
impl<T: Serialize> IntoToolResponse for Json<T> {
    fn into_tool_response(self) -> Result<ToolResponse, ToolError> {
        let response = serialized(&self.0)?;
        let text = response.parts().first().and_then(Part::text);
        // The text has every digit, and the value must not say anything else.
        let value = text.and_then(parse_exactly);
        Ok(response.with_structured(value))
    }
}

#[diagnostic::do_not_recommend]
impl<T: IntoToolResponse, E: Into<ToolError>> IntoToolResponse for Result<T, E> {
    fn into_tool_response(self) -> Result<ToolResponse, ToolError> {
        self.map_err(Into::into)?.into_tool_response()
    }
}

/// `None` reads `null`, as it does for serialised values.
#[diagnostic::do_not_recommend]
impl<T: IntoToolResponse> IntoToolResponse for Option<T> {
    fn into_tool_response(self) -> Result<ToolResponse, ToolError> {
        self.map_or_else(|| Ok("null".into()), T::into_tool_response)
    }
}

macro_rules! responses {
    ($($($ty:ty),+ => |$value:pat_param| $response:expr;)*) => {$($(
        #[diagnostic::do_not_recommend]
        impl IntoToolResponse for $ty {
            fn into_tool_response(self) -> Result<ToolResponse, ToolError> {
                let $value = self;
                Ok($response)
            }
        }
    )+)*};
}

responses! {
    ToolResponse => |response| response;
    super::ToolResponseBuilder => |builder| builder.build();
    () => |()| ToolResponse::default();
    String, &str, &String, Content, Part => |part| part.into();
    Cow<'_, str>, Box<str>, std::sync::Arc<str> => |text| (&*text).into();
    Vec<Content>, Vec<Part> => |parts| parts.into_iter().collect();
    Vec<u8>, &[u8] => |bytes| file_or_numbers(bytes.into())?;
}

/// Each kind of media alone, in a list, and with text or data.
macro_rules! media_responses {
    ($($media:ty),*) => {$(
        responses! {
            $media => |media| media.into();
            Vec<$media> => |all| all.into_iter().collect();
            (String, $media), (&str, $media), ($media, String) => |(first, second)| [Part::from(first), second.into()].into_iter().collect();
            (String, Vec<$media>), (&str, Vec<$media>) => |(text, all)| {
                std::iter::once(Part::from(text)).chain(all.into_iter().map(Part::from)).collect()
            };
            Vec<(String, $media)> => |pairs| pairs.into_iter().flat_map(|(text, media)| [Part::from(text), media.into()]).collect();
        }

        #[diagnostic::do_not_recommend]
        impl<T: Serialize> IntoToolResponse for (Json<T>, $media) {
            fn into_tool_response(self) -> Result<ToolResponse, ToolError> {
                (self.0, vec![self.1]).into_tool_response()
            }
        }

        #[diagnostic::do_not_recommend]
        impl<T: Serialize> IntoToolResponse for (Json<T>, Vec<$media>) {
            fn into_tool_response(self) -> Result<ToolResponse, ToolError> {
                let mut response = self.0.into_tool_response()?;
                let value = response.structured().cloned();
                response.parts_mut().extend(self.1.into_iter().map(Part::from));
                Ok(response.with_structured(value))
            }
        }

        #[diagnostic::do_not_recommend]
        impl<const N: usize> IntoToolResponse for [$media; N] {
            fn into_tool_response(self) -> Result<ToolResponse, ToolError> {
                Ok(self.into_iter().collect())
            }
        }
    )*};
}

media_responses!(Image, Document, Audio, File, Resource);

const WITH_LONG_SIGNATURES: [&str; 12] = [
    "application/gzip",
    "application/vnd.rar",
    "application/vnd.sqlite3",
    "application/x-7z-compressed",
    "application/x-bzip2",
    "application/x-tar",
    "application/x-xz",
    "application/zip",
    "application/zstd",
    "video/mp4",
    "video/quicktime",
    "video/webm",
];

/// As JSON, a file would be thousands of numbers. Some signatures are too like a real list, such as ICO's 0, 0, 1, 0.
fn file_or_numbers(bytes: Blob) -> Result<ToolResponse, ToolError> {
    /// MP3 and AAC may have only two bytes for a signature, so a short list is not taken for one.
    const SHORTEST_BARE_STREAM: usize = 1024;
    if let Ok(image) = Image::from_bytes(bytes.clone()) {
        let is_unmistakable = match image.mime_type().as_str() {
            "image/png" | "image/jpeg" | "image/gif" | "image/webp" => image.dimensions().is_some(),
            name => matches!(name, "image/heic" | "image/avif"),
        };
        if is_unmistakable {
            return Ok(image.into());
        }
    }
    if let Ok(document) = Document::from_bytes(bytes.clone()) {
        return Ok(document.into());
    }
    let file = File::from_bytes("", bytes.clone());
    if WITH_LONG_SIGNATURES.contains(&file.mime_type().as_str()) {
        return Ok(file.into());
    }
    match Audio::of(&bytes) {
        Some(audio) if bytes[0] != 0xFF || bytes.len() >= SHORTEST_BARE_STREAM => Ok(audio.into()),
        _ => serialized(&&bytes[..]),
    }
}

#[cfg(feature = "image-025")]
responses! {
    image::DynamicImage => |pixels| Image::try_from(pixels)?.into();
    image::RgbImage, image::RgbaImage, image::GrayImage, image::GrayAlphaImage => |pixels| Image::try_from(image::DynamicImage::from(pixels))?.into();
}

thread_local! {
    /// The parts met while `serialized` runs on this thread.
    static LIFTED: RefCell<Option<Vec<Part>>> = const { RefCell::new(None) };
}

/// Puts `LIFTED` back as it was, also when a `Serialize` impl panics.
struct Lifting(Option<Vec<Part>>);

impl Drop for Lifting {
    fn drop(&mut self) {
        LIFTED.set(self.0.take());
    }
}

/// `value` as JSON text. Media inside it follows as real parts instead of becoming base64 text.
pub(crate) fn serialized<T: Serialize>(value: &T) -> Result<ToolResponse, ToolError> {
    let _lifting = Lifting(LIFTED.replace(Some(Vec::new())));
    let mut text = serde_json::to_string(&Named(value))
        .map_err(|error| format!("the tool's result cannot be written as JSON: {error}"))?;
    if let Some(name) = non_finite::NAMES
        .iter()
        .find(|name| text.trim_matches('"') == **name)
    {
        text = (*name).to_owned();
    }
    let mut response = ToolResponse::from(text);
    response
        .parts_mut()
        .append(&mut LIFTED.take().unwrap_or_default());
    Ok(response)
}

/// Inside `serialized`, sets aside what must not become plain text, and returns its stand-in.
pub(super) fn lift(content: &Content, audience: Audience) -> Option<String> {
    if matches!((content, audience), (Content::Text(_), Audience::Both)) {
        return None;
    }
    LIFTED.with_borrow_mut(|lifted| {
        let lifted = lifted.as_mut()?;
        lifted.push(Part::new(content.clone(), audience));
        Some(format!("[attachment {}]", lifted.len()))
    })
}
