//! Where things stand in what the model gets.

use serde_json::json;
use tool_sdk::runtime::Outcome;
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{
    Agent, Capabilities, Limits, Message, Placement, Prompt, Reply, Runtime, ToolCall, ToolError,
    ToolResponse, ToolResult, tool_fn,
};

use crate::support::pictures::{RED, numbered, solid};
use crate::support::{
    assert_has, conversation, definition, images_in, native, push_turn, results_in, stock, text_in,
    view,
};
#[tokio::test]
async fn images_that_cannot_stay_in_a_result_follow_the_whole_batch_with_their_labels() {
    let mut transcript = conversation::<&str>([]);
    push_turn(
        &mut transcript,
        vec![
            Ok(solid(2400, 1000, RED).into()),
            Err(ToolError::from("Failed.").with_response(numbered(2))),
        ],
    );
    let shape = async |model: Capabilities| {
        let view = view(&stock(), &transcript, model.with_max_image_side(240)).await;
        let describe = |message: &Message| match message {
            Message::Results(results) => format!(
                "results {:?}",
                results
                    .iter()
                    .map(|result| result.response().images().len())
                    .collect::<Vec<_>>()
            ),
            Message::User(_) => format!("user {}", text_in(std::slice::from_ref(message))),
            _ => "assistant".to_owned(),
        };
        view.messages()[2..]
            .iter()
            .map(describe)
            .collect::<Vec<_>>()
    };
    assert_eq!(shape(native()).await, ["results [1, 1]"]);
    assert_eq!(
        shape(native().with_placement(Placement::InResultUnlessError)).await,
        [
            "results [1, 0]",
            "user From the tool `snap`, call c1_1:\n[Image 6a48fff1: 16x16.]"
        ]
    );
    let moved = shape(Capabilities::default().with_needs_turn_after_results(true)).await;
    assert_eq!(moved[..2], ["results [0, 0]", "assistant"]);
    assert_has(
        &moved[2],
        "so multiply by 10.]\nFrom the tool `snap`, call c1_1:",
    );
}

#[tokio::test]
async fn a_model_without_vision_is_told_what_it_misses() {
    let view = view(
        &stock(),
        &conversation([numbered(1)]),
        native().with_vision(false),
    )
    .await;
    assert!(images_in(&view).is_empty());
    assert_has(text_in(view.messages()), "(image/png, 16x16");
}

#[tokio::test]
async fn a_damaged_history_is_mended_in_the_view() {
    let call = |id: &str| ToolCall::new(id, "snap", "{}");
    let result = |id: &str, n| ToolResult::new(&call(id), Ok(numbered(n).into()));
    let history: [Message; 6] = [
        Prompt::from(" ").into(),
        Reply::default()
            .with_call(call("a"))
            .with_call(call("b"))
            .with_call(call("c"))
            .into(),
        vec![result("b", 1), result("stray", 2), result("a", 3)].into(),
        Reply::default().with_call(call("a")).into(),
        vec![ToolResult::new(&call("a"), Ok("".into()))].into(),
        Reply::default().into(),
    ];
    let view = view(&stock(), &history.into_iter().collect(), native()).await;
    let results = results_in(view.messages());
    assert_eq!(
        results.iter().map(ToolResult::call_id).collect::<Vec<_>>(),
        ["a", "b", "c", "call_3"]
    );
    assert!(results[2].is_error());
    assert_eq!(images_in(&view), [3, 1, 2].map(numbered));
    assert_has(text_in(view.messages()), "(The message is empty.)");
    assert_has(results[3].response(), "no output");
}

#[tokio::test]
async fn long_text_keeps_its_head_and_tail_and_its_images() {
    let response = ToolResponse::builder()
        .text("é".repeat(500))
        .image(numbered(1))
        .text("middle")
        .text("ü".repeat(500))
        .build();
    let runtime = Runtime::builder()
        .limits(Limits::default().with_max_text_bytes(301))
        .build()
        .unwrap();
    let view = view(&runtime, &conversation([response]), native()).await;
    let text = text_in(view.messages());
    assert_eq!(
        (
            text.matches('é').count(),
            text.matches('ü').count(),
            images_in(&view).len()
        ),
        (100, 50, 1)
    );
    assert_has(text, "Bytes 200 to 1908 of 2008 are left out");
    assert_eq!(view.deliveries()[1].outcome(), Outcome::Cut);
}

#[tokio::test]
async fn a_click_tool_gets_the_way_back_to_the_screens_coordinates() {
    let click = tool_fn(definition("click"), async |_, cx| {
        format!(
            "{:?}",
            cx.images_in_view().last().unwrap().to_original(50.0, 20.0)
        )
    });
    let model = ScriptedModel::new()
        .with_capabilities(native().with_max_image_side(100))
        .call("screen", json!({}))
        .call("click", json!({}))
        .say("Done.");
    let agent = Agent::builder(model)
        .tool(crate::support::returning("screen", solid(400, 200, RED)))
        .tool(click)
        .build()
        .unwrap();
    assert_eq!(
        results_in(agent.run("Go.").await.unwrap().transcript())[1]
            .response()
            .text(),
        "(200.0, 80.0)"
    );
}
