//! What an endpoint takes is learned from its refusals.

use serde_json::json;
use tool_sdk::runtime::Outcome;
use tool_sdk::{Agent, ErrorKind, Image, Run, Task, ToolResponse, Transcript};

use crate::support::endpoint::{Endpoint, Limit, Rule, each, rule};
use crate::support::pictures::{RED, noise, numbered, solid};
use crate::support::server::{Answer, Server};
use crate::support::{assert_has, assert_lacks, camera, fake, making, page, tireless};

const LOCAL: &str = "openai-chat/local";
const OPAQUE: &str = "Provider returned error";
/// For a limit that is not stated: the request, the same again, and the guess's tests after 4 and 16 more turns.
const TO_GUESS_AND_CONFIRM: usize = 4;

fn screenshot(n: u32) -> Image {
    noise(120, 120, n.into())
}

async fn over_http(endpoint: &Endpoint, tool: impl tool_sdk::Tool + 'static) -> Run {
    let server = endpoint.serve().await;
    tireless(server.provider(LOCAL))
        .tool(tool)
        .build()
        .unwrap()
        .run("Go.")
        .await
        .unwrap()
}

#[track_caller]
fn assert_saw_each(endpoint: &Endpoint, expected: impl IntoIterator<Item = Image>) {
    let newest: Vec<_> = endpoint.turns()[1..]
        .iter()
        .map(|turn| turn.images().pop())
        .collect();
    assert_eq!(newest, expected.into_iter().map(Some).collect::<Vec<_>>());
}

fn outcomes(run: &Run) -> Vec<Outcome> {
    run.model_deliveries()
        .iter()
        .map(|delivery| delivery.outcome())
        .collect()
}

fn four_images() -> Rule {
    rule(
        Limit::Images(4),
        400,
        "this server takes up to $LIMIT image(s) in a prompt",
    )
}

#[tokio::test]
async fn past_a_cap_on_images_the_oldest_leave_and_the_cap_is_remembered() {
    let endpoint = Endpoint::new(LOCAL, [four_images()], each("shot", 1..=30));
    let run = over_http(&endpoint, camera()).await;
    assert_saw_each(&endpoint, (1..=30).map(numbered));
    assert_eq!(endpoint.refusals(), 1);
    assert_has(run.model_deliveries()[0].reason(), "at most 4 images");
}

#[tokio::test]
async fn behind_a_gateways_413_the_oldest_leave() {
    let page = "<html><head><title>413 Request Entity Too Large</title></head></html>".to_owned();
    let gateway = Rule {
        limit: Limit::Bytes(300_000),
        status: 413,
        body: page,
    };
    let endpoint = Endpoint::new(LOCAL, [gateway], each("shot", 1..=30));
    over_http(&endpoint, making("shot", screenshot)).await;
    assert_saw_each(&endpoint, (1..=30).map(screenshot));
    assert_eq!(endpoint.refusals(), TO_GUESS_AND_CONFIRM);
}

#[tokio::test]
async fn an_image_that_alone_passes_a_gateways_limit_is_made_smaller() {
    let endpoint = Endpoint::new(
        LOCAL,
        [rule(Limit::Bytes(100_000), 413, "")],
        each("shot", [1]),
    );
    let run = over_http(&endpoint, making("shot", |n| noise(300, 300, n.into()))).await;
    assert_eq!(outcomes(&run), [Outcome::Fitted]);
}

#[tokio::test]
async fn an_image_that_is_refused_for_its_size_is_shrunk_and_so_are_later_ones() {
    for words in [
        "image dimensions exceed max allowed size: $LIMIT pixels",
        "The image is too large.",
    ] {
        let endpoint = Endpoint::new(
            LOCAL,
            [rule(Limit::ImageSide(100), 400, words)],
            each("shot", 1..=3),
        );
        let run = over_http(&endpoint, making("shot", screenshot)).await;
        assert_eq!(
            (outcomes(&run), endpoint.refusals()),
            (vec![Outcome::Fitted; 3], 1)
        );
    }
}

#[tokio::test]
async fn a_model_that_says_it_has_no_vision_gets_no_more_images() {
    let no_vision = rule(
        Limit::NoVision,
        404,
        "no endpoint of this model takes image input",
    );
    let endpoint = Endpoint::new(LOCAL, [no_vision], each("shot", 1..=3));
    let run = over_http(&endpoint, camera()).await;
    assert_eq!(
        (outcomes(&run), endpoint.refusals()),
        (vec![Outcome::Withheld; 3], 1)
    );
    assert_has(endpoint.turns().pop().unwrap().body, "cannot see images");
}

