//! One budget holds for the whole request.

use serde_json::json;
use tool_sdk::runtime::Outcome;
use tool_sdk::runtime::Recipient;
use tool_sdk::{ErrorKind, Limits, Prompt, Task, ToolResponse, Transcript};

use crate::support::endpoint::{Endpoint, Limit, Rule, each, rule, tokens};
use crate::support::pictures::{noise, numbered, solid};
use crate::support::short;
use crate::support::unlabelled;
use crate::support::{
    assert_has, assert_lacks, conversation, fake, making, native, page, results_in, stock, text_in,
    tireless, view,
};

const LOCAL: &str = "openai-chat/local";

fn window(tokens: usize) -> Rule {
    rule(
        Limit::Tokens(tokens),
        400,
        "The maximum context length is $LIMIT tokens. However, you requested $USED tokens.",
    )
}

fn ids_in(text: &str) -> Vec<String> {
    let is_id = |word: &&str| word.len() == 8 && word.chars().all(|c| c.is_ascii_hexdigit());
    text.split(|c: char| !c.is_ascii_alphanumeric())
        .filter(is_id)
        .map(str::to_owned)
        .collect()
}

#[tokio::test]
async fn a_latest_turn_that_is_too_large_is_cut_evenly_and_can_be_recalled() {
    let id = tool_sdk::Blob::from(page(2, 420_000)).id();
    let both = fake::calls([("read", json!({"n": 1})), ("read", json!({"n": 2}))]);
    let recall = fake::calls([("recall", json!({"id": id, "offset": 200_000}))]);
    let endpoint = Endpoint::new(LOCAL, [window(32_000)], [both, recall]);
    let agent = tireless(endpoint.clone())
        .tool(making("read", |n| page(n, 420_000)))
        .build()
        .unwrap();
    let run = agent.run("Go.").await.unwrap();

    let turns = endpoint.turns();
    let [first, second] =
        [2, 3].map(|at| turns[1].body["messages"][at]["content"].as_str().unwrap());
    assert!(first.len() > 30_000 && first.len().abs_diff(second.len()) < 100);
    assert!(second.starts_with("Page 2 begins.") && second.ends_with("Page 2 ends."));
    assert_eq!(ids_in(second), [&id.to_string()[..8]]);
    let results = results_in(run.transcript());
    assert_eq!(results[1].response().text(), page(2, 420_000));
    assert_has(results[2].response().text(), "Bytes 200000 to ");
    assert_has(
        &turns[2].body,
        json!(results[2].response().text()).to_string().as_str(),
    );
}

#[tokio::test]
async fn a_result_of_many_pictured_pages_shares_the_window_evenly() {
    let pages = |_| {
        (0..8)
            .map(|n| solid(700, 700, [n, 0, 0]))
            .collect::<ToolResponse>()
    };
    let endpoint = Endpoint::new(LOCAL, [window(5_000)], each("read", [1]));
    let run = tireless(endpoint.clone())
        .tool(making("read", pages))
        .build()
        .unwrap()
        .run("Go.")
        .await
        .unwrap();
    assert_eq!(
        (endpoint.turns()[1].images().len(), endpoint.refusals()),
        (8, 1)
    );
    assert!(
        run.model_deliveries()
            .iter()
            .all(|delivery| delivery.outcome() == Outcome::Fitted)
    );
}

#[tokio::test]
async fn a_result_of_eighty_pages_is_cut_to_fit_a_large_window() {
    let pages = |_| (0..80).map(|n| page(n, 12_000)).collect::<ToolResponse>();
    let endpoint = Endpoint::new(LOCAL, [window(200_000)], each("read", [1]));
    let agent = tireless(endpoint.clone()).tool(making("read", pages));
    agent
        .limits(Limits::default().with_max_text_bytes(usize::MAX))
        .build()
        .unwrap()
        .run("Go.")
        .await
        .unwrap();
    let seen = endpoint.turns()[1].body.to_string();
    assert!(
        seen.len() > 500_000 && seen.contains("Page 0 begins.") && seen.contains("Page 79 ends.")
    );
}

