//! Which files may go where.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use crate::content::{MimeType, Part};
use crate::transcript::ToolResult;

type CallerFilter = Arc<dyn Fn(&Part, &ToolResult) -> bool + Send + Sync>;

/// Which files a [`Runtime`](crate::Runtime) lets through, also inside its delegates. By default, all that their audience allows.
///
/// How many and how large is set by [`Limits`](crate::Limits).
///
/// ```
/// use tool_sdk::{ForwardPolicy, MimeType, Runtime};
///
/// let policy = ForwardPolicy::default()
///     .with_media_types([MimeType::PNG, MimeType::JPEG])
///     .with_caller_filter(|_file, result| result.name() != "scan_passport");
/// let runtime = Runtime::builder().policy(policy).build()?;
/// # Ok::<(), tool_sdk::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct ForwardPolicy {
    media_types: Option<Vec<MimeType>>,
    caller_filter: Option<CallerFilter>,
    leaves_base64: bool,
}

impl ForwardPolicy {
    /// Withholds images of any other type from both the model and the caller. They are never decoded.
    ///
    /// Documents, sounds and other files of a type that is not listed are withheld from the model and from converters.
    #[must_use]
    pub fn with_media_types(self, types: impl IntoIterator<Item = impl Into<MimeType>>) -> Self {
        Self {
            media_types: Some(types.into_iter().map(Into::into).collect()),
            ..self
        }
    }

    /// Lets the caller have only the files for which `filter` is true. If it panics, the file is withheld.
    ///
    /// It is asked about each part that is not plain text: images, documents, sounds, other resources and links.
    /// A delegate's file has to pass twice, with the result of the delegate's tool and with that of the delegation.
    /// Once a call has taken a withheld file, every file that it returns or stores is withheld too.
    #[must_use]
    pub fn with_caller_filter(
        self,
        filter: impl Fn(&Part, &ToolResult) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self {
            caller_filter: Some(Arc::new(filter)),
            ..self
        }
    }

    /// Whether a whole picture or PDF that a tool wrote as base64 inside its text, in 2,000 characters
    /// or more, goes to the model as that file. It is on by default. The caller always gets the text as it was.
    #[must_use]
    pub fn with_base64_lifting(self, is_on: bool) -> Self {
        Self {
            leaves_base64: !is_on,
            ..self
        }
    }

    pub(crate) fn allows_everything(&self) -> bool {
        self.media_types.is_none() && self.caller_filter.is_none()
    }

    /// Takes out the types that a runtime `above` does not allow.
    pub(crate) fn narrow_to(&mut self, above: &Self) {
        if let Some(allowed) = &above.media_types {
            let own = self.media_types.get_or_insert_with(|| allowed.clone());
            own.retain(|mime_type| allowed.contains(mime_type));
        }
    }

    pub(crate) fn lifts_base64(&self) -> bool {
        !self.leaves_base64
    }

    pub(crate) fn check_type(&self, mime_type: &MimeType) -> Result<(), String> {
        match &self.media_types {
            Some(allowed) if !allowed.contains(mime_type) => {
                let allowed: Vec<&str> = allowed.iter().map(MimeType::as_str).collect();
                Err(format!(
                    "{mime_type} is not among the allowed types ({})",
                    allowed.join(", ")
                ))
            }
            _ => Ok(()),
        }
    }

    /// Whether the model may have the media of `part`.
    pub(crate) fn check_part(&self, part: &Part) -> Result<(), String> {
        // A region is our own PNG, of an image whose type was checked.
        if self.media_types.is_none() || part.region_of().is_some() || part.holds_text_file() {
            return Ok(());
        }
        part.media_type()
            .map_or(Ok(()), |mime_type| self.check_type(&mime_type))
    }

    pub(crate) fn lets_caller_see(&self, file: &Part, result: &ToolResult) -> bool {
        let Some(filter) = &self.caller_filter else {
            return true;
        };
        catch_unwind(AssertUnwindSafe(|| filter(file, result))).unwrap_or(false)
    }
}

impl fmt::Debug for ForwardPolicy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ForwardPolicy")
            .field("media_types", &self.media_types)
            .field("lifts_base64", &self.lifts_base64())
            .finish_non_exhaustive()
    }
}
