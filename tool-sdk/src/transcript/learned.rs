//! What one model's endpoint has shown of its limits in one conversation.

use super::Load;
use crate::content::AssetId;
use crate::text::Size;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Learned {
    /// `None` until the endpoint has taken an image, or shown that it takes none.
    pub has_vision: Option<bool>,
    /// The same for PDFs as files, and for sound.
    pub takes_documents: Option<bool>,
    pub takes_audio: Option<bool>,
    /// The PDFs that it would not take as files, with its words for that.
    pub refused_files: Vec<(AssetId, String)>,
    pub max_images: Option<usize>,
    pub max_image_side: Option<u32>,
    pub max_image_bytes: Option<usize>,
    pub max_request_bytes: Option<usize>,
    pub context_tokens: Option<usize>,
    /// How many tokens the endpoint counts where we estimate 100.
    pub token_percent: usize,
    /// The most that it has taken, in each unit. A limit cannot be below this.
    pub most_taken: Load,
    /// How often a limit had to be guessed, with nothing to go by.
    pub guesses: u32,
    pub has_rejected_image: bool,
    pub has_rejected_sound: bool,
    /// The size of a request that was refused once without a cause, until one as large is taken.
    pub doubted: Option<Load>,
}

impl Default for Learned {
    fn default() -> Self {
        Self {
            has_vision: None,
            takes_documents: None,
            takes_audio: None,
            refused_files: Vec::new(),
            max_images: None,
            max_image_side: None,
            max_image_bytes: None,
            max_request_bytes: None,
            context_tokens: None,
            token_percent: 100,
            most_taken: Load::default(),
            guesses: 0,
            has_rejected_image: false,
            has_rejected_sound: false,
            doubted: None,
        }
    }
}

impl Learned {
    pub(crate) fn refusal_of(&self, file: AssetId) -> Option<&str> {
        let (_, refusal) = self.refused_files.iter().find(|(id, _)| *id == file)?;
        Some(refusal)
    }

    /// The limits in words, such as "at most 4 images"; `None` if there are none.
    pub(crate) fn describe(&self) -> Option<String> {
        let limits = [
            (self.has_vision == Some(false)).then(|| "no images".to_owned()),
            (self.takes_documents == Some(false)).then(|| "no PDF files".to_owned()),
            (self.takes_audio == Some(false)).then(|| "no sound".to_owned()),
            self.max_images.map(|count| {
                format!(
                    "at most {count} {}",
                    if count == 1 { "image" } else { "images" }
                )
            }),
            self.max_image_side
                .map(|side| format!("at most {side} pixels a side")),
            self.max_image_bytes
                .map(|bytes| format!("at most {} an image", Size(bytes))),
            self.max_request_bytes
                .map(|bytes| format!("at most {}", Size(bytes))),
            self.context_tokens
                .map(|tokens| format!("at most {tokens} tokens")),
        ];
        let limits: Vec<String> = limits.into_iter().flatten().collect();
        (!limits.is_empty()).then(|| limits.join(", "))
    }
}
