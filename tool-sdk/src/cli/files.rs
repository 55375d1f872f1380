//! `"@PATH"` for a parameter that takes a file. The person at the keyboard may open paths, where a model may not.

use std::collections::HashMap;
use std::path::Path;

use crate::content::{Blob, Resource, attachment_uri, read_file};
use crate::error::Error;
use crate::run::RunContext;
use crate::schema::ToolDefinition;
use crate::transcript::Prompt;

/// Attaches each such file to the conversation of `cx`, and returns the arguments with its id in the place of its path.
pub(super) fn attach(
    text: String,
    tool: &ToolDefinition,
    cx: &RunContext,
) -> Result<String, Error> {
    let checker = tool.checker()?;
    // The runtime explains what is wrong with them.
    let Ok(mut arguments) = checker.read(&text, usize::MAX) else {
        return Ok(text);
    };
    let mut files: Vec<Result<(Blob, String), Error>> = Vec::new();
    checker.for_each_file(&mut arguments, |place| {
        let Some(path) = place.text.strip_prefix('@').map(Path::new) else {
            return;
        };
        let uri = attachment_uri(
            path.file_name()
                .map(|name| name.to_string_lossy())
                .as_deref(),
        );
        let data = read_file(path, |bytes| Ok(Blob::from(bytes)));
        if let Ok(data) = &data {
            *place.text = data.id().to_string();
        }
        files.push(data.map(|data| (data, uri)));
    });

    let (mut prompt, mut by_id) = (Prompt::from(""), HashMap::new());
    for file in files {
        let (data, uri) = file?;
        // A file of text is not media, so it has an id only here.
        by_id.insert(data.id(), data.clone());
        prompt = prompt.with(Resource::from_bytes(uri, data));
    }
    cx.catalog().observe(&[prompt.into()], 0, by_id);
    Ok(arguments.to_string())
}
