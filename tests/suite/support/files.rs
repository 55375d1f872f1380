//! PDFs and sounds that take little to make.

use std::io::Write;

use tool_sdk::{Audio, Document};

/// A PDF with one page of 300x200 points for each content stream, whose dictionary also gets the first of the pair.
/// `objects` are numbered from 4, and `resources` and `page` go into those dictionaries.
pub fn pdf_of(
    streams: &[(&str, Vec<u8>)],
    resources: &str,
    page: &str,
    objects: &[Vec<u8>],
) -> Vec<u8> {
    let first = 4 + objects.len();
    let kids: String = (0..streams.len())
        .map(|n| format!("{} 0 R ", first + 2 * n))
        .collect();
    let mut all: Vec<Vec<u8>> = vec![
        "<< /Type /Catalog /Pages 2 0 R >>".into(),
        format!("<< /Type /Pages /Count {} /Kids [{kids}] >>", streams.len()).into(),
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>".into(),
    ];
    all.extend_from_slice(objects);
    for (dictionary, content) in streams {
        let contents = all.len() + 2;
        all.push(format!("<< /Type /Page /Parent 2 0 R /MediaBox [0 0 300 200] {page} /Resources << /Font << /F 3 0 R >> {resources} >> /Contents {contents} 0 R >>").into());
        all.push(stream(dictionary, content));
    }
    pdf_from(&all)
}

/// The objects are numbered from 1, and the first is the catalog.
pub fn pdf_from(all: &[Vec<u8>]) -> Vec<u8> {
    let mut file = b"%PDF-1.4\n".to_vec();
    let mut table = format!("xref\n0 {}\n0000000000 65535 f \n", all.len() + 1);
    for (number, object) in (1..).zip(all) {
        table += &format!("{:010} 00000 n \n", file.len());
        file.extend(
            [
                format!("{number} 0 obj\n").as_bytes(),
                object,
                b"\nendobj\n",
            ]
            .concat(),
        );
    }
    let end = format!(
        "{table}trailer\n<< /Size {} /Root 1 0 R >>\nstartxref\n{}\n%%EOF\n",
        all.len() + 1,
        file.len()
    );
    [file, end.into()].concat()
}

pub fn stream(dictionary: &str, content: &[u8]) -> Vec<u8> {
    [
        format!("<< {dictionary} /Length {} >>\nstream\n", content.len()).as_bytes(),
        content,
        b"\nendstream",
    ]
    .concat()
}

pub fn text_at(x: u32, y: u32, text: &str) -> String {
    format!("BT /F 12 Tf {x} {y} Td ({text}) Tj ET\n")
}

pub fn drawn(contents: impl IntoIterator<Item = String>) -> Document {
    let streams: Vec<_> = contents
        .into_iter()
        .map(|content| ("", content.into_bytes()))
        .collect();
    Document::from_bytes(pdf_of(&streams, "", "", &[])).unwrap()
}

/// Page N says `Leaf N of book B.`, and has a small figure.
pub fn book(name: u32, pages: u32) -> Document {
    drawn(
        (1..=pages)
            .map(|n| text_at(20, 150, &format!("Leaf {n} of book {name}.")) + "250 40 4 4 re f\n"),
    )
}

/// Forms that each draw the next ten times. The first of them is object 4.
pub fn multiplying_forms(levels: usize) -> Vec<Vec<u8>> {
    let form = |n: usize| {
        let content = if n + 1 < levels {
            "/X Do ".repeat(10)
        } else {
            "0 0 m 1 1 l ".repeat(500) + "S"
        };
        stream(
            &format!(
                "/Subtype /Form /BBox [0 0 9 9] /Resources << /XObject << /X {} 0 R >> >>",
                n + 5
            ),
            content.as_bytes(),
        )
    };
    (0..levels).map(form).collect()
}

/// One page that draws such forms.
pub fn multiplying(levels: usize) -> Vec<u8> {
    pdf_of(
        &[("", "/X Do".into())],
        "/XObject << /X 4 0 R >>",
        "",
        &multiplying_forms(levels),
    )
}

pub fn deflated(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// A WAV of 8,000 samples a second, all of them `level`.
pub fn hum(level: u8, milliseconds: u32) -> Audio {
    let length = milliseconds * 8;
    let header = [
        &b"RIFF"[..],
        &(36 + length).to_le_bytes(),
        b"WAVEfmt \x10\0\0\0\x01\0\x01\0\x40\x1F\0\0\x40\x1F\0\0\x01\0\x08\0data",
        &length.to_le_bytes(),
    ];
    Audio::from_bytes([header.concat(), vec![level; length as usize]].concat()).unwrap()
}
