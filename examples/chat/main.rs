//! A chat server for two users with different tools. It streams pictures, waits for approval before
//! it publishes, and continues after a restart.

mod conversations;
mod history;
#[path = "../tools/picture.rs"]
#[allow(dead_code, reason = "only its drawing is used")]
mod picture;
mod routes;
mod script;
mod tools;

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use conversations::Conversations;
use tool_sdk::{Agent, FolderStore, Limits, Model, Provider};
use tools::{Approvals, Studio};

/// Serves a chat page on loopback.
#[derive(Parser)]
struct Options {
    /// API/NAME, such as anthropic/claude-sonnet-5-6; without it a scripted model stands in
    #[arg(long)]
    model: Option<String>,
    /// The port to listen on
    #[arg(long, value_name = "PORT", default_value = "8000")]
    http: u16,
    /// Where to keep the conversations, the assets and what is published
    #[arg(long, value_name = "DIR", default_value = "out/chat")]
    data: PathBuf,
}

#[tokio::main]
async fn main() -> ExitCode {
    match serve(Options::parse()).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

async fn serve(options: Options) -> Result<(), Box<dyn Error>> {
    let model: Box<dyn Model> = match &options.model {
        Some(name) => Box::new(Provider::from_env(name)?),
        None => Box::new(script::Script),
    };
    let store = FolderStore::open(options.data.join("assets"))?;
    let agent = Agent::builder(model)
        .instructions("You draw pictures, and publish one when you are asked to.")
        .tools(Studio {
            gallery: options.data.join("published"),
        })
        .assets(store.clone())
        .hook(Approvals)
        .limits(Limits::default().with_max_total_tokens(200_000))
        .build()?;
    let conversations = Conversations::open(&options.data.join("chat.sqlite"))?;

    let listener = tokio::net::TcpListener::bind(("127.0.0.1", options.http)).await?;
    eprintln!("serving the chat at http://{}/", listener.local_addr()?);
    let chat = routes::Chat {
        agent,
        conversations,
        store,
    };
    Ok(axum::serve(listener, routes::router(chat)).await?)
}
