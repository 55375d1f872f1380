//! What media become for a model. Each kind has a folder.

pub(crate) mod image;
