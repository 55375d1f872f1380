//! The limit that a refusal for size asks for: the figure that it states, or else a guess.

use super::guesses::{WILDEST_PERCENT, guess, percent_of};
use super::tried::{Occasion, Refusal};
use crate::error::Complaint;
use crate::transcript::{Learned, Lesson, Load, Measure, Restriction};

/// No guess leaves the conversation less than this, besides the instructions and the tools.
const FLOOR: Load = Load::new(1_000, 16_000);
/// Some models charge over 1,000 tokens for any picture, so a guess stops here before it leaves no room for one.
const TOKENS_WITH_A_PICTURE: usize = 2_500;
/// An image this small is not refused for being large.
const SMALLEST_SIDE: usize = 64;

/// The terms of a refused request, to be lowered.
pub(super) struct Lowering<'a> {
    refusal: &'a Refusal,
    occasion: Occasion,
    pub terms: Learned,
}

impl<'a> Lowering<'a> {
    pub(super) fn new(refusal: &'a Refusal, occasion: Occasion) -> Self {
        Self {
            refusal,
            occasion,
            terms: refusal.terms.clone(),
        }
    }

    /// Lowers what the complaint is about, if it is about a size.
    pub(super) fn heed(&mut self) {
        let load = self.refusal.sent.load;
        match self.refusal.complaint {
            Complaint::TooManyTokens { limit, used } => {
                let is_stated = limit.is_some_and(|limit| self.state_tokens(limit, used));
                if !is_stated {
                    self.guess_tokens(load.tokens);
                }
            }
            Complaint::TooManyBytes { limit } => {
                let is_stated = self.state(Measure::RequestBytes, limit);
                if !is_stated {
                    self.guess_bytes(load.bytes);
                }
            }
            Complaint::TooManyImages { limit } if load.images > 1 => {
                let is_stated = self.state(Measure::Images, limit);
                if !is_stated {
                    let most = step_down(
                        load.images,
                        &mut self.terms.most_taken.images,
                        &mut self.terms.steps_down,
                    );
                    self.guess(Measure::Images, most.max(1));
                }
            }
            Complaint::ImageTooLarge {
                max_bytes,
                max_side,
            } => {
                // Some count the file and some its base64, so the smaller reading is taken.
                let max_bytes = max_bytes.map(|bytes| bytes / 4 * 3);
                if !self.state(Measure::ImageSide, max_side)
                    && !self.state(Measure::ImageBytes, max_bytes)
                {
                    let half = self.refusal.sent.measure(Measure::ImageSide) / 2;
                    self.guess(Measure::ImageSide, half.max(SMALLEST_SIDE));
                }
            }
            _ => {}
        }
    }

    /// Takes a `figure` for the limit if the request was past it, and says whether it did.
    fn state(&mut self, measure: Measure, figure: Option<usize>) -> bool {
        let Some(most) = figure.filter(|most| *most < self.refusal.sent.measure(measure)) else {
            return false;
        };
        self.terms.add(Lesson {
            rule: Restriction::Limit(measure, most),
            guess: None,
        });
        true
    }

    /// The same for tokens, which the endpoint counts in its own way.
    fn state_tokens(&mut self, limit: usize, used: Option<usize>) -> bool {
        let known = self.terms.limit(Measure::Tokens);
        // The endpoint counted more than its limit, even where it does not say how many.
        let percent = percent_of(used.unwrap_or(limit), self.refusal.sent.load.tokens);
        let is_news = known.is_none_or(|known| limit < known)
            || (used.is_some() && percent > self.terms.token_percent);
        // A figure that is far below what was taken is not the limit that we need.
        let is_plausible =
            limit.saturating_mul(2) >= self.terms.most_taken.tokens && percent <= WILDEST_PERCENT;
        if is_news && is_plausible {
            let most = known.map_or(limit, |known| known.min(limit));
            self.terms.add(Lesson {
                rule: Restriction::Limit(Measure::Tokens, most),
                guess: None,
            });
            self.terms.token_percent = self.terms.token_percent.max(percent);
        }
        is_news && is_plausible
    }

    /// One step down from this many tokens, as we estimate them.
    pub(super) fn guess_tokens(&mut self, estimated: usize) {
        let most = step_down(
            estimated,
            &mut self.terms.most_taken.tokens,
            &mut self.terms.steps_down,
        );
        let with_a_picture = self.occasion.preamble.tokens + TOKENS_WITH_A_PICTURE;
        let floor = if self.refusal.sent.load.images > 0 && estimated > with_a_picture {
            with_a_picture
        } else {
            (self.occasion.preamble + FLOOR).tokens
        };
        let most = most.max(floor);
        self.guess(
            Measure::Tokens,
            most.saturating_mul(self.terms.token_percent) / 100,
        );
    }

    pub(super) fn guess_bytes(&mut self, estimated: usize) {
        let most = step_down(
            estimated,
            &mut self.terms.most_taken.bytes,
            &mut self.terms.steps_down,
        );
        self.guess(
            Measure::RequestBytes,
            most.max((self.occasion.preamble + FLOOR).bytes),
        );
    }

    /// It does nothing unless the refused request was past `most`.
    pub(super) fn guess(&mut self, measure: Measure, most: usize) {
        if most < self.refusal.sent.measure(measure) {
            guess(
                &mut self.terms,
                Restriction::Limit(measure, most),
                &self.refusal.sent,
                self.occasion.run,
            );
        }
    }
}

/// A limit below `refused`: half of it, or the most that the endpoint has taken if that is more.
///
/// From the second guess on the step is to a quarter, so that four reach a 128th.
fn step_down(refused: usize, most_taken: &mut usize, steps_down: &mut u32) -> usize {
    if *most_taken >= refused {
        // Our estimate has misled us, so that measure is worthless.
        *most_taken = 0;
    }
    let guess = refused / if *steps_down == 0 { 2 } else { 4 };
    if guess <= *most_taken {
        return *most_taken;
    }
    *steps_down = steps_down.saturating_add(1);
    guess
}
