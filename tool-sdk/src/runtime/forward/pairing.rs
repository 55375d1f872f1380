//! Puts a view in an order that every provider takes, whatever was done to the history.

use std::collections::{HashSet, VecDeque};

use super::notes;
use crate::content::Part;
use crate::model::{Capabilities, Placement};
use crate::transcript::{Message, Prompt, Reply, ToolResult};

/// Answers each call once, in order and at once; then moves images to where `model` takes them.
pub(super) fn arrange(messages: Vec<Message>, model: &Capabilities) -> Vec<Message> {
    let mut view = View {
        messages: Vec::with_capacity(messages.len()),
        model,
    };
    let mut used_ids = HashSet::new();
    let mut messages = messages.into_iter().peekable();
    while let Some(message) = messages.next() {
        let mut results = VecDeque::new();
        let reply = match message {
            Message::User(prompt) => {
                view.push_user(prompt);
                continue;
            }
            Message::Assistant(reply) => Some(reply),
            Message::Results(strays) => {
                results = strays.into();
                None
            }
        };
        while let Some(Message::Results(more)) =
            messages.next_if(|next| matches!(next, Message::Results(_)))
        {
            results.extend(more);
        }
        if let Some(reply) = reply {
            view.push_turn(reply, &mut results, &mut used_ids);
        }
        // What answers no call is still content, so it goes as a user's message.
        if !results.is_empty() {
            let labelled = |result: &ToolResult| {
                [
                    &[notes::origin(result.name(), result.call_id()).into()],
                    result.response().parts(),
                ]
                .concat()
            };
            view.push_user(results.iter().flat_map(labelled).collect());
        }
    }
    view.messages
}

struct View<'a> {
    messages: Vec<Message>,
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

    fn push_turn(
        &mut self,
        mut reply: Reply,
        results: &mut VecDeque<ToolResult>,
        used_ids: &mut HashSet<String>,
    ) {
        if self.messages.is_empty() {
            self.push_user(notes::EMPTY_PROMPT.into());
        }
        if reply.is_blank() {
            reply = Reply::default().with_text(notes::EMPTY_REPLY);
        }
        let mut answers: Vec<ToolResult> = Vec::new();
        let mut is_renamed = false;
        for call in reply.each_call() {
            let found = results
                .iter()
                .position(|result| result.call_id() == call.id())
                .and_then(|at| results.remove(at));
            let mut answer = found.unwrap_or_else(|| ToolResult::interrupted(call));
            if call.id().is_empty()
                || !used_ids.insert(call.id().to_owned())
                || answer.name() != call.name()
            {
                let mut renamed = call.clone();
                renamed.set_id(
                    (used_ids.len()..)
                        .map(|n| format!("call_{n}"))
                        .find(|id| !used_ids.contains(id))
                        .unwrap_or_default(),
                );
                used_ids.insert(renamed.id().to_owned());
                answer =
                    ToolResult::with_status(&renamed, answer.status(), answer.response().clone());
                is_renamed = true;
            }
            answers.push(answer);
        }
        if is_renamed {
            reply
                .calls_mut()
                .zip(&answers)
                .for_each(|(call, answer)| call.set_id(answer.call_id().to_owned()));
        }
        self.messages.push(reply.into());

        let moved: Vec<Part> = answers
            .iter_mut()
            .flat_map(|answer| self.take_misplaced(answer))
            .collect();
        if !answers.is_empty() {
            self.messages.push(answers.into());
        }
        if !moved.is_empty() {
            self.push_user(moved.into_iter().collect());
        }
    }

    /// Takes out the images that cannot stay in `result`, with their labels.
    fn take_misplaced(&self, result: &mut ToolResult) -> Vec<Part> {
        let may_stay = match self.model.placement() {
            Placement::InResult => true,
            Placement::InResultUnlessError => !result.is_error(),
            Placement::AfterResults => false,
        };
        if may_stay
            || result
                .response()
                .parts()
                .iter()
                .all(|part| part.image_data().is_none())
        {
            return Vec::new();
        }
        let mut moved = vec![notes::origin(result.name(), result.call_id()).into()];
        let parts = result.response_mut().parts_mut();
        for part in std::mem::take(parts) {
            if part.image_data().is_none() {
                parts.push(part);
                continue;
            }
            moved.extend(parts.pop_if(|label| label.text().is_some_and(notes::is_label)));
            moved.push(part);
            parts.push(notes::MOVED.into());
        }
        moved
    }
}
