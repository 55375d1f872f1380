//! The tool that brings back what has left the model's view.

use std::sync::Weak;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Value, json};

use super::pages::Pages;
use super::search;
use crate::content::{
    AssetId, Audience, Blob, Content, IdPrefix, Image, MimeType, Nature, Part, Region, RegionOf,
    Resource, ToolError, ToolResponse, UNNAMED,
};
use crate::media::{self, image};
use crate::model::Capabilities;
use crate::runtime::forward::model_target;
use crate::runtime::known::{self, Known};
use crate::runtime::registry::Current;
use crate::runtime::stock::Settings;
use crate::schema::ToolDefinition;
use crate::sync::{blocking, lock};
use crate::text::{Size, floor_boundary};
use crate::tool::{Tool, ToolContext};

pub(in crate::runtime) const NAME: &str = "recall";
/// Room for the line that says which bytes follow, so that a recalled range is never cut again.
const HEADING_BYTES: usize = 200;

pub(in crate::runtime) struct Recall {
    settings: Settings,
    tools: Weak<Current>,
}

#[derive(Deserialize)]
struct Arguments {
    id: String,
    region: Option<Rectangle>,
    pages: Option<String>,
    offset: Option<usize>,
    length: Option<usize>,
    search: Option<String>,
}

#[derive(Clone, Copy, Deserialize)]
struct Rectangle {
    x: u32,
    y: u32,
    width: u32,
    height: u32,
}

impl From<Rectangle> for Region {
    fn from(
        Rectangle {
            x,
            y,
            width,
            height,
        }: Rectangle,
    ) -> Self {
        Self {
            x,
            y,
            width,
            height,
        }
    }
}

impl Recall {
    pub(in crate::runtime) fn new(settings: &Settings, tools: Weak<Current>) -> Self {
        Self {
            settings: settings.clone(),
            tools,
        }
    }

    /// Only the tool that gave the link is asked for it, so that the model cannot send a URI anywhere.
    async fn follow(&self, uri: &str, cx: &ToolContext) -> Result<ToolResponse, ToolError> {
        let source = cx.run().catalog().source_of_link(uri);
        let source = source.ok_or(
            "That is not an asset id, nor a link that a result in this conversation gave. \
             Copy the id or the link exactly.",
        )?;
        let tools = self
            .tools
            .upgrade()
            .map(|current| lock(&current).clone())
            .unwrap_or_default();
        let entry = tools
            .find(&source, cx.run())
            .ok_or("The tool that returned this link is no longer there.")?;
        // What a withheld link leads to is withheld too.
        cx.note_source(AssetId::of(uri.as_bytes()), uri.into())
            .await;
        entry.tool.read_link(uri, cx).await
    }

    /// A text has its whole id, and a file may go by its first digits.
    async fn resolve(&self, text: &str, cx: &ToolContext) -> Result<AssetId, ToolError> {
        let Some(prefix) = IdPrefix::parse(text).filter(|prefix| prefix.as_whole().is_none())
        else {
            return Ok(text.trim().parse()?);
        };
        let known = Known::of(cx, &self.settings.policy).await;
        match known.find(prefix) {
            Ok(file) => Ok(file.id),
            Err(cause) => {
                Err(format!("It cannot be recalled: {cause}. Copy the id from a note.").into())
            }
        }
    }

    /// What a tool has put in the store has not met the limits and the policy yet.
    fn check(&self, data: &Blob, mime_type: &MimeType) -> Result<(), String> {
        let allowed = self.settings.policy.check_type(mime_type);
        let checked =
            allowed.and_then(|()| media::check_size(data, self.settings.limits.max_source_bytes()));
        checked.map_err(|cause| format!("It cannot be shown: {cause}."))
    }

    async fn region(
        &self,
        id: AssetId,
        data: &Blob,
        wanted: Rectangle,
    ) -> Result<ToolResponse, ToolError> {
        let failed = |cause: String| format!("That region of {id} cannot be shown: {cause}.");
        let image = self.settings.admit(data).map_err(failed)?;
        self.settings
            .policy
            .check_type(image.mime_type())
            .map_err(failed)?;
        let target = model_target(&self.settings.limits, &Capabilities::default());
        let cropping = image::crop(&image, wanted.into(), target);
        let (cropped, region) = cropping.await.map_err(|cause| failed(cause.to_string()))?;
        let mut picture = for_model(cropped);
        picture.record_mut().region_of = Some(RegionOf { id, region });
        let heading = format!(
            "The region of {id} whose top left corner is at x={}, y={}:",
            region.x, region.y
        );
        Ok([for_model(heading), picture].into_iter().collect())
    }
}

/// A range of the text in `data`, or the places where it has some words, in at most `max_bytes`.
fn read_text(
    id: AssetId,
    data: &Blob,
    arguments: &Arguments,
    max_bytes: usize,
) -> Result<String, String> {
    let Ok(text) = std::str::from_utf8(data) else {
        return Err(format!(
            "Asset {id} is {} of neither image nor text, so it cannot be shown.",
            Size(data.len())
        ));
    };
    let total = text.len();
    let offset = arguments.offset.unwrap_or(0);
    if offset > 0 && offset >= total {
        return Err(format!(
            "Asset {id} has {total} bytes. Give an offset below that."
        ));
    }
    let most = max_bytes.saturating_sub(HEADING_BYTES);
    let start = floor_boundary(text, offset);
    if let Some(words) = arguments
        .search
        .as_deref()
        .filter(|words| !words.trim().is_empty())
    {
        return search::matches(text, start, words, most);
    }
    // Four bytes hold any one character, so a range is never empty.
    let length = arguments.length.unwrap_or(most).min(most).max(4);
    let end = floor_boundary(text, start.saturating_add(length));
    Ok(format!(
        "Bytes {start} to {end} of {total}:\n{}",
        &text[start..end]
    ))
}

