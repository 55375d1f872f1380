//! A team of agents from a YAML file, served over MCP as `send_message`.

mod config;

use std::collections::HashMap;
use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use config::{Member, Server, Team, place};
use metrics_exporter_prometheus::PrometheusBuilder;
use serde_saphyr::Spanned;
use tool_sdk::{
    Adjusted, Agent, AgentBuilder, Hook, McpClient, McpServer, Provider, Report, RunContext,
    RunInfo, Transcript, async_trait,
};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

/// Serves a team of agents over MCP.
#[derive(Parser)]
struct Options {
    /// The team, such as examples/agents.yaml
    file: PathBuf,
    /// Listen on PORT (loopback) or HOST:PORT instead of stdio, with Prometheus metrics at /metrics
    #[arg(long, value_name = "ADDR")]
    http: Option<String>,
    /// Also answer to this host name, as behind a proxy
    #[arg(long, value_name = "HOST", requires = "http")]
    allow_host: Vec<String>,
    /// Write the latest run as an HTML page
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
}

#[tokio::main]
async fn main() -> ExitCode {
    let options = Options::parse();
    // Standard output belongs to the protocol.
    let log = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
    tracing_subscriber::registry()
        .with(log)
        .with(Targets::new().with_target("tool_sdk", LevelFilter::INFO))
        .init();

    match run(options).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

async fn run(options: Options) -> Result<(), Box<dyn Error>> {
    let mut clients = Vec::new();
    let lead = tokio::select! {
        lead = assemble(&options, &mut clients) => lead.map_err(|error| format!("{}: {error}", options.file.display()))?,
        _ = tokio::signal::ctrl_c() => return Err("cancelled".into()),
    };
    let mut cx = RunContext::default();
    if let Some(path) = options.report {
        let agent = lead.name().to_owned();
        cx = cx.with_hook(WriteReport { path, agent });
    }
    let mut server = McpServer::new(lead.to_runtime()?)
        .with_name(lead.name())
        .with_context(&cx);
    if let Some(address) = options.http {
        let metrics = PrometheusBuilder::new().install_recorder()?;
        if let Ok(token) = std::env::var("MCP_BEARER_TOKEN") {
            server = server.with_bearer_token(token);
        }
        for host in options.allow_host {
            server = server.with_allowed_host(host);
        }
        let listener = server
            .with_text_route("/metrics", move || metrics.render())
            .bind(&address)
            .await?;
        eprintln!("serving MCP at {}", listener.url());
        listener.serve().await?;
    } else {
        server.serve_stdio().await?;
    }
    for client in clients {
        client.close().await;
    }
    Ok(())
}

async fn assemble(options: &Options, clients: &mut Vec<McpClient>) -> Result<Agent, String> {
    let team = Team::load(&options.file)?;
    let mut agents: HashMap<&str, Agent> = HashMap::new();
    for name in team.build_order()? {
        let member = &team.agents[name];
        let mut builder = start(name, member)?;
        for delegate in &member.delegates {
            builder = builder.tool(agents[delegate.value.as_str()].clone());
        }
        for server in &member.mcp {
            let client = connect(&server.value)
                .await
                .map_err(|error| format!("{}: {error}", place(server)))?;
            clients.push(client.clone());
            let is_sequential = server.value.sequential;
            let tools = Adjusted::new(client, move |tool| match is_sequential {
                Some(is_sequential) => tool.with_sequential(is_sequential),
                None => tool,
            });
            builder = if server.value.searchable {
                builder.searchable_tools(tools)
            } else {
                builder.tools(tools)
            };
        }
        agents.insert(
            name,
            builder
                .build()
                .map_err(|error| format!("agent `{name}`: {error}"))?,
        );
    }
    Ok(agents[team.serve.value.as_str()].clone())
}

fn start(name: &str, member: &Member) -> Result<AgentBuilder, String> {
    let provider = |model: &Spanned<String>| {
        Provider::from_env(&model.value).map_err(|error| format!("{}: {error}", place(model)))
    };
    let mut builder = Agent::builder(provider(&member.model)?);
    if let Some(fallback) = &member.fallback {
        builder = builder.fallback(provider(fallback)?);
    }
    let limits = member.limits.clone().with_max_result_images(
        member
            .max_result_images
            .unwrap_or(member.limits.max_result_images()),
    );
    Ok(builder
        .name(name)
        .description(&member.description)
        .instructions(&member.instructions)
        .limits(limits))
}

async fn connect(server: &Server) -> Result<McpClient, Box<dyn Error>> {
    let builder = match (&server.command, &server.url) {
        (Some(command), None) => {
            let mut builder = McpClient::command(command);
            for (name, value) in &server.env {
                let value = value.clone().or_else(|| std::env::var(name).ok());
                builder = builder.env(
                    name,
                    value.ok_or(format!(
                        "`{name}` is not set; set it, or give it a value under `env`"
                    ))?,
                );
            }
            builder
        }
        (None, Some(url)) => server
            .headers
            .iter()
            .fold(McpClient::url(url), |builder, (name, value)| {
                builder.header(name, value)
            }),
        _ => return Err("give an MCP server either `command` or `url`".into()),
    };
    Ok(builder.prefix(&server.prefix).connect().await?)
}

struct WriteReport {
    path: PathBuf,
    agent: String,
}

#[async_trait]
impl Hook for WriteReport {
    async fn run_end(&self, run: &RunInfo<'_>) {
        // The runs that it delegated to are nested in the served agent's.
        if run.agent() == self.agent {
            let transcript: Transcript = run.messages().iter().cloned().collect();
            if let Err(error) = Report::new(&transcript)
                .with_title(run.agent())
                .save(&self.path)
                .await
            {
                eprintln!("error: {error}");
            }
        }
    }
}
