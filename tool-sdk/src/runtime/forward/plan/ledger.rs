//! The account of what is in view during the replay, and the single steps by which something leaves.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::ops::Range;

use super::account::Account;
use super::verdict::{Plan, Text, Verdict};
use crate::content::AssetId;
use crate::runtime::forward::absence::Absence;
use crate::runtime::forward::budget::Budget;
use crate::runtime::forward::notes;
use crate::runtime::forward::prepare::{Prepared, Rendition};
use crate::runtime::forward::survey::Survey;
use crate::transcript::{Load, Message};

/// Entries, groups and media are named by their indexes in the survey.
pub(super) struct Ledger<'a> {
    survey: &'a Survey<'a>,
    media: &'a [Prepared<'a>],
    pub budget: &'a Budget,
    /// One for each group that has been added.
    accounts: Vec<Account>,
    /// One for each piece of media that has been added. A repeat is resolved only at the end.
    verdicts: Vec<Verdict>,
    /// Where each piece of media that is in view occurs. The first occurrence is the one shown.
    occurrences: HashMap<AssetId, VecDeque<usize>>,
    /// The same by their last occurrence, since a repeat counts as new: it must not point at what has just left.
    by_last_occurrence: BTreeMap<usize, AssetId>,
    /// How many entries have been added.
    end: usize,
    start: usize,
    kept: Vec<usize>,
    latest_reply: usize,
    latest_prompt: Option<usize>,
    /// Every group before this one has had its turn to lose its text.
    text_cursor: usize,
    has_departure_note: bool,
    load: Load,
}

/// Building the account.
impl<'a> Ledger<'a> {
    pub(super) fn new(
        survey: &'a Survey<'a>,
        media: &'a [Prepared<'a>],
        budget: &'a Budget,
    ) -> Self {
        let kept_before = survey
            .entries
            .iter()
            .take_while(|entry| entry.index < survey.start)
            .count();
        let has_first_prompt = matches!(survey.messages.first(), Some(Message::User(_)));
        let start = kept_before.max(usize::from(has_first_prompt));
        let mut ledger = Self {
            survey,
            media,
            budget,
            accounts: Vec::with_capacity(survey.groups.len()),
            verdicts: Vec::with_capacity(media.len()),
            occurrences: HashMap::new(),
            by_last_occurrence: BTreeMap::new(),
            end: 0,
            start,
            kept: (0..start).collect(),
            latest_reply: 0,
            latest_prompt: None,
            text_cursor: 0,
            has_departure_note: false,
            load: Load::default(),
        };
        if survey.start > kept_before {
            ledger.add_departure_note();
        }
        ledger
    }

    pub(super) fn add_entry(&mut self) {
        let entry = &self.survey.entries[self.end];
        match entry.message {
            Message::User(prompt) if prompt.is_reminder() => {}
            Message::User(_) => self.latest_prompt = Some(self.end),
            Message::Assistant(reply) => {
                self.latest_reply = self.end;
                self.load += entry.shortened.as_ref().unwrap_or(reply).load();
            }
            Message::Results(_) => {}
        }
        for group in &self.survey.groups[entry.groups.clone()] {
            let account = Account::open(group, self.budget);
            self.load += account.load();
            self.accounts.push(account);
            for index in group.media.clone() {
                self.add_media(index);
            }
        }
        self.end += 1;
    }

    fn add_media(&mut self, index: usize) {
        let Ok(rendition) = &self.media[index].form else {
            self.verdicts.push(Verdict::Absent);
            // The label of a file that was read is in the text.
            if !matches!(self.media[index].form, Err(Absence::Read(..))) {
                self.count_note(index);
            }
            return;
        };
        let occurrences = self.occurrences.entry(rendition.id).or_default();
        let previous = occurrences.back().copied();
        occurrences.push_back(index);
        self.by_last_occurrence.insert(index, rendition.id);
        if let Some(previous) = previous {
            self.by_last_occurrence.remove(&previous);
            self.verdicts.push(Verdict::RepeatOf(previous));
            self.count_note(index);
        } else {
            self.verdicts.push(Verdict::Shown);
            self.change(self.media[index].group, |account| {
                account.shown_media += rendition.load
            });
        }
    }

    fn count_note(&mut self, index: usize) {
        let load = notes::load(&self.media[index].note);
        self.change(self.media[index].group, |account| {
            account.notes += load;
            account.note_count += 1;
        });
    }

    fn change(&mut self, group: usize, change: impl FnOnce(&mut Account)) {
        let account = &mut self.accounts[group];
        self.load -= account.load();
        change(account);
        self.load += account.load();
    }

    fn add_departure_note(&mut self) {
        if !self.has_departure_note {
            self.has_departure_note = true;
            self.load += self.departure_note();
        }
    }

    fn departure_note(&self) -> Load {
        let summary = self
            .survey
            .summary
            .as_ref()
            .map(|summary| Load::of_text(&summary.text));
        notes::EARLIER_MESSAGES_LOAD + summary.unwrap_or_default()
    }

    pub(super) fn finish(mut self) -> Plan {
        for occurrences in self.occurrences.values() {
            for repeat in occurrences.iter().skip(1) {
                self.verdicts[*repeat] = Verdict::RepeatOf(occurrences[0]);
            }
        }
        Plan {
            media: self.verdicts,
            texts: self.accounts.iter().map(|account| account.text).collect(),
            kept: self.kept,
            start: self.start,
        }
    }
}

