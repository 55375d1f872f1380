use std::path::Path;

use serde_json::{Value, json};
use tokio::process::{Child, Command};

use crate::support::process::{QUIET_CHROMIUM, sandbox_flag};
use crate::support::process::{example, files_in, serve, signal, succeed, with_models_at};
use crate::support::root;

async fn start(data: &Path) -> (Child, String) {
    serve(example("chat").arg("--data").arg(data)).await
}

async fn send(url: &str, user: &str, request: Value) -> (u16, String) {
    let post = reqwest::Client::new()
        .post(format!("{url}chat/{user}"))
        .header("content-type", "application/json");
    let response = post.body(request.to_string()).send().await.unwrap();
    (response.status().as_u16(), response.text().await.unwrap())
}

async fn post(url: &str, user: &str, request: Value) -> Vec<Value> {
    let (_, text) = send(url, user, request).await;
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
    for (user, status) in [("bob", 410), ("ada", 200), ("ada", 410)] {
        assert_eq!(send(&url, user, allow.clone()).await.0, status);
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
async fn a_picture_is_served_only_to_the_user_who_has_it() {
    let folder = tempfile::tempdir().unwrap();
    let (_server, url) = start(folder.path()).await;
    post(&url, "ada", json!({"say": "a cat"})).await;
    let log = reqwest::get(format!("{url}chat/ada")).await.unwrap();
    let log: Value = serde_json::from_str(&log.text().await.unwrap()).unwrap();
    let id = log["lines"][2]["files"][0]["id"].as_str().unwrap();
    for (user, status) in [("ada", 200), ("bob", 404)] {
        let file = reqwest::get(format!("{url}chat/{user}/files/{id}"));
        assert_eq!(file.await.unwrap().status(), status);
    }
}

#[tokio::test]
#[ignore = "needs Chromium and Playwright"]
async fn the_page_keeps_its_history_its_user_and_what_was_typed_in_chromium() {
    let [folder, slow_folder] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let (_server, url) = start(folder.path()).await;
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let mut slow = with_models_at(
        example("chat"),
        &format!("http://{}", silent.local_addr().unwrap()),
    );
    let (_slow, slow_url) = serve(
        slow.args(["--model", "openai-chat/x", "--data"])
            .arg(slow_folder.path()),
    )
    .await;
    let mut node = Command::new("node");
    node.arg(root().join("tests/judges/use_chat.cjs"))
        .args([&url, &slow_url])
        .args(QUIET_CHROMIUM)
        .args(sandbox_flag().await);
    let seen: Value = serde_json::from_str(&succeed(&mut node).await.stdout).unwrap();
    let down = "The server cannot be reached. Try again.";
    assert_eq!(
        seen,
        json!({
            "picturesAfterReload": 13,
            "asksAboutTheCat": true,
            "allowIsInSight": true,
            "allowedWhileDown": [down, 1],
            "sentWhileDown": [down, "a dog"],
            "allowedTwice": ["Already decided, perhaps in another window.", 1, 0],
            "afterReload": ["bob", "a blue tree"],
            "afterGoingBack": ["ada", "<b>a tree</b>"],
            "stopIsInSight": true,
            "sentWhileBusy": ["Wait for the last answer to end.", "a dog"],
            "afterSwitchingMidAnswer": ["bob", null],
        })
    );
    let [published] = &files_in(&folder.path().join("published"))[..] else {
        panic!()
    };
    let cat = post(&url, "bob", json!({"say": "a cat"})).await;
    assert_eq!(
        tool_sdk::Image::from_path(published)
            .unwrap()
            .data()
            .base64(),
        cat[2]["content"][0]["data"]
    );
}
