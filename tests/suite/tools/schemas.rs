use serde_json::{Value, json};
use tool_sdk::{
    Agent, ModelRequest, Prompt, Provider, Runtime, Tool, ToolDefinition, Wire, tool, tool_fn,
    tool_type,
};

use crate::support::process::check;
use crate::support::{assert_has, assert_lacks, call, encode, fake};

#[tool_type]
struct Point {
    x: u32,
    format: Option<String>,
}

#[tool_type]
#[serde(rename_all = "lowercase")]
enum Pen {
    /// Can be erased.
    Pencil,
    Ink,
}

/// Plots.
#[tool]
async fn plot(
    point: Point,
    pen: Option<Pen>,
    #[schemars(range(min = 1, max = 9))] width: u8,
    pair: (u8, String),
) -> String {
    format!(
        "{} {:?} {} {width} {pair:?}",
        point.x,
        point.format,
        pen.is_some()
    )
}

#[tool_type]
#[derive(Debug)]
#[serde(tag = "action", rename_all = "lowercase")]
enum Action {
    Click { x: u32 },
    Type { text: String },
}

/// Acts.
#[tool]
async fn act(#[serde(flatten)] action: Action) -> String {
    format!("{action:?}")
}

#[tool_type]
struct Node {
    /// The rest.
    next: Option<Box<Node>>,
}

/// Walks.
#[tool]
async fn walk(node: Node) -> bool {
    node.next.is_some()
}

/// Tags.
#[tool]
async fn tag(labels: std::collections::HashMap<String, u8>, extra: Value) -> String {
    format!("{labels:?} {extra}")
}

/// Pings.
#[tool]
async fn ping() {}

#[test]
fn references_nulls_and_numeric_formats_are_gone() {
    let point = json!({
        "type": "object",
        "properties": {"x": {"type": "integer", "minimum": 0}, "format": {"type": "string"}},
        "required": ["x"],
        "additionalProperties": false,
    });
    let parameters = Plot.definition().parameters().clone();
    assert_eq!(parameters["properties"]["point"], point);
    assert_eq!(
        parameters["properties"]["pen"],
        json!({"type": "string", "enum": ["ink", "pencil"], "description": "- pencil: Can be erased."})
    );
    assert_eq!(
        parameters["properties"]["width"],
        json!({"type": "integer", "minimum": 1, "maximum": 9})
    );
    assert_eq!(parameters["required"], json!(["point", "width", "pair"]));
}

#[test]
fn no_parameters_is_an_empty_object_and_any_value_an_empty_schema() {
    assert_eq!(
        *Ping.definition().parameters(),
        json!({"type": "object", "properties": {}})
    );
    assert_eq!(
        Tag.definition().parameters()["properties"]["extra"],
        json!({})
    );
}

#[tokio::test]
async fn a_tagged_enum_at_the_root_is_one_object_and_still_enforced() {
    let parameters = Act.definition().parameters().clone();
    assert!(parameters.get("anyOf").is_none() && parameters.get("oneOf").is_none());
    assert_eq!(
        parameters["properties"]["action"]["enum"],
        json!(["click", "type"])
    );
    assert_eq!(parameters["required"], json!(["action"]));
    assert_eq!(
        call(Act, json!({"action": "Click", "x": "3", "text": null}))
            .await
            .response()
            .text(),
        "Click { x: 3 }"
    );
    assert_has(
        call(Act, json!({"action": "type", "x": 3}))
            .await
            .response(),
        "text: missing",
    );
    assert_has(
        call(Act, json!({"action": "drag"})).await.response(),
        r#"action: expected one of "click", "type""#,
    );
}

#[tokio::test]
async fn a_recursive_type_keeps_its_reference_and_is_checked_at_depth() {
    assert!(Walk.definition().parameters()["$defs"]["Node"].is_object());
    assert_eq!(
        call(Walk, json!({"node": {"next": {"Next": {"next": null}}}}))
            .await
            .response()
            .text(),
        "true"
    );
    assert_has(
        call(Walk, json!({"node": {"next": {"next": {"nxt": 1}}}}))
            .await
            .response(),
        "node.next.next.nxt: unknown key; did you mean `next`?",
    );
}

#[test]
fn a_foreign_schema_is_made_portable() {
    let schema = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "definitions": {"mode": {"const": "fast", "title": "Mode"}},
        "properties": {"title": {"allOf": [{"$ref": "#/definitions/mode"}]}, "any": true, "size": {"type": "number", "nullable": true, "format": "double"}},
    });
    let portable = json!({"type": "object", "properties": {"title": {"enum": ["fast"]}, "any": {}, "size": {"type": ["number", "null"]}}});
    assert_eq!(
        *ToolDefinition::new("a", "A.", schema).parameters(),
        portable
    );
}

#[test]
fn an_unusable_schema_fails_the_build() {
    let schemas = [
        (json!({"type": "array"}), "object"),
        (
            json!({"properties": {"a": {"type": "text"}}}),
            "not a valid JSON schema",
        ),
    ];
    for (schema, cause) in schemas {
        assert_has(
            Runtime::builder()
                .tool(tool_fn(
                    ToolDefinition::new("a", "A.", schema),
                    async |_, _| (),
                ))
                .build()
                .unwrap_err(),
            cause,
        );
    }
}

#[test]
fn types_that_share_types_do_not_blow_up_the_schema() {
    let level = |n: usize| json!({"type": "object", "properties": {"a": {"$ref": format!("#/$defs/T{n}")}, "b": {"$ref": format!("#/$defs/T{n}")}}});
    let mut schema = level(0);
    schema["$defs"] = (0..60)
        .map(|n| {
            (
                format!("T{n}"),
                if n == 59 {
                    json!({"type": "string"})
                } else {
                    level(n + 1)
                },
            )
        })
        .collect();
    assert!(
        ToolDefinition::new("a", "A.", schema)
            .parameters()
            .to_string()
            .len()
            < 500_000
    );
}

