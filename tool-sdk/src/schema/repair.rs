//! Mends arguments where the schema leaves only one reading. What cannot be mended is left as it
//! is, for the validator to report.

use serde_json::{Number, Value};

use super::walk::{Object, array, is_required, types};

/// From here on a float no longer holds every whole number, so converting it could round.
const EXACT_FLOATS: f64 = 9_007_199_254_740_992.0;
/// Bounds the work on strings inside strings, and on schemas that refer to themselves in a circle.
const MAX_DEPTH: usize = 126;
const MAX_FORMS: usize = 256;

pub(super) fn repair(arguments: &mut Value, root: &Value) {
    visit(arguments, &[root], root, 0);
}

/// One way to satisfy a schema: all of these subschemas together.
type Form<'a> = Vec<&'a Object>;

/// Spreads `schemas`, which all apply, into the alternatives that their unions allow.
fn forms<'a>(schemas: &[&'a Value], root: &'a Value) -> Option<Vec<Form<'a>>> {
    let mut done = Vec::new();
    let mut open: Vec<(Form<'a>, Vec<&'a Value>)> = vec![(Vec::new(), schemas.to_vec())];
    for _ in 0..MAX_FORMS * 8 {
        let Some((mut form, mut pending)) = open.pop() else {
            return Some(done);
        };
        let Some(next) = pending.pop() else {
            done.push(form);
            continue;
        };
        let Some(schema) = next.as_object() else {
            open.push((form, pending));
            continue;
        };
        form.push(schema);
        pending.extend(array(schema, "allOf"));
        pending.extend(
            schema
                .get("$ref")
                .and_then(|reference| root.pointer(reference.as_str()?.strip_prefix('#')?)),
        );
        match array(schema, "anyOf") {
            [] => open.push((form, pending)),
            branches => open.extend(
                branches
                    .iter()
                    .map(|branch| (form.clone(), [pending.as_slice(), &[branch]].concat())),
            ),
        }
    }
    None
}

fn visit<'a>(value: &mut Value, schemas: &[&'a Value], root: &'a Value, depth: usize) {
    let Some(mut forms) = forms(schemas, root).filter(|_| depth < MAX_DEPTH) else {
        return;
    };
    if let Some(mended) = mend_scalar(value, &forms) {
        *value = mended;
    }
    forms.retain(|form| admits(form, value));
    if forms.len() > 1
        && let Value::Object(fields) = &*value
    {
        forms.retain(|form| is_plausible(form, fields));
    }
    let [form] = forms.as_slice() else { return };
    match value {
        Value::Object(fields) => mend_object(fields, form, root, depth),
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                let schemas = form.iter().filter_map(|schema| {
                    array(schema, "prefixItems")
                        .get(index)
                        .or(schema.get("items"))
                });
                visit(item, &schemas.collect::<Vec<&Value>>(), root, depth + 1);
            }
        }
        _ => {}
    }
}

/// Whether the value's type, and its place in an `enum`, suit `form`.
fn admits(form: &Form<'_>, value: &Value) -> bool {
    let has_type = |name: &str| match value {
        Value::Null => name == "null",
        Value::Bool(_) => name == "boolean",
        Value::Number(number) => name == "number" || (name == "integer" && !number.is_f64()),
        Value::String(_) => name == "string",
        Value::Array(_) => name == "array",
        Value::Object(_) => name == "object",
    };
    form.iter().all(|schema| {
        let (names, values) = (types(schema), array(schema, "enum"));
        (names.is_empty() || names.into_iter().any(has_type))
            && (values.is_empty() || values.contains(value))
    })
}

