//! Cold debug builds: of a crate with one tool, of a server, of the README's set-up, and of its first command.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use tool_sdk::MimeType;

use crate::table::{Goal, Table};
use crate::{Outcome, fitting, scratch};

const TOKIO: &str = "tokio = { version = '1', features = ['macros', 'rt-multi-thread'] }";

const FIT: &str = "
use tool_sdk::{Capabilities, Destination, Image, Prompt, RunContext, Runtime, ToolRuntime, Transcript};
#[tokio::main]
async fn main() -> Result<(), tool_sdk::Error> {
    let history = Transcript::from_iter([Prompt::from(Image::from_path(\"picture\")?)]);
    let model = tool_sdk::runtime::Recipient::new(\"model\", Capabilities::default().with_max_image_side(1568));
    let start = std::time::Instant::now();
    let view = Runtime::builder().build()?.forward(&history, Destination::Model(&model), &RunContext::default()).await?;
    assert_eq!(view.deliveries()[0].outcome(), tool_sdk::runtime::Outcome::Fitted);
    println!(\"{}\", start.elapsed().as_secs_f64());
    Ok(())
}
";

const OURS: &str = "
/// Adds two numbers.
#[tool_sdk::tool]
pub async fn add(a: i64, b: i64) -> i64 { a + b }
";

const RMCP: &str = "
use rmcp::handler::server::wrapper::Parameters;
#[derive(rmcp::serde::Deserialize, rmcp::schemars::JsonSchema)]
#[serde(crate = \"rmcp::serde\")]
#[schemars(crate = \"rmcp::schemars\")]
pub struct Terms { a: i64, b: i64 }
pub struct Calculator;
#[rmcp::tool_router(vis = \"pub\")]
impl Calculator {
    /// Adds two numbers.
    #[rmcp::tool]
    async fn add(&self, Parameters(Terms { a, b }): Parameters<Terms>) -> String { (a + b).to_string() }
}
";

/// The crates that are built besides the user's own, and the CPU seconds.
fn build(name: &str, dependency: &str, source: &str) -> Outcome<(f64, f64)> {
    let folder = scratch(name)?;
    std::fs::write(
        folder.join("Cargo.toml"),
        format!(
            "[package]\nname = '{name}'\nedition = '2024'\n[lib]\npath = 'lib.rs'\n[workspace]\n[dependencies]\n{dependency}\n"
        ),
    )?;
    std::fs::write(folder.join("lib.rs"), source)?;
    build_in(&folder, &folder.join("target"))
}

fn build_in(folder: &Path, target: &Path) -> Outcome<(f64, f64)> {
    let shell = |script: &str| -> Outcome<String> {
        let output = Command::new("sh")
            .args(["-ec", script])
            .env("CARGO_TARGET_DIR", target)
            .env_remove("RUSTC_WRAPPER")
            .current_dir(folder)
            .output()?;
        if output.status.success() {
            Ok(String::from_utf8(output.stdout)?)
        } else {
            Err(String::from_utf8_lossy(&output.stderr).into())
        }
    };
    let tree =
        shell("cargo fetch -q; cargo clean -q; cargo tree --edges normal,build --prefix none")?;
    let crates: BTreeSet<Vec<&str>> = tree
        .lines()
        .skip(1)
        .map(|line| line.split(' ').take(2).collect())
        .collect();
    // The last line of `times` is the children's user and system time, as in `0m12.3s 0m1.2s`.
    let times = shell("cargo build -q --offline; times")?;
    let seconds = |time: &str| {
        time.trim_end_matches('s')
            .split_once('m')
            .and_then(|(m, s)| Some(m.parse::<f64>().ok()? * 60.0 + s.parse::<f64>().ok()?))
    };
    let cpu: Option<f64> = times
        .lines()
        .last()
        .and_then(|line| line.split_whitespace().map(seconds).sum());
    Ok((
        crates.len() as f64,
        cpu.ok_or("cannot read the build's time")?,
    ))
}

fn with_features(features: &str) -> String {
    let library = format!("{}/../../tool-sdk", env!("CARGO_MANIFEST_DIR"));
    format!("tool-sdk = {{ path = '{library}', features = [{features}] }}\n{TOKIO}\n")
}

fn advised_profile() -> Outcome<&'static str> {
    let readme = include_str!("../../../README.md");
    let start = readme.find("[profile.dev.package]");
    let from_there = &readme[start.ok_or("the README advises no profile")?..];
    Ok(from_there.split("```").next().unwrap_or_default())
}

/// The wall time in which the debug build of the crate `name` fits a picture.
fn seconds_to_fit(name: &str, picture: &[u8]) -> Outcome<f64> {
    let folder = scratch(name)?;
    std::fs::create_dir_all(folder.join("examples"))?;
    std::fs::write(folder.join("examples/fit.rs"), FIT)?;
    std::fs::write(folder.join("picture"), picture)?;
    let mut run = Command::new("cargo");
    run.args(["run", "-q", "--offline", "--example", "fit"])
        .env("CARGO_TARGET_DIR", folder.join("target"))
        .current_dir(&folder);
    Ok(String::from_utf8(run.output()?.stdout)?.trim().parse()?)
}

fn agent(table: &mut Table) -> Outcome {
    let dependencies = with_features("'agent', 'providers'");
    let ours = build("with-an-agent", &dependencies, "")?;
    let rig = build("with-rig", &format!("rig = '=0.44.0'\n{TOKIO}"), "")?;
    let advised = build("advised", &(dependencies + advised_profile()?), "")?;
    let work = "Cold debug build with `agent` and `providers`";
    table.multiple(
        &format!("{work}: crates"),
        "crates",
        ours.0,
        ("rig", rig.0),
        Goal::None,
    );
    table.multiple(
        &format!("{work}: CPU"),
        "s",
        ours.1,
        ("rig", rig.1),
        Goal::AtMost(1.3),
    );
    table.multiple(
        "The same with the README's profile: CPU",
        "s",
        advised.1,
        ("without", ours.1),
        Goal::AtMost(1.35),
    );
    let pictures = [
        (
            "screenshot",
            fitting::encode(&fitting::screenshot(3840, 2160).into(), &MimeType::PNG)?,
        ),
        (
            "photograph",
            fitting::encode(&fitting::photograph().into(), &MimeType::JPEG)?,
        ),
    ];
    for (name, file) in pictures {
        table.multiple(
            &format!("A {name} in a debug build with that profile: wall time"),
            "s",
            seconds_to_fit("advised", &file)?,
            ("without", seconds_to_fit("with-an-agent", &file)?),
            Goal::None,
        );
    }
    Ok(())
}

fn server(table: &mut Table) -> Outcome {
    let ours = build("with-a-server", &with_features("'mcp-server'"), OURS)?;
    let rmcp = format!("rmcp = {{ version = '=3.16.0', features = ['transport-io'] }}\n{TOKIO}");
    let rmcp = build("with-rmcps-server", &rmcp, RMCP)?;
    table.multiple(
        "Cold debug build with `mcp-server`: CPU",
        "s",
        ours.1,
        ("rmcp's server", rmcp.1),
        Goal::None,
    );
    Ok(())
}

fn first_command(table: &mut Table) -> Outcome {
    let first = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/first");
    let (_, cpu) = build_in(&first, &scratch("first")?.join("target"))?;
    table.row(
        "The README's first command: CPU",
        "",
        "",
        (cpu, " s"),
        Goal::None,
    );
    Ok(())
}

pub fn compare(table: &mut Table) -> Outcome {
    agent(table)?;
    server(table)?;
    first_command(table)?;
    let ours = build(
        "with-tool-sdk",
        &format!(
            "tool-sdk = {{ path = '{}/../../tool-sdk' }}",
            env!("CARGO_MANIFEST_DIR")
        ),
        OURS,
    )?;
    let rmcp = build(
        "with-rmcp",
        "rmcp = { version = '=3.16.0', default-features = false, features = ['macros', 'server'] }",
        RMCP,
    )?;
    table.row(
        "Cold debug build of one tool: crates",
        &ours.0.to_string(),
        &format!("rmcp {}", rmcp.0),
        (ours.0, " crates"),
        Goal::AtMost(25.0),
    );
    table.lower(
        "Cold debug build of one tool: CPU",
        "s",
        ours.1,
        ("rmcp", rmcp.1),
        Goal::AtLeast(2.0),
    );
    Ok(())
}
