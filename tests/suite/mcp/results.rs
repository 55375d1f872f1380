//! What the model of a chat application gets of a result.

use image::ImageFormat;
use serde_json::{Value, json};
use tool_sdk::mcp::ResultLimits;
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{
    Agent, Audience, Converter, File, ForwardPolicy, Image, Json, Limits, McpClient, McpServer,
    MimeType, Part, Resource, RunContext, Runtime, ToolError, ToolResponse, async_trait, testing,
    tool,
};

use super::{Raw, listen, names, server, through};
use crate::support::files::{book, hum};
use crate::support::mcp::{assert_within_figures, id_in, links_in};
use crate::support::pictures::{RED, encoded, halves, noise, numbered, pixels, solid};
use crate::support::{assert_has, assert_lacks, call_text, returning};

pub(super) const REVISION: &str = "2025-11-25";

async fn serving(response: impl Into<ToolResponse>) -> (Raw, ToolResponse) {
    let mut client = Raw::open(
        server(Runtime::builder().tool(returning("get", response))),
        REVISION,
    )
    .await;
    let response = client.use_tool("get", json!({})).await;
    (client, response)
}

pub(super) fn first_text(response: &ToolResponse) -> &str {
    response.parts()[0].text().unwrap()
}

pub(super) fn log(lines: usize) -> String {
    (0..lines)
        .map(|n| format!("{n:06} INFO a request was served from the cache\n"))
        .collect()
}

#[tokio::test]
async fn what_is_acceptable_goes_byte_for_byte_with_no_note_or_link() {
    let picture = noise(480, 480, 1);
    assert!(picture.data().len() > 690_000);
    let (_, served) = serving(picture.clone()).await;
    assert!(served.images() == [picture] && served.parts().len() == 2);
    for text in ["a".repeat(40_000), "a\n".repeat(1_999) + "a"] {
        assert!(serving(text.clone()).await.1 == text.into());
    }
}

#[tokio::test]
async fn a_picture_that_is_reduced_says_so_first_and_links_to_its_original() {
    let svg = r#"<svg xmlns="http://www.w3.org/2000/svg" width="90" height="90"><rect width="50" height="50"/></svg>"#;
    let bmp = encoded(halves(64, 48), ImageFormat::Bmp);
    for bytes in [
        noise(700, 700, 1).data().to_vec(),
        solid(2400, 1000, RED).data().to_vec(),
        bmp,
        svg.into(),
    ] {
        let picture = Image::from_bytes(bytes.clone()).unwrap();
        let (mut client, served) = serving(
            ToolResponse::builder()
                .text("Here.")
                .image(picture.clone())
                .build(),
        )
        .await;
        assert_eq!(served.images().len(), 1);
        assert_has(first_text(&served), "reduced");
        assert_eq!(id_in(first_text(&served)), picture.data().id().to_string());
        assert!(client.originals(&served).await == [bytes]);
    }
}

#[tokio::test]
async fn a_tall_page_of_text_is_tiled_at_its_own_width() {
    // Specks of ink in lines, which cost a JPEG as much as letters do.
    let ink =
        |x: u32, y: u32| y % 24 < 10 && (x * 7 + y / 24 * 13).wrapping_mul(x + y % 24 + 3) % 11 < 3;
    let page = image::RgbImage::from_fn(640, 9000, |x, y| {
        image::Rgb([if ink(x, y) { 20 } else { 255 }; 3])
    });
    let (_, served) = serving(Image::from_rgb(640, 9000, &page).unwrap()).await;
    let widths: Vec<u32> = served
        .images()
        .iter()
        .map(|tile| tile.dimensions().unwrap().0)
        .collect();
    assert_eq!(widths, [640; 5]);
    let has_palette = |tile: &Image| tile.data().windows(4).any(|chunk| chunk == b"PLTE");
    assert!(served.images().iter().all(has_palette));
}

#[tokio::test]
async fn a_busy_tile_gets_the_bytes_that_plain_ones_leave() {
    let busy = pixels(&noise(300, 1500, 1));
    let page = [busy.to_vec(), vec![255; 300 * 11_500 * 3]].concat();
    let (_, served) = serving(Image::from_rgb(300, 13_000, &page).unwrap()).await;
    assert!(
        served
            .images()
            .iter()
            .all(|tile| tile.dimensions().unwrap().0 == 300)
    );
}

#[tokio::test]
async fn a_damaged_picture_is_explained_and_still_has_its_link() {
    let cut_off = noise(60, 60, 1).data()[..900].to_vec();
    let (mut client, served) = serving(File::from_bytes("scan.png", cut_off.clone())).await;
    assert_has(first_text(&served), "is not shown");
    assert!(served.images().is_empty() && client.originals(&served).await == [cut_off]);
}

