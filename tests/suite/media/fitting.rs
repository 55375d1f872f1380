use image::{ImageEncoder, ImageFormat, Rgb, RgbImage, Rgba, RgbaImage};
use serde_json::{Value, json};
use tokio::process::Command;
use tool_sdk::runtime::Outcome;
use tool_sdk::{
    Capabilities, Content, Delivery, Destination, ForwardPolicy, Image, Limits, MimeType,
    RunContext, Runtime, ToolResponse, ToolRuntime, Wire,
};

use crate::support::pictures::*;
use crate::support::process::{check, example, succeed, with_models_at};
use crate::support::unlabelled;
use crate::support::{
    assert_has, conversation, fake, images_in, native, shared, stock, text_in, view,
};

/// What a model gets of `bytes`, labelled as a JPEG whatever they are, and the text beside it.
async fn fit_with(
    runtime: &Runtime,
    bytes: impl Into<Vec<u8>>,
    model: Capabilities,
) -> (Delivery, Vec<Image>, String) {
    let response = ToolResponse::builder()
        .text("Before.")
        .part(Content::Image {
            data: bytes.into().into(),
            mime_type: MimeType::JPEG,
        })
        .build();
    let view = view(runtime, &conversation([response]), model).await;
    assert_has(text_in(view.messages()), "Before.");
    (
        view.deliveries()[0].clone(),
        images_in(&view),
        text_in(view.messages()),
    )
}

pub async fn fit(bytes: impl Into<Vec<u8>>) -> (Delivery, Vec<Image>, String) {
    fit_with(&stock(), bytes, native()).await
}

#[tokio::test]
async fn a_legal_image_goes_byte_for_byte_under_its_true_type() {
    let opaque = RgbaImage::from_pixel(8, 8, Rgba([1, 2, 3, 255]));
    for bytes in [
        encoded(halves(56, 28), ImageFormat::Png),
        encoded(halves(56, 28), ImageFormat::Jpeg),
        encoded(opaque, ImageFormat::Png),
    ] {
        let (delivery, sent, text) = fit(bytes.clone()).await;
        assert_eq!(
            (delivery.outcome(), sent, unlabelled(&text).as_str()),
            (
                Outcome::Unchanged,
                vec![Image::from_bytes(bytes).unwrap()],
                "Go.\nBefore."
            )
        );
    }
}

#[tokio::test]
async fn other_formats_are_converted() {
    let deep = image::DynamicImage::from(halves(32, 16)).into_rgb16();
    let icon = image::DynamicImage::from(halves(32, 16)).into_rgba8();
    let mut files = [
        ImageFormat::Gif,
        ImageFormat::WebP,
        ImageFormat::Bmp,
        ImageFormat::Tiff,
    ]
    .map(|format| encoded(halves(32, 16), format))
    .to_vec();
    files.extend([
        encoded(deep, ImageFormat::Png),
        encoded(icon, ImageFormat::Ico),
    ]);
    for bytes in files {
        let (delivery, sent, _) = fit(bytes).await;
        assert_eq!(
            (delivery.outcome(), sent[0].mime_type()),
            (Outcome::Fitted, &MimeType::PNG),
            "{delivery}"
        );
        assert_eq!(pixels(&sent[0]), halves(32, 16));
    }
}

fn lying_on_its_side(stored: &RgbImage) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut encoder = image::codecs::jpeg::JpegEncoder::new(&mut bytes);
    encoder
        .set_exif_metadata(
            b"MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0".to_vec(),
        )
        .unwrap();
    encoder
        .write_image(
            stored,
            stored.width(),
            stored.height(),
            image::ExtendedColorType::Rgb8,
        )
        .unwrap();
    bytes
}

#[test]
fn a_tool_gets_the_pixels_as_upright_as_the_model_saw_them() {
    let photograph = Image::from_bytes(lying_on_its_side(&halves(64, 32))).unwrap();
    assert_eq!(
        photograph.to_pixels().unwrap().to_rgb8().dimensions(),
        (32, 64)
    );
    let drawing = Image::from_bytes("<svg xmlns='http://www.w3.org/2000/svg'/>").unwrap();
    assert_has(drawing.to_pixels().unwrap_err(), "image/svg+xml");
}

#[tokio::test]
async fn exif_orientation_turns_the_pixels() {
    let sent = pixels(&fit(lying_on_its_side(&halves(64, 32))).await.1[0]);
    assert_eq!(sent.dimensions(), (32, 64));
    assert!(is_near(&sent[(16, 4)], RED) && is_near(&sent[(16, 60)], BLUE));
}

