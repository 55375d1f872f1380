//! Our validator, judged by the official test suite and by the crate jsonschema.

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};
use tool_sdk::{ErrorKind, Tool, ToolDefinition, tool, tool_type};

use crate::support::drawn::config;
use crate::support::process::files_in;
use crate::support::{assert_has, assert_lacks, shared};

const DRAFT_2020: &str = "https://json-schema.org/draft/2020-12/schema";
const DRAFT_7: &str = "http://json-schema.org/draft-07/schema#";

/// A tool's schema with `schema` at the key `v`, as a resource of its own so that its references hold.
/// Repair does not look inside `not`, so the verdict is the validator's alone.
fn around(mut schema: Value, dialect: &str) -> Value {
    if let Some(keywords) = schema.as_object_mut() {
        keywords.entry("$schema").or_insert(dialect.into());
        keywords.entry("$id").or_insert("urn:test:inner".into());
    }
    json!({"type": "object", "not": {"not": {"properties": {"v": schema}}}})
}

fn takes(tool: &ToolDefinition, value: &Value) -> bool {
    match tool.check(&json!({"v": value}).to_string()) {
        Ok(_) => true,
        Err(error) => {
            assert_eq!(error.kind(), ErrorKind::InvalidContent, "{error}");
            false
        }
    }
}

fn tool_with(schema: Value) -> ToolDefinition {
    ToolDefinition::new("t", "", around(schema, DRAFT_2020))
}

#[test]
#[ignore = "needs ../shared"]
fn shared_cases_of_the_official_suite_agree() {
    let (mut agreed, mut unenforced, mut wrong) = (0, 0, Vec::new());
    for (folder, dialect) in [("draft2020-12", DRAFT_2020), ("draft7", DRAFT_7)] {
        // Its cases switch keywords off in a metaschema that would have to be fetched. We go on enforcing them.
        let files = files_in(&shared("json-schema").join(folder)).into_iter();
        for file in files.filter(|file| !file.ends_with("vocabulary.json")) {
            let groups: Vec<Value> =
                serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
            for group in groups {
                let text = group["schema"].to_string();
                let needs_another_document = file.ends_with("refRemote.json")
                    || text.contains(&format!(r#""$ref":"{dialect}""#));
                let is_enforced = !needs_another_document
                    && !text.contains("$dynamicRef")
                    && !file.ends_with("dynamicRef.json");
                let tool = ToolDefinition::new("t", "", around(group["schema"].clone(), dialect));
                for case in group["tests"].as_array().unwrap() {
                    let is_taken = tool.check(&json!({"v": case["data"]}).to_string()).is_ok();
                    if is_taken == case["valid"] {
                        agreed += 1;
                    } else if is_taken && !is_enforced {
                        unenforced += 1;
                    } else {
                        wrong.push(format!(
                            "{:?}: {}: {}",
                            file.file_name().unwrap(),
                            group["description"],
                            case["description"]
                        ));
                    }
                }
            }
        }
    }
    println!("{agreed} cases agree, and {unenforced} pass a keyword that is not enforced");
    assert!(wrong.is_empty() && agreed > 2_000, "{}", wrong.join("\n"));
}

const KEYS: [&str; 4] = ["a", "b", "c", "x1"];

fn values() -> impl Strategy<Value = Value> {
    let scalars = json!([
        null,
        true,
        false,
        0,
        1,
        1.0,
        2,
        -3,
        2.5,
        0.1,
        7,
        100,
        9007199254740991_u64,
        "",
        "a",
        "ab",
        "x1",
        "é😀",
        "12",
        "abc"
    ]);
    select(scalars.as_array().unwrap().clone()).prop_recursive(3, 12, 4, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Value::from),
            btree_map(select(&KEYS[..]), inner, 0..4).prop_map(|fields| json!(fields)),
        ]
    })
}

