//! Gets a refused request accepted, giving up as little as it can.
//!
//! A refusal that names its cause is heeded. For one that does not, old content goes before any
//! image is blamed, since a hidden limit would otherwise cost the model every new image.

use std::collections::HashSet;

use super::exchange::{Accepted, Answer, Attempt, Exchange, Refused, Terms};
use super::resend::{heed, resend, try_attempt, try_terms};
use super::{blame, files, lesson};
use crate::content::AssetId;
use crate::error::{Complaint, Error};
use crate::runtime::Delivery;
use crate::transcript::Load;

/// No endpoint's limit is likely to be below this, so a smaller conversation is not the cause.
const TOO_SMALL_TO_MATTER: Load = Load::new(2_000, 32_000);

pub(super) async fn recover(
    exchange: &mut Exchange<'_>,
    mut refused: Refused,
) -> Result<Accepted, Error> {
    if refused.complaint == Complaint::Unexplained {
        exchange.unexplained = Some(refused.attempt.load);
    }
    // Refusals from before a step that did not help. Going on from one of these keeps the files.
    let mut with_files: Vec<Refused> = Vec::new();
    while let Some(terms) = Box::pin(files::step_down(exchange, &refused)).await? {
        let attempt = exchange.prepare(terms).await?;
        let again = match resend(exchange, attempt, &refused).await? {
            Some(Answer::Accepted(accepted)) => return Ok(accepted),
            Some(Answer::Refused(again)) => again,
            None => break,
        };
        let earlier = std::mem::replace(&mut refused, again);
        let has_lost_sound =
            refused.attempt.request.audio().len() < earlier.attempt.request.audio().len();
        let may_be_an_image = !exchange.new_images(&earlier.attempt).is_empty();
        if refused.is_like(&earlier) && (has_lost_sound || may_be_an_image) {
            with_files.push(earlier);
        }
    }
    for earlier in with_files {
        if let Answer::Accepted(accepted) = Box::pin(with_less(exchange, earlier)).await? {
            return Ok(accepted);
        }
    }
    match Box::pin(with_less(exchange, refused)).await? {
        Answer::Accepted(accepted) => Ok(accepted),
        Answer::Refused(refused) => Err(give_up(exchange, refused)),
    }
}

async fn with_less(exchange: &mut Exchange<'_>, refused: Refused) -> Result<Answer, Error> {
    let first_complaint = refused.complaint;
    let mut refused = match heed(exchange, refused).await? {
        Answer::Refused(refused) => refused,
        accepted => return Ok(accepted),
    };
    // Keeping to a limit may have brought a refusal of a file to light.
    if refused.complaint != first_complaint
        && let Some(terms) = files::step_down(exchange, &refused).await?
        && let Some(accepted) = try_terms(exchange, terms, &refused).await?
    {
        return Ok(Answer::Accepted(accepted));
    }
    let accepted = match refused.complaint {
        Complaint::Unexplained | Complaint::BadFile => guess(exchange, &mut refused).await?,
        Complaint::BadImage | Complaint::ImageTooLarge { .. } | Complaint::TooManyImages { .. } => {
            blame::find(exchange, &mut refused).await?
        }
        Complaint::TooManyTokens { .. } | Complaint::TooManyBytes { .. } | Complaint::NoVision => {
            None
        }
    };
    Ok(accepted.map_or(Answer::Refused(refused), Answer::Accepted))
}

fn give_up(exchange: &Exchange<'_>, refused: Refused) -> Error {
    let mut error = refused.error;
    if !exchange.tried.is_empty() {
        error = error.with_remark(&format!(
            "It was also refused {}.",
            exchange.tried.join("; ")
        ));
    }
    if let Complaint::TooManyTokens { .. } | Complaint::TooManyBytes { .. } = refused.complaint {
        let tokens = exchange.preamble.tokens;
        error = error.with_remark(&format!("The conversation cannot be made shorter, and the instructions and tools take about {tokens} tokens."));
    }
    error
}

