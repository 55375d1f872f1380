//! The little that the readers share about Markdown.

/// Markdown spells a secret with backslashes, and a table's cell with `<br>`, where no hook would know it.
pub(crate) fn redacted_under_escapes(
    markdown: &str,
    redact: &dyn Fn(&str) -> Option<String>,
) -> String {
    let of_line = |line: &str| {
        let has_escapes = line.contains('\\') || line.contains("<br>");
        let clean = has_escapes.then(|| redact(&line.replace('\\', "").replace("<br>", "\n")));
        clean.flatten().unwrap_or_else(|| line.to_owned())
    };
    markdown.split_inclusive('\n').map(of_line).collect()
}

/// `text` for one cell of a Markdown table.
#[cfg(feature = "office")]
pub(super) fn in_cell(text: &str) -> std::borrow::Cow<'_, str> {
    if !text.contains(['|', '\n', '\r']) {
        return text.into();
    }
    let lines: Vec<&str> = text
        .split(['\n', '\r'])
        .filter(|line| !line.trim().is_empty())
        .collect();
    // A table inside a cell has been through this before.
    lines
        .join("<br>")
        .replace("\\|", "|")
        .replace('|', "\\|")
        .into()
}

/// A Markdown table of these `rows`, of which the first is the header.
#[cfg(feature = "office")]
pub(super) fn markdown_table(rows: &[Vec<String>]) -> String {
    let width = rows.iter().map(Vec::len).max().unwrap_or(0);
    let mut table = String::new();
    for (index, row) in rows.iter().enumerate() {
        table.push('|');
        row.iter()
            .for_each(|cell| table += &format!(" {} |", in_cell(cell.trim())));
        if index == 0 {
            table += &format!(
                "{}\n|{}",
                " |".repeat(width - row.len()),
                "-|".repeat(width)
            );
        }
        table.push('\n');
    }
    table
}
