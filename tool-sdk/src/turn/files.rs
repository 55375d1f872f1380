//! Does without the PDFs and sounds that a refusal may be about. A PDF then goes as its pages.

use super::exchange::{Exchange, Refused, Terms};
use crate::content::Kind;
use crate::error::Complaint;
use crate::runtime::Delivery;
use crate::text::excerpt;
use crate::transcript::Learned;

/// The terms for a request without the suspected files; `None` if no file is suspected.
pub(super) fn step_down(exchange: &Exchange<'_>, refused: &Refused) -> Option<Terms> {
    let mut suspects: Vec<&Delivery> = exchange.new_files(&refused.attempt);
    match refused.complaint {
        Complaint::BadFile if suspects.is_empty() => {
            suspects = refused.attempt.view.sent_files().collect()
        }
        // A server that knows only text and images says so in words about images.
        Complaint::BadFile | Complaint::Unexplained | Complaint::NoVision | Complaint::BadImage => {
        }
        _ => return None,
    }
    // Pages lose little, and a note for a sound loses everything.
    if suspects.iter().any(|file| file.kind() == Some(Kind::Pdf)) {
        suspects.retain(|file| file.kind() == Some(Kind::Pdf));
    }
    let kind = suspects.first()?.kind()?;
    let mut terms = refused.attempt.terms.clone();
    let learned = &mut terms.learned;
    let has_refused_before = !learned.refused_files.is_empty();
    match kind {
        Kind::Pdf if learned.takes_documents.is_none() => learned.takes_documents = Some(false),
        // One bad sound is ordinary. With a second, and none ever taken, the endpoint takes none.
        Kind::Sound if learned.takes_audio.is_none() && has_refused_before => {
            learned.takes_audio = Some(false)
        }
        _ => {
            let refusal = excerpt(&refused.error.to_string(), 300);
            let ids = suspects.into_iter().filter_map(Delivery::id);
            learned
                .refused_files
                .extend(ids.map(|id| (id, refusal.clone())));
        }
    }
    Some(terms)
}

/// Whether `later` does without files that `earlier` had no doubt of.
pub(super) fn has_stepped_down(earlier: &Learned, later: &Learned) -> bool {
    (
        earlier.takes_documents,
        earlier.takes_audio,
        earlier.refused_files.len(),
    ) != (
        later.takes_documents,
        later.takes_audio,
        later.refused_files.len(),
    )
}

pub(super) fn from_acceptance<'a>(learned: &mut Learned, sent: impl Iterator<Item = &'a Delivery>) {
    for file in sent {
        match file.kind() {
            Some(Kind::Pdf) => learned.takes_documents = Some(true),
            _ => learned.takes_audio = Some(true),
        }
    }
}
