//! Cuts a latest turn that is too large by itself. Each step gives up more than the one before.

use super::ledger::Ledger;
use crate::transcript::Load;

/// A text is never cut below this many bytes, as its note alone is about as long.
const SHORTEST_EXCERPT: usize = 200;

pub(super) fn cut_to_fit(ledger: &mut Ledger<'_>) {
    let room = ledger.budget.room;
    let results = ledger.latest_results();
    if ledger.starts_with_prompt() && !ledger.bare_latest_turn(SHORTEST_EXCERPT).fits(room) {
        // Its calls are too many even when they are shortened, so the model has to recall it.
        ledger.drop_latest_turn();
    }
    let results: Vec<usize> = results
        .into_iter()
        .filter(|group| ledger.is_in_view(*group))
        .collect();
    let prompts = ledger.essential_prompts();
    squeeze(ledger, &prompts, room.share(3, 4));

    // Media and text share the room, and the text is sure of a quarter.
    let text_floor = ledger.where_pressed(room.share(1, 4));
    let cap = largest_cap(ledger, &results, |text| text.fits(text_floor));
    let can_be_cut = ledger.text_load(&results, usize::MAX) - ledger.text_load(&results, cap);
    while !(ledger.load() - can_be_cut).fits(room)
        && ledger.media_in_view() > 1
        && ledger.evict_oldest_media(ledger.end())
    {}
    squeeze(ledger, &results, room.share(1, 4));

    while !ledger.fits() && ledger.drop_oldest_turn(ledger.latest_turn()) {}
    squeeze(ledger, &[prompts, results].concat(), Load::default());
    if !ledger.fits() {
        ledger.evict_oldest_media(ledger.end());
    }
}

/// Cuts the longest texts of `groups` to one length: as little as makes the view fit, and not below `floor` together.
fn squeeze(ledger: &mut Ledger<'_>, groups: &[usize], floor: Load) {
    if ledger.fits() {
        return;
    }
    let floor = ledger.where_pressed(floor);
    let others = ledger.load() - ledger.text_load(groups, usize::MAX);
    let cap = largest_cap(ledger, groups, |text| {
        text.fits(floor) || (others + text).fits(ledger.budget.room)
    });
    for group in groups {
        ledger.cap_text(*group, cap);
    }
}

/// The most bytes that each of `groups` can keep, such that all their text `is_small_enough`.
fn largest_cap(
    ledger: &Ledger<'_>,
    groups: &[usize],
    is_small_enough: impl Fn(Load) -> bool,
) -> usize {
    let mut passing = SHORTEST_EXCERPT;
    let mut highest = groups
        .iter()
        .map(|group| ledger.text_length(*group))
        .max()
        .unwrap_or(0);
    while passing < highest {
        let middle = passing + (highest - passing).div_ceil(2);
        if is_small_enough(ledger.text_load(groups, middle)) {
            passing = middle;
        } else {
            highest = middle - 1;
        }
    }
    passing
}
