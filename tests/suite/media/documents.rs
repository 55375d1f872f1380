use serde_json::{Value, json};
use tool_sdk::runtime::Outcome;
use tool_sdk::{Capabilities, Document, Limits, Runtime, ToolResponse, ToolResult, Wire};

use super::{fetching, request, sent, takes_all};
use crate::support::files::{book, deflated, drawn, pdf_of, text_at};
use crate::support::pictures::{RED, is_near, pixels};
use crate::support::{
    assert_has, assert_lacks, body_for, conversation, images_in, native, results_in, text_in, view,
};

const RED_SQUARE: &str = "1 0 0 rg 0 150 50 50 re f\n";

async fn text_of(file: impl Into<tool_sdk::Blob>) -> String {
    text_in(
        sent(
            Document::from_bytes(file).unwrap(),
            native().with_vision(false),
        )
        .await
        .messages(),
    )
}

async fn recalled(document: Document, model: Capabilities, mut arguments: Value) -> ToolResult {
    arguments["id"] = json!(document.data().id());
    let (agent, _) = fetching(document, model, &[("recall", arguments)]);
    results_in(
        agent
            .limits(Limits::default().with_max_document_pages(3))
            .build()
            .unwrap()
            .run("Go.")
            .await
            .unwrap()
            .transcript(),
    )
    .remove(1)
}

#[tokio::test]
async fn a_model_that_takes_pdfs_gets_the_file_in_its_apis_shape() {
    let (pdf, base64) = (
        book(1, 2).with_name("bill.pdf"),
        book(1, 2).data().base64().to_owned(),
    );
    let url = format!("data:application/pdf;base64,{base64}");
    let inline = json!({"inlineData": {"mimeType": "application/pdf", "data": base64}});
    let shapes = [
        (
            "anthropic/claude-sonnet-5-6",
            "/messages/2/content/0/content/1",
            json!({"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": base64}}),
        ),
        (
            "openai/gpt-5.5",
            "/input/2/output/1",
            json!({"type": "input_file", "filename": "bill.pdf", "file_data": url}),
        ),
        (
            "openai-chat/gpt-4.1",
            "/messages/3/content/2",
            json!({"type": "file", "file": {"filename": "bill.pdf", "file_data": url}}),
        ),
        (
            "gemini/gemini-3-flash",
            "/contents/2/parts/0/functionResponse/parts/0",
            inline.clone(),
        ),
        ("gemini/gemini-2.5-pro", "/contents/3/parts/2", inline),
    ];
    for (model, place, block) in shapes {
        let body = body_for(&Wire::new(model).unwrap(), &conversation([pdf.clone()])).await;
        assert_eq!(body.pointer(place), Some(&block), "{model}");
    }
    for model in [
        "anthropic/local",
        "openai/local",
        "openai-chat/qwen3-vl",
        "ollama/gemma4",
        "anthropic/claude-3-haiku",
    ] {
        let body = body_for(&Wire::new(model).unwrap(), &conversation([pdf.clone()])).await;
        assert_lacks(&body, "JVBER");
        assert_has(&body, "Leaf 2 of book 1.");
    }
}

#[tokio::test]
async fn any_other_model_gets_each_pages_text_and_then_its_picture() {
    let view = sent(
        drawn([
            text_at(20, 100, "One."),
            RED_SQUARE.to_owned(),
            String::new(),
        ]),
        native(),
    )
    .await;
    let parts: Vec<String> = results_in(view.messages())[0]
        .response()
        .parts()
        .iter()
        .map(|part| part.content().to_string())
        .collect();
    let starts = [
        "[Document ",
        "[Page 1 of 3]\nOne.",
        "[The picture of page 1 of 19785a77, 600x400",
        "[image",
        "[The picture of page 2",
        "[image",
        "[Page 3 of 3 is blank",
    ];
    assert_eq!(parts.len(), starts.len(), "{parts:?}");
    assert!(
        parts
            .iter()
            .zip(starts)
            .all(|(part, start)| part.starts_with(start)),
        "{parts:?}"
    );
    let square = pixels(&images_in(&view)[1]);
    assert!(is_near(&square[(50, 50)], RED) && is_near(&square[(150, 50)], [255; 3]));
    assert_eq!(
        (
            view.deliveries()[0].outcome(),
            view.deliveries()[0].sent().len()
        ),
        (Outcome::Fitted, 2)
    );
}

#[tokio::test]
async fn a_model_without_vision_gets_the_text_and_is_told_of_a_scan() {
    let view = sent(
        drawn([text_at(20, 100, "One."), RED_SQUARE.to_owned()]),
        takes_all().with_vision(false),
    )
    .await;
    assert!(images_in(&view).is_empty() && request(&view).documents().is_empty());
    assert_has(text_in(view.messages()), "One.\n[Page 2 of 2 is a scan");
}

