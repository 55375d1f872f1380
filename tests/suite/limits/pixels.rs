//! Pictures of any shape stay within the stated memory. The tests of size set their own caps.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use image::ImageFormat;
use serde_json::json;
use tool_sdk::runtime::Outcome;
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{Agent, Delivery, Image, Limits, Runtime, Task, ToolResponse, Transcript};

use crate::support::pictures::{BLUE, RED, encoded, halves, is_near, pixels, solid};
use crate::support::process::is_capped;
use crate::support::{
    assert_has, assert_lacks, conversation, eventually, native, returning, stock, text_in, view,
};

async fn delivery(file: impl AsRef<[u8]>) -> Delivery {
    let image = Image::from_bytes(file.as_ref()).unwrap();
    view(&stock(), &conversation([image]), native())
        .await
        .deliveries()[0]
        .clone()
}

/// A black PNG of one bit for each pixel, which takes little to make.
pub(super) fn black(width: u32, height: u32) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width, height);
    encoder.set_depth(png::BitDepth::One);
    encoder.set_filter(png::Filter::NoFilter);
    let mut writer = encoder.write_header().unwrap();
    let mut rows = writer.stream_writer().unwrap();
    let row = vec![0; width.div_ceil(8) as usize];
    (0..height).for_each(|_| rows.write_all(&row).unwrap());
    rows.finish().unwrap();
    drop(writer);
    file
}

/// A grey JPEG in colour format that is to be turned a quarter. Its scan repeats that of four blocks.
pub(super) fn turned_jpeg(width: u16, height: u16) -> Vec<u8> {
    let small = encoded(
        image::RgbImage::from_pixel(32, 8, image::Rgb([128; 3])),
        ImageFormat::Jpeg,
    );
    let marker = |code: u8| {
        small
            .windows(2)
            .position(|pair| pair == [0xFF, code])
            .unwrap()
    };
    let (frame, scan) = (marker(0xC0), marker(0xDA) + 14);
    let mut head = small[2..scan].to_vec();
    head[frame + 3..frame + 7]
        .copy_from_slice(&[height.to_be_bytes(), width.to_be_bytes()].concat());
    let exif = b"\xFF\xD8\xFF\xE1\0\x22Exif\0\0MM\0\x2A\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    let repeats = usize::from(width) * usize::from(height) / (32 * 8);
    [
        &exif[..],
        &head,
        &small[scan..scan + 7].repeat(repeats),
        b"\xFF\xD9",
    ]
    .concat()
}

fn svg(width: u32, height: u32, body: &str) -> String {
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}">{body}</svg>"#
    )
}

#[tokio::test]
async fn a_picture_of_one_endless_row_is_a_note_that_blames_its_shape() {
    if !is_capped(600).await {
        return;
    }
    let row = delivery(black(200_000_000, 1)).await;
    assert_eq!(row.outcome(), Outcome::Unreadable);
    assert_has(row.reason(), "200000000x1");
    assert_has(row.reason(), "memory");
    assert_eq!(delivery(black(100_000, 1)).await.outcome(), Outcome::Tiled);
}

#[tokio::test]
#[ignore = "resizes 200 megapixels unoptimised"]
async fn a_turned_photograph_of_200_megapixels_is_fitted_in_a_gigabyte() {
    if !is_capped(1000).await {
        return;
    }
    let fitted = delivery(turned_jpeg(16_320, 12_240)).await;
    assert_eq!(fitted.outcome(), Outcome::Fitted, "{fitted}");
    let (width, height) = fitted.images()[0].dimensions().unwrap();
    assert!(width < height);
}

#[tokio::test]
#[ignore = "draws eight shadows unoptimised"]
async fn eight_large_svgs_with_a_shadow_are_drawn_within_the_stated_memory() {
    if !is_capped(900).await {
        return;
    }
    let shadowed = |n: u32| {
        let body = format!(
            r#"<filter id="f"><feDropShadow dx="{n}" dy="40" stdDeviation="20"/></filter><rect width="7016" height="4961" fill="red" filter="url(#f)"/>"#
        );
        Image::from_bytes(svg(7016, 4961, &body)).unwrap()
    };
    let patient = Limits::default()
        .with_svg_timeout(Duration::MAX)
        .with_max_image_side(700);
    let runtime = Runtime::builder().limits(patient).build().unwrap();
    let all = conversation([(0..8).map(shadowed).collect::<ToolResponse>()]);
    for delivery in view(&runtime, &all, native()).await.deliveries() {
        assert!(is_near(pixels(&delivery.images()[0]).get_pixel(9, 9), RED));
    }
}

