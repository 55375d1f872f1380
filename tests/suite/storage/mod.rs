//! Asset stores, transcripts and files.

mod assets;
mod files;
mod retention;
mod transcripts;
