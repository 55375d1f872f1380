//! A model's slip costs a retry or an error result, never the run.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};
use tool_sdk::ToolChoice;
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{
    Agent, ErrorKind, Limits, Reply, StopReason, ToolCall, ToolDefinition, Usage, Wire, tool_fn,
};

use super::{gemini_ends, ok};
use crate::support::fake::{self, MODELS, Turn, calls, say};
use crate::support::server::{Answer, Server};
use crate::support::{assert_has, assert_lacks, call, camera, definition, results_in, returning};

const GEMINI: &str = "gemini/gemini-4-neon";

fn agent(server: &Server, model: &str) -> Agent {
    Agent::builder(server.provider(model))
        .tool(camera())
        .build()
        .unwrap()
}

fn done() -> Answer {
    ok(gemini_ends("STOP", json!([{"text": "Done."}])))
}

#[tokio::test]
async fn a_malformed_call_is_asked_for_again_and_paid_for() {
    let server = Server::scripted([
        ok(gemini_ends("MALFORMED_FUNCTION_CALL", json!([]))),
        done(),
    ])
    .await;
    let run = agent(&server, GEMINI).run("Go.").await.unwrap();
    assert_eq!(
        (run.text().as_str(), run.usage()),
        ("Done.", Usage::new(20, 10))
    );
    assert_has(&server.bodies()[1], "was malformed");
    assert_has(&server.bodies()[1], "Said by Google.");
}

#[tokio::test]
async fn a_model_that_only_writes_malformed_calls_is_asked_three_times() {
    let server = Server::start(|_| ok(gemini_ends("MALFORMED_FUNCTION_CALL", json!([])))).await;
    let error = agent(&server, GEMINI).run("Go.").await.unwrap_err();
    assert_eq!(
        (error.kind(), server.requests().len()),
        (ErrorKind::InvalidReply, 3)
    );
}

#[tokio::test]
async fn an_unexpected_call_is_answered_and_keeps_its_signature() {
    let parts =
        json!([{"functionCall": {"name": "shoot", "args": {}}, "thoughtSignature": "c2lnbmVk"}]);
    let server = Server::scripted([ok(gemini_ends("UNEXPECTED_TOOL_CALL", parts)), done()]).await;
    agent(&server, GEMINI).run("Go.").await.unwrap();
    assert_has(&server.bodies()[1], "There is no tool");
    assert_has(&server.bodies()[1], "c2lnbmVk");
}

#[tokio::test]
async fn a_call_that_groq_refused_is_repaired_and_blames_no_image() {
    let error = json!({"error": {
        "code": "tool_use_failed",
        "message": "parameters for tool count did not match schema: `/images`: expected integer, but got string",
        "failed_generation": r#"{"name": "count", "arguments": {"images": "3"}}"#,
    }});
    let streamed = Answer::new(
        200,
        "text/event-stream",
        format!("event: error\ndata: {error}\n\n"),
    );
    for (refusal, is_streamed) in [(Answer::json(400, error), false), (streamed, true)] {
        let turn = |turn: Turn| fake::respond("/completions", is_streamed, 0, &turn);
        let server = Server::scripted([
            turn(calls([("shot", json!({"n": 1}))])),
            refusal,
            turn(say("Done.")),
        ])
        .await;
        let schema = json!({"type": "object", "properties": {"images": {"type": "integer"}}});
        let count = tool_fn(
            ToolDefinition::new("count", "Counts.", schema),
            async |arguments, _| format!("Counted {}.", arguments["images"].as_u64().unwrap()),
        );
        let agent = Agent::builder(server.provider("openai-chat/llama"))
            .tool(camera())
            .tool(count)
            .build()
            .unwrap();
        if is_streamed {
            let mut stream = agent.stream("Go.");
            while let Some(event) = stream.next().await {
                event.unwrap();
            }
        } else {
            agent.run("Go.").await.unwrap();
        }
        let last = &server.bodies()[2];
        assert_has(last, "Counted 3.");
        assert_eq!(fake::images(last).len(), 1);
    }
}

#[tokio::test]
async fn a_reply_that_is_to_be_continued_comes_whole() {
    let mut first = gemini_ends("CONTINUATION", json!([{"text": "Nearly "}]));
    first["candidates"][0]["continuationToken"] = "dG9rZW4=".into();
    let server = Server::scripted([ok(first), done()]).await;
    let run = agent(&server, GEMINI).run("Go.").await.unwrap();
    assert_eq!(
        (run.text().as_str(), run.stop_reason()),
        ("Nearly Done.", Some(StopReason::Finished))
    );
    let mut bodies = server.bodies();
    bodies[0]["continuationToken"] = "dG9rZW4=".into();
    assert_eq!(bodies[0], bodies[1]);
}

#[tokio::test]
async fn a_reply_that_never_stops_continuing_ends_as_cut() {
    let mut part = gemini_ends("CONTINUATION", json!([{"text": "a"}]));
    part["candidates"][0]["continuationToken"] = "dG9rZW4=".into();
    let server = Server::start(move |_| ok(part.clone())).await;
    let run = agent(&server, GEMINI).run("Go.").await.unwrap();
    assert_eq!(
        (run.text().len(), run.stop_reason()),
        (9, Some(StopReason::Length))
    );
}

