//! One file for each API.

mod anthropic;
mod chat;
mod chat_reply;
mod gemini;
mod ollama;
mod openai;
mod responses;

pub(super) use {
    anthropic::API as ANTHROPIC, chat::API as CHAT, gemini::API as GEMINI, ollama::API as OLLAMA,
    responses::API as RESPONSES,
};
