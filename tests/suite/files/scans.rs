//! Pages that are scans, blank by mishap, or very long.

use serde_json::json;
use tool_sdk::{Document, File};

use super::Talk;
use crate::support::files::{drawn, pdf_of, stream, text_at};
use crate::support::{assert_has, assert_lacks};

fn as_file(document: &Document) -> File {
    File::from_bytes("scan.pdf", document.data().clone())
}

#[tokio::test]
async fn a_scan_offers_no_search_and_gives_an_overview_of_many_pages() {
    let scan = as_file(&drawn((1..=60).map(|n| format!("{n} 20 90 90 re f"))));
    let talk = Talk::recalling(
        &scan,
        &[json!({"search": "clause"}), json!({"pages": "21-60"})],
    )
    .await;
    assert_lacks(talk.text(), "`search`");
    assert_has(talk.text(), "more than 20 `pages`");
    assert_has(
        talk.result(0).text(),
        "It is a scan, with no text that can be searched.",
    );
    assert_eq!(talk.result(1).images().len(), 4);
    assert_has(talk.result(1).text(), "pages 45 to 56 of scan.pdf");
}

#[tokio::test]
async fn a_page_of_plain_text_has_no_picture_until_it_is_recalled() {
    let words = text_at(20, 150, "The terms.");
    let (with_footer, struck_out) = (
        format!("{words}20 5 m 280 5 l S"),
        format!("{words}20 154 m 80 154 l S"),
    );
    let talk = Talk::recalling(
        &as_file(&drawn([words, with_footer, struck_out])),
        &[json!({"pages": "1"})],
    )
    .await;
    assert_eq!(talk.images().len(), 1);
    assert_has(talk.text(), "The picture of page 3");
    assert_has(
        talk.text(),
        "A page of plain text has no picture until it is recalled.",
    );
    assert_eq!(talk.result(0).images().len(), 1);
}

#[tokio::test]
async fn a_page_in_a_chinese_font_that_is_only_named_gets_a_remark() {
    let font = b"<< /Type /Font /Subtype /Type0 /BaseFont /STSong-Light /Encoding /UniGB-UCS2-H /DescendantFonts [5 0 R] >>".to_vec();
    let descendant = b"<< /Type /Font /Subtype /CIDFontType0 /BaseFont /STSong-Light /CIDSystemInfo << /Registry (Adobe) /Ordering (GB1) /Supplement 2 >> /FontDescriptor << /Type /FontDescriptor /FontName /STSong-Light /Flags 6 >> >>".to_vec();
    let content = b"BT /C 12 Tf 20 150 Td <4E2D6587> Tj ET".to_vec();
    let pdf = pdf_of(&[("", content)], "", "", &[font, descendant]);
    // The same number of bytes, so that the table of offsets holds.
    let pdf = String::from_utf8(pdf)
        .unwrap()
        .replace("/F 3 0 R", "/C 4 0 R");
    let talk = Talk::recalling(&File::from_bytes("a.pdf", pdf), &[json!({"pages": "1"})]).await;
    assert_has(
        talk.result(0).text(),
        "letters are missing, as the file does not hold their font",
    );
}

#[tokio::test]
async fn a_scan_that_cannot_be_decoded_gets_a_remark() {
    let image = stream(
        "/Subtype /Image /Width 8 /Height 8 /ColorSpace /DeviceGray /BitsPerComponent 8 /Filter /DCTDecode",
        b"not a JPEG",
    );
    let pdf = pdf_of(
        &[("", b"300 0 0 200 0 0 cm /I Do".to_vec())],
        "/XObject << /I 4 0 R >>",
        "",
        &[image],
    );
    assert_has(
        Talk::about(File::from_bytes("a.pdf", pdf)).await.text(),
        "an image is missing, as it cannot be decoded",
    );
}

#[tokio::test]
async fn a_very_long_page_is_cut_into_tiles() {
    let pdf = pdf_of(
        &[("", b"20 20 m 580 13980 l S".to_vec())],
        "",
        "/MediaBox [0 0 600 14000]",
        &[],
    );
    let talk = Talk::recalling(&File::from_bytes("a.pdf", pdf), &[json!({"pages": "1"})]).await;
    for tiles in [talk.images(), talk.result(0).images()] {
        assert_eq!(tiles.len(), 8);
        assert!(
            tiles.iter().all(|tile| tile.dimensions().unwrap().0 >= 600),
            "{tiles:?}"
        );
    }
    assert_has(talk.text(), "tile 8 of 8");
}
