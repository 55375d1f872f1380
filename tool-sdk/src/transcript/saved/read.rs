//! From the stored types to the working ones.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::format;
use crate::content::{
    AssetId, Blob, Departed, Derivation, Kept, Origin, Part, Region, RegionOf, Rejection, RunId,
    Seen, ShownPages, StandIn, Stored, Target, ToolResponse,
};
use crate::error::Error;
use crate::transcript::{
    Awaits, Learned, Load, Message, Pause, Piece, Prompt, Reach, Reply, TextCap, ToolCall,
    ToolResult, Transcript, ViewStart, Window,
};

pub(super) fn transcript(mut saved: format::Transcript) -> Result<Transcript, String> {
    if lacks_unique_ids(&saved.messages) {
        let whole = serde_json::to_string(&saved.messages).map_err(|error| error.to_string())?;
        derive_unique_ids(&mut saved.messages, AssetId::of(whole.as_bytes()));
    }
    let mut transcript = Reader { files: saved.files }.messages(saved.messages)?;
    for (model, known) in saved.learned {
        transcript.set_learned(&model, learned(&known));
    }
    Ok(transcript)
}

fn lacks_unique_ids(messages: &[format::Message]) -> bool {
    let Some(format::Message::Tool { results }) = messages.last() else {
        return false;
    };
    results
        .iter()
        .flat_map(|result| &result.pause)
        .any(|pause| pause.unique_id.is_none())
}

/// Gives each pending call an id that follows from the hash of its `conversation`, so that every load gives the same one.
fn derive_unique_ids(messages: &mut [format::Message], conversation: AssetId) {
    let Some(format::Message::Tool { results }) = messages.last_mut() else {
        return;
    };
    for (index, result) in results.iter_mut().enumerate() {
        let id = AssetId::of(format!("{conversation} {index}").as_bytes());
        if let Some(pause) = &mut result.pause {
            pause.unique_id.get_or_insert_with(|| id.to_string());
        }
        derive_unique_ids(result.delegated.as_deref_mut().unwrap_or_default(), id);
    }
}

struct Reader {
    files: BTreeMap<String, format::Base64>,
}

impl Reader {
    fn messages(&self, saved: Vec<format::Message>) -> Result<Transcript, String> {
        saved
            .into_iter()
            .map(|message| self.message(message))
            .collect()
    }

    fn message(&self, saved: format::Message) -> Result<Message, String> {
        Ok(match saved {
            format::Message::User {
                content,
                text_cap: cap,
                view_start: mark,
                reminder,
            } => {
                let mut prompt: Prompt = self.parts(content)?;
                let fields = Arc::make_mut(&mut prompt.0);
                fields.text.cap = cap.map(text_cap);
                fields.is_reminder = reminder;
                fields.view_start = mark.map(view_start).map(Box::new);
                prompt.into()
            }
            format::Message::Assistant(saved) => self.reply(saved)?.into(),
            format::Message::Tool { results } => Message::Results(
                results
                    .into_iter()
                    .map(|result| self.result(result))
                    .collect::<Result<_, _>>()?,
            ),
        })
    }

    fn result(&self, saved: format::ToolResult) -> Result<ToolResult, String> {
        let structured = saved
            .structured
            .and_then(|text| serde_json::from_str(&text).ok());
        let response: ToolResponse = self.parts(saved.content)?;
        let call = ToolCall::new(saved.call_id, saved.name, "");
        let mut result =
            ToolResult::from_status(&call, saved.status, response.with_structured(structured));
        let fields = result.fields();
        fields.duration = Duration::from_micros(saved.micros);
        fields.assets = saved.assets;
        for (id, reach) in saved.withheld {
            let id = id.parse().map_err(|error: Error| error.to_string())?;
            fields.withheld.extend([(id, Reach(reach))]);
        }
        if let Some(messages) = saved.delegated {
            let mut delegated = self.messages(messages)?;
            for (model, known) in saved.pause.iter().flat_map(|pause| &pause.learned) {
                delegated.set_learned(model, learned(known));
            }
            fields.delegated = Some(Arc::new(delegated));
        }
        if fields.pause.is_some() {
            fields.pause = Some(pause(
                call,
                saved.pause.ok_or("a pending result lacks its `pause`")?,
            ));
        }
        fields.text.cap = saved.text_cap.map(text_cap);
        Ok(result)
    }

    fn parts<T: FromIterator<Part>>(&self, saved: Vec<format::Part>) -> Result<T, String> {
        saved.into_iter().map(|part| self.part(part)).collect()
    }

