use std::sync::Arc;

use image::{ImageFormat, Rgb};
use serde_json::{Value, json};
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{
    Agent, AgentBuilder, Asset, AssetId, AssetStore, Audience, Blob, ErrorKind, FolderStore, Image,
    Limits, MemoryStore, Part, S3Store, Task, ToolResult, Transcript, tool_fn,
};

use crate::support::pictures::{BLUE, encoded, halves, noise, numbered, pixels};
use crate::support::process::{example, files_in, succeed};
use crate::support::seaweed::{Seaweed, seaweed};
use crate::support::{assert_has, camera, definition, results_in, returning};

fn thirteen_shots() -> ScriptedModel {
    (1..=13).fold(ScriptedModel::new(), |model, n| {
        model.call("shot", json!({"n": n}))
    })
}

/// Runs `script`, then `recall` with `arguments`, and returns what that gave.
async fn recall_after(
    script: ScriptedModel,
    arguments: Value,
    set_up: impl FnOnce(AgentBuilder) -> AgentBuilder,
) -> ToolResult {
    let agent =
        set_up(Agent::builder(script.call("recall", arguments).say("Done.")).tool(camera()))
            .build()
            .unwrap();
    results_in(agent.run("Go.").await.unwrap().transcript())
        .pop()
        .unwrap()
}

/// What every store must do.
async fn behaves_as_a_store(store: Arc<dyn AssetStore>) {
    let assets = [
        Asset::new(""),
        Asset::new("text"),
        Asset::new(noise(700, 700, 1).data().clone()),
    ];
    for asset in &assets {
        assert_eq!(store.get(asset.id()).await.unwrap(), None);
        futures_util::future::try_join_all((0..4).map(|_| store.put(asset)))
            .await
            .unwrap();
        assert_eq!(store.get(asset.id()).await.unwrap().as_ref(), Some(asset));
    }
    let erased = Asset::new("to be erased");
    store.put(&erased).await.unwrap();
    for _ in 0..2 {
        store.delete(erased.id()).await.unwrap();
        assert_eq!(store.get(erased.id()).await.unwrap(), None);
    }
    let recalled = recall_after(
        thirteen_shots(),
        json!({"id": numbered(1).data().id()}),
        |agent| agent.assets(store.clone()),
    )
    .await;
    assert_eq!(recalled.response().images(), [numbered(1)]);

    let foreign = recall_after(
        ScriptedModel::new(),
        json!({"id": assets[1].id()}),
        |agent| agent.assets(store),
    )
    .await;
    assert_has(foreign.response(), "nothing in this conversation");
}

#[tokio::test]
async fn memory_behaves_as_a_store() {
    behaves_as_a_store(Arc::new(MemoryStore::default())).await;
}

#[tokio::test]
async fn a_folder_behaves_as_a_store_and_leaves_no_partial_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("my assets é");
    behaves_as_a_store(Arc::new(FolderStore::open(&path).unwrap())).await;
    assert_eq!(files_in(&path).len(), 1 + 3 + 9);
}

#[tokio::test]
#[ignore = "needs SeaweedFS"]
async fn s3_behaves_as_a_store() {
    let Seaweed { port, filer, .. } = &seaweed().await;
    let store = |secret| {
        S3Store::builder("assets")
            .prefix("team~a é/")
            .endpoint(format!("http://127.0.0.1:{port}"))
            .credentials("key", secret)
            .build()
            .unwrap()
    };
    behaves_as_a_store(Arc::new(store("secret"))).await;
    let asset = Asset::new("under its documented key");
    store("secret").put(&asset).await.unwrap();
    let key = format!(
        "http://127.0.0.1:{filer}/buckets/assets/team~a é/v1/{}",
        asset.id()
    );
    assert_eq!(
        reqwest::get(key).await.unwrap().text().await.unwrap(),
        "under its documented key"
    );
    assert_has(
        S3Store::builder("assets")
            .prefix("a//b")
            .build()
            .unwrap_err(),
        "prefix",
    );
    assert_has(
        store("wrong").put(&Asset::new("a")).await.unwrap_err(),
        "credentials",
    );
}

