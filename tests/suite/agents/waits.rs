//! Nothing hangs: each wait has a limit, and ends when the run is cancelled.

use std::process::Stdio;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, RwLock};
use std::time::Duration;

use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tool_sdk::model::Delta;
use tool_sdk::runtime::Batch;
use tool_sdk::runtime::Outcome;
use tool_sdk::runtime::Recipient;
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{
    Agent, AgentBuilder, Asset, AssetId, AssetStore, CallStatus, Destination, Error, ErrorKind,
    Event, ForwardPolicy, Hook, Limits, Model, ModelRequest, ModelTurn, Progress, Prompt, Reply,
    RequestInfo, Retention, RunContext, Runtime, Task, ToolContext, ToolRuntime, Transcript, Wire,
    async_trait, tool, tool_fn,
};

use crate::support::hooks::{Fault, Faulty, Moment};
use crate::support::pictures::numbered;
use crate::support::process::{example, signal};
use crate::support::server::{Answer, Ending, Server};
use crate::support::{
    assert_has, assert_lacks, batch, camera, conversation, definition, fake, finishes, native,
    results_in, returning,
};

const SHORT: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, PartialEq)]
enum Stuck {
    Put,
    Get,
}

/// Counts the times that it hangs, and cancels its context when it does.
struct StuckStore(Stuck, AtomicUsize, RunContext);

impl StuckStore {
    async fn at(&self, step: Stuck) {
        if step == self.0 {
            self.1.fetch_add(1, Ordering::SeqCst);
            self.2.cancel();
            std::future::pending().await
        }
    }
}

#[async_trait]
impl AssetStore for StuckStore {
    async fn put(&self, _: &Asset) -> Result<(), Error> {
        self.at(Stuck::Put).await;
        Ok(())
    }

    async fn get(&self, _: AssetId) -> Result<Option<Asset>, Error> {
        self.at(Stuck::Get).await;
        Ok(None)
    }

    fn retention(&self) -> Retention {
        Retention::Durable
    }
}

fn stuck(step: Stuck) -> Arc<StuckStore> {
    Arc::new(StuckStore(step, 0.into(), RunContext::default()))
}

/// Takes thirteen pictures, of which nine go to the store, and then goes on with `rest`.
fn photographer(rest: impl FnOnce(ScriptedModel) -> ScriptedModel) -> AgentBuilder {
    let shots = (1..=13).fold(ScriptedModel::new(), |model, n| {
        model.call("shot", json!({"n": n}))
    });
    Agent::builder(rest(shots).say("Done.")).tool(camera())
}

#[tokio::test]
async fn a_store_whose_put_hangs_is_given_up_and_nothing_is_lost() {
    let keep = tool_fn(definition("keep"), async |_, cx| {
        cx.store("Long.").await.map(|id| id.to_string())
    });
    let agent = photographer(|model| model.call("keep", json!({})))
        .tool(keep)
        .assets(stuck(Stuck::Put));
    let agent = agent
        .limits(Limits::default().with_store_timeout(SHORT))
        .build()
        .unwrap();
    let run = finishes(agent.run("Go.")).await.unwrap();
    assert_eq!(run.images(), (6..=13).map(numbered).collect::<Vec<_>>());
    assert_has(results_in(run.transcript())[13].response(), "store_timeout");
}

#[tokio::test]
async fn a_store_whose_get_hangs_is_waited_for_once_and_each_absence_is_explained() {
    let store = stuck(Stuck::Get);
    let first = json!({"id": numbered(1).data().id().to_string()});
    // The bytes stay at hand for the turn in which they leave.
    let agent = photographer(|model| model.call("wait", json!({})).call("recall", first));
    let agent = agent
        .tool(returning("wait", "Waited."))
        .assets(store.clone());
    let agent = agent
        .limits(Limits::default().with_store_timeout(SHORT))
        .build()
        .unwrap();
    let run = finishes(agent.run("Go.")).await.unwrap();
    assert_has(
        results_in(run.transcript())[14].response(),
        "cannot be read from the store",
    );
    assert_eq!(run.images(), (10..=13).map(numbered).collect::<Vec<_>>());
    assert_has(run.caller_deliveries()[8].reason(), "asset store");
    // Once for `recall`, and once for the caller's images.
    assert_eq!(store.1.load(Ordering::SeqCst), 2);
}

