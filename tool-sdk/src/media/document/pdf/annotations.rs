//! The text of annotations: forms' values, ticks and comments.

use hayro::hayro_interpret::{RectExt, TransformExt};
use hayro::hayro_syntax::object::{self, Array, Dict, Name};

use super::lines::Cell;
use super::source::PageSource;

const MOST_ANNOTATIONS: usize = 2000;
/// How many fields may lie above a widget.
const DEEPEST_FIELD: usize = 8;
/// Bits of an annotation's flags, and of a field's.
const HIDDEN: u32 = 1 << 1 | 1 << 5;
const PASSWORD: u32 = 1 << 13;
const PUSH_BUTTON: u32 = 1 << 16;

/// The annotations that a reader of the page sees.
pub(super) fn visible<'a>(page: &Dict<'a>) -> impl Iterator<Item = Dict<'a>> {
    let all = page.get::<Array<'a>>("Annots").unwrap_or_default();
    all.iter::<Dict<'a>>()
        .take(MOST_ANNOTATIONS)
        .filter(|annotation| annotation.get::<u32>("F").unwrap_or(0) & HIDDEN == 0)
}

/// Whether any of them can be seen on the page.
pub(super) fn has_marks(page: &Dict<'_>) -> bool {
    visible(page).any(|annotation| {
        annotation
            .get::<Name<'_>>("Subtype")
            .is_none_or(|kind| kind.as_str() != "Link")
    })
}

/// The values with their places, and the comments.
pub(super) fn read(page: &PageSource<'_>) -> (Vec<Cell>, Vec<String>) {
    let (mut values, mut comments) = (Vec::new(), Vec::new());
    let upright = page.frame.initial_transform(true).to_kurbo();
    for annotation in visible(&page.entries) {
        let kind = annotation.get::<Name<'_>>("Subtype");
        match kind.as_ref().map_or("", Name::as_str) {
            "Widget" => {
                if let Some((text, place)) =
                    value(&annotation).zip(annotation.get::<object::Rect>("Rect"))
                {
                    let bounds = upright.transform_rect_bbox(place.to_kurbo());
                    values.push(Cell { text, bounds });
                }
            }
            "Link" | "Popup" => {}
            "FreeText" if annotation.contains_key("AP") => {}
            _ => comments
                .extend(text(&annotation, "Contents").map(|text| format!("[A comment: {text}]"))),
        }
    }
    let all = page.entries.get::<Array<'_>>("Annots").unwrap_or_default();
    if all.iter::<Dict<'_>>().nth(MOST_ANNOTATIONS).is_some() {
        comments.push(format!("[This page has over {MOST_ANNOTATIONS} fields, links and comments, and the later ones are not read.]"));
    }
    (values, comments)
}

fn value(widget: &Dict<'_>) -> Option<String> {
    let fields = || {
        std::iter::successors(Some(widget.clone()), |field| {
            field.get::<Dict<'_>>("Parent")
        })
        .take(DEEPEST_FIELD)
    };
    let flags = fields()
        .find_map(|field| field.get::<u32>("Ff"))
        .unwrap_or(0);
    if flags & (PASSWORD | PUSH_BUTTON) != 0 {
        return None;
    }
    if fields()
        .find_map(|field| field.get::<Name<'_>>("FT"))?
        .as_str()
        == "Btn"
    {
        let is_ticked = widget
            .get::<Name<'_>>("AS")
            .is_some_and(|state| state.as_str() != "Off");
        return Some(if is_ticked { "[x]" } else { "[ ]" }.to_owned());
    }
    fields().find_map(|field| text(&field, "V"))
}

/// PDF's own encoding is all but the same as Windows-1252's, and any other starts with a byte-order mark.
fn text(fields: &Dict<'_>, key: &str) -> Option<String> {
    let string = fields.get::<object::String<'_>>(key)?;
    let (text, _, _) = encoding_rs::WINDOWS_1252.decode(string.as_bytes());
    Some(text.split_whitespace().collect::<Vec<&str>>().join(" ")).filter(|text| !text.is_empty())
}
