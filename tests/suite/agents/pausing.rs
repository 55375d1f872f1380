use serde_json::json;
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{
    Adjusted, Agent, CallStatus, Decision, ErrorKind, Image, McpClient, McpServer, ModelTurn,
    Prompt, RunContext, Runtime, Task, ToolContext, ToolRuntime, Transcript, tool,
};

use super::{DEFERS_PAY, Deciding, Log, calling, reloaded};
use crate::support::pictures::{RED, numbered, solid};
use crate::support::{assert_has, assert_paired, call_text, camera, native, results_in, text_in};

fn cashier(model: ScriptedModel, log: &Log) -> tool_sdk::AgentBuilder {
    Agent::builder(model)
        .tool(log.tool("pay"))
        .tool(log.tool("look"))
        .hook(DEFERS_PAY)
}

fn done() -> ScriptedModel {
    ScriptedModel::new().say("Done.")
}

/// A saved conversation in which `a` and `c` are pending.
async fn paused(log: &Log) -> Transcript {
    let model = ScriptedModel::new().reply(calling([
        ("a", "pay", json!({"n": "1"})),
        ("b", "look", json!({"n": 2})),
        ("c", "pay", json!({"n": 3})),
    ]));
    let failed = cashier(model, log)
        .build()
        .unwrap()
        .run("Pay.")
        .await
        .unwrap_err();
    assert_eq!(
        (failed.kind(), log.take()),
        (ErrorKind::Paused, vec!["look 2".to_owned()])
    );
    reloaded(failed.run().transcript())
}

fn pending(transcript: &Transcript) -> Vec<String> {
    transcript
        .pending_calls()
        .iter()
        .map(|call| format!("{} {call}", call.id()))
        .collect()
}

