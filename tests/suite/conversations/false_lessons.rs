//! A refusal teaches no limit that does not exist.

use serde_json::json;
use tool_sdk::runtime::Outcome;
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{
    Agent, Capabilities, Error, ErrorKind, Model, ModelRequest, Prompt, Reply, Task, ToolCall,
    ToolResponse, Usage, Wire,
};

use crate::support::endpoint::{Endpoint, Limit, Rule, Visit, each, rule};
use crate::support::files::{book, hum};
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
async fn reasoning_that_would_fill_the_request_makes_way_for_the_result() {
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

#[tokio::test]
async fn a_stray_413_is_sent_again_unchanged_and_one_that_repeats_holds_for_four_turns() {
    for (refused, turns_held) in [(vec![4], 0), (vec![4, 5], 4)] {
        let stray = Rule {
            limit: Limit::Passing(refused),
            status: 413,
            body: "<h1>Request Entity Too Large</h1>".into(),
        };
        let endpoint = Endpoint::new(LOCAL, [stray], each("read", 1..=12));
        let agent = tireless(endpoint.clone()).tool(making("read", |n| page(n, 8000)));
        agent.build().unwrap().run("Go.").await.unwrap();
        let visits = endpoint.visits();
        assert_eq!(visits[4].body, visits[5].body);
        let turns = endpoint.turns();
        let is_held = |turn: &&Visit| !turn.body.to_string().contains("Page 1 begins");
        assert_eq!(turns[1..].iter().filter(is_held).count(), turns_held);
        (1..=12).for_each(|n| assert_has(&turns[12].body, &page(n, 8000)));
    }
}

#[tokio::test]
async fn a_passing_fault_that_hits_the_only_remedy_ends_no_run() {
    for words in ["Provider returned error", "the upstream returned an error"] {
        let rules = [
            rule(Limit::Passing(vec![5, 6]), 400, words),
            rule(Limit::NoVision, 400, "Provider returned error"),
        ];
        let endpoint = Endpoint::new(LOCAL, rules, each("shot", 1..=1));
        let shot = making("shot", |_| {
            ToolResponse::from_iter([numbered(1), numbered(2)])
        });
        let run = tireless(endpoint)
            .tool(shot)
            .build()
            .unwrap()
            .run("Go.")
            .await;
        assert_eq!(run.unwrap().text(), "Done.");
    }
}

#[tokio::test]
async fn a_vague_400_costs_no_file_and_one_that_repeats_costs_none_for_good() {
    let files: [fn(u32) -> ToolResponse; 3] = [
        |n| numbered(n).into(),
        |n| book(n, 1).into(),
        |n| hum(n as u8, 10).into(),
    ];
    for (file, faults) in files.into_iter().flat_map(|file| [(file, 1), (file, 2)]) {
        let vague = || Error::new(ErrorKind::InvalidRequest, "the upstream returned an error");
        let model = ScriptedModel::new()
            .with_capabilities(
                crate::support::native()
                    .with_documents(true)
                    .with_audio(true),
            )
            .call("fetch", json!({"n": 1}));
        let model = (0..faults).fold(model, |model, _| model.fail(vague()));
        let model = Tested(
            model
                .say("Done.")
                .call("fetch", json!({"n": 2}))
                .say("Done."),
        );
        let agent = Agent::builder(model.clone())
            .tool(making("fetch", file))
            .build()
            .unwrap();
        let mut transcript = agent.run("Go.").await.unwrap().into_transcript();
        let first_run = model.0.requests().pop().unwrap();
        let run = agent
            .run(Task::new("Another.").with_transcript(&mut transcript))
            .await
            .unwrap();

        let outcomes: Vec<Outcome> = run
            .model_deliveries()
            .iter()
            .map(|delivery| delivery.outcome())
            .collect();
        assert_eq!(
            outcomes,
            [Outcome::Unchanged; 2],
            "{} after {faults}",
            file(1)
        );
        assert_eq!(
            first_run.messages() == model.0.requests()[1].messages(),
            faults == 1
        );
    }
}

/// A script that also takes the small requests that test a file.
#[derive(Clone)]
struct Tested(ScriptedModel);

#[tool_sdk::async_trait]
impl Model for Tested {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn capabilities(&self) -> Capabilities {
        self.0.capabilities()
    }

    async fn complete(&self, request: &ModelRequest) -> Result<Reply, Error> {
        if request.tools().is_empty() {
            return Ok(Reply::default().with_text("OK"));
        }
        self.0.complete(request).await
    }
}

#[tokio::test]
async fn an_overloaded_vision_model_is_asked_again_with_the_picture() {
    let fault = json!({"error": {"message": "the vision model is overloaded"}});
    let turn = |turn| fake::respond("/chat/completions", false, 0, &turn);
    let busy = || Answer::json(500, fault.clone()).header("retry-after-ms", "1");
    let server = Server::scripted([
        turn(each("shot", [1]).remove(0)),
        busy(),
        busy(),
        turn(fake::say("Done.")),
    ])
    .await;
    let agent = Agent::builder(server.provider(LOCAL)).tool(camera());
    agent.build().unwrap().run("Go.").await.unwrap();
    assert_eq!(fake::images(&server.bodies()[3]), [numbered(1)]);
}

#[tokio::test]
async fn three_hundred_turns_with_some_refused_at_random_leave_no_limit() {
    // About 3 in 100, and twice two in a row.
    let refused = vec![9, 41, 42, 77, 120, 158, 159, 203, 251, 280];
    let fault = rule(Limit::Passing(refused), 400, "Provider returned error");
    let endpoint = Endpoint::new(LOCAL, [fault], each("read", 1..=300));
    let agent = tireless(endpoint.clone()).tool(making("read", |n| page(n, 300)));
    let run = agent.build().unwrap().run("Go.").await.unwrap();
    assert_has(&endpoint.turns()[300].body, &page(1, 300));
    assert_eq!(run.model_deliveries().len(), 0);
    assert_lacks(&json!(run.transcript())["state"], "lessons");
}
