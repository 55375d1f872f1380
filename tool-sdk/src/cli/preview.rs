//! `preview`: what a model would get of one result.

use super::args::Invocation;
use super::terminal::{self, indented};
use super::{FAILED, call};
use crate::content::{Kind, Part};
use crate::error::Error;
use crate::model::ModelRequest;
use crate::run::RunContext;
use crate::runtime::{Delivery, Destination, Recipient, ToolRuntime};
use crate::text::{Size, excerpt};
use crate::transcript::{Message, Prompt, Reply, Transcript};
use crate::wire::Wire;

const SHOWN_CHARACTERS: usize = 2000;

pub(super) async fn preview(
    runtime: &impl ToolRuntime,
    invocation: &Invocation,
    wire: Wire,
    as_json: bool,
    cx: &RunContext,
) -> Result<u8, Error> {
    let (call, result) = call::invoke(runtime, invocation, cx).await?;
    let code = if result.is_error() { FAILED } else { 0 };
    let history: [Message; 3] = [
        Prompt::from(format!("Call {}.", call.name())).into(),
        Reply::default().with_call(call).into(),
        vec![result].into(),
    ];
    let view = runtime
        .forward(
            &Transcript::from_iter(history),
            Destination::Model(&Recipient::new(wire.name(), wire.capabilities())),
            cx,
        )
        .await?;
    let request = wire
        .encode(&ModelRequest::new(view.messages()).with_tools(runtime.definitions(cx).await?))?;
    if as_json {
        return terminal::print(&String::from_utf8_lossy(&request.to_vec())).map(|()| code);
    }

    for message in view.messages().iter().skip(2) {
        let (place, parts): (&str, Vec<Part>) = match message {
            Message::Results(results) => {
                let place = if code == FAILED {
                    "In the tool result, as an error"
                } else {
                    "In the tool result"
                };
                (
                    place,
                    results
                        .iter()
                        .flat_map(|result| result.response().parts().to_vec())
                        .collect(),
                )
            }
            Message::Assistant(reply) => (
                "In an assistant turn between them",
                vec![reply.text().into()],
            ),
            Message::User(prompt) => (
                "In a user message after the results",
                prompt.parts().to_vec(),
            ),
        };
        terminal::heading(place)?;
        parts.iter().try_for_each(|part| {
            terminal::print(&indented(
                &excerpt(&part.content().to_string(), SHOWN_CHARACTERS),
                2,
            ))
        })?;
    }
    if !view.deliveries().is_empty() {
        terminal::heading("What was done")?;
        view.deliveries()
            .iter()
            .try_for_each(|delivery| terminal::print(&format!("  {delivery}")))?;
    }
    let tokens: u32 = view.deliveries().iter().map(Delivery::tokens).sum();
    let has_files = view
        .deliveries()
        .iter()
        .any(|delivery| delivery.kind().is_some_and(|kind| kind != Kind::Image));
    let noun = if has_files { "media" } else { "image" };
    terminal::heading("The request")?;
    terminal::print(&format!(
        "  POST {} for {}: {}, with about {tokens} {noun} tokens",
        request.path(),
        wire.name(),
        Size(request.content_length())
    ))?;
    Ok(code)
}
