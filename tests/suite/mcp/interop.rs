//! Against programs that nobody here wrote. `source .ci/install` provides them.

use serde_json::{Value, json};
use tokio::process::Command;
use tool_sdk::{Image, McpClient, Runtime, ToolResponse};

use crate::support::process::{QUIET_CHROMIUM, nginx, sandbox_flag};
use crate::support::process::{
    example, example_path, files_in, python, serve, signal, succeed, with_models_at,
};
use crate::support::server::{Answer, Server};
use crate::support::{assert_has, call_text, fake};

#[tokio::test]
#[ignore = "needs Playwright's MCP server, Chromium and the Python MCP client"]
async fn a_browsers_screenshot_climbs_two_agents_to_the_python_client() {
    let page = Server::start(|_| {
        Answer::new(
            200,
            "text/html",
            "<body style='background: teal'><h1>Harbour</h1>",
        )
    })
    .await;
    let chromium = succeed(Command::new("which").arg("chromium")).await.stdout;
    for is_http in [false, true] {
        let folder = tempfile::tempdir().unwrap();
        let models = fake::model([
            fake::calls([("scout", json!({"message": "Photograph the page."}))]),
            fake::calls([("browser_navigate", json!({"url": page.url}))]),
            fake::calls([(
                "browser_take_screenshot",
                json!({"type": "png", "scale": "css"}),
            )]),
            fake::say("The scout is done."),
            fake::say("The lead is done."),
        ])
        .await;
        let browser = json!({"browser": {"browserName": "chromium", "launchOptions": {"args": QUIET_CHROMIUM}}});
        std::fs::write(folder.path().join("browser.json"), browser.to_string()).unwrap();
        let mut command = vec![
            "playwright-mcp",
            "--config",
            "browser.json",
            "--headless",
            "--isolated",
            "--executable-path",
            chromium.trim(),
        ];
        command.extend(
            [
                "--allowed-origins",
                &page.url,
                "--output-dir",
                "shots",
                "--timeout-action",
                "60000",
            ]
            .into_iter()
            .chain(sandbox_flag().await),
        );
        let sample =
            std::fs::read_to_string(crate::support::root().join("examples/agents.yaml")).unwrap();
        std::fs::write(
            folder.path().join("agents.yaml"),
            sample.replace("[playwright-mcp, --headless]", &json!(command).to_string()),
        )
        .unwrap();

        let mut client = with_models_at(python("judges/call_tool.py"), &models.url);
        client
            .current_dir(&folder)
            .args(["send_message", r#"{"message": "Show me the page."}"#]);
        let output = if is_http {
            let (mut team, url) = serve(
                with_models_at(example("team"), &models.url)
                    .current_dir(&folder)
                    .arg("agents.yaml"),
            )
            .await;
            let output = succeed(client.arg(&url)).await;
            let metrics = reqwest::get(url.replace("/mcp", "/metrics"))
                .await
                .unwrap()
                .text()
                .await
                .unwrap();
            for counter in [
                r#"result_images_total{agent="scout"} 1"#,
                r#"result_images_total{agent="lead"} 1"#,
                r#"calls_total{tool="browser_take_screenshot",outcome="ok"} 1"#,
            ] {
                assert_has(&metrics, &format!("tool_sdk_{counter}\n"));
            }
            signal("TERM", team.id().unwrap()).await;
            assert!(team.wait().await.unwrap().success());
            output
        } else {
            succeed(
                client
                    .arg(example_path("team"))
                    .args(["agents.yaml", "--report", "run.html"]),
            )
            .await
        };

        let saved = files_in(&folder.path().join("shots"))
            .into_iter()
            .find_map(|path| Image::from_path(path).ok())
            .unwrap();
        let received: ToolResponse = serde_json::from_str(&output.stdout).unwrap();
        assert!(received.text().starts_with("The lead is done."));
        assert_eq!(received.images(), std::slice::from_ref(&saved));
        let bodies = models.bodies();
        assert!(
            bodies[3..]
                .iter()
                .all(|body| fake::images(body) == [saved.clone()])
        );
        assert_eq!(folder.path().join("run.html").exists(), !is_http);
        crate::support::process::check("openai", &bodies[1..4]).await;
    }
}

#[tokio::test]
#[ignore = "needs MCP's conformance suite"]
async fn the_conformance_suite_passes() {
    let (_server, url) = serve(example("fixture_server").arg("serve")).await;
    let calls = [
        "simple-text",
        "image",
        "audio",
        "embedded-resource",
        "mixed-content",
        "error",
        "with-progress",
    ]
    .map(|name| format!("tools-call-{name}"));
    let folder = tempfile::tempdir().unwrap();
    for scenario in [
        "server-initialize",
        "ping",
        "tools-list",
        "resources-list",
        "dns-rebinding-protection",
    ]
    .into_iter()
    .chain(calls.iter().map(String::as_str))
    {
        let output = succeed(Command::new("conformance").current_dir(&folder).args([
            "server",
            "--url",
            &url,
            "--scenario",
            scenario,
        ]))
        .await;
        assert_has(output.stdout, " 0 failed");
    }
}

#[tokio::test]
#[ignore = "needs the Python MCP client"]
async fn the_python_client_accepts_structured_content_that_is_not_an_object() {
    let output = succeed(
        python("judges/call_tool.py")
            .args(["count_to", r#"{"n": "2"}"#])
            .arg(example_path("fixture_server"))
            .arg("serve"),
    )
    .await;
    assert_eq!(
        serde_json::from_str::<Value>(&output.stdout).unwrap()["structuredContent"],
        json!({"result": [1, 2]})
    );
}

#[tokio::test]
#[ignore = "needs MCP's reference server"]
async fn the_reference_servers_tools_register_and_return_their_image() {
    let client = McpClient::command(["mcp-server-everything", "stdio"])
        .connect()
        .await
        .unwrap();
    let runtime = Runtime::builder().tools(client).build().unwrap();
    assert_has(
        call_text(&runtime, "get-tiny-image", "").await.response(),
        "[image: image/png, 20x20, 4 KB]",
    );
}

#[tokio::test]
#[ignore = "needs nginx and the Python MCP client"]
async fn two_replicas_behind_nginx_serve_fifty_clients() {
    let replicas = [
        serve(example("fixture_server").arg("serve")).await,
        serve(example("fixture_server").arg("serve")).await,
    ];
    let upstreams: String = replicas
        .iter()
        .map(|(_, url)| {
            format!(
                "server {};",
                url.trim_start_matches("http://").trim_end_matches("/mcp")
            )
        })
        .collect();
    let proxy = "location / { proxy_pass http://replicas; proxy_set_header Host $http_host; proxy_buffering off; }";
    let (_nginx, _folder, port) =
        nginx(&format!("upstream replicas {{ {upstreams} }}"), proxy).await;

    let output =
        succeed(python("judges/many_clients.py").arg(format!("http://127.0.0.1:{port}/mcp"))).await;
    let mut pids = replicas.each_ref().map(|(child, _)| child.id().unwrap());
    pids.sort_unstable();
    assert_eq!(
        serde_json::from_str::<Value>(&output.stdout).unwrap(),
        json!({"correct": 200, "replicas": pids})
    );
}

#[tokio::test]
#[ignore = "needs nginx"]
async fn a_run_learns_the_megabyte_that_nginx_takes_by_default() {
    use crate::support::endpoint::{Endpoint, each};
    use crate::support::pictures::noise;
    for side in [240, 1000] {
        let endpoint = Endpoint::new("openai-chat/x", [], each("shot", 1..=8));
        let server = endpoint.serve().await;
        let (_nginx, _folder, port) =
            nginx("", &format!("location / {{ proxy_pass {}; }}", server.url)).await;
        let model = server
            .builder(tool_sdk::Wire::new("openai-chat/x").unwrap())
            .base_url(format!("http://127.0.0.1:{port}"));
        let shot = crate::support::making("shot", move |n| noise(side, side, n.into()));
        let agent = tool_sdk::Agent::builder(model.build().unwrap())
            .tool(shot)
            .build()
            .unwrap();
        let run = agent.run("Go.").await.unwrap();
        assert!(
            endpoint.turns()[1..]
                .iter()
                .all(|turn| !turn.images().is_empty())
        );
        assert_eq!(run.model_deliveries()[7].sent().len(), 1);
    }
}
