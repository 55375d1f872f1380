//! Ollama forgets and overlooks in silence, unless it is asked in its own API not to.

use std::process::Stdio;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tokio::process::Command;
use tool_sdk::{
    Agent, Capabilities, Error, Model, ModelRequest, Provider, Reply, StopReason, ToolCall,
    async_trait,
};

use super::{hello, ok, read, wire};
use crate::support::fake::{self, calls, say};
use crate::support::pictures::numbered;
use crate::support::process::{free_port, succeed};
use crate::support::server::{Answer, Server};
use crate::support::{assert_has, eventually, returning};

const TASK: &str = "Find the code word in the logs.";

/// About 13 KB, so two do not fit in Ollama's default window of 4,096 tokens.
fn log() -> String {
    "The service started, and nothing of note happened.\n".repeat(260)
}

/// Asks the real server, whose refusals count, and then makes the calls that so small a model would not.
struct Steered {
    real: Provider,
    accepted: Arc<Mutex<Vec<ModelRequest>>>,
}

#[async_trait]
impl Model for Steered {
    fn name(&self) -> &str {
        self.real.name()
    }

    fn capabilities(&self) -> Capabilities {
        self.real.capabilities()
    }

    async fn complete(&self, request: &ModelRequest) -> Result<Reply, Error> {
        self.real.complete(request).await?;
        let mut accepted = self.accepted.lock().unwrap();
        accepted.push(request.clone());
        Ok(match accepted.len() {
            turn @ ..=2 => {
                Reply::default().with_call(ToolCall::new(format!("call_{turn}"), "read_log", "{}"))
            }
            _ => Reply::default().with_text("Done."),
        })
    }
}

/// Plays `turns` as a model with these abilities and a window of 4,096 tokens.
async fn local(abilities: Value, turns: Vec<fake::Turn>) -> Server {
    let mut turns = turns.into_iter();
    Server::ignoring(&[], move |request| match request.path.as_str() {
        "/api/show" => ok(json!({"capabilities": abilities})),
        "/api/ps" => ok(json!({"models": [{"name": "small:latest", "context_length": 4096}]})),
        _ if request.body["truncate"] == false && request.text.len() > 4096 * 4 => Answer::json(
            400,
            json!({"error": "the input length exceeds the context length"}),
        ),
        _ => fake::answer(request, &turns.next().unwrap()),
    })
    .await
}

#[tokio::test]
async fn an_overflow_is_refused_once_and_the_task_stays() {
    let read_log = || calls([("read_log", json!({}))]);
    let server = local(
        json!(["tools"]),
        vec![read_log(), read_log(), read_log(), read_log(), say("Done.")],
    )
    .await;
    let agent = Agent::builder(server.provider("ollama/small")).tool(returning("read_log", log()));
    assert_eq!(
        agent.build().unwrap().run(TASK).await.unwrap().text(),
        "Done."
    );

    let chats: Vec<_> = server
        .requests()
        .into_iter()
        .filter(|request| request.path == "/api/chat")
        .collect();
    assert_eq!(chats.len(), 6);
    for chat in chats {
        assert_eq!(
            [&chat.body["truncate"], &chat.body["shift"]],
            [false, false]
        );
        assert_has(chat.text, TASK);
    }
}

#[tokio::test]
async fn only_a_model_with_vision_is_sent_an_image() {
    for (abilities, expected) in [
        (json!(["tools"]), vec![]),
        (json!(["tools", "vision"]), vec![numbered(1)]),
    ] {
        let server = local(abilities, vec![calls([("shot", json!({}))]), say("Done.")]).await;
        let agent =
            Agent::builder(server.provider("ollama/small")).tool(returning("shot", numbered(1)));
        agent.build().unwrap().run("Go.").await.unwrap();
        assert_eq!(fake::images(&server.bodies().into()), expected);
        if expected.is_empty() {
            assert_has(server.bodies().pop().unwrap(), "cannot see images");
        }
    }
}

#[test]
fn settings_go_where_ollama_reads_them() {
    let tuned = wire("ollama/x")
        .map_capabilities(|known| known.with_context_tokens(Some(32_768)))
        .with_max_tokens(321)
        .with_reasoning_effort("low")
        .with_extra_field("temperature", json!(0.5));
    let body: Value = serde_json::from_slice(&tuned.encode(&hello()).unwrap().to_vec()).unwrap();
    assert_eq!(
        body["options"],
        json!({"num_ctx": 32_768, "num_predict": 321, "temperature": 0.5})
    );
    assert_eq!(body["think"], "low");
}

#[test]
fn a_reply_that_ran_out_of_room_is_known_to_be_cut() {
    let body = json!({"message": {"content": "It is"}, "done": true, "done_reason": "length"});
    assert_eq!(
        read("ollama/x", 200, body).unwrap().stop_reason(),
        StopReason::Length
    );
}

#[test]
fn a_stream_that_fails_or_stops_early_is_an_error() {
    let begun = "{\"message\": {\"content\": \"It\"}, \"done\": false}\n";
    for (rest, told) in [
        ("", "ended"),
        (
            "{\"error\": \"the runner crashed\"}\n",
            "the runner crashed",
        ),
    ] {
        let (wire, request) = (wire("ollama/x"), hello());
        let mut decoder = wire.decode_stream(&request);
        let pushed = decoder.push([begun, rest].concat().as_bytes());
        assert_has(pushed.and_then(|_| decoder.finish()).unwrap_err(), told);
    }
}

#[tokio::test]
#[ignore = "needs Ollama and a model's files, which `.ci/before-release` provides"]
async fn the_real_ollama_keeps_the_task_after_results_larger_than_its_window() {
    let model_file =
        std::env::var("OLLAMA_MODELFILE").expect("OLLAMA_MODELFILE names the model to test with");
    let (home, port) = (tempfile::tempdir().unwrap(), free_port());
    let url = format!("http://127.0.0.1:{port}");
    let ollama = |arguments: &[&str]| {
        let mut command = Command::new("ollama");
        command
            .args(arguments)
            .env("HOME", home.path())
            .env("OLLAMA_HOST", &url)
            .env("OLLAMA_NO_CLOUD", "1")
            .kill_on_drop(true);
        command
    };
    let _server = ollama(&["serve"])
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    eventually("Ollama", || {
        std::net::TcpStream::connect(("127.0.0.1", port)).is_ok()
    })
    .await;
    succeed(&mut ollama(&["create", "small", "-f", &model_file])).await;

    // The cap on the reply only spares the CPU.
    let small = wire("ollama/small").with_max_tokens(16);
    let accepted = Arc::default();
    let real = Provider::builder(small.clone())
        .base_url(&url)
        .build()
        .unwrap();
    let agent = Agent::builder(Steered {
        real,
        accepted: Arc::clone(&accepted),
    })
    .tool(returning("read_log", log()));
    let run = agent.build().unwrap().run(TASK).await;

    // What counts is the prompt that Ollama makes of the last request.
    let last = small
        .encode(accepted.lock().unwrap().last().unwrap())
        .unwrap();
    let mut body: Value = serde_json::from_slice(&last.to_vec()).unwrap();
    body["_debug_render_only"] = true.into();
    let rendered = reqwest::Client::new()
        .post(format!("{url}/api/chat"))
        .body(body.to_string())
        .send()
        .await
        .unwrap()
        .text()
        .await
        .unwrap();
    succeed(&mut ollama(&["stop", "small"])).await;
    assert_eq!(run.unwrap().text(), "Done.");
    assert_has(&rendered, TASK);
    assert_has(&rendered, "nothing of note");
}
