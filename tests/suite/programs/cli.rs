use std::process::Stdio;

use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tool_sdk::{Image, McpClient, Runtime};

use crate::support::pictures::{RED, pixels, solid};
use crate::support::process::{Output, example, files_in, run, serve, signal, succeed};
use crate::support::server::Server;
use crate::support::{assert_has, assert_lacks, call_text, eventually, fake};

fn toolbox<const N: usize>(arguments: [&str; N]) -> Command {
    let mut command = example("toolbox");
    command.args(arguments);
    command
}

#[tokio::test]
async fn help_has_examples_and_a_mistake_exits_with_two() {
    assert_has(
        succeed(&mut toolbox(["--help"])).await.stdout,
        "toolbox call NAME @arguments.json",
    );
    assert_eq!(run(&mut toolbox(["lst"])).await.code, Some(2));
}

#[tokio::test]
async fn list_shows_parameters_for_people() {
    let text = succeed(&mut toolbox(["list"])).await.stdout;
    assert_has(
        &text,
        "    style: \"bar\" | \"line\", optional, default \"bar\"\n",
    );
    assert_lacks(&text, "\x1b");
}

#[tokio::test]
async fn list_shows_parameters_as_json() {
    let listed: Value =
        serde_json::from_str(&succeed(&mut toolbox(["list", "--json"])).await.stdout).unwrap();
    assert_eq!(listed[0]["inputSchema"]["required"], json!(["prompt"]));
}

#[tokio::test]
async fn call_prints_safe_text_and_saves_images_without_overwriting() {
    let folder = tempfile::tempdir().unwrap();
    for prompt in ["a cat", "a tree"] {
        let output = succeed(
            toolbox([
                "call",
                "picture_maker",
                &json!({"prompt": prompt}).to_string(),
                "--out",
            ])
            .arg(folder.path()),
        )
        .await;
        assert_has(
            output.stdout,
            &format!("Here's an image for: {prompt}\n[image: image/png, 480x320"),
        );
    }
    let saved: Vec<_> = files_in(folder.path())
        .iter()
        .map(|path| Image::from_path(path).unwrap())
        .collect();
    assert!(saved.len() == 2 && saved[0] != saved[1]);
}

