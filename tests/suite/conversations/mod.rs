//! What the model is sent of a conversation, and the limits that are learned.

mod budget;
mod false_lessons;
mod learning;
mod limit_properties;
mod notes;
mod owner;
mod summaries;
mod view;
mod window;
