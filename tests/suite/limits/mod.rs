//! Each limit, at it and just past it.

use std::time::Duration;

use serde_json::json;
use tokio::process::Command;
use tool_sdk::runtime::Batch;
use tool_sdk::runtime::Outcome;
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{
    Agent, Asset, AssetStore, CallStatus, Delivery, ErrorKind, Image, Limits, MemoryStore,
    RunContext, Runtime, ToolCall, ToolRuntime, Transcript, tool_fn,
};

use crate::support::pictures::{RED, claiming, numbered, solid};
use crate::support::process::{example_path, is_capped, run, succeed};
use crate::support::{
    assert_has, call, call_text, camera, conversation, definition, images_in, native, results_in,
    returning, stock, view,
};

mod arguments;
#[cfg(target_os = "linux")]
mod costly_pdfs;
mod heavy;
#[cfg(target_os = "linux")]
mod neighbours;
mod network;
mod pixels;

/// A small PNG with zeros after its end.
fn padded(bytes: usize) -> Vec<u8> {
    let mut file = vec![0; bytes];
    file[..numbered(1).data().len()].copy_from_slice(numbered(1).data());
    file
}

async fn delivery(runtime: &Runtime, file: impl AsRef<[u8]>) -> Delivery {
    let image = Image::from_bytes(file.as_ref()).unwrap();
    view(
        runtime,
        &conversation([image]),
        native()
            .with_max_image_side(9000)
            .with_max_image_bytes(9_000_000),
    )
    .await
    .deliveries()[0]
        .clone()
}

#[tokio::test]
async fn arguments_are_refused_past_32_mebibytes_and_from_128_levels() {
    let runtime = Runtime::builder()
        .tool(returning("take", "Taken."))
        .build()
        .unwrap();
    let sized = |bytes: usize| format!("{{}}{}", " ".repeat(bytes - 2));
    let nested = |levels: usize| format!("{}1{}", "{\"a\":".repeat(levels), "}".repeat(levels));
    for (within, past, cause) in [
        (
            sized(32 << 20),
            sized((32 << 20) + 1),
            "the limit is 33.6 MB",
        ),
        (nested(127), nested(128), "128 levels"),
        (nested(1), nested(1_000_000), "128 levels"),
    ] {
        assert_eq!(
            call_text(&runtime, "take", &within).await.status(),
            CallStatus::Ok
        );
        assert_has(call_text(&runtime, "take", &past).await.response(), cause);
    }
}

#[tokio::test]
async fn an_image_is_refused_past_128_mebibytes_or_200_megapixels() {
    let take = async |bytes: Vec<u8>| {
        let runtime = Runtime::builder()
            .tool(returning("snap", Image::from_bytes(bytes).unwrap()))
            .build()
            .unwrap();
        call_text(&runtime, "snap", "{}").await.response().clone()
    };
    for (within, past, cause) in [
        (
            padded(128 << 20),
            padded((128 << 20) + 1),
            "the limit is 134.2 MB",
        ),
        (
            claiming(20_000, 10_000),
            claiming(20_000, 10_001),
            "200 megapixels",
        ),
    ] {
        assert_eq!(take(within).await.images().len(), 1);
        assert_has(take(past).await.text(), cause);
    }
}

#[tokio::test]
async fn text_is_cut_past_100_kilobytes() {
    let cuts = async |bytes| {
        view(&stock(), &conversation(["a".repeat(bytes)]), native())
            .await
            .deliveries()
            .len()
    };
    assert_eq!((cuts(100_000).await, cuts(100_001).await), (0, 1));
}

#[tokio::test(start_paused = true)]
async fn a_call_is_stopped_past_120_seconds() {
    let nap = || {
        tool_fn(definition("nap"), |arguments, _| {
            tokio::time::sleep(Duration::from_millis(arguments["ms"].as_u64().unwrap()))
        })
    };
    assert_eq!(
        call(nap(), json!({"ms": 119_990})).await.status(),
        CallStatus::Ok
    );
    assert_eq!(
        call(nap(), json!({"ms": 120_010})).await.status(),
        CallStatus::TimedOut
    );
}

