//! Measures tool-sdk beside its peers, both sides in turn in one run, and prints the ratios.
//!
//! Options: `--check` exits non-zero on a miss, `--chart FILE` draws the ratios, and any of
//! `agents`, `dispatch`, `serving`, `fitting`, `documents`, `office`, `searches`, `cores`, `build`, `scaling` and `long` runs only those parts.

mod agents;
mod build;
mod cores;
mod dispatch;
mod documents;
mod fitting;
mod long_runs;
mod measure;
mod mock;
mod office;
mod scaling;
mod searches;
mod serving;
mod table;

use std::path::PathBuf;
use std::process::ExitCode;

use table::Table;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

fn scratch(name: &str) -> Outcome<PathBuf> {
    let folder = PathBuf::from(env!("CARGO_MANIFEST_DIR"))
        .join("target/scratch")
        .join(name);
    std::fs::create_dir_all(&folder)?;
    Ok(folder)
}

/// Public files beside the checkout. The rows that need them are left out where they are missing.
fn shared(path: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR"))
        .join("../../../shared")
        .join(path)
}

fn main() -> Outcome<ExitCode> {
    match std::env::args().nth(1).as_deref() {
        Some("--serve-rmcp") => serving::serve_rmcp().map(|()| ExitCode::SUCCESS),
        _ => measure_all(),
    }
}

#[tokio::main(flavor = "current_thread")]
async fn measure_all() -> Outcome<ExitCode> {
    let (mut is_check, mut chart, mut parts) = (false, None, Vec::new());
    let mut arguments = std::env::args().skip(1);
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            "--mock" => return mock::serve().map(|()| ExitCode::SUCCESS),
            "--alone" => {
                let [side, turns, url] = [(); 3].map(|()| arguments.next().unwrap_or_default());
                return agents::run_alone(&side, turns.parse()?, &url)
                    .await
                    .map(|()| ExitCode::SUCCESS);
            }
            "--forward" => {
                let path = arguments.next().unwrap_or_default();
                return cores::run_alone(&path).await.map(|()| ExitCode::SUCCESS);
            }
            "--search" => {
                let path = arguments.next().unwrap_or_default();
                return searches::run_alone(&path).await.map(|()| ExitCode::SUCCESS);
            }
            "--check" => is_check = true,
            "--chart" => chart = arguments.next(),
            "agents" | "dispatch" | "fitting" | "documents" | "cores" | "build" | "scaling"
            | "long" | "office" | "searches" | "serving" => parts.push(argument),
            other => {
                return Err(
                    format!("unknown argument `{other}`; see the top of src/main.rs").into(),
                );
            }
        }
    }
    let wants = |part: &str| parts.is_empty() || parts.iter().any(|wanted| wanted == part);

    let mut table = Table::start();
    if wants("agents") {
        agents::compare(&mut table).await?;
    }
    if wants("dispatch") {
        dispatch::compare(&mut table).await?;
    }
    if wants("serving") {
        serving::compare(&mut table).await?;
    }
    if wants("fitting") {
        fitting::compare(&mut table).await?;
    }
    if wants("documents") {
        documents::compare(&mut table).await?;
    }
    if wants("office") {
        office::compare(&mut table).await?;
    }
    if wants("searches") {
        searches::compare(&mut table).await?;
    }
    if wants("cores") {
        cores::compare(&mut table)?;
    }
    if wants("scaling") {
        scaling::compare(&mut table).await?;
    }
    if wants("long") {
        long_runs::compare(&mut table).await?;
    }
    if wants("build") {
        build::compare(&mut table)?;
    }
    if let Some(path) = chart {
        std::fs::write(path, table.chart())?;
    }
    let (met, targets) = table.score();
    println!("\n{met} of {targets} targets met");
    Ok(if is_check && met < targets {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    })
}