#[tokio::test]
async fn arguments_are_read_from_files_and_stdin_as_editors_save_them() {
    let text = "{\r\n  \"text\": \"café 東京\"\r\n}\r\n";
    let marked = format!("\u{feff}{text}");
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("my arguments é.json");
    for bytes in [
        text.into(),
        marked.clone().into_bytes(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked
            .encode_utf16()
            .flat_map(u16::to_be_bytes)
            .collect::<Vec<u8>>(),
    ] {
        std::fs::write(&path, &bytes).unwrap();
        assert_eq!(
            succeed(example("fixture_server").args([
                "call",
                "echo",
                &format!("@{}", path.display())
            ]))
            .await
            .stdout,
            "café 東京\n"
        );
        let mut child = example("fixture_server")
            .args(["call", "echo", "-"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        child.stdin.take().unwrap().write_all(&bytes).await.unwrap();
        assert_eq!(
            Output::from(child.wait_with_output().await.unwrap()).stdout,
            "café 東京\n"
        );
    }
    std::fs::write(&path, b"{\"text\": \"caf\xe9\"}").unwrap();
    assert_has(
        run(example("fixture_server").args(["call", "echo", &format!("@{}", path.display())]))
            .await
            .stderr,
        "save it as UTF-8",
    );
}

#[tokio::test]
async fn a_tools_error_exits_with_one_and_shows_the_author_its_cause() {
    let output = run(example("fixture_server").args(["call", "test_error_handling"])).await;
    assert_eq!(
        (output.code, output.stdout.as_str(), output.stderr.as_str()),
        (
            Some(1),
            "",
            "cause: the disk is full\nerror: It failed, as intended.\n"
        )
    );
}

#[tokio::test]
async fn control_characters_never_reach_the_terminal() {
    let arguments = json!({"text": "a\x1b[2J\u{9b}\r\u{202e}b"}).to_string();
    assert_eq!(
        succeed(example("fixture_server").args(["call", "echo", &arguments]))
            .await
            .stdout,
        "a\\u001b[2J\\u009b\\u000d\\u202eb\n"
    );
}

#[tokio::test]
async fn ctrl_c_cancels_the_tool_and_exits_with_130() {
    let folder = tempfile::tempdir().unwrap();
    let started = folder.path().join("started");
    let mut child = example("fixture_server")
        .args(["call", "wait", &json!({"started": started}).to_string()])
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    eventually("the call", || started.exists()).await;
    signal("INT", child.id().unwrap()).await;
    assert_eq!(
        (child.wait().await.unwrap().code(), started.exists()),
        (Some(130), false)
    );
}

#[tokio::test]
async fn preview_shows_placement_sizes_tiles_and_tokens_or_the_request() {
    let folder = tempfile::tempdir().unwrap();
    solid(100, 4000, RED)
        .save_in(folder.path(), "tall")
        .unwrap();
    let preview = async |options: &[&str]| {
        succeed(
            toolbox([
                "preview",
                "read_image",
                r#"{"path": "tall-1.png"}"#,
                "--model",
            ])
            .args(options)
            .current_dir(folder.path()),
        )
        .await
        .stdout
    };
    let text = preview(&["openai-chat/x"]).await;
    [
        "In a user message after the results",
        "image/png, 100x4000",
        "2 tiles of 100x2024",
        "about 512 image tokens",
    ]
    .iter()
    .for_each(|words| assert_has(&text, words));
    assert_has(
        preview(&["openai/x", "--no-vision"]).await,
        "cannot see images",
    );
    assert_eq!(
        fake::images(&serde_json::from_str(&preview(&["gemini/x", "--json"]).await).unwrap()).len(),
        1
    );
}

#[tokio::test]
async fn the_chart_has_bars_in_proportion_to_its_data() {
    let arguments =
        json!({"title": "<Rain> & snow", "points": [{"label": "a", "value": 10}, {"label": "b", "value": 40}]})
            .to_string();
    let body = succeed(&mut toolbox([
        "preview",
        "render_chart",
        &arguments,
        "--model",
        "openai/x",
        "--json",
    ]))
    .await
    .stdout;
    let chart = pixels(&fake::images(&serde_json::from_str(&body).unwrap())[0]);
    let height = |x| {
        (0..chart.height())
            .filter(|y| chart[(x, *y)].0 == [0x25, 0x63, 0xc9])
            .count()
    };
    assert_eq!((height(228), height(540)), (80, 320));
}

/// Names the colour of an image in a user's message, and ignores one inside a result.
async fn half_blind() -> Server {
    Server::start(|request| {
        let blocks = request.body["messages"]
            .as_array()
            .unwrap()
            .iter()
            .flat_map(|message| message["content"].as_array().unwrap());
        let seen = blocks
            .filter(|block| block["type"] == "image")
            .flat_map(fake::images)
            .next()
            .map(|image| pixels(&image)[(0, 0)].0);
        let colour = match seen {
            None => "Black.",
            Some([255, 0, 0]) => "Red.",
            Some([255, 255, 0]) => "Yellow.",
            Some([255, _, 0]) => "Orange.",
            Some([0, _, 0]) => "Green.",
            Some([0, 0, _]) => "Blue.",
            Some(_) => "Purple.",
        };
        fake::answer(request, &fake::say(colour))
    })
    .await
}

#[tokio::test]
async fn probe_tells_the_placement_that_delivers_from_the_one_that_drops() {
    let server = half_blind().await;
    let dropped = run(&mut toolbox([
        "probe",
        "--model",
        "anthropic/x",
        "--base-url",
        &server.url,
    ]))
    .await;
    assert_eq!(dropped.code, Some(1));
    [
        "InResultUnlessError: the images were dropped",
        "no image: \"Black.\"",
        "with_placement(Placement::AfterResults)",
    ]
    .iter()
    .for_each(|words| assert_has(&dropped.stdout, words));
    let seen = succeed(&mut toolbox([
        "probe",
        "--model",
        "anthropic/x",
        "--base-url",
        &server.url,
        "--placement",
        "after-results",
    ]))
    .await;
    assert_has(seen.stdout, "the model saw the images");

    let blind = Server::start(|request| fake::answer(request, &fake::say("Red."))).await;
    assert_eq!(
        tool_sdk::probe(&blind.provider("openai/x"))
            .await
            .unwrap()
            .working_placement(),
        None
    );
}

#[tokio::test]
async fn serve_speaks_http_with_a_token_and_ends_on_sigterm() {
    let (mut child, url) = serve(toolbox(["serve"]).env("MCP_BEARER_TOKEN", "s3cret")).await;
    McpClient::url(&url).connect().await.unwrap_err();
    let runtime = Runtime::builder()
        .tools(
            McpClient::url(&url)
                .header("authorization", "Bearer s3cret")
                .connect()
                .await
                .unwrap(),
        )
        .build()
        .unwrap();
    assert_eq!(
        call_text(&runtime, "picture_maker", r#"{"prompt": "a cat"}"#)
            .await
            .response()
            .images()
            .len(),
        1
    );
    signal("TERM", child.id().unwrap()).await;
    assert!(child.wait().await.unwrap().success());
}

#[tokio::test]
async fn serve_on_stdio_ends_quietly_when_its_input_does() {
    assert_eq!(succeed(&mut toolbox(["serve"])).await.stdout, "");
}
