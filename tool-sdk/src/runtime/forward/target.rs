//! The limits that images are fitted to.

use crate::content::Target;
use crate::model::{Capabilities, ImageCost};
use crate::run::Limits;

/// The stricter of our limits and the model's.
pub(in crate::runtime) fn target(limits: &Limits, model: &Capabilities) -> Target {
    let (patch, patches) = match model.image_cost() {
        ImageCost::Patches(side) => (side, model.max_image_patches()),
        _ => (1, u32::MAX),
    };
    Target {
        side: limits.max_image_side().min(model.max_image_side()),
        short_side: model.max_image_short_side(),
        patch,
        patches,
        // Base64 adds a third, and the text needs room too.
        bytes: limits
            .max_image_bytes()
            .min(model.max_image_bytes())
            .min(model.max_request_bytes() / 2),
        total_bytes: model.max_request_bytes() / 2,
        tiles: limits.max_tiles().min(model.max_images()),
        source_pixels: limits.max_source_pixels(),
        svg_timeout: limits.svg_timeout(),
    }
}
