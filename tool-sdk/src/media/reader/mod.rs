//! Reads text and pictures out of the files that no model takes as they are. Nothing outside the file is ever loaded.

#[cfg(feature = "office")]
mod archive;
mod extract;
#[cfg(feature = "office")]
mod html;
#[cfg(feature = "office")]
mod mail;
mod markdown;
mod notebook;
#[cfg(feature = "office")]
mod office;
#[cfg_attr(not(feature = "office"), path = "without_office.rs")]
mod parsers;

use std::sync::Arc;

pub(crate) use extract::{Extract, Shape};
pub(crate) use markdown::redacted_under_escapes;

use super::cache::{self, Made, Recipe};
use super::document::Bounds;
use super::memory::{Memory, within_bounds};
use crate::content::{AssetId, File, Nature, Unusable, mime};
use crate::sync::blocking;

/// Which reader a file needs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Format {
    Text,
    /// It is read as its source. [`readable_text`] has the rest.
    Html,
    Notebook,
    Mail,
    Office,
    Zip,
}

impl Format {
    pub(crate) fn of(file: &File) -> Option<Self> {
        if file.is_text() {
            return Some(match file.mime_type().essence() {
                mime::HTML | "application/xhtml+xml" => Self::Html,
                mime::NOTEBOOK => Self::Notebook,
                mime::MAIL => Self::Mail,
                _ => Self::Text,
            });
        }
        // A label is not asked here, as senders put the wrong one on files.
        let Nature::Typed(signed) = file.data().nature() else {
            return None;
        };
        match signed.as_str() {
            mime::DOC
            | mime::DOCX
            | mime::PPT
            | mime::PPTX
            | mime::XLS
            | mime::XLSX
            | mime::OLE => Some(Self::Office),
            mime::ZIP => Some(Self::Zip),
            _ => None,
        }
    }
}

/// Reads `file`, once for as long as the cache keeps it.
pub(crate) async fn read(
    file: &File,
    format: Format,
    bounds: Bounds,
) -> Result<Arc<Extract>, Unusable> {
    let (file, recipe) = (file.clone(), Recipe::Extract(format));
    if matches!(format, Format::Text | Format::Html) {
        let decode = move |memory: &Arc<Memory>| {
            // An older encoding may take three bytes in UTF-8 for each of its own.
            let growth = if std::str::from_utf8(file.data()).is_ok() {
                1
            } else {
                3
            };
            memory.claim(growth * file.data().len() as u64, || {
                "reading it".to_owned()
            })?;
            Ok(Extract::of_text_file(&file).into())
        };
        return within_bounds(bounds.source_pixels, decode).await;
    }
    let data = file.data().clone();
    if let Some(cause) = data.forms().read_failure.get() {
        return Err(cause.clone().into());
    }
    let hashed = data.clone();
    let id = blocking(move || hashed.id()).await;
    if let Some(Made::Extract(known)) = cache::find(id, &recipe) {
        return Ok(known);
    }
    if format == Format::Notebook {
        let parse = move |memory: &Arc<Memory>| {
            // It is held as text, as parsed, and as read.
            memory.claim(4 * file.data().len() as u64, || "reading it".to_owned())?;
            Ok(Arc::new(notebook::read(&file)))
        };
        let extract = within_bounds(bounds.source_pixels, parse).await?;
        cache::keep(id, recipe, Made::Extract(extract.clone()));
        return Ok(extract);
    }
    let outcome = parsers::read(file, format, bounds).await;
    if let Err(Unusable::Lasting(cause)) = &outcome {
        data.forms().read_failure.get_or_init(|| cause.clone());
    }
    outcome
}

/// What a browser would show of the HTML in `source`, which is that of the file `id`, as Markdown.
pub(crate) async fn readable_text(
    id: AssetId,
    source: Arc<Extract>,
    bounds: Bounds,
) -> Result<String, Unusable> {
    parsers::readable_text(id, source, bounds).await
}
