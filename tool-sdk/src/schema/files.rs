//! Parameters that take a file. A model passes an id for one, and an MCP client an id or the content.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::walk::{JsonObject, for_each_child, types};

/// Its value is a [`FileSlot`].
pub(super) const FILE: &str = "x-tool-sdk-file";

/// What a string in the arguments stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FileSlot {
    pub kind: FileKind,
    pub form: FileForm,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum FileKind {
    Image,
    Document,
    Audio,
    Any,
}

/// How the tool wants the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum FileForm {
    /// As a `data:` URL that our own types read. Any other text is an error.
    Checked,
    /// The same, in a union with ordinary text. Text that is no id reaches the tool as it is, here and in the forms below.
    CheckedOrText,
    Base64,
    DataUrl,
    /// As its id, which is an `AssetId`. Nothing is put in its place.
    Id,
}

/// Who reads a schema.
#[derive(Clone, Copy)]
pub(super) enum SchemaReader {
    Model,
    McpClient,
}

impl FileKind {
    pub(crate) fn indefinite(self) -> &'static str {
        match self {
            Self::Image => "an image",
            Self::Document => "a document",
            Self::Audio => "a sound",
            Self::Any => "a file",
        }
    }

    /// The schema of one of our own types.
    pub(crate) fn schema(self) -> Value {
        let slot = FileSlot {
            kind: self,
            form: FileForm::Checked,
        };
        let mut schema = JsonObject::from_iter([("type".to_owned(), "string".into())]);
        slot.add_usual_keywords(&mut schema);
        schema.insert(FILE.to_owned(), json!(slot));
        schema.into()
    }
}

impl FileSlot {
    /// The schema of an `AssetId`.
    #[cfg(feature = "runtime")]
    pub(crate) fn id_schema() -> Value {
        let slot = Self {
            kind: FileKind::Any,
            form: FileForm::Id,
        };
        json!({"type": "string", "description": "The id of a file or a text, as a label, a note or a result gave it.", FILE: slot})
    }

    pub(super) fn of(schema: &JsonObject) -> Option<Self> {
        Self::deserialize(schema.get(FILE)?).ok()
    }

    fn add_usual_keywords(self, schema: &mut JsonObject) {
        if self.form == FileForm::DataUrl {
            schema.insert("format".to_owned(), "data-url".into());
            return;
        }
        schema.insert("contentEncoding".to_owned(), "base64".into());
        let media_type = match self.kind {
            FileKind::Image => "image/*",
            FileKind::Audio => "audio/*",
            FileKind::Document => "application/pdf",
            FileKind::Any => return,
        };
        schema
            .entry("contentMediaType")
            .or_insert(media_type.into());
    }

    fn instruction(self, reader: SchemaReader) -> String {
        let kind = self.kind.indefinite();
        match (reader, self.form) {
            (SchemaReader::Model, FileForm::Checked) => {
                format!("The id of {kind} in this conversation.")
            }
            (SchemaReader::Model, _) => format!(
                "Pass the id of {kind} in this conversation, and its content is sent for you."
            ),
            (SchemaReader::McpClient, FileForm::Checked | FileForm::CheckedOrText) => {
                format!(
                    "The id of {kind} from a result of this server, or else its content as base64 or a `data:` URL."
                )
            }
            (SchemaReader::McpClient, FileForm::Id) => format!("The id of {kind}."),
            (SchemaReader::McpClient, FileForm::Base64) => {
                format!(
                    "The id of {kind} from a result of this server, or else its content as base64."
                )
            }
            (SchemaReader::McpClient, FileForm::DataUrl) => {
                format!(
                    "The id of {kind} from a result of this server, or else its content as a `data:` URL."
                )
            }
        }
    }

    fn put_in(self, schema: &mut JsonObject) {
        // These describe the content, which an id would not pass for. The tool still checks that.
        for keyword in [
            "pattern",
            "format",
            "minLength",
            "maxLength",
            "contentEncoding",
        ] {
            schema.remove(keyword);
        }
        schema.insert(FILE.to_owned(), json!(self));
    }
}

/// Puts words for `reader` in the place of each mark, and says whether there was any.
pub(super) fn describe(node: &mut Value, reader: SchemaReader) -> bool {
    let Some(schema) = node.as_object_mut() else {
        return false;
    };
    let slot = FileSlot::of(schema).filter(|slot| slot.form != FileForm::Id);
    schema.remove(FILE);
    if let Some(slot) = slot {
        match reader {
            SchemaReader::Model => schema.retain(|keyword, _| !keyword.starts_with("content")),
            SchemaReader::McpClient => slot.add_usual_keywords(schema),
        }
        let description = match schema.get("description").and_then(Value::as_str) {
            Some(own) => format!("{own}\n{}", slot.instruction(reader)),
            None => slot.instruction(reader),
        };
        schema.insert("description".to_owned(), description.into());
    }
    let mut has_any = slot.is_some();
    for_each_child(schema, &mut |_, child| has_any |= describe(child, reader));
    has_any
}

/// Marks the string that the names in `path` lead to, through any lists and unions.
pub(super) fn mark(node: &mut Value, path: &[&str], form: FileForm) {
    let Some(schema) = node.as_object_mut() else {
        return;
    };
    match path.split_first() {
        None if types(schema).contains(&"string") => FileSlot {
            kind: FileKind::Any,
            form,
        }
        .put_in(schema),
        None => {}
        Some((name, rest)) => {
            if let Some(property) = schema
                .get_mut("properties")
                .and_then(|all| all.get_mut(*name))
            {
                mark(property, rest, form);
            }
        }
    }
    for_each_child(schema, &mut |keyword, child| {
        if matches!(keyword, "items" | "anyOf" | "allOf") {
            mark(child, path, form);
        }
    });
}

/// Marks each string that another author's schema describes as base64 or a file.
#[cfg(feature = "mcp")]
pub(crate) fn mark_usual_files(node: &mut Value) {
    let Some(schema) = node.as_object_mut() else {
        return;
    };
    schema.remove(FILE);
    if let Some(slot) = usual_slot(schema) {
        slot.put_in(schema);
    }
    for_each_child(schema, &mut |_, child| mark_usual_files(child));
}

#[cfg(feature = "mcp")]
fn usual_slot(schema: &JsonObject) -> Option<FileSlot> {
    let text = |keyword: &str| {
        schema
            .get(keyword)
            .and_then(Value::as_str)
            .unwrap_or_default()
    };
    if !types(schema).contains(&"string") || schema.contains_key("enum") {
        return None;
    }
    let kind = match text("contentMediaType") {
        // SVG is usually passed as its text.
        name if name.starts_with("image/") && !name.contains("svg") => FileKind::Image,
        name if name.starts_with("audio/") => FileKind::Audio,
        "application/pdf" => FileKind::Document,
        _ => FileKind::Any,
    };
    let form = match text("format") {
        "data-url" | "data-uri" => FileForm::DataUrl,
        "base64" | "byte" | "binary" | "file" => FileForm::Base64,
        _ if text("contentEncoding") == "base64" || kind != FileKind::Any => FileForm::Base64,
        _ => return None,
    };
    Some(FileSlot { kind, form })
}
