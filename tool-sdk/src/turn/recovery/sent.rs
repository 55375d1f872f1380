//! What one request held, in the terms that endpoints refuse.

use crate::content::{AssetId, Content, Image, Kind};
use crate::model::ModelRequest;
use crate::runtime::Delivery;
use crate::transcript::{Load, Measure, Restriction};

#[derive(Clone)]
pub(in crate::turn) struct Sent {
    /// Of the whole request.
    pub load: Load,
    /// The endpoint's tokens, by what it has shown of its way of counting.
    tokens: usize,
    pub(super) files: Vec<SentFile>,
}

#[derive(Clone)]
pub(super) struct SentFile {
    pub id: AssetId,
    pub form: SentAs,
    /// Whether it came after the model's last reply.
    pub is_new: bool,
}

#[derive(Clone)]
pub(super) enum SentAs {
    /// An image, its tiles, or the pages of a PDF.
    Pictures(Vec<Image>),
    Sound(Content),
    /// A video, or another of the model's `file_types`.
    Other(Content),
    Pdf,
}

impl Sent {
    /// `last_reply` is the index of the model's own last message.
    pub(in crate::turn) fn of(
        request: &ModelRequest,
        load: Load,
        deliveries: &[Delivery],
        last_reply: Option<usize>,
        token_percent: usize,
    ) -> Self {
        let content = |id: AssetId| {
            let part = request
                .whole_files()
                .find(|part| part.media_id() == Some(id))?;
            Some(part.content().clone())
        };
        let file = |delivery: &Delivery| {
            let id = delivery.id()?;
            let form = match delivery.kind()? {
                _ if !delivery.images().is_empty() => SentAs::Pictures(delivery.images().to_vec()),
                Kind::Pdf if delivery.is_sent_file() => SentAs::Pdf,
                Kind::Sound if delivery.is_sent_file() => SentAs::Sound(content(id)?),
                Kind::Other if delivery.is_sent_file() => SentAs::Other(content(id)?),
                _ => return None,
            };
            Some(SentFile {
                id,
                form,
                is_new: delivery.is_after(last_reply),
            })
        };
        Self {
            load,
            tokens: load.tokens.saturating_mul(token_percent) / 100,
            files: deliveries.iter().filter_map(file).collect(),
        }
    }

    pub(super) fn measure(&self, measure: Measure) -> usize {
        let pictures = self.files.iter().flat_map(SentFile::pictures);
        let side = |picture: &Image| {
            picture
                .dimensions()
                .map_or(0, |(width, height)| width.max(height) as usize)
        };
        match measure {
            Measure::Images => self.load.images,
            Measure::ImageSide => pictures.map(side).max().unwrap_or(0),
            Measure::ImageBytes => pictures
                .map(|picture| picture.data().len())
                .max()
                .unwrap_or(0),
            Measure::RequestBytes => self.load.bytes,
            Measure::Tokens => self.tokens,
        }
    }

    /// How much it has of what `rule` restricts. For a file or a kind, that is 1 or 0.
    pub(super) fn amount_of(&self, rule: &Restriction) -> usize {
        let has = |is_it: &dyn Fn(&SentFile) -> bool| usize::from(self.files.iter().any(is_it));
        match rule {
            Restriction::Limit(measure, _) => self.measure(*measure),
            Restriction::NoImages => self.load.images.min(1),
            Restriction::NoDocuments => has(&SentFile::is_pdf),
            Restriction::NoSounds => has(&SentFile::is_sound),
            Restriction::AsPages(blame) => has(&|file| file.id == blame.id && file.is_pdf()),
            Restriction::Without(blame) => has(&|file| file.id == blame.id),
        }
    }

    /// Whether the pictures of each of these files went.
    pub(super) fn shows(&self, ids: &[AssetId]) -> bool {
        ids.iter()
            .all(|id| self.files.iter().any(|file| file.id == *id))
    }
}

impl SentFile {
    pub(super) fn is_pdf(&self) -> bool {
        matches!(self.form, SentAs::Pdf)
    }

    pub(super) fn is_sound(&self) -> bool {
        matches!(self.form, SentAs::Sound(_))
    }

    /// Whether it is a sound or a video, which say nothing of whether the model can see.
    pub(super) fn is_recording(&self) -> bool {
        matches!(self.form, SentAs::Sound(_) | SentAs::Other(_))
    }

    pub(super) fn pictures(&self) -> &[Image] {
        match &self.form {
            SentAs::Pictures(pictures) => pictures,
            SentAs::Sound(_) | SentAs::Other(_) | SentAs::Pdf => &[],
        }
    }

    pub(super) fn pixels(&self) -> u64 {
        let sizes = self.pictures().iter().filter_map(Image::dimensions);
        sizes
            .map(|(width, height)| u64::from(width) * u64::from(height))
            .sum()
    }

    /// What a request of its own would hold.
    pub(super) fn contents(&self) -> Vec<Content> {
        match &self.form {
            SentAs::Sound(file) | SentAs::Other(file) => vec![file.clone()],
            _ => self.pictures().iter().cloned().map(Content::from).collect(),
        }
    }
}
