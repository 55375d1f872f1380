//! Measures compressed streams before hayro inflates them, since a kilobyte can hold a gigabyte.

use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, Cursor, Read};

use flate2::bufread::DeflateDecoder;
use hayro::hayro_syntax::Filter;
use hayro::hayro_syntax::object::{Array, Dict, MaybeRef, Name, Object, ObjectIdentifier, Stream};
use memchr::memmem;

use super::source::PageSource;
use crate::media::memory::MEBIBYTE;

/// For the streams of one page, apart from its images; and for the file's tables.
const MOST_BYTES: u64 = 128 * MEBIBYTE;
/// The most that deflate or LZW can shrink data by.
const BEST_RATIO: u64 = 1400;
const BEST_RUN_LENGTH_RATIO: u64 = 64;
/// A decoded image, its colours, its mask and their scaled copy.
const BYTES_PER_IMAGE_PIXEL: u64 = 8;
/// An instruction of a few bytes adds a segment of this size to a path.
const BYTES_PER_SEGMENT: u64 = 56;
/// A dictionary that is shorter is counted again sooner than it is remembered.
const SHORTEST_SHARED_LIST: usize = 1_000;
/// Keys that lead to other pages, or to what is never drawn.
const NOT_DRAWN: [&str; 14] = [
    "A",
    "AA",
    "Data",
    "Dest",
    "EF",
    "FS",
    "IRT",
    "Metadata",
    "P",
    "Parent",
    "PieceInfo",
    "Popup",
    "RichMediaContent",
    "V",
];

/// The size of the streams that opening the file inflates; `None` if that is too much.
pub(super) fn in_tables(file: &[u8]) -> Option<u64> {
    let mut total = 0;
    let mut measured_until = 0;
    let mut marks: Vec<usize> = memmem::find_iter(file, "/ObjStm")
        .chain(memmem::find_iter(file, "/XRef"))
        .collect();
    marks.sort_unstable();
    for mark in marks {
        if mark < measured_until {
            continue;
        }
        let Some(start) =
            memmem::find(&file[mark..], b"stream").map(|at| mark + at + "stream".len())
        else {
            break;
        };
        let dictionary = &file[memmem::rfind(&file[measured_until..mark], b"obj")
            .map_or(measured_until, |at| measured_until + at)
            ..start];
        let layers = vec![Filter::FlateDecode; memmem::find_iter(dictionary, "/Fl").count().min(8)];
        if !layers.is_empty() {
            total += decoded_length(
                file[start..].trim_ascii_start(),
                &layers,
                MOST_BYTES,
                &mut |_| {},
            );
        }
        if total > MOST_BYTES {
            return None;
        }
        measured_until = start;
    }
    Some(total)
}