#[tokio::test]
async fn a_reminder_after_a_result_does_not_force_the_chosen_tool_again() {
    let server = fake::model([calls([("shot", json!({"n": 1}))]), say(""), say("A cat.")]).await;
    let wire = Wire::new("openai-chat/x")
        .unwrap()
        .with_tool_choice(ToolChoice::Required);
    let agent = Agent::builder(server.builder(wire).build().unwrap()).tool(camera());
    agent.build().unwrap().run("Go.").await.unwrap();
    let is_forced = |body: &Value| body["tool_choice"] == "required";
    assert_eq!(
        Vec::from_iter(server.bodies().iter().map(is_forced)),
        [true, false, false]
    );
}

#[tokio::test]
async fn reasoning_that_goes_back_to_ollama_counts_in_the_budget() {
    let mut turns = 0;
    let server = Server::start(move |_| {
        turns += 1;
        let call =
            json!({"id": format!("c{turns}"), "function": {"name": "note", "arguments": {}}});
        let message = match turns {
            ..8 => json!({"thinking": "Let me think. ".repeat(300), "tool_calls": [call]}),
            _ => json!({"content": "Done."}),
        };
        ok(json!({"message": message, "done": true}))
    })
    .await;
    let agent = Agent::builder(server.provider("ollama/qwen3"))
        .tool(returning("note", "Noted."))
        .limits(Limits::default().with_max_context_tokens(4000));
    agent.build().unwrap().run("Go.").await.unwrap();
    let requests = server.requests();
    let thoughts = requests
        .iter()
        .map(|request| request.text.matches("Let me think.").count());
    assert!((1..=900).contains(&thoughts.max().unwrap()));
}

#[tokio::test]
async fn an_empty_reply_after_a_result_is_asked_for_once_more() {
    let only_thought = Turn {
        signature: Some("c2lnbmVk".into()),
        ..say("")
    };
    for model in MODELS {
        for empty in [say(""), only_thought.clone()] {
            let server =
                fake::model([calls([("shot", json!({"n": 1}))]), empty, say("A cat.")]).await;
            assert_eq!(
                agent(&server, model).run("Go.").await.unwrap().text(),
                "A cat.",
                "{model}"
            );
        }
    }
}

#[tokio::test]
async fn whoever_called_an_agent_is_told_of_an_empty_or_cut_answer() {
    let server = fake::model([calls([("shot", json!({"n": 1}))]), say(""), say("")]).await;
    let result = call(agent(&server, GEMINI), json!({"message": "Go."})).await;
    assert_has(result.response(), "without an answer in words");
    assert_eq!(server.requests().len(), 3);

    for (reason, is_told) in [("MAX_TOKENS", true), ("STOP", false)] {
        let server =
            Server::scripted([ok(gemini_ends(reason, json!([{"text": "The total is"}])))]).await;
        let result = call(agent(&server, GEMINI), json!({"message": "Go."})).await;
        assert_eq!(result.response().text().contains("is cut off"), is_told);
    }
}

#[tokio::test]
async fn a_reply_that_was_cut_off_runs_at_most_64_calls() {
    let runs = Arc::new(AtomicUsize::new(0));
    let counter = runs.clone();
    let mail = tool_fn(definition("mail"), move |_, _| {
        std::future::ready(counter.fetch_add(1, Ordering::Relaxed).to_string())
    });
    let repeats = (0..3000).map(|n| ToolCall::new(format!("c{n}"), "mail", "{}"));
    let reply = repeats
        .fold(Reply::default(), Reply::with_call)
        .with_stop_reason(StopReason::Length);
    let agent = Agent::builder(ScriptedModel::new().reply(reply).say("Done."))
        .tool(mail)
        .build()
        .unwrap();
    let run = agent.run("Go.").await.unwrap();
    assert_eq!(runs.load(Ordering::Relaxed), 64);
    assert_has(
        results_in(run.transcript()).pop().unwrap().response(),
        "cut off",
    );
}

#[tokio::test]
async fn thinking_that_claude_refuses_is_left_out_from_then_on() {
    let shot = |signature: &str| Turn {
        signature: Some(signature.into()),
        ..calls([("shot", json!({"n": 1}))])
    };
    let mut turns = [shot("b2xk"), shot("bmV3"), say("Done.")].into_iter();
    let server = Server::start(move |request| {
        if request.body.to_string().contains("b2xk") {
            let message = "messages.1.content.0: Invalid `signature` in `thinking` block";
            return Answer::json(400, json!({"error": {"message": message}}));
        }
        fake::answer(request, &turns.next().unwrap())
    })
    .await;
    agent(&server, "anthropic/claude-opus-5-5")
        .run("Go.")
        .await
        .unwrap();
    let bodies = server.bodies();
    assert_eq!(bodies.len(), 4);
    assert_has(&bodies[3], "bmV3");
    assert_lacks(&bodies[3], "b2xk");
}
