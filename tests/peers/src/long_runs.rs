//! What a turn costs once the model's view is full. The model is in this process, so all the CPU is ours.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;
use tool_sdk::{
    Agent, Capabilities, Error, Image, Model, ModelRequest, Reply, ToolCall, ToolDefinition,
    ToolError, ToolResponse, Wire, async_trait, tool_fn,
};

use crate::Outcome;
use crate::measure::{Least, fresh_limits, heap, same_work};
use crate::table::{Goal, Table};

const WINDOW: usize = 16_000;
const WIDTH: u32 = 640;
const HEIGHT: u32 = 360;

/// Calls `step` until its turns are used up, and spells out each request as for a real endpoint.
struct Stepper {
    wire: Wire,
    turns: usize,
    taken: AtomicUsize,
}

#[async_trait]
impl Model for Stepper {
    fn name(&self) -> &str {
        self.wire.name()
    }

    fn capabilities(&self) -> Capabilities {
        self.wire.capabilities().with_context_tokens(Some(WINDOW))
    }

    async fn complete(&self, request: &ModelRequest) -> Result<Reply, Error> {
        std::hint::black_box(self.wire.encode(request)?.to_vec());
        let n = self.taken.fetch_add(1, Ordering::Relaxed);
        if n == self.turns {
            return Ok(Reply::default().with_text("Done."));
        }
        let call = ToolCall::new(format!("call_{n}"), "step", json!({"n": n}).to_string());
        Ok(Reply::default().with_call(call))
    }
}

async fn run(
    turns: usize,
    step: impl Fn(usize) -> Result<ToolResponse, ToolError> + Send + Sync + 'static,
) -> Outcome {
    let model = Stepper {
        wire: Wire::new("anthropic/x")?,
        turns,
        taken: AtomicUsize::new(0),
    };
    let definition = ToolDefinition::new("step", "Takes a step.", json!({"type": "object"}));
    let tool = tool_fn(definition, move |arguments, _| {
        std::future::ready(step(arguments["n"].as_u64().unwrap_or(0) as usize))
    });
    let agent = Agent::builder(model)
        .tool(tool)
        .limits(fresh_limits().with_max_turns(turns + 1))
        .build()?;
    same_work(agent.run("Go.").await?.transcript().len(), turns * 2 + 2)
}

/// A PNG of about 170 KB: noise above a flat area.
fn screenshot() -> Outcome<Vec<u8>> {
    let mut pixels = vec![240; (WIDTH * HEIGHT * 3) as usize];
    fastrand::Rng::with_seed(1).fill(&mut pixels[..112_000]);
    Ok(Image::from_rgb(WIDTH, HEIGHT, &pixels)?.data().to_vec())
}

/// The same picture as another file, for far less CPU than encoding it, which would hide ours.
fn numbered(png: &[u8], n: usize) -> Result<Image, Error> {
    let chunk = format!("tEXtn\0{n}");
    let (start, end) = png.split_at(png.len() - 12);
    let length = (chunk.len() as u32 - 4).to_be_bytes();
    let checksum = crc32fast::hash(chunk.as_bytes()).to_be_bytes();
    Image::from_bytes([start, &length, chunk.as_bytes(), &checksum, end].concat())
}

pub async fn compare(table: &mut Table) -> Outcome {
    let png = screenshot()?;
    let mut cpu = [Least::NONE; 2];
    for _ in 0..5 {
        for (least, turns) in cpu.iter_mut().zip([5000, 500]) {
            let png = png.clone();
            let mixed = move |n: usize| match n % 2 {
                0 => Ok(numbered(&png, n)?.into()),
                _ => Ok(format!("Page {n}. {}", "Some plain words follow. ".repeat(100)).into()),
            };
            least.of(run(turns, mixed)).await?;
        }
    }
    table.multiple(
        "5000 mixed turns in a 16k window: CPU",
        "ms",
        cpu[0].0,
        ("500 turns", cpu[1].0),
        Goal::AtMost(15.0),
    );

    let one_large = |n: usize| Ok("word ".repeat(if n == 0 { 10_000_000 } else { 1 }).into());
    let (long, _) = heap(run(201, one_large)).await?;
    let (short, _) = heap(run(1, one_large)).await?;
    table.multiple(
        "A 50 MB result and 200 more turns: allocated",
        "MB",
        long,
        ("no more turns", short),
        Goal::None,
    );
    Ok(())
}
