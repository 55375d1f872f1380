//! The page, a user's history and files, and a run as server-sent events.

use std::fmt::Display;

use axum::extract::{Path, State};
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Sse, sse};
use axum::routing::get;
use axum::{Json, Router};
use futures_util::StreamExt;
use serde::Deserialize;
use tool_sdk::serde_json::{Value, json};
use tool_sdk::{Agent, Decision, ErrorKind, Event, FolderStore, RunError, Task};

use crate::conversations::{Conversation, Conversations};
use crate::history;
use crate::tools::context_for;

#[derive(Clone)]
pub struct Chat {
    pub agent: Agent,
    pub conversations: Conversations,
    pub store: FolderStore,
}

type Refusal = (StatusCode, &'static str);

const NO_SUCH_USER: Refusal = (StatusCode::NOT_FOUND, "The users are ada and bob.");
const NO_SUCH_FILE: Refusal = (StatusCode::NOT_FOUND, "This conversation has no such file.");
const BUSY: Refusal = (StatusCode::CONFLICT, "Wait for the last answer to end.");
const DECIDED: Refusal = (
    StatusCode::GONE,
    "Already decided, perhaps in another window.",
);

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Request {
    Say(String),
    Allow(String),
    Deny(String),
}

pub fn router(chat: Chat) -> Router {
    Router::new()
        .route("/", get(Html(include_str!("page.html"))))
        .route("/chat/{user}", get(log).post(run))
        .route("/chat/{user}/files/{id}", get(file))
        .with_state(chat)
}

async fn run(
    State(chat): State<Chat>,
    Path(user): Path<String>,
    Json(request): Json<Request>,
) -> Result<impl IntoResponse, Refusal> {
    let cx = context_for(&user).ok_or(NO_SUCH_USER)?;
    let conversation = chat
        .conversations
        .take(&user)
        .map_err(internal)?
        .ok_or(BUSY)?;
    let task = match request {
        Request::Say(words) => Task::new(words).with_owned_transcript(conversation),
        Request::Allow(id) => decide(conversation, id, Decision::Allow)?,
        Request::Deny(id) => decide(conversation, id, Decision::Deny("The user said no.".into()))?,
    };
    Ok(Sse::new(
        chat.agent.stream(task.with_context(&cx)).map(to_sse),
    ))
}

fn decide(
    conversation: Conversation,
    id: String,
    decision: Decision,
) -> Result<Task<'static>, Refusal> {
    if conversation
        .transcript
        .pending_calls()
        .iter()
        .all(|call| call.id() != id)
    {
        return Err(DECIDED);
    }
    Ok(Task::resume_owned(conversation).with_decision(id, decision))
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

async fn log(State(chat): State<Chat>, Path(user): Path<String>) -> Result<Json<Value>, Refusal> {
    context_for(&user).ok_or(NO_SUCH_USER)?;
    // In this order, a log that is not called busy is the whole one.
    let is_busy = chat.conversations.is_busy(&user);
    let transcript = chat.conversations.read(&user).map_err(internal)?;
    Ok(Json(json!({
        "lines": history::lines(&transcript),
        "pending": history::questions(&transcript, &chat.store).await,
        "busy": is_busy,
    })))
}

async fn file(
    State(chat): State<Chat>,
    Path((user, id)): Path<(String, String)>,
) -> Result<impl IntoResponse, Refusal> {
    context_for(&user).ok_or(NO_SUCH_USER)?;
    let transcript = chat.conversations.read(&user).map_err(internal)?;
    let file = match history::visible_file(&transcript, &id, &chat.store).await {
        Ok(file) => file.ok_or(NO_SUCH_FILE)?,
        Err(error) if error.kind() == ErrorKind::InvalidContent => return Err(NO_SUCH_FILE),
        Err(error) => return Err(internal(error)),
    };
    let headers = [
        (header::CONTENT_TYPE, file.mime_type().to_string()),
        // A tool may return HTML or SVG, whose scripts must not run as this site's.
        (header::CONTENT_SECURITY_POLICY, "sandbox".to_owned()),
        (header::CACHE_CONTROL, "private, max-age=3600".to_owned()),
    ];
    Ok((headers, file.data().to_vec()))
}

/// The cause is for the log, as it may name the host's files or its provider's account.
fn internal(error: impl Display) -> Refusal {
    eprintln!("error: {error}");
    (
        StatusCode::INTERNAL_SERVER_ERROR,
        "That did not work. The server's log says why.",
    )
}
