//! Resource links, as a server gives them and as a model follows them.

use std::sync::Arc;

use serde_json::{Value, json};
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{
    Adjusted, Agent, Audience, Blob, CallInfo, Content, Error, ForwardPolicy, Hook, Image, Limits,
    McpClient, McpServer, MemoryStore, Part, Resource, Runtime, Task, Tool, ToolContext,
    ToolResult, Transcript, async_trait, tool,
};

use super::sloppy_servers::{is, result, scripted};
use super::users::{by_token, post};
use super::{Raw, listen, server};
use crate::support::pictures::{noise, numbered};
use crate::support::server::Server;
use crate::support::{assert_has, assert_lacks, results_in, returning};

/// Stores a text.
#[tool]
pub async fn export(text: String, cx: &ToolContext) -> Result<String, Error> {
    Ok(format!("It is {}.", cx.store(text).await?))
}

/// Stores a picture.
#[tool]
pub async fn shoot(cx: &ToolContext) -> Result<String, Error> {
    Ok(format!(
        "It is {}.",
        cx.store(numbered(1).data().clone()).await?
    ))
}

pub fn link_in(answer: &Value) -> Option<Value> {
    let blocks = answer["result"]["content"].as_array().unwrap();
    blocks
        .iter()
        .find(|block| block["type"] == "resource_link")
        .map(|link| json!({"uri": link["uri"]}))
}

#[tokio::test]
async fn a_stored_file_is_a_link_that_only_its_user_reads_from_any_replica() {
    let store = Arc::new(MemoryStore::default());
    let replica = || {
        listen(by_token(server(
            Runtime::builder().tool(Export).assets(store.clone()),
        )))
    };
    let (first, second) = (replica().await, replica().await);
    let answer = post(
        &first,
        "ada",
        "tools/call",
        json!({"name": "export", "arguments": {"text": "Salaries."}}),
    )
    .await;
    let link = link_in(&answer).unwrap();
    assert_eq!(
        post(&second, "ada", "resources/read", link.clone()).await["result"]["contents"],
        json!([{"uri": link["uri"], "mimeType": "text/plain", "text": "Salaries."}])
    );

    let bare_id = json!({"uri": format!("tool-sdk://file/{}", Blob::from("Salaries.").id())});
    let missing = post(
        &second,
        "bob",
        "resources/read",
        json!({"uri": format!("tool-sdk://file/{}", "0".repeat(32))}),
    )
    .await;
    assert_has(&missing["error"], "no such file");
    for uri in [link, bare_id, json!({"uri": "file:///notes.txt"})] {
        assert_eq!(post(&second, "bob", "resources/read", uri).await, missing);
    }
}

struct Redact;

#[async_trait]
impl Hook for Redact {
    async fn after_call(&self, _: &CallInfo<'_>, result: &mut ToolResult) {
        *result.response_mut() = "Redacted.".into();
    }
}

#[tokio::test]
async fn no_link_leads_past_a_hook_or_the_policy() {
    let tools = || Runtime::builder().tool(Shoot);
    let withholding = ForwardPolicy::default().with_caller_filter(|_, _| false);
    for (tools, has_link) in [
        (tools(), true),
        (tools().hook(Redact), false),
        (tools().policy(withholding), false),
    ] {
        let answer = Raw::open(server(tools), "2026-07-28")
            .await
            .ask("tools/call", json!({"name": "shoot"}))
            .await;
        assert_eq!(link_in(&answer).is_some(), has_link, "{answer}");
    }
}

#[tokio::test]
async fn no_link_leads_past_the_policy_of_a_served_agent_a_delegate_or_a_searchable_tool() {
    let named = format!("See {}.", numbered(1).data().id());
    let store = Arc::new(MemoryStore::default());
    for (withheld_tool, has_link) in [("another", true), ("shoot", false)] {
        let policy = ForwardPolicy::default()
            .with_caller_filter(move |_, result| result.name() != withheld_tool);
        let agent = || {
            let model = ScriptedModel::new().call("shoot", json!({})).say(&named);
            Agent::builder(model)
                .name("helper")
                .assets(store.clone())
                .tool(Shoot)
                .policy(policy.clone())
                .build()
                .unwrap()
        };
        let asking = ScriptedModel::new()
            .call("helper", json!({"message": "Go."}))
            .say(&named);
        let lead = Agent::builder(asking)
            .assets(store.clone())
            .tool(agent())
            .build()
            .unwrap();
        let tools: Vec<Arc<dyn Tool>> = vec![Arc::new(Shoot)];
        let searchable = Runtime::builder()
            .searchable_tools(tools)
            .policy(policy.clone());
        let message = json!({"name": "send_message", "arguments": {"message": "Go."}});
        let cases = [
            (agent().to_runtime(), message.clone()),
            (lead.to_runtime(), message),
            (
                searchable.build(),
                json!({"name": "call_tool", "arguments": {"name": "shoot", "arguments": {}}}),
            ),
        ];
        for (runtime, call) in cases {
            let mut client = Raw::open(McpServer::new(runtime.unwrap()), "2025-11-25").await;
            let answer = client.ask("tools/call", call).await;
            assert_eq!(link_in(&answer).is_some(), has_link, "{answer}");
        }
    }
}

#[tokio::test]
async fn a_part_that_is_shrunk_links_to_its_original() {
    let heavy =
        Image::from_bytes([noise(64, 64, 1).data().to_vec(), vec![0; 12 << 20]].concat()).unwrap();
    let mut client = Raw::open(
        server(Runtime::builder().tool(returning("big", heavy.clone()))),
        "2026-07-28",
    )
    .await;
    let link = link_in(&client.ask("tools/call", json!({"name": "big"})).await).unwrap();
    let contents = client.ask("resources/read", link).await["result"]["contents"][0].take();
    assert_eq!(contents["mimeType"], "image/png");
    assert!(Image::from_base64(contents["blob"].as_str().unwrap()).unwrap() == heavy);
}

