//! What the caller may not have stays withheld, whatever it passes through.

use serde_json::{Value, json};
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{
    Agent, AgentBuilder, AssetId, Audience, ForwardPolicy, Image, Part, Progress, Resource, Task,
    ToolContext, ToolError, ToolResponse, tool,
};

use super::reloaded;
use crate::support::files::{book, hum};
use crate::support::pictures::numbered;
use crate::support::{assert_has, assert_lacks, returning, text_in};

fn passport() -> Image {
    numbered(1)
}

fn id_of(image: &Image) -> String {
    image.data().id().to_string()
}

fn no_passports() -> ForwardPolicy {
    ForwardPolicy::default().with_caller_filter(|_, result| result.name() != "scan_passport")
}

/// Makes another picture of this one.
#[tool]
fn resize(image: Image, cx: &ToolContext) -> Image {
    let made = numbered(1000 + u32::from(image.data().id().to_string().as_bytes()[0]));
    cx.progress(Progress::new(1).with_preview(made.clone()));
    made
}

/// Gives the picture back.
#[tool]
fn show(image: Image) -> Image {
    image
}

/// Stores a picture of this one.
#[tool]
async fn keep(image: Image, cx: &ToolContext) -> Result<String, ToolError> {
    drop(image);
    Ok(cx.store(numbered(5).data().clone()).await?.to_string())
}

/// Fetches what was stored.
#[tool]
async fn fetch(id: AssetId, cx: &ToolContext) -> Result<Image, ToolError> {
    Ok(Image::from_bytes(cx.load(id).await?)?)
}

fn script<const N: usize>(calls: [(&str, Value); N]) -> ScriptedModel {
    let call = |model: ScriptedModel, (name, arguments)| model.call(name, arguments);
    calls
        .into_iter()
        .fold(ScriptedModel::new(), call)
        .say("Done.")
}

fn office(model: ScriptedModel) -> AgentBuilder {
    let agent = Agent::builder(model).tool(returning("scan_passport", passport()));
    agent.tool(Resize).tool(Show).tool(Keep).tool(Fetch)
}

