use image::{ImageEncoder, ImageFormat, Luma, Rgba, RgbaImage};
use serde_json::{Value, json};
use tool_sdk::{Agent, ForwardPolicy, Image, ModelRequest, Prompt, Runtime, Transcript, Wire};

use super::{fetching, request, sent, takes_all};
use crate::support::files::drawn;
use crate::support::pictures::{encoded, is_near, noise, numbered, pixels};
use crate::support::unlabelled;
use crate::support::{
    assert_has, assert_lacks, body_for, conversation, images_in, native, results_in, text_in, view,
};

#[tokio::test]
async fn a_colour_profile_becomes_srgb_when_the_image_is_encoded_again() {
    let shrunk = async |profile: moxcms::ColorProfile| {
        let mut file = Vec::new();
        let mut encoder = image::codecs::png::PngEncoder::new(&mut file);
        encoder.set_icc_profile(profile.encode().unwrap()).unwrap();
        encoder
            .write_image(
                &[200, 100, 50].repeat(100 * 100),
                100,
                100,
                image::ExtendedColorType::Rgb8,
            )
            .unwrap();
        let view = sent(
            Image::from_bytes(file).unwrap(),
            native().with_max_image_side(50),
        )
        .await;
        pixels(&images_in(&view)[0])[(9, 9)].0
    };
    // As Little CMS converts it.
    let from_p3 = shrunk(moxcms::ColorProfile::new_display_p3()).await;
    assert!(
        from_p3
            .iter()
            .zip([215_u8, 93, 31])
            .all(|(ours, theirs)| ours.abs_diff(theirs) <= 2),
        "{from_p3:?}"
    );
    assert_eq!(
        shrunk(moxcms::ColorProfile::new_srgb()).await,
        [200, 100, 50]
    );
}

#[tokio::test]
async fn sixteen_bits_that_hold_only_ten_are_stretched_with_a_remark() {
    for (brightest, is_stretched) in [(1023, true), (65_535, false)] {
        let ramp = image::ImageBuffer::from_fn(2, 1, |x, _| Luma([brightest / (2 - x as u16)]));
        let view = sent(
            Image::from_bytes(encoded(ramp, ImageFormat::Png)).unwrap(),
            native(),
        )
        .await;
        assert_eq!(
            pixels(&images_in(&view)[0]).into_raw(),
            [127, 127, 127, 255, 255, 255]
        );
        assert_eq!(
            text_in(view.messages()).contains("reach only 1023"),
            is_stretched
        );
    }
}

fn shade(frame: u8) -> [u8; 3] {
    [frame * 6, 255 - frame * 6, 0]
}

fn animations(count: u8) -> [Image; 2] {
    let frames = || {
        (0..count).map(|n| RgbaImage::from_pixel(100, 60, Rgba([shade(n)[0], shade(n)[1], 0, 255])))
    };
    let (mut gif, mut apng) = (Vec::new(), Vec::new());
    image::codecs::gif::GifEncoder::new(&mut gif)
        .encode_frames(frames().map(image::Frame::new))
        .unwrap();
    let mut encoder = png::Encoder::new(&mut apng, 100, 60);
    encoder.set_color(png::ColorType::Rgba);
    encoder.set_animated(count.into(), 0).unwrap();
    let mut writer = encoder.write_header().unwrap();
    frames().for_each(|frame| writer.write_image_data(&frame).unwrap());
    writer.finish().unwrap();
    [gif, apng].map(|file| Image::from_bytes(file).unwrap())
}

#[tokio::test]
async fn an_animation_is_a_numbered_sheet_from_its_first_frame_to_its_last_and_any_frame_can_be_recalled()
 {
    for animation in animations(40) {
        let (agent, model) = fetching(
            animation.clone(),
            native(),
            &[(
                "recall",
                json!({"id": animation.data().id(), "pages": "30"}),
            )],
        );
        let run = agent.build().unwrap().run("Go.").await.unwrap();
        assert_has(
            text_in(model.requests()[1].messages()),
            "it has 40 frames of 100x60 each, and this picture is a sheet of frames 1, 4, 8, 11, 15, 18, 22, 25, 29, 32, 36, 40",
        );
        let sheet = pixels(&model.requests()[1].images()[0]);
        assert_eq!(
            (
                sheet[(50, 50)].0,
                sheet[(sheet.width() - 50, sheet.height() - 30)].0
            ),
            (shade(0), shade(39))
        );
        assert!(
            sheet
                .enumerate_pixels()
                .any(|(x, y, pixel)| x < 20 && y < 20 && is_near(pixel, [255; 3]))
        );
        assert_eq!(
            pixels(&results_in(run.transcript())[1].response().images()[0])[(9, 9)].0,
            shade(29)
        );
        assert_eq!(run.images(), [animation]);
    }
}

