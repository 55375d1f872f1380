//! Cold debug builds: of a crate with one tool, of the README's set-up, and of its first command.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use crate::table::{Goal, Table};
use crate::{Outcome, scratch};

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

fn readme(table: &mut Table) -> Outcome {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let tokio = "tokio = { version = '1', features = ['macros', 'rt-multi-thread'] }";
    let dependency = format!(
        "tool-sdk = {{ path = '{}/tool-sdk', features = ['agent', 'providers'] }}",
        root.display()
    );
    let ours = build("with-an-agent", &format!("{dependency}\n{tokio}"), "")?;
    let rig = build("with-rig", &format!("rig = '=0.44.0'\n{tokio}"), "")?;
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
        Goal::AtMost(1.15),
    );

    let (_, cpu) = build_in(
        &root.join("examples/first"),
        &scratch("first")?.join("target"),
    )?;
    table.row(
        "The README's first command: CPU",
        "",
        "",
        (cpu, " s"),
        Goal::AtMost(150.0),
    );
    Ok(())
}

pub fn compare(table: &mut Table) -> Outcome {
    readme(table)?;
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
