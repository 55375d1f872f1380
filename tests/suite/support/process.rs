//! The examples and other programs, as processes.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::LazyLock;

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use super::root;

/// Nothing listens there, so a test that forgets its server cannot reach a real provider.
const NOWHERE: &str = "http://127.0.0.1:1";

static EXAMPLES: LazyLock<PathBuf> = LazyLock::new(|| {
    let mut build = std::process::Command::new(env!("CARGO"));
    // What cargo sets for this test would make it rebuild the crates whose build scripts read it.
    let own = |name: &str| {
        name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_") || name == "OUT_DIR"
    };
    std::env::vars()
        .filter(|(name, _)| own(name))
        .for_each(|(name, _)| _ = build.env_remove(name));
    assert!(
        build
            .args(["build", "--quiet", "--workspace", "--examples"])
            .current_dir(root())
            .status()
            .unwrap()
            .success()
    );
    std::env::current_exe()
        .unwrap()
        .ancestors()
        .nth(3)
        .unwrap()
        .join("debug/examples")
});

pub fn example_path(name: &str) -> PathBuf {
    EXAMPLES.join(name)
}

pub fn example(name: &str) -> Command {
    with_models_at(Command::new(example_path(name)), NOWHERE)
}

pub fn with_models_at(mut command: Command, url: &str) -> Command {
    for variable in [
        "ANTHROPIC_BASE_URL",
        "OPENAI_BASE_URL",
        "GOOGLE_GEMINI_BASE_URL",
        "OLLAMA_HOST",
        "AZURE_OPENAI_ENDPOINT",
        "ANTHROPIC_BEDROCK_MANTLE_BASE_URL",
        "ANTHROPIC_VERTEX_BASE_URL",
        "GOOGLE_VERTEX_BASE_URL",
    ] {
        command.env(variable, url);
    }
    for variable in [
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_AUTH_TOKEN",
        "OPENAI_API_KEY",
        "GOOGLE_API_KEY",
        "GEMINI_API_KEY",
        "OLLAMA_API_KEY",
        "AZURE_OPENAI_API_KEY",
        "AZURE_OPENAI_AD_TOKEN",
        "AWS_BEARER_TOKEN_BEDROCK",
        "ANTHROPIC_AWS_API_KEY",
        "CLOUDSDK_AUTH_ACCESS_TOKEN",
        "MCP_BEARER_TOKEN",
    ] {
        command.env_remove(variable);
    }
    command.stdin(Stdio::null()).kill_on_drop(true);
    command
}

pub fn python(script: &str) -> Command {
    let mut command = Command::new("python3");
    command
        .arg(root().join("tests").join(script))
        .kill_on_drop(true);
    command
}

#[derive(Debug)]
pub struct Output {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<std::process::Output> for Output {
    fn from(output: std::process::Output) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Self {
            code: output.status.code(),
            stdout,
            stderr,
        }
    }
}

pub async fn run(command: &mut Command) -> Output {
    command
        .output()
        .await
        .unwrap_or_else(|error| {
            panic!("cannot run {command:?}: {error}; `source .ci/install` provides it")
        })
        .into()
}

pub async fn succeed(command: &mut Command) -> Output {
    let output = run(command).await;
    assert_eq!(output.code, Some(0), "{}\n{}", output.stdout, output.stderr);
    output
}

/// Starts a server on a free port, and returns the URL that it announces.
pub async fn serve(command: &mut Command) -> (Child, String) {
    let mut child = command
        .args(["--http", "0"])
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
    let mut said = String::new();
    while let Some(line) = lines.next_line().await.unwrap() {
        if let Some((_, url)) = line
            .strip_prefix("serving ")
            .and_then(|rest| rest.split_once(" at "))
        {
            let url = url.to_owned();
            tokio::spawn(async move { while let Ok(Some(_)) = lines.next_line().await {} });
            return (child, url);
        }
        said += &line;
    }
    panic!("the server did not start: {said}");
}

pub fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
}

pub async fn signal(name: &str, pid: u32) {
    succeed(Command::new("sh").args(["-c", &format!("kill -{name} {pid}")])).await;
}

