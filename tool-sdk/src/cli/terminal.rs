//! Output that a tool's text cannot use to steer the terminal.

use std::io::{self, IsTerminal, Write};

use crate::error::{Error, ErrorKind};

/// Control characters, and those that reverse the direction of text.
fn is_unsafe(character: char) -> bool {
    (character.is_control() && !matches!(character, '\n' | '\t'))
        || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Unsafe characters become `\uXXXX`, which inside JSON still means the same.
fn tame(text: &str) -> String {
    let mut tamed = String::with_capacity(text.len());
    for character in text.replace("\r\n", "\n").chars() {
        if is_unsafe(character) {
            tamed += &format!("\\u{:04x}", u32::from(character));
        } else {
            tamed.push(character);
        }
    }
    tamed
}

/// A result, on standard output.
pub(super) fn print(text: &str) -> Result<(), Error> {
    write_line(&tame(text))
}

/// A heading, in bold on a terminal unless `NO_COLOR` is set.
pub(super) fn heading(text: &str) -> Result<(), Error> {
    let is_styled = io::stdout().is_terminal()
        && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    if is_styled {
        write_line(&format!("\x1b[1m{}\x1b[0m", tame(text)))
    } else {
        print(text)
    }
}

fn write_line(text: &str) -> Result<(), Error> {
    match writeln!(io::stdout(), "{text}") {
        // A reader such as `head` may stop early.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Error::new(
            ErrorKind::Io,
            format!("cannot write the output: {error}"),
        )),
        _ => Ok(()),
    }
}

/// A message, on standard error.
pub(super) fn report(text: &str) {
    let _ = writeln!(io::stderr(), "{}", tame(text));
}

/// A message that only a person watching needs.
pub(super) fn progress(text: &str) {
    if io::stderr().is_terminal() {
        report(&format!("… {text}"));
    }
}

pub(super) fn indented(text: &str, spaces: usize) -> String {
    text.lines()
        .map(|line| format!("{:spaces$}{line}", "").trim_end().to_owned())
        .collect::<Vec<String>>()
        .join("\n")
}
