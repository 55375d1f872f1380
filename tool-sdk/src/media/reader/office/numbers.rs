//! A number as its cell shows it.

use std::panic::{AssertUnwindSafe, catch_unwind};

use ssfmt::{DateSystem, FormatOptions, NumberFormat};

/// It stands for the word `General` in a format. A column's width decides how many digits that shows, so the model gets all of them.
const DIGITS: char = '\u{FDD0}';
const SECONDS_IN_A_DAY: f64 = 86_400.0;

struct CellFormat {
    format: NumberFormat,
    counts_whole_seconds: bool,
}

/// The formats of one workbook, by the index of a cell's style.
pub(super) struct NumberStyles {
    formats: Vec<Option<CellFormat>>,
    options: FormatOptions,
}

impl NumberStyles {
    /// Each style is the id of its format, and the code that the workbook gives for that id.
    pub(super) fn new<'a>(
        styles: impl Iterator<Item = (u32, Option<&'a str>)>,
        counts_from_1904: bool,
    ) -> Self {
        let parse = |(id, own): (u32, Option<&str>)| {
            let code = own.or_else(|| built_in(id))?;
            if code.eq_ignore_ascii_case("general") || code == "@" {
                return None;
            }
            let code = code.replace("General", &format!("\"{DIGITS}\""));
            let format = catch_unwind(|| NumberFormat::parse(&code).ok()).ok()??;
            Some(CellFormat {
                counts_whole_seconds: format.is_date_format() && !code.contains(".0"),
                format,
            })
        };
        let date_system = if counts_from_1904 {
            DateSystem::Date1904
        } else {
            DateSystem::Date1900
        };
        Self {
            formats: styles.map(parse).collect(),
            options: FormatOptions {
                date_system,
                ..FormatOptions::default()
            },
        }
    }

    pub(super) fn show(&self, number: f64, style: usize) -> String {
        let Some(Some(CellFormat {
            format,
            counts_whole_seconds,
        })) = self.formats.get(style)
        else {
            return plain(number);
        };
        let rounded = if *counts_whole_seconds {
            (number.abs() * SECONDS_IN_A_DAY).round() / SECONDS_IN_A_DAY
        } else if number.fract() == 0.0 {
            number
        } else {
            // A spreadsheet rounds 1.005 up, though the nearest binary number is just below it.
            number * (1.0 + 2.0 * f64::EPSILON)
        };
        let shown = catch_unwind(AssertUnwindSafe(|| {
            format.try_format(rounded, &self.options).ok()
        }));
        let Some(shown) = shown
            .ok()
            .flatten()
            .filter(|shown| !shown.trim().is_empty())
        else {
            return plain(number);
        };
        // Some formats show the sign by colour alone.
        let lacks_sign =
            number < 0.0 && (*counts_whole_seconds || !shown.contains(['-', '−', '(']));
        let shown = format!("{}{}", if lacks_sign { "-" } else { "" }, shown.trim());
        if shown.contains(DIGITS) {
            shown.replace(DIGITS, &plain(number.abs()))
        } else {
            shown
        }
    }
}

/// The dates among these follow the reader's country, which we do not know, so they are written in the one order that cannot be mistaken.
fn built_in(id: u32) -> Option<&'static str> {
    match id {
        14 | 27..=31 | 34..=36 | 50..=58 => Some("yyyy-mm-dd"),
        22 => Some("yyyy-mm-dd h:mm"),
        32 | 33 => Some("h:mm:ss"),
        47 => Some("mm:ss.0"),
        5..=8 | 41..=44 => Some("#,##0.00"),
        _ => ssfmt::format_code_from_id(id),
    }
}

/// With the fifteen digits that a spreadsheet keeps.
fn plain(number: f64) -> String {
    let is_ordinary = (1e-9..1e21).contains(&number.abs());
    if number.fract() == 0.0 && number.abs() < 1e15 {
        return (number as i64).to_string();
    }
    let rounded: f64 = format!("{number:.14e}").parse().unwrap_or(number);
    if is_ordinary {
        rounded.to_string()
    } else {
        format!("{rounded:E}")
    }
}
