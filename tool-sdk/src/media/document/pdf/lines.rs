//! Joins glyphs into words and lines. Distances are in ems, which is the size of the font.

use std::collections::HashSet;

use hayro::kurbo::{Rect, Vec2};
use unicode_bidi::{BidiClass, BidiInfo, Level, bidi_class};
use unicode_normalization::UnicodeNormalization;

use super::glyphs::Glyph;

/// Wider than kerning, and narrower than the tightest space of justified text.
const WORD_GAP: f64 = 0.15;
/// A gap this wide lies between the cells of a table.
const CELL_GAP: f64 = 1.5;
/// A superscript is raised by less than this, and the next line is further down.
const LINE_SHIFT: f64 = 0.6;

pub(super) struct Line {
    pub text: String,
    /// On the upright page.
    pub bounds: Rect,
    pub direction: Vec2,
    pub is_right_to_left: bool,
}

/// The lines in the order that they were drawn in.
pub(super) fn assemble(mut glyphs: Vec<Glyph>) -> Vec<Line> {
    // Bold type and shadows are faked by drawing the same glyph again in about the same place.
    let mut drawn = HashSet::new();
    glyphs.retain(|glyph| {
        let cell = |at: f64| (at / glyph.size * 10.0).round() as i64;
        drawn.insert((
            cell(glyph.origin.x),
            cell(glyph.origin.y),
            glyph.text.clone(),
        ))
    });
    let is_same_line = |before: &Glyph, after: &Glyph| {
        let shift = before.direction.cross(after.origin - before.origin).abs();
        before.direction.dot(after.direction) > 0.95
            && shift < LINE_SHIFT * before.size.max(after.size)
    };
    glyphs.chunk_by_mut(is_same_line).filter_map(line).collect()
}

fn line(glyphs: &mut [Glyph]) -> Option<Line> {
    let direction = glyphs.first()?.direction;
    let start = |glyph: &Glyph| direction.dot(glyph.origin.to_vec2());
    let classes = || {
        glyphs
            .iter()
            .flat_map(|glyph| glyph.text.chars())
            .map(bidi_class)
    };
    let leftward = classes()
        .filter(|class| matches!(class, BidiClass::R | BidiClass::AL))
        .count();
    let is_right_to_left = leftward > classes().filter(|class| *class == BidiClass::L).count();
    if leftward > 0 {
        // Writers draw such text from either end, so only the places tell its order.
        glyphs.sort_by(|a, b| start(a).total_cmp(&start(b)));
    }

    let mut pieces: Vec<&str> = Vec::with_capacity(glyphs.len());
    let mut end: Option<f64> = None;
    for glyph in glyphs.iter() {
        let gap = end.map_or(0.0, |end| (start(glyph) - end) / glyph.size);
        if gap.abs() > CELL_GAP {
            pieces.push("\t");
        } else if gap > WORD_GAP {
            pieces.push(" ");
        }
        pieces.push(&glyph.text);
        // An accent is drawn back over its letter, and does not shorten the word.
        let own_end = start(glyph) + glyph.advance;
        end = Some(
            end.filter(|_| gap.abs() <= CELL_GAP)
                .map_or(own_end, |end| end.max(own_end)),
        );
    }
    if leftward > 0 {
        pieces = in_logical_order(&pieces, is_right_to_left);
    }
    let text = tidy(&pieces.concat());
    let bounds = glyphs
        .iter()
        .map(bounds)
        .reduce(|all, one| all.union(one))?;
    (!text.is_empty()).then_some(Line {
        text,
        bounds,
        direction,
        is_right_to_left,
    })
}

fn bounds(glyph: &Glyph) -> Rect {
    let up = Vec2::new(glyph.direction.y, -glyph.direction.x) * glyph.size * 0.7;
    Rect::from_points(
        glyph.origin,
        glyph.origin + glyph.direction * glyph.advance + up,
    )
}

/// Reordering for display undoes itself. A ligature's letters are in logical order already, so each piece moves whole.
fn in_logical_order<'a>(pieces: &[&'a str], is_right_to_left: bool) -> Vec<&'a str> {
    let first = |piece: &&str| {
        piece
            .chars()
            .next()
            .filter(|c| !c.is_whitespace() && !c.is_control())
            .unwrap_or(' ')
    };
    let firsts: String = pieces.iter().map(first).collect();
    let bidi = BidiInfo::new(
        &firsts,
        Some(if is_right_to_left {
            Level::rtl()
        } else {
            Level::ltr()
        }),
    );
    let levels: Vec<Level> = firsts
        .char_indices()
        .map(|(at, _)| bidi.levels[at])
        .collect();
    BidiInfo::reorder_visual(&levels)
        .into_iter()
        .map(|index| pieces[index])
        .collect()
}

/// Plain letters for ligatures and shaped forms, and one space or tab for each run of them.
fn tidy(text: &str) -> String {
    let mut letters = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\u{FB00}'..='\u{FDFF}' | '\u{FE70}'..='\u{FEFC}' => letters.extend(character.nfkc()),
            _ if character.is_control() && !character.is_whitespace() => {}
            _ => letters.push(character),
        }
    }
    let cells = letters
        .split('\t')
        .map(|cell| cell.split_whitespace().collect::<Vec<&str>>().join(" "));
    cells
        .filter(|cell| !cell.is_empty())
        .collect::<Vec<String>>()
        .join("\t")
}
