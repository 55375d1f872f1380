//! Spreads a schema's unions and references into plain alternatives, once for each place in the schema.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use serde_json::Value;

use super::spelling::Spellings;
use crate::schema::walk::{JsonObject, address, array, types};

/// Unions of unions multiply, so one call spends no more than this on spreading them.
const MOST_STEPS: usize = 200_000;
const MOST_DEFAULT_BYTES: usize = 256 << 10;

/// One way to satisfy a schema: all of these subschemas together.
#[derive(Default)]
pub(super) struct SchemaForm<'a> {
    pub schemas: Vec<&'a JsonObject>,
    pub properties: BTreeMap<&'a str, Vec<&'a Value>>,
    /// In the schema's order.
    pub required: Vec<&'a str>,
    /// The properties that have only one value, which is how variants are told apart.
    pub tags: Vec<(&'a str, &'a Value)>,
    pub required_defaults: Vec<(&'a str, &'a Value)>,
    required_set: HashSet<&'a str>,
    /// A value has to be in each of these lists.
    types: Vec<Vec<&'a str>>,
    enums: Vec<HashSet<&'a Value>>,
    spellings: OnceCell<Spellings<'a>>,
}

/// Every way to satisfy a schema.
pub(super) struct Choice<'a> {
    pub forms: Vec<SchemaForm<'a>>,
    spellings: OnceCell<Spellings<'a>>,
    wants_string: OnceCell<bool>,
}

pub(super) struct FormFinder<'a> {
    pub root: &'a Value,
    /// By the addresses of the schemas.
    known: HashMap<Vec<usize>, Option<Rc<Choice<'a>>>>,
    steps_left: usize,
    /// For defaults that are filled in, as a long list of empty objects could multiply them.
    pub default_bytes_left: usize,
}

/// A form that still has subschemas to take in.
#[derive(Clone)]
struct PartialForm<'a> {
    taken: Vec<&'a JsonObject>,
    pending: Vec<&'a Value>,
}

impl<'a> FormFinder<'a> {
    pub(super) fn new(root: &'a Value) -> Self {
        Self {
            root,
            known: HashMap::new(),
            steps_left: MOST_STEPS,
            default_bytes_left: MOST_DEFAULT_BYTES,
        }
    }

    /// The ways to satisfy all of `schemas`; `None` if there are too many to list.
    pub(super) fn choice(&mut self, schemas: &[&'a Value]) -> Option<Rc<Choice<'a>>> {
        let key: Vec<usize> = schemas
            .iter()
            .map(|schema| address(self.target_if_bare(schema)))
            .collect();
        if let Some(known) = self.known.get(&key) {
            return known.clone();
        }
        let choice = self.spread(schemas).map(|forms| {
            Rc::new(Choice {
                forms,
                spellings: OnceCell::new(),
                wants_string: OnceCell::new(),
            })
        });
        self.known.insert(key, choice.clone());
        choice
    }

    fn spread(&mut self, schemas: &[&'a Value]) -> Option<Vec<SchemaForm<'a>>> {
        let mut forms = Vec::new();
        let mut drafts = vec![PartialForm {
            taken: Vec::new(),
            pending: schemas.iter().rev().copied().collect(),
        }];
        while let Some(mut draft) = drafts.pop() {
            self.spend(1 + draft.taken.len())?;
            let schema = match draft.pending.pop() {
                None => {
                    forms.push(SchemaForm::new(draft.taken));
                    continue;
                }
                Some(Value::Bool(false)) => continue,
                Some(Value::Object(schema)) if !draft.has(schema) => schema,
                Some(_) => {
                    drafts.push(draft);
                    continue;
                }
            };
            draft.taken.push(schema);
            draft.pending.extend(array(schema, "allOf").iter().rev());
            draft.pending.extend(self.referred(schema));
            let branches = array(schema, "anyOf");
            self.spend(branches.len() * (draft.taken.len() + draft.pending.len()))?;
            for branch in branches.iter().rev() {
                let mut chosen = draft.clone();
                chosen.pending.push(branch);
                drafts.push(chosen);
            }
            if branches.is_empty() {
                drafts.push(draft);
            }
        }
        Some(forms)
    }

    fn spend(&mut self, steps: usize) -> Option<()> {
        self.steps_left = self.steps_left.saturating_sub(steps);
        (self.steps_left > 0).then_some(())
    }

    /// So that all references to one union share its forms.
    fn target_if_bare(&self, schema: &'a Value) -> &'a Value {
        let bare = schema.as_object().filter(|schema| schema.len() == 1);
        bare.and_then(|bare| self.referred(bare)).unwrap_or(schema)
    }

    fn referred(&self, schema: &JsonObject) -> Option<&'a Value> {
        self.root
            .pointer(schema.get("$ref")?.as_str()?.strip_prefix('#')?)
    }
}

impl PartialForm<'_> {
    fn has(&self, schema: &JsonObject) -> bool {
        self.taken.iter().any(|taken| std::ptr::eq(*taken, schema))
    }
}

impl<'a> Choice<'a> {
    pub(super) fn admits(&self, value: &Value) -> bool {
        self.forms.iter().any(|form| form.admits(value))
    }

    /// The strings that its `enum`s list.
    pub(super) fn names(&self) -> impl Iterator<Item = &'a str> {
        let schemas = self.forms.iter().flat_map(|form| &form.schemas);
        schemas
            .flat_map(|schema| array(schema, "enum"))
            .filter_map(Value::as_str)
    }

    pub(super) fn name_meant_by(&self, text: &str) -> Option<&'a str> {
        self.spellings
            .get_or_init(|| Spellings::of(self.names()))
            .only_value(text)
    }

    pub(super) fn wants_string(&self) -> bool {
        *self.wants_string.get_or_init(|| {
            let mut types = self.forms.iter().flat_map(|form| &form.types).flatten();
            types.any(|name| *name == "string") || self.names().next().is_some()
        })
    }
}

impl<'a> SchemaForm<'a> {
    fn new(schemas: Vec<&'a JsonObject>) -> Self {
        let mut form = Self::default();
        for schema in &schemas {
            for (name, property) in named(schema, "properties") {
                form.properties.entry(name).or_default().push(property);
                if let Some([tag]) = property["enum"].as_array().map(Vec::as_slice) {
                    form.tags.push((name, tag));
                }
            }
            for name in array(schema, "required").iter().filter_map(Value::as_str) {
                if form.required_set.insert(name) {
                    form.required.push(name);
                }
            }
            if schema.contains_key("type") {
                form.types.push(types(schema));
            }
            if schema.contains_key("enum") {
                form.enums.push(array(schema, "enum").iter().collect());
            }
        }
        let default_of = |name: &&'a str| {
            let mut schemas = form.properties.get(name)?.iter().copied();
            let default = schemas.find_map(|schema| schema.get("default"))?;
            (!default.is_null()).then_some((*name, default))
        };
        let required_defaults = form.required.iter().filter_map(default_of).collect();
        Self {
            schemas,
            required_defaults,
            ..form
        }
    }

