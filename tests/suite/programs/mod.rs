//! The command line, the examples and the report.

mod cli;
mod examples;
mod integrations;
mod report;
