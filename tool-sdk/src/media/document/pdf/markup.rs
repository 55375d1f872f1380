//! Draws highlights, ink and notes that the file describes and has no picture of. A viewer is
//! expected to draw those, and hayro does not.

use hayro::hayro_interpret::RectExt;
use hayro::hayro_syntax::object::{self, Array, Dict, Name};
use hayro::hayro_syntax::page::Page;
use hayro::kurbo::{Affine, BezPath, Ellipse, Line, Point, Rect, Shape, Stroke};
use hayro::vello_cpu::RenderContext;
use hayro::vello_cpu::color::palette::css::{BLACK, YELLOW};
use hayro::vello_cpu::color::{AlphaColor, Srgb};
use hayro::vello_cpu::peniko::{BlendMode, Mix};

use super::annotations;

/// For the whole page. Many annotations may share one long list.
const MOST_POINTS: usize = 20_000;
/// From the corner of its annotation. In points, as are the next two.
const NOTE: Rect = Rect::new(0.5, 4.5, 19.5, 19.5);
const TOLERANCE: f64 = 0.1;
const WIDEST_PEN: f64 = 24.0;

enum Mark {
    /// The page shows through it.
    Tint(BezPath),
    Pen(BezPath),
    /// A comment's icon.
    Note(Rect),
}

pub(super) fn draw(page: &Page<'_>, transform: Affine, context: &mut RenderContext) {
    let mut room = MOST_POINTS;
    for annotation in annotations::visible(page.raw()).filter(|fields| !fields.contains_key("AP")) {
        let Some(mark) = mark(&annotation, &mut room) else {
            continue;
        };
        let opacity = annotation.get::<f32>("CA").unwrap_or(1.0).clamp(0.0, 1.0);
        let paint =
            |usual: AlphaColor<Srgb>| colour(&annotation).unwrap_or(usual).with_alpha(opacity);
        context.set_transform(transform);
        context.set_blend_mode(BlendMode::default());
        context.set_stroke(Stroke::new(pen_width(&annotation)));
        match mark {
            Mark::Tint(area) => {
                context.set_blend_mode(Mix::Multiply.into());
                context.set_paint(paint(YELLOW));
                context.fill_path(&area);
            }
            Mark::Pen(path) => {
                context.set_paint(paint(BLACK));
                context.stroke_path(&path);
            }
            Mark::Note(icon) => {
                context.set_paint(paint(YELLOW));
                context.fill_rect(&icon);
                context.set_paint(BLACK);
                context.stroke_rect(&icon);
                let writing = icon.inflate(-NOTE.width() / 8.0, 0.0);
                context.stroke_path(&joined(
                    [0.25, 0.5, 0.75].map(|height| across(writing, height)),
                ));
            }
        }
    }
}

fn mark(annotation: &Dict<'_>, room: &mut usize) -> Option<Mark> {
    let list = |key: &str| annotation.get::<Array<'_>>(key);
    let area = || Some(annotation.get::<object::Rect>("Rect")?.to_kurbo().abs());
    let ruled =
        |words: Vec<Rect>, height: f64| joined(words.into_iter().map(|word| across(word, height)));
    Some(match annotation.get::<Name<'_>>("Subtype")?.as_str() {
        "Highlight" => Mark::Tint(joined(words(&list("QuadPoints")?, room))),
        "Underline" | "Squiggly" => Mark::Pen(ruled(words(&list("QuadPoints")?, room), 0.1)),
        "StrikeOut" => Mark::Pen(ruled(words(&list("QuadPoints")?, room), 0.5)),
        "Text" => Mark::Note(NOTE + area()?.origin().to_vec2()),
        "Square" => Mark::Pen(area()?.to_path(TOLERANCE)),
        "Circle" => Mark::Pen(Ellipse::from_rect(area()?).to_path(TOLERANCE)),
        "Line" => Mark::Pen(through(points(&list("L")?, room))),
        "Ink" => {
            let strokes = list("InkList")?.iter::<Array<'_>>().take(*room);
            Mark::Pen(joined(strokes.map(|stroke| through(points(&stroke, room)))))
        }
        _ => return None,
    })
}

fn points(numbers: &Array<'_>, room: &mut usize) -> Vec<Point> {
    let numbers: Vec<f64> = numbers.iter::<f64>().take(*room * 2).collect();
    let pairs: &[[f64; 2]] = numbers.as_chunks().0;
    *room = room.saturating_sub(pairs.len().max(1));
    pairs.iter().map(|[x, y]| Point::new(*x, *y)).collect()
}

/// Four corners enclose each run of words. Writers disagree on their order.
fn words(corners: &Array<'_>, room: &mut usize) -> Vec<Rect> {
    let corners = points(corners, room);
    let enclose =
        |[a, b, c, d]: &[Point; 4]| Rect::from_points(*a, *b).union(Rect::from_points(*c, *d));
    corners.as_chunks().0.iter().map(enclose).collect()
}

/// `height` is a share of the area's, from its bottom.
fn across(area: Rect, height: f64) -> Line {
    let y = area.y0 + area.height() * height;
    Line::new((area.x0, y), (area.x1, y))
}

fn through(points: Vec<Point>) -> BezPath {
    let mut path = BezPath::new();
    if let Some((first, rest)) = points.split_first() {
        path.move_to(*first);
        rest.iter().for_each(|point| path.line_to(*point));
    }
    path
}

fn joined(shapes: impl IntoIterator<Item = impl Shape>) -> BezPath {
    shapes
        .into_iter()
        .flat_map(|shape| shape.into_path(TOLERANCE))
        .collect()
}

fn colour(annotation: &Dict<'_>) -> Option<AlphaColor<Srgb>> {
    let channels: Vec<f32> = annotation.get::<Array<'_>>("C")?.iter().take(4).collect();
    let [red, green, blue] = match *channels {
        [grey] => [grey; 3],
        [red, green, blue] => [red, green, blue],
        [cyan, magenta, yellow, black] => {
            [cyan, magenta, yellow].map(|ink| (1.0 - ink) * (1.0 - black))
        }
        _ => return None,
    };
    Some(AlphaColor::new([red, green, blue, 1.0]))
}

fn pen_width(annotation: &Dict<'_>) -> f64 {
    let of_style = annotation
        .get::<Dict<'_>>("BS")
        .and_then(|style| style.get::<f64>("W"));
    let of_border = || annotation.get::<Array<'_>>("Border")?.iter::<f64>().nth(2);
    let stated = of_style.or_else(of_border).filter(|width| *width > 0.0);
    stated.unwrap_or(1.0).min(WIDEST_PEN)
}
