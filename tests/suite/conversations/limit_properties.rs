//! No conversation dies, over drawn endpoints and drawn runs.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::Config;
use serde_json::json;
use tool_sdk::{
    Agent, Capabilities, Content, Image, Limits, Message, Prompt, Reply, Runtime, Task, ToolError,
    ToolResponse, Transcript, tool_fn,
};

use crate::support::drawn::{block_on, config};
use crate::support::endpoint::{Endpoint, Limit, Rule, Visit, rule, tokens};
use crate::support::fake::{self, MODELS};
use crate::support::pictures::{RED, noise, numbered, solid};
use crate::support::{assert_paired, conversation, definition, page, push_turn, tireless, view};

const OPAQUE: (u16, &str) = (400, "Provider returned error");

fn worded(
    limit: impl Strategy<Value = Limit>,
    wordings: &'static [(u16, &'static str)],
) -> impl Strategy<Value = Rule> {
    (limit, select(wordings)).prop_map(|(limit, (status, words))| rule(limit, status, words))
}

fn hidden_limit() -> impl Strategy<Value = Rule> {
    prop_oneof![
        worded(
            (1..10_usize).prop_map(Limit::Images),
            &[
                (
                    400,
                    "At most $LIMIT image(s) may be provided in one request."
                ),
                (
                    400,
                    "Too many images were provided, we limit the number of images per conversation to $LIMIT"
                ),
                (422, "got $USED images, but the maximum is $LIMIT"),
                (400, "too many images"),
                OPAQUE,
            ]
        ),
        worded(
            (60_000..600_000_usize).prop_map(Limit::Bytes),
            &[
                (413, "Request Entity Too Large"),
                (413, ""),
                (400, "Request payload size exceeds the limit: $LIMIT bytes."),
                OPAQUE,
            ]
        ),
        worded(
            (4_000..40_000_usize).prop_map(Limit::Tokens),
            &[
                (400, "prompt is too long: $USED tokens > $LIMIT maximum"),
                (
                    400,
                    "The input token count ($USED) exceeds the maximum number of tokens allowed ($LIMIT)."
                ),
                (
                    400,
                    "request ($USED tokens) exceeds the available context size ($LIMIT tokens), try increasing it"
                ),
                (400, "This model's maximum context length is $LIMIT tokens."),
                (400, "Input is too long for requested model."),
                (500, "context length exceeded"),
                OPAQUE,
            ]
        ),
        worded(
            Just(Limit::NoVision),
            &[
                (404, "No endpoints found that support image input"),
                (500, "image input is not supported"),
                (400, "Invalid image."),
                OPAQUE,
            ]
        ),
        worded(
            Just(Limit::BadImage(speck())),
            &[(400, "Could not process image"), OPAQUE]
        ),
    ]
}

/// Faults that last for one request or two, with some good requests between them.
fn passing_faults() -> impl Strategy<Value = Rule> {
    let numbers = vec((4..12_usize, any::<bool>()), 1..4).prop_map(|faults| {
        let mut numbers: Vec<usize> = Vec::new();
        for (gap, lasts) in faults {
            let first = numbers.last().map_or(gap - 4, |last| last + gap);
            numbers.extend(first..=first + usize::from(lasts));
        }
        Limit::Passing(numbers)
    });
    worded(
        numbers,
        &[
            (413, "Request Entity Too Large"),
            (400, "the upstream returned an error"),
            (500, "context length exceeded"),
            OPAQUE,
        ],
    )
}

fn speck() -> Image {
    solid(1, 1, RED)
}

#[derive(Clone, Copy, Debug)]
enum Piece {
    Text(usize),
    Screenshot,
    Icons(u32),
    SameScreen,
    Empty,
}

/// A result's pieces, and whether it is an error.
type Planned = (Vec<Piece>, bool);

fn turns() -> impl Strategy<Value = Vec<Vec<Planned>>> {
    let piece = prop_oneof![
        4 => select(&[30, 700, 3_000, 3_000, 20_000, 150_000][..]).prop_map(Piece::Text),
        4 => Just(Piece::Screenshot),
        1 => select(&[2, 3, 14][..]).prop_map(Piece::Icons),
        1 => Just(Piece::SameScreen),
        1 => Just(Piece::Empty),
    ];
    let result = (vec(piece, 0..3), prop::bool::weighted(0.1));
    vec(
        prop_oneof![3 => vec(result.clone(), 1), 1 => vec(result, 2..4)],
        1..20,
    )
}

