use std::path::Path;

use serde_json::{Value, json};
use tool_sdk::Image;

use crate::support::endpoint::{Endpoint, Limit, rule};
use crate::support::pictures::{numbered, solid};
use crate::support::process::{check, example, files_in, run, succeed, with_models_at};
use crate::support::{assert_has, fake, root, shared};

#[tokio::test]
async fn picture_maker_draws_each_prompt_differently_with_no_model() {
    let folder = tempfile::tempdir().unwrap();
    for prompt in ["A cat.", "Another cat.", "A cat."] {
        let output = succeed(
            example("picture_maker")
                .current_dir(&folder)
                .args(["--report", "run.html", prompt]),
        )
        .await;
        assert_has(output.stderr, "a scripted model stands in");
    }
    let saved: Vec<_> = files_in(&folder.path().join("out"))
        .iter()
        .map(|path| Image::from_path(path).unwrap())
        .collect();
    assert!(saved[0] != saved[1] && saved[0] == saved[2]);
    assert_has(
        std::fs::read_to_string(folder.path().join("run.html")).unwrap(),
        saved[2].data().base64(),
    );
}

#[tokio::test]
async fn a_missing_key_names_its_variable_before_anything_is_sent() {
    // `team` only builds its models here: with no input, it never makes a request.
    let folder = tempfile::tempdir().unwrap();
    for (model, variable) in [
        ("anthropic/x", "ANTHROPIC_API_KEY"),
        ("openai/x", "OPENAI_API_KEY"),
        ("gemini/x", "GEMINI_API_KEY"),
    ] {
        std::fs::write(
            folder.path().join("a.yaml"),
            format!("serve: a\nagents:\n  a: {{model: {model}, description: A.}}"),
        )
        .unwrap();
        assert_has(
            run(example("team")
                .env_clear()
                .arg(folder.path().join("a.yaml")))
            .await
            .stderr,
            variable,
        );
    }
}

#[tokio::test]
async fn a_loop_of_ones_own_works_in_each_format() {
    for model in ["anthropic/x", "openai-chat/x"] {
        let server = fake::model([
            fake::calls([("picture_maker", json!({"prompt": "a cat"}))]),
            fake::say("A cat."),
        ])
        .await;
        let output =
            succeed(example("own_loop").args(["--model", model, "--base-url", &server.url])).await;
        assert_eq!(
            output.stdout,
            format!("A cat.\n{}\n", fake::images(&server.bodies()[1])[0])
        );
    }
}

async fn look(folder: &Path, model: &str, options: &[&str], paths: &[&str]) -> Vec<Value> {
    let server = fake::model([
        fake::calls(
            paths
                .iter()
                .map(|path| ("read_image", json!({"path": path}))),
        ),
        fake::say("It is a page."),
    ])
    .await;
    let mut command = with_models_at(example("look"), &server.url);
    command.env("OLLAMA_HOST", server.url.trim_start_matches("http://"));
    let output = succeed(
        command
            .current_dir(folder)
            .args(["--model", model])
            .args(options)
            .arg("What is it?"),
    )
    .await;
    assert_eq!(output.stdout, "It is a page.\n");
    assert_has(output.stderr, "read_image(");
    server.bodies()
}

#[cfg(unix)]
#[tokio::test]
async fn look_stays_inside_its_folder() {
    let outer = tempfile::tempdir().unwrap();
    let (secret, inner) = (
        numbered(1).save_in(outer.path(), "secret").unwrap(),
        outer.path().join("inner"),
    );
    numbered(2).save_in(&inner, "mine").unwrap();
    std::os::unix::fs::symlink(&secret, inner.join("link.png")).unwrap();
    let paths = [
        "../secret-1.png",
        secret.to_str().unwrap(),
        "link.png",
        "mine-1.png",
    ];
    for (model, options) in [("ollama/x", &[][..]), ("gemini/x", &["--stream"])] {
        assert_eq!(
            fake::images(&look(&inner, model, options, &paths).await[1]),
            [numbered(2)]
        );
    }
}

#[tokio::test]
async fn look_stops_at_its_turn_limit() {
    let server = fake::model([fake::calls([("read_image", json!({"path": "a"}))])]).await;
    let output = run(with_models_at(example("look"), &server.url).args([
        "--model",
        "openai/x",
        "--max-turns",
        "1",
        "?",
    ]))
    .await;
    assert_eq!(output.code, Some(1));
    assert_has(output.stderr, "after 1 turns");
}

#[tokio::test]
#[ignore = "needs ../shared and the providers' Python SDKs"]
async fn look_carries_the_shared_screenshot_in_requests_that_the_checker_accepts() {
    let screenshot = Image::from_path(shared("large/viewport-1280x720.png")).unwrap();
    for model in ["anthropic/claude-sonnet-5-6", "openai-chat/local"] {
        let bodies = look(
            &shared(""),
            model,
            &[],
            &[
                "large/viewport-1280x720.png",
                "missing.png",
                "images/pillow/hopper.jpg",
            ],
        )
        .await;
        assert_eq!(fake::images(&bodies[1])[0], screenshot);
        check(model, &bodies).await;
    }
}

