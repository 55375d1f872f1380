//! The promises, over generated input. `PROPTEST_CASES` asks for more cases.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex};

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::{Index, select};

use serde_json::{Value, json};
use tool_sdk::runtime::Outcome;
use tool_sdk::{
    Agent, Audience, Capabilities, Content, Error, Image, Limits, Message, Model, ModelRequest,
    Part, Prompt, Reply, Report, Resource, RunContext, Task, ToolCall, ToolError, ToolResponse,
    Transcript, Wire, async_trait, tool_fn,
};

use crate::support::decode_in_pieces;
use crate::support::drawn::{block_on, config};
use crate::support::fake::{self, MODELS};
use crate::support::files::{book, hum};
use crate::support::pictures::{noise, numbered, solid};
use crate::support::tools::{echo, schema};
use crate::support::{
    assert_paired, call_text, conversation, definition, encode, push_turn, results_in, stock,
    text_in, view,
};

fn text() -> impl Strategy<Value = String> {
    prop_oneof![
        vec(any::<char>(), 0..20).prop_map(String::from_iter),
        vec(
            select(
                &[
                    "\"", "\\", "\n", "\r", "data: ", "[DONE]", "<", "&", "</pre>", "{", "[", ",",
                    " ", "\0", "東"
                ][..]
            ),
            0..8
        )
        .prop_map(|pieces| pieces.concat()),
    ]
}

static PICTURES: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    let whole = [
        noise(40, 40, 1),
        noise(80, 70, 2),
        solid(10, 300, [1, 2, 3]),
        Image::from_rgba(1, 1, &[9; 4]).unwrap(),
    ];
    let files = whole
        .into_iter()
        .chain((0..12).map(numbered))
        .map(|image| image.data().to_vec());
    files
        .chain([
            Vec::new(),
            b"<html>".to_vec(),
            noise(40, 40, 3).data()[..900].to_vec(),
        ])
        .collect()
});

fn part() -> impl Strategy<Value = Part> {
    let content = prop_oneof![
        2 => text().prop_map(Content::Text),
        1 => Just(Content::Text("long ".repeat(300))),
        6 => select(&PICTURES[..]).prop_map(|bytes| Content::Image { data: bytes.into(), mime_type: "image/gif".into() }),
        1 => (0..3_u32, 1..4_u32).prop_map(|(name, pages)| book(name, pages).into()),
        1 => (20..700_usize).prop_map(|length| Resource::from_bytes("test://b", &book(9, 2).data()[..length]).into()),
        1 => (0..3_u8, select(&[10, 900, 9000][..])).prop_map(|(level, length)| hum(level, length).into()),
        1 => Just(Content::Audio { data: PICTURES[0].clone().into(), mime_type: "audio/wav".into() }),
        1 => select(&PICTURES[..]).prop_map(|bytes| Resource::from_bytes("test://a", bytes).with_mime_type("image/png").into()),
    ];
    (
        content,
        select(
            &[
                Audience::Both,
                Audience::Both,
                Audience::Model,
                Audience::Caller,
            ][..],
        ),
    )
        .prop_map(|(content, audience)| Part::new(content, audience))
}

/// A result's parts, and whether it is an error.
type Planned = (Vec<Part>, bool);

fn turns() -> impl Strategy<Value = Vec<Vec<Planned>>> {
    vec(
        vec((vec(part(), 0..4), prop::bool::weighted(0.2)), 1..4),
        0..7,
    )
}

fn outcome((parts, is_error): &Planned) -> Result<ToolResponse, ToolError> {
    let response = parts.iter().cloned().collect::<ToolResponse>();
    if *is_error {
        Err(ToolError::from("").with_response(response))
    } else {
        Ok(response)
    }
}

fn is_media(part: &Part) -> bool {
    !matches!(part.content(), Content::Text(_))
}

fn is_delivered(delivery: &tool_sdk::Delivery) -> bool {
    matches!(
        delivery.outcome(),
        Outcome::Unchanged | Outcome::Fitted | Outcome::Tiled
    )
}

/// Cancels the run at its `n`th step, where both a request and a call are steps.
struct Fuse(AtomicUsize, RunContext);

impl Fuse {
    async fn step(&self) {
        if self.0.fetch_sub(1, Ordering::SeqCst) == 0 {
            self.1.cancel();
        }
        tokio::task::yield_now().await;
    }
}

