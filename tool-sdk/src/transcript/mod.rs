//! The conversation: prompts, replies, calls and results, with what is remembered about them.

mod call;
mod custody;
mod history;
mod json_check;
mod learned;
mod load;
mod marks;
mod message;
mod passages;
mod pause;
mod piece;
mod prompt;
mod readout;
mod reply;
mod result;
mod saved;
mod usage;
mod withheld;

pub use call::ToolCall;
pub use history::Transcript;
pub use message::Message;
pub use prompt::Prompt;
pub use reply::{Reply, StopReason};
pub use result::{CallStatus, ToolResult};

pub(crate) use custody::stored_media;
pub(crate) use learned::Learned;
pub(crate) use load::Load;
pub(crate) use marks::{Summary, TextCap, ViewStart, Window};
pub(crate) use message::{Holder, Located, Position, parts, without_slips};
pub(crate) use passages::{Measured, TextRecord};
pub use pause::Decision;
pub(crate) use pause::{Awaits, Pause, Resumption, Step};
pub use piece::ReplyPiece;
pub(crate) use readout::read_out;
pub(crate) use reply::{Item, Piece};
pub use usage::Usage;
pub(crate) use withheld::{Reach, Withheld};
