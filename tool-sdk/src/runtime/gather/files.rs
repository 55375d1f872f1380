//! The files in a call's arguments. Hooks see only their ids, and the tool gets their content.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;

use crate::assets::Listed;
use crate::content::{
    AssetId, Audio, Document, File, IdPrefix, Kind, Nature, Part, data_url, labels_in,
};
use crate::media::check_size;
use crate::run::Settings;
use crate::schema::{Checker, FileForm, FileKind, FileSlot};
use crate::sync::blocking;
use crate::text::{Size, excerpt};
use crate::tool::{ToolContext, Unavailable};
use crate::transcript::Keeper;

/// An id is a few bytes, and stands for megabytes.
pub(in crate::runtime) const MOST_FILES: usize = 256;
const MOST_PROBLEMS: usize = 10;
const MOST_OFFERED: usize = 20;

/// One place in the arguments that names a file.
struct Mention {
    path: String,
    slot: FileSlot,
    /// Or why its text is neither an id nor a file.
    id: Result<IdPrefix, String>,
}

/// What one look at the arguments has found.
#[derive(Default)]
struct Mentions {
    mentions: Vec<Mention>,
    /// The files that came as content.
    given: Vec<File>,
    has_too_many: bool,
}

pub(super) struct NamedFiles<'a> {
    checker: Arc<Checker>,
    settings: &'a Settings,
    cx: &'a ToolContext,
    by_id: HashMap<IdPrefix, File>,
    /// For parameters that take an id, and were given its first digits.
    whole_ids: HashMap<IdPrefix, AssetId>,
    /// Those of them that the call's own text holds.
    given: HashMap<IdPrefix, File>,
}

/// Files to put in the place of their ids.
#[derive(Clone)]
pub(super) struct Contents {
    checker: Arc<Checker>,
    by_id: HashMap<IdPrefix, File>,
    /// For parameters that take an id, and were given its first digits.
    whole_ids: HashMap<IdPrefix, AssetId>,
}

