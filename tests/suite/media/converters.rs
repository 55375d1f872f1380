use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::json;
use tokio::process::Command;
use tool_sdk::runtime::Outcome;
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{
    Agent, Audience, Converter, Describer, Limits, MimeType, Part, Reply, Resource, RunContext,
    Task, ToolError, ToolResponse, Transcript, Usage, async_trait,
};

use super::{fetching, takes_all};
use crate::support::files::{book, hum};
use crate::support::pictures::{BLUE, RED, is_near, numbered, pixels};
use crate::support::process::{example, succeed, with_models_at};
use crate::support::{assert_has, assert_lacks, fake, finishes, native, results_in, text_in};

/// Counts its calls. `None` hangs.
struct Any(AtomicUsize, fn() -> Option<Result<ToolResponse, ToolError>>);

#[async_trait]
impl Converter for Any {
    fn accepts(&self, _: &MimeType) -> bool {
        true
    }

    async fn convert(&self, _: &tool_sdk::File, _: &RunContext) -> Result<ToolResponse, ToolError> {
        self.0.fetch_add(1, Ordering::SeqCst);
        match self.1() {
            Some(outcome) => outcome,
            None => std::future::pending().await,
        }
    }
}

fn converter(convert: fn() -> Option<Result<ToolResponse, ToolError>>) -> Arc<Any> {
    Arc::new(Any(0.into(), convert))
}

fn odd_file() -> Resource {
    Resource::from_bytes("x://plan.dwg", b"AC1032\0\0\xFF").with_mime_type("application/acad")
}

#[tokio::test]
async fn a_converters_parts_take_the_files_place_once_and_are_saved() {
    let any = converter(|| {
        Some(Ok(ToolResponse::builder()
            .text("A plan:")
            .document(book(1, 1))
            .build()))
    });
    let response = ToolResponse::builder()
        .text("Before.")
        .part(odd_file())
        .text("After.")
        .build();
    let (agent, model) = fetching(response.clone(), native(), &[("fetch", json!({}))]);
    let run = agent
        .converter(any.clone())
        .build()
        .unwrap()
        .run("Go.")
        .await
        .unwrap();
    let seen = text_in(model.requests()[1].messages());
    let places = [
        "Before.",
        "It was converted",
        "A plan:",
        "Leaf 1 of",
        "After.",
    ]
    .map(|words| seen.find(words).unwrap());
    assert!(places.is_sorted(), "{seen}");
    assert_eq!(run.model_deliveries()[0].outcome(), Outcome::Converted);
    assert_eq!(results_in(run.transcript())[0].response(), &response);
    assert_eq!(run.response().parts()[1..], [odd_file().into()]);

    let mut saved: Transcript = serde_json::from_value(json!(run.transcript())).unwrap();
    let later = ScriptedModel::new().say("Again.");
    let agent = Agent::builder(later.clone())
        .converter(any.clone())
        .build()
        .unwrap();
    agent
        .run(Task::new("And?").with_transcript(&mut saved))
        .await
        .unwrap();
    assert!(
        later.requests()[0]
            .messages()
            .starts_with(model.requests()[2].messages())
    );
    assert_eq!(any.0.load(Ordering::SeqCst), 1);
}

#[tokio::test]
async fn a_converter_never_gets_a_picture_or_a_sound_that_the_model_takes_or_a_file_that_it_may_not_have()
 {
    let any = converter(|| Some(Ok("Converted.".into())));
    let parts = [
        numbered(1).into(),
        hum(1, 10).into(),
        Part::new(odd_file(), Audience::Caller),
    ];
    fetching(ToolResponse::from_iter(parts), takes_all(), &[])
        .0
        .converter(any.clone())
        .build()
        .unwrap()
        .run("Go.")
        .await
        .unwrap();
    assert_eq!(any.0.load(Ordering::SeqCst), 0);
}

