//! The files that a call stores and loads.

use std::sync::Arc;

use super::ToolContext;
use crate::assets::{Asset, Files, Listed, StoreAccess, Use};
use crate::content::{AssetId, Blob, File, IdPrefix, Image, Part};
use crate::error::{Error, ErrorKind};
use crate::run::{Settings, redacted};
use crate::sync::{blocking, lock};
use crate::transcript::Reach;

/// Why a call does not get a file.
pub(crate) enum Unavailable {
    /// A clause that says that no file, or more than one, has the id.
    Unknown(String),
    Failed(Error),
}

impl From<Unavailable> for Error {
    fn from(cause: Unavailable) -> Self {
        match cause {
            Unavailable::Unknown(clause) => Self::new(
                ErrorKind::InvalidContent,
                format!("It cannot be loaded: {clause}. Copy the id from a note."),
            ),
            Unavailable::Failed(error) => error,
        }
    }
}

/// The store's own words may name the host's buckets and folders.
fn unreadable(id: IdPrefix, error: Error) -> Unavailable {
    let message = format!("Asset {id} cannot be read from the store.");
    Unavailable::Failed(Error::new(error.kind(), message).with_source(error))
}

impl ToolContext {
    /// Keeps large text or any file with the conversation. Return the id in a short text, and the
    /// model can `recall` the pieces that it needs. Text is [redacted](crate::Hook::redact) first.
    pub async fn store(&self, data: impl Into<Blob>) -> Result<AssetId, Error> {
        let settings = self.settings()?;
        let data: Blob = data.into();
        let hooks = self.0.run.hooks().to_vec();
        // Whoever reads it later may get it in pieces, in which no hook would know a secret.
        let (file, id) = blocking(move || {
            let file = File::from_bytes("", data);
            let clean = (!hooks.is_empty()).then(|| file.redacted(&|text| redacted(&hooks, text)));
            let file = clean
                .flatten()
                .map_or(file, |data| File::from_bytes("", data));
            let id = file.data().id();
            (file, id)
        })
        .await;
        let mut part = Part::from(file.clone());
        // A server keeps only what its client is told of.
        if settings.is_durable() && !matches!(self.files(), Files::User(_)) {
            let key = id.new_key();
            self.store_access(settings)
                .put(&Asset::under(key, file.data()))
                .await?;
            part.refer_to(key);
        }
        self.record().stored.push(part);
        if let Some(reach) = self.reach_of_stored(file) {
            lock(&self.marks()).extend([(id, reach)]);
        }
        Ok(id)
    }

    fn reach_of_stored(&self, file: File) -> Option<Reach> {
        let run = &self.0.run;
        // An MCP server links to what the tools of its agents have stored, and cannot ask those agents' limits itself.
        let is_stopped_on_the_way_up = run.depth() > 0
            && Image::from_bytes(file.data().clone()).is_ok_and(|image| {
                !(self.0.lets_caller_see(&image) && run.lets_callers_see(&image))
            });
        self.0
            .reach_of(file.into())
            .or(is_stopped_on_the_way_up.then_some(Reach(run.depth())))
    }

    /// The bytes that [`store`](Self::store) has put under `id` in this conversation, or those of
    /// any file in it that the model may have. It is safe to pass an id that the model wrote.
    pub async fn load(&self, id: AssetId) -> Result<Blob, Error> {
        let (_, file) = self.open(IdPrefix::whole(id)).await?;
        Ok(file.data().clone())
    }

    /// The file or the text whose id starts with `prefix`, with that id. All that the call returns is then held to what the conversation says of it.
    pub(crate) async fn open(&self, prefix: IdPrefix) -> Result<(AssetId, File), Unavailable> {
        let settings = self.settings().map_err(Unavailable::Failed)?;
        let listed = self.find(prefix).await?;
        let id = listed.id;
        let loaded = listed.load(&self.store_access(settings)).await;
        let file = loaded
            .map_err(|error| unreadable(prefix, error))?
            .ok_or_else(|| {
                let message =
                    format!("Asset {prefix} is no longer kept. Call the tool that made it again.");
                Unavailable::Failed(Error::new(ErrorKind::InvalidContent, message))
            })?;
        self.note_source(id, file.data().clone()).await;
        Ok((id, file))
    }

    pub(crate) async fn find(&self, prefix: IdPrefix) -> Result<Listed, Unavailable> {
        let own = self
            .record()
            .stored
            .iter()
            .filter_map(Listed::of)
            .find(|file| prefix.starts(file.id));
        match (own, self.files()) {
            (Some(file), _) => Ok(file),
            (None, Files::User(user)) => self.find_granted(&user.name, prefix).await,
            (None, Files::None | Files::Conversation(_)) => {
                let found = self.look_up(move |files, is_allowed| files.find(prefix, is_allowed));
                found.await.map_err(Unavailable::Unknown)
            }
        }
    }

    async fn find_granted(&self, user: &str, prefix: IdPrefix) -> Result<Listed, Unavailable> {
        let id = prefix.as_whole().ok_or_else(|| {
            Unavailable::Unknown(format!("{prefix} is not a whole id, which has 32 digits"))
        })?;
        let store = self.store_access(self.settings().map_err(Unavailable::Failed)?);
        let granted = store.granted(user, id, Use::ById).await;
        granted
            .map_err(|error| unreadable(prefix, error))?
            .ok_or_else(|| {
                Unavailable::Unknown(format!(
                    "none of your files has the id {prefix}, or it is no longer kept"
                ))
            })
    }

    /// The files that this call may name, the newest first.
    pub(crate) async fn list(&self) -> Vec<Listed> {
        self.look_up(|files, is_allowed| files.list(is_allowed))
            .await
    }

    async fn look_up<T: Send + 'static>(
        &self,
        look: impl FnOnce(&Files, &dyn Fn(&Part) -> bool) -> T + Send + 'static,
    ) -> T {
        let (files, settings) = (self.files().clone(), self.0.settings.clone());
        let is_allowed = move |part: &Part| {
            settings
                .as_ref()
                .is_none_or(|settings| settings.policy.check_part(part).is_ok())
        };
        blocking(move || look(&files, &is_allowed)).await
    }

    /// Holds all that this call returns to what the conversation says of the file `data`.
    pub(crate) async fn note_source(&self, id: AssetId, data: Blob) {
        let Some(conversation) = self.files().conversation().cloned() else {
            return;
        };
        let policies = self.0.run.policies().clone();
        let sources = blocking(move || policies.trace(id, &data, &conversation)).await;
        self.record().sources.add(sources);
    }

    pub(crate) fn files(&self) -> &Files {
        self.in_batch().map_or(&Files::None, |call| call.files())
    }

    pub(crate) fn settings(&self) -> Result<&Arc<Settings>, Error> {
        self.0.settings.as_ref().ok_or_else(|| {
            Error::config(
                "this context has no asset store; call the tool through a `Runtime`, or make the context from a `RunContext`",
            )
        })
    }

    fn store_access<'a>(&'a self, settings: &'a Settings) -> StoreAccess<'a> {
        StoreAccess::new(
            settings.store(),
            settings.limits.store_timeout(),
            self.cancellation(),
        )
    }
}
