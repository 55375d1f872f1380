//! Finds the images and sounds that a refusal is about.
//!
//! The likeliest guesses are tried in the conversation itself, where a right one costs nothing
//! more. After that the images are tested in small requests of their own, which cost few tokens.

use std::collections::HashSet;

use super::exchange::{Accepted, Exchange, Refused};
use super::resend::try_terms;
use crate::content::{AssetId, Content, Image};
use crate::error::{Complaint, Error};

/// Enough to find one bad image among thousands, or a few among dozens. Those left untested are blamed.
const MOST_TESTS: usize = 32;

struct Suspect {
    id: AssetId,
    /// The sound, or the pictures that were made of the image.
    sent: Vec<Content>,
    pixels: u64,
}

pub(super) async fn find(
    exchange: &mut Exchange<'_>,
    refused: &mut Refused,
) -> Result<Option<Accepted>, Error> {
    let suspects = suspects(exchange, refused);
    let Some(smallest) = suspects.first() else {
        return Ok(None);
    };
    // One bad image is ordinary. With a second, and none ever taken, the model is in doubt.
    if refused.attempt.terms.learned.has_rejected_image && lacks_vision(exchange, refused).await? {
        return try_without_vision(exchange, refused).await;
    }
    if suspects.len() == 1 {
        return try_without(exchange, refused, [smallest.id]).await;
    }

    // Without a stated cause, leaving one out might help merely because fewer remain.
    let is_explained = refused.complaint != Complaint::Unexplained;
    let guesses = match suspects.len() {
        _ if !is_explained => usize::from(!exchange.takes_alone(smallest.sent.clone()).await?),
        2 => 2,
        _ => 1,
    };
    for guess in &suspects[..guesses] {
        if let Some(accepted) = try_without(exchange, refused, [guess.id]).await? {
            return Ok(Some(accepted));
        }
    }
    if guesses == 0 {
        refused.attempt.terms.learned.has_vision = Some(true);
    }
    if lacks_vision(exchange, refused).await? {
        return try_without_vision(exchange, refused).await;
    }

    let Findings { bad, most_taken } = bisect(exchange, &suspects).await?;
    if !bad.is_empty() {
        return try_without(exchange, refused, bad).await;
    }
    // Each is good, so together they may be too many.
    let mut terms = refused.attempt.terms.clone();
    terms.learned.max_images = Some(most_taken);
    if let Some(accepted) = try_terms(exchange, terms, refused).await? {
        return Ok(Some(accepted));
    }
    try_without(exchange, refused, suspects.iter().map(|suspect| suspect.id)).await
}

/// Tests the smallest new image by itself, if it is so small that no limit on size could explain a refusal.
pub(super) async fn try_without_speck(
    exchange: &mut Exchange<'_>,
    refused: &mut Refused,
) -> Result<Option<Accepted>, Error> {
    const LARGEST_SPECK: u64 = 32 * 32;
    let suspects = suspects(exchange, refused);
    let Some(speck) = suspects
        .first()
        .filter(|smallest| smallest.pixels <= LARGEST_SPECK)
    else {
        return Ok(None);
    };
    if exchange.takes_alone(speck.sent.clone()).await? {
        refused.attempt.terms.learned.has_vision = Some(true);
        return Ok(None);
    }
    if lacks_vision(exchange, refused).await? {
        return try_without_vision(exchange, refused).await;
    }
    try_without(exchange, refused, [speck.id]).await
}

/// The new images, or all if the refusal blames an image and none is new. Endpoints refuse specks, so the smallest come first.
fn suspects(exchange: &Exchange<'_>, refused: &Refused) -> Vec<Suspect> {
    let mut deliveries = exchange.new_images(&refused.attempt);
    if deliveries.is_empty() && refused.complaint != Complaint::Unexplained {
        deliveries = refused.attempt.view.sent().collect();
    }
    let mut suspects = Vec::new();
    for delivery in deliveries {
        let pictures = || delivery.sent().iter().map(|sent| sent.image());
        let sizes = pictures().filter_map(Image::dimensions);
        suspects.extend(delivery.id().map(|id| {
            Suspect {
                id,
                sent: pictures().cloned().map(Content::from).collect(),
                pixels: sizes
                    .map(|(width, height)| u64::from(width) * u64::from(height))
                    .sum(),
            }
        }));
    }
    suspects.sort_by_key(|suspect| suspect.pixels);
    suspects
}

/// Those of the sounds with these `ids` that the endpoint refuses in small requests too.
pub(super) async fn bad_sounds(
    exchange: &Exchange<'_>,
    refused: &Refused,
    ids: &HashSet<AssetId>,
) -> Result<HashSet<AssetId>, Error> {
    let sounds = refused.attempt.request.audio().into_iter();
    let suspects: Vec<Suspect> = sounds
        .filter(|sound| ids.contains(&sound.data().id()))
        .map(|sound| Suspect {
            id: sound.data().id(),
            sent: vec![sound.into()],
            pixels: 0,
        })
        .collect();
    Ok(bisect(exchange, &suspects).await?.bad)
}

/// Whether the endpoint refuses even a plain picture of ours. It is asked only if it has never taken one.
pub(super) async fn lacks_vision(
    exchange: &Exchange<'_>,
    refused: &mut Refused,
) -> Result<bool, Error> {
    let learned = &mut refused.attempt.terms.learned;
    if learned.has_vision.is_some() {
        return Ok(false);
    }
    let has_vision = exchange.takes_a_plain_picture().await?;
    if has_vision {
        learned.has_vision = Some(true);
    }
    Ok(!has_vision)
}

pub(super) async fn try_without_vision(
    exchange: &mut Exchange<'_>,
    refused: &Refused,
) -> Result<Option<Accepted>, Error> {
    let mut terms = refused.attempt.terms.clone();
    terms.learned.has_vision = Some(false);
    try_terms(exchange, terms, refused).await
}

async fn try_without(
    exchange: &mut Exchange<'_>,
    refused: &Refused,
    images: impl IntoIterator<Item = AssetId>,
) -> Result<Option<Accepted>, Error> {
    let mut terms = refused.attempt.terms.clone();
    let blame = terms.blame.get_or_insert_default();
    blame.images = images.into_iter().collect();
    blame.refusal = refused.words();
    try_terms(exchange, terms, refused).await
}

struct Findings {
    bad: HashSet<AssetId>,
    /// The most pictures in a test that was accepted.
    most_taken: usize,
}

async fn bisect(exchange: &Exchange<'_>, suspects: &[Suspect]) -> Result<Findings, Error> {
    let mut findings = Findings {
        bad: HashSet::new(),
        most_taken: 1,
    };
    let mut untested: Vec<&[Suspect]> = halves(suspects).collect();
    for _ in 0..MOST_TESTS {
        let Some(group) = untested.pop() else { break };
        let sent: Vec<Content> = group
            .iter()
            .flat_map(|suspect| suspect.sent.clone())
            .collect();
        let count = sent.len();
        if exchange.takes_alone(sent).await? {
            findings.most_taken = findings.most_taken.max(count);
        } else if let [only] = group {
            findings.bad.insert(only.id);
        } else {
            untested.extend(halves(group));
        }
    }
    findings
        .bad
        .extend(untested.into_iter().flatten().map(|suspect| suspect.id));
    Ok(findings)
}

fn halves(group: &[Suspect]) -> impl Iterator<Item = &[Suspect]> {
    let (first, second) = group.split_at(group.len() / 2);
    [first, second].into_iter().filter(|half| !half.is_empty())
}