#[tokio::test]
async fn text_comes_in_reading_order_whatever_order_it_was_drawn_in() {
    let column = |x: u32, name: &str| {
        text_at(x, 140, &format!("{name} 1")) + &text_at(x, 126, &format!("{name} 2"))
    };
    let page = [
        text_at(140, 10, "Footnote"),
        column(160, "Right"),
        column(20, "Left"),
        text_at(20, 185, "A title that is as wide as both of the columns"),
    ]
    .concat();
    assert_has(
        text_of(drawn([page]).data().clone()).await,
        "columns\nLeft 1\nLeft 2\nRight 1\nRight 2\nFoot",
    );
    let table = [
        text_at(20, 140, "Tea"),
        text_at(200, 140, "2.50"),
        text_at(20, 126, "Cake"),
        text_at(200, 126, "4.00"),
    ]
    .concat();
    assert_has(
        text_of(drawn([table]).data().clone()).await,
        "Tea\t2.50\nCake\t4.00",
    );
}

#[tokio::test]
async fn a_forms_values_stand_beside_their_labels_and_a_password_stays_out() {
    let widget = |y: u32, rest: &str| {
        format!(
            "<< /Subtype /Widget /Rect [100 {y} 200 {}] {rest} >>",
            y + 14
        )
    };
    let annotations = [
        widget(148, "/FT /Tx /V (Ada)"),
        widget(118, "/FT /Btn /AS /Yes"),
        widget(88, "/FT /Tx /Ff 8192 /V (hunter2)"),
        "<< /Subtype /Text /Contents (Check this.) >>".into(),
    ];
    let labels = text_at(20, 150, "Name:") + &text_at(20, 120, "Member:");
    let text = text_of(pdf_of(
        &[("", labels.into())],
        "",
        &format!("/Annots [{}]", annotations.concat()),
        &[],
    ))
    .await;
    assert_has(text, "Name:\tAda\nMember:\t[x]\n[A comment: Check this.]");
}

#[tokio::test]
async fn a_value_stands_between_two_labels_and_labels_between_their_headings() {
    let headings = text_at(20, 170, "You") + &text_at(20, 130, "Your cat");
    let labels = text_at(20, 150, "First:") + &text_at(200, 150, "Last:");
    let value = "/Annots [<< /Subtype /Widget /Rect [60 148 180 162] /FT /Tx /V (Ada) >>]";
    let text = text_of(pdf_of(&[("", (headings + &labels).into())], "", value, &[])).await;
    assert_has(text, "You\nFirst:\tAda\tLast:\nYour cat");
}

#[tokio::test]
async fn highlights_and_ink_are_drawn_though_the_file_has_no_picture_of_them() {
    let marks = "/Annots [
        << /Subtype /Highlight /C [1 0 0] /QuadPoints [10 190 60 190 10 160 60 160] >>
        << /Subtype /Ink /C [1 0 0] /BS << /W 8 >> /InkList [[100 100 200 100] []] >>
        << /Subtype /Square /C [1 0 0] /F 2 /BS << /W 8 >> /Rect [250 20 280 50] >>]";
    let file = pdf_of(&[("", text_at(20, 20, "Words").into())], "", marks, &[]);
    let view = sent(Document::from_bytes(file).unwrap(), native()).await;
    let page = pixels(&images_in(&view)[0]);
    assert!(is_near(page.get_pixel(60, 50), [255, 0, 0]));
    assert!(is_near(page.get_pixel(300, 200), [255, 0, 0]));
    assert!(is_near(page.get_pixel(500, 330), [255; 3]), "it is hidden");
}

#[tokio::test]
async fn a_long_document_gives_its_first_twenty_pages_to_any_model_and_stays_for_the_next_turn() {
    let (agent, model) = fetching(
        book(1, 1000),
        takes_all().with_max_image_side(64),
        &[("unknown", json!({}))],
    );
    agent.build().unwrap().run("Go.").await.unwrap();
    let last = model.requests().pop().unwrap();
    assert_eq!((last.images().len(), last.documents().len()), (20, 0));
    assert_has(text_in(last.messages()), "Leaf 20 of");
    assert_lacks(text_in(last.messages()), "Leaf 21 of");
    assert_has(text_in(last.messages()), "The document has 1000 pages");
}