#[tokio::test]
async fn each_decision_is_carried_out_once_and_an_undecided_call_stays_pending() {
    let cases = [
        (Decision::Allow, CallStatus::Ok, "pay done", vec!["pay 1"]),
        (
            Decision::Change(json!({"n": 9})),
            CallStatus::Ok,
            "pay done",
            vec!["pay 9"],
        ),
        (
            Decision::Change(json!({"n": []})),
            CallStatus::InvalidArguments,
            "expected an integer",
            vec![],
        ),
        (
            Decision::Deny("Too much.".into()),
            CallStatus::Denied,
            "Too much.",
            vec![],
        ),
        (
            Decision::Answer("Paid by hand.".into()),
            CallStatus::Ok,
            "Paid by hand.",
            vec![],
        ),
    ];
    for (decision, status, text, ran) in cases {
        let log = Log::default();
        let mut transcript = paused(&log).await;
        assert_eq!(
            pending(&transcript),
            [r#"a pay({"n":1})"#, r#"c pay({"n":3})"#]
        );
        let model = done();
        let agent = cashier(model.clone(), &log).build().unwrap();
        let again = agent
            .run(Task::resume(&mut transcript).with_decision("a", decision.clone()))
            .await
            .unwrap_err();
        assert_eq!(
            (
                again.kind(),
                pending(&transcript).len(),
                model.requests().len()
            ),
            (ErrorKind::Paused, 1, 0)
        );
        assert_eq!(log.take(), ran);

        let twice = agent
            .run(
                Task::resume(&mut transcript)
                    .with_decision("c", Decision::Allow)
                    .with_decision("a", decision),
            )
            .await
            .unwrap_err();
        assert_has(twice, "no pending call has the id `a`");
        agent
            .run(Task::resume(&mut transcript).with_decision("c", Decision::Allow))
            .await
            .unwrap();
        assert_eq!(log.take(), ["pay 3"]);
        let results = results_in(model.requests()[0].messages());
        assert_eq!((results.len(), results[0].status()), (3, status));
        assert_has(results[0].response(), text);
    }
}

#[tokio::test]
async fn a_new_prompt_answers_what_is_undecided_as_not_run() {
    let log = Log::default();
    let (mut transcript, model) = (paused(&log).await, done());
    let task = Task::new("Only the second.")
        .with_transcript(&mut transcript)
        .with_decision("c", Decision::Allow);
    cashier(model.clone(), &log)
        .build()
        .unwrap()
        .run(task)
        .await
        .unwrap();
    assert_eq!(
        (log.take(), pending(&transcript)),
        (vec!["pay 3".to_owned()], vec![])
    );
    assert_has(
        results_in(model.requests()[0].messages())[0].response(),
        "was not run",
    );
    assert_paired(&transcript);
}

#[tokio::test]
async fn a_cancelled_resumption_leaves_the_call_pending() {
    let (log, cx) = (
        Log::default(),
        RunContext::default().with_hook(Deciding(|call| {
            call.context().cancel();
            Decision::Allow
        })),
    );
    let mut transcript = paused(&log).await;
    let task = Task::resume(&mut transcript)
        .with_decision("a", Decision::Allow)
        .with_context(&cx);
    assert_eq!(
        cashier(done(), &log)
            .build()
            .unwrap()
            .run(task)
            .await
            .unwrap_err()
            .kind(),
        ErrorKind::Cancelled
    );
    assert_eq!(
        (log.take().len(), pending(&reloaded(&transcript)).len()),
        (0, 2)
    );
}

#[tokio::test]
async fn later_hooks_are_asked_before_the_pause_and_may_still_deny_after_it() {
    let doubling = || {
        Deciding(|call| Decision::Change(json!({"n": call.arguments()["n"].as_u64().unwrap() * 2})))
    };
    let cap = || {
        Deciding(|call| {
            if call.arguments()["n"].as_u64() > Some(10) {
                Decision::Deny("Over.".into())
            } else {
                Decision::Allow
            }
        })
    };
    let log = Log::default();
    let agent = |model| {
        cashier(model, &log)
            .hook(doubling())
            .hook(cap())
            .build()
            .unwrap()
    };
    let model = ScriptedModel::new().reply(calling([
        ("a", "pay", json!({"n": 1})),
        ("b", "pay", json!({"n": 6})),
        ("c", "pay", json!({"n": 2})),
    ]));
    let mut transcript = agent(model)
        .run("Pay.")
        .await
        .unwrap_err()
        .run()
        .transcript()
        .clone();
    assert_eq!(
        pending(&transcript),
        [r#"a pay({"n":2})"#, r#"c pay({"n":4})"#]
    );
    let task = Task::resume(&mut transcript)
        .with_decision("a", Decision::Allow)
        .with_decision("c", Decision::Change(json!({"n": 99})));
    agent(done()).run(task).await.unwrap();
    assert_eq!(log.take(), ["pay 2"]);
}

#[tokio::test]
async fn a_sequential_call_waits_for_the_deferred_one_before_it() {
    let log = Log::default();
    let in_turn = |name| Adjusted::new(log.tool(name), |tool| tool.with_sequential(true));
    let agent = |model| {
        Agent::builder(model)
            .tool(in_turn("pay"))
            .tool(in_turn("look"))
            .hook(DEFERS_PAY)
            .build()
            .unwrap()
    };
    let model = ScriptedModel::new().reply(calling([
        ("a", "pay", json!({"n": 1})),
        ("b", "look", json!({"n": 2})),
    ]));
    let mut transcript = reloaded(
        agent(model)
            .run("Pay.")
            .await
            .unwrap_err()
            .run()
            .transcript(),
    );
    assert_eq!((log.take().len(), pending(&transcript).len()), (0, 1));
    agent(done())
        .run(Task::resume(&mut transcript).with_decision("a", Decision::Allow))
        .await
        .unwrap();
    assert_eq!(log.take(), ["pay 1", "look 2"]);
}

#[tokio::test]
async fn a_paused_delegate_shows_its_pictures_and_still_sees_them_when_it_goes_on() {
    let log = Log::default();
    let team = |lead, clerk| {
        Agent::builder(lead)
            .tool(
                cashier(clerk, &log)
                    .name("clerk")
                    .tool(camera())
                    .build()
                    .unwrap(),
            )
            .build()
            .unwrap()
    };
    let lead = ScriptedModel::new().reply(calling([("up", "clerk", json!({"message": "Pay."}))]));
    let clerk = ScriptedModel::new()
        .call("shot", json!({"n": 1}))
        .reply(calling([("down", "pay", json!({"n": 1}))]));
    let failed = team(lead, clerk).run("Go.").await.unwrap_err();
    assert_eq!(failed.run().images(), [numbered(1)]);
    let mut transcript = reloaded(failed.run().transcript());
    assert_eq!(pending(&transcript), [r#"up/down pay({"n":1})"#]);

    let mut abandoned = transcript.clone();
    abandoned.push(Prompt::from("Never mind."));
    assert_has(text_in(&reloaded(&abandoned)), "That call was not run");

    let clerk = done();
    let run = team(done(), clerk.clone())
        .run(Task::resume(&mut transcript).with_decision("up/down", Decision::Allow))
        .await
        .unwrap();
    assert_eq!(
        (clerk.requests()[0].images(), run.images(), log.take()),
        (
            vec![numbered(1)],
            vec![numbered(1)],
            vec!["pay 1".to_owned()]
        )
    );
}

#[tokio::test]
async fn in_a_loop_of_ones_own_a_resumed_call_has_its_file_and_the_view_that_it_was_made_in() {
    /// Clicks.
    #[tool]
    fn pay(image: Image, cx: &ToolContext) -> String {
        format!(
            "{:?} {:?}",
            image.dimensions(),
            cx.images_in_view()[0].to_original(10.0, 10.0)
        )
    }

    let image = solid(400, 400, RED);
    let model = ScriptedModel::new()
        .with_capabilities(native().with_max_image_side(100))
        .call("pay", json!({"image": image.data().id()}));
    let runtime = Runtime::builder()
        .tool(Pay)
        .hook(DEFERS_PAY)
        .build()
        .unwrap();
    let (mut transcript, cx) = (
        Transcript::from_iter([Prompt::from(image)]),
        RunContext::default(),
    );
    let mut turn = ModelTurn::new(&model, &runtime);
    let reply = turn.ask(&mut transcript, &cx).await.unwrap();
    transcript.push(reply.clone());
    transcript.push(runtime.gather(&transcript.batch(), &cx).await);
    assert_eq!(
        turn.ask(&mut transcript, &cx).await.unwrap_err().kind(),
        ErrorKind::Paused
    );

    let (mut transcript, cx) = (reloaded(&transcript), RunContext::default());
    let id = transcript.pending_calls()[0].id().to_owned();
    let calls = turn
        .resume(&mut transcript, [(id, Decision::Allow)], &cx)
        .await
        .unwrap();
    transcript.push(runtime.gather(&calls, &cx).await);
    assert_eq!(
        (
            transcript.len(),
            results_in(&transcript)[0].response().text()
        ),
        (3, "Some((400, 400)) (40.0, 40.0)".into())
    );
}

#[tokio::test]
async fn a_served_agent_reports_a_deferred_call_as_an_error() {
    let log = Log::default();
    let agent = cashier(ScriptedModel::new().call("pay", json!({})), &log)
        .build()
        .unwrap();
    let listener = McpServer::new(agent.to_runtime().unwrap())
        .bind("0")
        .await
        .unwrap();
    let client = McpClient::url(listener.url());
    tokio::spawn(listener.serve_until(std::future::pending()));
    let runtime = Runtime::builder()
        .tools(client.connect().await.unwrap())
        .build()
        .unwrap();
    let result = call_text(&runtime, "send_message", r#"{"message": "Pay."}"#).await;
    assert!(result.is_error() && log.take().is_empty());
    assert_has(
        result.response(),
        "`pay` needs the user's approval, but this client cannot ask its user",
    );
}
