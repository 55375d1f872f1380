use std::sync::Mutex;

use metrics_exporter_prometheus::PrometheusBuilder;
use serde_json::json;
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{Agent, Limits};

use crate::support::endpoint::{Endpoint, Limit, each, rule};
use crate::support::pictures::numbered;
use crate::support::{assert_has, assert_lacks, camera};

async fn run_with_drops() {
    let model = (1..=15).fold(ScriptedModel::new(), |model, n| {
        model.call("shot", json!({"n": n}))
    });
    let model = model
        .call("invented", json!({"data": numbered(1).data().base64()}))
        .say("Done.");
    Agent::builder(model)
        .name("ada")
        .tool(camera())
        .limits(Limits::default().with_max_result_images(2))
        .build()
        .unwrap()
        .run("Go.")
        .await
        .unwrap();
}

#[tokio::test]
async fn images_drops_and_calls_are_each_counted_once() {
    let recorder = PrometheusBuilder::new().build_recorder();
    let _guard = metrics::set_default_local_recorder(&recorder);
    run_with_drops().await;
    let rendered = recorder.handle().render();
    for line in [
        r#"tool_sdk_result_images_total{agent="ada"} 2"#,
        r#"tool_sdk_files_dropped_total{agent="ada",destination="model",kind="image",reason="evicted"} 9"#,
        r#"tool_sdk_files_dropped_total{agent="ada",destination="caller",kind="image",reason="evicted"} 13"#,
        r#"tool_sdk_calls_total{tool="shot",outcome="ok"} 15"#,
        r#"tool_sdk_calls_total{tool="unknown",outcome="unknown_tool"} 1"#,
        r#"tool_sdk_call_duration_seconds_count{tool="shot",outcome="ok"} 15"#,
    ] {
        assert_has(&rendered, &format!("{line}\n"));
    }
}

#[tokio::test]
async fn spans_follow_the_genai_conventions_and_logs_hold_no_payload() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let events = tracing_subscriber::fmt::format::FmtSpan::CLOSE;
    let subscriber = tracing_subscriber::fmt()
        .with_max_level(tracing::Level::TRACE)
        .with_span_events(events)
        .with_writer(Mutex::new(file.reopen().unwrap()))
        .finish();
    // With a single subscriber, tracing would let another test's thread cache "disabled" for our call sites.
    let _second = tracing::Dispatch::new(tracing::subscriber::NoSubscriber::new());
    let _guard = tracing::subscriber::set_default(subscriber);
    run_with_drops().await;
    let capped = Endpoint::new(
        "openai/x",
        [rule(Limit::Images(2), 400, "at most 2 images")],
        each("shot", 1..=3),
    );
    Agent::builder(capped)
        .tool(camera())
        .build()
        .unwrap()
        .run("Go.")
        .await
        .unwrap();

    let log = std::fs::read_to_string(file.path()).unwrap();
    for words in [
        "otel.name=invoke_agent ada",
        "otel.name=chat scripted",
        "gen_ai.usage.input_tokens=0",
        "otel.name=execute_tool shot",
        "gen_ai.tool.call.id=\"call_1\"",
        "error.type=\"unknown_tool\"",
        "a file was dropped",
        "model=\"openai/x\" limits=\"at most 2 images\"",
    ] {
        assert_has(&log, words);
    }
    assert_lacks(log, "iVBOR");
}