#[tokio::test]
async fn a_page_that_nobody_asked_for_is_never_touched() {
    // Touching the second page would end in its note.
    let bomb = (
        "/Filter [/FlateDecode /FlateDecode]",
        deflated(&deflated(&vec![b' '; 130 << 20])),
    );
    let file = Document::from_bytes(pdf_of(
        &[("", text_at(9, 9, "Fine.").into()), bomb],
        "",
        "",
        &[],
    ))
    .unwrap();
    let runtime = Runtime::builder()
        .limits(Limits::default().with_max_document_pages(1))
        .build()
        .unwrap();
    assert_lacks(
        text_in(
            view(&runtime, &conversation([file.clone()]), native())
                .await
                .messages(),
        ),
        "memory",
    );
    let both = sent(file, takes_all()).await;
    assert_has(
        text_in(both.messages()),
        "[Page 2 of 2 cannot be read: its content would take too much memory",
    );
    assert_eq!(
        (images_in(&both).len(), request(&both).documents().len()),
        (1, 0)
    );
}

#[tokio::test]
async fn in_a_small_window_the_text_goes_before_the_pictures_and_scans_keep_theirs() {
    let pages = (1..=8).map(|n| {
        if n == 8 {
            RED_SQUARE.to_owned()
        } else {
            text_at(20, 100, &format!("Leaf {n}."))
        }
    });
    let view = sent(drawn(pages), takes_all().with_context_tokens(Some(2000))).await;
    assert_has(text_in(view.messages()), "Leaf 7.");
    assert_has(text_in(view.messages()), "The picture of page 8");
    assert_has(text_in(view.messages()), "there is no room for them");
    assert!(images_in(&view).len() < 4 && view.deliveries()[0].tokens() < 1750);
}

#[tokio::test]
async fn the_pages_of_several_files_keep_to_the_models_cap_on_images() {
    let files: ToolResponse = (1..=3).map(|n| book(n, 4)).collect();
    let view = sent(
        files,
        takes_all().with_max_images(9).with_max_image_side(64),
    )
    .await;
    assert_eq!(
        (images_in(&view).len(), request(&view).documents().len()),
        (9, 0)
    );
    assert_eq!(text_in(view.messages()).matches("Leaf ").count(), 12);
}

#[tokio::test]
async fn a_document_gives_up_pictures_to_the_images_beside_it_and_keeps_its_text() {
    let images = (1..=5).map(crate::support::pictures::numbered);
    let response = images.fold(
        ToolResponse::builder().document(book(1, 4)),
        |all, image| all.image(image),
    );
    let view = sent(
        response.build(),
        takes_all().with_max_images(8).with_max_image_side(64),
    )
    .await;
    assert_eq!(text_in(view.messages()).matches("Leaf ").count(), 4);
    assert_eq!(images_in(&view).len(), 8);
}

#[tokio::test]
async fn recall_says_when_more_pages_were_asked_for_than_it_brings() {
    let result = recalled(book(1, 50), native(), json!({"pages": "7, 48-60"})).await;
    assert_eq!(result.response().images().len(), 3);
    for wanted in ["Leaf 7 of", "Leaf 49 of", "pages after 49"] {
        assert_has(result.response().text(), wanted);
    }
}

#[tokio::test]
async fn recall_brings_a_pages_text_to_a_model_without_vision() {
    let blind = recalled(
        book(1, 50),
        native().with_vision(false),
        json!({"pages": "50"}),
    )
    .await;
    assert_eq!(
        blind.response().to_string(),
        "[Page 50 of 50]\nLeaf 50 of book 1."
    );
}

#[tokio::test]
async fn recall_explains_pages_that_do_not_exist() {
    for (pages, complaint) in [
        ("51", "only 50 pages"),
        ("0", "from 1"),
        ("9-3", "from 1"),
        ("two", "from 1"),
    ] {
        assert_has(
            recalled(
                book(1, 50),
                native().with_vision(false),
                json!({"pages": pages}),
            )
            .await
            .response(),
            complaint,
        );
    }
}

#[tokio::test]
async fn recall_draws_a_region_of_a_page_at_a_higher_resolution() {
    let document = drawn([String::new(), RED_SQUARE.to_owned()]);
    let region = json!({"x": 50, "y": 50, "width": 100, "height": 100});
    let result = recalled(
        document.clone(),
        takes_all(),
        json!({"pages": "2", "region": region}),
    )
    .await;
    let zoomed = pixels(&result.response().images()[0]);
    assert_eq!(zoomed.dimensions(), (800, 800));
    assert!(is_near(&zoomed[(398, 398)], RED) && is_near(&zoomed[(402, 402)], [255; 3]));
    assert_has(
        recalled(document, takes_all(), json!({"region": region}))
            .await
            .response(),
        "Give its number",
    );
}