/// Every result starts with its number, and every screenshot has a size of its own.
fn returned(turns: &[Vec<Planned>]) -> Vec<Vec<ToolResponse>> {
    let mut serial = 0;
    let mut respond = |pieces: &[Piece]| {
        serial += 1;
        let mut response = ToolResponse::builder().text(format!("Result {serial}."));
        for (index, piece) in (0..).zip(pieces) {
            response = match *piece {
                Piece::Text(bytes) => response.text(page(serial, bytes)),
                Piece::Screenshot => response.image(noise(70 + serial, 70 + index, serial.into())),
                Piece::Icons(count) => (0..count).fold(response, |response, n| {
                    response.image(numbered(serial * 40 + index * 20 + n))
                }),
                Piece::SameScreen => response.image(noise(60, 60, 0)),
                Piece::Empty => response.part(Content::Image {
                    data: Vec::new().into(),
                    mime_type: "image/png".into(),
                }),
            };
        }
        response.build()
    };
    turns
        .iter()
        .map(|turn| turn.iter().map(|(pieces, _)| respond(pieces)).collect())
        .collect()
}

fn outcome(response: &ToolResponse, is_error: bool) -> Result<ToolResponse, ToolError> {
    if is_error {
        Err(ToolError::from("It failed.").with_response(response.clone()))
    } else {
        Ok(response.clone())
    }
}

/// As it is, encoded anew at its size, or shrunk and labelled.
fn shows(visit: &Visit, image: &Image) -> bool {
    let is_it = |sent: &Image| {
        sent == image || (sent.dimensions() == image.dimensions() && image.data().len() > 1000)
    };
    visit.images().iter().any(is_it)
        || visit.body.to_string().contains(&format!(
            "[Image {}: the original",
            crate::support::short(image.data())
        ))
}

fn most_refusals(rule: &Rule) -> usize {
    match (rule.body.contains("$LIMIT"), &rule.limit) {
        // The count for other text may differ from that for the text which was refused.
        (true, Limit::Tokens(_)) => 3,
        (true, _) => 2,
        (false, _) => 5,
    }
}

fn script(turns: &[Vec<Planned>]) -> Vec<fake::Turn> {
    let calls =
        |turn: usize| (0..turns[turn].len()).map(move |n| ("play", json!({"turn": turn, "n": n})));
    (0..turns.len())
        .map(|turn| fake::calls(calls(turn)))
        .collect()
}

fn playing(endpoint: &Endpoint, turns: &[Vec<Planned>], responses: &[Vec<ToolResponse>]) -> Agent {
    let (plan, results) = (turns.to_vec(), responses.to_vec());
    let play = tool_fn(definition("play"), move |at, _| {
        let [turn, n] = ["turn", "n"].map(|key| at[key].as_u64().unwrap() as usize);
        std::future::ready(outcome(&results[turn][n], plan[turn][n].1))
    });
    tireless(endpoint.clone()).tool(play).build().unwrap()
}

