//! How much memory parsing an SVG takes. Entities, `use` and markers each make copies, and copies of
//! copies, so a few kilobytes can stand for gigabytes.

use std::collections::HashMap;

use resvg::usvg::roxmltree::{Document, Node, NodeId};

const BYTES_PER_XML_NODE: u64 = 200;
const BYTES_PER_ELEMENT: u64 = 1000;
const BYTES_PER_ATTRIBUTE_BYTE: u64 = 4;
/// Each letter becomes an outline.
const BYTES_PER_LETTER: u64 = 1000;
/// The XML parser follows at most this many references from within one entity.
const MOST_NESTED_REFERENCES: u64 = 255;
/// The SVG parser refuses what is far less deep than this, so nothing below it counts.
const DEEPEST: usize = 1000;

/// For the XML document, with its entities replaced.
pub(super) fn of_text(text: &str) -> u64 {
    let entities: Vec<&str> = text.split("<!ENTITY").skip(1).filter_map(quoted).collect();
    let mut per_reference = entities
        .iter()
        .map(|value| of_markup(value))
        .max()
        .unwrap_or(0);
    if entities.iter().any(|value| value.contains('&')) {
        per_reference *= MOST_NESTED_REFERENCES;
    }
    let references = text.matches('&').count() as u64;
    of_markup(text).saturating_add(references.saturating_mul(per_reference))
}

fn of_markup(text: &str) -> u64 {
    let nodes = text
        .bytes()
        .filter(|byte| matches!(byte, b'<' | b'='))
        .count();
    2 * text.len() as u64 + nodes as u64 * BYTES_PER_XML_NODE
}

fn quoted(declaration: &str) -> Option<&str> {
    let (quote, value) = declaration[declaration.find(['"', '\''])?..].split_at(1);
    value.split(quote).next()
}

/// For the tree that is made of the document.
pub(super) fn of_document(document: &Document<'_>) -> u64 {
    let mut by_id = HashMap::new();
    let mut sheets = String::new();
    for node in document.descendants() {
        if let Some(id) = node.attribute("id") {
            by_id.entry(id).or_insert(node);
        }
        if node.is_text()
            && node
                .parent()
                .is_some_and(|parent| parent.has_tag_name("style"))
        {
            sheets += node.text().unwrap_or_default();
        }
    }
    let in_sheets = references(&sheets).filter(|(property, _)| property.starts_with("marker"));
    let mut sheet_markers: Vec<(&str, &str)> = in_sheets.collect();
    sheet_markers.sort_unstable();
    sheet_markers.dedup();
    let mut scales = Scales {
        by_id,
        sheet_markers: &sheet_markers,
        weighed: HashMap::new(),
    };
    scales.weigh(document.root_element(), 0).bytes
}

/// Each `url(#id)` in `css`, as the property that has it and the id.
fn references(css: &str) -> impl Iterator<Item = (&str, &str)> {
    css.split([';', '{', '}']).filter_map(|declaration| {
        let (property, value) = declaration.split_once(':')?;
        Some((property.trim(), url(value)?))
    })
}

fn url(value: &str) -> Option<&str> {
    let (_, address) = value.split_once("url(")?;
    address
        .split_once('#')?
        .1
        .split([')', '"', '\'', ' '])
        .next()
}

/// What an element takes with all that is in it.
#[derive(Clone, Copy, Default)]
struct Weight {
    bytes: u64,
    /// Where the markers that it inherits would go.
    shapes: u64,
    vertices: u64,
}

impl Weight {
    fn add(&mut self, other: Self) {
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.shapes = self.shapes.saturating_add(other.shapes);
        self.vertices = self.vertices.saturating_add(other.vertices);
    }

    /// What it takes without its children and what it refers to.
    fn of_own(node: Node<'_, '_>) -> Self {
        if node.is_text() {
            let is_drawn = node.parent().is_some_and(|parent| {
                matches!(
                    parent.tag_name().name(),
                    "text" | "tspan" | "textPath" | "a"
                )
            });
            let length = node.text().unwrap_or_default().trim().len() as u64;
            let bytes = length * if is_drawn { BYTES_PER_LETTER } else { 1 };
            return Self {
                bytes,
                ..Self::default()
            };
        }
        let attribute_bytes: usize = node
            .attributes()
            .map(|attribute| attribute.value().len())
            .sum();
        let outline = node.attribute("d").or(node.attribute("points"));
        Self {
            bytes: BYTES_PER_ELEMENT + attribute_bytes as u64 * BYTES_PER_ATTRIBUTE_BYTE,
            shapes: (outline.is_some() || node.has_tag_name("line")).into(),
            // No vertex can be written in less than two bytes.
            vertices: outline.map_or(0, |outline| outline.len() as u64 / 2),
        }
    }
}

struct Scales<'a, 'input> {
    by_id: HashMap<&'a str, Node<'a, 'input>>,
    /// Selectors are not matched, so these are taken to apply to every shape.
    sheet_markers: &'a [(&'a str, &'a str)],
    weighed: HashMap<NodeId, Weight>,
}

impl<'a, 'input> Scales<'a, 'input> {
    fn weigh(&mut self, node: Node<'a, 'input>, depth: usize) -> Weight {
        if depth > DEEPEST {
            return Weight::default();
        }
        // Only what has an id can be reached twice. A reference back to it is not followed.
        let has_id = node.has_attribute("id");
        if has_id {
            if let Some(known) = self.weighed.get(&node.id()) {
                return *known;
            }
            self.weighed.insert(node.id(), Weight::default());
        }
        let mut weight = Weight::of_own(node);
        for child in node.children() {
            weight.add(self.weigh(child, depth + 1));
        }
        let link = node
            .attributes()
            .find(|attribute| attribute.name() == "href");
        if let Some(id) = link.and_then(|link| link.value().trim().strip_prefix('#'))
            && !node.has_tag_name("a")
        {
            weight.add(self.weigh_copy(id, depth));
        }

        let mut referred: Vec<(&str, &str)> =
            references(node.attribute("style").unwrap_or_default()).collect();
        referred.extend(
            node.attributes()
                .filter_map(|attribute| Some((attribute.name(), url(attribute.value())?))),
        );
        if depth == 0 || node.has_tag_name("marker") {
            referred.extend(self.sheet_markers);
        }
        for (property, id) in referred {
            let copies = match property {
                "marker" | "marker-mid" => weight.vertices,
                "marker-start" | "marker-end" => weight.shapes,
                "style" => 0,
                _ => 1,
            };
            let bytes = self.weigh_copy(id, depth).bytes.saturating_mul(copies);
            weight.bytes = weight.bytes.saturating_add(bytes);
        }
        if has_id {
            self.weighed.insert(node.id(), weight);
        }
        weight
    }

    fn weigh_copy(&mut self, id: &str, depth: usize) -> Weight {
        match self.by_id.get(id) {
            Some(&node) if !is_shared(node) => self.weigh(node, depth + 1),
            _ => Weight::default(),
        }
    }
}

/// A definition is copied for each shape that uses it only if it depends on that shape's size.
fn is_shared(node: Node<'_, '_>) -> bool {
    let has_units = |units: &str| {
        node.attributes()
            .any(|attribute| attribute.value() == units)
    };
    match node.tag_name().name() {
        "clipPath" => !has_units("objectBoundingBox"),
        "filter" | "mask" | "pattern" => {
            has_units("userSpaceOnUse") && !has_units("objectBoundingBox")
        }
        _ => false,
    }
}
