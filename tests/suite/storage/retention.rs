//! A stored conversation is small and whole.

use std::sync::Arc;

use serde_json::json;
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{
    Agent, Audience, FolderStore, ForwardPolicy, Image, Limits, MemoryStore, Part, Report, Task,
    ToolResponse, Transcript,
};

use crate::support::endpoint::{Endpoint, Limit, each, rule};
use crate::support::pictures::{noise, numbered};
use crate::support::stores::Table;
use crate::support::{assert_has, camera, fake, making, page, results_in, returning, tireless};

const LOCAL: &str = "openai-chat/local";

fn screenshot(n: u32) -> Image {
    noise(60, 60, n.into())
}

/// How often the saved transcript holds the image's bytes.
fn copies(transcript: &Transcript, image: &Image) -> usize {
    json!(transcript)
        .to_string()
        .matches(image.data().base64())
        .count()
}

fn shots(count: u32) -> ScriptedModel {
    (1..=count)
        .fold(ScriptedModel::new(), |model, n| {
            model.call("shot", json!({"n": n}))
        })
        .say("Done.")
}

#[tokio::test]
async fn a_file_is_saved_once_however_often_it_was_returned_or_passed_up() {
    let scout = tireless(shots(40))
        .name("scout")
        .tool(returning("shot", screenshot(1)))
        .build()
        .unwrap();
    let lead = Agent::builder(
        ScriptedModel::new()
            .call("scout", json!({"message": "Go."}))
            .say("Done."),
    )
    .tool(scout);
    let run = lead.build().unwrap().run("Go.").await.unwrap();
    assert_eq!(copies(run.transcript(), &screenshot(1)), 1);
    let loaded: Transcript = serde_json::from_value(json!(run.transcript())).unwrap();
    assert_eq!(&loaded, run.transcript());
}

#[tokio::test]
async fn with_a_folder_what_left_the_view_is_a_reference_whoever_else_holds_it() {
    let (folder, held) = (
        tempfile::tempdir().unwrap(),
        Arc::new((0..=13).map(screenshot).collect::<Vec<_>>()),
    );
    let images = held.clone();
    let agent = Agent::builder(shots(13)).tool(making("shot", move |n| images[n as usize].clone()));
    let run = agent
        .assets(Arc::new(FolderStore::open(folder.path()).unwrap()))
        .build()
        .unwrap()
        .run("Go.")
        .await
        .unwrap();
    let inline: Vec<_> = (1..=13)
        .filter(|n| copies(run.transcript(), &held[*n]) > 0)
        .collect();
    assert_eq!(inline, [10, 11, 12, 13]);
}

#[tokio::test]
async fn what_only_this_process_has_is_saved_though_the_agent_is_gone() {
    let default = Agent::builder(shots(13));
    let unknown = Agent::builder(shots(13)).assets(Table::taking(usize::MAX));
    for agent in [default, unknown] {
        let run = agent
            .tool(making("shot", screenshot))
            .build()
            .unwrap()
            .run("Go.")
            .await
            .unwrap();
        assert!((1..=13).all(|n| copies(run.transcript(), &screenshot(n)) == 1));
    }
}

#[tokio::test]
async fn a_run_keeps_what_it_owes_its_caller_however_busy_the_shared_store_is() {
    let store = Arc::new(MemoryStore::new(screenshot(0).data().len() * 3 / 2));
    let runs = (0..20).map(async |run| {
        let tool = making("shot", move |n| screenshot(run * 100 + n));
        let agent = Agent::builder(shots(13))
            .tool(tool)
            .assets(store.clone())
            .build()
            .unwrap();
        let expected: Vec<_> = (6..=13).map(|n| screenshot(run * 100 + n)).collect();
        assert_eq!(agent.run("Go.").await.unwrap().images(), expected);
    });
    futures_util::future::join_all(runs).await;
}

#[tokio::test]
async fn a_delegates_images_reach_the_store_of_the_agent_above() {
    let folder = tempfile::tempdir().unwrap();
    let store = FolderStore::open(folder.path()).unwrap();
    let private = making("shot", |n| Part::new(screenshot(n), Audience::Model));
    let scout = Agent::builder(shots(1))
        .name("scout")
        .tool(private)
        .build()
        .unwrap();
    let lead = Agent::builder(
        ScriptedModel::new()
            .call("scout", json!({"message": "Go."}))
            .say("Done."),
    );
    let run = lead
        .tool(scout)
        .assets(store.clone())
        .build()
        .unwrap()
        .run("Go.")
        .await
        .unwrap();
    assert_eq!(copies(run.transcript(), &screenshot(1)), 0);
    assert_has(
        Report::new(run.transcript())
            .with_assets(store)
            .to_html()
            .await,
        screenshot(1).data().base64(),
    );
}