/// Reading the account.
impl Ledger<'_> {
    pub(super) fn load(&self) -> Load {
        self.load
    }

    pub(super) fn fits(&self) -> bool {
        self.load.fits(self.budget.room)
    }

    /// `limit` in the units where the view is past its room, and the room itself in the others.
    pub(super) fn where_pressed(&self, limit: Load) -> Load {
        let room = self.budget.room;
        Load::new(
            if self.load.tokens > room.tokens {
                limit.tokens
            } else {
                room.tokens
            },
            if self.load.bytes > room.bytes {
                limit.bytes
            } else {
                room.bytes
            },
        )
    }

    pub(super) fn end(&self) -> usize {
        self.end
    }

    /// The first entry that came after the last request.
    pub(super) fn latest_turn(&self) -> usize {
        self.latest_reply
    }

    pub(super) fn media_in_view(&self) -> usize {
        self.occurrences.len()
    }

    /// Whether a picture in view has a side of over `side` pixels.
    pub(super) fn shows_larger_than(&self, side: u32) -> bool {
        let shown = self
            .occurrences
            .values()
            .filter_map(|places| self.media[places[0]].form.as_ref().ok());
        let mut sizes = shown
            .flat_map(Rendition::pictures)
            .map(|picture| picture.sent.size);
        sizes.any(|(width, height)| width.max(height) > side)
    }

    /// Whether it is a whole conversation, rather than one batch for a framework that keeps the rest.
    pub(super) fn starts_with_prompt(&self) -> bool {
        matches!(self.survey.messages.first(), Some(Message::User(_)))
    }

    pub(super) fn is_in_view(&self, group: usize) -> bool {
        self.accounts[group].is_in_view
    }

    pub(super) fn text_length(&self, group: usize) -> usize {
        self.accounts[group].text_length
    }

    /// What the text of `groups` would take if each had at most `cap` bytes.
    pub(super) fn text_load(&self, groups: &[usize], cap: usize) -> Load {
        groups
            .iter()
            .map(|group| &self.accounts[*group])
            .map(|account| account.text_load(account.capped(cap)))
            .sum()
    }

    pub(super) fn latest_results(&self) -> Vec<usize> {
        let groups = self.first_group(self.latest_reply.max(self.start))..self.accounts.len();
        groups
            .filter(|group| self.survey.groups[*group].holder.result().is_some())
            .collect()
    }

    /// The groups of the first prompt, the latest, and any other of the latest turn.
    pub(super) fn essential_prompts(&self) -> Vec<usize> {
        let is_prompt =
            |entry: &usize| matches!(self.survey.entries[*entry].message, Message::User(_));
        self.essential_entries()
            .filter(is_prompt)
            .map(|entry| self.first_group(entry))
            .collect()
    }

    /// What remains when all that is old has left.
    pub(super) fn essential_load(&self) -> Load {
        let entries: Load = self
            .essential_entries()
            .map(|entry| self.entry_load(entry, Account::load_without_media))
            .sum();
        let latest_media = self
            .by_last_occurrence
            .range(self.first_media(self.latest_reply)..);
        entries
            + self.departure_note()
            + latest_media
                .map(|(_, id)| self.shown_load(self.occurrences[id][0]))
                .sum()
    }

    /// The latest reply and its results, without media and with at most `cap` bytes of each text.
    pub(super) fn bare_latest_turn(&self, cap: usize) -> Load {
        let bare = |account: &Account| account.wrapping + account.text_load(account.capped(cap));
        let is_prompt =
            |entry: &usize| matches!(self.survey.entries[*entry].message, Message::User(_));
        (self.latest_reply.max(self.start)..self.end)
            .filter(|entry| !is_prompt(entry))
            .map(|entry| self.entry_load(entry, bare))
            .sum()
    }

    /// The first of the old entries that together are the last `allowance` before the latest turn.
    pub(super) fn start_of_last(&self, allowance: Load) -> usize {
        let mut first = self.latest_reply;
        let mut load = Load::default();
        while first > self.start {
            load += self.entry_load(first - 1, Account::load);
            if !load.fits(allowance) {
                break;
            }
            first -= 1;
        }
        first
    }

    fn essential_entries(&self) -> impl Iterator<Item = usize> {
        let latest = self.latest_reply.max(self.start);
        let earlier = self
            .kept
            .iter()
            .copied()
            .filter(|entry| self.must_stay(*entry) && *entry < self.end);
        let between = self
            .latest_prompt
            .filter(|entry| (self.start..latest).contains(entry));
        earlier.chain(between).chain(latest..self.end)
    }

    fn must_stay(&self, entry: usize) -> bool {
        let is_first_prompt = self.survey.entries[entry].index == 0
            && matches!(self.survey.messages[0], Message::User(_));
        is_first_prompt || self.latest_prompt == Some(entry)
    }

    fn entry_load(&self, entry: usize, of_group: impl Fn(&Account) -> Load) -> Load {
        let entry = &self.survey.entries[entry];
        match entry.message {
            Message::Assistant(reply) => entry.shortened.as_ref().unwrap_or(reply).load(),
            Message::User(_) | Message::Results(_) => self.accounts[entry.groups.clone()]
                .iter()
                .map(of_group)
                .sum(),
        }
    }

    fn shown_load(&self, index: usize) -> Load {
        self.media[index]
            .form
            .as_ref()
            .map(|rendition| rendition.load)
            .unwrap_or_default()
    }

    fn first_group(&self, entry: usize) -> usize {
        self.survey
            .entries
            .get(entry)
            .map_or(self.survey.groups.len(), |entry| entry.groups.start)
    }

    fn first_media(&self, entry: usize) -> usize {
        self.survey
            .groups
            .get(self.first_group(entry))
            .map_or(self.media.len(), |group| group.media.start)
    }
}