struct Player {
    wire: Wire,
    calls_per_turn: Vec<usize>,
    requests: Mutex<Vec<ModelRequest>>,
    fuse: Arc<Fuse>,
}

#[async_trait]
impl Model for Player {
    fn name(&self) -> &str {
        self.wire.name()
    }

    fn capabilities(&self) -> Capabilities {
        self.wire.capabilities()
    }

    async fn complete(&self, request: &ModelRequest) -> Result<Reply, Error> {
        self.requests.lock().unwrap().push(request.clone());
        self.fuse.step().await;
        let turn = request
            .messages()
            .iter()
            .filter(|message| matches!(message, Message::Results(_)))
            .count();
        let calls = (0..self.calls_per_turn.get(turn).copied().unwrap_or(0)).map(|n| {
            ToolCall::new(
                format!("c{n}"),
                "play",
                json!({"turn": turn, "n": n}).to_string(),
            )
        });
        Ok(calls.fold(Reply::default().with_text("So."), Reply::with_call))
    }
}

fn assert_no_payload_as_text(value: &Value) {
    match value {
        Value::Array(items) => items.iter().for_each(assert_no_payload_as_text),
        Value::Object(fields) => fields
            .iter()
            .filter(|(key, _)| *key != "images")
            .filter(|(key, value)| {
                !(value.is_string()
                    && ["data", "url", "image_url", "file_data", "audio_url"]
                        .contains(&key.as_str()))
            })
            .for_each(|(_, value)| assert_no_payload_as_text(value)),
        other => assert!(
            ["iVBOR", "JVBER", "UklGR"]
                .iter()
                .all(|start| !other.to_string().contains(start))
        ),
    }
}

fn small(known: Capabilities) -> Capabilities {
    known
        .with_max_image_side(64)
        .with_max_image_bytes(4000)
        .with_max_images(9)
        .with_max_request_bytes(60_000)
}

fn limits() -> Limits {
    Limits::default()
        .with_max_images_in_view(5)
        .with_images_after_eviction(2)
        .with_max_text_bytes(400)
        .with_max_result_images(3)
}

fn arguments() -> impl Strategy<Value = Value> {
    let key = || {
        select(
            &[
                "depth", "Depth", "ratio", "dry_run", "dryRun", "name", "either", "mode", "limit",
                "clear", "points", "point", "labels", "x", "X",
            ][..],
        )
        .prop_map(String::from)
    };
    let word = select(
        &[
            "1",
            "2.0",
            "true",
            "null",
            "FAST",
            "fast",
            "[]",
            "{\"x\": \"1\"}",
            "1e3",
            "abc",
        ][..],
    )
    .prop_map(Value::from);
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        (-3..3).prop_map(Value::from),
        select(&[2.0, 0.5, 1e300][..]).prop_map(Value::from),
        word
    ];
    let object = move |inner| btree_map(key(), inner, 0..3).prop_map(Value::from_iter);
    object(
        leaf.prop_recursive(2, 6, 2, move |inner| {
            prop_oneof![
                vec(inner.clone(), 0..2).prop_map(Value::from),
                object(inner)
            ]
        })
        .boxed(),
    )
}

fn valid_arguments() -> impl Strategy<Value = Value> {
    (any::<i64>(), -1e9..1e9, text(), text(), vec(any::<i32>(), 0..3), btree_map(text(), any::<u64>(), 0..3)).prop_map(|(depth, ratio, name, either, xs, labels)| {
        let points: Vec<_> = xs.iter().map(|x| json!({"x": x})).collect();
        json!({"depth": depth, "ratio": ratio, "name": name, "either": either, "points": points, "labels": labels, "clear": null, "mode": "A"})
    })
}

