//! The numbers in a refusal, and which of them is the limit.

/// Of these words, the nearest before a number says whether it is the limit.
const BEFORE_A_LIMIT: &[&str] = &[
    "most", "up", "maximum", "max", "limit", "limited", "exceed", "exceeds", "exceeded", "than",
    "only", "allowed",
];
const BEFORE_AN_AMOUNT: &[&str] = &[
    "requested",
    "got",
    "given",
    "received",
    "has",
    "have",
    "contains",
    "resulted",
    "count",
    "found",
    "sent",
];
const WORDS_LOOKED_BACK: usize = 10;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Unit {
    Bytes,
    Pixels,
    /// Tokens, images, or whatever else the message is about.
    Unnamed,
}

/// How clearly the message calls a number the limit.
#[derive(Clone, Copy, PartialEq)]
enum Cue {
    /// It follows `>` or `<=`.
    Sign,
    Word,
    None,
}

struct Figure {
    value: usize,
    unit: Unit,
    cue: Cue,
}

pub(super) struct Figures(Vec<Figure>);

impl Figures {
    pub(super) fn of(message: &str) -> Self {
        let message = message.to_lowercase();
        let words: Vec<&str> = message
            .split(|c: char| c.is_whitespace() || matches!(c, '(' | ')' | ':' | '"' | '\'' | '`'))
            .map(|word| word.trim_end_matches(['.', ',', ';']))
            .filter(|word| !word.is_empty())
            .collect();
        let mut figures = Vec::new();
        let mut clause_start = 0;
        for (index, word) in words.iter().enumerate() {
            let next = words.get(index + 1).copied().unwrap_or_default();
            let Some((value, unit)) = number(word, next) else {
                continue;
            };
            figures.push(Figure {
                value,
                unit,
                cue: cue(&words[clause_start..index], next),
            });
            clause_start = index + 1;
        }
        Self(figures)
    }

    /// The limit that the message names in one of `units`, if it is at least `smallest`.
    pub(super) fn limit(&self, units: &[Unit], smallest: usize) -> Option<usize> {
        let with_cue = |cue: Cue| {
            self.0.iter().find(|figure| {
                figure.cue == cue && figure.value >= smallest && units.contains(&figure.unit)
            })
        };
        with_cue(Cue::Sign)
            .or_else(|| with_cue(Cue::Word))
            .map(|figure| figure.value)
    }

    pub(super) fn largest(&self) -> Option<usize> {
        self.0.iter().map(|figure| figure.value).max()
    }

    pub(super) fn have_units(&self) -> bool {
        self.0.iter().any(|figure| figure.unit != Unit::Unnamed)
    }
}

/// Reads such words as `4`, `32,768`, `128k`, `3.75MB` and `8000x8000`. The unit may be the `next` word.
fn number(word: &str, next: &str) -> Option<(usize, Unit)> {
    let end = word
        .find(|c: char| !c.is_ascii_digit() && !matches!(c, ',' | '.'))
        .unwrap_or(word.len());
    let (digits, suffix) = word.split_at(end);
    let value: f64 = digits.replace(',', "").parse().ok()?;
    let (factor, unit) = match if suffix.is_empty() { next } else { suffix } {
        "bytes" => (1.0, Unit::Bytes),
        "kb" | "kib" => (1e3, Unit::Bytes),
        "mb" | "mib" => (1e6, Unit::Bytes),
        "px" | "pixels" => (1.0, Unit::Pixels),
        "k" => (1e3, Unit::Unnamed),
        _ if suffix.starts_with('x') => (1.0, Unit::Pixels),
        _ if suffix.is_empty() => (1.0, Unit::Unnamed),
        _ => return None,
    };
    Some(((value * factor) as usize, unit))
}

fn cue(before: &[&str], next: &str) -> Cue {
    if let [.., ">" | "<="] = before {
        return Cue::Sign;
    }
    for word in before.iter().rev().take(WORDS_LOOKED_BACK) {
        if BEFORE_A_LIMIT.contains(word) {
            return Cue::Word;
        }
        if BEFORE_AN_AMOUNT.contains(word) {
            break;
        }
    }
    if matches!(next, "maximum" | "max" | "allowed") {
        Cue::Word
    } else {
        Cue::None
    }
}
