//! The third stage: what stays in the view. It knows only sizes, so it serves media of any kind.
//!
//! The conversation is replayed request by request. Nothing leaves until a limit is passed, and
//! then enough leaves to make room for many turns. So between evictions each view extends the one
//! before, and a view is the same whether or not the earlier ones were recorded.

mod account;
mod latest;
mod ledger;

use super::Setting;
use super::prepare::Prepared;
use super::survey::Survey;
use crate::transcript::{Load, Message};
use ledger::Ledger;

pub(super) struct Plan {
    /// For each piece of media.
    pub media: Vec<Verdict>,
    /// For each prompt and result.
    pub texts: Vec<Text>,
    /// The entries before `start` that stay: the first prompt and the latest.
    pub kept: Vec<usize>,
    /// The entry from which on every one is in view.
    pub start: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verdict {
    Shown,
    /// The media with this index is the same, and is shown.
    RepeatOf(usize),
    Evicted,
    /// It was left out before the budget came to it.
    Absent,
    /// It left with its whole message.
    Departed,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Text {
    Whole,
    /// Cut to the limit on one result's text, which is this many bytes.
    Limited(usize),
    /// Cut to this many bytes to fit the request.
    Squeezed(usize),
    Evicted,
}

impl Plan {
    /// The index of the message from which on every one is in view.
    pub(super) fn start_index(&self, survey: &Survey<'_>) -> usize {
        survey
            .entries
            .get(self.start)
            .map_or(survey.messages.len(), |entry| entry.index)
    }

    /// How many messages are not in view.
    pub(super) fn departed_count(&self, survey: &Survey<'_>) -> usize {
        self.start_index(survey) - self.kept.len()
    }

    pub(super) fn entries_in_view(&self, survey: &Survey<'_>) -> impl Iterator<Item = usize> {
        self.kept
            .iter()
            .copied()
            .chain(self.start..survey.entries.len())
    }
}

pub(super) fn plan(survey: &Survey<'_>, media: &[Prepared<'_>], setting: Setting<'_>) -> Plan {
    let mut ledger = Ledger::new(survey, media, setting.budget);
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
