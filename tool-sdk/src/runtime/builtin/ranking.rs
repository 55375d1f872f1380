//! Ranks tools by the words of a query, with BM25 over weighted fields.

use std::collections::{BTreeSet, HashMap};

use rust_stemmers::{Algorithm, Stemmer};
use serde_json::Value;

use crate::schema::{ToolDefinition, for_each_child};

/// BM25's usual constants: how soon repeats stop counting, and how much length is held against a field.
const SATURATION: f64 = 1.2;
const LENGTH_PENALTY: f64 = 0.75;
/// For the name, the description and the parameters.
const WEIGHTS: [f64; 3] = [3.0, 1.0, 0.3];

pub(super) struct Index {
    tools: Vec<ToolDefinition>,
    /// For each term, its weighted count in each tool that has it.
    counts: HashMap<String, HashMap<usize, f64>>,
}

impl Index {
    pub(super) fn new(tools: Vec<ToolDefinition>) -> Self {
        let fields: Vec<[Vec<String>; 3]> = tools
            .iter()
            .map(|tool| fields(tool).map(|text| terms(&text)))
            .collect();
        let mut counts: HashMap<String, HashMap<usize, f64>> = HashMap::new();
        for (field, weight) in WEIGHTS.into_iter().enumerate() {
            let mean_length = fields.iter().map(|all| all[field].len()).sum::<usize>() as f64
                / tools.len() as f64;
            for (tool, all) in fields.iter().enumerate() {
                let length =
                    1.0 - LENGTH_PENALTY + LENGTH_PENALTY * all[field].len() as f64 / mean_length;
                for term in &all[field] {
                    *counts
                        .entry(term.clone())
                        .or_default()
                        .entry(tool)
                        .or_default() += weight / length;
                }
            }
        }
        Self { tools, counts }
    }

    /// The tools whose names stand in `query`, in its order.
    pub(super) fn named(&self, query: &str) -> Vec<&ToolDefinition> {
        let words = query.split(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-');
        let mut seen = BTreeSet::new();
        let distinct = words.filter(|word| seen.insert(*word));
        distinct
            .filter_map(|word| self.tools.iter().find(|tool| tool.name() == word))
            .collect()
    }

    /// The tools that have any of the words, the best first.
    pub(super) fn rank(&self, query: &str) -> impl Iterator<Item = &ToolDefinition> + use<'_> {
        let mut scores = vec![0.0; self.tools.len()];
        let distinct: BTreeSet<String> = terms(query).into_iter().collect();
        for holders in distinct.iter().filter_map(|term| self.counts.get(term)) {
            let (all, having) = (self.tools.len() as f64, holders.len() as f64);
            let rarity = ((all - having + 0.5) / (having + 0.5)).ln_1p();
            for (tool, count) in holders {
                scores[*tool] += rarity * count / (count + SATURATION);
            }
        }
        let mut order: Vec<usize> = (0..scores.len())
            .filter(|tool| scores[*tool] > 0.0)
            .collect();
        order.sort_by(|a, b| scores[*b].total_cmp(&scores[*a]));
        order.into_iter().map(|tool| &self.tools[tool])
    }
}

fn fields(tool: &ToolDefinition) -> [String; 3] {
    let mut parameters = String::new();
    collect_words(&mut tool.parameters().clone(), &mut parameters);
    let name = format!("{} {}", tool.name(), tool.title().unwrap_or_default());
    [name, tool.description().to_owned(), parameters]
}

fn collect_words(node: &mut Value, words: &mut String) {
    let names = node["properties"]
        .as_object()
        .into_iter()
        .flat_map(|all| all.keys().map(String::as_str));
    let values = node["enum"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str);
    for text in names.chain(values).chain(node["description"].as_str()) {
        words.push_str(text);
        words.push(' ');
    }
    if let Some(schema) = node.as_object_mut() {
        for_each_child(schema, &mut |_, child| collect_words(child, words));
    }
}

/// Chinese and Japanese have no spaces, and Korean joins particles to its words.
fn is_unspaced(character: char) -> bool {
    matches!(character, '\u{3040}'..='\u{30FF}' | '\u{3400}'..='\u{9FFF}' | '\u{AC00}'..='\u{D7AF}' | '\u{20000}'..='\u{2FFFF}')
}

fn terms(text: &str) -> Vec<String> {
    let stemmer = Stemmer::create(Algorithm::English);
    let stem = |word: &[char]| {
        stemmer
            .stem(&String::from_iter(word).to_lowercase())
            .into_owned()
    };
    let mut terms = Vec::new();
    for word in text.split(|character: char| !character.is_alphanumeric()) {
        let characters: Vec<char> = word.chars().collect();
        for run in characters.chunk_by(|a, b| is_unspaced(*a) == is_unspaced(*b)) {
            if is_unspaced(run[0]) {
                // Most of their words have two characters, and some have one.
                terms.extend(run.windows(2).chain(run.chunks(1)).map(String::from_iter));
                continue;
            }
            let humps: Vec<&[char]> = run
                .chunk_by(|a, b| !(a.is_lowercase() && b.is_uppercase()))
                .collect();
            // "GitHub" is also asked for as "github".
            terms.extend(humps.windows(2).map(|pair| stem(&pair.concat())));
            terms.extend(humps.into_iter().map(stem));
        }
    }
    terms
}
