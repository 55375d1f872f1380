//! What each kind of media becomes for a model.

pub(crate) mod cache;
mod cores;
mod debug_hint;
pub(crate) mod document;
mod headroom;
pub(crate) mod image;
mod memory;
pub(crate) mod reader;
mod turns;
#[cfg(any(feature = "office", feature = "pdf", feature = "svg"))]
mod worker;

use crate::text::Size;

pub(crate) fn check_size(file: &[u8], max_bytes: usize) -> Result<(), String> {
    if file.len() > max_bytes {
        return Err(format!(
            "it is {}, and the limit is {}; make it smaller",
            Size(file.len()),
            Size(max_bytes)
        ));
    }
    Ok(())
}
