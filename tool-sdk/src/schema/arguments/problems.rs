//! Finds what is wrong with arguments that the validator has refused, for a model to correct.
//!
//! Describing every variant of every union at every level would take
//! exponential memory. This walk follows only the variant that was meant, and stops when it has enough.

use std::collections::HashMap;

use serde_json::Value;

use super::forms::{Choice, FormFinder, SchemaForm, named};
use super::rules::Rules;
use super::variant::{self, Meant};
use super::wording::{self, Path};
use crate::schema::walk::{JsonObject, address};
use crate::text::excerpt;

/// A huge array of wrong items must not produce a huge answer.
const MAX_LISTED: usize = 50;

/// `None` if this walk finds nothing wrong.
pub(super) fn list(arguments: &Value, mut reader: FormFinder<'_>) -> Option<String> {
    let choice = reader.choice(&[reader.root])?;
    let mut walk = Walk {
        rules: Rules::new(reader.root),
        reader,
        counts: HashMap::new(),
    };
    let mut findings = ProblemTally::Told(Vec::new());
    walk.value(arguments, &choice, &Path::Root, &mut findings);
    (findings.count() > 0).then(|| findings.into_lines().join("\n"))
}

enum ProblemTally {
    /// For comparing variants, which needs no words.
    Counted(usize),
    Told(Vec<String>),
}

impl ProblemTally {
    fn add(&mut self, path: &Path<'_>, problem: impl FnOnce() -> String) {
        match self {
            Self::Counted(count) => *count += 1,
            Self::Told(lines) if lines.len() < MAX_LISTED => {
                lines.push(format!("- {path}: {}", problem()))
            }
            Self::Told(lines) if lines.len() == MAX_LISTED => lines.push("- and more".to_owned()),
            Self::Told(_) => {}
        }
    }

    fn count(&self) -> usize {
        match self {
            Self::Counted(count) => *count,
            Self::Told(lines) => lines.len(),
        }
    }

    fn is_full(&self) -> bool {
        self.count() > MAX_LISTED
    }

    fn into_lines(self) -> Vec<String> {
        match self {
            Self::Counted(_) => Vec::new(),
            Self::Told(lines) => lines,
        }
    }
}

struct Walk<'a> {
    reader: FormFinder<'a>,
    rules: Rules<'a>,
    /// How many problems an object or an array has as a form, by their addresses. Without it,
    /// each level of untagged unions would multiply the work on the levels below.
    counts: HashMap<(usize, usize), usize>,
}

impl<'a> Walk<'a> {
    fn value(
        &mut self,
        value: &Value,
        choice: &Choice<'a>,
        path: &Path<'_>,
        findings: &mut ProblemTally,
    ) {
        let mismatch = || wording::mismatch(&wording::expected(choice), value, choice.names());
        match variant::meant(value, choice) {
            Meant::AnyOf(forms) => self.closest_form(value, &forms, path, findings),
            Meant::BadTag { name, options } => findings.add(&Path::Key(path, name), || {
                let expected = wording::one_of(options.iter().copied());
                match value.get(name) {
                    Some(tag) => wording::mismatch(
                        &expected,
                        tag,
                        options.iter().filter_map(|tag| tag.as_str()),
                    ),
                    None => format!("missing; expected {expected}"),
                }
            }),
            Meant::Unclear(_) if matches!(findings, ProblemTally::Counted(_)) => {
                findings.add(path, mismatch)
            }
            Meant::Unclear(forms) => match variant::misspelt(value, &forms) {
                Some(form) => self.form(value, form, path, findings),
                None => findings.add(path, mismatch),
            },
            Meant::Nothing => findings.add(path, mismatch),
        }
    }

    /// Explains `value` against the first of `forms` that it has the fewest problems with.
    fn closest_form(
        &mut self,
        value: &Value,
        forms: &[&SchemaForm<'a>],
        path: &Path<'_>,
        findings: &mut ProblemTally,
    ) {
        if let [only] = forms {
            return self.form(value, only, path, findings);
        }
        let mut closest = None;
        for form in forms {
            let count = self.count(value, form);
            if count == 0 {
                return;
            }
            if closest.is_none_or(|(fewest, _)| count < fewest) {
                closest = Some((count, form));
            }
        }
        let Some((count, form)) = closest else { return };
        match findings {
            ProblemTally::Counted(total) => *total += count,
            ProblemTally::Told(_) => self.form(value, form, path, findings),
        }
    }

    fn count(&mut self, value: &Value, form: &SchemaForm<'a>) -> usize {
        let key = (address(value), address(form));
        if let Some(count) = self.counts.get(&key) {
            return *count;
        }
        let mut findings = ProblemTally::Counted(0);
        self.form(value, form, &Path::Root, &mut findings);
        if value.is_object() || value.is_array() {
            self.counts.insert(key, findings.count());
        }
        findings.count()
    }

    fn form(
        &mut self,
        value: &Value,
        form: &SchemaForm<'a>,
        path: &Path<'_>,
        findings: &mut ProblemTally,
    ) {
        for schema in &form.schemas {
            for problem in self.rules.broken(schema, value) {
                findings.add(path, || problem);
            }
        }
        match value {
            Value::Object(fields) => self.object(fields, form, path, findings),
            Value::Array(items) => {
                let choices = form.items(&mut self.reader);
                for (index, item) in items.iter().enumerate() {
                    if findings.is_full() {
                        return;
                    }
                    if let Some(choice) = choices.at(index) {
                        self.value(item, choice, &Path::Index(path, index), findings);
                    }
                }
            }
            _ => {}
        }
    }

    fn object(
        &mut self,
        fields: &JsonObject,
        form: &SchemaForm<'a>,
        path: &Path<'_>,
        findings: &mut ProblemTally,
    ) {
        for name in wording::missing_keys(fields, form) {
            findings.add(&Path::Key(path, name), || self.missing(name, fields, form));
        }
        for (key, value) in fields {
            if findings.is_full() {
                return;
            }
            let path = Path::Key(path, key);
            let Some(schemas) = self.schemas_of(key, form) else {
                findings.add(&path, || wording::unknown_key(key, form));
                continue;
            };
            if let Some(choice) = self.reader.choice(&schemas) {
                self.value(value, &choice, &path, findings);
            }
        }
    }

    fn missing(&mut self, name: &str, fields: &JsonObject, form: &SchemaForm<'a>) -> String {
        let schemas = form.properties.get(name).map_or(&[][..], Vec::as_slice);
        let expected = match self.reader.choice(schemas) {
            Some(choice) => wording::expected(&choice),
            None => "a value".to_owned(),
        };
        match wording::given_instead(name, fields, form) {
            Some(key) => format!(
                "missing; expected {expected} (`{}` was given instead)",
                excerpt(key, 60)
            ),
            None => format!("missing; expected {expected}"),
        }
    }

    /// What the value under `key` is held to; `None` if `form` takes no such key.
    fn schemas_of(&mut self, key: &str, form: &SchemaForm<'a>) -> Option<Vec<&'a Value>> {
        let mut all = Vec::new();
        for schema in &form.schemas {
            let before = all.len();
            all.extend(
                schema
                    .get("properties")
                    .and_then(|properties| properties.get(key)),
            );
            for (pattern, property) in named(schema, "patternProperties") {
                if self.rules.is_match(pattern, key) {
                    all.push(property);
                }
            }
            if all.len() == before {
                all.extend(schema.get("additionalProperties"));
            }
        }
        if all.is_empty() {
            all.extend(form.all("unevaluatedProperties"));
        }
        all.iter().all(|schema| **schema != false).then_some(all)
    }
}
