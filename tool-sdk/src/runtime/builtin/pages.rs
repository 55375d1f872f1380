//! Brings back pages of a PDF, or frames of an animation, for `recall`.

use std::sync::Arc;

use super::page_list::parse;
use super::room::RecallRoom;
use crate::content::{
    AssetId, Audience, Blob, Content, Drawings, File, Image, Origin, Page, Part, Reading, Region,
    RegionOf, Target, ToolError, ToolResponse, Unusable,
};
use crate::media::document::{self, Wanted};
use crate::media::image;
use crate::run::{Settings, redacted};
use crate::runtime::forward::page_notes;
use crate::sync::blocking;
use crate::text::counted;
use crate::tool::ToolContext;

/// A search brings this many pages, and only names the others.
const MOST_PAGES_FOUND: usize = 3;
const MOST_PAGES_NAMED: usize = 100;
const MOST_SHEETS: usize = 10;
/// At this size, twelve pages fill a sheet, and their headings can be read.
const SMALL_PAGE_SIDE: u32 = 640;

/// One call of `recall` for a file with pages.
pub(super) struct Pages<'a> {
    pub id: AssetId,
    /// What the model knows the file by.
    pub title: String,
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
            let size = frame.dimensions().unwrap_or_default();
            parts.push(self.picture(
                &frame,
                &format!("frame or page {number}"),
                Region::whole(size),
            ));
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
        if has_more && reading.is_scan() && self.room.has_vision {
            return self.overview(list).await;
        }
        Ok(self
            .show(&pages, reading.page_count, has_more)
            .await
            .into_iter()
            .collect())
    }

    /// Many pages of a scan, small and side by side, as that is the only way to look for one.
    async fn overview(&self, list: &str) -> Result<ToolResponse, ToolError> {
        let (numbers, has_more) = parse(
            list,
            MOST_SHEETS.min(self.room.most_pictures()) * image::MOST_FRAMES,
        )?;
        let reading = self.read(Wanted::Numbers(numbers)).await?;
        let pages: Vec<&Page> = reading
            .pages
            .iter()
            .filter(|page| self.may_draw(page))
            .collect();
        let target = self.room.target(pages.len().div_ceil(image::MOST_FRAMES));
        let small = Target {
            side: SMALL_PAGE_SIDE,
            tiles: 1,
            ..self.room.target(1)
        };
        let mut parts = vec![for_model(format!(
            "[These are numbered thumbnails. For full size, ask for up to {} `pages`.]",
            self.settings.limits.max_document_pages()
        ))];
        for group in pages.chunks(image::MOST_FRAMES) {
            let mut drawn = Vec::new();
            for (page, drawing) in group.iter().zip(self.draw(group, small).await.iter()) {
                match drawing {
                    Ok(picture) => drawn.push((page.number, picture.tiles[0].0.clone())),
                    Err(cause) => parts.push(for_model(page_notes::no_picture(page, cause))),
                }
            }
            if let Some(((first, _), (last, _))) = drawn.first().zip(drawn.last()) {
                let name = format!("thumbnails of pages {first} to {last} of {}", self.title);
                let sheet = image::overview(drawn, target)
                    .await
                    .map_err(|cause| self.failed(&cause))?;
                parts.push(for_model(File::from_bytes(name, sheet.data().clone())));
            }
        }
        let last = reading.pages.last().map_or(0, |page| page.number);
        parts.extend((has_more && last < reading.page_count).then(|| call_again(last)));
        Ok(parts.into_iter().collect())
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
        let what = format!(
            "the region at x={}, y={} of page {number} ({width}x{height})",
            region.x, region.y
        );
        Ok(self.picture(&picture, &what, region).into())
    }

    /// The pages that have `words` together, or else those that have each of them somewhere.
    pub(super) async fn search(&self, words: &str) -> Result<ToolResponse, ToolError> {
        let reading = self.read(Wanted::ALL).await?;
        if reading.is_scan() {
            let overview = page_notes::way_to_overview(
                reading.page_count,
                self.settings.limits.max_document_pages(),
            );
            let advice = overview.unwrap_or("Look at its `pages`.".to_owned());
            let advice = if self.room.has_vision {
                &advice
            } else {
                "Tell the user that it needs OCR."
            };
            return Ok(for_model(format!(
                "It is a scan, with no text that can be searched. {advice}"
            ))
            .into());
        }
        let words = words.to_lowercase();
        let (reading, found) = blocking(move || {
            let found = matching(&reading.pages, &words);
            (reading, found)
        })
        .await;
        let searched = counted(reading.page_count, "page");
        let names: Vec<String> = found
            .iter()
            .take(MOST_PAGES_NAMED)
            .map(|index| (index + 1).to_string())
            .collect();
        let mut heading = match found.len() {
            0 => format!("The text of its {searched} does not have those words."),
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
            scans => {
                heading += &format!(" Pages that are scans, and could not be searched: {scans}.")
            }
        }
        let pages: Vec<&Page> = found
            .iter()
            .take(MOST_PAGES_FOUND)
            .map(|index| &reading.pages[*index])
            .collect();
        let parts = self.show(&pages, reading.page_count, false).await;
        Ok(std::iter::once(for_model(heading)).chain(parts).collect())
    }

    async fn read(&self, wanted: Wanted) -> Result<Arc<Reading>, ToolError> {
        let reading = document::read(self.data, wanted, self.settings.document_bounds())
            .await
            .map_err(|cause| self.failed(&cause))?;
        if reading.pages.is_empty() {
            return Err(format!(
                "The document has only {}.",
                counted(reading.page_count, "page")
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
        let has_vision = self.room.has_vision;
        let pictured: Vec<&Page> = shown
            .iter()
            .copied()
            .filter(|page| has_vision && self.may_draw(page))
            .collect();
        let most_tiles = (self.room.most_pictures() / pictured.len().max(1)).max(1);
        let roomy = self.room.target(1);
        let roomy = Target {
            tiles: roomy.tiles.min(most_tiles),
            ..roomy
        };
        let count = pictured
            .iter()
            .map(|page| image::tiles_within(page.size, &roomy).len())
            .sum();
        let drawings = self
            .draw(
                &pictured,
                Target {
                    tiles: roomy.tiles,
                    ..self.room.target(count)
                },
            )
            .await;
        let mut drawings = drawings.iter();

        let mut parts = Vec::new();
        for page in shown {
            let drawing = (has_vision && self.may_draw(page))
                .then(|| drawings.next())
                .flatten();
            if !page.text().is_empty() || !matches!(drawing, Some(Ok(_))) {
                parts.push(for_model(page_notes::text(page, page_count)));
            }
            match drawing {
                Some(Ok(picture)) => {
                    parts.extend(page_notes::flaws(page, picture).map(for_model));
                    for (number, (tile, region)) in (1..).zip(&picture.tiles) {
                        let what = match picture.tiles.len() {
                            1 => format!("page {}", page.number),
                            count => format!("tile {number} of {count} of page {}", page.number),
                        };
                        parts.push(self.picture(tile, &what, *region));
                    }
                }
                Some(Err(cause)) => parts.push(for_model(page_notes::no_picture(page, cause))),
                None => {}
            }
        }
        if let Some(last) = shown
            .last()
            .filter(|_| has_more || shown.len() < pages.len())
        {
            parts.push(call_again(last.number));
        }
        parts
    }

    /// On bare bytes, so that these pictures do not push out those that the view keeps.
    async fn draw(&self, pages: &[&Page], target: Target) -> Drawings {
        document::draw(
            &self.data.bare(),
            pages,
            target,
            self.settings.document_bounds(),
            self.cx.run().id(),
        )
        .await
    }

    /// A picture would show what the hooks take out of the text.
    fn may_draw(&self, page: &Page) -> bool {
        page.can_be_drawn() && redacted(self.cx.run().hooks(), page.text()).is_none()
    }

    /// `what` says which page or frame it is.
    fn picture(&self, picture: &Image, what: &str, region: Region) -> Part {
        named_picture(
            picture,
            format!("{what} of {}", self.title),
            RegionOf {
                id: self.id,
                region,
            },
        )
    }

    fn failed(&self, cause: &Unusable) -> ToolError {
        format!("Those pages cannot be shown: {cause}.").into()
    }
}

fn call_again(last_page: usize) -> Part {
    for_model(format!(
        "[That is as much as one call brings. Call again for the pages after {last_page}.]"
    ))
}

/// The `name` becomes part of its label, which stays beside it wherever it goes.
pub(super) fn named_picture(picture: &Image, name: String, source: RegionOf) -> Part {
    let file = File::of_type(name, picture.data().clone(), picture.mime_type().clone());
    for_model(file).with_origin(Origin::Region(source))
}

/// The indexes of the pages that match. `words` is in lower case.
fn matching(pages: &[Page], words: &str) -> Vec<usize> {
    let spaced = |text: &str| text.split_whitespace().collect::<Vec<&str>>().join(" ");
    // A word may be hyphenated at the end of a line.
    let plain = |page: &Page| {
        let text = page.text().to_lowercase();
        spaced(&format!("{text} {}", text.replace("-\n", "")))
    };
    let phrase = spaced(words);
    let (mut together, mut apart) = (Vec::new(), Vec::new());
    for (index, text) in pages.iter().map(plain).enumerate() {
        if text.contains(&phrase) {
            together.push(index);
        } else if words.split_whitespace().all(|word| text.contains(word)) {
            apart.push(index);
        }
    }
    if together.is_empty() { apart } else { together }
}

/// The caller has had whatever it may have, and this could be a model-only image.
pub(super) fn for_model(content: impl Into<Content>) -> Part {
    Part::new(content, Audience::Model)
}
