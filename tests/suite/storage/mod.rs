//! Asset stores, transcripts and files.

mod assets;
mod files;
#[cfg(target_os = "linux")]
mod interrupted;
mod inventory;
mod retention;
mod transcripts;