#[tokio::test]
async fn images_that_the_model_never_gets_leave_memory_too() {
    let cut_off = |n| Image::from_bytes(&screenshot(n).data()[..900]).unwrap();
    let refusing = (1..=30).map(|n| rule(Limit::BadImage(screenshot(n)), 400, "Invalid image."));
    let only_jpeg = ForwardPolicy::default().with_media_types(["image/jpeg"]);
    for agent in [
        tireless(shots(30))
            .tool(making("shot", screenshot))
            .policy(only_jpeg),
        tireless(shots(30)).tool(making("shot", cut_off)),
        tireless(Endpoint::new(LOCAL, refusing, each("shot", 1..=30)))
            .tool(making("shot", screenshot)),
        tireless(shots(30))
            .tool(making("shot", screenshot))
            .runtime(crate::support::Forgetful),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let run = agent
            .assets(FolderStore::open(folder.path()).unwrap())
            .build()
            .unwrap()
            .run("Go.")
            .await
            .unwrap();
        let held: usize = results_in(run.transcript())
            .iter()
            .map(|result| result.response().images().len())
            .sum();
        assert!(held <= 14, "{held} images are still held");
    }
}

#[tokio::test]
async fn one_asset_that_the_store_refuses_blocks_no_other() {
    let store = Arc::new(Table::taking(1000).durable());
    let tool = making("shot", |n| if n == 1 { screenshot(1) } else { numbered(n) });
    let run = Agent::builder(shots(16))
        .tool(tool)
        .assets(store.clone())
        .build()
        .unwrap()
        .run("Go.")
        .await
        .unwrap();
    assert!((2..=9).all(|n| store.has(numbered(n).data())));
    assert_eq!(
        results_in(run.transcript())[0].response().images(),
        [screenshot(1)]
    );
}

#[tokio::test]
async fn a_dead_store_is_tried_once_a_turn_at_most() {
    let store = Arc::new(Table::taking(0));
    let tool = making("shot", |n| {
        ToolResponse::builder()
            .text(page(n, 2000))
            .image(numbered(n))
            .build()
    });
    let agent = Agent::builder(shots(30))
        .tool(tool)
        .limits(Limits::default().with_max_text_bytes(500));
    agent
        .assets(store.clone())
        .build()
        .unwrap()
        .run("Go.")
        .await
        .unwrap();
    assert!(store.puts() <= 30, "{} puts", store.puts());
}

#[tokio::test]
async fn a_loaded_transcripts_files_move_into_a_folder_when_it_is_continued_with_one() {
    let run = Agent::builder(shots(13))
        .tool(camera())
        .build()
        .unwrap()
        .run("Go.")
        .await
        .unwrap();
    let mut transcript: Transcript = serde_json::from_value(json!(run.transcript())).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let recall = fake::calls([("recall", json!({"id": numbered(2).data().id()}))]);
    let endpoint = Endpoint::new(LOCAL, [], [recall]);
    let agent = Agent::builder(endpoint.clone())
        .assets(FolderStore::open(folder.path()).unwrap())
        .build()
        .unwrap();
    agent
        .run(Task::new("Again.").with_transcript(&mut transcript))
        .await
        .unwrap();
    assert_eq!(
        (
            copies(&transcript, &numbered(1)),
            endpoint.turns()[1].images().pop()
        ),
        (0, Some(numbered(2)))
    );
}

#[tokio::test]
async fn a_transcript_that_is_loaded_for_each_message_keeps_to_the_memory_stores_capacity() {
    let limits = Limits::default()
        .with_max_images_in_view(1)
        .with_images_after_eviction(1)
        .with_max_result_images(1);
    let mut saved = json!(Transcript::default());
    for n in 1..=30 {
        let mut transcript: Transcript = serde_json::from_value(saved).unwrap();
        let agent = Agent::builder(shots(1))
            .tool(returning("shot", screenshot(n)))
            .limits(limits.clone());
        let agent = agent
            .assets(MemoryStore::new(screenshot(0).data().len() * 20))
            .build()
            .unwrap();
        agent
            .run(Task::new("Go.").with_transcript(&mut transcript))
            .await
            .unwrap();
        saved = json!(transcript);
    }
    assert!(saved["files"].as_object().unwrap().len() <= 23);
}
