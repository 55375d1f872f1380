//! Puts a view in an order that every provider takes, whatever was done to the history.

use std::collections::{HashMap, HashSet, VecDeque};

use super::notes;
use crate::content::Part;
use crate::model::Capabilities;
use crate::transcript::{Message, Place, Prompt, Reply, ToolResult};

/// A message whose content is final, but not yet its place.
pub(super) enum Unplaced {
    User(Prompt),
    Assistant(Reply),
    Results(Vec<PairedResult>),
}

pub(super) struct PairedResult {
    /// `None` for one that stands in for a missing result.
    pub place: Option<Place>,
    pub result: ToolResult,
    /// The pictures that cannot stay in the result, with their labels.
    pub moved: Vec<Part>,
}

/// The results that a view has under another call's id, or under none and in a user's message.
pub(super) type Displaced = HashMap<Place, Option<String>>;

/// Answers each call once, in order and at once. Moved pictures follow the whole batch.
pub(super) fn arrange(steps: Vec<Unplaced>, model: &Capabilities) -> (Vec<Message>, Displaced) {
    let mut view = View {
        messages: Vec::with_capacity(steps.len()),
        used_ids: HashSet::new(),
        displaced: HashMap::new(),
        model,
    };
    let mut steps = steps.into_iter().peekable();
    while let Some(step) = steps.next() {
        let mut answers = VecDeque::new();
        let reply = match step {
            Unplaced::User(prompt) => {
                view.push_user(prompt);
                continue;
            }
            Unplaced::Assistant(reply) => Some(reply),
            Unplaced::Results(strays) => {
                answers = strays.into();
                None
            }
        };
        while let Some(Unplaced::Results(more)) =
            steps.next_if(|next| matches!(next, Unplaced::Results(_)))
        {
            answers.extend(more);
        }
        if let Some(reply) = reply {
            view.push_turn(reply, &mut answers);
        }
        // What answers no call is still content, so it goes as a user's message.
        let mut strays = Vec::new();
        for PairedResult {
            place,
            result,
            moved,
        } in answers
        {
            view.displaced.extend(place.map(|place| (place, None)));
            strays.push(notes::origin(result.name(), result.call_id()).into());
            strays.extend_from_slice(result.response().parts());
            strays.extend(moved);
        }
        view.push_from_tools(strays);
    }
    (view.messages, view.displaced)
}

struct View<'a> {
    messages: Vec<Message>,
    used_ids: HashSet<String>,
    displaced: Displaced,
    model: &'a Capabilities,
}

impl View<'_> {
    fn push_user(&mut self, prompt: Prompt) {
        if self.model.needs_turn_after_results()
            && matches!(self.messages.last(), Some(Message::Results(_)))
        {
            self.messages
                .push(Reply::default().with_text(notes::BRIDGE).into());
        }
        self.messages.push(prompt.into());
    }

    fn push_from_tools(&mut self, parts: Vec<Part>) {
        if !parts.is_empty() {
            self.push_user(Prompt::carrying_results(parts));
        }
    }

    /// Takes the answers to `reply` out of `answers`.
    fn push_turn(&mut self, mut reply: Reply, answers: &mut VecDeque<PairedResult>) {
        if self.messages.is_empty() {
            self.push_user(notes::EMPTY_PROMPT.into());
        }
        if reply.is_blank() {
            reply = Reply::default().with_text(notes::EMPTY_REPLY);
        }
        let mut results: Vec<ToolResult> = Vec::new();
        let mut moved: Vec<Part> = Vec::new();
        let mut is_renamed = false;
        for call in reply.each_call() {
            let place = answers
                .iter()
                .position(|answer| answer.result.call_id() == call.id());
            let mut answer = place
                .and_then(|place| answers.remove(place))
                .unwrap_or_else(|| PairedResult {
                    place: None,
                    result: ToolResult::interrupted(call),
                    moved: Vec::new(),
                });
            let is_id_usable = !call.id().is_empty() && self.used_ids.insert(call.id().to_owned());
            let origin = answer.result.name().to_owned();
            // The result of `call_tool` has the real tool's name.
            if !is_id_usable || origin != call.name() {
                let mut renamed = call.clone();
                if !is_id_usable {
                    renamed.set_id(self.unused_id());
                    is_renamed = true;
                    self.displaced.extend(
                        answer
                            .place
                            .map(|place| (place, Some(renamed.id().to_owned()))),
                    );
                }
                answer.result = ToolResult::from_status(
                    &renamed,
                    answer.result.status(),
                    answer.result.response().clone(),
                );
            }
            if !answer.moved.is_empty() {
                moved.push(notes::origin(&origin, answer.result.call_id()).into());
                moved.append(&mut answer.moved);
            }
            results.push(answer.result);
        }
        if is_renamed {
            for (call, result) in reply.calls_mut().zip(&results) {
                call.set_id(result.call_id().to_owned());
            }
        }
        self.messages.push(reply.into());
        if !results.is_empty() {
            self.messages.push(results.into());
        }
        self.push_from_tools(moved);
    }

    fn unused_id(&mut self) -> String {
        let mut number = self.used_ids.len();
        while !self.used_ids.insert(format!("call_{number}")) {
            number += 1;
        }
        format!("call_{number}")
    }
}
