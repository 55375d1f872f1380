//! What a model says.

use std::fmt;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Load, ToolCall, Usage};
use crate::content::{Image, Part};

/// What Gemini counts for a picture of its own.
const GENERATED_IMAGE_TOKENS: usize = 1290;

/// One turn of a model: text, reasoning and calls, in the order that they came. Cloning is cheap.
///
/// A reply also holds its provider's signatures, which go back only to the model that made them.
#[derive(Clone, Default, PartialEq)]
pub struct Reply(Arc<ReplyFields>);

#[derive(Clone, Default, PartialEq)]
struct ReplyFields {
    items: Vec<Item>,
    model: String,
    stop_reason: Option<StopReason>,
    provider_stop_reason: Option<String>,
    usage: Usage,
    state: Option<Value>,
    bookkeeping: Bookkeeping,
}

/// What the library notes on a reply. It has no bearing on whether two replies are equal.
#[derive(Clone, Default)]
struct Bookkeeping {
    load: OnceLock<Load>,
    /// Why it stopped, in the provider's sentences. This and the next are not saved.
    stop_detail: String,
    /// What the provider wants for going on with it.
    continuation: Option<String>,
}

impl PartialEq for Bookkeeping {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// A piece of a reply, with whatever its provider needs to see again beside it.
#[derive(Clone, PartialEq)]
pub(crate) struct Item {
    pub piece: Piece,
    pub state: Option<Value>,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Piece {
    Text(String),
    Reasoning(String),
    Call(ToolCall),
    /// A picture or a sound that the model made.
    Media(Part),
}

/// Why a model stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StopReason {
    /// It finished its answer.
    Finished,
    /// It wants its calls answered.
    ToolCalls,
    /// It reached the token limit, so its last piece is incomplete.
    Length,
    /// It, or a content filter, declined.
    Refusal,
    /// Something else, which [`Reply::provider_stop_reason`] names.
    Other,
    /// It wrote a call so badly that the provider discarded it. A [`ModelTurn`](crate::ModelTurn) asks again.
    MalformedCall,
}

impl Reply {
    fn change(mut self, change: impl FnOnce(&mut ReplyFields)) -> Self {
        let fields = Arc::make_mut(&mut self.0);
        fields.bookkeeping.load.take();
        change(fields);
        self
    }

    pub(crate) fn with_item(self, piece: Piece, state: Option<Value>) -> Self {
        self.change(|fields| fields.items.push(Item { piece, state }))
    }

    /// Adds text.
    #[must_use]
    pub fn with_text(self, text: impl Into<String>) -> Self {
        self.with_item(Piece::Text(text.into()), None)
    }

    /// Adds reasoning, which is not part of the answer.
    #[must_use]
    pub fn with_reasoning(self, text: impl Into<String>) -> Self {
        self.with_item(Piece::Reasoning(text.into()), None)
    }

    /// Adds a call.
    #[must_use]
    pub fn with_call(self, call: ToolCall) -> Self {
        self.with_item(Piece::Call(call), None)
    }

    /// Adds a picture that the model generated. It goes to the caller with the tools' images.
    #[must_use]
    pub fn with_image(self, image: Image) -> Self {
        self.with_item(Piece::Media(image.into()), None)
    }

    /// Sets why the model stopped, where the calls alone don't tell.
    #[must_use]
    pub fn with_stop_reason(self, reason: StopReason) -> Self {
        self.change(|fields| fields.stop_reason = Some(reason))
    }

    /// Sets the tokens that this turn used.
    #[must_use]
    pub fn with_usage(self, usage: Usage) -> Self {
        self.change(|fields| fields.usage = usage)
    }

    /// Sets the name of the model that wrote this.
    #[must_use]
    pub fn with_model(self, model: impl Into<String>) -> Self {
        self.change(|fields| fields.model = model.into())
    }

    /// Keeps data that your own [`Model`](crate::Model) needs on later turns. It is saved with the transcript.
    #[must_use]
    pub fn with_state(self, state: Value) -> Self {
        self.change(|fields| fields.state = Some(state))
    }

    /// Keeps data, such as a signature, for the piece that was added last. It is saved with the transcript.
    #[must_use]
    pub fn with_piece_state(self, state: Value) -> Self {
        self.change(|fields| {
            if let Some(item) = fields.items.last_mut() {
                item.state = Some(state);
            }
        })
    }

    pub(crate) fn with_ending(self, stop_detail: String, continuation: Option<String>) -> Self {
        self.change(|fields| {
            fields.bookkeeping.stop_detail = stop_detail;
            fields.bookkeeping.continuation = continuation;
        })
    }

    pub(crate) fn stop_detail(&self) -> &str {
        &self.0.bookkeeping.stop_detail
    }

    pub(crate) fn continuation(&self) -> Option<&str> {
        self.0.bookkeeping.continuation.as_deref()
    }

    /// One reply of this one and its `rest`. The input is counted once, as it tells the size of the conversation.
    pub(crate) fn continued_by(self, rest: Self) -> Self {
        let written = Usage::new(0, rest.usage().output_tokens())
            .with_reasoning_tokens(rest.usage().reasoning_tokens());
        rest.change(|fields| {
            fields.items.splice(..0, self.items().iter().cloned());
            fields.usage = self.usage() + written;
        })
    }

    /// Keeps `most` whole calls. The next one stays as a cut-off one, so that the model is told.
    pub(crate) fn with_at_most_calls(self, most: usize) -> Self {
        let is_call = |(_, item): &(usize, &Item)| matches!(item.piece, Piece::Call(_));
        let Some((last, _)) = self.items().iter().enumerate().filter(is_call).nth(most) else {
            return self;
        };
        self.change(|fields| {
            fields.items.truncate(last + 1);
            if let Piece::Call(call) = &mut fields.items[last].piece {
                *call = call.clone().cut_off();
            }
        })
    }

