//! Files are saved as any program would save them.
#![cfg(unix)]

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use tool_sdk::{Asset, AssetStore, FolderStore, Report, Transcript};

use crate::support::conversation;
use crate::support::process::files_in;

fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

fn ordinary_mode() -> u32 {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("plain"), "").unwrap();
    mode(&folder.path().join("plain"))
}

#[tokio::test]
async fn a_new_file_has_ordinary_permissions_and_a_replaced_one_keeps_its_own() {
    let folder = tempfile::tempdir().unwrap();
    let (saved, page) = (
        folder.path().join("chat.json"),
        folder.path().join("run.html"),
    );
    let transcript = conversation(["Hello."]);
    for kept in [None, Some(0o664), Some(0o600)] {
        if let Some(mode) = kept {
            for path in [&saved, &page] {
                fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
            }
        }
        transcript.save(&saved).unwrap();
        Report::new(&transcript).save(&page).await.unwrap();
        assert_eq!(
            [mode(&saved), mode(&page)],
            [kept.unwrap_or(ordinary_mode()); 2]
        );
    }
}

#[test]
fn saving_follows_a_symlink_also_to_a_file_that_does_not_exist_yet() {
    let folder = tempfile::tempdir().unwrap();
    let link = folder.path().join("latest.json");
    fs::create_dir(folder.path().join("runs")).unwrap();
    symlink("runs/one.json", &link).unwrap();
    for transcript in [conversation(["First."]), conversation(["Second."])] {
        transcript.save(&link).unwrap();
        assert!(link.is_symlink());
        assert_eq!(
            Transcript::load(folder.path().join("runs/one.json")).unwrap(),
            transcript
        );
    }

    let circle = folder.path().join("circle.json");
    symlink(&circle, &circle).unwrap();
    conversation(["Third."]).save(&circle).unwrap_err();
}

#[test]
fn saving_to_a_pipe_writes_into_it() {
    let folder = tempfile::tempdir().unwrap();
    let pipe = folder.path().join("pipe");
    assert!(
        std::process::Command::new("mkfifo")
            .arg(&pipe)
            .status()
            .unwrap()
            .success()
    );
    let reading = std::thread::spawn({
        let pipe = pipe.clone();
        move || Transcript::load(pipe)
    });
    conversation(["Hello."]).save(&pipe).unwrap();
    assert!(!pipe.is_file());
    assert_eq!(reading.join().unwrap().unwrap(), conversation(["Hello."]));
}

#[tokio::test]
async fn other_users_can_read_an_asset_folder() {
    let folder = tempfile::tempdir().unwrap();
    let store = FolderStore::open(folder.path()).unwrap();
    store.put(&Asset::new("Hello.")).await.unwrap();
    let modes: Vec<u32> = files_in(folder.path())
        .iter()
        .map(|file| mode(file))
        .collect();
    assert_eq!(modes, [ordinary_mode(); 2]);
}

#[tokio::test]
async fn a_damaged_asset_is_mended_by_storing_it_again() {
    let folder = tempfile::tempdir().unwrap();
    let (store, asset) = (
        FolderStore::open(folder.path()).unwrap(),
        Asset::new("Hello."),
    );
    store.put(&asset).await.unwrap();
    fs::write(folder.path().join(asset.id().to_string()), "Iello.").unwrap();
    store.get(asset.id()).await.unwrap_err();
    store.put(&asset).await.unwrap();
    assert_eq!(store.get(asset.id()).await.unwrap(), Some(asset));
}

#[tokio::test]
async fn a_link_in_a_shared_asset_folder_cannot_redirect_a_write() {
    let (folder, other) = (
        tempfile::tempdir().unwrap(),
        tempfile::NamedTempFile::new().unwrap(),
    );
    let asset = Asset::new("Hello.");
    symlink(other.path(), folder.path().join(asset.id().to_string())).unwrap();
    FolderStore::open(folder.path())
        .unwrap()
        .put(&asset)
        .await
        .unwrap();
    assert_eq!(fs::read(other.path()).unwrap(), b"");
}

#[test]
fn a_transcript_opens_in_each_encoding_that_editors_save() {
    let transcript = conversation(["Grüße, 東京 🎉"]);
    let marked = format!("\u{feff}{}", serde_json::json!(transcript));
    let file = tempfile::NamedTempFile::new().unwrap();
    let utf16 = |order: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(order).collect();
    for bytes in [
        marked.clone().into_bytes(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ] {
        fs::write(file.path(), bytes).unwrap();
        assert_eq!(Transcript::load(file.path()).unwrap(), transcript);
    }
    fs::write(file.path(), b"{\"Gr\xFC\xDFe\"}").unwrap();
    crate::support::assert_has(
        Transcript::load(file.path()).unwrap_err(),
        "save it as UTF-8",
    );
}
