//! A loop and an HTTP client of your own, on the runtime and a wire format alone.

mod tools {
    pub mod picture;
}

use clap::Parser;
use tool_sdk::{
    Capabilities, Destination, Error, ErrorKind, Model, ModelRequest, ModelTurn, Prompt, Reply,
    RunContext, Runtime, ToolRuntime, Transcript, Wire, async_trait,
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

/// `Wire` writes and reads the bytes, and any HTTP client carries them.
struct OverHttp {
    wire: Wire,
    http: reqwest::Client,
    base_url: String,
}

#[async_trait]
impl Model for OverHttp {
    fn name(&self) -> &str {
        self.wire.name()
    }

    fn capabilities(&self) -> Capabilities {
        self.wire.capabilities()
    }

    async fn complete(&self, request: &ModelRequest) -> Result<Reply, Error> {
        let outgoing = self.wire.encode(request)?;
        let mut post = self
            .http
            .post(format!("{}{}", self.base_url, outgoing.path()))
            .body(outgoing.to_vec());
        for (name, value) in outgoing.headers() {
            post = post.header(name, value);
        }
        if let Ok(key) = std::env::var("API_KEY") {
            post = post.bearer_auth(key);
        }
        let failed = |error: reqwest::Error| {
            Error::new(ErrorKind::Connection, "the request failed").with_source(error)
        };
        let response = post.send().await.map_err(failed)?;
        let status = response.status().as_u16();
        self.wire
            .decode(request, status, &response.bytes().await.map_err(failed)?)
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let options = Options::parse();
    let model = OverHttp {
        wire: Wire::new(&options.model)?,
        http: reqwest::Client::new(),
        base_url: options.base_url,
    };
    let runtime = Runtime::builder().tool(PictureMaker).recall(true).build()?;
    let cx = RunContext::default();
    let mut transcript = Transcript::from_iter([Prompt::from(options.prompt)]);
    let mut turn = ModelTurn::new(&model, &runtime);

    for _ in 0..MAX_TURNS {
        // This keeps the request within the budget, and recovers if the server refuses its size or an image.
        let reply = turn.ask(&mut transcript, &cx).await?;
        transcript.push(reply);
        if transcript.batch().is_empty() {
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
        let results = runtime.gather(&transcript.batch(), &cx).await;
        transcript.push(results);
    }
    Err(format!("the model has not finished after {MAX_TURNS} turns").into())
}
