//! What only TIFF has: palettes, premultiplied colours and pages.

use super::fitting::fit;
use crate::support::assert_has;
use crate::support::pictures::*;

/// A TIFF of one row. Each of `tags` has short values, and takes the place of a default.
fn tiff(
    is_big_endian: bool,
    width: u16,
    row: &[u8],
    tags: &[(u16, &[u16])],
    pages: u32,
) -> Vec<u8> {
    let short = |n: u16| {
        if is_big_endian {
            n.to_be_bytes()
        } else {
            n.to_le_bytes()
        }
    };
    let long = |n: u32| {
        if is_big_endian {
            n.to_be_bytes()
        } else {
            n.to_le_bytes()
        }
    };
    let (width, length) = ([width], [row.len() as u16]);
    let defaults: [(u16, &[u16]); 6] = [
        (256, &width),
        (257, &[1]),
        (258, &[8]),
        (262, &[1]),
        (273, &[8]),
        (279, &length),
    ];
    let tags: std::collections::BTreeMap<u16, &[u16]> =
        defaults.into_iter().chain(tags.iter().copied()).collect();

    let mut file = [
        if is_big_endian { b"MM" } else { b"II" },
        &short(42)[..],
        &[0; 4],
        row,
    ]
    .concat();
    let mut directory = short(tags.len() as u16).to_vec();
    for (tag, values) in tags {
        let mut bytes: Vec<u8> = values.iter().flat_map(|value| short(*value)).collect();
        if bytes.len() > 4 {
            let at = long(file.len() as u32);
            file.append(&mut bytes);
            bytes = at.to_vec();
        }
        bytes.resize(4, 0);
        directory.extend(
            [
                &short(tag)[..],
                &short(3),
                &long(values.len() as u32),
                &bytes,
            ]
            .concat(),
        );
    }
    let first = long(file.len() as u32);
    file[4..8].copy_from_slice(&first);
    for page in 1..=pages {
        file.extend(&directory);
        file.extend(long(if page < pages {
            file.len() as u32 + 4
        } else {
            0
        }));
    }
    file
}

#[tokio::test]
async fn a_tiff_keeps_its_palette_and_its_premultiplied_colours_and_shows_all_its_pages() {
    let mut palette = [0; 768];
    (palette[1], palette[512 + 2]) = (u16::MAX, u16::MAX);
    for is_big_endian in [false, true] {
        let paletted = |pages| {
            tiff(
                is_big_endian,
                2,
                &[1, 2],
                &[(262, &[3]), (320, &palette)],
                pages,
            )
        };
        assert_eq!(
            pixels(&fit(paletted(1)).await.1[0]).into_raw(),
            [RED, BLUE].concat()
        );
        let (_, sheet, text) = fit(paletted(3)).await;
        assert_has(
            text,
            "it has 3 pages of 2x1 each, and this picture is a sheet of pages 1, 2, 3",
        );
        assert!(is_near(&pixels(&sheet[0])[(12, 40)], RED));

        let tags: [(u16, &[u16]); 4] = [(258, &[8; 4]), (262, &[2]), (277, &[4]), (338, &[1])];
        let (_, sent, text) = fit(tiff(is_big_endian, 1, &[128, 0, 0, 128], &tags, 1)).await;
        assert!(is_near(pixels(&sent[0]).get_pixel(0, 0), [255, 127, 127]));
        assert!(!text.contains("sheet"));
    }
}