#[tokio::test]
async fn recall_finds_the_pages_that_have_some_words() {
    let search = async |words: &str| {
        recalled(
            book(1, 300),
            native().with_max_image_side(64),
            json!({"search": words}),
        )
        .await
    };
    let phrase = search("LEAF  257 of").await;
    assert_has(
        phrase.response().text(),
        "1 of its 300 pages: 257.\n[Page 257 of 300]",
    );
    assert_eq!(phrase.response().images().len(), 1);
    assert_has(search("book 288").await.response().text(), ": 288.");
    assert_has(
        search("zebra").await.response().text(),
        "does not have those words",
    );
}

#[tokio::test]
async fn the_middle_of_a_page_that_is_too_long_for_one_result_can_be_recalled() {
    let lines: String = (1..=3000)
        .map(|n| format!("(Entry {n} of a ledger that goes on and on and on.) '\n"))
        .collect();
    let page = format!("BT /F 3 Tf 4 TL 9 13000 Td\n{lines}ET");
    let file = pdf_of(&[("", page.into())], "", "/MediaBox [0 0 300 13010]", &[]);
    let file = Document::from_bytes(file).unwrap();
    let mut transcript = tool_sdk::Transcript::default();
    let mut told_after = async |prompt: tool_sdk::Prompt, arguments: Value| {
        let model =
            tool_sdk::testing::ScriptedModel::new().with_capabilities(native().with_vision(false));
        let model = model.call("recall", arguments).say("Done.");
        let agent = tool_sdk::Agent::builder(model.clone()).build().unwrap();
        agent
            .run(tool_sdk::Task::new(prompt).with_transcript(&mut transcript))
            .await
            .unwrap();
        let request = model.requests().pop().unwrap();
        results_in(request.messages())
            .pop()
            .unwrap()
            .response()
            .text()
    };
    let cut = told_after(
        file.clone().into(),
        json!({"id": file.data().id(), "pages": "1"}),
    )
    .await;
    assert_lacks(&cut, "Entry 1500 of");
    let note = cut.lines().find(|line| line.contains("recall")).unwrap();
    let is_id =
        |word: &&str| word.len() == 8 && word.chars().all(|digit| digit.is_ascii_hexdigit());
    let id = note
        .split(|sign: char| !sign.is_alphanumeric())
        .find(is_id)
        .unwrap();
    let middle = told_after(
        "Go on.".into(),
        json!({"id": id, "search": "Entry 1500 of"}),
    )
    .await;
    assert_has(middle, "Entry 1500 of a ledger");
}

#[tokio::test]
async fn a_damaged_cut_off_or_oversized_file_is_never_sent_and_still_reaches_the_caller() {
    let whole = book(1, 3);
    let cut = Document::from_bytes(&whole.data()[..whole.data().len() - 250]).unwrap();
    let cases = [
        (
            Document::from_bytes("%PDF-1.7 and no more").unwrap(),
            "damaged",
        ),
        (cut, "cut off"),
        (book(1, 30), "the limit is 2 KB"),
    ];
    for (file, cause) in cases {
        let (agent, model) = fetching(file.clone(), takes_all(), &[]);
        let run = agent
            .limits(Limits::default().with_max_source_bytes(2000))
            .build()
            .unwrap()
            .run("Go.")
            .await
            .unwrap();
        assert!(model.requests()[1].documents().is_empty());
        assert_has(text_in(model.requests()[1].messages()), cause);
        assert_eq!(run.documents(), [file]);
    }
}

#[tokio::test]
async fn a_pdf_loads_nothing_from_outside_itself() {
    let outside = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&outside, text_at(9, 9, "Secret.")).unwrap();
    let external = format!("/F ({})", outside.path().display());
    assert_has(
        text_of(pdf_of(&[(&external, Vec::new())], "", "", &[])).await,
        "[Page 1 of 1 is blank.]",
    );
}

#[tokio::test]
async fn a_page_that_was_cut_away_is_not_called_blank() {
    for pages in [1, 2] {
        let whole = book(1, pages);
        let last_content = whole
            .data()
            .windows(7)
            .rposition(|bytes| bytes == b"/Length")
            .unwrap();
        let cut = Document::from_bytes(&whole.data()[..last_content]).unwrap();
        let view = sent(cut, takes_all()).await;
        assert_lacks(text_in(view.messages()), "blank");
        assert_has(text_in(view.messages()), "cut off");
        let outcome = if pages == 1 {
            Outcome::Unreadable
        } else {
            Outcome::Fitted
        };
        assert_eq!(view.deliveries()[0].outcome(), outcome);
    }
}
