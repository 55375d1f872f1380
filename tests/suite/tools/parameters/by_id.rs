use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde_json::json;
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{
    Agent, AssetId, Audience, Audio, CallInfo, CallStatus, Decision, Document, FolderStore,
    ForwardPolicy, Hook, Image, Limits, MimeType, Part, Prompt, Reply, RunContext, Runtime, Task,
    Tool, ToolContext, ToolError, ToolResult, Transcript, async_trait, tool, tool_type,
};

use super::{Inspect, call_in, short};
use crate::support::files::{book, hum};
use crate::support::pictures::{RED, noise, numbered, solid};
use crate::support::{
    assert_has, assert_lacks, call, camera, conversation, native, results_in, stock, text_in, view,
};

fn inspecting() -> Runtime {
    Runtime::builder()
        .tool(Inspect)
        .recall(true)
        .build()
        .unwrap()
}

type Photo = Image;

#[tool_type(input)]
struct Layer {
    picture: Image,
    below: Option<Box<Layer>>,
}

#[tool_type(input)]
#[serde(untagged)]
enum Source {
    Sound(Audio),
    Paper(Document),
    Words(String),
}

/// Takes files in every way.
#[tool]
async fn gather_all(
    borrowed: &Image,
    optional: Option<&Image>,
    absent: Option<Image>,
    list: &[Photo],
    by_number: BTreeMap<u8, Image>,
    layer: Layer,
    sources: Vec<Source>,
) -> Vec<String> {
    let images = [
        borrowed,
        optional.unwrap(),
        &list[0],
        &list[1],
        &by_number[&7],
        &layer.picture,
        &layer.below.as_ref().unwrap().picture,
    ];
    let source = |source: &Source| match source {
        Source::Sound(sound) => short(sound.data()),
        Source::Paper(paper) => format!("{} {}", short(paper.data()), paper.name().unwrap()),
        Source::Words(words) => words.clone(),
    };
    assert!(absent.is_none());
    images
        .iter()
        .map(|image| short(image.data()))
        .chain(sources.iter().map(source))
        .collect()
}

#[tokio::test]
async fn a_file_is_a_parameter_in_any_shape_of_type() {
    let (paper, sound) = (book(1, 1).with_name("a b;c.pdf"), hum(1, 100));
    let parts = (0..7)
        .map(|n| Part::from(numbered(n)))
        .chain([paper.clone().into(), sound.clone().into()]);
    let id = |n: u32| short(numbered(n).data());
    let arguments = json!({
        "borrowed": id(0), "optional": id(1).to_uppercase(), "list": [id(2), numbered(3).data().id()], "by_number": {"7": id(4)},
        "layer": {"picture": id(5), "below": {"picture": id(6)}},
        "sources": [short(sound.data()), short(paper.data()), "only words"],
    });
    let runtime = Runtime::builder().tool(GatherAll).build().unwrap();
    let result = call_in(&runtime, &conversation(parts), "gather_all", arguments).await;
    let mut expected: Vec<String> = (0..7).map(id).collect();
    expected.extend([
        short(sound.data()),
        short(paper.data()) + " a b;c.pdf",
        "only words".into(),
    ]);
    assert_eq!(result.response().text(), json!(expected).to_string());
}

#[test]
fn the_schema_asks_a_model_for_an_id_and_an_mcp_client_for_an_id_or_base64() {
    let definition = Inspect.definition();
    assert_eq!(
        definition.parameters()["properties"]["image"],
        json!({"type": "string", "description": "What to look at.\nThe id of an image in this conversation."})
    );
    assert_eq!(
        json!(definition)["inputSchema"]["properties"]["image"],
        json!({
            "type": "string", "contentEncoding": "base64", "contentMediaType": "image/*",
            "description": "What to look at.\nThe id of an image from a result of this server, or else its content as base64 or a `data:` URL.",
        })
    );
}

#[tokio::test]
async fn the_tool_gets_the_original_of_what_was_shrunk_tiled_attached_or_generated() {
    let originals = [
        noise(300, 200, 1),
        noise(40, 900, 2),
        numbered(1),
        numbered(2),
    ];
    let model = ScriptedModel::new().with_capabilities(native().with_max_image_side(100));
    let model = originals.iter().fold(model, |model, image| {
        model.call("inspect", json!({"image": short(image.data())}))
    });
    let mut transcript = conversation(originals[..2].to_vec());
    transcript.push(Reply::default().with_image(numbered(2)));
    let agent = Agent::builder(model.say("Done."))
        .tool(Inspect)
        .build()
        .unwrap();
    let task = Task::new(Prompt::from("Look.").with(numbered(1))).with_transcript(&mut transcript);
    let run = agent.run(task).await.unwrap();
    for image in originals {
        assert_has(
            text_in(run.transcript()),
            &format!("got {}", image.data().id()),
        );
    }
}