    fn part(&self, saved: format::Part) -> Result<Part, String> {
        let mut part = saved.content;
        let file = saved.file.map(|id| self.file(id)).transpose()?;
        if let Some(file) = &file
            && let Some(data) = part.file_mut()
        {
            *data = file.clone();
        }
        let Some(trace) = saved.trace else {
            return Ok(part);
        };

        let stands_for = match trace.stored {
            Some(saved_media) => {
                let data = file.or(saved.stored_data.map(|data| data.0));
                Some(Departed::Stored(stored(saved_media, data)))
            }
            None => trace.refused.map(|cause| Departed::Refused { cause }),
        };
        let text = part.text().unwrap_or_default().to_owned();
        let record = part.record_mut();
        record.stand_in = stands_for.map(|stands_for| StandIn { text, stands_for });
        record.seen = trace.seen.map(seen);
        record.has_left_view = trace.evicted;
        let origin = |part: Option<usize>, derivation| {
            Some(Origin {
                part: part?,
                derivation,
            })
        };
        record.origin = origin(trace.converted_from, Derivation::Converted)
            .or(origin(trace.lifted_from, Derivation::Lifted));
        record.rejection = trace.rejected.map(|rejection| Rejection {
            id: rejection.id,
            model: rejection.model,
            message: rejection.message,
        });
        record.region_of = trace.region_of.map(|source| {
            let format::Region {
                x,
                y,
                width,
                height,
            } = source.region;
            RegionOf {
                id: source.id,
                region: Region {
                    x,
                    y,
                    width,
                    height,
                },
            }
        });
        Ok(part)
    }

    fn file(&self, id: AssetId) -> Result<Blob, String> {
        match self.files.get(&id.to_string()) {
            Some(format::Base64(data)) => Ok(data.clone()),
            None => Err(format!(
                "a part names the file {id}, which `files` lacks; restore the transcript from a backup"
            )),
        }
    }
}

fn stored(saved: format::Stored, data: Option<Blob>) -> Stored {
    let kept = match data {
        Some(data) if saved.spare => Kept::SpareCopy(data.bare()),
        Some(data) => Kept::OnlyCopy(data.bare()),
        None => Kept::Nothing,
    };
    Stored {
        id: saved.id,
        mime_type: saved.mime_type,
        summary: saved.summary,
        uri: saved.uri,
        kept,
    }
}

impl Reader {
    fn reply(&self, saved: format::Reply) -> Result<Reply, String> {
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
        if let Some(mark) = saved.view_start {
            reply.set_view_start(view_start(mark));
        }
        Ok(reply)
    }

    fn piece(&self, saved: format::Piece) -> Result<Piece, String> {
        Ok(match saved {
            format::Piece::Media { part } => Piece::Media(self.part(*part)?),
            format::Piece::Text { text } => Piece::Text(text),
            format::Piece::Reasoning { text } => Piece::Reasoning(text),
            format::Piece::Call {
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

fn restored(mut call: ToolCall, is_cut_off: bool, unique_id: Option<String>) -> ToolCall {
    if is_cut_off {
        call = call.cut_off();
    }
    match unique_id {
        Some(unique_id) => call.with_unique_id(unique_id),
        None => call,
    }
}

fn pause(call: ToolCall, saved: format::Pause) -> Pause {
    let call = restored(call, saved.cut_off, saved.unique_id);
    let awaits = match saved.awaits {
        format::Awaits::Decision => Awaits::Decision,
        format::Awaits::Delegate => Awaits::Delegate,
        format::Awaits::Turn => Awaits::Turn,
    };
    Pause {
        changed: saved.changed,
        ..Pause::of(&call, saved.arguments, awaits)
    }
}

fn seen(saved: format::Seen) -> Seen {
    Seen {
        outcome: saved.outcome,
        reason: saved.reason,
        tokens: saved.tokens,
        pages: saved.pages.map(|pages| ShownPages {
            count: pages.count,
            drawn: pages.drawn,
        }),
        failed_in: saved.passing.then(RunId::default),
        target: saved.target.map(|target| Target {
            side: target.side,
            short_side: target.short_side,
            patch: target.patch,
            patches: target.patches,
            bytes: target.bytes,
            total_bytes: target.total_bytes,
            tiles: target.tiles,
            source_pixels: target.source_pixels,
            // It has no bearing on the pixels, so it is not saved.
            svg_timeout: Target::DEFAULT_SVG_TIMEOUT,
        }),
    }
}

fn window(saved: &format::Window) -> Window {
    Window {
        tokens: saved.tokens.unwrap_or(usize::MAX),
        bytes: saved.bytes.unwrap_or(usize::MAX),
    }
}

fn text_cap(saved: format::TextCap) -> TextCap {
    TextCap {
        bytes: saved.bytes,
        made_in: window(&saved.made_in),
    }
}

fn view_start(saved: format::ViewStart) -> ViewStart {
    ViewStart {
        made_in: window(&saved.made_in),
        keeps_prompt: saved.keeps_prompt,
        summary: saved.summary.map(Into::into),
        unsummarised: saved.unsummarised,
    }
}

fn learned(saved: &format::Learned) -> Learned {
    Learned {
        has_vision: saved.vision,
        takes_documents: saved.documents,
        takes_audio: saved.audio,
        refused_files: saved.refused_files.clone(),
        max_images: saved.max_images,
        max_image_side: saved.max_image_side,
        max_image_bytes: saved.max_image_bytes,
        max_request_bytes: saved.max_request_bytes,
        context_tokens: saved.context_tokens,
        token_percent: saved.token_percent.get(),
        most_taken: Load {
            tokens: saved.most_tokens_taken,
            bytes: saved.most_bytes_taken,
            images: saved.most_images_taken,
            ..Load::default()
        },
        guesses: saved.guesses,
        has_rejected_image: saved.has_rejected_image,
        has_rejected_sound: saved.has_rejected_sound,
        doubted: saved.doubted.as_ref().map(|size| Load {
            tokens: size.tokens,
            bytes: size.bytes,
            images: size.images,
            ..Load::default()
        }),
    }
}
