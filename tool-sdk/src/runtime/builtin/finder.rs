//! The two tools through which a model reaches tools that no request declares.

use std::sync::{Arc, LazyLock};

use serde_json::{Value, json};

use super::ranking::Index;
use crate::content::ToolError;
use crate::run::BatchCall;
use crate::schema::ToolDefinition;
use crate::sync::blocking;
use crate::tool::{Tool, tool_fn};

const FIND: &str = "find_tools";
pub(in crate::runtime) const CALL: &str = "call_tool";
pub(in crate::runtime) const NAMES: [&str; 2] = [FIND, CALL];
const MOST_FOUND: usize = 5;

/// Their definitions say nothing of what is `searchable`, since any change to a request's tools voids the prompt cache.
pub(in crate::runtime) fn tools(searchable: Vec<ToolDefinition>) -> [Arc<dyn Tool>; 2] {
    let index = Arc::new(LazyLock::new(move || Index::new(searchable)));
    let query = json!({"type": "string", "maxLength": 1000, "description": "Words for what you want to do, or the names of tools."});
    let find = ToolDefinition::new(
        FIND,
        "Searches many more tools than are listed here, and gives the best matches with their parameters. Search before you say that something cannot be done.",
        json!({"type": "object", "properties": {"query": query}, "required": ["query"], "additionalProperties": false}),
    );
    let find = tool_fn(
        find.with_read_only(true).with_open_world(false),
        move |arguments, cx| {
            let index = index.clone();
            blocking(move || {
                let query = arguments["query"].as_str().unwrap_or_default();
                let is_allowed = |tool: &&ToolDefinition| cx.run().allows_tool(tool);
                let mut found = index.named(query);
                found.retain(is_allowed);
                let is_new =
                    |tool: &&ToolDefinition| found.iter().all(|named| named.name() != tool.name());
                let ranked = index.rank(query).filter(is_new).filter(is_allowed);
                let others: Vec<&ToolDefinition> = ranked
                    .take(MOST_FOUND.saturating_sub(found.len()))
                    .collect();
                describe([found, others].concat())
            })
        },
    );

    let properties = json!({"name": {"type": "string"}, "arguments": {"type": "object", "description": "As that tool's parameters ask."}});
    let call = ToolDefinition::new(
        CALL,
        "Calls a tool that `find_tools` has given.",
        json!({"type": "object", "properties": properties, "required": ["name"], "additionalProperties": false}),
    );
    // Any other call of it has been unwrapped before it gets here.
    let call = tool_fn(call, |_, _| async {
        Err::<(), ToolError>("Give the name of the tool itself.".into())
    });
    [Arc::new(find), Arc::new(call)]
}

fn describe(found: Vec<&ToolDefinition>) -> String {
    if found.is_empty() {
        return "No tool has those words. Try other words, or another language.".to_owned();
    }
    let line = |tool: &ToolDefinition| {
        let (name, description) = (Value::from(tool.name()), Value::from(tool.description()));
        format!(
            r#"{{"name":{name},"description":{description},"parameters":{}}}"#,
            tool.parameters_json()
        )
    };
    let lines: Vec<String> = found.into_iter().map(line).collect();
    format!(
        "The best matches come first. Call one through `{CALL}`.\n{}",
        lines.join("\n")
    )
}

/// The call that `call_tool` stands for, given its checked `arguments`.
pub(in crate::runtime) fn unwrapped(call: &BatchCall, arguments: &Value) -> Option<BatchCall> {
    let inner = arguments
        .get("arguments")
        .map(Value::to_string)
        .unwrap_or_default();
    Some(call.rewritten(arguments["name"].as_str()?, inner))
}
