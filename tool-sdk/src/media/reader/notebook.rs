//! A Jupyter notebook as its cells and their outputs, with plots as pictures.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use super::{Extract, Shape};
use crate::content::{Blob, File};
use crate::text::{for_label, without_payloads};

static TERMINAL_COLOUR: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new("\x1b\\[[0-9;]*m").ok());

#[derive(Deserialize)]
struct Notebook {
    cells: Vec<NotebookCell>,
}

#[derive(Deserialize)]
struct NotebookCell {
    cell_type: String,
    source: Multiline,
    #[serde(default)]
    outputs: Vec<CellOutput>,
    #[serde(default)]
    attachments: BTreeMap<String, Representations>,
}

#[derive(Deserialize)]
struct CellOutput {
    output_type: String,
    text: Option<Multiline>,
    data: Option<Representations>,
    #[serde(default)]
    traceback: Vec<String>,
    ename: Option<String>,
    evalue: Option<String>,
}

/// One value in several forms.
#[derive(Deserialize)]
struct Representations {
    #[serde(rename = "image/png")]
    png: Option<Multiline>,
    #[serde(rename = "image/jpeg")]
    jpeg: Option<Multiline>,
    #[serde(rename = "image/gif")]
    gif: Option<Multiline>,
    #[serde(rename = "image/svg+xml")]
    svg: Option<Multiline>,
    #[serde(rename = "text/markdown")]
    markdown: Option<Multiline>,
    #[serde(rename = "text/html")]
    html: Option<Multiline>,
    #[serde(rename = "text/plain")]
    plain: Option<Multiline>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Multiline {
    Whole(String),
    Lines(Vec<String>),
}

impl Multiline {
    fn joined(self) -> String {
        match self {
            Self::Whole(text) => text,
            Self::Lines(lines) => lines.concat(),
        }
    }
}

/// A file that is no notebook after all is still a text.
pub(super) fn read(file: &File) -> Extract {
    let mut source = Extract::of_text_file(file);
    let notebook: Notebook = match serde_json::from_str(&source.text) {
        Ok(notebook) => notebook,
        Err(error) => {
            source.remarks.push(format!(
                "This is its source, as it is not a valid notebook at line {}.",
                error.line()
            ));
            return source;
        }
    };
    let mut out = Extract::new(Shape::Notebook);
    for (number, cell) in (1..).zip(notebook.cells) {
        out.line(&format!("[Cell {number}, {}]", for_label(&cell.cell_type)));
        out.line(cell.source.joined().trim_end());
        for attachment in cell.attachments.into_values() {
            show(attachment, number, &mut out);
        }
        for output in cell.outputs {
            let kind = if output.output_type == "error" {
                "Error"
            } else {
                "Output"
            };
            out.line(&format!("[{kind} of cell {number}]"));
            let error = output
                .ename
                .map(|name| format!("{name}: {}", output.evalue.unwrap_or_default()));
            let traceback = Some(output.traceback.join("\n"))
                .filter(|lines| !lines.is_empty())
                .or(error);
            if let Some(text) = output.text.map(Multiline::joined).or(traceback) {
                out.line(without_colours(&text).trim_end());
            }
            if let Some(data) = output.data {
                show(data, number, &mut out);
            }
        }
    }
    out
}

fn show(data: Representations, cell: usize, out: &mut Extract) {
    let pixels = data.png.or(data.jpeg).or(data.gif);
    let pixels = pixels.and_then(|base64| Blob::from_base64(&base64.joined()).ok());
    let picture = pixels.or(data.svg.map(|source| source.joined().into()));
    // The plain form of some values is only the name of their class.
    let plain = data.markdown.or(data.plain).map(Multiline::joined);
    let is_telling = plain.as_ref().is_some_and(|text| !text.starts_with('<'));
    let html = data
        .html
        .filter(|_| !is_telling)
        .map(|html| without_payloads(&html.joined()).into_owned());
    match (picture, html.or(plain)) {
        (Some(picture), _) => {
            out.line("[A picture]");
            out.enclose(File::from_bytes(
                format!("a picture of cell {cell}"),
                picture,
            ));
        }
        (None, Some(text)) => out.line(text.trim_end()),
        (None, None) => out.line("[It has no form that is text or a picture.]"),
    }
}

fn without_colours(text: &str) -> String {
    match TERMINAL_COLOUR.as_ref() {
        Some(colour) => colour.replace_all(text, "").into_owned(),
        None => text.to_owned(),
    }
}
