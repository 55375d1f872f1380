//! Reads and draws the pages of a PDF. Nothing outside the file is ever loaded.

#[cfg_attr(not(feature = "pdf"), path = "without_pdf.rs")]
#[cfg_attr(feature = "pdf", path = "pdf/mod.rs")]
mod pdf;

use std::sync::Arc;
use std::time::Duration;

use crate::content::{
    AssetId, Blob, Drawings, Image, Page, PagePicture, Reading, Region, RunId, Target, Unusable,
};
use crate::media::cache::{self, Made, Recipe};
use crate::media::image::{size_within, tiles_within};
use crate::sync::blocking;

/// A region is enlarged to this, which every model reads well, but to no more than `MOST_ZOOM` times its size.
const REGION_SIDE: f64 = 1500.0;
const MOST_ZOOM: f64 = 8.0;

#[derive(Clone, Copy)]
#[cfg_attr(
    not(any(feature = "office", feature = "pdf")),
    expect(dead_code, reason = "only those features have a timeout")
)]
pub(crate) struct Bounds {
    /// For opening the file, and for each page.
    pub timeout: Duration,
    pub source_pixels: u64,
}

/// Which pages to read. Numbers past the last page are ignored.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Wanted {
    First(usize),
    /// In rising order.
    Numbers(Vec<usize>),
}

impl Wanted {
    pub(crate) const ALL: Self = Self::First(usize::MAX);

    fn has(&self, number: usize) -> bool {
        match self {
            Self::First(most) => number <= *most,
            Self::Numbers(numbers) => numbers.binary_search(&number).is_ok(),
        }
    }

    /// Whether reading them may take long.
    #[cfg(feature = "pdf")]
    fn is_many(&self) -> bool {
        const MANY: usize = 100;
        match self {
            Self::First(most) => *most > MANY,
            Self::Numbers(numbers) => numbers.len() > MANY,
        }
    }
}

/// One picture to draw.
#[derive(Clone, Copy)]
#[cfg_attr(
    not(feature = "pdf"),
    expect(dead_code, reason = "nothing is drawn without the feature")
)]
struct Order {
    number: usize,
    page_size: (u32, u32),
    region: Region,
    size: (u32, u32),
    max_file_bytes: usize,
    drawing_bytes: u64,
}

impl Order {
    fn new(page: &Page, region: Region, wanted: (u32, u32), target: &Target) -> Self {
        let size = size_within(wanted, target);
        let zoom = f64::from(size.0) / f64::from(region.width);
        Self {
            number: page.number,
            page_size: page.size,
            region,
            size,
            max_file_bytes: target.bytes,
            drawing_bytes: page
                .drawing_bytes
                .saturating_add((page.scaling_bytes as f64 * zoom) as u64),
        }
    }
}

/// What an order has given.
#[derive(Clone)]
struct Delivered {
    image: Image,
    lacks_image: bool,
}

/// Reads some pages, once for as long as the cache keeps them.
pub(crate) async fn read(
    data: &Blob,
    wanted: Wanted,
    bounds: Bounds,
) -> Result<Arc<Reading>, Unusable> {
    let hashed = data.clone();
    let id = if data.has_id() {
        data.id()
    } else {
        blocking(move || hashed.id()).await
    };
    match kept_reading(id, &wanted, bounds) {
        Some(known) => Ok(known),
        None => pdf::read(data.bare(), wanted, bounds).await,
    }
}

/// From an earlier reading of the same pages, or of all.
fn kept_reading(id: AssetId, wanted: &Wanted, bounds: Bounds) -> Option<Arc<Reading>> {
    let find = |wanted: &Wanted| match cache::find(
        id,
        &Recipe::Read(wanted.clone(), bounds.source_pixels),
    )? {
        Made::Reading(known) => Some(known),
        _ => None,
    };
    find(wanted).or_else(|| {
        let all = find(&Wanted::ALL)?;
        let pages = all.pages.iter().filter(|page| wanted.has(page.number));
        Some(Arc::new(Reading {
            pages: pages.cloned().collect(),
            ..*all
        }))
    })
}

/// Reads the first pages, once for as long as the bytes are in use.
pub(crate) async fn read_first(
    data: &Blob,
    most: usize,
    bounds: Bounds,
) -> Result<Arc<Reading>, Unusable> {
    let forms = &data.forms().pages;
    if let Some(known) = forms.reading(most) {
        return known;
    }
    let reading = read(data, Wanted::First(most), bounds).await;
    forms.keep_reading(most, &reading);
    reading
}

/// A picture of each of `pages`, drawn once for as long as the bytes are in use.
pub(crate) async fn draw(
    data: &Blob,
    pages: &[&Page],
    target: Target,
    bounds: Bounds,
    run: RunId,
) -> Drawings {
    if pages.is_empty() {
        return Drawings::default();
    }
    let numbers: Vec<usize> = pages.iter().map(|page| page.number).collect();
    let forms = &data.forms().pages;
    if let Some(known) = forms.drawings(target, &numbers, run) {
        return known;
    }
    let recipe = Recipe::Draw(target, numbers.clone());
    let drawings = match cache::find(data.id(), &recipe) {
        Some(Made::Drawings(known)) => known,
        _ => Arc::new(draw_anew(data, pages, target, bounds).await),
    };
    if drawings.iter().all(Result::is_ok) {
        cache::keep(data.id(), recipe, Made::Drawings(drawings.clone()));
    }
    forms.keep_drawings(target, &numbers, run, &drawings);
    drawings
}

async fn draw_anew(
    data: &Blob,
    pages: &[&Page],
    target: Target,
    bounds: Bounds,
) -> Vec<Result<PagePicture, Unusable>> {
    let orders_for = |page: &&Page| -> Vec<Order> {
        let tiles = tiles_within(page.size, &target).into_iter();
        tiles
            .map(|(region, size)| Order::new(page, region, size, &target))
            .collect()
    };
    let orders: Vec<Vec<Order>> = pages.iter().map(orders_for).collect();
    let mut outcomes = pdf::draw(data.bare(), orders.concat(), bounds)
        .await
        .into_iter();
    let assemble = |orders: &Vec<Order>| {
        let outcomes: Vec<Result<Delivered, Unusable>> =
            outcomes.by_ref().take(orders.len()).collect();
        let tiles: Vec<Delivered> = outcomes.into_iter().collect::<Result<_, _>>()?;
        Ok(PagePicture {
            lacks_image: tiles.iter().any(|tile| tile.lacks_image),
            tiles: tiles
                .into_iter()
                .zip(orders)
                .map(|(tile, order)| (tile.image, order.region))
                .collect(),
        })
    };
    orders.iter().map(assemble).collect()
}

/// An enlarged picture of `region`, which lies within the page.
pub(crate) async fn draw_region(
    data: &Blob,
    page: &Page,
    region: Region,
    target: Target,
    bounds: Bounds,
) -> Result<Image, Unusable> {
    let zoom = (REGION_SIDE / f64::from(region.width.max(region.height))).clamp(1.0, MOST_ZOOM);
    let enlarged = |length: u32| (f64::from(length) * zoom).round() as u32;
    let order = Order::new(
        page,
        region,
        (enlarged(region.width), enlarged(region.height)),
        &target,
    );
    Ok(pdf::draw(data.bare(), vec![order], bounds)
        .await
        .remove(0)?
        .image)
}
