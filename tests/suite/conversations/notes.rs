//! What the model reads is what the tool and the hooks wrote.

use serde_json::json;
use tool_sdk::ToolChoice;
use tool_sdk::runtime::Outcome;
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{
    Agent, CallInfo, Content, Destination, Hook, Prompt, Resource, RunContext, Runtime, ToolError,
    ToolResponse, ToolResult, ToolRuntime, Wire, async_trait, tool_fn,
};

use crate::support::pictures::{noise, numbered};
use crate::support::{
    assert_has, assert_lacks, body_for, call_text, conversation, definition, native, push_turn,
    results_in, returning, stock, text_in, view,
};

#[tokio::test]
async fn a_long_cursor_reaches_the_model_wherever_it_stands_and_a_copied_file_does_not() {
    let (cursor, file) = (
        "eyJvZmZzZXQiOjIwfQ".repeat(14),
        noise(20, 20, 1).data().base64().to_owned(),
    );
    let structured =
        json!({"content": [], "structuredContent": {"nextCursor": cursor, "copy": file}});
    let mut transcript = conversation::<&str>([]);
    push_turn(
        &mut transcript,
        vec![
            Ok(serde_json::from_value(structured).unwrap()),
            Err(ToolError::from(format!("Resume at {cursor} after {file}"))),
            Ok(Resource::link(format!("test://next?at={cursor}"), "next").into()),
        ],
    );
    let text = text_in(view(&stock(), &transcript, native()).await.messages());
    assert_eq!(text.matches(&cursor).count(), 3);
    assert_lacks(text, "iVBOR");
}

#[tokio::test]
async fn a_structured_value_keeps_to_the_audience_of_the_resource_that_it_may_repeat() {
    let (runtime, cx) = (stock(), RunContext::default());
    for (audience, is_for_model) in [("user", false), ("assistant", true)] {
        for is_edited in [false, true] {
            let resource = json!({
                "type": "resource",
                "resource": {"uri": "notes://pin", "text": "Yours."},
                "annotations": {"audience": [audience]},
            });
            let result = json!({"content": [resource], "structuredContent": {"pin": "8642"}});
            let mut response: ToolResponse = serde_json::from_value(result).unwrap();
            if is_edited {
                response.parts_mut();
            }
            let transcript = conversation([response]);
            let for_model = text_in(view(&runtime, &transcript, native()).await.messages());
            let results = &transcript;
            let for_caller = runtime
                .forward(results, Destination::Results, &cx)
                .await
                .unwrap();
            let for_caller = json!(for_caller.response()).to_string();
            assert_eq!(
                (for_model.contains("8642"), for_caller.contains("8642")),
                (is_for_model, !is_for_model),
                "{audience} {is_edited}"
            );
        }
    }
}

struct Rewrite(&'static str, &'static str);

#[async_trait]
impl Hook for Rewrite {
    async fn after_call(&self, _: &CallInfo<'_>, result: &mut ToolResult) {
        for part in result.response_mut().parts_mut() {
            if let Some(text) = part.text().filter(|text| text.contains(self.0)) {
                *part.content_mut() = text.replace(self.0, self.1).into();
            }
        }
    }
}

#[tokio::test]
async fn a_hooks_edit_of_the_note_for_a_missing_image_stands() {
    let forwarded = async |hook| {
        let empty = Content::Image {
            data: Vec::new().into(),
            mime_type: "image/png".into(),
        };
        let runtime = Runtime::builder()
            .tool(returning("snap", empty))
            .hook(hook)
            .build()
            .unwrap();
        let results =
            tool_sdk::Transcript::from_iter([vec![call_text(&runtime, "snap", "{}").await]]);
        let for_caller = runtime
            .forward(&results, Destination::Results, &RunContext::default())
            .await
            .unwrap();
        (view(&runtime, &results, native()).await, for_caller)
    };
    let (for_model, for_caller) = forwarded(Rewrite("empty", "late")).await;
    assert_has(text_in(for_model.messages()), "the image is late");
    assert_has(for_caller.response(), "the image is late");
    let (untouched, _) = forwarded(Rewrite("absent", "late")).await;
    assert_eq!(untouched.deliveries()[0].outcome(), Outcome::Unreadable);
}

#[tokio::test]
async fn a_forced_choice_holds_for_a_prompt_that_follows_results_and_not_for_moved_images() {
    let wire = Wire::new("openai-chat/x")
        .unwrap()
        .with_tool_choice(ToolChoice::Required);
    let mut transcript = conversation([numbered(1)]);
    assert_eq!(
        body_for(&wire, &transcript).await["tool_choice"],
        json!(null)
    );
    let mut transcript_of_text = conversation(["Cancelled."]);
    for transcript in [&mut transcript, &mut transcript_of_text] {
        transcript.push(Prompt::from("Try this one.").with(numbered(2)));
        assert_eq!(body_for(&wire, transcript).await["tool_choice"], "required");
    }
}

#[tokio::test]
async fn a_repeated_image_is_in_view_under_each_tool_that_returned_it() {
    let click = tool_fn(definition("click"), async |_, cx| {
        cx.images_in_view()
            .iter()
            .map(|image| image.tool().unwrap())
            .collect::<Vec<_>>()
            .join(" ")
    });
    let model = ["navigate", "screenshot", "screenshot", "click"]
        .into_iter()
        .fold(ScriptedModel::new(), |model, tool| {
            model.call(tool, json!({}))
        });
    let agent = Agent::builder(model.say("Done."))
        .tool(returning("navigate", numbered(1)))
        .tool(returning("screenshot", numbered(1)))
        .tool(click);
    let run = agent.build().unwrap().run("Go.").await.unwrap();
    assert_eq!(
        *results_in(run.transcript())[3].response(),
        ToolResponse::from("navigate screenshot")
    );
}