proptest! {
    #![proptest_config(Config { cases: config().cases / 4, ..config() })]

    #[test]
    fn any_run_finishes_on_an_endpoint_with_any_hidden_limit(
        rule in hidden_limit(),
        bytes_per_token in 2.5..5.0,
        model in select(&MODELS[..]),
        turns in turns(),
        speck_at: prop::sample::Index,
    ) {
        let mut responses = returned(&turns);
        if let Limit::BadImage(bad) = &rule.limit {
            speck_at.get_mut(&mut responses)[0].parts_mut().insert(1, bad.clone().into());
        }
        let endpoint = Endpoint::new(model, [rule.clone()], script(&turns)).with_bytes_per_token(bytes_per_token);
        let run = block_on(playing(&endpoint, &turns, &responses).run("Go."));
        prop_assert_eq!(run.map(|run| run.text()).map_err(|error| error.to_string()), Ok("Done.".into()));

        let accepted = endpoint.turns();
        prop_assert_eq!(accepted.len(), turns.len() + 1);
        for (turn, (visit, results)) in accepted[1..].iter().zip(&responses).enumerate() {
            let body = visit.body.to_string();
            prop_assert!(body.contains("Go.") && !body.contains(r#""text":"""#));
            for result in results {
                prop_assert!(body.contains(result.text().lines().next().unwrap()), "turn {} lacks a result", turn);
            }
            let newest = results.iter().flat_map(ToolResponse::images).rfind(|image| *image != speck());
            if let Some(newest) = newest.filter(|_| !matches!(rule.limit, Limit::NoVision)) {
                prop_assert!(shows(visit, &newest), "turn {} lacks its newest image", turn);
            }
        }
        prop_assert!(endpoint.refusals() <= most_refusals(&rule), "{} refusals", endpoint.refusals());
    }

    #[test]
    fn passing_faults_end_no_run_and_no_guess_outlives_its_cause(
        hidden in prop::option::of(hidden_limit()),
        faults in passing_faults(),
        model in select(&MODELS[..]),
        turns in turns(),
    ) {
        let responses = returned(&turns);
        let endpoint = Endpoint::new(model, [faults].into_iter().chain(hidden.clone()), script(&turns));
        let run = block_on(playing(&endpoint, &turns, &responses).run("Go.")).map_err(|error| TestCaseError::fail(error.to_string()))?;
        prop_assert_eq!(endpoint.turns().len(), turns.len() + 1);

        if hidden.is_some_and(|rule| rule.body.contains("$LIMIT")) {
            return Ok(());
        }
        // The endpoint is mended. Each new run then tries one guess again.
        let ask = |transcript: &mut Transcript, prompt: Prompt| {
            let mended = Endpoint::new(model, [], []);
            block_on(playing(&mended, &[], &[]).run(Task::new(prompt).with_transcript(transcript))).unwrap();
            mended.visits().remove(0).body
        };
        let mut transcript = run.into_transcript();
        (0..8).for_each(|_| _ = ask(&mut transcript, "Well?".into()));
        let mut untaught = transcript.clone();
        untaught.forget_learned_limits();
        let large = (0..10).map(|n| noise(90, 90, 1000 + n)).fold(Prompt::from(page(0, 100_000)), Prompt::with);
        prop_assert!(ask(&mut transcript, large.clone()) == ask(&mut untaught, large));
    }

    #[test]
    fn a_view_keeps_to_a_known_window_and_neither_recording_nor_saving_changes_it(
        window in 3_000..20_000_usize,
        max_bytes in 50_000..400_000_usize,
        turns in turns(),
        prompts in vec((any::<prop::sample::Index>(), select(&[10, 2_000, 90_000][..])), 0..3),
    ) {
        let model = Capabilities::default().with_context_tokens(Some(window)).with_max_request_bytes(max_bytes).with_max_images(9);
        let runtime = Runtime::builder().limits(Limits::default().with_max_images_in_view(5)).recall(true).build().unwrap();
        let wire = tool_sdk::Wire::new("openai-chat/x").unwrap();
        let (mut plain, mut recorded) = (conversation::<&str>([]), conversation::<&str>([]));
        for (index, (turn, responses)) in turns.iter().zip(returned(&turns)).enumerate() {
            for transcript in [&mut plain, &mut recorded] {
                push_turn(transcript, responses.iter().zip(turn).map(|(response, planned)| outcome(response, planned.1)).collect());
                for (_, bytes) in prompts.iter().filter(|(at, _)| at.index(turns.len()) == index) {
                    transcript.push(Message::from(Reply::default().with_text("So.")));
                    transcript.push(Prompt::from(page(0, *bytes)));
                }
            }
            let (expected, actual) = (block_on(view(&runtime, &plain, &model)), block_on(view(&runtime, &recorded, &model)));
            prop_assert!(expected.messages() == actual.messages(), "the views differ at turn {}", index);
            assert_paired(actual.messages());
            let body = crate::support::encode(&wire, &tool_sdk::ModelRequest::new(actual.messages()));
            prop_assert!(tokens(&body, 4.0) <= window && body.to_string().len() <= max_bytes && fake::images(&body).len() <= 9);
            actual.record_in(&mut recorded).unwrap();
            recorded = serde_json::from_str::<Transcript>(&serde_json::to_string(&recorded).unwrap()).unwrap();
        }
    }
}
