use serde_json::{Value, json};
use tokio::process::Command;
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{
    Agent, Audience, FolderStore, Image, Limits, Part, Reply, Report, ToolCall, ToolResponse,
    Transcript,
};

use crate::support::pictures::{RED, numbered, solid};
use crate::support::process::succeed;
use crate::support::process::{QUIET_CHROMIUM, sandbox_flag};
use crate::support::{assert_has, assert_lacks, camera, fake, native, returning};

const HOSTILE: &str =
    r#"</pre></title>"'><script>document.title = "owned"</script><img src=x onerror=alert(1)>"#;

/// A run with a delegate, and an image or a text of every fate.
async fn eventful() -> (Transcript, ScriptedModel) {
    let svg = r#"<svg xmlns="http://www.w3.org/2000/svg" width="90" height="90"><script>top.document.title = "owned"</script><rect width="90" height="90"/></svg>"#;
    let mixed = ToolResponse::builder()
        .text(HOSTILE.repeat(9))
        .image(Image::from_bytes(svg).unwrap())
        .image(solid(50, 400, RED))
        .image(Image::from_bytes(&numbered(5).data()[..40]).unwrap())
        .part(Part::new(numbered(6), Audience::Caller))
        .build();
    let scout = Agent::builder(
        ScriptedModel::new()
            .call("shot", json!({"n": 1}))
            .say("Scouted."),
    )
    .name("scout")
    .tool(camera())
    .build()
    .unwrap();
    let model = ScriptedModel::new()
        .with_capabilities(native().with_max_image_side(200))
        .call("scout", json!({"message": HOSTILE}))
        .reply(
            Reply::default()
                .with_reasoning(HOSTILE)
                .with_call(ToolCall::new(HOSTILE, HOSTILE, HOSTILE))
                .with_call(ToolCall::new("b", "mixed", "")),
        )
        .say(HOSTILE);
    let limits = Limits::default()
        .with_max_images_in_view(2)
        .with_max_text_bytes(300);
    let agent = Agent::builder(model.clone())
        .tool(scout)
        .tool(returning("mixed", mixed))
        .limits(limits)
        .build()
        .unwrap();
    let saved = json!(agent.run(HOSTILE).await.unwrap().transcript());
    (serde_json::from_value(saved).unwrap(), model)
}

#[tokio::test]
async fn a_saved_run_shows_each_images_fate_beside_the_very_pixels_that_were_sent() {
    let (transcript, model) = eventful().await;
    let page = Report::new(&transcript).with_title(HOSTILE).to_html().await;
    for words in [
        ">unchanged<",
        ">fitted<",
        ">tiled<",
        ">unreadable<",
        ">withheld<",
        ">cut<",
        "evicted later",
        "Delegated run: 2 turns",
        "unknown tool",
        "the file is cut off",
    ] {
        assert_has(&page, words);
    }
    model
        .requests()
        .iter()
        .flat_map(|request| request.images())
        .for_each(|sent| assert_has(&page, sent.data().base64()));
    ["<script", "<svg", "<img src=x"]
        .iter()
        .for_each(|markup| assert_lacks(&page, markup));
}

#[tokio::test]
async fn a_caption_has_the_id_that_calls_name_the_picture_by() {
    let page = Report::new(&crate::support::conversation([numbered(1)]))
        .to_html()
        .await;
    let id = numbered(1).data().id().to_string();
    assert_has(page, &format!("<b>Original</b> <code>{}</code>", &id[..8]));
}

#[tokio::test]
async fn evicted_images_come_from_the_store_or_are_explained() {
    let folder = tempfile::tempdir().unwrap();
    let store = FolderStore::open(folder.path()).unwrap();
    let server = fake::model((1..=13).map(|n| fake::calls([("shot", json!({"n": n}))]))).await;
    let run = Agent::builder(server.provider("openai/x"))
        .tool(camera())
        .assets(store.clone())
        .build()
        .unwrap()
        .run("Go.")
        .await
        .unwrap();
    assert_has(
        Report::new(run.transcript()).to_html().await,
        "give the report the run&#39;s store",
    );
    assert_has(
        Report::new(run.transcript())
            .with_assets(store)
            .to_html()
            .await,
        numbered(1).data().base64(),
    );
}

#[tokio::test]
#[ignore = "needs Chromium and Playwright"]
async fn chromium_shows_every_picture_in_light_and_dark_and_runs_and_fetches_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.html");
    Report::new(&eventful().await.0).save(&path).await.unwrap();
    let mut node = Command::new("node");
    node.arg(crate::support::root().join("tests/judges/open_report.cjs"))
        .arg(&path)
        .args(QUIET_CHROMIUM)
        .args(sandbox_flag().await);
    let seen: Value = serde_json::from_str(&succeed(&mut node).await.stdout).unwrap();
    for scheme in ["light", "dark"] {
        let page = &seen[scheme];
        // The one picture that does not load is the cut-off original.
        assert_eq!(
            [
                &page["title"],
                &page["scripts"],
                &page["requests"],
                &page["broken"],
                &page["overflows"]
            ],
            [
                &json!("Agent run"),
                &json!(0),
                &json!(0),
                &json!(1),
                &json!(false)
            ]
        );
        assert_eq!(page["images"], 12);
    }
    assert_ne!(seen["light"]["background"], seen["dark"]["background"]);
}
