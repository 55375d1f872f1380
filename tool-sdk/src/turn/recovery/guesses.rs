//! The life of a guess: it is made, tried again at growing intervals, and dropped once a request that passes it is taken.

use std::ops::RangeInclusive;

use super::sent::Sent;
use crate::content::RunId;
use crate::transcript::{
    FIRST_WAIT, Guess, Learned, Lesson, Measure, Restriction, Standing, Usage,
};

/// An endpoint that counts more than this for 100 of our tokens is not believed.
pub(super) const WILDEST_PERCENT: usize = 400;
/// A lower count may be from a server that drops what does not fit.
const BELIEVED_PERCENTS: RangeInclusive<usize> = 50..=WILDEST_PERCENT;
/// Below this many tokens, a template's own would distort the comparison with a reported count.
const FEWEST_TOKENS_COMPARED: usize = 1000;
/// A lifted guess about a file that has left the view is never put to the test, so only this many are kept.
const MOST_LIFTED: usize = 32;

/// Adds `rule` as a guess at why the request that `sent` describes was refused.
pub(super) fn guess(learned: &mut Learned, rule: Restriction, sent: &Sent, run: RunId) {
    let guess = Guess {
        refused: sent.amount_of(&rule).max(1),
        due: learned.turns.saturating_add(FIRST_WAIT),
        wait: FIRST_WAIT,
        standing: Standing::HeldIn(run),
    };
    learned.add(Lesson {
        rule,
        guess: Some(guess),
    });
}

/// Lifts the guess that has been due for longest. One at a time, so that a true one does not keep a false one alive.
pub(in crate::turn) fn lift_one(learned: &mut Learned, run: RunId) {
    let turns = learned.turns;
    let is_due = |guess: &&mut Guess| match guess.standing {
        Standing::HeldIn(held_in) => held_in != run || guess.due <= turns,
        Standing::Inherited => guess.due <= turns,
        Standing::Lifted => false,
    };
    let guesses = learned
        .lessons
        .iter_mut()
        .filter_map(|lesson| lesson.guess.as_mut());
    if let Some(guess) = guesses.filter(is_due).min_by_key(|guess| guess.due) {
        guess.standing = Standing::Lifted;
    }
}

/// Holds again each lifted guess that the refused request went past, for longer than before. `None` if there is none.
pub(super) fn restored(learned: &Learned, sent: &Sent, run: RunId) -> Option<Learned> {
    let mut restored = learned.clone();
    for Lesson { rule, guess } in restored
        .lessons
        .iter_mut()
        .filter(|lesson| lesson.is_lifted())
    {
        let allowed = match *rule {
            // The budget keeps a margin below these.
            Restriction::Limit(Measure::Tokens | Measure::RequestBytes, most) => most / 8 * 7,
            Restriction::Limit(_, most) => most,
            _ => 0,
        };
        if let Some(guess) = guess.as_mut().filter(|_| sent.amount_of(rule) > allowed) {
            guess.wait = guess.wait.saturating_mul(FIRST_WAIT);
            guess.due = learned.turns.saturating_add(guess.wait);
            guess.standing = Standing::HeldIn(run);
        }
    }
    (restored != *learned).then_some(restored)
}

/// Keeps what a request that was taken has shown.
pub(in crate::turn) fn note_acceptance(learned: &mut Learned, sent: &Sent, usage: Usage) {
    learned.lessons.retain_mut(|lesson| {
        let (amount, is_lifted) = (sent.amount_of(&lesson.rule), lesson.is_lifted());
        if is_lifted && let Restriction::Limit(_, most) = &mut lesson.rule {
            *most = amount.max(*most);
        }
        lesson.guess.is_none_or(|guess| amount < guess.refused)
    });
    if learned
        .lessons
        .iter()
        .filter(|lesson| lesson.is_lifted())
        .count()
        > MOST_LIFTED
        && let Some(oldest) = learned.lessons.iter().position(Lesson::is_lifted)
    {
        learned.lessons.remove(oldest);
    }
    if learned.lessons.iter().all(|lesson| lesson.guess.is_none()) {
        learned.steps_down = 0;
    }
    learned.has_taken.images |= sent.amount_of(&Restriction::NoImages) > 0;
    learned.has_taken.documents |= sent.amount_of(&Restriction::NoDocuments) > 0;
    learned.has_taken.sounds |= sent.amount_of(&Restriction::NoSounds) > 0;
    learned.turns = learned.turns.saturating_add(1);
    note_count(learned, sent.load.tokens, usage);
    learned.most_taken = learned.most_taken.max(sent.load);
}

/// Compares the endpoint's count of tokens with our estimate.
fn note_count(learned: &mut Learned, estimated: usize, usage: Usage) {
    let counted = usize::try_from(usage.input_tokens()).unwrap_or(usize::MAX);
    let percent = percent_of(counted, estimated);
    if estimated < FEWEST_TOKENS_COMPARED || !BELIEVED_PERCENTS.contains(&percent) {
        return;
    }
    // What a gateway adds to every request weighs less in a larger one. A rate that a refusal
    // has shown stays, and so does one that is nearly right, as each change voids the prompt cache.
    let was_overstated = estimated > learned.most_taken.tokens
        && learned.limit(Measure::Tokens).is_none()
        && percent < learned.token_percent.saturating_mul(9) / 10;
    if percent > learned.token_percent || was_overstated {
        learned.token_percent = percent.max(100);
    }
}

pub(super) fn percent_of(counted: usize, estimated: usize) -> usize {
    counted.saturating_mul(100).div_ceil(estimated.max(1))
}
