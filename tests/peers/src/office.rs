//! Reading office files, and glimpsing and searching a long sheet.

use std::io::{Cursor, Write};
use std::path::PathBuf;
use std::process::Command;

use serde_json::json;
use tool_sdk::runtime::{Outcome as Fate, Recipient};
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{
    Agent, Capabilities, Destination, File, Prompt, RunContext, Runtime, ToolRuntime, Transcript,
};
use zip::write::SimpleFileOptions;

use crate::documents::succeed;
use crate::measure::{Least, heap, same_work};
use crate::table::{Goal, Table};
use crate::{Outcome, scratch, shared};

const MARKITDOWN: &str = "markitdown[docx,pptx,xlsx]==0.1.10";
const ROUNDS: usize = 5;

/// The same content under another id, so that the library's cache does not know it.
fn afresh(package: &[u8], round: usize) -> File {
    let mut bytes = package.to_vec();
    bytes.resize(bytes.len() + round, 0);
    File::from_bytes("", bytes)
}

/// The model has no vision, as markitdown does no work on pictures either.
async fn read(file: File) -> Outcome {
    let history = Transcript::from_iter([Prompt::from(file)]);
    let model = Recipient::new("model", Capabilities::default().with_vision(false));
    let view = Runtime::builder()
        .build()?
        .forward(&history, Destination::Model(&model), &RunContext::default())
        .await?;
    same_work(view.deliveries()[0].outcome(), Fate::Fitted)
}

/// Its CPU time for each file that it can read.
fn markitdown(paths: &[PathBuf]) -> Outcome<Vec<Option<f64>>> {
    let folder = scratch("markitdown")?;
    if !folder.join("markitdown").exists() {
        let install = [
            "-m", "pip", "install", "--quiet", "--target", ".", MARKITDOWN,
        ];
        succeed(Command::new("python3").args(install).current_dir(&folder))?;
    }
    let script = ["-c", include_str!("markitdown_cost.py")];
    Ok(serde_json::from_slice(&succeed(
        Command::new("python3")
            .args(script)
            .args(paths)
            .current_dir(&folder),
    )?)?)
}

async fn against_markitdown(paths: &[PathBuf], table: &mut Table) -> Outcome {
    let (mut ours, mut theirs, mut count) = (0.0, 0.0, 0);
    for (path, cost) in paths.iter().zip(markitdown(paths)?) {
        let Some(cost) = cost else { continue };
        let (package, mut cpu) = (std::fs::read(path)?, Least::NONE);
        for round in 0..ROUNDS {
            cpu.of(read(afresh(&package, round))).await?;
        }
        ours += cpu.0;
        theirs += cost;
        count += 1;
    }
    let work = format!("{count} public office files: CPU");
    table.lower(
        &work,
        "ms",
        ours,
        ("markitdown", theirs),
        Goal::AtLeast(10.0),
    );
    Ok(())
}

/// One sheet. Each row has a text, a date and eight amounts.
fn workbook(rows: usize) -> Outcome<Vec<u8>> {
    const OFFICE: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    const PACKAGE: &str = "http://schemas.openxmlformats.org/package/2006";
    const MAIN: &str = r#"xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main""#;
    let relation = |kind: &str, target: &str| {
        format!(r#"<Relationship Id="{kind}" Type="{OFFICE}/{kind}" Target="{target}"/>"#)
    };
    let relations = |all: String| {
        format!(r#"<Relationships xmlns="{PACKAGE}/relationships">{all}</Relationships>"#)
    };
    let row = |n: usize| {
        let amounts: String = (1..=8)
            .map(|column| format!(r#"<c s="2"><v>{}.25</v></c>"#, n * column % 9973))
            .collect();
        format!(
            r#"<row r="{n}"><c t="inlineStr"><is><t>Order {n}</t></is></c><c s="1"><v>{}</v></c>{amounts}</row>"#,
            45_000 + n % 999
        )
    };
    let parts = [
        (
            "[Content_Types].xml",
            format!(r#"<Types xmlns="{PACKAGE}/content-types"/>"#),
        ),
        (
            "_rels/.rels",
            relations(relation("officeDocument", "xl/workbook.xml")),
        ),
        (
            "xl/_rels/workbook.xml.rels",
            relations(
                relation("worksheet", "worksheets/sheet1.xml") + &relation("styles", "styles.xml"),
            ),
        ),
        (
            "xl/workbook.xml",
            format!(
                r#"<workbook {MAIN} xmlns:r="{OFFICE}"><sheets><sheet name="Orders" sheetId="1" r:id="worksheet"/></sheets></workbook>"#
            ),
        ),
        (
            "xl/styles.xml",
            format!(
                r#"<styleSheet {MAIN}><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/><xf numFmtId="4"/></cellXfs></styleSheet>"#
            ),
        ),
        (
            "xl/worksheets/sheet1.xml",
            format!(
                "<worksheet {MAIN}><sheetData>{}</sheetData></worksheet>",
                (1..=rows).map(row).collect::<String>()
            ),
        ),
    ];
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, xml) in parts {
        archive.start_file(name, SimpleFileOptions::default())?;
        archive.write_all(xml.as_bytes())?;
    }
    Ok(archive.finish()?.into_inner())
}

async fn glimpse_and_search(file: File) -> Outcome {
    let search = json!({"id": file.data().id(), "search": "| Order 7777 |"});
    let agent =
        Agent::builder(ScriptedModel::new().call("recall", search).say("Found.")).build()?;
    let run = agent.run(Prompt::from(file)).await?;
    same_work(
        format!("{:?}", run.transcript()[2]).contains("1 match"),
        true,
    )
}

pub async fn compare(table: &mut Table) -> Outcome {
    if let Ok(entries) = std::fs::read_dir(shared("office")) {
        let mut paths: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
        paths.retain(|path| {
            path.extension().is_some_and(|extension| {
                ["docx", "pptx", "xlsx"].iter().any(|new| extension == *new)
            })
        });
        against_markitdown(&paths, table).await?;
    }

    let (long, short) = (workbook(100_000)?, workbook(10_000)?);
    let mut cpu = [Least::NONE; 2];
    for round in 0..ROUNDS {
        cpu[0].of(glimpse_and_search(afresh(&long, round))).await?;
        cpu[1].of(glimpse_and_search(afresh(&short, round))).await?;
    }
    let work = "A sheet of 100,000 rows, glimpsed and searched";
    table.multiple(
        &format!("{work}: CPU"),
        "ms",
        cpu[0].0,
        ("a tenth of it", cpu[1].0),
        Goal::AtMost(12.0),
    );
    let (_, peak) = heap(glimpse_and_search(afresh(&long, ROUNDS))).await?;
    table.multiple(
        &format!("{work}: peak heap"),
        "MB",
        peak,
        ("512 MiB, or", 537.0),
        Goal::AtMost(1.0),
    );
    Ok(())
}
