//! How Cargo built an executable, from the fingerprint that it keeps near it.
//!
//! That file is not a stable interface, so whatever is not as expected there gives `None`.

use std::{
    env::consts::EXE_SUFFIX,
    fs,
    path::{Path, PathBuf},
};

use super::cargo::{Build, file_name, owned, profile_folder};

/// How a fingerprint's name starts, after `test-` if it is of a test, and the option for that kind.
const KINDS: [(&str, &str); 5] = [
    ("integration-test-", "--test"),
    ("lib-", "--lib"),
    ("bin-", "--bin"),
    ("example-", "--example"),
    ("bench-", "--bench"),
];

/// `name` and `hash` are the parts of the executable's file name.
pub(super) fn build_of(
    executable: &Path,
    package: &str,
    name: &str,
    hash: Option<&str>,
) -> Option<Build> {
    let profile = profile_folder(executable.parent()?)?;
    let old = (profile.join(".fingerprint"), format!("{package}-"));
    let new = (profile.join("build").join(package), String::new());
    let mut folders = [old, new].into_iter().flat_map(|(parent, prefix)| {
        entries(&parent).filter_map(move |folder| {
            let hash = file_name(&folder)?.strip_prefix(&prefix)?.to_owned();
            Some((folder, hash))
        })
    });
    let (folder, _) = folders.find(|(folder, candidate)| match hash {
        Some(hash) => hash == candidate,
        // Cargo has linked or copied the executable from a place that has the hash.
        None => [name.to_owned(), name.replace('-', "_")].iter().any(|name| {
            let hashed = format!("{name}-{candidate}{EXE_SUFFIX}");
            let in_new_layout = folder.join("out").join(format!("{name}{EXE_SUFFIX}"));
            [
                profile.join("deps").join(&hashed),
                profile.join("examples").join(hashed),
                in_new_layout,
            ]
            .iter()
            .any(|original| is_same_file(original, executable))
        }),
    })?;
    entries(&folder)
        .chain(entries(&folder.join("fingerprint")))
        .find_map(|file| read(&file, profile))
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    let stamp = |path| fs::metadata(path).and_then(|file| Ok((file.len(), file.modified()?))).ok();
    stamp(one).is_some_and(|one| Some(one) == stamp(other))
}

fn read(file: &Path, profile: &Path) -> Option<Build> {
    let stem = file_name(file)?.strip_suffix(".json")?;
    let target = stem.strip_prefix("test-").unwrap_or(stem);
    let (option, name) =
        KINDS.iter().find_map(|(start, option)| Some((*option, target.strip_prefix(start)?)))?;
    let text = fs::read_to_string(file).ok()?;
    let is_for_host = text.split_once("\"compile_kind\":")?.1.starts_with('0');
    Some(Build {
        is_test: target != stem,
        target: if option == "--lib" { owned(&[option]) } else { owned(&[option, name]) },
        enabled_features: list(&text, "features")?,
        declared_features: list(&text, "declared_features")?,
        profile_folder: Some(profile.to_owned()),
        platform: if is_for_host { None } else { Some(file_name(profile.parent()?)?.to_owned()) },
    })
}

/// Reads `"key":"[\"one\", \"two\"]"`.
fn list(fingerprint: &str, key: &str) -> Option<Vec<String>> {
    let (_, rest) = fingerprint.split_once(&format!("\"{key}\":\"["))?;
    let (items, _) = rest.split_once(']')?;
    Some(items.split("\\\"").skip(1).step_by(2).map(str::to_owned).collect())
}
