//! Sends a refused request again on other terms.

use std::mem::discriminant;

use super::exchange::{Accepted, Answer, Attempt, Exchange, Refused, Terms};
use super::lesson;
use crate::error::{Complaint, Error};

/// For one turn, besides the small requests that test images.
const MOST_RETRIES: usize = 16;

/// Keeps to each limit that the endpoint names, until it accepts or asks for none that can be met.
///
/// Limits that never silenced their complaint are given up, so that they do not outlast its true cause.
pub(super) async fn heed(
    exchange: &mut Exchange<'_>,
    mut refused: Refused,
) -> Result<Answer, Error> {
    let mut first_of_its_kind: Option<Refused> = None;
    loop {
        let had_vision = refused.attempt.terms.learned.has_vision == Some(true);
        if refused.complaint == Complaint::NoVision
            && had_vision
            && exchange.takes_a_plain_picture().await?
        {
            refused.complaint = Complaint::BadImage;
        }
        let Attempt {
            terms,
            request,
            load,
            ..
        } = &refused.attempt;
        let Some(learned) =
            lesson::from_refusal(&terms.learned, refused.complaint, *load, &request.images())
        else {
            break;
        };
        let attempt = exchange
            .prepare(Terms {
                learned,
                ..terms.clone()
            })
            .await?;
        match resend(exchange, attempt, &refused).await? {
            Some(Answer::Refused(again)) => {
                let earlier = std::mem::replace(&mut refused, again);
                if discriminant(&earlier.complaint) == discriminant(&refused.complaint) {
                    first_of_its_kind.get_or_insert(earlier);
                } else {
                    first_of_its_kind = None;
                }
            }
            Some(accepted) => return Ok(accepted),
            None => break,
        }
    }
    Ok(Answer::Refused(first_of_its_kind.unwrap_or(refused)))
}

/// Sends `attempt`, unless it is the request that was `refused` or there have been too many.
pub(super) async fn resend(
    exchange: &mut Exchange<'_>,
    attempt: Attempt,
    refused: &Refused,
) -> Result<Option<Answer>, Error> {
    if attempt.view.messages() == refused.attempt.view.messages()
        || exchange.tried.len() >= MOST_RETRIES
    {
        return Ok(None);
    }
    let change = describe(&attempt.terms);
    tracing::info!(error = %refused.error, "the request was refused, and is sent again {change}");
    exchange.tried.push(change);
    exchange.send(attempt).await.map(Some)
}

/// Tries a request on other `terms`, and heeds any limit that the endpoint then names.
pub(super) async fn try_terms(
    exchange: &mut Exchange<'_>,
    terms: Terms,
    refused: &Refused,
) -> Result<Option<Accepted>, Error> {
    let attempt = exchange.prepare(terms).await?;
    Ok(match try_attempt(exchange, attempt, refused).await? {
        Some(Answer::Accepted(accepted)) => Some(accepted),
        Some(Answer::Refused(_)) | None => None,
    })
}

pub(super) async fn try_attempt(
    exchange: &mut Exchange<'_>,
    attempt: Attempt,
    refused: &Refused,
) -> Result<Option<Answer>, Error> {
    match resend(exchange, attempt, refused).await? {
        Some(Answer::Refused(again)) => heed(exchange, again).await.map(Some),
        other => Ok(other),
    }
}

fn describe(terms: &Terms) -> String {
    let limits = terms
        .learned
        .describe()
        .map(|limits| format!("with {limits}"));
    let without = |count: usize, noun: &str| match count {
        0 => None,
        1 => Some(format!("without 1 {noun}")),
        _ => Some(format!("without {count} {noun}s")),
    };
    let blame = terms.blame.clone().unwrap_or_default();
    let images = without(blame.images.len(), "image");
    let sounds = without(blame.sounds.len(), "sound");
    let files = (!terms.learned.refused_files.is_empty())
        .then(|| "without the files that it refused".to_owned());
    let changes: Vec<String> = [limits, images, sounds, files]
        .into_iter()
        .flatten()
        .collect();
    changes.join(" and ")
}
