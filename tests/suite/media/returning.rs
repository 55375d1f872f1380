use serde_json::json;
use tool_sdk::runtime::Outcome;
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{
    Agent, Audience, Audio, Content, Document, FolderStore, ForwardPolicy, Image, Limits,
    McpClient, MimeType, Part, Prompt, Report, Resource, Runtime, Task, ToolResponse, Transcript,
    tool,
};

use super::{fetching, request, sent, takes_all};
use crate::support::files::{book, hum};
use crate::support::mcp::{listen, server, through};
use crate::support::{
    assert_has, assert_lacks, call, call_text, making, native, returning, text_in,
};

#[test]
fn a_file_is_typed_by_its_bytes_and_anything_else_is_refused_with_what_it_looks_like() {
    let (pdf, wav) = (book(1, 1), hum(1, 10));
    assert_eq!(
        (pdf.mime_type(), wav.mime_type()),
        (&MimeType::PDF, &MimeType::WAV)
    );
    assert_eq!(
        Document::from_base64(&format!("data:text/plain;base64,{}", pdf.data().base64())).unwrap(),
        pdf
    );
    assert_eq!(Audio::from_base64(wav.data().base64()).unwrap(), wav);
    assert!(Document::from_bytes([b"\xEF\xBB\xBF\r\n", &pdf.data()[..]].concat()).is_ok());
    assert_has(
        Document::from_bytes(wav.data().clone()).unwrap_err(),
        "it is audio/wav",
    );
    assert_has(
        Audio::from_bytes(pdf.data().clone()).unwrap_err(),
        "it is application/pdf",
    );
    assert_has(
        Document::from_bytes("<!doctype html>").unwrap_err(),
        "login page",
    );
    assert_has(
        Document::from_bytes(pdf.data().base64()).unwrap_err(),
        "from_base64",
    );
    assert_has(Audio::from_bytes("").unwrap_err(), "empty");
    assert!(Image::from_bytes(b"\0\0\0\x18ftypisom\0\0\0\0isomiso2").is_err());
}

#[test]
fn a_document_keeps_its_name_but_not_its_folder_and_is_safe_to_display() {
    let folder = tempfile::tempdir().unwrap();
    let path = book(1, 1).save_in(&folder, "Grüße 100%").unwrap();
    let response = ToolResponse::from(Document::from_path(path).unwrap());
    assert_eq!(response.documents()[0].name(), Some("Grüße 100%-1.pdf"));
    let shown = format!(
        "{response} {response:?} {}",
        json!(response)["content"][0]["resource"]["uri"]
    );
    assert_has(&shown, "[document: Grüße 100%-1.pdf, application/pdf, ");
    assert_lacks(&shown, "JVBER");
    assert_lacks(&shown, folder.path().file_name().unwrap().to_str().unwrap());
    assert_eq!(
        Audio::from_path(hum(1, 10).save_in(&folder, "a").unwrap()).unwrap(),
        hum(1, 10)
    );
}

#[tokio::test]
async fn a_tool_returns_them_alone_in_a_list_with_text_or_as_bytes() {
    /// Alone.
    #[tool]
    fn alone() -> Audio {
        hum(1, 10)
    }
    /// With text.
    #[tool]
    fn both() -> (String, Vec<Document>) {
        ("Two.".into(), vec![book(1, 1), book(2, 1)])
    }
    /// As bytes.
    #[tool]
    fn bytes(n: usize) -> Vec<u8> {
        [
            book(1, 1).data(),
            hum(1, 10).data(),
            &vec![255, 251, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10].into(),
        ][n]
            .to_vec()
    }
    assert_eq!(
        call(Alone, json!({})).await.response().audio(),
        [hum(1, 10)]
    );
    let two = call(Both, json!({})).await;
    assert_eq!(
        (two.response().text(), two.response().documents()),
        ("Two.".into(), vec![book(1, 1), book(2, 1)])
    );
    assert_eq!(
        call(Bytes, json!({"n": 0})).await.response().documents(),
        [book(1, 1)]
    );
    assert_eq!(
        call(Bytes, json!({"n": 1})).await.response().audio(),
        [hum(1, 10)]
    );
    assert_has(
        call(Bytes, json!({"n": 2})).await.response().text(),
        "[255,251,1,",
    );
}

