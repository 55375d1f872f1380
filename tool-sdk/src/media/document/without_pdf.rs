//! Without the feature `pdf`, a PDF cannot even be checked, so no model gets it.

use std::sync::Arc;

use super::{Bounds, Delivered, Order, Wanted};
use crate::content::{Blob, Reading, Unusable};

fn missing_feature() -> Unusable {
    Unusable::Lasting("a PDF is read only with tool-sdk's `pdf` feature; turn it on".to_owned())
}

pub(super) async fn read(_: Blob, _: Wanted, _: Bounds) -> Result<Arc<Reading>, Unusable> {
    Err(missing_feature())
}

pub(super) async fn draw(
    _: Blob,
    orders: Vec<Order>,
    _: Bounds,
) -> Vec<Result<Delivered, Unusable>> {
    vec![Err(missing_feature()); orders.len()]
}
