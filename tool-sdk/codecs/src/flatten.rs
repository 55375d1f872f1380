//! Puts transparent pixels on a background that hides as little of them as possible.

/// In order of preference, by their brightness.
const BACKGROUNDS: [(&str, u8); 3] = [("white", 255), ("black", 0), ("grey", 128)];
/// Artwork closer in brightness than this to the background is hard to see.
const MIN_CONTRAST: u8 = 48;

/// Makes RGB bytes of RGBA ones, and gives the name of the background if one was needed.
pub fn flatten(bytes: &mut Vec<u8>) -> Option<&'static str> {
    let rgba: &[[u8; 4]] = bytes.as_chunks().0;
    let count = rgba.len();
    let background = rgba
        .iter()
        .any(|pixel| pixel[3] < u8::MAX)
        .then(|| background_for(rgba));

    // In place, as a second buffer would nearly double the memory.
    let behind = u32::from(background.map_or(0, |(_, brightness)| brightness));
    for index in 0..count {
        let alpha = u32::from(bytes[index * 4 + 3]);
        let mut rgb = [bytes[index * 4], bytes[index * 4 + 1], bytes[index * 4 + 2]];
        if alpha < 255 {
            rgb = rgb.map(|channel| {
                ((u32::from(channel) * alpha + behind * (255 - alpha) + 127) / 255) as u8
            });
        }
        [bytes[index * 3], bytes[index * 3 + 1], bytes[index * 3 + 2]] = rgb;
    }
    bytes.truncate(count * 3);
    background.map(|(name, _)| name)
}

/// The first background that hides next to nothing, or else the one that hides least.
fn background_for(rgba: &[[u8; 4]]) -> (&'static str, u8) {
    let mut ink = [0_u64; 256];
    for &[red, green, blue, alpha] in rgba {
        ink[(usize::from(red) * 77 + usize::from(green) * 150 + usize::from(blue) * 29) >> 8] +=
            u64::from(alpha);
    }
    let negligible = ink.iter().sum::<u64>() / 50;
    let hidden = |background: u8| -> u64 {
        (0..=u8::MAX)
            .zip(ink)
            .filter(|(brightness, _)| brightness.abs_diff(background) < MIN_CONTRAST)
            .map(|(_, amount)| amount)
            .sum()
    };
    BACKGROUNDS
        .into_iter()
        .min_by_key(|(_, brightness)| hidden(*brightness).max(negligible))
        .unwrap_or(BACKGROUNDS[0])
}
