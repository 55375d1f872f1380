//! Turns a provider's refusal into an error with a kind.

use std::time::Duration;

use serde_json::Value;

use super::{items_of, text_of};
use crate::error::{Error, ErrorKind};
use crate::text::excerpt;

const IMAGE_WORDS: [&str; 8] = [
    "image",
    "images",
    "image_url",
    "input_image",
    "inline_data",
    "inlinedata",
    "vision",
    "multimodal",
];

/// `status` is `None` inside a stream.
pub(super) fn from_json(model: &str, status: Option<u16>, body: &Value) -> Error {
    // Gemini's compatible endpoint wraps its error in a list.
    let body = body.get(0).unwrap_or(body);
    let detail = body
        .get("error")
        .filter(|error| !error.is_null())
        .unwrap_or(body);
    let message = [&detail["message"], detail, &detail["detail"]]
        .into_iter()
        .find_map(Value::as_str)
        .map_or_else(|| detail.to_string(), str::to_owned);
    let codes: Vec<&str> = ["type", "code", "status"]
        .iter()
        .filter_map(|key| detail[key].as_str())
        .filter(|code| *code != "error")
        .collect();
    let inner_status = ["code", "status_code"]
        .iter()
        .find_map(|key| u16::try_from(detail[key].as_u64()?).ok());
    let status = status.filter(|status| *status >= 300).or(inner_status);
    let retry_after = items_of(&detail["details"]).iter().find_map(|entry| {
        Duration::try_from_secs_f64(
            text_of(&entry["retryDelay"])
                .strip_suffix('s')?
                .parse()
                .ok()?,
        )
        .ok()
    });
    describe(model, status, &codes.join(", "), &message).with_http(
        status,
        body["request_id"].as_str(),
        retry_after,
    )
}

/// For a body that is not JSON, such as a proxy's error page.
pub(super) fn from_text(model: &str, status: u16, body: &[u8], is_cut_off: bool) -> Error {
    let text = String::from_utf8_lossy(&body[..body.len().min(20_000)]);
    let summary = match text.trim() {
        "" => "an empty body".to_owned(),
        page if page.starts_with('<') => {
            format!(
                "an HTML page, probably from a proxy: {}",
                excerpt(&page_title(page), 200)
            )
        }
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
        _ => describe(model, Some(status), "", &summary),
    };
    error.with_http(Some(status), None, None)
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

fn describe(model: &str, status: Option<u16>, codes: &str, message: &str) -> Error {
    let kind = classify(status, &format!("{codes} {message}").to_lowercase());
    let advice = match kind {
        ErrorKind::Auth => " Check the API key.",
        ErrorKind::RateLimit | ErrorKind::Overloaded => " Try again later.",
        ErrorKind::ContextTooLong => {
            " Start a new conversation, or lower the limits on text and images."
        }
        _ if status == Some(404) => " Check the model's name and the base URL.",
        _ => "",
    };
    let labels: Vec<String> = status
        .map(|status| format!("HTTP {status}"))
        .into_iter()
        .chain((!codes.is_empty()).then(|| excerpt(codes, 100)))
        .collect();
    let labels = if labels.is_empty() {
        String::new()
    } else {
        format!(" ({})", labels.join(", "))
    };
    let message = excerpt(message.trim(), 1000);
    let stop = if advice.is_empty() || message.ends_with(['.', '!', '?']) {
        ""
    } else {
        "."
    };
    Error::new(
        kind,
        format!("{model} failed{labels}: {message}{stop}{advice}"),
    )
}

fn classify(status: Option<u16>, text: &str) -> ErrorKind {
    let has = |phrases: &[&str]| phrases.iter().any(|phrase| text.contains(phrase));
    // Whole words only, or a complaint about the tool `read_image` would count.
    let names_image = || {
        text.split(|c: char| !c.is_alphanumeric() && c != '_')
            .any(|word| IMAGE_WORDS.contains(&word))
    };
    match status {
        Some(402) => ErrorKind::Quota,
        _ if has(&[
            "insufficient_quota",
            "billing_error",
            "credit balance",
            "spend limit",
            "spend_limit",
        ]) =>
        {
            ErrorKind::Quota
        }
        Some(401 | 403) => ErrorKind::Auth,
        Some(429) => ErrorKind::RateLimit,
        Some(408 | 504) => ErrorKind::Timeout,
        Some(409 | 502 | 503 | 529) => ErrorKind::Overloaded,
        _ if has(&[
            "authentication_error",
            "permission_error",
            "invalid_api_key",
            "api key not valid",
        ]) =>
        {
            ErrorKind::Auth
        }
        _ if has(&["rate_limit", "resource_exhausted"]) => ErrorKind::RateLimit,
        _ if has(&[
            "context_length",
            "context length",
            "context window",
            "context size",
            "prompt is too long",
            "maximum number of tokens",
        ]) =>
        {
            ErrorKind::ContextTooLong
        }
        _ if has(&["content_filter", "content_policy"]) => ErrorKind::Refusal,
        // Only images make a request that large, since text is bounded.
        Some(413) => ErrorKind::ImageRejected,
        // llama-server answers 500 to an image when it has no projector.
        None | Some(400 | 415 | 422 | 500) if names_image() => ErrorKind::ImageRejected,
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
    }
}
