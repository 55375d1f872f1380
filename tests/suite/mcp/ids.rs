//! The ids in a served result: whose they are, and for how long.

use std::sync::Arc;

use serde_json::{Value, json};
use tool_sdk::{AssetStore, File, FolderStore, Image, MemoryStore, Runtime, tool};

use super::users::{by_token, post};
use super::{Raw, listen, server};
use crate::support::mcp::{id_in, links_in};
use crate::support::pictures::{RED, numbered, solid};
use crate::support::stores::Table;
use crate::support::tools::{Click, Measure};
use crate::support::{assert_has, assert_lacks, making, returning};

fn wide() -> Image {
    solid(4000, 2000, RED)
}

#[tokio::test]
async fn a_tool_takes_a_served_id_and_a_click_lands_in_the_original() {
    let tools = Runtime::builder()
        .tool(returning("shot", wide()))
        .tool(Measure)
        .tool(Click);
    let mut client = Raw::open(server(tools), "2026-07-28").await;
    let id = id_in(&client.use_tool("shot", json!({})).await.text());
    assert_eq!(
        client
            .use_tool("measure", json!({"image": id}))
            .await
            .text(),
        "4000x2000"
    );
    assert_eq!(client.use_tool("click", json!({})).await.text(), "200,200");
    let region = json!({"x": 3000, "y": 1000, "width": 300, "height": 200});
    let zoomed = client
        .use_tool("recall", json!({"id": id, "region": region}))
        .await;
    assert_eq!(zoomed.images()[0].dimensions(), Some((300, 200)));
    assert_has(
        zoomed.text(),
        &format!("add x=3000, y=1000. That is for the id {id}"),
    );
    assert_eq!(
        client.use_tool("click", json!({})).await.text(),
        "3100,1100"
    );
    assert_has(
        client
            .use_tool("measure", json!({"image": id[..8]}))
            .await
            .text(),
        "not a whole id",
    );
}

/// Gives a document's name.
#[tool]
fn name_of(paper: tool_sdk::Document) -> String {
    paper.name().unwrap_or_default().to_owned()
}

#[tokio::test]
async fn a_file_keeps_its_name_also_after_it_is_recalled() {
    let paper = crate::support::files::book(1, 1).with_name("lease.pdf");
    let mut client = Raw::open(
        server(
            Runtime::builder()
                .tool(returning("get", paper))
                .tool(NameOf),
        ),
        "2025-11-25",
    )
    .await;
    let id = id_in(&client.use_tool("get", json!({})).await.text());
    client.use_tool("recall", json!({"id": id})).await;
    assert_eq!(
        client
            .use_tool("name_of", json!({"paper": id}))
            .await
            .text(),
        "lease.pdf"
    );
}

/// What `user` is told on each way to the file `id`, with that id taken out.
async fn attempts(url: &str, user: &str, id: &str) -> [String; 3] {
    let ask = async |method: &str, params: Value| {
        post(url, user, method, params)
            .await
            .to_string()
            .replace(id, "ID")
    };
    [
        ask(
            "tools/call",
            json!({"name": "recall", "arguments": {"id": id}}),
        )
        .await,
        ask(
            "tools/call",
            json!({"name": "measure", "arguments": {"image": id}}),
        )
        .await,
        ask(
            "resources/read",
            json!({"uri": format!("tool-sdk://file/{id}")}),
        )
        .await,
    ]
}

#[tokio::test]
async fn an_id_works_on_every_replica_for_its_user_and_is_unknown_to_any_other() {
    let folder = tempfile::tempdir().unwrap();
    let stores: [Arc<dyn AssetStore>; 2] = [
        Arc::new(FolderStore::open(folder.path()).unwrap()),
        Arc::new(Table::taking(usize::MAX).durable()),
    ];
    for store in stores {
        let picture = solid(2400, 1200, RED);
        let tools = || {
            Runtime::builder()
                .tool(returning("shot", picture.clone()))
                .tool(Measure)
                .assets(store.clone())
        };
        let (first, second) = (
            listen(by_token(server(tools()))).await,
            listen(by_token(server(tools()))).await,
        );
        let id = id_in(
            &post(&first, "ada", "tools/call", json!({"name": "shot"}))
                .await
                .to_string(),
        );

        let [recalled, measured, read] = attempts(&second, "ada", &id).await;
        assert_has(recalled, "image/png");
        assert_has(measured, "2400x1200");
        assert_has(read, picture.data().base64());
        let refusals = attempts(&second, "bob", &id).await;
        assert_eq!(refusals, attempts(&second, "bob", &"e".repeat(32)).await);
        refusals
            .iter()
            .for_each(|refusal| assert_has(refusal, "no longer kept"));
    }
}