fn repaired(arguments: &Value) -> Option<Value> {
    static ECHO: LazyLock<tool_sdk::Runtime> = LazyLock::new(echo);
    let result = block_on(call_text(&ECHO, "echo", &arguments.to_string()));
    (!result.is_error()).then(|| serde_json::from_str(&result.response().text()).unwrap())
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn no_sequence_of_results_and_no_cancellation_breaks_a_conversation(turns in turns(), model in select(&MODELS[..]), has_vision in prop::bool::weighted(0.9), takes_files: bool, cancel_at in 0..30_usize) {
        let wire = Wire::new(model).unwrap().map_capabilities(|known| small(known).with_vision(has_vision).with_documents(takes_files).with_audio(takes_files));
        let fuse = Arc::new(Fuse(cancel_at.into(), RunContext::default()));
        let player = Arc::new(Player { wire: wire.clone(), calls_per_turn: turns.iter().map(Vec::len).collect(), requests: Mutex::default(), fuse: fuse.clone() });
        let (plan, cx) = (turns.clone(), fuse.1.clone());
        let play = tool_fn(definition("play"), move |at, _| {
            let (fuse, outcome) = (fuse.clone(), outcome(&plan[at["turn"].as_u64().unwrap() as usize][at["n"].as_u64().unwrap() as usize]));
            async move { fuse.step().await; outcome }
        });
        let agent = Agent::builder(player.clone()).tool(play).limits(limits()).build().unwrap();
        let mut transcript = Transcript::default();
        let first = block_on(agent.run(Task::new("Go.").with_transcript(&mut transcript).with_context(&cx)));
        assert_paired(&transcript);
        let run = first.or_else(|_| block_on(agent.run(Task::resume(&mut transcript)))).unwrap();

        for request in player.requests.lock().unwrap().iter() {
            assert_paired(request.messages());
            let body = encode(&wire, request);
            assert_no_payload_as_text(&body);
            let images = fake::images(&body);
            prop_assert!(images.len() <= 9 * usize::from(has_vision) && body.to_string().len() <= 60_000);
            for image in images {
                let (width, height) = crate::support::pictures::pixels(&image).dimensions();
                prop_assert!(width.max(height) <= 64 && image.data().len() <= 4000);
            }
        }

        let results = results_in(&transcript);
        let answered = turns.iter().flatten().zip(&results).filter(|(_, result)| result.status() != tool_sdk::CallStatus::Cancelled);
        let pictures: Vec<&Part> = answered.flat_map(|((parts, _), _)| parts).filter(|part| is_media(part)).collect();
        let for_model: Vec<_> = run.model_deliveries().iter().filter(|delivery| delivery.outcome() != Outcome::Cut).collect();
        prop_assert_eq!((for_model.len(), run.caller_deliveries().len()), (pictures.len(), pictures.len()));
        for ((picture, to_model), to_caller) in pictures.iter().zip(&for_model).zip(run.caller_deliveries()) {
            assert!(if is_delivered(to_model) { picture.audience() != Audience::Caller } else { to_model.sent().is_empty() && !to_model.reason().is_empty() });
            assert!(if to_caller.outcome() == Outcome::Unchanged { picture.audience() != Audience::Model } else { !to_caller.reason().is_empty() });
        }
        let last = player.requests.lock().unwrap().pop().unwrap();
        prop_assert_eq!(last.images().len(), for_model.iter().map(|delivery| delivery.sent().len()).sum::<usize>());
        let as_files = for_model.iter().filter(|delivery| delivery.outcome() == Outcome::Unchanged && delivery.sent().is_empty());
        prop_assert_eq!(last.documents().len() + last.audio().len(), as_files.count());
        let notes = text_in(last.messages());
        let noted = ["is not shown", "is out of view", "is missing here", "is identical to"].iter().map(|note| notes.matches(note).count()).sum::<usize>();
        prop_assert_eq!(noted, for_model.iter().filter(|delivery| !is_delivered(delivery)).count());
        prop_assert_eq!(run.response().parts().iter().filter(|part| is_media(part)).count(), run.caller_deliveries().iter().filter(|delivery| delivery.outcome() == Outcome::Unchanged).count());
    }

    #[test]
    fn neither_recording_nor_saving_changes_a_later_view(turns in turns(), takes_files: bool) {
        let (runtime, model) = (tool_sdk::Runtime::builder().limits(limits()).build().unwrap(), small(Capabilities::default().with_documents(takes_files).with_audio(takes_files)));
        let (mut plain, mut recorded) = (conversation::<&str>([]), conversation::<&str>([]));
        for turn in &turns {
            push_turn(&mut plain, turn.iter().map(outcome).collect());
            push_turn(&mut recorded, turn.iter().map(outcome).collect());
            let (expected, actual) = (block_on(view(&runtime, &plain, &model)), block_on(view(&runtime, &recorded, &model)));
            prop_assert_eq!(expected.messages(), actual.messages());
            actual.record_in(&mut recorded).unwrap();
            let reloaded: Transcript = serde_json::from_str(&serde_json::to_string(&recorded).unwrap()).unwrap();
            prop_assert_eq!((&reloaded, json!(reloaded)), (&recorded, json!(recorded)));
            recorded = reloaded;
        }
    }

    #[test]
    fn valid_arguments_pass_unchanged(arguments in valid_arguments()) {
        prop_assert_eq!(repaired(&arguments), Some(arguments));
    }

    #[test]
    fn what_is_accepted_satisfies_the_schema_and_needs_no_second_repair(batch in vec(arguments(), 8)) {
        let validator = jsonschema::validator_for(&schema()).unwrap();
        for accepted in batch.iter().filter_map(repaired) {
            prop_assert!(validator.is_valid(&accepted));
            prop_assert_eq!(repaired(&accepted), Some(accepted));
        }
    }

    #[test]
    fn content_survives_a_round_trip(parts in vec(part(), 0..5)) {
        let response = ToolResponse::from_iter(parts);
        prop_assert_eq!(serde_json::from_str::<ToolResponse>(&json!(response).to_string()).unwrap(), response);
    }

    #[test]
    fn a_stream_cut_anywhere_gives_the_same_reply_as_the_plain_body(model in select(&MODELS[..]), words in text(), cuts in vec(any::<Index>(), 0..9), is_crlf: bool) {
        let (wire, request) = (Wire::new(model).unwrap(), ModelRequest::new(&[Prompt::from("Go.").into()]));
        let turn = fake::Turn { text: words.clone(), signature: Some("c2ln".into()), ..fake::calls([("f", json!({"a": words})), ("g", json!({}))]) };
        let [plain, stream] = [false, true].map(|is_streamed| fake::respond(wire.encode(&request).unwrap().path(), is_streamed, 0, &turn).body);
        let stream = if is_crlf { stream.replace('\n', "\r\n") } else { stream };
        let mut edges: Vec<usize> = cuts.iter().map(|cut| cut.index(stream.len())).chain([0, stream.len()]).collect();
        edges.sort_unstable();
        let reply = decode_in_pieces(&wire, &request, edges.windows(2).map(|edge| &stream.as_bytes()[edge[0]..edge[1]])).unwrap();
        prop_assert_eq!(reply.text(), words);
        prop_assert_eq!(reply, wire.decode(&request, 200, plain.as_bytes()).unwrap());
    }

    #[test]
    fn any_text_stays_text_in_json_html_and_headers(model in select(&MODELS[..]), words in text()) {
        let wire = Wire::new(model).unwrap();
        let with = |words: &str| {
            let call = ToolCall::new("c", "f", json!({"a": words}).to_string());
            let result = tool_sdk::ToolResult::new(&call, Ok(words.into()));
            Transcript::from_iter::<[Message; 3]>([Prompt::from(words).with(numbered(1)).into(), Reply::default().with_text(words).with_call(call).into(), vec![result].into()])
        };
        let (odd, plain) = (with(&format!("x{words}")), with("x"));
        let body = |transcript: &Transcript| encode(&wire, &ModelRequest::new(block_on(view(&stock(), transcript, wire.capabilities())).messages()));
        prop_assert_eq!(skeleton(&body(&odd)), skeleton(&body(&plain)));
        assert!(body(&odd).to_string().matches(&json!(format!("x{words}")).to_string()).count() >= 3);

        let tags = |transcript: &Transcript| block_on(Report::new(transcript).to_html()).matches(['<', '>', '"']).count();
        prop_assert_eq!(tags(&odd), tags(&plain));
        let built = tool_sdk::Provider::builder(wire).base_url("http://127.0.0.1:1").header("x-note", format!("a{words}b")).build();
        prop_assert!(built.is_err() || !words.contains(['\r', '\n', '\0']));
    }
}

/// The value with every string emptied.
fn skeleton(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(skeleton).collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(key, value)| (key.clone(), skeleton(value)))
            .collect(),
        Value::String(_) => json!(""),
        other => other.clone(),
    }
}