#[tokio::test]
async fn a_damaged_file_is_noticed() {
    let folder = tempfile::tempdir().unwrap();
    let (store, asset) = (
        FolderStore::open(folder.path()).unwrap(),
        Asset::new("text"),
    );
    std::fs::write(folder.path().join(asset.id().to_string()), "tex").unwrap();
    assert_eq!(
        store.get(asset.id()).await.unwrap_err().kind(),
        ErrorKind::Format
    );
    store.put(&asset).await.unwrap();
    assert_eq!(store.get(asset.id()).await.unwrap(), Some(asset));
}

#[tokio::test]
async fn an_id_is_never_a_path() {
    assert!(
        "+0000000000000000000000000000000"
            .parse::<AssetId>()
            .is_err()
    );
    assert_has(
        recall_after(
            ScriptedModel::new(),
            json!({"id": "../../notes.txt"}),
            |agent| agent,
        )
        .await
        .response(),
        "not an asset id",
    );
}

#[tokio::test]
async fn recalling_what_memory_has_let_go_says_so() {
    let small = MemoryStore::new(numbered(1).data().len() * 3);
    let script = thirteen_shots().call("shot", json!({"n": 14}));
    let recalled = recall_after(script, json!({"id": numbered(1).data().id()}), |agent| {
        agent.assets(small)
    })
    .await;
    assert_has(recalled.response(), "no longer kept");
}

#[tokio::test]
async fn a_store_that_fails_loses_nothing() {
    let recalled = recall_after(
        thirteen_shots(),
        json!({"id": numbered(1).data().id()}),
        |agent| agent.assets(MemoryStore::new(0)),
    )
    .await;
    assert_eq!(recalled.response().images(), [numbered(1)]);
}

#[tokio::test]
async fn a_region_is_of_the_upright_image_in_every_orientation() {
    use image::ImageEncoder;
    let stored = pixels(&noise(12, 7, 1));
    for code in 1..=8 {
        let mut exif = b"MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\0\0\0\0\0\0\0".to_vec();
        exif[19] = code;
        let mut file = Vec::new();
        let mut encoder = image::codecs::png::PngEncoder::new(&mut file);
        encoder.set_exif_metadata(exif).unwrap();
        encoder
            .write_image(&stored, 12, 7, image::ExtendedColorType::Rgb8)
            .unwrap();
        let photo = Image::from_bytes(file).unwrap();

        let region = json!({"x": 1, "y": 2, "width": 3, "height": 4});
        let recalled = recall_after(
            ScriptedModel::new().call("photo", json!({})),
            json!({"id": photo.data().id(), "region": region}),
            |agent| agent.tool(returning("photo", photo.clone())),
        )
        .await;
        let mut upright = image::DynamicImage::from(stored.clone());
        upright.apply_orientation(image::metadata::Orientation::from_exif(code).unwrap());
        assert_eq!(
            pixels(&recalled.response().images()[0]),
            upright.crop_imm(1, 2, 3, 4).into_rgb8(),
            "{code}"
        );
    }
}

#[tokio::test]
async fn a_region_comes_back_at_full_resolution_for_the_model_alone() {
    let wide = Image::from_bytes(encoded(halves(400, 200), ImageFormat::Png)).unwrap();
    let recall = async |x: u32| {
        let arguments =
            json!({"id": wide.data().id(), "region": {"x": x, "y": 0, "width": 90, "height": 30}});
        let limits = Limits::default().with_max_image_side(100);
        recall_after(
            ScriptedModel::new().call("wide", json!({})),
            arguments,
            |agent| agent.tool(returning("wide", wide.clone())).limits(limits),
        )
        .await
    };
    let clipped = recall(350).await;
    assert_eq!(
        pixels(&clipped.response().images()[0]),
        image::RgbImage::from_pixel(50, 30, Rgb(BLUE))
    );
    assert!(
        clipped
            .response()
            .parts()
            .iter()
            .all(|part| part.audience() == Audience::Model)
    );
    assert_has(
        recall(400).await.response(),
        "outside the image, which is 400x200",
    );
}

#[tokio::test]
async fn an_image_for_the_caller_cannot_be_recalled() {
    let private = returning("private", Part::new(numbered(1), Audience::Caller));
    let recalled = recall_after(
        ScriptedModel::new().call("private", json!({})),
        json!({"id": numbered(1).data().id()}),
        |agent| agent.tool(private),
    )
    .await;
    assert_has(recalled.response(), "nothing in this conversation");
}