    pub(crate) fn with_provider_stop_reason(self, reason: Option<String>) -> Self {
        self.change(|fields| fields.provider_stop_reason = reason)
    }

    /// The answer, without reasoning.
    pub fn text(&self) -> String {
        self.each_piece()
            .filter_map(|piece| {
                if let Piece::Text(text) = piece {
                    Some(text.as_str())
                } else {
                    None
                }
            })
            .collect()
    }

    /// The reasoning, or the summary of it that the provider gives out.
    pub fn reasoning(&self) -> String {
        self.each_piece()
            .filter_map(|piece| {
                if let Piece::Reasoning(text) = piece {
                    Some(text.as_str())
                } else {
                    None
                }
            })
            .collect()
    }

    /// The calls. Once the reply is in a transcript, [`batch`](crate::Transcript::batch) readies them for a runtime.
    pub fn calls(&self) -> Vec<ToolCall> {
        self.each_call().cloned().collect()
    }

    /// The pictures that the model generated.
    pub fn images(&self) -> Vec<Image> {
        self.media().filter_map(Part::image).collect()
    }

    pub(crate) fn media(&self) -> impl Iterator<Item = &Part> {
        self.each_piece().filter_map(|piece| match piece {
            Piece::Media(part) => Some(part),
            _ => None,
        })
    }

    /// Why the model stopped.
    pub fn stop_reason(&self) -> StopReason {
        self.0
            .stop_reason
            .unwrap_or(if self.each_call().next().is_some() {
                StopReason::ToolCalls
            } else {
                StopReason::Finished
            })
    }

    /// Why the model stopped, in the provider's own word.
    pub fn provider_stop_reason(&self) -> Option<&str> {
        self.0.provider_stop_reason.as_deref()
    }

    /// The tokens that this turn used.
    pub fn usage(&self) -> Usage {
        self.0.usage
    }

    /// The model that wrote this, such as `anthropic/claude-sonnet-5-6`; empty if unknown.
    pub fn model(&self) -> &str {
        &self.0.model
    }

    /// What [`with_state`](Self::with_state) kept. Check [`model`](Self::model) before relying on it.
    pub fn state(&self) -> Option<&Value> {
        self.0.state.as_ref()
    }

    pub(crate) fn items(&self) -> &[Item] {
        &self.0.items
    }

    pub(crate) fn explicit_stop_reason(&self) -> Option<StopReason> {
        self.0.stop_reason
    }

    fn each_piece(&self) -> impl Iterator<Item = &Piece> {
        self.0.items.iter().map(|item| &item.piece)
    }

    pub(crate) fn each_call(&self) -> impl Iterator<Item = &ToolCall> {
        self.each_piece().filter_map(|piece| {
            if let Piece::Call(call) = piece {
                Some(call)
            } else {
                None
            }
        })
    }

    pub(crate) fn calls_mut(&mut self) -> impl Iterator<Item = &mut ToolCall> {
        let items = Arc::make_mut(&mut self.0).items.iter_mut();
        items.filter_map(|item| {
            if let Piece::Call(call) = &mut item.piece {
                Some(call)
            } else {
                None
            }
        })
    }

    /// What the reply adds to each later request.
    pub(crate) fn load(&self) -> Load {
        // Signatures are sent, but the model does not read them as text.
        let sealed =
            |state: Option<&Value>| Load::new(0, state.map_or(0, |state| state.to_string().len()));
        let of_item = |item: &Item| {
            let piece = match &item.piece {
                // An API takes reasoning back only with the state that it gave for that.
                Piece::Reasoning(_) if item.state.is_none() && self.state().is_none() => {
                    Load::default()
                }
                Piece::Text(text) | Piece::Reasoning(text) => Load::PART + Load::of_text(text),
                // Only an API that gave it a state takes the file back. The others get a line about it.
                Piece::Media(part) => match part.media_data().filter(|_| item.state.is_some()) {
                    Some(data) => {
                        Load::new(GENERATED_IMAGE_TOKENS, data.len().div_ceil(3) * 4) + Load::LABEL
                    }
                    None => Load::LABEL,
                },
                Piece::Call(call) => {
                    Load::MESSAGE
                        + [call.id(), call.name(), call.arguments()]
                            .into_iter()
                            .map(Load::of_text)
                            .sum()
                }
            };
            piece + sealed(item.state.as_ref())
        };
        *self.0.bookkeeping.load.get_or_init(|| {
            Load::MESSAGE + sealed(self.state()) + self.items().iter().map(of_item).sum()
        })
    }

    pub(super) fn media_mut(&mut self) -> impl Iterator<Item = &mut Part> {
        let fields = Arc::make_mut(&mut self.0);
        fields.bookkeeping.load.take();
        fields
            .items
            .iter_mut()
            .filter_map(|item| match &mut item.piece {
                Piece::Media(part) => Some(part),
                _ => None,
            })
    }

    /// Whether it has nothing but reasoning.
    pub(crate) fn is_blank(&self) -> bool {
        self.each_piece().all(|piece| match piece {
            Piece::Text(text) => text.trim().is_empty(),
            Piece::Reasoning(_) => true,
            Piece::Call(_) | Piece::Media(_) => false,
        })
    }
}

impl fmt::Debug for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = self.text();
        let mut reply = f.debug_struct("Reply");
        reply
            .field("text", &crate::text::without_payloads(&text))
            .field("calls", &self.calls())
            .finish_non_exhaustive()
    }
}
