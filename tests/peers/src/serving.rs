//! Servers on stdio, each in a process of its own, of which only that process is measured.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Instant;

use rmcp::ServiceExt;
use serde_json::{Value, json};
use tool_sdk::{Capabilities, Image, MimeType};

use crate::dispatch::Calculator;
use crate::documents::succeed;
use crate::measure::{Least, same_work};
use crate::table::{Goal, Table};
use crate::{Outcome, fitting, scratch};

const CALLS: u32 = 5_000;
const PHOTOGRAPHS: u32 = 10;
const ROUNDS: usize = 3;
const SIDE: u32 = 2000;
const PACKAGES: [&str; 2] = ["fastmcp==4.2.12", "pillow==13.0.0"];
/// Linux counts a process's time in hundredths of a second.
const MILLISECONDS_PER_TICK: f64 = 10.0;

/// Serves as a program with `#[tokio::main]` does.
pub fn serve_rmcp() -> Outcome {
    tokio::runtime::Runtime::new()?.block_on(async {
        Calculator
            .serve(rmcp::transport::stdio())
            .await?
            .waiting()
            .await?;
        Ok(())
    })
}

struct Session {
    server: Child,
    answers: BufReader<ChildStdout>,
    requests: u32,
}

impl Session {
    /// It has listed its tools.
    fn open(command: &mut Command) -> Outcome<Self> {
        let mut server = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let answers = BufReader::new(server.stdout.take().ok_or("no output")?);
        let mut session = Self {
            server,
            answers,
            requests: 0,
        };
        let client = json!({"name": "peers", "version": "0"});
        session.ask(
            "initialize",
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}),
        )?;
        session.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))?;
        same_work(
            &session.ask("tools/list", json!({}))?["tools"][0]["name"],
            &json!("add"),
        )?;
        Ok(session)
    }

    fn send(&mut self, message: &Value) -> Outcome {
        let input = self.server.stdin.as_mut().ok_or("no input")?;
        Ok(input.write_all(format!("{message}\n").as_bytes())?)
    }

    fn ask(&mut self, method: &str, parameters: Value) -> Outcome<Value> {
        self.requests += 1;
        self.send(
            &json!({"jsonrpc": "2.0", "id": self.requests, "method": method, "params": parameters}),
        )?;
        let mut line = String::new();
        self.answers.read_line(&mut line)?;
        Ok(serde_json::from_str::<Value>(&line)?["result"].take())
    }

    fn status(&self, file: &str) -> Outcome<String> {
        Ok(std::fs::read_to_string(format!(
            "/proc/{}/{file}",
            self.server.id()
        ))?)
    }

    fn cpu_milliseconds(&self) -> Outcome<f64> {
        let status = self.status("stat")?;
        // After the program's name, the 12th and 13th fields are its user and system time.
        let times = status
            .rsplit(')')
            .next()
            .unwrap_or_default()
            .split_whitespace()
            .skip(11)
            .take(2);
        Ok(times.map(str::parse::<f64>).sum::<Result<f64, _>>()? * MILLISECONDS_PER_TICK)
    }

    fn resident_megabytes(&self) -> Outcome<f64> {
        let status = self.status("status")?;
        let kilobytes = status
            .lines()
            .find_map(|line| line.strip_prefix("VmRSS:")?.split_whitespace().next());
        Ok(kilobytes.ok_or("no resident size")?.parse::<f64>()? / 1e3)
    }

    /// The server's CPU milliseconds for each of `count` calls.
    fn cost(
        &mut self,
        count: u32,
        mut call: impl FnMut(&mut Self, u32) -> Outcome,
    ) -> Outcome<f64> {
        call(self, count)?;
        let before = self.cpu_milliseconds()?;
        (0..count).try_for_each(|n| call(self, n))?;
        Ok((self.cpu_milliseconds()? - before) / f64::from(count))
    }

    fn add(&mut self, n: u32) -> Outcome {
        let result = self.ask(
            "tools/call",
            json!({"name": "add", "arguments": {"a": n, "b": 22}}),
        )?;
        same_work(&result["content"][0]["text"], &json!((n + 22).to_string()))
    }

    fn photograph(&mut self, n: u32) -> Outcome {
        let result = self.ask(
            "tools/call",
            json!({"name": "photograph", "arguments": {"n": n}}),
        )?;
        let data = result["content"]
            .as_array()
            .into_iter()
            .flatten()
            .find_map(|block| block["data"].as_str());
        same_work(
            Image::from_base64(data.ok_or("no picture")?)?.dimensions(),
            Some((SIDE, SIDE * 3 / 4)),
        )
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        drop(self.server.stdin.take());
        let _ = self.server.wait();
    }
}

