//! Word and PowerPoint.

use serde_json::json;
use tool_sdk::{Document, File, Image, Runtime};

use super::{Talk, number_after};
use crate::support::mcp::{Raw, id_in, server};
use crate::support::office::{docx, docx_with, figure, paragraph, pptx, with_parts, xlsx, zipped};
use crate::support::pictures::numbered;
use crate::support::{assert_has, assert_lacks, returning};

#[test]
fn an_office_file_has_its_real_type_in_whatever_order_its_parts_come() {
    for (file, extension) in [
        (docx("", &[]), "docx"),
        (pptx(&[]), "pptx"),
        (xlsx(&[], &[]), "xlsx"),
    ] {
        assert_eq!(
            Document::from_bytes(file.data().clone())
                .unwrap()
                .mime_type()
                .extension(),
            extension
        );
    }
    assert_eq!(
        File::from_bytes("", zipped([("word/list.txt", "A")])).mime_type(),
        "application/zip"
    );
}

#[tokio::test]
async fn a_document_is_markdown_with_each_picture_once_and_in_its_place() {
    let cells = format!(
        "<w:tc>{}</w:tc><w:tc><w:p/></w:tc><w:tc>{}</w:tc>",
        paragraph("Left"),
        figure(1)
    );
    let body = [
        paragraph("Before."),
        figure(0),
        paragraph("After."),
        format!("<w:tbl><w:tr>{cells}</w:tr><w:tr>{cells}</w:tr></w:tbl>"),
    ];
    let talk = Talk::about(docx(&body.concat(), &[numbered(1), numbered(2)])).await;
    let text = talk.text();
    let places = [
        "is a Word document",
        "Before.",
        "picture 1 of report.docx",
        "After.",
        "| Left |  | [Picture 2] |",
        "[Picture 2 again]",
        "picture 2 of report.docx",
    ];
    assert!(
        places
            .map(|words| text
                .find(words)
                .unwrap_or_else(|| panic!("{words} in {text}")))
            .is_sorted(),
        "{text}"
    );
    assert_eq!(talk.images(), [numbered(1), numbered(2)]);
    assert!(talk.run.files().is_empty());
}

#[tokio::test]
async fn pictures_past_the_first_twenty_are_recalled_where_the_note_says() {
    let pictures: Vec<Image> = (0..25).map(numbered).collect();
    let file = docx(
        &(format!(
            "<w:tbl><w:tr><w:tc>{}</w:tc></w:tr></w:tbl>",
            (0..25).map(figure).collect::<String>()
        ) + &paragraph("The end.")),
        &pictures,
    );
    let first = Talk::about(file.clone()).await;
    assert_has(first.text(), "The end.");
    assert_eq!(first.images(), pictures[..20]);
    let offset = number_after(&first.text(), " and offset ");
    assert_eq!(
        Talk::recalling(&file, &[json!({"offset": offset})])
            .await
            .result(0)
            .images(),
        pictures[20..]
    );
}

#[tokio::test]
async fn a_phrase_is_found_across_emphasis_and_escapes() {
    let bold = r#"<w:p><w:r><w:t xml:space="preserve">Pay </w:t></w:r><w:r><w:rPr><w:b/></w:rPr><w:t>net_30 [sic]</w:t></w:r></w:p>"#;
    let within_a_word = bold.replace("Pay ", "Pay n").replace("net_", "et_");
    let talk = Talk::recalling(
        &docx(&(within_a_word + bold), &[]),
        &[json!({"search": "pay net_30 [sic]"})],
    )
    .await;
    assert_has(talk.result(0).text(), "2 matches");
}

#[tokio::test]
async fn each_slide_is_a_page_for_recall() {
    let file = pptx(&(1..=5).map(|n| format!("Point {n}")).collect::<Vec<_>>());
    let talk = Talk::recalling(&file, &[json!({"pages": "2,4-5"})]).await;
    assert_has(talk.text(), "[Slide 3 of 5]\nPoint 3");
    let recalled = talk.result(0).text();
    assert_eq!(
        [1, 2, 3, 4, 5].map(|n| recalled.contains(&format!("Point {n}"))),
        [false, true, false, true, true]
    );
}

#[tokio::test]
async fn a_served_document_is_read_to_its_end_within_the_figures() {
    let body: String = (1..=6_000)
        .map(|n| paragraph(&format!("Clause {n} holds.")))
        .collect();
    let file = docx(&(figure(0) + &body), &[numbered(1)]);
    let mut client = Raw::open(
        server(Runtime::builder().tool(returning("get", file.clone()))),
        "2025-11-25",
    )
    .await;
    let first = client.use_tool("get", json!({})).await;
    assert_eq!(first.images(), [numbered(1)]);
    assert!(client.originals(&first).await == [file.data().to_vec()]);
    let mut all = first.text();
    let (id, mut offset) = (id_in(&all), number_after(&all, "[Bytes "));
    loop {
        let next = client
            .use_tool("recall", json!({"id": id, "offset": offset}))
            .await
            .text();
        assert_lacks(&next, "left out");
        all += &next;
        if !next.contains("to read on") {
            break;
        }
        offset = number_after(&next, "give offset ");
    }
    assert_eq!(all.matches(" holds.").count(), 6_000);
}

