//! Numbers the pictures of one file, keeps each once, and puts it after the text that shows it.

use std::collections::HashMap;
use std::io::Read;

use crate::content::{AssetId, Blob, File, Image, MimeType};
use crate::media::reader::{Extract, archive};
use crate::text::{for_label, shortened};

#[derive(Default)]
pub(super) struct Gallery {
    numbers: HashMap<AssetId, usize>,
    /// Those that have a marker in a block that is not written yet, with their numbers.
    waiting: Vec<(usize, Blob)>,
}

impl Gallery {
    /// The words that stand where the picture was.
    pub(super) fn marker(&mut self, bytes: impl Into<Blob>, description: Option<&str>) -> String {
        let (data, next): (Blob, usize) = (bytes.into(), self.numbers.len() + 1);
        let number = *self.numbers.entry(data.id()).or_insert(next);
        if number < next {
            return format!("[Picture {number} again]");
        }
        self.waiting.push((number, data));
        match description.filter(|words| !words.trim().is_empty()) {
            Some(words) => format!("[Picture {number}: {}]", for_label(&shortened(words, 300))),
            None => format!("[Picture {number}]"),
        }
    }

    /// Writes a paragraph, a list or a table, and then its pictures, so that they break none of those.
    pub(super) fn write_block(&mut self, block: &str, out: &mut Extract) {
        let block = block.trim_end();
        if block.is_empty() {
            return;
        }
        out.line(block);
        let follows_its_marker = self.waiting.len() == 1 && !block.contains('\n');
        for (number, data) in self.waiting.drain(..) {
            // Each needs an offset of its own, from which `recall` can go on.
            if !follows_its_marker {
                out.line(&format!("[This is picture {number}:]"));
            }
            out.enclose(File::from_bytes(format!("picture {number}"), data));
        }
        out.line("");
    }

    /// Writes a picture on a line of its own, after the words in `before`.
    pub(super) fn write(
        &mut self,
        before: &str,
        bytes: impl Into<Blob>,
        description: Option<&str>,
        out: &mut Extract,
    ) {
        let marker = self.marker(bytes, description);
        self.write_block(&format!("{before}{marker}"), out);
    }

    pub(super) fn has(&self, bytes: &[u8]) -> bool {
        self.numbers.contains_key(&AssetId::of(bytes))
    }

    /// The parser finds no place for some pictures, such as backgrounds, fills and the members of a group.
    pub(super) fn write_the_rest(&mut self, package: &[u8], out: &mut Extract) {
        let Ok(mut package) = archive::open(package) else {
            return;
        };
        for index in 0..package.len() {
            let Ok(mut part) = package.by_index(index) else {
                continue;
            };
            let mut bytes = Vec::new();
            let is_media = part.name().is_ok_and(|name| name.contains("media/"));
            if !is_media || part.read_to_end(&mut bytes).is_err() || self.has(&bytes) {
                continue;
            }
            // An SVG always has a copy in pixels.
            let picture = Image::from_bytes(bytes)
                .ok()
                .filter(|picture| *picture.mime_type() != MimeType::SVG);
            if let Some(picture) = picture {
                self.write(
                    "Elsewhere in the file, such as in a background: ",
                    picture.data().clone(),
                    None,
                    out,
                );
            }
        }
    }
}
