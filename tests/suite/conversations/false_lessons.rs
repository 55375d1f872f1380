//! A refusal teaches no limit that does not exist.

use serde_json::json;
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{
    Agent, Capabilities, Error, ErrorKind, ModelRequest, Outcome, Prompt, Reply, ToolCall,
    ToolResponse, Usage, Wire,
};

use crate::support::endpoint::{Endpoint, Limit, each, rule};
use crate::support::pictures::{RED, noise, numbered, solid};
use crate::support::server::{Answer, Server};
use crate::support::{assert_has, assert_lacks, camera, fake, making, page, text_in, tireless};

const LOCAL: &str = "openai-chat/local";

#[tokio::test]
async fn one_bad_image_costs_no_other_however_the_refusal_is_worded() {
    for words in [
        "The image length and width do not meet the model restrictions. [height:1 or width:1 must be larger than 10]",
        "The image size is not supported for the data inspection.",
        "image exceeds the limit on its size",
        "this image is over the limit",
        "this image is not supported",
    ] {
        let speck = solid(1, 1, RED);
        let endpoint = Endpoint::new(
            LOCAL,
            [rule(Limit::BadImage(speck.clone()), 400, words)],
            each("shot", 1..=3),
        );
        let shot = move |n: u32| match n {
            2 => ToolResponse::from_iter([speck.clone(), noise(200, 200, 2)]),
            n => noise(200, 200, n.into()).into(),
        };
        tireless(endpoint.clone())
            .tool(making("shot", shot))
            .build()
            .unwrap()
            .run("Go.")
            .await
            .unwrap();
        assert!(
            endpoint.turns()[3].images() == [1, 2, 3].map(|n| noise(200, 200, n)),
            "{words}"
        );
    }
}

#[test]
fn throttling_is_no_overflow_whatever_its_status() {
    let request = ModelRequest::new(&[Prompt::from("Go.").into()]);
    for words in [
        "Too many tokens, please wait before trying again.",
        "You have exceeded the token rate limit.",
    ] {
        let body = json!({"error": {"message": words}}).to_string();
        let error = Wire::new(LOCAL)
            .unwrap()
            .decode(&request, 500, body.as_bytes())
            .unwrap_err();
        assert_eq!(error.kind(), ErrorKind::RateLimit, "{words}");
    }
}

#[tokio::test]
async fn a_refusal_without_a_cause_that_does_not_recur_sets_no_limit() {
    let mut model = ScriptedModel::new();
    for n in 1..=10 {
        if n == 4 || n == 8 {
            model = model.fail(Error::new(
                ErrorKind::InvalidRequest,
                "Provider returned error",
            ));
        }
        model = model.call("read", json!({"n": n}));
    }
    let model = model.say("Done.");
    let agent = tireless(model.clone()).tool(making("read", |n| page(n, 8000)));
    agent.build().unwrap().run("Go.").await.unwrap();
    let last = text_in(model.requests().last().unwrap().messages());
    (1..=10).for_each(|n| assert_has(&last, &page(n, 8000)));
}

fn reading(n: u32) -> Reply {
    Reply::default().with_call(ToolCall::new(
        format!("c{n}"),
        "read",
        json!({"n": n}).to_string(),
    ))
}

#[tokio::test]
async fn a_gateways_hidden_prompt_does_not_shrink_the_window() {
    let counted = |n: u32| Usage::new(4000 + u64::from(n - 1) * 1300, 1);
    let model = (1..=20).fold(ScriptedModel::new(), |model, n| {
        model.reply(reading(n).with_usage(counted(n)))
    });
    let model = model
        .say("Done.")
        .with_capabilities(Capabilities::default().with_context_tokens(Some(50_000)));
    let agent = tireless(model.clone()).tool(making("read", |n| page(n, 5000)));
    agent.build().unwrap().run("Go.").await.unwrap();
    assert_has(
        text_in(model.requests().last().unwrap().messages()),
        &page(1, 5000),
    );
}

#[tokio::test]
async fn reasoning_that_is_not_sent_back_takes_no_room() {
    let call = json!({"id": "c1", "type": "function", "function": {"name": "read", "arguments": "{\"n\": 1}"}});
    let message = json!({"role": "assistant", "reasoning": page(0, 40_000), "tool_calls": [call]});
    let server = Server::scripted([
        Answer::json(
            200,
            json!({"choices": [{"message": message, "finish_reason": "tool_calls"}]}),
        ),
        fake::respond("/chat/completions", false, 0, &fake::say("Done.")),
    ])
    .await;
    let limits = tool_sdk::Limits::default().with_max_context_tokens(8000);
    let agent = Agent::builder(server.provider(LOCAL))
        .limits(limits)
        .tool(making("read", |n| page(n, 2000)));
    agent.build().unwrap().run("Go.").await.unwrap();
    assert_has(&server.bodies()[1], &page(1, 2000));
    assert_lacks(&server.bodies()[1], "Page 0");
}

#[tokio::test]
async fn images_are_tested_in_requests_that_the_endpoint_could_take() {
    let endpoint = Endpoint::new(
        LOCAL,
        [1, 2].map(|n| rule(Limit::BadImage(numbered(n)), 400, "Invalid image.")),
        each("shot", 1..=3),
    );
    let server = endpoint.serve().await;
    let agent = tireless(server.provider(LOCAL))
        .instructions("Be brief.")
        .tool(camera());
    let mut events = agent.build().unwrap().stream("Go.");
    let mut outcome = None;
    while let Some(event) = events.next().await {
        if let tool_sdk::Event::Finished(run) = event.unwrap() {
            outcome = run
                .model_deliveries()
                .last()
                .map(|delivery| delivery.outcome());
        }
    }
    assert_eq!(outcome, Some(Outcome::Unchanged));
    for body in server.bodies() {
        assert_eq!(
            (&body["stream"], &body["messages"][0]["content"]),
            (&json!(true), &json!("Be brief."))
        );
    }
}

#[tokio::test]
async fn a_size_that_was_taken_only_by_our_estimate_does_not_end_the_search_for_a_limit() {
    // The endpoint counts far fewer tokens for icons than we do, and more for text.
    let endpoint = Endpoint::new(
        "gemini/gemini-3.8-flash",
        [rule(Limit::Tokens(7_900), 400, "Provider returned error")],
        each("step", 1..=2),
    )
    .with_bytes_per_token(2.6);
    let step = |n: u32| match n {
        1 => (1..=7).map(numbered).collect::<ToolResponse>(),
        _ => page(n, 21_000).into(),
    };
    let agent = tireless(endpoint.clone()).tool(making("step", step));
    let run = agent.build().unwrap().run("Go.").await.unwrap();
    assert_eq!(run.text(), "Done.");
    assert!(endpoint.refusals() <= 5);
}