#[tokio::test]
async fn the_notes_for_ten_thousand_images_become_one() {
    let transcript = conversation([(0..10_000).map(numbered).collect::<ToolResponse>()]);
    let view = view(&stock(), &transcript, native()).await;
    let notes = unlabelled(&text_in(view.messages()));
    assert!(notes.len() < 500, "{} bytes", notes.len());
    assert_has(notes, "9900 images");
    assert_eq!(view.deliveries().len(), 10_000);
}

#[tokio::test]
async fn notes_that_were_summed_up_can_be_listed() {
    let many = || making("many", |_| (0..30).map(numbered).collect::<ToolResponse>());
    let small =
        |turns| Endpoint::new(LOCAL, [], turns).announcing(|known| known.with_max_images(5));
    let first = small(each("many", [1]));
    let mut transcript = tireless(first.clone())
        .tool(many())
        .build()
        .unwrap()
        .run("Go.")
        .await
        .unwrap()
        .transcript()
        .clone();
    let [listing] = ids_in(&unlabelled(
        first.turns()[1].body["messages"][2]["content"]
            .as_str()
            .unwrap(),
    ))
    .try_into()
    .unwrap();

    let agent = tireless(small(vec![fake::calls([(
        "recall",
        json!({"id": listing}),
    )])]))
    .build()
    .unwrap();
    agent
        .run(Task::new("Which?").with_transcript(&mut transcript))
        .await
        .unwrap();
    let listed = ids_in(&results_in(&transcript)[1].response().text());
    assert_eq!(
        listed,
        (0..25)
            .map(|n| short(numbered(n).data()))
            .collect::<Vec<_>>()
    );
}

/// Every other turn is a screenshot.
fn mixed(n: u32) -> ToolResponse {
    if n.is_multiple_of(2) {
        noise(56, 56, n.into()).into()
    } else {
        page(n, 1200).into()
    }
}

fn known_window(tokens: usize, turns: Vec<fake::Turn>) -> Endpoint {
    Endpoint::new(LOCAL, [window(tokens)], turns)
        .announcing(|known| known.with_context_tokens(Some(tokens)))
}

#[tokio::test]
async fn old_media_leaves_first_then_old_text_then_whole_turns_and_the_transcript_loses_nothing() {
    let endpoint = known_window(8_000, each("step", 1..=60));
    let run = tireless(endpoint.clone()).tool(making("step", |n| {
        ToolResponse::builder()
            .text(page(n, 600))
            .image(solid(840, 840, [n as u8, 0, 0]))
            .build()
    }));
    let run = run.build().unwrap().run("Go.").await.unwrap();
    let bodies: Vec<String> = endpoint
        .turns()
        .iter()
        .map(|turn| turn.body["messages"].to_string())
        .collect();
    let first_with = |note| bodies.iter().position(|body| body.contains(note)).unwrap();
    assert!(
        first_with("is out of view") < first_with("result's text (")
            && first_with("result's text (") < first_with("earlier messages")
    );
    assert_eq!(endpoint.refusals(), 0);
    assert!(
        (1..)
            .zip(results_in(run.transcript()))
            .all(|(n, result)| result.response().text().starts_with(&page(n, 600)))
    );
    assert_has(&run.model_deliveries()[0], "earlier messages: evicted");
}

