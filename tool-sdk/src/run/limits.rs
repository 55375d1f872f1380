//! The host's limits.

use std::time::Duration;

use serde::{Deserialize, Deserializer};

use crate::assets::DEFAULT_STORE_TIMEOUT;
use crate::content::Target;
use crate::error::Error;
use crate::settings::settings;

/// Each level nests a saved transcript four deeper, and serde_json reads only 127.
const DEEPEST_DELEGATION: usize = 24;

settings! {
    /// The limits of a runtime or an agent. A model's own [`Capabilities`](crate::Capabilities) apply as well.
    ///
    /// A limit that you set below its default also holds for delegates, the summariser and converters.
    /// Only `max_turns`, `max_result_images`, `max_result_files` and `images_after_eviction` are each agent's own.
    ///
    /// With serde, the keys are the getters' names, missing ones keep their default, and
    /// timeouts are in seconds.
    ///
    /// ```
    /// use tool_sdk::{Limits, serde_json};
    ///
    /// let read: Limits = serde_json::from_str(r#"{"max_result_images": 2}"#)?;
    /// assert_eq!(read, Limits::default().with_max_result_images(2));
    /// # Ok::<(), serde_json::Error>(())
    /// ```
    ///
    #[doc = include_str!("../reference/Limits.md")]
    #[derive(Clone, Debug, PartialEq, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    pub struct Limits {
        /// The largest image, document or other file that is read for a model: 128 MiB. A larger one becomes a note.
        max_source_bytes, with_max_source_bytes: usize = 128 << 20;
        /// The most pixels in an image that is taken in: 200 million. A larger one becomes a note.
        max_source_pixels, with_max_source_pixels: u64 = Target::DEFAULT_SOURCE_PIXELS;
        /// The longest side of an image sent to a model: no limit but the model's
        /// [own](crate::Capabilities::max_image_side). Set a lower one to save tokens.
        max_image_side, with_max_image_side: u32 = u32::MAX;
        /// The largest image file sent to a model: 3.75 MB.
        max_image_bytes, with_max_image_bytes: usize = 3_750_000;
        /// The most tiles that one long image is cut into: 8. With 1, it is shrunk instead.
        max_tiles, with_max_tiles: usize = 8;
        /// How long drawing one SVG may take: 30 seconds. A slower one becomes a note.
        #[serde(deserialize_with = "seconds")]
        svg_timeout, with_svg_timeout: Duration = Target::DEFAULT_SVG_TIMEOUT;
        /// How many pages of a PDF, or pictures and attachments of another file, the model gets at once: 20. It can recall the others.
        max_document_pages, with_max_document_pages: usize = 20;
        /// How long opening a PDF may take, reading or drawing one page of it, or each stage of reading another file: 30 seconds.
        #[serde(deserialize_with = "seconds")]
        document_timeout, with_document_timeout: Duration = Duration::from_secs(30);
        /// How long a converter may take for one file: 120 seconds. After that the model gets a note.
        #[serde(deserialize_with = "seconds")]
        converter_timeout, with_converter_timeout: Duration = Duration::from_secs(120);
        /// The most images in the model's view: 12. Each tile counts, and each other file once. The latest turn's always stay.
        max_images_in_view, with_max_images_in_view: usize = 12;
        /// How many images stay in view after an eviction: 4.
        images_after_eviction, with_images_after_eviction: usize = 4;
        /// How many of a run's newest images the caller gets: 8.
        /// It does not apply to results forwarded on their own, as an MCP server's are.
        max_result_images, with_max_result_images: usize = 8;
        /// How many of a run's newest documents, sounds and other files the caller gets: 32. With 0, it gets no links either.
        max_result_files, with_max_result_files: usize = 32;
        /// The most text that the model gets of one result: 100 KB. It can recall the rest.
        max_text_bytes, with_max_text_bytes: usize = 100_000;
        /// The most tokens in one request, as estimated: no limit but the model's own
        /// [window](crate::Capabilities::context_tokens). Set a lower one to save money.
        max_context_tokens, with_max_context_tokens: usize = usize::MAX;
        /// The most tokens that a run and its delegates may read and write: no limit. No request is
        /// started that would pass it, and a reply may take only what is left. In a loop of your own, it holds for the context.
        max_total_tokens, with_max_total_tokens: u64 = u64::MAX;
        /// The largest arguments of one call: 32 MiB.
        max_argument_bytes, with_max_argument_bytes: usize = 32 << 20;
        /// How long a call may take, unless its tool says otherwise: 120 seconds.
        #[serde(deserialize_with = "seconds")]
        call_timeout, with_call_timeout: Duration = Duration::from_secs(120);
        /// How long a hook may take: 120 seconds. `before_call` has no limit, as it may wait for a person.
        #[serde(deserialize_with = "seconds")]
        hook_timeout, with_hook_timeout: Duration = Duration::from_secs(120);
        /// How long the asset store may take for one asset: 60 seconds.
        #[serde(deserialize_with = "seconds")]
        store_timeout, with_store_timeout: Duration = DEFAULT_STORE_TIMEOUT;
        /// How many calls of one batch run at once: 16.
        max_concurrent_calls, with_max_concurrent_calls: usize = 16;
        /// The most turns of one agent's run: 50. A turn is one reply, with any further requests that it took to get it.
        max_turns, with_max_turns: usize = 50;
        /// The most levels of delegation below an agent: 8. It can be raised to 24.
        max_depth, with_max_depth: usize = 8;
    }
}