/// The files that the caller gets, in the answer and in the events.
async fn files_for_caller(agent: AgentBuilder) -> usize {
    let agent = agent.policy(no_passports()).build().unwrap();
    let (mut events, mut told) = (agent.stream("Go."), String::new());
    while let Some(event) = events.next().await {
        told += &json!(event.unwrap()).to_string();
    }
    ["image", "audio", "resource", "resource_link"]
        .map(|kind| told.matches(&format!(r#""type":"{kind}""#)).count())
        .iter()
        .sum()
}

#[tokio::test]
async fn the_callers_filter_sees_every_kind_of_file() {
    let files: [Part; 6] = [
        passport().into(),
        book(1, 1).into(),
        hum(1, 100).into(),
        Resource::from_bytes("file:///scan.bin", vec![0, 1, 2, 255]).into(),
        Resource::from_text("file:///scan.txt", "P<NOR").into(),
        Resource::link("https://example.com/scan", "scan").into(),
    ];
    for file in files {
        for (name, is_withheld) in [("scan_passport", true), ("scan_receipt", false)] {
            let agent =
                Agent::builder(script([(name, json!({}))])).tool(returning(name, file.clone()));
            assert_eq!(
                files_for_caller(agent).await == 0,
                is_withheld,
                "{name}: {file:?}"
            );
        }
    }
}

#[tokio::test]
async fn what_is_made_from_a_withheld_file_is_withheld() {
    let (scan, image) = (
        ("scan_passport", json!({})),
        json!({"image": id_of(&passport())}),
    );
    let fetched = ("fetch", json!({"id": id_of(&numbered(5))}));
    for model in [
        script([scan.clone(), ("show", image.clone())]),
        script([scan.clone(), ("resize", image.clone())]),
        script([scan.clone(), ("keep", image.clone()), fetched]),
    ] {
        assert_eq!(files_for_caller(office(model)).await, 0);
    }
    let other = json!({"image": id_of(&numbered(2))});
    let model = script([scan, ("draw", json!({})), ("resize", other)]);
    assert!(files_for_caller(office(model).tool(returning("draw", numbered(2)))).await > 2);
}

#[tokio::test]
async fn a_file_stays_withheld_after_the_conversation_is_saved() {
    let image = |image: &Image| json!({"image": id_of(image)});
    let first = script([("scan_passport", json!({})), ("resize", image(&passport()))]);
    let agent = office(first.clone())
        .policy(no_passports())
        .build()
        .unwrap();
    let mut transcript = reloaded(agent.run("Go.").await.unwrap().transcript());
    let made = first.requests()[2].images().pop().unwrap();

    let agent = office(script([("show", image(&made))])).policy(no_passports());
    let task = Task::new("Show it.").with_transcript(&mut transcript);
    assert_eq!(agent.build().unwrap().run(task).await.unwrap().images(), []);
}

#[tokio::test]
async fn a_leads_filter_sees_its_delegates_tools_and_its_model_still_gets_the_file() {
    let clerk = office(script([("scan_passport", json!({}))]))
        .build()
        .unwrap();
    let model = script([("agent", json!({"message": "Scan it."}))]);
    assert_eq!(
        files_for_caller(Agent::builder(model.clone()).tool(clerk)).await,
        0
    );
    assert_eq!(model.requests()[1].images(), [passport()]);
}

#[tokio::test]
async fn what_a_delegate_makes_of_a_withheld_attachment_is_withheld() {
    let id = id_of(&passport());
    let clerk = office(script([("resize", json!({"image": id}))]))
        .build()
        .unwrap();
    let ask = json!({"message": "Resize it.", "attachments": [id]});
    let lead = office(script([("scan_passport", json!({})), ("agent", ask)])).tool(clerk);
    assert_eq!(files_for_caller(lead).await, 0);
}

#[tokio::test]
async fn a_picture_for_the_model_only_keeps_its_audience_through_a_tool() {
    let draft = ToolResponse::from(Part::new(numbered(2), Audience::Model));
    for (tool, count) in [("show", 0), ("resize", 1)] {
        let model = script([
            ("draft", json!({})),
            (tool, json!({"image": id_of(&numbered(2))})),
        ]);
        let agent = office(model).tool(returning("draft", draft.clone()));
        let run = agent.build().unwrap().run("Go.").await.unwrap();
        assert_eq!(run.images().len(), count, "{tool}");
        assert_eq!(
            text_in(run.transcript()).contains("the caller does not get"),
            count == 0
        );
    }
}

#[tokio::test]
async fn an_asset_id_in_a_typed_answer_is_checked_as_an_image_is() {
    let answer = |image: &Image| ("final_answer", json!({"value": id_of(image)}));
    let model = script([
        ("scan_passport", json!({})),
        ("draw", json!({})),
        answer(&numbered(99)),
        answer(&passport()),
        answer(&numbered(2)),
    ]);
    let agent = office(model)
        .tool(returning("draw", numbered(2)))
        .policy(no_passports());
    let run = agent
        .build()
        .unwrap()
        .run_as::<AssetId>("Go.")
        .await
        .unwrap();
    assert_eq!(*run.value(), numbered(2).data().id());
    assert_has(text_in(run.transcript()), "cannot be part of an answer");
}

#[tokio::test]
async fn a_stored_picture_that_the_model_has_recalled_still_reaches_the_caller() {
    let stored = id_of(&numbered(5));
    let model = script([
        ("draw", json!({})),
        ("keep", json!({"image": id_of(&numbered(2))})),
        ("recall", json!({"id": stored})),
        ("show", json!({"image": stored})),
    ]);
    let agent = office(model).tool(returning("draw", numbered(2)));
    let run = agent.build().unwrap().run("Go.").await.unwrap();
    assert_eq!(run.images(), [numbered(2), numbered(5)]);
}

#[tokio::test]
async fn a_picture_for_the_model_only_does_not_become_an_answer_by_being_stored() {
    for audience in [Audience::Both, Audience::Model] {
        let draft = ToolResponse::from(Part::new(numbered(5), audience));
        let id = id_of(&numbered(5));
        let model = script([
            ("draft", json!({})),
            ("keep", json!({"image": id})),
            ("final_answer", json!({"value": id})),
        ]);
        let agent = office(model)
            .tool(returning("draft", draft))
            .build()
            .unwrap();
        let is_taken = agent.run_as::<AssetId>("Go.").await.is_ok();
        assert_eq!(is_taken, audience == Audience::Both);
    }
}

#[tokio::test]
async fn a_link_that_the_lead_withholds_is_not_in_a_delegates_events() {
    let link = Resource::link("https://a.test/secret", "scan");
    let clerk = Agent::builder(script([("scan_passport", json!({}))]))
        .tool(returning("scan_passport", link));
    let lead =
        Agent::builder(script([("agent", json!({"message": "Go."}))])).tool(clerk.build().unwrap());
    let lead = lead.policy(no_passports()).build().unwrap();
    let mut events = lead.stream("Go.");
    while let Some(event) = events.next().await {
        assert_lacks(json!(event.unwrap()), "a.test/secret");
    }
}
