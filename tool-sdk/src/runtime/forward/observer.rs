//! Builds what an observer gets.

use super::forwarded::Forwarded;
use super::notes;
use crate::content::ToolResponse;
use crate::text::without_payloads;
use crate::transcript::Message;

/// One line of display-safe text for each part and call.
pub(in crate::runtime) fn to_observer(messages: &[Message]) -> Forwarded {
    let mut lines: Vec<String> = Vec::new();
    for message in messages {
        if let Message::Assistant(reply) = message {
            let text = reply.text();
            if !text.is_empty() {
                lines.push(without_payloads(&text).into_owned());
            }
            lines.extend(reply.media().map(|part| part.content().to_string()));
            lines.extend(reply.each_call().map(ToString::to_string));
        }
        for holder in message.holders(0) {
            let is_pending = holder
                .result()
                .is_some_and(|result| result.pause().is_some());
            lines.extend(is_pending.then(|| notes::PENDING.to_owned()));
            lines.extend(holder.parts().map(|part| part.content().to_string()));
        }
    }
    Forwarded::from_response(ToolResponse::from_iter(lines))
}
