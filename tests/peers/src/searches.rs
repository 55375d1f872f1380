//! What searching a long PDF costs, and what it costs the neighbours.

use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::json;
use tool_sdk::runtime::{Outcome as Fate, Recipient};
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{
    Agent, Capabilities, Destination, Document, Image, Prompt, RunContext, Runtime, ToolRuntime,
    Transcript,
};

use crate::documents::{pdf_from, report, succeed};
use crate::measure::{Least, same_work};
use crate::table::{Goal, Table};
use crate::{Outcome, scratch};

const ROUNDS: usize = 5;
const LINES_PER_PAGE: usize = 10;
const ICONS: u8 = 20;

fn line(page: usize) -> String {
    format!("Item {page:05} is in stock, and can be sent within three days.")
}

/// As FPDF writes it: every page names one list of all the pictures, and draws its own.
fn catalogue(pages: usize) -> Vec<u8> {
    let listed = |entry: &dyn Fn(usize) -> String| (0..pages).map(entry).collect::<String>();
    let kids = listed(&|page| format!("{} 0 R ", 5 + 3 * page));
    let pictures = listed(&|page| format!("/I{page} {} 0 R ", 7 + 3 * page));
    let mut objects = vec![
        "<< /Type /Catalog /Pages 2 0 R >>".to_owned(),
        format!("<< /Type /Pages /Count {pages} /MediaBox [0 0 595 842] /Kids [{kids}] >>"),
        format!("<< /Font << /F 4 0 R >> /XObject << {pictures} >> >>"),
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>".to_owned(),
    ];
    for page in 0..pages {
        let lines = format!("({}) '\n", line(page)).repeat(LINES_PER_PAGE);
        let content =
            format!("BT /F 11 Tf 13 TL 60 790 Td\n{lines}ET 40 0 0 40 60 60 cm /I{page} Do");
        objects.extend([
            format!("<< /Type /Page /Parent 2 0 R /Resources 3 0 R /Contents {} 0 R >>", 6 + 3 * page),
            format!("<< /Length {} >>\nstream\n{content}\nendstream", content.len()),
            "<< /Subtype /Image /Width 1 /Height 1 /ColorSpace /DeviceGray /BitsPerComponent 8 /Length 1 >>\nstream\nx\nendstream".to_owned(),
        ]);
    }
    pdf_from(objects)
}

/// What a model without vision is told when it searches `file`.
async fn search(file: Vec<u8>) -> Outcome<String> {
    let file = Document::from_bytes(file)?;
    let model = ScriptedModel::new()
        .with_capabilities(Capabilities::default().with_vision(false))
        .call(
            "recall",
            json!({"id": file.data().id(), "search": "item 00321"}),
        )
        .say("Found.");
    let run = Agent::builder(model)
        .build()?
        .run(Prompt::from(file))
        .await?;
    Ok(format!("{:?}", run.transcript()[2]))
}

/// Searches the file at `path`. Prints the milliseconds of CPU, and the peak resident megabytes of the process.
pub async fn run_alone(path: &str) -> Outcome {
    let mut cpu = Least::NONE;
    let told = cpu.of(search(std::fs::read(path)?)).await?;
    same_work(told.contains("pages: 322."), true)?;
    let status = std::fs::read_to_string("/proc/self/status")?;
    let peak = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))
        .ok_or("no VmHWM")?;
    let kibibytes: f64 = peak.trim_end_matches("kB").trim().parse()?;
    println!("[{}, {}]", cpu.0, kibibytes * 1024.0 / 1e6);
    Ok(())
}

/// The CPU time of one search, and its memory beyond the file and its text.
fn cost(pages: usize) -> Outcome<(f64, f64)> {
    let (file, path) = (catalogue(pages), scratch("searches")?.join("catalogue.pdf"));
    std::fs::write(&path, &file)?;
    let given = (file.len() + pages * LINES_PER_PAGE * line(0).len()) as f64 / 1e6;
    let mut least = (f64::INFINITY, f64::INFINITY);
    for _ in 0..ROUNDS {
        let printed = succeed(
            Command::new(std::env::current_exe()?)
                .arg("--search")
                .arg(&path),
        )?;
        let (cpu, peak): (f64, f64) = serde_json::from_slice(&printed)?;
        least = (least.0.min(cpu), least.1.min(peak - given));
    }
    Ok(least)
}

/// The longest wall time of several icons, each of which has to be shrunk. No two have the same colour.
async fn slowest_icon(red: u8) -> Outcome<f64> {
    let model = Recipient::new("model", Capabilities::default().with_max_image_side(128));
    let (runtime, mut slowest) = (Runtime::builder().build()?, 0.0_f64);
    for green in 0..ICONS {
        let icon = Image::from_rgb(256, 256, &[red, green, 0].repeat(256 * 256))?;
        let history = Transcript::from_iter([Prompt::from(icon)]);
        let start = Instant::now();
        let view = runtime
            .forward(&history, Destination::Model(&model), &RunContext::default())
            .await?;
        slowest = slowest.max(start.elapsed().as_secs_f64() * 1e3);
        same_work(view.deliveries()[0].outcome(), Fate::Fitted)?;
    }
    Ok(slowest)
}

pub async fn compare(table: &mut Table) -> Outcome {
    let (long, short) = (cost(5000)?, cost(500)?);
    let work = "Searching 5000 PDF pages that share their resources";
    table.multiple(
        &format!("{work}: CPU"),
        "ms",
        long.0,
        ("a tenth of it", short.0),
        Goal::AtMost(12.0),
    );
    table.multiple(
        &format!("{work}: memory"),
        "MB",
        long.1,
        ("a tenth of it", short.1),
        Goal::AtMost(2.0),
    );

    let idle = slowest_icon(0).await?;
    let files = [3000, 3001, 3002].map(report);
    let searches = files.map(|file| tokio::spawn(async { search(file).await.is_ok() }));
    tokio::time::sleep(Duration::from_millis(700)).await;
    let busy = slowest_icon(1).await?;
    same_work(searches.iter().any(|search| search.is_finished()), false)?;
    for search in searches {
        same_work(search.await?, true)?;
    }
    let goal = Goal::AtMost((100.0 / idle).max(5.0).floor());
    table.multiple(
        "An icon beside three long searches: wall time",
        "ms",
        busy,
        ("idle", idle),
        goal,
    );
    Ok(())
}
