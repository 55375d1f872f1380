use std::collections::HashMap;

use serde_json::{Value, json};
use tool_sdk::runtime::Outcome;
use tool_sdk::{Agent, Prompt, Task, ToolResponse, Transcript};

use crate::support::pictures::{noise, numbered};
use crate::support::server::{Answer, Server};
use crate::support::short;
use crate::support::{
    assert_has, camera, conversation, fake, images_in, native, push_turn, stock, text_in, view,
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
    assert_has(&bodies[40], &short(numbered(1).data()));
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
    let ruled = native().with_many_image_rule(Some((20, 15)));
    let sent = images_in(&view(&stock(), &transcript, ruled).await);
    assert_eq!(sent.len(), 30);
    assert!(
        sent.iter()
            .all(|image| image.dimensions() == Some((15, 15)))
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
