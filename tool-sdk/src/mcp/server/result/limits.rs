//! The figures that a served result keeps to.

use crate::assets::ResultRoom;
use crate::error::Error;
use crate::run::Limits;
use crate::settings::settings;

settings! {
    /// How much an [`McpServer`](crate::McpServer) sends in one result. The defaults suit every chat application that we know.
    ///
    /// The runtime's [`Limits`] on images, text and pages apply too, where you have set them lower.
    ///
    /// ```
    /// use tool_sdk::mcp::ResultLimits;
    /// use tool_sdk::{McpServer, Runtime};
    ///
    /// let roomy = ResultLimits::default().with_max_text_bytes(150_000).with_max_text_lines(10_000);
    /// let server = McpServer::new(Runtime::builder().build()?).with_result_limits(roomy);
    /// # Ok::<(), tool_sdk::Error>(())
    /// ```
    #[derive(Clone, Debug, PartialEq)]
    pub struct ResultLimits {
        /// The largest message with a result for a model: 1,000,000 bytes. Only a structured value may pass it.
        max_message_bytes, with_max_message_bytes: usize = 1_000_000;
        /// The most text in a result, with its notes and links: 40,000 bytes.
        max_text_bytes, with_max_text_bytes: usize = 40_000;
        /// The most lines of text in a result: 2,000.
        max_text_lines, with_max_text_lines: usize = 2_000;
        /// The longest side of a picture: 2,000 pixels.
        max_image_side, with_max_image_side: u32 = 2_000;
        /// The largest message with a structured value or with [originals](crate::McpServer::with_originals): 8,000,000 bytes,
        /// or `max_message_bytes` if that is more. Some applications close the connection at 8 MiB.
        hard_cap_bytes, with_hard_cap_bytes: usize = 8_000_000;
    }
}

impl ResultLimits {
    pub(in crate::mcp::server) fn check(&self) -> Result<(), Error> {
        let floors = [
            ("max_message_bytes", self.max_message_bytes, 50_000),
            ("max_text_bytes", self.max_text_bytes, 4_000),
            ("max_text_lines", self.max_text_lines, 100),
            ("max_image_side", self.max_image_side as usize, 1),
            (
                "hard_cap_bytes",
                self.hard_cap_bytes,
                self.max_message_bytes.min(Self::default().hard_cap_bytes),
            ),
        ];
        match floors.into_iter().find(|(_, value, least)| value < least) {
            Some((name, value, least)) => Err(Error::config(format!(
                "the result limit `{name}` is {value}, which leaves no room for a result with its notes; set it to {least} or more"
            ))),
            None => Ok(()),
        }
    }

    pub(super) fn hard_cap(&self) -> usize {
        self.hard_cap_bytes.max(self.max_message_bytes)
    }

    /// The most that is shown of a tool's own text.
    pub(super) fn own_text_bytes(&self, limits: &Limits) -> usize {
        let is_lowered = limits.max_text_bytes() < Limits::default().max_text_bytes();
        let most = if is_lowered {
            limits.max_text_bytes()
        } else {
            usize::MAX
        };
        most.min(self.max_text_bytes)
    }

    /// What `recall` may fill. The rest is for labels, and for the JSON around it all.
    pub(in crate::mcp::server) fn room(&self, limits: &Limits) -> ResultRoom {
        let text_bytes = self.own_text_bytes(limits).min(self.max_message_bytes / 8) / 8 * 7;
        ResultRoom {
            text_bytes,
            text_lines: self.max_text_lines / 8 * 7,
            picture_bytes: (self.max_message_bytes / 20 * 19 - text_bytes * 2) / 4 * 3,
            picture_side: self.max_image_side,
        }
    }
}
