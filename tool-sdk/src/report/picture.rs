//! One image as it was returned, beside what the model got.

use super::html::Html;
use crate::assets::StoreAccess;
use crate::content::{Image, Media, Outcome, Part};
use crate::media;
use crate::transcript::FileMark;

pub(super) async fn write(
    part: &Part,
    media: Media<'_>,
    mark: &FileMark,
    store: &StoreAccess<'_>,
    page: &mut Html,
) {
    let data = store.load_media(media).await.map_err(|cause| match media {
        Media::Stored(stored) => format!(
            "{}: {cause}; give the report the run's store",
            stored.summary
        ),
        Media::Live(_) | Media::Refused(_) => cause,
    });
    let original = data.and_then(|data| Image::from_bytes(data).map_err(|error| error.to_string()));

    page.markup("<div class=\"pair\"><figure><figcaption><b>Original</b> ");
    write_id(part, page);
    match &original {
        Ok(image) if matches!(image.mime_type().as_str(), "image/tiff" | "image/heic") => page
            .wrap(
                "",
                &image.summary(),
                "</figcaption><p class=\"absent\">Browsers do not show this format.</p>",
            ),
        Ok(image) => page
            .wrap("", &image.summary(), "</figcaption><div class=\"frame\">")
            .image(image)
            .markup("</div>"),
        Err(cause) => page.wrap(
            "</figcaption><p class=\"absent\">Not available: ",
            cause,
            ".</p>",
        ),
    };
    page.markup("</figure><figure><figcaption><b>The model got</b> ");
    write_sent(mark, original.ok(), page).await;
    page.markup("</figure></div>");
}

/// Calls name a file by these digits.
pub(super) fn write_id(part: &Part, page: &mut Html) {
    if let Some(id) = part.media_id() {
        page.wrap("<code>", &id.short().to_string(), "</code> ");
    }
}

async fn write_sent(mark: &FileMark, original: Option<Image>, page: &mut Html) {
    let Some(seen) = &mark.seen else {
        page.markup("</figcaption><p class=\"absent\">Nothing on record: no request followed this image.</p>");
        return;
    };
    let was_sent = matches!(
        seen.outcome,
        Outcome::Unchanged | Outcome::Fitted | Outcome::Tiled
    );
    page.badge(
        seen.outcome.as_str(),
        !was_sent && seen.outcome != Outcome::Repeated,
    );
    if !was_sent {
        page.wrap(
            "</figcaption><p class=\"absent\">A note instead, because ",
            &seen.reason,
            ".</p>",
        );
        return;
    }
    if mark.has_left_view {
        page.markup(" ")
            .badge("evicted later, to keep within the budget", true);
    }
    let how = if seen.reason.is_empty() {
        "byte for byte"
    } else {
        &seen.reason
    };
    page.wrap(
        " ",
        &format!("{how}; about {} tokens", seen.tokens),
        "</figcaption><div class=\"frame\">",
    );
    // Fitting is deterministic, so the recorded target gives the pixels that were sent.
    if let Some((original, target)) = original.zip(seen.target)
        && let Ok(fitted) = media::image::fit(&original, target).await
    {
        for (piece, _) in fitted.pieces(&original) {
            page.image(&piece);
        }
    }
    page.markup("</div>");
}
