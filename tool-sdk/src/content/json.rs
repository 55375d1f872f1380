//! Content as JSON: written in MCP's shape, read in the shapes of other libraries too.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::resource::ResourceFields;
use super::{Audience, Blob, Content, File, Image, MimeType, Part, Resource, convert, names};

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct McpBlock {
    #[serde(rename = "type", skip_serializing_if = "String::is_empty")]
    kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    uri: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    blob: Option<String>,
    #[serde(
        alias = "mime_type",
        alias = "mediaType",
        alias = "media_type",
        skip_serializing_if = "Option::is_none"
    )]
    mime_type: Option<MimeType>,
    #[serde(skip_serializing_if = "Option::is_none")]
    resource: Option<Box<McpBlock>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    annotations: Option<Annotations>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Annotations {
    audience: Option<Vec<String>>,
}

impl McpBlock {
    fn new(content: &Content, audience: Audience) -> Self {
        let media = |data: &Blob, mime_type: &MimeType| Self {
            data: Some(data.encode_base64()),
            mime_type: Some(mime_type.clone()),
            ..Self::default()
        };
        let (kind, block) = match content {
            Content::Text(text) => (
                "text",
                Self {
                    text: Some(text.clone()),
                    ..Self::default()
                },
            ),
            Content::Image { data, mime_type } => ("image", media(data, mime_type)),
            Content::Audio { data, mime_type } => ("audio", media(data, mime_type)),
            Content::File(file) => {
                let resource = Resource::from_bytes(names::uri_of(file), file.data().clone());
                return Self::new(
                    &resource.with_mime_type(file.mime_type().clone()).into(),
                    audience,
                );
            }
            // Reading it back gives a plain link, as anybody could have written it.
            #[cfg(feature = "runtime")]
            Content::Stored(file) => {
                let link = Resource::link(format!("tool-sdk://stored/{}", file.id), &file.name);
                return Self::new(
                    &link.with_mime_type(file.mime_type.clone()).into(),
                    audience,
                );
            }
            Content::Resource(resource) => {
                let ResourceFields {
                    uri,
                    name,
                    description,
                    mime_type,
                    text,
                    data,
                } = (*resource.0).clone();
                let blob = data.as_ref().map(Blob::encode_base64);
                let block = Self {
                    uri: Some(uri),
                    name,
                    description,
                    mime_type,
                    text,
                    blob,
                    ..Self::default()
                };
                if block.text.is_some() || block.blob.is_some() {
                    (
                        "resource",
                        Self {
                            resource: Some(Box::new(block)),
                            ..Self::default()
                        },
                    )
                } else {
                    ("resource_link", block)
                }
            }
        };
        let role = match audience {
            Audience::Both => None,
            Audience::Model => Some("assistant"),
            Audience::Caller => Some("user"),
        };
        let annotations = role.map(|role| Annotations {
            audience: Some(vec![role.to_owned()]),
        });
        Self {
            kind: kind.to_owned(),
            annotations,
            ..block
        }
    }

    fn into_part(mut self) -> Result<Part, String> {
        let roles = self
            .annotations
            .take()
            .and_then(|annotations| annotations.audience)
            .unwrap_or_default();
        let audience =
            match ["assistant", "user"].map(|role| roles.iter().any(|named| named == role)) {
                [true, false] => Audience::Model,
                [false, true] => Audience::Caller,
                _ => Audience::Both,
            };
        let kind = crate::text::excerpt(&self.kind, 40);
        let missing = |field: &str| format!("content of type `{kind}` needs `{field}`");
        let decode = |text: &str| Blob::from_base64(text).map_err(|error| error.to_string());
        let content = match kind.as_str() {
            "text" => Content::Text(self.text.or(self.data).ok_or_else(|| missing("text"))?),
            "image" => {
                let data = decode(&self.data.ok_or_else(|| missing("data"))?)?;
                let sniffed = || Some(Image::from_bytes(data.clone()).ok()?.mime_type().clone());
                let mime_type = self
                    .mime_type
                    .or_else(sniffed)
                    .ok_or_else(|| missing("mimeType"))?;
                Content::Image { data, mime_type }
            }
            "audio" => {
                let data = decode(&self.data.ok_or_else(|| missing("data"))?)?;
                let mime_type = self.mime_type.or_else(|| super::sniff::audio(&data));
                Content::Audio {
                    data,
                    mime_type: mime_type.ok_or_else(|| missing("mimeType"))?,
                }
            }
            "resource" | "resource_link" => {
                let Self {
                    uri,
                    name,
                    description,
                    mime_type,
                    text,
                    blob,
                    ..
                } = self.resource.take().map_or(self, |inner| *inner);
                let (uri, data) = (
                    uri.ok_or_else(|| missing("uri"))?,
                    blob.as_deref().map(decode).transpose()?,
                );
                let is_file = names::is_mere_name(&uri)
                    && name.is_none()
                    && description.is_none()
                    && text.is_none();
                match (data, mime_type) {
                    (Some(data), Some(mime_type)) if is_file => {
                        File::of_type(names::name_in(&uri).unwrap_or_default(), data, mime_type)
                            .into()
                    }
                    (data, mime_type) => Content::Resource(Resource(Box::new(ResourceFields {
                        uri,
                        name,
                        description,
                        mime_type,
                        text,
                        data,
                    }))),
                }
            }
            _ => {
                return Err(format!(
                    "unknown content type `{kind}`; expected text, image, audio, resource or resource_link"
                ));
            }
        };
        Ok(Part::new(content, audience))
    }
}

fn write<S: Serializer>(
    content: &Content,
    audience: Audience,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    match convert::lift(content, audience) {
        Some(placeholder) => serializer.serialize_str(&placeholder),
        None => McpBlock::new(content, audience).serialize(serializer),
    }
}

impl Serialize for Content {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        write(self, Audience::Both, serializer)
    }
}

impl Serialize for Part {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        write(self.content(), self.audience(), serializer)
    }
}

impl<'de> Deserialize<'de> for Part {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        McpBlock::deserialize(deserializer)?
            .into_part()
            .map_err(D::Error::custom)
    }
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Part::deserialize(deserializer)?.content().clone())
    }
}