#[tokio::test]
async fn the_cause_is_read_from_inside_a_routers_error() {
    let raw = json!({"error": {"message": "This model does not support image input."}}).to_string();
    let body =
        json!({"error": {"message": OPAQUE, "code": 400, "metadata": {"raw": raw}}}).to_string();
    let endpoint = Endpoint::new(
        LOCAL,
        [Rule {
            limit: Limit::NoVision,
            status: 400,
            body: body.clone(),
        }],
        each("shot", 1..=3),
    );
    over_http(&endpoint, camera()).await;
    assert_eq!(endpoint.refusals(), 1);

    let server = Server::scripted([Answer::new(400, "application/json", body)]).await;
    let failed = Agent::builder(server.provider(LOCAL))
        .build()
        .unwrap()
        .run("Go.")
        .await
        .unwrap_err();
    assert_has(
        failed,
        "Provider returned error: This model does not support image input.",
    );
}

#[tokio::test]
async fn a_lack_of_vision_is_found_out_though_no_cause_is_given() {
    let endpoint = Endpoint::new(
        LOCAL,
        [rule(Limit::NoVision, 400, OPAQUE)],
        each("shot", 1..=10),
    );
    let run = over_http(&endpoint, camera()).await;
    assert_eq!(
        (outcomes(&run)[9], endpoint.refusals()),
        (Outcome::Withheld, 4)
    );
}

#[tokio::test]
async fn a_second_complaint_about_an_image_is_checked_with_a_plain_picture_at_once() {
    let shots = |numbers: &[u32]| fake::calls(numbers.iter().map(|n| ("shot", json!({"n": n}))));
    let refusal = rule(Limit::NoVision, 400, "Invalid image.");
    let endpoint = Endpoint::new(LOCAL, [refusal], [shots(&[1]), shots(&[2, 3])]);
    let run = over_http(&endpoint, camera()).await;
    // One for each turn, and one for the plain picture.
    assert_eq!(
        (outcomes(&run)[2], endpoint.refusals()),
        (Outcome::Withheld, 3)
    );
}

#[tokio::test]
async fn a_remedy_outlasts_a_passing_fault_though_that_fault_has_come_before_in_the_turn() {
    let fault = rule(
        Limit::Passing(vec![2, 6, 7]),
        413,
        "Request Entity Too Large",
    );
    let two_shots = fake::calls([1, 2].map(|n| ("shot", json!({"n": n}))));
    let endpoint = Endpoint::new(
        LOCAL,
        [fault, rule(Limit::Images(1), 400, OPAQUE)],
        [two_shots],
    );
    over_http(&endpoint, camera()).await;
    assert_eq!(endpoint.turns()[1].images(), [numbered(2)]);
}

#[tokio::test]
async fn a_cap_on_images_is_found_out_though_no_cause_is_given() {
    let endpoint = Endpoint::new(
        LOCAL,
        [rule(Limit::Images(4), 400, OPAQUE)],
        each("shot", 1..=30),
    );
    over_http(&endpoint, camera()).await;
    assert_saw_each(&endpoint, (1..=30).map(numbered));
    assert_eq!(endpoint.refusals(), TO_GUESS_AND_CONFIRM);
}

#[tokio::test]
async fn only_the_bad_image_of_a_result_is_blamed() {
    let speck = solid(1, 1, RED);
    for words in ["Could not process image", OPAQUE] {
        for (bad, count, place) in [
            (&speck, 2, 0),
            (&speck, 2, 1),
            (&numbered(99), 2, 1),
            (&numbered(99), 8, 5),
        ] {
            let mut images: Vec<Image> = (1..count).map(numbered).collect();
            let good = images.clone();
            images.insert(place, bad.clone());
            let endpoint = Endpoint::new(
                LOCAL,
                [rule(Limit::BadImage(bad.clone()), 400, words)],
                each("shots", [1]),
            );
            let run = over_http(
                &endpoint,
                making("shots", move |_| ToolResponse::from_iter(images.clone())),
            )
            .await;
            assert_eq!(endpoint.turns().pop().unwrap().images(), good, "{words}");
            assert_eq!(outcomes(&run)[place], Outcome::Rejected);
            assert!(
                endpoint.refusals() <= 5,
                "{words}, {count}: {}",
                endpoint.refusals()
            );
        }
    }
}