#[tokio::test]
async fn cut_text_and_a_tools_own_asset_are_read_by_range() {
    let log = format!("{}needle{}", "a".repeat(150_000), "b".repeat(150_000));
    let arguments = json!({"id": Blob::from(log.as_str()).id(), "offset": 150_000, "length": 6});
    let script = || ScriptedModel::new().call("log", json!({}));
    let cut = recall_after(script(), arguments.clone(), |agent| {
        agent.tool(returning("log", &log))
    })
    .await;
    let storing = tool_fn(definition("log"), move |_, cx| {
        let log = log.clone();
        async move { cx.store(log).await.map(|id| format!("Stored as {id}.")) }
    });
    for recalled in [
        cut,
        recall_after(script(), arguments, |agent| agent.tool(storing)).await,
    ] {
        assert_eq!(
            recalled.response().text(),
            "Bytes 150000 to 150006 of 300006 (to read on, give offset 150006):\nneedle"
        );
    }
}

#[tokio::test]
async fn recall_can_be_switched_off_and_is_then_never_mentioned() {
    let model = thirteen_shots().say("Done.");
    Agent::builder(model.clone())
        .tool(camera())
        .recall(false)
        .build()
        .unwrap()
        .run("Go.")
        .await
        .unwrap();
    crate::support::assert_lacks(format!("{:?}", model.requests().pop()), "recall");
}

#[tokio::test]
async fn a_transcript_from_another_process_continues_with_its_images() {
    let folder = tempfile::tempdir().unwrap();
    succeed(example("long_run").arg("20").arg(folder.path())).await;
    let mut transcript = Transcript::load(folder.path().join("transcript.json")).unwrap();
    let id = transcript.files()[0].id();

    let model = ScriptedModel::new()
        .call("recall", json!({"id": id}))
        .say("Done.");
    let agent = Agent::builder(model.clone())
        .assets(FolderStore::open(folder.path().join("assets")).unwrap())
        .build()
        .unwrap();
    agent
        .run(Task::new("Show me the first again.").with_transcript(&mut transcript))
        .await
        .unwrap();
    assert_eq!(model.requests()[0].images().len(), 11);
    assert_eq!(model.requests()[1].images().last().unwrap().data().id(), id);
}

#[tokio::test]
#[ignore = "writes 400 MB, and reads its peak memory from Linux's /proc"]
async fn screenshots_do_not_stay_in_memory_over_two_thousand_turns() {
    let peaks = async |turns: &str| -> (u64, u64) {
        let folder = tempfile::tempdir().unwrap();
        let output = succeed(example("long_run").arg(turns).arg(folder.path())).await;
        serde_json::from_str(&output.stdout).unwrap()
    };
    let (short, long) = (peaks("200").await, peaks("2000").await);
    println!("peak heap and resident KiB: {short:?} over 200 turns, {long:?} over 2,000");
    // A turn keeps its notes, but not its 170 KB. Resident memory also has the allocator's holes, which vary from run to run.
    assert!((long.0 - short.0) / 1800 < 170 / 20);
}

#[tokio::test]
async fn a_click_in_a_recalled_region_lands_in_the_original_even_where_png_is_not_allowed() {
    let photo = Image::from_bytes(encoded(halves(400, 200), ImageFormat::Jpeg)).unwrap();
    let zoom =
        json!({"id": photo.data().id(), "region": {"x": 100, "y": 80, "width": 200, "height": 50}});
    let model = ScriptedModel::new()
        .call("photo", json!({}))
        .call("recall", zoom)
        .say("Done.");
    let policy = tool_sdk::ForwardPolicy::default().with_media_types(["image/jpeg"]);
    let agent = Agent::builder(model)
        .tool(returning("photo", photo.clone()))
        .policy(policy)
        .limits(Limits::default().with_max_image_side(160));
    let run = agent.build().unwrap().run("Go.").await.unwrap();
    let region = &run.model_deliveries()[1].sent()[0];
    assert_eq!(
        (region.original_id(), region.to_original(80.0, 20.0)),
        (photo.data().id(), (200.0, 105.0))
    );
}
