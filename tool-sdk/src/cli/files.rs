//! `"@PATH"` for a parameter that takes a file. The person at the keyboard may open paths, where a model may not.

use std::path::Path;

use crate::content::File;
use crate::error::Error;
use crate::schema::ToolDefinition;

/// The arguments with the id of each such file in the place of its path, and those files.
pub(super) fn attach(text: String, tool: &ToolDefinition) -> Result<(String, Vec<File>), Error> {
    let checker = tool.checker()?;
    // The runtime explains what is wrong with them.
    let Ok(mut arguments) = checker.read(&text, usize::MAX) else {
        return Ok((text, Vec::new()));
    };
    let mut files: Vec<Result<File, Error>> = Vec::new();
    checker.for_each_file(&mut arguments, |place| {
        let Some(path) = place.text.strip_prefix('@').map(Path::new) else {
            return;
        };
        let file = File::from_path(path);
        if let Ok(file) = &file {
            *place.text = file.data().id().to_string();
        }
        files.push(file);
    });
    Ok((
        arguments.to_string(),
        files.into_iter().collect::<Result<_, _>>()?,
    ))
}
