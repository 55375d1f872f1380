//! Text files, in whatever encoding and of whatever length.

use serde_json::json;
use tool_sdk::runtime::Outcome;
use tool_sdk::{File, Resource, ToolResponse};

use super::{Talk, number_after, table};
use crate::support::process::{example, run};
use crate::support::{
    assert_has, assert_lacks, conversation, native, returning, short, stock, text_in, view,
};

const WESTERN: &[u8] = b"Kunde;Stra\xDFe;Betrag\r\nM\xFCller;K\xF6lner Stra\xDFe 5;12,50 \x80\r\n";
const WESTERN_TEXT: &str = "Kunde;Straße;Betrag\r\nMüller;Kölner Straße 5;12,50 €\r\n";

#[tokio::test]
async fn text_reaches_the_model_in_each_encoding_that_people_save() {
    let utf_16 = |text: &str, bytes: fn(u16) -> [u8; 2]| {
        text.encode_utf16().flat_map(bytes).collect::<Vec<u8>>()
    };
    let marked = format!("\u{feff}{WESTERN_TEXT}");
    let cases: [(&[u8], &str); 10] = [
        (b"Item,Price\nTea,\xA35\n", "Item,Price\nTea,£5\n"),
        (b"Temp (\xB0C),\xB5g\n", "Temp (°C),µg\n"),
        (b"a,b\r1,2\r", "a,b\n1,2\n"),
        (WESTERN, WESTERN_TEXT),
        (marked.as_bytes(), WESTERN_TEXT),
        (&utf_16(&marked, u16::to_le_bytes), WESTERN_TEXT),
        (&utf_16(&marked, u16::to_be_bytes), WESTERN_TEXT),
        (
            b"\xC8\xEC\xFF;\xE3\xEE\xF0\xEE\xE4\n\xC8\xE2\xE0\xED;\xCC\xEE\xF1\xEA\xE2\xE0\n",
            "Имя;город\nИван;Москва\n",
        ),
        (b"\x93\xFA\x95t,\x8E\xE6\x88\xF8\x90\xE6,\x8B\xE0\x8Az\x0A2024/01/05,\x8A\x94\x8E\xAE\x89\xEF\x8E\xD0\x8ER\x93c\x8F\xA4\x8E\x96,12000\x0A2024/01/06,\x8D\xB2\x93\xA1\x82\xB3\x82\xF1\x82\xCC\x82\xA8\x93X,3400\x0A", "日付,取引先,金額\n2024/01/05,株式会社山田商事,12000\n2024/01/06,佐藤さんのお店,3400\n"),
        (
            b"12:00 INFO the kiln is at 900\xB0C\n",
            "12:00 INFO the kiln is at 900°C\n",
        ),
    ];
    for (bytes, text) in cases {
        let file = File::from_bytes("list.csv", bytes);
        assert_eq!(file.text().unwrap(), text);
        assert_has(Talk::about(file).await.text(), text);
    }
}

#[tokio::test]
async fn a_declared_charset_decides() {
    let bare_utf_16: Vec<u8> = "Größe".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let cases = [
        (WESTERN.to_vec(), "windows-1252", WESTERN_TEXT),
        (b"5 \xA4".to_vec(), "\"ISO-8859-15\"", "5 €"),
        (bare_utf_16, "utf-16le", "Größe"),
    ];
    for (bytes, charset, text) in cases {
        let resource = Resource::from_bytes("x://list", bytes)
            .with_mime_type(format!("text/csv; charset={charset}"));
        assert_has(Talk::about(resource).await.text(), text);
    }
}

#[test]
fn one_bad_byte_or_a_cut_inside_a_character_loses_nothing_else() {
    let text = |bytes: &[u8]| {
        File::from_bytes("app.log", bytes)
            .text()
            .unwrap()
            .into_owned()
    };
    assert_eq!(
        text(&["Grüße 20".as_bytes(), b"\xB0", "C".as_bytes()].concat()),
        "Grüße 20\u{fffd}C"
    );
    assert_eq!(text(&"東京都".as_bytes()[..8]), "東京\u{fffd}");
    assert_eq!(
        text(&"the end is near 東".as_bytes()[..18]),
        "the end is near \u{fffd}"
    );
    assert_eq!(
        text(b"a line that a crash has \0marked\n"),
        "a line that a crash has \0marked\n"
    );
}

