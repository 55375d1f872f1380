//! Each limit, at it and just past it.

use std::time::Duration;

use serde_json::json;
use tokio::process::Command;
use tool_sdk::{CallStatus, Image, Limits, Runtime};

use crate::support::pictures::{claiming, numbered};
use crate::support::process::{example_path, run};
use crate::support::{assert_has, call, call_text, conversation, native, returning, view};

#[tokio::test]
async fn arguments_are_refused_past_32_mebibytes_and_from_128_levels() {
    let runtime = Runtime::builder().tool(returning("take", "Taken.")).build().unwrap();
    let sized = |bytes: usize| format!("{{}}{}", " ".repeat(bytes - 2));
    let nested = |levels: usize| format!("{}1{}", "{\"a\":".repeat(levels), "}".repeat(levels));
    for (within, past, cause) in [
        (sized(32 << 20), sized((32 << 20) + 1), "the limit is 33.6 MB"),
        (nested(127), nested(128), "128 levels"),
        (nested(1), nested(1_000_000), "128 levels"),
    ] {
        assert_eq!(call_text(&runtime, "take", &within).await.status(), CallStatus::Ok);
        assert_has(call_text(&runtime, "take", &past).await.response(), cause);
    }
}

#[tokio::test]
async fn an_image_is_refused_past_128_mebibytes_or_200_megapixels() {
    let padded = |bytes: usize| {
        let mut file = vec![0; bytes];
        file[..numbered(1).data().len()].copy_from_slice(numbered(1).data());
        file
    };
    let take = async |bytes: Vec<u8>| {
        call(returning("snap", Image::from_bytes(bytes).unwrap()), json!({})).await.response().clone()
    };
    for (within, past, cause) in [
        (padded(128 << 20), padded((128 << 20) + 1), "the limit is 134.2 MB"),
        (claiming(20_000, 10_000), claiming(20_000, 10_001), "200 megapixels"),
    ] {
        assert_eq!(take(within).await.images().len(), 1);
        assert_has(take(past).await.text(), cause);
    }
}

#[tokio::test]
async fn text_is_cut_past_100_kilobytes() {
    let cuts = async |bytes| {
        view(&crate::support::stock(), &conversation(["a".repeat(bytes)]), native()).await.deliveries().len()
    };
    assert_eq!((cuts(100_000).await, cuts(100_001).await), (0, 1));
}

#[tokio::test(start_paused = true)]
async fn a_call_is_stopped_past_120_seconds() {
    let nap = || {
        tool_sdk::tool_fn(crate::support::definition("nap"), |arguments, _| {
            tokio::time::sleep(Duration::from_millis(arguments["ms"].as_u64().unwrap()))
        })
    };
    assert_eq!(call(nap(), json!({"ms": 119_990})).await.status(), CallStatus::Ok);
    assert_eq!(call(nap(), json!({"ms": 120_010})).await.status(), CallStatus::TimedOut);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn small_files_that_declare_huge_pictures_are_handled_under_a_cap_on_memory_and_cpu() {
    let svg = |body: &str| format!(r#"<svg xmlns="http://www.w3.org/2000/svg" {body}</svg>"#).into_bytes();
    let gif = b"GIF89a\x01\0\x01\0\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\xff\xff\xff\xff\0\x02\x02D\x01\0;".to_vec();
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
        (svg(&format!(r#"width="9" height="9">{}{}"#, "<g>".repeat(100_000), "</g>".repeat(100_000))), "not shown"),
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
        let output = run(capped.args(["preview", "read_image", r#"{"path": "bomb"}"#, "--model", "anthropic/x"])).await;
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
