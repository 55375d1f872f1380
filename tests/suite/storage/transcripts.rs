//! The files in `golden/` were written by each format version. They must open in every release, and never change.

use std::time::Duration;

use serde_json::{Value, json};
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{
    Agent, CallStatus, Capabilities, ErrorKind, FolderStore, Limits, Message, Task, Transcript,
};

use crate::support::endpoint::{Endpoint, Limit, rule};
use crate::support::fake;
use crate::support::pictures::{RED, numbered, pixels};
use crate::support::{assert_has, results_in, root};

fn golden() -> Transcript {
    Transcript::load(root().join("tests/golden/v1/transcript.json")).unwrap()
}

/// Version 2 with each file put back into the parts that name it.
fn as_version_one(mut saved: Value) -> Value {
    fn inline(value: &mut Value, files: &Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| inline(item, files)),
            Value::Object(fields) => {
                if let Some(id) = fields.remove("file") {
                    let key = if fields["type"] == "text" {
                        "stored_data"
                    } else {
                        "data"
                    };
                    fields.insert(key.to_owned(), files[id.as_str().unwrap()].clone());
                }
                fields.values_mut().for_each(|field| inline(field, files));
            }
            _ => {}
        }
    }
    let mut messages = saved["messages"].take();
    inline(&mut messages, &saved["files"]);
    json!({"version": 1, "messages": messages})
}

#[tokio::test]
async fn a_version_two_transcript_opens_whole_and_keeps_to_what_it_learned() {
    let path = root().join("tests/golden/v2/transcript.json");
    let stored: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    let mut transcript = Transcript::load(&path).unwrap();
    assert_eq!(json!(transcript), stored);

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
    let stored: Value = serde_json::from_slice(
        &std::fs::read(root().join("tests/golden/v1/transcript.json")).unwrap(),
    )
    .unwrap();
    assert_eq!(as_version_one(json!(golden())), stored);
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
        r#"{"messages": {"of": "another shape"}, "version": 3}"#,
    )
    .unwrap();
    std::fs::write(folder.path().join("tool-sdk-assets.version"), "3\n").unwrap();
    for error in [
        Transcript::load(&path).unwrap_err(),
        FolderStore::open(folder.path()).unwrap_err(),
    ] {
        assert_eq!(error.kind(), ErrorKind::Format);
        assert_has(&error, "format version 3, and this release reads");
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