/// For a refusal that gives no cause.
async fn guess(
    exchange: &mut Exchange<'_>,
    refused: &mut Refused,
) -> Result<Option<Accepted>, Error> {
    let new = exchange.new_images(&refused.attempt);
    let new_pictures: usize = new.iter().map(|delivery| delivery.sent().len()).sum();
    let new_ids: HashSet<AssetId> = new.into_iter().filter_map(Delivery::id).collect();

    let fewer_images = |attempt: &Attempt| {
        let mut terms = attempt.terms.clone();
        let most = new_pictures
            .max(terms.learned.most_taken.images)
            .max(attempt.load.images / 2)
            .max(1);
        terms.learned.max_images = Some(most);
        (most < attempt.load.images).then_some(terms)
    };
    let smallest = exchange.preamble + TOO_SMALL_TO_MATTER;
    let smaller = |attempt: &Attempt| {
        let harmless = attempt.terms.learned.most_taken.max(smallest);
        smaller_terms(&attempt.terms, attempt.load, harmless)
    };
    let may_be_too_much =
        fewer_images(&refused.attempt).is_some() || smaller(&refused.attempt).is_some();
    if may_be_too_much && let Some(accepted) = blame::try_without_speck(exchange, refused).await? {
        return Ok(Some(accepted));
    }
    if let Some(accepted) = step_while(exchange, refused, &new_ids, fewer_images).await? {
        return Ok(Some(accepted));
    }

    // Shrinking an image again and again is no use to a model that takes none.
    if !new_ids.is_empty()
        && smaller(&refused.attempt).is_some()
        && blame::lacks_vision(exchange, refused).await?
    {
        return blame::try_without_vision(exchange, refused).await;
    }
    if let Some(accepted) = step_while(exchange, refused, &new_ids, smaller).await? {
        return Ok(Some(accepted));
    }
    if let Some(accepted) = blame::find(exchange, refused).await? {
        return Ok(Some(accepted));
    }

    // What it has taken before may have been smaller than we estimated.
    let Attempt { terms, load, .. } = &refused.attempt;
    let taken = terms.learned.most_taken;
    let doubted = Load {
        tokens: load.tokens.min(taken.tokens),
        bytes: load.bytes.min(taken.bytes),
        ..*load
    };
    match smaller_terms(terms, doubted, smallest) {
        Some(terms) => try_terms(exchange, terms, refused).await,
        None => Ok(None),
    }
}

/// One step down from `load`, in each unit where that is above `harmless`.
fn smaller_terms(known: &Terms, load: Load, harmless: Load) -> Option<Terms> {
    let mut terms = known.clone();
    if load.tokens > harmless.tokens {
        lesson::fewer_tokens(&mut terms.learned, load.tokens, None, None);
    }
    // Text takes few bytes for its tokens, so fewer tokens are enough to test it.
    if load.bytes > harmless.bytes && load.images > 0 {
        lesson::fewer_bytes(&mut terms.learned, load.bytes, None);
    }
    (terms.learned != known.learned).then_some(terms)
}

/// Tries one `step` after another, for as long as each request still has all the `new` images.
async fn step_while(
    exchange: &mut Exchange<'_>,
    refused: &Refused,
    new: &HashSet<AssetId>,
    step: impl Fn(&Attempt) -> Option<Terms>,
) -> Result<Option<Accepted>, Error> {
    let mut latest: Option<Refused> = None;
    loop {
        let last = latest.as_ref().unwrap_or(refused);
        let Some(terms) = step(&last.attempt) else {
            return Ok(None);
        };
        let attempt = exchange.prepare(terms).await?;
        let sent: HashSet<AssetId> = attempt.view.sent().filter_map(Delivery::id).collect();
        if !new.is_subset(&sent) {
            return Ok(None);
        }
        match try_attempt(exchange, attempt, last).await? {
            Some(Answer::Accepted(accepted)) => return Ok(Some(accepted)),
            Some(Answer::Refused(again)) => latest = Some(again),
            None => return Ok(None),
        }
    }
}
