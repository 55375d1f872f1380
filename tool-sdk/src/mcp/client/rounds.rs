//! One call to a server, in as many rounds as it asks for, and what the model is told if it fails.

use std::time::Duration;

use rmcp::ServiceError;
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, ClientRequest, ErrorCode, ErrorData, InputResponses,
    ReadResourceRequest, ReadResourceRequestParams, ServerResult,
};
use serde_json::Value;

use super::address::not_sent;
use super::incoming::{UNUSABLE, needs_input, quoted};
use super::upstream::{Upstream, in_words};
use super::{question, remote};
use crate::content::{Audience, Part, ToolError, ToolResponse};
use crate::error::{Error, ErrorKind};
use crate::text::with_causes;
use crate::tool::ToolContext;

const MOST_ROUNDS: u32 = 20;
const ROUND_PAUSE: Duration = Duration::from_millis(50);
const MAY_HAVE_RUN: &str = "The call may or may not have taken effect.";
/// With these, a server says that it could not make sense of the request.
const MISTAKES: [ErrorCode; 4] = [
    ErrorCode::PARSE_ERROR,
    ErrorCode::INVALID_REQUEST,
    ErrorCode::METHOD_NOT_FOUND,
    ErrorCode::INVALID_PARAMS,
];

/// What a server wants back in the next round.
#[derive(Default)]
struct Sequel {
    state: Option<String>,
    answers: Option<InputResponses>,
}

#[derive(Clone, Copy, PartialEq)]
enum CallRound {
    First,
    /// The tool has already begun.
    Later,
}

impl Upstream {
    pub(super) async fn call(
        &self,
        tool: &str,
        arguments: Value,
        cx: &ToolContext,
    ) -> Result<ToolResponse, ToolError> {
        let mut parameters = CallToolRequestParams::new(tool.to_owned());
        if let Value::Object(arguments) = arguments {
            parameters.arguments = Some(arguments);
        }
        let request = |sequel: Sequel| {
            let mut parameters = parameters.clone();
            parameters.request_state = sequel.state;
            parameters.input_responses = sequel.answers;
            CallToolRequest::new(parameters).into()
        };
        let visit = self.lasting.restarts.meet(cx);
        let outcome = self.ask_until_done(request, cx).await.and_then(|result| {
            if remote::has_only_unknown_content(&result) {
                let result = quoted(result.to_string().as_bytes());
                return Err(self.unusable(&format!("it has no `content`: {result}")));
            }
            remote::response(result)
        });
        if !self.lasting.restarts.take_news(visit) {
            return outcome;
        }
        match outcome {
            Ok(response) => Ok(self.after_restart(response)),
            Err(error) => {
                let attached = self.after_restart(error.attached().clone());
                Err(error.with_response(attached))
            }
        }
    }

    fn after_restart(&self, mut response: ToolResponse) -> ToolResponse {
        let note = format!(
            "[The MCP server `{}` has been started again, and its state was lost. What earlier calls left in it, such as an open page or a cart, may be gone.]",
            self.name
        );
        response
            .parts_in_place()
            .insert(0, Part::new(note, Audience::Model));
        response
    }

    pub(super) async fn read(
        &self,
        uri: &str,
        cx: &ToolContext,
    ) -> Result<ToolResponse, ToolError> {
        let request = |sequel: Sequel| {
            let mut parameters = ReadResourceRequestParams::new(uri);
            parameters.request_state = sequel.state;
            parameters.input_responses = sequel.answers;
            ReadResourceRequest::new(parameters).into()
        };
        Ok(remote::contents(self.ask_until_done(request, cx).await?))
    }

    /// From revision 2026-07-28 on, a server may answer with a state and with questions, to be asked again with both.
    async fn ask_until_done(
        &self,
        request: impl Fn(Sequel) -> ClientRequest,
        cx: &ToolContext,
    ) -> Result<Value, ToolError> {
        let name = &self.name;
        let mut sequel = Sequel::default();
        for number in 0..MOST_ROUNDS {
            let round = if number == 0 {
                CallRound::First
            } else {
                CallRound::Later
            };
            let answer = tokio::select! {
                answer = self.ask(request(sequel), round, cx) => answer?,
                never = self.lasting.sign_in.lead(|| cx.stop_clocks()) => match never {},
            };
            let result = match answer {
                ServerResult::CustomResult(result) => result.0,
                ServerResult::CreateTaskResult(_) => {
                    return Err(format!("The MCP server `{name}` started a task, which this client cannot follow. {MAY_HAVE_RUN}").into());
                }
                other => serde_json::to_value(other)?,
            };
            if !needs_input(&result) {
                return Ok(result);
            }
            sequel = Sequel {
                state: result["requestState"].as_str().map(str::to_owned),
                answers: self.answers(&result["inputRequests"], cx).await?,
            };
            if sequel.answers.is_none() && sequel.state.is_none() {
                return Err(
                    self.unusable("it asks for input, and has neither a question nor a state")
                );
            }
            if sequel.answers.is_none() {
                tokio::time::sleep(ROUND_PAUSE * number).await;
            }
        }
        Err(format!(
            "The MCP server `{name}` had not finished after {MOST_ROUNDS} rounds. {MAY_HAVE_RUN}"
        )
        .into())
    }

