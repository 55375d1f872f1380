use serde_json::json;
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{
    Agent, Audience, Decision, ErrorKind, Event, ForwardPolicy, Image, Limits, Message, Part,
    Prompt, RunContext, Task, ToolContext, ToolResponse, Transcript, tool_fn, tool_type,
};

use super::{DEFERS_PAY, Log, calling, reloaded};
use crate::support::pictures::numbered;
use crate::support::{assert_has, assert_paired, camera, definition, returning, text_in};

#[tool_type]
#[derive(Debug, PartialEq)]
struct Invoice {
    total: u32,
    currency: Option<String>,
}

const SEVEN: Invoice = Invoice {
    total: 7,
    currency: None,
};

#[tokio::test]
async fn a_wrong_answer_is_explained_a_valid_one_ends_the_run_and_the_images_come_with_it() {
    let model = ScriptedModel::new()
        .call("shot", json!({"n": 1}))
        .call("final_answer", json!({"totl": 7}))
        .call("final_answer", json!({"total": "7"}));
    let run = Agent::builder(model.clone())
        .tool(camera())
        .build()
        .unwrap()
        .run_as::<Invoice>("Read.")
        .await
        .unwrap();
    assert_eq!((run.value(), run.images()), (&SEVEN, vec![numbered(1)]));
    assert_paired(run.transcript());
    let requests = model.requests();
    assert_eq!(requests.len(), 3);
    assert_has(text_in(requests[2].messages()), "did you mean `total`?");
    assert_has(
        requests[0]
            .tools()
            .iter()
            .find(|tool| tool.name() == "final_answer")
            .unwrap()
            .parameters_json(),
        r#""properties":{"total""#,
    );
}

#[tokio::test]
async fn any_parameter_type_is_an_answer_streamed_too() {
    #[tool_type(input)]
    enum Pick {
        Best(Image),
        None,
    }

    let agent = |value| {
        Agent::builder(
            ScriptedModel::new()
                .call("shot", json!({"n": 1}))
                .call("final_answer", json!({"value": value})),
        )
        .tool(camera())
        .build()
        .unwrap()
    };
    assert_eq!(
        agent(json!([1, 2]))
            .run_as::<Vec<u8>>("Go.")
            .await
            .unwrap()
            .into_value(),
        [1, 2]
    );
    assert_eq!(
        agent(json!(null))
            .run_as::<Option<Invoice>>("Go.")
            .await
            .unwrap()
            .into_value(),
        None
    );
    let mut stream = agent(json!({"Best": numbered(1).data().id()})).stream_as::<Pick>("Go.");
    while !matches!(stream.next().await.unwrap().unwrap(), Event::Finished(_)) {}
    assert!(matches!(stream.into_value(), Some(Pick::Best(image)) if image == numbered(1)));
}

fn naming(model: ScriptedModel, n: u32) -> ScriptedModel {
    model.call("final_answer", json!({"value": numbered(n).data().id()}))
}

#[tokio::test]
async fn an_answer_cannot_hand_the_caller_a_file_that_is_withheld_from_it() {
    let for_model = ToolResponse::from_iter([Part::new(numbered(2), Audience::Model)]);
    let policy =
        ForwardPolicy::default().with_caller_filter(|_, result| result.name() != "passport");
    let model = ScriptedModel::new()
        .call("shot", json!({"n": 1}))
        .call("sketch", json!({}))
        .call("passport", json!({}))
        .call("recall", json!({"id": numbered(3).data().id()}));
    let model = [2, 3, 4, 1].into_iter().fold(model, naming);
    let agent = Agent::builder(model.clone())
        .tool(camera())
        .tool(returning("sketch", for_model))
        .tool(tool_fn(
            definition("passport"),
            |_, cx: ToolContext| async move {
                cx.store(numbered(4).data().clone()).await.unwrap();
                numbered(3)
            },
        ))
        .policy(policy);
    let run = agent
        .build()
        .unwrap()
        .run_as::<Image>("Pick one.")
        .await
        .unwrap();
    assert_eq!(run.value(), &numbered(1));
    assert_paired(run.transcript());
    let told = text_in(model.requests().last().unwrap().messages());
    assert_eq!(
        told.matches("cannot be part of an answer").count(),
        3,
        "{told}"
    );
}

