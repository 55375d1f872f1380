use std::collections::HashMap;

use serde_json::{Value, json};
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{
    Agent, Capabilities, Limits, Message, Outcome, Placement, Prompt, Reply, Runtime, Task,
    ToolCall, ToolError, ToolResponse, ToolResult, Transcript, tool_fn,
};

use crate::support::pictures::{RED, noise, numbered, solid};
use crate::support::server::{Answer, Server};
use crate::support::{
    assert_has, camera, conversation, definition, fake, images_in, native, push_turn, results_in,
    stock, text_in, view,
};

/// Thinks on every turn, and refuses a signature unless all before it is as it was when it was signed.
/// Old thinking may be left out, but none from the middle.
async fn claude(mut turns: impl Iterator<Item = fake::Turn> + Send + 'static) -> Server {
    let mut signed: HashMap<String, (usize, Value)> = HashMap::new();
    Server::start(move |request| {
        let (mut prefix, mut previous) = (vec![request.body["system"].clone(), request.body["tools"].clone()], None);
        for message in request.body["messages"].as_array().unwrap() {
            let (thinking, rest): (Vec<_>, Vec<_>) =
                message["content"].as_array().unwrap().iter().partition(|block| block["type"] == "thinking");
            for block in thinking {
                let (serial, before) = &signed[block["signature"].as_str().unwrap()];
                if *before != json!(prefix) || previous.replace(*serial).is_some_and(|previous| previous + 1 != *serial)
                {
                    return Answer::json(
                        400,
                        json!({"error": {"message": "thinking is bound to a different conversation"}}),
                    );
                }
            }
            prefix.push(json!(rest));
        }
        let signature = format!("signature {}", signed.len());
        signed.insert(signature.clone(), (signed.len(), json!(prefix)));
        fake::answer(
            request,
            &fake::Turn { signature: Some(signature), ..turns.next().unwrap_or_else(|| fake::say("Done.")) },
        )
    })
    .await
}

fn thoughts(body: &Value) -> usize {
    body.to_string().matches("\"signature\"").count()
}

#[tokio::test]
async fn forty_screenshots_stay_in_budget_and_pass_claudes_prefix_check() {
    let server = claude((1..=40).map(|n| fake::calls([("shot", json!({"n": n}))]))).await;
    Agent::builder(server.provider("anthropic/claude-opus-5-6"))
        .tool(camera())
        .build()
        .unwrap()
        .run("Go.")
        .await
        .unwrap();

    let bodies = server.bodies();
    assert_eq!(bodies.len(), 41);
    let mut rewrites = 0;
    for (n, pair) in (1..).zip(bodies.windows(2)) {
        let images = fake::images(&pair[1]);
        assert!(images.len() <= 12 && images.last() == Some(&numbered(n)));
        if pair[1]["messages"]
            .as_array()
            .unwrap()
            .starts_with(pair[0]["messages"].as_array().unwrap())
        {
            assert_eq!(thoughts(&pair[1]), thoughts(&pair[0]) + 1);
        } else {
            rewrites += 1;
            assert_eq!((images.len(), thoughts(&pair[1])), (4, 0));
        }
    }
    assert_eq!(rewrites, 4);
    assert_has(&bodies[40], &numbered(1).data().id().to_string());
}

#[tokio::test]
async fn thinking_survives_saving_but_not_a_change_of_instructions() {
    let server = claude([fake::calls([("shot", json!({"n": 1}))])].into_iter()).await;
    let agent = |instructions| {
        Agent::builder(server.provider("anthropic/claude-opus-5-6"))
            .instructions(instructions)
            .tool(camera())
            .build()
            .unwrap()
    };
    let saved = json!(agent("Be brief.").run("Go.").await.unwrap().transcript());
    let mut transcript: Transcript = serde_json::from_value(saved).unwrap();
    for instructions in ["Be brief.", "Be kind.", "Be kind."] {
        agent(instructions)
            .run(Task::new("More.").with_transcript(&mut transcript))
            .await
            .unwrap();
    }
    assert_eq!(
        server.bodies().iter().map(thoughts).collect::<Vec<_>>(),
        [0, 1, 2, 0, 1]
    );
}

#[tokio::test]
async fn forty_identical_screenshots_leave_one_image() {
    let view = view(
        &stock(),
        &conversation((0..40).map(|_| numbered(1))),
        native(),
    )
    .await;
    assert_eq!(images_in(&view), [numbered(1)]);
    assert_eq!(
        text_in(view.messages())
            .matches("identical to the one from call c1_0")
            .count(),
        39
    );
}

#[tokio::test]
async fn a_repeated_image_is_not_evicted_from_under_its_reference() {
    let mut transcript = conversation((1..=12).map(numbered));
    push_turn(
        &mut transcript,
        vec![Ok(numbered(1).into()), Ok(numbered(13).into())],
    );
    assert_eq!(
        images_in(&view(&stock(), &transcript, native()).await),
        [1, 11, 12, 13].map(numbered)
    );
}

#[tokio::test]
async fn the_latest_turn_stays_whole_unless_the_provider_would_refuse_it() {
    let transcript = conversation([
        numbered(0).into(),
        (1..=30).map(numbered).collect::<ToolResponse>(),
    ]);
    let count = async |model| images_in(&view(&stock(), &transcript, model).await).len();
    assert_eq!(count(native()).await, 30);
    assert_eq!(count(native().with_max_images(5)).await, 5);
    assert_eq!(
        count(native().with_many_image_rule(Some((20, 1000)))).await,
        20
    );
}

#[tokio::test]
async fn the_requests_bytes_are_budgeted_and_a_users_images_count_too() {
    let mut transcript = Transcript::from_iter([Prompt::from(noise(100, 100, 0))]);
    let wire = tool_sdk::Wire::new("anthropic/x")
        .unwrap()
        .map_capabilities(|known| known.with_max_request_bytes(200_000));
    for seed in 1..10 {
        push_turn(&mut transcript, vec![Ok(noise(100, 100, seed).into())]);
        let body = crate::support::body_for(&wire, &transcript).await;
        assert!(
            body.to_string().len() <= 200_000
                && fake::images(&body).last() == Some(&noise(100, 100, seed))
        );
    }
    let first = view(&stock(), &transcript, wire.capabilities())
        .await
        .deliveries()[0]
        .clone();
    assert_eq!((first.call_id(), first.outcome()), (None, Outcome::Evicted));
}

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
        ["results [1, 0]", "user From the tool `snap`, call c1_1:"]
    );
    let moved = shape(Capabilities::default().with_needs_turn_after_results(true)).await;
    assert_eq!(moved[..2], ["results [0, 0]", "assistant"]);
    assert_has(
        &moved[2],
        "shown at 240x100.]\nFrom the tool `snap`, call c1_1:",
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
    let view = view(&stock(), &history, native()).await;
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
