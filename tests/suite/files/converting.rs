//! Who gets a file first: a converter, the model itself, or our own readers.

use std::sync::{Arc, Mutex};

use serde_json::json;
use tool_sdk::{
    Converter, File, MimeType, Resource, RunContext, Runtime, ToolError, ToolResponse, Wire,
    async_trait,
};

use super::Talk;
use crate::support::files::drawn;
use crate::support::office::{docx, paragraph};
use crate::support::server::{Answer, Server};
use crate::support::{
    assert_has, assert_lacks, body_for, conversation, fake, native, returning, short, text_in, view,
};

/// It accepts one extension, and keeps the names that it is told.
struct Claiming(
    &'static str,
    Result<&'static str, &'static str>,
    Mutex<Vec<String>>,
);

#[async_trait]
impl Converter for Claiming {
    fn accepts(&self, mime_type: &MimeType) -> bool {
        mime_type.extension() == self.0
    }

    async fn convert(&self, file: &File, _: &RunContext) -> Result<ToolResponse, ToolError> {
        self.2.lock().unwrap().push(file.name().to_owned());
        Ok(self.1?.into())
    }
}

#[tokio::test]
async fn a_converter_is_asked_first_and_once_and_is_told_the_name() {
    for (extension, file) in [
        ("html", File::from_bytes("page.html", "<p>Source</p>")),
        ("docx", docx(&paragraph("Source"), &[])),
    ] {
        let converter = Arc::new(Claiming(extension, Ok("Its own words."), Mutex::default()));
        let talk = Talk::with(file.clone(), &[("snap", json!({}))], |agent| {
            agent
                .converter(converter.clone())
                .tool(returning("snap", "Ok."))
        })
        .await;
        assert_has(talk.text(), &format!("[File {}", short(file.data())));
        assert_has(talk.text(), "It was converted for you:]\nIts own words.");
        assert_lacks(text_in(talk.requests[1].messages()), "Source");
        assert_eq!(*converter.2.lock().unwrap(), [file.name()]);
    }
}

#[tokio::test]
async fn ocr_is_asked_for_a_scan_whether_or_not_the_model_can_see() {
    for has_vision in [false, true] {
        let runtime = Runtime::builder()
            .converter(Claiming("pdf", Ok("Read by OCR."), Mutex::default()))
            .build()
            .unwrap();
        let history = conversation([drawn(["20 20 90 90 re f".to_owned()])]);
        assert_has(
            text_in(
                view(&runtime, &history, native().with_vision(has_vision))
                    .await
                    .messages(),
            ),
            "Read by OCR.",
        );
    }
}

#[tokio::test]
async fn when_a_converter_fails_the_model_gets_what_we_read_and_the_cause() {
    let page =
        Resource::from_text("x://page", "<p>Source</p>").with_mime_type("text/html; charset=utf-8");
    for (extension, part) in [
        ("html", tool_sdk::Part::from(page)),
        ("docx", docx(&paragraph("Source"), &[]).into()),
    ] {
        let text = Talk::with(part, &[], |agent| {
            agent.converter(Claiming(
                extension,
                Err("the service is down"),
                Mutex::default(),
            ))
        })
        .await
        .text();
        assert_has(&text, "Source");
        assert_has(&text, "Converting it failed: the service is down.");
    }
}

fn video() -> File {
    File::from_bytes("clip.mp4", b"\0\0\0\x18ftypisom\0\0\0\0isomavc1\0vide\0")
}

#[tokio::test]
async fn gemini_gets_video_and_a_browsers_recording_as_they_are_after_the_results() {
    let recording = File::from_bytes(
        "voice.webm",
        b"\x1A\x45\xDF\xA3\x01\0\0\0\0\0\0\0webmA_OPUS",
    );
    let history = conversation([ToolResponse::from_iter([video(), recording.clone()])]);
    let body = body_for(&Wire::new("gemini/gemini-3-flash").unwrap(), &history).await;
    let last = body["contents"].as_array().unwrap().last().unwrap()["parts"]
        .as_array()
        .unwrap();
    let files: Vec<_> = last
        .iter()
        .filter_map(|part| part.get("inlineData").cloned())
        .collect();
    let expected = [("video/mp4", video()), ("audio/webm", recording)]
        .map(|(name, file)| json!({"mimeType": name, "data": file.data().base64()}));
    assert_eq!(files, expected);
    assert!(
        Wire::new("gemini/gemini-3-flash")
            .unwrap()
            .capabilities()
            .audio_types()
            .contains(&"audio/mp4".into())
    );

    let elsewhere = body_for(&Wire::new("anthropic/claude-sonnet-5-6").unwrap(), &history).await;
    assert_lacks(&elsewhere, video().data().base64());
    assert_has(&elsewhere, "cannot read that kind of file");
}

#[tokio::test]
async fn a_video_that_is_refused_becomes_a_note_and_the_run_goes_on() {
    let server =
        Server::start(
            |request| match request.body.to_string().contains(video().data().base64()) {
                true => Answer::json(
                    400,
                    json!({"error": {"message": "Request contains an invalid argument."}}),
                ),
                false => fake::answer(request, &fake::say("Done.")),
            },
        )
        .await;
    let model = server.provider("gemini/gemini-3-flash");
    let run = tool_sdk::Agent::builder(model)
        .build()
        .unwrap()
        .run(tool_sdk::Prompt::from("Look.").with(video()))
        .await
        .unwrap();
    assert_eq!(run.text(), "Done.");
    assert_has(
        server.bodies().last().unwrap(),
        "(clip.mp4, video/mp4, 30 B) is not shown: the provider refused it",
    );
}
