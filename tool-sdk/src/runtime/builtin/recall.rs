//! The tool that brings back what has left the model's view.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Value, json};

use super::pages::{Pages, for_model, named_picture};
use super::room::RecallRoom;
use super::texts::TextQuery;
use crate::assets::LINK_START;
use crate::content::{
    AssetId, Audience, Blob, File, IdPrefix, Image, MimeType, Part, Region, RegionOf, ToolError,
    ToolResponse,
};
use crate::error::Error;
use crate::media::reader::{Extract, Format};
use crate::media::{self, image};
use crate::model::Capabilities;
use crate::run::{RunContext, Settings};
use crate::runtime::forward::{RECALL, model_target};
use crate::runtime::reading;
use crate::schema::ToolDefinition;
use crate::sync::blocking;
use crate::text::excerpt;
use crate::tool::{Tool, ToolContext};
use crate::transcript::Keeper;

type ToolByName = Box<dyn Fn(&str, &RunContext) -> Option<Arc<dyn Tool>> + Send + Sync>;

/// The tool `recall`, for a runtime of your own. It brings back a file or a text of the conversation by its id, or a part of one.
pub struct Recall {
    tool_by_name: ToolByName,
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
    /// `tool_by_name` finds one of the runtime's other tools, which is then asked to [read a link](Tool::read_link) that it has returned.
    pub fn new(
        tool_by_name: impl Fn(&str, &RunContext) -> Option<Arc<dyn Tool>> + Send + Sync + 'static,
    ) -> Self {
        Self {
            tool_by_name: Box::new(tool_by_name),
        }
    }

    /// Only the tool that gave the link is asked for it, so that the model cannot send a URI anywhere.
    async fn follow(&self, uri: &str, cx: &ToolContext) -> Result<ToolResponse, ToolError> {
        if cx.files().keeper() == Keeper::Client {
            return Err("That is not an id or a link that this server gave, and it opens no other. Copy the id exactly.".into());
        }
        let source = cx.files().source_of_link(uri).ok_or(
            "That is not an asset id, nor a link that a result in this conversation gave. \
             Copy the id or the link exactly.",
        )?;
        let tool = (self.tool_by_name)(source, cx.run())
            .ok_or("The tool that returned this link is no longer there.")?;
        // What a withheld link leads to is withheld too.
        cx.note_source(AssetId::of(uri.as_bytes()), uri.into())
            .await;
        tool.read_link(uri, cx).await
    }
}

/// What a tool has put in the store has not met the limits and the policy yet.
fn check(data: &Blob, mime_type: &MimeType, settings: &Settings) -> Result<(), String> {
    let allowed = settings.policy.check_type(mime_type);
    let checked =
        allowed.and_then(|()| media::check_size(data, settings.limits.max_source_bytes()));
    checked.map_err(|cause| format!("It cannot be shown: {cause}."))
}

/// `image` is the file `id`, or one frame of it.
async fn enlarge(
    id: AssetId,
    title: &str,
    image: &Image,
    wanted: Rectangle,
    settings: &Settings,
) -> Result<ToolResponse, ToolError> {
    let failed = |cause: String| format!("That region cannot be shown: {cause}.");
    let target = model_target(&settings.limits, &Capabilities::default());
    let cropping = image::crop(image, wanted.into(), target);
    let (cropped, region) = cropping.await.map_err(|cause| failed(cause.to_string()))?;
    let name = format!("the region at x={}, y={} of {title}", region.x, region.y);
    Ok(named_picture(&cropped, name, RegionOf { id, region }).into())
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
                "pages": {"type": "string", "description": "The numbers of pages, sheets, slides or frames, such as `3` or `21-30`."},
                "offset": {"type": "integer", "minimum": 0, "description": "For text: the byte to start at."},
                "length": {"type": "integer", "minimum": 1, "description": "For text: how many bytes to read."},
                "search": {"type": "string", "maxLength": 500, "description": "A literal phrase to find, case-insensitive. `pages` narrows it to some sheets or slides."},
            },
            "required": ["id"],
            "additionalProperties": false,
        });
        let description = "Gets more of an image, file or text of this conversation by its id: brings it back, zooms into a region, reads pages or bytes, or searches.";
        ToolDefinition::new(RECALL, description, parameters)
            .with_read_only(true)
            .with_idempotent(true)
            .with_open_world(false)
    }

    async fn call(&self, arguments: Value, cx: &ToolContext) -> Result<ToolResponse, ToolError> {
        let arguments: Arguments = serde_json::from_value(arguments)?;
        let (mut wanted, settings) = (arguments.id.trim(), cx.settings()?);
        if cx.files().keeper() == Keeper::Client {
            wanted = wanted.strip_prefix(LINK_START).unwrap_or(wanted);
        }
        if let Some(prefix) = IdPrefix::parse(wanted) {
            let (id, file) = cx.open(prefix).await.map_err(Error::from)?;
            // Dropping the work stops it at its next page.
            let shown = cx
                .cancellation()
                .run_until_cancelled(show(id, file, arguments, cx))
                .await;
            return shown.unwrap_or_else(|| Err("The call was cancelled.".into()));
        }
        if wanted.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            return Err(format!(
                "{:?} is not an asset id. Copy the id from a note.",
                excerpt(wanted, 60)
            )
            .into());
        }
        let linked = self.follow(wanted, cx).await?;
        let mut parts = linked.parts().to_vec();
        parts.retain(|part| part.audience() != Audience::Caller);
        match parts.first().and_then(Part::bytes) {
            Some(data) if arguments.selects() => {
                media::check_size(&data, settings.limits.max_source_bytes())
                    .and_then(|()| settings.policy.check_part(&parts[0]))
                    .map_err(|cause| format!("It cannot be shown: {cause}."))?;
                let id = cx.store(data).await?;
                let (id, file) = cx.open(IdPrefix::whole(id)).await.map_err(Error::from)?;
                show(id, file, arguments, cx).await
            }
            _ => Ok(parts
                .iter()
                .map(|part| for_model(part.content().clone()))
                .collect()),
        }
    }
}

