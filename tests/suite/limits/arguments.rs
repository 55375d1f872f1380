//! Arguments and schemas cost in proportion to their size. Each test sets its own cap on memory and CPU.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};
use tool_sdk::{CallStatus, Runtime, ToolDefinition, tool, tool_fn, tool_type};

use crate::support::mcp::server;
use crate::support::process::is_capped;
use crate::support::{assert_has, call, call_text};

#[tool_type]
#[serde(tag = "type", rename_all = "lowercase")]
enum Widget {
    Row { children: Vec<Widget> },
    Column { children: Vec<Widget> },
    Stack { children: Vec<Widget> },
    Grid { children: Vec<Widget> },
    Card { children: Vec<Widget> },
    List { children: Vec<Widget> },
    Label { text: String, size: Option<u8> },
}

/// Shows a widget.
#[tool]
async fn show(widget: Widget) -> bool {
    matches!(widget, Widget::Label { .. })
}

fn nested(depth: usize, leaf: Value, wrap: impl Fn(Value) -> Value) -> Value {
    (0..depth).fold(leaf, |inner, _| wrap(inner))
}

fn mistyped_tree(depth: usize) -> Value {
    let leaf = json!({"type": "label", "text": "Hi", "siez": 3});
    json!({"widget": nested(depth, leaf, |inner| json!({"type": "list", "children": [inner]}))})
}

fn taking(schema: Value) -> Runtime {
    let tool = tool_fn(
        ToolDefinition::new("take", "Takes.", schema),
        async |_, _| "Taken.",
    );
    Runtime::builder().tool(tool).build().unwrap()
}

async fn problems(runtime: &Runtime, arguments: impl ToString) -> Vec<String> {
    let result = call_text(runtime, "take", &arguments.to_string()).await;
    assert_eq!(result.status(), CallStatus::InvalidArguments);
    let text = result.response().text();
    text.lines().skip(1).map(str::to_owned).collect()
}

#[tokio::test]
async fn one_mistyped_key_deep_in_a_tagged_tree_is_one_problem() {
    if !is_capped(300).await {
        return;
    }
    let text = call(Show, mistyped_tree(7)).await.response().text();
    let path = ".children[0]".repeat(7);
    assert_eq!(
        text.lines().skip(1).collect::<Vec<_>>(),
        [format!(
            "- widget{path}.siez: unknown key; did you mean `size`?"
        )]
    );
    let text = call(Show, mistyped_tree(60)).await.response().text();
    assert_eq!(text.lines().count(), 2);
    assert_has(text, "children[0].siez: unknown key");
}

