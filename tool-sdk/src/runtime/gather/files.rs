//! The files in a call's arguments. Hooks see only their ids, and the tool gets their content.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;

use crate::content::{
    Audio, Blob, Document, IdPrefix, MimeType, Nature, Part, data_url, labels_in, name_in,
};
use crate::media::check_size;
use crate::runtime::known::{self, Known};
use crate::runtime::stock::Settings;
use crate::schema::{Checker, FileForm, FileKind, FileSlot};
use crate::sync::blocking;
use crate::text::{Size, excerpt};
use crate::tool::ToolContext;

/// An id is a few bytes, and stands for megabytes.
pub(in crate::runtime) const MOST_FILES: usize = 256;
const MOST_PROBLEMS: usize = 10;

#[derive(Clone)]
struct File {
    data: Blob,
    mime_type: MimeType,
    name: Option<String>,
}

/// One place in the arguments that names a file.
struct Mention {
    path: String,
    kind: FileKind,
    /// Or why its text is neither an id nor a file.
    id: Result<IdPrefix, String>,
}

/// What one look at the arguments has found.
#[derive(Default)]
struct Found {
    mentions: Vec<Mention>,
    /// The files that came as content.
    given: Vec<File>,
    has_too_many: bool,
}

pub(super) struct Files<'a> {
    checker: Arc<Checker>,
    settings: &'a Settings,
    cx: &'a ToolContext,
    by_id: HashMap<IdPrefix, File>,
    /// Those of them that the call's own text holds.
    given: HashMap<IdPrefix, File>,
}

/// Files to put in the place of their ids.
#[derive(Clone)]
pub(super) struct Contents {
    checker: Arc<Checker>,
    by_id: HashMap<IdPrefix, File>,
}

impl<'a> Files<'a> {
    pub(super) fn new(checker: Arc<Checker>, settings: &'a Settings, cx: &'a ToolContext) -> Self {
        Self {
            checker,
            settings,
            cx,
            by_id: HashMap::new(),
            given: HashMap::new(),
        }
    }

    /// Loads and checks each file that `arguments` name. One that came as content is replaced by its id.
    pub(super) async fn take_in(&mut self, mut arguments: Value) -> Result<Value, String> {
        let checker = self.checker.clone();
        let (found, arguments) =
            blocking(move || (find(&checker, &mut arguments), arguments)).await;
        if found.has_too_many {
            return Err(format!(
                "They name over {MOST_FILES} files. Send fewer in one call."
            ));
        }
        for file in found.given {
            let id = IdPrefix::whole(file.data.id());
            self.given.insert(id, file.clone());
            self.by_id.insert(id, file);
        }
        if found.mentions.is_empty() {
            return Ok(arguments);
        }

        let known = Known::of(self.cx, &self.settings.policy).await;
        let (mut problems, mut bytes) = (Vec::new(), 0);
        for Mention { path, kind, id } in found.mentions {
            match self.load(id, kind, &known).await {
                Ok(length) => bytes += length,
                Err(cause) => problems.push(format!(
                    "- {path}: expected the id of {}, but {cause}. {}",
                    kind.indefinite(),
                    known.offer(kind)
                )),
            }
            let most = self.settings.limits.max_source_bytes();
            if bytes > most {
                return Err(format!(
                    "Their files come to over {}. Send fewer in one call.",
                    Size(most)
                ));
            }
            if problems.len() == MOST_PROBLEMS {
                break;
            }
        }
        if problems.is_empty() {
            return Ok(arguments);
        }
        Err(format!(
            "Correct these and call again:\n{}",
            problems.join("\n")
        ))
    }

