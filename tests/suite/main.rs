//! The integration tests, as one binary so that they link once.

mod agent;
mod arguments;
mod assets;
mod budget;
mod cli;
mod content;
mod delegation;
mod examples;
mod faults;
mod fitting;
mod gather;
mod interop;
mod layout;
mod limits;
mod live;
mod macros;
mod matrix;
mod mcp;
mod properties;
mod replies;
mod report;
mod schemas;
mod support;
mod telemetry;
mod transcripts;
mod wire;
