//! One server for many users.

use axum::middleware::map_request;
use serde_json::json;
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{
    Agent, CallStatus, Error, ErrorKind, Limits, McpClient, McpServer, McpUser, Runtime,
    ToolContext, tool,
};

use super::{Raw, listen, names, server, status, through};
use crate::support::pictures::numbered;
use crate::support::tools::Measure;
use crate::support::{assert_has, assert_lacks, call_text, camera, returning};

#[derive(Clone)]
struct User(String);

/// Says who is signed in.
#[tool]
fn who(cx: &ToolContext) -> Option<String> {
    cx.get::<User>().map(|user| user.0.clone())
}

/// The token is the user's name, and only Ada may refund.
pub fn by_token(server: McpServer) -> McpServer {
    server.with_authenticator(|request, cx| async move {
        let name = match request.bearer_token() {
            None => return Err(Error::new(ErrorKind::Auth, "sign in")),
            Some("banned") => return Err(Error::new(ErrorKind::Auth, "go away").with_status(403)),
            Some("greedy") => return Err(Error::new(ErrorKind::RateLimit, "slow down")),
            Some("unlucky") => return Err(Error::new(ErrorKind::Io, "db.internal is down")),
            Some("cursed") => panic!("db.internal is down"),
            Some(name) => name.to_owned(),
        };
        let may_refund = name == "ada";
        let cx = cx.with_tool_filter(move |tool| may_refund || tool.name() != "refund");
        Ok(McpUser::new(name.clone(), cx.with_value(User(name))))
    })
}

fn shop() -> McpServer {
    server(
        Runtime::builder()
            .tool(Who)
            .tool(returning("refund", "Refunded.")),
    )
}

pub async fn post(
    url: &str,
    user: &str,
    method: &str,
    params: serde_json::Value,
) -> serde_json::Value {
    let request = reqwest::Client::new().post(url).bearer_auth(user);
    let request = request
        .header("content-type", "application/json")
        .header("mcp-protocol-version", "2025-11-25")
        .header("accept", "application/json, text/event-stream");
    let body = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
    serde_json::from_slice(
        &request
            .body(body.to_string())
            .send()
            .await
            .unwrap()
            .bytes()
            .await
            .unwrap(),
    )
    .unwrap()
}

#[tokio::test]
async fn tools_know_their_user_and_the_filter_holds_for_listing_and_calling() {
    let url = listen(by_token(shop())).await;
    for (user, tools) in [("ada", &["who", "refund"][..]), ("bob", &["who"])] {
        let runtime =
            through(McpClient::url(&url).header("Authorization", format!("Bearer {user}"))).await;
        assert_eq!(names(&runtime).await, tools);
        assert_has(call_text(&runtime, "who", "").await.response(), user);
        let answer = post(&url, user, "tools/call", json!({"name": "refund"})).await;
        assert_eq!(
            answer.to_string().contains("Refunded."),
            user == "ada",
            "{answer}"
        );
    }
}

#[tokio::test]
async fn a_refusal_has_its_status_and_a_fault_of_the_host_stays_private() {
    let url = listen(by_token(shop())).await;
    assert_eq!(status(reqwest::Client::new().post(&url), 0).await, 401);
    for (token, expected) in [
        ("banned", 403),
        ("greedy", 429),
        ("unlucky", 500),
        ("cursed", 500),
    ] {
        let response = reqwest::Client::new()
            .post(&url)
            .bearer_auth(token)
            .send()
            .await
            .unwrap();
        assert_eq!(response.status(), expected);
        assert_lacks(response.text().await.unwrap(), "db.internal");
    }
}

pub async fn mount(app: axum::Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async { axum::serve(listener, app).await });
    url
}

