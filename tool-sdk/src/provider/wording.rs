//! A request as one endpoint takes it.

use std::sync::Arc;

use crate::error::Error;
use crate::model::ModelRequest;
use crate::wire::{Wire, WireRequest};

pub(super) struct Worded {
    pub wire: Arc<Wire>,
    /// It is streamed if the reply is to be, with or without the caller's listener.
    pub request: ModelRequest,
    pub outgoing: WireRequest,
}

impl Worded {
    pub(super) fn new(wire: Arc<Wire>, request: &ModelRequest) -> Result<Self, Error> {
        let request = request.sent_as(wire.streams(request));
        Ok(Self {
            outgoing: wire.encode(&request)?,
            wire,
            request,
        })
    }

    /// The same without an optional field that `refusal` names, if we had added one.
    pub(super) fn after(&self, refusal: &Error) -> Option<Self> {
        let without =
            |field: &&str| Self::new(Arc::new(self.wire.without(field)), &self.request).ok();
        let is_different = |other: &Self| {
            other.request.is_streamed() != self.request.is_streamed()
                || other.outgoing.content_length() != self.outgoing.content_length()
        };
        refusal
            .optional_fields()
            .iter()
            .filter_map(without)
            .find(is_different)
    }
}
