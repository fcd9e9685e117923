//! What Cargo built a test executable from.
//!
//! Cargo tells a test neither its target nor its features, and without them a command may run no
//! test at all. Both are in the fingerprint that it keeps beside the executable. That file is not a
//! stable interface, so whatever cannot be read there is left out of the command.

use std::{fs, path::Path};

/// How a fingerprint's name starts, and the option that selects a target of that kind.
const KINDS: [(&str, &str); 5] = [
    ("test-integration-test-", "--test"),
    ("test-lib-", "--lib"),
    ("test-bin-", "--bin"),
    ("test-example-", "--example"),
    ("test-bench-", "--bench"),
];

/// The options of `cargo test` that select the same target, with the same features.
pub(super) fn options(profile_folder: &Path, package: &str, hash: &str) -> Option<Vec<String>> {
    let folder = profile_folder.join(".fingerprint").join(format!("{package}-{hash}"));
    fs::read_dir(folder).ok()?.flatten().find_map(|file| {
        let file_name = file.file_name().into_string().ok()?;
        let stem = file_name.strip_suffix(".json")?;
        let (option, name) =
            KINDS.iter().find_map(|(start, option)| Some((*option, stem.strip_prefix(start)?)))?;
        let mut words = vec![option.to_owned()];
        words.extend((option != "--lib").then(|| name.to_owned()));
        let fingerprint = fs::read_to_string(file.path()).unwrap_or_default();
        words.extend(feature_options(&fingerprint).unwrap_or_default());
        Some(words)
    })
}

fn feature_options(fingerprint: &str) -> Option<Vec<String>> {
    let enabled = list(fingerprint, "features")?;
    let declared = list(fingerprint, "declared_features")?;
    let named: Vec<_> = enabled.iter().copied().filter(|&feature| feature != "default").collect();
    if named.len() > 1 && enabled == declared {
        return Some(vec!["--all-features".to_owned()]);
    }
    let mut words = Vec::new();
    if declared.contains(&"default") && !enabled.contains(&"default") {
        words.push("--no-default-features".to_owned());
    }
    if !named.is_empty() {
        words.extend(["--features".to_owned(), named.join(",")]);
    }
    Some(words)
}

/// Reads `"key":"[\"one\", \"two\"]"`.
fn list<'a>(fingerprint: &'a str, key: &str) -> Option<Vec<&'a str>> {
    let (_, rest) = fingerprint.split_once(&format!("\"{key}\":\"["))?;
    let (items, _) = rest.split_once(']')?;
    Some(items.split("\\\"").skip(1).step_by(2).collect())
}
