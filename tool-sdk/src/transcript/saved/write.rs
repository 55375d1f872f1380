//! From the working types to the stored ones.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use serde_json::Value;

use super::{VERSION, format};
use crate::content::{AssetId, Blob, Derivation, Kept, Media, Part, Seen};
use crate::transcript::{
    Awaits, Item, Learned, Message, Pause, Piece, Reply, TextCap, ToolResult, Transcript,
    ViewStart, Window,
};

pub(super) fn transcript(transcript: &Transcript) -> format::Transcript {
    let mut writer = Writer::default();
    format::Transcript {
        version: VERSION,
        messages: writer.messages(transcript),
        learned: learned_in(transcript),
        files: writer.files,
    }
}

#[derive(Default)]
struct Writer {
    files: BTreeMap<String, format::Base64>,
}

impl Writer {
    fn messages(&mut self, messages: &[Message]) -> Vec<format::Message> {
        let mut saved: Vec<format::Message> = messages
            .iter()
            .map(|message| self.message(message))
            .collect();
        if let (Some(Message::Assistant(reply)), Some(format::Message::Assistant(written))) =
            (messages.last(), saved.last_mut())
        {
            keep_unique_ids(reply, written);
        }
        saved
    }

    fn message(&mut self, message: &Message) -> format::Message {
        match message {
            Message::User(prompt) => format::Message::User {
                content: self.parts(&prompt.0.parts),
                text_cap: prompt.0.text.cap.map(text_cap),
                view_start: message.view_start().map(view_start),
                reminder: prompt.is_reminder(),
            },
            Message::Assistant(said) => format::Message::Assistant(self.reply(said)),
            Message::Results(results) => format::Message::Tool {
                results: results.iter().map(|result| self.result(result)).collect(),
            },
        }
    }

    fn result(&mut self, result: &ToolResult) -> format::ToolResult {
        format::ToolResult {
            call_id: result.call_id().to_owned(),
            name: result.name().to_owned(),
            status: result.status(),
            content: self.parts(result.response().all_parts()),
            structured: result.response().structured().map(Value::to_string),
            micros: result.duration().as_micros().try_into().unwrap_or(u64::MAX),
            assets: result.assets().to_vec(),
            withheld: result
                .withheld()
                .each()
                .map(|(id, reach)| (id.to_string(), reach.0))
                .collect(),
            delegated: result.delegated().map(|run| self.messages(run)),
            text_cap: result.0.text.cap.map(text_cap),
            pause: result.pause().map(|own| pause(own, result.delegated())),
        }
    }

    fn parts(&mut self, parts: &[Part]) -> Vec<format::Part> {
        parts.iter().map(|part| self.part(part)).collect()
    }

    fn part(&mut self, part: &Part) -> format::Part {
        let mut content = Part::new(part.content().clone(), part.audience());
        let data = match content.file_mut() {
            Some(data) => Some(std::mem::replace(data, Vec::new().into())),
            None => part.stored().and_then(|stored| stored.kept.data().cloned()),
        };
        format::Part {
            content,
            file: data.map(|data| self.file(data)),
            trace: Some(trace(part)).filter(|trace| *trace != format::Trace::default()),
            stored_data: None,
        }
    }

    fn file(&mut self, data: Blob) -> AssetId {
        let id = data.id();
        self.files.insert(id.to_string(), format::Base64(data));
        id
    }

    fn reply(&mut self, reply: &Reply) -> format::Reply {
        format::Reply {
            content: reply.items().iter().map(|item| self.item(item)).collect(),
            model: reply.model().to_owned(),
            stop_reason: reply.explicit_stop_reason(),
            provider_stop_reason: reply.provider_stop_reason().map(str::to_owned),
            usage: reply.usage(),
            state: reply.state().cloned(),
            view_start: reply.view_start().map(view_start),
        }
    }

    fn item(&mut self, item: &Item) -> format::Item {
        let piece = match item.piece.clone() {
            Piece::Text(text) => format::Piece::Text { text },
            Piece::Reasoning(text) => format::Piece::Reasoning { text },
            Piece::Media(part) => format::Piece::Media {
                part: Box::new(self.part(&part)),
            },
            Piece::Call(call) => format::Piece::Call {
                id: call.id().to_owned(),
                name: call.name().to_owned(),
                arguments: call.arguments().to_owned(),
                cut_off: call.is_cut_off(),
                unique_id: None,
            },
        };
        format::Item {
            piece,
            state: item.state.clone(),
        }
    }
}

