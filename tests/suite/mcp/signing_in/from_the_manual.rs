use std::sync::Arc;

use rmcp::transport::auth::{AuthError, AuthorizationRequest, OAuthState, WWWAuthenticateParams};
use tokio::sync::Mutex;
use tool_sdk::{Error, ErrorKind, McpClient, async_trait};

const REDIRECT: &str = "http://127.0.0.1:8765/signed-in";

/// Your way to the person.
#[async_trait]
pub trait Browser: Send + Sync {
    /// Shows them the page, and gives the address at `REDIRECT` that they come back to.
    async fn visit(&self, page: &str) -> String;
}

pub async fn connect(url: &str, browser: Arc<dyn Browser>) -> Result<McpClient, Error> {
    let failed = |error: AuthError| Error::new(ErrorKind::Auth, error.to_string());
    let oauth = Arc::new(Mutex::new(
        OAuthState::new(url, None).await.map_err(failed)?,
    ));
    let server = url.to_owned();
    let token = move |challenge: Option<String>| {
        let (oauth, browser, server) = (oauth.clone(), browser.clone(), server.clone());
        async move {
            let oauth = &mut *oauth.lock().await;
            if let Some(challenge) = challenge {
                meet(challenge, oauth, &server, &*browser)
                    .await
                    .map_err(failed)?;
            }
            match oauth {
                OAuthState::Authorized(manager) => manager.get_access_token().await.map_err(failed),
                // Until the first challenge there is no token, and none is sent.
                _ => Ok(String::new()),
            }
        }
    };
    McpClient::url(url).fresh_token(token).connect().await
}

async fn meet(
    challenge: String,
    oauth: &mut OAuthState,
    server: &str,
    browser: &dyn Browser,
) -> Result<(), AuthError> {
    let asked = WWWAuthenticateParams::parse(&challenge, &server.parse()?);
    let page = if asked.is_insufficient_scope() {
        oauth
            .request_scope_upgrade(&asked.scope.unwrap_or_default(), REDIRECT)
            .await?
    } else if oauth.refresh_token().await.is_ok() {
        return Ok(());
    } else {
        *oauth = OAuthState::new(server, None).await?;
        oauth
            .start_authorization(AuthorizationRequest::new(REDIRECT).with_challenge(challenge))
            .await?;
        oauth.get_authorization_url().await?
    };
    oauth.handle_callback_url(&browser.visit(&page).await).await
}
