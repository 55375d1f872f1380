//! Does without the PDFs and sounds that a refusal may be about. A PDF then goes as its pages.

use std::collections::HashSet;

use super::blame;
use super::exchange::{Exchange, Refused, Terms};
use crate::content::{AssetId, Kind};
use crate::error::{Complaint, Error};
use crate::runtime::Delivery;
use crate::transcript::Learned;

/// The terms for a request without the suspected files; `None` if no file is suspected.
pub(super) async fn step_down(
    exchange: &Exchange<'_>,
    refused: &Refused,
) -> Result<Option<Terms>, Error> {
    let suspects = suspects(exchange, refused);
    let ids_of = |kind: Kind| -> Vec<AssetId> {
        let of_kind = suspects.iter().filter(|file| file.kind() == Some(kind));
        of_kind.filter_map(|file| file.id()).collect()
    };
    let (pdfs, sounds) = (ids_of(Kind::Pdf), HashSet::from_iter(ids_of(Kind::Sound)));
    let is_only_suspect = suspects.len() == 1;
    let bad_sounds = if is_only_suspect {
        sounds.clone()
    } else {
        blame::bad_sounds(exchange, refused, &sounds).await?
    };

    let mut terms = refused.attempt.terms.clone();
    // One bad sound is ordinary. With a second, and none ever taken, the endpoint takes none.
    let may_be_deaf = terms.learned.takes_audio.is_none() && terms.learned.has_rejected_sound;
    if !sounds.is_empty() && bad_sounds == sounds && may_be_deaf {
        terms.learned.takes_audio = Some(false);
    } else if !bad_sounds.is_empty() {
        leave_out_sounds(&mut terms, bad_sounds, refused);
    } else if !pdfs.is_empty() {
        send_as_pages(&mut terms.learned, pdfs, refused);
    } else if !sounds.is_empty() {
        // Each is good, so together they may be too much.
        leave_out_sounds(&mut terms, sounds, refused);
    } else {
        return Ok(None);
    }
    Ok(Some(terms))
}

fn suspects<'a>(exchange: &Exchange<'_>, refused: &'a Refused) -> Vec<&'a Delivery> {
    let new = exchange.new_files(&refused.attempt);
    match refused.complaint {
        Complaint::BadFile if new.is_empty() => refused.attempt.view.sent_files().collect(),
        // A server that knows only text and images says so in words about images.
        Complaint::BadFile | Complaint::Unexplained | Complaint::NoVision | Complaint::BadImage => {
            new
        }
        _ => Vec::new(),
    }
}

fn leave_out_sounds(terms: &mut Terms, sounds: HashSet<AssetId>, refused: &Refused) {
    let blame = terms.blame.get_or_insert_default();
    blame.sounds.extend(sounds);
    blame.refusal = refused.words();
}

fn send_as_pages(learned: &mut Learned, pdfs: Vec<AssetId>, refused: &Refused) {
    if learned.takes_documents.is_none() {
        learned.takes_documents = Some(false);
    } else {
        let refusals = pdfs.into_iter().map(|id| (id, refused.words()));
        learned.refused_files.extend(refusals);
    }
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
