//! A conversation as one HTML page.

mod file;
mod html;
mod picture;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::assets::{AssetStore, MemoryStore, StoreAccess};
use crate::content::{Audience, Content, Kind, Outcome};
use crate::error::{Error, ErrorKind};
use crate::files;
use crate::run::Limits;
use crate::sync::blocking;
use crate::text::without_payloads;
use crate::transcript::{
    self, Holder, Located, Marks, Message, Piece, Reply, StopReason, Summary, ToolCall, ToolResult,
    Transcript, Usage,
};
use html::Html;

/// Writes a conversation as one HTML page: turns, calls, delegated runs, and each image as its
/// tool returned it beside what the model got.
///
/// The page needs no network and has no script, and nothing in the conversation can become markup.
/// It shows everything, parts for the model only included, so treat it as you would the transcript.
///
/// ```
/// use tool_sdk::{Prompt, Report, Transcript};
///
/// # #[tokio::main] async fn main() {
/// let transcript = Transcript::from_iter([Prompt::from("<b>Hello</b>")]); // or `run.transcript()`
/// let page = Report::new(&transcript).with_title("First run").to_html().await;
/// assert!(page.contains("&lt;b&gt;Hello"));
/// # }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Report<'a> {
    transcript: &'a Transcript,
    title: String,
    store: Arc<dyn AssetStore>,
}

impl<'a> Report<'a> {
    /// A report of a run's transcript, or of one that was loaded.
    pub fn new(transcript: &'a Transcript) -> Self {
        Self {
            transcript,
            title: "Agent run".to_owned(),
            store: Arc::new(MemoryStore::new(0)),
        }
    }

    /// Sets the heading.
    pub fn with_title(self, title: impl Into<String>) -> Self {
        Self {
            title: title.into(),
            ..self
        }
    }

    /// Says where to find evicted images, if the run kept them in a folder or in S3.
    pub fn with_assets(self, store: impl AssetStore + 'static) -> Self {
        Self {
            store: Arc::new(store),
            ..self
        }
    }

    /// The page.
    pub async fn to_html(&self) -> String {
        let mut page = Html::default();
        page.markup(concat!(
            "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">",
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; img-src data:; media-src data:; style-src 'unsafe-inline'\">",
            "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\"><style>\n",
            include_str!("style.css"),
            "</style>"
        ));
        page.wrap("<title>", &self.title, "</title></head>\n<body><main>")
            .wrap("<h1>", &self.title, "</h1>");
        page.wrap("<p class=\"quiet\">", &totals(self.transcript), "</p>\n");
        let never_cancelled = CancellationToken::new();
        let timeout = Limits::default().store_timeout();
        let writer = PageWriter {
            store: StoreAccess::new(&*self.store, timeout, &never_cancelled),
        };
        writer.conversation(self.transcript, &mut page).await;
        page.markup("</main></body></html>\n");
        page.finish()
    }

    /// Writes the page to `path`, replacing any file there.
    pub async fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let (path, page) = (path.as_ref().to_owned(), self.to_html().await);
        let failed = |path: &Path, error| {
            Error::new(
                ErrorKind::Io,
                format!("cannot write the report to {}: {error}", path.display()),
            )
        };
        blocking(move || {
            files::save(&path, |file| file.write_all(page.as_bytes()))
                .map_err(|error| failed(&path, error))
        })
        .await
    }
}

/// Writes the messages of one page.
struct PageWriter<'a> {
    store: StoreAccess<'a>,
}

