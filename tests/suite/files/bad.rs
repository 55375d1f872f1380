//! Files that are damaged, locked, enormous or of a kind that nothing reads.

use std::io::{Cursor, Write};

use proptest::prelude::*;
use serde_json::json;
use tool_sdk::File;
use zip::write::SimpleFileOptions;

use super::Talk;
use crate::support::office::{docx, figure, mail, orders, paragraph, pptx, xlsx, zipped};
use crate::support::pictures::numbered;
use crate::support::process::is_capped;
use crate::support::{assert_has, assert_lacks, short};

async fn assert_explained(file: File, cause: &str) {
    let text = Talk::about(file.clone()).await.text();
    for words in [
        &short(file.data()),
        cause,
        "it can take this by its id.",
        "ask for a copy that you can read",
    ] {
        assert_has(&text, words);
    }
}

/// An OLE container with one empty stream.
fn container_of(stream: &str) -> Vec<u8> {
    const FREE: u32 = u32::MAX;
    const END: u32 = u32::MAX - 1;
    let words = |words: &[u32]| {
        words
            .iter()
            .flat_map(|word| word.to_le_bytes())
            .collect::<Vec<u8>>()
    };
    let mut file = b"\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1".to_vec();
    file.extend(words(&[
        0, 0, 0, 0, 0x3003E, 0x9FFFE, 6, 0, 0, 1, 1, 0, 4096, END, 0, END, 0, 0,
    ]));
    file.resize(512, 0xFF);
    file.extend(words(&[END - 1, END]));
    file.resize(1024, 0xFF);
    for (name, kind, child) in [("Root Entry", 5, 1), (stream, 2, FREE)] {
        let mut entry: Vec<u8> = name.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let length = entry.len() as u8 + 2;
        entry.resize(64, 0);
        entry.extend([length, 0, kind, 1]);
        entry.extend(words(&[
            FREE, FREE, child, 0, 0, 0, 0, 0, 0, 0, 0, 0, END, 0, 0,
        ]));
        file.extend(entry);
    }
    file.resize(1536, 0);
    file
}

#[tokio::test]
async fn a_damaged_or_locked_file_gets_its_cause_its_id_and_what_to_do_next() {
    let whole = docx(&paragraph("Hello."), &[]);
    assert_explained(
        File::from_bytes("cut.docx", &whole.data()[..whole.data().len() / 2]),
        "damaged or cut off",
    )
    .await;
    assert_explained(
        File::from_bytes("pay.xlsx", container_of("EncryptedPackage")),
        "locked with a password",
    )
    .await;
    assert_explained(
        File::from_bytes("old.doc", container_of("WordDocument")),
        "damaged",
    )
    .await;
    assert_explained(
        File::from_bytes("note.msg", container_of("__properties_version1.0")),
        "no converter for it",
    )
    .await;
}

#[tokio::test]
async fn what_is_left_of_a_damaged_document_is_read_with_a_remark() {
    let text = Talk::about(docx(
        &(paragraph("This is whole.") + "<w:p><w:r></w:tbl><"),
        &[],
    ))
    .await
    .text();
    assert_has(&text, "This is whole.");
    assert_has(&text, "Some of it is damaged");
}

#[tokio::test]
async fn emails_inside_emails_are_opened_four_deep_and_the_next_by_recall() {
    let nested: Vec<File> =
        std::iter::successors(Some(mail(&"The core. ".repeat(1_000), &[])), |inner| {
            Some(mail("A layer.", &[("message/rfc822", inner)]))
        })
        .take(6)
        .collect();
    let talk = Talk::with(
        nested[5].clone(),
        &[("recall", json!({"id": short(nested[1].data())}))],
        |agent| agent,
    )
    .await;
    assert_eq!(talk.text().matches("is an e-mail").count(), 4);
    assert_lacks(talk.text(), "MIME-Version");
    assert_has(talk.result(0).text(), "The core.");
}

/// A DOCX whose main part is `chunk` many times.
fn swollen(chunk: &[u8], times: usize) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default().compression_level(Some(1));
    archive.start_file("[Content_Types].xml", options).unwrap();
    archive.start_file("word/document.xml", options).unwrap();
    (0..times).for_each(|_| archive.write_all(chunk).unwrap());
    archive.finish().unwrap().into_inner()
}

#[tokio::test]
async fn files_past_the_limits_are_refused_within_512_mib() {
    if !is_capped(512).await {
        return;
    }
    let mut bomb = swollen(&[b' '; 1 << 20], 600);
    assert_explained(
        File::from_bytes("bomb.docx", bomb.clone()),
        "expands to over 160.0 MB",
    )
    .await;
    // The same with a directory that understates its size.
    let entry = bomb
        .windows(4)
        .rposition(|start| start == b"PK\x01\x02")
        .unwrap();
    bomb[entry + 24..entry + 28].copy_from_slice(&9_u32.to_le_bytes());
    assert_lacks(
        Talk::about(File::from_bytes("liar.docx", bomb))
            .await
            .text(),
        "is a Word document",
    );

    assert_explained(
        docx(&"<w:p/>".repeat(2_000_000), &[]),
        "over 400.0 MB of memory",
    )
    .await;
    let crowd = [zipped([("a", "A")]), b"PK\x01\x02".repeat(200_000)].concat();
    assert_explained(File::from_bytes("crowd.zip", crowd), "over 100000 entries").await;
    let nested = format!(
        "From: a@example.com\nMIME-Version: 1.0\n{}",
        "Content-Type: message/rfc822\n\n".repeat(100_000)
    );
    assert_explained(File::from_bytes("deep.eml", nested), "20000 parts").await;
    let page = format!("<html>{}The core.", "<div>".repeat(200_000));
    assert_has(
        Talk::about(File::from_bytes("deep.html", page))
            .await
            .text(),
        "This is its HTML, as its elements are nested",
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, failure_persistence: None, rng_seed: proptest::test_runner::RngSeed::Fixed(25), ..ProptestConfig::default() })]

    #[test]
    fn no_damage_to_a_file_ends_a_run_or_loses_its_id(kind in 0..4_usize, changes in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..4)) {
        let sheet = xlsx(&[("A", orders(20, 2))], &["0.0%"]);
        let files = [docx(&figure(0), &[numbered(1)]), pptx(&["A".to_owned()]), mail("Hello.", &[("application/zip", &sheet)]), sheet];
        let mut bytes = files[kind].data().to_vec();
        for (place, byte) in changes {
            *place.get_mut(&mut bytes) = byte;
        }
        let file = File::from_bytes(files[kind].name(), bytes);
        let talk = tokio::runtime::Runtime::new().unwrap().block_on(Talk::recalling(&file, &[json!({"search": "a"})]));
        prop_assert!(talk.text().contains(&short(file.data())));
        prop_assert!(!talk.result(0).text().contains("internal error"));
    }
}
