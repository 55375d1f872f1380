//! For a host that keeps conversations: what is known of their files, and where those are.
//!
//! Start at [`Transcript::files`](crate::Transcript::files) or [`AssetStore`](crate::AssetStore).

#[cfg(feature = "s3")]
pub use crate::assets::S3StoreBuilder;
pub use crate::content::{FileInfo, StoredFile};
