//! Holds a value against a compiled schema.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::{InvalidCause, Keyword, Node, PropertySchemas};
use crate::schema::walk::{JsonObject, address};

/// Five subschemas for each of the 128 levels that arguments can have. It also ends a circle of references.
const DEEPEST: usize = 640;
/// A verdict that took more steps is remembered. Otherwise each level of unions would multiply the work below it.
const MOST_STEPS_TO_REPEAT: usize = 32;

/// Ordered so that `min` is "and", and `max` is "or".
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Validity {
    Invalid,
    /// It depends on a keyword that is not enforced.
    Unknown,
    Valid,
}

use Validity::{Invalid, Unknown, Valid};

impl Validity {
    fn of(is_valid: bool) -> Self {
        if is_valid { Valid } else { Invalid }
    }

    fn negated(self) -> Self {
        match self {
            Invalid => Valid,
            Unknown => Unknown,
            Valid => Invalid,
        }
    }
}

/// How many of some verdicts are valid.
#[derive(Default)]
struct Tally {
    surely: u64,
    at_most: u64,
}

impl Tally {
    fn add(&mut self, verdict: Validity) {
        self.surely += u64::from(verdict == Valid);
        self.at_most += u64::from(verdict != Invalid);
    }

    fn is_between(&self, least: u64, most: u64) -> Validity {
        if self.at_most < least || self.surely > most {
            Invalid
        } else if self.surely >= least && self.at_most <= most {
            Valid
        } else {
            Unknown
        }
    }
}

/// Which members of an object or an array a schema's other keywords have looked at.
struct Coverage {
    is_evaluated: Vec<bool>,
    is_certain: bool,
}

struct Judge<'a> {
    nodes: &'a [Vec<Keyword>],
    /// By the subschema and the address of the value.
    remembered: HashMap<(Node, usize), Validity>,
    steps: usize,
    depth: usize,
    refusal: InvalidCause,
}

pub(super) fn root(nodes: &[Vec<Keyword>], value: &Value) -> Result<(), InvalidCause> {
    let mut judge = Judge {
        nodes,
        remembered: HashMap::new(),
        steps: 0,
        depth: 0,
        refusal: InvalidCause::default(),
    };
    match (judge.node(0, value), judge.refusal) {
        (Invalid, refusal) | (_, refusal @ InvalidCause::TooDeep) => Err(refusal),
        (Unknown | Valid, _) => Ok(()),
    }
}