/// The least of each over the rounds.
struct Costs {
    start_milliseconds: f64,
    idle_megabytes: f64,
    add_microseconds: f64,
    photograph_milliseconds: f64,
}

impl Costs {
    const NONE: Self = Self {
        start_milliseconds: f64::INFINITY,
        idle_megabytes: f64::INFINITY,
        add_microseconds: f64::INFINITY,
        photograph_milliseconds: f64::INFINITY,
    };

    fn measure(&mut self, command: &mut Command) -> Outcome<Session> {
        let start = Instant::now();
        let mut session = Session::open(command)?;
        self.start_milliseconds = self
            .start_milliseconds
            .min(start.elapsed().as_secs_f64() * 1e3);
        self.idle_megabytes = self.idle_megabytes.min(session.resident_megabytes()?);
        self.add_microseconds = self
            .add_microseconds
            .min(session.cost(CALLS, Session::add)? * 1e3);
        Ok(session)
    }

    fn measure_with_photographs(&mut self, command: &mut Command) -> Outcome {
        let cost = self
            .measure(command)?
            .cost(PHOTOGRAPHS, Session::photograph)?;
        self.photograph_milliseconds = self.photograph_milliseconds.min(cost);
        Ok(())
    }
}

fn fastmcp(folder: &Path, picture: &Path) -> Outcome<Command> {
    let python = folder.join("venv/bin/python");
    if !python.exists() {
        succeed(
            Command::new("python3")
                .args(["-m", "venv"])
                .arg(folder.join("venv")),
        )?;
    }
    succeed(
        Command::new(&python)
            .args(["-m", "pip", "install", "-q"])
            .args(PACKAGES),
    )?;
    let mut command = Command::new(python);
    command
        .args(["-c", include_str!("fastmcp_server.py")])
        .arg(picture)
        .env("FASTMCP_CHECK_FOR_UPDATES", "off");
    Ok(command)
}

pub async fn compare(table: &mut Table) -> Outcome {
    let folder = scratch("serving")?;
    let (picture, file) = (
        folder.join("photograph.jpg"),
        fitting::encode(&fitting::photograph().into(), &MimeType::JPEG)?,
    );
    std::fs::write(&picture, &file)?;
    let program = std::env::current_exe()?;
    let mut build = Command::new("cargo");
    succeed(
        build
            .args(["build", "--release", "--example", "our_server"])
            .current_dir(env!("CARGO_MANIFEST_DIR")),
    )?;
    let our_server = program.with_file_name("examples/our_server");
    let mut on_python = fastmcp(&folder, &picture)?;
    let ([mut ours, mut rmcp, mut python], mut alone) = ([Costs::NONE; 3], Least::NONE);
    for _ in 0..ROUNDS {
        ours.measure_with_photographs(Command::new(&our_server).arg(&picture))?;
        rmcp.measure(Command::new(&program).arg("--serve-rmcp"))?;
        python.measure_with_photographs(&mut on_python)?;
        let fit_all = async {
            for _ in 0..PHOTOGRAPHS {
                fitting::ours(&file, &Capabilities::default().with_max_image_side(SIDE)).await?;
            }
            Ok(())
        };
        alone.of(fit_all).await?;
    }

    let (work, cost) = ("A served call of add: CPU", ours.add_microseconds);
    table.lower(
        work,
        "µs",
        cost,
        ("FastMCP", python.add_microseconds),
        Goal::AtLeast(20.0),
    );
    table.lower(
        work,
        "µs",
        cost,
        ("rmcp", rmcp.add_microseconds),
        Goal::AtLeast(1.0),
    );
    let (work, cost) = ("A served photograph: CPU", ours.photograph_milliseconds);
    table.multiple(
        work,
        "ms",
        cost,
        ("fitting alone", alone.0 / f64::from(PHOTOGRAPHS)),
        Goal::AtMost(1.2),
    );
    table.lower(
        work,
        "ms",
        cost,
        ("FastMCP with Pillow", python.photograph_milliseconds),
        Goal::AtLeast(2.0),
    );
    let work = "From start to the list of tools: wall time";
    table.lower(
        work,
        "ms",
        ours.start_milliseconds,
        ("FastMCP", python.start_milliseconds),
        Goal::AtLeast(290.0),
    );
    table.lower(
        "An idle server: memory",
        "MB",
        ours.idle_megabytes,
        ("FastMCP", python.idle_megabytes),
        Goal::AtLeast(5.5),
    );
    Ok(())
}
