//! The loops over pixels that tool-sdk runs. This is no public API.
//!
//! No function here is generic, as its code would then be compiled in the caller's crate and with the caller's optimisation.

#[cfg(feature = "fitting")]
pub mod flatten;
#[cfg(feature = "fitting")]
pub mod jpeg;
#[cfg(feature = "fitting")]
pub mod palette;
#[cfg(feature = "fitting")]
pub mod planes;
pub mod png_file;
#[cfg(feature = "fitting")]
pub mod png_rows;
#[cfg(feature = "fitting")]
pub mod resize;
#[cfg(feature = "fitting")]
pub mod style;
#[cfg(feature = "fitting")]
pub mod turn;

/// The width and the height, in pixels.
pub type Size = (u32, u32);

/// How many bytes a pixel has.
#[derive(Clone, Copy, PartialEq)]
pub enum Channels {
    Grey = 1,
    Rgb = 3,
    Rgba = 4,
}
