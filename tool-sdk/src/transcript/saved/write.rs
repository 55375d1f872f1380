//! From the working types to the stored ones.

use std::collections::BTreeMap;

use serde_json::Value;

use super::VERSION;
use super::format::{
    Base64, SavedAwaits, SavedDerived, SavedExcess, SavedItem, SavedMessage, SavedPart, SavedPause,
    SavedPiece, SavedReply, SavedSeen, SavedShownPages, SavedStoredFile, SavedTextCap,
    SavedTextMarks, SavedToolResult, SavedTranscript, SavedViewStart, SavedWindow, Trace,
    is_default,
};
use super::state::SavedState;
use crate::content::{Media, Part};
use crate::transcript::{
    Awaits, Excess, Holder, Item, Marks, Message, Pause, Piece, Place, Reply, Seen, ToolResult,
    Transcript, Window,
};

pub(super) fn transcript(transcript: &Transcript) -> SavedTranscript {
    let mut packer = Packer::default();
    SavedTranscript {
        version: VERSION,
        messages: packer.messages(transcript),
        state: SavedState::of(transcript),
        files: packer.files,
    }
}

/// Writes messages with their marks, and sets the bytes of their files aside.
#[derive(Default)]
struct Packer {
    files: BTreeMap<String, Base64>,
}

impl Packer {
    fn messages(&mut self, transcript: &Transcript) -> Vec<SavedMessage> {
        let marks = transcript.marks();
        let mut saved = Vec::with_capacity(transcript.len());
        for (index, message) in transcript.iter().enumerate() {
            let holders = transcript.holders_at(index);
            match message {
                Message::User(prompt) => saved.extend(holders.map(|holder| {
                    let (content, derived) = self.parts(holder, marks);
                    SavedMessage::User {
                        content,
                        derived,
                        text: text_marks(holder.place, marks),
                        view_start: view_start(index, marks),
                        reminder: prompt.is_reminder(),
                    }
                })),
                Message::Assistant(reply) => {
                    let is_last = index + 1 == transcript.len();
                    saved.push(SavedMessage::Assistant(
                        self.reply(reply, index, is_last, marks),
                    ));
                }
                Message::Results(results) => {
                    let pairs = results.iter().zip(holders);
                    let results = pairs
                        .map(|(result, holder)| self.result(result, holder, marks))
                        .collect();
                    saved.push(SavedMessage::Tool { results });
                }
            }
        }
        saved
    }

    fn result(
        &mut self,
        result: &ToolResult,
        holder: Holder<'_>,
        marks: &Marks,
    ) -> SavedToolResult {
        let (content, derived) = self.parts(holder, marks);
        SavedToolResult {
            call_id: result.call_id().to_owned(),
            name: result.name().to_owned(),
            status: result.status(),
            content,
            derived,
            structured: result.response().structured().map(Value::to_string),
            micros: result.duration().as_micros().try_into().unwrap_or(u64::MAX),
            stored: result
                .stored()
                .iter()
                .map(|file| self.part(file, Trace::default()))
                .collect(),
            assets: Vec::new(),
            withheld: result
                .withheld()
                .each()
                .map(|(id, reach)| (id.to_string(), reach.0))
                .collect(),
            delegated: result.delegated().map(|run| self.messages(run)),
            delegated_state: result.delegated().map(SavedState::of).unwrap_or_default(),
            text: text_marks(holder.place, marks),
            pause: result.pause().map(pause),
        }
    }

    fn parts(&mut self, holder: Holder<'_>, marks: &Marks) -> (Vec<SavedPart>, Vec<SavedDerived>) {
        let mut all = holder.located().map(|at| {
            let mark = marks.file(at.position);
            let trace = Trace {
                seen: mark.seen.as_ref().map(seen),
                evicted: mark.has_left_view,
                hidden: marks.hidden_files.contains(&at.position),
                ..Trace::default()
            };
            self.part(at.part, trace)
        });
        let own = all.by_ref().take(holder.own_parts().len()).collect();
        let derived = holder.derived_parts().iter().zip(all);
        (
            own,
            derived
                .map(|(&(source, _), part)| SavedDerived { source, part })
                .collect(),
        )
    }

