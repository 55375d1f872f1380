//! Token counts.

use std::iter::Sum;
use std::ops::{Add, AddAssign};

use serde::{Deserialize, Serialize};

/// Token counts. A count that the provider does not report is 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    input_tokens: u64,
    output_tokens: u64,
    cached_input_tokens: u64,
    cache_write_tokens: u64,
    reasoning_tokens: u64,
}

impl Usage {
    /// Counts of tokens read and written.
    pub fn new(input_tokens: u64, output_tokens: u64) -> Self {
        Self {
            input_tokens,
            output_tokens,
            ..Self::default()
        }
    }

    /// Sets how many of the input tokens came from the provider's cache.
    #[must_use]
    pub fn with_cached_input_tokens(self, cached_input_tokens: u64) -> Self {
        Self {
            cached_input_tokens,
            ..self
        }
    }

    /// Sets how many of the input tokens were written to the provider's cache.
    #[must_use]
    pub fn with_cache_write_tokens(self, cache_write_tokens: u64) -> Self {
        Self {
            cache_write_tokens,
            ..self
        }
    }

    /// Sets how many of the output tokens were reasoning.
    #[must_use]
    pub fn with_reasoning_tokens(self, reasoning_tokens: u64) -> Self {
        Self {
            reasoning_tokens,
            ..self
        }
    }

    /// All tokens read, cached or not.
    pub fn input_tokens(&self) -> u64 {
        self.input_tokens
    }

    /// All tokens written, reasoning included.
    pub fn output_tokens(&self) -> u64 {
        self.output_tokens
    }

    /// All tokens read and written.
    pub fn total_tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }

    /// The input tokens that came from the provider's cache.
    pub fn cached_input_tokens(&self) -> u64 {
        self.cached_input_tokens
    }

    /// The input tokens that were written to the provider's cache, which some providers charge more for.
    pub fn cache_write_tokens(&self) -> u64 {
        self.cache_write_tokens
    }

    /// The output tokens that were reasoning.
    pub fn reasoning_tokens(&self) -> u64 {
        self.reasoning_tokens
    }
}

impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            input_tokens: self.input_tokens.saturating_add(other.input_tokens),
            output_tokens: self.output_tokens.saturating_add(other.output_tokens),
            cached_input_tokens: self
                .cached_input_tokens
                .saturating_add(other.cached_input_tokens),
            cache_write_tokens: self
                .cache_write_tokens
                .saturating_add(other.cache_write_tokens),
            reasoning_tokens: self.reasoning_tokens.saturating_add(other.reasoning_tokens),
        }
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), Add::add)
    }
}
