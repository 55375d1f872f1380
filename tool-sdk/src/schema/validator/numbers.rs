//! Compares and divides JSON numbers without rounding them.

use std::cmp::Ordering;

use serde_json::Number;

/// The number as an integer, if it is whole and fits. A float holds such a number exactly.
fn whole(number: &Number) -> Option<i128> {
    let float = || {
        number
            .as_f64()
            .filter(|float| float.fract() == 0.0 && float.abs() < 1e38)
    };
    number
        .as_i128()
        .or_else(|| float().map(|float| float as i128))
}

pub(super) fn canonical(number: &Number) -> Number {
    whole(number)
        .and_then(Number::from_i128)
        .unwrap_or_else(|| number.clone())
}

pub(super) fn compare(one: &Number, other: &Number) -> Ordering {
    match (whole(one), whole(other)) {
        (Some(one), Some(other)) => one.cmp(&other),
        // A fraction is too small, and any other float too large, for an integer's rounding to matter.
        _ => one
            .as_f64()
            .partial_cmp(&other.as_f64())
            .unwrap_or(Ordering::Equal),
    }
}

/// It divides the decimals that were written, since in binary 0.3 is no multiple of 0.1.
pub(super) fn is_multiple(number: &Number, step: &Number) -> bool {
    let (Some(number), Some(step)) = (Decimal::of(number), Decimal::of(step)) else {
        return false;
    };
    if number.digits == 0 {
        return true;
    }
    // Its last digit is not a zero, so it cannot be finer than the step.
    if number.exponent < step.exponent || step.digits == 0 {
        return false;
    }
    let mut remainder = number.digits % step.digits;
    for _ in step.exponent..number.exponent {
        remainder = remainder.saturating_mul(10) % step.digits;
    }
    remainder == 0
}

/// A magnitude, as `digits` times ten to the power of `exponent`. The digits do not end in a zero.
struct Decimal {
    digits: u128,
    exponent: i32,
}

impl Decimal {
    fn of(number: &Number) -> Option<Self> {
        let text = match number.as_i128() {
            Some(integer) => format!("{:e}", integer.unsigned_abs()),
            None => format!("{:e}", number.as_f64()?.abs()),
        };
        let (mantissa, exponent) = text.split_once('e')?;
        let digits = mantissa.replace('.', "");
        Some(Self {
            digits: digits.parse().ok()?,
            exponent: exponent.parse::<i32>().ok()? - (digits.len() as i32 - 1),
        })
    }
}
