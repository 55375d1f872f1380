//! A model's limits, as plain data.

use serde::{Deserialize, Serialize};

use crate::content::MimeType;
use crate::settings::settings;

settings! {
    /// What one model at one endpoint can take. Forwarding decides from this alone.
    ///
    /// The default is safe with any vision model: it takes text and images only. With serde, missing keys keep their default.
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    pub struct Capabilities {
        /// Whether the model can see images. If not, it gets a note for each.
        vision, with_vision: bool = true;
        /// Where a tool's images and PDFs go.
        placement, with_placement: Placement = Placement::AfterResults;
        /// Whether an assistant turn must stand between tool results and a user message.
        needs_turn_after_results, with_needs_turn_after_results: bool = false;
        /// The longest side, in pixels, that the provider takes without shrinking the image.
        max_image_side, with_max_image_side: u32 = 2000;
        /// The same for the shorter side.
        max_image_short_side, with_max_image_short_side: u32 = u32::MAX;
        /// The most [patches](ImageCost::Patches) that the provider takes without shrinking the image.
        max_image_patches, with_max_image_patches: u32 = u32::MAX;
        /// The largest image file, in bytes before base64.
        max_image_bytes, with_max_image_bytes: usize = 3_750_000;
        /// The most images in one request.
        max_images, with_max_images: usize = 100;
        /// A number of images, and the longest side that any may have in a request with more.
        many_image_rule, with_many_image_rule: Option<(usize, u32)> = None;
        /// The largest request, in bytes.
        max_request_bytes, with_max_request_bytes: usize = 20_000_000;
        /// How the provider counts an image's tokens.
        image_cost, with_image_cost: ImageCost = ImageCost::Patches(28);
        /// The model's window, in tokens, if it is known. An eighth of it, up to 32,000 tokens, is left for the reply.
        context_tokens, with_context_tokens: Option<usize> = None;
        /// Whether the model takes a PDF as a file. If not, it gets the pages' text and pictures.
        documents, with_documents: bool = false;
        /// Whether the model can hear. If not, it gets a note for each sound.
        audio, with_audio: bool = false;
        /// The formats of sound that its API takes: WAV and MP3 by default.
        audio_types, with_audio_types: Vec<MimeType> = vec![MimeType::WAV, MimeType::MP3];
        /// Whether a tool's sound goes where its images do. If not, it goes after the results.
        audio_follows_placement, with_audio_follows_placement: bool = false;
        /// The longest sound, in seconds, if there is a limit.
        max_audio_seconds, with_max_audio_seconds: Option<u32> = None;
        /// The other types that its API takes as they are, such as Gemini's videos: none by default. They go after the results.
        /// A picture goes this way only if we cannot decode it.
        file_types, with_file_types: Vec<MimeType> = Vec::new();
    }
}

impl Capabilities {
    pub(crate) fn takes(&self, mime_type: &MimeType) -> bool {
        self.file_types.contains(mime_type)
    }

    pub(crate) fn hears(&self, mime_type: &MimeType) -> bool {
        self.audio && self.audio_types.contains(mime_type)
    }
}

/// Where a tool's images go in a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Placement {
    /// Inside the tool's result.
    InResult,
    /// Inside the result, but after the results if that is an error.
    InResultUnlessError,
    /// In a user message after the whole batch of results, labelled with tool and call.
    AfterResults,
}

/// How a provider counts an image's tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ImageCost {
    /// About one token for each square of this side.
    Patches(u32),
    /// A base, plus tokens for each square tile.
    Tiles {
        /// The side of a tile, in pixels.
        side: u32,
        /// The tokens for any image.
        base: u32,
        /// The tokens for each tile.
        each: u32,
    },
    /// The same for any size.
    Flat(u32),
    /// Like [`Patches`](Self::Patches), where a square costs more than one token.
    ScaledPatches {
        /// The side of a square, in pixels.
        side: u32,
        /// The tokens for a hundred squares.
        percent: u32,
    },
}

impl ImageCost {
    pub(crate) fn tokens(self, (width, height): (u32, u32)) -> u32 {
        let squares = |side: u32| {
            width
                .div_ceil(side.max(1))
                .saturating_mul(height.div_ceil(side.max(1)))
        };
        match self {
            Self::Patches(side) => squares(side),
            Self::ScaledPatches { side, percent } => {
                squares(side).saturating_mul(percent).div_ceil(100)
            }
            Self::Tiles { side, base, each } => {
                squares(side).saturating_mul(each).saturating_add(base)
            }
            Self::Flat(tokens) => tokens,
        }
    }
}