fn mend_scalar(value: &Value, forms: &[Form<'_>]) -> Option<Value> {
    let is_admitted = |value: &Value| forms.iter().any(|form| admits(form, value));
    if is_admitted(value) {
        return None;
    }
    match value {
        Value::Number(number) => whole(number).filter(is_admitted),
        Value::String(text) => {
            let listed = forms
                .iter()
                .flatten()
                .flat_map(|schema| array(schema, "enum"))
                .filter_map(Value::as_str);
            if let Some(name) = only_match(text, listed) {
                return Some(name.into());
            }
            // Where a string is what is meant, "null" or "1" is a wrong string, not another type.
            let wants_string = |schema: &&Object| {
                types(schema).contains(&"string")
                    || array(schema, "enum").iter().any(Value::is_string)
            };
            if forms.iter().flatten().any(wants_string) {
                return None;
            }
            let parsed = parse_exactly(text.trim())?;
            if is_admitted(&parsed) {
                Some(parsed)
            } else {
                whole(parsed.as_number()?).filter(is_admitted)
            }
        }
        _ => None,
    }
}

fn whole(number: &Number) -> Option<Value> {
    let float = number
        .as_f64()
        .filter(|float| float.fract() == 0.0 && float.abs() < EXACT_FLOATS)?;
    Some((float as i64).into())
}

fn parse_exactly(text: &str) -> Option<Value> {
    if let Some(flag) = [true, false]
        .into_iter()
        .find(|flag| text.eq_ignore_ascii_case(&flag.to_string()))
    {
        return Some(flag.into());
    }
    let parsed: Value = serde_json::from_str(text).ok()?;
    if let Some(float) = parsed.as_f64().filter(|_| parsed.is_f64()) {
        let digits = |number: &str| {
            number
                .split(['e', 'E'])
                .next()
                .unwrap_or_default()
                .replace(['-', '.'], "")
                .trim_matches('0')
                .to_owned()
        };
        return (digits(text) == digits(&format!("{float:e}"))).then_some(parsed);
    }
    Some(parsed)
}

/// The one candidate that differs from `text` only in case style, as `dryRun` does from `dry_run`.
fn only_match<'a>(text: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    // A leading sign is meaning, not style: `-date` is not `date`.
    let fold = |name: &str| -> String {
        let kept = name.char_indices().filter(|(at, c)| {
            *at == 0 || !matches!(c, '_' | '-') || !name[at + 1..].starts_with(char::is_alphabetic)
        });
        kept.flat_map(|(_, c)| c.to_lowercase()).collect()
    };
    let wanted = fold(text);
    let mut matches = candidates.filter(|candidate| fold(candidate) == wanted);
    let first = matches.next()?;
    matches.all(|other| other == first).then_some(first)
}

fn properties<'a>(form: &Form<'a>) -> impl Iterator<Item = (&'a String, &'a Value)> {
    form.iter()
        .filter_map(|schema| schema.get("properties")?.as_object())
        .flatten()
}

/// Whether `fields` has the required keys and the tag of this variant, in any case style.
fn is_plausible(form: &Form<'_>, fields: &Object) -> bool {
    properties(form).all(|(name, property)| {
        let given = fields
            .get(name)
            .or_else(|| fields.get(only_match(name, fields.keys().map(String::as_str))?));
        let given = given.filter(|given| {
            !given.is_null()
                || property
                    .as_object()
                    .is_some_and(|schema| admits(&vec![schema], given))
        });
        match (given, property["enum"].as_array().map(Vec::as_slice)) {
            (None, _) => !form.iter().any(|schema| is_required(schema, name)),
            (Some(Value::String(text)), Some([Value::String(tag)])) => {
                only_match(text, [tag.as_str()].into_iter()).is_some()
            }
            _ => true,
        }
    })
}

fn mend_object<'a>(fields: &mut Object, form: &Form<'a>, root: &'a Value, depth: usize) {
    let is_known = |key: &str| properties(form).any(|(name, _)| name == key);
    let extras: Vec<&Value> = form
        .iter()
        .filter_map(|schema| schema.get("additionalProperties"))
        .filter(|extra| **extra != false)
        .collect();
    let patterns: Vec<&Value> = form
        .iter()
        .filter_map(|schema| schema.get("patternProperties")?.as_object())
        .flat_map(Object::values)
        .collect();
    // In a map, any key is meant as it is written.
    let is_map = !extras.is_empty() || !patterns.is_empty();
    let unknown: Vec<String> = fields
        .keys()
        .filter(|key| !is_map && !is_known(key))
        .cloned()
        .collect();
    for key in &unknown {
        if let Some(name) = only_match(key, properties(form).map(|(name, _)| name.as_str()))
            && !fields.contains_key(name)
            && only_match(name, unknown.iter().map(String::as_str)).is_some()
            && let Some(value) = fields.remove(key)
        {
            fields.insert(name.to_owned(), value);
        }
    }

    let is_closed = form
        .iter()
        .any(|schema| schema.get("additionalProperties") == Some(&Value::Bool(false)));
    fields.retain(|key, value| {
        let mut schemas: Vec<&Value> = properties(form)
            .filter(|(name, _)| *name == key)
            .map(|(_, property)| property)
            .collect();
        let is_declared = !schemas.is_empty();
        if !is_declared {
            schemas = match patterns.as_slice() {
                [] => extras.clone(),
                [only] if is_closed => vec![only],
                _ => Vec::new(),
            };
        }
        visit(value, &schemas, root, depth + 1);
        if !value.is_null() || form.iter().any(|schema| is_required(schema, key)) {
            return true;
        }
        // Strict modes send null for every key that they leave out, those of other variants included.
        if is_declared {
            forms(&schemas, root).is_none_or(|forms| forms.iter().any(|form| admits(form, value)))
        } else {
            is_map || !is_closed
        }
    });
}
