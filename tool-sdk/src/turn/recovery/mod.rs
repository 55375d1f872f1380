//! Gets a refused request accepted, giving up as little as it can. `next` chooses each step, and only this loop sends.

mod guesses;
mod limits;
mod next;
mod search;
mod sent;
mod tried;

pub(super) use guesses::{lift_one, note_acceptance};
pub(super) use sent::Sent;
pub(super) use tried::Occasion;

use super::exchange::{Attempt, Exchange, Received, Refused};
use crate::content::{Content, Image};
use crate::error::{Complaint, Error};
use crate::text::excerpt;
use crate::transcript::{Learned, Reply, Restriction};
use tried::{Refusal, Remedy, Sample, Step, Tried};

pub(super) async fn recover(
    exchange: &mut Exchange<'_>,
    first: Attempt,
    refused: Refused,
) -> Result<(Attempt, Reply), Error> {
    let mut tried = Tried::new(refusal(&first, &refused, 0), exchange.occasion());
    let mut requests = vec![(first, refused)];
    loop {
        match next::next(&tried) {
            Step::GiveUp => return Err(give_up(requests, &tried)),
            Step::Test(sample) => {
                let is_taken = exchange.takes_alone(contents(&sample, &tried)?).await?;
                tried.tests.push((sample, is_taken));
            }
            Step::Send {
                remedy,
                terms,
                keeping,
            } => {
                let attempt = exchange.prepare(terms.clone()).await?;
                let is_same = |(earlier, _): &(Attempt, Refused)| {
                    earlier.view.messages() == attempt.view.messages()
                };
                let known = requests
                    .iter()
                    .rposition(is_same)
                    .filter(|_| !matches!(remedy, Remedy::Repeat | Remedy::SecondTry));
                if !attempt.sent.shows(&keeping) {
                    tried.note(remedy, terms, None);
                } else if let Some(number) = known {
                    tried.note(
                        remedy,
                        terms,
                        Some(refusal(&attempt, &requests[number].1, number)),
                    );
                } else {
                    tracing::info!(
                        refusal = tried.base.words,
                        "the request was refused, and is sent again {}",
                        describe(&terms, &requests[0].0.terms)
                    );
                    match exchange.send(&attempt).await? {
                        Received::Taken(reply) => return Ok((attempt, reply)),
                        Received::Refused(refused) => {
                            tried.note(
                                remedy,
                                terms,
                                Some(refusal(&attempt, &refused, requests.len())),
                            );
                            requests.push((attempt, refused));
                        }
                    }
                }
            }
        }
    }
}

fn refusal(attempt: &Attempt, refused: &Refused, request: usize) -> Refusal {
    Refusal {
        terms: attempt.terms.clone(),
        sent: attempt.sent.clone(),
        complaint: refused.complaint,
        words: excerpt(&refused.error.to_string(), 300),
        is_server_fault: refused.error.status().is_some_and(|status| status >= 500),
        request,
    }
}

fn contents(sample: &Sample, tried: &Tried) -> Result<Vec<Content>, Error> {
    const SIDE: u32 = 64;
    let Sample::Files(ids) = sample else {
        return Ok(vec![
            Image::from_rgb(SIDE, SIDE, &[128; (SIDE * SIDE * 3) as usize])?.into(),
        ]);
    };
    let files = tried
        .base
        .sent
        .files
        .iter()
        .filter(|file| ids.contains(&file.id));
    Ok(files.flat_map(|file| file.contents()).collect())
}

fn give_up(mut requests: Vec<(Attempt, Refused)>, tried: &Tried) -> Error {
    let first = &requests[0].0.terms;
    let mut changes: Vec<String> = requests[1..]
        .iter()
        .map(|(attempt, _)| describe(&attempt.terms, first))
        .collect();
    changes.dedup();
    let (
        _,
        Refused {
            mut error,
            complaint,
        },
    ) = requests.swap_remove(tried.base.request);
    if !changes.is_empty() {
        error = error.with_remark(&format!("It was also refused {}.", changes.join("; ")));
    }
    if let Complaint::TooManyTokens { .. } | Complaint::TooManyBytes { .. } = complaint {
        let tokens = tried.occasion.preamble.tokens;
        error = error.with_remark(&format!("The conversation cannot be made shorter, and the instructions and tools take about {tokens} tokens."));
    }
    error
}

/// How a request on these `terms` differs from the `first`.
fn describe(terms: &Learned, first: &Learned) -> String {
    let new = || terms.rules().filter(|rule| !first.has(rule));
    if new().next().is_none() {
        return "as it was".to_owned();
    }
    let counted = |count: usize, noun: &str| {
        (count > 0).then(|| format!("{count} {noun}{}", if count == 1 { "" } else { "s" }))
    };
    let blamed = |is_recording| {
        new()
            .filter(
                |rule| matches!(rule, Restriction::Without(blame) if blame.is_recording == is_recording),
            )
            .count()
    };
    let as_pages = new()
        .filter(|rule| matches!(rule, Restriction::AsPages(_)))
        .count();
    let changes = [
        terms.describe().map(|limits| format!("with {limits}")),
        counted(blamed(false), "image").map(|images| format!("without {images}")),
        counted(blamed(true), "recording").map(|recordings| format!("without {recordings}")),
        counted(as_pages, "PDF").map(|pdfs| format!("with {pdfs} as pages")),
    ];
    changes
        .into_iter()
        .flatten()
        .collect::<Vec<String>>()
        .join(" and ")
}
