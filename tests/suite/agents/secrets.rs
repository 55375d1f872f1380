//! A secret goes only where it was meant to go.

use serde_json::{Value, json};
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{
    Agent, Blob, Capabilities, Describer, Error, ErrorKind, Hook, Json, McpClient, McpServer,
    Model, ModelRequest, Prompt, Provider, Resource, Runtime, ToolContext, ToolError, ToolResponse,
    Wire, tool, tool_fn,
};

use crate::support::fake::{self, say};
use crate::support::mcp::{Raw, foreign_sending, through};
use crate::support::pictures::numbered;
use crate::support::process::is_in_environment;
use crate::support::server::Answer;
use crate::support::{assert_has, assert_lacks, call, call_text, definition, returning, text_in};

struct Redacts;

impl Hook for Redacts {
    fn redact(&self, text: &str) -> Option<String> {
        Some(text.replace("hunter2", "[redacted]"))
    }
}

/// Fetches the weather.
#[tool]
async fn weather() -> Result<String, ToolError> {
    let url = "http://127.0.0.1:1/v1/now?city=Oslo&api_key=hunter2";
    Ok(reqwest::get(url).await?.text().await?)
}

fn refusing() -> ScriptedModel {
    let words = "vertex/gemini-9 failed: the project acme-prod-42 is out of credit";
    ScriptedModel::new().fail(Error::new(ErrorKind::Quota, words))
}

async fn served(agent: Agent) -> Value {
    let mut raw = Raw::open(McpServer::new(agent.to_runtime().unwrap()), "2025-06-18").await;
    let request = json!({"name": "send_message", "arguments": {"message": "Go."}});
    raw.ask("tools/call", request).await
}

