//! A served call that needs a person's approval.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::{Value, json};
use tool_sdk::runtime::RuntimeBuilder;
use tool_sdk::testing::{self, ScriptedModel};
use tool_sdk::{
    Agent, CallInfo, Decision, ErrorKind, FolderStore, Hook, McpServer, Runtime, Task, Tool,
    Transcript, async_trait, tool, tool_fn,
};

use super::users::{by_token, post};
use super::{Raw, listen, server};
use crate::support::stores::Table;
use crate::support::{assert_has, assert_lacks, definition};

const REVISIONS: [&str; 3] = ["2025-06-18", "2025-11-25", "2026-07-28"];

/// Deletes a folder.
#[tool(needs_approval)]
fn delete(folder: &str) -> String {
    format!("Deleted {folder}.")
}

#[derive(Clone, Default)]
struct Runs(Arc<AtomicUsize>);

impl Runs {
    fn tool(&self, name: &str) -> impl Tool + 'static {
        let runs = self.0.clone();
        tool_fn(definition(name).with_needs_approval(true), move |_, _| {
            runs.fetch_add(1, Ordering::SeqCst);
            async { "Paid." }
        })
    }

    fn count(&self) -> usize {
        self.0.load(Ordering::SeqCst)
    }
}

async fn with_forms(server: McpServer, revision: &'static str) -> Raw {
    Raw::declaring(server, revision, json!({"elicitation": {}})).await
}

/// Makes `call`, and gives each question the next of `actions`, in whichever form it comes. Gives the questions and the result.
async fn converse(client: &mut Raw, call: Value, actions: &[&str]) -> (Vec<String>, Value) {
    let (mut questions, mut actions) = (Vec::new(), actions.iter());
    let mut answer = |request: &Value| {
        assert_eq!(request["method"], "elicitation/create");
        questions.push(request["params"]["message"].as_str().unwrap().to_owned());
        json!({"action": actions.next().unwrap()})
    };
    let mut message = client.ask("tools/call", call.clone()).await;
    loop {
        if message.get("method").is_some() {
            client
                .send(json!({"id": message["id"], "result": answer(&message)}))
                .await;
            message = client.next().await;
        } else if let Some(requests) = message["result"]["inputRequests"].as_object() {
            let mut again = call.clone();
            again["inputResponses"] = requests
                .iter()
                .map(|(key, request)| (key.clone(), answer(request)))
                .collect();
            again["requestState"] = message["result"]["requestState"].clone();
            message = client.ask("tools/call", again).await;
        } else {
            return (questions, message["result"].take());
        }
    }
}

#[tokio::test]
async fn needs_approval_pauses_an_agent_until_it_is_given() {
    let model = ScriptedModel::new()
        .call("delete", json!({"folder": "old"}))
        .say("Done.");
    let agent = Agent::builder(model.clone()).tool(Delete).build().unwrap();
    let mut transcript = Transcript::default();
    let paused = agent
        .run(Task::new("Tidy up.").with_transcript(&mut transcript))
        .await;
    assert_eq!(paused.unwrap_err().kind(), ErrorKind::Paused);
    let call = transcript.pending_calls().remove(0);
    agent
        .run(Task::resume(&mut transcript).with_decision(call.id(), Decision::Allow))
        .await
        .unwrap();
    assert_has(
        crate::support::text_in(model.requests()[1].messages()),
        "Deleted old.",
    );
}

#[tokio::test]
async fn the_test_kit_approves_the_call_that_it_makes() {
    assert_eq!(
        testing::call(Delete, json!({"folder": "old"}))
            .await
            .unwrap()
            .response()
            .text(),
        "Deleted old."
    );
}

#[tokio::test]
async fn the_person_is_shown_the_call_and_only_their_acceptance_runs_it() {
    for revision in REVISIONS {
        for (action, told) in [
            ("accept", "Deleted old."),
            ("decline", "The user declined it."),
            ("cancel", "dismissed"),
        ] {
            let mut client = with_forms(server(Runtime::builder().tool(Delete)), revision).await;
            let (questions, result) = converse(
                &mut client,
                json!({"name": "delete", "arguments": {"folder": "old"}}),
                &[action],
            )
            .await;
            assert_eq!(questions, ["Allow `delete` to run?\nfolder: \"old\""]);
            assert_has(&result["content"], told);
            assert_eq!(result["isError"], action != "accept");
        }
    }
}

struct Deferring;

