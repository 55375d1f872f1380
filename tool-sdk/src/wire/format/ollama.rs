//! Ollama's own API. Its imitation of Chat Completions drops the oldest messages without a word.

use serde_json::{Value, json};

use crate::content::Part;
use crate::error::Error;
use crate::model::ModelRequest;
use crate::schema::{ToolDefinition, legal_name};
use crate::transcript::{Message, Reply, StopReason, Usage};
use crate::wire::assembly::{Assembly, DraftKind, arguments_of};
use crate::wire::body::{Block, Writer, blocks, generated};
use crate::wire::decoder::Framing;
use crate::wire::dialect::ProviderDialect;
use crate::wire::think_tags::{self, ThinkTags};
use crate::wire::{Api, ToolChoice, Wire, binding, count_of, error_mark, items_of, text_of};

/// Other APIs take these at the top level, where Ollama would ignore them.
const OPTIONS: [&str; 6] = [
    "frequency_penalty",
    "presence_penalty",
    "seed",
    "stop",
    "temperature",
    "top_p",
];

pub(in crate::wire) static API: Api = Api {
    name: "ollama",
    headers: &[],
    path: |_, _| "/api/chat".to_owned(),
    settings,
    tools,
    conversation_key: "messages",
    conversation,
    framing: Framing::Lines,
    reply: |body, assembly| {
        body.get("message")
            .ok_or_else(|| assembly.lacks("message"))?;
        event(body, assembly)
    },
    event,
};

fn settings(wire: &Wire, request: &ModelRequest) -> Value {
    let limits = [
        (
            "num_ctx",
            wire.capabilities.context_tokens().map(Value::from),
        ),
        ("num_predict", wire.max_tokens_for(request).map(Value::from)),
    ];
    let sampling = OPTIONS.map(|name| (name, wire.extra_fields.get(name).cloned()));
    let options: Value = limits
        .into_iter()
        .chain(sampling)
        .filter_map(|(name, value)| Some((name, value?)))
        .collect();
    json!({
        "model": wire.model(),
        "stream": request.is_streamed(),
        // Otherwise it makes room by forgetting: whole messages before the reply, and tokens during it.
        "truncate": false,
        "shift": false,
        "options": options,
        "think": wire.reasoning_effort.as_deref().map(|effort| match effort {
            "none" => json!(false),
            level => json!(wire.habits.effort(level)),
        }),
    })
}

fn tools(wire: &Wire, tools: &[ToolDefinition]) -> Result<Vec<Value>, Error> {
    // It has no choice of tools, but it cannot call what it is not offered.
    let offered = tools
        .iter()
        .filter(|_| wire.tool_choice != ToolChoice::None);
    offered.map(declare).collect()
}

/// Ollama discards the description at a schema's root, which is where a union's variants are listed.
fn declare(tool: &ToolDefinition) -> Result<Value, Error> {
    let mut parameters = ProviderDialect::Ollama.lower(tool)?;
    let of_root = parameters
        .as_object_mut()
        .and_then(|root| root.remove("description"));
    let description = match of_root.as_ref().and_then(Value::as_str) {
        Some(more) => format!("{}\n{more}", tool.description()),
        None => tool.description().to_owned(),
    };
    let function =
        json!({"name": tool.name(), "description": description, "parameters": parameters});
    Ok(json!({"type": "function", "function": function}))
}