#[tokio::test]
async fn an_evicted_picture_that_another_process_saved_is_a_parameter_too() {
    let folder = tempfile::tempdir().unwrap();
    let agent = |model: ScriptedModel| {
        let store = FolderStore::open(folder.path().join("assets")).unwrap();
        Agent::builder(model.say("Done."))
            .tool(camera())
            .tool(Inspect)
            .assets(store)
            .build()
            .unwrap()
    };
    let model = (0..20).fold(ScriptedModel::new(), |model, n| {
        model.call("shot", json!({"n": n}))
    });
    let saved =
        serde_json::to_string(agent(model).run("Shoot.").await.unwrap().transcript()).unwrap();
    assert_lacks(&saved, numbered(0).data().base64());

    let mut transcript: Transcript = serde_json::from_str(&saved).unwrap();
    let model = ScriptedModel::new().call("inspect", json!({"image": short(numbered(0).data())}));
    agent(model)
        .run(Task::new("The first.").with_transcript(&mut transcript))
        .await
        .unwrap();
    assert_has(
        text_in(&transcript),
        &format!("got {}", numbered(0).data().id()),
    );
}

#[tokio::test]
async fn media_is_always_labelled_also_without_vision() {
    let (image, sound) = (numbered(1), hum(1, 100));
    let transcript = conversation([Part::from(image.clone()), sound.clone().into()]);
    for model in [native(), native().with_vision(false)] {
        let text = text_in(view(&stock(), &transcript, model).await.messages());
        let label = |kind: &str, id: String| {
            [':', ' ']
                .iter()
                .any(|end| text.contains(&format!("[{kind} {id}{end}")))
        };
        assert!(
            label("Image", short(image.data())) && label("Sound", short(sound.data())),
            "{text}"
        );
    }
    let recalled = call_in(
        &inspecting(),
        &transcript,
        "recall",
        json!({"id": short(image.data())}),
    )
    .await;
    assert_eq!(recalled.response().images(), [image]);
}

#[tokio::test]
async fn a_wrong_id_a_wrong_kind_a_path_or_a_url_is_refused_with_what_is_available() {
    let folder = tempfile::tempdir().unwrap();
    let path = numbered(5).save_in(folder.path(), "on-disk").unwrap();
    let server = crate::support::server::Server::scripted([]).await;
    let (paper, secret) = (book(1, 1), numbered(2));
    let transcript = conversation([
        numbered(1).into(),
        paper.clone().into(),
        Part::new(secret.clone(), Audience::Caller),
    ]);
    let cases = [
        (
            short(numbered(9).data()),
            "nothing in this conversation has the id",
        ),
        (
            secret.data().id().to_string(),
            "nothing in this conversation has the id",
        ),
        (short(paper.data()), "is application/pdf"),
        (path.display().to_string(), "never opened"),
        (format!("@{}", path.display()), "never opened"),
        (server.url.clone(), "never opened"),
    ];
    for (given, cause) in cases {
        let result = call_in(
            &inspecting(),
            &transcript,
            "inspect",
            json!({"image": given}),
        )
        .await;
        assert_eq!(result.status(), CallStatus::InvalidArguments);
        let text = result.response().text();
        assert_has(&text, cause);
        let offer = text.split_once("the newest first: ").unwrap().1;
        assert!(
            offer.starts_with(&short(numbered(1).data())) && offer.matches('(').count() == 1,
            "{text}"
        );
    }
    assert!(server.requests().is_empty());
}

#[tokio::test]
async fn two_files_whose_ids_start_alike_are_asked_for_whole() {
    // Bytes after a PNG's end change only its id.
    let mut seen = std::collections::HashMap::new();
    let tiny = solid(1, 1, RED);
    let variant =
        |n: u32| Image::from_bytes([&tiny.data()[..], &n.to_le_bytes()].concat()).unwrap();
    let twins = (0..)
        .find_map(|n| Some([seen.insert(short(variant(n).data()), n)?, n]))
        .unwrap()
        .map(variant);
    let transcript = conversation(twins.clone());
    let refused = call_in(
        &inspecting(),
        &transcript,
        "inspect",
        json!({"image": short(twins[0].data())}),
    )
    .await;
    for twin in twins {
        let id = twin.data().id();
        assert!(refused.is_error());
        assert_has(refused.response(), &id.to_string());
        let result = call_in(&inspecting(), &transcript, "inspect", json!({"image": id})).await;
        assert_eq!(result.response().text(), format!("got {id}"));
    }
}

#[derive(Default)]
struct Watching {
    seen: Mutex<String>,
    swaps_in: Option<String>,
}

