// PictureMaker. Its pictures are procedural: a few shapes placed by a hash of the prompt, with no image model.

use tool_sdk::{Image, ToolError, ToolResponse, tool};

/// Generates an image from a text prompt.
#[tool]
pub async fn picture_maker(
    /// What to draw.
    prompt: String,
) -> Result<ToolResponse, ToolError> {
    Ok(ToolResponse::builder()
        .text(format!("Here's an image for: {prompt}"))
        .image(draw(&prompt)?)
        .build())
}

type Colour = [f32; 3];

const WIDTH: u32 = 480;
const HEIGHT: u32 = 320;
const COLOURS: [(&str, Colour); 6] = [
    ("red", [214.0, 58.0, 48.0]),
    ("orange", [238.0, 140.0, 42.0]),
    ("green", [52.0, 150.0, 84.0]),
    ("blue", [48.0, 98.0, 210.0]),
    ("purple", [134.0, 74.0, 188.0]),
    ("black", [34.0, 32.0, 40.0]),
];

/// A landscape, with a cat or else a tree in it, in the colour that the prompt names.
pub fn draw(prompt: &str) -> Result<Image, tool_sdk::Error> {
    let words: Vec<String> = prompt
        .split(|c: char| !c.is_alphabetic())
        .map(str::to_lowercase)
        .collect();
    let has = |word: &str| words.iter().any(|given| given == word);
    let mut seed = prompt
        .bytes()
        .fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
            (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
        });
    let [sun, swell, phase, place, tint] = [(); 5].map(|()| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (seed >> 40) as f32 / (1 << 24) as f32
    });
    let (zenith, horizon) = if has("night") {
        ([14.0, 20.0, 58.0], [70.0, 64.0, 120.0])
    } else {
        ([70.0 + 70.0 * tint, 150.0, 230.0], [255.0, 226.0, 190.0])
    };
    let coat = COLOURS
        .iter()
        .find(|(name, _)| has(name))
        .unwrap_or(&COLOURS[(tint * 6.0) as usize % 6])
        .1;
    let (is_cat, size) = (
        has("cat") || has("kitten"),
        if has("small") { 60.0 } else { 90.0 },
    );

    let mut pixels = Vec::new();
    for (x, y) in (0..HEIGHT).flat_map(|y| (0..WIDTH).map(move |x| (x as f32, y as f32))) {
        let mut colour = mix(zenith, horizon, y / 230.0);
        // Each shape is its distance from the edge in pixels, negative inside, which smooths the edge for free.
        let mut paint = |distance: f32, paint: Colour| colour = mix(colour, paint, 0.5 - distance);
        paint(
            (x - 60.0 - 360.0 * sun).hypot(y - 70.0) - 28.0,
            [255.0, 244.0, 200.0],
        );
        for layer in [0.0, 1.0, 2.0] {
            let ridge = 180.0
                + 36.0 * layer
                + (10.0 + 14.0 * swell)
                    * (x / (64.0 + 22.0 * layer) + 6.3 * phase * (layer + 1.0)).sin();
            paint(
                ridge - y,
                mix(
                    mix(horizon, [110.0, 170.0, 120.0], 0.7),
                    [36.0, 96.0, 66.0],
                    layer / 2.0,
                ),
            );
        }

        let (x, y) = ((x - 130.0 - 220.0 * place) / size, (298.0 - y) / size);
        let oval = |centre: (f32, f32), radii: (f32, f32)| {
            (((x - centre.0) / radii.0).hypot((y - centre.1) / radii.1) - 1.0)
                * radii.0.min(radii.1)
                * size
        };
        if is_cat {
            let ears = ((y - 1.82) + 2.2 * (x.abs() - 0.27).abs()).max(1.35 - y) * size / 2.4;
            let tail = (((x - 0.45).hypot(y - 0.45) - 0.36).abs() - 0.07)
                .max(0.4 - x)
                .max(y - 0.62)
                * size;
            paint(
                oval((0.0, 0.5), (0.48, 0.58))
                    .min(oval((0.0, 1.22), (0.44, 0.37)))
                    .min(ears)
                    .min(tail),
                coat,
            );
            paint(
                oval((0.17_f32.copysign(x), 1.27), (0.09, 0.1)),
                [250.0, 246.0, 200.0],
            );
            paint(
                oval((0.17_f32.copysign(x), 1.27), (0.03, 0.08))
                    .min(oval((0.0, 1.11), (0.05, 0.035))),
                [20.0, 18.0, 24.0],
            );
        } else {
            paint(
                (x.abs() - 0.09).max((y - 0.5).abs() - 0.5) * size,
                [92.0, 62.0, 40.0],
            );
            paint(
                oval((0.0, 1.4), (0.5, 0.5)).min(oval((0.36_f32.copysign(x), 1.08), (0.4, 0.36))),
                coat,
            );
        }
        pixels.extend(colour.map(|channel| channel as u8));
    }
    Image::from_rgb(WIDTH, HEIGHT, &pixels)
}

fn mix(from: Colour, to: Colour, share: f32) -> Colour {
    [0, 1, 2].map(|channel| from[channel] + (to[channel] - from[channel]) * share.clamp(0.0, 1.0))
}
