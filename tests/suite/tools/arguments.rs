use serde_json::{Value, json};
use tool_sdk::{CallStatus, ToolDefinition, tool, tool_fn};

use crate::support::tools::echo;
use crate::support::{assert_has, assert_lacks, call, call_text};

async fn read(text: &str) -> Result<Value, String> {
    let result = call_text(&echo(), "echo", text).await;
    match result.status() {
        CallStatus::Ok => Ok(serde_json::from_str(&result.response().text()).unwrap()),
        status => {
            assert_eq!(status, CallStatus::InvalidArguments);
            Err(result.response().text())
        }
    }
}

#[tokio::test]
async fn a_backslash_before_a_raw_line_break_is_refused() {
    let read = read("{\"name\": \"cd src\nmake \\\n  all\"}").await;
    assert_has(read.unwrap_err(), "invalid escape");
}

#[tokio::test]
async fn what_has_one_reading_is_repaired() {
    let cases = [
        (
            r#"{"depth": "1", "ratio": " 0.25 ", "dry_run": "True"}"#,
            json!({"depth": 1, "ratio": 0.25, "dry_run": true}),
        ),
        (
            r#"{"depth": 2.0, "either": 3.0}"#,
            json!({"depth": 2, "either": 3}),
        ),
        (r#"{"depth": "2.0"}"#, json!({"depth": 2})),
        (
            r#"{"points": "[{\"x\": \"1\"}]", "point": "{\"X\": 2}"}"#,
            json!({"points": [{"x": 1}], "point": {"x": 2}}),
        ),
        (
            r#"{"limit": null, "name": null, "clear": null}"#,
            json!({"limit": null, "clear": null}),
        ),
        (
            r#"{"Mode": "VerySlow", "dryRun": false}"#,
            json!({"mode": "very_slow", "dry_run": false}),
        ),
        (r#"{"labels": {"Key": "1"}}"#, json!({"labels": {"Key": 1}})),
        ("", json!({})),
        ("null", json!({})),
        ("```json\n{\"depth\": 1}\n```", json!({"depth": 1})),
        (r#""{\"depth\": 1}""#, json!({"depth": 1})),
        ("\u{feff}{\"depth\": 1}\r\n", json!({"depth": 1})),
    ];
    for (text, repaired) in cases {
        assert_eq!(read(text).await, Ok(repaired), "{text}");
    }
}

#[tokio::test]
async fn a_value_that_may_be_a_string_is_never_altered() {
    let arguments =
        read(r#"{"depth": "1", "name": " {\"a\": 1} ", "either": "007", "clear": "null"}"#).await;
    assert_eq!(
        arguments,
        Ok(json!({"depth": 1, "name": " {\"a\": 1} ", "either": "007", "clear": "null"}))
    );
    assert_has(
        read(r#"{"name": 7.5}"#).await.unwrap_err(),
        "name: expected a string, got 7.5",
    );
}

#[tokio::test]
async fn nothing_is_rounded_completed_or_guessed() {
    let cases = [
        (r#"{"depth": 2.5}"#, "depth: expected an integer"),
        (
            r#"{"depth": "2.0000000000000000001"}"#,
            "depth: expected an integer",
        ),
        (
            r#"{"depth": "9007199254740993.0"}"#,
            "depth: expected an integer",
        ),
        (r#"{"name": "abc"#, "cut off"),
        (r#"{"depth": 1} {"depth": 2}"#, "not valid JSON"),
        (r#"{"mode": "date"}"#, "mode: expected one of"),
        (r#"{"Depth": 1, "DEPTH": 2}"#, "unknown key"),
        (r#"{"depth": 1, "Depth": 2}"#, "Depth: unknown key"),
        ("[1]", "must be a JSON object"),
    ];
    for (text, problem) in cases {
        assert_has(read(text).await.unwrap_err(), problem);
    }
}

#[tokio::test]
async fn every_problem_is_listed_by_path() {
    let problems =
        read(r#"{"dept": 1, "mode": "fsat", "code": "ABCD", "day": "soon", "points": [{"x": 1}, {}, {"x": true}]}"#)
            .await
            .unwrap_err();
    for problem in [
        "- dept: unknown key; did you mean `depth`?",
        "did you mean \"fast\"?",
        "does not match \"^[a-z]+$\"",
        "longer than 3 characters",
        "- day: the string \"soon\" is not a valid \"date\"",
        "- points[1].x: missing; expected an integer",
        "- points[2].x: expected an integer, got true",
    ] {
        assert_has(&problems, problem);
    }
}

#[tokio::test]
async fn the_answer_stays_short_however_wrong_the_arguments() {
    let problems =
        read(&json!({"points": vec![true; 5000], "depth": "x".repeat(100_000)}).to_string())
            .await
            .unwrap_err();
    assert_has(&problems, "- and more");
    assert!(problems.len() < 5000);
}

#[tokio::test]
async fn a_number_that_the_rust_type_cannot_hold_is_reported_by_path() {
    /// Sums.
    #[tool]
    async fn sum(terms: Vec<u32>) -> u32 {
        terms.iter().sum()
    }
    assert_has(
        call(Sum, json!({"terms": [1, 5_000_000_000_u64]}))
            .await
            .response(),
        "terms[1]: invalid value",
    );
}

#[tokio::test]
async fn a_mistyped_tool_name_gets_the_nearest_one() {
    let result = call_text(&echo(), "functions.Echo", "{}").await;
    assert_eq!(result.status(), CallStatus::UnknownTool);
    assert_has(result.response(), "Did you mean `echo`?");
    assert_lacks(
        call_text(&echo(), "zzz", "{}").await.response(),
        "Did you mean",
    );
}

#[tokio::test]
async fn a_key_in_the_wrong_case_is_repaired_where_the_schema_would_let_it_pass() {
    let open = ToolDefinition::new(
        "wipe",
        "Wipes.",
        json!({"properties": {"dry_run": {"type": "boolean"}}}),
    );
    let result = call(
        tool_fn(open, async |arguments, _| arguments.to_string()),
        json!({"dryRun": true, "other": null}),
    )
    .await;
    assert_eq!(result.response().text(), r#"{"dry_run":true,"other":null}"#);
}

async fn explained(schema: Value, value: Value) -> String {
    let definition = ToolDefinition::new("take", "Takes.", json!({"properties": {"a": schema}}));
    let result = call(tool_fn(definition, async |_, _| ()), json!({"a": value})).await;
    let text = result.response().text();
    text.split_once('\n').unwrap().1.to_owned()
}

#[tokio::test]
async fn a_mistake_in_a_union_is_explained_against_the_variant_that_was_meant() {
    let object = |properties: Value| {
        let required: Vec<&String> = properties.as_object().unwrap().keys().collect();
        json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
    };
    let number = json!({"type": "number"});
    let tagged = json!({"oneOf": [
        object(json!({"kind": {"const": "circle"}, "radius": number})),
        object(json!({"kind": {"const": "square"}, "side": number})),
    ]});
    let external =
        json!({"oneOf": [object(json!({"circle": number})), object(json!({"square": number}))]});
    let untagged =
        json!({"anyOf": [{"type": "string", "minLength": 2}, {"type": "array", "items": number}]});
    let cases = [
        (
            &tagged,
            json!({"kind": "square", "side": true}),
            "- a.side: expected a number, got true",
        ),
        (
            &tagged,
            json!({"kind": "sqare", "side": 1}),
            r#"- a.kind: expected one of "circle", "square", got the string "sqare"; did you mean "square"?"#,
        ),
        (
            &tagged,
            json!({"side": 1}),
            r#"- a.kind: missing; expected "square""#,
        ),
        (
            &tagged,
            json!({}),
            r#"- a.kind: missing; expected one of "circle", "square""#,
        ),
        (
            &external,
            json!({"square": true}),
            "- a.square: expected a number, got true",
        ),
        (
            &external,
            json!({"sqare": 1}),
            "- a.square: missing; expected a number (`sqare` was given instead)\n- a.sqare: unknown key; did you mean `square`?",
        ),
        (
            &external,
            json!({}),
            "- a: expected an object with circle, or an object with square, got an object",
        ),
        (
            &untagged,
            json!([1, true]),
            "- a[1]: expected a number, got true",
        ),
        (
            &untagged,
            json!("x"),
            r#"- a: the string "x" is shorter than 2 characters"#,
        ),
        (
            &untagged,
            json!(true),
            "- a: expected a string, or an array, got true",
        ),
    ];
    for (schema, value, problems) in cases {
        assert_eq!(explained(schema.clone(), value).await, problems);
    }
}

#[tokio::test]
async fn a_rule_of_any_other_keyword_is_named_by_path_too() {
    let cases = [
        (json!({"not": {"type": "string"}}), json!("x"), "- a: "),
        (json!({"contains": {"const": 1}}), json!([2]), "- a: "),
        (
            json!({"uniqueItems": true}),
            json!([2, 2]),
            "the same item twice",
        ),
        (
            json!({"if": {"required": ["x"]}, "then": {"required": ["y"]}}),
            json!({"x": 1}),
            "\"y\"",
        ),
        (
            json!({"patternProperties": {"^x": {"type": "integer"}}}),
            json!({"x1": true, "y": true}),
            "- a.x1: expected an integer",
        ),
        (
            json!({"patternProperties": {"^x": {}}, "additionalProperties": false}),
            json!({"x1": 1, "y": 1}),
            "- a.y: unknown key",
        ),
        (
            json!({"properties": {"x": {}}, "unevaluatedProperties": false}),
            json!({"x": 1, "y": 1}),
            "- a.y: unknown key",
        ),
        (
            json!({"prefixItems": [{"type": "string"}], "items": false}),
            json!(["x", 1]),
            "- a[1]: ",
        ),
    ];
    for (schema, value, problem) in cases {
        let problems = explained(schema, value).await;
        assert_eq!(problems.lines().count(), 1, "{problems}");
        assert_has(problems, problem);
    }
}
