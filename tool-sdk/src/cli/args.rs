//! The command line's grammar.

use std::io::Read;
use std::path::PathBuf;

use clap::{Args, CommandFactory, FromArgMatches, Parser, ValueEnum};

use crate::error::{Error, ErrorKind};
use crate::files::decode_text;
use crate::mcp::program_name;
use crate::model::Placement;
use crate::sync::blocking;
use crate::wire::Wire;

/// More than any runtime takes, so that endless input still ends in its clear refusal.
const MAX_INPUT_BYTES: u64 = 256 << 20;

const EXAMPLES: &str = "\
Examples:
  PROGRAM list
  PROGRAM call NAME '{\"key\": \"value\"}' --out pictures
  PROGRAM call NAME @arguments.json
  PROGRAM call NAME '{\"image\": \"@photo.jpg\"}'
  PROGRAM preview NAME '{\"key\": \"value\"}'
  PROGRAM preview NAME '{\"key\": \"value\"}' --model anthropic/claude-sonnet-5-6
  PROGRAM probe --model openai-chat/local --base-url http://127.0.0.1:8080/v1
  PROGRAM serve --http 8000

Exit codes: 0 success, 1 a tool's error or a failed probe, 2 any other failure, 130 cancelled.";

/// Lists, calls, previews and serves tools for language models.
#[derive(Parser)]
pub(super) enum Command {
    /// Show the tools and their parameters
    List {
        /// Print the definitions as JSON
        #[arg(long)]
        json: bool,
    },
    /// Call a tool and print its result
    Call {
        #[command(flatten)]
        invocation: Invocation,
        /// Save the result's images in this folder, never overwriting
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
    },
    /// Call a tool and show what a chat application's model would get, or with --model an agent's; needs no key or network
    #[command(mut_arg("model", |model| model.required(false)))]
    Preview {
        #[command(flatten)]
        invocation: Invocation,
        #[command(flatten)]
        model: Option<ModelChoice>,
        /// Print the MCP result or the request's body itself
        #[arg(long)]
        json: bool,
    },
    /// Find out whether a tool's images really reach a model; makes a few real requests
    Probe {
        #[command(flatten)]
        model: ModelChoice,
        /// The server, if not the one in the provider's usual environment variable
        #[arg(long, value_name = "URL")]
        base_url: Option<String>,
    },
    /// Serve the tools over MCP, on stdio unless --http is given
    Serve(Serve),
}

#[derive(Args)]
pub(super) struct Invocation {
    /// The tool's name
    pub name: String,
    /// The arguments: JSON, @FILE, or - for standard input. In them, "@PATH" passes a file
    #[arg(value_name = "JSON", default_value = "{}")]
    arguments: String,
    /// Approve the call, if it needs approval
    #[arg(long)]
    pub yes: bool,
}

#[derive(Args)]
pub(super) struct ModelChoice {
    /// API/NAME, where API is anthropic, openai, openai-chat, gemini, ollama, azure, azure-chat, bedrock or vertex
    #[arg(long)]
    model: String,
    /// Where images go, if not where this API usually takes them
    #[arg(long, requires = "model")]
    placement: Option<PlacementChoice>,
    /// Treat the model as one that cannot see images
    #[arg(long, requires = "model")]
    no_vision: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum PlacementChoice {
    InResult,
    AfterResults,
}

#[derive(Args)]
pub(super) struct Serve {
    /// Listen on PORT (loopback) or HOST:PORT; set MCP_BEARER_TOKEN to require a token
    #[arg(long, value_name = "ADDR")]
    pub http: Option<String>,
    /// Also answer to this host name, as behind a proxy
    #[arg(long, value_name = "HOST", requires = "http")]
    pub allow_host: Vec<String>,
}

/// Exits with clap's own message on `--help` or a mistake.
pub(super) fn parse() -> Command {
    let matches = Command::command()
        .name(program_name())
        .after_help(EXAMPLES.replace("PROGRAM", &program_name()))
        .get_matches();
    Command::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
}

impl Invocation {
    pub(super) async fn arguments(&self) -> Result<String, Error> {
        let given = self.arguments.clone();
        if given != "-" && !given.starts_with('@') {
            return Ok(given);
        }
        blocking(move || {
            let path = given.strip_prefix('@').filter(|path| *path != "-");
            let failed = |cause: &dyn std::fmt::Display| {
                Error::new(
                    ErrorKind::Io,
                    format!(
                        "cannot read the arguments from {}: {cause}",
                        path.unwrap_or("standard input")
                    ),
                )
            };
            let source: Box<dyn Read> = match path {
                Some(path) => Box::new(std::fs::File::open(path).map_err(|error| failed(&error))?),
                None => Box::new(std::io::stdin()),
            };
            let mut bytes = Vec::new();
            source
                .take(MAX_INPUT_BYTES)
                .read_to_end(&mut bytes)
                .map_err(|error| failed(&error))?;
            decode_text(&bytes)
                .map(Into::into)
                .map_err(|cause| failed(&cause))
        })
        .await
    }
}

impl ModelChoice {
    pub(super) fn wire(&self) -> Result<Wire, Error> {
        Ok(Wire::new(&self.model)?.map_capabilities(|known| {
            let placement = self
                .placement
                .map_or(known.placement(), |choice| match choice {
                    PlacementChoice::InResult => Placement::InResult,
                    PlacementChoice::AfterResults => Placement::AfterResults,
                });
            let has_vision = known.vision() && !self.no_vision;
            known.with_placement(placement).with_vision(has_vision)
        }))
    }
}
