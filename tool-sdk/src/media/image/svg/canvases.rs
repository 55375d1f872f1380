//! How much resvg holds in canvases at once: the picture, its layers, and the tiles of patterns.

use std::iter::successors;

use resvg::usvg::{Group, Node, Paint, Path, Transform, Tree};

const BYTES_PER_PIXEL: f64 = 4.0;
/// resvg cuts a filtered layer off at this many times the picture's width and height.
const LARGEST_FILTER: f64 = 5.0;
/// A filter keeps the result of each step, and has a few working copies.
const WORKING_COPIES_OF_A_FILTER: usize = 3;

pub(super) fn scaling(tree: &Tree, (width, height): (u32, u32)) -> Transform {
    Transform::from_scale(
        width as f32 / tree.size().width(),
        height as f32 / tree.size().height(),
    )
}

pub(super) fn bytes(tree: &Tree, (width, height): (u32, u32)) -> u64 {
    let size = (f64::from(width), f64::from(height));
    let canvas = Canvas {
        size,
        largest_filter: (size.0 * LARGEST_FILTER, size.1 * LARGEST_FILTER),
    };
    let pixels = canvas.pixels() + canvas.group(tree.root(), scaling(tree, (width, height)));
    (pixels * BYTES_PER_PIXEL) as u64
}

/// What is being drawn on. Its methods give the most pixels that drawing something adds to its own.
#[derive(Clone, Copy)]
struct Canvas {
    size: (f64, f64),
    largest_filter: (f64, f64),
}

impl Canvas {
    fn pixels(self) -> f64 {
        self.size.0 * self.size.1
    }

    fn group(self, group: &Group, above: Transform) -> f64 {
        let transform = above.pre_concat(group.transform());
        if !group.should_isolate() {
            return self.children(group, transform);
        }
        let layer = self.layer_for(group, transform);
        let mut pixels = layer.children(group, transform);
        for filter in group.filters() {
            let copies = filter.nodes().len() + WORKING_COPIES_OF_A_FILTER;
            pixels = pixels.max(layer.pixels() * copies as f64);
        }
        for clip in successors(group.clip_path(), |clip| clip.clip_path()) {
            pixels +=
                layer.pixels() + layer.group(clip.root(), transform.pre_concat(clip.transform()));
        }
        for mask in successors(group.mask(), |mask| mask.mask()) {
            pixels += layer.pixels() + layer.group(mask.root(), transform);
        }
        layer.pixels() + pixels
    }

    fn children(self, group: &Group, transform: Transform) -> f64 {
        let of_child = |child: &Node| match child {
            Node::Group(inner) => {
                let mut pixels = self.group(inner, transform);
                // A filter may draw other elements as its input.
                if !inner.filters().is_empty() {
                    child.subroots(|root| {
                        pixels += self.group(root, transform.pre_concat(inner.transform()))
                    });
                }
                pixels
            }
            Node::Text(text) => self.group(text.flattened(), transform),
            Node::Path(path) => self.patterns(path, transform),
            Node::Image(_) => 0.0,
        };
        group.children().iter().map(of_child).fold(0.0, f64::max)
    }

    fn layer_for(self, group: &Group, transform: Transform) -> Self {
        let most = if group.filters().is_empty() {
            self.size
        } else {
            self.largest_filter
        };
        let bounds = group
            .layer_bounding_box()
            .and_then(|bounds| bounds.transform(transform));
        let size = bounds.map_or((0.0, 0.0), |bounds| {
            (
                f64::from(bounds.width()).min(most.0),
                f64::from(bounds.height()).min(most.1),
            )
        });
        Self { size, ..self }
    }

    fn patterns(self, path: &Path, transform: Transform) -> f64 {
        let paints = [
            path.fill().map(|fill| fill.paint()),
            path.stroke().map(|stroke| stroke.paint()),
        ];
        let of_paint = |paint: &Paint| {
            let Paint::Pattern(pattern) = paint else {
                return 0.0;
            };
            let (x, y) = transform.pre_concat(pattern.transform()).get_scale();
            let size = (
                f64::from(pattern.rect().width() * x),
                f64::from(pattern.rect().height() * y),
            );
            let tile = Self { size, ..self };
            tile.pixels() + tile.group(pattern.root(), Transform::from_scale(x, y))
        };
        paints
            .into_iter()
            .flatten()
            .map(of_paint)
            .fold(0.0, f64::max)
    }
}