#[tokio::test]
async fn a_picture_in_a_tools_text_is_a_picture_for_the_model_alone() {
    let picture = noise(40, 40, 1);
    let base64 = picture.data().base64();
    let lines: Vec<&str> = base64
        .as_bytes()
        .chunks(76)
        .map(|line| str::from_utf8(line).unwrap())
        .collect();
    let texts = [
        (
            json!({"format": "png", "data": base64}).to_string(),
            r#"{"data":"[the image that follows this text]","format":"png"}"#,
        ),
        (
            format!("![a](data:image/png;base64,{base64}) Done."),
            "![a]([the image that follows this text]) Done.",
        ),
        (
            format!("\"{}\"", base64.replace('/', "\\/")),
            "\"[the image that follows this text]\"",
        ),
        (
            format!("Here:\n{}\nDone.", lines.join("\n")),
            "Here:\n[the image that follows this text]\nDone.",
        ),
    ];
    for (text, remainder) in texts {
        let (agent, model) = fetching(text.clone(), native(), &[("unknown", json!({}))]);
        let run = agent.build().unwrap().run("Go.").await.unwrap();
        let seen = results_in(model.requests()[2].messages()).remove(0);
        assert_eq!(
            (
                unlabelled(&seen.response().text()).replace(
                    r#""format":"png","data":"[the image that follows this text]""#,
                    r#""data":"[the image that follows this text]","format":"png""#
                ),
                seen.response().images()
            ),
            (remainder.to_owned(), vec![picture.clone()])
        );
        assert_eq!(results_in(run.transcript())[0].response(), &text.into());
        assert!(run.images().is_empty());
    }
}

#[tokio::test]
async fn a_pdf_in_a_tools_text_goes_to_the_model_as_that_file() {
    let pdf = drawn(["0 0 m ".repeat(400)]);
    assert_eq!(
        request(
            &sent(
                format!("Your invoice: {}", pdf.data().base64()),
                takes_all()
            )
            .await
        )
        .documents(),
        [pdf]
    );
}

#[tokio::test]
async fn base64_stays_text_if_it_is_small_or_cut_off_or_the_policy_says_so() {
    let (icon, picture) = (numbered(1), noise(40, 40, 1));
    let off = Runtime::builder()
        .policy(ForwardPolicy::default().with_base64_lifting(false))
        .build()
        .unwrap();
    let stock = crate::support::stock();
    let padded = format!("{} {}", icon.data().base64(), "word ".repeat(500));
    for (runtime, text) in [
        (&stock, padded.as_str()),
        (&stock, &picture.data().base64()[..4000]),
        (&off, picture.data().base64()),
    ] {
        let view = view(runtime, &conversation([text]), native()).await;
        assert_eq!(results_in(view.messages())[0].response(), &text.into());
    }
}

#[tokio::test]
async fn a_picture_that_the_model_generates_reaches_the_caller_and_breaks_no_later_request() {
    let picture = numbered(1);
    let base64 = picture.data().base64();
    let inline = |data: &str| json!({"mimeType": "image/png", "data": data});
    let parts = json!([{"inlineData": inline(numbered(2).data().base64()), "thought": true}, {"inlineData": inline(base64), "thoughtSignature": "c2ln"}]);
    let message = json!({"content": null, "images": [{"type": "image_url", "image_url": {"url": format!("data:image/png;base64,{base64}")}}]});
    let replies: [(&str, Value); 3] = [
        (
            "gemini/gemini-3-pro-image",
            json!({"candidates": [{"content": {"parts": parts}, "finishReason": "STOP"}]}),
        ),
        (
            "openai-chat/x",
            json!({"choices": [{"message": message, "finish_reason": "stop"}]}),
        ),
        (
            "openai/x",
            json!({"output": [{"type": "image_generation_call", "result": base64}]}),
        ),
    ];
    for (name, body) in replies {
        let wire = Wire::new(name).unwrap();
        let reply = wire
            .decode(
                &ModelRequest::new(&[Prompt::from("Draw.").into()]),
                200,
                body.to_string().as_bytes(),
            )
            .unwrap();
        assert_eq!(reply.images(), std::slice::from_ref(&picture));
        let run = Agent::builder(tool_sdk::testing::ScriptedModel::new().reply(reply))
            .build()
            .unwrap()
            .run("Draw.")
            .await
            .unwrap();
        assert_eq!(run.images(), std::slice::from_ref(&picture));

        let mut saved: Transcript = serde_json::from_value(json!(run.transcript())).unwrap();
        assert_eq!(&saved, run.transcript());
        saved.push(Prompt::from("Bluer."));
        for other in crate::support::fake::MODELS {
            let body = body_for(&Wire::new(other).unwrap(), &saved).await;
            assert_has(&body, "was generated here");
            assert_lacks(&body, base64);
        }
        if name.starts_with("gemini") {
            assert_eq!(
                body_for(&wire, &saved).await["contents"][1]["parts"],
                json!([parts[1]])
            );
        }
    }
}
