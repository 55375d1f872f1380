//! The files of an MCP server's users. The store is all that replicas share, so it also says who may have what.
//!
//! A user has one copy of each file, and a record for each use that they may make of it.

use serde::{Deserialize, Serialize};

use super::StoreAccess;
use super::lookup::{Listed, Whereabouts};
use crate::content::{AssetId, Content, MimeType, SentImage, StoredFile};
use crate::error::Error;

/// What comes before the id in the URI of a link.
pub(crate) const LINK_START: &str = "tool-sdk://file/";

/// What a served call knows of its user.
pub(crate) struct UserFiles {
    /// Empty on a server that does not tell its users apart.
    pub name: String,
    /// The pictures that their model was last sent, where the connection says so.
    pub images: Vec<SentImage>,
    pub room: ResultRoom,
}

/// What one result can hold without being reduced.
#[derive(Clone, Copy)]
pub(crate) struct ResultRoom {
    pub text_bytes: usize,
    pub text_lines: usize,
    /// For the files of all its pictures.
    pub picture_bytes: usize,
    pub picture_side: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Use {
    /// The model names it to `recall` or to a tool.
    ById,
    /// The client reads it as a resource.
    #[cfg(feature = "mcp-server")]
    ByLink,
}

#[derive(Serialize, Deserialize)]
struct GrantedFile {
    name: String,
    mime_type: MimeType,
}

fn grant_key(user: &str, id: AssetId, how: Use) -> AssetId {
    let kind = match how {
        Use::ById => "id 1",
        #[cfg(feature = "mcp-server")]
        Use::ByLink => "link 2",
    };
    AssetId::of_record(&[kind, user, &id.to_string()])
}

impl StoreAccess<'_> {
    /// Keeps `file` for `user`, who may then make these `uses` of it.
    #[cfg(feature = "mcp-server")]
    pub(crate) async fn grant(
        &self,
        user: &str,
        file: &crate::content::File,
        uses: &[Use],
    ) -> Result<(), Error> {
        let id = file.data().id();
        self.put(&super::Asset::under(
            id.key_for(user.as_bytes()),
            file.data(),
        ))
        .await?;
        let grant = GrantedFile {
            name: file.name().to_owned(),
            mime_type: file.mime_type().clone(),
        };
        let records = uses
            .iter()
            .map(|how| self.put_record(grant_key(user, id, *how), &grant));
        futures_util::future::try_join_all(records).await.map(drop)
    }

    /// The file with this `id`, if `user` may make that use of it. Another user's is like one that never existed.
    pub(crate) async fn granted(
        &self,
        user: &str,
        id: AssetId,
        how: Use,
    ) -> Result<Option<Listed>, Error> {
        let Some(GrantedFile { name, mime_type }) = self.record(grant_key(user, id, how)).await?
        else {
            return Ok(None);
        };
        let key = id.key_for(user.as_bytes());
        let file = StoredFile {
            id,
            key,
            name,
            mime_type,
            summary: String::new(),
            uri: None,
        };
        Ok(Some(Listed {
            id,
            part: Some(Content::Stored(file).into()),
            whereabouts: Whereabouts::Stored(key),
        }))
    }
}
