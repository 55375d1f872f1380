//! Who has the whole of a conversation.

use crate::content::{AssetId, IdPrefix};

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Keeper {
    /// The transcript is all of it.
    #[default]
    Host,
    /// An MCP client has it, and the model too. The transcript is one call of it.
    Client,
}

impl Keeper {
    /// The digits of `id` that the model is shown. A server looks an id up among all that a user
    /// ever got, or all that anybody got, so it needs them all.
    pub(crate) fn shown_id(self, id: AssetId) -> IdPrefix {
        match self {
            Self::Host => id.short(),
            Self::Client => IdPrefix::whole(id),
        }
    }
}
