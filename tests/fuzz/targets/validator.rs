//! For any schema and any value, our validator's verdict is that of the crate jsonschema.
#![no_main]

use libfuzzer_sys::arbitrary::{Result, Unstructured};
use tool_sdk::ToolDefinition;
use tool_sdk::serde_json::{Map, Value, json};

// Few enough that a drawn value often meets a drawn schema.
const KEYS: [&str; 4] = ["a", "b", "ab", "é"];
const TYPES: [&str; 7] = [
    "string", "integer", "number", "boolean", "null", "array", "object",
];
const PATTERNS: [&str; 5] = ["^a", "b$", "^.$", "^\\w+$", "a(?!b)"];
const BOUNDS: [&str; 4] = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"];
const COUNTS: [&str; 8] = [
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "minProperties",
    "maxProperties",
    "minContains",
    "maxContains",
];
const WITH_ONE_SCHEMA: [&str; 10] = [
    "not",
    "if",
    "then",
    "else",
    "items",
    "contains",
    "additionalProperties",
    "propertyNames",
    "unevaluatedProperties",
    "unevaluatedItems",
];
const WITH_A_LIST: [&str; 4] = ["allOf", "anyOf", "oneOf", "prefixItems"];
const WITH_A_MAP: [&str; 3] = ["properties", "patternProperties", "dependentSchemas"];

fn some<T>(
    bytes: &mut Unstructured,
    mut draw: impl FnMut(&mut Unstructured) -> Result<T>,
) -> Result<Vec<T>> {
    (0..bytes.int_in_range(1..=3)?)
        .map(|_| draw(bytes))
        .collect()
}

fn by_key(
    bytes: &mut Unstructured,
    mut draw: impl FnMut(&mut Unstructured) -> Result<Value>,
) -> Result<Value> {
    let fields = some(bytes, |bytes| Ok((*bytes.choose(&KEYS)?, draw(bytes)?)))?;
    Ok(Value::from_iter(fields))
}

fn number(bytes: &mut Unstructured) -> Result<Value> {
    Ok(match bytes.int_in_range(0..=2)? {
        0 => bytes.int_in_range(-2..=6_i64)?.into(),
        1 => (f64::from(bytes.int_in_range(-4..=12)?) / 2.0).into(),
        _ => bytes
            .choose(&[json!(i64::MIN), json!(i64::MAX), json!(u64::MAX)])?
            .clone(),
    })
}

fn value(bytes: &mut Unstructured, depth: usize) -> Result<Value> {
    let inner = |bytes: &mut Unstructured| value(bytes, depth - 1);
    Ok(
        match bytes.int_in_range(0..=if depth == 0 { 2 } else { 4 })? {
            0 => bytes
                .choose(&[json!(null), json!(true), json!(""), json!([]), json!({})])?
                .clone(),
            1 => number(bytes)?,
            2 => json!(bytes.choose(&KEYS)?),
            3 => some(bytes, inner)?.into(),
            _ => by_key(bytes, inner)?,
        },
    )
}

fn keyword(bytes: &mut Unstructured, depth: usize) -> Result<(String, Value)> {
    let inner = |bytes: &mut Unstructured| schema(bytes, depth - 1);
    let (name, content) = match bytes.int_in_range(0..=if depth == 0 { 10 } else { 16 })? {
        0 => ("type", json!(bytes.choose(&TYPES)?)),
        1 => (*bytes.choose(&BOUNDS)?, number(bytes)?),
        2 => (*bytes.choose(&COUNTS)?, bytes.int_in_range(0..=3)?.into()),
        3 => (
            "multipleOf",
            bytes.choose(&[json!(2), json!(3), json!(0.5)])?.clone(),
        ),
        4 => ("pattern", json!(bytes.choose(&PATTERNS)?)),
        5 => ("const", value(bytes, 2)?),
        6 => ("enum", some(bytes, |bytes| value(bytes, 1))?.into()),
        7 => ("required", json!([bytes.choose(&KEYS)?])),
        8 => ("uniqueItems", true.into()),
        9 => (
            "dependentRequired",
            by_key(bytes, |bytes| Ok(json!([bytes.choose(&KEYS)?])))?,
        ),
        10 => ("properties", json!({"a": {"$ref": "#"}})),
        11 | 12 => (*bytes.choose(&WITH_ONE_SCHEMA)?, inner(bytes)?),
        13 | 14 => (*bytes.choose(&WITH_A_LIST)?, some(bytes, inner)?.into()),
        _ => (*bytes.choose(&WITH_A_MAP)?, by_key(bytes, inner)?),
    };
    Ok((name.to_owned(), content))
}

fn schema(bytes: &mut Unstructured, depth: usize) -> Result<Value> {
    if bytes.ratio(1, 8)? {
        return Ok(bytes.arbitrary::<bool>()?.into());
    }
    Ok(Map::from_iter(some(bytes, |bytes| keyword(bytes, depth))?).into())
}

fn compare(bytes: &mut Unstructured) -> Result<()> {
    // Repair does not look inside `not`, so the verdict is the validator's alone.
    let inner = json!({"$id": "urn:test:inner", "allOf": [schema(bytes, 3)?]});
    let parameters = json!({"type": "object", "not": {"not": {"properties": {"v": inner}}}});
    let judge = jsonschema::draft202012::new(&inner).unwrap();
    let tool = ToolDefinition::new("t", "", parameters);
    for value in some(bytes, |bytes| value(bytes, 3))? {
        let is_taken = tool.check(&json!({"v": value}).to_string()).is_ok();
        assert_eq!(is_taken, judge.is_valid(&value), "{inner}\n{value}");
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = compare(&mut Unstructured::new(bytes));
});
