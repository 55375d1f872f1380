//! The fields that we add to a request of our own accord, and that an endpoint may refuse.
//!
//! Without any of them the model answers the same question, and no more of the host's data is kept.

pub(super) const CACHE_CONTROL: &str = "cache_control";
pub(super) const DISPLAY: &str = "display";
pub(super) const INCLUDE: &str = "include";
pub(super) const REASONING: &str = "reasoning";
pub(super) const REASONING_CONTENT: &str = "reasoning_content";
pub(super) const REASONING_DETAILS: &str = "reasoning_details";
pub(super) const STREAM: &str = "stream";
pub(super) const STREAM_OPTIONS: &str = "stream_options";
pub(super) const SUMMARY: &str = "summary";
/// Optional only where it forbids calls of our stand-in for tools.
pub(super) const TOOL_CHOICE: &str = "tool_choice";
/// Optional only where it holds that stand-in.
pub(super) const TOOLS: &str = "tools";

/// Those that cost least to do without come first.
const ALL: [&str; 10] = [
    STREAM_OPTIONS,
    TOOL_CHOICE,
    SUMMARY,
    DISPLAY,
    INCLUDE,
    CACHE_CONTROL,
    REASONING_DETAILS,
    REASONING_CONTENT,
    REASONING,
    STREAM,
];

const OBJECTIONS: [&str; 9] = [
    "extra",
    "unsupported",
    "not support",
    "n't support",
    "unknown",
    "unrecognized",
    "unexpected",
    "not permitted",
    "not allowed",
];

/// The optional fields that a refusal objects to. `parameter` is where OpenAI names one.
pub(super) fn named_in(message: &str, parameter: &str) -> Vec<&'static str> {
    let message = message.to_lowercase();
    let objects = OBJECTIONS.iter().any(|words| message.contains(words));
    let is_named = |field: &&str| {
        parameter.rsplit('.').next() == Some(field) || (objects && names(&message, field))
    };
    let takes_no_tools = message.contains("support tool").then_some(TOOLS);
    ALL.into_iter()
        .filter(is_named)
        .chain(takes_no_tools)
        .collect()
}

/// A name that is also a plain word counts only in quotes or at the end of a path.
fn names(message: &str, field: &str) -> bool {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    message.match_indices(field).any(|(at, _)| {
        let (before, after) = (&message[..at], &message[at + field.len()..]);
        let is_whole = !before.ends_with(is_in_word) && !after.starts_with(is_in_word);
        is_whole && (field.contains('_') || before.ends_with(['\'', '"', '`', '.']))
    })
}
