//! A summariser's account stands for the turns that leave.

use serde_json::json;
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{
    Capabilities, Error, ErrorKind, Hook, Model, ModelRequest, ModelTurn, Reply, Report,
    RequestInfo, Run, RunContext, Task, Transcript, async_trait,
};

use crate::support::endpoint::{Endpoint, Limit, each, rule};
use crate::support::{
    assert_has, assert_lacks, conversation, fake, making, page, stock, text_in, tireless,
};

fn small(turns: u32) -> Endpoint {
    let window = rule(Limit::Tokens(4_000), 400, "prompt is too long");
    Endpoint::new("openai-chat/small", [window], each("read", 1..=turns))
        .announcing(|known| known.with_context_tokens(Some(4_000)))
}

async fn long_run(model: &Endpoint, summariser: impl Model + 'static) -> Run {
    let agent = tireless(model.clone())
        .tool(making("read", |n| page(n, 1200)))
        .summariser(summariser);
    agent.build().unwrap().run("Go.").await.unwrap()
}

fn numbered_summaries(model: ScriptedModel) -> ScriptedModel {
    (1..100).fold(model, |model, n| model.say(format!("Summary {n}.")))
}

fn read_by(summariser: &ScriptedModel) -> Vec<String> {
    summariser
        .requests()
        .iter()
        .map(|request| text_in(request.messages()))
        .collect()
}

