//! Puts lines in reading order.
//!
//! Most writers draw a page in that order, and no rule tells two columns of prose from a table. So
//! lines that follow each other stay together as a block, and only whole blocks are moved.

use hayro::kurbo::Rect;

use super::lines::{Cell, TextLine};

/// Comparing blocks takes the square of their number, and a page with more is a drawing.
const MOST_BLOCKS: usize = 200;
/// In heights of a line. A wider gap starts a new block.
const BLOCK_GAP: f64 = 4.0;

/// Looking for text in the gaps of a block takes the square of the number of lines.
const MOST_LINES: usize = 2000;

struct TextBlock {
    lines: Vec<TextLine>,
    bounds: Rect,
}

pub(super) fn arrange(lines: Vec<TextLine>) -> Vec<TextLine> {
    let is_level = |line: &&TextLine| line.direction.x > 0.95;
    // Where most text runs another way, "above" says nothing about its order.
    if lines.iter().filter(is_level).count() * 2 < lines.len() {
        return lines;
    }
    let is_right_to_left =
        lines.iter().filter(|line| line.is_right_to_left).count() * 2 > lines.len();
    let mut blocks = blocks(lines);
    let mut ordered = Vec::new();
    if blocks.len() > MOST_BLOCKS {
        return blocks.into_iter().flat_map(|block| block.lines).collect();
    }
    while !blocks.is_empty() {
        let is_ready = |block: &TextBlock| {
            !blocks
                .iter()
                .any(|other| precedes(other.bounds, block.bounds, is_right_to_left))
        };
        let next = blocks.iter().position(is_ready).unwrap_or(0);
        ordered.extend(blocks.remove(next).lines);
    }
    ordered
}

fn blocks(lines: Vec<TextLine>) -> Vec<TextBlock> {
    let places: Vec<Rect> = lines
        .iter()
        .take(MOST_LINES)
        .map(|line| line.bounds)
        .collect();
    let mut blocks: Vec<TextBlock> = Vec::new();
    for (index, line) in lines.into_iter().enumerate() {
        let continues = |block: &&mut TextBlock| {
            let last = block.lines.last().map_or(block.bounds, |last| last.bounds);
            let height = last.height().max(line.bounds.height());
            // A form's labels are often drawn after the headings that they stand between.
            let is_between = |other: &Rect| is_above(last, *other) && is_above(*other, line.bounds);
            let is_parted = index < MOST_LINES && places.iter().any(is_between);
            (-height..BLOCK_GAP * height).contains(&(line.bounds.y0 - last.y1)) && !is_parted
        };
        match blocks.last_mut().filter(continues) {
            Some(block) => {
                block.bounds = block.bounds.union(line.bounds);
                block.lines.push(line);
            }
            None => blocks.push(TextBlock {
                bounds: line.bounds,
                lines: vec![line],
            }),
        }
    }
    blocks
}

fn is_above(first: Rect, second: Rect) -> bool {
    first.y1 <= second.y0 && first.x0 < second.x1 && second.x0 < first.x1
}

fn precedes(first: Rect, second: Rect, is_right_to_left: bool) -> bool {
    let is_before = if is_right_to_left {
        second.x1 <= first.x0
    } else {
        first.x1 <= second.x0
    };
    let is_beside = first.y0 < second.y1 && second.y0 < first.y1;
    // A line has no area if it is drawn with no width, and would then precede itself.
    first != second && (is_above(first, second) || (is_before && is_beside))
}

/// Puts what was filled into a form beside its label, or else among the lines at its height.
pub(super) fn insert(value: Cell, lines: &mut Vec<TextLine>) {
    let middle = value.bounds.center().y;
    let distance = |line: &TextLine| (line.bounds.center().y - middle).abs();
    let is_beside = |line: &&mut TextLine| {
        distance(line) < line.bounds.height().max(value.bounds.height()) * 0.75
    };
    let gap =
        |line: &TextLine| (line.bounds.x0 - value.bounds.x1).max(value.bounds.x0 - line.bounds.x1);
    if let Some(label) = lines
        .iter_mut()
        .filter(is_beside)
        .min_by(|a, b| gap(a).total_cmp(&gap(b)))
    {
        // A button shows its own label again.
        let is_repeat = |cell: &Cell| cell.text == value.text && cell.bounds.overlaps(value.bounds);
        let is_before = |cell: &&Cell| {
            (cell.bounds.center().x < value.bounds.center().x) != label.is_right_to_left
        };
        if !label.cells.iter().any(is_repeat) {
            let place = label.cells.iter().take_while(is_before).count();
            label.bounds = label.bounds.union(value.bounds);
            label.cells.insert(place, value);
        }
        return;
    }
    let above = lines.iter().rposition(|line| line.bounds.y1 <= middle);
    lines.insert(above.map_or(0, |index| index + 1), value.into());
}
