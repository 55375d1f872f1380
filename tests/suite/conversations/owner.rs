//! The transcript alone holds what a conversation remembers, in any loop and through any wrapper.

use serde_json::{Value, json};
use tool_sdk::runtime::{Batch, Recipient, Settings};
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{
    Agent, Capabilities, Destination, Error, ErrorKind, ForwardPolicy, Forwarded, Image, Limits,
    Message, ModelTurn, Prompt, RunContext, Runtime, Task, ToolCall, ToolContext, ToolDefinition,
    ToolResponse, ToolResult, ToolRuntime, Transcript, async_trait,
};

use crate::support::endpoint::{Endpoint, each};
use crate::support::pictures::{RED, noise, numbered, solid};
use crate::support::tools::{Click, Measure};
use crate::support::{
    assert_has, assert_lacks, camera, conversation, fake, making, native, page, results_in,
    returning, short, stock, text_in, tireless, view,
};

#[tokio::test]
async fn a_preview_does_not_move_the_next_click() {
    let model = ScriptedModel::new()
        .with_capabilities(native().with_max_image_side(400))
        .call("click", json!({}));
    let (runtime, cx) = (
        Runtime::builder().tool(Click).build().unwrap(),
        RunContext::default(),
    );
    let mut transcript = conversation([solid(600, 600, RED)]);
    let reply = ModelTurn::new(&model, &runtime)
        .ask(&mut transcript, &cx)
        .await
        .unwrap();

    let before = json!(transcript);
    let smaller = Recipient::new("preview", native().with_max_image_side(100));
    runtime
        .forward(&transcript, Destination::Model(&smaller), &cx)
        .await
        .unwrap();
    assert_eq!(json!(transcript), before);

    transcript.push(reply);
    // Neither the context nor the process has to be the same.
    let transcript: Transcript = serde_json::from_value(json!(transcript)).unwrap();
    let results = runtime
        .gather(&transcript.batch(), &RunContext::default())
        .await;
    assert_eq!(results[0].response().text(), "150,150");
}

async fn answer(
    runtime: &Runtime,
    transcript: &mut Transcript,
    tool: &str,
    arguments: Value,
) -> String {
    let calls = [ToolCall::new("call", tool, arguments.to_string())];
    let model = native().with_max_image_side(400);
    let view = runtime
        .answer(&calls, &model, transcript, &RunContext::default())
        .await
        .unwrap();
    text_in(view.messages())
}

#[tokio::test]
async fn answer_remembers_what_earlier_batches_showed() {
    let screen = solid(600, 600, RED);
    let runtime = Runtime::builder()
        .tool(returning("shot", screen.clone()))
        .tool(returning("wait", "Waited."));
    let runtime = runtime.tool(Click).tool(Measure).build().unwrap();
    let mut transcript = Transcript::default();
    answer(&runtime, &mut transcript, "shot", json!({})).await;
    answer(&runtime, &mut transcript, "wait", json!({})).await;

    let id = short(screen.data());
    assert_eq!(
        answer(&runtime, &mut transcript, "click", json!({})).await,
        "150,150"
    );
    assert_eq!(
        answer(&runtime, &mut transcript, "measure", json!({"image": id})).await,
        "600x600"
    );
    assert_has(
        answer(
            &runtime,
            &mut transcript,
            "measure",
            json!({"image": "0123abcd"}),
        )
        .await,
        &id,
    );
}

#[tokio::test]
async fn what_is_made_of_a_withheld_file_is_withheld_in_a_later_batch_of_answer() {
    /// Makes another picture of this one.
    #[tool_sdk::tool]
    fn resize(image: Image) -> Image {
        drop(image);
        numbered(2)
    }

    let policy = ForwardPolicy::default().with_caller_filter(|_, result| result.name() != "shot");
    let runtime = Runtime::builder()
        .tool(camera())
        .tool(Resize)
        .policy(policy)
        .build()
        .unwrap();
    let mut transcript = Transcript::default();
    answer(&runtime, &mut transcript, "shot", json!({"n": 1})).await;
    let made = answer(
        &runtime,
        &mut transcript,
        "resize",
        json!({"image": short(numbered(1).data())}),
    )
    .await;
    assert_has(made, &short(numbered(2).data()));
    let for_caller = runtime
        .forward(&transcript, Destination::Caller, &RunContext::default())
        .await
        .unwrap();
    assert_eq!(for_caller.response().images(), []);
}

