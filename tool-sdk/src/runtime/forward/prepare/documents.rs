//! Gives each PDF the first form that is legal and fits: the file, its pages' text and pictures, or the text alone.

use std::collections::HashMap;

use futures_util::{StreamExt, stream};

use super::rendition::{Form, JOBS_AT_ONCE, Picture, Portion, Rendition};
use crate::content::{
    AssetId, Blob, Document, Kind, Outcome, Page, PageContent, PagePicture, Reading, SentImage,
    Target,
};
use crate::media::document;
use crate::media::image::tiles_within;
use crate::model::{document_load, image_load};
use crate::runtime::forward::absence::Absence;
use crate::runtime::forward::scene::Scene;
use crate::runtime::forward::screen::Original;
use crate::runtime::forward::survey::Found;
use crate::runtime::forward::{notes, page_notes};
use crate::sync::Grace;
use crate::text::{counted, floor_boundary};
use crate::transcript::{Load, Position, ShownPages};

/// A page's picture is not squeezed into less than this.
const FEWEST_PICTURE_BYTES: usize = 60_000;
/// What the budget allows for the lines before and after the pages.
const FRAME: Load = Load::new(200, 700);

/// The form of each PDF, by its index in `found`.
pub(super) async fn read_all(
    found: &[Found<'_>],
    scene: Scene<'_>,
    grace: &Grace,
) -> HashMap<usize, Form> {
    let mut originals: HashMap<AssetId, &Blob> = HashMap::new();
    let mut jobs = Vec::new();
    let mut index = 0;
    let is_own = |found: &Found<'_>| {
        let Position { place, part } = found.at.position;
        let holder = scene.transcript.holders_at(place.message).nth(place.result);
        holder.is_some_and(|holder| part < holder.own_parts().len())
    };
    for siblings in
        found.chunk_by(|a, b| a.at.position.place.message == b.at.position.place.message)
    {
        // Those that have left count too, or the others would grow after an eviction.
        let own = || {
            siblings
                .iter()
                .filter(|found| is_own(found) || found.kind == Kind::Pdf)
        };
        let files = own()
            .filter(|found| matches!(found.kind, Kind::Pdf | Kind::Sound))
            .count();
        let images = own().filter(|found| found.kind == Kind::Image).count();
        for found in siblings {
            if let Ok(Original::Pdf(data)) = &found.original {
                let data = *originals.entry(data.id()).or_insert(data);
                let job = PdfToRead {
                    found,
                    data,
                    share: scene.budget.document_share(files, images),
                    scene,
                };
                jobs.push(job.finish(index, grace));
            }
            index += 1;
        }
    }
    stream::iter(jobs)
        .buffer_unordered(JOBS_AT_ONCE)
        .collect()
        .await
}

struct PdfToRead<'a> {
    found: &'a Found<'a>,
    data: &'a Blob,
    /// The most of the request that this document may take.
    share: Load,
    scene: Scene<'a>,
}

