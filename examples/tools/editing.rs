// Tools that take pictures. The model passes an id, and each function gets the original.

use image::{DynamicImage, GrayImage, Luma};
use tool_sdk::{Image, Json, ToolError, tool, tool_type};

/// Cuts a rectangle out of a picture.
#[tool(read_only)]
pub fn crop(
    image: &Image,
    x: u32,
    y: u32,
    width: u32,
    height: u32,
) -> Result<DynamicImage, ToolError> {
    let pixels = image.to_pixels()?;
    let cut = pixels.crop_imm(x, y, width, height);
    if cut.width() == 0 || cut.height() == 0 {
        return Err(format!(
            "That is outside the picture, which is {}x{}.",
            pixels.width(),
            pixels.height()
        )
        .into());
    }
    Ok(cut)
}

#[tool_type]
pub struct Difference {
    changed_pixels: usize,
    all_pixels: usize,
}

/// Compares two pictures of the same size. In the picture that it returns, what differs is white.
#[tool(read_only)]
pub fn compare(first: &Image, second: &Image) -> Result<(Json<Difference>, Image), ToolError> {
    let first = first.to_pixels()?.into_rgb8();
    let second = second.to_pixels()?.into_rgb8();
    if first.dimensions() != second.dimensions() {
        return Err("Their sizes differ. Crop them to one size first.".into());
    }
    let mask = GrayImage::from_fn(first.width(), first.height(), |x, y| {
        Luma([if first[(x, y)] == second[(x, y)] {
            0
        } else {
            255
        }])
    });
    let difference = Difference {
        changed_pixels: mask.iter().filter(|level| **level > 0).count(),
        all_pixels: mask.len(),
    };
    Ok((Json(difference), DynamicImage::from(mask).try_into()?))
}
