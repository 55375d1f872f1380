//! The labels that Word puts before numbered paragraphs, such as "4.2" or "(b)". The file holds only the rules for them.

use std::collections::{HashMap, HashSet};

use office_oxide::docx::{NumberFormat, NumberingDefinitions};

use crate::text::shortened;

const LEVELS: u8 = 9;
/// Past this, letters and Roman numerals grow too long to be of use.
const LARGEST_IN_LETTERS: u32 = 3_999;

#[derive(Default)]
pub(super) struct Counters {
    /// The last number at each level. Lists with one definition count on from each other.
    by_definition: HashMap<u32, [Option<u32>; LEVELS as usize]>,
    /// The lists and levels that have had their own start.
    started: HashSet<(u32, u8)>,
}

impl Counters {
    /// Counts a paragraph at this `level` of a `list`, and gives its label.
    pub(super) fn next(
        &mut self,
        rules: &NumberingDefinitions,
        list: u32,
        level: u8,
    ) -> Option<String> {
        let (instance, rule) = (
            rules.instances.get(&list)?,
            rules.resolve_level(list, level)?,
        );
        let start_at = |level: u8| rules.resolve_start(list, level).unwrap_or(1);
        let counts = self
            .by_definition
            .entry(instance.abstract_num_id)
            .or_default();
        let (count, deeper) = counts.get_mut(usize::from(level)..)?.split_first_mut()?;
        let restarts =
            instance.start_overrides.contains_key(&level) && self.started.insert((list, level));
        *count = Some(
            count
                .filter(|_| !restarts)
                .map_or(start_at(level), |last| last.saturating_add(1)),
        );
        deeper.fill(None);
        if rule.format == NumberFormat::Bullet {
            return Some("-".to_owned());
        }

        let mut label = shortened(&rule.level_text, 100);
        for above in 0..=level {
            let number = *counts[usize::from(above)].get_or_insert(start_at(above));
            let format = rules.resolve_level(list, above).map(|rule| &rule.format);
            label = label.replace(&format!("%{}", above + 1), &spelled(number, format));
        }
        Some(label).filter(|label| !label.is_empty())
    }
}

fn spelled(number: u32, format: Option<&NumberFormat>) -> String {
    let letters = || {
        char::from(b'a' + ((number - 1) % 26) as u8)
            .to_string()
            .repeat(number.div_ceil(26) as usize)
    };
    match format.filter(|_| (1..=LARGEST_IN_LETTERS).contains(&number)) {
        Some(NumberFormat::LowerLetter) => letters(),
        Some(NumberFormat::UpperLetter) => letters().to_uppercase(),
        Some(NumberFormat::LowerRoman) => roman(number),
        Some(NumberFormat::UpperRoman) => roman(number).to_uppercase(),
        Some(NumberFormat::None) => String::new(),
        Some(NumberFormat::Other(name)) if name == "decimalZero" => format!("{number:02}"),
        _ => number.to_string(),
    }
}

fn roman(mut number: u32) -> String {
    let values = [1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1];
    let mut numeral = String::new();
    for (value, letters) in values
        .into_iter()
        .zip("m cm d cd c xc l xl x ix v iv i".split(' '))
    {
        numeral += &letters.repeat((number / value) as usize);
        number %= value;
    }
    numeral
}
