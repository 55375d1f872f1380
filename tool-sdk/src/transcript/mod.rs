//! The conversation: prompts, replies, calls and results, with all that is remembered about them.

mod call;
mod custody;
mod history;
mod holder;
mod json_check;
mod keeper;
mod last_view;
mod learned;
mod load;
mod marks;
mod message;
mod passages;
mod pause;
mod piece;
mod prompt;
mod readout;
mod record;
mod reply;
mod result;
mod saved;
mod usage;
mod withheld;

pub use call::ToolCall;
pub use history::Transcript;
pub use message::Message;
pub use pause::Decision;
pub use piece::ReplyPiece;
pub use prompt::Prompt;
pub use reply::{Reply, StopReason};
pub use result::{CallStatus, ToolResult};
pub use usage::Usage;

pub(crate) use custody::{Custody, Role};
pub(crate) use holder::{Derived, Holder, Located, Place, Position, holders, parts};
pub(crate) use keeper::Keeper;
pub(crate) use last_view::{EarlierMessages, LastView};
pub(crate) use learned::{
    Blame, FIRST_WAIT, Guess, Kinds, Learned, Lesson, Measure, Restriction, Standing,
};
pub(crate) use load::Load;
pub(crate) use marks::{
    Excess, FileMark, Marks, Seen, ShownPages, Summary, TextCap, TextMark, ViewStart, Window,
};
pub(crate) use message::without_slips;
pub(crate) use passages::Measurement;
pub(crate) use pause::{Awaits, Pause, Resume, Resumption};
pub(crate) use record::Sighting;
pub(crate) use reply::{Item, Piece};
pub(crate) use withheld::{Reach, Withheld};
