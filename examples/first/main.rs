//! An agent draws a picture, with a scripted model in the place of a real one.

#[path = "../tools/picture.rs"]
mod picture;

use tool_sdk::serde_json::json;
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{Agent, Error};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let model = ScriptedModel::new()
        .call("picture_maker", json!({"prompt": "a small orange cat"}))
        .say("Here is your cat.");
    let agent = Agent::builder(model).tool(picture::PictureMaker).build()?;
    let run = agent.run("Draw a small orange cat.").await?;

    for delivery in run.model_deliveries() {
        println!("To the model: {delivery}");
    }
    println!("{}", run.text());
    for image in run.images() {
        println!("Saved {}", image.save_in("out", "picture")?.display());
    }
    Ok(())
}