/// Whether the process is running, rather than gone or waiting to be reaped.
pub fn is_running(pid: &str) -> bool {
    let state = std::process::Command::new("ps")
        .args(["-o", "stat=", "-p", pid.trim()])
        .output()
        .unwrap()
        .stdout;
    state
        .trim_ascii()
        .first()
        .is_some_and(|letter| *letter != b'Z')
}

pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let mut files: Vec<_> = std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    files.sort();
    files
}

/// Holds each body against the official SDK's types and the provider's rules.
pub async fn check(model: &str, bodies: &[Value]) {
    let provider = match model.split_once('/').map_or(model, |(api, _)| api) {
        "openai" | "azure" => "openai-responses",
        "azure-chat" => "openai-chat",
        "bedrock" => "anthropic",
        "vertex" if model.contains("claude") => "anthropic-vertex",
        "vertex" => "gemini",
        "openai-chat" if model.contains("gemini") => "openai-compatible",
        "gemini" if model.contains("-2.") => "gemini-2",
        other => other,
    };
    let folder = tempfile::tempdir().unwrap();
    for (index, body) in bodies.iter().enumerate() {
        std::fs::write(
            folder.path().join(format!("{index:04}.json")),
            body.to_string(),
        )
        .unwrap();
    }
    succeed(
        python("judges/check_request.py")
            .arg(provider)
            .args(files_in(folder.path())),
    )
    .await;
}

/// The current test, to be run again in a shell that has first run `script`.
pub fn again_after(script: &str) -> Command {
    let name = std::thread::current().name().unwrap().to_owned();
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("{script}; exec \"$@\""), "sh"]);
    shell.arg(std::env::current_exe().unwrap());
    shell.args(["--exact", &name, "--include-ignored"]);
    shell
}

/// Runs the current test again in a process of its own, with this much memory and 60 s of CPU.
/// It returns `true` in that process, which is the one to do the work.
pub async fn is_capped(megabytes: usize) -> bool {
    if std::env::var_os("IS_CAPPED").is_some() {
        return true;
    }
    let mut capped = again_after(&format!("ulimit -d {megabytes}000; ulimit -t 60"));
    let output = succeed(capped.env("IS_CAPPED", "1")).await;
    super::assert_has(output.stdout, "1 passed");
    false
}

/// Runs the current test again in a process of its own, with these variables.
/// It returns `true` in that process, which is the one to do the work.
pub async fn is_in_environment(variables: &[(&str, &str)]) -> bool {
    if std::env::var_os("IS_IN_ENVIRONMENT").is_some() {
        return true;
    }
    let name = std::thread::current().name().unwrap().to_owned();
    let mut again = with_models_at(Command::new(std::env::current_exe().unwrap()), NOWHERE);
    again
        .args(["--exact", &name])
        .envs(variables.iter().copied());
    let output = succeed(again.env("IS_IN_ENVIRONMENT", "1")).await;
    super::assert_has(output.stdout, "1 passed");
    false
}

pub const QUIET_CHROMIUM: [&str; 6] = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
];

/// Chromium refuses to start as root with its sandbox on.
pub async fn sandbox_flag() -> Option<&'static str> {
    (succeed(Command::new("id").arg("-u")).await.stdout.trim() == "0").then_some("--no-sandbox")
}

/// Starts nginx with these lines in its `http` and `server` blocks.
pub async fn nginx(http: &str, server: &str) -> (tokio::process::Child, tempfile::TempDir, u16) {
    let (folder, port) = (tempfile::tempdir().unwrap(), free_port());
    let temporary: String = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        .map(|kind| format!("{kind}_temp_path {kind};"))
        .concat();
    let config = format!(
        "daemon off; master_process off; pid nginx.pid; events {{}}
         http {{ access_log off; {temporary} {http} server {{ listen 127.0.0.1:{port}; {server} }} }}"
    );
    std::fs::write(folder.path().join("nginx.conf"), config).unwrap();
    let mut command = Command::new("nginx");
    command
        .arg("-p")
        .arg(folder.path())
        .args(["-c", "nginx.conf", "-e", "stderr"]);
    let child = command
        .stdin(Stdio::null())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    super::eventually("nginx", || {
        std::net::TcpStream::connect(("127.0.0.1", port)).is_ok()
    })
    .await;
    (child, folder, port)
}