#[tokio::test]
async fn a_server_that_is_started_gets_only_the_usual_variables_and_those_named() {
    if !is_in_environment(&[("OPENAI_API_KEY", "hunter2"), ("HOME", "/home/ada")]).await {
        return;
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    let command = ["sh", "-c", r#"env > "$0""#, file.path().to_str().unwrap()];
    let _ = McpClient::command(command)
        .env("NAMED", "yes")
        .connect()
        .await;
    let passed = std::fs::read_to_string(file.path()).unwrap();
    for wanted in ["HOME=/home/ada", "PATH=", "NAMED=yes"] {
        assert_has(&passed, wanted);
    }
    assert_lacks(passed, "hunter2");
}

#[tokio::test]
async fn what_the_environment_holds_goes_to_no_address_that_only_a_builder_names() {
    let variables = [
        ("ANTHROPIC_API_KEY", "hunter2"),
        ("ANTHROPIC_CUSTOM_HEADERS", "x-gateway: hunter2"),
        ("OPENAI_API_KEY", "hunter2"),
        ("OPENAI_ORG_ID", "hunter2"),
        ("GOOGLE_API_KEY", "hunter2"),
        ("OLLAMA_API_KEY", "hunter2"),
        ("AZURE_OPENAI_API_KEY", "hunter2"),
        ("AWS_BEARER_TOKEN_BEDROCK", "hunter2"),
        ("CLOUDSDK_AUTH_ACCESS_TOKEN", "hunter2"),
    ];
    if !is_in_environment(&variables).await {
        return;
    }
    for model in fake::MODELS.into_iter().chain(fake::CLOUD_MODELS) {
        let server = fake::model([say("Hi.")]).await;
        let provider = Provider::builder(Wire::new(model).unwrap()).project("shop");
        let provider = provider.base_url(&server.url).build().unwrap();
        let request = ModelRequest::new(&[Prompt::from("Hello?").into()]);
        provider.complete(&request).await.unwrap();
        assert_lacks(format!("{model} {:?}", server.requests()), "hunter2");
    }
}

#[tokio::test]
async fn no_query_or_password_of_a_url_leaves_in_an_error() {
    let result = call(Weather, json!({})).await;
    assert_has(result.response().text(), "http://127.0.0.1:1/v1/now");
    assert_lacks(format!("{result:?} {:?}", result.error()), "hunter2");

    for (message, told) in [
        (
            "postgres://ada:hunter2@db:5432/shop refused",
            "postgres://[hidden]@db:5432/shop refused",
        ),
        (
            "redis://:p@ss@cache is down",
            "redis://[hidden]@cache is down",
        ),
        (
            "GET (https://a.test/x?hunter2) failed",
            "GET (https://a.test/x?[hidden]) failed",
        ),
        (
            "retries exceeded with url: /v1?key=hunter2",
            "retries exceeded with url: /v1?[hidden]",
        ),
        (
            r#"{"a":"https://a.test?k=1","b":"https://b.test#t=2"}"#,
            r#"{"a":"https://a.test?[hidden]","b":"https://b.test#[hidden]"}"#,
        ),
        (
            "GET https://a.test/s?q=New York&key=hunter2 failed",
            "GET https://a.test/s?[hidden] York&[hidden] failed",
        ),
        ("a.test/v1?key=hunter2", "a.test/v1?[hidden]"),
        ("url=/v1?key=hunter2", "url=/v1?[hidden]"),
        (
            r"https:\/\/u:hunter2@a.test\/v1?key=hunter2",
            r"https:\/\/[hidden]@a.test\/v1?[hidden]",
        ),
        (
            "['https://a/x','https://u:hunter2@b/']",
            "['https://a/x','https://[hidden]@b/']",
        ),
        (
            "Did you mean https://a.test/@ada? Is x?y=1",
            "Did you mean https://a.test/@ada? Is x?y=1",
        ),
    ] {
        assert_eq!(ToolError::from(message).to_response().text(), told);
    }

    let failure = json!({"isError": true, "content": [{"type": "text", "text": "401 for https://a.test/x?key=hunter2"}, {"type": "resource_link", "uri": "logs://run?id=5", "name": "log"}]});
    let foreign = foreign_sending(failure, |message| Answer::json(200, message)).await;
    let result = call_text(
        &through(McpClient::url(&foreign.url)).await,
        "docs_create",
        "{}",
    )
    .await;
    let parts = result.response().parts();
    assert_eq!(parts[0].text(), Some("401 for https://a.test/x?[hidden]"));
    assert_has(parts[1].content(), "logs://run?id=5");
}

#[tokio::test]
async fn a_providers_words_reach_neither_a_client_nor_another_model() {
    let answer = served(Agent::builder(refusing()).build().unwrap()).await;
    assert_has(&answer, "quota");

    let lead = ScriptedModel::new()
        .call("agent", json!({"message": "Go."}))
        .say("Sorry.");
    let agent = Agent::builder(lead.clone()).tool(Agent::builder(refusing()).build().unwrap());
    agent.build().unwrap().run("Go.").await.unwrap();

    let blind = ScriptedModel::new()
        .with_capabilities(Capabilities::default().with_vision(false))
        .say("Sorry.");
    let agent = Agent::builder(blind.clone()).converter(Describer::new(refusing()));
    agent
        .build()
        .unwrap()
        .run(Prompt::from(numbered(1)))
        .await
        .unwrap();

    let read = |model: ScriptedModel| text_in(model.requests().last().unwrap().messages());
    for text in [answer.to_string(), read(lead), read(blind)] {
        assert_lacks(&text, "acme-prod-42");
        assert_lacks(&text, "gemini-9");
    }
}

#[tokio::test]
async fn a_fatal_error_leaves_as_the_hooks_have_reviewed_it() {
    let login = tool_fn(definition("login"), async |_, _| {
        Err::<(), _>(ToolError::from("hunter2 was refused").fatal())
    });
    let agent = Agent::builder(ScriptedModel::new().call("login", json!({})));
    let answer = served(agent.tool(login).hook(Redacts).build().unwrap()).await;
    assert_has(&answer, "[redacted] was refused");
    assert_lacks(&answer, "hunter2");
}

#[tokio::test]
async fn redacting_covers_all_text_that_a_model_gets_from_a_tool() {
    let pdf =
        crate::support::files::drawn([crate::support::files::text_at(20, 150, "It is hunter2.")]);
    let responses: [ToolResponse; 5] = [
        Resource::from_text("file:///a.env", "It is hunter2.").into(),
        Resource::from_bytes("file:///a.env", b"It is hunter2.".to_vec()).into(),
        Resource::link("https://a.test/hunter2", "hunter2").into(),
        pdf.into(),
        numbered(1).into(),
    ];
    for response in responses {
        let model =
            ScriptedModel::new().with_capabilities(Capabilities::default().with_vision(false));
        let model = model.call("read", json!({})).say("Done.");
        let agent = Agent::builder(model.clone())
            .tool(returning("read", response))
            .converter(Describer::new(
                ScriptedModel::new().say("It shows hunter2."),
            ))
            .hook(Redacts);
        agent.build().unwrap().run("Go.").await.unwrap();
        let read = text_in(model.requests()[1].messages());
        assert_has(&read, "[redacted]");
        assert_lacks(&read, "hunter2");
    }
}

struct Replaces(&'static str);

impl Hook for Replaces {
    fn redact(&self, text: &str) -> Option<String> {
        Some(text.replace(self.0, "[redacted]"))
    }
}

/// Gives the account.
#[tool]
async fn account() -> Json<Value> {
    Json(json!({"password": "hunter2", "phrase": "say \"swordfish\""}))
}

#[tokio::test]
async fn what_is_redacted_in_one_form_of_a_value_is_left_in_no_other() {
    for (pattern, secret) in [
        (r#""password":"hunter2""#, "hunter2"),
        ("say \"swordfish\"", "swordfish"),
    ] {
        let runtime = Runtime::builder().tool(Account).hook(Replaces(pattern));
        let result = call_text(&runtime.build().unwrap(), "account", "{}").await;
        assert_has(result.response().text(), "[redacted]");
        assert_lacks(
            format!(
                "{} {:?}",
                result.response().text(),
                result.response().structured()
            ),
            secret,
        );
    }
}

/// Stores the log.
#[tool]
async fn store_log(cx: &ToolContext) -> Result<String, ToolError> {
    let id = cx.store("It is hunter2.".to_owned()).await?;
    Ok(cx.load(id).await?.base64().to_owned())
}

#[tokio::test]
async fn a_text_is_redacted_before_it_is_stored() {
    let runtime = Runtime::builder().tool(StoreLog).hook(Redacts);
    let result = call_text(&runtime.build().unwrap(), "store_log", "{}").await;
    assert_eq!(
        result.response().text(),
        Blob::from("It is [redacted].".to_owned()).base64()
    );
}

#[tokio::test]
async fn a_result_whose_redaction_panics_loses_all_its_content() {
    struct Panics;

    impl Hook for Panics {
        fn redact(&self, _: &str) -> Option<String> {
            panic!("no rule")
        }
    }

    let runtime = Runtime::builder().tool(returning(
        "read",
        ToolResponse::builder()
            .text("A text.")
            .image(numbered(1))
            .build(),
    ));
    let result = call_text(&runtime.hook(Panics).build().unwrap(), "read", "{}").await;
    assert!(
        result
            .response()
            .parts()
            .iter()
            .all(|part| part.image().is_none())
    );
}