/// What decoding an image takes, or more than `limit`.
pub(super) fn of_image(image: &Stream<'_>, limit: u64) -> u64 {
    let masks = ["SMask", "Mask"].map(|key| image.dict().get::<Stream<'_>>(key));
    let of_one =
        |stream: &Stream<'_>| pixel_bytes(stream.dict()).saturating_add(length(stream, limit));
    masks
        .iter()
        .flatten()
        .map(of_one)
        .fold(of_one(image), u64::saturating_add)
}

pub(super) fn pixel_count(image: &Dict<'_>) -> u64 {
    number(image, "Width", "W") * number(image, "Height", "H")
}

/// An image within a page's instructions has short keys.
fn number(image: &Dict<'_>, long: &str, short: &str) -> u64 {
    image
        .get::<u32>(long)
        .or_else(|| image.get(short))
        .unwrap_or(0)
        .into()
}

fn pixel_bytes(image: &Dict<'_>) -> u64 {
    // A bilevel scan is decoded to grey, not to colour.
    let depth = if number(image, "BitsPerComponent", "BPC") == 1 {
        3
    } else {
        BYTES_PER_IMAGE_PIXEL
    };
    pixel_count(image).saturating_mul(depth)
}

/// It is shown the decoded bytes, piece by piece.
type Onlooker<'a> = &'a mut dyn FnMut(&[u8]);

/// What a stream of instructions takes with its longest path, which hayro builds whole before we see it.
fn with_longest_path(stream: &Stream<'_>) -> u64 {
    let (mut segments, mut most): (u64, u64) = (0, 0);
    let mut count_segments = |bytes: &[u8]| {
        for letter in bytes {
            match letter {
                b'm' | b'l' | b'c' | b'v' | b'y' | b'h' => segments += 1,
                // It is the start of `re`, a rectangle.
                b'r' => segments += 5,
                // These paint the path, and so end it.
                b'S' | b's' | b'f' | b'F' | b'B' | b'b' | b'n' => {
                    most = most.max(std::mem::take(&mut segments))
                }
                _ => {}
            }
        }
    };
    let bytes = decoded_length(
        &stream.raw_data(),
        &stream.filters(),
        MOST_BYTES,
        &mut count_segments,
    );
    bytes.saturating_add(most.max(segments) * BYTES_PER_SEGMENT)
}

fn length(stream: &Stream<'_>, limit: u64) -> u64 {
    decoded_length(&stream.raw_data(), &stream.filters(), limit, &mut |_| {})
}

/// Stops counting soon after `limit`, and holds none of the data.
fn decoded_length(raw: &[u8], filters: &[Filter], limit: u64, onlooker: Onlooker<'_>) -> u64 {
    let mut data: Box<dyn BufRead + '_> = Box::new(raw);
    for (index, filter) in filters.iter().enumerate() {
        // What follows a filter that is not run here is taken at its worst.
        let later = BEST_RATIO.saturating_pow(
            filters[index + 1..]
                .iter()
                .filter(|filter| expands(**filter))
                .count() as u32,
        );
        data = match filter {
            Filter::FlateDecode => Box::new(BufReader::new(inflated(data).take(limit + 1))),
            Filter::Ascii85Decode if index == 0 => Box::new(Cursor::new(from_ascii85(raw))),
            Filter::Crypt => data,
            Filter::LzwDecode => {
                let mut decoder =
                    weezl::decode::Decoder::with_tiff_size_switch(weezl::BitOrder::Msb, 8);
                let written = decoder
                    .into_stream(io::sink())
                    .decode_all(data)
                    .bytes_written;
                return (written as u64).saturating_mul(later);
            }
            Filter::RunLengthDecode => {
                return count(data, onlooker)
                    .saturating_mul(BEST_RUN_LENGTH_RATIO)
                    .saturating_mul(later);
            }
            _ => return count(data, onlooker).saturating_mul(later),
        };
    }
    count(data, onlooker)
}

fn expands(filter: Filter) -> bool {
    matches!(
        filter,
        Filter::FlateDecode | Filter::LzwDecode | Filter::RunLengthDecode
    )
}

/// hayro takes a stream with or without zlib's header, and ignores its checksum.
fn inflated<'a>(mut data: Box<dyn BufRead + 'a>) -> impl Read + 'a {
    if matches!(data.fill_buf(), Ok([method, _, ..]) if method & 0x0F == 8) {
        data.consume(2);
    }
    DeflateDecoder::new(data)
}

/// Damage ends the count, as it ends the decoding.
fn count(mut data: Box<dyn BufRead + '_>, onlooker: Onlooker<'_>) -> u64 {
    let mut total = 0;
    while let Ok(bytes @ [_, ..]) = data.fill_buf() {
        onlooker(bytes);
        let length = bytes.len();
        total += length as u64;
        data.consume(length);
    }
    total
}

/// The last few bytes are left out, which does not matter for a size.
fn from_ascii85(text: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let (mut group, mut digits) = (0_u32, 0);
    for &character in text.iter().take_while(|character| **character != b'~') {
        match character {
            b'z' => bytes.extend([0; 4]),
            b'!'..=b'u' => {
                group = group
                    .wrapping_mul(85)
                    .wrapping_add((character - b'!').into());
                digits += 1;
            }
            _ => {}
        }
        if digits == 5 {
            bytes.extend(std::mem::take(&mut group).to_be_bytes());
            digits = 0;
        }
    }
    bytes
}

/// The streams that the pages so far have needed.
#[derive(Default)]
pub(super) struct Census {
    counted: HashSet<ObjectIdentifier>,
    /// The long lists of resources that were gone through, by their place in memory.
    lists: HashSet<*const u8>,
    /// Of fonts and the like, which hayro keeps once it has decoded them.
    kept: u64,
    /// Pages often share one list of all forms, and hayro holds each only while it draws it.
    largest_form: u64,
}

/// Whether an image's pixels are counted with the page's other streams.
#[derive(Clone, Copy, PartialEq)]
enum Images {
    Counted,
    /// Pages often share one list of all the file's images, so these are counted as the page uses them.
    WhenUsed,
}

