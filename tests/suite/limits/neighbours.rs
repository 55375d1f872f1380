//! One user's slow file does not hold up another's, and work that nobody wants is not done.

use std::time::Duration;

use futures_util::future::join_all;
use image::ImageFormat;
use serde_json::json;
use tool_sdk::runtime::Outcome;
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{Agent, Document, Image, Limits, Prompt, Runtime};

use crate::support::files::{book, multiplying, multiplying_forms, pdf_of, text_at};
use crate::support::pictures::{encoded, halves};
use crate::support::process::is_capped;
use crate::support::{
    assert_has, conversation, eventually, native, results_in, stock, text_in, view,
};

/// How many threads are reading or drawing a file.
fn threads_at_work() -> usize {
    let name = |task: std::fs::DirEntry| std::fs::read_to_string(task.path().join("comm")).ok();
    let names = std::fs::read_dir("/proc/self/task")
        .unwrap()
        .flatten()
        .filter_map(name);
    names.filter(|name| name.trim() == "tool-sdk-file").count()
}

/// Its first page is quick to read, and all of it would take minutes.
fn endless(name: u32) -> Document {
    let mut pages = vec![("", "/X Do".into()); 5000];
    pages[0].1 = text_at(20, 100, &format!("Volume {name}.")).into();
    let file = pdf_of(&pages, "/XObject << /X 4 0 R >>", "", &multiplying_forms(3));
    Document::from_bytes(file).unwrap()
}

fn searcher(file: &Document, words: &str) -> ScriptedModel {
    ScriptedModel::new()
        .with_capabilities(native().with_vision(false))
        .call("recall", json!({"id": file.data().id(), "search": words}))
        .say("Done.")
}

async fn first_result(model: ScriptedModel, file: Document, limits: Limits) -> String {
    let agent = Agent::builder(model).limits(limits.with_max_document_pages(1));
    let run = agent
        .build()
        .unwrap()
        .run(Prompt::from(file))
        .await
        .unwrap();
    results_in(run.transcript())[0].response().text()
}

/// What a model without vision gets when it searches `file`.
async fn search(file: Document, words: &str, limits: Limits) -> String {
    first_result(searcher(&file, words), file, limits).await
}

/// Returns once the first page has been read, so that any later work on the file is the search.
async fn start_endless_search(name: u32) -> tokio::task::JoinHandle<String> {
    let file = endless(name);
    let model = searcher(&file, "zebra");
    let search = tokio::spawn(first_result(model.clone(), file, Limits::default()));
    eventually("the model to ask for the search", || {
        !model.requests().is_empty()
    })
    .await;
    search
}

#[tokio::test]
async fn a_small_picture_and_a_short_pdf_pass_three_long_searches() {
    if !is_capped(1500).await {
        return;
    }
    let searches = join_all([1, 2, 3].map(start_endless_search)).await;
    eventually("the searches to start", || threads_at_work() > 0).await;
    let icon = Image::from_bytes(encoded(halves(20, 10), ImageFormat::Gif)).unwrap();
    let view_of_icon = view(&stock(), &conversation([icon]), native()).await;
    assert_eq!(view_of_icon.deliveries()[0].outcome(), Outcome::Fitted);
    let view_of_book = view(&stock(), &conversation([book(1, 2)]), native()).await;
    assert_eq!(view_of_book.deliveries()[0].images().len(), 2);
    assert!(!searches.iter().any(|search| search.is_finished()));
}

#[tokio::test]
async fn a_search_that_nobody_waits_for_stops() {
    if !is_capped(1500).await {
        return;
    }
    let searching = start_endless_search(1).await;
    eventually("the search to start", || threads_at_work() == 1).await;
    searching.abort();
    eventually("the search to stop", || threads_at_work() == 0).await;
}

#[tokio::test]
async fn a_second_search_does_not_read_the_file_again() {
    assert_has(
        search(book(77, 300), "leaf 200 of", Limits::default()).await,
        ": 200.",
    );
    let no_time_to_read = Limits::default().with_document_timeout(Duration::from_nanos(1));
    assert_has(
        search(book(77, 300), "leaf 250 of", no_time_to_read).await,
        ": 250.",
    );
}

#[tokio::test]
async fn a_pdf_that_passes_its_timeout_in_four_prompts_holds_one_thread_and_stops_no_other() {
    if !is_capped(1500).await {
        return;
    }
    let limits = Limits::default().with_document_timeout(Duration::from_millis(100));
    let hasty = Runtime::builder().limits(limits).build().unwrap();
    let prompts = [(); 4].map(|()| conversation([Document::from_bytes(multiplying(30)).unwrap()]));
    for view in join_all(prompts.iter().map(|prompt| view(&hasty, prompt, native()))).await {
        assert_has(text_in(view.messages()), "timeout");
    }
    assert!(threads_at_work() <= 1);
    let other = view(&stock(), &conversation([book(1, 1)]), native()).await;
    assert_has(text_in(other.messages()), "Leaf 1 of book 1.");
}
