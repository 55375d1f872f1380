//! Puts a reply together from a whole body or from a stream's events.

use std::collections::HashSet;

use serde::de::IgnoredAny;
use serde_json::Value;

use super::think_tags::ThinkTags;
use super::{Wire, binding, failure, json, text_of};
use crate::content::{Blob, Content, File, Image, MimeType, Resource};
use crate::error::{Error, ErrorKind};
use crate::model::{Delta, ModelRequest};
use crate::transcript::{Piece, Reply, StopReason, ToolCall, Usage};

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum DraftKind {
    #[default]
    Text,
    Reasoning,
    Call,
    Media,
}

/// A piece that may still grow.
#[derive(Default)]
pub(super) struct Draft {
    pub kind: DraftKind,
    /// What the stream's later events call it.
    pub index: Option<u64>,
    /// The text, or a call's arguments.
    pub text: String,
    pub id: String,
    pub name: String,
    /// Null if the provider needs nothing back.
    pub state: Value,
    pub is_cut_off: bool,
    pub media: Option<Content>,
}

pub(super) struct Assembly<'a> {
    pub wire: &'a Wire,
    request: &'a ModelRequest,
    pub drafts: Vec<Draft>,
    /// How many pieces a stream has sent of items that it will repeat whole.
    pub pieces_passed: usize,
    pub usage: Usage,
    pub state: Value,
    stop: Option<(String, Option<StopReason>)>,
    pub stop_detail: String,
    pub continuation: Option<String>,
    pub think_tags: ThinkTags,
    /// Whether the provider has said that the reply is complete.
    pub is_complete: bool,
    /// Whether it has reasoning that is in no draft of that kind, such as a signature on a call.
    pub has_hidden_reasoning: bool,
}

impl<'a> Assembly<'a> {
    pub(super) fn new(wire: &'a Wire, request: &'a ModelRequest) -> Self {
        let (drafts, usage, state, stop) = Default::default();
        Self {
            wire,
            request,
            drafts,
            pieces_passed: 0,
            usage,
            state,
            stop,
            stop_detail: String::new(),
            continuation: None,
            think_tags: ThinkTags::default(),
            is_complete: false,
            has_hidden_reasoning: false,
        }
    }

    pub(super) fn start(&mut self, kind: DraftKind, index: Option<u64>) -> &mut Draft {
        let at = self.drafts.len();
        self.drafts.push(Draft {
            kind,
            index,
            ..Draft::default()
        });
        &mut self.drafts[at]
    }

    /// The newest draft of this kind and index, started now if there is none. No index matches any.
    pub(super) fn draft(&mut self, kind: DraftKind, index: Option<u64>) -> &mut Draft {
        match self
            .drafts
            .iter()
            .rposition(|draft| draft.kind == kind && (index.is_none() || draft.index == index))
        {
            Some(at) => &mut self.drafts[at],
            None => self.start(kind, index),
        }
    }

    /// Adds text or reasoning, and passes it to the listener.
    pub(super) fn append(&mut self, kind: DraftKind, index: Option<u64>, text: &str) {
        if !text.is_empty() {
            self.emit(kind, text);
            self.draft(kind, index).text.push_str(text);
        }
    }

    /// Adds text that may start with its reasoning in `<think>` tags.
    pub(super) fn append_tagged(&mut self, text: &str) {
        for (kind, piece) in self.think_tags.push(text) {
            self.append(kind, None, &piece);
        }
    }

    /// Groq checks a call itself, and answers with an error that holds it. The runtime can repair it or say what is wrong.
    pub(super) fn take_failed_call(&mut self, body: &Value) -> bool {
        let error = failure::detail_of(body);
        let code = text_of(&error["code"]);
        if !matches!(code, "tool_use_failed" | "output_parse_failed") {
            return false;
        }
        let written: Value =
            json::parse(text_of(&error["failed_generation"]).as_bytes()).unwrap_or_default();
        let name = written["name"].as_str();
        if let Some(name) = name {
            let call = self.start(DraftKind::Call, None);
            call.name = name.to_owned();
            call.text = arguments_of(written.get("arguments").unwrap_or(&written["parameters"]));
        }
        self.stop(code, name.is_none().then_some(StopReason::MalformedCall));
        self.stop_detail = text_of(&error["message"]).to_owned();
        self.is_complete = true;
        true
    }

    /// Adds a picture or a sound that the model generated. Nothing is fetched, so a link stays a link.
    pub(super) fn add_media(&mut self, base64: &str, label: &str, state: Value) {
        if base64.is_empty() {
            return;
        }
        let mime_type = MimeType::from(label);
        let content = match Blob::from_base64(base64)
            .map(|data| (Image::from_bytes(data.clone()), data))
        {
            Ok((Ok(image), _)) => image.into(),
            Ok((Err(_), data)) if label.starts_with("audio/") => Content::Audio { data, mime_type },
            Ok((Err(_), data)) => File::of_type("", data, mime_type).into(),
            Err(_) if base64.starts_with("http") => {
                Resource::link(base64, "a generated image").into()
            }
            // The caller is told of it as of any damaged image.
            Err(_) => Content::Image {
                data: Vec::new().into(),
                mime_type,
            },
        };
        let draft = self.start(DraftKind::Media, None);
        draft.media = Some(content);
        draft.state = state;
    }

