//! The Model Context Protocol, both ways.
//!
//! Start at [`McpServer`], or with the feature `mcp` at `McpClient`.

// rmcp does the talking, and none of its types is public. Messages are read here first, since
// rmcp silently drops one that is not quite right.

mod channel;
#[cfg(feature = "mcp")]
mod client;
mod lenient;
mod lines;
mod outline;
mod server;

#[cfg(feature = "mcp")]
pub use client::{Answer, McpClient, McpClientBuilder, Question};
pub use server::{
    McpBody, McpListener, McpRequest, McpServer, McpService, McpUser, OAuthResource, ResultLimits,
};

#[cfg(feature = "cli")]
pub(crate) use server::{claim_stdio, program_name, termination};

/// The extension by which a client asks for files as they are. Its setting `maxBytes` is the largest message that it reads.
const ORIGINALS: &str = "rs.tool-sdk/originals";
