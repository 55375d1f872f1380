//! An agent that draws, crops and compares pictures by their ids, and shows one to a second agent.

mod tools {
    pub mod editing;
    pub mod picture;
}

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use tool_sdk::serde_json::json;
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{Agent, Error, Model, Provider, Report};
use tools::editing::{Compare, Crop};
use tools::picture::{PictureMaker, draw};

const TASK: &str = "Draw an orange cat and a black cat. Compare them, crop the first to its middle, and ask the critic about it.";

/// Draws, crops and compares procedural pictures through an agent.
#[derive(Parser)]
struct Options {
    /// API/NAME, such as anthropic/claude-sonnet-5-6; without it scripted models stand in
    #[arg(long)]
    model: Option<String>,
    /// Where to save the pictures
    #[arg(long, value_name = "DIR", default_value = "out")]
    out: PathBuf,
    /// Also write the run as an HTML page
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    #[arg(default_value = TASK, requires = "model")]
    prompt: String,
}

#[tokio::main]
async fn main() -> ExitCode {
    match run(Options::parse()).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

async fn run(options: Options) -> Result<(), Error> {
    let [for_artist, for_critic]: [Box<dyn Model>; 2] = match &options.model {
        Some(name) => [
            Box::new(Provider::from_env(name)?),
            Box::new(Provider::from_env(name)?),
        ],
        None => {
            eprintln!("No --model was given, so scripted models stand in.");
            [
                Box::new(scripted_artist()?),
                Box::new(ScriptedModel::new().say("The sky could be calmer.")),
            ]
        }
    };
    let critic = Agent::builder(for_critic)
        .name("critic")
        .description("Judges the pictures that you attach.")
        .build()?;
    let artist = Agent::builder(for_artist)
        .tool(PictureMaker)
        .tool(Crop)
        .tool(Compare)
        .tool(critic)
        .build()?;

    let run = artist.run(options.prompt).await?;
    println!("{}", run.text());
    for image in run.images() {
        println!("Saved {}", image.save_in(&options.out, "studio")?.display());
    }
    if let Some(path) = options.report {
        Report::new(run.transcript())
            .with_title("Studio")
            .save(path)
            .await?;
    }
    Ok(())
}

/// A real model reads each id from a picture's label. A script has to know them in advance, and can, as an id is a hash.
fn scripted_artist() -> Result<ScriptedModel, Error> {
    let (orange, black) = (
        draw("an orange cat")?.data().id(),
        draw("a black cat")?.data().id(),
    );
    Ok(ScriptedModel::new()
        .call("picture_maker", json!({"prompt": "an orange cat"}))
        .call("picture_maker", json!({"prompt": "a black cat"}))
        .call("compare", json!({"first": orange, "second": black}))
        .call("crop", json!({"image": orange, "x": 120, "y": 80, "width": 240, "height": 160}))
        .call("critic", json!({"message": "What would you change?", "attachments": [orange]}))
        .say("Here are the two cats, where they differ, and a close-up. The critic would calm the sky."))
}