#[tokio::test]
async fn an_image_is_fitted_past_the_models_side_or_3750_kilobytes() {
    let wide = |width| solid(width, 4, RED).data().to_vec();
    for (within, past) in [
        (wide(9000), wide(9001)),
        (padded(3_750_000), padded(3_750_001)),
    ] {
        assert_eq!(
            delivery(&stock(), within).await.outcome(),
            Outcome::Unchanged
        );
        assert_eq!(delivery(&stock(), past).await.outcome(), Outcome::Fitted);
    }
}

#[tokio::test]
async fn a_long_image_is_scaled_down_rather_than_cut_into_a_ninth_tile() {
    let longest = 8 * 9000 - 7 * 48;
    for (height, is_scaled) in [(longest, false), (longest + 1, true)] {
        let tiled = delivery(&stock(), solid(4, height, RED).data()).await;
        let (_, step) = tiled.sent()[0].to_original(0.0, 1.0);
        assert_eq!((tiled.sent().len(), step > 1.0), (8, is_scaled));
    }
}

#[tokio::test]
async fn an_svg_becomes_a_note_past_200_levels_or_its_time() {
    let svg = |body: String| {
        format!(r#"<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9">{body}</svg>"#)
    };
    let nested = |groups: usize| svg(format!("{}{}", "<g>".repeat(groups), "</g>".repeat(groups)));
    assert_eq!(
        delivery(&stock(), nested(199)).await.outcome(),
        Outcome::Fitted
    );
    assert_has(delivery(&stock(), nested(201)).await, "200 levels");

    let blurred = svg(
        r#"<filter id="f"><feGaussianBlur stdDeviation="1"/></filter><rect width="9" height="9" filter="url(#f)"/>"#
            .into(),
    );
    let hasty = Runtime::builder()
        .limits(Limits::default().with_svg_timeout(Duration::from_nanos(1)))
        .build()
        .unwrap();
    assert_has(
        delivery(&hasty, &blurred).await,
        "drawing it takes over 1ns",
    );
    // No second thread starts on a file until its overdue one has ended.
    let mut again = delivery(&stock(), &blurred).await;
    while again.reason().contains("an earlier try") {
        tokio::time::sleep(Duration::from_millis(20)).await;
        again = delivery(&stock(), &blurred).await;
    }
    assert_eq!(again.outcome(), Outcome::Fitted);
}

#[tokio::test]
async fn no_svg_is_drawn_while_four_are_past_their_time() {
    // The four threads would stay, and stop the SVGs of other tests.
    if !is_capped(1500).await {
        return;
    }
    let svg = |body: &str| {
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="2000" height="2000">{body}</svg>"#
        )
    };
    let hasty = Runtime::builder()
        .limits(Limits::default().with_svg_timeout(Duration::from_millis(200)))
        .build()
        .unwrap();
    let endless = r#"<filter id="f"><feTurbulence baseFrequency=".1" numOctaves="20000"/></filter><rect width="2000" height="2000" filter="url(#f)"/>"#;
    let mut overdue = 0;
    // One that runs out of time before it has begun to draw gives its thread back.
    while overdue < 100 {
        let another = Image::from_bytes(svg(&format!("{endless}<!--{overdue}-->"))).unwrap();
        let view = view(&hasty, &conversation([another]), native()).await;
        if !view.deliveries()[0]
            .reason()
            .contains("drawing it takes over 200ms")
        {
            break;
        }
        overdue += 1;
    }
    assert!((4..100).contains(&overdue), "{overdue}");
    assert_has(delivery(&stock(), svg("")).await, "still busy with SVGs");
}

#[tokio::test]
async fn the_thirteenth_image_leaves_four_in_view() {
    let in_view = async |count| {
        images_in(&view(&stock(), &conversation((1..=count).map(numbered)), native()).await)
    };
    assert_eq!(in_view(12).await.len(), 12);
    assert_eq!(in_view(13).await, [10, 11, 12, 13].map(numbered));
}