    /// Whether the value's type, and its place in an `enum`, suit this form.
    pub(super) fn admits(&self, value: &Value) -> bool {
        self.types.iter().all(|names| has_type(value, names))
            && self.enums.iter().all(|values| values.contains(value))
    }

    pub(super) fn requires(&self, name: &str) -> bool {
        self.required_set.contains(name)
    }

    pub(super) fn key_meant_by(&self, text: &str) -> Option<&'a str> {
        let spellings = || Spellings::of(self.properties.keys().copied());
        self.spellings.get_or_init(spellings).only_match(text)
    }

    /// What its subschemas say under `keyword`.
    pub(super) fn all(&self, keyword: &'static str) -> impl Iterator<Item = &'a Value> {
        self.schemas
            .iter()
            .filter_map(move |schema| schema.get(keyword))
    }

    pub(super) fn is_closed(&self) -> bool {
        let mut extras = self
            .all("additionalProperties")
            .chain(self.all("unevaluatedProperties"));
        extras.any(|extra| *extra == false)
    }

    /// The ways to be each item of an array of this form.
    pub(super) fn items(&self, reader: &mut FormFinder<'a>) -> Items<'a> {
        let mut at = |index: usize| {
            let schemas = self.schemas.iter().filter_map(|schema| {
                array(schema, "prefixItems")
                    .get(index)
                    .or(schema.get("items"))
            });
            reader.choice(&schemas.collect::<Vec<&Value>>())
        };
        let prefixes = self
            .schemas
            .iter()
            .map(|schema| array(schema, "prefixItems").len());
        let count = prefixes.max().unwrap_or(0);
        Items {
            first: (0..count).map(&mut at).collect(),
            rest: at(count),
        }
    }
}

pub(super) struct Items<'a> {
    first: Vec<Option<Rc<Choice<'a>>>>,
    rest: Option<Rc<Choice<'a>>>,
}

impl<'a> Items<'a> {
    pub(super) fn at(&self, index: usize) -> Option<&Rc<Choice<'a>>> {
        self.first.get(index).unwrap_or(&self.rest).as_ref()
    }
}

/// The subschemas that `schema` has by name under `keyword`.
pub(super) fn named<'a>(
    schema: &'a JsonObject,
    keyword: &str,
) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
    schema
        .get(keyword)
        .and_then(Value::as_object)
        .into_iter()
        .flatten()
}

fn has_type(value: &Value, names: &[&str]) -> bool {
    names.iter().any(|name| match value {
        Value::Null => *name == "null",
        Value::Bool(_) => *name == "boolean",
        Value::Number(number) => *name == "number" || (*name == "integer" && !number.is_f64()),
        Value::String(_) => *name == "string",
        Value::Array(_) => *name == "array",
        Value::Object(_) => *name == "object",
    })
}
