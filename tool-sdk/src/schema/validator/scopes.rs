//! What `$schema`, `$id` and `$anchor` say of each subschema, and so where a reference leads.

use std::collections::HashMap;
use std::rc::Rc;

use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::schema::walk::{JsonObject, address, children};

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum JsonSchemaDialect {
    /// Every keyword counts.
    #[default]
    Unnamed,
    /// Draft 7 and earlier, where a `$ref` cancels the keywords beside it.
    Draft7,
    /// Draft 2019-09 and later, where `format` is only an annotation.
    Draft2020,
}

#[derive(Clone, Default)]
pub(super) struct Scope {
    /// The URI that references are relative to.
    base: Rc<str>,
    pub dialect: JsonSchemaDialect,
}

pub(super) enum RefTarget<'a> {
    Here(&'a Value),
    InAnotherDocument,
    Missing,
}

#[derive(Default)]
pub(super) struct Scopes<'a> {
    by_address: HashMap<usize, Scope>,
    /// By a URI and an anchor, which is empty for the root of a resource.
    named: HashMap<(Rc<str>, &'a str), &'a Value>,
}

impl<'a> Scopes<'a> {
    pub(super) fn of(root: &'a Value) -> Self {
        let mut scopes = Self::default();
        scopes.named.insert(Default::default(), root);
        let mut pending = vec![(root, Scope::default())];
        while let Some((node, outer)) = pending.pop() {
            if let Value::Object(schema) = node {
                let scope = scopes.enter(node, schema, outer);
                pending.extend(children(schema).map(|child| (child, scope.clone())));
                scopes.by_address.insert(address(node), scope);
            }
        }
        scopes
    }

    fn enter(&mut self, node: &'a Value, schema: &'a JsonObject, mut scope: Scope) -> Scope {
        let text = |keyword: &str| schema.get(keyword).and_then(Value::as_str);
        match text("$schema") {
            Some(uri) if uri.contains("/draft-0") => scope.dialect = JsonSchemaDialect::Draft7,
            Some(uri) if uri.contains("/draft/20") => scope.dialect = JsonSchemaDialect::Draft2020,
            Some(_) => {}
            None if scope.dialect == JsonSchemaDialect::Draft7 && schema.contains_key("$ref") => {
                return scope;
            }
            None => {}
        }
        let (uri, old_anchor) = split_fragment(text("$id").unwrap_or_default());
        if !uri.is_empty() {
            scope.base = join(&scope.base, uri);
            self.named.entry((scope.base.clone(), "")).or_insert(node);
        }
        let anchors = [Some(old_anchor), text("$anchor"), text("$dynamicAnchor")];
        for anchor in anchors
            .into_iter()
            .flatten()
            .filter(|anchor| !anchor.is_empty())
        {
            self.named.insert((scope.base.clone(), anchor), node);
        }
        scope
    }

    /// `None` for a subschema that stands under a keyword that we do not know.
    pub(super) fn at(&self, schema: &Value) -> Option<&Scope> {
        self.by_address.get(&address(schema))
    }

    pub(super) fn resolve(&self, reference: &str, scope: &Scope) -> RefTarget<'a> {
        let (uri, fragment) = split_fragment(reference);
        let uri = join(&scope.base, uri);
        let Some(resource) = self.named.get(&(uri.clone(), "")) else {
            return RefTarget::InAnotherDocument;
        };
        let target = match &*percent_decode_str(fragment).decode_utf8_lossy() {
            pointer if pointer.starts_with('/') => resource.pointer(pointer),
            anchor => self.named.get(&(uri, anchor)).copied(),
        };
        target.map_or(RefTarget::Missing, RefTarget::Here)
    }
}

fn split_fragment(uri: &str) -> (&str, &str) {
    uri.split_once('#').unwrap_or((uri, ""))
}

/// `relative` as it reads from `base`. The result only names a part of this schema, and is never fetched.
fn join(base: &Rc<str>, relative: &str) -> Rc<str> {
    if relative.is_empty() {
        return base.clone();
    }
    let has_scheme = relative
        .split('/')
        .next()
        .is_some_and(|first| first.contains(':'));
    if has_scheme {
        return relative.into();
    }
    let mut segments: Vec<&str> = base.split('/').collect();
    // In `https://host/path`, the first three segments are the origin.
    let origin = if base.contains("://") { 3 } else { 0 };
    let kept = if relative.starts_with('/') {
        origin
    } else {
        origin.max(segments.len() - 1)
    };
    segments.truncate(kept);
    for segment in relative.trim_start_matches('/').split('/') {
        match segment {
            "." => {}
            ".." => segments.truncate(origin.max(segments.len().saturating_sub(1))),
            name => segments.push(name),
        }
    }
    segments.join("/").into()
}
