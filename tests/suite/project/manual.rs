//! The manual is whole wherever it is read: in the repository, in the rustdoc and as doc tests.

use std::path::{Path, PathBuf};

use crate::support::process::files_in;
use crate::support::root;

const FOR_CONTRIBUTORS: [&str; 2] = ["architecture", "contributing"];

fn read(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(root().join(path)).unwrap()
}

fn pages() -> Vec<PathBuf> {
    let mut pages = files_in(&root().join("docs"));
    pages.retain(|path| path.is_file());
    assert!(pages.len() > FOR_CONTRIBUTORS.len());
    pages
}

fn names() -> Vec<String> {
    let name = |page: &PathBuf| page.file_stem().unwrap().to_str().unwrap().to_owned();
    pages().iter().map(name).collect()
}

fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase();
        words.replace(' ', "-").replace(
            |letter: char| !letter.is_alphanumeric() && letter != '-',
            "",
        )
    };
    let text = read(page);
    text.lines()
        .filter(|line| line.starts_with('#'))
        .map(anchor)
        .collect()
}

#[test]
fn every_link_leads_somewhere() {
    let mut broken = Vec::new();
    for page in [
        pages(),
        vec![root().join("README.md"), root().join("CHANGELOG.md")],
    ]
    .concat()
    {
        for rest in read(&page).split("](").skip(1) {
            let link = rest.split(')').next().unwrap();
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = page.with_file_name(file);
            let has_anchor =
                || anchor.is_empty() || anchors(&target).iter().any(|known| known == anchor);
            if !(target.is_file() && has_anchor()) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_lists_every_page() {
    for name in names() {
        assert!(
            read("README.md").contains(&format!("(docs/{name}.md)")),
            "{name}"
        );
    }
}

#[test]
fn every_page_is_among_the_doc_tests() {
    for name in names() {
        assert!(
            read("tests/docs.rs").contains(&format!("/{name}.md")),
            "{name}"
        );
    }
}

#[test]
fn the_front_page_of_the_rustdoc_lists_every_page_for_users() {
    for name in names()
        .iter()
        .filter(|name| !FOR_CONTRIBUTORS.contains(&name.as_str()))
    {
        let link = format!("(crate::_manual::{})", name.replace('-', "_"));
        assert!(read("tool-sdk/src/lib.md").contains(&link), "{name}");
    }
}
