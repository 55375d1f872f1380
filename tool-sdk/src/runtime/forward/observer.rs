//! Builds what an observer gets.

use super::Forwarded;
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
        lines.extend(message.parts().map(|part| part.content().to_string()));
    }
    Forwarded::from_response(ToolResponse::from_iter(lines))
}
