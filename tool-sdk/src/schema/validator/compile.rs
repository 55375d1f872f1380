//! Turns each subschema that can be reached into its list of keywords.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use super::rule::{KeywordRule, count, malformed};
use super::scopes::{JsonSchemaDialect, RefTarget, Scope, Scopes};
use super::{Keyword, Node, Pattern, PropertySchemas};
use crate::schema::walk::{JsonObject, address};

pub(super) fn nodes(root: &Value) -> Result<Vec<Vec<Keyword>>, String> {
    let mut compiler = Compiler {
        scopes: Scopes::of(root),
        scope: Scope::default(),
        met: Vec::new(),
        by_address: HashMap::new(),
    };
    compiler.node(root);
    // A list of work rather than recursion, as a chain of references can be of any length.
    let mut nodes = Vec::new();
    while let Some((schema, scope)) = compiler.met.get(nodes.len()).cloned() {
        compiler.scope = scope;
        nodes.push(match schema {
            Value::Bool(true) => Vec::new(),
            Value::Bool(false) => vec![Keyword::Never],
            Value::Object(schema) => compiler.keywords(schema)?,
            _ => return Err("a subschema is neither an object nor a boolean".to_owned()),
        });
    }
    Ok(nodes)
}

struct Compiler<'a> {
    scopes: Scopes<'a>,
    /// Of the subschema that is being compiled.
    scope: Scope,
    /// Each subschema, at the index of its node.
    met: Vec<(&'a Value, Scope)>,
    by_address: HashMap<usize, Node>,
}

impl<'a> Compiler<'a> {
    fn node(&mut self, schema: &'a Value) -> Node {
        *self.by_address.entry(address(schema)).or_insert_with(|| {
            let scope = self.scopes.at(schema).unwrap_or(&self.scope);
            self.met.push((schema, scope.clone()));
            self.met.len() - 1
        })
    }

    fn child(&mut self, schema: &'a JsonObject, keyword: &str) -> Option<Node> {
        schema.get(keyword).map(|child| self.node(child))
    }

    fn listed(
        &mut self,
        schema: &'a JsonObject,
        keyword: &str,
    ) -> Result<Option<Vec<Node>>, String> {
        match schema.get(keyword) {
            None => Ok(None),
            Some(Value::Array(children)) if !children.is_empty() => Ok(Some(
                children.iter().map(|child| self.node(child)).collect(),
            )),
            Some(_) => Err(malformed(keyword, "a list of one or more schemas")),
        }
    }

    fn named(
        &mut self,
        schema: &'a JsonObject,
        keyword: &str,
    ) -> Result<BTreeMap<String, Node>, String> {
        let children = match schema.get(keyword) {
            None => return Ok(BTreeMap::new()),
            Some(Value::Object(children)) => children,
            Some(_) => return Err(malformed(keyword, "an object")),
        };
        // A list of names under `dependencies` is a `KeywordRule`.
        let schemas = children
            .iter()
            .filter(|(_, child)| keyword != "dependencies" || !child.is_array());
        Ok(schemas
            .map(|(name, child)| (name.clone(), self.node(child)))
            .collect())
    }

    fn keywords(&mut self, schema: &'a JsonObject) -> Result<Vec<Keyword>, String> {
        let reference = self.reference(schema)?;
        if reference.is_some() && self.scope.dialect == JsonSchemaDialect::Draft7 {
            return Ok(Vec::from_iter(reference));
        }
        let mut rules = KeywordRule::all_of(schema)?;
        if self.scope.dialect == JsonSchemaDialect::Draft2020 {
            rules.retain(|rule| !matches!(rule, KeywordRule::Format(_)));
        }
        let mut keywords: Vec<Keyword> = rules.into_iter().map(Keyword::Rule).collect();
        keywords.extend(self.of_objects(schema)?);
        keywords.extend(self.of_arrays(schema)?);
        keywords.extend(reference);
        if schema.contains_key("$dynamicRef") || schema.contains_key("$recursiveRef") {
            keywords.push(Keyword::NotEnforced);
        }
        keywords.extend(self.listed(schema, "allOf")?.map(Keyword::All));
        keywords.extend(self.listed(schema, "anyOf")?.map(Keyword::Any));
        keywords.extend(self.listed(schema, "oneOf")?.map(Keyword::One));
        keywords.extend(self.child(schema, "not").map(Keyword::Not));
        if let Some(test) = self.child(schema, "if") {
            keywords.push(Keyword::Condition {
                test,
                then: self.child(schema, "then"),
                otherwise: self.child(schema, "else"),
            });
        }
        keywords.extend(
            self.child(schema, "unevaluatedProperties")
                .map(Keyword::UnevaluatedProperties),
        );
        keywords.extend(
            self.child(schema, "unevaluatedItems")
                .map(Keyword::UnevaluatedItems),
        );
        Ok(keywords)
    }

    fn reference(&mut self, schema: &JsonObject) -> Result<Option<Keyword>, String> {
        let Some(reference) = schema.get("$ref") else {
            return Ok(None);
        };
        let reference = reference
            .as_str()
            .ok_or_else(|| malformed("$ref", "a string"))?;
        match self.scopes.resolve(reference, &self.scope) {
            RefTarget::Here(target) => Ok(Some(Keyword::All(vec![self.node(target)]))),
            RefTarget::InAnotherDocument => Ok(Some(Keyword::NotEnforced)),
            RefTarget::Missing => Err(format!("the reference `{reference}` leads nowhere")),
        }
    }

    fn of_objects(&mut self, schema: &'a JsonObject) -> Result<Vec<Keyword>, String> {
        let mut properties = PropertySchemas {
            named: self.named(schema, "properties")?,
            patterns: Vec::new(),
            others: self.child(schema, "additionalProperties"),
        };
        for (pattern, node) in self.named(schema, "patternProperties")? {
            properties.patterns.push((Pattern::new(&pattern)?, node));
        }
        let mut keywords = Vec::new();
        if !properties.named.is_empty()
            || !properties.patterns.is_empty()
            || properties.others.is_some()
        {
            keywords.push(Keyword::Properties(properties));
        }
        keywords.extend(
            self.child(schema, "propertyNames")
                .map(Keyword::PropertyNames),
        );
        for keyword in ["dependentSchemas", "dependencies"] {
            let dependents = self.named(schema, keyword)?.into_iter();
            keywords.extend(dependents.map(|(key, node)| Keyword::DependentSchema { key, node }));
        }
        Ok(keywords)
    }

    fn of_arrays(&mut self, schema: &'a JsonObject) -> Result<Vec<Keyword>, String> {
        let (first, rest) = match schema.get("items") {
            Some(Value::Array(_)) => ("items", "additionalItems"),
            _ => ("prefixItems", "items"),
        };
        let first = self.listed(schema, first)?.unwrap_or_default();
        let rest = self.child(schema, rest);
        let mut keywords = Vec::new();
        if !first.is_empty() || rest.is_some() {
            keywords.push(Keyword::Items { first, rest });
        }
        if let Some(node) = self.child(schema, "contains") {
            keywords.push(Keyword::Contains {
                node,
                least: count(schema, "minContains")?.unwrap_or(1),
                most: count(schema, "maxContains")?.unwrap_or(u64::MAX),
            });
        }
        Ok(keywords)
    }
}
