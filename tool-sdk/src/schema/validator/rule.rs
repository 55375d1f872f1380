//! The keywords that hold no subschema: how each is read, judged and put in words.

use std::borrow::Cow;
use std::collections::HashSet;

use serde_json::{Number, Value};

use super::formats::Format;
use super::{Pattern, numbers};
use crate::schema::walk::JsonObject;
use crate::text::excerpt;

pub(in crate::schema) enum KeywordRule {
    Types(Vec<Type>),
    /// `enum` or `const`, with each value in its canonical form.
    Listed(HashSet<Value>),
    Required(Vec<String>),
    RequiredBy {
        key: String,
        names: Vec<String>,
    },
    Bound {
        limit: Number,
        end: End,
        is_exclusive: bool,
    },
    MultipleOf(Number),
    Size {
        limit: u64,
        end: End,
        unit: CountedUnit,
    },
    Pattern(Pattern),
    Format(&'static Format),
    UniqueItems,
}

#[derive(Clone, Copy)]
pub(in crate::schema) enum Type {
    Null,
    Boolean,
    Integer,
    Number,
    String,
    Array,
    Object,
}

#[derive(Clone, Copy)]
pub(in crate::schema) enum End {
    Least,
    Most,
}

#[derive(Clone, Copy)]
pub(in crate::schema) enum CountedUnit {
    Characters,
    Items,
    Keys,
}

const SIZES: [(&str, End, CountedUnit); 6] = [
    ("minLength", End::Least, CountedUnit::Characters),
    ("maxLength", End::Most, CountedUnit::Characters),
    ("minItems", End::Least, CountedUnit::Items),
    ("maxItems", End::Most, CountedUnit::Items),
    ("minProperties", End::Least, CountedUnit::Keys),
    ("maxProperties", End::Most, CountedUnit::Keys),
];

impl KeywordRule {
    /// The rules that `schema` itself states. The error says which keyword is malformed.
    pub(in crate::schema) fn all_of(schema: &JsonObject) -> Result<Vec<Self>, String> {
        // OpenAPI's way to add null to a type.
        let is_nullable = schema.get("nullable") == Some(&Value::Bool(true));
        let mut rules = Vec::new();
        for (keyword, value) in schema {
            match (keyword.as_str(), value) {
                ("type", _) => {
                    let mut types = Type::all_in(value)?;
                    types.extend(is_nullable.then_some(Type::Null));
                    rules.push(Self::Types(types));
                }
                ("const", _) => rules.push(Self::listing([value])),
                ("enum", Value::Array(values)) => rules.push(Self::listing(
                    values.iter().chain(is_nullable.then_some(&Value::Null)),
                )),
                ("enum" | "examples", _) if !value.is_array() => {
                    return Err(malformed(keyword, "a list"));
                }
                ("required", Value::Array(listed)) => {
                    rules.push(Self::Required(names(keyword, listed)?))
                }
                ("dependentRequired" | "dependencies", Value::Object(by_key)) => {
                    for (key, listed) in by_key {
                        if let Value::Array(listed) = listed {
                            rules.push(Self::RequiredBy {
                                key: key.clone(),
                                names: names(keyword, listed)?,
                            });
                        }
                    }
                }
                ("multipleOf", Value::Number(step)) if step.as_f64() > Some(0.0) => {
                    rules.push(Self::MultipleOf(step.clone()))
                }
                ("multipleOf", _) => return Err(malformed(keyword, "a number above zero")),
                ("pattern", Value::String(pattern)) => {
                    rules.push(Self::Pattern(Pattern::new(pattern)?))
                }
                ("format", Value::String(name)) => {
                    rules.extend(Format::named(name).map(Self::Format))
                }
                ("pattern" | "format" | "description", _) if !value.is_string() => {
                    return Err(malformed(keyword, "a string"));
                }
                ("uniqueItems", Value::Bool(true)) => rules.push(Self::UniqueItems),
                _ => {}
            }
        }
        rules.extend(bounds(schema, End::Least, "minimum", "exclusiveMinimum")?);
        rules.extend(bounds(schema, End::Most, "maximum", "exclusiveMaximum")?);
        for (keyword, end, unit) in SIZES {
            rules.extend(count(schema, keyword)?.map(|limit| Self::Size { limit, end, unit }));
        }
        Ok(rules)
    }

