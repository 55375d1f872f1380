//! The host's fonts, and a record of what they could not draw.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

use resvg::usvg::{Font, FontData, FontKey, FontResolver, FontdbResolver, fontdb};

static FONTS: LazyLock<FontdbResolver> = LazyLock::new(|| {
    let mut fonts = fontdb::Database::new();
    fonts.load_system_fonts();
    // The generic families default to fonts of Windows, and text with no font is silently left out.
    let families: Vec<String> = fonts
        .faces()
        .filter_map(|face| Some(face.families.first()?.0.clone()))
        .collect();
    let pick = |wanted: &[&str]| {
        let preferred = wanted
            .iter()
            .find_map(|wanted| families.iter().find(|family| family == wanted));
        preferred
            .or(families.iter().min())
            .cloned()
            .unwrap_or_default()
    };
    fonts.set_serif_family(pick(&[
        "Times New Roman",
        "Liberation Serif",
        "DejaVu Serif",
        "Noto Serif",
    ]));
    fonts.set_sans_serif_family(pick(&[
        "Arial",
        "Liberation Sans",
        "DejaVu Sans",
        "Noto Sans",
    ]));
    fonts.set_monospace_family(pick(&[
        "Courier New",
        "Liberation Mono",
        "DejaVu Sans Mono",
        "Noto Sans Mono",
    ]));
    FontdbResolver::new(move || fonts)
});

/// The fonts for one drawing.
#[derive(Default)]
pub(super) struct Fonts {
    lacks_a_font: AtomicBool,
    lacks_a_character: AtomicBool,
}

impl Fonts {
    /// What the model has to be told of the text.
    pub(super) fn remark(&self) -> Option<&'static str> {
        if self.lacks_a_font.load(Ordering::Relaxed) {
            Some("its text is missing, because the host has no fonts")
        } else if self.lacks_a_character.load(Ordering::Relaxed) {
            Some(
                "some of its text is shown as boxes, because the host has no font for those characters",
            )
        } else {
            None
        }
    }
}

impl FontResolver for Fonts {
    fn select_font(&self, font: &Font) -> Option<FontKey> {
        let key = FONTS.select_font(font);
        self.lacks_a_font.fetch_or(key.is_none(), Ordering::Relaxed);
        key
    }

    fn select_fallback(&self, character: char, font: &Font, used: &[FontKey]) -> Option<FontKey> {
        let key = FONTS.select_fallback(character, font, used);
        self.lacks_a_character
            .fetch_or(key.is_none(), Ordering::Relaxed);
        key
    }

    fn load(&self, key: FontKey) -> Option<FontData> {
        FONTS.load(key)
    }
}
