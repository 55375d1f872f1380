//! Files go down to delegates, across MCP, and in from the command line.

use serde_json::{Value, json};
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{
    Adjusted, Agent, CallStatus, Image, McpClient, McpServer, Part, Prompt, Resource, Runtime,
    Tool, ToolDefinition, tool_fn,
};

use super::{Inspect, call_in, short};
use crate::support::files::{book, hum};
use crate::support::pictures::{RED, noise, numbered, solid};
use crate::support::process::{
    example, example_path, files_in, python, run, succeed, with_models_at,
};
use crate::support::{
    assert_has, assert_lacks, conversation, fake, native, results_in, root, text_in,
};

async fn client_of(runtime: Runtime) -> McpClient {
    let listener = McpServer::new(runtime).bind("0").await.unwrap();
    let url = listener.url();
    tokio::spawn(listener.serve_until(std::future::pending()));
    McpClient::url(url).connect().await.unwrap()
}

#[tokio::test]
async fn a_delegate_gets_its_attachments_under_the_same_ids_and_nothing_else() {
    let (image, paper, sound) = (numbered(1), book(1, 1).with_name("bill.pdf"), hum(1, 100));
    let other = Resource::from_bytes("file:///a.bin", vec![0, 159, 146, 150])
        .with_mime_type("application/x-odd");
    let ids = [
        image.data(),
        paper.data(),
        sound.data(),
        other.data().unwrap(),
    ]
    .map(short);
    for is_remote in [false, true] {
        let inner = ScriptedModel::new()
            .with_capabilities(native().with_documents(true).with_audio(true))
            .say("Fine.");
        let helper = Agent::builder(inner.clone())
            .name("send_message")
            .build()
            .unwrap();
        let attached = &ids[..if is_remote { 3 } else { 4 }];
        let lead = Agent::builder(
            ScriptedModel::new()
                .call(
                    "send_message",
                    json!({"message": "Check.", "attachments": attached}),
                )
                .say("Done."),
        );
        let lead = if is_remote {
            lead.tools(client_of(helper.to_runtime().unwrap()).await)
        } else {
            lead.tool(helper)
        };
        let parts = [
            Part::from("A secret."),
            image.clone().into(),
            numbered(2).into(),
            paper.clone().into(),
            sound.clone().into(),
            other.clone().into(),
        ];
        lead.build()
            .unwrap()
            .run(Prompt::from_iter(parts))
            .await
            .unwrap();

        let request = inner.requests().remove(0);
        assert_eq!(
            (request.images(), request.documents(), request.audio()),
            (
                vec![image.clone()],
                vec![paper.clone()],
                vec![sound.clone()]
            )
        );
        let text = text_in(request.messages());
        attached.iter().for_each(|id| assert_has(&text, id));
        assert!(
            is_remote || (text.contains("bill.pdf") && text.contains("application/x-odd")),
            "{text}"
        );
        assert_lacks(text, "secret");
    }
}

#[tokio::test]
async fn a_delegates_author_can_refuse_attachments() {
    let helper = Agent::builder(ScriptedModel::new())
        .name("helper")
        .attachments(false)
        .build()
        .unwrap();
    assert_lacks(helper.definition().parameters(), "attachments");
    let id = short(numbered(1).data());
    let model = ScriptedModel::new()
        .call("helper", json!({"message": "Look.", "attachments": [id]}))
        .say("Done.");
    let run = Agent::builder(model.clone())
        .tool(helper)
        .build()
        .unwrap()
        .run(Prompt::from(numbered(1)))
        .await
        .unwrap();
    assert_eq!(
        results_in(run.transcript())[0].status(),
        CallStatus::InvalidArguments
    );
}

fn echo(properties: Value) -> Runtime {
    let definition = ToolDefinition::new(
        "echo",
        "Repeats.",
        json!({"type": "object", "properties": properties}),
    );
    Runtime::builder()
        .tool(tool_fn(definition, |arguments, _| async move {
            arguments.to_string()
        }))
        .build()
        .unwrap()
}

#[tokio::test]
async fn a_remote_string_that_is_marked_as_a_file_takes_an_id_and_other_text_goes_as_it_is() {
    let text = |more: Value| {
        let mut schema = more;
        schema["type"] = "string".into();
        schema
    };
    let server = echo(json!({
        "zod": text(json!({"contentEncoding": "base64", "minLength": 20, "pattern": "^[A-Za-z0-9+/]*=*$"})),
        "openapi": text(json!({"format": "byte"})),
        "typed": {"type": "array", "items": text(json!({"contentMediaType": "image/png"}))},
        "form": text(json!({"format": "data-url"})),
        "own": text(json!({"format": "binary"})),
        "plain": text(json!({})),
        "told": {"type": "object", "properties": {"files": {"type": "array", "items": text(json!({}))}, "url": text(json!({}))}},
    }));
    let tools = Adjusted::new(client_of(server).await, |tool| {
        tool.with_base64_parameter("told.files")
            .with_data_url_parameter("told.url")
    });
    let runtime = Runtime::builder().tools(tools).build().unwrap();
    let image = numbered(1);
    let (id, base64) = (short(image.data()), image.data().base64());
    let arguments = |file: &str, url: &str| json!({"zod": file, "openapi": file, "typed": [file], "form": url, "own": "aGk=", "plain": id, "told": {"files": [file], "url": url}});
    let transcript = conversation([image.clone()]);
    let result = call_in(&runtime, &transcript, "echo", arguments(&id, &id)).await;
    assert_eq!(
        result.response().text(),
        arguments(base64, &format!("data:image/png;base64,{base64}")).to_string()
    );
    let wrong = call_in(&runtime, &transcript, "echo", json!({"zod": "0123abcd"})).await;
    assert_eq!(wrong.status(), CallStatus::InvalidArguments);
}

