//! Against a real model. `TOOL_SDK_LIVE_MODEL` names it, and its provider's usual variables give
//! the server and the key. docs/contributing.md has the commands.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::json;
use tool_sdk::endpoint::Sight;
use tool_sdk::{
    Agent, Capabilities, Error, Message, Model, ModelRequest, Placement, Prompt, Provider, Reply,
    ToolCall, ToolResponse, Wire, async_trait,
};

use crate::support::pictures::{BLUE, RED, solid};
use crate::support::{making, page, returning};

fn wire(name: &str) -> Wire {
    Wire::new(name).unwrap().with_max_tokens(
        std::env::var("TOOL_SDK_LIVE_MAX_TOKENS").map_or(2000, |tokens| tokens.parse().unwrap()),
    )
}

/// A small model cannot be relied on to choose a tool, or to remember the question. So the call is
/// scripted and the question repeated; the answer is the model's own.
struct Prompted(Provider);

#[async_trait]
impl Model for Prompted {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn capabilities(&self) -> Capabilities {
        self.0.capabilities()
    }

    async fn complete(&self, request: &ModelRequest) -> Result<Reply, Error> {
        if request.messages().len() == 1 {
            return Ok(Reply::default()
                .with_call(ToolCall::new("call_1", "snap", "{}"))
                .with_model("script"));
        }
        let messages = [
            request.messages(),
            &[Message::User(Prompt::from("What color is the image?"))],
        ]
        .concat();
        self.0
            .complete(&ModelRequest::new(&messages).with_tools(request.tools().to_vec()))
            .await
    }
}

async fn photograph(wire: Wire, colour: [u8; 3]) -> tool_sdk::Run {
    let model = Prompted(Provider::builder(wire).build().unwrap());
    Agent::builder(model)
        .tool(returning("snap", solid(64, 64, colour)))
        .recall(false)
        .build()
        .unwrap()
        .run("Take a picture.")
        .await
        .unwrap()
}

#[tokio::test]
#[ignore = "needs a live model: set TOOL_SDK_LIVE_MODEL"]
async fn a_real_model_names_the_colour_of_a_tools_picture() {
    let name = std::env::var("TOOL_SDK_LIVE_MODEL").expect("TOOL_SDK_LIVE_MODEL names the model");
    for (colour, word, other) in [(RED, "red", "blue"), (BLUE, "blue", "red")] {
        let answer = photograph(wire(&name), colour).await.text().to_lowercase();
        println!("{word}: {answer:?}");
        assert!(answer.contains(word) && !answer.contains(other));
    }
}

#[tokio::test]
#[ignore = "needs a live llama-server: set TOOL_SDK_LLAMA_URL"]
async fn the_image_arrives_through_all_three_of_llama_servers_apis() {
    let url =
        std::env::var("TOOL_SDK_LLAMA_URL").expect("TOOL_SDK_LLAMA_URL is the server, without /v1");
    for (name, path, by_default) in [
        ("openai-chat/m", "/v1", None),
        ("anthropic/m", "", Some(Sight::Dropped)),
        ("openai/m", "/v1", Some(Sight::Refused)),
    ] {
        let wire = Wire::new(name)
            .unwrap()
            .with_max_tokens(12)
            .with_extra_field("temperature", json!(0));
        let found = tool_sdk::probe(
            &Provider::builder(wire)
                .base_url(format!("{url}{path}"))
                .build()
                .unwrap(),
        )
        .await
        .unwrap();
        println!("{name}\n{found}\n");
        assert_eq!(found.working_placement(), Some(Placement::AfterResults));
        assert_eq!(
            Some(found.sight()).filter(|sight| !matches!(sight, Sight::Seen | Sight::Misread)),
            by_default
        );
    }
}

/// Sends every request to the real server, and puts a scripted call in the place of its first replies.
struct Steered {
    server: Provider,
    calls_left: AtomicU32,
    refusals: AtomicU32,
}

#[async_trait]
impl Model for Steered {
    fn name(&self) -> &str {
        self.server.name()
    }

    fn capabilities(&self) -> Capabilities {
        self.server.capabilities()
    }

    async fn complete(&self, request: &ModelRequest) -> Result<Reply, Error> {
        let reply = self.server.complete(request).await.inspect_err(|error| {
            println!("  {error}");
            self.refusals.fetch_add(1, Ordering::SeqCst);
        })?;
        print!(" {}", reply.usage().input_tokens());
        let Some(n) = self.calls_left.load(Ordering::SeqCst).checked_sub(1) else {
            return Ok(reply);
        };
        self.calls_left.store(n, Ordering::SeqCst);
        let call = ToolCall::new(format!("call_{n}"), "step", json!({"n": n}).to_string());
        Ok(Reply::default().with_call(call).with_usage(reply.usage()))
    }
}

#[tokio::test]
#[ignore = "needs a live llama-server with `-c 2048`: set TOOL_SDK_LLAMA_URL"]
async fn a_run_recovers_when_llama_servers_window_overflows() {
    let url =
        std::env::var("TOOL_SDK_LLAMA_URL").expect("TOOL_SDK_LLAMA_URL is the server, without /v1");
    for (name, path) in [
        ("openai-chat/m", "/v1"),
        ("anthropic/m", ""),
        ("openai/m", "/v1"),
    ] {
        let wire = Wire::new(name).unwrap().with_max_tokens(8);
        let wire = wire.map_capabilities(|known| known.with_placement(Placement::AfterResults));
        let server = Provider::builder(wire)
            .base_url(format!("{url}{path}"))
            .build()
            .unwrap();
        let model = Arc::new(Steered {
            server,
            calls_left: 12.into(),
            refusals: 0.into(),
        });
        let step = making("step", |n| match n {
            0 | 9 => ToolResponse::from(solid(64, 64, [n as u8, 0, 0])),
            4 => page(n, 60_000).into(),
            _ => page(n, 1_500).into(),
        });
        print!("\n{name}, prompt tokens:");
        let run = Agent::builder(model.clone())
            .tool(step)
            .build()
            .unwrap()
            .run("Read on.")
            .await
            .unwrap();
        assert_eq!(model.refusals.load(Ordering::SeqCst), 1);
        assert_eq!(run.model_deliveries().last().unwrap().sent().len(), 1);
    }
}
