//! The values of `format` that are enforced.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

pub(in crate::schema) struct Format {
    pub name: &'static str,
    pub example: &'static str,
    pub holds: fn(&str) -> bool,
}

static FORMATS: [Format; 10] = [
    Format::new("date", "2026-01-31", is_date),
    Format::new("time", "08:30:00Z", is_time),
    Format::new("date-time", "2026-01-31T08:30:00Z", is_date_time),
    Format::new("email", "ada@example.com", is_email),
    Format::new("hostname", "example.com", is_hostname),
    Format::new("ip", "192.0.2.1", |text| text.parse::<IpAddr>().is_ok()),
    Format::new("ipv4", "192.0.2.1", |text| text.parse::<Ipv4Addr>().is_ok()),
    Format::new("ipv6", "2001:db8::1", |text| {
        text.parse::<Ipv6Addr>().is_ok()
    }),
    Format::new("uri", "https://example.com/a%20b", is_uri),
    Format::new("uuid", "123e4567-e89b-12d3-a456-426614174000", is_uuid),
];

impl Format {
    const fn new(name: &'static str, example: &'static str, holds: fn(&str) -> bool) -> Self {
        Self {
            name,
            example,
            holds,
        }
    }

    pub(super) fn named(name: &str) -> Option<&'static Self> {
        FORMATS.iter().find(|format| format.name == name)
    }
}

/// The numbers in `text`, if it is groups of digits of exactly these `lengths`.
fn numbers<const N: usize>(text: &str, separator: char, lengths: [usize; N]) -> Option<[u32; N]> {
    let mut groups = text.split(separator);
    let mut numbers = [0; N];
    for (number, length) in numbers.iter_mut().zip(lengths) {
        *number = groups
            .next()
            .filter(|group| group.len() == length && is_digits(group))?
            .parse()
            .ok()?;
    }
    groups.next().is_none().then_some(numbers)
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_date(text: &str) -> bool {
    let Some([year, month @ 1..=12, day]) = numbers(text, '-', [4, 2, 2]) else {
        return false;
    };
    let is_leap_year = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    let days = match month {
        2 => 28 + u32::from(is_leap_year),
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    };
    (1..=days).contains(&day)
}

fn is_time(text: &str) -> bool {
    let Some(at) = text.find(['Z', 'z', '+', '-']) else {
        return false;
    };
    let (clock, offset) = text.split_at(at);
    let (clock, fraction) = clock.split_once('.').unwrap_or((clock, "0"));
    let is_offset = match offset.strip_prefix(['+', '-']) {
        Some(offset) => matches!(numbers(offset, ':', [2, 2]), Some([..24, ..60])),
        None => offset.len() == 1,
    };
    // The second numbered 60 is a leap second.
    is_offset
        && is_digits(fraction)
        && matches!(numbers(clock, ':', [2, 2, 2]), Some([..24, ..60, ..=60]))
}

fn is_date_time(text: &str) -> bool {
    text.split_once(['T', 't'])
        .is_some_and(|(date, time)| is_date(date) && is_time(time))
}

fn is_hostname(text: &str) -> bool {
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && label.trim_matches('-') == label
            && label
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    text.len() <= 253 && text.split('.').all(is_label)
}

fn is_email(text: &str) -> bool {
    let Some((name, domain)) = text.rsplit_once('@') else {
        return false;
    };
    let is_atom = |atom: &str| {
        !atom.is_empty()
            && atom
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "!#$%&'*+-/=?^_`{|}~".contains(c))
    };
    let is_quoted = name.len() >= 2
        && name.starts_with('"')
        && name.ends_with('"')
        && !name.contains(char::is_control);
    let address = domain
        .strip_prefix('[')
        .and_then(|rest| rest.strip_suffix(']'));
    let is_address = address.is_some_and(|address| {
        address
            .trim_start_matches("IPv6:")
            .parse::<IpAddr>()
            .is_ok()
    });
    (is_quoted || name.split('.').all(is_atom)) && (is_address || is_hostname(domain))
}

fn is_uri(text: &str) -> bool {
    let Some((scheme, rest)) = text.split_once(':') else {
        return false;
    };
    let starts_with_code = |after: &str| after.get(..2).is_some_and(is_hex);
    scheme.starts_with(|c: char| c.is_ascii_alphabetic())
        && scheme
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
        && rest
            .chars()
            .all(|c| c.is_ascii_graphic() && !"\"<>\\^`{|}".contains(c))
        && rest.split('%').skip(1).all(starts_with_code)
}

fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12]) && text.split('-').all(is_hex)
}

fn is_hex(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
