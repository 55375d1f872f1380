//! Turns a provider's refusal into an error with a kind.

use std::time::Duration;

use serde_json::Value;

use super::{items_of, optional, text_of};
use crate::error::{Complaint, Error, ErrorKind};
use crate::model::ModelRequest;
use crate::text::excerpt;

/// Waiting does not help with these, though most come with the status of a rate limit.
const OUT_OF_QUOTA: &[&str] = &[
    "insufficient_quota",
    "billing_error",
    "billing_hard_limit",
    "credit balance",
    "credit_balance",
    "spend limit",
    "spend_limit",
    "api usage limits",
    "usage_limit",
    "exceeded_current_quota",
    "perday",
    "insufficient balance",
    "insufficient_balance",
    "insufficient credit",
    "insufficient funds",
    "balance is insufficient",
];
const MODERATION: &str = "flagged by moderation";

/// Who refused what.
pub(super) struct Refuser<'a> {
    pub model: &'a str,
    pub request: &'a ModelRequest,
}

/// What an error's body says.
#[derive(Default)]
struct ErrorBody {
    codes: Vec<String>,
    message: String,
    /// The field that it is about, where that is given apart.
    parameter: String,
}

impl Refuser<'_> {
    /// `status` is `None` inside a stream.
    pub(super) fn read_json(&self, status: Option<u16>, body: &Value) -> Error {
        let detail = detail_of(body);
        let inner_status = ["code", "status_code"]
            .iter()
            .find_map(|key| u16::try_from(detail[key].as_u64()?).ok());
        let status = status.filter(|status| *status >= 300).or(inner_status);
        let retry_after = items_of(&detail["details"]).iter().find_map(|entry| {
            let seconds: f64 = text_of(&entry["retryDelay"])
                .strip_suffix('s')?
                .parse()
                .ok()?;
            Duration::try_from_secs_f64(seconds).ok()
        });

        let mut account = account_of(detail);
        // A router passes on the provider's own answer, as JSON or as text.
        let raw = &detail["metadata"]["raw"];
        if !raw.is_null() {
            let parsed: Option<Value> = serde_json::from_str(text_of(raw)).ok();
            let cause = account_of(detail_of(parsed.as_ref().unwrap_or(raw)));
            account.message = format!("{}: {}", account.message, cause.message);
            account.codes.extend(cause.codes);
            account.parameter = cause.parameter;
        }
        let metadata = &detail["metadata"];
        if metadata["reasons"].is_array() || metadata["flagged_input"].is_string() {
            account.codes.push(MODERATION.to_owned());
            account.codes.extend(
                items_of(&metadata["reasons"])
                    .iter()
                    .map(|reason| text_of(reason).to_owned()),
            );
        }
        // llama-server gives its figures as fields.
        if let Some(window) = detail["n_ctx"].as_u64()
            && let Some(used) = detail["n_prompt_tokens"].as_u64()
            && !account.message.contains(&window.to_string())
        {
            account.message += &format!(" ({used} tokens > {window})");
        }
        let request_id = body.get(0).unwrap_or(body)["request_id"].as_str();
        self.describe(status, &account)
            .with_http(status, request_id, retry_after)
    }

    /// For a body that is not JSON, such as a proxy's error page.
    pub(super) fn read_text(&self, status: u16, body: &[u8], is_cut_off: bool) -> Error {
        let model = self.model;
        let text = String::from_utf8_lossy(&body[..body.len().min(20_000)]);
        let summary = match text.trim() {
            "" => "an empty body".to_owned(),
            page if page.starts_with('<') => format!(
                "an HTML page, probably from a proxy: {}",
                excerpt(&page_title(page), 200)
            ),
            text => excerpt(text, 300),
        };
        let error = match status {
            200..300 if is_cut_off => Error::new(
                ErrorKind::Connection,
                format!("the reply of {model} was cut off; try again"),
            ),
            200..300 => Error::new(
                ErrorKind::InvalidReply,
                format!(
                    "{model} answered with something other than JSON ({summary}); check the base URL"
                ),
            ),
            _ => self.describe(
                Some(status),
                &ErrorBody {
                    message: summary,
                    ..ErrorBody::default()
                },
            ),
        };
        error.with_http(Some(status), None, None)
    }

    fn describe(&self, status: Option<u16>, account: &ErrorBody) -> Error {
        let codes = account.codes.join(", ");
        let message = excerpt(account.message.trim(), 1000);
        let mut complaint = Complaint::read(status, &codes, &message);
        if self.request.whole_files().next().is_some() {
            complaint = complaint.with_files(&message);
        }
        let kind = self.classify(
            status,
            &format!("{codes} {message}").to_lowercase(),
            complaint,
        );
        let advice = match kind {
            ErrorKind::Auth => " Check the API key.",
            ErrorKind::RateLimit | ErrorKind::Overloaded => " Try again later.",
            ErrorKind::ContextTooLong => " Send less, or use a model that takes more.",
            ErrorKind::InvalidRequest if status == Some(404) => {
                " Check the model's name and the base URL."
            }
            _ => "",
        };
        let mut labels: Vec<String> = status
            .iter()
            .map(|status| format!("HTTP {status}"))
            .collect();
        if !codes.is_empty() {
            labels.push(excerpt(&codes, 100));
        }
        let labels = if labels.is_empty() {
            String::new()
        } else {
            format!(" ({})", labels.join(", "))
        };
        let stop = if advice.is_empty() || message.ends_with(['.', '!', '?']) {
            ""
        } else {
            "."
        };
        Error::new(
            kind,
            format!("{} failed{labels}: {message}{stop}{advice}", self.model),
        )
        .with_complaint(complaint)
        .with_optional_fields(match status {
            Some(400 | 404 | 422) => optional::named_in(&message, &account.parameter),
            _ => Vec::new(),
        })
    }

    fn classify(&self, status: Option<u16>, text: &str, complaint: Complaint) -> ErrorKind {
        let has = |phrases: &[&str]| phrases.iter().any(|phrase| text.contains(phrase));
        if status == Some(402) || has(OUT_OF_QUOTA) {
            return ErrorKind::Quota;
        }
        // The run can go on without that image.
        if has(&["image_content_policy"]) {
            return ErrorKind::ImageRejected;
        }
        if status == Some(403) && has(&[MODERATION]) {
            return ErrorKind::Refusal;
        }
        // This one request is over the rate, so waiting would not help.
        if has(&["request too large"]) && matches!(complaint, Complaint::TooManyTokens { .. }) {
            return ErrorKind::ContextTooLong;
        }
        match status {
            Some(401 | 403) => return ErrorKind::Auth,
            Some(429) => return ErrorKind::RateLimit,
            Some(408 | 504) => return ErrorKind::Timeout,
            // Groq answers 498 when its cheaper tier is full.
            Some(409 | 498 | 502 | 503 | 529) => return ErrorKind::Overloaded,
            _ => {}
        }
        if has(&[
            "authentication_error",
            "permission_error",
            "invalid_api_key",
            "api key not valid",
        ]) {
            return ErrorKind::Auth;
        }
        // With a 413, this one request is over the rate, so waiting would not help.
        let throttling = [
            "rate_limit",
            "rate limit",
            "resource_exhausted",
            "throttl",
            "please wait",
        ];
        if status != Some(413) && has(&throttling) {
            return ErrorKind::RateLimit;
        }
        if has(&["timeout_error"]) {
            return ErrorKind::Timeout;
        }
        if has(&[
            "content_filter",
            "content_policy",
            "bio_policy",
            "policy_violation",
        ]) {
            return ErrorKind::Refusal;
        }
        match complaint {
            Complaint::TooManyTokens { .. } => ErrorKind::ContextTooLong,
            Complaint::TooManyBytes { .. } if self.request.images().is_empty() => {
                ErrorKind::ContextTooLong
            }
            Complaint::TooManyBytes { .. }
            | Complaint::TooManyImages { .. }
            | Complaint::ImageTooLarge { .. }
            | Complaint::NoVision
            | Complaint::BadImage => ErrorKind::ImageRejected,
            Complaint::BadFile => ErrorKind::InvalidRequest,
            Complaint::Unexplained => match status {
                Some(500..) => ErrorKind::Overloaded,
                None if has(&[
                    "overloaded",
                    "server_error",
                    "api_error",
                    "unavailable",
                    "internal",
                ]) =>
                {
                    ErrorKind::Overloaded
                }
                _ => ErrorKind::InvalidRequest,
            },
        }
    }
}