#[tokio::test]
async fn dark_light_and_mixed_artwork_all_stay_visible() {
    for inks in [[0, 0], [255, 255], [0, 255]] {
        let logo = RgbaImage::from_fn(30, 10, |x, _| {
            inks.get(x as usize / 10)
                .map_or(Rgba([0; 4]), |ink| Rgba([*ink, *ink, *ink, 255]))
        });
        let sent = pixels(&fit(encoded(logo, ImageFormat::Png)).await.1[0]);
        assert!(
            [5, 15]
                .iter()
                .all(|x| sent[(*x, 5)][0].abs_diff(sent[(25, 5)][0]) > 100),
            "{inks:?}"
        );
    }
}

/// How near to a Lanczos3 resize of `upright` a model's picture of `file` is, in dB.
async fn fidelity(file: Vec<u8>, upright: &RgbImage, side: u32) -> f64 {
    let (delivery, sent, _) = fit_with(&stock(), file, native().with_max_image_side(side)).await;
    let sent = pixels(&sent[0]);
    let corner = delivery.sent()[0].to_original(sent.width().into(), sent.height().into());
    assert_eq!(
        (corner, sent.width().max(sent.height())),
        ((upright.width().into(), upright.height().into()), side)
    );
    let reference = image::DynamicImage::from(upright.clone())
        .resize_exact(
            sent.width(),
            sent.height(),
            image::imageops::FilterType::Lanczos3,
        )
        .into_rgb8();
    let error: f64 = sent
        .iter()
        .zip(reference.iter())
        .map(|(a, b)| f64::from(a.abs_diff(*b)).powi(2))
        .sum();
    10.0 * (255.0 * 255.0 * sent.len() as f64 / error).log10()
}

/// A JPEG may be decoded at a fraction of its size, and the same pixels in a PNG never are.
async fn assert_shrinks_as_well_as_a_png(jpeg: Vec<u8>, sides: &[u32]) {
    let upright = image::DynamicImage::from(pixels(&Image::from_bytes(jpeg.clone()).unwrap()))
        .rotate90()
        .into_rgb8();
    for side in sides {
        let from_jpeg = fidelity(jpeg.clone(), &upright, *side).await;
        let from_png = fidelity(encoded(upright.clone(), ImageFormat::Png), &upright, *side).await;
        assert!(
            from_jpeg > from_png - 1.0,
            "at {side}: {from_jpeg} dB against {from_png}"
        );
    }
}

#[tokio::test]
async fn a_photograph_that_shrinks_a_lot_stays_upright_sharp_and_in_its_own_coordinates() {
    for (width, height) in [(1280, 960), (1281, 962)] {
        let photograph = image::DynamicImage::from(pixels(&noise(64, 48, 1))).resize_exact(
            width,
            height,
            image::imageops::CatmullRom,
        );
        assert_shrinks_as_well_as_a_png(lying_on_its_side(&photograph.into_rgb8()), &[512, 200])
            .await;
    }
}

#[tokio::test]
#[ignore = "needs ../shared"]
async fn a_shared_real_photograph_that_shrinks_a_lot_stays_sharp() {
    let jpeg = std::fs::read(shared("images/exif-orientation/Landscape_6.jpg")).unwrap();
    assert_shrinks_as_well_as_a_png(jpeg, &[720, 300]).await;
}

#[tokio::test]
async fn artwork_stays_lossless_and_a_photograph_becomes_a_jpeg() {
    let small = native().with_max_image_side(200);
    assert_eq!(
        *fit_with(
            &stock(),
            encoded(halves(400, 300), ImageFormat::Png),
            small.clone()
        )
        .await
        .1[0]
            .mime_type(),
        MimeType::PNG
    );
    assert_eq!(
        *fit_with(&stock(), noise(400, 300, 1).data().to_vec(), small)
            .await
            .1[0]
            .mime_type(),
        MimeType::JPEG
    );
}

