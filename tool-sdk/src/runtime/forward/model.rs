//! Builds the model's view of a conversation.

use super::fate::{Fate, Judge};
use super::text::{self, Cutter};
use super::{Delivery, Forwarded, notes, pairing};
use crate::content::{Audience, Outcome, Part, Seen, WeakBlob};
use crate::model::Capabilities;
use crate::run::RunContext;
use crate::runtime::stock::Settings;
use crate::text::Size;
use crate::transcript::{Message, Position, ToolResult};

pub(in crate::runtime) async fn to_model(
    settings: &Settings,
    messages: &[Message],
    model: &Capabilities,
    cx: &RunContext,
) -> Forwarded {
    let judge = Judge {
        settings,
        model,
        cx,
    };
    let mut builder = Builder {
        judge,
        fates: judge.judge(messages).await.into_iter(),
        deliveries: Vec::new(),
    };
    let mut view = Vec::with_capacity(messages.len());
    for (index, message) in messages.iter().enumerate() {
        view.push(match message {
            Message::User(prompt) if !is_plain(prompt.parts()) => Message::User(or_note(
                builder.rewrite(prompt.parts(), None),
                notes::EMPTY_PROMPT,
            )),
            Message::Results(results) => {
                let mut rewritten = Vec::with_capacity(results.len());
                for (number, result) in results.iter().enumerate() {
                    rewritten.push(
                        builder
                            .result(
                                result,
                                Position {
                                    message: index,
                                    result: number,
                                    part: 0,
                                },
                            )
                            .await,
                    );
                }
                Message::Results(rewritten)
            }
            unchanged => unchanged.clone(),
        });
    }
    Forwarded::from_messages(pairing::arrange(view, model)).with_deliveries(builder.deliveries)
}

struct Builder<'a> {
    judge: Judge<'a>,
    /// In the order that the images come in.
    fates: std::vec::IntoIter<Fate>,
    deliveries: Vec<Delivery>,
}

impl Builder<'_> {
    async fn result(&mut self, result: &ToolResult, position: Position) -> ToolResult {
        let Judge { settings, cx, .. } = self.judge;
        result
            .assets()
            .iter()
            .for_each(|id| cx.know(*id, WeakBlob::default()));
        let original = result.response().parts();
        let mut cutter = Cutter::new(
            result,
            settings.limits.max_text_bytes(),
            settings.has_recall,
        );
        if cutter.is_none() && is_plain(original) {
            return result.clone();
        }

        let mut parts = self.rewrite(original, cutter.as_mut());
        parts.extend(
            result
                .response()
                .structured_as_text()
                .and_then(|text| shortened(&text, cutter.as_mut())),
        );
        if let Some(Cutter { whole, gap, .. }) = cutter {
            cx.know(whole.id(), whole.downgrade());
            self.judge.keep(whole, None).await;
            // The first text carries the record of the cut.
            let index = original
                .iter()
                .position(|part| text::of(part).is_some())
                .unwrap_or(original.len());
            let reason = format!(
                "bytes {} to {} of this result's text are left out",
                gap.start, gap.end
            );
            let mut delivery = Delivery::new(
                Position {
                    part: index,
                    ..position
                },
                Some(result),
                Outcome::Cut,
                &reason,
            );
            (delivery.id, delivery.summary) =
                (Some(whole.id()), format!("text, {}", Size(whole.len())));
            if original.get(index).is_some_and(|part| part.trace.is_none()) {
                delivery.record = Some(Seen {
                    outcome: Outcome::Cut,
                    reason,
                    tokens: 0,
                    target: None,
                });
            }
            self.deliveries.push(delivery);
        }
        let mut rewritten = result.clone();
        *rewritten.response_mut() = or_note(
            parts,
            match result.is_error() {
                _ if original
                    .iter()
                    .any(|part| part.audience() == Audience::Caller) =>
                {
                    notes::ALL_FOR_CALLER
                }
                true => notes::EMPTY_ERROR,
                false => notes::EMPTY_RESULT,
            },
        );
        rewritten
    }

    fn rewrite(&mut self, parts: &[Part], mut cutter: Option<&mut Cutter<'_>>) -> Vec<Part> {
        let mut rewritten = Vec::with_capacity(parts.len());
        for part in parts {
            if let Some(fate) = part.is_or_was_image().then(|| self.fates.next()).flatten() {
                rewritten.extend(fate.parts);
                self.deliveries.push(fate.delivery);
            } else {
                rewritten.extend(
                    text::of(part).and_then(|text| shortened(&text, cutter.as_deref_mut())),
                );
            }
        }
        rewritten
    }
}

fn shortened(text: &str, cutter: Option<&mut Cutter<'_>>) -> Option<Part> {
    let text = cutter.map_or_else(|| text.to_owned(), |cutter| cutter.next(text));
    (!text.trim().is_empty()).then(|| text.into())
}

fn is_plain(parts: &[Part]) -> bool {
    !parts.is_empty() && parts.iter().all(text::is_plain)
}

/// Providers refuse empty content.
fn or_note<T: FromIterator<Part>>(mut parts: Vec<Part>, note: &str) -> T {
    if parts.is_empty() {
        parts.push(note.into());
    }
    parts.into_iter().collect()
}
