//! What a chat application gets from a runtime that wraps the stock one.

use serde_json::json;
use tool_sdk::runtime::{Batch, Settings};
use tool_sdk::{
    Blob, Destination, Error, Forwarded, McpServer, Message, RunContext, Runtime, ToolDefinition,
    ToolResponse, ToolResult, ToolRuntime, Transcript, async_trait,
};

use super::Raw;
use super::results::{REVISION, first_text, log};
use crate::support::mcp::links_in;
use crate::support::pictures::{RED, solid};
use crate::support::{assert_has, returning};

/// Makes each model's view by `edit`, from the inner runtime's view and the transcript.
struct Editing(Runtime, fn(Forwarded, &Transcript) -> Forwarded);

#[async_trait]
impl ToolRuntime for Editing {
    fn settings(&self) -> &Settings {
        self.0.settings()
    }

    async fn definitions(&self, cx: &RunContext) -> Result<Vec<ToolDefinition>, Error> {
        self.0.definitions(cx).await
    }

    async fn gather(&self, batch: &Batch, cx: &RunContext) -> Vec<ToolResult> {
        self.0.gather(batch, cx).await
    }

    async fn forward(
        &self,
        transcript: &Transcript,
        to: Destination<'_>,
        cx: &RunContext,
    ) -> Result<Forwarded, Error> {
        let view = self.0.forward(transcript, to, cx).await?;
        Ok(if let Destination::Model(_) = to {
            self.1(view, transcript)
        } else {
            view
        })
    }
}

async fn edited(edit: fn(Forwarded, &Transcript) -> Forwarded) -> (Raw, ToolResponse) {
    let response = ToolResponse::builder()
        .text(log(3_000))
        .image(solid(2400, 1000, RED))
        .build();
    let runtime = Runtime::builder()
        .tool(returning("get", response))
        .build()
        .unwrap();
    let mut client = Raw::open(McpServer::new(Editing(runtime, edit)), REVISION).await;
    let served = client.use_tool("get", json!({})).await;
    (client, served)
}

fn result_in(view: &mut Forwarded) -> &mut ToolResponse {
    let Some(Message::Results(results)) = view.messages_mut().last_mut() else {
        panic!("no result")
    };
    results[0].response_mut()
}

#[tokio::test]
async fn what_a_wrapper_takes_out_of_the_view_has_no_id_and_no_link() {
    let (mut client, served) = edited(|mut view, _| {
        *result_in(&mut view) = "Redacted.".into();
        view
    })
    .await;
    assert!(served.text().ends_with("Redacted.") && links_in(&served).is_empty());
    for id in [
        solid(2400, 1000, RED).data().id(),
        Blob::from(log(3_000)).id(),
    ] {
        assert_has(
            client.use_tool("recall", json!({"id": id})).await.text(),
            "Redacted.",
        );
        let answer = client
            .ask(
                "resources/read",
                json!({"uri": format!("tool-sdk://file/{id}")}),
            )
            .await;
        assert_has(&answer["error"], "no such file");
    }
}

#[tokio::test]
async fn a_runtime_that_fits_nothing_or_adds_too_much_is_still_held_to_the_figures() {
    let (_, served) = edited(|_, transcript| Forwarded::from_messages(transcript.to_vec())).await;
    assert!(served.images().len() == 1 && links_in(&served).len() == 2);

    let (mut client, served) = edited(|mut view, _| {
        result_in(&mut view)
            .parts_mut()
            .push("more ".repeat(10_000).into());
        view
    })
    .await;
    assert_has(first_text(&served), "too large for one message");
    assert_has(
        String::from_utf8_lossy(&client.originals(&served).await[0]),
        "more more",
    );
}