    pub(super) fn emit(&self, kind: DraftKind, text: &str) {
        match kind {
            DraftKind::Text => self.request.emit(Delta::Text(text)),
            DraftKind::Reasoning => self.request.emit(Delta::Reasoning(text)),
            DraftKind::Call | DraftKind::Media => {}
        }
    }

    /// Records the provider's word for stopping, and its meaning unless that is the ordinary end.
    pub(super) fn stop(&mut self, word: &str, meaning: Option<StopReason>) {
        let earlier = self.stop.take().and_then(|(_, meaning)| meaning);
        self.stop = Some((word.to_owned(), meaning.or(earlier)));
    }

    /// An error that the provider reported after its 200.
    pub(super) fn failure(&self, body: &Value) -> Error {
        self.wire.refuser(self.request).read_json(None, body)
    }

    pub(super) fn lacks(&self, field: &str) -> Error {
        let name = self.wire.name();
        Error::new(
            ErrorKind::InvalidReply,
            format!(
                "the reply of {name} has no `{field}`; check that the base URL serves this API"
            ),
        )
    }

    pub(super) fn finish(mut self) -> Reply {
        let (kind, held) = self.think_tags.flush();
        self.append(kind, None, &held);
        if let Some(gap) = self.think_tags.gap() {
            self.state[ThinkTags::KEY] = gap.into();
        }
        let (word, meaning) = self.stop.unzip();
        let meaning = meaning.flatten();
        let is_abrupt = word.is_none() || meaning == Some(StopReason::Other);
        let mut reply = Reply::default()
            .with_model(self.wire.name())
            .with_usage(self.usage)
            .with_provider_stop_reason(word);
        let has_reasoning = self
            .drafts
            .iter()
            .any(|draft| draft.kind == DraftKind::Reasoning);
        let last_call = self
            .drafts
            .iter()
            .rposition(|draft| draft.kind == DraftKind::Call);
        let mut ids = HashSet::new();
        for (at, mut draft) in self.drafts.into_iter().enumerate() {
            let piece = match draft.kind {
                DraftKind::Text | DraftKind::Reasoning
                    if draft.text.is_empty() && draft.state.is_null() =>
                {
                    continue;
                }
                DraftKind::Media => match draft.media {
                    Some(content) => Piece::Media(content.into()),
                    None => continue,
                },
                DraftKind::Text => Piece::Text(draft.text),
                DraftKind::Reasoning => Piece::Reasoning(draft.text),
                DraftKind::Call => {
                    if let Some(meant) = without_repeats(&draft.text) {
                        draft.text = meant.to_owned();
                    }
                    let is_usable = !draft.id.is_empty() && ids.insert(draft.id.clone());
                    let id = if is_usable {
                        draft.id
                    } else {
                        format!("call_{}_{at}", self.request.messages().len())
                    };
                    // Arguments that happen to parse may still lack what the model was about to add.
                    let is_cut_off = match meaning {
                        Some(StopReason::Length) => Some(at) == last_call,
                        Some(StopReason::Refusal) => true,
                        // Without a word for an ordinary end, only whole JSON shows that the call is whole.
                        _ if is_abrupt => serde_json::from_str::<IgnoredAny>(&draft.text).is_err(),
                        _ => false,
                    } || draft.is_cut_off;
                    let arguments = if draft.text.is_empty() && !is_cut_off {
                        "{}".to_owned()
                    } else {
                        draft.text
                    };
                    let call = ToolCall::new(id, draft.name, arguments);
                    Piece::Call(if is_cut_off { call.cut_off() } else { call })
                }
            };
            reply = reply.with_item(piece, Some(draft.state).filter(|state| !state.is_null()));
        }
        let mut state = self.state;
        if has_reasoning || self.has_hidden_reasoning {
            state[binding::KEY] = binding::of(self.wire, self.request).into();
        }
        if self.request.omits_reasoning() {
            state[binding::FRESH_START] = true.into();
        }
        let unfinished = self.continuation.as_ref().map(|_| StopReason::Length);
        if let Some(reason) = unfinished.or(meaning) {
            reply = reply.with_stop_reason(reason);
        }
        reply = reply.with_ending(self.stop_detail, self.continuation);
        if state.is_null() {
            reply
        } else {
            reply.with_state(state)
        }
    }
}

/// The one object that streamed `arguments` stand for, where a server has sent `{}` around them or sent
/// them twice. Two different objects are left to be refused.
fn without_repeats(arguments: &str) -> Option<&str> {
    let mut values = serde_json::Deserializer::from_str(arguments).into_iter::<IgnoredAny>();
    let (mut objects, mut start) = (Vec::new(), 0);
    while let Some(Ok(_)) = values.next() {
        objects.push(arguments[start..values.byte_offset()].trim());
        start = values.byte_offset();
    }
    if objects.len() > 1 && arguments[start..].trim().is_empty() {
        objects.retain(|object| *object != "{}");
        objects.dedup();
        return (objects.len() < 2).then(|| objects.first().copied().unwrap_or("{}"));
    }
    None
}

/// Arguments as text, whether the server sent text or the object itself.
pub(super) fn arguments_of(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}