#[tokio::test]
async fn cancelling_ends_the_wait_for_a_store() {
    let patient = Limits::default().with_store_timeout(Duration::MAX);
    for step in [Stuck::Put, Stuck::Get] {
        let store = stuck(step);
        let agent = photographer(|model| model)
            .assets(store.clone())
            .limits(patient.clone());
        let outcome = finishes(
            agent
                .build()
                .unwrap()
                .run(Task::new("Go.").with_context(&store.2)),
        )
        .await;
        let run = outcome.as_ref().unwrap_or_else(|failed| failed.run());
        assert_eq!(run.images().last(), Some(&numbered(13)));
    }

    let store = stuck(Stuck::Put);
    let runtime = Runtime::builder()
        .assets(store.clone())
        .limits(patient)
        .build()
        .unwrap();
    let (transcript, model) = (conversation((1..=13).map(numbered)), native());
    let view = finishes(runtime.forward(
        &transcript,
        Destination::Model(&Recipient::new("model", model)),
        &store.2,
    ))
    .await;
    assert_eq!(view.unwrap().deliveries()[12].outcome(), Outcome::Unchanged);
}

#[tokio::test]
async fn a_hook_that_hangs_or_panics_around_a_run_gives_an_error_with_the_transcript() {
    let faults = [
        (Fault::Hang, SHORT, ErrorKind::Timeout),
        (Fault::CancelAndHang, Duration::MAX, ErrorKind::Cancelled),
        (Fault::Panic, Duration::MAX, ErrorKind::Other),
    ];
    for (moment, messages, images) in [(Moment::RunStart, 1, 0), (Moment::RunEnd, 4, 1)] {
        for (fault, timeout, kind) in faults {
            let model = ScriptedModel::new()
                .call("shot", json!({"n": 1}))
                .say("Done.");
            let agent = Agent::builder(model)
                .tool(camera())
                .hook(Faulty(moment, fault));
            let agent = agent
                .limits(Limits::default().with_hook_timeout(timeout))
                .build()
                .unwrap();
            let failed = finishes(agent.run("Go.")).await.unwrap_err();
            assert_eq!(failed.kind(), kind, "{moment:?} {fault:?}");
            assert_eq!(
                (failed.run().transcript().len(), failed.run().images().len()),
                (messages, images)
            );
            // The message may go to a model above, so the panic's own words are only its source.
            assert_lacks(&failed, "hunter2");
            if fault == Fault::Panic {
                assert_has(std::error::Error::source(&failed).unwrap(), "hunter2");
            }
        }
    }
}

#[tokio::test]
async fn a_loop_of_ones_own_gives_a_hook_the_time_that_its_runtimes_limits_allow() {
    struct Hanging;

    #[async_trait]
    impl Hook for Hanging {
        async fn before_request(&self, _: &RequestInfo<'_>) -> Result<(), Error> {
            std::future::pending().await
        }
    }

    let hasty = Limits::default().with_hook_timeout(SHORT);
    let runtime = Runtime::builder().limits(hasty).build().unwrap();
    let (model, cx) = (
        ScriptedModel::new().say("Hello."),
        RunContext::default().with_hook(Hanging),
    );
    let mut transcript = Transcript::from_iter([Prompt::from("Go.")]);
    let mut turn = ModelTurn::new(&model, &runtime);
    let error = finishes(turn.ask(&mut transcript, &cx)).await.unwrap_err();
    assert_has(error, &format!("within {SHORT:?}"));
}

#[tokio::test]
async fn a_callers_filter_that_panics_withholds_the_image() {
    let policy = ForwardPolicy::default().with_caller_filter(|_, _| panic!("no rule"));
    let model = ScriptedModel::new()
        .call("shot", json!({"n": 1}))
        .say("Done.");
    let run = Agent::builder(model)
        .tool(camera())
        .policy(policy)
        .build()
        .unwrap()
        .run("Go.")
        .await
        .unwrap();
    assert_eq!(run.caller_deliveries()[0].outcome(), Outcome::Withheld);
}