#[tokio::test]
async fn small_pictures_leave_their_share_of_the_message_to_a_large_one() {
    let pictures = (1..10)
        .map(numbered)
        .chain([noise(500, 500, 1), noise(500, 500, 2)]);
    let images = serving(pictures.collect::<ToolResponse>()).await.1.images();
    assert_eq!(images[..9], (1..10).map(numbered).collect::<Vec<_>>());
    assert!(
        images[9..]
            .iter()
            .all(|large| large.dimensions() == Some((500, 500)))
    );
}

#[tokio::test]
async fn a_pdf_goes_as_pages_and_recall_brings_any_other() {
    let pdf = book(1, 80);
    let (mut client, served) =
        serving(Resource::from_bytes("file:///book.pdf", pdf.data().clone())).await;
    assert_has(served.text(), "Leaf 1 of book 1.");
    assert!(!served.images().is_empty());
    assert!(client.originals(&served).await == [pdf.data().to_vec()]);
    let id = id_in(first_text(&served));
    let page = client
        .use_tool("recall", json!({"id": id, "pages": "60"}))
        .await;
    assert_has(page.text(), "Leaf 60 of book 1.");
    assert_eq!(page.images().len(), 1);
    let many = client
        .use_tool("recall", json!({"id": id, "pages": "21-80"}))
        .await
        .text();
    assert_has(&many, "Call again for the pages after");
    assert_lacks(&many, "reduced");
}

#[tokio::test]
async fn a_long_text_file_is_cut_and_can_be_searched_read_on_and_fetched() {
    let text = log(60_000);
    let (mut client, served) = serving(Resource::from_bytes("file:///big.log", text.clone())).await;
    assert_has(first_text(&served), "only some of its text is shown");
    assert_has(served.text(), "059999 INFO");
    assert!(client.originals(&served).await[0] == text.as_bytes());
    let id = id_in(first_text(&served));
    assert_has(
        client
            .use_tool("recall", json!({"id": id, "search": "031337"}))
            .await
            .text(),
        "031337 INFO",
    );
    let range = client
        .use_tool(
            "recall",
            json!({"id": links_in(&served)[0], "offset": 1_000_000}),
        )
        .await;
    assert!(range.text().starts_with("Bytes 1000000 to ") && range.parts().len() == 1);
}

#[tokio::test]
async fn short_lines_are_cut_by_their_number_and_recalled_without_a_second_cut() {
    let (mut client, served) =
        serving((0..6_000).map(|n| format!("{n}\n")).collect::<String>()).await;
    assert!(served.text().lines().count() > 1_500);
    let range = client
        .use_tool("recall", json!({"id": id_in(first_text(&served))}))
        .await
        .text();
    assert!(range.starts_with("Bytes 0 to "));
    assert_lacks(range, "left out");
}

#[tokio::test]
async fn a_small_sound_goes_with_its_line_and_any_other_file_as_a_line_and_a_link() {
    let (_, served) = serving(hum(1, 1_000)).await;
    assert_has(first_text(&served), "audio/wav, 1.0 s");
    assert_eq!(served.audio(), [hum(1, 1_000)]);
    for file in [
        File::from_bytes("talk.wav", hum(1, 60_000).data().clone()),
        File::from_bytes("data.bin", vec![0, 159, 146, 150]),
    ] {
        let (mut client, served) = serving(file.clone()).await;
        assert_has(
            first_text(&served),
            &format!("{} ({}, ", file.data().id(), file.name()),
        );
        assert!(
            served.audio().is_empty() && client.originals(&served).await == [file.data().to_vec()]
        );
    }
}

struct Transcriber;

#[async_trait]
impl Converter for Transcriber {
    fn accepts(&self, mime_type: &MimeType) -> bool {
        *mime_type == MimeType::WAV
    }

    async fn convert(&self, _: &tool_sdk::File, _: &RunContext) -> Result<ToolResponse, ToolError> {
        Ok("Good morning.".into())
    }
}

#[tokio::test]
async fn a_converter_is_asked_for_a_sound_that_the_application_might_drop() {
    let tools = Runtime::builder()
        .tool(returning("get", hum(1, 100)))
        .converter(Transcriber);
    assert_has(
        Raw::open(server(tools), REVISION)
            .await
            .use_tool("get", json!({}))
            .await
            .text(),
        "Good morning.",
    );
}