#[tokio::test]
async fn the_same_bytes_are_treated_alike_in_any_wrapping_and_from_an_mcp_server() {
    let (pdf, wav) = (book(1, 1).data().clone(), hum(1, 10).data().clone());
    let wrappings: [ToolResponse; 3] = [
        ToolResponse::builder()
            .document(book(1, 1))
            .audio(hum(1, 10))
            .build(),
        [&pdf, &wav]
            .map(|data| Resource::from_bytes("x://a", data.clone()).with_mime_type("image/png"))
            .into_iter()
            .collect(),
        [&pdf, &wav]
            .map(|data| Content::Image {
                data: data.clone(),
                mime_type: MimeType::PNG,
            })
            .into_iter()
            .collect(),
    ];
    for response in wrappings {
        let url = listen(server(
            Runtime::builder().tool(returning("fetch", response.clone())),
        ))
        .await;
        let remote = call_text(&through(McpClient::url(url)).await, "fetch", "{}").await;
        for result in [call(returning("fetch", response), json!({})).await, remote] {
            let request = request(&sent(result.response().clone(), takes_all()).await);
            assert_eq!(
                (request.documents(), request.audio()),
                (vec![book(1, 1)], vec![hum(1, 10)])
            );
        }
    }
}

#[tokio::test]
async fn a_user_attaches_them_to_a_prompt() {
    let model = ScriptedModel::new()
        .with_capabilities(takes_all())
        .say("Read.");
    let agent = Agent::builder(model.clone()).build().unwrap();
    let run = agent
        .run(Prompt::from("Here.").with(book(1, 2)).with(hum(1, 1500)))
        .await
        .unwrap();
    assert_eq!(
        (model.requests()[0].documents(), model.requests()[0].audio()),
        (vec![book(1, 2)], vec![hum(1, 1500)])
    );
    assert!(
        run.model_deliveries()
            .iter()
            .all(|delivery| delivery.outcome() == Outcome::Unchanged && delivery.tokens() > 0)
    );
    assert_eq!(
        (run.model_deliveries().len(), run.documents().len()),
        (2, 0)
    );
}

#[tokio::test]
async fn the_caller_gets_the_newest_originals_through_a_delegate_after_they_have_left_its_view() {
    let folder = tempfile::tempdir().unwrap();
    let both = |n: u32| {
        ToolResponse::builder()
            .document(book(n, 1).with_name(format!("{n}.pdf")))
            .audio(hum(n as u8, 10))
            .build()
    };
    let script = (1..=10).fold(
        ScriptedModel::new().with_capabilities(takes_all()),
        |model, n| model.call("fetch", json!({"n": n})),
    );
    let clerk = Agent::builder(script.say("Fetched."))
        .name("clerk")
        .tool(making("fetch", both));
    let clerk = clerk
        .assets(FolderStore::open(folder.path()).unwrap())
        .limits(Limits::default().with_max_result_files(18));
    let model = ScriptedModel::new()
        .with_capabilities(takes_all())
        .call("clerk", json!({"message": "Go."}))
        .say("Done.");
    let run = Agent::builder(model.clone())
        .tool(clerk.build().unwrap())
        .build()
        .unwrap()
        .run("Go.")
        .await
        .unwrap();

    assert_eq!(
        run.documents(),
        (2..=10).map(|n| book(n, 1)).collect::<Vec<_>>()
    );
    assert_eq!(
        run.audio(),
        (2..=10).map(|n| hum(n, 10)).collect::<Vec<_>>()
    );
    assert_eq!(run.documents()[0].name(), Some("2.pdf"));
    assert_has(
        text_in(model.requests()[1].messages()),
        "files, 2 did not come",
    );
}

#[tokio::test]
async fn an_evicted_document_is_saved_and_recalled() {
    let script = (1..=14).fold(
        ScriptedModel::new().with_capabilities(takes_all()),
        |model, n| model.call("fetch", json!({"n": n})),
    );
    let model = script
        .say("Read.")
        .call("recall", json!({"id": book(1, 1).data().id()}))
        .say("Again.");
    let agent = || {
        Agent::builder(model.clone())
            .tool(making("fetch", |n| book(n, 1)))
            .build()
            .unwrap()
    };
    let run = agent().run("Go.").await.unwrap();
    assert_eq!(model.requests()[14].documents().len(), 5);
    assert_has(
        text_in(model.requests()[14].messages()),
        &format!(
            "[Document {} (application/pdf",
            crate::support::short(book(1, 1).data())
        ),
    );

    let mut saved: Transcript = serde_json::from_value(json!(run.transcript())).unwrap();
    agent()
        .run(Task::new("The first?").with_transcript(&mut saved))
        .await
        .unwrap();
    assert!(
        model.requests()[15]
            .messages()
            .starts_with(model.requests()[14].messages())
    );
    assert_eq!(model.requests()[16].documents().last(), Some(&book(1, 1)));
}

