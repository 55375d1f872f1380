//! `preview`: what a model would get of one result.

use super::args::Invocation;
use super::terminal::{self, indented};
use super::{FAILED, call};
use crate::content::{Kind, Part};
use crate::error::Error;
use crate::mcp::McpServer;
use crate::model::ModelRequest;
use crate::run::RunContext;
use crate::runtime::{Delivery, Destination, Recipient, ToolRuntime};
use crate::text::{Size, excerpt};
use crate::transcript::{Message, Prompt, Reply, Transcript};
use crate::wire::Wire;

const SHOWN_CHARACTERS: usize = 2000;

/// What a chat application would be sent.
pub(super) async fn served(
    server: &McpServer,
    invocation: &Invocation,
    as_json: bool,
    cx: &RunContext,
) -> Result<u8, Error> {
    let (_, result) = call::invoke(server.runtime(), invocation, cx).await?;
    let served = server.preview(&result, cx).await?;
    let code = if served.is_error { FAILED } else { 0 };
    let json = served.to_json().to_string();
    if as_json {
        return terminal::print(&json).map(|()| code);
    }
    let place = if served.is_error {
        "In the MCP result, as an error"
    } else {
        "In the MCP result"
    };
    print_parts(place, served.response.parts())?;
    print_deliveries(&served.deliveries)?;
    terminal::heading("The message")?;
    let value = served
        .response
        .structured()
        .map_or("", |_| ", with a structured value");
    terminal::print(&format!("  {}{value}", Size(json.len())))?;
    Ok(code)
}

/// What an agent would send the model of `wire`.
pub(super) async fn in_request(
    runtime: &dyn ToolRuntime,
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
        print_parts(place, &parts)?;
    }
    print_deliveries(view.deliveries())?;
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

fn print_parts(place: &str, parts: &[Part]) -> Result<(), Error> {
    terminal::heading(place)?;
    for part in parts {
        terminal::print(&indented(
            &excerpt(&part.content().to_string(), SHOWN_CHARACTERS),
            2,
        ))?;
    }
    Ok(())
}

fn print_deliveries(deliveries: &[Delivery]) -> Result<(), Error> {
    if !deliveries.is_empty() {
        terminal::heading("What was done")?;
    }
    deliveries
        .iter()
        .try_for_each(|delivery| terminal::print(&format!("  {delivery}")))
}
