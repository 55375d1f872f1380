//! The page, a user's history, and a run as server-sent events.

use std::fmt::Display;

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Sse, sse};
use axum::routing::get;
use axum::{Json, Router};
use futures_util::StreamExt;
use serde::Deserialize;
use tool_sdk::serde_json::{Value, json};
use tool_sdk::{Agent, Audience, Decision, ErrorKind, Event, Message, Part, RunError, Task};

use crate::conversations::Conversations;
use crate::tools::context_for;

type Chat = State<(Agent, Conversations)>;
type Refusal = (StatusCode, &'static str);

const NO_SUCH_USER: Refusal = (StatusCode::NOT_FOUND, "The users are ada and bob.");

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Request {
    Say(String),
    Allow(String),
    Deny(String),
}

pub fn router(agent: Agent, conversations: Conversations) -> Router {
    Router::new()
        .route("/", get(Html(include_str!("page.html"))))
        .route("/chat/{user}", get(history).post(run))
        .with_state((agent, conversations))
}

async fn run(
    State((agent, conversations)): Chat,
    Path(user): Path<String>,
    Json(request): Json<Request>,
) -> Result<impl IntoResponse, Refusal> {
    let cx = context_for(&user).ok_or(NO_SUCH_USER)?;
    let conversation = conversations.take(&user).map_err(internal)?;
    let conversation =
        conversation.ok_or((StatusCode::CONFLICT, "Wait for the last answer to end."))?;
    let task = match request {
        Request::Say(words) => Task::new(words).with_owned_transcript(conversation),
        Request::Allow(id) => Task::resume_owned(conversation).with_decision(id, Decision::Allow),
        Request::Deny(id) => Task::resume_owned(conversation)
            .with_decision(id, Decision::Deny("The user said no.".into())),
    };
    Ok(Sse::new(agent.stream(task.with_context(&cx)).map(to_sse)))
}

fn to_sse(event: Result<Event, RunError>) -> Result<sse::Event, axum::Error> {
    sse::Event::default().json_data(match event {
        Ok(event) => json!(event),
        Err(stop) if stop.kind() == ErrorKind::Paused => {
            json!({"type": "paused", "pending": stop.run().transcript().pending_calls()})
        }
        Err(failed) => json!({"type": "error", "text": internal(failed).1}),
    })
}

async fn history(
    State((_, conversations)): Chat,
    Path(user): Path<String>,
) -> Result<Json<Value>, Refusal> {
    context_for(&user).ok_or(NO_SUCH_USER)?;
    let transcript = conversations.read(&user).map_err(internal)?;
    let line = |message: &Message| match message {
        Message::User(prompt) => json!({"from": "user", "content": prompt.parts()}),
        Message::Assistant(reply) => {
            json!({"from": "model", "content": [Part::from(reply.text())]})
        }
        Message::Results(results) => {
            let parts = results.iter().flat_map(|result| result.response().parts());
            json!({"from": "tool", "content": parts.filter(|part| part.audience() != Audience::Model).collect::<Vec<&Part>>()})
        }
        _ => json!({"content": []}),
    };
    Ok(Json(
        json!({"messages": transcript.iter().map(line).collect::<Vec<Value>>(), "pending": transcript.pending_calls()}),
    ))
}

/// The cause is for the log, as it may name the host's files or its provider's account.
fn internal(error: impl Display) -> Refusal {
    eprintln!("error: {error}");
    (
        StatusCode::INTERNAL_SERVER_ERROR,
        "That did not work. The server's log says why.",
    )
}