#[tokio::test]
async fn a_shrunk_image_reports_both_sizes_and_maps_clicks_back() {
    let mut screen = RgbImage::from_pixel(2048, 1152, Rgb([255; 3]));
    (1490..1510).for_each(|x| (890..910).for_each(|y| screen[(x, y)] = Rgb(RED)));
    let model = Wire::new("anthropic/claude-haiku-4-5")
        .unwrap()
        .capabilities();
    let (delivery, sent, text) = fit_with(&stock(), encoded(screen, ImageFormat::Png), model).await;
    assert_has(text, "the original is 2048x1152, shown at 1456x819");
    assert_eq!(delivery.tokens(), 52 * 30);

    let red: Vec<_> = pixels(&sent[0])
        .enumerate_pixels()
        .filter(|(.., pixel)| is_near(pixel, RED))
        .map(|(x, y, _)| (f64::from(x) + 0.5, f64::from(y) + 0.5))
        .collect();
    let centre = red.iter().fold((0.0, 0.0), |sum, (x, y)| {
        (sum.0 + x / red.len() as f64, sum.1 + y / red.len() as f64)
    });
    let (x, y) = delivery.sent()[0].to_original(centre.0, centre.1);
    assert!(
        (x - 1500.0).abs() < 1.5 && (y - 900.0).abs() < 1.5,
        "{x}, {y}"
    );
}

#[tokio::test]
async fn a_long_image_becomes_ordered_overlapping_labelled_tiles() {
    for (width, height) in [(144, 1000), (1000, 144), (20, 9000), (1, 60_000)] {
        let model = Capabilities::default().with_max_image_side(200);
        let (delivery, sent, text) =
            fit_with(&stock(), solid(width, height, RED).data().to_vec(), model).await;
        assert!(
            delivery.outcome() == Outcome::Tiled && (2..=8).contains(&sent.len()),
            "{delivery}"
        );
        assert_has(text, &format!("tile {0} of {0}", sent.len()));
        let along = |(x, y): (f64, f64)| if height > width { y } else { x };
        let mut reached = 0.0;
        for tile in delivery.sent() {
            let size = tile.dimensions();
            assert!(
                size.0.max(size.1) <= 200
                    && (along(tile.to_original(0.0, 0.0)) < reached || reached == 0.0)
            );
            reached = along(tile.to_original(size.0.into(), size.1.into()));
        }
        assert_eq!(reached, f64::from(width.max(height)));
    }
}

#[tokio::test]
async fn a_png_that_is_resized_in_bands_matches_the_same_pixels_resized_whole() {
    // One piece, shrunk tiles, tiles at full size, and each with transparency in its last pixel.
    for (width, height) in [(700, 533), (333, 5001), (150, 900)] {
        for last_alpha in [255, 0] {
            let mut stripes = RgbaImage::from_fn(width, height, |x, y| {
                Rgba([(y * 37) as u8, (x / 9 * 50) as u8, (y / 7 * 90) as u8, 255])
            });
            stripes[(width - 1, height - 1)].0[3] = last_alpha;
            let model = Capabilities::default().with_max_image_side(200);
            let mut fitted = Vec::new();
            for format in [ImageFormat::Png, ImageFormat::Tiff] {
                fitted.push(
                    fit_with(&stock(), encoded(stripes.clone(), format), model.clone()).await,
                );
            }
            let ((_, banded, text), (_, whole, _)) = (&fitted[0], &fitted[1]);
            assert_eq!(text.contains("transparent"), last_alpha == 0);
            assert_eq!(banded.len(), whole.len());
            for (banded, whole) in banded.iter().map(pixels).zip(whole.iter().map(pixels)) {
                assert_eq!(banded.dimensions(), whole.dimensions());
                let worst = banded
                    .iter()
                    .zip(whole.iter())
                    .map(|(a, b)| a.abs_diff(*b))
                    .max();
                assert!(worst <= Some(2), "{width}x{height}: {worst:?}");
            }
        }
    }
}

#[tokio::test]
async fn a_heavy_image_is_made_to_fit_the_byte_limit() {
    let runtime = Runtime::builder()
        .limits(Limits::default().with_max_image_bytes(20_000))
        .build()
        .unwrap();
    assert!(
        fit_with(&runtime, noise(400, 400, 1).data().to_vec(), native())
            .await
            .1[0]
            .data()
            .len()
            <= 20_000
    );
}

#[tokio::test]
async fn a_cut_off_file_of_any_format_becomes_a_note_for_the_model() {
    let source = pixels(&noise(60, 60, 1));
    for format in [
        ImageFormat::Png,
        ImageFormat::Jpeg,
        ImageFormat::Gif,
        ImageFormat::WebP,
        ImageFormat::Bmp,
        ImageFormat::Tiff,
    ] {
        let whole = encoded(source.clone(), format);
        for length in [20, whole.len() / 2, whole.len() - 30] {
            let (delivery, sent, text) = fit(&whole[..length]).await;
            assert_eq!(
                (delivery.outcome(), sent.len()),
                (Outcome::Unreadable, 0),
                "{format:?} at {length}"
            );
            assert_has(text, "cut off");
        }
    }
}

