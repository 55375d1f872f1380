//! An e-mail as its headers and its body, with each attachment as a file of its own.

use std::collections::BTreeSet;

use mail_parser::decoders::base64::base64_decode;
use mail_parser::decoders::quoted_printable::quoted_printable_decode;
use mail_parser::{Addr, Address, Encoding, Message, MessageParser, MessagePart, MimeHeaders};

use super::parsers::MemoryClaim;
use super::{Extract, Shape, html};
use crate::content::{File, MimeType, mime};
use crate::media::memory::Halt;
use crate::text::{for_label, shown_name, without_bom};

/// Of lines that may start a part. The parser nests as deep as there are parts.
const MOST_PARTS: usize = 20_000;
/// A message of the largest size has fewer lines of base64.
const MOST_LINES: usize = 2_000_000;

pub(super) fn read(file: &File, claim: MemoryClaim<'_>) -> Result<Extract, Halt> {
    // An editor may have saved it in UTF-16, or with bare carriage returns.
    let is_as_sent = file.data().contains(&b'\n')
        && !file.data().starts_with(b"\xFF\xFE")
        && !file.data().starts_with(b"\xFE\xFF");
    let resaved = (!is_as_sent).then(|| file.text()).flatten();
    let bytes = resaved
        .as_deref()
        .map_or(without_bom::<[u8]>(file.data()), str::as_bytes);
    check_size(bytes)?;
    claim(3 * bytes.len() as u64)?;
    let parsed = MessageParser::new().parse(bytes);
    let Some(message) =
        parsed.filter(|message| message.from().is_some() || message.subject().is_some())
    else {
        return Ok(Extract::of_text_file(file));
    };

    let mut out = Extract::new(Shape::Mail);
    write_headers(&message, &mut out);
    out.line("");
    // People see the HTML, and the plain text beside it is often a stub.
    let mut body = text_of(message.html_bodies(), bytes, claim)?;
    if body.trim().is_empty() {
        body = text_of(message.text_bodies(), bytes, claim)?;
    }
    out.line(body.trim_end());

    let inline = message
        .text_body
        .iter()
        .filter(|index| message.part(**index).is_some_and(is_named));
    let indexes: BTreeSet<u32> = message.attachments.iter().chain(inline).copied().collect();
    for (number, part) in (1..).zip(indexes.iter().filter_map(|index| message.part(*index))) {
        let attachment = attachment(part, bytes);
        let name = Some(attachment.name())
            .filter(|name| !name.is_empty())
            .unwrap_or("no name");
        let cited = part
            .content_id()
            .filter(|id| body.contains(id))
            .map(|id| format!(", which is cid:{}", shown_name(id)));
        out.line(&format!(
            "[Attachment {number} of {}: {}{}]",
            indexes.len(),
            shown_name(name),
            cited.unwrap_or_default()
        ));
        out.enclose(attachment);
    }
    if message.parts.iter().any(|part| part.is_encoding_problem) {
        out.remarks
            .push("Some of it is damaged or cut off.".to_owned());
    }
    Ok(out)
}

fn is_named(part: &MessagePart<'_>) -> bool {
    part.attachment_name().is_some()
}

fn text_of<'a>(
    parts: impl Iterator<Item = &'a MessagePart<'a>>,
    message: &[u8],
    claim: MemoryClaim<'_>,
) -> Result<String, Halt> {
    let mut texts = Vec::new();
    for part in parts.filter(|part| part.is_text() && !is_named(part)) {
        // Where no charset is declared, the parser takes UTF-8, and we detect it.
        let is_declared = part
            .content_type()
            .is_some_and(|stated| stated.has_attribute("charset"));
        let detected = (!is_declared).then(|| Some(attachment(part, message).text()?.into_owned()));
        let text = detected
            .flatten()
            .unwrap_or_else(|| part.text_contents().unwrap_or_default().to_owned());
        texts.push(
            match part.is_text_html().then(|| html::to_markdown(&text, claim)) {
                Some(Ok(markdown)) => markdown,
                Some(Err(waits @ Halt::Waits(_))) => return Err(waits),
                Some(Err(Halt::Fails(_))) | None => text,
            },
        );
    }
    Ok(texts.join("\n"))
}

fn check_size(bytes: &[u8]) -> Result<(), String> {
    let (mut lines, mut parts) = (0, 0);
    for line_end in memchr::memchr_iter(b'\n', bytes) {
        let next = &bytes[line_end + 1..];
        let names_a_type = next
            .get(..12)
            .is_some_and(|start| start.eq_ignore_ascii_case(b"content-type"));
        lines += 1;
        parts += usize::from(names_a_type || next.starts_with(b"--"));
    }
    if lines > MOST_LINES || parts > MOST_PARTS {
        return Err(format!(
            "it has over {MOST_LINES} lines or {MOST_PARTS} parts, which are the limits"
        ));
    }
    Ok(())
}

fn write_headers(message: &Message<'_>, out: &mut Extract) {
    let people = |address: Option<&Address<'_>>| {
        Some(
            address?
                .iter()
                .map(person)
                .collect::<Vec<String>>()
                .join(", "),
        )
    };
    let headers = [
        ("From", people(message.from())),
        ("Reply-To", people(message.reply_to())),
        ("To", people(message.to())),
        ("Cc", people(message.cc())),
        ("Bcc", people(message.bcc())),
        (
            "Date",
            message
                .header_raw("Date")
                .map(|date| date.trim().to_owned()),
        ),
        ("Subject", message.subject().map(str::to_owned)),
    ];
    for (name, value) in headers {
        if let Some(value) = value {
            out.line(&format!("{name}: {}", value.replace(char::is_control, " ")));
        }
    }
}

fn person(address: &Addr<'_>) -> String {
    match (address.name(), address.address()) {
        (Some(name), Some(mailbox)) => format!("{name} <{mailbox}>"),
        (name, mailbox) => name.or(mailbox).unwrap_or_default().to_owned(),
    }
}

fn attachment(part: &MessagePart<'_>, message: &[u8]) -> File {
    // The parser turns text into UTF-8, and a tool is owed the bytes that were sent.
    let as_sent = || {
        let encoded = message.get(part.offset_body as usize..part.offset_end as usize)?;
        match part.encoding {
            Encoding::None => Some(encoded.to_vec()),
            Encoding::Base64 => base64_decode(encoded),
            Encoding::QuotedPrintable => quoted_printable_decode(encoded),
        }
    };
    let bytes = part
        .is_text()
        .then(as_sent)
        .flatten()
        .unwrap_or_else(|| part.contents().to_vec());
    let stated = part.content_type().map(|stated| {
        let charset = stated
            .attribute("charset")
            .map(|name| format!("; charset={}", for_label(name)));
        let (kind, subtype) = (stated.ctype(), stated.subtype().unwrap_or_default());
        MimeType::from(format!("{kind}/{subtype}{}", charset.unwrap_or_default()))
    });
    let label = stated.or(part.is_message().then_some(MimeType::known(mime::MAIL)));
    File::labelled(
        part.attachment_name().unwrap_or_default(),
        bytes.into(),
        label.as_ref(),
    )
}
