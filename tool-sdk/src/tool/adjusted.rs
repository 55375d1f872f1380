//! Somebody else's tools, described in the host's own way.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;

use super::{Tool, ToolContext, Toolbox};
use crate::content::{ToolError, ToolResponse};
use crate::schema::ToolDefinition;

/// A tool or a toolbox whose definitions pass through a function of yours. Use it to give a tool
/// another name, description or timeout, or to make a toolbox sequential. All else stays as it was.
///
/// ```
/// use std::time::Duration;
/// use tool_sdk::{Adjusted, Tool, tool};
///
/// /// Searches.
/// #[tool(read_only)]
/// async fn search(words: String) {}
///
/// let wiki = Adjusted::new(Search, |tool| tool.with_name("search_wiki").with_timeout(Duration::from_secs(5)));
/// assert_eq!((wiki.definition().name(), wiki.definition().read_only()), ("search_wiki", Some(true)));
/// ```
pub struct Adjusted<T: ?Sized> {
    inner: Arc<T>,
    adjust: Arc<dyn Fn(ToolDefinition) -> ToolDefinition + Send + Sync>,
}

impl<T> Adjusted<T> {
    /// Wraps a [`Tool`] or a [`Toolbox`]. For a toolbox, `adjust` gets each of its tools, later ones too.
    pub fn new(
        inner: T,
        adjust: impl Fn(ToolDefinition) -> ToolDefinition + Send + Sync + 'static,
    ) -> Self {
        Self {
            inner: Arc::new(inner),
            adjust: Arc::new(adjust),
        }
    }
}

#[async_trait]
#[diagnostic::do_not_recommend]
impl<T: Tool + ?Sized> Tool for Adjusted<T> {
    fn definition(&self) -> ToolDefinition {
        (self.adjust)(self.inner.definition())
    }

    async fn call(&self, arguments: Value, cx: &ToolContext) -> Result<ToolResponse, ToolError> {
        self.inner.call(arguments, cx).await
    }

    async fn read_link(&self, uri: &str, cx: &ToolContext) -> Result<ToolResponse, ToolError> {
        self.inner.read_link(uri, cx).await
    }
}

#[async_trait]
#[diagnostic::do_not_recommend]
impl<T: Toolbox + ?Sized> Toolbox for Adjusted<T> {
    fn tools(self: Arc<Self>) -> Vec<Arc<dyn Tool>> {
        let adjusted = |inner: Arc<dyn Tool>| -> Arc<dyn Tool> {
            Arc::new(Adjusted {
                inner,
                adjust: self.adjust.clone(),
            })
        };
        self.inner
            .clone()
            .tools()
            .into_iter()
            .map(adjusted)
            .collect()
    }

    async fn revision(&self) -> u64 {
        self.inner.revision().await
    }
}

impl<T: ?Sized> fmt::Debug for Adjusted<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Adjusted").finish_non_exhaustive()
    }
}
