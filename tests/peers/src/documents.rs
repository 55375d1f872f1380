//! Opening a PDF, and reading, drawing and encoding its first 20 pages.

use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};
use tool_sdk::runtime::Recipient;
use tool_sdk::{
    Capabilities, Destination, Document, Image, MimeType, Prompt, RunContext, Runtime, ToolRuntime,
    Transcript,
};

use crate::measure::{Least, fresh_limits, same_work};
use crate::table::{Goal, Table};
use crate::{Outcome, scratch, shared};

const PACKAGES: [&str; 2] = ["pypdfium2==5.16.0", "pillow==13.0.0"];
/// Where a PNG says that it is grey, with a 0.
const PNG_COLOUR_TYPE: usize = 25;
const ROUNDS: usize = 4;

/// A4 pages, each with 45 lines of made-up words and a ruled table.
pub fn report(pages: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(3);
    let kids: String = (0..pages)
        .map(|page| format!("{} 0 R ", 4 + 2 * page))
        .collect();
    let mut objects = vec![
        "<< /Type /Catalog /Pages 2 0 R >>".to_owned(),
        format!(
            "<< /Type /Pages /Count {pages} /Kids [{kids}] /MediaBox [0 0 595 842] /Resources << /Font << /F 3 0 R >> >> >>"
        ),
        "<< /Type /Font /Subtype /Type1 /BaseFont /Times-Roman >>".to_owned(),
    ];
    for _ in 0..pages {
        let mut content = "BT /F 11 Tf 13 TL 60 790 Td\n".to_owned();
        for _ in 0..45 {
            let line: String = (0..90)
                .map(|_| {
                    if random.u8(..6) == 0 {
                        ' '
                    } else {
                        random.lowercase()
                    }
                })
                .collect();
            content += &format!("({line}) '\n");
        }
        content += "ET\n";
        for cell in 0..24 {
            content += &format!(
                "{} {} 110 20 re S\n",
                60 + cell % 4 * 110,
                50 + cell / 4 * 20
            );
        }
        objects.push(format!(
            "<< /Type /Page /Parent 2 0 R /Contents {} 0 R >>",
            objects.len() + 2
        ));
        objects.push(format!(
            "<< /Length {} >>\nstream\n{content}\nendstream",
            content.len()
        ));
    }
    pdf_from(objects)
}

/// The objects are numbered from 1, and the first is the catalog.
pub fn pdf_from(objects: Vec<String>) -> Vec<u8> {
    let size = objects.len() + 1;
    let (mut file, mut offsets) = ("%PDF-1.4\n".to_owned(), String::new());
    for (number, object) in (1..).zip(objects) {
        offsets += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    let start = file.len();
    format!("{file}xref\n0 {size}\n0000000000 65535 f \n{offsets}trailer\n<< /Size {size} /Root 1 0 R >>\nstartxref\n{start}\n%%EOF\n").into()
}

async fn ours(file: &[u8]) -> Outcome<Vec<Image>> {
    let history = Transcript::from_iter([Prompt::from(Document::from_bytes(file)?)]);
    let model = Capabilities::default();
    let runtime = Runtime::builder().limits(fresh_limits()).build()?;
    let view = runtime
        .forward(
            &history,
            Destination::Model(&Recipient::new("model", model)),
            &RunContext::default(),
        )
        .await?;
    Ok(view.deliveries()[0].images().to_vec())
}

pub fn succeed(command: &mut Command) -> Outcome<Vec<u8>> {
    let output = command.output()?;
    if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(String::from_utf8_lossy(&output.stderr).into())
    }
}

/// Its CPU time in all, and without the encoding.
fn pdfium(jobs: &[Value]) -> Outcome<[f64; 2]> {
    let folder = scratch("pdfium")?;
    if !folder.join("pypdfium2").exists() {
        let install = ["-m", "pip", "install", "--quiet", "--target", "."];
        succeed(
            Command::new("python3")
                .args(install)
                .args(PACKAGES)
                .current_dir(&folder),
        )?;
    }
    let script = ["-c", include_str!("pdfium.py"), &json!(jobs).to_string()];
    Ok(serde_json::from_slice(&succeed(
        Command::new("python3").args(script).current_dir(&folder),
    )?)?)
}

async fn against_pdfium(name: &str, paths: &[PathBuf], table: &mut Table) -> Outcome {
    let (mut files, mut jobs, mut pages) = (Vec::new(), Vec::new(), 0);
    for path in paths {
        let file = std::fs::read(path)?;
        let shape = |image: &Image| {
            let (width, height) = image.dimensions().unwrap_or_default();
            let is_png = *image.mime_type() == MimeType::PNG;
            json!([
                width,
                height,
                is_png,
                is_png && image.data()[PNG_COLOUR_TYPE] == 0
            ])
        };
        let pictures: Vec<Value> = ours(&file).await?.iter().map(shape).collect();
        if !pictures.is_empty() {
            pages += pictures.len();
            jobs.push(json!({"path": path, "pictures": pictures}));
            files.push((file, Least::NONE));
        }
    }
    let mut theirs = [f64::INFINITY; 2];
    for _ in 0..ROUNDS {
        for (file, cpu) in &mut files {
            cpu.of(ours(file)).await?;
            cpu.of(ours(file)).await?;
        }
        let [all, drawing] = pdfium(&jobs)?;
        theirs = [theirs[0].min(all), theirs[1].min(drawing)];
    }
    let cpu: f64 = files.iter().map(|(_, cpu)| cpu.0).sum();
    let work = format!("{pages} pages of {name}: CPU");
    table.lower(&work, "ms", cpu, ("PDFium", theirs[0]), Goal::AtLeast(1.0));
    table.multiple(
        &work,
        "ms",
        cpu,
        ("PDFium without encoding", theirs[1]),
        Goal::None,
    );
    Ok(())
}

pub async fn compare(table: &mut Table) -> Outcome {
    let (short, long) = (report(20), report(1000));
    let path = scratch("pdfium")?.join("report.pdf");
    std::fs::write(&path, &short)?;
    against_pdfium("a generated PDF", &[path], table).await?;

    if let Ok(entries) = std::fs::read_dir(shared("documents")) {
        let mut paths: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "pdf"));
        against_pdfium("public PDFs", &paths, table).await?;
    }

    let mut cpu = [Least::NONE; 2];
    for _ in 0..ROUNDS {
        same_work(
            cpu[0].of(ours(&long)).await?,
            cpu[1].of(ours(&short)).await?,
        )?;
    }
    table.multiple(
        "A PDF of 1000 pages: CPU",
        "ms",
        cpu[0].0,
        ("20 pages", cpu[1].0),
        Goal::AtMost(1.25),
    );
    Ok(())
}