#[tokio::test]
async fn each_turn_that_leaves_is_summarised_once_and_the_summary_is_saved() {
    let (model, summariser) = (small(80), numbered_summaries(ScriptedModel::new()));
    let run = long_run(&model, summariser.clone()).await;
    let read = read_by(&summariser);
    let latest = format!("Summary {}.", read.len());
    assert!((2..20).contains(&read.len()), "{} summaries", read.len());
    assert_has(&read[1], "Summary 1.");
    let last = model.turns().pop().unwrap().body.to_string();
    assert_has(&last, &latest);
    for n in 1..=80 {
        let is_in_view = last.contains(&format!(r#"{{\"n\":{n}}}"#));
        assert_eq!(
            read.concat().matches(&format!("Page {n} begins")).count(),
            usize::from(!is_in_view),
            "page {n}"
        );
    }

    let mut transcript: Transcript = serde_json::from_value(json!(run.transcript())).unwrap();
    assert_has(Report::new(&transcript).to_html().await, &latest);
    let later = small(0);
    tireless(later.clone())
        .build()
        .unwrap()
        .run(Task::new("Well?").with_transcript(&mut transcript))
        .await
        .unwrap();
    assert_has(&later.turns()[0].body, &latest);
}

#[tokio::test]
async fn a_summariser_that_fails_costs_no_turn_and_catches_up_later() {
    let summariser =
        numbered_summaries(ScriptedModel::new().fail(Error::new(ErrorKind::Overloaded, "busy")));
    let model = small(80);
    long_run(&model, summariser.clone()).await;
    let first_without = model
        .turns()
        .into_iter()
        .find(|turn| turn.body.to_string().contains("earlier messages"))
        .unwrap();
    assert_lacks(first_without.body, "summary");
    assert_has(&read_by(&summariser)[1], "Page 1 begins");
}

#[tokio::test]
async fn a_summariser_with_a_hidden_window_reads_everything_in_batches() {
    let window = rule(
        Limit::Tokens(1_000),
        400,
        "prompt is too long: $USED tokens > $LIMIT maximum",
    );
    let summariser = Endpoint::new("openai-chat/tiny", [window], []);
    let run = long_run(&small(40), summariser.clone()).await;
    let accepted = summariser
        .visits()
        .into_iter()
        .filter(|visit| !visit.is_refused);
    let read: String = accepted.map(|visit| visit.body.to_string()).collect();
    assert!(
        (1..=10).all(|n| read.contains(&format!("Page {n} begins"))
            || read.contains(&format!("Page {n} ends")))
    );
    assert_eq!(summariser.refusals(), 1);
    assert_eq!(
        run.usage().output_tokens() as usize,
        5 * (41 + summariser.visits().len() - 1)
    );
}

#[tokio::test]
async fn a_long_summary_is_cut_to_fit() {
    let (model, wordy) = (
        small(80),
        fake::model((0..50).map(|_| fake::say(&page(0, 50_000)))).await,
    );
    long_run(&model, wordy.provider("openai/x")).await;
    assert_eq!(model.refusals(), 0);
}

#[tokio::test]
async fn summaries_go_on_after_the_start_of_a_transcript_is_cut_away() {
    let run = long_run(&small(80), numbered_summaries(ScriptedModel::new())).await;
    let old = run.transcript();
    let mut transcript: Transcript = old[..1]
        .iter()
        .chain(&old[old.len() - 61..])
        .cloned()
        .collect();
    let summariser = numbered_summaries(ScriptedModel::new());
    let agent = tireless(small(40)).tool(making("read", |n| page(n + 100, 1200)));
    let agent = agent.summariser(summariser.clone()).build().unwrap();
    agent
        .run(Task::new("More.").with_transcript(&mut transcript))
        .await
        .unwrap();
    assert_has(read_by(&summariser).concat(), "Page 101 begins");
}

#[tokio::test]
async fn a_loop_of_ones_own_gets_summaries_too() {
    let (model, summariser) = (small(0), numbered_summaries(ScriptedModel::new()));
    let mut transcript = conversation((1..=40).map(|n| page(n, 1200)));
    ModelTurn::new(&model, &stock())
        .with_summariser(&summariser)
        .ask(&mut transcript, &RunContext::default())
        .await
        .unwrap();
    assert_has(
        &model.visits()[0].body,
        &format!("Summary {}.", read_by(&summariser).len()),
    );
}

#[tokio::test]
async fn a_hook_that_refuses_the_summarisers_request_ends_the_run() {
    struct OnlySmall;

    #[async_trait]
    impl Hook for OnlySmall {
        async fn before_request(&self, request: &RequestInfo<'_>) -> Result<(), Error> {
            match request.model() {
                "openai-chat/small" => Ok(()),
                _ => Err(Error::new(ErrorKind::Quota, "that model is not allowed")),
            }
        }
    }

    let agent = tireless(small(80))
        .tool(making("read", |n| page(n, 1200)))
        .summariser(numbered_summaries(ScriptedModel::new()))
        .hook(OnlySmall);
    let failed = agent.build().unwrap().run("Go.").await.unwrap_err();
    assert_has(failed, "that model is not allowed");
}

/// It is down for a model's first 150 turns, and then takes two requests a turn.
struct Rationed {
    model: Endpoint,
    /// For each request that it took: the model's turn, and what it read.
    taken: std::sync::Mutex<Vec<(usize, String)>>,
}

#[async_trait]
impl Model for Rationed {
    fn name(&self) -> &str {
        "rationed"
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities::default().with_context_tokens(Some(12_000))
    }

    async fn complete(&self, request: &ModelRequest) -> Result<Reply, Error> {
        let (turn, mut taken) = (self.model.turns().len(), self.taken.lock().unwrap());
        if turn < 150 || taken.iter().filter(|(at, _)| *at == turn).count() == 2 {
            return Err(Error::new(ErrorKind::RateLimit, "slow down"));
        }
        taken.push((turn, text_in(request.messages())));
        Ok(Reply::default().with_text("Noted."))
    }
}

#[tokio::test]
async fn a_summariser_that_was_down_for_long_catches_up_and_is_paid_for_each_page_once() {
    let model = small(200);
    let summariser = std::sync::Arc::new(Rationed {
        model: model.clone(),
        taken: Default::default(),
    });
    long_run(&model, summariser.clone()).await;
    let read: String = summariser
        .taken
        .lock()
        .unwrap()
        .iter()
        .map(|(_, read)| read.as_str())
        .collect();
    assert!((1..=180).all(|n| read.matches(&format!("Page {n} begins")).count() <= 1));
    assert_has(
        model.turns().pop().unwrap().body,
        "A summary of them follows",
    );
}