#[tokio::test]
async fn a_small_svg_that_would_need_gigabytes_is_a_note_that_says_so() {
    if !is_capped(600).await {
        return;
    }
    let path = format!(
        r#"<path id="p0" stroke="red" d="M0 0{}"/>"#,
        " l1 1 1 -1".repeat(1000)
    );
    let tenfold = |n: u32| {
        format!(
            r#"<g id="p{n}">{}</g>"#,
            format!(r##"<use href="#p{}"/>"##, n - 1).repeat(10)
        )
    };
    let copies = format!(
        "<defs>{path}{}</defs><use href=\"#p5\"/>",
        (1..=5).map(tenfold).collect::<String>()
    );
    let marker = |n: u32| {
        format!(
            r#"<marker id="m{n}"><path marker-mid="url(#m{})" d="M0 0{}"/></marker>"#,
            n + 1,
            " l1 1".repeat(100)
        )
    };
    let markers = format!(
        r#"{}<path marker-mid="url(#m0)" d="M0 0 1 1 2 2"/>"#,
        (0..6).map(marker).collect::<String>()
    );
    let pattern = r#"<pattern id="p" width="9000" height="9000" patternUnits="userSpaceOnUse"><rect width="5" height="5"/></pattern><rect width="9" height="9" fill="url(#p)"/>"#;
    let entities = format!(
        r#"<!DOCTYPE svg [<!ENTITY a "{}">]>{}"#,
        "a".repeat(100_000),
        svg(9, 9, &format!("<desc>{}</desc>", "&a;".repeat(30_000)))
    );
    let entities = entities.replacen("<!DOCTYPE", "<!--<svg--><!DOCTYPE", 1);
    for file in [
        svg(9, 9, &copies),
        svg(9, 9, &markers),
        svg(9, 9, pattern),
        entities,
    ] {
        assert_has(delivery(file).await.reason(), "memory");
    }
}

#[tokio::test]
async fn a_legal_image_and_a_small_one_pass_a_queue_of_photographs() {
    if !is_capped(1500).await {
        return;
    }
    let finished = Arc::new(AtomicUsize::new(0));
    // They differ, since copies of one picture would all be done with the first.
    for n in 0..40 {
        let (large, finished) = (black(5000, 5000 + n), finished.clone());
        tokio::spawn(async move {
            delivery(large).await;
            finished.fetch_add(1, Ordering::SeqCst);
        });
    }
    eventually("the queue to move", || finished.load(Ordering::SeqCst) > 0).await;
    assert_eq!(
        delivery(solid(2, 1, RED).data()).await.outcome(),
        Outcome::Unchanged
    );
    assert_eq!(
        delivery(encoded(halves(20, 10), ImageFormat::Gif))
            .await
            .outcome(),
        Outcome::Fitted
    );
    assert!(finished.load(Ordering::SeqCst) < 20);
}

#[tokio::test]
async fn one_runs_photographs_do_not_starve_anothers() {
    if !is_capped(1500).await {
        return;
    }
    let album = (0..60).map(|n| Image::from_bytes(black(3000 + n, 3000)).unwrap());
    let album = conversation([album.collect::<ToolResponse>()]);
    let runtime = stock();
    let later = async {
        // By the time that this one is done, the album has taken its place in the queue.
        delivery(black(3000, 3002)).await;
        delivery(black(3000, 3001)).await
    };
    tokio::select! {
        _ = view(&runtime, &album, native()) => panic!("the whole album went first"),
        one = later => assert_eq!(one.outcome(), Outcome::Fitted),
    }
}

#[tokio::test]
async fn an_image_that_the_host_was_too_slow_for_is_tried_again_by_recall_and_by_the_next_run() {
    if !is_capped(1500).await {
        return;
    }
    // Four drawings that run out of time leave the host too busy for any other, until they end.
    let hasty =
        Runtime::builder().limits(Limits::default().with_svg_timeout(Duration::from_millis(50)));
    let hasty = hasty.build().unwrap();
    let slow = r#"<filter id="f"><feTurbulence baseFrequency=".1" numOctaves="9"/></filter><rect width="9" height="9" filter="url(#f)"/>"#;
    let slow = |n: u32| Image::from_bytes(svg(9, 9, &format!("{slow}<!--{n}-->"))).unwrap();
    let blue = Image::from_bytes(svg(9, 9, r#"<rect width="9" height="9" fill="blue"/>"#)).unwrap();
    let four = conversation([(0..4).map(slow).collect::<ToolResponse>()]);
    while !text_in(view(&hasty, &four, native()).await.messages()).contains("still busy") {}

    let id = crate::support::short(blue.data());
    let model = ScriptedModel::new()
        .call("draw", json!({}))
        .call("wait", json!({}))
        .call("recall", json!({"id": id}))
        .say("Seen.")
        .say("Again.");
    let wait = tool_sdk::tool_fn(crate::support::definition("wait"), async |_, _| {
        while delivery(svg(9, 9, "")).await.outcome() != Outcome::Fitted {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    });
    let agent = Agent::builder(model.clone())
        .tool(returning("draw", blue))
        .tool(wait);
    let agent = agent.build().unwrap();
    let run = agent.run("Go.").await.unwrap();
    let requests = model.requests();
    assert_has(text_in(requests[1].messages()), "still busy");
    assert_has(text_in(requests[1].messages()), &id);
    assert!(requests[2].messages().starts_with(requests[1].messages()));
    assert!(is_near(
        pixels(&requests[3].images()[0]).get_pixel(9, 9),
        BLUE
    ));

    let mut saved: Transcript = serde_json::from_value(json!(run.transcript())).unwrap();
    agent
        .run(Task::new("And now?").with_transcript(&mut saved))
        .await
        .unwrap();
    assert_lacks(text_in(model.requests()[4].messages()), "still busy");
}

#[tokio::test]
async fn text_that_no_font_of_the_host_can_draw_gets_a_remark() {
    // This host may have a font for Chinese, but none has one for an unassigned character.
    let drawn = async |text: &str| {
        let image =
            Image::from_bytes(svg(200, 50, &format!(r#"<text y="30">{text}</text>"#))).unwrap();
        text_in(
            view(&stock(), &conversation([image]), native())
                .await
                .messages(),
        )
    };
    assert_has(drawn("\u{3FFF0}雨量").await, "font");
    assert_lacks(drawn("Rain").await, "boxes");
}
