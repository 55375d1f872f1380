//! A file's name inside a URI or a `data:` URL, as MCP and tools' arguments carry it.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::{File, MimeType};

/// An MCP resource needs a URI, and a path would tell its reader of the host's folders.
const SCHEME: &str = "attachment:";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');

/// The last segment of `uri`, unless that is empty.
pub(crate) fn name_in(uri: &str) -> Option<String> {
    let path = uri.split(['?', '#']).next()?;
    let name = path
        .rsplit(['/', ':'])
        .next()
        .filter(|name| !name.is_empty())?;
    Some(percent_decode_str(name).decode_utf8_lossy().into_owned())
}

/// A `data:` URL, which carries a `name` for the file as forms in browsers do.
#[cfg(feature = "runtime")]
pub(crate) fn data_url(file: &File, name: &str) -> String {
    let name = match name {
        "" => String::new(),
        name => format!(";name={}", utf8_percent_encode(name, ESCAPED)),
    };
    // Somebody else chose the type, and a comma in it would end the URL's header.
    let essence = file.mime_type().essence().replace(',', "");
    let charset = file
        .mime_type()
        .charset()
        .map(|charset| format!(";charset={charset}"));
    format!(
        "data:{essence}{}{name};base64,",
        charset.unwrap_or_default()
    ) + &file.data().encode_base64()
}

/// The type and the file's name that a `data:` URL states.
pub(crate) fn labels_in(url: &str) -> (Option<MimeType>, Option<String>) {
    let Some((header, _)) = url
        .trim_start()
        .strip_prefix("data:")
        .and_then(|rest| rest.split_once(','))
    else {
        return (None, None);
    };
    let stated = MimeType::from(header);
    let mime_type = match stated.charset() {
        Some(charset) => format!("{}; charset={charset}", stated.essence()),
        None => stated.essence().to_owned(),
    };
    let mut fields = header.split(';');
    (
        stated.essence().contains('/').then(|| mime_type.into()),
        fields.find_map(|field| name_in(field.strip_prefix("name=")?)),
    )
}

/// The URI of `file` as an MCP resource.
pub(super) fn uri_of(file: &File) -> String {
    match file.name() {
        "" => format!("{SCHEME}/"),
        name => format!("{SCHEME}{}", utf8_percent_encode(name, ESCAPED)),
    }
}

/// Whether [`uri_of`] made `uri`, so that it is only a name.
pub(crate) fn is_mere_name(uri: &str) -> bool {
    uri.starts_with(SCHEME)
}
