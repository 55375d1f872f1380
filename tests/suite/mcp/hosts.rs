//! What the official clients and real chat applications make of our server.

use serde_json::{Value, json};
use tokio::process::Command;

use crate::support::files::book;
use crate::support::pictures::halves;
use crate::support::process::{example, example_path, python, serve, succeed};
use crate::support::{assert_has, assert_lacks, root, shared};

/// Has `client`, which takes a mode and a URL or a command, do what a model and a person would.
async fn explore(client: impl Fn() -> Command) {
    let folder = tempfile::tempdir().unwrap();
    let log: String = (0..60_000)
        .map(|n| format!("{n:06} INFO a request was served from the cache\n"))
        .collect();
    let photo = tool_sdk::Image::from_rgb(2400, 1200, &halves(2400, 1200)).unwrap();
    let pdf = book(1, 80);
    for (name, bytes) in [
        ("book.pdf", &pdf.data()[..]),
        ("big.log", log.as_bytes()),
        ("photo.png", photo.data()),
    ] {
        std::fs::write(folder.path().join(name), bytes).unwrap();
    }
    let (_server, url) = serve(example("fixture_server").current_dir(&folder).arg("serve")).await;
    let program = example_path("fixture_server").display().to_string();
    for (mode, target) in [("legacy", &program), ("auto", &program), ("auto", &url)] {
        for name in ["granted", "refused"] {
            std::fs::write(folder.path().join(name), "").unwrap();
        }
        let output = succeed(client().current_dir(&folder).args([mode, target])).await;
        let seen: Value = serde_json::from_str(&output.stdout).unwrap();
        assert_has(&seen["page"], "Leaf 60 of book 1.");
        assert_has(&seen["search"], "031337 INFO");
        // Only the original is blue at x=2300.
        let crop = tool_sdk::Image::from_base64(seen["crop"].as_str().unwrap()).unwrap();
        assert_eq!(
            crop.to_pixels().unwrap().to_rgb8()[(0, 0)],
            halves(2400, 1200)[(2300, 0)]
        );
        assert_eq!(seen["original"], json!(photo.data().base64()));
        assert_eq!(seen["granted"], "Deleted.");
        assert_has(&seen["refused"], "declined");
        assert_eq!(
            ["granted", "refused"].map(|name| folder.path().join(name).exists()),
            [false, true]
        );
    }
}

#[tokio::test]
#[ignore = "needs the Python MCP client"]
async fn the_python_client_pages_searches_crops_approves_and_fetches() {
    explore(|| python("judges/explore.py")).await;
}

#[tokio::test]
#[ignore = "needs the TypeScript MCP client"]
async fn the_typescript_client_pages_searches_crops_approves_and_fetches() {
    explore(|| {
        let mut node = Command::new("node");
        node.arg(root().join("tests/judges/explore.cjs"));
        node
    })
    .await;
}

/// Runs the application `host` on a mock model, and checks what each call of the toolbox added to the model's request.
async fn assert_usable_in(host: &str) {
    let mut script = Command::new("python3");
    script.arg(shared("real/real_host.py")).args([
        host,
        "--program",
        host,
        "--scenes",
        "files,formats,heavy",
        "--toolbox",
    ]);
    let report = succeed(script.arg(example_path("toolbox"))).await.stdout;
    for scene in [
        "files: exit 0, 7 of 7",
        "formats: exit 0, 5 of 5",
        "heavy: exit 0, 3 of 3",
    ] {
        assert_has(&report, scene);
    }
    let added_by = |file: &str| {
        report
            .split(&format!("{{\"path\": \"{file}\"}}"))
            .nth(1)
            .unwrap()
            .lines()
            .nth(1)
            .unwrap()
    };
    let pictures = [
        ("photo.jpg", "JPEG 2000x1500", 1),
        ("small.bmp", "JPEG 640x480", 1),
        ("page.png", "PNG 1280x1928", 7),
        ("report.pdf", "PNG 1552x2000", 3),
        ("turned.jpg", "JPEG 1000x2000, orientation None", 1),
        ("scan.tiff", "JPEG 640x480", 1),
        ("drawing.svg", "PNG 512x512", 1),
        ("heavy.jpg", "JPEG 1500x1125", 1),
    ];
    for (file, picture, count) in pictures {
        assert_eq!(
            added_by(file).matches(picture).count(),
            count,
            "{file}: {}",
            added_by(file)
        );
    }
    assert_has(added_by("big.log"), "055999 INFO");
    assert_lacks(added_by("big.log"), "truncated");
    assert_has(added_by("tone.wav"), "audio/wav, 1.0 s");
    assert_has(added_by("sheet.docx"), "sheet.docx");
}

#[tokio::test]
#[ignore = "needs ../shared, Gemini CLI and `unshare`"]
async fn shared_scenes_reach_the_model_of_gemini_cli() {
    assert_usable_in("gemini").await;
}

#[tokio::test]
#[ignore = "needs ../shared, `unshare`, and the programs that `.ci/before-release` installs"]
async fn shared_scenes_reach_the_models_of_codex_and_opencode() {
    assert_usable_in("codex").await;
    assert_usable_in("opencode").await;
}
