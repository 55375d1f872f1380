//! Builds HTML. Only `'static` text is written as markup, so no content can be mistaken for it.

use crate::content::{Audio, Image};

#[derive(Default)]
pub(super) struct Html(String);

impl Html {
    pub(super) fn markup(&mut self, markup: &'static str) -> &mut Self {
        self.0.push_str(markup);
        self
    }

    /// `text`, escaped, between two pieces of markup.
    pub(super) fn wrap(
        &mut self,
        before: &'static str,
        text: &str,
        after: &'static str,
    ) -> &mut Self {
        self.markup(before);
        for character in text.chars() {
            match character {
                '&' => self.0.push_str("&amp;"),
                '<' => self.0.push_str("&lt;"),
                '>' => self.0.push_str("&gt;"),
                '"' => self.0.push_str("&quot;"),
                '\'' => self.0.push_str("&#39;"),
                '\0' => self.0.push(char::REPLACEMENT_CHARACTER),
                other => self.0.push(other),
            }
        }
        self.markup(after)
    }

    pub(super) fn badge(&mut self, text: &str, is_warning: bool) -> &mut Self {
        self.wrap(
            if is_warning {
                "<span class=\"badge warning\">"
            } else {
                "<span class=\"badge\">"
            },
            text,
            "</span>",
        )
    }

    /// Inside `<img>`, a browser runs no script of an SVG and loads nothing for it.
    pub(super) fn image(&mut self, image: &Image) -> &mut Self {
        self.wrap("<img alt=\"", &image.summary(), "\"").wrap(
            " src=\"data:",
            image.mime_type().as_str(),
            ";base64,",
        );
        self.0.push_str(&image.data().encode_base64());
        self.markup("\">")
    }

    pub(super) fn audio(&mut self, audio: &Audio) -> &mut Self {
        self.wrap(
            "<audio controls src=\"data:",
            audio.mime_type().as_str(),
            ";base64,",
        );
        self.0.push_str(&audio.data().encode_base64());
        self.markup("\"></audio>")
    }

    pub(super) fn finish(self) -> String {
        self.0
    }
}