#[tokio::test]
async fn a_part_for_the_model_is_sent_and_one_for_the_caller_is_a_link_that_no_id_opens() {
    let parts = [
        Part::new(numbered(1), Audience::Model),
        Part::new(numbered(2), Audience::Caller),
        Part::new("The code is 4711.", Audience::Caller),
        Part::new(
            Resource::link("https://example.com/4711", "Receipt"),
            Audience::Caller,
        ),
    ];
    let (mut client, served) = serving(ToolResponse::from_iter(parts)).await;
    assert_eq!(served.images(), [numbered(1)]);
    assert_lacks(json!(served), "4711");
    let originals = client.originals(&served).await;
    assert_eq!(
        originals[..2],
        [numbered(2).data().to_vec(), "The code is 4711.".into()]
    );
    assert_has(String::from_utf8_lossy(&originals[2]), "example.com/4711");
    for link in links_in(&served) {
        assert_has(
            client.use_tool("recall", json!({"id": link})).await.text(),
            "none of your files",
        );
    }
}

#[tokio::test]
async fn a_served_agents_parts_for_its_model_never_leave_it() {
    let model = ScriptedModel::new().call("peek", json!({})).say("Seen.");
    let agent =
        Agent::builder(model).tool(returning("peek", Part::new(numbered(1), Audience::Model)));
    let mut client = Raw::open(
        McpServer::new(agent.build().unwrap().to_runtime().unwrap()),
        REVISION,
    )
    .await;
    assert_eq!(
        client
            .use_tool("send_message", json!({"message": "Go."}))
            .await,
        "Seen.".into()
    );
    let recalled = client
        .use_tool("recall", json!({"id": numbered(1).data().id()}))
        .await;
    assert!(recalled.images().is_empty());
}

#[tokio::test]
async fn a_file_that_the_caller_filter_withholds_leaves_the_server_in_no_way() {
    for audience in [Audience::Both, Audience::Model] {
        let scan = File::from_bytes("passport.png", numbered(1).data().clone());
        let tools = Runtime::builder()
            .tool(returning("get", Part::new(scan, audience)))
            .policy(ForwardPolicy::default().with_caller_filter(|_, _| false));
        let mut client = Raw::open(server(tools), REVISION).await;
        let served = client.use_tool("get", json!({})).await;
        assert_has(first_text(&served), "does not let the caller see it");
        assert!(served.images().is_empty() && links_in(&served).is_empty());
        assert_lacks(served.text(), "passport");
        assert!(
            client
                .use_tool("recall", json!({"id": numbered(1).data().id()}))
                .await
                .images()
                .is_empty()
        );
    }
}

/// Lists rows.
#[tool]
fn rows(count: usize) -> Json<Vec<String>> {
    Json((0..count).map(|n| format!("row {n:045}")).collect())
}

#[tokio::test]
async fn a_structured_value_is_whole_up_to_the_hard_cap_while_its_text_is_cut() {
    let mut client = Raw::open(server(Runtime::builder().tool(Rows)), REVISION).await;
    for count in [6_000, 30_000] {
        let served = client.use_tool("rows", json!({"count": count})).await;
        assert_eq!(
            served.structured().unwrap()["result"]
                .as_array()
                .unwrap()
                .len(),
            count
        );
        assert_has(first_text(&served), "are left out");
    }
    let served = client.use_tool("rows", json!({"count": 160_000})).await;
    assert!(served.structured().is_none() && links_in(&served).len() == 1);
    assert_has(served.text(), "too large for one message");
}

