//! For any schema, what repair accepts satisfies it, and what it refuses is explained in few words.
#![no_main]

mod support;

use libfuzzer_sys::arbitrary::{Result, Unstructured};
use tool_sdk::runtime::Batch;
use tool_sdk::serde_json::{self, Map, Value, json};
use tool_sdk::{CallStatus, RunContext, Runtime, ToolCall, ToolDefinition, ToolRuntime, tool_fn};

// Few enough that a drawn value often meets a drawn schema.
const KEYS: [&str; 5] = ["kind", "Kind", "dry_run", "dryRun", "inner"];
const WORDS: [&str; 8] = ["a", "A", "b", "1", "2.0", "true", "null", ""];
const DEFINITIONS: [&str; 3] = ["A", "B", "C"];

fn some<T>(
    bytes: &mut Unstructured,
    mut draw: impl FnMut(&mut Unstructured) -> Result<T>,
) -> Result<Vec<T>> {
    (0..bytes.int_in_range(1..=3)?)
        .map(|_| draw(bytes))
        .collect()
}

fn object(bytes: &mut Unstructured, depth: usize) -> Result<Value> {
    let field = |bytes: &mut Unstructured| {
        Ok((
            bytes.choose(&KEYS)?.to_string(),
            schema(bytes, depth, true)?,
        ))
    };
    let properties = Map::from_iter(some(bytes, field)?);
    let required: Vec<&String> = properties.keys().take(bytes.int_in_range(0..=3)?).collect();
    let mut object = json!({"type": "object", "properties": properties, "required": required});
    if bytes.arbitrary()? {
        object["additionalProperties"] = false.into();
    }
    Ok(object)
}

fn schema(bytes: &mut Unstructured, depth: usize, may_refer: bool) -> Result<Value> {
    let inner = |bytes: &mut Unstructured| schema(bytes, depth - 1, true);
    // A definition that is itself, with no object or array between, has no meaning.
    let variant = |bytes: &mut Unstructured| schema(bytes, depth - 1, may_refer);
    Ok(
        match bytes.int_in_range(0..=if depth == 0 { 5 } else { 12 })? {
            0 => {
                json!({"type": bytes.choose(&["string", "integer", "number", "boolean", "null"])?})
            }
            1 => json!({"type": ["integer", "null"], "minimum": 1}),
            2 => json!({"const": bytes.choose(&WORDS)?}),
            3 => json!({"enum": ["a", "b", 1]}),
            4 | 5 if may_refer => {
                json!({"$ref": format!("#/$defs/{}", bytes.choose(&DEFINITIONS)?)})
            }
            4 | 5 => json!({"type": "string", "maxLength": 1}),
            6 => json!({"type": "array", "items": inner(bytes)?}),
            7 => json!({"type": "array", "prefixItems": some(bytes, inner)?}),
            8 => json!({"type": "object", "additionalProperties": inner(bytes)?}),
            9 | 10 => json!({"anyOf": some(bytes, variant)?}),
            _ => object(bytes, depth - 1)?,
        },
    )
}

fn value(bytes: &mut Unstructured, depth: usize) -> Result<Value> {
    let inner = |bytes: &mut Unstructured| value(bytes, depth - 1);
    Ok(
        match bytes.int_in_range(0..=if depth == 0 { 1 } else { 6 })? {
            0 => bytes
                .choose(&[json!(null), json!(true), json!(0), json!(1), json!(2.0)])?
                .clone(),
            1 => json!(bytes.choose(&WORDS)?),
            2 => inner(bytes)?.to_string().into(),
            3 => some(bytes, inner)?.into(),
            _ => Value::from_iter(some(bytes, |bytes| {
                Ok((*bytes.choose(&KEYS)?, inner(bytes)?))
            })?),
        },
    )
}

fn check(bytes: &mut Unstructured) -> Result<()> {
    let mut parameters = object(bytes, 2)?;
    for name in DEFINITIONS {
        parameters["$defs"][name] = schema(bytes, 3, false)?;
    }
    let arguments = json!({*bytes.choose(&KEYS)?: value(bytes, 12)?});

    let definition = ToolDefinition::new("echo", "Echoes.", parameters.clone());
    let echo = tool_fn(definition, async |arguments, _| arguments.to_string());
    let runtime = Runtime::builder().tool(echo).build().unwrap();
    let calls = [ToolCall::new("c", "echo", arguments.to_string())];
    let result =
        support::block_on(runtime.gather(&Batch::new(calls.clone()), &RunContext::default()))
            .remove(0);
    let text = result.response().text();
    let is_valid = |value: &Value| jsonschema::is_valid(&parameters, value);
    if result.status() == CallStatus::Ok {
        assert!(
            is_valid(&serde_json::from_str(&text).unwrap()),
            "{parameters}\n{arguments}\n{text}"
        );
    } else {
        assert_eq!(
            result.status(),
            CallStatus::InvalidArguments,
            "{parameters}\n{arguments}"
        );
        assert!(
            (2..=52).contains(&text.lines().count()),
            "{parameters}\n{arguments}\n{text}"
        );
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = check(&mut Unstructured::new(bytes));
});
