//! Replies recorded from the real providers.

use serde_json::{Value, json};
use tool_sdk::runtime::Batch;
use tool_sdk::{Error, ModelRequest, Prompt, RunContext, ToolRuntime, Transcript, Wire};

use crate::support::decode_in_pieces;
use crate::support::process::check;
use crate::support::{assert_has, encode, shared, stock, view};

fn signatures(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().flat_map(signatures).collect(),
        Value::Object(fields) => fields
            .iter()
            .flat_map(|(key, value)| match key.as_str() {
                "signature" | "encrypted_content" | "thoughtSignature" | "thought_signature" => {
                    vec![value.as_str().unwrap().to_owned()]
                }
                _ => signatures(value),
            })
            .collect(),
        _ => Vec::new(),
    }
}

#[tokio::test]
#[ignore = "needs ../shared and the providers' Python SDKs"]
async fn every_shared_recording_gives_its_expected_reply_and_a_legal_next_request() {
    let expected: serde_json::Map<String, Value> =
        serde_json::from_slice(&std::fs::read(shared("replies/expected.json")).unwrap()).unwrap();
    let (mut count, mut next_requests) = (0, std::collections::BTreeMap::<&str, Vec<Value>>::new());
    for (file, expected) in expected
        .iter()
        .filter(|(file, _)| !file.starts_with("bedrock"))
    {
        count += 1;
        let model = match file.split('/').next().unwrap() {
            "anthropic" => "anthropic/claude-sonnet-4-6",
            "openai_responses" => "openai/gpt-5.5",
            "openai_chat" if file.contains("gemini") => "openai-chat/gemini-2.5-pro",
            "openai_chat" => "openai-chat/gpt-4o",
            _ => "gemini/gemini-3-flash-preview",
        };
        let (wire, bytes) = (
            Wire::new(model).unwrap(),
            std::fs::read(shared(&format!("replies/{file}"))).unwrap(),
        );
        let mut transcript = Transcript::from_iter([Prompt::from("Go.")]);
        let request = ModelRequest::new(&transcript);
        let decoded = if file.ends_with(".sse") {
            let [whole, bytewise] =
                [bytes.len(), 1].map(|size| decode_in_pieces(&wire, &request, bytes.chunks(size)));
            assert_eq!(
                whole.as_ref().map_err(Error::to_string),
                bytewise.as_ref().map_err(Error::to_string),
                "{file}"
            );
            bytewise
        } else {
            wire.decode(
                &request,
                expected["http_status"].as_u64().unwrap() as u16,
                &bytes,
            )
        };
        // Groq's refusal holds the model's call, which the runtime can answer.
        if expected["error"]
            .to_string()
            .contains("Tool call validation failed")
        {
            assert_eq!(decoded.unwrap().calls()[0].name(), "get_something_by_name");
            continue;
        }
        if let Some(error) = expected["error"].as_object() {
            let message = decoded.unwrap_err().to_string();
            error
                .values()
                .for_each(|words| assert_has(&message, words.as_str().unwrap()));
            continue;
        }

        let reply = decoded.unwrap();
        assert_eq!(
            (json!(reply.text()), json!(reply.provider_stop_reason())),
            (expected["text"].clone(), expected["stop_reason"].clone()),
            "{file}"
        );
        let calls = reply.calls();
        assert_eq!(
            calls.len(),
            expected["tool_calls"].as_array().unwrap().len(),
            "{file}"
        );
        for (call, expected) in calls.iter().zip(expected["tool_calls"].as_array().unwrap()) {
            assert!(
                expected["id"]
                    .as_str()
                    .is_none_or(|id| id.is_empty() || id == call.id())
                    && !call.id().is_empty()
                    && expected["name"] == call.name(),
                "{file}"
            );
            match expected["incomplete_arguments"].as_str() {
                Some(fragment) => {
                    assert!(call.is_cut_off() && call.arguments() == fragment, "{file}")
                }
                None => assert_eq!(
                    serde_json::from_str::<Value>(call.arguments()).unwrap(),
                    expected["arguments"],
                    "{file}"
                ),
            }
        }

        transcript.push(reply);
        transcript.push(
            stock()
                .gather(&Batch::new(calls.clone()), &RunContext::default())
                .await,
        );
        let reloaded: Transcript = serde_json::from_value(json!(transcript)).unwrap();
        let next = encode(
            &wire,
            &ModelRequest::new(
                view(&stock(), &reloaded, wire.capabilities())
                    .await
                    .messages(),
            ),
        );
        let replayed = signatures(&next);
        assert_eq!(
            json!(replayed.iter().map(String::len).collect::<Vec<_>>()),
            expected["signature_lengths"],
            "{file}"
        );
        replayed
            .iter()
            .for_each(|signature| assert_has(String::from_utf8_lossy(&bytes), signature));
        next_requests.entry(model).or_default().push(next);
    }
    assert_eq!(count, 20);
    for (model, bodies) in next_requests {
        check(model, &bodies).await;
    }
}
