//! The smallest office files, archives and e-mails that their programs would open.

use std::io::{Cursor, Write};

use tool_sdk::{Blob, File, Image};
use zip::write::SimpleFileOptions;

const RELATIONS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
const NAMESPACES: &str = r#"xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" xmlns:p="http://schemas.openxmlformats.org/presentationml/2006/main" xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main" xmlns:wp="http://schemas.openxmlformats.org/drawingml/2006/wordprocessingDrawing" xmlns:pic="http://schemas.openxmlformats.org/drawingml/2006/picture" xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships""#;
const SHEETS: &str = r#"xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main" xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships""#;

pub fn zipped<N: AsRef<str>, B: AsRef<[u8]>>(entries: impl IntoIterator<Item = (N, B)>) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in entries {
        let options = SimpleFileOptions::default().compression_level(Some(1));
        archive.start_file(name.as_ref(), options).unwrap();
        archive.write_all(bytes.as_ref()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// Each is a kind and a target, and gets the id `r` and its index.
pub fn relations(targets: impl IntoIterator<Item = (&'static str, String)>) -> Vec<u8> {
    let each = targets.into_iter().enumerate();
    let all: String = each
        .map(|(n, (kind, target))| {
            format!(r#"<Relationship Id="r{n}" Type="{RELATIONS}/{kind}" Target="{target}"/>"#)
        })
        .collect();
    format!(r#"<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">{all}</Relationships>"#).into()
}

/// The parts come in the order that python-docx writes them, with the main one far from the start.
fn package(name: &str, main: &str, main_type: &str, parts: Vec<(String, Vec<u8>)>) -> File {
    let types = format!(
        r#"<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types"><Default Extension="png" ContentType="image/png"/><Default Extension="xml" ContentType="application/xml"/><Override PartName="/{main}" ContentType="application/vnd.openxmlformats-officedocument.{main_type}.main+xml"/></Types>"#
    );
    let first = [
        ("[Content_Types].xml", types.into_bytes()),
        (
            "_rels/.rels",
            relations([("officeDocument", main.to_owned())]),
        ),
        ("docProps/core.xml", "<a/>".into()),
        ("docProps/app.xml", "<a/>".into()),
        ("docProps/thumbnail.jpeg", vec![0; 10]),
    ];
    let first = first.map(|(name, bytes)| (name.to_owned(), bytes));
    File::from_bytes(name, zipped(first.into_iter().chain(parts)))
}

pub fn paragraph(text: &str) -> String {
    format!(r#"<w:p><w:r><w:t xml:space="preserve">{text}</w:t></w:r></w:p>"#)
}

/// A paragraph that shows the picture at `index`.
pub fn figure(index: usize) -> String {
    format!(
        r#"<w:p><w:r><w:drawing><wp:inline><wp:extent cx="9" cy="9"/><wp:docPr id="1" name="x"/><a:graphic><a:graphicData><pic:pic><pic:blipFill><a:blip r:embed="r{index}"/></pic:blipFill></pic:pic></a:graphicData></a:graphic></wp:inline></w:drawing></w:r></w:p>"#
    )
}

pub fn docx(body: &str, pictures: &[Image]) -> File {
    docx_with(body, pictures, &[])
}

/// `others` are further parts, such as `numbering`, each with what its root holds.
pub fn docx_with(body: &str, pictures: &[Image], others: &[(&'static str, &str)]) -> File {
    let targets = (0..pictures.len()).map(|n| ("image", format!("media/{n}.png")));
    let targets = targets.chain(
        others
            .iter()
            .map(|(kind, _)| (*kind, format!("{kind}.xml"))),
    );
    let mut parts = vec![
        (
            "word/document.xml".to_owned(),
            format!("<w:document {NAMESPACES}><w:body>{body}</w:body></w:document>").into(),
        ),
        (
            "word/_rels/document.xml.rels".to_owned(),
            relations(targets),
        ),
    ];
    parts.extend(
        pictures
            .iter()
            .enumerate()
            .map(|(n, picture)| (format!("word/media/{n}.png"), picture.data().to_vec())),
    );
    parts.extend(others.iter().map(|(kind, xml)| {
        (
            format!("word/{kind}.xml"),
            format!("<w:{kind} {NAMESPACES}>{xml}</w:{kind}>").into(),
        )
    }));
    package(
        "report.docx",
        "word/document.xml",
        "wordprocessingml.document",
        parts,
    )
}

pub fn pptx(slides: &[String]) -> File {
    let ids: String = (0..slides.len())
        .map(|n| format!(r#"<p:sldId id="{}" r:id="r{n}"/>"#, 256 + n))
        .collect();
    let mut parts = vec![
        (
            "ppt/presentation.xml".to_owned(),
            format!("<p:presentation {NAMESPACES}><p:sldIdLst>{ids}</p:sldIdLst></p:presentation>")
                .into(),
        ),
        (
            "ppt/_rels/presentation.xml.rels".to_owned(),
            relations((0..slides.len()).map(|n| ("slide", format!("slides/slide{n}.xml")))),
        ),
    ];
    for (n, text) in slides.iter().enumerate() {
        let shape =
            format!("<p:sp><p:txBody><a:p><a:r><a:t>{text}</a:t></a:r></a:p></p:txBody></p:sp>");
        let slide =
            format!("<p:sld {NAMESPACES}><p:cSld><p:spTree>{shape}</p:spTree></p:cSld></p:sld>");
        parts.push((format!("ppt/slides/slide{n}.xml"), slide.into()));
    }
    package(
        "deck.pptx",
        "ppt/presentation.xml",
        "presentationml.presentation",
        parts,
    )
}

/// Each sheet is a name and what its `worksheet` holds. A cell's style is the index of one of `formats`, each an id or a code.
pub fn xlsx(sheets: &[(&str, String)], formats: &[&str]) -> File {
    let listed: String = sheets
        .iter()
        .enumerate()
        .map(|(n, (name, _))| format!(r#"<sheet name="{name}" sheetId="{}" r:id="r{n}"/>"#, n + 1))
        .collect();
    let (mut codes, mut styles) = (String::new(), String::new());
    for (n, format) in formats.iter().enumerate() {
        let built_in = format.strip_prefix("id ");
        codes += &format!(r#"<numFmt numFmtId="{}" formatCode="{format}"/>"#, 200 + n);
        styles += &format!(
            r#"<xf numFmtId="{}"/>"#,
            built_in.map_or((200 + n).to_string(), str::to_owned)
        );
    }
    let targets = (0..sheets.len()).map(|n| ("worksheet", format!("worksheets/sheet{n}.xml")));
    let mut parts = vec![
        ("xl/workbook.xml".to_owned(), format!("<workbook {SHEETS}><sheets>{listed}</sheets></workbook>").into()),
        ("xl/_rels/workbook.xml.rels".to_owned(), relations(targets.chain([("styles", "styles.xml".to_owned())]))),
        ("xl/styles.xml".to_owned(), format!("<styleSheet {SHEETS}><numFmts>{codes}</numFmts><cellXfs>{styles}</cellXfs></styleSheet>").into()),
    ];
    for (n, (_, content)) in sheets.iter().enumerate() {
        parts.push((
            format!("xl/worksheets/sheet{n}.xml"),
            format!("<worksheet {SHEETS}>{content}</worksheet>").into(),
        ));
    }
    package(
        "sales.xlsx",
        "xl/workbook.xml",
        "spreadsheetml.sheet",
        parts,
    )
}

/// `file` with these parts added, or put in the place of those that have their names.
pub fn with_parts(file: &File, parts: &[(&str, Vec<u8>)]) -> File {
    let mut archive = zip::ZipArchive::new(Cursor::new(file.data())).unwrap();
    let mut all = std::collections::BTreeMap::new();
    for index in 0..archive.len() {
        let (mut entry, mut bytes) = (archive.by_index(index).unwrap(), Vec::new());
        std::io::copy(&mut entry, &mut bytes).unwrap();
        all.insert(entry.name().unwrap().into_owned(), bytes);
    }
    all.extend(
        parts
            .iter()
            .map(|(name, bytes)| (name.to_string(), bytes.clone())),
    );
    File::from_bytes(file.name(), zipped(all))
}

pub fn words_in_cell(place: &str, text: &str) -> String {
    format!(r#"<c r="{place}" t="inlineStr"><is><t>{text}</t></is></c>"#)
}

/// Row N has `Order N` and then `columns` times the number 3N.
pub fn orders(rows: usize, columns: usize) -> String {
    let row = |n: usize| {
        format!(
            r#"<row r="{n}">{}{}</row>"#,
            words_in_cell(&format!("A{n}"), &format!("Order {n}")),
            format!("<c><v>{}</v></c>", 3 * n).repeat(columns)
        )
    };
    format!(
        "<sheetData>{}</sheetData>",
        (1..=rows).map(row).collect::<String>()
    )
}

/// Each attachment has the type that its sender states.
pub fn mail(body: &str, attachments: &[(&str, &File)]) -> File {
    let boundary = format!("={}", Blob::from(format!("{body}{attachments:?}")).id());
    let mut text = format!(
        "From: =?utf-8?q?J=C3=B6rg?= <jorg@example.com>\r\nTo: office@example.com\r\nSubject: The figures\r\nDate: Tue, 3 Mar 2026 10:00:00 +0100\r\nMIME-Version: 1.0\r\nContent-Type: multipart/mixed; boundary=\"{boundary}\"\r\n\r\n--{boundary}\r\nContent-Type: text/plain; charset=iso-8859-1\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\n{body}\r\n"
    );
    for (mime_type, file) in attachments {
        let lines: Vec<&str> = file
            .data()
            .base64()
            .as_bytes()
            .chunks(76)
            .map(|line| std::str::from_utf8(line).unwrap())
            .collect();
        text += &format!(
            "--{boundary}\r\nContent-Type: {mime_type}\r\nContent-Disposition: attachment; filename=\"{}\"\r\nContent-Transfer-Encoding: base64\r\n\r\n{}\r\n",
            file.name(),
            lines.join("\r\n")
        );
    }
    File::from_bytes("message.eml", format!("{text}--{boundary}--\r\n"))
}
