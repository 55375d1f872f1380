//! Small helpers that every floor may use.

use std::borrow::Cow;
use std::fmt;

/// A byte count as people read it.
pub(crate) struct Size(pub usize);

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            bytes @ ..1_000 => write!(f, "{bytes} B"),
            bytes @ ..999_500 => write!(f, "{} KB", (bytes + 500) / 1_000),
            bytes => write!(f, "{:.1} MB", bytes as f64 / 1e6),
        }
    }
}

/// Replaces each long run of base64 with its length. Servers and parsers like to quote their input.
pub(crate) fn without_payloads(text: &str) -> Cow<'_, str> {
    const SHORTEST_PAYLOAD: usize = 200;
    let is_other =
        |c: char| !(c.is_ascii_alphanumeric() || matches!(c, '+' | '/' | '=' | '-' | '_'));
    // Rules, hex digests and paths use the same alphabet, but not all of it.
    let is_payload = |run: &str| {
        run.len() >= SHORTEST_PAYLOAD
            && run.contains(|c: char| c.is_ascii_uppercase())
            && run.contains(|c: char| c.is_ascii_lowercase())
    };
    if !text.split(is_other).any(is_payload) {
        return Cow::Borrowed(text);
    }
    let mut safe = String::new();
    for piece in text.split_inclusive(is_other) {
        let run = piece.trim_end_matches(is_other);
        if is_payload(run) {
            safe += &format!("[{} of base64]{}", Size(run.len()), &piece[run.len()..]);
        } else {
            safe += piece;
        }
    }
    Cow::Owned(safe)
}

/// The start of `text`, without payloads, for quoting in a message.
pub(crate) fn excerpt(text: &str, max_chars: usize) -> String {
    let safe = without_payloads(text);
    match safe.char_indices().nth(max_chars) {
        Some((end, _)) => format!("{}…", &safe[..end]),
        None => safe.into_owned(),
    }
}

/// The last character boundary at or before `index`.
#[cfg(feature = "runtime")]
pub(crate) fn floor_boundary(text: &str, index: usize) -> usize {
    (0..=index.min(text.len()))
        .rev()
        .find(|at| text.is_char_boundary(*at))
        .unwrap_or(0)
}

/// Locks `mutex` even after a panic elsewhere: what we guard is valid between any two statements.
#[cfg(feature = "runtime")]
pub(crate) fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// An error with its causes, which is where HTTP clients keep the useful part.
#[cfg(any(feature = "providers", feature = "mcp"))]
pub(crate) fn with_causes(error: &(dyn std::error::Error + 'static)) -> String {
    let mut text = error.to_string();
    for cause in
        std::iter::successors(error.source(), |cause| cause.source()).map(ToString::to_string)
    {
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    excerpt(&text, 600)
}

/// The candidate that `wanted` is most likely a misspelling of.
#[cfg(feature = "runtime")]
pub(crate) fn nearest<'a>(
    wanted: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let wanted = excerpt(wanted, 128).to_lowercase();
    let scored = candidates.into_iter().map(|candidate| {
        let lower = candidate.to_lowercase();
        let is_part = wanted.len().min(lower.len()) >= 3
            && (wanted.contains(&lower) || lower.contains(&wanted));
        (
            strsim::normalized_damerau_levenshtein(&wanted, &lower).max(if is_part {
                0.6
            } else {
                0.0
            }),
            candidate,
        )
    });
    scored
        .filter(|(score, _)| *score >= 0.5)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}

/// Runs `work` off the async threads, or in place where there is no tokio runtime.
#[cfg(feature = "runtime")]
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let Ok(runtime) = tokio::runtime::Handle::try_current() else {
        return work();
    };
    let span = tracing::Span::current();
    match runtime
        .spawn_blocking(move || span.in_scope(work))
        .await
        .map_err(tokio::task::JoinError::try_into_panic)
    {
        Ok(output) => output,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and will drop this future too.
        Err(Err(_)) => std::future::pending().await,
    }
}

/// Declares a struct of private settings, each with a default, a getter and a `with_` setter.
#[cfg(feature = "runtime")]
macro_rules! settings {
    ($(#[$meta:meta])* pub struct $name:ident {
        $($(#[doc = $doc:literal])* $(#[serde $serde:tt])? $field:ident, $setter:ident: $ty:ty = $default:expr;)*
    }) => {
        $(#[$meta])*
        pub struct $name { $($(#[serde $serde])? $field: $ty,)* }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: $default,)* }
            }
        }

        impl $name {$(
            $(#[doc = $doc])*
            pub fn $field(&self) -> $ty {
                self.$field
            }

            #[doc = concat!("Sets [`", stringify!($field), "`](Self::", stringify!($field), ").")]
            #[must_use]
            pub fn $setter(mut self, value: $ty) -> Self {
                self.$field = value;
                self
            }
        )*}
    };
}
#[cfg(feature = "runtime")]
pub(crate) use settings;

/// Writes a file under another name and then renames it, so that a reader never finds half of it.
#[cfg(feature = "runtime")]
pub(crate) fn write_atomically(
    path: &std::path::Path,
    write: impl FnOnce(&mut dyn std::io::Write) -> std::io::Result<()>,
) -> std::io::Result<()> {
    let folder = path
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(".".as_ref());
    let mut writer = std::io::BufWriter::new(tempfile::NamedTempFile::new_in(folder)?);
    write(&mut writer)?;
    let file = writer.into_inner()?;
    file.as_file().sync_data()?;
    file.persist(path)?;
    Ok(())
}

/// Reads a text file as editors save it: UTF-8 or, with a byte-order mark, UTF-16.
#[cfg(feature = "runtime")]
pub(crate) fn decode_text(bytes: &[u8]) -> Result<Cow<'_, str>, &'static str> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, rest) = bytes.as_chunks();
        String::from_utf16(&pairs.iter().copied().map(unit).collect::<Vec<u16>>())
            .ok()
            .filter(|_| rest.is_empty())
            .map(Cow::Owned)
    };
    match bytes {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => std::str::from_utf8(rest).ok().map(Cow::Borrowed),
    }
    .ok_or("it is not UTF-8 or UTF-16 text; save it as UTF-8")
}
