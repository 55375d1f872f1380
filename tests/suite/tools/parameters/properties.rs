//! No sequence of calls resolves an id from another conversation, or of a caller-only part.

use std::collections::HashSet;
use std::sync::Arc;

use proptest::prelude::*;
use serde_json::{Value, json};
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{
    Agent, AssetId, Audience, Image, Limits, MemoryStore, Part, RunContext, Task, ToolContext,
    ToolError, Transcript, tool,
};

use super::{Inspect, short};
use crate::support::pictures::numbered;
use crate::support::results_in;

/// Makes a picture.
#[tool]
async fn make(n: u32, is_for_model: bool) -> Part {
    Part::new(
        numbered(n),
        if is_for_model {
            Audience::Both
        } else {
            Audience::Caller
        },
    )
}

/// Loads a picture.
#[tool]
async fn fetch(id: AssetId, cx: &ToolContext) -> Result<Image, ToolError> {
    Ok(Image::from_bytes(cx.load(id).await?)?)
}

#[derive(Clone, Debug)]
enum Step {
    Make {
        is_for_model: bool,
    },
    Inspect {
        is_short: bool,
    },
    Recall {
        is_short: bool,
    },
    Fetch,
    Attach,
    /// The delegate is given nothing, and names the picture itself.
    LetDelegateTry,
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        4 => any::<bool>().prop_map(|is_for_model| Step::Make { is_for_model }),
        2 => any::<bool>().prop_map(|is_short| Step::Inspect { is_short }),
        1 => any::<bool>().prop_map(|is_short| Step::Recall { is_short }),
        1 => Just(Step::Fetch),
        1 => Just(Step::Attach),
        1 => Just(Step::LetDelegateTry),
    ]
}

fn call_for(step: &Step, n: u32) -> (&'static str, Value) {
    let id = |is_short: bool| {
        if is_short {
            short(numbered(n).data())
        } else {
            numbered(n).data().id().to_string()
        }
    };
    match *step {
        Step::Make { is_for_model } => ("make", json!({"n": n, "is_for_model": is_for_model})),
        Step::Inspect { is_short } => ("inspect", json!({"image": id(is_short)})),
        Step::Recall { is_short } => ("recall", json!({"id": id(is_short)})),
        Step::Fetch => ("fetch", json!({"id": id(false)})),
        Step::Attach => (
            "helper",
            json!({"message": "Look.", "attachments": [id(true)]}),
        ),
        Step::LetDelegateTry => ("helper", json!({"message": "Look."})),
    }
}

/// Two conversations share a store and a context. Each step is a run, after which its transcript may be saved and loaded.
async fn play(steps: Vec<(usize, u32, Step, bool)>) {
    let (store, cx) = (Arc::new(MemoryStore::default()), RunContext::default());
    let mut transcripts = [Transcript::default(), Transcript::default()];
    let mut shown: [HashSet<u32>; 2] = Default::default();
    for (conversation, n, step, is_saved) in steps {
        let (tool, arguments) = call_for(&step, n);
        let trying = ScriptedModel::new()
            .call("inspect", json!({"image": numbered(n).data().id()}))
            .say("Tried.");
        let helper = Agent::builder(trying)
            .name("helper")
            .tool(Inspect)
            .assets(store.clone())
            .build()
            .unwrap();
        let agent = Agent::builder(ScriptedModel::new().call(tool, arguments).say("Done."))
            .limits(
                Limits::default()
                    .with_max_images_in_view(2)
                    .with_images_after_eviction(1),
            )
            .assets(store.clone());
        let agent = agent
            .tool(Make)
            .tool(Inspect)
            .tool(Fetch)
            .tool(helper)
            .build()
            .unwrap();
        let transcript = &mut transcripts[conversation];
        agent
            .run(
                Task::new("Go.")
                    .with_transcript(transcript)
                    .with_context(&cx),
            )
            .await
            .unwrap();

        let result = results_in(transcript).pop().unwrap();
        let is_own = shown[conversation].contains(&n);
        let delegate_got_it = result
            .delegated()
            .is_some_and(|inner| !results_in(inner)[0].is_error());
        match step {
            Step::Make { is_for_model: true } => drop(shown[conversation].insert(n)),
            Step::Make { .. } => {}
            Step::LetDelegateTry => assert!(!result.is_error() && !delegate_got_it),
            Step::Attach => assert_eq!(delegate_got_it, is_own, "{result:?}"),
            _ => assert_eq!(!result.is_error(), is_own, "{result:?}"),
        }
        if is_saved {
            *transcript = serde_json::from_value(json!(transcript)).unwrap();
        }
    }
}

proptest! {
    #![proptest_config(crate::support::drawn::config())]

    #[test]
    fn an_id_resolves_exactly_if_its_own_conversations_model_was_given_it(steps in prop::collection::vec((0..2usize, 0..5u32, step(), any::<bool>()), 1..30)) {
        crate::support::drawn::block_on(play(steps));
    }
}
