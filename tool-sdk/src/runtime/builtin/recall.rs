//! The tool that brings back what has left the model's view.

use std::sync::Arc;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::assets::AssetStore;
use crate::content::{
    AssetId, Audience, Blob, Content, Image, Part, Region, RegionOf, ToolError, ToolResponse,
};
use crate::media::image as fit;
use crate::model::Capabilities;
use crate::run::Limits;
use crate::runtime::ForwardPolicy;
use crate::runtime::stock::Settings;
use crate::schema::ToolDefinition;
use crate::text::{Size, floor_boundary};
use crate::tool::{Tool, ToolContext};

pub(in crate::runtime) const NAME: &str = "recall";
/// Room for the line that says which bytes follow, so that a recalled range is never cut again.
const HEADING_BYTES: usize = 200;

pub(in crate::runtime) struct Recall {
    store: Arc<dyn AssetStore>,
    limits: Limits,
    policy: ForwardPolicy,
}

#[derive(Deserialize)]
struct Arguments {
    id: String,
    region: Option<Region>,
    offset: Option<usize>,
    length: Option<usize>,
}

impl Recall {
    pub(in crate::runtime) fn new(settings: &Settings) -> Self {
        Self {
            store: settings.store.clone(),
            limits: settings.limits.clone(),
            policy: settings.policy.clone(),
        }
    }

    async fn load(&self, id: AssetId, cx: &ToolContext) -> Result<Blob, ToolError> {
        // Whether the store has it must not show, or ids would leak between conversations.
        let known = cx.run().known(id).ok_or_else(|| {
            format!("Nothing in this conversation has the id {id}. Copy the id from a note.")
        })?;
        if let Some(data) = known.upgrade() {
            return Ok(data);
        }
        let stored = self.store.get(id).await.map_err(|error| {
            ToolError::from(error).masked(format!("Asset {id} cannot be read from the store."))
        })?;
        let gone =
            || format!("Asset {id} is no longer kept. Call the tool that made it again.").into();
        stored.map(|asset| asset.data().clone()).ok_or_else(gone)
    }

    async fn image(
        &self,
        id: AssetId,
        image: Image,
        region: Option<Region>,
    ) -> Result<ToolResponse, ToolError> {
        let Some(region) = region else {
            return Ok(for_model(image).into());
        };
        let failed = |cause: &str| format!("That region of {id} cannot be shown: {cause}.");
        self.policy
            .check_type(image.mime_type())
            .map_err(|cause| failed(&cause))?;
        fit::admit(
            &image,
            self.limits.max_source_bytes(),
            self.limits.max_source_pixels(),
        )
        .map_err(|cause| failed(&cause))?;
        let target = crate::runtime::forward::target(&self.limits, &Capabilities::default());
        let (cropped, region) = fit::crop(&image, region, target)
            .await
            .map_err(|cause| failed(&cause))?;
        let mut picture = for_model(cropped);
        picture.trace_mut().region_of = Some(RegionOf { id, region });
        let heading = format!(
            "The region of {id} whose top left corner is at x={}, y={}:",
            region.x, region.y
        );
        Ok([for_model(heading), picture].into_iter().collect())
    }

    fn text(
        &self,
        id: AssetId,
        text: &str,
        offset: usize,
        length: Option<usize>,
    ) -> Result<ToolResponse, ToolError> {
        let total = text.len();
        if offset > 0 && offset >= total {
            return Err(format!("Asset {id} has {total} bytes. Give an offset below that.").into());
        }
        let most = self.limits.max_text_bytes().saturating_sub(HEADING_BYTES);
        let start = floor_boundary(text, offset);
        // Four bytes hold any one character, so a range is never empty.
        let end = floor_boundary(
            text,
            start.saturating_add(length.unwrap_or(most).min(most).max(4)),
        );
        Ok(for_model(format!(
            "Bytes {start} to {end} of {total}:\n{}",
            &text[start..end]
        ))
        .into())
    }
}

#[async_trait]
impl Tool for Recall {
    fn definition(&self) -> ToolDefinition {
        let pixels =
            |minimum: u32| json!({"type": "integer", "minimum": minimum, "maximum": u32::MAX});
        let parameters = json!({
            "type": "object",
            "properties": {
                "id": {"type": "string", "description": "The id given in a note or a tool's result."},
                "region": {
                    "type": "object",
                    "description": "For an image: the part to show at full resolution, in the original's pixels.",
                    "properties": {"x": pixels(0), "y": pixels(0), "width": pixels(1), "height": pixels(1)},
                    "required": ["x", "y", "width", "height"],
                    "additionalProperties": false,
                },
                "offset": {"type": "integer", "minimum": 0, "description": "For text: the byte to start at."},
                "length": {"type": "integer", "minimum": 1, "description": "For text: how many bytes to read."},
            },
            "required": ["id"],
            "additionalProperties": false,
        });
        let description = "Brings back an image or text of this conversation that was removed, shrunk or cut. It can zoom into a region of an image, or read a range of text.";
        ToolDefinition::new(NAME, description, parameters)
            .with_read_only(true)
            .with_idempotent(true)
            .with_open_world(false)
    }

    async fn call(&self, arguments: Value, cx: &ToolContext) -> Result<ToolResponse, ToolError> {
        let Arguments {
            id,
            region,
            offset,
            length,
        } = serde_json::from_value(arguments)?;
        let id: AssetId = id.trim().parse()?;
        let data = self.load(id, cx).await?;
        let wants_text = region.is_none() && (offset.is_some() || length.is_some());
        match (Image::from_bytes(data.clone()), std::str::from_utf8(&data)) {
            // An SVG is both, and the arguments say which is meant.
            (Ok(image), text) if !wants_text || text.is_err() => {
                self.image(id, image, region).await
            }
            (_, Ok(text)) => self.text(id, text, offset.unwrap_or(0), length),
            _ => Err(format!(
                "Asset {id} is {} of neither image nor text, so it cannot be shown.",
                Size(data.len())
            )
            .into()),
        }
    }
}

/// The caller has had whatever it may have, and this could be a model-only image.
fn for_model(content: impl Into<Content>) -> Part {
    Part::new(content, Audience::Model)
}
