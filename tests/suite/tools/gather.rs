use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::{Barrier, Notify};
use tool_sdk::runtime::Batch;
use tool_sdk::{
    CallInfo, CallStatus, Content, Decision, Hook, Limits, MimeType, RunContext, Runtime, ToolCall,
    ToolContext, ToolError, ToolResult, ToolRuntime, async_trait, tool, tool_fn,
};

use crate::support::pictures::numbered;
use crate::support::tools::{Explode, Hang};
use crate::support::{
    assert_has, assert_lacks, call, call_text, definition, eventually, returning,
};

/// Doubles.
#[tool]
async fn double(n: i64) -> i64 {
    n * 2
}

/// Panics on another thread.
#[tool]
fn explode_blocking() {
    panic!("the password is hunter2")
}

/// Fails.
#[tool]
async fn fail() -> Result<(), ToolError> {
    Err(ToolError::from("the password is hunter2").masked("It is down."))
}

fn calls(names: &[&str]) -> Vec<ToolCall> {
    names
        .iter()
        .enumerate()
        .map(|(n, name)| ToolCall::new(format!("c{n}"), *name, json!({"n": n}).to_string()))
        .collect()
}

#[tokio::test(start_paused = true)]
async fn every_call_is_answered_once_and_in_order_whatever_happens() {
    let runtime = Runtime::builder()
        .tool(Double)
        .tool(Explode)
        .tool(ExplodeBlocking)
        .tool(Hang)
        .tool(Fail)
        .build()
        .unwrap();
    let mut batch = calls(&[
        "hang",
        "double",
        "explode",
        "explode_blocking",
        "fail",
        "nothing",
    ]);
    batch.extend([
        ToolCall::new("c6", "double", "{}"),
        ToolCall::new("c7", "double", r#"{"n": 1}"#).cut_off(),
    ]);
    let results = runtime
        .gather(&Batch::new(batch.clone()), &RunContext::default())
        .await;

    use CallStatus::*;
    let statuses: Vec<_> = results.iter().map(ToolResult::status).collect();
    assert_eq!(
        statuses,
        [
            TimedOut,
            Ok,
            Panicked,
            Panicked,
            Failed,
            UnknownTool,
            InvalidArguments,
            InvalidArguments
        ]
    );
    assert!(
        results
            .iter()
            .map(ToolResult::call_id)
            .eq(batch.iter().map(ToolCall::id))
    );
    assert_has(results[0].response(), "after 3s");
    for result in &results[2..5] {
        assert_lacks(result.response(), "hunter2");
        assert_has(result.error().unwrap().source(), "hunter2");
    }
}

#[tokio::test]
async fn calls_run_together_up_to_the_limit() {
    let (barrier, running, most) = (
        Arc::new(Barrier::new(3)),
        Arc::new(AtomicUsize::new(0)),
        Arc::new(AtomicUsize::new(0)),
    );
    let peak = most.clone();
    let meet = tool_fn(definition("meet"), move |_, _| {
        let (barrier, running, most) = (barrier.clone(), running.clone(), most.clone());
        async move {
            most.fetch_max(running.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
            barrier.wait().await;
            tokio::task::yield_now().await;
            running.fetch_sub(1, Ordering::SeqCst);
        }
    });
    let runtime = Runtime::builder()
        .tool(meet)
        .limits(Limits::default().with_max_concurrent_calls(3))
        .build()
        .unwrap();
    assert!(
        runtime
            .gather(&Batch::new(calls(&["meet"; 9])), &RunContext::default())
            .await
            .iter()
            .all(|result| !result.is_error())
    );
    assert_eq!(peak.load(Ordering::SeqCst), 3);
}

#[tokio::test]
async fn cancelling_answers_running_and_queued_calls_and_keeps_finished_ones() {
    let runtime = Runtime::builder()
        .tool(Double)
        .tool(Hang)
        .limits(Limits::default().with_max_concurrent_calls(1))
        .build()
        .unwrap();
    let (cx, batch) = (
        RunContext::default(),
        Batch::new(calls(&["double", "hang", "double"])),
    );
    let (results, ()) = tokio::join!(biased; runtime.gather(&batch, &cx), async {
        tokio::task::yield_now().await;
        cx.cancel();
    });
    assert_eq!(
        results.iter().map(ToolResult::status).collect::<Vec<_>>(),
        [CallStatus::Ok, CallStatus::Cancelled, CallStatus::Cancelled]
    );
}

#[tokio::test]
async fn a_plain_function_learns_that_it_timed_out() {
    static STOPPED: AtomicUsize = AtomicUsize::new(0);
    /// Spins.
    #[tool(timeout = "20ms")]
    fn spin(cx: &ToolContext) {
        while !cx.is_cancelled() {
            std::thread::sleep(Duration::from_millis(1));
        }
        STOPPED.store(1, Ordering::SeqCst);
    }
    assert_eq!(call(Spin, json!({})).await.status(), CallStatus::TimedOut);
    eventually("the function to stop", || {
        STOPPED.load(Ordering::SeqCst) == 1
    })
    .await;
}

#[test]
fn wiring_mistakes_fail_the_build() {
    assert_has(
        Runtime::builder()
            .tool(Double)
            .tool(Double)
            .build()
            .unwrap_err(),
        "two tools are named `double`",
    );
    assert_has(
        Runtime::builder()
            .tool(returning("docs.create", ""))
            .build()
            .unwrap_err(),
        "such as `docs_create`",
    );
    assert_has(
        Runtime::builder()
            .tool(returning("recall", ""))
            .recall(true)
            .build()
            .unwrap_err(),
        ".recall(false)",
    );
    assert_has(
        Runtime::builder()
            .limits(Limits::default().with_max_concurrent_calls(0))
            .build()
            .unwrap_err(),
        "max_concurrent_calls",
    );
}

#[tokio::test]
async fn an_image_literal_is_checked_before_it_enters_history() {
    let literal = |data: &[u8]| {
        returning(
            "snap",
            Content::Image {
                data: data.into(),
                mime_type: MimeType::JPEG,
            },
        )
    };
    assert_eq!(
        *call(literal(numbered(1).data()), json!({}))
            .await
            .response(),
        numbered(1).into()
    );
    assert_has(
        call(literal(b""), json!({})).await.response().text(),
        "the image is empty",
    );
}

/// Logs what it sees, decides as it is told, and signs each result.
struct Step(&'static str, Decision, Arc<Mutex<Vec<String>>>);

#[async_trait]
impl Hook for Step {
    async fn before_call(&self, call: &CallInfo<'_>) -> Decision {
        self.2
            .lock()
            .unwrap()
            .push(format!("{} {}", self.0, call.arguments()));
        self.1.clone()
    }

    async fn after_call(&self, _: &CallInfo<'_>, result: &mut ToolResult) {
        result.response_mut().parts_mut().push(self.0.into());
    }
}

async fn with_steps(first: Decision, second: Decision) -> (ToolResult, Vec<String>) {
    let log = Arc::default();
    let runtime = Runtime::builder()
        .tool(Double)
        .hook(Step("own", first, Arc::clone(&log)))
        .build()
        .unwrap();
    let cx = RunContext::default().with_hook(Step("run's", second, Arc::clone(&log)));
    let result = runtime
        .gather(
            &Batch::new([ToolCall::new("c", "double", r#"{"n": "1"}"#)]),
            &cx,
        )
        .await
        .remove(0);
    (result, log.lock().unwrap().clone())
}

#[tokio::test]
async fn hooks_compose_in_order_and_see_repaired_arguments() {
    let (result, log) = with_steps(Decision::Change(json!({"n": 21})), Decision::Allow).await;
    assert_eq!(log, [r#"own {"n":1}"#, r#"run's {"n":21}"#]);
    assert_eq!(
        result.response().text(),
        "42\n[The host changed this call. It ran with `n` set to 21.]\nown\nrun's"
    );
}

#[tokio::test]
async fn a_denial_stops_the_call_and_the_later_hooks() {
    let (result, log) = with_steps(Decision::Deny("Not today.".into()), Decision::Allow).await;
    assert_eq!((result.status(), log.len()), (CallStatus::Denied, 1));
    assert_has(result.response(), "Not today.");
}

#[tokio::test]
async fn arguments_that_a_hook_changed_are_checked_again() {
    let (result, _) = with_steps(Decision::Allow, Decision::Change(Value::Null)).await;
    assert_eq!(result.status(), CallStatus::InvalidArguments);
}

struct Approval(Arc<Notify>);

#[async_trait]
impl Hook for Approval {
    async fn before_call(&self, _: &CallInfo<'_>) -> Decision {
        self.0.notified().await;
        Decision::Allow
    }
}

#[tokio::test(start_paused = true)]
async fn waiting_for_approval_outlasts_the_timeout_but_not_a_cancellation() {
    let approved = Arc::new(Notify::new());
    let runtime = Runtime::builder()
        .tool(Double)
        .hook(Approval(approved.clone()))
        .build()
        .unwrap();
    let (cx, batch) = (
        RunContext::default(),
        Batch::new(calls(&["double", "double"])),
    );
    let (results, ()) = tokio::join!(runtime.gather(&batch, &cx), async {
        tokio::time::sleep(Duration::from_secs(3600)).await;
        approved.notify_one();
        tokio::time::sleep(Duration::from_secs(3600)).await;
        cx.cancel();
    });
    assert_eq!(
        results.iter().map(ToolResult::status).collect::<Vec<_>>(),
        [CallStatus::Ok, CallStatus::Cancelled]
    );
}

struct Replace(Option<ToolResult>);

#[async_trait]
impl Hook for Replace {
    async fn after_call(&self, _: &CallInfo<'_>, result: &mut ToolResult) {
        *result = self.0.clone().expect("the redaction failed");
    }
}

fn reading_a_secret(hook: Replace) -> Runtime {
    Runtime::builder()
        .tool(returning("read", "secret"))
        .hook(hook)
        .build()
        .unwrap()
}

#[tokio::test]
async fn a_replaced_result_still_answers_its_call() {
    let other = ToolResult::new(&ToolCall::new("other", "other", ""), Ok("redacted".into()));
    let replaced = call_text(&reading_a_secret(Replace(Some(other))), "read", "").await;
    assert_eq!(
        (
            replaced.call_id(),
            replaced.name(),
            replaced.response().text().as_str()
        ),
        ("c1", "read", "redacted")
    );
}

#[tokio::test]
async fn a_failed_redaction_leaks_nothing() {
    let failed = call_text(&reading_a_secret(Replace(None)), "read", "").await;
    assert_eq!(failed.status(), CallStatus::Panicked);
    assert_lacks(failed.response(), "secret");
}
