//! Against a real model. `TOOL_SDK_LIVE_MODEL` names it, and its provider's usual variables give
//! the server and the key. docs/testing.md has the commands.

use serde_json::json;
use tool_sdk::{
    Agent, Capabilities, Error, Message, Model, ModelRequest, Placement, Prompt, Provider, Reply,
    Sight, ToolCall, Wire, async_trait,
};

use crate::support::pictures::{BLUE, RED, solid};
use crate::support::returning;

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