impl Census {
    /// What reading `page` holds with those before it; `None` if it adds too much.
    pub(super) fn admit(&mut self, page: &PageSource<'_>) -> Option<u64> {
        let contents = page
            .entries
            .get::<Array<'_>>("Contents")
            .unwrap_or_default();
        let several = contents
            .raw_iter()
            .filter_map(|item| page.frame.xref().get(item.as_obj_ref()?.into()));
        let mut own: u64 = 0;
        for stream in page
            .entries
            .get::<Stream<'_>>("Contents")
            .into_iter()
            .chain(several)
        {
            own = own.saturating_add(with_longest_path(&stream));
            if own > MOST_BYTES {
                return None;
            }
        }
        self.admit_resources(page)
            .then(|| self.kept + self.largest_form + own)
    }

    fn admit_resources(&mut self, page: &PageSource<'_>) -> bool {
        let resources = &page.resources;
        let lists = [
            (&resources.x_objects, Images::WhenUsed),
            (&resources.fonts, Images::Counted),
            (&resources.ext_g_states, Images::WhenUsed),
            (&resources.color_spaces, Images::Counted),
            (&resources.patterns, Images::WhenUsed),
            (&resources.shadings, Images::Counted),
        ];
        let mut pending: Vec<(MaybeRef<Object<'_>>, Images)> = Vec::new();
        pending.extend(
            page.entries
                .get_raw("Annots")
                .map(|object| (object, Images::Counted)),
        );
        for (list, images) in lists
            .iter()
            .filter(|(list, _)| !self.lists.contains(&list.data().as_ptr()))
        {
            pending.extend(list.entries().map(|(_, object)| (object, *images)));
        }

        let mut seen: HashSet<ObjectIdentifier> = HashSet::new();
        let (mut added, mut largest_form): (u64, u64) = (0, 0);
        while let Some((object, images)) = pending.pop() {
            let object = match object {
                MaybeRef::NotRef(object) => Some(object),
                MaybeRef::Ref(id)
                    if self.counted.contains(&id.into()) || !seen.insert(id.into()) =>
                {
                    None
                }
                MaybeRef::Ref(id) => page.frame.xref().get::<Object<'_>>(id.into()),
            };
            match object {
                Some(Object::Array(items)) => {
                    pending.extend(items.raw_iter().map(|item| (item, images)))
                }
                Some(Object::Dict(fields)) => pending.extend(drawn_fields(&fields, images)),
                Some(Object::Stream(stream)) => {
                    let kind = stream.dict().get::<Name<'_>>("Subtype");
                    match kind.as_ref().map(Name::as_str) {
                        Some("Image") if images == Images::WhenUsed => {}
                        Some("Image") => {
                            // The estimate for pixels already allows for the copies that other streams are multiplied for.
                            let pixels = pixel_bytes(stream.dict()) / BYTES_PER_IMAGE_PIXEL;
                            added = added.saturating_add(length(&stream, MOST_BYTES).max(pixels));
                        }
                        Some("Form") => largest_form = largest_form.max(with_longest_path(&stream)),
                        _ => added = added.saturating_add(length(&stream, MOST_BYTES)),
                    }
                    pending.extend(drawn_fields(stream.dict(), images));
                }
                _ => {}
            }
            if added.saturating_add(largest_form) > MOST_BYTES {
                return false;
            }
        }
        self.counted.extend(seen);
        let texts = lists.iter().map(|(list, _)| list.data());
        self.lists.extend(
            texts
                .filter(|text| text.len() >= SHORTEST_SHARED_LIST)
                .map(<[u8]>::as_ptr),
        );
        self.kept += added;
        self.largest_form = self.largest_form.max(largest_form);
        true
    }
}

fn drawn_fields<'a>(fields: &Dict<'a>, images: Images) -> Vec<(MaybeRef<Object<'a>>, Images)> {
    let kept = fields
        .entries()
        .filter(|(key, _)| !NOT_DRAWN.contains(&key.as_str()));
    // What a font draws is not seen before the page is drawn.
    let is_unseen = |key: &Name<'_>| key.as_str() == "Font";
    kept.map(|(key, object)| {
        (
            object,
            if is_unseen(&key) {
                Images::Counted
            } else {
                images
            },
        )
    })
    .collect()
}
