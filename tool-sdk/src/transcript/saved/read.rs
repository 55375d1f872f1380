//! From the stored types to the working ones.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::earlier;
use super::format::{
    Base64, SavedAwaits, SavedDerived, SavedExcess, SavedMessage, SavedPart, SavedPause,
    SavedPiece, SavedReply, SavedSeen, SavedStoredFile, SavedTextMarks, SavedToolResult,
    SavedTranscript, SavedViewStart, SavedWindow, Trace,
};
use crate::content::{
    AssetId, Blob, Content, Kind, Origin, Part, RunId, StoredFile, ToolResponse, is_mere_name,
    name_in,
};
use crate::error::Error;
use crate::transcript::history::History;
use crate::transcript::{
    Awaits, Excess, FileMark, Message, Pause, Piece, Place, Position, Prompt, Reach, Reply, Seen,
    ShownPages, Summary, TextCap, ToolCall, ToolResult, Transcript, ViewStart, Window,
};

pub(super) fn transcript(mut saved: SavedTranscript) -> Result<Transcript, String> {
    if earlier::lacks_unique_ids(&saved.messages) {
        let whole = serde_json::to_string(&saved.messages).map_err(|error| error.to_string())?;
        earlier::derive_unique_ids(&mut saved.messages, AssetId::of(whole.as_bytes()));
    }
    let file = SavedFile {
        version: saved.version,
        files: &saved.files,
    };
    let mut transcript = file.conversation(saved.messages, false)?;
    saved.state.restore_in(&mut transcript);
    Ok(transcript)
}

/// What all the conversations of one file share.
#[derive(Clone, Copy)]
struct SavedFile<'a> {
    version: u64,
    files: &'a BTreeMap<String, Base64>,
}

/// Reads one conversation, and lifts the marks out of its messages.
struct Unpacker<'a> {
    file: SavedFile<'a>,
    history: &'a mut History,
    /// Whether it is a delegate's, and will get no further request.
    has_ended: bool,
}

impl SavedFile<'_> {
    fn conversation(self, saved: Vec<SavedMessage>, has_ended: bool) -> Result<Transcript, String> {
        let mut transcript = Transcript::default();
        let mut unpacker = Unpacker {
            file: self,
            history: transcript.edit(),
            has_ended,
        };
        for (index, message) in saved.into_iter().enumerate() {
            let message = unpacker.message(message, Place::of_message(index))?;
            unpacker.history.messages.push(message);
        }
        Ok(transcript)
    }

    fn part(self, saved: SavedPart) -> Result<(Part, Trace), String> {
        let (mut part, mut trace) = (saved.content, saved.trace.unwrap_or_default());
        let data = saved.file.map(|id| self.data(id)).transpose()?;
        match (
            trace.stored.as_ref().map(stored),
            data.or(saved.stored_data.map(|data| data.0)),
        ) {
            // Before version 3, a transcript kept its own copy beside the reference.
            (Some(file), Some(data)) => *part.content_mut() = file.restored(data),
            (Some(file), None) => *part.content_mut() = Content::Stored(file),
            (None, Some(data)) => part
                .data_mut()
                .into_iter()
                .for_each(|own| *own = data.clone()),
            (None, None) => {}
        }
        if let Some(cause) = trace.refused.take() {
            part = part.with_origin(Origin::Refusal(cause));
        } else if let Some(source) = trace.region_of.take() {
            part = part.with_origin(Origin::Region(source.into()));
        }
        Ok((part, trace))
    }

    fn data(self, id: AssetId) -> Result<Blob, String> {
        match self.files.get(&id.to_string()) {
            Some(Base64(data)) => Ok(data.clone()),
            None => Err(format!(
                "a part names the file {id}, which `files` lacks; restore the transcript from a backup"
            )),
        }
    }
}

