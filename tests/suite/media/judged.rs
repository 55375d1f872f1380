//! The public files, judged by other people's programs.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tool_sdk::runtime::Outcome;
use tool_sdk::{Content, Limits, Resource, Runtime, Wire};

use super::{sent, takes_all};
use crate::support::endpoint::Endpoint;
use crate::support::process::{
    check, example, files_in, is_capped, python, succeed, with_models_at,
};
use crate::support::{
    assert_has, body_for, conversation, fake, native, results_in, shared, text_in, view,
};

fn samples(folder: &str) -> Vec<PathBuf> {
    let mut files = files_in(&shared(folder));
    files.retain(|file| file.extension().is_some());
    files
}

fn resource(file: &Path) -> Resource {
    Resource::from_bytes("file:///sample", std::fs::read(file).unwrap())
}

/// The judge's verdict on each page that a model with vision gets of `file`.
async fn verdicts(file: &Path) -> Vec<Value> {
    let folder = tempfile::tempdir().unwrap();
    // Without `recall`, a page of plain text has its picture too.
    let runtime = Runtime::builder().recall(false).build().unwrap();
    let view = view(&runtime, &conversation([resource(file)]), native()).await;
    let mut page = "1".to_owned();
    for part in results_in(view.messages())[0].response().parts() {
        match part.content() {
            Content::Image { data, .. } => {
                std::fs::write(folder.path().join(format!("{page}.picture")), data).unwrap()
            }
            // A scan has no text before its picture.
            Content::Text(text) if text.starts_with("[The picture of page ") => {
                page = text.split(' ').nth(4).unwrap().to_owned();
                let mut words = std::fs::OpenOptions::new();
                words
                    .create(true)
                    .append(true)
                    .open(folder.path().join(format!("{page}.txt")))
                    .unwrap();
            }
            Content::Text(text) if text.starts_with("[Page ") => {
                page = text.split(' ').nth(1).unwrap().to_owned();
                std::fs::write(
                    folder.path().join(format!("{page}.txt")),
                    text.split_once(']').unwrap().1,
                )
                .unwrap();
            }
            _ => {}
        }
    }
    let output = succeed(python("judges/judge_media.py").arg(file).arg(folder.path())).await;
    output
        .stdout
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// PDFium misreads these pages, so another test below holds them to what they show.
/// It gives Arabic backwards, reads ‖ as "k" and ≠ as "6=", and parts ℝ from its exponent.
fn is_misread_by_pdfium(file: &Path, page: u64) -> bool {
    let name = file.file_name().unwrap().to_str().unwrap();
    name.starts_with("habibi") || (name.starts_with("GeoTopo") && [11, 15, 17].contains(&page))
}

#[tokio::test]
#[ignore = "needs ../shared and Python; see .ci/install"]
async fn shared_pdfs_have_the_words_and_the_looks_that_pdfium_gives_them() {
    let (mut pages, mut words, mut missed, mut faults) = (0, 0, 0, Vec::new());
    for file in samples("documents")
        .iter()
        .filter(|file| !file.ends_with("libreoffice-writer-password.pdf"))
    {
        let verdicts = verdicts(file).await;
        assert!(!verdicts.is_empty(), "{file:?}");
        for verdict in verdicts {
            let (expected, missing) = (
                verdict["words"].as_u64().unwrap() as usize,
                verdict["missing"].as_array().unwrap().len(),
            );
            (pages, words, missed) = (pages + 1, words + expected, missed + missing);
            if (missing * 20 > expected
                && !is_misread_by_pdfium(file, verdict["page"].as_u64().unwrap()))
                || verdict["mean"].as_f64().unwrap() > 1.0
                || verdict["worst"].as_u64().unwrap() > 40
            {
                faults.push(format!("{:?}: {verdict}", file.file_name().unwrap()));
            }
        }
    }
    println!("{pages} pages, and {missed} of {words} words missing");
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[tokio::test]
#[ignore = "needs ../shared"]
async fn shared_columns_arabic_mathematics_forms_and_locked_files_read_as_a_person_would_read_them()
{
    let text = async |name: &str| {
        text_in(
            sent(
                resource(&shared("documents").join(name)),
                native().with_vision(false),
            )
            .await
            .messages(),
        )
    };
    let expected = [
        (
            "multicolumn.pdf",
            "Abstract\nThis is a sample document with two columns filled\nwith Lorem Ipsum text.\nLorem ipsum",
        ),
        ("habibi.pdf", "حَبيبي habibi"),
        ("habibi-oneline-cmap.pdf", "حَبيبي habibi"),
        (
            "libreoffice-form.pdf",
            "First Name\tAlice\tLast Name\nBirthday\nGender:\n[ ]\tFemale\t[ ]\tMale\nNationality:",
        ),
        ("pdflatex-forms.pdf", "Name\nCheck\t[ ]\nSubmit\n"),
    ];
    for (name, wanted) in expected {
        assert_has(text(name).await, wanted);
    }
    assert_eq!(
        text("habibi-rotated.pdf")
            .await
            .matches("حَبيبي habibi")
            .count(),
        4
    );
    let mathematics = text("GeoTopo-komprimiert.pdf").await;
    for wanted in [
        "max(‖x1 − x2‖, ‖y1 − y2‖) ist Metrik",
        "Rn und Sn \\ { N } sind homöomorph",
        "Ist A ∩ B ≠ ∅, dann ist A ∪ B zusammenhängend.",
    ] {
        assert_has(&mathematics, wanted);
    }
    let locked = sent(
        resource(&shared("documents/libreoffice-writer-password.pdf")),
        takes_all(),
    )
    .await;
    assert_has(text_in(locked.messages()), "locked with a password");
}

#[tokio::test]
#[ignore = "needs ../shared and Python; see .ci/install"]
async fn shared_heic_files_have_the_colours_that_libheif_gives_them() {
    for file in samples("heic") {
        let delivery = sent(resource(&file), native()).await.deliveries()[0].clone();
        // Phones halve the resolution of colour, and the decoder takes nothing else.
        if file.ends_with("RGB_8_chroma444.heif") {
            assert_has(delivery.reason(), "convert it to JPEG");
            continue;
        }
        assert_eq!(delivery.outcome(), Outcome::Fitted, "{file:?} {delivery}");
        // Its transparent areas are filled in, which libheif's are not.
        if !delivery.reason().contains("transparent") {
            let verdict = verdicts(&file).await.remove(0);
            println!("{:?}: {verdict}", file.file_name().unwrap());
            assert!(
                verdict["mean"].as_f64().unwrap() < 3.0
                    && (verdict["aspect"].as_f64().unwrap() - 1.0).abs() < 0.01,
                "{file:?} {verdict}"
            );
        }
    }
}

#[tokio::test]
#[ignore = "needs ../shared and Python; see .ci/install"]
async fn shared_heic_saved_in_any_way_gives_its_picture_or_a_note() {
    let folder = tempfile::tempdir().unwrap();
    succeed(
        python("judges/resave_heic.py")
            .arg(shared("heic/pug.heic"))
            .arg(folder.path()),
    )
    .await;
    let mut pictures = 0;
    for file in files_in(folder.path()) {
        let delivery = sent(resource(&file), native()).await.deliveries()[0].clone();
        if delivery.outcome() == Outcome::Unreadable {
            assert_has(delivery.reason(), "convert it to JPEG");
            assert!(!file.to_str().unwrap().contains("chroma420"), "{file:?}");
            continue;
        }
        let verdict = verdicts(&file).await.remove(0);
        assert!(
            verdict["mean"].as_f64().unwrap() < 3.0,
            "{file:?} {verdict}"
        );
        pictures += 1;
    }
    assert!(pictures > 0);
}

#[tokio::test]
#[ignore = "needs ../shared and Python; see .ci/install"]
async fn shared_files_give_legal_requests_through_each_api_a_compatible_server_and_a_text_only_model()
 {
    // The same bytes serve every model, so that what was read of them is kept.
    let files: Vec<Resource> = [samples("documents"), samples("heic")]
        .concat()
        .iter()
        .map(|file| resource(file))
        .collect();
    let models = [
        "anthropic/claude-sonnet-5-6",
        "openai/gpt-5.5",
        "openai-chat/gpt-4.1",
        "gemini/gemini-3-flash",
        "gemini/gemini-2.5-pro",
        "openai-chat/qwen3-vl",
        "ollama/gpt-oss",
    ];
    for model in models {
        let mut bodies = Vec::new();
        for file in &files {
            bodies.push(body_for(&Wire::new(model).unwrap(), &conversation([file.clone()])).await);
        }
        check(model, &bodies).await;
    }
}

#[tokio::test]
#[ignore = "needs ../shared"]
async fn shared_files_are_read_by_look() {
    let read = |path: &str| ("read_file", json!({"path": path}));
    let turn = fake::calls([
        read("documents/pdflatex-4-pages.pdf"),
        read("heic/RGB_8__29x100.heif"),
        read("README.md"),
        read("../main"),
    ]);
    let endpoint = Endpoint::new("openai-chat/local", [], [turn]);
    let server = endpoint.serve().await;
    let mut look = with_models_at(example("look"), &server.url);
    let output = succeed(
        look.args(["--model", "openai-chat/local", "What is there?"])
            .current_dir(shared(".")),
    )
    .await;
    assert_has(
        output.stderr,
        "to the model: pdflatex-4-pages.pdf, application/pdf",
    );
    let last = endpoint.turns().pop().unwrap();
    // The pages have only text, so the one picture is the HEIC's.
    assert_eq!(last.images().len(), 1);
    for wanted in [
        "[Page 4 of 4]",
        "# Shared material",
        "There is no file ../main",
    ] {
        assert_has(&last.body, wanted);
    }
}

#[tokio::test]
#[ignore = "needs ../shared"]
async fn shared_files_that_are_damaged_never_panic_or_hang() {
    if !is_capped(1500).await {
        return;
    }
    let runtime = Runtime::builder()
        .limits(
            Limits::default()
                .with_max_document_pages(1)
                .with_max_image_side(100),
        )
        .build()
        .unwrap();
    let mut state: u64 = 1;
    let mut random = move |below: usize| {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % below
    };
    for file in [samples("documents"), samples("heic")].concat() {
        let whole = std::fs::read(&file).unwrap();
        for round in 0..if whole.len() > 200_000 { 2 } else { 12 } {
            let mut bytes = whole.clone();
            if round % 4 == 0 {
                bytes.truncate(16 + random(whole.len() - 16));
            } else {
                (0..1 << round.min(7))
                    .for_each(|_| bytes[16 + random(whole.len() - 16)] = random(256) as u8);
            }
            let view = view(
                &runtime,
                &conversation([Resource::from_bytes("file:///damaged", bytes)]),
                native(),
            )
            .await;
            let delivery = &view.deliveries()[0];
            assert!(
                !delivery.reason().is_empty() && !delivery.reason().contains("document_timeout"),
                "{file:?} {round} {delivery}"
            );
        }
    }
}