    fn listing<'a>(values: impl IntoIterator<Item = &'a Value>) -> Self {
        Self::Listed(
            values
                .into_iter()
                .map(|value| canonical(value).into_owned())
                .collect(),
        )
    }

    pub(in crate::schema) fn holds(&self, value: &Value) -> bool {
        match (self, value) {
            (Self::Types(types), _) => types.iter().any(|wanted| wanted.has(value)),
            (Self::Listed(values), _) => values.contains(&*canonical(value)),
            (Self::Required(names), Value::Object(fields)) => {
                names.iter().all(|name| fields.contains_key(name))
            }
            (Self::RequiredBy { key, names }, Value::Object(fields)) => {
                !fields.contains_key(key) || names.iter().all(|name| fields.contains_key(name))
            }
            (
                Self::Bound {
                    limit,
                    end,
                    is_exclusive,
                },
                Value::Number(number),
            ) => {
                let inward = match end {
                    End::Least => numbers::compare(number, limit),
                    End::Most => numbers::compare(limit, number),
                };
                inward.is_gt() || (inward.is_eq() && !is_exclusive)
            }
            (Self::MultipleOf(step), Value::Number(number)) => numbers::is_multiple(number, step),
            (Self::Size { limit, end, unit }, _) => {
                unit.size_of(value).is_none_or(|size| match end {
                    End::Least => size as u64 >= *limit,
                    End::Most => size as u64 <= *limit,
                })
            }
            (Self::Pattern(pattern), Value::String(text)) => pattern.is_match(text),
            (Self::Format(format), Value::String(text)) => (format.holds)(text),
            (Self::UniqueItems, Value::Array(items)) => {
                let mut seen = HashSet::new();
                items.iter().all(|item| seen.insert(canonical(item)))
            }
            // The rule is about another type of value.
            _ => true,
        }
    }

    /// What to say of a value that breaks it, after the value itself. There are no words here for
    /// a value's shape, which is explained against the variant that was meant.
    pub(in crate::schema) fn breach(&self) -> Option<String> {
        Some(match self {
            Self::Types(_) | Self::Listed(_) | Self::Required(_) => return None,
            Self::RequiredBy { key, names } => {
                format!("has `{key}`, so it also needs `{}`", names.join("`, `"))
            }
            Self::Bound {
                limit,
                end,
                is_exclusive,
            } => match (end, is_exclusive) {
                (End::Least, false) => format!("is less than the minimum of {limit}"),
                (End::Most, false) => format!("is greater than the maximum of {limit}"),
                (End::Least, true) => format!("has to be greater than {limit}"),
                (End::Most, true) => format!("has to be less than {limit}"),
            },
            Self::MultipleOf(step) => format!("is not a multiple of {step}"),
            Self::Size { limit, end, unit } => {
                let comparison = match end {
                    End::Least => "shorter",
                    End::Most => "longer",
                };
                let plural = if *limit == 1 { "" } else { "s" };
                format!("is {comparison} than {limit} {}{plural}", unit.noun())
            }
            Self::Pattern(pattern) => {
                format!("does not match \"{}\"", excerpt(pattern.source(), 300))
            }
            Self::Format(format) => {
                format!(
                    "is not a valid \"{}\", such as {}",
                    format.name, format.example
                )
            }
            Self::UniqueItems => "has the same item twice".to_owned(),
        })
    }
}

