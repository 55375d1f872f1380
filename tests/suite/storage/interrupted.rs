//! A save that cannot be finished leaves nothing behind. A limit on the size of files stands for a full disk.

use std::path::Path;

use tool_sdk::{Asset, AssetStore, FolderStore};

use crate::support::conversation;
use crate::support::pictures::noise;
use crate::support::process::{again_after, files_in, run};

const SMALL_DISK: &str = "ulimit -c 0; ulimit -f 16";

/// Whether a picture of 120 KB could be saved in `folder`, in the way of this name.
async fn is_saved(way: &str, folder: &Path) -> bool {
    let picture = noise(200, 200, 1);
    match way {
        "file" => picture.save_in(folder, "picture").is_ok(),
        "transcript" => conversation([picture])
            .save(folder.join("chat.json"))
            .is_ok(),
        _ => FolderStore::open(folder)
            .unwrap()
            .put(&Asset::new(picture.data().clone()))
            .await
            .is_ok(),
    }
}

/// A store's mark of its format is not counted.
fn count_files(folder: &Path) -> usize {
    files_in(folder)
        .iter()
        .filter(|path| !path.ends_with("tool-sdk-assets.version"))
        .count()
}

/// Saves in each way, in a process that has run `script` and is to end with `code`.
async fn assert_nothing_is_left(script: &str, code: Option<i32>) {
    if let (Ok(way), Ok(folder)) = (std::env::var("WAY"), std::env::var("FOLDER")) {
        return assert!(!is_saved(&way, Path::new(&folder)).await);
    }
    for way in ["file", "transcript", "store"] {
        let folder = tempfile::tempdir().unwrap();
        let output = run(again_after(script)
            .env("WAY", way)
            .env("FOLDER", folder.path()))
        .await;
        assert_eq!(
            (output.code, count_files(folder.path())),
            (code, 0),
            "{way}"
        );
        assert!(is_saved(way, folder.path()).await);
    }
}

#[tokio::test]
async fn a_full_disk_is_an_error_and_leaves_no_cut_off_file() {
    assert_nothing_is_left(&format!("trap '' XFSZ; {SMALL_DISK}"), Some(0)).await;
}

#[tokio::test]
async fn a_kill_in_the_middle_of_a_save_leaves_no_file() {
    // Unless it is ignored, the signal for a file that grows too large kills the process at that very write.
    assert_nothing_is_left(SMALL_DISK, None).await;
}