impl Unpacker<'_> {
    fn message(&mut self, saved: SavedMessage, place: Place) -> Result<Message, String> {
        Ok(match saved {
            SavedMessage::User {
                content,
                derived,
                text,
                view_start,
                reminder,
            } => {
                self.view_start(view_start, place.message);
                self.text_marks(text, place);
                let mut prompt = Prompt::from_iter(self.parts(content, derived, place)?);
                Arc::make_mut(&mut prompt.0).is_reminder = reminder;
                prompt.into()
            }
            SavedMessage::Assistant(saved) => self.reply(saved, place)?.into(),
            SavedMessage::Tool { results } => {
                let numbered = results.into_iter().enumerate();
                let read =
                    numbered.map(|(result, saved)| self.result(saved, Place { result, ..place }));
                Message::Results(read.collect::<Result<_, _>>()?)
            }
        })
    }

    fn result(&mut self, mut saved: SavedToolResult, place: Place) -> Result<ToolResult, String> {
        self.text_marks(saved.text, place);
        let mut parts = self.parts(saved.content, saved.derived, place)?;
        if self.file.version < 3 && saved.pause.is_some() && !parts.is_empty() {
            // It started with a sentence that says that it is pending.
            parts.remove(0);
        }
        let structured = saved
            .structured
            .and_then(|text| serde_json::from_str(&text).ok());
        let response = ToolResponse::from_iter(parts).with_structured(structured);
        let call = ToolCall::new(saved.call_id, saved.name, "");
        let mut result = ToolResult::from_status(&call, saved.status, response);
        let fields = result.fields();
        fields.duration = Duration::from_micros(saved.micros);
        for file in saved.stored {
            fields.stored.push(self.file.part(file)?.0);
        }
        let only_named = saved.assets.into_iter().map(earlier::stored_file);
        fields
            .stored
            .extend(only_named.map(|file| Part::from(Content::Stored(file))));
        for (id, reach) in saved.withheld {
            let id = id.parse().map_err(|error: Error| error.to_string())?;
            fields.withheld.extend([(id, Reach(reach))]);
        }
        if let Some(messages) = saved.delegated {
            let mut delegated = self.file.conversation(messages, saved.pause.is_none())?;
            saved.delegated_state.restore_in(&mut delegated);
            if let Some(pause) = &mut saved.pause {
                earlier::restore_learned(std::mem::take(&mut pause.learned), &mut delegated);
            }
            fields.delegated = Some(delegated.into());
        }
        if fields.pause.is_some() {
            let pause = pause(
                call,
                saved.pause.ok_or("a pending result lacks its `pause`")?,
            );
            fields.call = pause.call.clone();
            fields.pause = Some(pause);
        }
        Ok(result)
    }

    /// Gives the holder's own parts, and keeps the derived ones with the marks.
    fn parts(
        &mut self,
        own: Vec<SavedPart>,
        derived: Vec<SavedDerived>,
        place: Place,
    ) -> Result<Vec<Part>, String> {
        let own = own.into_iter().map(|part| (None, part));
        let derived = derived
            .into_iter()
            .map(|made| (Some(made.source), made.part));
        let mut parts = Vec::new();
        for (index, (source, saved)) in own.chain(derived).enumerate() {
            let (part, trace) = self.file.part(saved)?;
            let source = source.or(trace.converted_from);
            self.part_marks(&part, trace, place.at(index));
            match source {
                Some(source) => {
                    let all = self.history.marks.derived.entry(place).or_default();
                    Arc::make_mut(all).parts.push((source, part));
                }
                None => parts.push(part),
            }
        }
        Ok(parts)
    }

    fn part_marks(&mut self, part: &Part, trace: Trace, position: Position) {
        let marks = &mut self.history.marks;
        if !part.is_media() {
            // Before version 3, the first text of a result carried the record of a cut.
            if let Some(seen) = trace.seen {
                marks.texts.entry(position.place).or_default().cut = Some(seen.reason);
            }
            return;
        }
        let mut mark = FileMark {
            seen: trace.seen.map(seen),
            has_left_view: trace.evicted || (trace.stored.is_some() && !self.has_ended),
        };
        if let Some(seen) = mark.seen.as_mut().filter(|_| self.file.version < 3) {
            seen.excess = earlier::excess_in(&seen.reason);
        }
        if mark.seen.is_some() || mark.has_left_view {
            marks.files.insert(position, mark);
        }
        marks.hidden_files.extend(trace.hidden.then_some(position));
        if let Some(rejection) = trace.rejected {
            let learned = self
                .history
                .learned
                .entry(rejection.model.clone())
                .or_default();
            learned.add(rejection.lesson(part.kind() == Kind::Sound, position.place.message + 1));
        }
    }

    fn text_marks(&mut self, saved: SavedTextMarks, place: Place) {
        let marks = &mut self.history.marks;
        marks.hidden_texts.extend(saved.hidden.then_some(place));
        if saved.text_cap.is_some() || saved.cut.is_some() {
            let mark = marks.texts.entry(place).or_default();
            mark.cut = saved.cut;
            mark.cap = saved.text_cap.map(|cap| TextCap {
                bytes: cap.bytes,
                made_in: window(&cap.made_in),
            });
        }
    }

    fn view_start(&mut self, saved: Option<SavedViewStart>, index: usize) {
        let Some(saved) = saved else { return };
        let mark = ViewStart {
            made_in: window(&saved.made_in),
            keeps_prompt: saved.keeps_prompt,
        };
        self.history.marks.starts.insert(index, mark);
        self.history
            .summaries
            .extend(saved.summary.map(|text| Summary {
                text: text.into(),
                covers: index.saturating_sub(saved.unsummarised),
                and_bytes: 0,
                written_at: index,
            }));
    }

    fn reply(&mut self, saved: SavedReply, place: Place) -> Result<Reply, String> {
        self.view_start(saved.view_start, place.message);
        self.history
            .marks
            .hidden_texts
            .extend(saved.hidden.then_some(place));
        let mut reply = Reply::default()
            .with_model(saved.model)
            .with_usage(saved.usage)
            .with_provider_stop_reason(saved.provider_stop_reason);
        for item in saved.content {
            reply = reply.with_item(self.piece(item.piece)?, item.state);
        }
        if let Some(reason) = saved.stop_reason {
            reply = reply.with_stop_reason(reason);
        }
        if let Some(state) = saved.state {
            reply = reply.with_state(state);
        }
        Ok(reply)
    }

    fn piece(&self, saved: SavedPiece) -> Result<Piece, String> {
        Ok(match saved {
            SavedPiece::Media { part } => Piece::Media(self.file.part(*part)?.0),
            SavedPiece::Text { text } => Piece::Text(text),
            SavedPiece::Reasoning { text } => Piece::Reasoning(text),
            SavedPiece::Call {
                id,
                name,
                arguments,
                cut_off,
                unique_id,
            } => Piece::Call(restored(
                ToolCall::new(id, name, arguments),
                cut_off,
                unique_id,
            )),
        })
    }
}

