//! E-mail, web pages, notebooks and archives.

use serde_json::json;
use tool_sdk::{File, Resource};

use super::{Talk, table};
use crate::support::files::book;
use crate::support::office::{mail, orders, xlsx, zipped};
use crate::support::pictures::numbered;
use crate::support::process::{example, files_in, succeed, with_models_at};
use crate::support::{assert_has, assert_lacks, fake, short};

#[tokio::test]
async fn an_email_is_its_headers_and_body_and_each_attachment_is_a_file_of_its_own() {
    let (sheet, photo) = (
        xlsx(&[("Orders", orders(2, 1))], &[]),
        File::from_bytes("site.png", numbered(1).data().clone()),
    );
    let forwarded = mail("The older one.", &[("application/octet-stream", &sheet)]);
    let message = mail(
        "Gr=FC=DFe.",
        &[
            ("image/png", &photo),
            ("message/rfc822", &forwarded),
            ("application/vnd.ms-excel", &table(30_000)),
        ],
    );
    let talk = Talk::about(File::from_bytes("", message.data().clone())).await;
    let text = talk.text();
    let places = [
        "is an e-mail",
        "From: Jörg <jorg@example.com>",
        "Subject: The figures",
        "Grüße.",
        "site.png; ",
        "The older one.",
        "| 2 | Order 2 | 6 |",
        "has 30000 lines",
    ];
    assert!(
        places
            .map(|words| text
                .find(words)
                .unwrap_or_else(|| panic!("{words} in {text}")))
            .is_sorted()
    );
    assert_has(&text, &short(table(30_000).data()));
    assert!(text.len() < 13_000);
    assert_eq!(talk.images(), [numbered(1)]);
}

#[tokio::test]
async fn an_email_that_is_only_html_is_read_as_text() {
    let source = "From: a@example.com\nMessage-ID: <1@example.com>\nContent-Type: text/html\n\n<style>p{color:red}</style><p>Pay <a href='https://example.com/x'>here</a>.</p>";
    let text = Talk::about(Resource::from_text("imap://1", source))
        .await
        .text();
    assert_has(&text, "Pay [here](https://example.com/x).");
    assert_lacks(&text, "color");
}

#[tokio::test]
async fn an_email_is_read_as_people_see_it() {
    let source = b"From: a@example.com\nMIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=o\n\n--o\nContent-Type: multipart/alternative; boundary=i\n\n--i\n\nUse an HTML viewer.\n--i\nContent-Type: text/html\n\n<p>M\xFCller owes \x80500.</p>\n--i--\n--o\nContent-Disposition: inline; filename=log.txt\n\nA line.\n--o--\n";
    let with_bare_returns = source.map(|byte| if byte == b'\n' { b'\r' } else { byte });
    for bytes in [source, &with_bare_returns] {
        let text = Talk::about(File::from_bytes("a.eml", bytes)).await.text();
        assert_has(&text, "Müller owes €500.\n[Attachment 1 of 1: log.txt]");
        assert_has(&text, &short(&"A line.".into()));
    }
}

#[tokio::test]
async fn a_table_in_html_keeps_every_cell_in_its_column() {
    let rows = "<tr><th></th><th>2025</th><th>2026</th></tr><tr><th rowspan=2>Sales</th><td><s>9</s> 10<sup>6</sup></td><td>20</td></tr><tr><td></td><td>30</td></tr><tr><td colspan=2>All</td><td>50</td></tr>";
    let source = format!(
        "From: a@example.com\nMIME-Version: 1.0\nContent-Type: text/html\n\n<table><tr><td>Menu</td><td><table>{rows}</table></td></tr></table>"
    );
    let table = "Menu\n\n|  | 2025 | 2026 |\n|-|-|-|\n| Sales | ~~9~~ 10^6 | 20 |\n|  |  | 30 |\n| All |  | 50 |";
    assert_has(
        Talk::about(File::from_bytes("", source)).await.text(),
        table,
    );
}