impl Type {
    fn all_in(listed: &Value) -> Result<Vec<Self>, String> {
        let names = listed
            .as_array()
            .map_or(std::slice::from_ref(listed), Vec::as_slice);
        let read = |name: &Value| match name.as_str() {
            Some("null") => Ok(Self::Null),
            Some("boolean") => Ok(Self::Boolean),
            Some("integer") => Ok(Self::Integer),
            Some("number") => Ok(Self::Number),
            Some("string") => Ok(Self::String),
            Some("array") => Ok(Self::Array),
            Some("object") => Ok(Self::Object),
            _ => Err(format!(
                "{} is no `type`; write null, boolean, integer, number, string, array or object",
                excerpt(&name.to_string(), 60)
            )),
        };
        names.iter().map(read).collect()
    }

    fn has(self, value: &Value) -> bool {
        match self {
            Self::Null => value.is_null(),
            Self::Boolean => value.is_boolean(),
            Self::Integer => value.as_f64().is_some_and(|number| number.fract() == 0.0),
            Self::Number => value.is_number(),
            Self::String => value.is_string(),
            Self::Array => value.is_array(),
            Self::Object => value.is_object(),
        }
    }
}

impl CountedUnit {
    fn size_of(self, value: &Value) -> Option<usize> {
        match self {
            Self::Characters => Some(value.as_str()?.chars().count()),
            Self::Items => Some(value.as_array()?.len()),
            Self::Keys => Some(value.as_object()?.len()),
        }
    }

    fn noun(self) -> &'static str {
        match self {
            Self::Characters => "character",
            Self::Items => "item",
            Self::Keys => "key",
        }
    }
}

fn bounds(
    schema: &JsonObject,
    end: End,
    inclusive: &str,
    exclusive: &str,
) -> Result<Vec<KeywordRule>, String> {
    // In draft 4, the second keyword is a flag on the first.
    let is_flagged = schema.get(exclusive) == Some(&Value::Bool(true));
    let mut rules = Vec::new();
    for (keyword, is_exclusive) in [(inclusive, is_flagged), (exclusive, true)] {
        match schema.get(keyword) {
            Some(Value::Number(limit)) => rules.push(KeywordRule::Bound {
                limit: limit.clone(),
                end,
                is_exclusive,
            }),
            Some(Value::Bool(_)) if keyword == exclusive => {}
            Some(_) => return Err(malformed(keyword, "a number")),
            None => {}
        }
    }
    Ok(rules)
}

fn names(keyword: &str, listed: &[Value]) -> Result<Vec<String>, String> {
    let names: Option<Vec<String>> = listed
        .iter()
        .map(|name| Some(name.as_str()?.to_owned()))
        .collect();
    names.ok_or_else(|| malformed(keyword, "a list of names"))
}

pub(super) fn count(schema: &JsonObject, keyword: &str) -> Result<Option<u64>, String> {
    match schema.get(keyword).map(Value::as_f64) {
        None => Ok(None),
        Some(Some(count)) if count >= 0.0 && count.fract() == 0.0 => Ok(Some(count as u64)),
        Some(_) => Err(malformed(keyword, "a whole number that is not negative")),
    }
}

pub(super) fn malformed(keyword: &str, wanted: &str) -> String {
    format!("`{keyword}` has to be {wanted}")
}

/// The value with `1` in the place of each `1.0`, which JSON Schema takes for the same.
fn canonical(value: &Value) -> Cow<'_, Value> {
    let owned = |value: &Value| canonical(value).into_owned();
    match value {
        Value::Number(number) => Cow::Owned(numbers::canonical(number).into()),
        Value::Array(items) => Cow::Owned(items.iter().map(owned).collect()),
        Value::Object(fields) => Cow::Owned(
            fields
                .iter()
                .map(|(key, field)| (key.clone(), owned(field)))
                .collect(),
        ),
        Value::Null | Value::Bool(_) | Value::String(_) => Cow::Borrowed(value),
    }
}