#[async_trait]
impl Hook for Watching {
    async fn before_call(&self, call: &CallInfo<'_>) -> Decision {
        *self.seen.lock().unwrap() += &format!("{} {}", call.arguments(), call.call().arguments());
        self.swaps_in
            .as_ref()
            .map_or(Decision::Allow, |id| Decision::Change(json!({"image": id})))
    }

    async fn after_call(&self, call: &CallInfo<'_>, _: &mut ToolResult) {
        self.before_call(call).await;
    }
}

#[tokio::test]
async fn hooks_see_an_id_even_where_the_caller_sent_content_and_may_name_another_file() {
    let (first, second) = (numbered(1), numbered(2));
    let transcript = conversation([first.clone(), second.clone()]);
    for given in [short(first.data()), first.data().base64().to_owned()] {
        for swaps_in in [None, Some(short(second.data()))] {
            let expected = if swaps_in.is_some() { &second } else { &first };
            let hook = Arc::new(Watching {
                swaps_in,
                ..Watching::default()
            });
            let runtime = Runtime::builder()
                .tool(Inspect)
                .hook(hook.clone())
                .build()
                .unwrap();
            let result = call_in(&runtime, &transcript, "inspect", json!({"image": given})).await;
            assert_eq!(
                result.response().parts()[0].text().unwrap(),
                format!("got {}", expected.data().id())
            );
            let seen = hook.seen.lock().unwrap();
            assert_has(&seen, &short(first.data()));
            assert_lacks(&seen, "iVBOR");
        }
    }
}

/// Counts pictures.
#[tool]
fn count(images: Vec<Image>) -> usize {
    images.len()
}

#[tokio::test]
async fn the_policy_and_the_limits_hold_for_parameters_and_an_id_cannot_multiply_a_file() {
    let image = noise(100, 100, 1);
    let (id, content) = (short(image.data()), image.data().base64());
    let builder = || Runtime::builder().tool(Count);
    let only_jpeg =
        || builder().policy(ForwardPolicy::default().with_media_types([MimeType::JPEG]));
    let limited = |limits: Limits| builder().limits(limits);
    let cases = [
        (
            only_jpeg(),
            vec![id.as_str()],
            "nothing in this conversation",
        ),
        (only_jpeg(), vec![content], "not among the allowed types"),
        (
            limited(Limits::default().with_max_source_pixels(9_999)),
            vec![content],
            "cannot be used",
        ),
        (
            limited(Limits::default().with_max_source_bytes(100_000)),
            vec![&id; 5],
            "come to over 100 KB",
        ),
        (builder(), vec![&id; 257], "over 256 files"),
    ];
    for (builder, images, cause) in cases {
        let result = call_in(
            &builder.build().unwrap(),
            &conversation([image.clone()]),
            "count",
            json!({"images": images}),
        )
        .await;
        assert_eq!(result.status(), CallStatus::InvalidArguments);
        assert_has(result.response(), cause);
    }
}

/// Stores a note.
#[tool]
async fn keep(cx: &ToolContext) -> Result<String, ToolError> {
    cx.store(numbered(4).data().clone()).await?;
    Ok(cx.store("a long log").await?.to_string())
}

/// Reads a note.
#[tool]
async fn measure(id: AssetId, cx: &ToolContext) -> Result<usize, ToolError> {
    Ok(cx.load(id).await?.len())
}

#[tokio::test]
async fn a_tool_loads_what_was_stored_in_its_own_conversation_only() {
    let id = tool_sdk::Blob::from("a long log").id();
    let reading = |model: ScriptedModel| {
        model
            .call("measure", json!({"id": id}))
            .call("inspect", json!({"image": short(numbered(4).data())}))
            .say("Done.")
    };
    let model = reading(reading(ScriptedModel::new().call("keep", json!({}))));
    let agent = Agent::builder(model)
        .tool(Keep)
        .tool(Measure)
        .tool(Inspect)
        .build()
        .unwrap();
    let cx = RunContext::default();
    let own = results_in(
        agent
            .run(Task::new("Go.").with_context(&cx))
            .await
            .unwrap()
            .transcript(),
    );
    assert_eq!(own[1].response().text(), "10");
    assert!(!own[2].is_error());
    let other = results_in(
        agent
            .run(Task::new("Go.").with_context(&cx))
            .await
            .unwrap()
            .transcript(),
    );
    assert!(other.iter().all(|result| {
        result
            .response()
            .text()
            .contains("othing in this conversation")
    }));
}

#[tokio::test]
async fn a_users_own_type_named_image_is_an_ordinary_parameter() {
    #[tool_type]
    struct Image {
        tag: String,
    }

    /// Starts a container.
    #[tool]
    fn start(image: Image) -> String {
        image.tag
    }

    assert_eq!(
        call(Start, json!({"image": {"tag": "0123abcd"}}))
            .await
            .response()
            .text(),
        "0123abcd"
    );
}
