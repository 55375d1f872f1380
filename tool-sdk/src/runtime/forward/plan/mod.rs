//! The third stage: what stays in the view. It knows only sizes, so it serves media of any kind.
//!
//! The conversation is replayed request by request. Nothing leaves until a limit is passed, and
//! then enough leaves to make room for many turns. So between evictions each view extends the one
//! before, and a view is the same whether or not the earlier ones were recorded.

mod account;
mod latest;
mod ledger;
mod verdict;

pub(super) use verdict::{Plan, Text, Verdict};

use super::prepare::Prepared;
use super::scene::Scene;
use super::survey::Survey;
use crate::transcript::{Load, Message};
use ledger::Ledger;

pub(super) fn plan(survey: &Survey<'_>, media: &[Prepared<'_>], scene: Scene<'_>) -> Plan {
    let mut ledger = Ledger::new(survey, media, scene.budget);
    for entry in &survey.entries {
        if let Message::Assistant(_) = entry.message {
            fit_request(&mut ledger);
        }
        ledger.add_entry();
    }
    fit_request(&mut ledger);
    ledger.finish()
}

/// Brings the view within the budget, at a point where a request is made.
fn fit_request(ledger: &mut Ledger<'_>) {
    let budget = ledger.budget;
    if ledger.load().items > budget.images_in_view {
        while ledger.load().items > budget.images_after_eviction
            && ledger.evict_oldest_media(ledger.latest_turn())
        {}
    }
    while ledger.load().images > budget.room.images && ledger.evict_oldest_media(ledger.end()) {}
    if let Some((count, side)) = budget.many_image_rule {
        while ledger.load().images > count
            && ledger.shows_larger_than(side)
            && ledger.evict_oldest_media(ledger.end())
        {}
    }
    if ledger.fits() {
        return;
    }
    evict_old(ledger);
    if !ledger.fits() {
        latest::cut_to_fit(ledger);
    }
}

/// Takes out old media, then old results' text, then whole old turns, until the old fill half of their room.
///
/// The most recent turns are spared while that is enough, so that notes about the distant past
/// never crowd out what the model is working on.
fn evict_old(ledger: &mut Ledger<'_>) {
    let essential = ledger.essential_load();
    let room = ledger.budget.room;
    let allowance = if essential.fits(room) {
        (room - essential).share(1, 2)
    } else {
        // The latest turn has to be cut anyway, and a little more buys the model a memory of what it was doing.
        room.share(1, 8)
    };
    let goal = ledger.where_pressed(essential + allowance);
    let recent = ledger.start_of_last(ledger.where_pressed(allowance.share(1, 2)));

    for boundary in [recent, ledger.latest_turn()] {
        while !is_met(ledger, goal) && ledger.evict_oldest_media(boundary) {}
        while !is_met(ledger, goal) && ledger.evict_oldest_text(boundary) {}
        while !is_met(ledger, goal) && ledger.drop_oldest_turn(boundary) {}
    }
}

fn is_met(ledger: &Ledger<'_>, goal: Load) -> bool {
    ledger.load().fits(goal)
}
