//! Asset stores, transcripts and files.

mod assets;
mod files;
mod inventory;
mod retention;
mod transcripts;
