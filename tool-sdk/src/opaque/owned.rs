//! The box of a value with one owner.

use std::borrow::BorrowMut;
use std::ops::{Deref, DerefMut};
use std::panic::{RefUnwindSafe, UnwindSafe};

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