#[tokio::test]
async fn the_mailroom_answers_about_an_email_and_saves_an_attachment_and_a_new_file() {
    let (folder, notes) = (
        tempfile::tempdir().unwrap(),
        File::from_bytes("notes.csv", b"M\xFCller;1\r\n"),
    );
    let (sheet, terms) = (
        xlsx(&[("Orders", orders(2, 1))], &[]),
        File::from_bytes("terms.pdf", book(1, 1).data().clone()),
    );
    let message = mail(
        "See these.",
        &[
            ("application/octet-stream", &sheet),
            ("application/pdf", &terms),
            ("text/csv; charset=windows-1252", &notes),
        ],
    );
    std::fs::write(folder.path().join("order.eml"), message.data()).unwrap();
    let calls = [
        (
            "write_file",
            json!({"name": "total.csv", "text": "total\n9\n"}),
        ),
        ("hand_over", json!({"attachment": short(notes.data())})),
    ];
    let server = fake::model([fake::calls(calls), fake::say("The total is 9.")]).await;
    let mut command = with_models_at(example("mailroom"), &server.url);
    let output = succeed(command.current_dir(&folder).args([
        "--model",
        "openai-chat/x",
        "order.eml",
        "What is the total?",
    ]))
    .await;
    assert_has(output.stdout, "The total is 9.");
    for words in [
        "See these.",
        "| 2 | Order 2 | 6 |",
        "Leaf 1 of book 1.",
        "Müller;1",
    ] {
        assert_has(&server.bodies()[0], words);
    }
    let saved: Vec<Vec<u8>> = files_in(&folder.path().join("out"))
        .iter()
        .map(|path| std::fs::read(path).unwrap())
        .collect();
    assert_eq!(saved, [b"total\n9\n".to_vec(), notes.data().to_vec()]);
}

#[tokio::test]
async fn a_long_web_page_is_its_readable_text_with_its_source_in_reach() {
    let script = format!("<script>{}</script>", "var tracker = 1;".repeat(6_500));
    let source = format!(
        "<!DOCTYPE html><html><head>{script}</head><body><h1>Hours</h1><p>We open at nine.</p>{script}<i id='last'></i>"
    );
    let file = File::from_bytes("", source.as_str());
    let talk = Talk::recalling(&file, &[json!({"search": "id='last'"})]).await;
    assert_has(talk.result(0).text(), "1 match");
    for text in [
        talk.text(),
        Talk::about(Resource::from_text("https://example.com/", source))
            .await
            .text(),
    ] {
        assert_has(&text, "# Hours\n\nWe open at nine.");
        assert!(text.len() < 1_000, "{text}");
    }
}

#[tokio::test]
async fn a_short_web_page_goes_as_its_source() {
    let short_page = "<html><script>go()</script></html>";
    assert_has(
        Talk::about(File::from_bytes("a.html", short_page))
            .await
            .text(),
        short_page,
    );
}

#[tokio::test]
async fn a_notebook_is_its_cells_and_outputs_with_plots_as_pictures() {
    let plot = |n| json!({"output_type": "display_data", "data": {"image/png": numbered(n).data().base64(), "text/plain": ["<Figure>"]}});
    let failure =
        json!({"output_type": "error", "traceback": ["\u{1b}[0;31mKeyError\u{1b}[0m: 'x'"]});
    let cells = json!([
        {"cell_type": "markdown", "source": ["# Ducks\n", "By year."]},
        {"cell_type": "code", "source": "plot()", "outputs": [{"output_type": "stream", "text": ["3 plots\n"]}, plot(1), plot(2), plot(3), failure]},
    ]);
    let talk = Talk::about(File::from_bytes(
        "",
        json!({"cells": cells, "nbformat": 4}).to_string(),
    ))
    .await;
    for words in [
        "[Cell 1, markdown]\n# Ducks\nBy year.",
        "[Output of cell 2]\n3 plots",
        "[Error of cell 2]\nKeyError: 'x'",
    ] {
        assert_has(talk.text(), words);
    }
    assert_lacks(talk.text(), "iVBOR");
    assert_eq!(talk.images(), [1, 2, 3].map(numbered));
    assert_has(
        Talk::about(File::from_bytes(
            "cut.ipynb",
            r#"{"cells": [{"source": "x = 1"#,
        ))
        .await
        .text(),
        "x = 1",
    );
}

#[tokio::test]
async fn an_archive_is_the_names_and_sizes_of_its_entries() {
    let inner = zipped([("inner.txt", "A")]);
    let archive = zipped([
        ("bills/März.txt", vec![b'x'; 2_000]),
        ("more.zip", inner),
        ("a]\n[b", vec![]),
    ]);
    let text = Talk::about(File::from_bytes("all.zip", archive))
        .await
        .text();
    for words in [
        "3 items",
        "\nbills/März.txt (2 KB)\n",
        "\nmore.zip (",
        "\na) (b (0 B)\n",
    ] {
        assert_has(&text, words);
    }
    assert_lacks(text, "inner.txt");
}
