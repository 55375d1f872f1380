//! `list`: the tools and their parameters.

use serde_json::Value;

use super::terminal::{self, indented};
use crate::error::Error;
use crate::run::RunContext;
use crate::runtime::ToolRuntime;
use crate::schema::order::property_names;
use crate::schema::required_names;

const CONSTRAINTS: [&str; 9] = [
    "default",
    "minimum",
    "maximum",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "pattern",
    "format",
];

pub(super) async fn list(
    runtime: &dyn ToolRuntime,
    as_json: bool,
    cx: &RunContext,
) -> Result<u8, Error> {
    let definitions = runtime.definitions(cx).await?;
    if as_json {
        return terminal::print(&serde_json::to_string_pretty(&definitions).unwrap_or_default())
            .map(|()| 0);
    }
    for definition in definitions {
        terminal::heading(definition.name())?;
        let mut lines = vec![indented(definition.description(), 2)];
        describe_fields(definition.ordered_parameters(), 4, &mut lines);
        terminal::print(&(lines.join("\n") + "\n"))?;
    }
    Ok(0)
}

fn describe_fields(schema: &Value, indent: usize, lines: &mut Vec<String>) {
    let Some(object) = schema.as_object() else {
        return;
    };
    let required = required_names(object);
    for name in property_names(object) {
        let field = &schema["properties"][name];
        let mut facts = vec![type_name(field)];
        facts.extend((!required.contains(name)).then(|| "optional".to_owned()));
        facts.extend(
            CONSTRAINTS
                .iter()
                .filter_map(|keyword| Some(format!("{keyword} {}", field.get(keyword)?))),
        );
        lines.push(indented(&format!("{name}: {}", facts.join(", ")), indent));
        lines.extend(
            field["description"]
                .as_str()
                .map(|description| indented(description, indent + 4)),
        );
        describe_fields(field.get("items").unwrap_or(field), indent + 4, lines);
    }
}

fn type_name(schema: &Value) -> String {
    let either = |options: &[Value], name: fn(&Value) -> String| {
        options
            .iter()
            .map(name)
            .collect::<Vec<String>>()
            .join(" | ")
    };
    match (&schema["enum"], &schema["anyOf"], &schema["type"]) {
        (Value::Array(values), ..) => either(values, Value::to_string),
        (_, Value::Array(branches), _) => either(branches, type_name),
        (.., Value::Array(names)) => {
            either(names, |name| name.as_str().unwrap_or_default().to_owned())
        }
        (.., Value::String(name)) if name == "array" => {
            format!("array of {}", type_name(&schema["items"]))
        }
        (.., Value::String(name)) => name.clone(),
        _ => schema["$ref"]
            .as_str()
            .and_then(|reference| reference.rsplit('/').next())
            .unwrap_or("any")
            .to_owned(),
    }
}
