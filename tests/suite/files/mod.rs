//! Everyday files: text, office files, e-mail and archives, for the model, for tools and for the caller.

mod bad;
mod containers;
mod converting;
mod office;
mod passing;
mod plainness;
mod public;
mod scans;
mod sheets;
mod text;

use serde_json::Value;
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{Agent, AgentBuilder, File, Image, ModelRequest, Part, Prompt, Run, ToolResponse};

use crate::support::{native, results_in, short, text_in};

/// A finished run, and what its model got.
struct Talk {
    run: Run,
    requests: Vec<ModelRequest>,
}

impl Talk {
    /// A prompt with `part`, after which the model makes these `calls`, one in each turn.
    async fn with(
        part: impl Into<Part>,
        calls: &[(&str, Value)],
        build: impl FnOnce(AgentBuilder) -> AgentBuilder,
    ) -> Self {
        let script = ScriptedModel::new().with_capabilities(native());
        let model = calls
            .iter()
            .fold(script, |model, (tool, arguments)| {
                model.call(tool, arguments.clone())
            })
            .say("Done.");
        let agent = build(Agent::builder(model.clone())).build().unwrap();
        let run = agent.run(Prompt::from("Look.").with(part)).await.unwrap();
        Self {
            run,
            requests: model.requests(),
        }
    }

    async fn about(part: impl Into<Part>) -> Self {
        Self::with(part, &[], |agent| agent).await
    }

    /// The model recalls `file` with each of these `selections`.
    async fn recalling(file: &File, selections: &[Value]) -> Self {
        let call = |selection: &Value| {
            let mut arguments = selection.clone();
            arguments["id"] = short(file.data()).into();
            ("recall", arguments)
        };
        Self::with(
            file.clone(),
            &selections.iter().map(call).collect::<Vec<_>>(),
            |agent| agent,
        )
        .await
    }

    /// The text of the first request.
    fn text(&self) -> String {
        text_in(self.requests[0].messages())
    }

    fn images(&self) -> Vec<Image> {
        self.requests[0].images()
    }

    /// The result of the call at `index`, as the model first got it.
    fn result(&self, index: usize) -> ToolResponse {
        results_in(self.requests[index + 1].messages())[index]
            .response()
            .clone()
    }
}

/// Line N is `N,Customer N,7N`.
fn table(lines: usize) -> File {
    let text: String = (1..=lines)
        .map(|n| format!("{n},Customer {n},{}\n", 7 * n))
        .collect();
    File::from_bytes("orders.csv", text)
}

/// The number after the first `words` in `text`.
fn number_after(text: &str, words: &str) -> usize {
    let rest = text
        .split_once(words)
        .unwrap_or_else(|| panic!("no {words:?} in {text}"))
        .1;
    rest.split(|c: char| !c.is_ascii_digit())
        .next()
        .unwrap()
        .parse()
        .unwrap()
}
