//! A tool runs on what the model meant, and on nothing else.

use serde_json::{Value, json};
use tool_sdk::{
    ErrorKind, ModelRequest, Prompt, Tool, ToolContext, ToolDefinition, Wire, tool, tool_fn,
    tool_type,
};

use crate::support::{assert_has, call, encode};

fn ten() -> Option<u32> {
    Some(10)
}

/// Lists rows.
#[tool]
async fn list(#[serde(default = "ten")] limit: Option<u32>, note: Option<String>) -> String {
    format!("{limit:?} {note:?}")
}

#[tool_type]
struct Change {
    due: Option<Option<String>>,
}

/// Updates a task.
#[tool]
async fn update(due: Option<Option<String>>, inner: Option<Change>) -> String {
    format!("{due:?} {:?}", inner.map(|change| change.due))
}

fn taking(property: Value) -> ToolDefinition {
    let schema = json!({"type": "object", "properties": {"v": property}});
    ToolDefinition::new("t", "Takes one value.", schema)
}

fn strictly(tool: ToolDefinition) -> Value {
    let wire = Wire::new("openai/gpt-6-sol").unwrap();
    let request = ModelRequest::new(&[Prompt::from("Go.").into()]).with_tools(vec![tool]);
    encode(&wire.with_strict_tools(true), &request)["tools"][0]["parameters"].take()
}

#[tokio::test]
async fn null_stays_null_where_the_schema_admits_it_beside_a_default() {
    let text = async |arguments| call(List, arguments).await.response().text();
    assert_eq!(text(json!({"limit": null})).await, "None None");
    assert_eq!(text(json!({})).await, "Some(10) None");
    let written = taking(json!({"type": ["integer", "null"], "default": 10}));
    assert_eq!(written.check(r#"{"v": null}"#).unwrap(), json!({"v": null}));
}

#[test]
fn a_model_is_offered_null_only_where_it_differs_from_leaving_the_key_out() {
    let shown =
        |tool: ToolDefinition, name: &str| tool.parameters()["properties"][name]["type"].clone();
    assert_eq!(
        shown(List.definition(), "limit"),
        json!(["integer", "null"])
    );
    assert_eq!(shown(List.definition(), "note"), "string");
    assert_eq!(shown(Update.definition(), "due"), json!(["string", "null"]));
    let nullable = json!({"type": ["string", "null"]});
    assert_eq!(shown(taking(nullable.clone()), "v"), nullable["type"]);
    let as_python_writes_it =
        json!({"anyOf": [{"type": "string"}, {"type": "null"}], "default": null});
    assert_eq!(shown(taking(as_python_writes_it), "v"), "string");
}

#[tokio::test]
async fn an_option_of_an_option_tells_null_from_a_missing_key() {
    for (arguments, expected) in [
        (json!({}), "None None"),
        (json!({"due": null, "inner": {}}), "Some(None) Some(None)"),
        (json!({"inner": {"due": null}}), "None Some(Some(None))"),
        (json!({"due": "May"}), r#"Some(Some("May")) None"#),
    ] {
        assert_eq!(call(Update, arguments).await.response().text(), expected);
    }
    assert_eq!(json!(Change { due: None }), json!({}));
}

#[test]
fn strict_mode_never_uses_null_for_two_things() {
    let limit = &strictly(List.definition())["properties"]["limit"];
    assert_eq!(limit["type"], json!(["integer", "null"]));
    assert_has(&limit["description"], "default: 10");

    let wire = Wire::new("openai/gpt-6-sol")
        .unwrap()
        .with_strict_tools(true);
    let error = wire.check_tools(&[Update.definition()]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Config);
    assert_has(error, "`due`");
}

#[test]
fn case_is_not_repaired_where_it_may_carry_meaning() {
    for (names, sent, meant) in [
        (json!(["W", "kW", "MW"]), "mW", "MW"),
        (json!(["MW", "GW"]), "mw", "MW"),
        (json!(["m", "km"]), "M", "m"),
        (json!(["MWh"]), "mWh", "MWh"),
        (json!(["Mbps"]), "MBps", "Mbps"),
        (json!(["bar", "mbar"]), "Mbar", "mbar"),
    ] {
        let refused = taking(json!({"enum": names})).check(&json!({"v": sent}).to_string());
        assert_has(refused.unwrap_err(), &format!("did you mean {meant:?}"));
    }
    let closed = json!({"properties": {"power_MW": {}}, "additionalProperties": false});
    let refused = ToolDefinition::new("t", "", closed).check(r#"{"power_mW": 1}"#);
    assert_has(refused.unwrap_err(), "did you mean `power_MW`");
}

#[test]
fn case_is_repaired_in_plain_words() {
    let tool = taking(json!({"enum": ["png", "fast", "x_axis", "InProgress"]}));
    for (sent, meant) in [
        ("PNG", "png"),
        ("Fast", "fast"),
        ("xAxis", "x_axis"),
        ("in_progress", "InProgress"),
    ] {
        assert_eq!(
            tool.check(&json!({"v": sent}).to_string()).unwrap()["v"],
            meant
        );
    }
}

#[test]
fn a_long_integer_inside_json_in_a_string_is_not_rounded() {
    let refused = taking(json!({"type": "array"})).check(r#"{"v": "[12345678901234567890123]"}"#);
    assert!(refused.is_err(), "{refused:?}");
}

/// Shows a colour.
#[tool]
async fn swatch(
    #[schemars(pattern("^#[0-9a-f]{6}$"))] hex: String,
    #[schemars(range(max = 100))] size: Option<u32>,
    #[schemars(email)] owner: Option<String>,
) -> String {
    format!("{} {size:?} {owner:?}", &hex[1..])
}

struct Palette;

#[tool]
impl Palette {
    /// Mixes colours.
    #[tool]
    async fn mix(&self, #[schemars(range(max = 100))] size: u32) -> u32 {
        size
    }
}

#[tokio::test]
async fn a_tool_that_is_called_directly_keeps_to_its_schema() {
    let cx = ToolContext::default();
    for (arguments, problem) in [
        (json!({"hex": "#ff8800", "size": 1000000}), "maximum of 100"),
        (json!({"hex": ""}), "does not match"),
        (json!({"hex": "#ff8800", "szie": 1}), "did you mean `size`"),
        (json!({"hex": "#ff8800", "owner": "nobody"}), "email"),
    ] {
        assert_has(Swatch.call(arguments, &cx).await.unwrap_err(), problem);
    }
    let repaired = Swatch
        .call(json!({"hex": "#ff8800", "size": "7"}), &cx)
        .await;
    assert_eq!(repaired.unwrap().text(), "ff8800 Some(7) None");

    let method = tool_sdk::Toolbox::tools(std::sync::Arc::new(Palette)).remove(0);
    assert_has(
        method.call(json!({"size": 101}), &cx).await.unwrap_err(),
        "maximum",
    );
    let closure = tool_fn(taking(json!({"maximum": 100})), async |_, _| "ran");
    assert_has(
        closure.call(json!({"v": 101}), &cx).await.unwrap_err(),
        "maximum",
    );
}
