//! Numbers the pictures of one file, and keeps each once.

use std::collections::HashMap;

use crate::content::{AssetId, File};
use crate::text::{for_label, shortened};

#[derive(Default)]
pub(super) struct Gallery {
    numbers: HashMap<AssetId, usize>,
}

impl Gallery {
    /// The words that stand where the picture was, and the picture itself unless it has come before.
    pub(super) fn add(
        &mut self,
        bytes: Vec<u8>,
        description: Option<&str>,
    ) -> (String, Option<File>) {
        let (id, next) = (AssetId::of(&bytes), self.numbers.len() + 1);
        let number = *self.numbers.entry(id).or_insert(next);
        if number < next {
            return (format!("[Picture {number} again]"), None);
        }
        let marker = match description.filter(|words| !words.trim().is_empty()) {
            Some(words) => format!("[Picture {number}: {}]", for_label(&shortened(words, 300))),
            None => format!("[Picture {number}]"),
        };
        (
            marker,
            Some(File::from_bytes(format!("picture {number}"), bytes)),
        )
    }
}
