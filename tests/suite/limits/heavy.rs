//! Heavy files, in a process that may have only 512 MB. Each is read or explained, and the process lives.

use futures_util::future::join_all;
use image::{GrayImage, ImageFormat, Luma};
use serde_json::json;
use tool_sdk::runtime::Outcome;
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{Agent, Document, Forwarded, Image, Prompt, ToolResponse};

use super::pixels::{black, turned_jpeg};
use crate::support::files::{deflated, multiplying_forms, pdf_from, pdf_of, stream, text_at};
use crate::support::pictures::{self, RED, encoded, is_near, pixels};
use crate::support::process::is_capped;
use crate::support::{
    assert_has, conversation, images_in, native, results_in, stock, text_in, view,
};

const CAP: usize = 512;

async fn sent(response: impl Into<ToolResponse>) -> Forwarded {
    view(&stock(), &conversation([response.into()]), native()).await
}

/// As FPDF writes it: every page names one list of all the pictures, and draws its own.
fn catalogue(pages: usize) -> Document {
    let listed = |entry: &dyn Fn(usize) -> String| (0..pages).map(entry).collect::<String>();
    let kids = listed(&|n| format!("{} 0 R ", 4 + 3 * n));
    let pictures = listed(&|n| format!("/I{n} {} 0 R ", 6 + 3 * n));
    let mut objects: Vec<Vec<u8>> = vec![
        "<< /Type /Catalog /Pages 2 0 R >>".into(),
        format!("<< /Type /Pages /Count {pages} /MediaBox [0 0 250 100] /Kids [{kids}] >>").into(),
        format!("<< /Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >> /XObject << {pictures} >> >>").into(),
    ];
    for n in 0..pages {
        let content = text_at(20, 20, &format!("Item {} is here.", n + 1))
            + &format!("40 0 0 40 0 60 cm /I{n} Do");
        objects.extend([
            format!(
                "<< /Type /Page /Parent 2 0 R /Resources 3 0 R /Contents {} 0 R >>",
                5 + 3 * n
            )
            .into(),
            stream("", content.as_bytes()),
            stream(
                "/Subtype /Image /Width 1 /Height 1 /ColorSpace /DeviceRGB /BitsPerComponent 8",
                &RED,
            ),
        ]);
    }
    Document::from_bytes(pdf_from(&objects)).unwrap()
}

/// At least `count` bytes with no pattern.
fn scatter(count: u32) -> Vec<u8> {
    pixels(&pictures::noise(1000, count.div_ceil(3000), 1)).into_raw()
}

/// A title, and a stroked line through `points` whose heights vary by `noise`.
fn chart(points: u32, noise: u32) -> Document {
    let heights = scatter(points);
    let mut content = text_at(20, 185, "Voltage") + "0.3 w 0 9 m\n";
    for n in 0..points {
        content += &format!(
            "{:.3} {} l\n",
            f64::from(n) * 300.0 / f64::from(points),
            9 + u32::from(heights[n as usize]) % (noise + 1)
        );
    }
    let page = ("/Filter /FlateDecode", deflated((content + "S").as_bytes()));
    Document::from_bytes(pdf_of(&[page], "", "", &[])).unwrap()
}

#[tokio::test]
async fn five_thousand_pages_that_share_their_resources_are_shown_and_searched() {
    if !is_capped(CAP).await {
        return;
    }
    let file = catalogue(5000);
    let search = json!({"id": file.data().id(), "search": "item 4321 is"});
    let model = ScriptedModel::new().call("recall", search).say("Found.");
    let agent = Agent::builder(model.clone()).build().unwrap();
    let run = agent.run(Prompt::from(file)).await.unwrap();
    assert_has(text_in(model.requests()[0].messages()), "Item 20 is here.");
    let found = results_in(run.transcript()).remove(0);
    assert_has(found.response().text(), "1 of its 5000 pages: 4321.");
    assert!(is_near(
        &pixels(&found.response().images()[0])[(30, 30)],
        RED
    ));
}

#[tokio::test]
async fn a_chart_that_cannot_be_drawn_in_the_memory_gives_its_text_and_the_cause() {
    if !is_capped(CAP).await {
        return;
    }
    for file in [
        chart(300_000, 160),
        chart(1_000_000, 160),
        chart(1_000_000, 0),
    ] {
        let told = text_in(sent(file).await.messages());
        assert_has(&told, "Voltage");
        assert_has(&told, "memory");
    }
    assert_eq!(images_in(&sent(chart(20_000, 160)).await).len(), 1);
}

#[tokio::test]
async fn a_page_whose_drawings_have_too_many_shapes_still_gives_its_text() {
    let content = format!("/X Do {}", text_at(20, 185, "Voltage"));
    let file = pdf_of(
        &[("", content.into())],
        "/XObject << /X 4 0 R >>",
        "",
        &multiplying_forms(30),
    );
    let told = text_in(sent(Document::from_bytes(file).unwrap()).await.messages());
    assert_has(told, "too many shapes to show]\nVoltage");
}

/// A black picture, as an object of a PDF.
fn photograph(side: usize) -> Vec<u8> {
    let kind = format!(
        "/Subtype /Image /Width {side} /Height {side} /ColorSpace /DeviceGray /BitsPerComponent 8 /Filter /FlateDecode"
    );
    stream(&kind, &deflated(&vec![0; side * side]))
}

