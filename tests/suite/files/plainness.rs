//! Labels and notes tell a model that has seen nothing else what it has, and how to get more.

use serde_json::json;
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{Agent, Capabilities, File, Message, Prompt, Task};

use super::Talk;
use crate::support::files::book;
use crate::support::pictures::{RED, solid};
use crate::support::{
    assert_has, camera, making, native, page, results_in, short, text_in, tireless,
};

#[tokio::test]
async fn a_recalled_page_has_its_number_and_its_files_name_beside_it_also_after_the_results() {
    let file = File::from_bytes("lease.pdf", book(1, 50).data().clone());
    let model = ScriptedModel::new().with_capabilities(Capabilities::default());
    let model = model
        .call(
            "recall",
            json!({"id": short(file.data()), "pages": "45-47"}),
        )
        .say("Done.");
    Agent::builder(model.clone())
        .build()
        .unwrap()
        .run(Prompt::from(file))
        .await
        .unwrap();
    let request = model.requests().pop().unwrap();
    let Some(Message::User(pictures)) = request.messages().last() else {
        panic!("{request:?}")
    };
    let labels = pictures
        .parts()
        .windows(2)
        .filter(|pair| pair[1].image().is_some());
    let labels: Vec<&str> = labels.map(|pair| pair[0].text().unwrap()).collect();
    assert_eq!(labels.len(), 3);
    (45..)
        .zip(labels)
        .for_each(|(n, label)| assert_has(label, &format!("page {n} of lease.pdf")));
}

#[tokio::test]
async fn a_shrunk_picture_says_how_to_enlarge_it_and_in_whose_pixels() {
    let text = Talk::about(solid(2400, 1200, RED)).await.text();
    assert_has(&text, "Tools take the original's pixels");
    assert_has(
        &text,
        "To enlarge a part, call `recall` with a `region` in those pixels.",
    );
}

#[tokio::test]
async fn many_evictions_are_explained_once_with_how_much_fits() {
    let model = (1..=40)
        .fold(
            ScriptedModel::new().with_capabilities(native()),
            |model, n| model.call("shot", json!({"n": n})),
        )
        .say("Done.");
    tireless(model.clone())
        .tool(camera())
        .build()
        .unwrap()
        .run("Go.")
        .await
        .unwrap();
    let text = text_in(model.requests().pop().unwrap().messages());
    assert!(text.matches("is out of view.]").count() > 25);
    assert_eq!(text.matches("`recall`").count(), 1);
    assert_has(&text, "up to 12 pictures or files");
    assert_has(&text, "up to 20 pages");
}

#[tokio::test]
async fn one_id_searches_all_the_text_that_was_removed() {
    let script =
        || ScriptedModel::new().with_capabilities(native().with_context_tokens(Some(8_000)));
    let first = (1..=10)
        .fold(script(), |model, n| model.call("read", json!({"n": n})))
        .say("Done.");
    let run = Agent::builder(first.clone())
        .tool(making("read", |n| page(n, 4_000)))
        .build()
        .unwrap()
        .run("Go.")
        .await
        .unwrap();
    let text = text_in(first.requests().pop().unwrap().messages());
    assert!(!text.contains("earlier messages") && !text.contains("Page 2 begins"));
    let id = &text
        .split_once("search all removed text with id ")
        .unwrap()
        .1[..8];

    let mut transcript = run.into_transcript();
    let later = script()
        .call("recall", json!({"id": id, "search": "PAGE 2 begins"}))
        .say("Done.");
    Agent::builder(later)
        .build()
        .unwrap()
        .run(Task::new("And?").with_transcript(&mut transcript))
        .await
        .unwrap();
    assert_has(results_in(&transcript).pop().unwrap().response(), "1 match");
}

#[tokio::test]
async fn a_search_says_what_it_matches_and_how_to_read_on() {
    let talk = Talk::recalling(
        &super::table(30_000),
        &[
            json!({"search": "Customer .*"}),
            json!({"search": "customer 77,"}),
        ],
    )
    .await;
    assert_has(
        talk.result(0).text(),
        "one literal phrase, in upper or lower case",
    );
    assert_has(
        talk.result(1).text(),
        "To read around one, give an `offset`",
    );
    assert_has(
        talk.result(1).text(),
        "line 77: 77,Customer 77,539\nWith the lines around it:\n75,Customer 75,525\n",
    );
    assert!(talk.result(1).text().ends_with("\n79,Customer 79,553"));
}