#[tokio::test]
async fn bytes_that_cannot_be_told_get_a_note_that_says_so() {
    let file = File::from_bytes("list.csv", b"a\0;\0b\0\n\0");
    assert!(file.text().is_none());
    let text = Talk::about(file.clone()).await.text();
    for words in [
        &short(file.data()),
        "text in an encoding that can be told",
        "ask for a copy that you can read",
    ] {
        assert_has(&text, words);
    }
}

#[tokio::test]
async fn a_text_that_fits_goes_whole() {
    let fitting = table(3_000);
    let talk = Talk::about(fitting.clone()).await;
    assert_has(talk.text(), &fitting.text().unwrap());
    assert_eq!(talk.run.model_deliveries()[0].outcome(), Outcome::Unchanged);
}

#[tokio::test]
async fn a_text_that_does_not_fit_goes_as_its_start_and_end() {
    let talk = Talk::about(table(30_000)).await;
    let text = talk.text();
    assert!((9_000..11_000).contains(&text.len()), "{}", text.len());
    for words in [
        "has 30000 lines",
        "]\n1,Customer 1,7\n",
        "\n30000,Customer 30000,210000\n",
    ] {
        assert_has(&text, words);
    }
    assert!(
        text.lines()
            .skip(1)
            .all(|line| line.starts_with('[') || line.split(',').count() == 3)
    );
    assert_eq!(talk.run.model_deliveries()[0].outcome(), Outcome::Cut);
}

#[tokio::test]
async fn the_rest_of_a_long_text_is_read_and_searched_under_the_files_own_id() {
    let lines: Vec<u8> = (1..=20_000)
        .flat_map(|n| [b"M\xFCller in K\xF6ln ", n.to_string().as_bytes(), b";\r\n"].concat())
        .collect();
    let file = File::from_bytes("big.csv", lines);
    let gap = number_after(&Talk::about(file.clone()).await.text(), "[Bytes ");
    let talk = Talk::recalling(
        &file,
        &[json!({"search": "KÖLN  12345;"}), json!({"offset": gap})],
    )
    .await;
    let found = talk.result(0).text();
    assert!(
        found.contains(", line 12345: Müller in Köln 12345;\n"),
        "{found}"
    );
    let whole = file.text().unwrap();
    assert!(whole[number_after(&found, "At byte ")..].starts_with("Müller in Köln 12345;"));
    let next = talk.result(1).text();
    let end = number_after(&next, "to read on, give offset ");
    assert!(next.split_once('\n').unwrap().1 == &whole[gap..end]);
}

#[tokio::test]
async fn a_long_text_resource_is_glimpsed_too_and_the_caller_gets_it_as_it_was() {
    let resource = Resource::from_text("db://orders", table(30_000).text().unwrap());
    let calls = [
        ("fetch", json!({})),
        (
            "recall",
            json!({"id": short(table(30_000).data()), "search": "Customer 20000,"}),
        ),
    ];
    let talk = Talk::with("Go.", &calls, |agent| {
        agent.tool(returning("fetch", resource.clone()))
    })
    .await;
    assert!(talk.result(0).text().len() < 11_000);
    assert_has(talk.result(1).text(), "20000,Customer 20000,140000");
    assert!(talk.run.response().parts()[1..] == [resource.into()]);
}

#[tokio::test]
async fn many_files_in_one_result_share_its_room_and_each_keeps_its_label() {
    let files: Vec<File> = (0..30).map(|n| table(2_000 + n)).collect();
    let history = conversation([ToolResponse::from_iter(files.clone())]);
    let text = text_in(view(&stock(), &history, native()).await.messages());
    assert!(text.len() <= 100_000);
    for file in files {
        assert_has(&text, &format!("[File {} (orders.csv", short(file.data())));
    }
    assert_lacks(text, "files are not shown");
}

#[tokio::test]
async fn a_team_whose_file_was_saved_in_windows_1252_opens() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("agents.yaml");
    std::fs::write(
        &path,
        b"serve: B\xFCro\nagents:\n  a: {model: anthropic/x, description: F\xFCr Gr\xF6\xDFen.}",
    )
    .unwrap();
    assert_has(run(example("team").arg(path)).await.stderr, "Büro");
}