#[tokio::test]
async fn a_cut_off_file_becomes_a_note_for_the_caller() {
    let broken = Image::from_bytes(&noise(60, 60, 1).data()[..5000]).unwrap();
    let for_caller = stock()
        .forward(
            &conversation([broken]),
            Destination::Results,
            &RunContext::default(),
        )
        .await
        .unwrap();
    assert!(for_caller.response().images().is_empty());
    assert_has(for_caller.response(), "cut off");
}

#[tokio::test]
async fn what_cannot_be_decoded_becomes_a_note_with_the_cause() {
    let mut flipped = noise(60, 60, 1).data().to_vec();
    flipped[500] ^= 1;
    let heif = |brand: &str| format!("\0\0\0\x18ftyp{brand}\0\0\0\0mif1{brand}").into_bytes();
    let files = [
        (Vec::new(), "empty"),
        (b"<html><body>404".to_vec(), "HTML"),
        (heif("heic"), "image/heic"),
        (heif("avif"), "image/avif"),
        (flipped, "checksum"),
        (b"<svg><g".to_vec(), "SVG"),
    ];
    for (bytes, cause) in files {
        let (delivery, _, text) = fit(bytes).await;
        assert_eq!(delivery.outcome(), Outcome::Unreadable);
        assert_has(text, cause);
    }
}

#[tokio::test]
async fn svg_is_drawn_but_loads_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let secret = solid(8, 8, RED).save_in(folder.path(), "secret").unwrap();
    let svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="64" height="64"><rect width="64" height="64" fill="blue"/><image href="{}" width="64" height="64"/></svg>"#,
        secret.display()
    );
    let (_, sent, text) = fit(svg).await;
    assert!(pixels(&sent[0]).pixels().all(|pixel| *pixel == Rgb(BLUE)));
    assert_has(text, "left out");
}

#[tokio::test]
async fn a_type_that_the_policy_forbids_is_withheld() {
    let runtime = Runtime::builder()
        .policy(ForwardPolicy::default().with_media_types(["image/jpg"]))
        .build()
        .unwrap();
    let (delivery, sent, text) = fit_with(&runtime, numbered(1).data().to_vec(), native()).await;
    assert_eq!((delivery.outcome(), sent.len()), (Outcome::Withheld, 0));
    assert_has(text, "not among the allowed types (image/jpeg)");
}

#[tokio::test]
async fn an_image_is_fitted_once_for_each_target() {
    let (runtime, transcript, small) = (
        stock(),
        conversation([solid(300, 300, RED)]),
        native().with_max_image_side(100),
    );
    let views = [
        view(&runtime, &transcript, &small).await,
        view(&runtime, &transcript, &small).await,
    ];
    assert_eq!(
        images_in(&views[0])[0].data().as_ptr(),
        images_in(&views[1])[0].data().as_ptr()
    );
    assert_eq!(
        images_in(&view(&runtime, &transcript, small.with_max_image_side(50)).await)[0]
            .dimensions(),
        Some((50, 50))
    );
}

async fn words(image: &Image) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    let output = succeed(
        Command::new("tesseract")
            .arg(image.save_in(folder.path(), "page").unwrap())
            .arg("-")
            .env("OMP_THREAD_LIMIT", "1"),
    )
    .await;
    output
        .stdout
        .split(|c: char| !c.is_alphabetic())
        .filter(|word| word.len() > 1)
        .map(str::to_lowercase)
        .collect()
}

#[tokio::test]
#[ignore = "needs Tesseract and fonts"]
async fn the_text_of_an_svg_is_drawn() {
    let svg = r#"<svg xmlns="http://www.w3.org/2000/svg" width="600" height="100"><text x="20" y="60" font-size="40" font-family="No Such Font">quarterly rainfall</text></svg>"#;
    assert_eq!(words(&fit(svg).await.1[0]).await, ["quarterly", "rainfall"]);
}

