//! Every API, plain and streamed, against every kind of result.

use serde_json::{Value, json};
use tool_sdk::{
    Agent, Event, Limits, Provider, Run, Task, ToolError, Transcript, Usage, Wire, tool_fn,
};

use crate::support::fake::{self, CLOUD_MODELS, MODELS, Turn, calls, say};
use crate::support::pictures::numbered;
use crate::support::process::check;
use crate::support::{assert_has, assert_lacks, camera, definition, returning};

fn shots(numbers: &[u32]) -> Turn {
    Turn {
        signature: Some("c2lnbmVk".into()),
        text: "Grüße 東京".into(),
        ..calls(numbers.iter().map(|n| ("shot", json!({"n": n}))))
    }
}

async fn drive(model: Provider, is_streamed: bool, transcript: &mut Transcript) -> Run {
    let crash = tool_fn(definition("crash"), async |_, _| {
        Err::<(), _>(ToolError::from("It crashed.").with_response(numbered(7)))
    });
    let limits = Limits::default()
        .with_max_images_in_view(2)
        .with_images_after_eviction(1);
    let agent = Agent::builder(model)
        .instructions("Be brief.")
        .tool(camera())
        .tool(crash)
        .tool(returning("mute", " "))
        .limits(limits)
        .build()
        .unwrap();
    let task = Task::new("Go.").with_transcript(transcript);
    if !is_streamed {
        return agent.run(task).await.unwrap();
    }
    let (mut stream, mut text) = (agent.stream(task), String::new());
    loop {
        match stream.next().await.unwrap().unwrap() {
            Event::Text(more) => text += &more,
            Event::ToolStart(_) => text.clear(),
            Event::Finished(run) => return Some(run).filter(|run| run.text() == text).unwrap(),
            _ => {}
        }
    }
}

/// Runs every case for `model`, and returns all the requests.
async fn cases(model: &str) -> Vec<Value> {
    let cases: [(&str, Vec<Turn>, &[u32], &str); 8] = [
        ("one image", vec![shots(&[1])], &[1], "Grüße 東京"),
        (
            "parallel images",
            vec![shots(&[1, 2, 3])],
            &[1, 2, 3],
            "Grüße 東京",
        ),
        (
            "error with an image",
            vec![calls([("crash", json!({})), ("shot", json!({"n": 1}))])],
            &[1, 7],
            "It crashed.",
        ),
        (
            "empty result",
            vec![calls([("mute", json!({}))])],
            &[],
            "no output",
        ),
        (
            "text-only model",
            vec![shots(&[1])],
            &[],
            "cannot see images",
        ),
        (
            "eviction",
            vec![shots(&[1]), shots(&[2]), shots(&[3])],
            &[3],
            "is out of view",
        ),
        (
            "invented tool",
            vec![calls([("no such.tool", json!({}))])],
            &[],
            "There is no tool",
        ),
        ("foreign transcript", vec![], &[1, 2], "Grüße 東京"),
    ];
    let mut bodies = Vec::new();
    for (case, turns, expected, words) in cases {
        let origins: Vec<_> = if case == "foreign transcript" {
            MODELS
                .iter()
                .filter(|other| **other != model)
                .map(Some)
                .collect()
        } else {
            vec![None]
        };
        for (origin, is_streamed) in origins
            .into_iter()
            .flat_map(|origin| [(origin, false), (origin, true)])
        {
            let mut transcript = Transcript::default();
            if let Some(origin) = origin {
                drive(
                    fake::model([shots(&[1, 2]), say("Seen.")])
                        .await
                        .provider(origin),
                    is_streamed,
                    &mut transcript,
                )
                .await;
            }
            let server = fake::model(turns.iter().cloned().chain([say("All done.")])).await;
            let wire = Wire::new(model)
                .unwrap()
                .map_capabilities(|known| known.with_vision(case != "text-only model"));
            let run = drive(
                server.builder(wire).build().unwrap(),
                is_streamed,
                &mut transcript,
            )
            .await;

            let (requests, last) = (turns.len() as u64 + 1, server.bodies().pop().unwrap());
            let mut sent = fake::images(&last);
            sent.sort_by_key(|image| (0..9).find(|n| numbered(*n) == *image));
            let place = format!("{model}, {case}, streamed: {is_streamed}");
            assert_eq!(
                sent,
                expected.iter().copied().map(numbered).collect::<Vec<_>>(),
                "{place}"
            );
            assert_eq!(
                (run.text().as_str(), run.usage().with_cached_input_tokens(0)),
                ("All done.", Usage::new(10 * requests, 5 * requests)),
                "{place}"
            );
            assert_has(&last, words);
            if origin.is_some() {
                assert_lacks(&last, "c2lnbmVk");
            }
            bodies.extend(server.bodies());
        }
    }
    bodies
}

#[tokio::test]
async fn every_api_delivers_every_kind_of_result() {
    for model in MODELS {
        assert_eq!(cases(model).await.len(), 42);
    }
}

#[tokio::test]
async fn every_cloud_delivers_every_kind_of_result() {
    for model in CLOUD_MODELS {
        assert_eq!(cases(model).await.len(), 44);
    }
}

#[tokio::test]
#[ignore = "needs the providers' Python SDKs"]
async fn the_checker_accepts_every_request_of_the_matrix() {
    for model in MODELS.into_iter().chain(CLOUD_MODELS) {
        check(model, &cases(model).await).await;
    }
}
