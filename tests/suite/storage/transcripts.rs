//! The files in `golden/` were written by each format version. They must open in every release, and never change.

use std::time::Duration;

use serde_json::{Value, json};
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{
    Agent, CallStatus, Capabilities, Decision, ErrorKind, FolderStore, Limits, Message, Model,
    ModelRequest, Part, Reply, Task, ToolCall, Transcript, Wire,
};

use crate::support::endpoint::{Endpoint, Limit, each, rule};
use crate::support::fake;
use crate::support::pictures::{RED, numbered, pixels};
use crate::support::{assert_has, making, page, results_in, root, unlabelled};

fn golden() -> Transcript {
    Transcript::load(root().join("tests/golden/v1/transcript.json")).unwrap()
}

fn golden_json(path: &str) -> Value {
    serde_json::from_slice(&std::fs::read(root().join("tests/golden").join(path)).unwrap()).unwrap()
}

/// Every string in `value`.
fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(fields) => fields.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

/// Each message of the request that follows "Again.", as `next_request.json` has them.
async fn next_request(mut transcript: Transcript, model: &str) -> Vec<Vec<String>> {
    let scripted = ScriptedModel::new().say("Done.");
    let agent = Agent::builder(Named(Wire::new(model).unwrap(), scripted.clone()))
        .build()
        .unwrap();
    agent
        .run(Task::new("Again.").with_transcript(&mut transcript))
        .await
        .unwrap();
    let part = |part: &Part| match part.image() {
        Some(image) => format!("picture {}", image.data().id()),
        None => part.content().to_string(),
    };
    let call = |call: &ToolCall| format!("{} {} {}", call.id(), call.name(), call.arguments());
    let lines = |message: &Message| match message {
        Message::Assistant(reply) => [reply.text()]
            .into_iter()
            .chain(reply.calls().iter().map(call))
            .collect(),
        _ => message.parts().map(part).collect(),
    };
    scripted.requests()[0]
        .messages()
        .iter()
        .map(lines)
        .collect()
}

/// A script under a real model's name.
struct Named(Wire, ScriptedModel);

#[tool_sdk::async_trait]
impl Model for Named {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn capabilities(&self) -> Capabilities {
        self.0.capabilities()
    }

    async fn complete(&self, request: &ModelRequest) -> Result<Reply, tool_sdk::Error> {
        self.1.complete(request).await
    }
}

/// Without labels, and with only the start of a note that gives an id, since ids are shorter now and more files have one.
fn apart_from_labels(messages: Vec<Vec<String>>) -> Vec<Vec<String>> {
    let word = |word: &str| {
        let id = word.trim_end_matches(['.', ']']);
        if id.len() == 32 {
            word.replace(id, &id[..8])
        } else {
            word.to_owned()
        }
    };
    let part = |part: String| {
        if part.contains("(audio/wav, 4 B)") {
            return "a note for the sound".to_owned();
        }
        let part = part.replace(" [Its id is 10e5cf3d.]", "");
        let wordings = [
            " is not shown: it was removed",
            " is out of view",
            "was removed to save room",
            "were removed to save room",
        ];
        let end = wordings.iter().find_map(|words| part.find(words));
        let start = &part[..end.unwrap_or(part.len())];
        let summary = part
            .split_once("follows.]")
            .map_or("", |(_, summary)| summary);
        start.split(' ').map(word).collect::<Vec<_>>().join(" ") + summary
    };
    let is_label = |part: &String| !part.is_empty() && unlabelled(part).is_empty();
    messages
        .into_iter()
        .map(|parts| {
            parts
                .into_iter()
                .filter(|part| !is_label(part))
                .map(part)
                .collect()
        })
        .collect()
}

/// Release 0.1.1 wrote each `next_request.json`.
#[tokio::test]
async fn an_earlier_version_gives_the_next_request_that_its_release_gave_also_after_another_save() {
    for (version, model) in [
        ("v1", "anthropic/claude-sonnet-5-6"),
        ("v2", "openai-chat/local"),
    ] {
        let expected =
            serde_json::from_value(golden_json(&format!("{version}/next_request.json"))).unwrap();
        let expected = apart_from_labels(expected);
        let opened: Transcript =
            serde_json::from_value(golden_json(&format!("{version}/transcript.json"))).unwrap();
        let saved_again = serde_json::from_value(json!(opened)).unwrap();
        for transcript in [opened, saved_again] {
            assert_eq!(
                apart_from_labels(next_request(transcript, model).await),
                expected,
                "{version}"
            );
        }
    }
}

