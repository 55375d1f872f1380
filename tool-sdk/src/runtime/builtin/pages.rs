//! Brings back pages of a PDF, or frames of an animation, for `recall`.

use std::collections::BTreeSet;

use super::room::RecallRoom;
use crate::content::{
    AssetId, Audience, Blob, Content, IdPrefix, Image, Origin, Page, Part, Reading, Region,
    RegionOf, Target, ToolError, ToolResponse, Unusable,
};
use crate::media::document::{self, Wanted};
use crate::media::image;
use crate::run::{Settings, redacted};
use crate::runtime::forward::page_notes;
use crate::sync::blocking;
use crate::tool::ToolContext;

/// A search brings this many pages, and only names the others.
const MOST_PAGES_FOUND: usize = 3;
const MOST_PAGES_NAMED: usize = 100;

/// The first `most` of the numbers in a list such as `2, 5-7`, in rising order, and whether there are more.
fn parse(list: &str, most: usize) -> Result<(Vec<usize>, bool), String> {
    let wrong = || "Give `pages` as numbers from 1, such as `3`, `21-40` or `2,5-7`.".to_owned();
    let number = |text: &str| {
        text.trim()
            .parse::<usize>()
            .ok()
            .filter(|number| *number > 0)
            .ok_or_else(wrong)
    };
    let mut numbers = BTreeSet::new();
    for item in list.trim_matches(['[', ']', ' ']).split(',') {
        let (first, last) = item.split_once(['-', '–']).unwrap_or((item, item));
        let range = number(first)?..=if last.trim().is_empty() {
            usize::MAX
        } else {
            number(last)?
        };
        if range.is_empty() {
            return Err(wrong());
        }
        numbers.extend(range.take(most.saturating_add(1).min(1 << 16)));
    }
    Ok((
        numbers.iter().copied().take(most).collect(),
        numbers.len() > most,
    ))
}

/// One call of `recall` for a file with pages.
pub(super) struct Pages<'a> {
    pub id: AssetId,
    pub data: &'a Blob,
    pub settings: &'a Settings,
    pub room: RecallRoom,
    pub cx: &'a ToolContext,
}