#[async_trait]
impl Hook for Deferring {
    async fn before_call(&self, call: &CallInfo<'_>) -> Decision {
        match call.arguments()["folder"].as_str() {
            Some("/") => Decision::Deny("Never the root.".into()),
            _ => Decision::Defer,
        }
    }
}

#[tokio::test]
async fn a_hook_that_defers_asks_once_and_one_that_denies_troubles_nobody() {
    for revision in REVISIONS {
        let tools = Runtime::builder()
            .tool(Delete)
            .tool(super::Count)
            .hook(Deferring);
        let mut client = with_forms(server(tools), revision).await;
        let (_, counted) = converse(&mut client, json!({"name": "count"}), &["accept"]).await;
        assert_eq!(counted["structuredContent"], json!({"result": [1, 2]}));
        let (_, deleted) = converse(
            &mut client,
            json!({"name": "delete", "arguments": {"folder": "a"}}),
            &["accept"],
        )
        .await;
        assert_has(deleted, "Deleted a.");
        let (_, denied) = converse(
            &mut client,
            json!({"name": "delete", "arguments": {"folder": "/"}}),
            &[],
        )
        .await;
        assert_has(denied, "Never the root.");
    }
}

#[tokio::test]
async fn a_served_agent_goes_on_from_each_question_without_starting_again() {
    for revision in REVISIONS {
        let model = ScriptedModel::new()
            .call("delete", json!({"folder": "a"}))
            .call("delete", json!({"folder": "b"}))
            .say("Done.");
        let agent = Agent::builder(model.clone()).tool(Delete).build().unwrap();
        let mut client = with_forms(McpServer::new(agent.to_runtime().unwrap()), revision).await;
        let call = json!({"name": "send_message", "arguments": {"message": "Tidy up."}});
        let (questions, result) = converse(&mut client, call, &["accept", "decline"]).await;
        assert_eq!(
            (questions.len(), &result["content"][0]["text"]),
            (2, &json!("Done."))
        );
        let seen = crate::support::text_in(model.requests()[2].messages());
        assert_has(&seen, "Deleted a.");
        assert_lacks(&seen, "Deleted b.");
    }
}

