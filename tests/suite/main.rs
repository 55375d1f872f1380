//! The integration tests, as one binary so that they link once.

mod agents;
mod conversations;
mod files;
mod limits;
mod mcp;
mod media;
mod programs;
mod project;
mod providers;
mod storage;
mod support;
mod tools;