#[tokio::test]
async fn all_that_left_can_be_recalled_and_searched_by_another_process() {
    let mut transcript = Transcript::default();
    let first = known_window(4_000, each("step", 1..=60));
    let agent = tireless(first.clone())
        .tool(making("step", mixed))
        .build()
        .unwrap();
    agent
        .run(Task::new("Go.").with_transcript(&mut transcript))
        .await
        .unwrap();
    let opening = first.turns().pop().unwrap().body["messages"][0].to_string();
    assert_lacks(first.turns().pop().unwrap().body, "Page 3 begins");

    let recalls = [
        json!({"id": ids_in(&opening)[0], "search": "PAGE 3  ends"}),
        json!({"id": tool_sdk::Blob::from(page(3, 1200)).id()}),
        json!({"id": mixed(4).images()[0].data().id()}),
    ];
    let second = known_window(
        4_000,
        recalls
            .map(|arguments| fake::calls([("recall", arguments)]))
            .into(),
    );
    let mut transcript: Transcript = serde_json::from_value(json!(transcript)).unwrap();
    tireless(second)
        .build()
        .unwrap()
        .run(Task::new("Look back.").with_transcript(&mut transcript))
        .await
        .unwrap();
    let [found, text, image] = results_in(&transcript).split_off(60).try_into().unwrap();
    assert_has(found.response(), "1 match in the whole text");
    assert_has(found.response(), "Page 3 ends");
    assert!(text.response().text().ends_with(&page(3, 1200)));
    assert_eq!(image.response().images(), mixed(4).images());
}

#[tokio::test]
async fn a_search_gives_offsets_and_says_where_to_go_on() {
    let log = format!("{}Größe (x)", "filler ".repeat(100)).repeat(200);
    let id = tool_sdk::Blob::from(log.as_str()).id();
    let searches = [
        json!({"id": id, "search": "GRÖßE (X)"}),
        json!({"id": id, "search": "größe", "offset": 141_000}),
        json!({"id": id, "search": ".*"}),
    ];
    let turns = [
        each("log", [1]),
        vec![fake::calls(searches.map(|arguments| ("recall", arguments)))],
    ]
    .concat();
    let agent =
        tireless(Endpoint::new(LOCAL, [], turns)).tool(crate::support::returning("log", &log));
    let results = results_in(
        agent
            .build()
            .unwrap()
            .run("Go.")
            .await
            .unwrap()
            .transcript(),
    );
    assert_has(
        results[1].response(),
        "200 matches in the whole text. For more, search again with offset 36250.",
    );
    assert_has(
        results[2].response(),
        "2 matches in bytes 141000 to 142200.",
    );
    assert_has(results[2].response(), "At byte 141358, line 1: …");
    assert_has(results[3].response(), "No match");
}

#[tokio::test]
async fn the_first_prompt_and_the_latest_stay_and_a_larger_window_shows_the_rest_again() {
    let mut transcript = Transcript::default();
    let mut last = String::new();
    for (prompt, first) in [("Alpha.", 1), ("Beta.", 101), ("Gamma.", 201)] {
        let endpoint = known_window(4_000, each("read", first..first + 40));
        let agent = tireless(endpoint.clone())
            .tool(making("read", |n| page(n, 1200)))
            .build()
            .unwrap();
        agent
            .run(Task::new(prompt).with_transcript(&mut transcript))
            .await
            .unwrap();
        last = endpoint.turns().pop().unwrap().body.to_string();
    }
    assert_eq!(
        ["Alpha.", "Beta.", "Gamma.", "Page 201 "].map(|words| last.contains(words)),
        [true, false, true, false]
    );

    let larger = Endpoint::new("anthropic/claude-sonnet-5-6", [], []);
    tireless(larger.clone())
        .build()
        .unwrap()
        .run(Task::new("Well?").with_transcript(&mut transcript))
        .await
        .unwrap();
    assert_eq!(
        larger.turns()[0]
            .body
            .to_string()
            .matches(" begins.")
            .count(),
        120
    );
}

#[tokio::test]
async fn a_prompt_or_a_batch_of_calls_that_is_too_large_by_itself_does_not_end_the_run() {
    let endpoint = known_window(
        4_000,
        vec![fake::calls((0..300).map(|n| ("read", json!({"n": n}))))],
    );
    let agent = tireless(endpoint.clone())
        .tool(making("read", |n| page(n, 50)))
        .build()
        .unwrap();
    agent.run(Prompt::from(page(7, 400_000))).await.unwrap();
    let turns = endpoint.turns();
    assert_has(&turns[0].body, "are left out here");
    assert_has(&turns[1].body, "2 earlier messages");
    assert_eq!(endpoint.refusals(), 0);
}

