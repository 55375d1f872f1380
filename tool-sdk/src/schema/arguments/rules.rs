//! Puts in words the keywords that say nothing of a value's shape, such as `pattern`.

use std::collections::HashMap;

use serde_json::Value;

use super::wording::describe;
use crate::schema::validator::{KeywordRule, Pattern, Validator};
use crate::schema::walk::{JsonObject, address};
use crate::text::excerpt;

/// These hold schemas, whose problems could be past counting. So the rule itself is quoted.
const NESTED: [&[&str]; 7] = [
    &["not"],
    &["oneOf"],
    &["propertyNames"],
    &["dependencies"],
    &["dependentSchemas"],
    &["if", "then", "else"],
    &["contains", "minContains", "maxContains"],
];

enum Test {
    Plain(KeywordRule),
    Nested(Validator),
}

struct WordedRule {
    test: Test,
    /// What is said of a value that fails the test.
    breach: String,
}

/// The rules of each subschema, compiled when they are first needed.
pub(super) struct Rules<'a> {
    root: &'a Value,
    by_address: HashMap<usize, Vec<WordedRule>>,
    patterns: HashMap<&'a str, Option<Pattern>>,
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
    pub(super) fn broken(&mut self, schema: &'a JsonObject, value: &Value) -> Vec<String> {
        let rules = self
            .by_address
            .entry(address(schema))
            .or_insert_with(|| rules_of(schema, self.root));
        let is_broken = |rule: &&WordedRule| match &rule.test {
            Test::Plain(rule) => !rule.holds(value),
            Test::Nested(validator) => validator.judge(value).is_err(),
        };
        let broken = rules.iter().filter(is_broken);
        broken
            .map(|rule| format!("{} {}", describe(value), rule.breach))
            .collect()
    }

    pub(super) fn is_match(&mut self, pattern: &'a str, key: &str) -> bool {
        let compiled = self
            .patterns
            .entry(pattern)
            .or_insert_with(|| Pattern::new(pattern).ok());
        compiled
            .as_ref()
            .is_some_and(|pattern| pattern.is_match(key))
    }
}

fn rules_of(schema: &JsonObject, root: &Value) -> Vec<WordedRule> {
    let plain = |rule: KeywordRule| {
        Some(WordedRule {
            breach: excerpt(&rule.breach()?, 400),
            test: Test::Plain(rule),
        })
    };
    let nested = |keywords: &[&str]| {
        let present = keywords
            .iter()
            .filter_map(|keyword| schema.get_key_value(*keyword));
        let part: JsonObject = present
            .map(|(keyword, value)| (keyword.clone(), value.clone()))
            .collect();
        let mut part = Value::from(Some(part).filter(|part| !part.is_empty())?);
        let text = part.to_string();
        if text.contains("$ref")
            && let Some(definitions) = root.get("$defs")
        {
            part["$defs"] = definitions.clone();
        }
        Some(WordedRule {
            test: Test::Nested(Validator::new(&part).ok()?),
            breach: format!("breaks the rule {}", excerpt(&text, 400)),
        })
    };
    let rules = KeywordRule::all_of(schema).unwrap_or_default().into_iter();
    rules
        .filter_map(plain)
        .chain(NESTED.into_iter().filter_map(nested))
        .collect()
}
