//! What a user may see of a conversation.

use std::collections::HashSet;

use serde::Serialize;
use tool_sdk::serde_json::{self, Map, Value};
use tool_sdk::store::FileInfo;
use tool_sdk::{AssetId, AssetStore, File, Message, Part, ToolCall, Transcript};

#[derive(Serialize)]
pub struct Line {
    from: &'static str,
    text: String,
    files: Vec<FileInfo>,
}

/// A call that waits for the user's approval.
#[derive(Serialize)]
pub struct Question {
    #[serde(flatten)]
    call: ToolCall,
    /// The ids of the files that it would be given, so that the user sees what they approve.
    files: Vec<AssetId>,
}

pub fn lines(transcript: &Transcript) -> Vec<Line> {
    let visible = visible_ids(transcript);
    let line = |from: &'static str, text: String, parts: &[Part]| {
        let mut files: Vec<FileInfo> = parts.iter().filter_map(Part::file_info).collect();
        files.retain(|file| visible.contains(&file.id()));
        Line { from, text, files }
    };
    let mut lines = Vec::new();
    for message in transcript.iter() {
        match message {
            Message::User(prompt) if !prompt.is_reminder() => {
                let words = prompt.parts().iter().filter_map(Part::text).collect();
                lines.push(line("user", words, prompt.parts()));
            }
            Message::Assistant(reply) => lines.push(line("model", reply.text(), &[])),
            Message::Results(results) => lines.extend(results.iter().map(|result| {
                let status = format!("{}: {}", result.name(), result.status().as_str());
                line("tool", status, result.response().parts())
            })),
            _ => {}
        }
    }
    lines
}

pub async fn questions(transcript: &Transcript, store: &dyn AssetStore) -> Vec<Question> {
    let mut questions = Vec::new();
    for call in transcript.pending_calls() {
        let arguments: Map<String, Value> =
            serde_json::from_str(call.arguments()).unwrap_or_default();
        let mut files = Vec::new();
        for id in arguments.values().filter_map(Value::as_str) {
            if let Ok(Some(file)) = visible_file(transcript, id, store).await {
                files.push(file.data().id());
            }
        }
        questions.push(Question { call, files });
    }
    questions
}

/// `None` if the file is for the model only.
pub async fn visible_file(
    transcript: &Transcript,
    id: &str,
    store: &dyn AssetStore,
) -> Result<Option<File>, tool_sdk::Error> {
    let file = transcript.load_file(id, store).await?;
    Ok(visible_ids(transcript)
        .contains(&file.data().id())
        .then_some(file))
}

fn visible_ids(transcript: &Transcript) -> HashSet<AssetId> {
    let files = transcript.files().into_iter();
    files
        .filter(FileInfo::is_for_caller)
        .map(|file| file.id())
        .collect()
}