#[tokio::test]
async fn a_converter_that_fails_hangs_or_panics_gives_a_note_and_is_not_asked_again_in_that_run() {
    let faults = [
        (
            converter(|| Some(Err(ToolError::from("hunter2").masked("No licence.")))),
            "converting it failed: No licence",
        ),
        (converter(|| None), "converter_timeout"),
        (converter(|| panic!("hunter2")), "internal error"),
        (converter(|| Some(Ok(odd_file().into()))), "gave nothing"),
    ];
    for (any, cause) in faults {
        let (agent, model) = fetching(odd_file(), native(), &[("unknown", json!({}))]);
        let agent = agent
            .converter(any.clone())
            .limits(Limits::default().with_converter_timeout(Duration::from_millis(20)));
        finishes(agent.build().unwrap().run("Go.")).await.unwrap();
        let requests = model.requests();
        assert!(requests[2].messages().starts_with(requests[1].messages()));
        assert_has(text_in(requests[2].messages()), cause);
        assert_lacks(text_in(requests[2].messages()), "hunter2");
        assert_eq!(any.0.load(Ordering::SeqCst), 1);
    }
}

#[tokio::test]
async fn a_converter_whose_output_always_needs_converting_comes_to_an_end() {
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    let any = converter(|| Some(Ok(hum(NEXT.fetch_add(1, Ordering::SeqCst) as u8, 10).into())));
    finishes(
        fetching(odd_file(), native(), &[])
            .0
            .converter(any.clone())
            .build()
            .unwrap()
            .run("Go."),
    )
    .await
    .unwrap();
    assert_eq!(any.0.load(Ordering::SeqCst), 2);
}

#[tokio::test]
async fn a_second_model_describes_an_image_and_transcribes_a_sound() {
    let answer = |text: &str| {
        Reply::default()
            .with_text(text)
            .with_usage(Usage::new(100, 5))
    };
    let (eyes, ears) = (
        ScriptedModel::new().reply(answer("A square.")),
        ScriptedModel::new().reply(answer("Hello there.")),
    );
    let ears = ears.with_capabilities(takes_all().with_vision(false));
    let cut_off = tool_sdk::Image::from_bytes(&numbered(2).data()[..60]).unwrap();
    let response = ToolResponse::builder()
        .image(numbered(1))
        .audio(hum(1, 10))
        .image(cut_off)
        .build();
    let (agent, model) = fetching(response, native().with_vision(false), &[]);
    let agent = agent
        .converter(Describer::new(ears.clone()))
        .converter(Describer::new(eyes.clone()).with_prompt("What shape?"));
    let run = agent.build().unwrap().run("Go.").await.unwrap();
    for wanted in [
        "A square.",
        "Hello there.",
        "could not be given it either: the file is cut off",
    ] {
        assert_has(text_in(model.requests()[1].messages()), wanted);
    }
    assert_eq!(
        (
            eyes.requests().len(),
            eyes.requests()[0].images(),
            ears.requests()[0].audio()
        ),
        (1, vec![numbered(1)], vec![hum(1, 10)])
    );
    assert_has(text_in(eyes.requests()[0].messages()), "What shape?");
    assert_eq!(run.usage().input_tokens(), 200);
}

#[tokio::test]
#[ignore = "needs ffmpeg; see .ci/install"]
async fn the_video_example_shows_a_model_frames_from_start_to_end() {
    let folder = tempfile::tempdir().unwrap();
    let arguments = "-v error -f lavfi -i color=red:64x48:d=2 -f lavfi -i color=blue:64x48:d=2 -filter_complex concat=n=2 clip.mp4";
    succeed(
        Command::new("ffmpeg")
            .args(arguments.split(' '))
            .current_dir(&folder),
    )
    .await;
    let endpoint = crate::support::endpoint::Endpoint::new("anthropic/x", [], []);
    let server = endpoint.serve().await;
    let mut video = with_models_at(example("video"), &server.url);
    let output = succeed(
        video
            .args(["--model", "anthropic/x", "clip.mp4", "What happens?"])
            .current_dir(&folder),
    )
    .await;
    assert_has(output.stderr, "video/mp4");
    let body = &endpoint.turns()[0].body;
    assert_has(body, "At 3.75 s:");
    let frames = fake::images(body);
    assert!(
        is_near(&pixels(&frames[0])[(9, 9)], RED)
            && is_near(&pixels(frames.last().unwrap())[(9, 9)], BLUE)
    );
}
