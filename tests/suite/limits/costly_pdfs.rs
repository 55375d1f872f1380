//! Small PDFs that would take any amount of memory or time.

use std::time::Duration;

use tool_sdk::runtime::Outcome;
use tool_sdk::{Document, Limits, Runtime};

use crate::support::files::{deflated, multiplying, pdf_of, stream};
use crate::support::process::is_capped;
use crate::support::{assert_has, conversation, native, stock, text_in, view};

#[tokio::test]
async fn a_small_pdf_that_would_need_gigabytes_or_years_is_a_note_that_says_so() {
    if !is_capped(600).await {
        return;
    }
    let zeros = deflated(&vec![0; 8 << 20]);
    // Each block of deflate's output is the same after the first, so the gigabytes need never exist.
    let mut encoder = flate2::Compress::new(flate2::Compression::default(), true);
    let mut block = |bytes: &[u8]| {
        let mut out = Vec::with_capacity(1 << 20);
        encoder
            .compress_vec(bytes, &mut out, flate2::FlushCompress::Full)
            .unwrap();
        out
    };
    let gigabytes = deflated(
        &[
            block(&vec![0; 8 << 20]),
            block(&vec![0; 8 << 20]).repeat(300),
        ]
        .concat(),
    );
    let twice = "/Filter [/FlateDecode /FlateDecode]";
    let image = |size: &str, data: &[u8]| {
        let object = stream(
            &format!("/Subtype /Image /ColorSpace /DeviceGray /BitsPerComponent 8 {size}"),
            data,
        );
        pdf_of(
            &[("", "/X Do".into())],
            "/XObject << /X 4 0 R >>",
            "",
            &[object],
        )
    };
    let files = [
        (pdf_of(&[(twice, gigabytes.clone())], "", "", &[]), "memory"),
        (
            image("/Width 60000 /Height 60000 /Filter /FlateDecode", &zeros),
            "memory",
        ),
        (
            image(&format!("/Width 9 /Height 9 {twice}"), &gigabytes),
            "memory",
        ),
        (
            pdf_of(
                &[("", Vec::new())],
                "",
                "",
                &[stream(
                    &format!("/Type /ObjStm /N 1 /First 4 {twice}"),
                    &gigabytes,
                )],
            ),
            "memory",
        ),
        (multiplying(30), "too many shapes"),
    ];
    let patient = Runtime::builder()
        .limits(Limits::default().with_document_timeout(Duration::MAX))
        .build()
        .unwrap();
    for (file, cause) in files {
        assert!(file.len() < 50_000);
        let view = view(
            &patient,
            &conversation([Document::from_bytes(file).unwrap()]),
            native().with_documents(true),
        )
        .await;
        assert_eq!(
            view.deliveries()[0].outcome(),
            Outcome::Unreadable,
            "{}",
            view.deliveries()[0]
        );
        assert_has(view.deliveries()[0].reason(), cause);
    }
}

#[tokio::test]
async fn a_page_of_endlessly_nested_arrays_is_blank() {
    if !is_capped(600).await {
        return;
    }
    let file = Document::from_bytes(pdf_of(&[("", "[".repeat(500_000).into())], "", "", &[]));
    let view = view(
        &stock(),
        &conversation([file.unwrap()]),
        native().with_vision(false),
    )
    .await;
    assert_has(text_in(view.messages()), "is blank");
}

#[tokio::test]
async fn a_page_that_takes_too_long_is_a_note_that_names_the_limit() {
    if !is_capped(1500).await {
        return;
    }
    let hasty = Runtime::builder()
        .limits(Limits::default().with_document_timeout(Duration::from_millis(1)))
        .build()
        .unwrap();
    let slow = conversation([Document::from_bytes(multiplying(30)).unwrap()]);
    assert_has(
        text_in(view(&hasty, &slow, native()).await.messages()),
        "document_timeout",
    );
}
