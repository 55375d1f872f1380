//! One request to a model, with the hooks, the span and the accounting around it.

use std::time::Duration;

use tracing::{Instrument, field};

use super::ModelTurn;
use crate::error::Error;
use crate::model::{Delta, ModelRequest, preamble_load, view_load};
use crate::run::{RequestInfo, RunContext, bounded};
use crate::sync::Grace;
use crate::transcript::Reply;
use crate::wire::telemetry_names;

impl ModelTurn<'_> {
    pub(super) async fn request(
        &self,
        request: &ModelRequest,
        cx: &RunContext,
    ) -> Result<Reply, Error> {
        let reservation = cx.spending().reserve(|| {
            let sent = view_load(request.messages(), self.model.capabilities().image_cost());
            (preamble_load(&self.instructions, request.tools()) + sent).tokens
        })?;
        let request = &request
            .clone()
            .with_max_reply_tokens(reservation.reply_tokens);
        let settings = self.runtime.settings();
        let limit = cx.lowered(settings.limits.clone()).hook_timeout();
        let info = RequestInfo::new(self.model.name(), request.messages(), cx);
        for hook in settings.hooks_with(cx) {
            heed(
                "before_request",
                async { hook.before_request(&info).await },
                limit,
                cx,
            )
            .await?;
        }
        let reply = match self.traced(request).await {
            Ok(reply) if reply.model().is_empty() => reply.with_model(self.model.name()),
            Ok(reply) => reply,
            // A listener cannot take back what it has heard.
            Err(error) if request.has_emitted() => return Err(error.into_final()),
            Err(error) => return Err(error),
        };
        let settled = reservation.settle(&reply);
        for hook in settings.hooks_with(cx) {
            heed(
                "after_reply",
                async { hook.after_reply(&info, &reply).await },
                limit,
                cx,
            )
            .await?;
        }
        settled?;
        // A model that cannot stream still has its text reported.
        if request.is_streamed() && !request.has_emitted() {
            request.emit(Delta::Reasoning(&reply.reasoning()));
            request.emit(Delta::Text(&reply.text()));
        }
        Ok(reply)
    }

    async fn traced(&self, request: &ModelRequest) -> Result<Reply, Error> {
        let (provider, model) = telemetry_names(self.model.name());
        let span = tracing::info_span!(
            "chat",
            otel.name = %format_args!("chat {model}"),
            gen_ai.operation.name = "chat",
            gen_ai.provider.name = provider,
            gen_ai.request.model = model,
            gen_ai.usage.input_tokens = field::Empty,
            gen_ai.usage.output_tokens = field::Empty,
            "error.type" = field::Empty,
        );
        let outcome = self.model.complete(request).instrument(span.clone()).await;
        match &outcome {
            Ok(reply) => span
                .record("gen_ai.usage.input_tokens", reply.usage().input_tokens())
                .record("gen_ai.usage.output_tokens", reply.usage().output_tokens()),
            Err(error) => span.record("error.type", field::debug(error.kind())),
        };
        outcome
    }
}

/// A hook's error must not pass for the endpoint's, which would be met with another request.
async fn heed(
    method: &str,
    hook: impl Future<Output = Result<(), Error>>,
    limit: Duration,
    cx: &RunContext,
) -> Result<(), Error> {
    let outcome = bounded(method, hook, limit, &Grace::default(), cx).await;
    outcome
        .and_then(|outcome| outcome)
        .map_err(Error::into_final)
}
