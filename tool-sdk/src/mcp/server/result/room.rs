//! Describes a client's model to `forward`, with the room that each kind of content has in one message.

use super::Outlet;
use super::extent::Extent;
use crate::content::{Audience, Kind, MimeType, Part};
use crate::model::{Capabilities, Placement};
use crate::runtime::{Recipient, ServedRoom};
use crate::transcript::{Load, Transcript};

/// With more, their labels and links would crowd out the text.
const MOST_PICTURES: usize = 50;
/// What the opening note and the links usually take at most.
const FOR_NOTES: usize = 8_000;
/// The note for a cut is about as long.
const LEAST_TEXT_BYTES: usize = 200;
/// If a result still has too much text after this many tries, the text is that of its files' labels.
const TRIES_FOR_TEXT_ALONE: usize = 3;

pub(super) struct Room {
    model: Capabilities,
    served: ServedRoom,
    tries: usize,
}

impl Room {
    /// For the result in `call`, in a message of `message_bytes`.
    pub(super) fn new(call: &Transcript, message_bytes: usize, outlet: &Outlet<'_>) -> Self {
        let text_bytes = outlet
            .limits
            .own_text_bytes(outlet.runtime.settings().limits());
        let request_bytes = message_bytes - FOR_NOTES.min(message_bytes / 8);
        let sound_bytes = request_bytes / 4;
        let is_media = |part: &&Part| part.is_media() && part.audience() != Audience::Caller;
        let media: Vec<&Part> = call
            .holders()
            .flat_map(|holder| holder.parts())
            .filter(is_media)
            .collect();
        let of_kind = |kind: Kind| media.iter().filter(move |part| part.kind() == kind);

        let own_text = call.holders().map(|holder| {
            let measured = holder.measured();
            measured
                .load
                .share(text_bytes.min(measured.length), measured.length.max(1))
                .bytes
        });
        let mut taken: usize = own_text.sum();
        if of_kind(Kind::Image).count() < media.len() {
            // What is read out of a file, or made of it, adds text.
            taken = taken.max(text_bytes);
        }
        if of_kind(Kind::Pdf).next().is_some() {
            taken = taken.saturating_add(request_bytes / 16 * 9);
        }
        let sounds = of_kind(Kind::Sound).map(|sound| Extent::of(sound).message_bytes);
        taken = taken.saturating_add(sounds.filter(|bytes| *bytes <= sound_bytes).sum());

        let mut sound_types: Vec<MimeType> = of_kind(Kind::Sound)
            .filter_map(|sound| sound.media_type())
            .collect();
        // Few applications pass sound on, so a transcript of it is of more use.
        sound_types
            .retain(|mime_type| outlet.runtime.settings().converter_for(mime_type).is_none());
        let model = Capabilities::default()
            .with_placement(Placement::InResult)
            .with_max_request_bytes(request_bytes)
            .with_max_image_side(outlet.limits.max_image_side())
            .with_max_images(MOST_PICTURES)
            .with_audio(outlet.client.knows_sound && !sound_types.is_empty())
            .with_audio_types(sound_types)
            .with_audio_follows_placement(true);
        let served = ServedRoom {
            text_bytes,
            picture_bytes: request_bytes.saturating_sub(taken).max(request_bytes / 8),
            sound_bytes,
            recall: outlet.recall,
        };
        Self {
            model,
            served,
            tries: 0,
        }
    }

    pub(super) fn recipient(&self) -> Recipient {
        let mut recipient = Recipient::new("mcp", self.model.clone());
        recipient.preamble = Some(Load::default());
        recipient.served = Some(self.served);
        recipient
    }

    /// Makes the room smaller, after a result of this `size` has passed the `limit`.
    ///
    /// Notes, labels and the pages of several documents add to the text, and lines may be of any length, so it can take a few tries.
    pub(super) fn shrink(&mut self, size: Extent, limit: Extent) {
        self.tries += 1;
        if size.has_too_much_text(limit) {
            let ratio = |most: usize, found: usize| most as f64 / found as f64;
            let fitting = ratio(limit.text_bytes, size.text_bytes)
                .min(ratio(limit.text_lines, size.text_lines));
            let margin = 0.99_f64.powi((self.tries * self.tries) as i32);
            let shown = self.served.text_bytes.min(size.text_bytes) as f64;
            self.served.text_bytes = ((shown * fitting * margin) as usize)
                .max(LEAST_TEXT_BYTES.min(self.served.text_bytes));
            if self.tries <= TRIES_FOR_TEXT_ALONE {
                return;
            }
            self.model = self
                .model
                .clone()
                .with_max_images(self.model.max_images().div_ceil(2));
        }
        let request_bytes = self.model.max_request_bytes().min(size.message_bytes) / 8 * 7;
        self.model = self.model.clone().with_max_request_bytes(request_bytes);
        self.served.picture_bytes = self.served.picture_bytes.min(request_bytes) / 8 * 7;
    }
}
