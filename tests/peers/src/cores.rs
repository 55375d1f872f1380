//! The wall time of one long image or one PDF on two cores, against one.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use tool_sdk::runtime::Recipient;
use tool_sdk::{
    Capabilities, Content, Destination, MimeType, Prompt, Resource, RunContext, Runtime,
    ToolRuntime, Transcript,
};

use crate::documents::{report, succeed};
use crate::fitting::{encode, screenshot};
use crate::measure::{fresh_limits, same_work};
use crate::table::{Goal, Table};
use crate::{Outcome, scratch, shared};

const ROUNDS: usize = 4;
const RUNS_PER_ROUND: usize = 5;

/// Forwards the file at `path`. Prints the least milliseconds, and the number of pictures that were made.
pub async fn run_alone(path: &str) -> Outcome {
    let (file, model) = (
        std::fs::read(path)?,
        Capabilities::default().with_max_image_side(1568),
    );
    let (mut least, mut pictures) = (f64::INFINITY, 0);
    for _ in 0..RUNS_PER_ROUND {
        let content = Content::from(Resource::from_bytes("file:///input", file.clone()));
        let history = Transcript::from_iter([Prompt::from("Read this.").with(content)]);
        let (runtime, cx, start) = (
            Runtime::builder().limits(fresh_limits()).build()?,
            RunContext::default(),
            Instant::now(),
        );
        let view = runtime
            .forward(
                &history,
                Destination::Model(&Recipient::new("model", model.clone())),
                &cx,
            )
            .await?;
        least = least.min(start.elapsed().as_secs_f64() * 1e3);
        pictures = view.deliveries()[0].images().len();
    }
    println!("[{least}, {pictures}]");
    Ok(())
}

fn on_one_and_two(name: &str, path: &Path, pictures: usize, table: &mut Table) -> Outcome {
    let mut least = [f64::INFINITY; 2];
    for _ in 0..ROUNDS {
        for (least, cores) in least.iter_mut().zip(["0", "0,1"]) {
            let mut pinned = Command::new("taskset");
            pinned
                .args(["--cpu-list", cores])
                .arg(std::env::current_exe()?)
                .arg("--forward")
                .arg(path);
            let (wall, made): (f64, usize) = serde_json::from_slice(&succeed(&mut pinned)?)?;
            same_work(made, pictures)?;
            *least = least.min(wall);
        }
    }
    let work = format!("{name} on two cores: wall time");
    table.multiple(
        &work,
        "ms",
        least[1],
        ("one core", least[0]),
        Goal::AtMost(0.65),
    );
    Ok(())
}

pub fn compare(table: &mut Table) -> Outcome {
    let folder = scratch("cores")?;
    let (page, pdf) = (folder.join("page.png"), folder.join("report.pdf"));
    std::fs::write(
        &page,
        encode(&screenshot(1280, 13206).into(), &MimeType::PNG)?,
    )?;
    std::fs::write(&pdf, report(20))?;
    on_one_and_two("8 tiles", &page, 8, table)?;
    let real = shared("large/fullpage-1280x13206.png");
    if real.exists() {
        on_one_and_two("8 tiles of a real page", &real, 8, table)?;
    }
    on_one_and_two("20 PDF pages", &pdf, 20, table)
}