    /// Gives the file's length.
    async fn load(
        &mut self,
        id: Result<IdPrefix, String>,
        kind: FileKind,
        known: &Known,
    ) -> Result<usize, String> {
        let id = id?;
        if !self.by_id.contains_key(&id) {
            let listed = known.find(id)?;
            let data = known::load(listed.id, self.cx, &self.settings.policy).await;
            let data = data.map_err(|error| format!("{id} cannot be loaded ({error})"))?;
            let part = listed.part.as_ref();
            let (label, name) = (
                part.and_then(Part::media_type),
                part.and_then(Part::file_uri).and_then(name_in),
            );
            self.by_id
                .insert(id, blocking(move || File::new(data, label, name)).await);
        }
        let file = &self.by_id[&id];
        let is_of_kind = match kind {
            FileKind::Image => file.mime_type.as_str().starts_with("image/"),
            FileKind::Document => Document::from_bytes(file.data.clone()).is_ok(),
            FileKind::Audio => Audio::from_bytes(file.data.clone()).is_ok(),
            FileKind::Any => true,
        };
        if !is_of_kind {
            return Err(format!("{id} is {}", file.mime_type));
        }
        self.admit(file, kind)
            .map_err(|cause| format!("{id} cannot be used: {cause}"))?;
        Ok(file.data.len())
    }

    /// What came as content, or from a tool's `store`, has not met the limits and the policy yet.
    fn admit(&self, file: &File, kind: FileKind) -> Result<(), String> {
        self.settings.policy.check_type(&file.mime_type)?;
        match kind {
            FileKind::Image => self.settings.admit(&file.data).map(drop),
            _ => check_size(&file.data, self.settings.limits.max_source_bytes()),
        }
    }

    /// The files that came as content, if there are any.
    pub(super) fn given(&self) -> Option<Contents> {
        (!self.given.is_empty()).then(|| Contents {
            checker: self.checker.clone(),
            by_id: self.given.clone(),
        })
    }

    pub(super) fn into_contents(self) -> Contents {
        Contents {
            checker: self.checker,
            by_id: self.by_id,
        }
    }
}

impl Contents {
    pub(super) async fn fill_in(self, mut arguments: Value) -> Value {
        let Self { checker, by_id } = self;
        let fill = move || {
            checker.for_each_file(&mut arguments, |place| {
                let Some(file) = IdPrefix::parse(place.text).and_then(|id| by_id.get(&id)) else {
                    return;
                };
                *place.text = match place.slot.form {
                    FileForm::Id => return,
                    FileForm::Base64 => file.data.encode_base64(),
                    FileForm::DataUrl => data_url(&file.data, &file.mime_type, None),
                    FileForm::Checked | FileForm::CheckedOrText => {
                        data_url(&file.data, &file.mime_type, file.name.as_deref())
                    }
                };
            });
            arguments
        };
        blocking(fill).await
    }
}

impl File {
    fn new(data: Blob, label: Option<MimeType>, name: Option<String>) -> Self {
        let mime_type = match data.nature() {
            // Many formats are ZIP files inside, so a label says more than that signature.
            Nature::Typed(found) if *found == "application/zip" => label.unwrap_or(found.clone()),
            Nature::Typed(found) => found.clone(),
            Nature::Text => label.unwrap_or(MimeType::known("text/plain")),
            Nature::Unknown => label.unwrap_or(MimeType::known("application/octet-stream")),
        };
        Self {
            data,
            mime_type,
            name,
        }
    }

    /// A path is often valid base64 too, so bare base64 counts only if it has a file's signature.
    fn from_content(text: &str) -> Option<Self> {
        let (label, name) = labels_in(text);
        let data = Blob::from_base64(text).ok()?;
        let is_file = label.is_some() || matches!(data.nature(), Nature::Typed(_));
        is_file.then(|| Self::new(data, label.map(MimeType::from), name))
    }
}

fn find(checker: &Checker, arguments: &mut Value) -> Found {
    let mut found = Found::default();
    checker.for_each_file(arguments, |place| {
        let FileSlot { kind, form } = place.slot;
        let mut id = IdPrefix::parse(place.text);
        if form == FileForm::Id || (id.is_none() && form != FileForm::Checked) {
            return;
        }
        if found.mentions.len() == MOST_FILES {
            found.has_too_many = true;
            return;
        }
        if id.is_none()
            && let Some(file) = File::from_content(place.text)
        {
            *place.text = file.data.id().to_string();
            id = Some(IdPrefix::whole(file.data.id()));
            found.given.push(file);
        }
        let neither = || {
            format!(
                "{:?} is not an id, and a path or a URL is never opened",
                excerpt(place.text, 60)
            )
        };
        found.mentions.push(Mention {
            path: place.path.to_string(),
            kind,
            id: id.ok_or_else(neither),
        });
    });
    found
}