fn schemas() -> impl Strategy<Value = Value> {
    let rules = json!([
        true, false, {}, {"type": "integer"}, {"type": "number"}, {"type": ["string", "null"]}, {"type": "object"},
        {"type": "array"}, {"minimum": 1}, {"maximum": 2.5}, {"exclusiveMinimum": 0.1}, {"exclusiveMaximum": 7},
        {"multipleOf": 2}, {"multipleOf": 0.5}, {"minLength": 2}, {"maxLength": 2}, {"pattern": "^a"},
        {"pattern": "^\\d+$"}, {"pattern": "a(?!b)"}, {"minItems": 1}, {"maxItems": 2}, {"uniqueItems": true},
        {"minProperties": 1}, {"maxProperties": 1}, {"required": ["a"]}, {"dependentRequired": {"a": ["b"]}},
    ]);
    let leaves = prop_oneof![
        8 => select(rules.as_array().unwrap().clone()),
        1 => values().prop_map(|value| json!({"const": value})),
        1 => vec(values(), 1..4).prop_map(|all| json!({"enum": all})),
    ];
    leaves.prop_recursive(3, 16, 3, |inner| {
        let single = ["not", "items", "contains", "additionalProperties", "propertyNames", "unevaluatedProperties", "unevaluatedItems"];
        let listing = ["allOf", "anyOf", "oneOf", "prefixItems"];
        let naming = ["properties", "patternProperties", "dependentSchemas"];
        let keyword = prop_oneof![
            4 => (select(single.to_vec()), inner.clone()).prop_map(|(name, schema)| json!({name: schema})),
            4 => (select(listing.to_vec()), vec(inner.clone(), 1..4)).prop_map(|(name, all)| json!({name: all})),
            4 => (select(naming.to_vec()), btree_map(select(&KEYS[..]), inner.clone(), 1..3)).prop_map(|(name, all)| json!({name: all})),
            1 => [inner.clone(), inner.clone(), inner.clone()].prop_map(|[a, b, c]| json!({"if": a, "then": b, "else": c})),
            1 => (inner.clone(), 0..3, 1..3).prop_map(|(schema, least, most)| json!({"contains": schema, "minContains": least, "maxContains": most})),
            1 => Just(json!({"properties": {"a": {"$ref": "#"}}})),
            2 => inner,
        ];
        vec(keyword, 1..4).prop_map(|all| {
            let keywords = all.iter().filter_map(Value::as_object).flatten();
            keywords.map(|(name, value)| (name.clone(), value.clone())).collect()
        })
    })
}

mod properties {
    use super::*;

    proptest! {
        #![proptest_config(config())]

        #[test]
        fn drawn_schemas_take_what_jsonschema_takes(schema in schemas(), values in vec(values(), 12)) {
            let judge = jsonschema::draft202012::new(&schema).unwrap();
            let tool = tool_with(schema.clone());
            for value in values {
                prop_assert_eq!(takes(&tool, &value), judge.is_valid(&value), "{} with {}", schema, value);
            }
        }

        #[test]
        fn repair_never_loses_valid_arguments_or_passes_invalid_ones(schema in schemas(), values in vec(values(), 12)) {
            let schema = json!({"type": "object", "properties": {"v": schema}});
            let judge = jsonschema::draft202012::new(&schema).unwrap();
            let tool = ToolDefinition::new("t", "", schema.clone());
            for arguments in values.into_iter().map(|value| json!({"v": value})) {
                match tool.check(&arguments.to_string()) {
                    Ok(checked) => prop_assert!(judge.is_valid(&checked), "{} made {} of {}", schema, checked, arguments),
                    Err(error) => prop_assert!(!judge.is_valid(&arguments), "{} with {}: {}", schema, arguments, error),
                }
            }
        }
    }
}

