//! Decoding, shrinking to 1568 pixels with Lanczos3, and encoding, on one thread.

use std::process::Command;

use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::imageops::FilterType;
use image::{DynamicImage, Rgb, RgbImage};
use tool_sdk::runtime::Recipient;
use tool_sdk::{
    Capabilities, Destination, Image, MimeType, Prompt, RunContext, Runtime, ToolRuntime,
    Transcript,
};

use crate::documents::succeed;
use crate::measure::{Least, fresh_limits, same_work};
use crate::table::{Goal, Table};
use crate::{Outcome, scratch};

const SIDE: u32 = 1568;
/// The quality that tool-sdk uses.
const QUALITY: u8 = 85;
const SHARP: &str = "sharp@0.35.6";
const ROUNDS: usize = 7;
/// Each of sharp's rounds is a new process, whose first runs are slower.
const RUNS_PER_ROUND: usize = 3;

/// Panels of text in a made-up script with smoothed edges.
pub fn screenshot(width: u32, height: u32) -> RgbImage {
    let mut random = fastrand::Rng::with_seed(1);
    let glyphs: Vec<u64> = (0..60)
        .map(|_| random.u64(..) & random.u64(..) | 0x0101_0101_0101 << random.u8(0..5))
        .collect();
    let text: Vec<usize> = (0..9973).map(|_| random.usize(..72)).collect();
    let sharp = RgbImage::from_fn(width, height, |x, y| {
        let (column, row) = (x / 16, y / 40);
        let (paper, ink) = match (x, y) {
            (_, ..120) => ([36, 62, 110], [240, 240, 250]),
            (..640, _) => ([238, 240, 244], [60, 70, 90]),
            _ if row % 11 == 3 => ([255; 3], [20, 90, 200]),
            _ => ([255; 3], [30, 30, 34]),
        };
        let glyph = glyphs
            .get(text[(row * 251 + column) as usize % text.len()])
            .filter(|_| row % 7 != 6 && column % 80 < 30 + text[row as usize] as u32 / 2);
        let is_ink = x % 16 < 12
            && y % 40 < 21
            && glyph.is_some_and(|bits| bits >> (y % 40 / 3 * 8 + x % 16 / 2) & 1 == 1);
        Rgb(if is_ink { ink } else { paper })
    });
    image::imageops::filter3x3(&sharp, &[0.0, 0.1, 0.0, 0.1, 0.6, 0.1, 0.0, 0.1, 0.0])
}

/// A page of the standard library's documentation, as Chromium takes it on a 4K screen.
fn browser_screenshot() -> Outcome<Vec<u8>> {
    let folder = scratch("chromium")?;
    let sysroot = String::from_utf8(succeed(Command::new("rustc").arg("--print=sysroot"))?)?;
    let page = format!(
        "file://{}/share/doc/rust/html/std/vec/struct.Vec.html",
        sysroot.trim()
    );
    let mut chromium = Command::new("chromium");
    chromium.args([
        "--headless",
        "--disable-gpu",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--user-data-dir=profile",
        "--window-size=1920,1080",
        "--force-device-scale-factor=2",
        "--screenshot=page.png",
    ]);
    // It does not start as root otherwise.
    if succeed(Command::new("id").arg("-u"))? == b"0\n" {
        chromium.arg("--no-sandbox");
    }
    succeed(chromium.arg(page).current_dir(&folder))?;
    let file = std::fs::read(folder.join("page.png"))?;
    same_work(
        Image::from_bytes(file.clone())?.dimensions(),
        Some((3840, 2160)),
    )?;
    Ok(file)
}

/// Detail at every scale, and a sensor's grain.
pub fn photograph() -> RgbImage {
    let mut random = fastrand::Rng::with_seed(2);
    let mut pixels = RgbImage::from_fn(8, 6, |_, _| Rgb([(); 3].map(|()| random.u8(40..215))));
    for (width, grain) in [(32, 30), (125, 20), (500, 14), (2000, 8), (4000, 3)] {
        pixels = DynamicImage::from(pixels)
            .resize_exact(width, width * 3 / 4, FilterType::Triangle)
            .into_rgb8();
        for pixel in pixels.pixels_mut() {
            let shift = random.i8(-grain..=grain);
            pixel.0 = pixel.0.map(|channel| channel.saturating_add_signed(shift));
        }
    }
    pixels
}

pub fn encode(pixels: &DynamicImage, format: &MimeType) -> Outcome<Vec<u8>> {
    let mut bytes = Vec::new();
    if *format == MimeType::PNG {
        pixels.write_with_encoder(PngEncoder::new(&mut bytes))?;
    } else {
        pixels.write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, QUALITY))?;
    }
    Ok(bytes)
}

pub async fn ours(file: &[u8], model: &Capabilities) -> Outcome<Image> {
    let history = Transcript::from_iter([Prompt::from(Image::from_bytes(file)?)]);
    let model = Recipient::new("model", model.clone());
    let view = Runtime::builder()
        .limits(fresh_limits())
        .build()?
        .forward(&history, Destination::Model(&model), &RunContext::default())
        .await?;
    Ok(view.deliveries()[0]
        .images()
        .first()
        .ok_or("nothing was sent")?
        .clone())
}

fn reference(file: &[u8]) -> Outcome<DynamicImage> {
    Ok(image::load_from_memory(file)?.resize(SIDE, SIDE, FilterType::Lanczos3))
}

