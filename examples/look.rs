//! An agent that answers questions about the files in the working folder.

mod tools {
    pub mod files;
}

use std::error::Error;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use tool_sdk::{
    Agent, CallInfo, Event, Hook, Limits, Provider, Report, RunContext, Task, ToolResult,
    Transcript, async_trait,
};
use tools::files::Files;

/// Asks a model about the files in the working folder.
#[derive(Parser)]
struct Options {
    /// API/NAME, such as anthropic/claude-sonnet-5-6
    #[arg(long)]
    model: String,
    /// Print the answer as it is written
    #[arg(long)]
    stream: bool,
    /// The most requests to make
    #[arg(long, value_name = "N", default_value_t = Limits::default().max_turns())]
    max_turns: usize,
    /// Also write the run as an HTML page
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    question: String,
}

struct ShowCalls;

#[async_trait]
impl Hook for ShowCalls {
    async fn after_call(&self, call: &CallInfo<'_>, result: &mut ToolResult) {
        eprintln!("{} -> {}", call.call(), result.response());
    }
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
        .instructions(
            "Answer questions about the user's files. Open them with read_file, or an image with read_image.",
        )
        .tools(Files::in_working_folder()?)
        .hook(ShowCalls)
        .limits(Limits::default().with_max_turns(options.max_turns))
        .build()?;

    let cx = RunContext::default();
    let interrupt = cx.clone();
    tokio::spawn(async move { tokio::signal::ctrl_c().await.map(|()| interrupt.cancel()) });

    let mut transcript = Transcript::default();
    let task = Task::new(options.question)
        .with_transcript(&mut transcript)
        .with_context(&cx);
    let outcome = if options.stream {
        stream(&agent, task).await
    } else {
        plain(&agent, task).await
    };
    if let Some(path) = options.report {
        Report::new(&transcript)
            .with_title("look")
            .save(path)
            .await?;
    }
    outcome
}

async fn plain(agent: &Agent, task: Task<'_>) -> Result<(), Box<dyn Error>> {
    let run = agent.run(task).await?;
    run.model_deliveries()
        .iter()
        .for_each(|delivery| eprintln!("to the model: {delivery}"));
    Ok(writeln!(std::io::stdout(), "{}", run.text())?)
}

async fn stream(agent: &Agent, task: Task<'_>) -> Result<(), Box<dyn Error>> {
    let mut events = agent.stream(task);
    let (mut stdout, mut is_mid_line) = (std::io::stdout(), false);
    while let Some(event) = events.next().await {
        match event? {
            Event::Text(text) => {
                write!(stdout, "{text}")?;
                stdout.flush()?;
                is_mid_line = true;
            }
            Event::ToolStart(_) | Event::Finished(_) if std::mem::take(&mut is_mid_line) => {
                writeln!(stdout)?
            }
            _ => {}
        }
    }
    Ok(())
}
