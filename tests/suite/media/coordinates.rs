//! A model can point at the right pixel of what it was shown.

use tool_sdk::{Image, ToolResponse, Wire};

use crate::support::pictures::solid;
use crate::support::{assert_has, conversation, images_in, stock, text_in, view};

fn screenshot(n: u8) -> Image {
    solid(2560, 1440, [n, 0, 0])
}

async fn shown(model: &str, response: impl Into<ToolResponse>) -> (Vec<Image>, String) {
    let capabilities = Wire::new(model).unwrap().capabilities();
    let view = view(&stock(), &conversation([response]), capabilities).await;
    (images_in(&view), text_in(view.messages()))
}

#[tokio::test]
async fn a_screenshot_that_the_model_takes_is_not_shrunk() {
    let (images, _) = shown("anthropic/claude-sonnet-5-6", screenshot(0)).await;
    assert_eq!(images, [screenshot(0)]);
}

#[tokio::test]
async fn a_shrunk_screenshots_label_gives_the_factor_to_the_originals_pixels() {
    let (images, text) = shown("ollama/gemma4", screenshot(0)).await;
    assert_eq!(images[0].dimensions(), Some((2000, 1125)));
    assert_has(&text, "Tools take the original's pixels");
    assert_has(&text, "multiply by 1.28");
}

#[tokio::test]
async fn more_than_twenty_pictures_at_once_all_reach_claude_at_the_size_that_it_then_takes() {
    let small = (1..24).map(|n| solid(20, 20, [n, 0, 0]));
    let response: ToolResponse = small.chain([screenshot(0)]).collect();
    let (images, _) = shown("anthropic/claude-sonnet-5-6", response).await;
    assert_eq!(images.len(), 24);
    assert_eq!(images[23].dimensions(), Some((2000, 1125)));
}