#[tokio::test]
async fn an_older_revision_gets_only_the_blocks_that_it_knows() {
    let response = ToolResponse::builder()
        .audio(hum(1, 10))
        .part(Resource::link("notes://log", "Log"))
        .text("a".repeat(50_000))
        .build();
    for (revision, unknown) in [
        ("2024-11-05", &["audio", "resource_link"][..]),
        ("2025-03-26", &["resource_link"]),
        ("2025-06-18", &[]),
    ] {
        for sends_originals in [false, true] {
            let server = server(Runtime::builder().tool(returning("get", response.clone())));
            let server = if sends_originals {
                server.with_originals()
            } else {
                server
            };
            let result = Raw::open(server, revision).await.call("get").await;
            let has = |kind: &&str| {
                result["content"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .any(|block| block["type"] == *kind)
            };
            let missing: Vec<&str> = ["audio", "resource_link"]
                .into_iter()
                .filter(|kind| !has(kind))
                .collect();
            assert_eq!(missing, unknown, "{revision}");
            assert_has(&result, "notes://log");
            assert_has(&result, "audio/wav");
        }
    }
}

#[tokio::test]
async fn originals_go_to_our_client_and_on_request_but_not_to_a_client_of_our_name() {
    let response = ToolResponse::from_iter([
        Part::from(noise(700, 700, 1)),
        Part::new(log(3_000), Audience::Model),
    ]);
    let tools = || Runtime::builder().tool(returning("get", response.clone()));
    for has_recall in [false, true] {
        let tools = if has_recall {
            tools().recall(true)
        } else {
            tools()
        };
        let ours = through(McpClient::url(listen(server(tools)).await)).await;
        assert_eq!(names(&ours).await, ["get"]);
        assert!(*call_text(&ours, "get", "").await.response() == response);
    }
    let result = Raw::open(server(tools()).with_originals(), REVISION)
        .await
        .call("get")
        .await;
    assert!(serde_json::from_value::<ToolResponse>(result).unwrap() == response);

    let name = json!({"io.modelcontextprotocol/clientInfo": {"name": "tool-sdk", "version": "1"}});
    let mut namesake = Raw::open(server(tools()), "2026-07-28").await;
    assert_within_figures(
        &namesake
            .ask("tools/call", json!({"name": "get", "_meta": name}))
            .await,
    );
}

#[tokio::test]
async fn the_figures_can_be_lifted_altogether() {
    let response = ToolResponse::builder()
        .text(log(3_000))
        .document(book(1, 1))
        .audio(hum(1, 10))
        .image(numbered(1))
        .build();
    let boundless = ResultLimits::default()
        .with_max_message_bytes(usize::MAX)
        .with_max_text_bytes(usize::MAX)
        .with_max_text_lines(usize::MAX)
        .with_max_image_side(u32::MAX);
    let server =
        server(Runtime::builder().tool(returning("get", response))).with_result_limits(boundless);
    let served: ToolResponse =
        serde_json::from_value(Raw::open(server, REVISION).await.call("get").await).unwrap();
    assert!(served.text().contains(&log(3_000)) && served.images().len() == 2);
}

fn long_and_wide() -> ToolResponse {
    ToolResponse::builder()
        .text(log(3_000))
        .image(solid(2400, 1000, RED))
        .build()
}

#[tokio::test]
async fn the_figures_can_be_raised() {
    let response = long_and_wide();
    let tools = Runtime::builder().tool(returning("get", response.clone()));
    let roomy = ResultLimits::default()
        .with_max_text_bytes(200_000)
        .with_max_text_lines(5_000)
        .with_max_image_side(3_000);
    let result = Raw::open(server(tools).with_result_limits(roomy), REVISION)
        .await
        .call("get")
        .await;
    let served: ToolResponse = serde_json::from_value(result).unwrap();
    assert!(first_text(&served) == log(3_000) && served.images() == response.images());
}

#[tokio::test]
async fn lower_limits_of_the_runtime_apply() {
    let tools = Runtime::builder().tool(returning("get", long_and_wide()));
    let tight = Limits::default()
        .with_max_text_bytes(1_000)
        .with_max_image_side(100);
    let served = Raw::open(server(tools.limits(tight)), REVISION)
        .await
        .use_tool("get", json!({}))
        .await;
    assert!(served.text().len() < 2_000 && served.images()[0].dimensions() == Some((100, 42)));
}

#[tokio::test]
async fn figures_that_leave_no_room_are_refused() {
    let cramped = server(Runtime::builder())
        .with_result_limits(ResultLimits::default().with_max_text_bytes(10));
    assert_has(
        cramped.into_service().unwrap_err(),
        "`max_text_bytes` is 10",
    );
}

async fn listed(client: &mut Raw) -> Vec<Value> {
    let tools = client.ask("tools/list", json!({})).await["result"]["tools"].take();
    tools
        .as_array()
        .unwrap()
        .iter()
        .map(|tool| tool["name"].clone())
        .collect()
}

#[tokio::test]
async fn recall_is_served_once_under_a_free_name_unless_it_is_turned_off() {
    let tools = || Runtime::builder().tool(returning("get", log(3_000)));
    let cases = [
        (tools(), &["get", "recall"][..]),
        (tools().recall(true), &["get", "recall"]),
        (
            tools().tool(returning("recall", "A memory.")),
            &["get", "recall", "recall_file"],
        ),
    ];
    for (tools, names) in cases {
        let mut client = Raw::open(server(tools), REVISION).await;
        assert_eq!(listed(&mut client).await, names);
        let (served, ours) = (
            client.use_tool("get", json!({})).await.text(),
            names[names.len() - 1],
        );
        assert_eq!(served.matches(&format!("call `{ours}`")).count(), 2);
        assert_has(
            client
                .use_tool(ours, json!({"id": id_in(&served), "search": "001500"}))
                .await
                .text(),
            "001500 INFO",
        );
    }
    let mut client = Raw::open(server(tools().recall(false)), REVISION).await;
    assert_eq!(listed(&mut client).await, ["get"]);
    assert_lacks(client.use_tool("get", json!({})).await.text(), "recall");
}

#[tokio::test]
async fn the_test_kit_shows_what_the_server_sends() {
    let response = ToolResponse::builder()
        .text(log(3_000))
        .image(solid(2400, 1000, RED))
        .build();
    let previewed = testing::serve(returning("get", response.clone()), json!({}))
        .await
        .unwrap();
    assert!(*previewed.response() == serving(response).await.1);
}
