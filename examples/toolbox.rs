//! The example tools behind the ready-made command line. Try `--help`.

mod tools {
    pub mod chart;
    pub mod editing;
    pub mod files;
    pub mod picture;
}

use std::process::ExitCode;

use tool_sdk::{Error, ErrorKind, Runtime};
use tools::chart::RenderChart;
use tools::editing::{Compare, Crop};
use tools::files::Files;
use tools::picture::PictureMaker;

fn main() -> ExitCode {
    tool_sdk::cli::main(async {
        let files = Files::in_working_folder().map_err(|error| {
            Error::new(
                ErrorKind::Io,
                format!("cannot open the working folder: {error}"),
            )
        })?;
        Runtime::builder()
            .tool(PictureMaker)
            .tool(RenderChart)
            .tools(files)
            .tool(Crop)
            .tool(Compare)
            .build()
    })
}