impl fmt::Debug for Recall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recall").finish_non_exhaustive()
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

async fn show(
    id: AssetId,
    file: File,
    mut arguments: Arguments,
    cx: &ToolContext,
) -> Result<ToolResponse, ToolError> {
    let (settings, data) = (cx.settings()?, file.data());
    arguments.pages.take_if(|list| list.trim().is_empty());
    arguments.search.take_if(|words| words.trim().is_empty());
    let pages = Pages {
        id,
        title: reading::title(&file, cx.files().keeper().shown_id(id)),
        data,
        settings,
        room: RecallRoom::of(cx, settings),
        cx,
    };
    let (list, words) = (arguments.pages.as_deref(), arguments.search.as_deref());
    if let Ok(image) = Image::from_bytes(data.clone()) {
        if let Some(region) = arguments.region {
            check(data, image.mime_type(), settings)?;
            let source = match list {
                Some(list) => pages.whole_frame(&image, list).await?,
                None => image,
            };
            return enlarge(id, &pages.title, &source, region, settings).await;
        }
        if let Some(list) = list {
            check(data, image.mime_type(), settings)?;
            return pages.frames(&image, list).await;
        }
        // An SVG is both image and text, and the arguments say which is meant.
        return match std::str::from_utf8(data)
            .ok()
            .filter(|_| arguments.selects())
        {
            Some(source) => {
                read_out(Extract::of_text(source.to_owned()).into(), arguments, pages).await
            }
            None => Ok(for_model(file).into()),
        };
    }
    if !file.is_text() {
        check(data, file.mime_type(), settings)?;
    }
    match (Format::of(&file), arguments.region, list, words) {
        (Some(format), ..)
            if arguments.selects() || matches!(format, Format::Text | Format::Html) =>
        {
            let extract = reading::read(&file, format, settings, cx.run()).await;
            let extract = extract.map_err(|cause| format!("It cannot be read: {cause}."))?;
            read_out(extract, arguments, pages).await
        }
        // The view does with it what it does with any file.
        _ if *file.mime_type() != MimeType::PDF => Ok(for_model(file).into()),
        (_, Some(region), ..) => pages.region(list, region.into()).await,
        (_, None, Some(list), _) => pages.listed(list).await,
        (_, None, None, Some(words)) => pages.search(words).await,
        (_, None, None, None) => Ok(for_model(file).into()),
    }
}

async fn read_out(
    extract: Arc<Extract>,
    arguments: Arguments,
    pages: Pages<'_>,
) -> Result<ToolResponse, ToolError> {
    let query = TextQuery {
        pages: arguments.pages,
        offset: arguments.offset.unwrap_or(0),
        length: arguments.length,
        search: arguments.search,
        room: pages.room,
        most_files: pages
            .settings
            .limits
            .max_document_pages()
            .min(pages.room.most_pictures()),
        title: pages.title,
    };
    let contents = blocking(move || query.answer(&extract)).await?;
    Ok(contents.into_iter().map(for_model).collect())
}