#[test]
fn an_earlier_version_loses_no_text_and_no_file_when_it_is_saved_again() {
    for version in ["v1", "v2"] {
        let stored = golden_json(&format!("{version}/transcript.json"));
        let saved = json!(serde_json::from_value::<Transcript>(stored.clone()).unwrap());
        let kept = strings(&saved);
        let mut lost = strings(&stored);
        // A file's description is made from its bytes, and a text's mark now implies that it was cut.
        let is_derived = |text: &str| text.contains("image/png, ") || text == "cut";
        lost.retain(|text| !kept.contains(text) && !is_derived(text));
        assert_eq!(lost, [""; 0], "{version}");
    }
}

/// Publishes a picture.
#[tool_sdk::tool]
fn publish(image: tool_sdk::Image) -> String {
    format!("published {:?}", image.dimensions())
}

/// Approves the pending call, and reads four pages of 3 KB.
async fn approve_and_read(transcript: &mut Transcript) -> Endpoint {
    let endpoint = Endpoint::new("openai-chat/local", [], each("read", 1..=4));
    let agent = Agent::builder(endpoint.clone())
        .tool(Publish)
        .tool(making("read", |n| page(n, 3000)));
    let id = transcript.pending_calls()[0].id().to_owned();
    agent
        .build()
        .unwrap()
        .run(Task::resume(transcript).with_decision(id, Decision::Allow))
        .await
        .unwrap();
    endpoint
}

/// One stray 413 had taught it a limit of 6,525 bytes.
#[tokio::test]
async fn a_paused_version_two_transcript_resumes_and_outgrows_its_guessed_limit() {
    let mut transcript = Transcript::load(root().join("tests/golden/v2/paused.json")).unwrap();
    let turns = approve_and_read(&mut transcript).await.turns();
    assert_eq!(
        results_in(&transcript)[3].response().text(),
        "published Some((40, 20))"
    );
    assert!(turns[0].body.to_string().len() <= 6_525);
    (1..=4).for_each(|n| assert_has(&turns[4].body, &page(n, 3000)));
}

#[tokio::test]
async fn a_version_three_transcript_opens_whole_with_its_stored_files_and_its_pending_call() {
    let stored = golden_json("v3/transcript.json");
    let mut transcript: Transcript = serde_json::from_value(stored.clone()).unwrap();
    assert_eq!(json!(transcript), stored);
    let store = FolderStore::open(root().join("tests/golden/v3/assets")).unwrap();
    let files = transcript.files();
    assert_eq!(files.len(), 8);
    for file in files {
        let loaded = transcript
            .load_file(&file.id().to_string(), &store)
            .await
            .unwrap();
        assert_eq!(
            (loaded.data().id(), loaded.name()),
            (file.id(), file.name())
        );
    }
    let turns = approve_and_read(&mut transcript).await.turns();
    assert_has(&turns[0].body, "published Some((16, 16))");
    assert_has(&turns[0].body, "The pages were read.");
}

#[tokio::test]
async fn a_version_two_transcript_keeps_its_summary_its_files_and_what_it_learned() {
    let path = root().join("tests/golden/v2/transcript.json");
    let mut transcript = Transcript::load(&path).unwrap();

    let recall = fake::calls([("recall", json!({"id": numbered(2).data().id()}))]);
    let endpoint = Endpoint::new(
        "openai-chat/local",
        [rule(Limit::Tokens(2_000), 400, "")],
        [recall],
    );
    Agent::builder(endpoint.clone())
        .build()
        .unwrap()
        .run(Task::new("Again.").with_transcript(&mut transcript))
        .await
        .unwrap();
    assert_has(&endpoint.turns()[0].body, "The pages were read.");
    assert_eq!(
        (endpoint.turns()[1].images().pop(), endpoint.refusals()),
        (Some(numbered(2)), 0)
    );
}

#[test]
fn a_transcript_that_has_lost_a_file_says_which() {
    let mut saved = json!(golden());
    saved["files"]
        .as_object_mut()
        .unwrap()
        .remove("1031573eb2f1a65c29a39256d1012ce7");
    assert_has(
        serde_json::from_value::<Transcript>(saved).unwrap_err(),
        "the file 1031573eb2f1a65c29a39256d1012ce7, which `files` lacks",
    );
}

#[test]
fn a_version_one_transcript_opens_whole() {
    let results = results_in(&golden());
    assert!(
        results
            .iter()
            .any(|result| result.status() == CallStatus::InvalidArguments)
    );
    assert!(
        results.iter().any(|result| result.delegated().is_some())
            && results
                .iter()
                .any(|result| result.response().structured().is_some())
    );
    assert!(matches!(&golden()[1], Message::Assistant(reply) if reply.reasoning() == "Hmm."));
}