#[tokio::test]
async fn where_a_client_cannot_ask_the_call_does_not_run_and_the_result_says_why() {
    let runs = Runs::default();
    let serving = || server(Runtime::builder().tool(runs.tool("pay")));
    for revision in REVISIONS {
        for capabilities in [json!({}), json!({"elicitation": {"url": {}}})] {
            assert_has(
                Raw::declaring(serving(), revision, capabilities)
                    .await
                    .call("pay")
                    .await,
                "cannot ask its user",
            );
        }
    }
    // On stateless HTTP, an older client's answer would not come back to the call.
    let declared = json!({"io.modelcontextprotocol/clientCapabilities": {"elicitation": {}}});
    assert_has(
        post(
            &listen(serving()).await,
            "",
            "tools/call",
            json!({"name": "pay", "_meta": declared}),
        )
        .await,
        "cannot ask its user",
    );
    assert_eq!(runs.count(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_question_that_fails_or_goes_unanswered_runs_nothing() {
    let runs = Runs::default();
    let mut client = with_forms(
        server(Runtime::builder().tool(runs.tool("pay"))),
        "2025-11-25",
    )
    .await;
    let question = client.ask("tools/call", json!({"name": "pay"})).await;
    client
        .send(json!({"id": question["id"], "error": {"code": -32603, "message": "no window"}}))
        .await;
    assert_has(client.next().await, "failed to ask its user");

    let mut message = client.ask("tools/call", json!({"name": "pay"})).await;
    while message.get("method").is_some() {
        message = client.next().await;
    }
    assert_has(message, "did not answer in time");
    assert_eq!(runs.count(), 0);
}

/// The result of a call of revision 2026-07-28 over HTTP.
async fn call_at(url: &str, user: &str, mut params: Value) -> Value {
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {"elicitation": {"form": {}}},
    });
    let request = reqwest::Client::new()
        .post(url)
        .bearer_auth(user)
        .header("content-type", "application/json")
        .header("mcp-protocol-version", "2026-07-28")
        .header("mcp-method", "tools/call")
        .header("mcp-name", params["name"].as_str().unwrap());
    let body = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    let bytes = request
        .body(body.to_string())
        .send()
        .await
        .unwrap()
        .bytes()
        .await
        .unwrap();
    serde_json::from_slice::<Value>(&bytes).unwrap()["result"].take()
}

/// The call `pay` again, with an acceptance of the question in `asked`.
fn accepting(asked: &Value) -> Value {
    let key = asked["inputRequests"]
        .as_object()
        .unwrap()
        .keys()
        .next()
        .unwrap();
    json!({"name": "pay", "arguments": {"sum": 5}, "requestState": asked["requestState"], "inputResponses": {key: {"action": "accept"}}})
}

#[tokio::test]
async fn over_http_an_answer_holds_at_any_replica_once_for_its_user_tool_and_arguments() {
    let folder = tempfile::tempdir().unwrap();
    let table = Arc::new(Table::taking(usize::MAX));
    let stores: [&dyn Fn(RuntimeBuilder) -> RuntimeBuilder; 2] = [
        &|tools| tools.assets(FolderStore::open(folder.path()).unwrap()),
        &|tools| tools.assets(table.clone()),
    ];
    for with_store in stores {
        let runs = Runs::default();
        let replica = || {
            listen(by_token(server(with_store(
                Runtime::builder()
                    .tool(runs.tool("pay"))
                    .tool(runs.tool("wipe")),
            ))))
        };
        let (first, second) = (replica().await, replica().await);
        let answered = accepting(
            &call_at(
                &first,
                "ada",
                json!({"name": "pay", "arguments": {"sum": 5}}),
            )
            .await,
        );

        assert_has(
            call_at(&second, "bob", answered.clone()).await,
            "is for another call",
        );
        for (key, other) in [
            ("name", json!("wipe")),
            ("arguments", json!({"sum": 500})),
            ("requestState", json!("made up")),
        ] {
            let mut changed = answered.clone();
            changed[key] = other;
            assert_has(
                call_at(&second, "ada", changed).await,
                "is for another call",
            );
        }
        for key in ["requestState", "inputResponses"] {
            let mut incomplete = answered.clone();
            incomplete.as_object_mut().unwrap().remove(key);
            assert_eq!(
                call_at(&second, "ada", incomplete).await["resultType"],
                "input_required"
            );
        }
        assert_eq!(runs.count(), 0);

        let twice = tokio::join!(
            call_at(&second, "ada", answered.clone()),
            call_at(&second, "ada", answered.clone())
        );
        assert_has(json!([twice.0, twice.1]), "Paid.");
        assert_has(call_at(&first, "ada", answered).await, "was used before");
        assert_eq!(runs.count(), 1);
    }
}

#[tokio::test]
async fn an_answer_that_comes_too_late_runs_nothing() {
    let runs = Runs::default();
    let url = listen(
        server(Runtime::builder().tool(runs.tool("pay"))).with_approval_timeout(Duration::ZERO),
    )
    .await;
    let answered =
        accepting(&call_at(&url, "", json!({"name": "pay", "arguments": {"sum": 5}})).await);
    assert_has(call_at(&url, "", answered).await, "has expired");
    assert_eq!(runs.count(), 0);
}

#[tokio::test]
async fn a_question_shows_both_ends_of_an_argument_and_nothing_that_could_disguise_it() {
    let like_a_file = format!("/9j/{}important", "Ab/".repeat(70));
    let long = format!("first{}last", "x".repeat(9_000));
    for (folder, shown) in [
        (&*like_a_file, &*like_a_file),
        (&long, "xxlast\""),
        ("a\u{202e}b\u{2028}c", r"a\u{202e}b\u{2028}c"),
    ] {
        let mut client = with_forms(server(Runtime::builder().tool(Delete)), "2026-07-28").await;
        let (questions, _) = converse(
            &mut client,
            json!({"name": "delete", "arguments": {"folder": folder}}),
            &["decline"],
        )
        .await;
        assert_has(&questions[0], shown);
        assert!(questions[0].len() < 4_200);
    }
}

#[tokio::test]
async fn cancelling_a_call_withdraws_its_question() {
    let mut client = with_forms(server(Runtime::builder().tool(Delete)), "2025-11-25").await;
    let question = client
        .ask(
            "tools/call",
            json!({"name": "delete", "arguments": {"folder": "old"}}),
        )
        .await;
    client
        .send(json!({"method": "notifications/cancelled", "params": {"requestId": 1}}))
        .await;
    let withdrawal = crate::support::finishes(client.next()).await;
    assert_eq!(
        (&withdrawal["method"], &withdrawal["params"]["requestId"]),
        (&json!("notifications/cancelled"), &question["id"])
    );
}
