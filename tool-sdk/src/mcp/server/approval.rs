//! Asks the client's user about the calls that wait for approval.

use std::time::Duration;

use rmcp::model::{CustomRequest, InputRequiredResult, InputResponses};
use rmcp::service::{PeerRequestOptions, ServiceError};
use rmcp::{Peer, RoleServer};
use serde_json::{Value, json};

use super::client::Asking;
use super::outgoing::convert;
use super::tickets::Tickets;
use crate::content::ToolError;
use crate::error::Error;
use crate::runtime::SingleCall;
use crate::text::{Size, floor_boundary};
use crate::transcript::{CallStatus, Decision, ToolCall, ToolResult};

const METHOD: &str = "elicitation/create";
/// So that a runtime that never takes an answer does not ask for ever.
const MOST_ROUNDS: usize = 1000;
/// What a person is shown of one argument.
const LONGEST_VALUE: usize = 4_000;

const CANNOT_ASK: &str = "this client cannot ask its user";
const NO_TICKET: &str = "The call was not run, as its approval has expired, was used before, or is for another call. Call the tool again to ask anew.";

pub(super) enum Round {
    Ended(ToolResult),
    /// The client is to ask its user, and call again.
    Asks(InputRequiredResult),
}

pub(super) struct Approvals<'a> {
    pub call: SingleCall<'a>,
    pub asking: Asking,
    pub peer: &'a Peer<RoleServer>,
    pub tickets: Tickets<'a>,
    pub timeout: Duration,
}

impl Approvals<'_> {
    pub(super) async fn start(&self) -> Result<Round, Error> {
        let result = self.call.start().await;
        if result.status() != CallStatus::Pending {
            return Ok(Round::Ended(result));
        }
        Box::pin(self.go_on(result)).await
    }

    /// For a client that calls again with the `ticket` that it was given, and its user's `answers`.
    pub(super) async fn resume(
        &self,
        ticket: &str,
        answers: &InputResponses,
    ) -> Result<Round, Error> {
        let refusal = || {
            Round::Ended(ToolResult::failure(
                self.call.call,
                CallStatus::Denied,
                NO_TICKET.into(),
            ))
        };
        let Some(paused) = self.tickets.look_up(ticket).await? else {
            return Ok(refusal());
        };
        let awaited = paused.awaited_calls();
        let decisions: Option<Vec<Decision>> = (0..awaited.len())
            .map(|index| decision(answers.get(&key(index))?))
            .collect();
        let Some(decisions) = decisions else {
            return questions(&awaited, ticket.to_owned());
        };
        if !self.tickets.spend(ticket).await? {
            return Ok(refusal());
        }
        self.go_on(self.call.resume(paused, decisions).await?).await
    }

    async fn go_on(&self, mut result: ToolResult) -> Result<Round, Error> {
        for _ in 0..MOST_ROUNDS {
            if result.status() != CallStatus::Pending {
                return Ok(Round::Ended(result));
            }
            let awaited = result.awaited_calls();
            let answers = match self.asking {
                Asking::Impossible => Err(CANNOT_ASK),
                Asking::ByResult => match self.tickets.issue(&result, self.timeout).await {
                    Ok(ticket) => return questions(&awaited, ticket),
                    Err(error) => {
                        tracing::warn!(%error, "a call that waits for approval could not be stored");
                        Err("the server could not store the question")
                    }
                },
                Asking::ByRequest => self.ask(&awaited).await,
            };
            match answers {
                Ok(decisions) => result = self.call.resume(result, decisions).await?,
                Err(hindrance) => return Ok(self.unapproved(result, hindrance)),
            }
        }
        Ok(self.unapproved(result, "the user has been asked too often"))
    }

    /// The error is a clause that says why there is no answer.
    async fn ask(&self, calls: &[ToolCall]) -> Result<Vec<Decision>, &'static str> {
        let mut decisions = Vec::new();
        for call in calls {
            decisions.push(self.ask_about(call).await?);
        }
        Ok(decisions)
    }

    async fn ask_about(&self, call: &ToolCall) -> Result<Decision, &'static str> {
        const FAILED: &str = "the client failed to ask its user";
        let request = CustomRequest::new(METHOD, Some(question(call)));
        let mut options = PeerRequestOptions::no_options();
        options.timeout = Some(self.timeout);
        let sent = self
            .peer
            .send_request_with_option(request.into(), options)
            .await
            .map_err(|_| FAILED)?;
        let id = sent.id.clone();
        match self
            .call
            .cx
            .cancellation()
            .run_until_cancelled(sent.await_response())
            .await
        {
            Some(Ok(answer)) => decision(&json!(answer)).ok_or(FAILED),
            Some(Err(ServiceError::Timeout { .. })) => Err("the user did not answer in time"),
            Some(Err(_)) => Err(FAILED),
            None => {
                // The question would otherwise stay on the screen, with a button that does nothing.
                if let Ok(withdrawal) = convert(json!({"requestId": id})) {
                    let _ = self.peer.notify_cancelled(withdrawal).await;
                }
                Err("it was cancelled first")
            }
        }
    }

    fn unapproved(&self, pending: ToolResult, hindrance: &str) -> Round {
        let awaited = pending.awaited_calls();
        let names: Vec<&str> = awaited.iter().map(ToolCall::name).collect();
        let message = format!(
            "A call of `{}` needs the user's approval, but {hindrance}. It was not run.",
            names.join("`, `")
        );
        let error = ToolError::from(message).with_response(pending.response().clone());
        let mut result = ToolResult::failure(self.call.call, CallStatus::Denied, error);
        result.withhold(pending.withheld().clone());
        Round::Ended(result)
    }
}