#[tokio::test]
async fn a_page_with_hundreds_of_masks_or_copies_of_a_picture_gives_its_text_and_the_cause() {
    if !is_capped(CAP).await {
        return;
    }
    let shadow = stream(
        "/Subtype /Form /BBox [0 0 999 999] /Group << /S /Transparency /CS /DeviceGray >>",
        b"0.5 g 0 0 999 999 re f",
    );
    let masks: String = (0..300)
        .map(|n| format!("/G{n} << /SMask << /S /Luminosity /G {} 0 R >> >> ", 4 + n))
        .collect();
    let masked: String = (0..300)
        .map(|n| format!("q /G{n} gs {n} 9 30 30 re f Q "))
        .collect();
    let copies = "q 500 0 0 500 9 9 cm /I Do Q ".repeat(200);
    for (content, resources, objects) in [
        (
            masked,
            format!("/ExtGState << {masks} >>"),
            vec![shadow; 300],
        ),
        (
            copies,
            "/XObject << /I 4 0 R >>".to_owned(),
            vec![photograph(1000)],
        ),
    ] {
        let page = ("", (content + &text_at(20, 900, "Poster")).into());
        let file = pdf_of(&[page], &resources, "/MediaBox [0 0 999 999]", &objects);
        let told = text_in(sent(Document::from_bytes(file).unwrap()).await.messages());
        assert_has(&told, "Poster");
        assert_has(&told, "memory");
    }
}

#[tokio::test]
async fn a_page_is_not_charged_for_what_other_pages_draw_or_for_paths_that_have_ended() {
    let text_of = async |file: Vec<u8>| {
        let history = conversation([Document::from_bytes(file).unwrap()]);
        text_in(
            view(&stock(), &history, native().with_vision(false))
                .await
                .messages(),
        )
    };
    let caption = |n: usize| text_at(20, 185, &format!("Plate {n}."));
    let listed = |count: usize| {
        (0..count)
            .map(|n| format!("/R{n} {} 0 R ", 4 + n))
            .collect::<String>()
    };

    // As FPDI merges files: each page is a form, and all pages share the list of them.
    let form = |n| {
        stream(
            "/Subtype /Form /BBox [0 0 300 200]",
            (caption(n) + &"9 9 1 1 re f ".repeat(900)).as_bytes(),
        )
    };
    let pages: Vec<_> = (0..600).map(|n| ("", format!("/R{n} Do").into())).collect();
    let merged = pdf_of(
        &pages,
        &format!("/XObject << {} >>", listed(600)),
        "",
        &(0..600).map(form).collect::<Vec<_>>(),
    );
    assert_has(text_of(merged).await, "Plate 19.");

    let fill = |n| {
        stream(
            &format!(
                "/PatternType 1 /PaintType 1 /TilingType 1 /BBox [0 0 99 99] /XStep 99 /YStep 99 /Resources << /XObject << /I {} 0 R >> >>",
                24 + n
            ),
            b"99 0 0 99 0 0 cm /I Do",
        )
    };
    let objects = [(0..20).map(fill).collect(), vec![photograph(3500); 20]].concat();
    let pages: Vec<_> = (0..20)
        .map(|n| {
            (
                "",
                format!("{} /Pattern cs /R{n} scn 0 0 99 99 re f", caption(n)).into(),
            )
        })
        .collect();
    let album = pdf_of(
        &pages,
        &format!("/Pattern << {} >>", listed(20)),
        "",
        &objects,
    );
    assert_has(text_of(album).await, "Plate 19.");

    let heat_map = caption(1) + &"1 0 0 rg 9 9 1 1 re f ".repeat(250_000);
    assert_has(
        text_of(pdf_of(&[("", heat_map.into())], "", "", &[])).await,
        "Plate 1.",
    );
}

#[tokio::test]
#[ignore = "draws twenty scans unoptimised"]
async fn a_scan_of_500_pages_gives_its_first_ones() {
    if !is_capped(CAP).await {
        return;
    }
    let ink = scatter(1240);
    let paper = GrayImage::from_fn(1240, 1754, |x, y| {
        Luma([if y % 56 == 0 { ink[x as usize] } else { 250 }])
    });
    let kind = "/Subtype /Image /Width 1240 /Height 1754 /ColorSpace /DeviceGray /BitsPerComponent 8 /Filter /DCTDecode";
    let scans = vec![stream(kind, &encoded(paper, ImageFormat::Jpeg)); 500];
    let list: String = (0..500).map(|n| format!("/I{n} {} 0 R ", 4 + n)).collect();
    let pages: Vec<_> = (0..500)
        .map(|n| ("", format!("300 0 0 200 0 0 cm /I{n} Do").into()))
        .collect();
    let file = pdf_of(&pages, &format!("/XObject << {list} >>"), "", &scans);
    drop(scans);
    assert!(file.len() > 60_000_000, "{}", file.len());
    let view = sent(Document::from_bytes(file).unwrap()).await;
    assert_eq!(images_in(&view).len(), 20, "{}", text_in(view.messages()));
}

#[tokio::test]
#[ignore = "resizes 200 megapixels unoptimised"]
async fn four_photographs_of_48_megapixels_at_once_are_all_fitted() {
    if !is_capped(CAP).await {
        return;
    }
    let photographs = (0..4).map(|n| Image::from_bytes(turned_jpeg(8064, 6048 + 8 * n)).unwrap());
    for view in join_all(photographs.map(sent)).await {
        assert_eq!(
            view.deliveries()[0].outcome(),
            Outcome::Fitted,
            "{}",
            view.deliveries()[0]
        );
    }
}

#[tokio::test]
async fn a_picture_that_needs_more_than_the_process_may_have_is_a_note_that_says_how_much_there_is()
{
    if !is_capped(200).await {
        return;
    }
    let view = sent(Image::from_bytes(black(14_000, 14_000)).unwrap()).await;
    assert_has(view.deliveries()[0].reason(), "the host can spare");
}
