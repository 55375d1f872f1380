//! The library's imports run one way. docs/architecture.md draws the same floors.

use std::path::Path;

use crate::support::process::files_in;
use crate::support::root;

const FLOORS: [&[&str]; 12] = [
    &["files", "settings", "sync", "text", "urls"],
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
    &["cli", "report", "testing"],
];

fn source(path: &Path) -> String {
    if path.is_dir() {
        files_in(path).iter().map(|path| source(path)).collect()
    } else {
        std::fs::read_to_string(path).unwrap()
    }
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
