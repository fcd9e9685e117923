//! How a doctest was built. It has no fingerprint, but Linux shows the arguments of its rustdoc.

use std::{fs, iter, path::Path};

use super::cargo::{Build, owned, profile_folder};

/// The arguments that Cargo gave to the rustdoc that started this process.
pub(super) struct Rustdoc(Vec<String>);

impl Rustdoc {
    pub fn find() -> Option<Self> {
        let read = |process: &str, file| fs::read_to_string(format!("/proc/{process}/{file}")).ok();
        let parent = |process: &String| {
            let status = read(process, "status")?;
            Some(status.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim().to_owned())
        };
        iter::successors(Some("self".to_owned()), parent).find_map(|process| {
            let words = Vec::from_iter(read(&process, "cmdline")?.split('\0').map(str::to_owned));
            // Rustdoc always gets `--crate-name`, so without it the arguments are in a file.
            let is_readable = words.iter().any(|word| word == "--crate-name");
            (Path::new(&words[0]).ends_with("rustdoc") && is_readable).then_some(Self(words))
        })
    }

    fn values(&self, option: &str) -> impl Iterator<Item = &str> {
        self.0.windows(2).filter(move |pair| pair[0] == option).map(|pair| &*pair[1])
    }

    pub fn test_arguments(&self) -> Vec<String> {
        self.values("--test-args").map(str::to_owned).collect()
    }

    pub fn build(&self) -> Build {
        let quoted = |option, start| {
            let values = self.values(option).filter_map(|value| value.strip_prefix(start));
            values
                .flat_map(|value| value.split('"').skip(1).step_by(2).map(str::to_owned))
                .collect()
        };
        let output = self.values("-L").find_map(|value| value.strip_prefix("dependency="));
        Build {
            is_test: true,
            target: owned(&["--doc"]),
            enabled_features: quoted("--cfg", "feature="),
            declared_features: quoted("--check-cfg", "cfg(feature,"),
            profile_folder: output
                .and_then(|output| Some(profile_folder(Path::new(output))?.to_owned())),
            platform: self.values("--target").next().map(str::to_owned),
        }
    }
}
