//! What an endpoint's answer says about its limits.

use crate::content::Image;
use crate::error::Complaint;
use crate::model::Capabilities;
use crate::transcript::{Learned, Load, Usage};

/// An image this small is not refused for being large.
const SMALLEST_SIDE: u32 = 64;
/// An endpoint that counts more than this for 100 of our tokens is not believed.
const WILDEST_PERCENT: usize = 400;
/// A lower count may be from a server that drops what does not fit.
const BELIEVED_PERCENTS: std::ops::RangeInclusive<usize> = 50..=WILDEST_PERCENT;
/// Below this many tokens, a template's own would distort the comparison with a reported count.
const FEWEST_TOKENS_COMPARED: usize = 1000;

pub(super) fn narrow(mut known: Capabilities, learned: &Learned) -> Capabilities {
    if learned.has_vision == Some(false) {
        known = known.with_vision(false);
    }
    if learned.takes_documents == Some(false) {
        known = known.with_documents(false);
    }
    if learned.takes_audio == Some(false) {
        known = known.with_audio(false);
    }
    if let Some(count) = learned
        .max_images
        .filter(|count| *count < known.max_images())
    {
        known = known.with_max_images(count);
    }
    if let Some(side) = learned
        .max_image_side
        .filter(|side| *side < known.max_image_side())
    {
        known = known.with_max_image_side(side);
    }
    if let Some(bytes) = learned
        .max_image_bytes
        .filter(|bytes| *bytes < known.max_image_bytes())
    {
        known = known.with_max_image_bytes(bytes);
    }
    if let Some(bytes) = learned
        .max_request_bytes
        .filter(|bytes| *bytes < known.max_request_bytes())
    {
        known = known.with_max_request_bytes(bytes);
    }
    let window = [known.context_tokens(), learned.context_tokens]
        .into_iter()
        .flatten()
        .min();
    known.with_context_tokens(window)
}

pub(super) fn from_acceptance(learned: &mut Learned, load: Load, usage: Usage) {
    let is_largest_yet = load.tokens > learned.most_taken.tokens;
    learned.most_taken = learned.most_taken.max(load);
    learned
        .doubted
        .take_if(|refused| refused.fits(load) && refused.images <= load.images);
    if load.images > 0 {
        learned.has_vision = Some(true);
    }

    let counted = usize::try_from(usage.input_tokens()).unwrap_or(usize::MAX);
    let percent = percent_of(counted, load.tokens);
    if load.tokens < FEWEST_TOKENS_COMPARED || !BELIEVED_PERCENTS.contains(&percent) {
        return;
    }
    // What a gateway adds to every request weighs less in a larger one. A rate that a refusal
    // has shown stays, and so does one that is nearly right, as each change voids the prompt cache.
    let was_overstated = is_largest_yet
        && learned.context_tokens.is_none()
        && percent < learned.token_percent * 9 / 10;
    if percent > learned.token_percent || was_overstated {
        learned.token_percent = percent.max(100);
    }
}

/// The limits that a refusal of `load` with `images` asks for; `None` if it asks for none that can be met.
pub(super) fn from_refusal(
    known: &Learned,
    complaint: Complaint,
    load: Load,
    images: &[Image],
) -> Option<Learned> {
    let mut learned = known.clone();
    match complaint {
        Complaint::TooManyTokens { limit, used } => {
            fewer_tokens(&mut learned, load.tokens, limit, used)
        }
        Complaint::TooManyBytes { limit } => fewer_bytes(&mut learned, load.bytes, limit),
        Complaint::TooManyImages { limit } if load.images > 1 => {
            let named = limit.filter(|limit| *limit < load.images);
            let most = named.unwrap_or_else(|| {
                step_down(
                    load.images,
                    &mut learned.most_taken.images,
                    &mut learned.guesses,
                )
            });
            learned.max_images = Some(most);
        }
        Complaint::ImageTooLarge {
            max_bytes,
            max_side,
        } => smaller_images(&mut learned, images, max_bytes, max_side)?,
        Complaint::NoVision if load.images > 0 => learned.has_vision = Some(false),
        Complaint::TooManyImages { .. }
        | Complaint::NoVision
        | Complaint::BadImage
        | Complaint::BadFile
        | Complaint::Unexplained => return None,
    }
    Some(learned)
}

pub(super) fn fewer_tokens(
    learned: &mut Learned,
    estimated: usize,
    limit: Option<usize>,
    used: Option<usize>,
) {
    // A figure that was already heeded, or that is far below what was taken, is not the limit that we need.
    let is_news =
        |limit: &usize| learned.context_tokens.is_none_or(|known| *limit < known) || used.is_some();
    let is_plausible = |limit: &usize| limit.saturating_mul(2) >= learned.most_taken.tokens;
    if let Some(limit) = limit.filter(is_news).filter(is_plausible) {
        // The endpoint counted more than its limit, even where it does not say how many.
        let percent = percent_of(used.unwrap_or(limit), estimated);
        if percent <= WILDEST_PERCENT {
            let before = (learned.context_tokens, learned.token_percent);
            learned.context_tokens = Some(
                learned
                    .context_tokens
                    .map_or(limit, |known| known.min(limit)),
            );
            learned.token_percent = learned.token_percent.max(percent);
            if before != (learned.context_tokens, learned.token_percent) {
                return;
            }
        }
    }
    let most = step_down(
        estimated,
        &mut learned.most_taken.tokens,
        &mut learned.guesses,
    );
    learned.context_tokens = Some(most.saturating_mul(learned.token_percent) / 100);
}

pub(super) fn fewer_bytes(learned: &mut Learned, estimated: usize, limit: Option<usize>) {
    let named = limit.filter(|limit| *limit < estimated);
    let most = named.unwrap_or_else(|| {
        step_down(
            estimated,
            &mut learned.most_taken.bytes,
            &mut learned.guesses,
        )
    });
    learned.max_request_bytes = Some(most);
}

fn smaller_images(
    learned: &mut Learned,
    images: &[Image],
    max_bytes: Option<usize>,
    max_side: Option<usize>,
) -> Option<()> {
    let longest = images
        .iter()
        .filter_map(Image::dimensions)
        .map(|(width, height)| width.max(height))
        .max()?;
    let heaviest = images.iter().map(|image| image.data().len()).max()?;
    let max_side = max_side.and_then(|side| u32::try_from(side).ok());
    if let Some(side) = max_side.filter(|side| *side < longest) {
        learned.max_image_side = Some(side);
    } else if let Some(bytes) = max_bytes
        .map(|bytes| bytes / 4 * 3)
        .filter(|bytes| *bytes < heaviest)
    {
        // Some count the file and some its base64, so the smaller reading is taken.
        learned.max_image_bytes = Some(bytes);
    } else if longest > SMALLEST_SIDE {
        learned.max_image_side = Some(longest / 2);
    } else {
        return None;
    }
    Some(())
}

/// A limit below `refused`, where the endpoint names none: half of it, or the most that it has taken if that is more.
///
/// From the third guess on the step is to a quarter, so that five refusals reach a 256th.
fn step_down(refused: usize, most_taken: &mut usize, guesses: &mut u32) -> usize {
    if *most_taken >= refused {
        // Our estimate has misled us, so that measure is worthless.
        *most_taken = 0;
    }
    let guess = refused / if *guesses < 2 { 2 } else { 4 };
    if guess <= *most_taken && *most_taken > 0 {
        return *most_taken;
    }
    *guesses = guesses.saturating_add(1);
    guess.max(1)
}

fn percent_of(counted: usize, estimated: usize) -> usize {
    counted.saturating_mul(100).div_ceil(estimated.max(1))
}
