//! Has the validator judge the keywords that say nothing of a value's shape, such as `pattern`.

use std::collections::HashMap;

use jsonschema::{Draft, ValidationError, Validator};
use serde_json::{Value, json};

use super::forms::address;
use super::wording::describe;
use crate::schema::walk::Object;
use crate::text::excerpt;

/// Each gives at most a few errors, so the validator may word them.
const SIMPLE: [&str; 15] = [
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "pattern",
    "format",
    "minItems",
    "maxItems",
    "uniqueItems",
    "minProperties",
    "maxProperties",
    "dependentRequired",
];
/// These hold schemas, whose errors could be past counting. So the rule itself is quoted.
const NESTED: [&[&str]; 7] = [
    &["not"],
    &["oneOf"],
    &["propertyNames"],
    &["dependencies"],
    &["dependentSchemas"],
    &["if", "then", "else"],
    &["contains", "minContains", "maxContains"],
];

/// Nothing is fetched: a remote `$ref` is an error.
pub(super) fn compile(schema: &Value) -> Result<Validator, ValidationError<'static>> {
    jsonschema::options()
        .with_draft(Draft::Draft202012)
        .should_validate_formats(true)
        .with_retriever(NoRetrieval)
        .build(schema)
}

/// Another crate in the build may have turned on jsonschema's own fetching.
struct NoRetrieval;

impl jsonschema::Retrieve for NoRetrieval {
    fn retrieve(
        &self,
        _: &jsonschema::Uri<String>,
    ) -> Result<Value, Box<dyn std::error::Error + Send + Sync>> {
        Err("outside schemas are never fetched; put it under `$defs`".into())
    }
}

struct Rule {
    validator: Validator,
    /// What to say in place of the validator's own words.
    quoted: Option<String>,
}

/// The rules of each subschema, compiled when they are first needed.
pub(super) struct Rules<'a> {
    root: &'a Value,
    by_address: HashMap<usize, Vec<Rule>>,
    patterns: HashMap<&'a str, Option<Validator>>,
}

impl<'a> Rules<'a> {
    pub(super) fn new(root: &'a Value) -> Self {
        Self {
            root,
            by_address: HashMap::new(),
            patterns: HashMap::new(),
        }
    }

    /// Each rule of `schema` that `value` breaks, in words.
    pub(super) fn broken(&mut self, schema: &'a Object, value: &Value) -> Vec<String> {
        let rules = self
            .by_address
            .entry(address(schema))
            .or_insert_with(|| rules_of(schema, self.root));
        let mut problems = Vec::new();
        for rule in rules.iter().filter(|rule| !rule.validator.is_valid(value)) {
            match &rule.quoted {
                Some(quoted) => {
                    problems.push(format!("{} breaks the rule {quoted}", describe(value)))
                }
                None => problems.extend(
                    rule.validator
                        .iter_errors(value)
                        .map(|error| excerpt(&error.masked_with(describe(value)).to_string(), 400)),
                ),
            }
        }
        problems
    }

    pub(super) fn is_match(&mut self, pattern: &'a str, key: &str) -> bool {
        let compiled = self
            .patterns
            .entry(pattern)
            .or_insert_with(|| compile(&json!({"pattern": pattern})).ok());
        compiled
            .as_ref()
            .is_some_and(|validator| validator.is_valid(&Value::from(key)))
    }
}

fn rules_of(schema: &Object, root: &Value) -> Vec<Rule> {
    let only = |keywords: &[&str]| -> Option<Value> {
        let present = keywords
            .iter()
            .filter_map(|keyword| schema.get_key_value(*keyword));
        let part: Object = present
            .map(|(keyword, value)| (keyword.clone(), value.clone()))
            .collect();
        (!part.is_empty()).then(|| part.into())
    };
    let mut rules = Vec::new();
    if let Some(Ok(validator)) = only(&SIMPLE).map(|part| compile(&part)) {
        rules.push(Rule {
            validator,
            quoted: None,
        });
    }
    for mut part in NESTED.into_iter().filter_map(only) {
        let text = part.to_string();
        if text.contains("$ref")
            && let Some(definitions) = root.get("$defs")
        {
            part["$defs"] = definitions.clone();
        }
        if let Ok(validator) = compile(&part) {
            rules.push(Rule {
                validator,
                quoted: Some(excerpt(&text, 400)),
            });
        }
    }
    rules
}
