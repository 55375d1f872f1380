//! What Ollama knows of a model and does not say in its replies.

use std::time::Duration;

use reqwest::RequestBuilder;
use serde_json::{Value, json};

use super::ProviderState;
use crate::error::{Complaint, Error, ErrorKind};
use crate::model::ModelRequest;
use crate::wire::Host;

/// The answers only make a request better, so they are not waited for long.
const PATIENCE: Duration = Duration::from_secs(10);
const MOST_BYTES: usize = 8 << 20;

impl ProviderState {
    /// Refuses images for a model that cannot see. Ollama would drop them, and answer as if it had looked.
    pub(super) async fn check_vision(&self, request: &ModelRequest) -> Result<(), Error> {
        if self.wire.host() != Host::Ollama || request.images().is_empty() {
            return Ok(());
        }
        if self.has_vision.get().is_none() {
            let question = self
                .client
                .post(self.url("/api/show"))
                .body(json!({"model": self.wire.model()}).to_string());
            let answer = self.ask(question).await.unwrap_or_default();
            // A gateway may not serve it, and is then asked again.
            if let Some(abilities) = answer["capabilities"].as_array() {
                self.has_vision
                    .get_or_init(|| abilities.contains(&"vision".into()));
            }
        }
        if self.has_vision.get() == Some(&false) {
            let message = format!(
                "{} does not support images, as Ollama lists no vision for it",
                self.wire.name()
            );
            return Err(
                Error::new(ErrorKind::ImageRejected, message).with_complaint(Complaint::NoVision)
            );
        }
        Ok(())
    }

    /// Adds the model's window to a refusal for length, in which Ollama names no figure.
    pub(super) async fn with_window(&self, error: Error) -> Error {
        let lacks_figure = matches!(
            error.complaint(),
            Some(Complaint::TooManyTokens { limit: None, .. })
        );
        if self.wire.host() != Host::Ollama || !lacks_figure {
            return error;
        }
        let loaded = self
            .ask(self.client.get(self.url("/api/ps")))
            .await
            .unwrap_or_default();
        let is_ours = |model: &&Value| {
            let name = model["name"].as_str().unwrap_or_default();
            [name, name.trim_end_matches(":latest")]
                .iter()
                .any(|name| name.eq_ignore_ascii_case(self.wire.model()))
        };
        let ours = loaded["models"]
            .as_array()
            .into_iter()
            .flatten()
            .find(is_ours);
        match ours.and_then(|model| usize::try_from(model["context_length"].as_u64()?).ok()) {
            Some(window @ 1..) => error
                .with_remark(&format!(
                    "Its window is {window} tokens; `with_context_tokens` sets another."
                ))
                .with_complaint(Complaint::TooManyTokens {
                    limit: Some(window),
                    used: None,
                }),
            _ => error,
        }
    }

    async fn ask(&self, question: RequestBuilder) -> Option<Value> {
        let mut response = question
            .headers(self.headers.clone())
            .timeout(PATIENCE)
            .send()
            .await
            .ok()?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.ok()?
            && body.len() < MOST_BYTES
        {
            body.extend_from_slice(&chunk);
        }
        serde_json::from_slice(&body).ok()
    }
}
