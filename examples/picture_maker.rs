//! An agent that draws a picture, shows it to the model, and saves what reaches the caller.

mod tools {
    pub mod picture;
}

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use tool_sdk::serde_json::json;
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{Agent, Error, Model, Provider, Report};
use tools::picture::PictureMaker;

/// Draws a procedural picture through an agent.
#[derive(Parser)]
struct Options {
    /// API/NAME, such as anthropic/claude-sonnet-5-6; without it a scripted model stands in
    #[arg(long)]
    model: Option<String>,
    /// Where to save the pictures
    #[arg(long, value_name = "DIR", default_value = "out")]
    out: PathBuf,
    /// Also write the run as an HTML page
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    #[arg(default_value = "Draw a small orange cat.")]
    prompt: String,
}

#[tokio::main]
async fn main() -> ExitCode {
    run(Options::parse()).await.map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

async fn run(options: Options) -> Result<(), Error> {
    let model: Box<dyn Model> = match &options.model {
        Some(name) => Box::new(Provider::from_env(name)?),
        None => {
            eprintln!("No --model was given, so a scripted model stands in.");
            Box::new(
                ScriptedModel::new()
                    .call("picture_maker", json!({"prompt": options.prompt}))
                    .say("Here is your picture."),
            )
        }
    };
    let agent = Agent::builder(model)
        .instructions("Draw what the user asks for, then describe the picture.")
        .tool(PictureMaker)
        .build()?;

    // A run that fails still has its pictures and its transcript.
    let outcome = agent.run(options.prompt).await;
    let run = outcome.as_ref().unwrap_or_else(|failed| failed.run());
    for delivery in run.model_deliveries() {
        eprintln!("To the model: {delivery}");
    }
    println!("{}", run.text());
    for image in run.images() {
        println!(
            "Saved {}",
            image.save_in(&options.out, "picture")?.display()
        );
    }
    if let Some(path) = options.report {
        Report::new(run.transcript())
            .with_title("PictureMaker")
            .save(path)
            .await?;
    }
    Ok(outcome.map(drop)?)
}
