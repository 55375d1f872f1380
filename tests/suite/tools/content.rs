use base64::prelude::*;
use serde_json::json;
use tool_sdk::{
    Audience, Blob, Content, ErrorKind, Image, MimeType, Part, Resource, ToolCall, ToolError,
    ToolResponse, ToolResult,
};

use crate::support::pictures::{noise, numbered};
use crate::support::{assert_has, assert_lacks, conversation};

#[test]
fn base64_is_read_in_every_usual_spelling() {
    let image = (0..)
        .map(|seed| noise(9, 9 + seed, 1))
        .find(|image| image.data().len() % 3 == 1)
        .unwrap();
    let plain = image.data().base64();
    assert_eq!(plain, BASE64_STANDARD.encode(image.data()));
    let wrapped = plain
        .as_bytes()
        .chunks(76)
        .map(|line| std::str::from_utf8(line).unwrap())
        .collect::<Vec<_>>()
        .join("\r\n");
    let spellings = [
        plain.trim_end_matches('=').to_owned(),
        BASE64_URL_SAFE_NO_PAD.encode(image.data()),
        wrapped,
        format!(" DATA:image/jpeg;base64,{plain}\n"),
        format!("data:image/png;base64,data:image/png;base64,{plain}"),
    ];
    for spelling in spellings {
        assert_eq!(Image::from_base64(&spelling).unwrap(), image);
    }
    assert_has(Blob::from_base64("not base64!").unwrap_err(), "not base64");
}

#[test]
fn bytes_that_are_no_image_are_named_for_what_they_are() {
    let base64 = numbered(1).data().base64().to_owned();
    for (bytes, cause) in [
        ("", "empty"),
        ("<!DOCTYPE html><svg/>", "HTML"),
        ("{\"error\": 1}", "JSON"),
        ("%PDF-1.7", "PDF"),
        (&base64, "from_base64"),
        ("BMW is a maker of cars", "not an image"),
    ] {
        let error = Image::from_bytes(bytes).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidContent);
        assert_has(error, cause);
    }
    assert_has(
        Image::from_rgb(2, 2, &[0; 11]).unwrap_err(),
        "need 12 bytes",
    );
    assert_has(Image::from_rgba(0, 0, &[]).unwrap_err(), "0x0");
}

#[test]
fn a_files_type_comes_from_its_bytes() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("café photo.jpg");
    std::fs::write(&path, numbered(1).data()).unwrap();
    assert_eq!(*Image::from_path(&path).unwrap().mime_type(), MimeType::PNG);
    assert_has(
        Image::from_path(folder.path()).unwrap_err(),
        "not a regular file",
    );
}

#[test]
fn each_save_makes_a_new_file_inside_the_folder() {
    let folder = tempfile::tempdir().unwrap();
    let saved = [1, 2].map(|n| numbered(n).save_in(folder.path(), "../a").unwrap());
    assert!(
        saved
            .iter()
            .all(|path| path.parent() == Some(folder.path()))
    );
    assert_eq!(
        saved.map(|path| Image::from_path(path).unwrap()),
        [numbered(1), numbered(2)]
    );
}

#[test]
fn content_is_written_in_mcps_shape() {
    let response = ToolResponse::builder()
        .text("a")
        .part(Part::new(numbered(1), Audience::Caller))
        .part(Resource::from_text("file:///a", "b").with_mime_type("text/plain"))
        .part(Resource::link("file:///c", "c"))
        .build();
    let written = json!({"content": [
        {"type": "text", "text": "a"},
        {"type": "image", "data": numbered(1).data().base64(), "mimeType": "image/png", "annotations": {"audience": ["user"]}},
        {"type": "resource", "resource": {"uri": "file:///a", "text": "b", "mimeType": "text/plain"}},
        {"type": "resource_link", "uri": "file:///c", "name": "c"},
    ]});
    assert_eq!(json!(response), written);
    assert_eq!(
        serde_json::from_value::<ToolResponse>(written).unwrap(),
        response
    );
}

#[test]
fn content_is_read_in_other_libraries_shapes() {
    let read = |value| serde_json::from_value::<Content>(value).unwrap();
    let data = numbered(1).data().clone();
    assert_eq!(
        read(json!({"type": "text", "data": "a"})),
        Content::Text("a".into())
    );
    assert_eq!(
        read(json!({"type": "image", "data": data.base64(), "mime_type": "IMAGE/JPG"})),
        Content::Image {
            data: data.clone(),
            mime_type: MimeType::JPEG
        }
    );
    assert_eq!(
        read(json!({"type": "image", "data": data.base64(), "mediaType": "image/png"})),
        numbered(1).into()
    );
    assert_eq!(
        read(json!({"type": "image", "data": format!("data:image/png;base64,{}", data.base64())})),
        numbered(1).into()
    );
}

#[test]
fn no_display_or_debug_prints_a_payload() {
    let image = noise(40, 40, 1);
    let payload = image.data().base64().to_owned();
    let response = ToolResponse::builder()
        .image(image.clone())
        .text(format!("data:image/png;base64,{payload}"))
        .part(Content::Audio {
            data: image.data().clone(),
            mime_type: "audio/wav".into(),
        })
        .part(Resource::from_bytes(
            format!("data:image/png;base64,{payload}"),
            image.data().clone(),
        ))
        .build();
    let call = ToolCall::new("c", "upload", json!({"data": payload}).to_string());
    let error = ToolError::from(format!("bad input {payload}")).with_response(response.clone());
    let shown = format!(
        "{image} {image:?} {:?} {response} {response:?} {call} {call:?} {error} {error:?} {:?}",
        image.data(),
        conversation([response.clone()])
    );
    let shown = format!(
        "{shown} {:?} {:?}",
        ToolResult::new(&call, Err(error)),
        Image::from_path(&payload)
    );
    assert_has(&shown, "[image: image/png, 40x40, 5 KB]");
    assert_lacks(&shown, &payload[40..70]);
    assert!(shown.len() < 3000, "{shown}");
}

#[test]
fn a_picture_can_be_used_inside_catch_unwind() {
    let picture = numbered(1);
    let size = std::panic::catch_unwind(|| picture.dimensions());
    assert_eq!(size.unwrap(), picture.dimensions());
}

#[test]
fn an_uploads_body_makes_a_file() {
    let body = axum::body::Bytes::from_static(b"a,b\n");
    assert_eq!(
        &tool_sdk::File::from_bytes("a.csv", body).data()[..],
        b"a,b\n"
    );
}
