//! Shared bytes.

use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurposeConfig};

use super::Nature;
use crate::error::{Error, ErrorKind};
use crate::text::{Size, without_bom};

/// Shared, immutable bytes. Cloning never copies them, and `Debug` prints only their size.
///
/// A `Blob` is not `Serialize`, so that it cannot reach a model as text by accident.
#[derive(Clone)]
pub struct Blob(Arc<SharedBytes>);

/// What is derived from the bytes is kept apart from them, so that a store can hold them alone.
struct SharedBytes {
    bytes: Arc<Vec<u8>>,
    base64: OnceLock<String>,
    nature: OnceLock<Nature>,
    #[cfg(feature = "runtime")]
    id: OnceLock<super::AssetId>,
    #[cfg(feature = "runtime")]
    forms: crate::opaque::Opaque<super::Forms>,
}

impl Blob {
    fn sharing(bytes: Arc<Vec<u8>>) -> Self {
        Self(Arc::new(SharedBytes {
            bytes,
            base64: OnceLock::new(),
            nature: OnceLock::new(),
            #[cfg(feature = "runtime")]
            id: OnceLock::new(),
            #[cfg(feature = "runtime")]
            forms: super::Forms::default().into(),
        }))
    }

    /// Decodes base64: standard or URL-safe, padded or not, wrapped in lines or in a `data:` URL.
    pub fn from_base64(text: &str) -> Result<Self, Error> {
        let invalid = |cause: &str| {
            Error::new(
                ErrorKind::InvalidContent,
                format!("{cause}; pass base64, or a `data:TYPE;base64,` URL"),
            )
        };
        let mut text = without_bom(text).trim();
        while text
            .get(..5)
            .is_some_and(|scheme| scheme.eq_ignore_ascii_case("data:"))
        {
            text = match text.split_once(',') {
                Some((header, payload)) if header.to_ascii_lowercase().ends_with(";base64") => {
                    payload
                }
                _ => return Err(invalid("this data URL is not base64")),
            };
        }
        let decoded = engine().decode(text).or_else(|_| {
            let standard = text
                .bytes()
                .filter(|byte| !byte.is_ascii_whitespace())
                .map(|byte| match byte {
                    b'-' => b'+',
                    b'_' => b'/',
                    other => other,
                });
            engine().decode(standard.collect::<Vec<u8>>())
        });
        decoded
            .map(Self::from)
            .map_err(|error| invalid(&format!("the text is not base64 ({error})")))
    }

    /// The bytes as standard base64, encoded on first use and shared by all clones.
    pub fn base64(&self) -> &str {
        self.0.base64.get_or_init(|| self.encode_base64())
    }

    pub(crate) fn nature(&self) -> &Nature {
        self.0.nature.get_or_init(|| Nature::of(self))
    }

    /// As `base64`, for a single use that should not keep the text alive.
    pub(crate) fn encode_base64(&self) -> String {
        engine().encode(&**self)
    }
}

fn engine() -> impl Engine {
    let config =
        GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent);
    #[cfg(any(
        target_arch = "x86_64",
        all(target_arch = "aarch64", target_feature = "neon")
    ))]
    return base64::engine::Simd::standard(config);
    #[cfg(not(any(
        target_arch = "x86_64",
        all(target_arch = "aarch64", target_feature = "neon")
    )))]
    return base64::engine::GeneralPurpose::new(&base64::alphabet::STANDARD, config);
}

#[cfg(feature = "runtime")]
impl Blob {
    /// The id that these bytes have in an asset store.
    pub fn id(&self) -> super::AssetId {
        *self.0.id.get_or_init(|| super::AssetId::of(self))
    }

    pub(crate) fn has_id(&self) -> bool {
        self.0.id.get().is_some()
    }

    /// The same bytes, without keeping their base64 or fitted forms alive.
    pub(crate) fn bare(&self) -> Self {
        let bare = Self::sharing(self.0.bytes.clone());
        if let Some(id) = self.0.id.get() {
            bare.0.id.get_or_init(|| *id);
        }
        if let Some(nature) = self.0.nature.get() {
            bare.0.nature.get_or_init(|| nature.clone());
        }
        bare
    }

    pub(crate) fn forms(&self) -> &super::Forms {
        &self.0.forms
    }
}

impl Deref for Blob {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0.bytes
    }
}

impl AsRef<[u8]> for Blob {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl From<Vec<u8>> for Blob {
    fn from(mut bytes: Vec<u8>) -> Self {
        // A buffer that grew by doubling would hold twice what the limits on memory count.
        bytes.shrink_to_fit();
        Self::sharing(Arc::new(bytes))
    }
}

/// For the body of an upload or a download.
#[cfg(feature = "runtime")]
impl From<bytes::Bytes> for Blob {
    fn from(bytes: bytes::Bytes) -> Self {
        Vec::from(bytes).into()
    }
}

impl From<&[u8]> for Blob {
    fn from(bytes: &[u8]) -> Self {
        bytes.to_vec().into()
    }
}

impl<const N: usize> From<&[u8; N]> for Blob {
    fn from(bytes: &[u8; N]) -> Self {
        bytes.to_vec().into()
    }
}

impl From<String> for Blob {
    fn from(text: String) -> Self {
        text.into_bytes().into()
    }
}

impl From<&str> for Blob {
    fn from(text: &str) -> Self {
        text.as_bytes().into()
    }
}

impl PartialEq for Blob {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0.bytes, &other.0.bytes) || **self == **other
    }
}

impl Eq for Blob {}

impl fmt::Debug for Blob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Blob({})", Size(self.len()))
    }
}