impl PageWriter<'_> {
    fn conversation<'b>(
        &'b self,
        transcript: &'b Transcript,
        page: &'b mut Html,
    ) -> BoxFuture<'b, ()> {
        Box::pin(async move {
            let (mut turn, mut calls) = (0, Vec::new());
            let marks = transcript.marks();
            for (index, message) in transcript.iter().enumerate() {
                if marks.starts.contains_key(&index) {
                    let summary = transcript
                        .summaries()
                        .iter()
                        .rfind(|summary| summary.covers <= index);
                    write_view_start(summary, page);
                }
                match message {
                    Message::User(_) => {
                        page.markup("<section class=\"user\"><h2>User</h2>");
                        for holder in transcript.holders_at(index) {
                            self.parts(holder, marks, page).await;
                        }
                        page.markup("</section>\n");
                    }
                    Message::Assistant(reply) => {
                        turn += 1;
                        calls = reply.calls();
                        write_reply(reply, turn, page);
                    }
                    Message::Results(results) => {
                        for (result, holder) in results.iter().zip(transcript.holders_at(index)) {
                            let call = calls
                                .iter()
                                .position(|call| call.id() == result.call_id())
                                .map(|at| calls.remove(at));
                            self.call(call.as_ref(), result, page).await;
                            self.parts(holder, marks, page).await;
                            page.markup("</section>\n");
                        }
                    }
                }
            }
        })
    }

    /// Opens the section of a call, and writes all that comes before the parts of its result.
    async fn call(&self, call: Option<&ToolCall>, result: &ToolResult, page: &mut Html) {
        page.markup("<section class=\"call\"><h2>")
            .wrap("<code>", result.name(), "</code> ");
        page.badge(
            &result.status().as_str().replace('_', " "),
            result.is_error(),
        );
        page.wrap(
            " <span class=\"quiet\">",
            &format!("{:.1?} · {}", result.duration(), result.call_id()),
            "</span></h2>",
        );
        if let Some(arguments) = call
            .map(ToolCall::arguments)
            .filter(|arguments| *arguments != "{}")
        {
            let indented = serde_json::from_str::<Value>(arguments)
                .ok()
                .filter(|_| arguments.len() > 100)
                .map(|value| format!("{value:#}"));
            page.wrap(
                "<pre class=\"arguments\">",
                &without_payloads(indented.as_deref().unwrap_or(arguments)),
                "</pre>",
            );
        }
        if let Some(delegated) = result.delegated() {
            page.wrap(
                "<details open class=\"delegated\"><summary>Delegated run: ",
                &totals(delegated),
                "</summary>",
            );
            self.conversation(delegated, page).await;
            page.markup("</details>");
        }
    }

    async fn parts(&self, holder: Holder<'_>, marks: &Marks, page: &mut Html) {
        if let Some(cut) = marks
            .texts
            .get(&holder.place)
            .and_then(|mark| mark.cut.as_ref())
        {
            page.markup("<p>").badge(Outcome::Cut.as_str(), true).wrap(
                " For the model, ",
                cut,
                ".</p>",
            );
        }
        for Located { position, part, .. } in holder.located().collect::<Vec<_>>() {
            match part.audience() {
                Audience::Both => &mut *page,
                Audience::Model if position.part >= holder.own_parts().len() => {
                    page.markup("<p class=\"quiet\">Made for the model from a part above:</p>")
                }
                Audience::Model => page.markup("<p class=\"quiet\">For the model only:</p>"),
                Audience::Caller => page.markup("<p class=\"quiet\">For the caller only:</p>"),
            };
            if let Some(media) = part.media() {
                match part.kind() {
                    Kind::Image => {
                        picture::write(part, media, marks.file(position), &self.store, page).await
                    }
                    _ => file::write(part, media, marks.file(position), &self.store, page).await,
                }
                continue;
            }
            page.wrap("<pre>", &part.content().to_string(), "</pre>");
            if let Content::Resource(resource) = part.content()
                && let Some(text) = resource.text()
            {
                page.wrap("<pre>", &without_payloads(text), "</pre>");
            }
        }
    }
}

fn write_view_start(summary: Option<&Summary>, page: &mut Html) {
    page.markup("<section><p>").badge("evicted later", true);
    page.markup(
        " To keep within the budget, the model later got only prompts from above this point.</p>",
    );
    if let Some(summary) = summary {
        page.wrap(
            "<details><summary>The summary that it got instead</summary><pre>",
            &summary.text,
            "</pre></details>",
        );
    }
    page.markup("</section>\n");
}

fn write_reply(reply: &Reply, turn: usize, page: &mut Html) {
    let facts = [
        Some(reply.model().to_owned()).filter(|model| !model.is_empty()),
        tokens(reply.usage()),
    ];
    page.wrap("<section class=\"model\"><h2>Turn ", &turn.to_string(), " ");
    if reply.stop_reason() == StopReason::Length {
        page.badge("cut off by the token limit", true);
    }
    page.wrap(
        " <span class=\"quiet\">",
        &facts
            .into_iter()
            .flatten()
            .collect::<Vec<String>>()
            .join(" · "),
        "</span></h2>",
    );
    for item in reply.items() {
        match &item.piece {
            Piece::Text(text) | Piece::Reasoning(text) if text.trim().is_empty() => continue,
            Piece::Text(text) => page.wrap("<pre>", &without_payloads(text), "</pre>"),
            Piece::Reasoning(text) => page.wrap(
                "<details><summary>Reasoning</summary><pre>",
                &without_payloads(text),
                "</pre></details>",
            ),
            Piece::Media(part) => match part.image() {
                Some(image) => page
                    .markup("<div class=\"frame\">")
                    .image(&image)
                    .markup("</div>"),
                None => page.wrap("<pre>", &part.content().to_string(), "</pre>"),
            },
            Piece::Call(call) => page.wrap(
                "<p class=\"quiet\">Calls <code>",
                call.name(),
                "</code></p>",
            ),
        };
    }
    page.markup("</section>\n");
}

fn tokens(usage: Usage) -> Option<String> {
    (usage != Usage::default()).then(|| {
        format!(
            "{} tokens in, {} out",
            usage.input_tokens(),
            usage.output_tokens()
        )
    })
}

fn totals(messages: &[Message]) -> String {
    let (mut turns, mut calls, mut usage) = (0, 0, Usage::default());
    for message in messages {
        if let Message::Assistant(reply) = message {
            turns += 1;
            calls += reply.each_call().count();
            usage += reply.usage();
        }
    }
    let media = || transcript::parts(messages).filter(|at| at.part.is_media());
    let images = media().filter(|at| at.part.kind() == Kind::Image).count();
    let files = Some(media().count() - images)
        .filter(|files| *files > 0)
        .map(|files| (files, "file"));
    [(turns, "turn"), (calls, "call"), (images, "image")]
        .into_iter()
        .chain(files)
        .map(|(count, noun)| format!("{count} {noun}{}", if count == 1 { "" } else { "s" }))
        .chain(tokens(usage))
        .collect::<Vec<String>>()
        .join(" · ")
}

impl fmt::Debug for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Report")
            .field("title", &self.title)
            .finish_non_exhaustive()
    }
}