impl<'a> NamedFiles<'a> {
    pub(super) fn new(checker: Arc<Checker>, settings: &'a Settings, cx: &'a ToolContext) -> Self {
        Self {
            checker,
            settings,
            cx,
            by_id: HashMap::new(),
            whole_ids: HashMap::new(),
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
            let id = IdPrefix::whole(file.data().id());
            self.given.insert(id, file.clone());
            self.by_id.insert(id, file);
        }
        if found.mentions.is_empty() {
            return Ok(arguments);
        }

        let (mut problems, mut bytes) = (Vec::new(), 0);
        for Mention { path, slot, id } in found.mentions {
            match self.load(id, slot).await {
                Ok(length) => bytes += length,
                Err(cause) => problems.push(format!(
                    "- {path}: expected the id of {}, but {cause}. {}",
                    slot.kind.indefinite(),
                    self.advice(slot.kind).await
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

    /// A sentence about what a parameter of this `kind` can be given.
    async fn advice(&self, kind: FileKind) -> String {
        match self.cx.files().keeper() {
            Keeper::Host => offer(&self.cx.list().await, kind),
            Keeper::Client => "Copy an id from a result of this server, or pass the file as base64 or a `data:` URL.".to_owned(),
        }
    }

    /// Gives the file's length.
    async fn load(
        &mut self,
        id: Result<IdPrefix, String>,
        FileSlot { kind, form }: FileSlot,
    ) -> Result<usize, String> {
        let id = id?;
        let clause = |cause: Unavailable| match cause {
            Unavailable::Unknown(clause) => clause,
            Unavailable::Failed(error) => format!("{id} cannot be loaded ({error})"),
        };
        if form == FileForm::Id {
            self.whole_ids
                .insert(id, self.cx.find(id).await.map_err(clause)?.id);
            return Ok(0);
        }
        if !self.by_id.contains_key(&id) {
            let (_, file) = self.cx.open(id).await.map_err(clause)?;
            self.by_id.insert(id, file);
        }
        let file = &self.by_id[&id];
        let is_of_kind = match kind {
            FileKind::Image => file.mime_type().as_str().starts_with("image/"),
            FileKind::Document => Document::from_bytes(file.data().clone()).is_ok(),
            FileKind::Audio => Audio::from_bytes(file.data().clone()).is_ok(),
            FileKind::Any => true,
        };
        if !is_of_kind {
            return Err(format!("{id} is {}", file.mime_type()));
        }
        self.admit(file, kind)
            .map_err(|cause| format!("{id} cannot be used: {cause}"))?;
        Ok(file.data().len())
    }

    /// What came as content, or from a tool's `store`, has not met the limits and the policy yet.
    fn admit(&self, file: &File, kind: FileKind) -> Result<(), String> {
        self.settings.policy.check_part(&file.clone().into())?;
        match kind {
            FileKind::Image => self.settings.admit(file.data()).map(drop),
            _ => check_size(file.data(), self.settings.limits.max_source_bytes()),
        }
    }

    /// The files that came as content, if there are any.
    pub(super) fn given(&self) -> Option<Contents> {
        (!self.given.is_empty()).then(|| Contents {
            checker: self.checker.clone(),
            by_id: self.given.clone(),
            whole_ids: HashMap::new(),
        })
    }

    pub(super) fn into_contents(self) -> Contents {
        Contents {
            checker: self.checker,
            by_id: self.by_id,
            whole_ids: self.whole_ids,
        }
    }
}

impl Contents {
    pub(super) async fn fill_in(self, mut arguments: Value) -> Value {
        let Self {
            checker,
            by_id,
            whole_ids,
        } = self;
        let fill = move || {
            checker.for_each_file(&mut arguments, |place| {
                let Some(id) = IdPrefix::parse(place.text) else {
                    return;
                };
                let filled = match place.slot.form {
                    FileForm::Id => whole_ids.get(&id).map(AssetId::to_string),
                    FileForm::Base64 => by_id.get(&id).map(|file| file.data().encode_base64()),
                    FileForm::DataUrl => by_id.get(&id).map(|file| data_url(file, "")),
                    FileForm::Checked | FileForm::CheckedOrText => {
                        by_id.get(&id).map(|file| data_url(file, file.name()))
                    }
                };
                if let Some(filled) = filled {
                    *place.text = filled;
                }
            });
            arguments
        };
        blocking(fill).await
    }
}

/// A path is often valid base64 too, so bare base64 counts only if it has a file's signature.
fn file_in(text: &str) -> Option<File> {
    let file = File::from_base64(text).ok()?;
    let (label, _) = labels_in(text);
    (label.is_some() || matches!(file.data().nature(), Nature::Typed(_))).then_some(file)
}

/// A sentence that lists those of the `files` that a parameter of this `kind` takes.
fn offer(files: &[Listed], kind: FileKind) -> String {
    let suits = |part: &Part| match kind {
        FileKind::Image => part.kind() == Kind::Image,
        FileKind::Audio => part.kind() == Kind::Sound,
        FileKind::Document => {
            part.is_media()
                && !part.holds_text_file()
                && matches!(part.kind(), Kind::Pdf | Kind::Other)
        }
        FileKind::Any => true,
    };
    let files: Vec<&Listed> = files
        .iter()
        .filter(|file| file.part.as_ref().is_some_and(suits))
        .collect();
    if files.is_empty() {
        return "This conversation has none. Without one, pass the file as base64 or a `data:` URL.".to_owned();
    }
    let newest = files.iter().take(MOST_OFFERED);
    let mut listed: Vec<String> = newest.map(|file| file.describe(file.id.short())).collect();
    if files.len() > MOST_OFFERED {
        listed.push(format!("and {} older ones", files.len() - MOST_OFFERED));
    }
    format!(
        "These are available, the newest first: {}.",
        listed.join(", ")
    )
}

fn find(checker: &Checker, arguments: &mut Value) -> Mentions {
    let mut found = Mentions::default();
    checker.for_each_file(arguments, |place| {
        let form = place.slot.form;
        let mut id = IdPrefix::parse(place.text);
        let is_whole_id = form == FileForm::Id && id.is_some_and(|id| id.as_whole().is_some());
        if is_whole_id || (id.is_none() && form != FileForm::Checked) {
            return;
        }
        if found.mentions.len() == MOST_FILES {
            found.has_too_many = true;
            return;
        }
        if id.is_none()
            && let Some(file) = file_in(place.text)
        {
            *place.text = file.data().id().to_string();
            id = Some(IdPrefix::whole(file.data().id()));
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
            slot: place.slot,
            id: id.ok_or_else(neither),
        });
    });
    found
}