#[tokio::test]
async fn audiences_and_the_policy_hold_for_files() {
    let parts = [
        Part::new(book(1, 1), Audience::Caller),
        Part::new(book(2, 1), Audience::Model),
        hum(1, 10).into(),
    ];
    let secret = (
        "recall",
        json!({"id": book(1, 1).data().id(), "pages": "1"}),
    );
    let (agent, model) = fetching(ToolResponse::from_iter(parts), takes_all(), &[secret]);
    let run = agent
        .policy(ForwardPolicy::default().with_media_types([MimeType::PDF]))
        .build()
        .unwrap()
        .run("Go.")
        .await
        .unwrap();
    let last = model.requests().pop().unwrap();
    assert_eq!((last.documents(), last.audio()), (vec![book(2, 1)], vec![]));
    assert_lacks(text_in(last.messages()), "book 1");
    assert_eq!(
        (run.documents(), run.audio()),
        (vec![book(1, 1)], vec![hum(1, 10)])
    );
}

#[tokio::test]
async fn any_other_file_is_its_text_or_a_note_with_a_delivery() {
    let utf16: Vec<u8> = "\u{feff}Grüße"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let view = sent(
        ToolResponse::from_iter([
            Resource::from_bytes("x://a.txt", utf16),
            Resource::from_bytes("x://b.zip", b"PK\x03\x04\0\0\xFF"),
        ]),
        native(),
    )
    .await;
    assert_has(text_in(view.messages()), "Grüße");
    assert_has(
        text_in(view.messages()),
        "[File e028b999 (b.zip, application/zip, 7 B) is not shown",
    );
    assert_eq!(
        view.deliveries()
            .iter()
            .map(|delivery| delivery.outcome())
            .collect::<Vec<_>>(),
        [Outcome::Unreadable]
    );
}

#[tokio::test]
async fn a_report_shows_the_pages_that_were_sent_and_plays_a_sound() {
    let (agent, _) = fetching(
        ToolResponse::builder()
            .document(book(7, 2))
            .audio(hum(1, 10))
            .build(),
        native(),
        &[],
    );
    let run = agent.build().unwrap().run("Go.").await.unwrap();
    let saved: Transcript = serde_json::from_value(json!(run.transcript())).unwrap();
    let page = Report::new(&saved).to_html().await;
    assert_eq!(page.matches("<img ").count(), 2);
    for wanted in [
        "Leaf 2 of book 7.",
        "<audio controls src=\"data:audio/wav;base64,UklGR",
        "cannot hear",
        "2 files",
    ] {
        assert_has(&page, wanted);
    }
}

#[tokio::test]
async fn the_model_gets_a_structured_value_unless_the_text_holds_it() {
    let seen = async |content: serde_json::Value| {
        let value = json!({"hits": [{"name": "Ada Lovelace", "born": 1815}, {"name": "Alan", "born": 1912}]});
        let response: ToolResponse =
            serde_json::from_value(json!({"content": [content], "structuredContent": value}))
                .unwrap();
        text_in(sent(response, native()).await.messages())
    };
    let text = |text: &str| json!({"type": "text", "text": text});
    assert_has(seen(text("Found 2.")).await, "Found 2.\n{\"hits\":[{");
    assert_lacks(
        seen(text("Ada Lovelace (1815) and Alan (1912).")).await,
        "hits",
    );
    let same = r#"{ "hits": [{"name": "\u0041da Lovelace", "born": 1815}, {"name": "Alan", "born": 1912}] }"#;
    assert_eq!(seen(text(same)).await.matches("hits").count(), 1);
    assert_lacks(
        seen(json!({"type": "text", "text": "Found 2.", "annotations": {"audience": ["user"]}}))
            .await,
        "Ada",
    );
}
