//! What one client can take and do. It goes by what the client declares, and never by its name.

use rmcp::RoleServer;
use rmcp::model::ClientCapabilities;
use rmcp::service::RequestContext;

use super::conduit::Conduit;
use crate::mcp::ORIGINALS;

#[derive(Clone, Copy)]
pub(super) struct Client {
    /// Whether its revision of the protocol has `audio` blocks.
    pub knows_sound: bool,
    /// The same for `resource_link`.
    pub knows_links: bool,
    /// Set if it has declared that it wants originals, to the size that it raises the hard cap to.
    pub originals_up_to: Option<usize>,
    pub asking: Asking,
}

/// How the client's user can be asked a question.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Asking {
    /// With a request of the server's own, up to revision 2025-11-25.
    ByRequest,
    /// With a result that has the client call again, from revision 2026-07-28 on.
    ByResult,
    Impossible,
}

impl Client {
    /// A chat application of today, as a preview shows it.
    #[cfg(any(feature = "cli", feature = "testing"))]
    pub(super) const USUAL: Self = Self {
        knows_sound: true,
        knows_links: true,
        originals_up_to: None,
        asking: Asking::Impossible,
    };

    pub(super) fn of(request: &RequestContext<RoleServer>, conduit: &Conduit) -> Self {
        let revision = request.protocol_version();
        // Revisions are dates, so they sort as text.
        let is_at_least = |date: &str| {
            revision
                .as_ref()
                .is_some_and(|revision| revision.as_str() >= date)
        };
        let capabilities = request.client_capabilities().unwrap_or_default();
        let asking = if !shows_forms(&capabilities) {
            Asking::Impossible
        } else if is_at_least("2026-07-28") {
            Asking::ByResult
        } else if conduit.hears_answers {
            Asking::ByRequest
        } else {
            Asking::Impossible
        };
        let extension = capabilities
            .extensions
            .as_ref()
            .and_then(|all| all.get(ORIGINALS));
        let max_bytes =
            extension.map(|settings| settings.get("maxBytes").and_then(|bytes| bytes.as_u64()));
        Self {
            knows_sound: is_at_least("2025-03-26"),
            knows_links: is_at_least("2025-06-18"),
            originals_up_to: max_bytes
                .map(|bytes| bytes.unwrap_or(0).try_into().unwrap_or(usize::MAX)),
            asking,
        }
    }
}

/// A client that names no mode has forms, which were once the only one.
fn shows_forms(capabilities: &ClientCapabilities) -> bool {
    let modes = capabilities.elicitation.as_ref();
    modes.is_some_and(|modes| modes.form.is_some() || modes.url.is_none())
}