#[tokio::test]
async fn the_hosts_own_limit_counts_the_instructions_too() {
    let run = async |limit| {
        let endpoint = Endpoint::new("anthropic/claude-sonnet-5-6", [], each("read", 1..=20));
        let agent = tireless(endpoint.clone())
            .instructions(page(0, 16_000))
            .tool(making("read", |n| page(n, 4000)));
        let outcome = agent
            .limits(Limits::default().with_max_context_tokens(limit))
            .build()
            .unwrap()
            .run("Go.")
            .await;
        outcome.map(|_| {
            endpoint
                .turns()
                .iter()
                .map(|turn| tokens(&turn.body, 4.0))
                .max()
                .unwrap()
        })
    };
    assert!((6_000..=8_000).contains(&run(8_000).await.unwrap()));
    let failed = run(3_000).await.unwrap_err();
    assert_eq!(failed.kind(), ErrorKind::ContextTooLong);
    assert_has(failed, "`max_context_tokens` is 3000; raise it");
}

#[tokio::test]
async fn a_reported_count_refines_the_estimate_and_a_wild_one_is_ignored() {
    use tool_sdk::testing::ScriptedModel;
    let second_request = async |counted: u64| {
        let call = tool_sdk::Reply::default().with_call(tool_sdk::ToolCall::new(
            "c",
            "read",
            r#"{"n": 1}"#,
        ));
        let model =
            ScriptedModel::new().with_capabilities(native().with_context_tokens(Some(10_000)));
        let model = model
            .reply(call.with_usage(tool_sdk::Usage::new(counted, 0)))
            .say("Done.");
        tireless(model.clone())
            .tool(making("read", |n| page(n, 15_000)))
            .build()
            .unwrap()
            .run(page(0, 6000))
            .await
            .unwrap();
        text_in(model.requests()[1].messages())
    };
    for believed in [1, 1_900, 900_000] {
        assert_lacks(second_request(believed).await, "left out");
    }
    assert_has(second_request(4_000).await, "left out");
}

#[test]
fn known_models_have_their_window() {
    let window = |name| {
        tool_sdk::Wire::new(name)
            .unwrap()
            .capabilities()
            .context_tokens()
    };
    let names = [
        "anthropic/claude-haiku-4-5-20251001",
        "anthropic/claude-sonnet-5-6",
        "openai/gpt-4o-mini",
        "openai/gpt-6-sol",
        "gemini/gemini-3.8-flash",
    ];
    assert_eq!(
        names.map(window),
        [200_000, 1_000_000, 128_000, 922_000, 1_048_576].map(Some)
    );
    assert_eq!(
        ["anthropic/local", LOCAL, "ollama/gemma4"].map(window),
        [None; 3]
    );
}