    /// `None` if there are no questions.
    async fn answers(
        &self,
        requests: &Value,
        cx: &ToolContext,
    ) -> Result<Option<InputResponses>, ToolError> {
        let Some(requests) = requests.as_object().filter(|requests| !requests.is_empty()) else {
            return Ok(None);
        };
        let are_questions = requests
            .values()
            .all(|request| request["method"] == question::METHOD);
        let Some(asker) = self.lasting.asker.as_ref().filter(|_| are_questions) else {
            let name = &self.name;
            return Err(format!("The MCP server `{name}` asked for input that the host cannot give, so the call was not finished.").into());
        };
        let mut answers = InputResponses::new();
        for (key, request) in requests {
            let answer = asker
                .ask(
                    &request["params"],
                    std::slice::from_ref(cx),
                    Some(cx.run().clone()),
                )
                .await;
            answers.insert(key.clone(), answer);
        }
        Ok(Some(answers))
    }

    /// A request that fails is not repeated, as it may have taken effect.
    async fn ask(
        &self,
        request: ClientRequest,
        round: CallRound,
        cx: &ToolContext,
    ) -> Result<ServerResult, ToolError> {
        let name = &self.name;
        let connection = self.connected().await.map_err(|error| {
            let told = self
                .of_status(&error, round)
                .unwrap_or_else(|| format!("The MCP server `{name}` cannot be reached."));
            ToolError::from(error).masked(told)
        })?;
        let (error, is_session_over) = match connection.ask(request, cx).await {
            Ok(result) => return Ok(result),
            Err(ServiceError::McpError(fault)) => return Err(self.of_error(&fault, round)),
            // Over HTTP a session outlasts a connection, and the server says so if it has forgotten it.
            Err(ServiceError::TransportSend(failure)) => {
                (not_sent(failure), connection.is_process())
            }
            Err(closed @ ServiceError::TransportClosed) => (
                Error::new(ErrorKind::Connection, with_causes(&closed)),
                connection.is_process(),
            ),
            Err(other) if connection.is_alive() => return Err(self.unusable(&with_causes(&other))),
            Err(other) => (Error::new(ErrorKind::Connection, with_causes(&other)), true),
        };
        if let Some(told) = self.of_status(&error, round) {
            return Err(ToolError::from(error).masked(told));
        }
        if is_session_over {
            self.give_up(&connection).await;
        }
        let remark = connection.stderr_remark().await;
        Err(ToolError::from(error.reworded(|cause| format!("{cause}{remark}"))).masked(format!(
            "The MCP server `{name}` stopped or was disconnected during the call, which may or may not have taken effect."
        )))
    }

    /// rmcp also makes such errors itself, when the answer to a call that was sent gets lost.
    fn of_error(&self, fault: &ErrorData, round: CallRound) -> ToolError {
        if fault.code == UNUSABLE {
            return self.unusable(&fault.message);
        }
        let told = format!(
            "The call to the MCP server `{}` ended with an error: {}",
            self.name,
            in_words(fault)
        );
        if round == CallRound::First && MISTAKES.contains(&fault.code) {
            return told.into();
        }
        format!("{told}\n{MAY_HAVE_RUN}").into()
    }

    fn unusable(&self, cause: &str) -> ToolError {
        format!(
            "The MCP server `{}` gave an answer that cannot be used: {cause}\n{MAY_HAVE_RUN}",
            self.name
        )
        .into()
    }

    /// What the model is told of a failure that leaves the session as it was.
    fn of_status(&self, error: &Error, round: CallRound) -> Option<String> {
        let effect = match round {
            CallRound::First => "The call was not run.",
            CallRound::Later => MAY_HAVE_RUN,
        };
        let advice = match (error.kind(), error.retry_after()) {
            // A tool may pass on the 403 of a service that it has called.
            (ErrorKind::Auth, _) if error.status() == Some(403) => {
                format!("{MAY_HAVE_RUN} It may need other credentials from the host.")
            }
            (ErrorKind::Auth, _) => format!("{effect} It needs other credentials from the host."),
            (ErrorKind::RateLimit, Some(wait)) => format!("{effect} Try again in {wait:?}."),
            (ErrorKind::RateLimit, None) => format!("{effect} Try again later."),
            (ErrorKind::Overloaded, _) => MAY_HAVE_RUN.to_owned(),
            _ if error.status() == Some(413) => format!("{effect} Send less."),
            _ => return None,
        };
        let answer = error.status().map_or("was not asked".to_owned(), |status| {
            format!("answered HTTP {status}")
        });
        Some(format!("The MCP server `{}` {answer}. {advice}", self.name))
    }
}
