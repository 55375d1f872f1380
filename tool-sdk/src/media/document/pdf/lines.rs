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

pub(super) struct TextLine {
    /// In reading order.
    pub cells: Vec<Cell>,
    /// On the upright page.
    pub bounds: Rect,
    pub direction: Vec2,
    pub is_right_to_left: bool,
}

/// Words with no wide gap among them.
pub(super) struct Cell {
    pub text: String,
    pub bounds: Rect,
}

impl TextLine {
    pub(super) fn text(&self) -> String {
        let cells: Vec<&str> = self.cells.iter().map(|cell| cell.text.as_str()).collect();
        cells.join("\t")
    }
}

impl From<Cell> for TextLine {
    fn from(cell: Cell) -> Self {
        Self {
            bounds: cell.bounds,
            cells: vec![cell],
            direction: Vec2::new(1.0, 0.0),
            is_right_to_left: false,
        }
    }
}

/// The lines in the order that they were drawn in.
pub(super) fn assemble(mut glyphs: Vec<Glyph>) -> Vec<TextLine> {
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

fn line(glyphs: &mut [Glyph]) -> Option<TextLine> {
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

    let mut drafts: Vec<(Vec<&str>, Rect)> = Vec::new();
    let mut end = f64::NEG_INFINITY;
    for glyph in glyphs.iter() {
        let gap = (start(glyph) - end) / glyph.size;
        if gap.abs() > CELL_GAP {
            drafts.push((Vec::new(), bounds(glyph)));
            end = f64::NEG_INFINITY;
        }
        let (pieces, covered) = drafts.last_mut()?;
        if gap > WORD_GAP {
            pieces.push(" ");
        }
        pieces.push(&glyph.text);
        *covered = covered.union(bounds(glyph));
        // An accent is drawn back over its letter, and does not shorten the word.
        end = end.max(start(glyph) + glyph.advance);
    }
    let mut cells = Vec::with_capacity(drafts.len());
    for (mut pieces, bounds) in drafts {
        if leftward > 0 {
            pieces = in_logical_order(&pieces, is_right_to_left);
        }
        let text = tidy(&pieces.concat());
        if !text.is_empty() {
            cells.push(Cell { text, bounds });
        }
    }
    if is_right_to_left {
        cells.reverse();
    }
    let bounds = cells
        .iter()
        .map(|cell| cell.bounds)
        .reduce(|all, one| all.union(one))?;
    Some(TextLine {
        cells,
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
    let firsts: String = pieces
        .iter()
        .map(|piece| leading_character(piece))
        .collect();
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

/// The character that decides which way a piece runs. One glyph may stand for text in two scripts,
/// and is then the start of a word that runs to the right.
fn leading_character(piece: &str) -> char {
    let rightward = piece.chars().find(|c| bidi_class(*c) == BidiClass::L);
    let first = piece
        .chars()
        .next()
        .filter(|c| !c.is_whitespace() && !c.is_control());
    rightward.or(first).unwrap_or(' ')
}

/// Plain letters for ligatures and shaped forms, and one space for each run of them.
fn tidy(text: &str) -> String {
    let mut letters = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\u{FB00}'..='\u{FDFF}' | '\u{FE70}'..='\u{FEFC}' => letters.extend(character.nfkc()),
            _ if character.is_control() && !character.is_whitespace() => {}
            _ => letters.push(character),
        }
    }
    // TeX draws the stroke before the sign, where it would leave "not equal" reading as "equal".
    let letters = letters.replace("\u{338}=", "≠").replace("\u{338}∈", "∉");
    letters.split_whitespace().collect::<Vec<&str>>().join(" ")
}