#[tokio::test]
async fn two_bad_images_at_the_start_do_not_blind_a_model() {
    let rules = [1, 2].map(|n| rule(Limit::BadImage(numbered(n)), 400, "Invalid image."));
    let endpoint = Endpoint::new(LOCAL, rules, each("shot", [1, 2, 3, 1]));
    over_http(&endpoint, camera()).await;
    assert_eq!(
        (
            endpoint.turns().pop().unwrap().images(),
            endpoint.refusals()
        ),
        (vec![numbered(3)], 2)
    );
}

#[tokio::test]
async fn a_server_error_that_quotes_a_call_is_retried_with_the_image() {
    let fault = json!({"error": {"message": "Failed to parse tool call: {\"path\": \"image.png\"} near image.png"}});
    let turn = |turn| fake::respond("/chat/completions", false, 0, &turn);
    let server = Server::scripted([
        turn(each("shot", [1]).remove(0)),
        Answer::json(500, fault).header("retry-after-ms", "1"),
        turn(fake::say("Done.")),
    ])
    .await;
    Agent::builder(server.provider(LOCAL))
        .tool(camera())
        .build()
        .unwrap()
        .run("Go.")
        .await
        .unwrap();
    assert_eq!(fake::images(&server.bodies()[2]), [numbered(1)]);
}

#[test]
fn a_refusal_has_its_kind_in_any_wording_and_a_mere_mention_of_images_has_none() {
    use ErrorKind::{ContextTooLong, ImageRejected, InvalidRequest};
    let wire = tool_sdk::Wire::new(LOCAL).unwrap();
    let request = tool_sdk::ModelRequest::new(&[tool_sdk::Prompt::from("Go.").into()]);
    for (status, words, kind) in [
        (400, "your input is too long for this model", ContextTooLong),
        (
            400,
            "Please reduce the length of the messages or completion.",
            ContextTooLong,
        ),
        (
            400,
            "This model's maximum prompt length is 131072 but the request contains 200000 tokens.",
            ContextTooLong,
        ),
        (
            422,
            "`inputs` tokens + `max_new_tokens` must be <= 4096. Given: 5000",
            ContextTooLong,
        ),
        (400, "Too many input tokens", ContextTooLong),
        (
            413,
            "Request too large on tokens per minute (TPM): Limit 6000, Requested 9000",
            ContextTooLong,
        ),
        (413, "Payload Too Large", ContextTooLong),
        (400, "Too many images were provided", ImageRejected),
        (400, "Failed to load image or audio file", ImageRejected),
        (
            400,
            "image_url is only supported by certain models.",
            ImageRejected,
        ),
        (400, "local is not a multimodal model", ImageRejected),
        (
            400,
            "llama3.2-vision does not support tools",
            InvalidRequest,
        ),
        (
            400,
            "Invalid schema for function 'crop': properties.image is invalid",
            InvalidRequest,
        ),
        (
            400,
            "tool call validation failed: missing properties: 'image'",
            InvalidRequest,
        ),
        (400, "tools.0.name: string too long", InvalidRequest),
        (
            400,
            "max_tokens: 90000 > 64000, which is the maximum allowed number of output tokens",
            InvalidRequest,
        ),
    ] {
        let body = json!({"error": {"message": words}}).to_string();
        assert_eq!(
            wire.decode(&request, status, body.as_bytes())
                .unwrap_err()
                .kind(),
            kind,
            "{words}"
        );
    }
}

#[tokio::test]
async fn a_small_window_is_learned_whether_or_not_it_is_named() {
    for words in [
        "your input is too long for this model",
        "prompt is too long: $USED tokens > $LIMIT maximum",
        OPAQUE,
    ] {
        let endpoint = Endpoint::new(
            LOCAL,
            [rule(Limit::Tokens(32_000), 400, words)],
            each("read", 1..=60),
        );
        over_http(&endpoint, making("read", |n| page(n, 20_000))).await;
        for (n, turn) in (1..).zip(&endpoint.turns()[1..]) {
            assert_has(&turn.body, &page(n, 20_000));
        }
        let expected = if words.contains("$LIMIT") {
            1
        } else {
            TO_GUESS_AND_CONFIRM
        };
        assert_eq!(endpoint.refusals(), expected, "{words}");
    }
}

