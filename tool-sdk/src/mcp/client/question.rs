//! What a server asks the person, which the protocol calls elicitation.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde_json::{Value, json};

use crate::http;
use crate::run::RunContext;
use crate::sync::{Stopped, guarded};
use crate::tool::ToolContext;

pub(super) const METHOD: &str = "elicitation/create";

/// A server's question for the person, during a call. It asks them to fill in a form, or to open a page.
///
/// The server wrote its words, so show them as text, with the [server's name](Self::server).
pub struct Question {
    server: String,
    message: String,
    wish: Wish,
    run: Option<RunContext>,
}

enum Wish {
    Form(Value),
    Page(String),
}

/// What the person says to a [`Question`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Answer {
    /// They agree, with an object of the form's values. For a page, the value is not sent.
    Accept(Value),
    /// They refuse.
    Decline,
    /// They did not choose, or could not be asked.
    Cancel,
}

impl Question {
    /// The server's program, or the origin of its URL.
    pub fn server(&self) -> &str {
        &self.server
    }

    /// What the server wants, and why.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// For a form, the JSON Schema of the values. A plain confirmation may have no properties.
    pub fn schema(&self) -> Option<&Value> {
        match &self.wish {
            Wish::Form(schema) => Some(schema),
            Wish::Page(_) => None,
        }
    }

    /// For a page, its `http` or `https` address. Show it in full, and open it only if the person agrees.
    pub fn url(&self) -> Option<&str> {
        match &self.wish {
            Wish::Page(url) => Some(url),
            Wish::Form(_) => None,
        }
    }

    /// The value of type `T` in the context of the run whose call this is about, such as the signed-in user.
    ///
    /// Before revision 2026-07-28, a server does not always say which call it asks about. If it may be working
    /// for several users then, also on a call that was cancelled, this is `None`.
    pub fn get<T: Any + Send + Sync>(&self) -> Option<&T> {
        self.run.as_ref()?.get()
    }
}

impl fmt::Debug for Question {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Question")
            .field("server", &self.server)
            .field("message", &self.message)
            .finish_non_exhaustive()
    }
}

pub(super) type QuestionHook = Arc<dyn Fn(Question) -> BoxFuture<'static, Answer> + Send + Sync>;

/// Puts one server's questions to the host.
#[derive(Clone)]
pub(super) struct Asker {
    pub server: String,
    pub hook: QuestionHook,
}

impl Asker {
    /// The protocol's result for the question `parameters`, which is about one of `calls`. Their timeouts wait for it.
    /// `run` has the values of the user whose question it is, if that is known.
    pub(super) async fn ask(
        &self,
        parameters: &Value,
        calls: &[ToolContext],
        run: Option<RunContext>,
    ) -> Value {
        let Some(question) = self.read(parameters, run) else {
            tracing::warn!(
                server = self.server,
                "an MCP server asked a question that cannot be shown"
            );
            return json!({"action": "cancel"});
        };
        let is_form = question.schema().is_some();
        let _waiting: Vec<Stopped> = calls.iter().flat_map(ToolContext::stop_clocks).collect();
        let asking = guarded(
            async { (self.hook)(question).await },
            std::future::pending(),
        );
        match asking.await.unwrap_or(Answer::Cancel) {
            Answer::Accept(Value::Null) if is_form => json!({"action": "accept", "content": {}}),
            Answer::Accept(values) if is_form => json!({"action": "accept", "content": values}),
            Answer::Accept(_) => json!({"action": "accept"}),
            Answer::Decline => json!({"action": "decline"}),
            Answer::Cancel => json!({"action": "cancel"}),
        }
    }

    fn read(&self, parameters: &Value, run: Option<RunContext>) -> Option<Question> {
        let wish = match parameters["mode"].as_str().unwrap_or("form") {
            "form" => Wish::Form(parameters.get("requestedSchema")?.clone()),
            // Any other scheme could start a program on the person's machine.
            "url" => Wish::Page(
                http::parse_url(parameters["url"].as_str()?, "")
                    .ok()?
                    .into(),
            ),
            _ => return None,
        };
        Some(Question {
            server: self.server.clone(),
            message: parameters["message"].as_str()?.to_owned(),
            wish,
            run,
        })
    }
}
