//! A transcript that loads also saves, loads again, and continues with any provider.
#![no_main]

mod next_request;
mod support;

use tool_sdk::{Transcript, Wire, serde_json};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(transcript) = serde_json::from_slice::<Transcript>(bytes) else {
        return;
    };
    assert_eq!(
        serde_json::from_slice::<Transcript>(&serde_json::to_vec(&transcript).unwrap()).unwrap(),
        transcript
    );
    for model in next_request::MODELS {
        support::block_on(next_request::assert_continues(
            &transcript,
            &Wire::new(model).unwrap(),
        ));
    }
});