async fn team(yaml: impl AsRef<[u8]>) -> crate::support::process::Output {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("my agents é.yaml");
    std::fs::write(&path, yaml).unwrap();
    run(example("team").arg(path)).await
}

fn sample() -> String {
    let sample = std::fs::read_to_string(root().join("examples/agents.yaml")).unwrap();
    sample
        .split("    mcp:")
        .next()
        .unwrap()
        .replace("Plans", "Prévoit")
}

#[tokio::test]
async fn team_reads_its_file_as_editors_save_it() {
    let windows = format!("\u{feff}{}", sample().replace('\n', "\r\n"));
    for bytes in [
        sample().into_bytes(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.into_bytes(),
    ] {
        let output = team(bytes).await;
        assert_eq!(
            (output.code, output.stdout.as_str()),
            (Some(0), ""),
            "{}",
            output.stderr
        );
    }
}

#[tokio::test]
async fn a_teams_server_gets_only_the_variables_that_its_entry_names() {
    let folder = tempfile::tempdir().unwrap();
    let server = "    mcp:\n      - command: [sh, -c, 'echo [$SET,$PASSED,$OTHER] >&2']\n        env: {SET: a, PASSED: null}\n";
    std::fs::write(folder.path().join("team.yaml"), sample() + server).unwrap();
    let mut team = example("team");
    team.arg(folder.path().join("team.yaml")).env("OTHER", "c");
    assert_has(run(&mut team).await.stderr, "`PASSED` is not set");
    assert_has(run(team.env("PASSED", "b")).await.stderr, "[a,b,]");
}

#[tokio::test]
async fn a_mistake_in_the_teams_file_is_reported_with_its_place() {
    let mistakes = [
        (
            sample().replace("delegates", "delegate"),
            "line 6",
            "unknown field `delegate`",
        ),
        (
            sample().replace("max_turns", "max_turn"),
            "line 13",
            "unknown field `max_turn`",
        ),
        (
            sample().replace("[scout]", "[scuot]"),
            "line 6, column 17",
            "there is no agent `scuot`",
        ),
        (
            sample() + "    delegates: [lead]\n",
            "line 14, column 17",
            "lead -> scout -> lead",
        ),
        (
            sample().replace("openai/", "opneai/"),
            "line 9",
            "did you mean `openai/...`",
        ),
        (
            sample() + "    mcp:\n      - prefix: a\n",
            "line 15",
            "either `command` or `url`",
        ),
    ];
    for (yaml, place, cause) in mistakes {
        let output = team(yaml).await;
        assert_eq!(output.code, Some(1));
        ["my agents é.yaml", place, cause]
            .iter()
            .for_each(|words| assert_has(&output.stderr, words));
    }
}

#[tokio::test]
async fn look_sees_each_of_forty_screenshots_on_an_endpoint_that_takes_four_images_and_16k_tokens()
{
    let folder = tempfile::tempdir().unwrap();
    let screens: Vec<Image> = (0..40).map(|n| solid(1280, 720, [n, 200, 90])).collect();
    let turns = screens.iter().map(|screen| {
        let path = screen.save_in(&folder, "screen").unwrap();
        fake::calls([(
            "read_image",
            json!({"path": path.file_name().unwrap().to_str()}),
        )])
    });
    let rules = [
        rule(Limit::Images(4), 400, "too many images"),
        rule(Limit::Tokens(16_000), 400, "the input is too long"),
    ];
    let endpoint = Endpoint::new("openai-chat/x", rules, turns);
    let server = endpoint.serve().await;
    let mut look = with_models_at(example("look"), &server.url);
    let output =
        succeed(
            look.current_dir(&folder)
                .args(["--model", "openai-chat/x", "What changed?"]),
        )
        .await;
    assert_eq!(output.stdout, "Done.\n");
    let newest: Vec<Image> = endpoint.turns()[1..]
        .iter()
        .filter_map(|turn| turn.images().pop())
        .collect();
    assert_eq!(newest, screens);
}

#[tokio::test]
async fn a_loop_of_ones_own_learns_a_limit_too() {
    let draw = |n| fake::calls([("picture_maker", json!({"prompt": format!("cat {n}")}))]);
    let endpoint = Endpoint::new(
        "openai-chat/x",
        [rule(Limit::Images(1), 400, "at most 1 image")],
        (0..3).map(draw),
    );
    let server = endpoint.serve().await;
    succeed(example("own_loop").args(["--model", "openai-chat/x", "--base-url", &server.url]))
        .await;
    assert_eq!((endpoint.turns().len(), endpoint.refusals()), (4, 1));
}
