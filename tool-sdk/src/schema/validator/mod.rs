//! Says whether a value satisfies a JSON schema of draft 2020-12, draft 7 or OpenAPI.
//!
//! It fetches nothing. What it cannot judge, such as a reference to another document, refuses nothing.

mod compile;
mod formats;
mod judge;
mod numbers;
mod pattern;
mod rule;
mod scopes;

use std::collections::BTreeMap;

use serde_json::Value;

pub(super) use pattern::Pattern;
pub(super) use rule::KeywordRule;

/// A schema, ready to judge values.
pub(super) struct Validator {
    /// The keywords of each subschema. The first is the root.
    nodes: Vec<Vec<Keyword>>,
}

/// An index into `Validator::nodes`.
type Node = usize;

/// Keywords that only have a meaning together are one of these.
enum Keyword {
    /// The schema `false`.
    Never,
    NotEnforced,
    Rule(KeywordRule),
    /// `allOf`, or a `$ref`.
    All(Vec<Node>),
    Any(Vec<Node>),
    One(Vec<Node>),
    Not(Node),
    Condition {
        test: Node,
        then: Option<Node>,
        otherwise: Option<Node>,
    },
    Properties(PropertySchemas),
    PropertyNames(Node),
    DependentSchema {
        key: String,
        node: Node,
    },
    Items {
        first: Vec<Node>,
        rest: Option<Node>,
    },
    Contains {
        node: Node,
        least: u64,
        most: u64,
    },
    UnevaluatedProperties(Node),
    UnevaluatedItems(Node),
}

struct PropertySchemas {
    named: BTreeMap<String, Node>,
    patterns: Vec<(Pattern, Node)>,
    others: Option<Node>,
}

impl PropertySchemas {
    /// The subschemas that the value under `key` is held to.
    fn of(&self, key: &str) -> impl Iterator<Item = Node> {
        let matching = self
            .patterns
            .iter()
            .filter(|(pattern, _)| pattern.is_match(key));
        let named = self.named.get(key).copied();
        let mut declared = named
            .into_iter()
            .chain(matching.map(|(_, node)| *node))
            .peekable();
        let others = self.others.filter(|_| declared.peek().is_none());
        declared.chain(others)
    }
}

/// Why a value was refused, where the list of its problems may not show it.
#[derive(Clone, Copy, Default)]
pub(super) enum InvalidCause {
    #[default]
    BrokenRule,
    SeveralAlternatives,
    TooDeep,
}

impl Validator {
    /// The error says which keyword is malformed.
    pub(super) fn new(schema: &Value) -> Result<Self, String> {
        compile::nodes(schema).map(|nodes| Self { nodes })
    }

    pub(super) fn judge(&self, value: &Value) -> Result<(), InvalidCause> {
        judge::root(&self.nodes, value)
    }
}