/// Its least CPU time, without Node's start, and its output.
fn sharp(file: &[u8], format: &MimeType, chroma: &str) -> Outcome<(f64, Image)> {
    let folder = scratch("sharp")?;
    if !folder.join("node_modules/sharp").exists() {
        let installed = Command::new("npm")
            .args([
                "install",
                "--silent",
                "--ignore-scripts",
                "--prefix",
                ".",
                SHARP,
            ])
            .current_dir(&folder)
            .status();
        installed
            .ok()
            .filter(|status| status.success())
            .ok_or("cannot install sharp; it needs Node 20.9 or later, with npm")?;
    }
    std::fs::write(folder.join("input"), file)?;
    let settings = serde_json::json!({"side": SIDE, "rounds": RUNS_PER_ROUND, "isPng": *format == MimeType::PNG, "quality": QUALITY, "chroma": chroma});
    let output = Command::new("node")
        .args(["-e", include_str!("sharp.cjs"), &settings.to_string()])
        .current_dir(&folder)
        .output()?;
    let cpu = String::from_utf8(output.stdout)?
        .trim()
        .parse()
        .map_err(|_| String::from_utf8_lossy(&output.stderr).into_owned())?;
    Ok((cpu, Image::from_path(folder.join("output"))?))
}

fn psnr(ours: &RgbImage, reference: &DynamicImage) -> Outcome<f64> {
    let reference = reference.to_rgb8();
    same_work(ours.dimensions(), reference.dimensions())?;
    let error: f64 = ours
        .iter()
        .zip(reference.iter())
        .map(|(a, b)| f64::from(a.abs_diff(*b)).powi(2))
        .sum();
    Ok(10.0 * (255.0 * 255.0 * ours.len() as f64 / error).log10())
}

/// `targets` are against image and against sharp.
async fn against_peers(
    name: &str,
    file: &[u8],
    model: &Capabilities,
    chroma: &str,
    targets: [f64; 2],
    table: &mut Table,
) -> Outcome {
    let [against_image, against_sharp] = targets.map(Goal::AtLeast);
    let (fitted, mut cpu) = (ours(file, model).await?, [Least::NONE; 3]);
    let shape = |image: &Image| (image.mime_type().clone(), image.dimensions());
    same_work(name.ends_with("PNG"), *fitted.mime_type() == MimeType::PNG)?;
    let mut sharps_bytes = 0;
    for _ in 0..ROUNDS {
        for _ in 0..RUNS_PER_ROUND {
            cpu[0].of(ours(file, model)).await?;
            let theirs = cpu[1]
                .of(async { encode(&reference(file)?, fitted.mime_type()) })
                .await?;
            same_work(shape(&fitted), shape(&Image::from_bytes(theirs)?))?;
        }
        let (sharps_cpu, sharps) = sharp(file, fitted.mime_type(), chroma)?;
        same_work(shape(&fitted), shape(&sharps))?;
        (cpu[2].0, sharps_bytes) = (cpu[2].0.min(sharps_cpu), sharps.data().len());
    }
    table.lower(
        &format!("{name}: CPU"),
        "ms",
        cpu[0].0,
        ("image", cpu[1].0),
        against_image,
    );
    table.lower(
        &format!("{name}: CPU"),
        "ms",
        cpu[0].0,
        ("sharp", cpu[2].0),
        against_sharp,
    );
    let [size, sharps_size] = [fitted.data().len(), sharps_bytes].map(|bytes| bytes as f64 / 1e3);
    table.multiple(
        &format!("{name}: file"),
        "KB",
        size,
        ("sharp", sharps_size),
        Goal::AtMost(1.2),
    );
    Ok(())
}

/// A screenshot stays lossless, unless a tight limit on bytes forces it to JPEG.
async fn screenshot_against_peers(
    name: &str,
    file: &[u8],
    model: &Capabilities,
    table: &mut Table,
) -> Outcome {
    against_peers(
        &format!("{name} to PNG"),
        file,
        model,
        "",
        [4.0, 1.5],
        table,
    )
    .await?;
    let lossless_bytes = ours(file, model).await?.data().len();
    let tight = model.clone().with_max_image_bytes(lossless_bytes - 1);
    against_peers(
        &format!("{name} forced to JPEG"),
        file,
        &tight,
        "4:4:4",
        [4.0, 1.4],
        table,
    )
    .await
}

pub async fn compare(table: &mut Table) -> Outcome {
    let model = Capabilities::default().with_max_image_side(SIDE);
    let (screenshot, photograph) = (
        encode(&screenshot(3840, 2160).into(), &MimeType::PNG)?,
        encode(&photograph().into(), &MimeType::JPEG)?,
    );
    screenshot_against_peers("Screenshot", &screenshot, &model, table).await?;
    screenshot_against_peers("Browser screenshot", &browser_screenshot()?, &model, table).await?;
    against_peers(
        "Photograph to JPEG",
        &photograph,
        &model,
        "4:2:0",
        [3.5, 1.6],
        table,
    )
    .await?;

    let fidelity = |fitted: &Image, file: &[u8]| {
        psnr(
            &image::load_from_memory(fitted.data())?.into_rgb8(),
            &reference(file)?,
        )
    };
    let lossless = fidelity(&ours(&screenshot, &model).await?, &screenshot)?;
    table.row(
        "Screenshot: PSNR",
        "",
        "image's Lanczos3",
        (lossless, " dB"),
        Goal::AtLeast(40.0),
    );
    let lossy = fidelity(&ours(&photograph, &model).await?, &photograph)?;
    let sharps = fidelity(
        &sharp(&photograph, &MimeType::JPEG, "4:2:0")?.1,
        &photograph,
    )?;
    table.multiple(
        "Photograph, after encoding: PSNR",
        "dB",
        lossy,
        ("sharp", sharps),
        Goal::AtLeast(0.99),
    );
    Ok(())
}
