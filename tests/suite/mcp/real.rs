//! Real servers and clients. `source .ci/install` provides them.

use std::process::Stdio;

use axum::extract::Request;
use axum::middleware::map_request;
use serde_json::{Value, json};
use tokio::process::Command;
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{Agent, Image, McpClient, Reply, Runtime, Task, ToolCall, Wire};

use super::links::{Export, Shoot, link_in};
use super::users::{mount, post};
use super::{listen, through};
use crate::support::process::{QUIET_CHROMIUM, nginx, sandbox_flag};
use crate::support::process::{example, free_port, python, serve, succeed};
use crate::support::seaweed::seaweed;
use crate::support::server::{Answer, Server};
use crate::support::{assert_has, call_text, eventually, finishes, results_in, root};

#[tokio::test]
#[ignore = "needs Python's mcp 1.6.0"]
async fn a_server_on_pythons_mcp_1_6_works_on_stdio_and_on_its_event_stream() {
    let script = root().join("tests/judges/old_server.py");
    let port = free_port();
    let mut command = Command::new("python-with-old-mcp");
    command
        .arg(&script)
        .arg(port.to_string())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    let _server = command.kill_on_drop(true).spawn().unwrap();
    eventually("the server", || {
        std::net::TcpStream::connect(("127.0.0.1", port)).is_ok()
    })
    .await;
    for client in [
        McpClient::command(["python-with-old-mcp".into(), script]),
        McpClient::url(format!("http://127.0.0.1:{port}/sse")),
    ] {
        assert_eq!(
            call_text(&through(client).await, "add", r#"{"a": 2, "b": 3}"#)
                .await
                .response()
                .text(),
            "5"
        );
    }
}

#[tokio::test]
#[ignore = "needs MCP's TypeScript SDK"]
async fn half_an_emoji_from_a_node_server_costs_one_character() {
    let picture = root().join("docs/images/cat.png");
    let client = McpClient::command([
        "node".into(),
        root().join("tests/judges/slicing_server.cjs"),
        picture.clone(),
    ]);
    let result = finishes(call_text(&through(client).await, "look", "")).await;
    assert_eq!(result.response().text(), "Sunny \u{FFFD}");
    assert_eq!(
        result.response().images(),
        [Image::from_path(picture).unwrap()]
    );
}

#[tokio::test]
#[ignore = "needs MCP's reference server"]
async fn the_model_recalls_a_link_of_the_reference_server() {
    let client = McpClient::command(["mcp-server-everything", "stdio"])
        .connect()
        .await
        .unwrap();
    assert!(client.instructions().is_some());
    let model = ScriptedModel::new()
        .call("get-resource-links", json!({"count": 2}))
        .call("recall", json!({"id": "demo://resource/dynamic/text/2"}))
        .say("Done.");
    Agent::builder(model.clone())
        .tools(client)
        .build()
        .unwrap()
        .run("Go.")
        .await
        .unwrap();
    assert_has(
        results_in(model.requests()[2].messages())[1]
            .response()
            .text(),
        "This is a plaintext resource",
    );
}

#[tokio::test]
#[ignore = "needs nginx, SeaweedFS and the Python MCP client"]
async fn two_users_behind_nginx_see_their_own_tools_and_reach_only_their_own_files() {
    let s3 = seaweed().await;
    let endpoint = format!("http://127.0.0.1:{}", s3.port);
    let replica = async || serve(example("shared_server").env("S3_ENDPOINT", &endpoint)).await;
    let replicas = [replica().await, replica().await];
    let servers = replicas
        .each_ref()
        .map(|(_, url)| format!("server {};", url.split('/').nth(2).unwrap()));
    let proxy = "location / { proxy_pass http://replicas; proxy_set_header Host $http_host; proxy_buffering off; }";
    let (_nginx, _folder, port) = nginx(
        &format!("upstream replicas {{ {} }}", servers.concat()),
        proxy,
    )
    .await;

    let output =
        succeed(python("judges/two_users.py").arg(format!("http://127.0.0.1:{port}/mcp"))).await;
    let refused = [
        "It cannot be loaded: none of your files has t",
        "There is no such file of yours",
    ];
    let own = |name: &str| {
        json!([
            "1500000",
            format!("1500000 of All about {name}."),
            format!("Bytes 0 to 14 of 1500000 (to read on, give offset 14):\nAll about {name}.")
        ])
    };
    assert_eq!(
        serde_json::from_str::<Value>(&output.stdout).unwrap(),
        json!({
            "ada": {"tools": ["export", "length", "refund", "recall"], "ada": own("ada"), "bob": refused},
            "bob": {"tools": ["export", "length", "recall"], "ada": refused, "bob": own("bob")},
        })
    );
}

/// The suite asks for URIs of its own, so a middleware puts our links in their place.
#[tokio::test]
#[ignore = "needs MCP's conformance suite"]
async fn the_conformance_suite_reads_our_links() {
    let runtime = Runtime::builder().tool(Export).tool(Shoot).build().unwrap();
    let direct = listen(tool_sdk::McpServer::new(runtime.clone())).await;
    for (kind, call) in [
        (
            "text",
            json!({"name": "export", "arguments": {"text": "Static."}}),
        ),
        ("binary", json!({"name": "shoot"})),
    ] {
        let link =
            link_in(&post(&direct, "", "tools/call", call).await).unwrap()["uri"].to_string();
        let rename = move |request: Request| {
            let link = link.clone();
            async move {
                let (head, body) = request.into_parts();
                let body =
                    String::from_utf8(axum::body::to_bytes(body, usize::MAX).await.unwrap().into())
                        .unwrap();
                Request::from_parts(
                    head,
                    body.replace(&format!("\"test://static-{kind}\""), &link)
                        .into(),
                )
            }
        };
        let service = tool_sdk::McpServer::new(runtime.clone())
            .into_service()
            .unwrap();
        let url = mount(
            axum::Router::new()
                .fallback_service(service)
                .layer(map_request(rename)),
        )
        .await;
        let folder = tempfile::tempdir().unwrap();
        let scenario = format!("resources-read-{kind}");
        let mut suite = Command::new("conformance");
        let output = succeed(suite.current_dir(&folder).args([
            "server",
            "--url",
            &url,
            "--scenario",
            &scenario,
        ]))
        .await;
        assert_has(output.stdout, "1/1, 0 failed");
    }
}

#[tokio::test]
#[ignore = "needs Playwright's MCP server and Chromium"]
async fn playwright_navigates_in_order_and_a_click_on_what_claude_saw_lands() {
    let button = "<a href='/hit' style='position: absolute; left: 2200px; top: 1200px; width: 30px; height: 30px; background: red'></a>";
    let site = Server::start(move |request| {
        Answer::new(
            200,
            "text/html",
            if request.path == "/last" {
                button
            } else {
                "Nothing."
            },
        )
    })
    .await;
    let folder = tempfile::tempdir().unwrap();
    let config =
        json!({"browser": {"browserName": "chromium", "launchOptions": {"args": QUIET_CHROMIUM}}});
    std::fs::write(folder.path().join("browser.json"), config.to_string()).unwrap();
    let chromium = succeed(Command::new("which").arg("chromium")).await.stdout;
    let flags = "playwright-mcp --config browser.json --headless --isolated --caps vision --viewport-size 2560x1440 --timeout-action 60000";
    let command = flags
        .split(' ')
        .chain([
            "--executable-path",
            chromium.trim(),
            "--allowed-origins",
            &site.url,
        ])
        .chain(sandbox_flag().await);
    let browser = McpClient::command(command)
        .current_dir(folder.path())
        .connect()
        .await
        .unwrap();
    let agent = |model: ScriptedModel| {
        let claude = Wire::new("anthropic/claude-sonnet-5-6")
            .unwrap()
            .capabilities();
        Agent::builder(model.with_capabilities(claude))
            .tools(browser.clone())
            .build()
            .unwrap()
    };

    let go_to = |page: &str| {
        ToolCall::new(
            page,
            "browser_navigate",
            json!({"url": format!("{}/{page}", site.url)}).to_string(),
        )
    };
    let model = ScriptedModel::new()
        .reply(
            Reply::default()
                .with_call(go_to("first"))
                .with_call(go_to("last")),
        )
        .call(
            "browser_take_screenshot",
            json!({"type": "png", "scale": "css"}),
        )
        .say("I see it.");
    let mut transcript = agent(model.clone())
        .run("Look.")
        .await
        .unwrap()
        .transcript()
        .clone();
    let seen = image::load_from_memory(model.requests()[2].images()[0].data())
        .unwrap()
        .to_rgb8();
    let (x, y, _) = seen
        .enumerate_pixels()
        .find(|(.., pixel)| pixel[0] > 200 && pixel[1] < 50)
        .unwrap();

    let model = ScriptedModel::new()
        .call("browser_mouse_click_xy", json!({"x": x + 5, "y": y + 5}))
        .say("Clicked.");
    agent(model)
        .run(Task::new("Click it.").with_transcript(&mut transcript))
        .await
        .unwrap();
    assert!(
        results_in(&transcript)
            .iter()
            .all(|result| !result.is_error())
    );
    let pages = || {
        site.requests()
            .into_iter()
            .map(|request| request.path)
            .filter(|path| path != "/favicon.ico")
    };
    eventually("the click", || pages().eq(["/first", "/last", "/hit"])).await;
    browser.close().await;
}