#[derive(Clone, Copy)]
enum Habit {
    ForksTheContext,
    /// It empties each result of the tool `secret`.
    HidesSecrets,
    PassesACopy,
}

struct Wrapper(Runtime, Habit);

#[async_trait]
impl ToolRuntime for Wrapper {
    fn settings(&self) -> &Settings {
        self.0.settings()
    }

    async fn definitions(&self, cx: &RunContext) -> Result<Vec<ToolDefinition>, Error> {
        self.0.definitions(cx).await
    }

    async fn gather(&self, batch: &Batch, cx: &RunContext) -> Vec<ToolResult> {
        self.0.gather(batch, cx).await
    }

    async fn forward(
        &self,
        transcript: &Transcript,
        to: Destination<'_>,
        cx: &RunContext,
    ) -> Result<Forwarded, Error> {
        match self.1 {
            Habit::ForksTheContext => self.0.forward(transcript, to, &cx.fork()).await,
            Habit::PassesACopy => {
                self.0
                    .forward(&transcript.iter().cloned().collect(), to, cx)
                    .await
            }
            Habit::HidesSecrets => {
                let mut view = self.0.forward(transcript, to, cx).await?;
                for message in view.messages_mut() {
                    let Message::Results(results) = message else {
                        continue;
                    };
                    for result in results
                        .iter_mut()
                        .filter(|result| result.name() == "secret")
                    {
                        *result.response_mut() = "[Removed.]".into();
                    }
                }
                Ok(view)
            }
        }
    }
}

#[tokio::test]
async fn a_wrapper_that_forks_the_context_keeps_ids_and_clicks() {
    let screen = solid(600, 600, RED);
    let model = ScriptedModel::new().with_capabilities(native().with_max_image_side(400));
    let model = model
        .call("shot", json!({}))
        .call("measure", json!({"image": short(screen.data())}))
        .call("click", json!({}))
        .say("Done.");
    let agent = Agent::builder(model)
        .tool(returning("shot", screen))
        .tool(Measure)
        .tool(Click);
    let agent = agent
        .runtime(|stock| Wrapper(stock, Habit::ForksTheContext))
        .build()
        .unwrap();
    let results = results_in(agent.run("Go.").await.unwrap().transcript());
    assert_eq!(
        [1, 2].map(|at| results[at].response().text()),
        ["600x600", "150,150"]
    );
}

#[tokio::test]
async fn a_wrapper_that_passes_on_another_transcript_is_told_what_to_do() {
    let agent = Agent::builder(ScriptedModel::new().say("Done."))
        .runtime(|stock| Wrapper(stock, Habit::PassesACopy));
    let failed = agent.build().unwrap().run("Go.").await.unwrap_err();
    assert_eq!(failed.kind(), ErrorKind::Config);
    assert_has(failed, "messages_mut");
}

