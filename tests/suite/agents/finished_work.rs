//! Dropping or cancelling a run never changes what happened.

use std::time::Duration;

use serde_json::json;
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{
    Agent, AgentBuilder, Audience, CallInfo, CallStatus, Error, ErrorKind, Hook, Limits, Part,
    Resource, RunContext, StopReason, Task, ToolResponse, ToolResult, Transcript, async_trait,
};

use crate::support::hooks::{Fault, Faulty, Moment};
use crate::support::pictures::numbered;
use crate::support::tools::Hang;
use crate::support::{
    Forgetful, assert_has, assert_lacks, assert_paired, batch, camera, finishes, results_in,
    returning, text_in,
};

fn mailer(calls: &[&str]) -> AgentBuilder {
    Agent::builder(ScriptedModel::new().reply(batch(calls)).say("Done."))
        .tool(returning("send_mail", "Sent with the password hunter2."))
        .tool(returning("later", "Later."))
        .tool(Hang)
}

async fn dropped(agent: AgentBuilder) -> Transcript {
    let mut transcript = Transcript::default();
    let agent = agent.build().unwrap();
    let run = agent.run(Task::new("Go.").with_transcript(&mut transcript));
    tokio::time::timeout(Duration::from_secs(1), run)
        .await
        .unwrap_err();
    assert_paired(&transcript);
    transcript
}

fn statuses(results: &[ToolResult]) -> Vec<CallStatus> {
    results.iter().map(ToolResult::status).collect()
}

/// Redacts, after waiting for something.
struct Redact;

#[async_trait]
impl Hook for Redact {
    async fn after_call(&self, _: &CallInfo<'_>, result: &mut ToolResult) {
        tokio::task::yield_now().await;
        let parts = result.response_mut().parts_mut();
        parts.retain(|part| !part.content().to_string().contains("hunter2"));
        parts.push("Reviewed.".into());
    }
}

#[tokio::test(start_paused = true)]
async fn a_dropped_run_keeps_finished_results_and_says_which_calls_never_started() {
    let one_at_a_time = Limits::default().with_max_concurrent_calls(1);
    let results =
        results_in(&dropped(mailer(&["send_mail", "hang", "later"]).limits(one_at_a_time)).await);
    assert_eq!(
        statuses(&results),
        [CallStatus::Ok, CallStatus::Cancelled, CallStatus::Cancelled]
    );
    assert_has(results[0].response(), "Sent with");
    assert_has(results[1].response(), "may or may not");
    assert_has(results[2].response(), "before it started");
}

#[tokio::test(start_paused = true)]
async fn a_dropped_run_keeps_a_result_as_it_was_reviewed() {
    let results = results_in(&dropped(mailer(&["send_mail", "hang"]).hook(Redact)).await);
    assert_eq!(results[0].response().text(), "Reviewed.");
}

