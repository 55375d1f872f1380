//! Any result, as a chat application gets it.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};
use tool_sdk::{
    Audience, Content, File, Image, Part, Resource, Runtime, ToolError, ToolResponse, tool_fn,
};

use super::{Raw, server};
use crate::support::drawn::{block_on, config};
use crate::support::files::{book, hum};
use crate::support::mcp::assert_within_figures;
use crate::support::pictures::{RED, encoded, halves, noise, numbered, solid};
use crate::support::{assert_has, assert_lacks, definition};

#[derive(Clone, Debug)]
enum Piece {
    /// This many bytes of a unit.
    Text(&'static str, usize),
    TextFile(usize),
    ManyTexts(u32),
    Icons(u32),
    Noise(u32),
    Wide,
    Tall,
    Bitmap,
    CutOff,
    Pdf(u32),
    Sound(u32),
    Binaries(u32),
    Link,
}

fn piece() -> impl Strategy<Value = Piece> {
    let units = select(&["word ", "\n", "a\n", "\u{1}", "\"", "語", "😎\r\n"][..]);
    let sizes = || select(&[0, 10, 3_900, 39_900, 40_001, 300_000][..]);
    prop_oneof![
        4 => (units, sizes()).prop_map(|(unit, bytes)| Piece::Text(unit, bytes)),
        1 => sizes().prop_map(Piece::TextFile),
        1 => select(&[3, 2_500][..]).prop_map(Piece::ManyTexts),
        1 => select(&[1, 30, 120][..]).prop_map(Piece::Icons),
        2 => select(&[200, 380, 520][..]).prop_map(Piece::Noise),
        2 => select(vec![Piece::Wide, Piece::Tall, Piece::Bitmap, Piece::CutOff, Piece::Link]),
        1 => select(&[1, 2][..]).prop_map(Piece::Pdf),
        1 => select(&[10, 20_000, 90_000][..]).prop_map(Piece::Sound),
        1 => select(&[1, 70][..]).prop_map(Piece::Binaries),
    ]
}

/// Each piece's content is its own, by its `serial` number, and each text starts with its mark.
fn contents(piece: &Piece, serial: u32) -> Vec<Content> {
    let marked =
        |unit: &str, bytes: usize| format!("<{serial}>{}", unit.repeat(bytes / unit.len()));
    let picture = |bytes: Vec<u8>| {
        vec![Content::Image {
            data: bytes.into(),
            mime_type: "image/png".into(),
        }]
    };
    match *piece {
        Piece::Text(unit, bytes) => vec![marked(unit, bytes).into()],
        Piece::TextFile(bytes) => {
            vec![Resource::from_bytes("file:///notes.txt", marked("a,b\n", bytes)).into()]
        }
        Piece::ManyTexts(count) => (0..count)
            .map(|n| format!("<{serial}>{n}").into())
            .collect(),
        Piece::Icons(count) => (0..count)
            .map(|n| numbered(serial * 200 + n).into())
            .collect(),
        Piece::Noise(side) => vec![noise(side, side, serial.into()).into()],
        Piece::Wide => vec![solid(2100 + serial, 900, RED).into()],
        Piece::Tall => vec![solid(100 + serial, 9000, RED).into()],
        Piece::Bitmap => vec![
            Image::from_bytes(encoded(halves(40 + serial, 40), image::ImageFormat::Bmp))
                .unwrap()
                .into(),
        ],
        Piece::CutOff => picture(noise(40, 40, serial.into()).data()[..900].to_vec()),
        Piece::Pdf(pages) => vec![book(serial, pages).into()],
        Piece::Sound(milliseconds) => vec![hum(serial as u8, milliseconds).into()],
        Piece::Binaries(count) => (0..count)
            .map(|n| {
                File::from_bytes("ü".repeat(150), vec![0, 0xFF, 0xFE, serial as u8, n as u8]).into()
            })
            .collect(),
        Piece::Link => vec![Resource::link(format!("notes://<{serial}>"), "A note").into()],
    }
}

type Drawn = (Vec<(Piece, Audience)>, bool);

fn result() -> impl Strategy<Value = Drawn> {
    let audience = prop_oneof![5 => Just(Audience::Both), 1 => Just(Audience::Model), 1 => Just(Audience::Caller)];
    (vec((piece(), audience), 0..6), prop::bool::weighted(0.2))
}

async fn serve((pieces, is_error): &Drawn, revision: &'static str) -> (Raw, Value) {
    let parts = (0..).zip(pieces).flat_map(|(serial, (piece, audience))| {
        contents(piece, serial)
            .into_iter()
            .map(|content| Part::new(content, *audience))
    });
    let (response, is_error) = (parts.collect::<ToolResponse>(), *is_error);
    let tool = tool_fn(definition("get"), move |_, _| {
        let response = response.clone();
        async move {
            if is_error {
                Err(ToolError::from("It failed.").with_response(response))
            } else {
                Ok(response)
            }
        }
    });
    let mut client = Raw::open(server(Runtime::builder().tool(tool)), revision).await;
    let answer = client.ask("tools/call", json!({"name": "get"})).await;
    (client, answer)
}

/// The result's text, and that of every text that it gives an id for, followed to its end.
async fn within_reach(client: &mut Raw, served: &ToolResponse) -> String {
    let mut all = served.text();
    let text = served.text();
    let mut ids: Vec<&str> = text
        .split("`recall` with id ")
        .skip(1)
        .map(|rest| &rest[..32])
        .collect();
    ids.dedup();
    for id in ids {
        let mut offset = Some(0);
        while let Some(start) = offset {
            let range = client
                .use_tool("recall", json!({"id": id, "offset": start}))
                .await
                .text();
            let Some((heading, piece)) = range
                .strip_prefix("Bytes ")
                .and_then(|rest| rest.split_once(":\n"))
            else {
                break;
            };
            let numbers: Vec<usize> = heading
                .split(' ')
                .filter_map(|word| word.parse().ok())
                .collect();
            offset = Some(numbers[1]).filter(|end| *end < numbers[2]);
            all += piece;
        }
    }
    all
}

async fn check(drawn: &Drawn, revision: &'static str) {
    let (mut client, answer) = serve(drawn, revision).await;
    assert_within_figures(&answer);
    assert_eq!(answer["result"]["isError"], drawn.1);
    let served: ToolResponse = serde_json::from_value(answer["result"].clone()).unwrap();
    let (text, reach) = (served.text(), within_reach(&mut client, &served).await);
    let mut is_reduced = false;
    for (serial, (piece, audience)) in (0..).zip(&drawn.0) {
        let mark = format!("<{serial}>");
        if *audience == Audience::Caller {
            assert_lacks(json!(served).to_string() + &reach, &mark);
            continue;
        }
        for part in contents(piece, serial).into_iter().map(Part::from) {
            match (piece, part.file_info()) {
                (Piece::Text(..) | Piece::TextFile(_) | Piece::ManyTexts(_) | Piece::Link, _)
                | (_, None) => {
                    let own = part.text().unwrap_or(&mark);
                    assert!(reach.contains(own), "the text of {piece:?} is out of reach");
                    is_reduced |= !text.contains(own);
                }
                (_, Some(file)) => {
                    assert_has(&reach, &file.id().to_string());
                    let is_sent = served
                        .parts()
                        .iter()
                        .any(|sent| sent.file_info().is_some_and(|sent| sent.id() == file.id()));
                    if !is_sent {
                        let link = json!({"uri": format!("tool-sdk://file/{}", file.id())});
                        assert!(
                            client.ask("resources/read", link).await["error"].is_null(),
                            "{piece:?} has no link"
                        );
                        is_reduced = true;
                    }
                }
            }
        }
    }
    if is_reduced {
        assert!(text.starts_with("[Some of this result is reduced or left out."));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: config().cases / 4, max_shrink_iters: 50, ..config() })]

    #[test]
    fn any_result_is_within_every_figure_and_whatever_is_missing_is_explained_and_within_reach(
        drawn in result(),
        revision in select(&["2024-11-05", "2025-11-25", "2026-07-28"][..]),
    ) {
        block_on(check(&drawn, revision));
    }
}

#[tokio::test]
#[ignore = "needs MCP's Python types"]
async fn any_result_is_valid_by_the_protocols_schema() {
    let mut runner = TestRunner::new(config());
    for (judge, revision) in [("mcp-legacy", "2025-11-25"), ("mcp", "2026-07-28")] {
        let mut results = Vec::new();
        for _ in 0..15 {
            let drawn = result().new_tree(&mut runner).unwrap().current();
            results.push(serve(&drawn, revision).await.1["result"].take());
        }
        crate::support::process::check(judge, &results).await;
    }
}