#[tokio::test]
async fn the_server_works_inside_an_axum_application_behind_its_middleware() {
    let service = shop().with_authenticator(|request, cx| async move {
        let user = request.extension::<User>().unwrap().clone();
        Ok(McpUser::new(user.0.clone(), cx.with_value(user)))
    });
    let sign_in = async |mut request: axum::extract::Request| {
        request.extensions_mut().insert(User("grace".into()));
        request
    };
    let app = axum::Router::new().nest_service("/api/tools", service.into_service().unwrap());
    let url = mount(app.layer(map_request(sign_in))).await + "/api/tools";
    let result = call_text(&through(McpClient::url(&url)).await, "who", "").await;
    assert_eq!(result.status(), CallStatus::Ok);
    assert_has(result.response(), "grace");
    assert_eq!(
        status(
            reqwest::Client::new()
                .post(&url)
                .header("host", "other.test"),
            0
        )
        .await,
        403
    );
}

#[tokio::test]
async fn a_client_is_told_of_the_images_that_a_served_agent_left_out() {
    let model = (1..=3).fold(ScriptedModel::new(), |model, n| {
        model.call("shot", json!({"n": n}))
    });
    let agent = Agent::builder(model.say("Done."))
        .tool(camera())
        .limits(Limits::default().with_max_result_images(1));
    let mut client = Raw::open(
        McpServer::new(agent.build().unwrap().to_runtime().unwrap()),
        "2025-11-25",
    )
    .await;
    let answer = client
        .ask(
            "tools/call",
            json!({"name": "send_message", "arguments": {"message": "Go."}}),
        )
        .await;
    assert_has(answer, "2 did not come with its answer");
}

#[tokio::test]
async fn a_server_gives_its_instructions_and_takes_the_origins_that_it_was_told_to() {
    let url = listen(
        shop()
            .with_instructions("Ask first.")
            .with_allowed_origin("https://app.test:443"),
    )
    .await;
    assert_eq!(
        McpClient::url(&url)
            .connect()
            .await
            .unwrap()
            .instructions()
            .unwrap(),
        "Ask first."
    );
    for (origin, expected) in [("https://app.test", 200), ("https://other.test", 403)] {
        assert_eq!(
            status(
                reqwest::Client::new().post(&url).header("origin", origin),
                0
            )
            .await,
            expected
        );
    }
}

#[tokio::test]
async fn a_refused_host_is_told_which_setting_would_allow_it() {
    let request = reqwest::Client::new()
        .post(listen(shop()).await)
        .header("host", "tools.test");
    let response = request
        .body(r#"{"jsonrpc": "2.0", "id": 1, "method": "ping"}"#)
        .send()
        .await
        .unwrap();
    assert_eq!(response.status(), 403);
    assert_has(response.text().await.unwrap(), "with_allowed_host");
}

#[tokio::test]
async fn a_served_id_works_for_its_user_on_every_replica_and_is_unknown_to_another() {
    let folder = tempfile::tempdir().unwrap();
    let replica = || {
        let store = tool_sdk::FolderStore::open(folder.path()).unwrap();
        listen(by_token(server(
            Runtime::builder()
                .tool(camera())
                .tool(Measure)
                .recall(true)
                .assets(store),
        )))
    };
    let (first, second) = (replica().await, replica().await);
    let call = async |url: &str, user: &str, name: &str, arguments| {
        post(
            url,
            user,
            "tools/call",
            json!({"name": name, "arguments": arguments}),
        )
        .await["result"]
            .take()
    };
    let (id, unknown) = (
        numbered(1).data().id().to_string(),
        numbered(2).data().id().to_string(),
    );
    assert_has(call(&first, "ada", "shot", json!({"n": 1})).await, &id);

    assert_has(
        call(&second, "ada", "measure", json!({"image": id})).await,
        "16x16",
    );
    assert_has(
        call(&second, "ada", "recall", json!({"id": id})).await,
        numbered(1).data().base64(),
    );
    let for_bob = call(&second, "bob", "measure", json!({"image": id})).await;
    let never_made = call(&second, "bob", "measure", json!({"image": unknown})).await;
    assert_eq!(for_bob["isError"], true);
    assert_eq!(
        for_bob.to_string().replace(&id, &unknown),
        never_made.to_string()
    );
}
