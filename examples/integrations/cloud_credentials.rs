//! Credentials that expire or sign: Google's tokens with `gcp_auth`, and AWS's SigV4 with `aws-sigv4`.
//!
//! Run it with `vertex/NAME` and `GOOGLE_APPLICATION_CREDENTIALS`, or with `bedrock/NAME` and
//! `AWS_REGION`, `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY`.

use std::env;
use std::sync::Arc;
use std::time::SystemTime;

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use gcp_auth::{CustomServiceAccount, TokenProvider};
use tool_sdk::{Agent, Error, ErrorKind, OutgoingRequest, Provider, ProviderBuilder, Wire};

type Failure = Box<dyn std::error::Error + Send + Sync>;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Failure> {
    let name = env::args()
        .nth(1)
        .ok_or("name a model: vertex/NAME or bedrock/NAME")?;
    let builder = Provider::builder(Wire::new(&name)?);
    let builder = match name.split_once('/') {
        Some(("vertex", _)) => with_google_tokens(builder)?,
        Some(("bedrock", _)) => with_sigv4(builder)?,
        _ => return Err("these credentials are for vertex/NAME and bedrock/NAME".into()),
    };
    let agent = Agent::builder(builder.build()?).build()?;
    println!("{}", agent.run("Say hello.").await?.text());
    Ok(())
}

/// On Google Cloud itself, `gcp_auth::provider()` finds the machine's own account.
fn with_google_tokens(builder: ProviderBuilder) -> Result<ProviderBuilder, Failure> {
    let account = CustomServiceAccount::from_env()?.ok_or("set GOOGLE_APPLICATION_CREDENTIALS")?;
    let account = Arc::new(account);
    Ok(builder.authorize(move |request| {
        let account = account.clone();
        async move {
            // It keeps a token until shortly before that expires.
            let token = account
                .token(&["https://www.googleapis.com/auth/cloud-platform"])
                .await;
            let value = format!("Bearer {}", token.map_err(no_credentials)?.as_str());
            Ok(request.with_header("authorization", value))
        }
    }))
}

/// For profiles, SSO and roles, ask `aws-config` for the credentials inside the hook.
fn with_sigv4(builder: ProviderBuilder) -> Result<ProviderBuilder, Failure> {
    let variable = |name: &str| env::var(name).map_err(|_| format!("set {name}"));
    let region = variable("AWS_REGION")?;
    let credentials = Credentials::new(
        variable("AWS_ACCESS_KEY_ID")?,
        variable("AWS_SECRET_ACCESS_KEY")?,
        variable("AWS_SESSION_TOKEN").ok(),
        None,
        "environment",
    );
    Ok(builder.authorize(move |request| {
        std::future::ready(signed(request, credentials.clone(), &region).map_err(no_credentials))
    }))
}

fn signed(
    mut request: OutgoingRequest,
    credentials: Credentials,
    region: &str,
) -> Result<OutgoingRequest, Failure> {
    let identity = credentials.into();
    let parameters = SigningParams::builder()
        .identity(&identity)
        .region(region)
        .name("bedrock-mantle")
        .time(SystemTime::now())
        .settings(SigningSettings::default())
        .build()?;
    let body = request.body();
    let signable = SignableRequest::new(
        "POST",
        request.url(),
        std::iter::empty(),
        SignableBody::Bytes(&body),
    )?;
    let (instructions, _) = sign(signable, &parameters.into())?.into_parts();
    for (name, value) in instructions.headers() {
        request = request.with_header(name, value);
    }
    Ok(request)
}

fn no_credentials(cause: impl std::fmt::Display) -> Error {
    Error::new(
        ErrorKind::Auth,
        format!("there are no credentials: {cause}"),
    )
}