/// An agent that takes `shots` turns with the camera, and one more to answer.
fn photographer(shots: u32) -> Agent {
    let model = (1..=shots)
        .fold(ScriptedModel::new(), |model, n| {
            model.call("shot", json!({"n": n}))
        })
        .say("Done.");
    Agent::builder(model).tool(camera()).build().unwrap()
}

#[tokio::test]
async fn the_ninth_image_takes_the_oldest_from_the_caller() {
    assert_eq!(
        photographer(8).run("Go.").await.unwrap().images(),
        [1, 2, 3, 4, 5, 6, 7, 8].map(numbered)
    );
    assert_eq!(
        photographer(9).run("Go.").await.unwrap().images(),
        [2, 3, 4, 5, 6, 7, 8, 9].map(numbered)
    );
}

#[tokio::test]
async fn a_run_is_stopped_past_50_turns() {
    assert_eq!(photographer(49).run("Go.").await.unwrap().text(), "Done.");
    let failed = photographer(50).run("Go.").await.unwrap_err();
    assert_eq!(
        (failed.kind(), failed.run().images().last()),
        (ErrorKind::TurnLimit, Some(&numbered(50)))
    );
    assert_has(failed, "raise `max_turns`");
}

/// An agent with `levels` of agents below it. The last one takes a picture.
fn chain(levels: usize, limits: &Limits) -> Agent {
    let calling = |tool: &str, arguments| {
        Agent::builder(ScriptedModel::new().call(tool, arguments).say("Done."))
            .limits(limits.clone())
    };
    let last = calling("shot", json!({"n": 1}))
        .tool(camera())
        .build()
        .unwrap();
    (0..levels).fold(last, |below, _| {
        calling("agent", json!({"message": "Go."}))
            .tool(below)
            .build()
            .unwrap()
    })
}

fn deepest(transcript: &Transcript) -> (usize, String) {
    let result = results_in(transcript).remove(0);
    match result
        .delegated()
        .filter(|below| below.len() > 1)
        .map(deepest)
    {
        Some((levels, text)) => (levels + 1, text),
        None => (0, result.response().text()),
    }
}

#[tokio::test]
async fn delegation_is_refused_past_8_levels() {
    assert_eq!(
        chain(8, &Limits::default())
            .run("Go.")
            .await
            .unwrap()
            .images(),
        [numbered(1)]
    );
    let (levels, refusal) = deepest(
        chain(9, &Limits::default())
            .run("Go.")
            .await
            .unwrap()
            .transcript(),
    );
    assert_eq!(levels, 8);
    assert_has(refusal, "raise `max_depth`");
}

#[tokio::test]
async fn the_deepest_delegation_that_can_be_allowed_is_saved_and_loaded_whole() {
    let run = chain(24, &Limits::default().with_max_depth(24))
        .run("Go.")
        .await
        .unwrap();
    let loaded: Transcript =
        serde_json::from_str(&serde_json::to_string(run.transcript()).unwrap()).unwrap();
    assert_eq!((deepest(&loaded).0, run.images()), (24, vec![numbered(1)]));
    assert_has(
        Runtime::builder()
            .limits(Limits::default().with_max_depth(25))
            .build()
            .unwrap_err(),
        "24 or less",
    );
}

#[tokio::test(start_paused = true)]
async fn the_seventeenth_call_waits() {
    let nap = tool_fn(definition("nap"), |_, _| {
        tokio::time::sleep(Duration::from_secs(1))
    });
    let runtime = Runtime::builder().tool(nap).build().unwrap();
    for (count, rounds) in [(16, 1), (17, 2)] {
        let calls: Vec<_> = (0..count)
            .map(|n| ToolCall::new(n.to_string(), "nap", "{}"))
            .collect();
        let on_the_paused_clock = tokio::time::Instant::now();
        assert!(
            runtime
                .gather(&Batch::new(calls.clone()), &RunContext::default())
                .await
                .iter()
                .all(|result| !result.is_error())
        );
        assert_eq!(on_the_paused_clock.elapsed().as_secs(), rounds);
    }
}