#[tokio::test]
async fn most_bytes_of_a_long_run_extend_the_request_before() {
    let text: fn(u32) -> ToolResponse = |n| page(n, 2400).into();
    let screens: fn(u32) -> ToolResponse = |n| noise(56, 56, n.into()).into();
    for (name, results, tokens) in [
        ("text", text, 18_000),
        ("screenshots", screens, 16_000),
        ("mixed", mixed, 7_500),
        ("mixed", mixed, 16_000),
    ] {
        let endpoint = known_window(tokens, each("step", 1..=300));
        tireless(endpoint.clone())
            .tool(making("step", results))
            .build()
            .unwrap()
            .run("Go.")
            .await
            .unwrap();
        let requests: Vec<Vec<String>> = endpoint
            .turns()
            .iter()
            .map(|turn| {
                turn.body["messages"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(ToString::to_string)
                    .collect()
            })
            .collect();
        let held = requests
            .iter()
            .take_while(|request| {
                !request.concat().contains("text (")
                    && !request.concat().contains("earlier messages")
            })
            .count()
            - 1;
        assert!(held >= 20, "{name}: the window holds {held} results");

        let (mut all, mut repeated, mut in_extensions) = (0, 0, 0);
        for pair in requests.windows(2) {
            let size = pair[1].concat().len();
            all += size;
            repeated += pair[0]
                .iter()
                .zip(&pair[1])
                .take_while(|(before, after)| before == after)
                .map(|(same, _)| same.len())
                .sum::<usize>();
            in_extensions += if pair[1].starts_with(&pair[0]) {
                size
            } else {
                0
            };
        }
        println!(
            "{name} in {tokens} tokens, which hold {held}: {}% of bytes are in requests that extend the last, and {}% repeat its start",
            in_extensions * 100 / all,
            repeated * 100 / all
        );
        assert!(in_extensions * 100 >= all * 80 && repeated * 100 >= all * 80);
    }
}

#[tokio::test]
#[ignore = "takes a minute unoptimised"]
async fn five_thousand_turns_finish_in_a_window_that_nobody_announced() {
    let endpoint = Endpoint::new(LOCAL, [window(16_000)], each("step", 1..=5000)).forgetting();
    let run = tireless(endpoint.clone())
        .tool(making("step", mixed))
        .build()
        .unwrap()
        .run("Go.")
        .await
        .unwrap();
    assert_eq!((run.transcript().len(), endpoint.refusals()), (10_002, 1));
}

#[tokio::test]
#[ignore = "needs the providers' Python SDKs"]
async fn every_api_takes_a_view_from_which_turns_have_left() {
    for model in fake::MODELS {
        let mut transcript = Transcript::default();
        let mut bodies = Vec::new();
        for prompt in ["Alpha.", "Beta."] {
            let endpoint = Endpoint::new(model, [window(3_000)], each("step", 1..=30));
            let agent = tireless(endpoint.clone())
                .tool(making("step", mixed))
                .build()
                .unwrap();
            agent
                .run(Task::new(prompt).with_transcript(&mut transcript))
                .await
                .unwrap();
            bodies.extend(endpoint.turns().into_iter().map(|turn| turn.body));
        }
        assert_has(bodies.last().unwrap(), "Later, the user wrote");
        crate::support::process::check(model, &bodies).await;
    }
}

#[tokio::test]
async fn what_the_host_takes_out_of_an_old_turn_cannot_be_recalled() {
    use tool_sdk::{
        Destination, RunContext, Runtime, ToolCall, ToolResult, ToolRuntime, Transcript,
    };
    let runtime = Runtime::builder().recall(true).build().unwrap();
    let (cx, model) = (
        RunContext::default(),
        crate::support::native().with_context_tokens(Some(3000)),
    );
    let forward = async |transcript: &mut Transcript| {
        let view = runtime
            .forward(
                transcript,
                Destination::Model(&Recipient::new("model", model.clone())),
                &cx,
            )
            .await
            .unwrap();
        view.record_in(transcript).unwrap();
        view.deliveries()[0].id().unwrap()
    };
    let mut transcript = crate::support::conversation((1..=80).map(|n| page(n, 200)));
    forward(&mut transcript).await;
    forward(&mut transcript).await;
    let mut messages = transcript.to_vec();
    messages[2] = vec![ToolResult::new(
        &ToolCall::new("c1_0", "snap", "{}"),
        Ok("[redacted]".into()),
    )]
    .into();
    let mut edited = Transcript::from_iter(messages);
    let id = forward(&mut edited).await;
    let call = ToolCall::new("r", "recall", json!({"id": id}).to_string());
    edited.push(tool_sdk::Reply::default().with_call(call));
    let recalled = runtime.gather(&edited.batch(), &cx).await[0]
        .response()
        .text();
    assert_has(&recalled, "[redacted]");
    assert_lacks(&recalled, "Page 1 begins");
}
