//! A loop and an HTTP client of your own, on the runtime and a wire format alone.

mod tools {
    pub mod picture;
}

use std::error::Error;

use clap::Parser;
use tool_sdk::{
    Destination, ModelRequest, Prompt, RunContext, Runtime, ToolRuntime, Transcript, Wire,
};
use tools::picture::PictureMaker;

const MAX_TURNS: usize = 10;

/// Draws a picture with a hand-written agent loop.
#[derive(Parser)]
struct Options {
    /// API/NAME, such as openai-chat/local
    #[arg(long)]
    model: String,
    /// The server, such as http://127.0.0.1:8080/v1; a key in API_KEY is sent as a bearer token
    #[arg(long, value_name = "URL")]
    base_url: String,
    /// Also write the run as an HTML page
    #[arg(long, value_name = "FILE")]
    report: Option<std::path::PathBuf>,
    #[arg(default_value = "Draw a small orange cat.")]
    prompt: String,
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let options = Options::parse();
    let (http, wire) = (reqwest::Client::new(), Wire::new(&options.model)?);
    let runtime = Runtime::builder().tool(PictureMaker).recall(true).build()?;
    let cx = RunContext::default();
    let mut transcript = Transcript::from_iter([Prompt::from(options.prompt)]);

    for _ in 0..MAX_TURNS {
        let view = runtime
            .forward(&transcript, Destination::Model(&wire.capabilities()), &cx)
            .await?;
        view.record_in(&mut transcript);
        let request =
            ModelRequest::new(view.messages()).with_tools(runtime.definitions(&cx).await?);

        let outgoing = wire.encode(&request)?;
        let post = http
            .post(format!("{}{}", options.base_url, outgoing.path()))
            .body(outgoing.to_vec());
        let post = outgoing
            .headers()
            .fold(post, |post, (name, value)| post.header(name, value));
        let response = std::env::var("API_KEY")
            .into_iter()
            .fold(post, |post, key| post.bearer_auth(key))
            .send()
            .await?;
        let reply = wire.decode(
            &request,
            response.status().as_u16(),
            &response.bytes().await?,
        )?;

        let calls = reply.calls();
        transcript.push(reply);
        if calls.is_empty() {
            println!(
                "{}",
                runtime
                    .forward(&transcript, Destination::Caller, &cx)
                    .await?
                    .response()
            );
            if let Some(path) = options.report {
                tool_sdk::Report::new(&transcript).save(path).await?;
            }
            return Ok(());
        }
        transcript.push(runtime.gather(&calls, &cx).await);
    }
    Err(format!("the model has not finished after {MAX_TURNS} turns").into())
}
