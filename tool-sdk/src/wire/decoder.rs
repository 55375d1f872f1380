//! Reads a streamed reply from bytes cut anywhere.

use std::fmt;
use std::num::NonZeroUsize;

use sse_core::{SseDecoder, SseEvent};

use super::assembly::Assembly;
use super::json;
use crate::error::{Error, ErrorKind};
use crate::text::{excerpt, without_bom};
use crate::transcript::Reply;

/// How Chat Completions ends a stream. It is passed on as a JSON string.
pub(super) const DONE: &str = "[DONE]";

/// How an API marks off the pieces of a stream.
#[derive(Clone, Copy)]
pub(super) enum Framing {
    /// Server-sent events.
    Events,
    /// One JSON object to a line.
    Lines,
}

/// Reads a streamed body into a [`Reply`], passing text to the request's listener on the way.
///
/// It keeps all that it is given, so bound the size of the body where you read it.
pub struct StreamDecoder<'a> {
    events: SseDecoder,
    /// What has come of a line that has not ended.
    line: Vec<u8>,
    assembly: Assembly<'a>,
}

impl<'a> StreamDecoder<'a> {
    pub(super) fn new(assembly: Assembly<'a>) -> Self {
        Self {
            events: SseDecoder::with_limit(NonZeroUsize::MAX),
            line: Vec::new(),
            assembly,
        }
    }

    /// Takes the next bytes of the body. Fails on an error that the provider sends in the stream,
    /// unless the reply was already complete.
    pub fn push(&mut self, bytes: &[u8]) -> Result<(), Error> {
        match self.assembly.wire.api.framing {
            Framing::Events => self.push_events(bytes),
            Framing::Lines => self.push_lines(bytes),
        }
    }

    fn push_events(&mut self, mut bytes: &[u8]) -> Result<(), Error> {
        while let Some(event) = self.events.next(&mut bytes) {
            if let Ok(SseEvent::Message(message)) = event {
                self.take(&message.event, &message.data)?;
            }
        }
        Ok(())
    }

    fn push_lines(&mut self, bytes: &[u8]) -> Result<(), Error> {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.line.extend_from_slice(piece);
            if piece.ends_with(b"\n") {
                let line = std::mem::take(&mut self.line);
                self.take("", &String::from_utf8_lossy(without_bom(&line[..])))?;
            }
        }
        Ok(())
    }

    fn take(&mut self, name: &str, data: &str) -> Result<(), Error> {
        let was_complete = self.is_complete();
        let outcome = self.read(name, data.trim());
        if was_complete { Ok(()) } else { outcome }
    }

    /// Whether the provider has said that the reply is complete. Only its token counts may still follow.
    pub fn is_complete(&self) -> bool {
        self.assembly.is_complete
    }

    /// A number that changes as the reply grows.
    #[cfg(feature = "providers")]
    pub(crate) fn size(&self) -> usize {
        let drafts = self.assembly.drafts.iter();
        let kept: usize = drafts.map(|draft| 1 + draft.text.len()).sum();
        kept + self.assembly.pieces_passed
    }

    /// Ends the body. Fails if the provider had not finished, so that no half-written call is run.
    pub fn finish(mut self) -> Result<Reply, Error> {
        // Some servers leave out the last blank line. A line that was cut is reported below.
        if let Err(error) = self.push(b"\n\n")
            && error.kind() != ErrorKind::InvalidReply
        {
            return Err(error);
        }
        if !self.assembly.is_complete {
            let name = self.assembly.wire.name();
            return Err(Error::new(
                ErrorKind::Connection,
                format!("the stream from {name} ended before the reply was complete; try again"),
            ));
        }
        Ok(self.assembly.finish())
    }

    fn read(&mut self, name: &str, data: &str) -> Result<(), Error> {
        if data == DONE {
            return (self.assembly.wire.api.event)(&data.into(), &mut self.assembly);
        }
        match json::parse(data.as_bytes()) {
            Ok(event)
                if name == "error" || event["type"] == "error" || !event["error"].is_null() =>
            {
                if self.assembly.take_failed_call(&event) {
                    return Ok(());
                }
                Err(self.assembly.failure(&event))
            }
            Ok(event) => (self.assembly.wire.api.event)(&event, &mut self.assembly),
            Err(_) if name == "error" => Err(self.assembly.failure(&data.into())),
            // Skipping a damaged event could drop a piece out of the middle of a call.
            Err(error) if data.starts_with('{') => {
                let (model, data) = (self.assembly.wire.name(), excerpt(data, 100));
                Err(Error::new(
                    ErrorKind::InvalidReply,
                    format!("{model} streamed an event that is not JSON ({error}): {data}"),
                ))
            }
            Err(_) => Ok(()),
        }
    }
}

impl fmt::Debug for StreamDecoder<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StreamDecoder")
            .field("model", &self.assembly.wire.name())
            .finish_non_exhaustive()
    }
}
