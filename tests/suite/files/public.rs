//! Public office files, through the examples as a user runs them.

use std::collections::HashSet;
use std::io::{Cursor, Read};
use std::path::Path;
use std::process::Stdio;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tool_sdk::{File, Image, MimeType, ToolResponse};

use super::Talk;
use crate::support::mcp::assert_within_figures;
use crate::support::process::{example, files_in, succeed, with_models_at};
use crate::support::{assert_has, fake, shared};

fn words(text: &str) -> HashSet<String> {
    let all = text.split(|letter: char| !letter.is_alphanumeric());
    all.filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

/// The words of its body, slides or cells, and how many different pictures it has.
fn own_content(path: &Path) -> (HashSet<String>, usize) {
    let mut archive = zip::ZipArchive::new(Cursor::new(std::fs::read(path).unwrap())).unwrap();
    let (mut text, mut pictures) = (String::new(), HashSet::new());
    for index in 0..archive.len() {
        let (mut entry, mut bytes) = (archive.by_index(index).unwrap(), Vec::new());
        entry.read_to_end(&mut bytes).unwrap();
        let name = entry.name().unwrap().into_owned();
        if name.contains("/media/") && Image::from_bytes(bytes.clone()).is_ok() {
            pictures.insert(bytes);
        } else if [
            "word/document.xml",
            "ppt/slides/slide",
            "xl/sharedStrings",
            "xl/worksheets/sheet",
        ]
        .iter()
        .any(|start| name.starts_with(start))
        {
            for (tag, after) in String::from_utf8(bytes)
                .unwrap()
                .split('<')
                .filter_map(|piece| piece.split_once('>'))
            {
                match tag
                    .split([' ', '/'])
                    .find(|word| !word.is_empty())
                    .unwrap()
                    .rsplit(':')
                    .next()
                    .unwrap()
                {
                    "t" => {
                        text += &after
                            .replace("&amp;", "&")
                            .replace("&lt;", "<")
                            .replace("&gt;", ">")
                    }
                    "p" | "si" | "is" | "br" | "tab" => text += " ",
                    _ => {}
                }
            }
        }
    }
    (words(&text), pictures.len())
}

async fn through_look(name: &str) -> (String, usize) {
    let server = fake::model([
        fake::calls([("read_file", json!({"path": name}))]),
        fake::say("Done."),
    ])
    .await;
    let mut look = with_models_at(example("look"), &server.url);
    succeed(
        look.current_dir(shared("office"))
            .args(["--model", "openai-chat/x", "Read it."]),
    )
    .await;
    let body = server.bodies().pop().unwrap();
    let result = body["messages"]
        .as_array()
        .unwrap()
        .iter()
        .find(|message| message["role"] == "tool")
        .unwrap();
    (
        result["content"].as_str().unwrap().to_owned(),
        fake::images(&body).len(),
    )
}

async fn through_toolbox(name: &str) -> (String, usize) {
    let mut command = example("toolbox");
    command
        .arg("serve")
        .current_dir(shared("office"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    let mut server = command.kill_on_drop(true).spawn().unwrap();
    let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}});
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "read_file", "arguments": {"path": name}, "_meta": meta}});
    server
        .stdin
        .as_mut()
        .unwrap()
        .write_all(format!("{call}\n").as_bytes())
        .await
        .unwrap();
    let line = BufReader::new(server.stdout.take().unwrap())
        .lines()
        .next_line()
        .await
        .unwrap()
        .unwrap();
    let mut answer: Value = serde_json::from_str(&line).unwrap();
    assert_within_figures(&answer);
    let response: ToolResponse = serde_json::from_value(answer["result"].take()).unwrap();
    (response.text(), response.images().len())
}

#[tokio::test]
#[ignore = "needs ../shared"]
async fn shared_office_files_give_their_pictures_and_their_words() {
    let mut paths = files_in(&shared("office"));
    paths.retain(|path| {
        path.extension()
            .is_some_and(|extension| ["docx", "pptx", "xlsx"].iter().any(|new| extension == *new))
    });
    assert!(paths.len() >= 17);
    let mut short_of_it = Vec::new();
    for path in paths {
        let (name, (own_words, own_pictures)) = (
            path.file_name().unwrap().to_str().unwrap(),
            own_content(&path),
        );
        for (text, pictures) in [through_look(name).await, through_toolbox(name).await] {
            let missing: Vec<String> = own_words.difference(&words(&text)).cloned().collect();
            let line = format!(
                "{name}: {pictures} of {own_pictures} pictures; of {} words, these are missing: {missing:?}",
                own_words.len()
            );
            println!("{line}");
            short_of_it.extend(
                (missing.len() * 20 > own_words.len() || pictures < own_pictures).then_some(line),
            );
        }
    }
    assert!(short_of_it.is_empty(), "{short_of_it:#?}");
}

#[tokio::test]
#[ignore = "needs ../shared"]
async fn shared_files_of_the_old_formats_are_read_and_opendocument_gets_a_note_that_names_converters()
 {
    let cases = [
        (
            "legacy_sample.doc",
            "doc",
            "| Berries | Blueberry, Strawberry, Cranberry | 150 |",
            1,
        ),
        ("legacy_sample.ppt", "ppt", "[Slide 2 of 3]", 0),
        ("legacy_sample.xls", "xls", "| 2019 | 120 |", 0),
        (
            "odf_table_with_title_01.ods",
            "ods",
            "no converter for it",
            0,
        ),
        ("text_document_01.odt", "odt", "no converter for it", 0),
    ];
    for (name, extension, wanted, pictures) in cases {
        let file = File::from_path(shared("office").join(name)).unwrap();
        assert_eq!(file.mime_type().extension(), extension);
        let talk = Talk::about(file).await;
        assert_has(talk.text(), wanted);
        assert_eq!(talk.images().len(), pictures, "{name}");
    }
}

#[tokio::test]
#[ignore = "needs ../shared"]
async fn shared_photograph_in_heic_goes_as_a_small_jpeg() {
    let sent = Talk::about(File::from_path(shared("heic/pug.heic")).unwrap())
        .await
        .images()
        .remove(0);
    assert!(
        *sent.mime_type() == MimeType::JPEG && sent.data().len() < 600_000,
        "{sent}"
    );
}