#[tokio::test]
async fn clauses_have_the_numbers_that_word_gives_them_and_keep_their_pictures() {
    let level = |(n, (format, text)): (usize, (&str, &str))| {
        format!(
            r#"<w:lvl w:ilvl="{n}"><w:start w:val="1"/><w:numFmt w:val="{format}"/><w:lvlText w:val="{text}"/></w:lvl>"#
        )
    };
    let levels: String = [
        ("upperRoman", "Article %1"),
        ("decimal", "%1.%2"),
        ("lowerLetter", "(%3)"),
    ]
    .into_iter()
    .enumerate()
    .map(level)
    .collect();
    let rules = format!(
        r#"<w:abstractNum w:abstractNumId="0">{levels}</w:abstractNum><w:num w:numId="1"><w:abstractNumId w:val="0"/><w:lvlOverride w:ilvl="0"><w:startOverride w:val="4"/></w:lvlOverride></w:num>"#
    );
    let at = |level: u8, paragraph: String| {
        paragraph.replacen("<w:p>", &format!(r#"<w:p><w:pPr><w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="1"/></w:numPr></w:pPr>"#), 1)
    };
    let body = [
        at(0, paragraph("Rent")),
        at(1, paragraph("Due")),
        at(2, paragraph("Cash")),
        at(2, figure(0)),
        paragraph("Aside."),
        at(1, paragraph("Late")),
        at(0, paragraph("End")),
        at(1, paragraph("Notice")),
    ];
    let talk = Talk::about(docx_with(
        &body.concat(),
        &[numbered(1)],
        &[("numbering", &rules)],
    ))
    .await;
    for line in [
        "\nArticle IV Rent",
        " IV.1 Due",
        " (a) Cash",
        " (b) [Picture 1]",
        " IV.2 Late",
        "\nArticle V End",
        " V.1 Notice",
    ] {
        assert_has(talk.text(), line);
    }
    assert_eq!(talk.images(), [numbered(1)]);
}

#[tokio::test]
async fn a_footnote_is_marked_where_it_is_cited_and_so_are_powers_and_what_is_struck_out() {
    let run =
        |looks: &str, text: &str| format!("<w:r><w:rPr>{looks}</w:rPr><w:t>{text}</w:t></w:r>");
    let runs = [
        run("<w:strike/>", "9"),
        run("", "10"),
        run(r#"<w:vertAlign w:val="superscript"/>"#, "6"),
        run("<w:vanish/>", "unseen"),
    ];
    let body = format!(
        r#"<w:p>{}<w:r><w:footnoteReference w:id="7"/></w:r></w:p>"#,
        runs.concat()
    );
    let note = format!(
        r#"<w:footnote w:id="7">{}</w:footnote>"#,
        paragraph("Roughly.")
    );
    assert_has(
        Talk::about(docx_with(&body, &[], &[("footnotes", &note)]))
            .await
            .text(),
        "~~9~~10^6[footnote 1]\n\n[footnote 1]: Roughly.",
    );
}

#[tokio::test]
async fn cells_that_span_or_start_late_stay_in_their_columns() {
    let cell = |looks: &str, text: &str| {
        format!("<w:tc><w:tcPr>{looks}</w:tcPr>{}</w:tc>", paragraph(text))
    };
    let first = cell(r#"<w:gridSpan w:val="2"/>"#, "Item") + &cell("", "Credit");
    let second = format!(
        r#"<w:trPr><w:gridBefore w:val="1"/></w:trPr>{}{}"#,
        cell("", "5"),
        cell("", "7")
    );
    let body = format!(
        r#"<w:tbl><w:tblGrid>{}</w:tblGrid><w:tr>{first}</w:tr><w:tr>{second}</w:tr></w:tbl>"#,
        r#"<w:gridCol w:w="9"/>"#.repeat(3)
    );
    assert_has(
        Talk::about(docx(&body, &[])).await.text(),
        "| Item |  | Credit |\n|-|-|-|\n|  | 5 | 7 |",
    );
}

#[tokio::test]
async fn a_picture_that_has_no_place_in_the_text_follows_it() {
    let deck = with_parts(
        &pptx(&["Hello".to_owned()]),
        &[("ppt/media/background.png", numbered(1).data().to_vec())],
    );
    assert_eq!(Talk::about(deck).await.images(), [numbered(1)]);
}

#[tokio::test]
async fn a_chart_with_a_gap_gets_a_remark() {
    let series =
        br#"<c:numCache><c:ptCount val="3"/><c:pt idx="1"><c:v>20</c:v></c:pt></c:numCache>"#;
    let deck = with_parts(
        &pptx(&["Sales".to_owned()]),
        &[("ppt/charts/chart1.xml", series.to_vec())],
    );
    assert_has(Talk::about(deck).await.text(), "A chart has gaps");
}
