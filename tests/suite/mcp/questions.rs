//! A server asks the person, through our client.

use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::Notify;
use tool_sdk::mcp::{Answer, Question};
use tool_sdk::runtime::Batch;
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{
    Agent, CallStatus, Limits, McpClient, McpClientBuilder, RunContext, Runtime, ToolCall,
    ToolContext, ToolResult, ToolRuntime, tool, tool_fn,
};

use super::sloppy_servers::{is, result, scripted, sloppy};
use super::{listen, server, through};
use crate::support::process::{free_port, python};
use crate::support::server::{self as http, Ending, Server};
use crate::support::{
    assert_has, assert_lacks, call_text, definition, eventually, finishes, results_in, root,
};

struct User(&'static str);

fn form() -> Value {
    let reason = json!({"type": "string", "pattern": "^[a-z]+$"});
    json!({"message": "Sure?", "requestedSchema": {"type": "object", "properties": {"reason": reason}}})
}

/// Asks `question` in the way of revision 2026-07-28, and gives the answer as its result.
async fn asking_in_rounds(question: Value) -> Server {
    scripted(move |request| {
        let parameters = &request.body["params"];
        let outcome = match parameters.get("inputResponses") {
            Some(answers) if parameters["requestState"] == "s" => json!({"content": [answers["q"].to_string()]}),
            _ => json!({"resultType": "input_required", "requestState": "s", "inputRequests": {"q": {"method": "elicitation/create", "params": question}}}),
        };
        is(request, "tools/call").then(|| result(request, outcome))
    })
    .await
}

/// The arguments that make the sloppy server ask `question` in the older way, and give the answer as its result.
fn asking_midway(question: Value) -> String {
    json!({"ask": question}).to_string()
}

fn answer_in(result: &ToolResult) -> Value {
    serde_json::from_str(&result.response().text()).unwrap_or_else(|_| panic!("{result:?}"))
}

async fn call_as(user: &'static str, runtime: &Runtime, name: &str, arguments: &str) -> ToolResult {
    let cx = RunContext::default().with_value(User(user));
    let batch = Batch::new([ToolCall::new("c", name, arguments)]);
    finishes(runtime.gather(&batch, &cx)).await.remove(0)
}

/// What the server is answered in each of the protocol's forms.
async fn in_both_forms(
    question: Value,
    limits: Limits,
    hook: impl Fn(McpClientBuilder) -> McpClientBuilder,
) -> [Value; 2] {
    let newer = asking_in_rounds(question.clone()).await;
    let answer = async |client, name, arguments: &str| {
        let runtime = Runtime::builder()
            .tools(hook(client).connect().await.unwrap())
            .limits(limits.clone());
        answer_in(&call_as("ada", &runtime.build().unwrap(), name, arguments).await)
    };
    [
        answer(McpClient::url(&newer.url), "a", "").await,
        answer(sloppy(), "say", &asking_midway(question)).await,
    ]
}

#[tokio::test]
async fn the_person_gets_the_whole_form_and_the_server_gets_their_answer() {
    for (answer, expected) in [
        (
            Answer::Accept(json!({"reason": "old"})),
            json!({"action": "accept", "content": {"reason": "old"}}),
        ),
        (Answer::Decline, json!({"action": "decline"})),
        (Answer::Cancel, json!({"action": "cancel"})),
    ] {
        let seen = Arc::new(Mutex::new(Vec::new()));
        let answers = in_both_forms(form(), Limits::default(), |client| {
            let (answer, seen) = (answer.clone(), seen.clone());
            client.on_question(move |question: Question| {
                let user = question.get::<User>().map(|user| user.0);
                seen.lock()
                    .unwrap()
                    .push(json!([user, question.message(), question.schema()]));
                std::future::ready(answer.clone())
            })
        });
        assert_eq!(answers.await, [expected.clone(), expected]);
        assert_eq!(
            *seen.lock().unwrap(),
            vec![json!(["ada", "Sure?", form()["requestedSchema"]]); 2]
        );
    }
}

#[tokio::test]
async fn a_page_is_offered_only_if_it_is_on_the_web() {
    for (url, action) in [
        ("https://pay.test/order", "accept"),
        ("file:///etc/passwd", "cancel"),
        ("javascript:alert(1)", "cancel"),
    ] {
        let question =
            json!({"mode": "url", "message": "Pay here.", "url": url, "elicitationId": "1"});
        let answers = in_both_forms(question, Limits::default(), |client| {
            client.on_question(move |question| async move {
                if question.url() == Some(url) {
                    Answer::Accept(Value::Null)
                } else {
                    Answer::Decline
                }
            })
        });
        assert_eq!(
            answers.await,
            [json!({"action": action}), json!({"action": action})]
        );
    }
}

#[tokio::test]
async fn a_hook_that_panics_cancels_the_question() {
    let answers = in_both_forms(form(), Limits::default(), |client| {
        client.on_question(async |_| panic!("no window"))
    });
    assert!(
        answers
            .await
            .iter()
            .all(|answer| answer["action"] == "cancel")
    );
}

fn impatient() -> Limits {
    Limits::default().with_call_timeout(Duration::from_secs(2))
}

async fn hesitate(_: Question) -> Answer {
    tokio::time::sleep(Duration::from_millis(2500)).await;
    Answer::Decline
}

#[tokio::test]
async fn the_calls_timeout_waits_for_the_person() {
    let answers = in_both_forms(form(), impatient(), |client| client.on_question(hesitate));
    assert!(
        answers
            .await
            .iter()
            .all(|answer| answer["action"] == "decline")
    );
}

#[tokio::test]
async fn the_timeout_of_a_tool_that_started_the_run_waits_too() {
    let inner = through(sloppy().on_question(hesitate)).await;
    let errand = tool_fn(
        definition("errand").with_timeout(Duration::from_secs(2)),
        move |_, cx: ToolContext| {
            let inner = inner.clone();
            async move {
                let batch = Batch::new([ToolCall::new("c", "say", asking_midway(form()))]);
                inner.gather(&batch, &cx.child_run()).await[0]
                    .response()
                    .text()
            }
        },
    );
    let outer = Runtime::builder().tool(errand).build().unwrap();
    assert_has(call_text(&outer, "errand", "").await.response(), "decline");
}

/// Asks on the stream of each call, and never answers the call.
async fn asking_on_the_stream() -> Server {
    scripted(|request| {
        let question = json!({"jsonrpc": "2.0", "id": request.body["id"], "method": "elicitation/create", "params": {"message": request.body["params"]["name"], "requestedSchema": {}}});
        let stream = http::Answer::new(200, "text/event-stream", format!("data: {question}\n\n"));
        match request.body.get("result") {
            Some(_) => Some(http::Answer::new(202, "text/plain", "")),
            None => is(request, "tools/call").then(|| stream.ending(Ending::Stall)),
        }
    })
    .await
}

#[tokio::test]
async fn the_timeout_goes_on_after_the_answer() {
    let server = asking_on_the_stream().await;
    let client = McpClient::url(&server.url).on_question(async |_| Answer::Decline);
    let runtime = Runtime::builder()
        .tools(client.connect().await.unwrap())
        .limits(impatient());
    assert_eq!(
        call_as("ada", &runtime.build().unwrap(), "a", "")
            .await
            .status(),
        CallStatus::TimedOut
    );
}

#[tokio::test]
async fn over_http_each_question_is_known_to_be_its_users() {
    let (server, seen) = (
        asking_on_the_stream().await,
        Arc::new(Mutex::new(Vec::new())),
    );
    let record = seen.clone();
    let runtime = through(McpClient::url(&server.url).on_question(move |question| {
        record.lock().unwrap().push((
            question.message().to_owned(),
            question.get::<User>().map(|user| user.0),
        ));
        std::future::pending()
    }))
    .await;
    tokio::select! {
        _ = async { tokio::join!(call_as("ada", &runtime, "a", ""), call_as("bob", &runtime, "b", "")) } => panic!("the calls ended"),
        () = eventually("both questions", || seen.lock().unwrap().len() == 2) => {}
    }
    seen.lock().unwrap().sort();
    assert_eq!(
        *seen.lock().unwrap(),
        [("a".into(), Some("ada")), ("b".into(), Some("bob"))]
    );
}

#[tokio::test]
async fn a_question_that_could_be_either_users_is_given_as_nobodys() {
    let runtime = through(sloppy().on_question(async |question| {
        Answer::Accept(json!({"user": question.get::<User>().map(|user| user.0)}))
    }))
    .await;
    let asking = asking_midway(form());
    tokio::select! {
        biased;
        _ = call_as("bob", &runtime, "say", "") => panic!("the server answered"),
        result = async { tokio::task::yield_now().await; call_as("ada", &runtime, "say", &asking).await } => {
            assert_eq!(answer_in(&result)["content"], json!({"user": null}));
        }
    }
}

#[tokio::test]
async fn a_question_is_withdrawn_with_its_call() {
    let (asked, window) = (Arc::new(Notify::new()), Arc::new(()));
    let (signal, handle) = (asked.clone(), Arc::downgrade(&window));
    let runtime = through(sloppy().on_question(move |_| {
        let (signal, shown) = (signal.clone(), handle.upgrade());
        async move {
            let _shown = shown;
            signal.notify_one();
            std::future::pending().await
        }
    }))
    .await;
    let asking = asking_midway(form());
    tokio::select! {
        _ = call_text(&runtime, "say", &asking) => panic!("the call ended"),
        () = asked.notified() => assert_eq!(Arc::strong_count(&window), 2),
    }
    eventually("the question to be dropped", || {
        Arc::strong_count(&window) == 1
    })
    .await;
}

#[tokio::test]
async fn questions_are_declared_only_with_a_hook() {
    let server = asking_in_rounds(form()).await;
    let declared = || {
        server
            .bodies()
            .into_iter()
            .rfind(|body| body["method"] == "initialize")
            .unwrap()["params"]["capabilities"]
            .take()
    };
    let runtime = through(McpClient::url(&server.url)).await;
    assert_lacks(declared(), "elicitation");
    assert_has(
        call_text(&runtime, "a", "").await.response(),
        "input that the host cannot give",
    );
    through(McpClient::url(&server.url).on_question(async |_| Answer::Decline)).await;
    assert_eq!(declared()["elicitation"], json!({"form": {}, "url": {}}));
}

/// Deletes a folder.
#[tool(needs_approval)]
fn delete(folder: &str) -> String {
    format!("Deleted {folder}.")
}

/// What the model is told when the person gives `answer`.
async fn deletion(client: McpClientBuilder, answer: Answer) -> String {
    let client = client.on_question(move |question| {
        assert_has(question.message(), "drafts");
        std::future::ready(answer.clone())
    });
    let model = ScriptedModel::new()
        .call("delete", json!({"folder": "drafts"}))
        .say("Done.");
    let agent = Agent::builder(model.clone()).tools(client.connect().await.unwrap());
    finishes(agent.build().unwrap().run("Tidy up."))
        .await
        .unwrap();
    results_in(model.requests()[1].messages())[0]
        .response()
        .text()
}

#[tokio::test]
async fn our_client_approves_and_denies_a_call_of_our_server() {
    let url = listen(server(Runtime::builder().tool(Delete))).await;
    assert_eq!(
        deletion(McpClient::url(&url), Answer::Accept(json!({}))).await,
        "Deleted drafts."
    );
    assert_has(
        deletion(McpClient::url(&url), Answer::Decline).await,
        "denied",
    );
}

#[tokio::test]
#[ignore = "needs MCP's Python SDK"]
async fn a_python_tool_that_confirms_a_deletion_works_accepted_and_declined() {
    let (script, port) = (
        root().join("tests/judges/confirming_server.py"),
        free_port(),
    );
    let mut over_http = python("judges/confirming_server.py");
    let _server = over_http
        .arg(port.to_string())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    eventually("the server", || {
        std::net::TcpStream::connect(("127.0.0.1", port)).is_ok()
    })
    .await;
    // A server that is greeted in the older way asks in the older way.
    let older = r#"read -r line; case "$line" in *server/discover*) exit 1;; esac; { printf '%s\n' "$line"; cat; } | python3 "$0""#;
    for client in [
        McpClient::command(["python3".into(), script.clone()]),
        McpClient::command(["sh".into(), "-c".into(), older.into(), script]),
        McpClient::url(format!("http://127.0.0.1:{port}/mcp")),
    ] {
        assert_has(
            deletion(client.clone(), Answer::Accept(json!({"confirm": true}))).await,
            "Deleted drafts.",
        );
        assert_has(deletion(client, Answer::Decline).await, "Kept drafts.");
    }
}

#[tokio::test]
async fn a_question_that_could_be_about_another_users_cancelled_call_is_given_as_nobodys() {
    let runtime = through(sloppy().on_question(async |question| {
        Answer::Accept(json!({"user": question.get::<User>().map(|user| user.0)}))
    }))
    .await;
    let folder = tempfile::tempdir().unwrap();
    let started = folder.path().join("started");
    let unanswered = json!({"touch": started}).to_string();
    tokio::select! {
        _ = call_as("bob", &runtime, "say", &unanswered) => panic!("the server answered"),
        () = eventually("the call", || started.exists()) => {}
    }
    let result = call_as("ada", &runtime, "say", &asking_midway(form())).await;
    assert_eq!(answer_in(&result)["content"], json!({"user": null}));
}