#[tokio::test]
async fn an_answer_can_name_a_file_that_was_attached_stored_or_has_left_the_view() {
    let keeper = tool_fn(definition("keep"), |_, cx: ToolContext| async move {
        cx.store(numbered(9).data().clone())
            .await
            .unwrap()
            .to_string()
    });
    let ids = [8, 9, 1].map(|n| numbered(n).data().id());
    let model = (1..=4)
        .fold(ScriptedModel::new(), |model, n| {
            model.call("shot", json!({"n": n}))
        })
        .call("keep", json!({}))
        .call("recall", json!({"id": ids[1]}))
        .call("final_answer", json!({"value": ids}));
    let limits = Limits::default()
        .with_max_images_in_view(2)
        .with_images_after_eviction(1);
    let agent = Agent::builder(model)
        .tool(camera())
        .tool(keeper)
        .limits(limits)
        .build()
        .unwrap();
    let run = agent
        .run_as::<Vec<Image>>(Prompt::from("Pick.").with(numbered(8)))
        .await;
    assert_eq!(run.unwrap().into_value(), [8, 9, 1].map(numbered));
}

#[tokio::test]
async fn a_model_that_answers_in_words_is_asked_again_twice() {
    let model = ScriptedModel::new()
        .say("Seven.")
        .say("7.")
        .call("final_answer", json!({"total": 7}));
    let run = Agent::builder(model.clone())
        .build()
        .unwrap()
        .run_as::<Invoice>("Read.")
        .await
        .unwrap();
    assert_has(
        text_in(model.requests()[1].messages()),
        "calling `final_answer`",
    );
    let is_reminder =
        |message: &&Message| matches!(message, Message::User(prompt) if prompt.is_reminder());
    assert_eq!(
        reloaded(run.transcript())
            .iter()
            .filter(is_reminder)
            .count(),
        2
    );

    let stubborn = (0..9).fold(ScriptedModel::new(), |model, _| model.say("Seven."));
    let failed = Agent::builder(stubborn.clone())
        .build()
        .unwrap()
        .run_as::<Invoice>("Read.")
        .await
        .unwrap_err();
    assert_eq!(
        (
            failed.kind(),
            failed.run().text(),
            stubborn.requests().len()
        ),
        (ErrorKind::InvalidReply, "Seven.".into(), 3)
    );
}

#[tokio::test]
async fn a_tool_filter_does_not_hide_the_answer() {
    let guarded = RunContext::default().with_tool_filter(|_| false);
    let agent = Agent::builder(ScriptedModel::new().call("final_answer", json!({"total": 7})))
        .build()
        .unwrap();
    assert_eq!(
        agent
            .run_as::<Invoice>(Task::new("Go.").with_context(&guarded))
            .await
            .unwrap()
            .into_value(),
        SEVEN
    );
}

#[tokio::test]
async fn a_users_own_final_answer_keeps_working() {
    let log = Log::default();
    let model = ScriptedModel::new()
        .call("final_answer", json!({"n": 1}))
        .call("final_answer_", json!({"total": 7}));
    let agent = Agent::builder(model)
        .tool(log.tool("final_answer"))
        .build()
        .unwrap();
    assert_eq!(
        agent.run_as::<Invoice>("Go.").await.unwrap().into_value(),
        SEVEN
    );
    assert_eq!(log.take(), ["final_answer 1"]);
}

#[tokio::test]
async fn an_answer_beside_a_deferred_call_is_given_after_the_decision_with_no_further_request() {
    let log = Log::default();
    let agent = |model| {
        Agent::builder(model)
            .tool(log.tool("pay"))
            .hook(DEFERS_PAY)
            .build()
            .unwrap()
    };
    let model = ScriptedModel::new().reply(calling([
        ("a", "final_answer", json!({"total": 7})),
        ("b", "pay", json!({"n": 7})),
    ]));
    let mut transcript = Transcript::default();
    let paused = agent(model)
        .run_as::<Invoice>(Task::new("Pay.").with_transcript(&mut transcript))
        .await
        .unwrap_err();
    assert_eq!(paused.kind(), ErrorKind::Paused);
    let mut transcript = reloaded(&transcript);
    let task = Task::resume(&mut transcript).with_decision("b", Decision::Allow);
    assert_eq!(
        agent(ScriptedModel::new())
            .run_as::<Invoice>(task)
            .await
            .unwrap()
            .into_value(),
        SEVEN
    );
    assert_eq!(log.take(), ["pay 7"]);
}

#[tokio::test]
async fn a_model_that_declines_to_answer_is_quoted_in_the_error() {
    let model = (0..3).fold(ScriptedModel::new(), |model, _| {
        model.say("The file is damaged.")
    });
    let agent = Agent::builder(model).build().unwrap();
    assert_has(
        agent.run_as::<u32>("Total?").await.unwrap_err(),
        "The file is damaged.",
    );
}