#[tokio::test]
async fn our_mcp_server_answers_the_mistyped_tree_and_goes_on() {
    if !is_capped(300).await {
        return;
    }
    let mut client =
        crate::support::mcp::Raw::open(server(Runtime::builder().tool(Show)), "2025-11-25").await;
    let answer = client
        .ask(
            "tools/call",
            json!({"name": "show", "arguments": mistyped_tree(7)}),
        )
        .await;
    assert_has(answer, "did you mean `size`?");
    let good = json!({"name": "show", "arguments": {"widget": {"type": "label", "text": "Hi"}}});
    assert_has(client.ask("tools/call", good).await, r#""text":"true""#);
}

#[tokio::test]
async fn a_mistake_deep_in_untagged_unions_is_found_by_path() {
    if !is_capped(300).await {
        return;
    }
    let node = json!({"$ref": "#/$defs/Node"});
    let variant = |kind: &str| json!({"type": "object", "properties": {"inner": node, "value": {"type": kind}}, "required": ["value"]});
    let variants = ["string", "boolean", "array", "integer"].map(variant);
    let runtime =
        taking(json!({"properties": {"inner": node}, "$defs": {"Node": {"anyOf": variants}}}));
    let tree = nested(
        40,
        json!({"value": 1, "inner": 5}),
        |inner| json!({"value": 1, "inner": inner}),
    );
    let lines = problems(&runtime, json!({"inner": tree})).await;
    assert_eq!(lines.len(), 1);
    assert_has(
        &lines[0],
        "inner.inner: expected an object with value, got 5",
    );
}

#[tokio::test]
async fn unions_that_share_their_variants_cost_no_more_for_each_level() {
    if !is_capped(500).await {
        return;
    }
    let level = |n: usize| {
        let variant = |key: &str| json!({"type": "object", "properties": {"a": {"$ref": format!("#/$defs/T{}", n + 1)}, key: {"type": "null"}}});
        (
            format!("T{n}"),
            json!({"anyOf": [variant("x"), variant("y")]}),
        )
    };
    let mut definitions: Value = (0..60).map(level).collect();
    definitions["T60"] = json!({"type": "integer"});
    let runtime =
        taking(json!({"properties": {"a": {"$ref": "#/$defs/T0"}}, "$defs": definitions}));
    let lines = problems(
        &runtime,
        nested(61, true.into(), |inner| json!({"a": inner})),
    )
    .await;
    assert_eq!(lines.len(), 1);
    assert_has(&lines[0], "a.a: expected an integer, got true");
}

#[tokio::test]
#[ignore = "reads 32 MB of JSON unoptimised"]
async fn thirty_two_megabytes_of_wrong_items_give_the_first_fifty_problems() {
    if !is_capped(1000).await {
        return;
    }
    let runtime =
        taking(json!({"properties": {"names": {"type": "array", "items": {"type": "boolean"}}}}));
    let lines = problems(
        &runtime,
        format!(r#"{{"names": [{}1]}}"#, "1,".repeat(16_000_000)),
    )
    .await;
    assert_eq!(lines.len(), 51);
    assert_eq!(
        lines[49..],
        ["- names[49]: expected a boolean, got 1", "- and more"]
    );
}

#[tokio::test]
async fn many_unknown_keys_and_a_long_enum_are_not_compared_each_with_each() {
    if !is_capped(500).await {
        return;
    }
    let options: Vec<String> = (0..5_000).map(|n| format!("option_{n}")).collect();
    let runtime = taking(json!({
        "properties": {"dry_run": {"type": "boolean"}, "modes": {"type": "array", "items": {"enum": options}}},
        "additionalProperties": false,
    }));
    let mut arguments: Value = (0..50_000).map(|n| (format!("key{n}"), 1)).collect();
    arguments["dryRun"] = true.into();
    arguments["modes"] = vec!["neither"; 50_000].into();
    assert_eq!(problems(&runtime, arguments).await.len(), 51);
}

#[tokio::test]
async fn large_arguments_are_read_off_the_async_thread() {
    static WAS_READ_HERE: AtomicBool = AtomicBool::new(false);
    fn noting_the_thread<'de, D: serde::Deserializer<'de>>(from: D) -> Result<String, D::Error> {
        let is_here = std::thread::current()
            .name()
            .is_some_and(|name| name.contains("limits::"));
        WAS_READ_HERE.store(is_here, Ordering::SeqCst);
        serde::Deserialize::deserialize(from)
    }
    /// Measures.
    #[tool]
    async fn measure(#[serde(deserialize_with = "noting_the_thread")] text: String) -> usize {
        text.len()
    }
    for (bytes, is_read_here) in [(100, true), (1_000_000, false)] {
        let result = call(Measure, json!({"text": "a".repeat(bytes)})).await;
        assert_eq!(result.response().text(), bytes.to_string());
        assert_eq!(WAS_READ_HERE.load(Ordering::SeqCst), is_read_here);
    }

    // The runtime's own check takes no memory on this thread either.
    let runtime =
        taking(json!({"properties": {"names": {"type": "array", "items": {"type": "string"}}}}));
    let calls = [tool_sdk::ToolCall::new(
        "c",
        "take",
        json!({"names": vec![1; 200_000]}).to_string(),
    )];
    let (calls, cx) = (
        tool_sdk::runtime::Batch::new(calls),
        tool_sdk::RunContext::default(),
    );
    let mut gathering = tool_sdk::ToolRuntime::gather(&runtime, &calls, &cx);
    let mut waker = std::task::Context::from_waker(std::task::Waker::noop());
    let used = allocation_counter::measure(|| _ = gathering.as_mut().poll(&mut waker));
    assert!(used.bytes_total < 100_000, "{used:?}");
}

const MANY: usize = 40_000;

fn many(make: impl Fn(usize) -> Value) -> Value {
    (0..MANY).map(make).collect()
}

fn named(make: impl Fn(usize) -> Value) -> Value {
    (0..MANY).map(|n| (format!("k{n}"), make(n))).collect()
}

async fn assert_registers(schema: impl FnOnce() -> Value, wrong: Value, problem: &str) {
    if is_capped(1500).await {
        assert_has(problems(&taking(schema()), wrong).await.join("\n"), problem);
    }
}

#[tokio::test]
#[ignore = "builds a large schema unoptimised"]
async fn a_schema_of_many_required_keys_is_registered() {
    let schema = || json!({"properties": named(|_| json!({"type": "string"})), "required": many(|n| format!("k{n}").into())});
    assert_registers(schema, json!({}), "k0: missing").await;
}

#[tokio::test]
#[ignore = "builds a large schema unoptimised"]
async fn a_schema_of_many_documented_variants_is_registered() {
    let variant = |n| json!({"type": "string", "const": format!("v{n}"), "description": "One."});
    let schema = || json!({"properties": {"a": {"oneOf": many(variant)}}});
    assert_registers(schema, json!({"a": 1}), "a: expected one of").await;
}

#[tokio::test]
#[ignore = "builds a large schema unoptimised"]
async fn a_schema_of_many_parts_is_registered() {
    let part = |n| json!({"properties": {format!("k{n}"): {"type": "string"}}, "required": [format!("k{n}")]});
    assert_registers(|| json!({"allOf": many(part)}), json!({}), "k0: missing").await;
}

#[tokio::test]
#[ignore = "builds a large schema unoptimised"]
async fn a_schema_of_many_variants_at_the_root_is_registered() {
    let variant = |n| json!({"properties": {format!("k{n}"): {"type": "string"}}, "required": [format!("k{n}")]});
    assert_registers(|| json!({"anyOf": many(variant)}), json!({}), "arguments: ").await;
}

#[tokio::test]
#[ignore = "builds a large schema unoptimised"]
async fn a_schema_of_many_references_is_registered() {
    let reference = |n| json!({"$ref": format!("#/$defs/k{n}")});
    let schema =
        || json!({"properties": named(reference), "$defs": named(|_| json!({"type": "string"}))});
    assert_registers(schema, json!({"k9999": true}), "k9999: expected a string").await;
}

#[tokio::test]
async fn a_large_definition_is_not_copied_for_each_reference_to_it() {
    let schema = || {
        let properties: Value = (0..2000)
            .map(|n| (format!("k{n}"), json!({"$ref": "#/$defs/Long"})))
            .collect();
        json!({"properties": properties, "$defs": {"Long": {"type": "string", "description": "Long. ".repeat(100_000)}}})
    };
    assert_registers(schema, json!({"k999": true}), "k999: expected a string").await;
}
