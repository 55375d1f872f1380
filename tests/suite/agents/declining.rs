//! A typed answer that does not come as a call of `final_answer`.

use serde_json::json;
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{Agent, ErrorKind, tool_type};

use crate::support::{assert_has, text_in};

#[tool_type]
#[derive(Debug, PartialEq)]
struct Invoice {
    total: f64,
}

fn agent(model: &ScriptedModel) -> Agent {
    Agent::builder(model.clone()).build().unwrap()
}

#[tokio::test]
async fn a_model_can_decline_and_its_reason_is_the_error() {
    let model = ScriptedModel::new()
        .say("The file is damaged.")
        .call("cannot_answer", json!({"reason": "The file is damaged."}));
    let failed = agent(&model)
        .run_as::<Invoice>("Read it.")
        .await
        .unwrap_err();
    assert_eq!(failed.kind(), ErrorKind::Refusal);
    assert_has(failed, "The file is damaged.");
    assert_has(text_in(model.requests()[1].messages()), "`cannot_answer`");
}

#[tokio::test]
async fn a_valid_answer_in_json_text_is_the_value() {
    for text in [r#"{"total": 12.5}"#, "```json\n{\"total\": \"12.5\"}\n```"] {
        let model = ScriptedModel::new().say(text);
        let run = agent(&model).run_as::<Invoice>("Read it.").await.unwrap();
        assert_eq!(*run.value(), Invoice { total: 12.5 });
    }
    for text in ["[1, 2]", r#"{"value": [1, 2]}"#] {
        let run = agent(&ScriptedModel::new().say(text))
            .run_as::<Vec<u8>>("Count.")
            .await;
        assert_eq!(run.unwrap().into_value(), [1, 2]);
    }
}

#[tokio::test]
async fn words_or_wrong_json_are_never_taken_for_the_answer() {
    #[tool_type]
    struct Findings {
        total: Option<f64>,
    }
    for text in [
        "",
        "null",
        "I cannot.",
        r#"{"error": "damaged"}"#,
        r#"It is not {"total": 1}."#,
    ] {
        let model = ScriptedModel::new()
            .say(text)
            .call("final_answer", json!({"total": 2}));
        let run = agent(&model).run_as::<Findings>("Read it.").await.unwrap();
        assert_eq!(run.value().total, Some(2.0), "{text}");
    }
}
