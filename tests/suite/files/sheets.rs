//! Excel.

use serde_json::json;

use super::Talk;
use crate::support::assert_has;
use crate::support::office::{orders, relations, with_parts, words_in_cell, xlsx};
use crate::support::pictures::numbered;
use crate::support::process::is_capped;

fn sheet_of(rows: &str) -> String {
    format!("<sheetData>{rows}</sheetData>")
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
        ("#,##0.00;[Red]#,##0.00", "-1234.5", "-1,234.50"),
        ("General;[Red]-General", "-5.5", "-5.5"),
        ("General_);(General)", "-5.5", "(5.5)"),
        ("General&quot; kg&quot;", "-5.5", "-5.5 kg"),
        ("&quot;$&quot;General", "5.5", "$5.5"),
        ("id 22", "46219.999999", "2026-07-17 0:00"),
        ("id 47", "0.0423", "00:54.7"),
        ("[h]:mm", "-0.25", "-6:00"),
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
    let table = "[Sheet 2 of 2: \"Odd\", 4 filled rows]\n| Row | B | D (hidden) |\n|-|-|-|\n| 2 | a\\|b | two<br>lines |\n| 5 (hidden) | | old |\n| 6 | =SUM(B2:B5) | |\n";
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
        "\"Big\", 8000 filled rows",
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
        "[Sheet 3 of 3: \"Later\", 9000 filled rows]\nAt byte",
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

#[tokio::test]
async fn a_zero_that_stands_in_for_every_formula_is_not_taken_for_its_value() {
    let rows = r#"<row r="1"><c r="A1"><v>2</v></c><c r="B1"><f>A1*2</f><v>0</v></c></row>"#;
    let real = xlsx(&[("New", sheet_of(rows))], &[]);
    assert_has(Talk::about(real.clone()).await.text(), "| 1 | 2 | 0 |");
    let asking = with_parts(
        &real,
        &[(
            "xl/calc.xml",
            br#"<workbook><calcPr fullCalcOnLoad="1"/></workbook>"#.to_vec(),
        )],
    );
    assert_has(Talk::about(asking).await.text(), "| 1 | 2 | =A1*2 |");
}

#[tokio::test]
async fn each_picture_is_named_by_its_cell() {
    let anchor = |row: u32, picture: u32| {
        format!(
            r#"<xdr:oneCellAnchor><xdr:from><xdr:col>1</xdr:col><xdr:row>{row}</xdr:row></xdr:from><xdr:pic><xdr:blipFill><a:blip r:embed="r{picture}"/></xdr:blipFill></xdr:pic></xdr:oneCellAnchor>"#
        )
    };
    let parts = [
        (
            "xl/worksheets/_rels/sheet0.xml.rels",
            relations([("drawing", "../drawings/drawing1.xml".to_owned())]),
        ),
        (
            "xl/drawings/drawing1.xml",
            format!("<xdr:wsDr>{}{}</xdr:wsDr>", anchor(2, 0), anchor(0, 1)).into(),
        ),
        (
            "xl/drawings/_rels/drawing1.xml.rels",
            relations([0, 1].map(|n| ("image", format!("../media/{n}.png")))),
        ),
        ("xl/media/0.png", numbered(0).data().to_vec()),
        ("xl/media/1.png", numbered(1).data().to_vec()),
    ];
    let talk = Talk::about(with_parts(
        &xlsx(&[("Goods", orders(3, 0) + r#"<drawing r:id="r0"/>"#)], &[]),
        &parts,
    ))
    .await;
    assert_has(talk.text(), "At B1: [Picture 1]");
    assert_has(talk.text(), "At B3: [Picture 2]");
    assert_eq!(talk.images(), [numbered(1), numbered(0)]);
}

#[tokio::test]
async fn a_search_finds_what_a_sheet_spells_otherwise_and_keeps_to_its_pages() {
    let rows = format!(
        r#"<row r="1">{}<c r="B1" s="1"><v>1234567.5</v></c></row>"#,
        words_in_cell("A1", "O’Brien_x000D_\nnon‑compete")
    );
    let file = xlsx(
        &[
            ("A", sheet_of(&rows)),
            ("B", orders(1, 0)),
            ("C", orders(1, 0)),
        ],
        &["id 0", "id 4"],
    );
    let searches = [
        json!({"search": "o'brien non-compete"}),
        json!({"search": "1234567"}),
        json!({"search": "Order", "pages": "1,3"}),
    ];
    let talk = Talk::recalling(&file, &searches).await;
    (0..3).for_each(|index| assert_has(talk.result(index).text(), "1 match"));
    assert!(!talk.result(2).text().contains("Sheet 2"));
}

#[tokio::test]
async fn a_chart_on_a_sheet_gives_its_title() {
    let chart = r#"<c:chartSpace xmlns:c="http://schemas.openxmlformats.org/drawingml/2006/chart" xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main"><c:chart><c:title><c:tx><c:rich><a:p><a:r><a:t>Rain by month</a:t></a:r></a:p></c:rich></c:tx></c:title></c:chart></c:chartSpace>"#;
    let workbook = xlsx(&[("Rain", orders(2, 2))], &[]);
    let workbook = with_parts(&workbook, &[("xl/charts/chart1.xml", chart.into())]);
    assert_has(Talk::about(workbook).await.text(), "Rain by month");
}
