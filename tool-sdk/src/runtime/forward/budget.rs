//! The limits of one request, from the host's and the model's.

use super::recipient::ServedRoom;
use crate::content::Target;
use crate::error::{Error, ErrorKind};
use crate::model::{Capabilities, ImageCost};
use crate::run::Limits;
use crate::transcript::{Load, Window};

const MOST_TOKENS_FOR_A_REPLY: usize = 32_000;
/// The estimate for the instructions and the tools may be too high, so the conversation always gets this much.
const LEAST_ROOM: Load = Load::new(400, 2_000);
/// Images that share a turn are not made smaller than this, as nobody could read them.
const SMALLEST_SHARE: Load = Load::new(256, 16_000);
/// What the labels and the JSON around the tiles of one served image may take.
const AROUND_TILES: usize = 8_000;
/// A served image's room is rounded down to this, so that a little more text does not have it fitted anew.
const SERVED_STEP: usize = 10_000;
const LONGEST_SUMMARY: usize = 8_000;
/// For turning a room in tokens into a length of text that is likely to fit it.
const BYTES_PER_TOKEN: usize = 3;

pub(super) struct Budget {
    pub window: Window,
    /// What the conversation may take of the window. Not even the latest turn may pass it.
    pub room: Load,
    /// Passing this many images starts an eviction, which spares the latest turn.
    pub images_in_view: usize,
    pub images_after_eviction: usize,
    pub max_text_bytes: usize,
    /// What the images of one message may take before they have to share.
    pub room_for_images: Load,
    /// What they share then.
    room_to_share: Load,
    pub room_for_sound: Load,
    /// What an image is fitted to, unless it has to share its turn with too many others.
    pub target: Target,
    /// With more images than this number in a request, none may have a longer side. `None` if none can have one anyway.
    pub many_image_rule: Option<(usize, u32)>,
    image_cost: ImageCost,
}

impl Budget {
    /// The model counts `token_percent` tokens where we estimate 100.
    pub(super) fn new(
        limits: &Limits,
        model: &Capabilities,
        preamble: Load,
        token_percent: usize,
    ) -> Result<Self, Error> {
        let limit = limits.max_context_tokens();
        if preamble.tokens >= limit {
            let message = format!(
                "the instructions and the tools take about {} tokens, and `max_context_tokens` is {limit}; raise it, or offer fewer tools",
                preamble.tokens
            );
            return Err(Error::new(ErrorKind::ContextTooLong, message));
        }
        let for_request = model
            .context_tokens()
            .map(|window| window - (window / 8).min(MOST_TOKENS_FOR_A_REPLY));
        let tokens = [for_request, (limit < usize::MAX).then_some(limit)]
            .into_iter()
            .flatten()
            .min();
        let window = Window {
            tokens: tokens.map_or(usize::MAX, |tokens| {
                tokens.saturating_mul(100) / token_percent
            }),
            // A twentieth is left for what the estimate misses.
            bytes: model.max_request_bytes() / 20 * 19,
        };
        let mut room = (Load::new(window.tokens, window.bytes) - preamble).max(LEAST_ROOM);

        let mut target = model_target(limits, model);
        let share = Load::new(
            halved_until(window.tokens / 2, room.tokens / 3 * 2),
            // Base64 adds a third.
            halved_until(model.max_request_bytes() / 2, room.bytes / 16 * 9),
        );
        narrow(&mut target, share, model.image_cost());
        room.images = model.max_images();
        let images_in_view = limits.max_images_in_view().min(room.images);
        Ok(Self {
            window,
            room,
            images_in_view,
            // At a low cap, keeping the usual number would make every turn an eviction.
            images_after_eviction: limits
                .images_after_eviction()
                .min(images_in_view)
                .min(room.images.div_ceil(2)),
            max_text_bytes: limits.max_text_bytes(),
            room_for_images: room.share(7, 8),
            room_to_share: room.share(3, 4),
            room_for_sound: room.share(7, 8),
            many_image_rule: model
                .many_image_rule()
                .filter(|(_, side)| target.side > *side),
            target,
            image_cost: model.image_cost(),
        })
    }

    /// For one result that is a message by itself, and so leaves no room for a past or a reply.
    pub(super) fn of_served(limits: &Limits, model: &Capabilities, served: &ServedRoom) -> Self {
        let bytes = |bytes: usize| Load::new(usize::MAX, bytes);
        let mut target = model_target(limits, model);
        let file_bytes = served.picture_bytes.saturating_sub(AROUND_TILES) / 4 * 3;
        let share = bytes(file_bytes / SERVED_STEP * SERVED_STEP).max(SMALLEST_SHARE);
        narrow(&mut target, share, model.image_cost());
        Self {
            window: Window {
                tokens: usize::MAX,
                bytes: model.max_request_bytes(),
            },
            room: Load {
                images: model.max_images(),
                ..bytes(model.max_request_bytes())
            },
            images_in_view: model.max_images(),
            images_after_eviction: model.max_images(),
            max_text_bytes: served.text_bytes,
            room_for_images: bytes(served.picture_bytes),
            room_to_share: bytes(served.picture_bytes).share(15, 16),
            room_for_sound: bytes(served.sound_bytes),
            many_image_rule: None,
            target,
            image_cost: model.image_cost(),
        }
    }

