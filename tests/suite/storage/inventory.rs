//! A host lists, loads and deletes the files of a conversation.

use serde_json::json;
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{
    Agent, AssetStore, Audience, ErrorKind, File, FolderStore, MemoryStore, Part, Prompt, Task,
    Transcript,
};

use crate::support::pictures::numbered;
use crate::support::process::files_in;
use crate::support::stores::Table;
use crate::support::{assert_has, assert_lacks, camera, results_in, returning, root, short};

/// A table from the user, and 13 pictures, of which nine have left the view. It has been saved and loaded.
async fn thirteen_pictures(store: impl AssetStore + 'static) -> Transcript {
    let model = (1..=13).fold(ScriptedModel::new(), |model, n| {
        model.call("shot", json!({"n": n}))
    });
    let agent = Agent::builder(model.say("Done."))
        .tool(camera())
        .assets(store)
        .build()
        .unwrap();
    let run = agent.run(Prompt::from("Go.").with(table())).await.unwrap();
    serde_json::from_value(json!(run.transcript())).unwrap()
}

fn table() -> File {
    File::from_bytes("sales.csv", "month,sum\nMay,8642\n")
}

#[tokio::test]
async fn every_file_is_listed_and_loads_by_its_short_or_whole_id() {
    let folder = tempfile::tempdir().unwrap();
    let store = FolderStore::open(folder.path()).unwrap();
    let transcript = thirteen_pictures(store.clone()).await;
    let expected = [table().data().clone()]
        .into_iter()
        .chain((1..=13).map(|n| numbered(n).data().clone()));
    let files = transcript.files();
    assert_eq!(
        (files.len(), files[0].name(), files[1].mime_type().as_str()),
        (14, "sales.csv", "image/png")
    );
    for (file, data) in files.iter().zip(expected) {
        for id in [file.id().to_string(), short(&data)] {
            assert_eq!(
                transcript.load_file(&id, &store).await.unwrap().data(),
                &data
            );
        }
    }
}

#[tokio::test]
async fn an_id_that_gives_no_file_says_why() {
    let folder = tempfile::tempdir().unwrap();
    let transcript = thirteen_pictures(FolderStore::open(folder.path()).unwrap()).await;
    for (id, cause) in [
        ("../etc".to_owned(), "8 to 32"),
        (short(numbered(99).data()), "nothing in this conversation"),
        (short(numbered(1).data()), "another store"),
    ] {
        let error = transcript
            .load_file(&id, &MemoryStore::default())
            .await
            .unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidContent);
        assert_has(error, cause);
    }
}

#[tokio::test]
async fn the_list_says_which_files_are_not_for_the_caller() {
    let model = ScriptedModel::new()
        .call("shot", json!({"n": 1}))
        .call("peek", json!({}))
        .say("Done.");
    let agent = Agent::builder(model)
        .tool(camera())
        .tool(returning("peek", Part::new(numbered(2), Audience::Model)));
    let run = agent.build().unwrap().run("Go.").await.unwrap();
    let files = run.transcript().files();
    assert!(
        files
            .iter()
            .map(|file| file.is_for_caller())
            .eq([true, false])
    );
}

#[tokio::test]
async fn deleting_ones_files_leaves_none_and_spares_another_user_with_the_same_bytes() {
    let folder = tempfile::tempdir().unwrap();
    let store = FolderStore::open(folder.path()).unwrap();
    let bobs = thirteen_pictures(store.clone()).await;
    let before = files_in(folder.path());
    let mut adas = thirteen_pictures(store.clone()).await;

    assert_eq!(adas.delete_files(&store).await.unwrap(), []);
    assert_eq!(files_in(folder.path()), before);
    for data in [table().data(), numbered(1).data(), numbered(13).data()] {
        assert_lacks(json!(adas), data.base64());
        assert!(adas.load_file(&short(data), &store).await.is_err());
        assert_eq!(
            bobs.load_file(&short(data), &store).await.unwrap().data(),
            data
        );
    }

    let model = ScriptedModel::new()
        .call("recall", json!({"id": short(numbered(13).data())}))
        .say("Gone.");
    let agent = Agent::builder(model.clone()).assets(store).build().unwrap();
    agent
        .run(Task::new("Again?").with_transcript(&mut adas))
        .await
        .unwrap();
    assert_has(results_in(&adas)[13].response(), "no longer kept");
    assert_lacks(
        crate::support::text_in(model.requests()[1].messages()),
        "8642",
    );
}

#[tokio::test]
async fn a_store_that_cannot_delete_says_so_and_the_transcript_is_unchanged() {
    let store = std::sync::Arc::new(Table::taking(usize::MAX).durable());
    let mut transcript = thirteen_pictures(store.clone()).await;
    let before = json!(transcript);
    assert_has(
        transcript.delete_files(&store).await.unwrap_err(),
        "AssetStore::delete",
    );
    assert_eq!(json!(transcript), before);
}

#[tokio::test]
async fn a_file_that_an_earlier_release_stored_for_all_conversations_is_named_and_left() {
    let mut transcript = Transcript::load(root().join("tests/golden/v1/transcript.json")).unwrap();
    let store = std::sync::Arc::new(Table::taking(usize::MAX));
    let left = transcript.delete_files(&store).await.unwrap();
    assert!(left.contains(&"f5ea27b9a223abb021b32ec0c1ddb922".parse().unwrap()));
}