fn seconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    Duration::try_from_secs_f64(f64::deserialize(deserializer)?)
        .map_err(|_| serde::de::Error::custom("expected a number of seconds above zero"))
}

impl Limits {
    /// These limits, held to each one that the host has lowered `above`.
    pub(super) fn below(mut self, above: &Self) -> Self {
        let default = Self::default();
        macro_rules! inherit {
            ($($limit:ident),*) => {$(
                if above.$limit < default.$limit {
                    self.$limit = self.$limit.min(above.$limit);
                }
            )*};
        }
        // `max_total_tokens` and `max_depth` count the work below them already.
        inherit!(
            max_source_bytes,
            max_source_pixels,
            max_image_side,
            max_image_bytes,
            max_tiles,
            svg_timeout,
            max_document_pages,
            document_timeout,
            converter_timeout,
            max_images_in_view,
            max_text_bytes,
            max_context_tokens,
            max_argument_bytes,
            call_timeout,
            hook_timeout,
            store_timeout,
            max_concurrent_calls
        );
        self
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        if self.max_depth > DEEPEST_DELEGATION {
            return Err(Error::config(format!(
                "the limit `max_depth` is {}, and a run that deep could be saved but not loaded; set it to {DEEPEST_DELEGATION} or less",
                self.max_depth
            )));
        }
        let zeros = [
            ("max_image_side", self.max_image_side == 0),
            ("max_image_bytes", self.max_image_bytes == 0),
            ("max_tiles", self.max_tiles == 0),
            ("svg_timeout", self.svg_timeout.is_zero()),
            ("max_document_pages", self.max_document_pages == 0),
            ("document_timeout", self.document_timeout.is_zero()),
            ("converter_timeout", self.converter_timeout.is_zero()),
            ("max_text_bytes", self.max_text_bytes == 0),
            ("max_context_tokens", self.max_context_tokens == 0),
            ("call_timeout", self.call_timeout.is_zero()),
            ("hook_timeout", self.hook_timeout.is_zero()),
            ("store_timeout", self.store_timeout.is_zero()),
            ("max_concurrent_calls", self.max_concurrent_calls == 0),
            ("max_total_tokens", self.max_total_tokens == 0),
            ("max_turns", self.max_turns == 0),
        ];
        match zeros.into_iter().find(|(_, is_zero)| *is_zero) {
            Some((name, _)) => Err(Error::config(format!(
                "the limit `{name}` is 0, so nothing could work; set it above zero"
            ))),
            None => Ok(()),
        }
    }
}
