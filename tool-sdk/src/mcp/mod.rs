//! The Model Context Protocol, both ways. rmcp does the talking, and none of its types is public.

mod client;
mod lines;
mod server;

pub use client::{McpClient, McpClientBuilder};
pub use server::{McpListener, McpServer};

#[cfg(feature = "cli")]
pub(crate) use server::termination;

/// The largest message that we take: the limit on arguments, with room for the JSON around them.
const MAX_MESSAGE_BYTES: usize = 33 << 20;