fn key(index: usize) -> String {
    format!("approval_{index}")
}

fn questions(calls: &[ToolCall], ticket: String) -> Result<Round, Error> {
    let request = |(index, call): (usize, &ToolCall)| {
        (
            key(index),
            json!({"method": METHOD, "params": question(call)}),
        )
    };
    let requests = serde_json::from_value(calls.iter().enumerate().map(request).collect());
    let requests =
        requests.map_err(|error| Error::config(format!("cannot word the question: {error}")))?;
    Ok(Round::Asks(InputRequiredResult::new(
        Some(requests),
        Some(ticket),
    )))
}

/// A form with no fields, which the user accepts or declines.
fn question(call: &ToolCall) -> Value {
    let mut message = format!("Allow `{}` to run?", call.name());
    let arguments: Value = serde_json::from_str(call.arguments()).unwrap_or_default();
    // Each is cut by itself, so that a long one cannot hide another. As JSON, none can pass for a line of ours.
    for (name, value) in arguments.as_object().into_iter().flatten() {
        message += &format!(
            "\n{}: {}",
            name.escape_debug(),
            readable(&value.to_string())
        );
    }
    json!({"message": message, "requestedSchema": {"type": "object", "properties": {}}})
}

/// The start and the end of `json`, with nothing that is invisible or that moves other text.
fn readable(json: &str) -> String {
    let mut shown = json.to_owned();
    if json.len() > LONGEST_VALUE {
        let gap = floor_boundary(json, LONGEST_VALUE / 4 * 3)
            ..floor_boundary(json, json.len() - LONGEST_VALUE / 4);
        shown.replace_range(gap.clone(), &format!("[… {} more …]", Size(gap.len())));
    }
    let is_hidden = |c: char| {
        c.is_control()
            || matches!(c, '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}')
    };
    shown
        .chars()
        .map(|c| {
            if is_hidden(c) {
                c.escape_unicode().to_string()
            } else {
                c.to_string()
            }
        })
        .collect()
}

/// `None` for what is no answer to a form.
fn decision(answer: &Value) -> Option<Decision> {
    match answer["action"].as_str()? {
        "accept" => Some(Decision::Allow),
        "decline" => Some(Decision::Deny("The user declined it.".to_owned())),
        "cancel" => Some(Decision::Deny(
            "The user dismissed the question.".to_owned(),
        )),
        _ => None,
    }
}
