//! Word, Excel and PowerPoint.

use serde_json::json;
use tool_sdk::{Document, File, Image, Runtime};

use super::{Talk, number_after};
use crate::support::mcp::{Raw, id_in, server};
use crate::support::office::{docx, figure, orders, paragraph, pptx, words_in_cell, xlsx, zipped};
use crate::support::pictures::numbered;
use crate::support::process::is_capped;
use crate::support::{assert_has, assert_lacks, returning};

fn sheet_of(rows: &str) -> String {
    format!("<sheetData>{rows}</sheetData>")
}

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
        &((0..25).map(figure).collect::<String>() + &paragraph("The end.")),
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
async fn numbers_read_as_the_sheet_shows_them() {
    let cases = [
        ("id 0", "0.30000000000000004", "0.3"),
        ("id 0", "123456789012", "123456789012"),
        ("id 14", "45123", "2023-07-16"),
        ("id 10", "0.125", "12.50%"),
        ("d mmm yyyy", "45123", "16 Jul 2023"),
        ("h:mm AM/PM", "0.6", "2:24 PM"),
        ("[h]:mm", "1.6", "38:24"),
        ("0.0%", "0.125", "12.5%"),
        ("$#,##0;($#,##0)", "-1234.5", "($1,235)"),
        ("#,##0.00 [$€-407]", "1234.5", "1,234.50 €"),
        ("00000", "123", "00123"),
        ("0.00", "1.005", "1.01"),
    ];
    let row = |(style, (_, value, _)): (usize, &(&str, &str, &str))| {
        format!(
            r#"<row r="{0}"><c r="A{0}" s="{style}"><f>X</f><v>{value}</v></c></row>"#,
            style + 1
        )
    };
    let rows: String = cases.iter().enumerate().map(row).collect();
    let text = Talk::about(xlsx(
        &[("Forms", sheet_of(&rows))],
        &cases.map(|(format, ..)| format),
    ))
    .await
    .text();
    for (number, (.., shown)) in (1..).zip(cases) {
        assert_has(&text, &format!("\n| {number} | {shown} |\n"));
    }
}

#[tokio::test]
async fn cells_keep_their_places_and_what_is_hidden_is_marked() {
    let rows = format!(
        r#"<row r="2">{}{}</row><row r="5" hidden="1">{}</row><row r="6"><c r="B6"><f>SUM(B2:B5)</f></c><c r="D6" t="str"><f>""</f><v></v></c></row><row r="7"><c r="B7"><f>1+1</f><v>2</v></c></row>"#,
        words_in_cell("B2", "a|b"),
        words_in_cell("D2", "two\nlines"),
        words_in_cell("D5", "old")
    );
    let hiding = format!(
        r#"<cols><col min="4" max="4" hidden="1"/></cols>{}"#,
        sheet_of(&rows)
    );
    let text = Talk::about(xlsx(&[("Plain", orders(5, 1)), ("Odd", hiding)], &[]))
        .await
        .text();
    let table = "[Sheet 2 of 2: Odd, 4 filled rows]\n| Row | B | D (hidden) |\n|-|-|-|\n| 2 | a\\|b | two<br>lines |\n| 5 (hidden) | | old |\n| 6 | =SUM(B2:B5) | |\n";
    assert_has(&text, table);
    assert_has(&text, "| 5 | Order 5 | 15 |");
    assert_has(&text, "A formula is shown where the file has no value");
}

#[tokio::test]
async fn the_formulas_of_a_workbook_that_was_never_calculated_are_shown() {
    let rows = r#"<row r="1"><c r="A1"><v>2</v></c><c r="B1"><f>A1*2</f><v></v></c></row>"#;
    assert_has(
        Talk::about(xlsx(&[("New", sheet_of(rows))], &[]))
            .await
            .text(),
        "| 1 | 2 | =A1*2 |",
    );
}

#[tokio::test]
async fn cells_that_are_scattered_far_apart_cost_no_more_than_their_number() {
    let letters = |n: usize| {
        [n / 676, n / 26 % 26, n % 26]
            .map(|digit| (b'A' + digit as u8) as char)
            .iter()
            .collect::<String>()
    };
    let rows: String = (1..=2_000)
        .map(|n| {
            format!(
                r#"<row r="{n}"><c r="{}{n}"><v>7</v></c></row>"#,
                letters(n)
            )
        })
        .collect();
    assert_has(
        Talk::about(xlsx(&[("Diagonal", sheet_of(&rows))], &[]))
            .await
            .text(),
        "\n| 1000 | BMM1000: 7 |\n",
    );
}

#[tokio::test]
async fn each_sheet_is_glimpsed_and_is_a_page_for_recall() {
    let file = xlsx(
        &[
            ("Big", orders(8_000, 2)),
            ("Small", orders(3, 1)),
            ("Later", orders(9_000, 1)),
        ],
        &[],
    );
    let selections = [
        json!({"pages": "2"}),
        json!({"search": "order 8500"}),
        json!({"pages": "3"}),
        json!({"pages": "4"}),
    ];
    let talk = Talk::recalling(&file, &selections).await;
    assert!(talk.text().len() < 22_000);
    for words in [
        "workbook of 3 sheets",
        "Big, 8000 filled rows",
        "| 8000 | Order 8000 | 24000 | 24000 |",
        "| 3 | Order 3 | 9 |\n",
        "| 9000 | Order 9000 |",
    ] {
        assert_has(talk.text(), words);
    }
    assert!(
        talk.result(0)
            .text()
            .trim_end()
            .ends_with("| 3 | Order 3 | 9 |")
    );
    assert_has(
        talk.result(1).text(),
        "[Sheet 3 of 3: Later, 9000 filled rows]\nAt byte",
    );
    assert!(
        talk.result(1)
            .text()
            .ends_with("| 8500 | Order 8500 | 25500 |")
    );
    assert_has(talk.result(2).text(), "to read on, give offset");
    assert_has(talk.result(3).text(), "only 3 sheets");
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
#[ignore = "takes a while in a debug build"]
async fn a_sheet_of_100_000_rows_is_glimpsed_and_searched_within_512_mib() {
    if is_capped(512).await {
        let talk = Talk::recalling(
            &xlsx(&[("Orders", orders(100_000, 9))], &[]),
            &[json!({"search": "Order 77777"})],
        )
        .await;
        assert_has(talk.text(), "100000 filled rows");
        assert_has(talk.result(0).text(), "| 77777 | Order 77777 | 233331 |");
    }
}
