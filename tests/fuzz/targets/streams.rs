//! Where a stream is cut makes no difference, and any reply can be sent back.
#![no_main]

mod next_request;
mod support;

use tool_sdk::{ModelRequest, Prompt, Wire};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let request = ModelRequest::new(&[Prompt::from("Go.").into()]);
    for wire in next_request::MODELS.map(|model| Wire::new(model).unwrap()) {
        let [whole, pieces] = [usize::MAX, 1 + bytes.len() % 13].map(|size| {
            let mut decoder = wire.decode_stream(&request);
            bytes
                .chunks(size)
                .try_for_each(|piece| decoder.push(piece))
                .and_then(|()| decoder.finish())
                .ok()
        });
        assert_eq!(whole, pieces);
        for reply in whole.into_iter().chain(wire.decode(&request, 200, bytes)) {
            support::block_on(next_request::assert_continues(
                &tool_sdk::Transcript::from_iter([request.messages()[0].clone(), reply.into()]),
                &wire,
            ));
        }
    }
});
