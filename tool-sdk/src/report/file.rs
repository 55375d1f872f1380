//! One document, sound or other file, beside what the model got of it.

use super::html::Html;
use super::picture::write_id;
use crate::assets::StoreAccess;
use crate::content::{Audio, Blob, Kind, Media, Outcome, Page, Part, RunId, Target};
use crate::media::document::{self, Bounds};
use crate::run::Limits;
use crate::transcript::{FileMark, ShownPages};

pub(super) async fn write(
    part: &Part,
    media: Media<'_>,
    mark: &FileMark,
    store: &StoreAccess<'_>,
    page: &mut Html,
) {
    let data = store.load_media(media).await;
    page.markup("<div class=\"pair\"><figure><figcaption><b>Original</b> ");
    write_id(part, page);
    page.wrap("", &part.media_summary(), "</figcaption>");
    match &data {
        Ok(data) => {
            if let Ok(audio) = Audio::from_bytes(data.clone()) {
                page.audio(&audio);
            }
        }
        Err(cause) => {
            _ = page.wrap(
                "<p class=\"absent\">Not available: ",
                cause,
                "; give the report the run's store.</p>",
            )
        }
    }
    page.markup("</figure><figure><figcaption><b>The model got</b> ");
    match &mark.seen {
        None => _ = page.markup("</figcaption><p class=\"absent\">Nothing on record: no request followed this file.</p>"),
        Some(seen) if part.kind() == Kind::Other && seen.is_of_reading() => {
            page.badge(seen.outcome.as_str(), false).markup(" what follows below</figcaption>");
        }
        Some(seen) if matches!(seen.outcome, Outcome::Unchanged | Outcome::Fitted) => {
            page.badge(seen.outcome.as_str(), false);
            if mark.has_left_view {
                page.markup(" ").badge("evicted later, to keep within the budget", true);
            }
            let how = if seen.reason.is_empty() { "the file itself" } else { &seen.reason };
            page.wrap(" ", &format!("{how}; about {} tokens", seen.tokens), "</figcaption>");
            if let (Ok(data), Some(shown), Some(target)) = (&data, &seen.pages, seen.target) {
                write_pages(data, shown, target, page).await;
            }
        }
        Some(seen) => {
            page.badge(seen.outcome.as_str(), !matches!(seen.outcome, Outcome::Repeated | Outcome::Converted));
            page.wrap("</figcaption><p class=\"absent\">A note instead, because ", &seen.reason, ".</p>");
        }
    }
    page.markup("</figure></div>");
}

/// Reading and drawing are deterministic, so the record gives the pages that were sent.
async fn write_pages(data: &Blob, shown: &ShownPages, target: Target, html: &mut Html) {
    let bounds = Bounds {
        timeout: Limits::default().document_timeout(),
        source_pixels: target.source_pixels,
    };
    let reading = match document::read(data, document::Wanted::First(shown.count), bounds).await {
        Ok(reading) => reading,
        Err(cause) => {
            html.wrap(
                "<p class=\"absent\">Not available: ",
                &cause.to_string(),
                ".</p>",
            );
            return;
        }
    };
    let is_drawn = |page: &&Page| page.can_be_drawn() && shown.drawn.contains(&page.number);
    let drawn: Vec<&Page> = reading.pages.iter().filter(is_drawn).collect();
    let drawings = document::draw(data, &drawn, target, bounds, RunId::default()).await;
    let mut drawings = drawings.iter();
    for page in &reading.pages {
        html.wrap(
            "<details><summary>The text of page ",
            &page.number.to_string(),
            "</summary>",
        );
        html.wrap("<pre>", page.text(), "</pre></details>");
        if is_drawn(&page)
            && let Some(Ok(picture)) = drawings.next()
        {
            for (tile, _) in &picture.tiles {
                html.markup("<div class=\"frame\">")
                    .image(tile)
                    .markup("</div>");
            }
        }
    }
}