#[tokio::test]
#[ignore = "needs Tesseract and ../shared"]
async fn the_shared_full_page_screenshot_stays_readable() {
    let page = Image::from_path(shared("large/fullpage-1280x13206.png")).unwrap();
    let (whole, mut expected) = (pixels(&page), Vec::new());
    for strip in whole.chunks(1280 * 3 * 1651) {
        expected.extend(
            words(&Image::from_rgb(1280, strip.len() as u32 / (1280 * 3), strip).unwrap()).await,
        );
    }
    for model in ["anthropic/claude-sonnet-5-6", "anthropic/claude-haiku-4-5"] {
        let mut read = Vec::new();
        for tile in fit_with(
            &stock(),
            page.data().to_vec(),
            Wire::new(model).unwrap().capabilities(),
        )
        .await
        .1
        {
            read.extend(words(&tile).await);
        }
        // Each word of the original counts once, so neither the overlaps nor misreadings can raise the figure.
        let found = expected
            .iter()
            .filter(|word| {
                read.iter()
                    .position(|other| other == *word)
                    .map(|at| read.swap_remove(at))
                    .is_some()
            })
            .count();
        println!("{model}: {found} of {} words", expected.len());
        assert!(expected.len() > 3000 && found * 100 >= expected.len() * 95);
    }
}

/// The request that follows `read_image(name)` in `look`.
async fn looked_at(folder: &std::path::Path, name: &str) -> Value {
    let server = fake::model([
        fake::calls([("read_image", json!({"path": name}))]),
        fake::say("Seen."),
    ])
    .await;
    succeed(
        with_models_at(example("look"), &server.url)
            .current_dir(folder)
            .args(["--model", "anthropic/claude-sonnet-5-6", "Look."]),
    )
    .await;
    server.bodies().remove(1)
}

#[tokio::test]
#[ignore = "needs ../shared and the providers' Python SDKs"]
async fn every_shared_image_goes_through_look_and_matches_pillows_reading() {
    let manifest: Value =
        serde_json::from_slice(&std::fs::read(shared("images/manifest.json")).unwrap()).unwrap();
    let mut files: Vec<_> = manifest
        .as_object()
        .unwrap()
        .keys()
        .map(|name| format!("images/{name}"))
        .collect();
    files.extend(
        crate::support::process::files_in(&shared("large"))
            .iter()
            .map(|path| format!("large/{}", path.file_name().unwrap().display())),
    );
    assert!(files.len() > 85);

    let (folder, mut bodies, mut pairs) = (tempfile::tempdir().unwrap(), Vec::new(), Vec::new());
    for file in &files {
        let body = looked_at(&shared(""), file).await;
        match fake::images(&body).as_slice() {
            [] => assert!(file.ends_with(".avif"), "{file}: {}", body["messages"][2]),
            [sent] if !file.ends_with(".svg") => {
                pairs.extend([shared(file), sent.save_in(folder.path(), "sent").unwrap()])
            }
            _ => assert!(file.ends_with(".svg") || file.contains("fullpage")),
        }
        bodies.push(body);
    }
    check("anthropic", &bodies).await;
    succeed(crate::support::process::python("judges/same_picture.py").args(pairs)).await;
}

#[tokio::test]
#[ignore = "needs the providers' Python SDKs, and takes a minute unoptimised"]
async fn huge_heavy_mislabelled_and_cut_off_files_go_through_look() {
    let heavy = noise(1900, 1900, 1);
    assert!(heavy.data().len() > 10 << 20);
    let files = [
        ("huge.png", solid(9000, 12_000, BLUE).data().to_vec(), 1),
        ("heavy.png", heavy.data().to_vec(), 1),
        ("really-png.jpg", numbered(1).data().to_vec(), 1),
        ("cut.png", heavy.data()[..9999].to_vec(), 0),
    ];
    let (folder, mut bodies) = (tempfile::tempdir().unwrap(), Vec::new());
    for (name, bytes, count) in files {
        std::fs::write(folder.path().join(name), bytes).unwrap();
        let body = looked_at(folder.path(), name).await;
        assert_eq!(fake::images(&body).len(), count, "{name}");
        bodies.push(body);
    }
    assert!(
        pixels(&fake::images(&bodies[0])[0])
            .pixels()
            .all(|pixel| is_near(pixel, BLUE))
    );
    check("anthropic", &bodies).await;
}

#[tokio::test]
async fn the_tiles_of_one_image_fit_the_request_together() {
    let model = native()
        .with_max_image_side(100)
        .with_max_request_bytes(30_000);
    assert_eq!(
        fit_with(&stock(), noise(80, 700, 1).data().to_vec(), model)
            .await
            .0
            .outcome(),
        Outcome::Tiled
    );
}
