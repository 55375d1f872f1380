//! How much more memory the process can have before Linux ends it or refuses it any. Elsewhere, no limit is seen.

use std::fs::read_to_string;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// A container with no limit reports one of many petabytes.
const LARGEST_REAL_LIMIT: u64 = 1 << 50;

static CAPS: LazyLock<Vec<Cap>> = LazyLock::new(|| of_process().chain(of_container()).collect());

/// A limit in bytes, and where to read how much of it is used.
struct Cap {
    limit: u64,
    file: PathBuf,
    /// The line with that figure starts with this.
    key: &'static str,
    bytes_per_unit: u64,
}

/// `None` if there is no limit.
pub(super) fn bytes() -> Option<u64> {
    let left = |cap: &Cap| {
        let used = number_after(&read_to_string(&cap.file).ok()?, cap.key)?;
        Some(cap.limit.saturating_sub(used * cap.bytes_per_unit))
    };
    CAPS.iter().filter_map(left).min()
}

fn number_after(text: &str, key: &str) -> Option<u64> {
    let rest = text.lines().find_map(|line| line.strip_prefix(key))?;
    rest.split_whitespace().next()?.parse().ok()
}

/// Those that `ulimit` and `prlimit` set.
fn of_process() -> impl Iterator<Item = Cap> {
    let limits = read_to_string("/proc/self/limits").unwrap_or_default();
    let kinds = [
        ("Max data size", "VmData:"),
        ("Max address space", "VmSize:"),
    ];
    kinds.into_iter().filter_map(move |(name, key)| {
        Some(Cap {
            limit: number_after(&limits, name)?,
            file: "/proc/self/status".into(),
            key,
            bytes_per_unit: 1024,
        })
    })
}

/// Those of the process's control group and of each above it. Cached files do not count as used, since the kernel gives them up.
fn of_container() -> Vec<Cap> {
    let mut caps = Vec::new();
    for line in read_to_string("/proc/self/cgroup")
        .unwrap_or_default()
        .lines()
    {
        let (root, limit_file, key, group) = match line.splitn(3, ':').collect::<Vec<&str>>()[..] {
            [_, "", group] => ("/sys/fs/cgroup", "memory.max", "anon ", group),
            [_, "memory", group] => (
                "/sys/fs/cgroup/memory",
                "memory.limit_in_bytes",
                "total_rss ",
                group,
            ),
            _ => continue,
        };
        for group in Path::new(group.trim_start_matches('/')).ancestors() {
            let folder = Path::new(root).join(group);
            let limit = read_to_string(folder.join(limit_file))
                .ok()
                .and_then(|text| number_after(&text, ""));
            caps.extend(
                limit
                    .filter(|limit| *limit < LARGEST_REAL_LIMIT)
                    .map(|limit| Cap {
                        limit,
                        file: folder.join("memory.stat"),
                        key,
                        bytes_per_unit: 1,
                    }),
            );
        }
    }
    caps
}
