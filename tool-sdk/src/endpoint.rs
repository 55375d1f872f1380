//! For an endpoint or an HTTP client of your own: the bytes of a request and of its reply, and what [`probe`](crate::probe()) has found.
//!
//! Start at [`Wire`](crate::Wire).

pub use crate::probe::{Probe, Sight};
pub use crate::wire::{StreamDecoder, WireRequest};