fn body(wire: &Wire, tools: Vec<ToolDefinition>) -> Value {
    encode(
        wire,
        &ModelRequest::new(&[Prompt::from("Hi.").into()]).with_tools(tools),
    )
}

fn strict(model: &str) -> Wire {
    Wire::new(model).unwrap().with_strict_tools(true)
}

#[test]
fn strict_mode_moves_what_it_cannot_say_into_the_description() {
    let anthropic = &body(&strict("anthropic/x"), vec![Plot.definition()])["tools"][0];
    assert_eq!(anthropic["strict"], true);
    assert_has(
        &anthropic["input_schema"]["properties"]["width"]["description"],
        "maximum: 9",
    );
}

#[tokio::test]
async fn what_strict_mode_cannot_say_is_still_enforced() {
    let openai = &body(&strict("openai/x"), vec![Plot.definition()])["tools"][0]["parameters"];
    let arguments = |width| json!({"point": {"x": 1, "format": null}, "pen": null, "width": width, "pair": [1, "a"]});
    assert!(jsonschema::is_valid(openai, &arguments(2)));
    assert_eq!(
        call(Plot, arguments(2)).await.response().text(),
        r#"1 None false 2 (1, "a")"#
    );
    assert_has(
        call(Plot, arguments(10)).await.response(),
        "width: 10 is greater than the maximum of 9",
    );
}

#[test]
fn a_tool_that_cannot_be_strict_says_why_when_the_agent_is_built() {
    let agent = |model| {
        Agent::builder(
            Provider::builder(strict(model))
                .base_url("http://127.0.0.1:1")
                .build()
                .unwrap(),
        )
    };
    assert_has(
        agent("openai/x").tool(Tag).build().unwrap_err(),
        "the tool `tag` cannot be strict",
    );
    assert_has(
        agent("anthropic/x").tool(Walk).build().unwrap_err(),
        "recursive",
    );
    assert!(agent("openai/x").tool(Walk).tool(Act).build().is_ok());
    let many = (0..20).fold(agent("anthropic/x"), |agent, n| {
        agent.tool(crate::support::returning(&format!("t{n}"), ""))
    });
    assert_has(many.build().unwrap_err(), "takes 20 tools");
}

#[test]
fn ollama_is_told_in_words_what_it_would_discard() {
    let declared = &body(&Wire::new("ollama/x").unwrap(), vec![Plot.definition()])["tools"][0]["function"]
        ["parameters"];
    assert_has(
        &declared["properties"]["width"]["description"],
        "minimum: 1",
    );
    assert_lacks(declared, "\"minimum\"");
}

#[test]
fn a_snapshot_has_sorted_keys() {
    let expected = "{\n  \"description\": \"Pings.\",\n  \"inputSchema\": {\n    \"properties\": {},\n    \"type\": \"object\"\n  },\n  \"name\": \"ping\"\n}\n";
    assert_eq!(tool_sdk::testing::snapshot(&Ping.definition()), expected);
}

#[tokio::test]
#[ignore = "needs the providers' Python SDKs"]
async fn the_checker_accepts_every_dialect() {
    let plain = vec![Plot.definition(), Act.definition(), Ping.definition()];
    for model in fake::MODELS {
        let all = [plain.clone(), vec![Walk.definition(), Tag.definition()]].concat();
        check(
            model,
            &[
                body(&Wire::new(model).unwrap(), all),
                body(&strict(model), plain.clone()),
            ],
        )
        .await;
    }
}

#[tokio::test]
async fn a_recursive_tagged_enum_with_a_name_beyond_ascii_takes_valid_arguments() {
    #[tool_type]
    struct Größe {
        children: Vec<Member>,
    }
    #[tool_type]
    #[serde(tag = "type")]
    enum Member {
        Group(Größe),
        Leaf,
    }
    /// Counts.
    #[tool]
    async fn count(group: Größe) -> usize {
        group.children.len()
    }
    let group = json!({"children": [{"type": "Group", "children": [{"type": "Group", "children": []}]}, {"type": "Leaf"}]});
    assert_eq!(
        call(Count, json!({"group": group})).await.response().text(),
        "2"
    );
}

#[tokio::test]
async fn a_parameter_name_that_anthropic_refuses_is_told_in_words_and_still_enforced() {
    let properties = json!({"filter[id]": {"type": "integer"}, "page": {"type": "integer"}});
    let schema = json!({"type": "object", "properties": properties, "required": ["filter[id]", "page"], "additionalProperties": false});
    let definition = ToolDefinition::new("list", "Lists.", schema);
    let wire = Wire::new("anthropic/x").unwrap();
    let mut declared = body(&wire, vec![definition.clone()])["tools"][0]["input_schema"].take();
    let words = declared
        .as_object_mut()
        .unwrap()
        .remove("description")
        .unwrap();
    assert_has(
        words.as_str().unwrap(),
        r#"required parameter "filter[id]": {"type":"integer"}"#,
    );
    assert_eq!(
        declared,
        json!({"type": "object", "properties": {"page": {"type": "integer"}}, "required": ["page"]})
    );
    assert_has(
        wire.with_strict_tools(true)
            .check_tools(std::slice::from_ref(&definition))
            .unwrap_err(),
        "filter[id]",
    );

    let list = || tool_fn(definition.clone(), async |_, _| "Listed.");
    assert!(
        !call(list(), json!({"filter[id]": 1, "page": 1}))
            .await
            .is_error()
    );
    assert_has(
        call(list(), json!({"page": 1})).await.response(),
        "filter[id]",
    );
}