#[tokio::test]
async fn without_an_authenticator_an_error_lists_no_id() {
    let url = listen(server(
        Runtime::builder()
            .tool(returning("shot", numbered(1)))
            .tool(Measure),
    ))
    .await;
    let id = id_in(
        &post(&url, "", "tools/call", json!({"name": "shot"}))
            .await
            .to_string(),
    );
    for guess in [&id[..8], &id[..31], &"e".repeat(32)] {
        attempts(&url, "", guess).await.iter().for_each(|refusal| {
            assert_lacks(refusal, &id[..8]);
            assert_lacks(refusal, "16x16");
        });
    }
}

#[tokio::test]
async fn a_thousand_files_stay_within_the_stores_cap_and_an_id_that_has_left_says_so() {
    let store = Arc::new(MemoryStore::new(2_000_000));
    let file = |n: u32| {
        File::from_bytes(
            "data.bin",
            [&[0, 0xFF, 0xFE][..], &n.to_le_bytes(), &[0; 100_000]].concat(),
        )
    };
    let mut client = Raw::open(
        server(
            Runtime::builder()
                .tool(making("get", file))
                .assets(store.clone()),
        ),
        "2025-11-25",
    )
    .await;
    for n in 1..=1000 {
        client.use_tool("get", json!({"n": n})).await;
    }
    let held = format!("{store:?}");
    assert!(
        ["1.9 MB of", "2.0 MB of"]
            .iter()
            .any(|size| held.contains(size)),
        "{held}"
    );
    assert_has(
        client
            .use_tool("recall", json!({"id": file(1).data().id()}))
            .await
            .text(),
        "no longer kept",
    );
    assert_has(
        client
            .use_tool("recall", json!({"id": file(1000).data().id()}))
            .await
            .text(),
        "100 KB",
    );
}

#[tokio::test]
async fn a_file_that_the_store_refuses_is_still_shown_and_its_id_is_said_not_to_work() {
    let tools = Runtime::builder()
        .tool(returning("shot", solid(2400, 1200, RED)))
        .assets(Table::taking(500));
    let served = Raw::open(server(tools), "2025-11-25")
        .await
        .use_tool("shot", json!({}))
        .await;
    assert_has(served.parts()[0].text().unwrap(), "could not store");
    assert!(served.images().len() == 1 && links_in(&served).is_empty());
}

#[tokio::test]
async fn a_link_to_text_is_whole_where_a_character_straddles_two_pieces() {
    let text = format!("a{}", "é\"\n€".repeat(100_000));
    let mut client = Raw::open(
        server(Runtime::builder().tool(returning("get", text.clone()))),
        "2026-07-28",
    )
    .await;
    let served = client.use_tool("get", json!({})).await;
    assert!(client.originals(&served).await == [text.into_bytes()]);
}

#[tokio::test]
async fn what_a_server_stored_in_format_1_of_its_records_still_opens() {
    let store = FolderStore::open(crate::support::root().join("tests/golden/served")).unwrap();
    let url = listen(by_token(server(
        Runtime::builder().tool(NameOf).assets(store),
    )))
    .await;
    let id = "85812114d23079cd71310827ecc7950e";
    let named = post(
        &url,
        "ada",
        "tools/call",
        json!({"name": "name_of", "arguments": {"paper": id}}),
    )
    .await;
    assert_eq!(named["result"]["content"][0]["text"], "lease.pdf");
    let read = post(
        &url,
        "ada",
        "resources/read",
        json!({"uri": format!("tool-sdk://file/{id}")}),
    )
    .await;
    assert_eq!(read["result"]["contents"][0]["mimeType"], "application/pdf");
}

#[tokio::test]
async fn a_region_is_cut_from_the_frame_that_is_named() {
    use crate::support::pictures::{BLUE, pixels};
    let mut gif = Vec::new();
    let frame = |[r, g, b]: [u8; 3]| {
        image::Frame::new(image::RgbaImage::from_pixel(
            40,
            40,
            image::Rgba([r, g, b, 255]),
        ))
    };
    image::codecs::gif::GifEncoder::new(&mut gif)
        .encode_frames([RED, BLUE].map(frame))
        .unwrap();
    for (picture, page) in [
        (Image::from_bytes(gif).unwrap(), "2"),
        (solid(40, 40, BLUE), "1"),
    ] {
        let mut client = Raw::open(
            server(Runtime::builder().tool(returning("get", picture))),
            "2025-11-25",
        )
        .await;
        let id = id_in(&client.use_tool("get", json!({})).await.text());
        let region = json!({"x": 0, "y": 0, "width": 30, "height": 30});
        let cut = client
            .use_tool("recall", json!({"id": id, "pages": page, "region": region}))
            .await;
        assert!(
            pixels(&cut.images()[0])
                .pixels()
                .all(|pixel| pixel.0 == BLUE)
        );
    }
}
