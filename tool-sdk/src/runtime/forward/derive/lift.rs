//! Takes pictures and PDFs out of a tool's text, where they are base64 that no model can read.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::Derivation;
use crate::content::{Audience, Blob, Content, Document, Image, Kind, Part, sniff};
use crate::media::image;
use crate::runtime::forward::notes;
use crate::runtime::forward::scene::Scene;
use crate::runtime::forward::survey::Survey;
use crate::sync::blocking;
use crate::transcript::{Position, ToolResult};

/// A smaller file is an icon, perhaps in code that the model has to edit.
const SHORTEST_BASE64: usize = 2000;
/// The lengths that encoders wrap lines at.
const LINE_LENGTHS: [usize; 3] = [60, 64, 76];
const LINE_BREAKS: [&str; 4] = ["\r\n", "\n", "\\r\\n", "\\n"];

/// How PNG, JPEG, GIF, WebP and PDF files start in base64, perhaps in a `data:` URL or with JSON's escapes.
static START: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"iVBORw0KGg|\\?/9j\\?/|R0lGOD|UklGR|JVBERi0").ok());

pub(in crate::runtime::forward) async fn lift(
    survey: &Survey<'_>,
    scene: Scene<'_>,
) -> Vec<Derivation> {
    let mut derived = Vec::new();
    if !scene.settings.policy.lifts_base64() {
        return derived;
    }
    for group in &survey.groups {
        // What `recall` reads out has been looked at, or was asked for as text.
        let Some(result) = group
            .holder
            .result()
            .filter(|result| result.name() != notes::RECALL)
        else {
            continue;
        };
        let measured = group.holder.measured();
        if measured.length < SHORTEST_BASE64 || measured.holds_no_files.get().is_some() {
            continue;
        }
        let is_untouched = |index: &usize| group.holder.derived_from(*index).next().is_none();
        let parts: Vec<usize> = (0..result.response().parts().len())
            .filter(is_untouched)
            .collect();
        let (result, place) = (result.clone(), group.holder.place);
        let search = move || {
            parts
                .into_iter()
                .filter_map(|part| of_part(&result, place.at(part)))
                .collect()
        };
        let is_quick = measured.length < 20 * SHORTEST_BASE64;
        let found: Vec<Derivation> = if is_quick {
            search()
        } else {
            blocking(search).await
        };
        if found.is_empty() {
            measured.holds_no_files.get_or_init(|| ());
        }
        derived.extend(found);
    }
    derived
}

fn of_part(result: &ToolResult, source: Position) -> Option<Derivation> {
    let part: &Part = &result.response().parts()[source.part];
    let text = part
        .text()
        .filter(|_| part.audience() != Audience::Caller)?;
    let start = START.as_ref()?;
    let mut files = Vec::new();
    let mut remainder = String::new();
    let (mut copied, mut searched) = (0, 0);
    while let Some(found) = start.find_at(text, searched) {
        let (base64, end) = read_run(text, found.start());
        searched = end.max(found.end());
        if let Some((kind, file)) = (base64.len() >= SHORTEST_BASE64)
            .then(|| whole_file(&base64))
            .flatten()
        {
            let Range { start, end } = with_data_url(text, copied, found.start()..end);
            remainder += &text[copied..start];
            remainder += &notes::lifted(kind);
            copied = end;
            files.push(file);
        }
    }
    if files.is_empty() {
        return None;
    }
    remainder += &text[copied..];
    files.insert(0, remainder.into());
    Some(Derivation::new(source, files))
}

/// The base64 from `start` on without its escapes and line breaks, and where it ends.
fn read_run(text: &str, start: usize) -> (String, usize) {
    let mut base64 = String::new();
    let (mut at, mut line_start) = (start, 0);
    loop {
        let rest = &text[at..];
        let length = rest
            .bytes()
            .take_while(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/'))
            .count();
        base64 += &rest[..length];
        at += length;
        let rest = &rest[length..];
        if rest.starts_with("\\/") {
            at += 1;
            continue;
        }
        let is_full_line = LINE_LENGTHS.contains(&(base64.len() - line_start));
        match LINE_BREAKS
            .iter()
            .find(|mark| is_full_line && rest.starts_with(**mark))
        {
            Some(mark) => at += mark.len(),
            None => {
                return (
                    base64,
                    at + rest
                        .bytes()
                        .take(2)
                        .take_while(|byte| *byte == b'=')
                        .count(),
                );
            }
        }
        line_start = base64.len();
    }
}

fn whole_file(base64: &str) -> Option<(Kind, Content)> {
    let data = Blob::from_base64(base64).ok()?;
    if sniff::is_pdf(&data) && sniff::has_pdf_ending(&data) {
        return Some((Kind::Pdf, Document::from_bytes(data).ok()?.into()));
    }
    let picture = Image::from_bytes(data).ok().filter(image::is_whole)?;
    Some((Kind::Image, picture.into()))
}

/// Widens `span` to the start of a `data:` URL that it is the end of, but not to before `earliest`.
fn with_data_url(text: &str, earliest: usize, span: Range<usize>) -> Range<usize> {
    const LONGEST_TYPE: usize = 40;
    let header = text[earliest..span.start]
        .strip_suffix(";base64,")
        .and_then(|before| {
            before
                .rfind("data:")
                .filter(|at| before.len() - at <= LONGEST_TYPE)
        });
    header.map_or(span.start, |at| earliest + at)..span.end
}