/// A value that is mostly what `schema` asks for.
fn near(schema: &Value, runner: &mut TestRunner) -> Value {
    let mut below = |most: usize| (0..most).new_tree(runner).unwrap().current();
    let is_astray = below(8) == 0;
    let mut pick = |keyword: &str| {
        let options = schema[keyword].as_array().filter(|all| !all.is_empty())?;
        Some(options[below(options.len())].clone())
    };
    let (listed, branch) = (pick("enum"), pick("anyOf").or(pick("oneOf")));
    match (schema["type"].as_str(), listed, branch) {
        _ if is_astray => values().new_tree(runner).unwrap().current(),
        (_, Some(listed), _) => listed,
        (_, _, Some(branch)) => near(&branch, runner),
        (Some("string"), ..) => ["", "abc", "https://example.com/a", "2026-02-28"][below(4)].into(),
        (Some("integer" | "number"), ..) => [-1, 0, 1, 10, 5000][below(5)].into(),
        (Some("boolean"), ..) => true.into(),
        (Some("array"), ..) => (0..below(3))
            .map(|_| near(&schema["items"], runner))
            .collect(),
        _ => {
            let properties = schema["properties"].as_object().into_iter().flatten();
            let given: Vec<_> = properties.filter(|_| below(8) > 0).collect();
            given
                .into_iter()
                .map(|(name, schema)| (name.clone(), near(schema, runner)))
                .collect()
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn shared_schemas_of_real_servers_take_what_jsonschema_takes() {
    let servers: Value =
        serde_json::from_slice(&std::fs::read(shared("tools/servers.json")).unwrap()).unwrap();
    let (mut runner, mut counts) = (TestRunner::new(config()), [0, 0]);
    for listed in servers
        .as_object()
        .unwrap()
        .values()
        .flat_map(|tools| tools.as_array().unwrap())
    {
        let schema = &listed["inputSchema"];
        let has_formats = schema["$schema"] != DRAFT_2020;
        let Ok(judge) = jsonschema::options()
            .should_validate_formats(has_formats)
            .build(schema)
        else {
            continue;
        };
        let tool = ToolDefinition::new("t", "", around(schema.clone(), DRAFT_7));
        for _ in 0..20 {
            let value = near(schema, &mut runner);
            assert_eq!(
                takes(&tool, &value),
                judge.is_valid(&value),
                "{schema} with {value}"
            );
            counts[usize::from(judge.is_valid(&value))] += 1;
        }
    }
    println!("refused and taken: {counts:?}");
    assert!(counts.iter().all(|count| *count > 2_000));
}

#[test]
fn what_is_not_enforced_refuses_nothing_wherever_it_stands() {
    for unknown in [
        json!({"$ref": "https://example.com/a.json"}),
        json!({"$dynamicRef": "#a"}),
    ] {
        for schema in [
            json!({"not": unknown}),
            json!({"oneOf": [unknown, true]}),
            json!({"if": unknown, "then": false}),
            json!({"allOf": [unknown], "unevaluatedProperties": false}),
            unknown.clone(),
        ] {
            let tool = tool_with(schema);
            assert!(takes(&tool, &json!({"a": 1})));
            assert_lacks(tool.parameters(), "example.com");
        }
    }
}

#[test]
fn formats_are_enforced_unless_the_schemas_dialect_makes_them_annotations() {
    for (format, valid, invalid) in [
        ("date", "2024-02-29", "2026-02-29"),
        ("time", "23:59:01.5+01:00", "24:00:00Z"),
        ("date-time", "2026-01-31T08:00:00Z", "2026-01-31T08:00:00"),
        ("email", "ada.l+x@example.com", "ada@@example.com"),
        ("hostname", "a-b.example.com", "-a.example.com"),
        ("ipv4", "10.0.0.1", "10.0.0.256"),
        ("ipv6", "::1", "12345::"),
        ("ip", "::1", "localhost"),
        ("uri", "https://example.com/a%20b?c#d", "example.com/a b"),
        (
            "uuid",
            "2eb8aa08-AA98-11ea-b4aa-73b441d16380",
            "2eb8aa08aa9811eab4aa73b441d16380",
        ),
    ] {
        let schema = json!({"type": "object", "properties": {"v": {"format": format}}});
        let tool = ToolDefinition::new("t", "", schema);
        assert!(
            takes(&tool, &json!(valid)) && !takes(&tool, &json!(invalid)),
            "{format}"
        );
        assert!(takes(
            &tool_with(json!({"format": format})),
            &json!(invalid)
        ));
    }
}

#[tool_type]
enum Target {
    Account(u32),
    Card(u32),
}

/// Pays.
#[tool]
async fn pay(#[serde(flatten)] target: Target) -> Target {
    target
}

#[test]
fn two_variants_of_one_enum_at_once_are_refused() {
    assert!(Pay.definition().check(r#"{"Card": 2}"#).is_ok());
    let refused = Pay.definition().check(r#"{"Account": 1, "Card": 2}"#);
    assert_has(refused.unwrap_err(), "only one");
}

#[test]
fn references_that_circle_or_double_end_at_once() {
    let link = |n: usize| json!({"$ref": format!("#/$defs/d{n}")});
    let chain = |length: usize, step: &dyn Fn(Value) -> Value| {
        let mut all: serde_json::Map<_, _> = (0..length)
            .map(|n| (format!("d{n}"), step(link(n + 1))))
            .collect();
        all.insert(format!("d{length}"), json!({"type": "string"}));
        tool_with(json!({"$ref": "#/$defs/d0", "$defs": all}))
    };
    let doubling = chain(60, &|next| json!({"anyOf": [next, next]}));
    assert!(takes(&doubling, &json!("a")) && !takes(&doubling, &json!(1)));
    assert!(!takes(&chain(5_000, &|next| next), &json!(1)));
    assert!(!takes(
        &tool_with(json!({"anyOf": [{"$ref": "#"}, {"$ref": "#"}]})),
        &json!(1)
    ));
}

#[test]
fn a_pattern_that_backtracks_without_end_refuses_the_value() {
    let tool = tool_with(json!({"pattern": "^(a*)*\\1(?=b)$"}));
    assert!(!takes(&tool, &json!("a".repeat(100))));
}
