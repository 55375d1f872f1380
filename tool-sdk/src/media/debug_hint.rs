//! Tells a developer why images are slow, as a library cannot choose its own optimisation level.

use std::io::Write;
use std::sync::Once;
use std::time::{Duration, Instant};

/// An optimised build takes a fraction of this for all but enormous images.
const SLOW: Duration = Duration::from_secs(2);

const PROFILE: &str = "[profile.dev.package]
tool-sdk-codecs.opt-level = 2
fdeflate.opt-level = 2
jpeg-encoder.opt-level = 2
png.opt-level = 2
zune-jpeg.opt-level = 2";

/// Runs `work` and, the first time that it is slow in a debug build, says what to do about it.
pub(super) fn if_slow<T>(work: impl FnOnce() -> T) -> T {
    static HINT: Once = Once::new();
    let started = Instant::now();
    let output = work();
    let took = started.elapsed();
    if cfg!(debug_assertions) && took > SLOW {
        HINT.call_once(|| {
            let hint = format!(
                "an image or a PDF took {took:.0?} in this debug build; use --release. For a screenshot or a photograph it is enough to have this in the Cargo.toml at the root of your workspace:\n{PROFILE}"
            );
            if tracing::enabled!(tracing::Level::WARN) {
                tracing::warn!("{hint}");
            } else {
                // A first program has no subscriber, and is the one that needs to hear this.
                let _ = writeln!(std::io::stderr(), "tool-sdk: {hint}");
            }
        });
    }
    output
}