pub(super) fn detail_of(body: &Value) -> &Value {
    // Gemini's compatible endpoint wraps its error in a list.
    let body = body.get(0).unwrap_or(body);
    body.get("error")
        .filter(|error| !error.is_null())
        .unwrap_or(body)
}

fn account_of(detail: &Value) -> ErrorBody {
    let message = [&detail["message"], detail, &detail["detail"]]
        .into_iter()
        .find_map(Value::as_str);
    let codes = ["type", "code", "status"]
        .iter()
        .filter_map(|key| detail[key].as_str());
    let quotas = items_of(&detail["details"])
        .iter()
        .flat_map(|entry| items_of(&entry["violations"]));
    let codes = codes
        .chain(detail["details"]["error_code"].as_str())
        .chain(quotas.filter_map(|quota| quota["quotaId"].as_str()));
    ErrorBody {
        codes: codes
            .filter(|code| *code != "error")
            .map(str::to_owned)
            .collect(),
        message: message
            .map(str::to_owned)
            .or_else(|| failed_validations(detail))
            .unwrap_or_else(|| detail.to_string()),
        parameter: text_of(&detail["param"]).to_owned(),
    }
}

/// Pydantic's list of errors, without the parts of the request that it quotes.
fn failed_validations(detail: &Value) -> Option<String> {
    let failures = [&detail["detail"], &detail["message"]["detail"]]
        .into_iter()
        .find_map(Value::as_array)?;
    let in_words = |failure: &Value| {
        let steps = items_of(&failure["loc"]).iter();
        let path: Vec<String> = steps
            .map(|step| {
                step.as_str()
                    .map_or_else(|| step.to_string(), str::to_owned)
            })
            .collect();
        Some(format!("{}: {}", path.join("."), failure["msg"].as_str()?))
    };
    let failures: Vec<String> = failures.iter().map(in_words).collect::<Option<_>>()?;
    Some(failures.join("; "))
}

/// The page's title, or else its text.
fn page_title(page: &str) -> String {
    let elements = || page.split('<').filter_map(|piece| piece.split_once('>'));
    let title = elements()
        .find(|(tag, _)| tag.eq_ignore_ascii_case("title"))
        .map(|(_, text)| vec![text]);
    title
        .unwrap_or_else(|| elements().map(|(_, text)| text).collect())
        .join(" ")
        .split_whitespace()
        .collect::<Vec<&str>>()
        .join(" ")
}