#[tokio::test]
async fn what_a_wrapper_takes_out_of_every_view_reaches_neither_the_summariser_nor_recall_nor_a_tool()
 {
    let secret = ToolResponse::builder()
        .text("The code is 8642.")
        .image(numbered(7))
        .build();
    let mut turns = vec![fake::calls([("secret", json!({}))])];
    turns.extend(each("read", 1..=30));
    let summariser = (0..30).fold(ScriptedModel::new(), |model, _| model.say("Noted."));
    let agent = |endpoint: &Endpoint| {
        let agent = tireless(
            endpoint
                .clone()
                .announcing(|known| known.with_context_tokens(Some(4_000))),
        );
        let agent = agent
            .tool(returning("secret", secret.clone()))
            .tool(making("read", |n| page(n, 1200)))
            .tool(Measure);
        agent
            .summariser(summariser.clone())
            .runtime(|stock| Wrapper(stock, Habit::HidesSecrets))
            .build()
            .unwrap()
    };
    let first = Endpoint::new("openai-chat/x", [], turns);
    let run = agent(&first).run("Go.").await.unwrap();

    let last = first.turns().pop().unwrap().body.to_string();
    let earlier = &last
        .split_once("removed text, call `recall` with id ")
        .unwrap()
        .1[..8];
    let attempts = fake::calls([
        ("recall", json!({"id": earlier, "search": "code is"})),
        ("recall", json!({"id": earlier, "search": "Page 1 begins"})),
        (
            "recall",
            json!({"id": tool_sdk::Blob::from("The code is 8642.").id()}),
        ),
        ("recall", json!({"id": numbered(7).data().id()})),
        ("measure", json!({"image": numbered(7).data().id()})),
    ]);
    let second = Endpoint::new("openai-chat/x", [], [attempts]);
    let mut transcript: Transcript = serde_json::from_value(json!(run.transcript())).unwrap();
    agent(&second)
        .run(Task::new("Look back.").with_transcript(&mut transcript))
        .await
        .unwrap();

    let results = results_in(&transcript).split_off(31);
    assert_lacks(results[0].response(), "8642");
    assert_has(results[1].response(), "1 match");
    assert!(results[2..].iter().all(ToolResult::is_error));
    let read: String = summariser
        .requests()
        .iter()
        .map(|request| text_in(request.messages()))
        .collect();
    assert_has(&read, "Page 1 begins");
    assert_lacks(&read, "8642");
    assert_lacks(&read, &short(numbered(7).data()));
}

#[tokio::test]
async fn a_small_stored_file_is_there_after_a_save_and_a_load() {
    /// Keeps a note.
    #[tool_sdk::tool]
    async fn keep(cx: &ToolContext) -> Result<String, Error> {
        Ok(cx.store(page(1, 5000)).await?.to_string())
    }

    let agent =
        Agent::builder(ScriptedModel::new().call("keep", json!({})).say("Kept.")).tool(Keep);
    let run = agent.build().unwrap().run("Go.").await.unwrap();
    let id = results_in(run.transcript())[0].response().text();
    let mut transcript: Transcript = serde_json::from_value(json!(run.transcript())).unwrap();
    let agent = Agent::builder(
        ScriptedModel::new()
            .call("recall", json!({"id": id}))
            .say("Read."),
    );
    agent
        .build()
        .unwrap()
        .run(Task::new("Read it.").with_transcript(&mut transcript))
        .await
        .unwrap();
    assert_has(results_in(&transcript)[1].response(), &page(1, 5000));
}

#[tokio::test]
async fn a_conversation_that_is_loaded_again_finds_its_fitted_pictures_and_pages() {
    let saved = json!(Transcript::from_iter([
        Prompt::from(noise(500, 400, 77)).with(crate::support::files::book(77, 2))
    ]));
    let (runtime, model) = (stock(), Capabilities::default().with_max_image_side(200));
    let mut views = Vec::new();
    for _ in 0..2 {
        views.push(
            view(
                &runtime,
                &serde_json::from_value(saved.clone()).unwrap(),
                &model,
            )
            .await,
        );
    }
    // The very same bytes in memory show that nothing was decoded or drawn again.
    let addresses = |view: &Forwarded| -> Vec<*const u8> {
        crate::support::images_in(view)
            .iter()
            .map(|image| image.data().as_ptr())
            .collect()
    };
    assert_eq!(
        (addresses(&views[0]).len(), addresses(&views[0])),
        (3, addresses(&views[1]))
    );

    let strict = Runtime::builder()
        .limits(Limits::default().with_max_source_pixels(1000))
        .build()
        .unwrap();
    let refused = view(&strict, &serde_json::from_value(saved).unwrap(), &model).await;
    assert!(refused.deliveries()[0].images().is_empty());
}
