//! The top level of a message that cannot be read whole, which says what it is and whose.

use serde_json::Value;

const MOST_BYTES: usize = 4096;

/// Takes a message in pieces, and keeps only its outer fields. Each nested value becomes `null`.
#[derive(Default)]
pub(super) struct Outline {
    kept: Vec<u8>,
    /// How much of `kept` is whole fields.
    whole: usize,
    level: usize,
    place: ScanState,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum ScanState {
    #[default]
    BeforeMessage,
    BetweenStrings,
    InString,
    AfterBackslash,
    AfterMessage,
}

impl Outline {
    pub(super) fn of(message: &[u8]) -> Value {
        let mut outline = Self::default();
        outline.push(message);
        outline.finish()
    }

    pub(super) fn push(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            let was_outer = self.level == 1;
            match (self.place, byte) {
                (ScanState::BeforeMessage, b'{') => {
                    (self.place, self.level) = (ScanState::BetweenStrings, 1);
                    self.keep(b"{");
                }
                (ScanState::BeforeMessage | ScanState::AfterMessage, _) => {}
                (ScanState::InString, b'\\') => self.place = ScanState::AfterBackslash,
                (ScanState::InString, b'"') => self.place = ScanState::BetweenStrings,
                (ScanState::AfterBackslash, _) | (ScanState::BetweenStrings, b'"') => {
                    self.place = ScanState::InString
                }
                (ScanState::BetweenStrings, b'{' | b'[') => self.open(),
                (ScanState::BetweenStrings, b'}' | b']') => self.close(),
                (ScanState::BetweenStrings, b',') if was_outer => self.end_field(),
                (ScanState::BetweenStrings | ScanState::InString, _) => {}
            }
            if was_outer && self.level == 1 {
                self.keep(&[byte]);
            }
        }
    }

    /// `null` if not even the top level is JSON.
    pub(super) fn finish(mut self) -> Value {
        self.kept.truncate(self.whole);
        self.kept.push(b'}');
        serde_json::from_slice(&self.kept).unwrap_or_default()
    }

    fn open(&mut self) {
        if self.level == 1 {
            self.keep(b"null");
            self.end_field();
        }
        self.level += 1;
    }

    fn close(&mut self) {
        self.level -= 1;
        if self.level == 0 {
            self.end_field();
            self.place = ScanState::AfterMessage;
        }
    }

    fn end_field(&mut self) {
        if self.kept.len() < MOST_BYTES {
            self.whole = self.kept.len();
        }
    }

    fn keep(&mut self, bytes: &[u8]) {
        if self.kept.len() < MOST_BYTES {
            self.kept.extend(bytes);
        }
    }
}