impl Judge<'_> {
    fn node(&mut self, node: Node, value: &Value) -> Validity {
        if self.depth == DEEPEST || matches!(self.refusal, InvalidCause::TooDeep) {
            self.refusal = InvalidCause::TooDeep;
            return Invalid;
        }
        self.steps += 1;
        self.depth += 1;
        let mut verdict = Valid;
        for keyword in &self.nodes[node] {
            verdict = verdict.min(self.keyword(keyword, node, value));
            if verdict == Invalid {
                break;
            }
        }
        self.depth -= 1;
        verdict
    }

    /// For a subschema that may be asked about the same value again.
    fn shared(&mut self, node: Node, value: &Value) -> Validity {
        let key = (node, address(value));
        if let Some(verdict) = self.remembered.get(&key) {
            return *verdict;
        }
        let steps_before = self.steps;
        let verdict = self.node(node, value);
        if self.steps - steps_before > MOST_STEPS_TO_REPEAT {
            self.remembered.insert(key, verdict);
        }
        verdict
    }

    fn keyword(&mut self, keyword: &Keyword, holder: Node, value: &Value) -> Validity {
        match (keyword, value) {
            (Keyword::Never, _) => Invalid,
            (Keyword::NotEnforced, _) => Unknown,
            (Keyword::Rule(rule), _) => Validity::of(rule.holds(value)),
            (Keyword::All(nodes), _) => self.all(nodes, value),
            (Keyword::Any(nodes), _) => self.any(nodes, value),
            (Keyword::One(nodes), _) => self.one(nodes, value),
            (Keyword::Not(node), _) => self.node(*node, value).negated(),
            (
                Keyword::Condition {
                    test,
                    then,
                    otherwise,
                },
                _,
            ) => self.condition(*test, *then, *otherwise, value),
            (Keyword::Properties(properties), Value::Object(fields)) => {
                self.properties(properties, fields)
            }
            (Keyword::PropertyNames(node), Value::Object(fields)) => self.names(*node, fields),
            (Keyword::DependentSchema { key, node }, Value::Object(fields))
                if fields.contains_key(key) =>
            {
                self.shared(*node, value)
            }
            (Keyword::Items { first, rest }, Value::Array(items)) => {
                self.items(first, *rest, items)
            }
            (Keyword::Contains { node, least, most }, Value::Array(items)) => {
                self.matches(*node, items).is_between(*least, *most)
            }
            (Keyword::UnevaluatedProperties(node), Value::Object(_))
            | (Keyword::UnevaluatedItems(node), Value::Array(_)) => {
                self.unevaluated(*node, holder, value)
            }
            // The keyword is about another type of value.
            _ => Valid,
        }
    }

    fn all(&mut self, nodes: &[Node], value: &Value) -> Validity {
        let mut verdict = Valid;
        for node in nodes {
            verdict = verdict.min(self.shared(*node, value));
            if verdict == Invalid {
                break;
            }
        }
        verdict
    }

    fn any(&mut self, nodes: &[Node], value: &Value) -> Validity {
        let mut verdict = Invalid;
        for node in nodes {
            verdict = verdict.max(self.shared(*node, value));
            if verdict == Valid {
                break;
            }
        }
        verdict
    }

    fn one(&mut self, nodes: &[Node], value: &Value) -> Validity {
        let mut tally = Tally::default();
        for node in nodes {
            tally.add(self.shared(*node, value));
        }
        if tally.surely > 1 && matches!(self.refusal, InvalidCause::BrokenRule) {
            self.refusal = InvalidCause::SeveralAlternatives;
        }
        tally.is_between(1, 1)
    }

    fn condition(
        &mut self,
        test: Node,
        then: Option<Node>,
        otherwise: Option<Node>,
        value: &Value,
    ) -> Validity {
        let branch = match self.shared(test, value) {
            Valid => then,
            Invalid => otherwise,
            Unknown => return Unknown,
        };
        self.all(branch.as_slice(), value)
    }

    fn properties(&mut self, properties: &PropertySchemas, fields: &JsonObject) -> Validity {
        let mut verdict = Valid;
        for (key, field) in fields {
            for node in properties.of(key) {
                verdict = verdict.min(self.node(node, field));
                if verdict == Invalid {
                    return Invalid;
                }
            }
        }
        verdict
    }

    fn names(&mut self, node: Node, fields: &JsonObject) -> Validity {
        // Each name becomes a value at the same address, so nothing may be remembered from one to the next.
        let outer = std::mem::take(&mut self.remembered);
        let mut verdict = Valid;
        for key in fields.keys() {
            verdict = verdict.min(self.node(node, &Value::from(key.as_str())));
            self.remembered.clear();
        }
        self.remembered = outer;
        verdict
    }

    fn items(&mut self, first: &[Node], rest: Option<Node>, items: &[Value]) -> Validity {
        let mut verdict = Valid;
        for (index, item) in items.iter().enumerate() {
            let Some(node) = first.get(index).copied().or(rest) else {
                break;
            };
            verdict = verdict.min(self.node(node, item));
            if verdict == Invalid {
                break;
            }
        }
        verdict
    }

    fn matches(&mut self, node: Node, items: &[Value]) -> Tally {
        let mut tally = Tally::default();
        for item in items {
            tally.add(self.shared(node, item));
        }
        tally
    }

    /// Holds to `node` the members of `value` that nothing else in `holder` has looked at.
    fn unevaluated(&mut self, node: Node, holder: Node, value: &Value) -> Validity {
        let coverage = self.coverage(holder, value);
        if !coverage.is_certain {
            return Unknown;
        }
        let mut verdict = Valid;
        for (member, is_evaluated) in members(value).into_iter().zip(coverage.is_evaluated) {
            if !is_evaluated {
                verdict = verdict.min(self.node(node, member));
            }
        }
        verdict
    }

    fn coverage(&mut self, holder: Node, value: &Value) -> Coverage {
        let mut coverage = Coverage {
            is_evaluated: vec![false; members(value).len()],
            is_certain: true,
        };
        let (mut pending, mut visited) = (vec![holder], HashSet::new());
        while let Some(node) = pending.pop() {
            if !visited.insert(node) {
                continue;
            }
            for keyword in &self.nodes[node] {
                pending.extend(self.applied(keyword, value, &mut coverage.is_certain));
                let is_own_rest = node == holder
                    && matches!(
                        keyword,
                        Keyword::UnevaluatedProperties(_) | Keyword::UnevaluatedItems(_)
                    );
                if !is_own_rest {
                    self.cover(keyword, value, &mut coverage);
                }
            }
        }
        coverage
    }

    /// The subschemas of `keyword` that describe `value` itself, and that it satisfies.
    fn applied(&mut self, keyword: &Keyword, value: &Value, is_certain: &mut bool) -> Vec<Node> {
        let mut holds = |node: Node| {
            let verdict = self.shared(node, value);
            *is_certain &= verdict != Unknown;
            verdict == Valid
        };
        match keyword {
            Keyword::All(nodes) => nodes.clone(),
            Keyword::Any(nodes) | Keyword::One(nodes) => {
                nodes.iter().copied().filter(|node| holds(*node)).collect()
            }
            Keyword::Condition { test, then, .. } if holds(*test) => {
                then.iter().chain([test]).copied().collect()
            }
            Keyword::Condition { otherwise, .. } => Vec::from_iter(*otherwise),
            Keyword::DependentSchema { key, node } if value.get(key).is_some() => vec![*node],
            _ => Vec::new(),
        }
    }

    fn cover(&mut self, keyword: &Keyword, value: &Value, coverage: &mut Coverage) {
        let flags = &mut coverage.is_evaluated;
        match (keyword, value) {
            (Keyword::NotEnforced, _) => coverage.is_certain = false,
            (Keyword::Properties(properties), Value::Object(fields)) => {
                for (key, flag) in fields.keys().zip(flags) {
                    *flag |= properties.of(key).next().is_some();
                }
            }
            (Keyword::Items { first, rest: None }, Value::Array(items)) => {
                flags[..first.len().min(items.len())].fill(true)
            }
            (Keyword::Contains { node, .. }, Value::Array(items)) => {
                for (item, flag) in items.iter().zip(flags) {
                    let verdict = self.shared(*node, item);
                    *flag |= verdict == Valid;
                    coverage.is_certain &= verdict != Unknown;
                }
            }
            (Keyword::UnevaluatedProperties(_), Value::Object(_))
            | (Keyword::UnevaluatedItems(_) | Keyword::Items { .. }, Value::Array(_)) => {
                flags.fill(true)
            }
            _ => {}
        }
    }
}

fn members(value: &Value) -> Vec<&Value> {
    match value {
        Value::Object(fields) => fields.values().collect(),
        Value::Array(items) => items.iter().collect(),
        _ => Vec::new(),
    }
}
