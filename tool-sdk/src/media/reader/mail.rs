//! An e-mail as its headers and its body, with each attachment as a file of its own.

use mail_parser::decoders::base64::base64_decode;
use mail_parser::decoders::quoted_printable::quoted_printable_decode;
use mail_parser::{
    Addr, Address, Encoding, Message, MessageParser, MessagePart, MimeHeaders, PartType,
};

use super::parsers::MemoryClaim;
use super::{Extract, Shape, html};
use crate::content::{File, MimeType, mime};
use crate::media::memory::Halt;
use crate::text::{for_label, shown_name};

/// Of lines that may start a part. The parser nests as deep as there are parts.
const MOST_PARTS: usize = 20_000;
/// A message of the largest size has fewer lines of base64.
const MOST_LINES: usize = 2_000_000;

pub(super) fn read(file: &File, claim: MemoryClaim<'_>) -> Result<Extract, Halt> {
    let bytes = crate::text::without_bom::<[u8]>(file.data());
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
    for body in message.text_bodies() {
        match &body.body {
            PartType::Text(text) => out.line(text.trim_end()),
            PartType::Html(source) => match html::to_markdown(source, claim) {
                Ok(markdown) => out.line(&markdown),
                Err(Halt::Fails(_)) => out.line(source),
                Err(waits) => return Err(waits),
            },
            _ => {}
        }
    }
    let count = message.attachment_count();
    for (number, part) in (1..).zip(message.attachments()) {
        let attachment = attachment(part, bytes);
        let name = Some(attachment.name())
            .filter(|name| !name.is_empty())
            .unwrap_or("no name");
        out.line(&format!(
            "[Attachment {number} of {count}: {}]",
            shown_name(name)
        ));
        out.enclose(attachment);
    }
    if message.parts.iter().any(|part| part.is_encoding_problem) {
        out.remarks
            .push("Some of it is damaged or cut off.".to_owned());
    }
    Ok(out)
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
        ("Date", message.date().map(|date| date.to_rfc822())),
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