    /// What a document may take of a message with that many `files`, itself included, and `images`.
    ///
    /// All the images have one share between them, but each needs a place under the cap on images.
    pub(super) fn document_share(&self, files: usize, images: usize) -> Load {
        let files = files.max(1);
        let shares = files + usize::from(images > 0);
        let share = self.room.share(3, 4).share(1, shares);
        let places_left = self.room.images.saturating_sub(images);
        Load {
            images: (self.room.images / shares).min(places_left / files),
            ..share
        }
    }

    /// The target for images with these `loads`, which do not fit together. Those within an equal share leave the rest to the others.
    pub(super) fn shared_target(&self, loads: &[Load]) -> Target {
        let equal = self.room_to_share.share(1, loads.len().max(1));
        let (small, large): (Vec<Load>, Vec<Load>) =
            loads.iter().partition(|load| load.fits(equal));
        let left = self.room_to_share - small.into_iter().sum();
        let each = left.share(1, large.len().max(1)) - Load::IMAGE - Load::LABEL;
        let mut target = self.target;
        narrow(
            &mut target,
            Load::new(each.tokens, each.bytes / 4 * 3).max(SMALLEST_SHARE),
            self.image_cost,
        );
        target
    }

    /// About how much text one result can have and still leave room for others.
    pub(super) fn comfortable_text_bytes(&self) -> usize {
        self.text_bytes(3).min(self.max_text_bytes)
    }

    pub(super) fn summary_bytes(&self) -> usize {
        self.text_bytes(8).min(LONGEST_SUMMARY)
    }

    fn text_bytes(&self, parts_of_room: usize) -> usize {
        let share = self.room.share(1, parts_of_room);
        share
            .tokens
            .saturating_mul(BYTES_PER_TOKEN)
            .min(share.bytes)
    }
}

/// Halving keeps the result the same through small changes of `most`, so that images are not fitted anew for each.
fn halved_until(mut amount: usize, most: usize) -> usize {
    while amount > most {
        amount /= 2;
    }
    amount
}

/// The stricter of our limits on one image and the model's.
pub(in crate::runtime) fn model_target(limits: &Limits, model: &Capabilities) -> Target {
    let (patch, patches) = match model.image_cost() {
        ImageCost::Patches(side) | ImageCost::ScaledPatches { side, .. } => {
            (side, model.max_image_patches())
        }
        ImageCost::Tiles { .. } | ImageCost::Flat(_) => (1, u32::MAX),
    };
    Target {
        side: limits.max_image_side().min(model.max_image_side()),
        short_side: model.max_image_short_side(),
        patch,
        patches,
        bytes: limits.max_image_bytes().min(model.max_image_bytes()),
        total_bytes: usize::MAX,
        tiles: limits.max_tiles().min(model.max_images()),
        source_pixels: limits.max_source_pixels(),
        svg_timeout: limits.svg_timeout(),
    }
}

/// Holds one image, with all its tiles, to `share`. Its bytes are those of the files, before base64.
fn narrow(target: &mut Target, share: Load, cost: ImageCost) {
    target.bytes = target.bytes.min(share.bytes);
    target.total_bytes = target.total_bytes.min(share.bytes);
    let tokens = u32::try_from(share.tokens).unwrap_or(u32::MAX);
    let largest = |target: &Target| cost.tokens((target.side, target.side.min(target.short_side)));
    let percent = match cost {
        ImageCost::ScaledPatches { percent, .. } => percent.max(1),
        ImageCost::Patches(_) | ImageCost::Tiles { .. } | ImageCost::Flat(_) => 100,
    };
    match cost {
        ImageCost::Patches(_) | ImageCost::ScaledPatches { .. } if largest(target) > tokens => {
            let patches = tokens.saturating_mul(100) / percent;
            target.patches = target.patches.min(patches.max(1))
        }
        ImageCost::Tiles { side, .. } => {
            while largest(target) > tokens && target.side > side {
                target.side = (target.side / 4 * 3).max(side);
            }
        }
        ImageCost::Patches(_) | ImageCost::ScaledPatches { .. } | ImageCost::Flat(_) => {}
    }
    let of_all_patches = target.patches.saturating_mul(percent) / 100;
    let each = largest(target).min(of_all_patches).max(1);
    target.tiles = target.tiles.min((tokens / each).max(1) as usize);
}