#[async_trait]
impl Tool for Recall {
    fn definition(&self) -> ToolDefinition {
        let pixels =
            |minimum: u32| json!({"type": "integer", "minimum": minimum, "maximum": u32::MAX});
        let parameters = json!({
            "type": "object",
            "properties": {
                "id": {"type": "string", "description": "The id given in a note or a tool's result, or a link's URI."},
                "region": {
                    "type": "object",
                    "description": "For an image or one page: the part to enlarge, in the original's pixels.",
                    "properties": {"x": pixels(0), "y": pixels(0), "width": pixels(1), "height": pixels(1)},
                    "required": ["x", "y", "width", "height"],
                    "additionalProperties": false,
                },
                "pages": {"type": "string", "description": "For a document or an animation: such as `3` or `21-30`."},
                "offset": {"type": "integer", "minimum": 0, "description": "For text: the byte to start at."},
                "length": {"type": "integer", "minimum": 1, "description": "For text: how many bytes to read."},
                "search": {"type": "string", "maxLength": 500, "description": "For text or a document: words to find."},
            },
            "required": ["id"],
            "additionalProperties": false,
        });
        let description = "Brings back an image, file or text of this conversation that was removed, shrunk or cut. It can zoom into a region, and read or search a text or a document.";
        ToolDefinition::new(NAME, description, parameters)
            .with_read_only(true)
            .with_idempotent(true)
            .with_open_world(false)
    }

    async fn call(&self, arguments: Value, cx: &ToolContext) -> Result<ToolResponse, ToolError> {
        let here = Self::new(&self.settings.within(cx.run()), self.tools.clone());
        here.bring_back(serde_json::from_value(arguments)?, cx)
            .await
    }
}

impl Recall {
    async fn bring_back(
        &self,
        arguments: Arguments,
        cx: &ToolContext,
    ) -> Result<ToolResponse, ToolError> {
        let is_id = arguments
            .id
            .trim()
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric());
        if is_id || IdPrefix::parse(&arguments.id).is_some() {
            let id = self.resolve(&arguments.id, cx).await?;
            let data = known::load(id, cx, &self.settings.policy).await?;
            return self.show(id, data, arguments, cx).await;
        }
        let linked = self.follow(arguments.id.trim(), cx).await?;
        let mut parts = linked.parts().to_vec();
        parts.retain(|part| part.audience() != Audience::Caller);
        match parts.first().and_then(Part::bytes) {
            Some(data) if arguments.selects() => {
                media::check_size(&data, self.settings.limits.max_source_bytes())
                    .and_then(|()| self.settings.policy.check_part(&parts[0]))
                    .map_err(|cause| format!("It cannot be shown: {cause}."))?;
                let id = cx.store(data.clone()).await?;
                self.show(id, data, arguments, cx).await
            }
            _ => Ok(parts
                .iter()
                .map(|part| for_model(part.content().clone()))
                .collect()),
        }
    }
}

impl Arguments {
    /// Whether they ask for a piece and not for the whole.
    fn selects(&self) -> bool {
        self.region.is_some()
            || self.pages.is_some()
            || self.offset.is_some()
            || self.length.is_some()
            || self.search.is_some()
    }
}

impl Recall {
    async fn show(
        &self,
        id: AssetId,
        data: Blob,
        arguments: Arguments,
        cx: &ToolContext,
    ) -> Result<ToolResponse, ToolError> {
        let (max_bytes, target) = {
            let view = cx.run().in_view();
            let usual = || model_target(&self.settings.limits, &Capabilities::default());
            (
                view.text_bytes
                    .unwrap_or(self.settings.limits.max_text_bytes()),
                view.target.unwrap_or_else(usual),
            )
        };
        let pages = Pages {
            id,
            data: &data,
            settings: &self.settings,
            target,
            max_bytes,
            cx,
        };
        let list = arguments
            .pages
            .as_deref()
            .filter(|list| !list.trim().is_empty());
        let words = arguments
            .search
            .as_deref()
            .filter(|words| !words.trim().is_empty());
        if let Ok(image) = Image::from_bytes(data.clone()) {
            if let Some(region) = arguments.region {
                return self.region(id, &data, region).await;
            }
            if let Some(list) = list {
                self.check(&data, image.mime_type())?;
                return pages.frames(&image, list).await;
            }
            // An SVG is both image and text, and the arguments say which is meant.
            let wants_text =
                arguments.offset.is_some() || arguments.length.is_some() || words.is_some();
            if !wants_text || std::str::from_utf8(&data).is_err() {
                return Ok(for_model(image).into());
            }
        } else if let Nature::Typed(mime_type) = data.nature() {
            self.check(&data, mime_type)?;
            match (arguments.region, list, words) {
                _ if *mime_type != MimeType::PDF => {}
                (Some(region), ..) => return pages.region(list, region.into()).await,
                (None, Some(list), _) => return pages.listed(list).await,
                (None, None, Some(words)) => return pages.search(words).await,
                (None, None, None) => {}
            }
            let file =
                Resource::from_bytes(UNNAMED, data.clone()).with_mime_type(mime_type.clone());
            return Ok(for_model(file).into());
        }
        let text = blocking(move || read_text(id, &data, &arguments, max_bytes)).await?;
        Ok(for_model(text).into())
    }
}

/// The caller has had whatever it may have, and this could be a model-only image.
pub(super) fn for_model(content: impl Into<Content>) -> Part {
    Part::new(content, Audience::Model)
}
