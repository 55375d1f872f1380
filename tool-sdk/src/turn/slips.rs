//! A model's slips: an empty turn, a call that the provider discarded, a reply in several parts.

use super::ModelTurn;
use crate::error::{Error, ErrorKind};
use crate::model::ModelRequest;
use crate::run::RunContext;
use crate::text::excerpt;
use crate::transcript::{Message, Prompt, Reply, StopReason, Transcript};

const MOST_CONTINUATIONS: usize = 8;
const MOST_MALFORMED_CALLS: usize = 3;
/// A reply that runs into its limit with more calls than this is a model repeating itself.
const MOST_CALLS_WHEN_CUT: usize = 64;

impl ModelTurn<'_> {
    /// The whole reply to `request`, in as many requests as that takes.
    pub(super) async fn whole_reply(
        &self,
        request: &ModelRequest,
        cx: &RunContext,
    ) -> Result<Reply, Error> {
        let mut reply = match self.request(request, cx).await {
            Err(error) if is_about_old_thinking(&error) => {
                Box::pin(self.request(&request.without_reasoning(), cx)).await?
            }
            outcome => outcome?,
        };
        for _ in 0..MOST_CONTINUATIONS {
            let Some(token) = reply.continuation() else {
                break;
            };
            let rest = Box::pin(self.request(&request.continuing(token), cx)).await?;
            reply = reply.continued_by(rest);
        }
        Ok(match reply.stop_reason() {
            StopReason::Length => reply.with_at_most_calls(MOST_CALLS_WHEN_CUT),
            _ => reply,
        })
    }
}

/// Our fingerprint of a request may have missed something that the model's reasoning is bound to.
fn is_about_old_thinking(error: &Error) -> bool {
    let message = error.to_string().to_lowercase();
    let has = |words: &[&str]| words.iter().any(|word| message.contains(word));
    error.complaint().is_some()
        && has(&["thinking", "thought", "encrypted content"])
        && has(&[
            "signature",
            "prefix",
            "modified",
            "different conversation",
            "be verified",
        ])
}

/// The slips of one turn so far.
#[derive(Default)]
pub(super) struct Slips {
    malformed_calls: usize,
}

impl Slips {
    /// What to tell the model, if `reply` will not do. `transcript` does not hold the reply yet.
    pub(super) fn reminder_for(
        &mut self,
        reply: &Reply,
        transcript: &Transcript,
    ) -> Result<Option<Prompt>, Error> {
        let detail = excerpt(reply.stop_detail(), 300);
        let words = match reply.stop_reason() {
            StopReason::MalformedCall if reply.each_call().next().is_none() => {
                self.malformed_calls += 1;
                if self.malformed_calls == MOST_MALFORMED_CALLS {
                    let message = format!(
                        "{} wrote a malformed call {MOST_MALFORMED_CALLS} times in a row ({detail}); resume the run, or simplify the tool's parameters",
                        reply.model()
                    );
                    return Err(Error::new(ErrorKind::InvalidReply, message));
                }
                format!(
                    "Your tool call was malformed, and was not run. Make it again, with one of the declared tools and valid JSON. {detail}"
                )
            }
            // After the reminder the last message is no result, so it is given only once.
            StopReason::Finished | StopReason::Other
                if reply.is_blank() && matches!(transcript.last(), Some(Message::Results(_))) =>
            {
                "Your reply was empty. Go on with the task, or give your answer.".to_owned()
            }
            _ => return Ok(None),
        };
        Ok(Some(Prompt::reminder(words.trim_end().to_owned())))
    }
}