#[tokio::test]
async fn what_was_learned_is_saved_and_holds_only_for_that_model() {
    let go = async |endpoint: &Endpoint, transcript: &mut Transcript| {
        let agent = tireless(endpoint.clone()).tool(camera()).build().unwrap();
        agent
            .run(Task::new("Go.").with_transcript(transcript))
            .await
            .unwrap();
        endpoint
            .turns()
            .iter()
            .map(|turn| turn.images().len())
            .max()
            .unwrap()
    };
    let mut transcript = Transcript::default();
    go(
        &Endpoint::new(LOCAL, [four_images()], each("shot", 1..=6)),
        &mut transcript,
    )
    .await;
    let mut transcript: Transcript = serde_json::from_value(json!(transcript)).unwrap();

    let other = Endpoint::new("openai-chat/other", [], each("shot", 10..=16));
    assert!(go(&other, &mut transcript).await > 7);
    let same = Endpoint::new(LOCAL, [four_images()], each("shot", 20..=30));
    assert_eq!((go(&same, &mut transcript).await, same.refusals()), (4, 0));
}

#[tokio::test]
async fn when_nothing_helps_the_error_says_what_was_tried_and_nothing_is_blamed() {
    let server =
        Server::start(
            |request| match request.body["messages"].as_array().unwrap().len() {
                1 => fake::answer(request, &each("shot", [1])[0]),
                _ => Answer::json(400, json!({"error": {"message": OPAQUE}})),
            },
        )
        .await;
    let agent = Agent::builder(server.provider(LOCAL))
        .tool(camera())
        .build()
        .unwrap();
    let failed = agent.run("Go.").await.unwrap_err();
    assert_eq!(
        (failed.kind(), failed.error().status()),
        (ErrorKind::InvalidRequest, Some(400))
    );
    assert_has(&failed, "without 1 image");
    assert_lacks(json!(failed.run().transcript()), "rejected");
    assert_eq!(server.requests().len(), 7);
}

#[tokio::test]
async fn a_refused_streamed_request_is_recovered_and_its_reply_heard_once() {
    let endpoint = Endpoint::new(LOCAL, [four_images()], each("shot", 1..=5));
    let server = endpoint.serve().await;
    let mut events = tireless(server.provider(LOCAL))
        .tool(camera())
        .build()
        .unwrap()
        .stream("Go.");
    let mut heard = String::new();
    while let Some(event) = events.next().await {
        if let tool_sdk::Event::Text(text) = event.unwrap() {
            heard += &text;
        }
    }
    assert_eq!((heard.as_str(), endpoint.refusals()), ("Done.", 1));
}

#[tokio::test]
async fn an_endpoint_with_every_limit_at_once_is_learned() {
    let rules = [
        four_images(),
        rule(Limit::Bytes(250_000), 413, ""),
        rule(Limit::Tokens(8_000), 400, "input is too long"),
    ];
    let endpoint = Endpoint::new(LOCAL, rules, each("step", 1..=40));
    let step = |n| {
        ToolResponse::builder()
            .text(page(n, 4000))
            .image(noise(60 + n * 2, 120, n.into()))
            .build()
    };
    over_http(&endpoint, making("step", step)).await;
    assert_saw_each(&endpoint, (1..=40).flat_map(|n| step(n).images()));
    assert!(
        endpoint.refusals() <= 1 + 2 * TO_GUESS_AND_CONFIRM,
        "{} refusals",
        endpoint.refusals()
    );
}

#[tokio::test]
async fn a_model_that_has_gained_vision_gets_images_once_the_limits_are_forgotten() {
    let blind = Endpoint::new(
        LOCAL,
        [rule(Limit::NoVision, 400, "image input is not supported")],
        each("shot", [1]),
    );
    let mut transcript = over_http(&blind, camera()).await.transcript().clone();
    transcript.forget_learned_limits();
    let mended = Endpoint::new(LOCAL, [], []);
    tireless(mended.clone())
        .build()
        .unwrap()
        .run(Task::new("Now?").with_transcript(&mut transcript))
        .await
        .unwrap();
    assert_eq!(mended.turns()[0].images(), [numbered(1)]);
}

#[tokio::test]
async fn instructions_that_fill_the_window_give_an_error_that_names_them() {
    let endpoint = Endpoint::new(
        LOCAL,
        [rule(
            Limit::Tokens(2_000),
            400,
            "prompt is too long: $USED tokens > $LIMIT maximum",
        )],
        [],
    );
    let failed = tireless(endpoint.clone())
        .instructions(page(0, 20_000))
        .build()
        .unwrap()
        .run("Go.")
        .await
        .unwrap_err();
    assert_eq!(
        (failed.kind(), endpoint.refusals()),
        (ErrorKind::ContextTooLong, 1)
    );
    assert_has(failed, "the instructions and tools take about");
}