impl PdfToRead<'_> {
    async fn finish(self, index: usize, grace: &Grace) -> (usize, Form) {
        let outcome = self.scene.unless_cancelled(self.rendition(), grace).await;
        match outcome.map_err(Absence::from).and_then(|outcome| outcome) {
            Ok((rendition, target)) => (index, (Ok(rendition), target)),
            Err(absence) => (index, (Err(absence), self.scene.budget.target)),
        }
    }

    async fn rendition(&self) -> Result<(Rendition, Target), Absence> {
        let settings = self.scene.settings;
        let most = settings.limits.max_document_pages();
        let reading = document::read_first(self.data, most, settings.document_bounds()).await?;
        let mut causes = reading.pages.iter().map(|page| match &page.content {
            PageContent::Unreadable(cause) => Some(cause),
            _ => None,
        });
        if let Some(Some(first)) = causes.next()
            && reading.pages.len() == reading.page_count
            && causes.all(|cause| cause.is_some())
        {
            return Err(Absence::Unreadable(first.clone()));
        }
        match self.as_file(&reading) {
            Ok(file) => Ok((file, self.scene.budget.target)),
            Err(hindrance) => Ok(self.as_pages(&reading, hindrance).await),
        }
    }

    fn label(&self, reading: &Reading) -> String {
        let facts = format!(
            "{}, {}",
            self.found.at.part.media_summary(),
            counted(reading.page_count, "page")
        );
        notes::file_label(Kind::Pdf, self.scene.shown_id(self.data.id()), &facts)
    }

    /// The file itself, or why it cannot go.
    fn as_file(&self, reading: &Reading) -> Result<Rendition, String> {
        let model = self.scene.model;
        if !model.documents() || !self.may_have_pictures() {
            return Err("this model is not known to take PDF files".to_owned());
        }
        if let Some(refusal) = self.scene.learned.refusal_of(self.data.id()) {
            return Err(format!("the provider refused the file: {refusal}"));
        }
        if reading.page_count > reading.pages.len() {
            return Err("it has more than `max_document_pages`".to_owned());
        }
        if reading.pages.iter().any(|page| self.is_redacted(page)) {
            return Err("the host has redacted some of its text".to_owned());
        }
        if reading.is_encrypted {
            return Err("providers refuse an encrypted file".to_owned());
        }
        let has_bad_page = reading.pages.iter().any(|page| {
            matches!(
                page.content,
                PageContent::Unreadable(_) | PageContent::TextBesideDrawings(_)
            )
        });
        if reading.is_cut_off || has_bad_page || !self.data.starts_with(b"%PDF-") {
            return Err("the file is not whole and clean".to_owned());
        }
        let load = document_load(self.data, model.image_cost());
        if !load.fits(self.share) || load.images > self.share.images {
            return Err("the file does not fit the request".to_owned());
        }
        let name = self.found.at.part.file_name();
        let file = Document::from_bytes(self.data.clone()).map_err(|error| error.to_string())?;
        Ok(Rendition::of_file(
            self.data,
            self.label(reading),
            file.with_name(name).into(),
            load,
        ))
    }

    fn is_redacted(&self, page: &Page) -> bool {
        self.scene.redacted(page.text()).is_some()
    }

    fn may_have_pictures(&self) -> bool {
        self.scene.model.vision() && self.found.rejection.is_none()
    }

    async fn as_pages(&self, reading: &Reading, hindrance: String) -> (Rendition, Target) {
        let Scene {
            settings,
            model,
            run,
            ..
        } = self.scene;
        let (texts, text_load) = self.texts(reading);
        let shown = &reading.pages[..texts.len()];
        let (pictured, target) = self.pages_to_draw(shown, self.share - text_load - FRAME);
        let drawings = document::draw(
            self.data,
            &pictured,
            target,
            settings.document_bounds(),
            run,
        )
        .await;
        let drawings: HashMap<usize, _> = pictured
            .iter()
            .map(|page| page.number)
            .zip(drawings.iter())
            .collect();

        let id = self.data.id();
        let mut pieces = vec![Portion::Text(self.label(reading))];
        let mut drawn = Vec::new();
        for (page, text) in shown.iter().zip(texts) {
            // The label of a scan's picture says all that there is to say.
            if !page.text().is_empty() || !matches!(drawings.get(&page.number), Some(Ok(_))) {
                pieces.push(Portion::Text(text));
            }
            match drawings.get(&page.number) {
                Some(Ok(picture)) => {
                    pieces.extend(self.portions(page, picture));
                    drawn.push(page.number);
                }
                Some(Err(cause)) => pieces.push(Portion::Text(page_notes::no_picture(page, cause))),
                None => {}
            }
        }
        let lacks_pictures =
            shown.iter().filter(|page| self.needs_picture(page)).count() > pictured.len();
        let why_no_pictures = lacks_pictures.then(|| match &self.found.rejection {
            Some(refusal) => format!("the provider refused them: {refusal}"),
            None if !model.vision() => Absence::NoVision.reason(),
            None if shown.iter().any(|page| self.is_redacted(page)) => {
                "the host has redacted their text".to_owned()
            }
            None => "there is no room for them".to_owned(),
        });
        let closing = page_notes::Closing {
            id: self.scene.shown_id(id),
            reading,
            shown: shown.len(),
            why_no_pictures,
            has_plain_pages: self.may_have_pictures()
                && shown
                    .iter()
                    .any(|page| page.can_be_drawn() && !self.needs_picture(page)),
            recall: self.scene.recall,
            most_pages: settings.limits.max_document_pages(),
        };
        // A model should know how to find a page before it looks through twenty pictures.
        let place = if reading.is_scan() { 1 } else { pieces.len() };
        pieces.splice(place..place, closing.note().map(Portion::Text));

        let load_of = |piece: &Portion| match piece {
            Portion::Text(text) | Portion::File { label: text, .. } => notes::load(text),
            Portion::Picture(Picture { label, image, .. }) => {
                image_load(image, model.image_cost()) + notes::load(label)
            }
        };
        let pictures = match drawn.len() {
            0 => "no pictures".to_owned(),
            count => format!("pictures of {count}"),
        };
        let rendition = Rendition {
            id,
            load: Load {
                items: 1,
                ..pieces.iter().map(load_of).sum()
            },
            pieces,
            outcome: Outcome::Fitted,
            reason: format!(
                "the text of {} of its {}, and {pictures}; {hindrance}",
                shown.len(),
                counted(reading.page_count, "page")
            ),
            pages: Some(ShownPages {
                count: shown.len(),
                drawn,
            }),
        };
        (rendition, target)
    }

    fn portions(&self, page: &Page, picture: &PagePicture) -> Vec<Portion> {
        let id = self.data.id();
        let mut portions = Vec::from_iter(page_notes::flaws(page, picture).map(Portion::Text));
        for (index, (image, region)) in picture.tiles.iter().enumerate() {
            portions.push(Portion::Picture(Picture {
                label: page_notes::label(self.scene.shown_id(id), page, picture, index),
                image: image.clone(),
                sent: SentImage {
                    original_id: id,
                    tool: self.found.at.result.map(|result| result.name().to_owned()),
                    size: image.dimensions().unwrap_or_default(),
                    region: *region,
                    zoom: None,
                },
            }));
        }
        portions
    }

    /// The picture of plain text says nothing new, and waits until it is recalled.
    fn needs_picture(&self, page: &Page) -> bool {
        let can_wait = page.is_plain && !page.text().is_empty() && self.scene.recall.is_some();
        page.can_be_drawn() && !can_wait
    }

    /// The text of as many of the first pages as fit. A first page that is too long by itself is cut.
    fn texts(&self, reading: &Reading) -> (Vec<String>, Load) {
        let mut room = (self.share - FRAME).share(if self.may_have_pictures() { 3 } else { 4 }, 4);
        room.bytes = room.bytes.min(self.scene.budget.max_text_bytes);
        let mut texts = Vec::new();
        let mut load = Load::default();
        for page in &reading.pages {
            let whole = page_notes::text(page, reading.page_count);
            let mut text = self.scene.redacted(&whole).unwrap_or(whole);
            let needed = notes::load(&text);
            if !(load + needed).fits(room) {
                if !texts.is_empty() {
                    break;
                }
                let kept =
                    (text.len() * room.tokens.min(needed.tokens) / needed.tokens).min(room.bytes);
                let end = floor_boundary(&text, kept.max(FRAME.bytes));
                if end < text.len() {
                    text.truncate(end);
                    text +=
                        &page_notes::cut(self.scene.shown_id(self.data.id()), self.scene.recall);
                }
            }
            load += notes::load(&text);
            texts.push(text);
        }
        (texts, load)
    }

    /// As many pages as there is `room` for, the scans first, since their picture is all that they have.
    fn pages_to_draw<'a>(&self, shown: &'a [Page], room: Load) -> (Vec<&'a Page>, Target) {
        let mut target = self.scene.budget.target;
        if !self.may_have_pictures() {
            return (Vec::new(), target);
        }
        let mut pages: Vec<&Page> = shown
            .iter()
            .filter(|page| self.needs_picture(page) && !self.is_redacted(page))
            .collect();
        pages.sort_by_key(|page| !matches!(page.content, PageContent::Scan));
        let least = Load::IMAGE
            + Load::LABEL
            + Load::new(0, FEWEST_PICTURE_BYTES.min(target.bytes) / 3 * 4);
        target.tiles = target.tiles.min(room.images).max(1);
        let (mut load, mut pictures) = (Load::default(), 0);
        pages.retain(|page| {
            for (_, size) in tiles_within(page.size, &target) {
                load += least + Load::new(self.scene.model.image_cost().tokens(size) as usize, 0);
            }
            let fits = load.fits(room) && load.images <= room.images;
            pictures = if fits { load.images } else { pictures };
            fits
        });
        pages.sort_by_key(|page| page.number);
        let each = room.share(1, pictures.max(1)) - Load::IMAGE - Load::LABEL;
        target.bytes = target.bytes.min(each.bytes / 4 * 3);
        (pages, target)
    }
}
