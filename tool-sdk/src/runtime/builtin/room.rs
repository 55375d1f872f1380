//! How much `recall` brings back at once, so that its result is not cut again.

use crate::assets::{Files, ResultRoom};
use crate::content::Target;
use crate::model::Capabilities;
use crate::run::Settings;
use crate::runtime::forward::model_target;
use crate::tool::ToolContext;

/// A page in fewer bytes than this is hard to read.
const FEWEST_PAGE_BYTES: usize = 100_000;

#[derive(Clone, Copy)]
pub(super) struct RecallRoom {
    pub text_bytes: usize,
    pub text_lines: usize,
    pub has_vision: bool,
    target: Target,
    /// For all pictures together.
    picture_bytes: usize,
}

impl RecallRoom {
    pub(super) fn of(cx: &ToolContext, settings: &Settings) -> Self {
        if let Files::User(user) = cx.files() {
            let ResultRoom {
                text_bytes,
                text_lines,
                picture_bytes,
                picture_side,
            } = user.room;
            let model = Capabilities::default().with_max_image_side(picture_side);
            return Self {
                text_bytes,
                text_lines,
                has_vision: true,
                target: model_target(&settings.limits, &model),
                picture_bytes,
            };
        }
        let view = cx.in_batch().and_then(|call| call.last_view());
        let usual_target = || model_target(&settings.limits, &Capabilities::default());
        Self {
            text_bytes: view
                .and_then(|view| view.text_bytes)
                .unwrap_or(settings.limits.max_text_bytes()),
            text_lines: usize::MAX,
            has_vision: view.is_none_or(|view| !view.lacks_vision),
            target: view
                .and_then(|view| view.target)
                .unwrap_or_else(usual_target),
            picture_bytes: usize::MAX,
        }
    }

    pub(super) fn most_pictures(&self) -> usize {
        (self.picture_bytes / FEWEST_PAGE_BYTES).max(1)
    }

    /// For each of `count` pictures.
    pub(super) fn target(&self, count: usize) -> Target {
        Target {
            bytes: self.target.bytes.min(self.picture_bytes / count.max(1)),
            ..self.target
        }
    }
}