#[test]
fn a_plain_function_that_times_out_before_it_has_a_thread_never_starts() {
    static GATE: RwLock<()> = RwLock::new(());
    static STARTED: AtomicUsize = AtomicUsize::new(0);
    /// Waits for the gate.
    #[tool(timeout = "1s")]
    fn block() {
        STARTED.fetch_add(1, Ordering::SeqCst);
        drop(GATE.read());
    }
    let tokio = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .max_blocking_threads(1)
        .build()
        .unwrap();
    let closed = GATE.write().unwrap();
    let runtime = Runtime::builder().tool(Block).build().unwrap();
    let calls = ["first", "second"].map(|id| tool_sdk::ToolCall::new(id, "block", "{}"));
    let results = tokio.block_on(finishes(
        runtime.gather(&Batch::new(calls.clone()), &RunContext::default()),
    ));
    drop(closed);
    assert_has(results[1].response(), "before it started");

    // The pool's one thread takes its queue in order.
    tokio.block_on(tokio.spawn_blocking(|| ())).unwrap();
    assert_eq!(STARTED.load(Ordering::SeqCst), 1);
}

#[tokio::test]
async fn a_slow_reader_stops_no_clock_and_gets_the_latest_progress() {
    static REPORTED: AtomicUsize = AtomicUsize::new(0);
    static IS_STOPPED: AtomicBool = AtomicBool::new(false);
    /// Reports for ever.
    #[tool(timeout = "300ms")]
    fn chatter(cx: &ToolContext) {
        while !cx.is_cancelled() {
            for _ in 0..100 {
                cx.progress(Progress::new(REPORTED.fetch_add(1, Ordering::SeqCst) as f64));
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        IS_STOPPED.store(true, Ordering::SeqCst);
    }
    let model = ScriptedModel::new().call("chatter", json!({})).say("Done.");
    let mut stream = Agent::builder(model)
        .tool(Chatter)
        .build()
        .unwrap()
        .stream("Go.");
    let (mut heard, mut status) = (Vec::new(), None);
    while let Some(event) = stream.next().await {
        match event.unwrap() {
            Event::Progress(progress) => heard.push(progress.done()),
            Event::ToolEnd(end) => status = Some(end.status()),
            _ => {}
        }
        assert!(heard.len() < 500, "the queue grows");
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
    assert_eq!(status, Some(CallStatus::TimedOut));
    assert!(heard.is_sorted() && *heard.last().unwrap() >= 99.0);
    crate::support::eventually("the tool to stop", || IS_STOPPED.load(Ordering::SeqCst)).await;
}

#[tokio::test]
async fn a_backlog_of_text_is_merged_without_losing_a_letter() {
    struct Torrent;
    #[async_trait]
    impl Model for Torrent {
        fn name(&self) -> &str {
            "torrent"
        }
        fn capabilities(&self) -> tool_sdk::Capabilities {
            native()
        }
        async fn complete(&self, request: &ModelRequest) -> Result<Reply, Error> {
            (0..10_000).for_each(|n| request.emit(Delta::Text(&format!("{n} "))));
            Ok(Reply::default().with_text("Done."))
        }
    }
    let mut stream = Agent::builder(Torrent).build().unwrap().stream("Go.");
    let mut pieces = Vec::new();
    while let Some(Ok(Event::Text(text))) = stream.next().await {
        pieces.push(text);
    }
    assert!(pieces.len() < 100);
    assert_eq!(
        pieces.concat(),
        (0..10_000).map(|n| format!("{n} ")).collect::<String>()
    );
}

#[tokio::test]
async fn a_run_does_not_get_far_ahead_of_its_reader() {
    let model = (0..500)
        .fold(ScriptedModel::new(), |model, _| {
            model.reply(batch(&["step"]))
        })
        .say("Done.");
    let agent = crate::support::tireless(model.clone()).tool(returning("step", "Stepped."));
    let mut stream = agent.build().unwrap().stream("Go.");
    let mut ended = 0;
    while let Some(event) = finishes(stream.next()).await {
        ended += usize::from(matches!(event.unwrap(), Event::ToolEnd(_)));
        if ended == 10 {
            assert!(model.requests().len() < 100);
        }
    }
    assert_eq!(ended, 500);
}

async fn streamed(server: &Server, idle_timeout: Duration) -> Result<Reply, Error> {
    let provider = server
        .builder(Wire::new("anthropic/x").unwrap())
        .max_retries(0)
        .idle_timeout(idle_timeout);
    let request = ModelRequest::new(&[Prompt::from("Hi.").into()]).with_stream(|_| {});
    finishes(provider.build().unwrap().complete(&request)).await
}

const PING: &str = "event: ping\ndata: {\"type\": \"ping\"}\n\n";

#[tokio::test]
async fn a_complete_reply_is_returned_whatever_follows_it() {
    let whole = || fake::respond("/messages", true, 0, &fake::say("Hello."));
    let mut failing = whole();
    failing.body +=
        "event: error\ndata: {\"type\": \"error\", \"error\": {\"message\": \"Overloaded\"}}\n\n";
    for answer in [whole().ending(Ending::Repeat(PING)), failing] {
        let reply = streamed(&Server::scripted([answer]).await, Duration::from_secs(600)).await;
        assert_eq!(reply.unwrap().text(), "Hello.");
    }
}

#[tokio::test]
async fn a_server_that_only_keeps_the_connection_alive_is_given_up() {
    let signs = [
        ("text/event-stream", PING),
        ("text/event-stream", ": wait\n\n"),
        ("application/json", "\n"),
    ];
    for (content_type, sign) in signs {
        let answer = Answer::new(200, content_type, "").ending(Ending::Repeat(sign));
        let error = streamed(
            &Server::scripted([answer]).await,
            Duration::from_millis(300),
        )
        .await
        .unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Timeout);
        assert_has(error, "idle_timeout");
    }
}

#[tokio::test]
async fn a_stream_that_keeps_writing_one_long_item_is_read_to_the_limit_on_its_size() {
    let deltas = [
        "data: {\"type\": \"response.output_text.delta\", \"delta\": \"a\"}\n\n",
        "data: {\"type\": \"response.function_call_arguments.delta\", \"delta\": \"a\"}\n\n",
    ];
    let read = async |delta: &'static str| {
        let answer = Answer::new(200, "text/event-stream", "").ending(Ending::Repeat(delta));
        let server = Server::scripted([answer]).await;
        // At one event in 10 ms, that many take longer than a stream without news is given.
        let provider = server
            .builder(Wire::new("openai/x").unwrap())
            .max_retries(0)
            .idle_timeout(Duration::from_secs(1))
            .max_reply_bytes(delta.len() * 700);
        let request = ModelRequest::new(&[Prompt::from("Hi.").into()]).with_stream(|_| {});
        let error = provider.build().unwrap().complete(&request).await;
        assert_has(error.unwrap_err(), "max_reply_bytes");
    };
    tokio::join!(read(deltas[0]), read(deltas[1]));
}

#[cfg(unix)]
#[tokio::test]
async fn a_stdio_server_under_tokio_main_ends_on_a_signal_even_if_its_client_reads_nothing() {
    let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
    let messages = [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "flood"}}),
    ];
    for name in ["TERM", "INT"] {
        let mut server = example("stdio_server")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (mut input, mut output) = (
            server.stdin.take().unwrap(),
            BufReader::new(server.stdout.take().unwrap()),
        );
        for message in &messages {
            input
                .write_all(format!("{message}\n").as_bytes())
                .await
                .unwrap();
        }
        output.read_line(&mut String::new()).await.unwrap();
        output.read_u8().await.unwrap();
        signal(name, server.id().unwrap()).await;
        assert!(finishes(server.wait()).await.unwrap().success());
    }
}