#[tokio::test]
async fn the_oldest_asset_leaves_memory_past_256_mebibytes() {
    let (store, oldest) = (MemoryStore::default(), Asset::new("a"));
    store.put(&oldest).await.unwrap();
    store
        .put(&Asset::new(vec![0; (256 << 20) - 1]))
        .await
        .unwrap();
    assert_eq!(
        store.get(oldest.id()).await.unwrap().as_ref(),
        Some(&oldest)
    );
    store.put(&Asset::new("b")).await.unwrap();
    assert_eq!(store.get(oldest.id()).await.unwrap(), None);
}

#[cfg(target_os = "linux")]
#[tokio::test]
#[ignore = "repeats the other tests of the limits, each in a process of its own"]
async fn each_limit_holds_under_a_cap_on_memory_and_cpu() {
    let suite = std::env::current_exe().unwrap();
    let listed = succeed(
        Command::new(&suite)
            .args(["limits::", "--skip", "under_a_cap", "--list"])
            .args([
                "--skip",
                "limits::arguments::",
                "--skip",
                "limits::pixels::",
                "--skip",
                "limits::heavy::",
                "--skip",
                "limits::neighbours::",
            ]),
    )
    .await
    .stdout;
    let names: Vec<_> = listed
        .lines()
        .filter_map(|line| line.strip_suffix(": test"))
        .collect();
    assert!(!names.is_empty());
    for name in names {
        let mut capped = Command::new("sh");
        capped
            .args(["-c", "ulimit -d 1500000; ulimit -t 60; exec \"$@\"", "sh"])
            .arg(&suite);
        assert_has(
            succeed(capped.args(["--exact", name, "--include-ignored"]))
                .await
                .stdout,
            "1 passed",
        );
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn small_files_that_declare_huge_pictures_are_handled_under_a_cap_on_memory_and_cpu() {
    let svg = |body: &str| {
        format!(r#"<svg xmlns="http://www.w3.org/2000/svg" {body}</svg>"#).into_bytes()
    };
    let gif =
        b"GIF89a\x01\0\x01\0\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\xff\xff\xff\xff\0\x02\x02D\x01\0;"
            .to_vec();
    let files = [
        (claiming(2_000_000_000, 2_000_000_000), "200 megapixels"),
        (claiming(14_000, 14_000), "cut off"),
        (gif, "not shown"),
        (
            svg(&format!(
                r#"width="9" height="9">{}<rect width="1" height="1"/>{}"#,
                "<g opacity='.99'>".repeat(1000),
                "</g>".repeat(1000)
            )),
            "not shown",
        ),
        (
            svg(&format!(
                r#"width="9" height="9">{}<rect width="1" height="1"/>{}"#,
                "<g opacity='.99'>".repeat(190),
                "</g>".repeat(190)
            )),
            "fitted",
        ),
        (svg(r#"width="1e30" height="1e30">"#), "What was done"),
        (
            svg(&format!(
                r#"width="9" height="9">{}{}"#,
                "<g>".repeat(100_000),
                "</g>".repeat(100_000)
            )),
            "not shown",
        ),
    ];
    let folder = tempfile::tempdir().unwrap();
    for (bytes, expected) in files {
        std::fs::write(folder.path().join("bomb"), bytes).unwrap();
        let mut capped = Command::new("sh");
        capped
            .args(["-c", "ulimit -d 400000; ulimit -t 60; exec \"$@\"", "sh"])
            .arg(example_path("toolbox"))
            .current_dir(&folder)
            .env("TOKIO_WORKER_THREADS", "2");
        let output = run(capped.args([
            "preview",
            "read_image",
            r#"{"path": "bomb"}"#,
            "--model",
            "anthropic/x",
        ]))
        .await;
        assert_eq!(output.code, Some(0), "{expected}: {}", output.stderr);
        assert_has(output.stdout, expected);
    }
}

#[test]
fn limits_are_read_with_serde_and_a_typo_is_refused() {
    let read = |value| serde_json::from_value::<Limits>(value);
    assert_eq!(
        read(json!({"call_timeout": 1.5})).unwrap(),
        Limits::default().with_call_timeout(Duration::from_millis(1500))
    );
    assert_has(read(json!({"max_turn": 1})).unwrap_err(), "max_turns");
    assert_has(read(json!({"call_timeout": -1})).unwrap_err(), "above zero");
}
