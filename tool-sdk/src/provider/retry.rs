//! When to try again, as the providers' own SDKs decide it.

use std::time::Duration;

use reqwest::header::HeaderMap;

use crate::error::{Error, ErrorKind};
use crate::http;

const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_secs(8);
/// Told to wait longer than this, we leave the decision to the host.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

/// What a response's headers say about its failure.
#[derive(Default)]
pub(super) struct Advice {
    should_retry: Option<bool>,
    retry_after: Option<Duration>,
    request_id: Option<String>,
}

impl Advice {
    pub(super) fn read(headers: &HeaderMap) -> Self {
        let header = |name: &str| headers.get(name)?.to_str().ok();
        Self {
            should_retry: header("x-should-retry").and_then(|value| value.parse().ok()),
            retry_after: http::retry_after(headers),
            request_id: header("request-id")
                .or_else(|| header("x-request-id"))
                .or_else(|| header("apim-request-id"))
                .or_else(|| header("x-amzn-requestid"))
                .map(str::to_owned),
        }
    }

    pub(super) fn annotate(&self, error: Error) -> Error {
        error.with_http(None, self.request_id.as_deref(), self.retry_after)
    }

    /// How long to wait before the next try; `None` if there should be none.
    pub(super) fn wait(&self, error: &Error, retries: u32) -> Option<Duration> {
        let may_pass = matches!(
            error.kind(),
            ErrorKind::RateLimit
                | ErrorKind::Overloaded
                | ErrorKind::Connection
                | ErrorKind::Timeout
        );
        let backoff = || {
            FIRST_WAIT
                .saturating_mul(1 << retries.min(16))
                .min(LONGEST_BACKOFF)
                .mul_f64(1.0 - fastrand::f64() / 4.0)
        };
        let wait = error.retry_after().unwrap_or_else(backoff);
        (error.kind() != ErrorKind::Quota
            && self.should_retry.unwrap_or(may_pass)
            && wait <= LONGEST_WAIT)
            .then_some(wait)
    }
}