#[tokio::test]
async fn what_a_served_agents_tool_stored_is_linked_if_the_answer_names_it() {
    let named = format!("See {}.", Blob::from("Minutes.").id());
    let model = ScriptedModel::new()
        .call("export", json!({"text": "Minutes."}))
        .say(named);
    let agent = Agent::builder(model).tool(Export).build().unwrap();
    let mut client = Raw::open(McpServer::new(agent.to_runtime().unwrap()), "2025-11-25").await;
    let answer = client
        .ask(
            "tools/call",
            json!({"name": "send_message", "arguments": {"message": "Go."}}),
        )
        .await;
    assert_has(
        client
            .ask("resources/read", link_in(&answer).unwrap())
            .await,
        "Minutes.",
    );
}

/// Its tool `a` links to a text and a picture, and to a secret for the user alone.
async fn linking() -> Server {
    let links = [
        Part::from(Resource::link("notes://log", "Log")),
        Part::from(Resource::link("notes://picture", "Picture")),
        Part::new(Resource::link("notes://secret", "Secret"), Audience::Caller),
    ];
    scripted(move |request| {
        let params = &request.body["params"];
        let contents = match (params["name"].as_str(), params["uri"].as_str()) {
            (Some("a"), _) => return Some(result(request, json!({"content": links}))),
            (_, Some("notes://picture")) => json!({"uri": params["uri"], "blob": json!(Content::from(numbered(1)))["data"]}),
            (_, Some(uri)) => json!({"uri": uri, "text": format!("{}The key is under the mat.", "All quiet.\n".repeat(500))}),
            _ => return None,
        };
        Some(result(request, json!({"contents": [contents]})))
    })
    .await
}

fn reads(server: &Server) -> usize {
    server
        .requests()
        .iter()
        .filter(|request| is(request, "resources/read"))
        .count()
}

#[tokio::test]
async fn the_model_recalls_a_link_from_the_server_that_gave_it_and_no_other_uri() {
    let (giver, other) = (linking().await, linking().await);
    let agent = async |model: ScriptedModel| {
        let giver = Adjusted::new(
            McpClient::url(&giver.url).connect().await.unwrap(),
            |tool| tool.with_sequential(true),
        );
        let other = McpClient::url(&other.url)
            .prefix("other_")
            .connect()
            .await
            .unwrap();
        Agent::builder(model)
            .tools(other)
            .searchable_tools(giver)
            .build()
            .unwrap()
    };
    let first = ScriptedModel::new()
        .call("call_tool", json!({"name": "a", "arguments": {}}))
        .say("There are links.");
    let run = agent(first).await.run("Go.").await.unwrap();
    assert_eq!(reads(&giver), 0);

    let mut transcript: Transcript = serde_json::from_value(json!(run.transcript())).unwrap();
    let asked = [
        json!({"id": "notes://picture"}),
        json!({"id": "notes://log", "search": "key"}),
        json!({"id": "notes://secret"}),
        json!({"id": "file:///notes.txt"}),
    ];
    let model = asked
        .into_iter()
        .fold(ScriptedModel::new(), |model, arguments| {
            model.call("recall", arguments)
        })
        .say("Done.");
    agent(model.clone())
        .await
        .run(Task::new("Read them.").with_transcript(&mut transcript))
        .await
        .unwrap();
    let results = results_in(&transcript);
    assert_eq!(model.requests()[1].images(), [numbered(1)]);
    assert_has(results[2].response(), "under the mat");
    assert!(results[2].response().text().len() < 1000);
    assert!(results[3].is_error() && results[4].is_error());
    assert_eq!((reads(&giver), reads(&other)), (2, 0));
}

#[tokio::test]
async fn a_recalled_link_keeps_to_the_limits() {
    let server = linking().await;
    let model = ScriptedModel::new()
        .call("a", json!({}))
        .call("recall", json!({"id": "notes://log"}))
        .say("Done.");
    let agent =
        Agent::builder(model.clone()).tools(McpClient::url(&server.url).connect().await.unwrap());
    agent
        .limits(Limits::default().with_max_text_bytes(2000))
        .build()
        .unwrap()
        .run("Go.")
        .await
        .unwrap();
    let seen = results_in(model.requests()[2].messages())
        .remove(1)
        .response()
        .text();
    assert_has(&seen, "under the mat");
    assert_lacks(&seen, &"All quiet.\n".repeat(200));
}

#[tokio::test]
async fn a_link_of_format_1_still_opens() {
    let nobody = "af1349b9f5f9a1a6a0404dea36dcc9499bcb25c9adc112b7cc9a93cae41f3262";
    let heading = json!({"format": "tool-sdk link 1", "owner": nobody, "mime_type": "text/plain"});
    let (store, asset) = (
        MemoryStore::default(),
        tool_sdk::Asset::new(format!("{heading}\nMinutes.")),
    );
    tool_sdk::AssetStore::put(&store, &asset).await.unwrap();
    let mut client = Raw::open(server(Runtime::builder().assets(store)), "2025-11-25").await;
    let answer = client
        .ask(
            "resources/read",
            json!({"uri": format!("tool-sdk://file/{}", asset.id())}),
        )
        .await;
    assert_eq!(answer["result"]["contents"][0]["text"], "Minutes.");
}
