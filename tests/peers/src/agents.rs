//! Whole runs over loopback HTTP.

use std::sync::LazyLock;

use base64::prelude::*;
use rig::message::{ImageMediaType, ToolResultContent};
use rig::providers::anthropic::wire::AnthropicConfig;
use rig::tool::{ToolExecutionError, ToolOutput};
use tool_sdk::{Agent, Image, Limits, Provider, Tool, Wire};

use crate::Outcome;
use crate::measure::{Least, heap, same_work};
use crate::mock::Mock;
use crate::table::{Goal, Table};

const MODEL: &str = "claude-sonnet-4-6";

/// RGB PNGs of 1 MB. Each side's tool gets a fresh copy, as from a browser.
static FILES: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    let file = |seed: u64| {
        let mut pixels = vec![0; 577 * 577 * 3];
        fastrand::Rng::with_seed(seed).fill(&mut pixels);
        Image::from_rgb(577, 577, &pixels).map(|image| image.data().to_vec()).unwrap_or_default()
    };
    (0..200).map(file).collect()
});

fn line(n: usize) -> String {
    format!("Step {n}: the page has loaded, and shows a table of twelve rows.")
}

/// Takes a screenshot.
#[tool_sdk::tool(name = "snap")]
async fn our_image(n: usize) -> Result<Image, tool_sdk::Error> {
    Image::from_bytes(FILES[n].clone())
}

/// Describes the page.
#[tool_sdk::tool(name = "snap")]
async fn our_text(n: usize) -> String {
    line(n)
}

/// Takes a screenshot.
#[rig::rig_tool(name = "snap")]
async fn rig_image(n: usize) -> Result<ToolOutput, ToolExecutionError> {
    let file = std::hint::black_box(FILES[n].clone());
    Ok(ToolOutput::one(ToolResultContent::image_base64(BASE64_STANDARD.encode(file), Some(ImageMediaType::PNG), None)))
}

/// Describes the page.
#[rig::rig_tool(name = "snap")]
async fn rig_text(n: usize) -> Result<String, ToolExecutionError> {
    Ok(line(n))
}

fn our_agent(model: &Provider, tool: impl Tool + 'static, limits: Limits) -> Outcome<Agent> {
    Ok(Agent::builder(model.clone()).tool(tool).limits(limits.with_max_turns(1000)).build()?)
}

async fn ours(agent: &Agent, turns: usize) -> Outcome<String> {
    Ok(agent.run(format!("turns={turns};")).await?.text())
}

async fn theirs(agent: &rig::Agent) -> Outcome<String> {
    Ok(agent.prompt("turns=20;").await?.output().to_string())
}

pub async fn compare(table: &mut Table) -> Outcome {
    LazyLock::force(&FILES);
    let mock = Mock::start()?;
    let model = Provider::builder(Wire::new(&format!("anthropic/{MODEL}"))?)
        .base_url(&mock.url)
        .api_key("not-a-key")
        .build()?;
    let client = AnthropicConfig::new("not-a-key").with_base_url(&mock.url).client();
    let rig = || rig::AgentBuilder::new(client.completion(MODEL)).max_tokens(1024).default_max_turns(1000);
    let unbudgeted = Limits::default().with_max_images_in_view(usize::MAX);

    // A new agent for each run, so that no run finds its images in the store already.
    let (peer, mut cpu) = (rig().tool(RigImage).build(), [Least::NONE; 2]);
    for _ in 0..5 {
        let answer = cpu[0].of(ours(&our_agent(&model, OurImage, unbudgeted.clone())?, 20)).await?;
        same_work(answer.starts_with("210 results, 210 images"), true)?;
        same_work(answer, cpu[1].of(theirs(&peer)).await?)?;
    }
    let (our_heap, their_heap) =
        (heap(ours(&our_agent(&model, OurImage, unbudgeted.clone())?, 20)).await?, heap(theirs(&peer)).await?);
    table.lower("20 image turns: CPU", "ms", cpu[0].0, ("rig", cpu[1].0), Goal::AtLeast(8.0));
    table.lower("20 image turns: allocated", "MB", our_heap.0, ("rig", their_heap.0), Goal::AtLeast(40.0));
    table.lower("20 image turns: peak heap", "MB", our_heap.1, ("rig", their_heap.1), Goal::AtLeast(3.0));

    let mut cpu = [Least::NONE; 2];
    for _ in 0..3 {
        for (least, turns) in cpu.iter_mut().zip([200, 20]) {
            let answer = least.of(ours(&our_agent(&model, OurImage, Limits::default())?, turns)).await?;
            same_work(answer.split(' ').next(), Some(&(turns * (turns + 1) / 2).to_string()))?;
        }
    }
    table.multiple(
        "200 image turns with our defaults: CPU per turn",
        "ms",
        cpu[0].0 / 200.0,
        ("20 turns", cpu[1].0 / 20.0),
        Goal::AtMost(1.5),
    );

    let (agent, peer, mut cpu) =
        (our_agent(&model, OurText, Limits::default())?, rig().tool(RigText).build(), [Least::NONE; 2]);
    for _ in 0..100 {
        same_work(cpu[0].of(ours(&agent, 20)).await?, cpu[1].of(theirs(&peer)).await?)?;
    }
    table.lower("20 text turns: CPU", "ms", cpu[0].0, ("rig", cpu[1].0), Goal::AtLeast(4.0));
    Ok(())
}