#[tokio::test]
async fn a_picture_goes_by_id_to_a_tool_that_we_serve() {
    let client = client_of(Runtime::builder().tool(Inspect).build().unwrap()).await;
    let runtime = Runtime::builder().tools(client).build().unwrap();
    let image = noise(300, 300, 1);
    let result = call_in(
        &runtime,
        &conversation([image.clone()]),
        "inspect",
        json!({"image": short(image.data())}),
    )
    .await;
    assert_eq!(
        result.response().text(),
        format!("got {}", image.data().id())
    );
}

#[tokio::test]
#[ignore = "needs the Python MCP SDK; see .ci/install"]
async fn the_python_client_sends_a_picture_to_a_served_tool() {
    let image = solid(50, 40, RED);
    for content in [
        image.data().base64().to_owned(),
        format!("data:image/png;base64,{}", image.data().base64()),
    ] {
        let arguments = json!({"image": content, "x": 0, "y": 0, "width": 20, "height": 10});
        let mut client = python("judges/call_tool.py");
        let output = succeed(
            client
                .args(["crop", &arguments.to_string()])
                .arg(example_path("toolbox"))
                .arg("serve"),
        )
        .await;
        let result: Value = serde_json::from_str(&output.stdout).unwrap();
        let cut = Image::from_base64(result["content"][1]["data"].as_str().unwrap()).unwrap();
        assert_eq!(cut.dimensions(), Some((20, 10)));
    }
}

#[tokio::test]
#[ignore = "needs the Python MCP SDK; see .ci/install"]
async fn our_agent_sends_a_picture_by_id_to_a_python_server() {
    let script = python("judges/measure_server.py");
    let command = std::iter::once(script.as_std().get_program()).chain(script.as_std().get_args());
    let server = McpClient::command(command).connect().await.unwrap();
    let image = solid(2500, 30, RED);
    let model = ScriptedModel::new()
        .call("measure", json!({"picture": short(image.data())}))
        .say("Done.");
    let run = Agent::builder(model)
        .tools(server)
        .build()
        .unwrap()
        .run(Prompt::from(image))
        .await
        .unwrap();
    assert_eq!(results_in(run.transcript())[0].response().text(), "2500x30");
}

#[tokio::test]
async fn the_command_line_takes_a_path_for_a_file() {
    let picture = format!("@{}", root().join("docs/images/cat.png").display());
    let arguments = |image: &str| {
        json!({"image": image, "x": 0, "y": 0, "width": 20, "height": 10}).to_string()
    };
    let called = succeed(example("toolbox").args(["call", "crop", &arguments(&picture)])).await;
    assert_has(called.stdout, "image/png, 20x10");
    let previewed = succeed(example("toolbox").args([
        "preview",
        "crop",
        &arguments(&picture),
        "--model",
        "ollama/m",
    ]))
    .await;
    assert_has(previewed.stdout, "image/png, 20x10");
    let missing = run(example("toolbox").args(["call", "crop", &arguments("@none.png")])).await;
    assert_has(missing.stderr, "cannot read none.png");
}

#[tokio::test]
async fn the_studio_draws_compares_crops_and_asks_its_critic() {
    let folder = tempfile::tempdir().unwrap();
    succeed(
        example("studio")
            .current_dir(&folder)
            .args(["--report", "run.html"]),
    )
    .await;
    let saved: Vec<Image> = files_in(&folder.path().join("out"))
        .iter()
        .map(|path| Image::from_path(path).unwrap())
        .collect();
    let sizes: Vec<_> = saved
        .iter()
        .map(|image| image.dimensions().unwrap())
        .collect();
    assert_eq!(sizes, [(480, 320), (480, 320), (480, 320), (240, 160)]);
    assert_has(
        std::fs::read_to_string(folder.path().join("run.html")).unwrap(),
        "The sky could be calmer.",
    );

    let id = short(saved[0].data());
    let server = fake::model([
        fake::calls([("picture_maker", json!({"prompt": "an orange cat"}))]),
        fake::calls([("critic", json!({"message": "Well?", "attachments": [id]}))]),
        fake::say("Good."),
        fake::say("Done."),
    ])
    .await;
    succeed(
        with_models_at(example("studio"), &server.url)
            .current_dir(&folder)
            .args(["--model", "anthropic/m"]),
    )
    .await;
    let bodies = server.bodies();
    assert_has(&bodies[1], &format!("[Image {id}: "));
    assert_eq!(fake::images(&bodies[2]), saved[..1]);
}
