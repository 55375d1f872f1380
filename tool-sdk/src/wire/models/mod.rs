//! What we know of each model. The facts age faster than anything else here, so they are data: `facts.json`.
//!
//! Every rule whose `when` holds applies, and a later one replaces what an earlier one said.

mod name;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::Host;
use crate::error::Error;
use crate::model::Capabilities;
use name::{Name, Version};

/// From the least to the most.
const EFFORTS: [&str; 7] = ["none", "minimal", "low", "medium", "high", "xhigh", "max"];

static TABLE: LazyLock<serde_json::Result<Table>> =
    LazyLock::new(|| serde_json::from_str(include_str!("facts.json")));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    /// A deployment's name may have any words before one of these.
    families: Vec<String>,
    spellings: BTreeMap<String, String>,
    rules: Vec<ModelRule>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ModelRule {
    when: Condition,
    #[serde(default)]
    capabilities: Map<String, Value>,
    #[serde(default)]
    habits: Map<String, Value>,
    #[serde(rename = "source")]
    _source: String,
    /// When the rule was taken from its source.
    #[serde(rename = "date")]
    _date: String,
}

/// All of it has to hold. A list holds if it is empty, or if any of its words does.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Condition {
    formats: Vec<String>,
    hosts: Vec<Host>,
    not_hosts: Vec<Host>,
    /// What a router puts before the model's own name. An empty word stands for none.
    vendors: Vec<String>,
    starts: Vec<String>,
    has: Vec<String>,
    lacks: Vec<String>,
    from: Option<Version>,
    before: Option<Version>,
}

/// How a request has to be worded for one model on one host.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Habits {
    pub max_output_tokens: Option<u32>,
    /// Whether Chat Completions' limit is `max_completion_tokens`, which most other servers refuse or ignore.
    pub has_completion_tokens: bool,
    /// The levels that it takes; `None` if we do not know.
    efforts: Option<Vec<String>>,
    pub thinking: Option<Thinking>,
    /// The type of `thinking` that turns it off, if there is one.
    pub thinking_off: Option<String>,
    pub least_thinking_budget: u32,
    pub takes_tools_only_without_reasoning: bool,
    /// Whether it gives its reasoning encrypted. Other models refuse to be asked for that.
    pub seals_reasoning: bool,
    /// Whether it refuses a call without its reasoning beside it, even an empty one.
    pub needs_reasoning_back: bool,
    /// Whether it refuses a call without a thought signature.
    pub signs_calls: bool,
    /// Whether a call's id has to be nine letters or digits.
    pub needs_short_call_ids: bool,
    /// Whether the prompt cache has to be asked for on a block, and not for the request.
    pub marks_last_block: bool,
    /// Whether the prompt cache has to be asked for in Chat Completions, where it is usually on.
    pub caches_on_request: bool,
    /// Whether it reads the field `instructions` after the input, and so never from its cache.
    pub caches_only_input: bool,
    /// Whether it needs its own reasoning back even after what stood before that has changed.
    pub keeps_its_reasoning: bool,
    /// Whether a history with calls may be refused if no tool is declared.
    pub needs_tools_after_calls: bool,
    /// Whether any of its replies may take many minutes.
    pub takes_long: bool,
    pub most_strict: StrictLimits,
    /// Those of our [optional fields](super::optional) that it is known to refuse.
    pub refused_fields: Vec<String>,
}

/// Of all the strict tools in one request.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct StrictLimits {
    pub tools: Option<usize>,
    pub optional_parameters: Option<usize>,
    pub unions: Option<usize>,
}

/// What turns a model's reasoning on.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Thinking {
    Adaptive,
    Budget,
}

pub(super) fn facts(
    host: Host,
    format: &str,
    model: &str,
) -> Result<(Capabilities, Habits), Error> {
    let damaged = |error: &serde_json::Error| {
        Error::config(format!("the library's table of models is damaged: {error}"))
    };
    let table = TABLE.as_ref().map_err(damaged)?;
    let name = Name::read(model, &table.families, &table.spellings);
    let (mut capabilities, mut habits) = (Map::new(), Map::new());
    for rule in table
        .rules
        .iter()
        .filter(|rule| rule.when.holds(host, format, &name))
    {
        capabilities.extend(rule.capabilities.clone());
        habits.extend(rule.habits.clone());
    }
    let capabilities = Capabilities::deserialize(capabilities).map_err(|error| damaged(&error))?;
    Ok((
        capabilities,
        Habits::deserialize(habits).map_err(|error| damaged(&error))?,
    ))
}

impl Condition {
    fn holds(&self, host: Host, format: &str, name: &Name) -> bool {
        let any = |words: &[String], test: &dyn Fn(&str) -> bool| {
            words.is_empty() || words.iter().any(|word| test(word))
        };
        any(&self.formats, &|word| word == format)
            && (self.hosts.is_empty() || self.hosts.contains(&host))
            && !self.not_hosts.contains(&host)
            && any(&self.vendors, &|word| word == name.vendor)
            && any(&self.starts, &|word| name.bare.starts_with(word))
            && any(&self.has, &|word| name.bare.contains(word))
            && !self.lacks.iter().any(|word| name.bare.contains(word))
            && self
                .from
                .is_none_or(|from| name.version.is_some_and(|version| version >= from))
            && self
                .before
                .is_none_or(|before| name.version.is_some_and(|version| version < before))
    }
}

impl Habits {
    /// The nearest level that the model takes, if it takes any. A word that we do not know goes as it is.
    pub(super) fn effort<'a>(&'a self, wanted: &'a str) -> Option<&'a str> {
        let rank = |effort: &str| EFFORTS.iter().position(|known| *known == effort);
        let (Some(taken), Some(wanted_rank)) = (&self.efforts, rank(wanted)) else {
            return Some(wanted);
        };
        let distance = |effort: &&str| rank(effort).map(|rank| rank.abs_diff(wanted_rank));
        taken.iter().rev().map(String::as_str).min_by_key(distance)
    }
}

/// For a model that takes a number of tokens in the place of a level.
pub(super) fn thinking_budget(effort: &str) -> u32 {
    match effort {
        "none" => 0,
        "minimal" | "low" => 1024,
        "medium" => 8192,
        _ => 24_576,
    }
}