#[tokio::test(start_paused = true)]
async fn a_dropped_run_keeps_only_the_outcome_of_a_result_that_was_not_reviewed() {
    let stuck = mailer(&["send_mail", "hang"]).hook(Faulty(Moment::AfterCall, Fault::Hang));
    // A runtime of the host's own may redact whatever the stock one gives it.
    let wrapped = mailer(&["send_mail", "hang"]).runtime(Forgetful);
    for agent in [stuck, wrapped] {
        let transcript = dropped(agent).await;
        assert_eq!(
            statuses(&results_in(&transcript)),
            [CallStatus::Ok, CallStatus::Cancelled]
        );
        assert_has(text_in(&transcript), "left out");
        assert_lacks(json!(transcript), "hunter2");
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_that_was_waiting_for_approval_says_that_it_never_started() {
    let waiting = mailer(&["send_mail"]).hook(Faulty(Moment::BeforeCall, Fault::Hang));
    assert_has(text_in(&dropped(waiting).await), "before it started");

    let cancelled = mailer(&["send_mail"]).hook(Faulty(Moment::BeforeCall, Fault::CancelAndHang));
    let failed = cancelled.build().unwrap().run("Go.").await.unwrap_err();
    assert_has(text_in(failed.run().transcript()), "before it started");

    let broken = mailer(&["send_mail"]).hook(Faulty(Moment::BeforeCall, Fault::Panic));
    let run = broken.build().unwrap().run("Go.").await.unwrap();
    assert_has(text_in(run.transcript()), "before it started");
}

#[tokio::test(start_paused = true)]
async fn a_dropped_run_keeps_what_its_delegate_had_finished() {
    let clerk = mailer(&["send_mail", "hang"])
        .name("clerk")
        .build()
        .unwrap();
    let lead =
        Agent::builder(ScriptedModel::new().call("clerk", json!({"message": "Go."}))).tool(clerk);
    let results = results_in(&dropped(lead).await);
    let below = results_in(results[0].delegated().unwrap());
    assert_eq!(statuses(&below), [CallStatus::Ok, CallStatus::Cancelled]);
}

#[tokio::test(start_paused = true)]
async fn cancelling_lets_a_hook_finish_its_review_and_keeps_a_delegates_images() {
    let scout = Agent::builder(
        ScriptedModel::new()
            .call("shot", json!({"n": 1}))
            .call("hang", json!({})),
    );
    let scout = scout
        .name("scout")
        .tool(camera())
        .tool(Hang)
        .build()
        .unwrap();
    let lead = Agent::builder(ScriptedModel::new().call("scout", json!({"message": "Go."})));
    let lead = lead.tool(scout).hook(Redact).build().unwrap();
    let cx = RunContext::default();
    let cancel = async {
        tokio::time::sleep(Duration::from_secs(1)).await;
        cx.cancel();
    };
    let failed = tokio::join!(lead.run(Task::new("Go.").with_context(&cx)), cancel)
        .0
        .unwrap_err();
    assert_eq!(failed.run().images(), [numbered(1)]);
    let result = results_in(failed.run().transcript()).remove(0);
    assert_has(result.response(), "Reviewed.");
    assert!(result.delegated().is_some());
}

#[tokio::test]
async fn a_review_that_outlasts_a_cancellation_or_its_time_leaves_the_outcome_without_the_content()
{
    let hasty = Limits::default().with_hook_timeout(Duration::from_millis(20));
    for (fault, limits) in [
        (Fault::CancelAndHang, Limits::default()),
        (Fault::Hang, hasty),
    ] {
        let agent = mailer(&["send_mail"])
            .hook(Faulty(Moment::AfterCall, fault))
            .limits(limits);
        let mut transcript = Transcript::default();
        let task = Task::new("Go.").with_transcript(&mut transcript);
        let outcome = finishes(agent.build().unwrap().run(task)).await;
        assert_eq!(outcome.is_ok(), fault == Fault::Hang);
        assert_eq!(statuses(&results_in(&transcript)), [CallStatus::Ok]);
        assert_has(text_in(&transcript), "left out");
        assert_lacks(json!(transcript), "hunter2");
    }
}

#[tokio::test]
async fn the_calls_of_a_cancelled_batch_share_one_grace() {
    let names: Vec<String> = (0..2000).map(|n| format!("unknown_{n}")).collect();
    let agent = mailer(&names.iter().map(String::as_str).collect::<Vec<_>>());
    let agent = agent
        .hook(Faulty(Moment::AfterCall, Fault::CancelAndHang))
        .build()
        .unwrap();
    let failed = finishes(agent.run("Go.")).await.unwrap_err();
    assert_has(
        results_in(failed.run().transcript())[1999].response(),
        "before it started",
    );
}

#[tokio::test]
async fn a_review_that_panics_does_not_hide_that_the_tool_ran() {
    let agent = mailer(&["send_mail"]).hook(Faulty(Moment::AfterCall, Fault::Panic));
    let run = agent.build().unwrap().run("Go.").await.unwrap();
    assert_has(text_in(run.transcript()), "The tool ran and succeeded");
    assert_lacks(json!(run.transcript()), "hunter2");
}

#[tokio::test]
async fn a_run_has_only_its_own_stop_reason() {
    let refusal = tool_sdk::Reply::default().with_stop_reason(StopReason::Refusal);
    let model = ScriptedModel::new()
        .say("One.")
        .fail(Error::new(ErrorKind::Quota, "no credit"))
        .reply(refusal);
    let agent = Agent::builder(model).build().unwrap();
    let mut transcript = agent.run("First.").await.unwrap().transcript().clone();
    let answered = agent.run(Task::resume(&mut transcript)).await.unwrap();
    assert!(answered.stop_reason().is_some());
    for expected in [None, Some(StopReason::Refusal)] {
        let failed = agent
            .run(Task::new("Again.").with_transcript(&mut transcript))
            .await
            .unwrap_err();
        assert_eq!(failed.run().stop_reason(), expected);
    }
}

#[tokio::test]
async fn a_retry_that_is_cancelled_leaves_no_image_blamed() {
    struct Refusing(RunContext);
    #[async_trait]
    impl tool_sdk::Model for Refusing {
        fn name(&self) -> &str {
            "refusing"
        }
        fn capabilities(&self) -> tool_sdk::Capabilities {
            crate::support::native()
        }
        async fn complete(
            &self,
            request: &tool_sdk::ModelRequest,
        ) -> Result<tool_sdk::Reply, Error> {
            if request.images().is_empty() {
                self.0.cancel();
                std::future::pending::<()>().await;
            }
            Err(Error::new(
                ErrorKind::ImageRejected,
                "could not process image",
            ))
        }
    }
    let cx = RunContext::default();
    let mut transcript = crate::support::conversation([numbered(1)]);
    let agent = Agent::builder(Refusing(cx.clone())).build().unwrap();
    let failed = agent
        .run(Task::resume(&mut transcript).with_context(&cx))
        .await
        .unwrap_err();
    assert_eq!(failed.kind(), ErrorKind::Cancelled);
    let view = crate::support::view(
        &crate::support::stock(),
        &transcript,
        crate::support::native(),
    )
    .await;
    assert_eq!(crate::support::images_in(&view), [numbered(1)]);
}

#[tokio::test]
async fn only_a_delegates_newest_resources_enter_the_view_above_and_the_caller_gets_all() {
    let file = |n: u32| {
        Part::new(
            Resource::from_text(format!("test://{n}"), format!("File {n}.")),
            Audience::Both,
        )
    };
    let scout = Agent::builder(ScriptedModel::new().call("list", json!({})).say("Listed."));
    let scout = scout.name("scout").tool(returning(
        "list",
        (0..100).map(file).collect::<ToolResponse>(),
    ));
    let model = ScriptedModel::new()
        .call("scout", json!({"message": "Go."}))
        .say("Done.");
    let lead = Agent::builder(model.clone()).tool(scout.build().unwrap());
    let run = lead.build().unwrap().run("Go.").await.unwrap();
    let seen = text_in(model.requests()[1].messages());
    assert_eq!(seen.matches("\nFile ").count(), 32, "{seen}");
    assert_has(&seen, "File 99.");
    assert_has(&seen, "68 older");
    assert_eq!(run.response().parts().len(), 101);
}
