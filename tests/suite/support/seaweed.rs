//! A real S3 server on loopback.

use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::json;

use super::process::free_port;

/// It has the bucket `assets`, which the key `key` and the secret `secret` open.
pub struct Seaweed {
    pub port: u16,
    pub filer: u16,
    _server: tokio::process::Child,
    _folder: tempfile::TempDir,
}

/// Another test may take one of its eight ports before it has bound them, so it gets a few tries.
pub async fn seaweed() -> Seaweed {
    for _ in 0..3 {
        if let Some(running) = start().await {
            return running;
        }
    }
    panic!("SeaweedFS does not start");
}

async fn start() -> Option<Seaweed> {
    let (folder, port) = (tempfile::tempdir().unwrap(), free_port());
    let identity = json!({"identities": [{"name": "test", "credentials": [{"accessKey": "key", "secretKey": "secret"}], "actions": ["Admin", "Read", "Write"]}]});
    std::fs::write(folder.path().join("s3.json"), identity.to_string()).unwrap();
    let mut weed = tokio::process::Command::new("weed");
    weed.args([
        "server",
        "-s3",
        "-ip=127.0.0.1",
        "-ip.bind=127.0.0.1",
        "-dir=.",
        "-s3.config=s3.json",
        "-s3.port.iceberg=0",
        "-master.telemetry=false",
    ]);
    weed.args([
        "-master.volumeSizeLimitMB=16",
        "-volume.max=20",
        &format!("-s3.port={port}"),
    ]);
    let filer = free_port();
    weed.arg(format!("-filer.port={filer}"));
    weed.args(
        [
            "master.port",
            "master.port.grpc",
            "volume.port",
            "volume.port.grpc",
            "filer.port.grpc",
            "s3.port.grpc",
        ]
        .map(|flag| format!("-{flag}={}", free_port())),
    );
    let mut server = weed
        .current_dir(&folder)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let deadline = Instant::now() + Duration::from_secs(90);
    while std::net::TcpStream::connect(("127.0.0.1", port)).is_err() {
        if server.try_wait().unwrap().is_some() || Instant::now() > deadline {
            return None;
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    // A bucket is a folder of the filer's.
    reqwest::Client::new()
        .post(format!("http://127.0.0.1:{filer}/buckets/assets/"))
        .send()
        .await
        .unwrap()
        .error_for_status()
        .unwrap();

    Some(Seaweed {
        port,
        filer,
        _server: server,
        _folder: folder,
    })
}
