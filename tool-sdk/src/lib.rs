// The page's program needs the feature `testing`, so it is tested only with that.
#![cfg_attr(any(feature = "testing", not(doctest)), doc = include_str!("lib.md"))]
#![cfg_attr(docsrs, feature(doc_cfg))]
#![warn(
    missing_docs,
    missing_debug_implementations,
    clippy::exhaustive_enums,
    clippy::unwrap_used,
    clippy::expect_used
)]

// Its pages are behind a symbolic link, which a checkout on Windows may lack. `tests/docs.rs` runs their programs.
#[cfg(all(doc, not(doctest), unix))]
pub mod _manual;
#[cfg(feature = "agent")]
pub mod agent;
#[cfg(feature = "runtime")]
mod assets;
#[cfg(feature = "cli")]
pub mod cli;
mod content;
mod draft;
#[cfg(feature = "runtime")]
pub mod endpoint;
mod error;
#[cfg(feature = "runtime")]
mod files;
#[cfg(any(feature = "providers", feature = "mcp"))]
mod http;
mod literals;
#[cfg(feature = "mcp-server")]
pub mod mcp;
#[cfg(feature = "runtime")]
mod media;
#[cfg(feature = "runtime")]
pub mod model;
mod opaque;
#[cfg(feature = "runtime")]
mod probe;
#[cfg(feature = "providers")]
mod provider;
#[cfg(feature = "report")]
mod report;
mod run;
#[cfg(feature = "runtime")]
pub mod runtime;
mod schema;
#[cfg(feature = "runtime")]
mod settings;
#[cfg(feature = "runtime")]
mod shelf;
#[cfg(feature = "runtime")]
pub mod store;
#[cfg(feature = "runtime")]
mod sync;
#[cfg(feature = "testing")]
pub mod testing;
mod text;
mod tool;
#[cfg(feature = "runtime")]
mod transcript;
#[cfg(feature = "runtime")]
mod turn;
mod urls;
#[cfg(feature = "runtime")]
mod wire;

#[doc(hidden)]
#[path = "private.rs"]
#[expect(missing_debug_implementations)]
pub mod __private;
#[cfg(feature = "runtime")]
use __private as private;

pub use async_trait::async_trait;
pub use {schemars, serde, serde_json};

#[doc = include_str!("tool.md")]
pub use tool_sdk_derive::tool;
/// Makes a struct or an enum usable as a tool's parameter or result, with no other dependency.
///
/// It derives `Serialize`, `Deserialize` and `JsonSchema`, so `#[serde]` and `#[schemars]`
/// attributes work. Put it above any `#[derive]`. If you renamed the dependency, write
/// `#[tool_type(crate = new_name)]`.
///
/// `#[tool_type(input)]` leaves out `Serialize`, for a parameter that holds a [`File`], an [`Image`], a
/// [`Document`] or an [`Audio`].
///
/// ```
/// #[tool_sdk::tool_type]
/// #[derive(Debug)]
/// #[serde(rename_all = "lowercase")]
/// enum Unit {
///     Celsius,
///     Fahrenheit,
/// }
/// ```
pub use tool_sdk_derive::tool_type;

#[cfg(feature = "agent")]
#[doc(inline)]
pub use agent::{Agent, AgentBuilder, Event, Run, RunError, Task};
#[cfg(feature = "s3")]
pub use assets::S3Store;
pub use content::{
    Audience, Audio, Blob, Content, Document, File, Image, IntoToolResponse, Json, MimeType, Part,
    Resource, ToolError, ToolResponse, ToolResponseBuilder,
};
pub use error::{Error, ErrorKind};
#[cfg(feature = "mcp")]
#[doc(inline)]
pub use mcp::{McpClient, McpClientBuilder};
#[cfg(feature = "mcp-server")]
#[doc(inline)]
pub use mcp::{McpServer, McpUser};
#[cfg(feature = "providers")]
pub use provider::{OutgoingRequest, Provider, ProviderBuilder};
#[cfg(feature = "report")]
pub use report::Report;
pub use run::Progress;
pub use schema::ToolDefinition;
pub use tool::{Adjusted, Tool, ToolContext, Toolbox, tool_fn};
#[cfg(feature = "runtime")]
#[doc(inline)]
pub use {
    assets::{Asset, AssetStore, FolderStore, MemoryStore, Retention},
    content::{AssetId, SentImage},
    model::{Capabilities, Model, ModelRequest, Placement},
    probe::probe,
    run::{CallInfo, Converter, ForwardPolicy, Hook, Limits, RequestInfo, RunContext, RunInfo},
    runtime::{Delivery, Destination, FinalAnswer, Forwarded, Runtime, ToolRuntime},
    transcript::{
        CallStatus, Decision, Message, Prompt, Reply, ReplyPiece, StopReason, ToolCall, ToolResult,
        Transcript, Usage,
    },
    turn::{Describer, ModelTurn},
    wire::{ToolChoice, Wire},
};
