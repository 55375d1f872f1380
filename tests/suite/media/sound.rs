use serde_json::json;
use tokio::process::Command;
use tool_sdk::runtime::Outcome;
use tool_sdk::{Audio, Content, Limits, MimeType, Runtime, Wire};

use super::{request, sent, takes_all};
use crate::support::files::hum;
use crate::support::process::{check, succeed};
use crate::support::{assert_has, body_for, conversation, native, results_in, text_in, view};

#[tokio::test]
async fn a_model_that_hears_gets_the_sound_in_its_apis_shape_and_place() {
    let base64 = hum(1, 100).data().base64().to_owned();
    let shapes = [
        (
            "openai/gpt-6.3-astra",
            "/input/2/output/1",
            json!({"type": "input_audio", "audio_url": format!("data:audio/wav;base64,{base64}")}),
        ),
        (
            "openai-chat/gpt-audio",
            "/messages/3/content/2",
            json!({"type": "input_audio", "input_audio": {"format": "wav", "data": base64}}),
        ),
        (
            "gemini/gemini-3-flash",
            "/contents/3/parts/2",
            json!({"inlineData": {"mimeType": "audio/wav", "data": base64}}),
        ),
    ];
    for (model, place, block) in shapes {
        let body = body_for(&Wire::new(model).unwrap(), &conversation([hum(1, 100)])).await;
        assert_eq!(body.pointer(place), Some(&block), "{model}");
    }
}

#[tokio::test]
async fn any_other_model_gets_a_note_with_its_type_and_length() {
    for model in [
        "anthropic/claude-sonnet-5-6",
        "openai/gpt-5.5",
        "openai-chat/gpt-4.1",
        "ollama/gemma4",
    ] {
        let body = body_for(&Wire::new(model).unwrap(), &conversation([hum(1, 3200)])).await;
        assert_has(
            body,
            "[Sound 08f7719f (audio/wav, 3.2 s, 26 KB) is not shown: this model cannot hear sound.",
        );
    }
}

#[tokio::test]
async fn a_sound_that_is_damaged_too_long_or_in_another_format_is_a_note_with_the_cause() {
    let labelled = |bytes: &[u8], label: &str| Content::Audio {
        data: bytes.into(),
        mime_type: label.into(),
    };
    let cases = [
        (
            labelled(&hum(1, 10).data()[..20], "audio/wav"),
            takes_all(),
            "damaged",
        ),
        (
            labelled(b"<html>Log in.</html>", "audio/wav"),
            takes_all(),
            "damaged",
        ),
        (
            labelled(&[1; 100], "audio/pcm"),
            takes_all(),
            "it hears: wav, mp3",
        ),
        (
            hum(1, 3000).into(),
            takes_all().with_max_audio_seconds(Some(2)),
            "at most 2 s",
        ),
        (
            hum(1, 9000).into(),
            takes_all().with_max_request_bytes(50_000),
            "too large",
        ),
    ];
    for (sound, model, cause) in cases {
        let view = sent(sound, model).await;
        assert!(request(&view).audio().is_empty());
        assert_has(text_in(view.messages()), cause);
    }
}

#[tokio::test]
#[ignore = "needs ffmpeg and Python; see .ci/install"]
async fn each_format_as_ffmpeg_writes_it_has_its_type_and_length_and_goes_only_where_it_is_legal() {
    let folder = tempfile::tempdir().unwrap();
    let formats = [
        ("a.wav", "wav", ""),
        ("a.mp3", "mpeg", ""),
        ("bare.mp3", "mpeg", "-ar 24000 -id3v2_version 0"),
        ("a.m4a", "mp4", ""),
        ("a.mp4", "mp4", ""),
        ("a.aac", "aac", ""),
        ("a.ogg", "ogg", ""),
        ("a.opus", "ogg", ""),
        ("a.flac", "flac", ""),
        ("a.aiff", "aiff", ""),
        ("a.webm", "webm", ""),
        ("streamed.wav", "wav", "-seekable 0"),
    ];
    let mut sounds = Vec::new();
    for (name, format, options) in formats {
        let arguments = format!("-v error -f lavfi -i sine=duration=2 {options} {name}");
        succeed(
            Command::new("ffmpeg")
                .args(arguments.split_whitespace())
                .current_dir(&folder),
        )
        .await;
        let sound = Audio::from_path(folder.path().join(name)).unwrap();
        assert_eq!(
            sound.mime_type().as_str(),
            format!("audio/{format}"),
            "{name}"
        );
        let note = sent(sound.clone(), native()).await.deliveries()[0].to_string();
        assert!(
            format == "webm"
                || [", 1.9 s", ", 2.0 s", ", 2.1 s"]
                    .iter()
                    .any(|length| note.contains(length)),
            "{name}: {note}"
        );
        sounds.push(sound);
    }
    for (model, count) in [
        ("openai/gpt-6.3-astra", 9),
        ("openai-chat/gpt-audio", 4),
        ("gemini/gemini-3-flash", 12),
        ("anthropic/claude-sonnet-5-6", 0),
    ] {
        let wire = Wire::new(model).unwrap();
        let deliveries = sent(
            tool_sdk::ToolResponse::from_iter(sounds.clone()),
            wire.capabilities(),
        )
        .await;
        assert_eq!(
            deliveries
                .deliveries()
                .iter()
                .filter(|delivery| delivery.outcome() == Outcome::Unchanged)
                .count(),
            count,
            "{model}"
        );
        check(
            model,
            &[body_for(&wire, &conversation(sounds.clone())).await],
        )
        .await;
    }
}

#[tokio::test]
async fn an_endpoints_formats_and_the_place_for_sound_can_be_set() {
    let only_mp3 = takes_all().with_audio_types(vec![MimeType::MP3]);
    let view = sent(hum(1, 100), only_mp3).await;
    assert_eq!(view.deliveries()[0].outcome(), Outcome::Withheld);
    for is_in_result in [true, false] {
        let view = sent(
            hum(1, 100),
            takes_all().with_audio_follows_placement(is_in_result),
        )
        .await;
        let sounds = results_in(view.messages())[0].response().audio();
        assert_eq!(sounds.len(), usize::from(is_in_result));
    }
}

#[tokio::test]
async fn a_model_that_hears_can_recall_the_sounds_that_an_earlier_one_could_not_hear() {
    let limits = Limits::default().with_max_images_in_view(1);
    let runtime = Runtime::builder().limits(limits).build().unwrap();
    let mut transcript = conversation([hum(1, 10), hum(2, 10)]);
    view(&runtime, &transcript, native())
        .await
        .record_in(&mut transcript)
        .unwrap();
    let later = view(&runtime, &transcript, takes_all()).await;
    assert_eq!(later.deliveries()[0].outcome(), Outcome::Evicted);
    assert_has(
        text_in(later.messages()),
        &crate::support::short(hum(1, 10).data()),
    );
}
