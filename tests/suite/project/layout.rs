//! The library's imports run one way. docs/architecture.md draws the same floors.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::support::process::files_in;
use crate::support::root;

const FLOORS: [&[&str]; 13] = [
    &["draft", "opaque"],
    &["files", "settings", "shelf", "sync", "text", "urls"],
    &["error", "literals"],
    &["content", "schema", "http"],
    &["media", "transcript"],
    &["assets"],
    &["run"],
    &["model", "tool"],
    &["private"],
    &["runtime", "wire"],
    &["turn"],
    &["agent", "mcp", "probe", "provider"],
    &["_manual", "cli", "endpoint", "report", "store", "testing"],
];

fn rust_files(path: &Path) -> Vec<PathBuf> {
    if path.is_dir() {
        files_in(path)
            .iter()
            .flat_map(|path| rust_files(path))
            .collect()
    } else {
        Vec::from_iter(
            path.extension()
                .is_some_and(|extension| extension == "rs")
                .then(|| path.to_owned()),
        )
    }
}

fn source(path: &Path) -> String {
    rust_files(path)
        .iter()
        .map(|file| std::fs::read_to_string(file).unwrap())
        .collect()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
        .filter(|word| !word.is_empty())
}

/// The names that follow one of the `keywords` at the start of a line, as in `pub struct Name`.
fn defined_in(file: &Path, keywords: &[&str]) -> Vec<String> {
    let name = |line: &str| {
        let modifiers = [
            "pub", "in", "crate", "super", "runtime", "forward", "turn", "async",
        ];
        let mut words = words(line).skip_while(|word| modifiers.contains(word));
        keywords
            .contains(&words.next()?)
            .then(|| words.next())?
            .map(str::to_owned)
    };
    let text = source(file);
    text.lines()
        .filter(|line| line.starts_with(char::is_alphabetic))
        .filter_map(name)
        .collect()
}

#[test]
fn a_module_imports_only_from_floors_below_its_own() {
    let floor = |module: &str| {
        FLOORS
            .iter()
            .position(|floor| floor.contains(&module))
            .unwrap_or_else(|| panic!("`{module}` has no floor"))
    };
    for path in files_in(&root().join("tool-sdk/src"))
        .iter()
        .filter(|path| {
            !path.ends_with("lib.rs") && path.extension().is_none_or(|extension| extension == "rs")
        })
    {
        let module = path.file_stem().unwrap().to_str().unwrap();
        for line in source(path)
            .lines()
            .filter(|line| !line.trim_start().starts_with("//"))
        {
            for imported in line
                .split("crate::")
                .skip(1)
                .filter_map(|rest| rest.split(|c: char| !c.is_alphanumeric()).next())
            {
                assert!(
                    imported == module || floor(imported) < floor(module),
                    "{module} imports {imported}: {line}"
                );
            }
        }
    }
}

#[test]
fn the_files_of_the_runtime_import_in_no_circle() {
    let files = rust_files(&root().join("tool-sdk/src/runtime"));
    // What a file can be imported by: its name, and those of its items, which a `mod.rs` may pass on.
    let names_of = |file: &PathBuf| {
        let mut names = defined_in(file, &["struct", "enum", "trait", "type", "const"]);
        let module = if file.ends_with("mod.rs") {
            file.parent().unwrap()
        } else {
            file
        };
        names.push(module.file_stem().unwrap().to_str().unwrap().to_owned());
        names
    };
    let names: BTreeMap<&PathBuf, Vec<String>> =
        files.iter().map(|file| (file, names_of(file))).collect();
    let mut imports: BTreeMap<&PathBuf, BTreeSet<&PathBuf>> = BTreeMap::new();
    for file in &files {
        let text = source(file);
        let statements = text
            .split("use ")
            .skip(1)
            .filter_map(|rest| rest.split(';').next());
        let own = statements
            .filter(|path| path.starts_with("super") || path.starts_with("crate::runtime"));
        // Only the last word of a path names what is imported.
        let last_words = own
            .flat_map(|path| path.split(','))
            .filter_map(|path| words(path).filter(|word| *word != "self").last());
        let used: BTreeSet<&str> = last_words.collect();
        let is_used = |other: &&PathBuf| {
            *other != file && names[other].iter().any(|name| used.contains(name.as_str()))
        };
        imports.insert(file, files.iter().filter(is_used).collect());
    }
    assert!(imports.values().flatten().count() > files.len());
    while let Some((&leaf, _)) = imports.iter().find(|(_, imported)| imported.is_empty()) {
        imports.remove(leaf);
        imports
            .values_mut()
            .for_each(|imported| _ = imported.remove(leaf));
    }
    assert!(
        imports.is_empty(),
        "these are in a circle, or import from one: {imports:#?}"
    );
}

#[test]
fn no_name_stands_for_two_types() {
    let mut homes: BTreeMap<String, BTreeSet<PathBuf>> = BTreeMap::new();
    for file in rust_files(&root().join("tool-sdk/src")) {
        for name in defined_in(&file, &["struct", "enum", "trait", "type"]) {
            homes.entry(name).or_default().insert(file.clone());
        }
    }
    homes.retain(|_, files| files.len() > 1);
    // A build has one of the two, by its features.
    assert!(homes.keys().eq(["Serving"]), "{homes:#?}");
}