fn stored(saved: &SavedStoredFile) -> StoredFile {
    let named_in_uri = || saved.uri.as_deref().and_then(name_in);
    StoredFile {
        id: saved.id,
        key: saved.key.unwrap_or(saved.id),
        name: named_in_uri().unwrap_or_else(|| saved.name.clone()),
        mime_type: saved.mime_type.clone(),
        summary: saved.summary.clone(),
        uri: saved.uri.clone().filter(|uri| !is_mere_name(uri)),
    }
}

fn restored(mut call: ToolCall, is_cut_off: bool, unique_id: Option<String>) -> ToolCall {
    if is_cut_off {
        call = call.cut_off();
    }
    match unique_id {
        Some(unique_id) => call.with_unique_id(unique_id),
        None => call,
    }
}

fn pause(call: ToolCall, saved: SavedPause) -> Pause {
    let call = restored(call, saved.cut_off, saved.unique_id);
    let awaits = match saved.awaits {
        SavedAwaits::Decision => Awaits::Decision,
        SavedAwaits::Delegate => Awaits::Delegate,
        SavedAwaits::Turn => Awaits::Turn,
    };
    Pause {
        changed: saved.changed,
        ..Pause::of(&call, saved.arguments, awaits)
    }
}

fn seen(saved: SavedSeen) -> Seen {
    Seen {
        outcome: saved.outcome,
        reason: saved.reason,
        tokens: saved.tokens,
        pages: saved.pages.map(|pages| ShownPages {
            count: pages.count,
            drawn: pages.drawn,
        }),
        failed_in: saved.passing.then(RunId::default),
        target: saved.target.map(Into::into),
        excess: saved.excess.map(|excess| match excess {
            SavedExcess::Size => Excess::Size,
            SavedExcess::Seconds(most) => Excess::Length(most),
        }),
    }
}

fn window(saved: &SavedWindow) -> Window {
    Window {
        tokens: saved.tokens.unwrap_or(usize::MAX),
        bytes: saved.bytes.unwrap_or(usize::MAX),
    }
}
