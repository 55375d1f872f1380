//! What stands in for a model. It reads only the request, so it too continues after a restart.

use tool_sdk::serde_json::json;
use tool_sdk::{
    Capabilities, Error, Message, Model, ModelRequest, Part, Placement, Reply, ToolCall,
    async_trait,
};

pub struct Script;

#[async_trait]
impl Model for Script {
    fn name(&self) -> &str {
        "script"
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities::default().with_placement(Placement::InResult)
    }

    async fn complete(&self, request: &ModelRequest) -> Result<Reply, Error> {
        let reply = Reply::default();
        let words: String = match request.messages().last() {
            Some(Message::User(prompt)) => prompt.parts().iter().filter_map(Part::text).collect(),
            Some(Message::Results(results)) if results.iter().any(|result| result.is_error()) => {
                return Ok(reply.with_text("That was not done."));
            }
            _ => return Ok(reply.with_text("Done.")),
        };
        let (tool, arguments) = match newest_drawing(request) {
            _ if !words.to_lowercase().contains("publish") => ("draw", json!({"prompt": words})),
            Some(id) => ("publish", json!({"image": id})),
            None => return Ok(reply.with_text("There is no picture yet.")),
        };
        if request.tools().iter().all(|offered| offered.name() != tool) {
            return Ok(reply.with_text("I have no tool for that."));
        }
        let id = format!("call_{}", request.messages().len());
        Ok(reply.with_call(ToolCall::new(id, tool, arguments.to_string())))
    }
}

/// The id in the last result of `draw`, read as a model would. A picture that was drawn before is only named there.
fn newest_drawing(request: &ModelRequest) -> Option<String> {
    let results = request.messages().iter().flat_map(|message| match message {
        Message::Results(results) => results.as_slice(),
        _ => &[],
    });
    let text = results
        .rev()
        .find(|result| result.name() == "draw")?
        .response()
        .text();
    let is_id =
        |word: &&str| word.len() == 8 && word.chars().all(|letter| letter.is_ascii_hexdigit());
    text.split(|letter: char| !letter.is_alphanumeric())
        .find(is_id)
        .map(str::to_owned)
}
