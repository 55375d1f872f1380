//! A page of text as a PNG with few colours. It is a fraction of the size of a JPEG, and its letters stay sharp.

use png::{BitDepth, ColorType, Compression, Encoder, EncodingError, Filter};

use crate::Size;

/// Colours that differ only below this many bits of each channel become one. Eight levels keep the edges of letters smooth.
const BITS: usize = 3;
const MOST_COLOURS: usize = 256;
/// A picture in which more pixels than this, of 100, differ from their neighbour has shading, which would come out in bands.
const MOST_CHANGES_PERCENT: usize = 35;

/// `None` for pixels that are not of this kind.
pub fn encode(pixels: &[u8], (width, height): Size) -> Result<Option<Vec<u8>>, EncodingError> {
    let colours: &[[u8; 3]] = pixels.as_chunks().0;
    let changes = colours.windows(2).filter(|pair| pair[0] != pair[1]).count();
    if changes * 100 > colours.len() * MOST_CHANGES_PERCENT {
        return Ok(None);
    }
    let mut bins = vec![Bin::default(); 1 << (3 * BITS)];
    for colour in colours {
        bins[bin_of(colour)].add(colour);
    }
    let mut palette: Vec<[u8; 3]> = Vec::new();
    for bin in bins.iter_mut().filter(|bin| bin.count > 0) {
        bin.index = palette.len() as u8;
        palette.push(bin.sums.map(|sum| (sum / bin.count) as u8));
    }
    if palette.len() > MOST_COLOURS {
        return Ok(None);
    }
    let indexes: Vec<u8> = colours
        .iter()
        .map(|colour| bins[bin_of(colour)].index)
        .collect();

    let mut file = Vec::new();
    let mut encoder = Encoder::new(&mut file, width, height);
    encoder.set_color(ColorType::Indexed);
    encoder.set_depth(BitDepth::Eight);
    encoder.set_palette(palette.concat());
    encoder.set_compression(Compression::Balanced);
    // Indexes are not amounts, so predicting them from their neighbours does harm.
    encoder.set_filter(Filter::NoFilter);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&indexes)?;
    writer.finish()?;
    Ok(Some(file))
}

/// The pixels that become one colour, which is their mean.
#[derive(Clone, Default)]
struct Bin {
    sums: [u64; 3],
    count: u64,
    index: u8,
}

impl Bin {
    fn add(&mut self, colour: &[u8; 3]) {
        for (sum, channel) in self.sums.iter_mut().zip(colour) {
            *sum += u64::from(*channel);
        }
        self.count += 1;
    }
}

fn bin_of(colour: &[u8; 3]) -> usize {
    colour.iter().fold(0, |bin, channel| {
        bin << BITS | usize::from(*channel) >> (8 - BITS)
    })
}
