//! Whole runs over loopback HTTP.

use std::process::Command;
use std::sync::OnceLock;

use base64::prelude::*;
use rig::message::{ImageMediaType, ToolResultContent};
use rig::providers::anthropic::wire::AnthropicConfig;
use rig::tool::{ToolExecutionError, ToolOutput};
use tool_sdk::{Agent, Image, Limits, Provider, Tool, Wire};

use crate::Outcome;
use crate::measure::{Least, fresh_limits, heap, same_work};
use crate::mock::Mock;
use crate::table::{Goal, Table};

const MODEL: &str = "claude-sonnet-4-6";

/// RGB PNGs of 1 MB. Each side's tool gets a fresh copy, as from a browser.
static FILES: [OnceLock<Vec<u8>>; 200] = [const { OnceLock::new() }; 200];

fn file(n: usize) -> &'static Vec<u8> {
    FILES[n].get_or_init(|| {
        let mut pixels = vec![0; 577 * 577 * 3];
        fastrand::Rng::with_seed(n as u64).fill(&mut pixels);
        Image::from_rgb(577, 577, &pixels)
            .map(|image| image.data().to_vec())
            .unwrap_or_default()
    })
}

fn make_files(count: usize) {
    (0..count).for_each(|n| _ = file(n));
}

fn line(n: usize) -> String {
    format!("Step {n}: the page has loaded, and shows a table of twelve rows.")
}

/// Takes a screenshot.
#[tool_sdk::tool(name = "snap")]
async fn our_image(n: usize) -> Result<Image, tool_sdk::Error> {
    Image::from_bytes(file(n).clone())
}

/// Describes the page.
#[tool_sdk::tool(name = "snap")]
async fn our_text(n: usize) -> String {
    line(n)
}

/// Takes a screenshot.
#[rig::rig_tool(name = "snap")]
async fn rig_image(n: usize) -> Result<ToolOutput, ToolExecutionError> {
    let copy = std::hint::black_box(file(n).clone());
    Ok(ToolOutput::one(ToolResultContent::image_base64(
        BASE64_STANDARD.encode(copy),
        Some(ImageMediaType::PNG),
        None,
    )))
}

/// Describes the page.
#[rig::rig_tool(name = "snap")]
async fn rig_text(n: usize) -> Result<String, ToolExecutionError> {
    Ok(line(n))
}

fn our_agent(url: &str, tool: impl Tool + 'static, limits: Limits) -> Outcome<Agent> {
    let model = Provider::builder(Wire::new(&format!("anthropic/{MODEL}"))?)
        .base_url(url)
        .api_key("not-a-key");
    Ok(Agent::builder(model.build()?)
        .tool(tool)
        .limits(limits.with_max_turns(1000))
        .build()?)
}

fn rigs_builder(url: &str) -> rig::AgentBuilder {
    let client = AnthropicConfig::new("not-a-key")
        .with_base_url(url)
        .client();
    rig::AgentBuilder::new(client.completion(MODEL))
        .max_tokens(1024)
        .default_max_turns(1000)
}

fn unbudgeted() -> Limits {
    fresh_limits().with_max_images_in_view(usize::MAX)
}

async fn ours(agent: &Agent, turns: usize) -> Outcome<String> {
    Ok(agent.run(format!("turns={turns};")).await?.text())
}

async fn theirs(agent: &rig::Agent) -> Outcome<String> {
    Ok(agent.prompt("turns=20;").await?.output().to_string())
}

/// One run with images, in this process. Prints its CPU milliseconds and its answer.
pub async fn run_alone(side: &str, turns: usize, url: &str) -> Outcome {
    make_files(turns);
    let mut cpu = Least::NONE;
    let answer = match side {
        "rig" => {
            cpu.of(theirs(&rigs_builder(url).tool(RigImage).build()))
                .await?
        }
        "unbudgeted" => {
            cpu.of(ours(&our_agent(url, OurImage, unbudgeted())?, turns))
                .await?
        }
        _ => {
            cpu.of(ours(&our_agent(url, OurImage, Limits::default())?, turns))
                .await?
        }
    };
    println!("{} {answer}", cpu.0);
    Ok(())
}

/// What earlier runs left in the allocator changes the cost of large buffers by up to 2x, so each run gets a new process.
fn in_new_process(least: &mut Least, side: &str, turns: usize, url: &str) -> Outcome<String> {
    let output = Command::new(std::env::current_exe()?)
        .args(["--alone", side, &turns.to_string(), url])
        .output()?;
    let printed = String::from_utf8(output.stdout)?;
    let (cpu, answer) = printed
        .split_once(' ')
        .ok_or_else(|| String::from_utf8_lossy(&output.stderr).into_owned())?;
    least.0 = least.0.min(cpu.parse()?);
    Ok(answer.to_owned())
}

pub async fn compare(table: &mut Table) -> Outcome {
    let mock = Mock::start()?;
    let url = mock.url.as_str();

    let mut cpu = [Least::NONE; 2];
    for _ in 0..10 {
        let answer = in_new_process(&mut cpu[0], "unbudgeted", 20, url)?;
        same_work(answer.starts_with("210 results, 210 images"), true)?;
        same_work(answer, in_new_process(&mut cpu[1], "rig", 20, url)?)?;
    }
    make_files(20);
    let our_heap = heap(ours(&our_agent(url, OurImage, unbudgeted())?, 20)).await?;
    let their_heap = heap(theirs(&rigs_builder(url).tool(RigImage).build())).await?;
    table.lower(
        "20 image turns: CPU",
        "ms",
        cpu[0].0,
        ("rig", cpu[1].0),
        Goal::AtLeast(10.0),
    );
    let peer = rigs_builder(url).tool(RigImage).build();
    let mut warm = [Least::NONE; 2];
    for _ in 0..10 {
        let agent = our_agent(url, OurImage, unbudgeted())?;
        same_work(
            warm[0].of(ours(&agent, 20)).await?,
            warm[1].of(theirs(&peer)).await?,
        )?;
    }
    table.lower(
        "20 image turns in a process that has been running: CPU",
        "ms",
        warm[0].0,
        ("rig", warm[1].0),
        Goal::None,
    );
    table.lower(
        "20 image turns: allocated",
        "MB",
        our_heap.0,
        ("rig", their_heap.0),
        Goal::AtLeast(40.0),
    );
    table.lower(
        "20 image turns: peak heap",
        "MB",
        our_heap.1,
        ("rig", their_heap.1),
        Goal::AtLeast(3.0),
    );

    let mut cpu = [Least::NONE; 2];
    for _ in 0..5 {
        for (least, turns) in cpu.iter_mut().zip([200, 20]) {
            let answer = in_new_process(least, "defaults", turns, url)?;
            same_work(
                answer.split(' ').next(),
                Some(&(turns * (turns + 1) / 2).to_string()),
            )?;
        }
    }
    table.multiple(
        "200 image turns with our defaults: CPU per turn",
        "ms",
        cpu[0].0 / 200.0,
        ("20 turns", cpu[1].0 / 20.0),
        Goal::AtMost(1.5),
    );

    let (agent, peer, mut cpu) = (
        our_agent(url, OurText, Limits::default())?,
        rigs_builder(url).tool(RigText).build(),
        [Least::NONE; 2],
    );
    for _ in 0..100 {
        same_work(
            cpu[0].of(ours(&agent, 20)).await?,
            cpu[1].of(theirs(&peer)).await?,
        )?;
    }
    table.lower(
        "20 text turns: CPU",
        "ms",
        cpu[0].0,
        ("rig", cpu[1].0),
        Goal::AtLeast(4.5),
    );
    Ok(())
}