#[tokio::test]
async fn a_version_one_asset_folder_gives_back_an_evicted_image() {
    let copy = tempfile::tempdir().unwrap();
    for file in crate::support::process::files_in(&root().join("tests/golden/v1/assets")) {
        std::fs::copy(&file, copy.path().join(file.file_name().unwrap())).unwrap();
    }
    let model = ScriptedModel::new()
        .call("recall", json!({"id": "f5ea27b9a223abb021b32ec0c1ddb922"}))
        .say("Done.");
    let agent = Agent::builder(model.clone())
        .assets(FolderStore::open(copy.path()).unwrap())
        .build()
        .unwrap();
    agent
        .run(Task::new("Again.").with_transcript(&mut golden()))
        .await
        .unwrap();
    assert_eq!(
        pixels(model.requests()[1].images().last().unwrap())[(0, 0)].0,
        RED
    );
}

#[test]
fn version_one_settings_keep_their_keys_and_meaning() {
    let read = |name: &str| -> Value {
        serde_json::from_slice(&std::fs::read(root().join("tests/golden/v1").join(name)).unwrap())
            .unwrap()
    };
    let expected = Limits::default()
        .with_max_source_bytes(1)
        .with_max_source_pixels(2)
        .with_max_image_side(3)
        .with_max_image_bytes(4)
        .with_max_tiles(5)
        .with_svg_timeout(Duration::from_secs(6))
        .with_max_images_in_view(7)
        .with_images_after_eviction(8)
        .with_max_result_images(9)
        .with_max_text_bytes(10)
        .with_max_argument_bytes(11)
        .with_call_timeout(Duration::from_millis(12_500))
        .with_max_concurrent_calls(13)
        .with_max_turns(14)
        .with_max_depth(15);
    assert_eq!(
        serde_json::from_value::<Limits>(read("limits.json")).unwrap(),
        expected
    );

    for stored in read("capabilities.json").as_array().unwrap() {
        let written = json!(serde_json::from_value::<Capabilities>(stored.clone()).unwrap());
        stored
            .as_object()
            .unwrap()
            .iter()
            .for_each(|(key, value)| assert_eq!(&written[key], value));
    }
}

#[test]
fn a_newer_format_is_refused_clearly() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("transcript.json");
    std::fs::write(
        &path,
        r#"{"messages": {"of": "another shape"}, "version": 4}"#,
    )
    .unwrap();
    std::fs::write(folder.path().join("tool-sdk-assets.version"), "4\n").unwrap();
    for error in [
        Transcript::load(&path).unwrap_err(),
        FolderStore::open(folder.path()).unwrap_err(),
    ] {
        assert_eq!(error.kind(), ErrorKind::Format);
        assert_has(&error, "format version 4, and this release reads");
        assert_has(error, "upgrade tool-sdk");
    }
}

#[test]
fn a_transcript_is_read_as_editors_save_it_and_damage_is_located() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("my run é.json");
    std::fs::write(
        &path,
        format!("\u{feff}{:#}", json!(golden())).replace('\n', "\r\n"),
    )
    .unwrap();
    assert_eq!(Transcript::load(&path).unwrap(), golden());
    std::fs::write(
        &path,
        json!(golden())
            .to_string()
            .replacen("\"role\":\"assistant\"", "\"role\":\"robot\"", 1),
    )
    .unwrap();
    assert_has(Transcript::load(&path).unwrap_err(), "messages[1]");
}

#[tokio::test]
async fn saving_keeps_the_evicted_images_of_a_memory_store() {
    let model = (1..=13)
        .fold(ScriptedModel::new(), |model, n| {
            model.call("shot", json!({"n": n}))
        })
        .say("Done.");
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.json");
    Agent::builder(model)
        .tool(crate::support::camera())
        .build()
        .unwrap()
        .run("Go.")
        .await
        .unwrap()
        .transcript()
        .save(&path)
        .unwrap();

    let first = numbered(1);
    let model = ScriptedModel::new()
        .call("recall", json!({"id": first.data().id()}))
        .say("Done.");
    Agent::builder(model.clone())
        .build()
        .unwrap()
        .run(Task::new("Again.").with_transcript(&mut Transcript::load(&path).unwrap()))
        .await
        .unwrap();
    assert_eq!(model.requests()[1].images().last(), Some(&first));
}