fn conversation(wire: &Wire, request: &ModelRequest, out: &mut Writer) {
    if let Some(instructions) = request.instructions() {
        out.next()
            .raw(r#"{"role":"system","content":"#)
            .string(instructions)
            .raw("}");
    }
    for (message, keeps_reasoning) in binding::messages(wire, request) {
        match message {
            Message::User(prompt) => write_parts(wire, r#""role":"user""#, "", prompt.parts(), out),
            Message::Assistant(reply) => write_reply(reply, keeps_reasoning, out),
            Message::Results(results) => {
                for result in results {
                    let (name, id) = (json!(legal_name(result.name())), json!(result.call_id()));
                    let fields = format!(r#""role":"tool","tool_name":{name},"tool_call_id":{id}"#);
                    write_parts(
                        wire,
                        &fields,
                        error_mark(result),
                        result.response().parts(),
                        out,
                    );
                }
            }
        }
    }
}

/// A message has one text, and its images come before that. So each image ends a message, which keeps it with its label.
fn write_parts(wire: &Wire, fields: &str, mark: &str, parts: &[Part], out: &mut Writer) {
    let mut texts = Vec::new();
    let mut mark = Some(mark);
    let mut blocks = blocks(parts, &wire.capabilities).peekable();
    while let Some(block) = blocks.next() {
        let mut image = None;
        match block {
            Block::Text(text) => texts.push(text),
            Block::Image(_, data) => image = Some(data),
            Block::File(..) | Block::Audio(..) => {
                texts.push("[A file is missing here: this API takes only text and images.]".into())
            }
        }
        if image.is_none() && blocks.peek().is_some() {
            continue;
        }
        let text = [
            mark.take().unwrap_or_default(),
            &std::mem::take(&mut texts).join("\n"),
        ]
        .concat();
        out.next()
            .raw("{")
            .raw(fields)
            .raw(r#","content":"#)
            .string(&text);
        if let Some(data) = image {
            out.raw(r#","images":["#).base64(data).raw("]");
        }
        out.raw("}");
    }
}

fn write_reply(reply: &Reply, keeps_reasoning: bool, out: &mut Writer) {
    let mut text = reply.text();
    text.extend(reply.media().map(generated));
    let reasoning = if keeps_reasoning {
        reply.reasoning()
    } else {
        String::new()
    };
    out.next().raw(r#"{"role":"assistant""#);
    // The model that wrote it gets its reasoning back where it gave it.
    match reply
        .state()
        .and_then(|state| state[ThinkTags::KEY].as_str())
    {
        _ if reasoning.is_empty() => {}
        Some(gap) => text = [think_tags::OPEN, &reasoning, think_tags::CLOSE, gap, &text].concat(),
        None => _ = out.raw(r#","thinking":"#).string(&reasoning),
    }
    out.raw(r#","content":"#).string(&text);
    if reply.each_call().next().is_some() {
        out.raw(r#","tool_calls":["#);
        for call in reply.each_call() {
            out.next().raw(r#"{"id":"#).string(call.id());
            out.raw(r#","function":{"name":"#)
                .string(&legal_name(call.name()));
            out.raw(r#","arguments":"#)
                .raw(call.replayable_arguments())
                .raw("}}");
        }
        out.raw("]");
    }
    out.raw("}");
}

/// A whole reply is written as the last line of a stream is.
fn event(event: &Value, assembly: &mut Assembly<'_>) -> Result<(), Error> {
    let message = &event["message"];
    let thinking = text_of(&message["thinking"]);
    assembly.append(DraftKind::Reasoning, None, thinking);
    // The budget counts reasoning only in a reply that has a state.
    if !thinking.is_empty() {
        assembly.state["has_reasoning"] = true.into();
    }
    assembly.append_tagged(text_of(&message["content"]));
    for call in items_of(&message["tool_calls"]) {
        let draft = assembly.start(DraftKind::Call, None);
        draft.id = text_of(&call["id"]).to_owned();
        draft.name = text_of(&call["function"]["name"]).to_owned();
        draft.text = arguments_of(&call["function"]["arguments"]);
    }
    if event["done"] == true {
        assembly.usage = Usage::new(
            count_of(&event["prompt_eval_count"]),
            count_of(&event["eval_count"]),
        );
        let word = event["done_reason"].as_str().unwrap_or("stop");
        let meaning = match word {
            "stop" => None,
            "length" => Some(StopReason::Length),
            _ => Some(StopReason::Other),
        };
        assembly.stop(word, meaning);
        assembly.is_complete = true;
    }
    Ok(())
}
