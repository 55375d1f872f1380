//! The Model Context Protocol, both ways.
//!
//! Start at [`McpServer`] or [`McpClient`].

// rmcp does the talking, and none of its types is public. Messages are read here first, since
// rmcp silently drops one that is not quite right.

mod channel;
mod client;
mod lenient;
mod lines;
mod outline;
mod server;

pub use client::{McpClient, McpClientBuilder};
pub use server::{McpBody, McpListener, McpRequest, McpServer, McpService, McpUser};

#[cfg(feature = "cli")]
pub(crate) use server::termination;