impl Pages<'_> {
    pub(super) async fn frames(
        &self,
        picture: &Image,
        list: &str,
    ) -> Result<ToolResponse, ToolError> {
        let most = self.settings.limits.max_images_in_view();
        let (numbers, has_more) = parse(list, most.clamp(1, self.room.most_pictures()))?;
        let frames =
            image::single_frames(picture, numbers.clone(), self.room.target(numbers.len()))
                .await
                .map_err(|cause| self.failed(&cause))?;
        let mut parts = Vec::new();
        for (number, frame) in numbers.iter().zip(frames) {
            parts.push(for_model(format!(
                "[Frame or page {number} of {}:]",
                self.shown_id()
            )));
            let size = frame.dimensions().unwrap_or_default();
            parts.push(self.picture(frame, Region::whole(size)));
        }
        parts.extend(
            has_more.then(|| {
                for_model("[That is as many as one call brings. Call again for the rest.]")
            }),
        );
        Ok(parts.into_iter().collect())
    }

    /// The one frame that `list` names, at its full size.
    pub(super) async fn whole_frame(
        &self,
        picture: &Image,
        list: &str,
    ) -> Result<Image, ToolError> {
        let (numbers, has_more) = parse(list, 1)?;
        if has_more {
            return Err("A region is of one page. Give its number in `pages`.".into());
        }
        if numbers == [1] && !image::has_frames(picture).await {
            return Ok(picture.clone());
        }
        let boundless = Target {
            side: u32::MAX,
            short_side: u32::MAX,
            patches: u32::MAX,
            bytes: usize::MAX,
            ..self.room.target(1)
        };
        let frames = image::single_frames(picture, numbers, boundless).await;
        let frame = frames.map_err(|cause| self.failed(&cause))?.pop();
        frame.ok_or_else(|| "It has no such frame.".into())
    }

    pub(super) async fn listed(&self, list: &str) -> Result<ToolResponse, ToolError> {
        let (numbers, has_more) = parse(list, self.settings.limits.max_document_pages())?;
        let reading = self.read(Wanted::Numbers(numbers)).await?;
        let pages: Vec<&Page> = reading.pages.iter().collect();
        let has_more = has_more
            && pages
                .last()
                .is_some_and(|last| last.number < reading.page_count);
        Ok(self
            .show(&pages, reading.page_count, has_more)
            .await
            .into_iter()
            .collect())
    }

    pub(super) async fn region(
        &self,
        list: Option<&str>,
        region: Region,
    ) -> Result<ToolResponse, ToolError> {
        let (numbers, has_more) = parse(list.unwrap_or("1"), 1)?;
        let reading = self.read(Wanted::Numbers(numbers)).await?;
        if has_more || (list.is_none() && reading.page_count > 1) {
            return Err("A region is of one page. Give its number in `pages`.".into());
        }
        if !self.room.has_vision {
            return Err(
                "A region is a picture, which this model cannot see. Recall the page's text."
                    .into(),
            );
        }
        let page = &reading.pages[0];
        if !self.may_draw(page) {
            return Ok(for_model(page_notes::text(page, reading.page_count)).into());
        }
        let (number, (width, height)) = (page.number, page.size);
        let region = region.within(page.size).ok_or_else(|| {
            format!("The region lies outside page {number}, which is {width}x{height}.")
        })?;
        let drawing = document::draw_region(
            self.data,
            page,
            region,
            self.room.target(1),
            self.settings.document_bounds(),
        );
        let picture = drawing.await.map_err(|cause| self.failed(&cause))?;
        let heading = format!(
            "The region of page {number} ({width}x{height}) whose top left corner is at x={}, y={}:",
            region.x, region.y
        );
        Ok([for_model(heading), self.picture(picture, region)]
            .into_iter()
            .collect())
    }

    /// The pages that have `words` together, or else those that have each of them somewhere.
    pub(super) async fn search(&self, words: &str) -> Result<ToolResponse, ToolError> {
        let reading = self.read(Wanted::First(usize::MAX)).await?;
        let words = words.to_lowercase();
        let (reading, found) = blocking(move || {
            let found = matching(&reading.pages, &words);
            (reading, found)
        })
        .await;
        let searched = page_notes::count(reading.page_count);
        let names: Vec<String> = found
            .iter()
            .take(MOST_PAGES_NAMED)
            .map(|index| (index + 1).to_string())
            .collect();
        let mut heading = match found.len() {
            0 => format!("No page of its {searched} has those words."),
            count => format!(
                "Those words are on {count} of its {searched}: {}{}.",
                names.join(", "),
                if count > names.len() {
                    " and later ones"
                } else {
                    ""
                }
            ),
        };
        match reading
            .pages
            .iter()
            .filter(|page| page.can_be_drawn() && page.text().is_empty())
            .count()
        {
            0 => {}
            scans => heading += &format!(" Pages that are scans, with no text to search: {scans}."),
        }
        let pages: Vec<&Page> = found
            .iter()
            .take(MOST_PAGES_FOUND)
            .map(|index| &reading.pages[*index])
            .collect();
        let parts = self.show(&pages, reading.page_count, false).await;
        Ok(std::iter::once(for_model(heading)).chain(parts).collect())
    }

    async fn read(&self, wanted: Wanted) -> Result<Reading, ToolError> {
        let reading = document::read(self.data, wanted, self.settings.document_bounds())
            .await
            .map_err(|cause| self.failed(&cause))?;
        if reading.pages.is_empty() {
            return Err(format!(
                "The document has only {}.",
                page_notes::count(reading.page_count)
            )
            .into());
        }
        Ok(reading)
    }

    /// The text and the picture of as many of `pages` as fit.
    async fn show(&self, pages: &[&Page], page_count: usize, has_more: bool) -> Vec<Part> {
        let (mut bytes, mut lines) = (0, 0);
        let fitting = pages
            .iter()
            .take(self.room.most_pictures())
            .take_while(|page| {
                bytes += page.text().len() + 200;
                lines += page.text().lines().count() + 3;
                bytes <= self.room.text_bytes && lines <= self.room.text_lines
            });
        let shown = &pages[..fitting.count().max(1).min(pages.len())];
        let run = self.cx.run();
        let has_vision = self.room.has_vision;
        let pictured: Vec<&Page> = shown
            .iter()
            .copied()
            .filter(|page| has_vision && self.may_draw(page))
            .collect();
        // On bare bytes, so that these pictures do not push out those that the view keeps.
        let drawings = document::draw(
            &self.data.bare(),
            &pictured,
            self.room.target(pictured.len()),
            self.settings.document_bounds(),
            run.id(),
        )
        .await;
        let mut drawings = drawings.iter();

        let mut parts = Vec::new();
        for page in shown {
            parts.push(for_model(page_notes::text(page, page_count)));
            match (has_vision && self.may_draw(page))
                .then(|| drawings.next())
                .flatten()
            {
                Some(Ok(picture)) => {
                    parts.push(for_model(page_notes::picture(
                        self.shown_id(),
                        page,
                        picture,
                    )));
                    parts.push(self.picture(picture.clone(), Region::whole(page.size)));
                }
                Some(Err(cause)) => parts.push(for_model(page_notes::no_picture(page, cause))),
                None => {}
            }
        }
        if let Some(last) = shown
            .last()
            .filter(|_| has_more || shown.len() < pages.len())
        {
            parts.push(for_model(format!(
                "[That is as much as one call brings. Call again for the pages after {}.]",
                last.number
            )));
        }
        parts
    }

    fn shown_id(&self) -> IdPrefix {
        self.cx.files().keeper().shown_id(self.id)
    }

    /// A picture would show what the hooks take out of the text.
    fn may_draw(&self, page: &Page) -> bool {
        page.can_be_drawn() && redacted(self.cx.run().hooks(), page.text()).is_none()
    }

    fn picture(&self, picture: Image, region: Region) -> Part {
        for_model(picture).with_origin(Origin::Region(RegionOf {
            id: self.id,
            region,
        }))
    }

    fn failed(&self, cause: &Unusable) -> ToolError {
        format!(
            "Those pages of {} cannot be shown: {cause}.",
            self.shown_id()
        )
        .into()
    }
}

/// The indexes of the pages that match. `words` is in lower case.
fn matching(pages: &[Page], words: &str) -> Vec<usize> {
    let spaced = |text: &str| text.split_whitespace().collect::<Vec<&str>>().join(" ");
    // A word may be hyphenated at the end of a line.
    let plain = |page: &Page| {
        let text = page.text().to_lowercase();
        spaced(&format!("{text} {}", text.replace("-\n", "")))
    };
    let texts: Vec<String> = pages.iter().map(plain).collect();
    let with = |is_match: &dyn Fn(&str) -> bool| {
        (0..texts.len())
            .filter(|index| is_match(&texts[*index]))
            .collect::<Vec<usize>>()
    };
    let phrase = spaced(words);
    let together = with(&|text| text.contains(&phrase));
    if together.is_empty() {
        with(&|text| words.split_whitespace().all(|word| text.contains(word)))
    } else {
        together
    }
}

/// The caller has had whatever it may have, and this could be a model-only image.
pub(super) fn for_model(content: impl Into<Content>) -> Part {
    Part::new(content, Audience::Model)
}
