//! Turns a tool's result into what one client is sent.
//!
//! | File | Job |
//! |---|---|
//! | `for_model` | The result as a chat application's model can use it, through the runtime's `forward` |
//! | `originals` | The result as it is, for a program |
//! | `structured` | Whether the structured value goes too |
//! | `stored`, `deposits` | The files behind its ids and links |

mod deposits;
mod extent;
mod for_model;
mod limits;
mod originals;
mod room;
mod stored;
mod structured;

use serde_json::{Value, json};

pub use limits::ResultLimits;

use super::client::Client;
use crate::assets::Use;
use crate::content::{AssetId, Content, Kind, Part, Resource, ToolResponse};
use crate::error::Error;
use crate::run::RunContext;
use crate::runtime::{Delivery, Destination, Forwarded, ToolRuntime, telemetry};
use crate::transcript::{ToolResult, Transcript};
use deposits::Deposits;
use structured::Structured;

/// The way to one client, for one call.
pub(super) struct Outlet<'a> {
    pub runtime: &'a dyn ToolRuntime,
    pub cx: &'a RunContext,
    pub server_name: &'a str,
    pub user: &'a str,
    pub client: Client,
    pub wants_originals: bool,
    pub limits: &'a ResultLimits,
    /// The name that the client knows `recall` by, if it is served.
    pub recall: Option<&'static str>,
}

/// A result as it is sent.
pub(crate) struct Served {
    pub response: ToolResponse,
    pub is_error: bool,
    pub deliveries: Vec<Delivery>,
}

/// The blocks of a result, and the files that they name.
#[derive(Clone, Default)]
struct Blocks {
    parts: Vec<Part>,
    deposits: Deposits,
    deliveries: Vec<Delivery>,
}

impl Served {
    pub(crate) fn to_json(&self) -> Value {
        let mut result = json!(self.response);
        result["isError"] = self.is_error.into();
        result
    }
}

impl Outlet<'_> {
    /// `schema` is the tool's output schema.
    pub(super) async fn serve(
        &self,
        result: &ToolResult,
        schema: Option<&Value>,
    ) -> Result<Served, Error> {
        // The client is the caller too, so the policy for callers decides what may leave the server.
        let allowed = self.allowed(result.clone()).await?;
        telemetry::count_drops(self.server_name, "mcp", &allowed);
        let mut start = stored::named_in(allowed.response(), result, self).await?;
        start.deliveries = allowed
            .deliveries()
            .iter()
            .filter(|delivery| delivery.is_dropped())
            .cloned()
            .collect();
        let structured = Structured::of(
            allowed.response(),
            schema.filter(|_| !result.is_error()),
            self,
        );
        start.parts.extend(structured.apology().map(Part::from));
        let allowed = result.bare_with(allowed.response().clone());
        self.send(&allowed, start, structured).await
    }

    /// For what `recall` has brought back of the file `id`, which has met the policy before.
    pub(super) async fn serve_recalled(
        &self,
        result: &ToolResult,
        id: Option<AssetId>,
    ) -> Result<Served, Error> {
        let mut draft = for_model::fit(result, Blocks::default(), 0, self).await?;
        // The file is in the store, with the name that it does not have here.
        if let Some(id) = id {
            draft.deposits.remove(id, Use::ById);
        }
        Ok(self.finish(draft, None, result.is_error()).await)
    }

    async fn send(
        &self,
        result: &ToolResult,
        start: Blocks,
        structured: Structured,
    ) -> Result<Served, Error> {
        let draft = if self.wants_originals {
            originals::within_cap(result.response(), start, structured.bytes(), self).await
        } else {
            for_model::fit(result, start, structured.bytes(), self).await?
        };
        let is_error = result.is_error() || structured.apology().is_some();
        let has_images = draft.parts.iter().any(|part| part.image_data().is_some());
        Ok(self
            .finish(draft, structured.into_value(has_images), is_error)
            .await)
    }

    async fn finish(&self, draft: Blocks, structured: Option<Value>, is_error: bool) -> Served {
        let Blocks {
            mut parts,
            deposits,
            deliveries,
        } = draft;
        let store = self.runtime.settings().store_for(self.cx);
        deposits.keep(self.user, &store, &mut parts).await;
        let response: ToolResponse = parts
            .into_iter()
            .map(|part| self.in_known_block(part))
            .collect();
        Served {
            response: response.with_structured(structured),
            is_error,
            deliveries,
        }
    }

    async fn allowed(&self, result: ToolResult) -> Result<Forwarded, Error> {
        self.runtime
            .forward(
                &Transcript::of_served(result),
                Destination::Results,
                self.cx,
            )
            .await
    }

    /// The largest message that the client is sent.
    fn hard_cap(&self) -> usize {
        self.limits
            .hard_cap()
            .max(self.client.originals_up_to.unwrap_or(0))
    }

    /// `part` as a block that the client's revision of the protocol has. Another would have it reject the whole result.
    fn in_known_block(&self, part: Part) -> Part {
        let content: Content = match part.content() {
            Content::Audio { data, mime_type } if !self.client.knows_sound => {
                let uri = format!("{}.{}", Kind::Sound.noun(), mime_type.extension());
                Resource::from_bytes(format!("file:///{uri}"), data.clone())
                    .with_mime_type(mime_type.clone())
                    .into()
            }
            Content::Resource(link) if is_link(link) && !self.client.knows_links => {
                link.heading(|field, _| field.to_owned()).into()
            }
            _ => return part,
        };
        Part::new(content, part.audience())
    }
}

fn is_link(resource: &Resource) -> bool {
    resource.text().is_none() && resource.data().is_none()
}
