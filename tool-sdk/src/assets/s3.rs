//! A store in an S3 bucket.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey, AwsCredential};
use object_store::path::Path;
use object_store::{ClientConfigKey, ObjectStoreExt, RetryConfig, StaticCredentialProvider};

use super::{Asset, AssetStore, Retention};
use crate::content::AssetId;
use crate::error::{Error, ErrorKind};
use crate::sync::blocking;
use crate::text::excerpt;

/// `Limits::store_timeout` says how long a run waits. The client's own 30 seconds would cut a large file short.
const LONGEST_TRANSFER: &str = "1h";

/// Keeps each asset as the object `PREFIX/v1/ID` in S3 or a compatible server.
pub struct S3Store {
    client: AmazonS3,
    prefix: Path,
}

/// Sets up an [`S3Store`]. What is not set here comes from the usual `AWS_*` variables.
///
/// `AWS_PROFILE` and `~/.aws` are not read: without keys it asks the container's or the instance's
/// metadata service. An `http://` endpoint from the environment also needs `AWS_ALLOW_HTTP=true`.
/// A write that fails is logged as a warning, and the file stays in the transcript.
#[must_use]
pub struct S3StoreBuilder {
    client: AmazonS3Builder,
    prefix: String,
}

impl S3Store {
    /// Starts a store in `bucket`, which must exist.
    pub fn builder(bucket: impl Into<String>) -> S3StoreBuilder {
        // A run waits for the store, so a dead one has to fail soon.
        let retry = RetryConfig {
            max_retries: 3,
            retry_timeout: Duration::from_secs(20),
            ..RetryConfig::default()
        };
        let mut client = AmazonS3Builder::from_env()
            .with_bucket_name(bucket)
            .with_retry(retry);
        if std::env::var_os("AWS_TIMEOUT").is_none() {
            let timeout = AmazonS3ConfigKey::Client(ClientConfigKey::Timeout);
            client = client.with_config(timeout, LONGEST_TRANSFER);
        }
        S3StoreBuilder {
            client,
            prefix: String::new(),
        }
    }

    fn path(&self, id: AssetId) -> Path {
        self.prefix.clone().join("v1").join(id.to_string())
    }
}

impl S3StoreBuilder {
    /// Puts the objects under this key prefix.
    pub fn prefix(self, prefix: impl Into<String>) -> Self {
        Self {
            prefix: prefix.into(),
            ..self
        }
    }

    /// Uses a compatible server at this URL.
    pub fn endpoint(self, url: impl Into<String>) -> Self {
        let url: String = url.into();
        Self {
            client: self
                .client
                .with_allow_http(url.starts_with("http://"))
                // This one wins over `with_endpoint`, and the environment may have set it.
                .with_config(AmazonS3ConfigKey::S3Endpoint, url),
            ..self
        }
    }

    /// Sets the region.
    pub fn region(self, region: impl Into<String>) -> Self {
        Self {
            client: self.client.with_region(region),
            ..self
        }
    }

    /// Sets the access key.
    pub fn credentials(self, key_id: impl Into<String>, secret: impl Into<String>) -> Self {
        // As a whole, or a session token from the environment would go with this key.
        let credential = AwsCredential {
            key_id: key_id.into(),
            secret_key: secret.into(),
            token: None,
        };
        Self {
            client: self
                .client
                .with_credentials(Arc::new(StaticCredentialProvider::new(credential))),
            ..self
        }
    }

    /// Finishes the store, without contacting the server.
    pub fn build(self) -> Result<S3Store, Error> {
        let client = self
            .client
            .build()
            .map_err(|error| Error::config(format!("cannot set up the S3 store: {error}")))?;
        // `Path::from` would percent-encode it, and the keys would not be the documented ones.
        let prefix = Path::parse(&self.prefix).map_err(|error| {
            Error::config(format!(
                "cannot use the S3 prefix: {error}; give one such as `team/assets`"
            ))
        })?;
        Ok(S3Store { client, prefix })
    }
}

#[async_trait]
impl AssetStore for S3Store {
    fn retention(&self) -> Retention {
        Retention::Durable
    }

    async fn put(&self, asset: &Asset) -> Result<(), Error> {
        self.client
            .put(
                &self.path(asset.id()),
                Bytes::from_owner(asset.data().clone()).into(),
            )
            .await
            .map(drop)
            .map_err(|error| failed("write", &error))
    }

    async fn get(&self, id: AssetId) -> Result<Option<Asset>, Error> {
        let object = match self.client.get(&self.path(id)).await {
            Err(error @ object_store::Error::NotFound { .. })
                if !error.to_string().contains("NoSuchBucket") =>
            {
                return Ok(None);
            }
            Err(error @ object_store::Error::PermissionDenied { .. }) => return Err(failed(
                "read", &error,
            )
            .with_remark(
                "Without `s3:ListBucket`, S3 also answers this way for an asset that is missing.",
            )),
            other => other.map_err(|error| failed("read", &error))?,
        };
        let bytes = object
            .bytes()
            .await
            .map_err(|error| failed("read", &error))?;
        blocking(move || Asset::verified(id, bytes.into()).map(Some)).await
    }

    async fn delete(&self, id: AssetId) -> Result<(), Error> {
        // S3 answers the same whether or not it had the object.
        let deleted = self.client.delete(&self.path(id)).await;
        deleted.map_err(|error| failed("delete", &error))
    }
}

fn failed(action: &str, error: &object_store::Error) -> Error {
    let cause = excerpt(&error.to_string(), 600);
    Error::new(
        ErrorKind::Io,
        format!(
            "the S3 store cannot {action} an asset; check the bucket, endpoint and credentials: {cause}"
        ),
    )
}

impl fmt::Debug for S3Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "S3Store({}, {})", self.client, self.prefix)
    }
}

impl fmt::Debug for S3StoreBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("S3StoreBuilder")
            .field("prefix", &self.prefix)
            .finish_non_exhaustive()
    }
}
