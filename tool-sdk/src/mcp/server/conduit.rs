//! What a transport and the handler share: for a whole session on stdio, and for one request over HTTP.

use std::collections::HashMap;
use std::sync::Mutex;

use rmcp::model::RequestId;

use super::download::Download;
use crate::content::SentImage;
use crate::sync::lock;

/// More than any model has in view.
const MOST_IMAGES_REMEMBERED: usize = 100;

#[derive(Default)]
pub(super) struct Conduit {
    /// Whether the client takes messages before the answer.
    pub takes_notifications: bool,
    /// Whether the client's answer to a request of ours would come back to the call that made it.
    pub hears_answers: bool,
    /// The files that the transport is to write into these requests' answers. rmcp would need each whole, several times over.
    downloads: Mutex<HashMap<RequestId, Download>>,
    /// The pictures that the client's model was sent, the oldest first.
    images: Mutex<Vec<SentImage>>,
}

impl Conduit {
    pub(super) fn session() -> Self {
        Self {
            takes_notifications: true,
            hears_answers: true,
            ..Self::default()
        }
    }

    pub(super) fn single_request(takes_notifications: bool) -> Self {
        Self {
            takes_notifications,
            ..Self::default()
        }
    }

    pub(super) fn attach(&self, request: RequestId, file: Download) {
        lock(&self.downloads).insert(request, file);
    }

    pub(super) fn take_download(&self, request: &RequestId) -> Option<Download> {
        lock(&self.downloads).remove(request)
    }

    pub(super) fn images(&self) -> Vec<SentImage> {
        lock(&self.images).clone()
    }

    pub(super) fn note_images(&self, new: Vec<SentImage>) {
        let mut images = lock(&self.images);
        images.retain(|earlier| !new.contains(earlier));
        images.extend(new);
        let surplus = images.len().saturating_sub(MOST_IMAGES_REMEMBERED);
        images.drain(..surplus);
    }
}