/// For calls that may still be run after they have been loaded.
fn keep_unique_ids(reply: &Reply, written: &mut format::Reply) {
    for (item, written) in reply.items().iter().zip(&mut written.content) {
        if let (Piece::Call(call), format::Piece::Call { unique_id, .. }) =
            (&item.piece, &mut written.piece)
        {
            *unique_id = Some(call.unique_id().to_owned());
        }
    }
}

fn trace(part: &Part) -> format::Trace {
    let record = part.record();
    let source = |derivation| {
        Some(
            record
                .origin
                .filter(|origin| origin.derivation == derivation)?
                .part,
        )
    };
    format::Trace {
        converted_from: source(Derivation::Converted),
        lifted_from: source(Derivation::Lifted),
        seen: record.seen.as_ref().map(seen),
        stored: part.stored().map(|stored| format::Stored {
            id: stored.id,
            mime_type: stored.mime_type.clone(),
            summary: stored.summary.clone(),
            uri: stored.uri.clone(),
            spare: matches!(stored.kept, Kept::SpareCopy(_)),
        }),
        evicted: record.has_left_view,
        refused: match part.media() {
            Some(Media::Refused(cause)) => Some(cause.to_owned()),
            _ => None,
        },
        rejected: record.rejection.clone().map(|rejection| format::Rejection {
            id: rejection.id,
            model: rejection.model,
            message: rejection.message,
        }),
        region_of: record.region_of.map(|source| format::RegionOf {
            id: source.id,
            region: format::Region {
                x: source.region.x,
                y: source.region.y,
                width: source.region.width,
                height: source.region.height,
            },
        }),
    }
}

fn pause(pause: &Pause, delegated: Option<&Transcript>) -> format::Pause {
    format::Pause {
        arguments: pause.call.arguments().to_owned(),
        awaits: match pause.awaits {
            Awaits::Decision => format::Awaits::Decision,
            Awaits::Delegate => format::Awaits::Delegate,
            Awaits::Turn => format::Awaits::Turn,
        },
        unique_id: Some(pause.call.unique_id().to_owned()),
        changed: pause.changed.clone(),
        learned: delegated.map(learned_in).unwrap_or_default(),
        cut_off: pause.call.is_cut_off(),
    }
}

fn seen(seen: &Seen) -> format::Seen {
    format::Seen {
        outcome: seen.outcome,
        reason: seen.reason.clone(),
        tokens: seen.tokens,
        passing: seen.failed_in.is_some(),
        pages: seen.pages.clone().map(|pages| format::ShownPages {
            count: pages.count,
            drawn: pages.drawn,
        }),
        target: seen.target.map(|target| format::Target {
            side: target.side,
            short_side: target.short_side,
            patch: target.patch,
            patches: target.patches,
            bytes: target.bytes,
            total_bytes: target.total_bytes,
            tiles: target.tiles,
            source_pixels: target.source_pixels,
        }),
    }
}

fn window(window: Window) -> format::Window {
    let limit = |amount: usize| (amount != usize::MAX).then_some(amount);
    format::Window {
        tokens: limit(window.tokens),
        bytes: limit(window.bytes),
    }
}

fn text_cap(cap: TextCap) -> format::TextCap {
    format::TextCap {
        bytes: cap.bytes,
        made_in: window(cap.made_in),
    }
}

fn view_start(mark: &ViewStart) -> format::ViewStart {
    format::ViewStart {
        made_in: window(mark.made_in),
        keeps_prompt: mark.keeps_prompt,
        summary: mark.summary.as_deref().map(str::to_owned),
        unsummarised: mark.unsummarised,
    }
}

fn learned_in(transcript: &Transcript) -> BTreeMap<String, format::Learned> {
    let by_model = transcript.learned.iter();
    by_model
        .map(|(model, known)| (model.clone(), learned(known)))
        .collect()
}

fn learned(learned: &Learned) -> format::Learned {
    format::Learned {
        vision: learned.has_vision,
        documents: learned.takes_documents,
        audio: learned.takes_audio,
        refused_files: learned.refused_files.clone(),
        max_images: learned.max_images,
        max_image_side: learned.max_image_side,
        max_image_bytes: learned.max_image_bytes,
        max_request_bytes: learned.max_request_bytes,
        context_tokens: learned.context_tokens,
        token_percent: NonZeroUsize::new(learned.token_percent).unwrap_or(NonZeroUsize::MIN),
        most_tokens_taken: learned.most_taken.tokens,
        most_bytes_taken: learned.most_taken.bytes,
        most_images_taken: learned.most_taken.images,
        guesses: learned.guesses,
        has_rejected_image: learned.has_rejected_image,
        has_rejected_sound: learned.has_rejected_sound,
        doubted: learned.doubted.map(|load| format::RequestSize {
            tokens: load.tokens,
            bytes: load.bytes,
            images: load.images,
        }),
    }
}
