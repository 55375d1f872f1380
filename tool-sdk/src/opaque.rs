//! A box that the compiler does not look into.
//!
//! Whenever a future is boxed, also each `#[tool]` in a user's crate, the compiler proves anew that every type that it can
//! reach is `Send`. It cannot keep what it has proved of types that contain themselves, so it takes seconds over ours.
//! A trait object states the bound, and ends the search.

use std::borrow::{Borrow, BorrowMut};
use std::ops::{Deref, DerefMut};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

pub(crate) struct Opaque<T>(Box<dyn BorrowMut<T> + Send + Sync>);

impl<T: Send + Sync + 'static> From<T> for Opaque<T> {
    fn from(value: T) -> Self {
        Self(Box::new(value))
    }
}

impl<T: UnwindSafe> UnwindSafe for Opaque<T> {}
impl<T: RefUnwindSafe> RefUnwindSafe for Opaque<T> {}

impl<T> Deref for Opaque<T> {
    type Target = T;

    fn deref(&self) -> &T {
        (*self.0).borrow()
    }
}

impl<T> DerefMut for Opaque<T> {
    fn deref_mut(&mut self) -> &mut T {
        (*self.0).borrow_mut()
    }
}

impl<T: Clone + Send + Sync + 'static> Clone for Opaque<T> {
    fn clone(&self) -> Self {
        T::clone(self).into()
    }
}

/// The same for a value that clones share.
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
