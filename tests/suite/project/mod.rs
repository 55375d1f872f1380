//! What holds for the library as a whole.

mod layout;
mod manual;
mod properties;