    /// `trace` has the marks, and gains what the part itself knows.
    fn part(&mut self, part: &Part, mut trace: Trace) -> SavedPart {
        let mut content = Part::new(part.content().clone(), part.audience());
        let file = content.data_mut().map(|data| {
            let id = data.id();
            let data = std::mem::replace(data, Vec::new().into());
            self.files.insert(id.to_string(), Base64(data));
            id
        });
        trace.region_of = part.region_of().map(Into::into);
        match part.media() {
            Some(Media::Refused(cause)) => trace.refused = Some(cause.to_owned()),
            Some(Media::Stored(stored)) => {
                trace.stored = Some(SavedStoredFile {
                    id: stored.id,
                    mime_type: stored.mime_type.clone(),
                    summary: stored.summary.clone(),
                    uri: stored.uri.clone(),
                    name: stored.name.clone(),
                    key: Some(stored.key).filter(|key| *key != stored.id),
                });
            }
            Some(Media::Live(_)) | None => {}
        }
        SavedPart {
            content,
            file,
            trace: Some(trace).filter(|trace| !is_default(trace)),
            stored_data: None,
        }
    }

    /// The calls of the last reply may still be run after they have been loaded, so they keep their unique ids.
    fn reply(&mut self, reply: &Reply, index: usize, is_last: bool, marks: &Marks) -> SavedReply {
        SavedReply {
            content: reply
                .items()
                .iter()
                .map(|item| self.item(item, is_last))
                .collect(),
            model: reply.model().to_owned(),
            stop_reason: reply.explicit_stop_reason(),
            provider_stop_reason: reply.provider_stop_reason().map(str::to_owned),
            usage: reply.usage(),
            state: reply.state().cloned(),
            view_start: view_start(index, marks),
            hidden: marks.hidden_texts.contains(&Place::of_message(index)),
        }
    }

    fn item(&mut self, item: &Item, keeps_unique_id: bool) -> SavedItem {
        let piece = match item.piece.clone() {
            Piece::Text(text) => SavedPiece::Text { text },
            Piece::Reasoning(text) => SavedPiece::Reasoning { text },
            Piece::Media(part) => SavedPiece::Media {
                part: Box::new(self.part(&part, Trace::default())),
            },
            Piece::Call(call) => SavedPiece::Call {
                id: call.id().to_owned(),
                name: call.name().to_owned(),
                arguments: call.arguments().to_owned(),
                cut_off: call.is_cut_off(),
                unique_id: keeps_unique_id.then(|| call.unique_id().to_owned()),
            },
        };
        SavedItem {
            piece,
            state: item.state.clone(),
        }
    }
}

fn pause(pause: &Pause) -> SavedPause {
    SavedPause {
        arguments: pause.call.arguments().to_owned(),
        awaits: match pause.awaits {
            Awaits::Decision => SavedAwaits::Decision,
            Awaits::Delegate => SavedAwaits::Delegate,
            Awaits::Turn => SavedAwaits::Turn,
        },
        unique_id: Some(pause.call.unique_id().to_owned()),
        changed: pause.changed.clone(),
        learned: BTreeMap::new(),
        cut_off: pause.call.is_cut_off(),
    }
}

fn seen(seen: &Seen) -> SavedSeen {
    SavedSeen {
        outcome: seen.outcome,
        reason: seen.reason.clone(),
        tokens: seen.tokens,
        passing: seen.failed_in.is_some(),
        pages: seen.pages.clone().map(|pages| SavedShownPages {
            count: pages.count,
            drawn: pages.drawn,
        }),
        target: seen.target.map(Into::into),
        excess: seen.excess.map(|excess| match excess {
            Excess::Size => SavedExcess::Size,
            Excess::Length(most) => SavedExcess::Seconds(most),
        }),
    }
}

fn window(window: Window) -> SavedWindow {
    let limit = |amount: usize| (amount != usize::MAX).then_some(amount);
    SavedWindow {
        tokens: limit(window.tokens),
        bytes: limit(window.bytes),
    }
}

fn text_marks(place: Place, marks: &Marks) -> SavedTextMarks {
    let mark = marks.texts.get(&place).cloned().unwrap_or_default();
    SavedTextMarks {
        text_cap: mark.cap.map(|cap| SavedTextCap {
            bytes: cap.bytes,
            made_in: window(cap.made_in),
        }),
        cut: mark.cut,
        hidden: marks.hidden_texts.contains(&place),
    }
}

fn view_start(index: usize, marks: &Marks) -> Option<SavedViewStart> {
    let mark = marks.starts.get(&index)?;
    Some(SavedViewStart {
        made_in: window(mark.made_in),
        keeps_prompt: mark.keeps_prompt,
        summary: None,
        unsummarised: 0,
    })
}
