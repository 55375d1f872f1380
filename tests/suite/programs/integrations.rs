//! The programs of `examples/integrations`. They take long to build, so `.ci/before-release` runs these.

use serde_json::json;
use tokio::process::Command;

use crate::support::fake::{self, say};
use crate::support::process::{check, python, succeed, with_models_at};
use crate::support::server::{Answer, Server};
use crate::support::{assert_has, root};

/// A program of `examples/integrations`, which is a workspace of its own.
async fn integration(name: &str) -> Command {
    let folder = root().join("examples/integrations");
    let mut build = Command::new(env!("CARGO"));
    build.args(["build", "--quiet", "--locked", "--target-dir", "target"]);
    succeed(build.current_dir(&folder)).await;
    Command::new(folder.join("target/debug").join(name))
}

#[tokio::test]
#[ignore = "builds rig and async-openai, and needs the providers' Python SDKs"]
async fn our_tools_work_inside_rig_and_async_openai_with_fitted_images() {
    for (program, api) in [
        ("with_rig", "anthropic"),
        ("with_async_openai", "openai-chat"),
    ] {
        let mut turn = 0;
        let server = Server::start(move |request| {
            turn += 1;
            let body = request.body.to_string();
            let id = body.split_once("[Image ").map(|(_, rest)| &rest[..8]);
            let answer = match turn {
                1 => fake::calls([("picture_maker", json!({"prompt": "a cat"}))]),
                2 => fake::calls([(
                    "crop",
                    json!({"image": id, "x": 400, "y": 0, "width": 80, "height": 60}),
                )]),
                _ => fake::say("A cat's face."),
            };
            fake::answer(request, &answer)
        })
        .await;
        let mut command = with_models_at(integration(program).await, &server.url);
        let output = succeed(
            command
                .env("ANTHROPIC_API_KEY", "none")
                .env("OPENAI_API_KEY", "none"),
        )
        .await;
        assert_has(output.stdout, "A cat's face.");
        let bodies = server.bodies();
        let sizes: Vec<_> = fake::images(&bodies[2])
            .iter()
            .map(|image| image.dimensions().unwrap())
            .collect();
        assert_eq!(sizes, [(256, 171), (80, 60)]);
        check(api, &bodies).await;
    }
}

#[tokio::test]
#[ignore = "builds gcp_auth and aws-sigv4, and needs botocore and openssl"]
async fn the_example_signs_for_bedrock_and_fetches_googles_token() {
    let server = fake::model([say("Hello."), say("Hello.")]).await;
    let program = async || with_models_at(integration("cloud_credentials").await, &server.url);

    let keys = [
        ("AWS_REGION", "eu-west-1"),
        ("AWS_ACCESS_KEY_ID", "test-id"),
        ("AWS_SECRET_ACCESS_KEY", "test-secret"),
    ];
    succeed(
        program()
            .await
            .arg("bedrock/claude")
            .envs(keys)
            .env_remove("AWS_SESSION_TOKEN"),
    )
    .await;
    let signed = server.requests().remove(0);
    let url = format!("{}{}", server.url, signed.path);
    let expected = succeed(python("judges/sigv4.py").args([
        &url,
        &signed.text,
        &signed.headers["x-amz-date"],
    ]))
    .await;
    assert_has(
        &signed.headers["authorization"],
        &format!("Signature={}", expected.stdout.trim()),
    );

    let tokens =
        Server::start(|_| Answer::json(200, json!({"access_token": "minted", "expires_in": 3600})))
            .await;
    let key =
        succeed(tokio::process::Command::new("openssl").args(["genpkey", "-algorithm", "RSA"]))
            .await;
    let account = tempfile::NamedTempFile::new().unwrap();
    let fields = json!({"private_key": key.stdout, "client_email": "test@example.com", "token_uri": tokens.url});
    std::fs::write(&account, fields.to_string()).unwrap();
    let mut vertex = program().await;
    vertex
        .env("GOOGLE_APPLICATION_CREDENTIALS", account.path())
        .env("GOOGLE_CLOUD_PROJECT", "shop");
    succeed(vertex.arg("vertex/gemini-3.8-flash")).await;
    assert_eq!(
        server.requests()[1].headers["authorization"],
        "Bearer minted"
    );
}
