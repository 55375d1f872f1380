//! One file for each API.

mod anthropic;
mod chat;
mod gemini;
mod openai;
mod responses;

use super::Api;

pub(super) static APIS: [&Api; 5] = [
    &anthropic::API,
    &responses::API,
    &chat::API,
    &gemini::API,
    &chat::OLLAMA,
];
