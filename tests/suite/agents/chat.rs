use std::path::Path;

use serde_json::{Value, json};
use tokio::process::{Child, Command};

use crate::support::process::{QUIET_CHROMIUM, sandbox_flag};
use crate::support::process::{example, files_in, serve, signal, succeed};
use crate::support::root;

async fn start(data: &Path) -> (Child, String) {
    serve(example("chat").arg("--data").arg(data)).await
}

async fn post(url: &str, user: &str, request: Value) -> Vec<Value> {
    let post = reqwest::Client::new()
        .post(format!("{url}chat/{user}"))
        .header("content-type", "application/json");
    let text = post
        .body(request.to_string())
        .send()
        .await
        .unwrap()
        .text()
        .await
        .unwrap();
    text.lines()
        .filter_map(|line| line.strip_prefix("data: "))
        .map(|data| serde_json::from_str(data).unwrap())
        .collect()
}

#[tokio::test]
async fn two_users_have_different_tools_and_an_approval_outlives_the_process() {
    let folder = tempfile::tempdir().unwrap();
    let data = folder.path().join("new/data");
    let (mut server, url) = start(&data).await;
    let drawn = post(&url, "ada", json!({"say": "an orange cat"})).await;
    assert_eq!(
        (
            &drawn[1]["preview"]["type"],
            &drawn[2]["content"][0]["type"]
        ),
        (&json!("image"), &json!("image"))
    );
    post(&url, "bob", json!({"say": "a tree"})).await;
    assert_eq!(
        post(&url, "bob", json!({"say": "publish it"}))
            .await
            .pop()
            .unwrap()["text"],
        "I have no tool for that."
    );
    let paused = post(&url, "ada", json!({"say": "publish it"}))
        .await
        .pop()
        .unwrap();
    assert!(paused["type"] == "paused" && !data.join("published").exists());

    signal("KILL", server.id().unwrap()).await;
    server.wait().await.unwrap();
    let (_server, url) = start(&data).await;
    let allow = json!({"allow": paused["pending"][0]["id"]});
    for (user, last) in [("bob", "error"), ("ada", "finished"), ("ada", "error")] {
        assert_eq!(
            post(&url, user, allow.clone()).await.pop().unwrap()["type"],
            last
        );
    }
    let [published] = &files_in(&data.join("published"))[..] else {
        panic!()
    };
    assert_eq!(
        tool_sdk::Image::from_path(published)
            .unwrap()
            .data()
            .base64(),
        drawn[2]["content"][0]["data"]
    );
}

#[tokio::test]
#[ignore = "needs Chromium and Playwright"]
async fn the_page_draws_asks_and_publishes_in_chromium() {
    let folder = tempfile::tempdir().unwrap();
    let (_server, url) = start(folder.path()).await;
    let mut node = Command::new("node");
    node.arg(root().join("tests/judges/use_chat.cjs"))
        .arg(url)
        .args(QUIET_CHROMIUM)
        .args(sandbox_flag().await);
    let seen: Value = serde_json::from_str(&succeed(&mut node).await.stdout).unwrap();
    assert_eq!(
        seen,
        json!({"widths": [480], "prompt": "<b>an orange cat</b>", "bobsLines": 0})
    );
    assert_eq!(files_in(&folder.path().join("published")).len(), 1);
}
