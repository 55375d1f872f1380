//! A box that the compiler does not look into.
//!
//! Whenever a future is boxed, also each `#[tool]` in a user's crate, the compiler proves anew that every type that it can
//! reach is `Send`. It cannot keep what it has proved of types that contain themselves, so it takes seconds over ours.
//! A trait object states the bound, and ends the search.

#[cfg(feature = "runtime")]
mod owned;

use std::borrow::Borrow;
use std::ops::Deref;
use std::sync::Arc;

#[cfg(feature = "runtime")]
pub(crate) use owned::Opaque;

/// The box of a value that clones share.
pub(crate) struct Shared<T>(Arc<dyn Borrow<T> + Send + Sync>);

impl<T: Send + Sync + 'static> Shared<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(Arc::new(value))
    }
}

impl<T> Deref for Shared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        (*self.0).borrow()
    }
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Default + Send + Sync + 'static> Default for Shared<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}
