//! An endpoint that refuses a file gets the next best thing.

use std::sync::{Arc, Mutex};

use serde_json::json;
use tool_sdk::runtime::Outcome;
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{
    Agent, Capabilities, Error, ErrorKind, Model, ModelRequest, Reply, Run, ToolCall, ToolResponse,
    Wire, async_trait,
};

use super::takes_all;
use crate::support::files::{book, hum};
use crate::support::pictures::numbered;
use crate::support::{assert_has, making, results_in, returning, text_in};

/// Calls `fetch` for 1 to 3. It gives `refusal` for each request that it `dislikes`.
struct Picky {
    dislikes: fn(&ModelRequest) -> bool,
    refusal: (u16, &'static str),
    log: Mutex<Vec<(ModelRequest, bool)>>,
}

#[async_trait]
impl Model for Picky {
    fn name(&self) -> &str {
        "picky"
    }

    fn capabilities(&self) -> Capabilities {
        takes_all().with_max_image_side(64)
    }

    async fn complete(&self, request: &ModelRequest) -> Result<Reply, Error> {
        let is_refused = (self.dislikes)(request);
        self.log.lock().unwrap().push((request.clone(), is_refused));
        if is_refused {
            let body = json!({"error": {"message": self.refusal.1}}).to_string();
            return Wire::new("openai-chat/x")?.decode(request, self.refusal.0, body.as_bytes());
        }
        Ok(match results_in(request.messages()).len() + 1 {
            n @ ..=3 => Reply::default().with_call(ToolCall::new(
                format!("c{n}"),
                "fetch",
                json!({"n": n}).to_string(),
            )),
            _ => Reply::default().with_text("Done."),
        })
    }
}

/// The run, its last request, and how many were refused.
async fn run(
    make: fn(u32) -> ToolResponse,
    dislikes: fn(&ModelRequest) -> bool,
    refusal: (u16, &'static str),
) -> (Run, ModelRequest, usize) {
    let model = Arc::new(Picky {
        dislikes,
        refusal,
        log: Mutex::default(),
    });
    let run = Agent::builder(model.clone())
        .tool(making("fetch", make))
        .build()
        .unwrap()
        .run("Go.")
        .await
        .unwrap();
    let log = model.log.lock().unwrap();
    (
        run,
        log.last().unwrap().0.clone(),
        log.iter().filter(|(_, is_refused)| *is_refused).count(),
    )
}

const OPAQUE: (u16, &str) = (400, "Bad request.");

#[tokio::test]
async fn an_endpoint_that_takes_no_pdfs_gets_pages_whatever_its_words() {
    let refusals = [
        OPAQUE,
        (
            400,
            "unknown variant `file`, expected `text` or `image_url`",
        ),
        (400, "The PDF specified was not valid."),
        (500, "unsupported content type: file"),
    ];
    for refusal in refusals {
        let (run, last, refused) = run(
            |n| book(n, 2).into(),
            |request| !request.documents().is_empty(),
            refusal,
        )
        .await;
        // What may be a passing fault is first sent again.
        let expected = if refusal == OPAQUE || refusal.0 == 500 {
            2
        } else {
            1
        };
        assert_eq!((refused, last.images().len()), (expected, 6), "{refusal:?}");
        assert_has(run.model_deliveries()[0].reason(), "no PDF files");
    }
}

#[tokio::test]
async fn one_refused_pdf_goes_as_pages_and_the_others_as_files() {
    let (_, last, refused) = run(
        |n| book(n, 1).into(),
        |request| request.documents().contains(&book(2, 1)),
        OPAQUE,
    )
    .await;
    assert_eq!(
        (refused, last.documents()),
        (2, vec![book(1, 1), book(3, 1)])
    );
    assert_has(text_in(last.messages()), "Leaf 1 of book 2.");
}

#[tokio::test]
async fn an_endpoint_that_takes_only_text_gets_the_pages_text() {
    for refusal in [OPAQUE, (400, "This model does not support images.")] {
        let (_, last, _) = run(
            |n| book(n, 2).into(),
            |request| !request.documents().is_empty() || !request.images().is_empty(),
            refusal,
        )
        .await;
        assert_eq!(text_in(last.messages()).matches("Leaf ").count(), 6);
    }
}

#[tokio::test]
async fn one_refused_sound_is_a_note() {
    let (one, last, refused) = run(
        |n| hum(n as u8, 10).into(),
        |request| request.audio().contains(&hum(1, 10)),
        OPAQUE,
    )
    .await;
    assert_eq!(
        (
            refused,
            last.audio().len(),
            one.model_deliveries()[0].outcome()
        ),
        (2, 2, Outcome::Rejected)
    );
}

#[tokio::test]
async fn an_endpoint_that_takes_no_sound_is_not_asked_for_ever() {
    let (_, _, refused) = run(
        |n| hum(n as u8, 10).into(),
        |request| !request.audio().is_empty(),
        (500, "audio input is not supported"),
    )
    .await;
    assert_eq!(refused, 4);
}

#[tokio::test]
async fn a_sound_is_not_blamed_for_a_bad_image_beside_it() {
    let both = |n: u32| {
        ToolResponse::builder()
            .audio(hum(n as u8, 10))
            .image(numbered(n))
            .build()
    };
    let (_, last, _) = run(
        both,
        |request| request.images().contains(&numbered(2)),
        OPAQUE,
    )
    .await;
    assert_eq!((last.audio().len(), last.images().len()), (3, 2));
    let (_, last, _) = run(
        both,
        |request| !request.images().is_empty() || !request.audio().is_empty(),
        OPAQUE,
    )
    .await;
    assert_eq!(text_in(last.messages()).matches("is not shown").count(), 6);
}

#[tokio::test]
async fn no_file_is_blamed_when_the_refusal_calls_a_bad_image_a_file() {
    let all = |n: u32| {
        ToolResponse::builder()
            .audio(hum(n as u8, 10))
            .document(book(n, 1))
            .image(numbered(n))
            .build()
    };
    for refusal in [
        OPAQUE,
        (400, "cannot identify image file"),
        (500, "Failed to load image or audio file"),
    ] {
        let is_bad = |request: &ModelRequest| request.images().contains(&numbered(1));
        let (_, last, _) = run(all, is_bad, refusal).await;
        assert_eq!(
            (last.audio().len(), last.documents().len(), last.images()),
            (3, 3, vec![numbered(2), numbered(3)]),
            "{refusal:?}"
        );
    }
}

#[tokio::test]
async fn a_bad_sound_costs_no_file_beside_it() {
    let several = |n: u32| {
        ToolResponse::builder()
            .document(book(n, 1))
            .audio(hum(n as u8, 10))
            .audio(hum(n as u8, 20))
            .audio(hum(n as u8, 30))
            .build()
    };
    let is_bad = |request: &ModelRequest| request.audio().contains(&hum(1, 20));
    let (_, last, _) = run(several, is_bad, OPAQUE).await;
    assert_eq!((last.audio().len(), last.documents().len()), (8, 3));
}

#[tokio::test]
async fn one_refused_pdf_and_one_refused_sound_do_not_make_a_model_deaf() {
    let make = |n: u32| match n {
        1 => book(1, 1).into(),
        2 => ToolResponse::builder()
            .document(book(2, 1))
            .audio(hum(2, 10))
            .build(),
        _ => hum(3, 10).into(),
    };
    let is_bad = |request: &ModelRequest| {
        request.documents().contains(&book(2, 1)) || request.audio().contains(&hum(2, 10))
    };
    let (_, last, _) = run(make, is_bad, OPAQUE).await;
    assert_eq!(last.audio(), [hum(3, 10)]);
}

#[tokio::test]
async fn a_refused_sound_gets_another_try_when_it_is_recalled() {
    let refusal = || Error::new(ErrorKind::InvalidRequest, "Bad request.");
    let recall = json!({"id": hum(1, 10).data().id()});
    let model = ScriptedModel::new()
        .with_capabilities(takes_all())
        .call("fetch", json!({}))
        .fail(refusal())
        .fail(refusal())
        .call("recall", recall)
        .say("Done.");
    let agent = Agent::builder(model.clone()).tool(returning("fetch", hum(1, 10)));
    agent.build().unwrap().run("Go.").await.unwrap();
    let heard: Vec<usize> = model
        .requests()
        .iter()
        .map(|request| request.audio().len())
        .collect();
    assert_eq!(heard, [0, 1, 1, 0, 1]);
}

#[tokio::test]
async fn a_refusal_that_no_file_explains_is_still_an_error() {
    let model = Picky {
        dislikes: |request| request.messages().len() > 1,
        refusal: OPAQUE,
        log: Mutex::default(),
    };
    let agent = Agent::builder(model)
        .tool(making("fetch", |n| book(n, 1)))
        .build()
        .unwrap();
    assert_eq!(
        agent.run("Go.").await.unwrap_err().kind(),
        ErrorKind::InvalidRequest
    );
}