/// Taking things out. A step that returns a `bool` takes from before the entry `boundary`, and says whether it found anything.
impl Ledger<'_> {
    pub(super) fn evict_oldest_media(&mut self, boundary: usize) -> bool {
        let Some((&last, &id)) = self.by_last_occurrence.first_key_value() else {
            return false;
        };
        if last >= self.first_media(boundary) {
            return false;
        }
        self.by_last_occurrence.remove(&last);
        for index in self.occurrences.remove(&id).unwrap_or_default() {
            if self.verdicts[index] == Verdict::Shown {
                let load = self.shown_load(index);
                self.change(self.media[index].group, |account| {
                    account.shown_media -= load
                });
                self.count_note(index);
            }
            self.verdicts[index] = Verdict::Evicted;
        }
        true
    }

    pub(super) fn evict_oldest_text(&mut self, boundary: usize) -> bool {
        let first = self.text_cursor.max(self.first_group(self.start));
        for group in first..self.first_group(boundary) {
            self.text_cursor = group + 1;
            let account = &self.accounts[group];
            let is_worth_it = !account
                .text_load(account.text)
                .fits(notes::TEXT_NOTE_LOAD.share(2, 1));
            if is_worth_it && self.survey.groups[group].holder.result().is_some() {
                self.change(group, |account| account.text = Text::Evicted);
                return true;
            }
        }
        false
    }

    pub(super) fn cap_text(&mut self, group: usize, bytes: usize) {
        self.change(group, |account| account.text = account.capped(bytes));
    }

    /// Takes out one prompt, or one reply with its results.
    pub(super) fn drop_oldest_turn(&mut self, boundary: usize) -> bool {
        let is_results =
            |entry: &usize| matches!(self.survey.entries[*entry].message, Message::Results(_));
        let next_turn = (self.start + 1..self.end)
            .find(|entry| !is_results(entry))
            .unwrap_or(self.end);
        if self.start >= self.end || next_turn > boundary {
            return false;
        }
        self.drop_entries(self.start..next_turn);
        true
    }

    pub(super) fn drop_latest_turn(&mut self) {
        let latest = self.latest_reply;
        while self.start <= latest && self.drop_oldest_turn(self.end) {}
    }

    fn drop_entries(&mut self, entries: Range<usize>) {
        self.start = entries.end;
        // A prompt that stayed for being the latest goes too, once there is a later one.
        let candidates: Vec<usize> = self.kept.drain(..).chain(entries).collect();
        for entry in candidates {
            if self.must_stay(entry) {
                self.kept.push(entry);
            } else {
                self.drop_entry(entry);
            }
        }
    }

    fn drop_entry(&mut self, entry: usize) {
        self.add_departure_note();
        for group in self.survey.entries[entry].groups.clone() {
            for index in self.survey.groups[group].media.clone() {
                self.withdraw(index);
            }
            self.accounts[group].is_in_view = false;
        }
        self.load -= self.entry_load(entry, Account::load);
    }

    /// Takes one occurrence away. If it was the one shown, the next is shown in its place.
    fn withdraw(&mut self, index: usize) {
        let verdict = std::mem::replace(&mut self.verdicts[index], Verdict::Departed);
        let Ok(rendition) = &self.media[index].form else {
            return;
        };
        let Some(occurrences) = self.occurrences.get_mut(&rendition.id) else {
            return;
        };
        let Ok(place) = occurrences.binary_search(&index) else {
            return;
        };
        occurrences.remove(place);
        self.by_last_occurrence.remove(&index);
        let (Some(&first), Some(&last)) = (occurrences.front(), occurrences.back()) else {
            self.occurrences.remove(&rendition.id);
            return;
        };
        self.by_last_occurrence.insert(last, rendition.id);
        if verdict == Verdict::Shown {
            self.verdicts[first] = Verdict::Shown;
            let note = notes::load(&self.media[first].note);
            let load = self.shown_load(first);
            self.change(self.media[first].group, |account| {
                account.notes -= note;
                account.note_count -= 1;
                account.shown_media += load;
            });
        }
    }
}
