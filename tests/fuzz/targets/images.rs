//! Any bytes give pictures within the limits, or a reason.
#![no_main]

mod support;

use tool_sdk::runtime::Recipient;
use tool_sdk::{
    Capabilities, Content, Destination, Limits, MimeType, Prompt, RunContext, Runtime, ToolRuntime,
    Transcript,
};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let runtime = Runtime::builder()
        .limits(
            Limits::default()
                .with_max_source_pixels(20_000)
                .with_max_image_side(64),
        )
        .build()
        .unwrap();
    let history = Transcript::from_iter([Prompt::from(Content::Image {
        data: bytes.into(),
        mime_type: MimeType::PNG,
    })]);
    let view = support::block_on(runtime.forward(
        &history,
        Destination::Model(&Recipient::new("model", Capabilities::default())),
        &RunContext::default(),
    ))
    .unwrap();
    let delivery = &view.deliveries()[0];
    assert!(!delivery.images().is_empty() || !delivery.reason().is_empty());
    for sent in delivery.images() {
        let (width, height) = sent.dimensions().unwrap();
        assert!((1..=64).contains(&width) && (1..=64).contains(&height));
    }
});
