//! An agent that answers a question about an e-mail and its attachments, and hands back files.

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use tool_sdk::{Agent, File, Prompt, Provider, tool};

/// Asks a model about an e-mail, and saves the files that it hands back.
#[derive(Parser)]
struct Options {
    /// API/NAME, such as anthropic/claude-sonnet-5-6
    #[arg(long)]
    model: String,
    /// The folder for the files
    #[arg(long, value_name = "FOLDER", default_value = "out")]
    out: PathBuf,
    /// A message as a mail program saves it, such as order.eml
    message: PathBuf,
    question: String,
}

/// Gives the user a new text file, such as a table in CSV.
#[tool]
fn write_file(name: &str, text: &str) -> File {
    File::from_bytes(name, text)
}

/// Gives the user an attachment, just as it was sent.
#[tool]
fn hand_over(attachment: File) -> File {
    attachment
}

#[tokio::main]
async fn main() -> ExitCode {
    if let Err(error) = run(Options::parse()).await {
        eprintln!("error: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

async fn run(options: Options) -> Result<(), Box<dyn Error>> {
    let agent = Agent::builder(Provider::from_env(&options.model)?)
        .tool(WriteFile)
        .tool(HandOver)
        .build()?;
    let prompt = Prompt::from(options.question).with(File::from_path(&options.message)?);
    let run = agent.run(prompt).await?;
    println!("{}", run.text());
    for file in run.files() {
        println!(
            "{file} is saved as {}",
            file.save_in(&options.out, "answer")?.display()
        );
    }
    Ok(())
}
