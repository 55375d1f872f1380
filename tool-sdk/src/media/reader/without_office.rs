//! Without the feature `office`, these formats are only named, or shown as the text that they are.

use std::sync::Arc;

use super::{Extract, Format};
use crate::content::{AssetId, File, Unusable};
use crate::media::document::Bounds;
use crate::sync::blocking;

const MISSING_FEATURE: &str = "it is read only with tool-sdk's `office` feature, which is off";

pub(super) async fn read(file: File, format: Format, _: Bounds) -> Result<Arc<Extract>, Unusable> {
    if format != Format::Mail {
        return Err(MISSING_FEATURE.to_owned().into());
    }
    let mut source = blocking(move || Extract::of_text_file(&file)).await;
    source
        .remarks
        .push(format!("This is an e-mail's source, as {MISSING_FEATURE}."));
    Ok(source.into())
}

pub(super) async fn readable_text(
    _: AssetId,
    _: Arc<Extract>,
    _: Bounds,
) -> Result<String, Unusable> {
    Err(MISSING_FEATURE.to_owned().into())
}
