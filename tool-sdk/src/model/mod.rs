//! For a model of your own: what it is asked, and what it can take.
//!
//! Start at [`Model`].

mod capabilities;
mod estimate;
mod request;

use std::sync::Arc;

use async_trait::async_trait;

use crate::error::Error;
use crate::schema::ToolDefinition;
use crate::transcript::Reply;

pub use capabilities::{Capabilities, ImageCost, Placement};
pub use request::{Delta, ModelRequest};

pub(crate) use estimate::{
    document_load, image_load, other_load, preamble_load, sound_load, view_load,
};

/// A language model. `Provider` is one over HTTP, and `testing::ScriptedModel` one for tests.
///
/// An implementation only translates: the request's images are already fitted and placed as its
/// [`Capabilities`] ask, and every call in it has its result.
///
/// ```
/// use tool_sdk::{Capabilities, Error, Model, ModelRequest, Reply, async_trait};
///
/// struct Counter;
///
/// #[async_trait]
/// impl Model for Counter {
///     fn name(&self) -> &str {
///         "counter"
///     }
///
///     fn capabilities(&self) -> Capabilities {
///         Capabilities::default()
///     }
///
///     async fn complete(&self, request: &ModelRequest) -> Result<Reply, Error> {
///         Ok(Reply::default().with_text(format!("I see {} images.", request.images().len())))
///     }
/// }
/// ```
///
/// An implementation reads an earlier reply in order with `Reply::pieces`, and keeps a signature for a piece with `with_piece_state`. It sends
/// `ToolDefinition::parameters_json` to keep the order of parameters. `ModelRequest::has_emitted` says whether a retry would repeat streamed text.
#[async_trait]
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a model",
    note = "for a name such as \"anthropic/claude-sonnet-5-6\", pass `Provider::from_env(name)?`"
)]
pub trait Model: Send + Sync {
    /// The name for logs and transcripts, such as `anthropic/claude-sonnet-5-6`.
    fn name(&self) -> &str;

    /// What the model can take.
    fn capabilities(&self) -> Capabilities;

    /// Says why these tools cannot be offered to this model. An agent asks when it is built.
    fn check_tools(&self, _tools: &[ToolDefinition]) -> Result<(), Error> {
        Ok(())
    }

    /// Takes one turn. If the request [is streamed](ModelRequest::is_streamed), text should also be
    /// [emitted](ModelRequest::emit) as it comes. Dropping the future abandons the turn.
    async fn complete(&self, request: &ModelRequest) -> Result<Reply, Error>;
}

macro_rules! forward_model {
    ($($pointer:ty),*) => {$(
        #[async_trait]
        #[diagnostic::do_not_recommend]
        impl<T: Model + ?Sized> Model for $pointer {
            fn name(&self) -> &str {
                (**self).name()
            }

            fn capabilities(&self) -> Capabilities {
                (**self).capabilities()
            }

            fn check_tools(&self, tools: &[ToolDefinition]) -> Result<(), Error> {
                (**self).check_tools(tools)
            }

            async fn complete(&self, request: &ModelRequest) -> Result<Reply, Error> {
                (**self).complete(request).await
            }
        }
    )*};
}

forward_model!(Arc<T>, Box<T>, &T);
