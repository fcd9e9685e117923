//! The arguments that go on to Cargo, and the few of them that we must understand.

/// What Cargo is asked to do.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Subcommand {
    /// `cargo test`.
    Test,
    /// `cargo nextest run`.
    Nextest,
    /// `cargo run`.
    Run,
}

impl Subcommand {
    /// The words that follow `cargo`.
    pub fn words(self) -> &'static [&'static str] {
        match self {
            Self::Test => &["test"],
            Self::Nextest => &["nextest", "run"],
            Self::Run => &["run"],
        }
    }
}

/// The options that decide what is built, and so what a seed means. These take a value.
const BUILD_OPTIONS: [&str; 9] = [
    "--package",
    "--exclude",
    "--features",
    "--profile",
    "--target",
    "--target-dir",
    "--manifest-path",
    "--config",
    "-Z",
];
const BUILD_SWITCHES: [&str; 9] = [
    "--workspace",
    "--all",
    "--all-features",
    "--no-default-features",
    "--release",
    "--ignore-rust-version",
    "--locked",
    "--offline",
    "--frozen",
];
/// The other options of `cargo run` whose value may be the next word.
const RUN_OPTIONS: [&str; 6] =
    ["--bin", "--example", "--color", "--message-format", "--jobs", "--lockfile-path"];

/// One option, by the long name that `cargo test` has for it.
struct BuildOption {
    name: &'static str,
    value: Option<String>,
}

/// All the arguments that are not our own options.
pub struct CargoArguments {
    /// What they are the arguments of.
    pub subcommand: Subcommand,
    for_cargo: Vec<String>,
    /// `--` and all that follows it. Under `run`, a plain word begins these too.
    pub for_programs: Vec<String>,
    build_options: Vec<BuildOption>,
}

impl CargoArguments {
    /// `for_cargo` may go on past a `--`.
    pub fn new(subcommand: Subcommand, mut for_cargo: Vec<String>) -> Self {
        let for_programs = for_cargo.split_off(count_for_cargo(subcommand, &for_cargo));
        let for_cargo = Vec::from_iter(for_cargo.into_iter().flat_map(with_long_manifest_path));
        Self {
            subcommand,
            build_options: build_options(subcommand, &for_cargo),
            for_cargo,
            for_programs,
        }
    }

    /// Whether the build option with this long name was given.
    pub fn has(&self, name: &str) -> bool {
        self.build_options.iter().any(|option| option.name == name)
    }

    /// The values of the build option with this long name.
    pub fn values(&self, name: &str) -> impl Iterator<Item = &str> {
        let named = self.build_options.iter().filter(move |option| option.name == name);
        named.filter_map(|option| option.value.as_deref())
    }

    /// Whether the tests are only to be built, listed or asked for help.
    pub fn runs_no_tests(&self) -> bool {
        let only_asks = |word: &String| matches!(&**word, "--list" | "--help" | "-h");
        self.for_cargo.iter().any(|word| word == "--no-run")
            || self.subcommand != Subcommand::Run && self.for_programs.iter().any(only_asks)
    }

    /// The words before `--`, without the options that the command gives in its own way.
    pub fn passed_on(&self) -> Vec<&str> {
        let (mut kept, mut words) = (Vec::new(), self.for_cargo.iter());
        while let Some(word) = words.next() {
            let is_dropped = ["--target-dir", "--config"].into_iter().any(|name| {
                word.starts_with(&format!("{name}=")) || word == name && words.next().is_some()
            });
            kept.extend((!is_dropped).then_some(word.as_str()));
        }
        kept
    }

    /// The arguments with which Cargo makes the same build. They select the same packages,
    /// since those decide the features of the dependencies that they share.
    pub fn for_same_build(&self) -> Vec<String> {
        let words = |option: &BuildOption| [Some(option.name.to_owned()), option.value.clone()];
        self.build_options.iter().flat_map(words).flatten().collect()
    }
}

/// How many of the words are for Cargo itself. `cargo run` needs no `--` before a plain word.
fn count_for_cargo(subcommand: Subcommand, words: &[String]) -> usize {
    let takes_value = |name: &str| BUILD_OPTIONS.contains(&name) || RUN_OPTIONS.contains(&name);
    let mut is_value = false;
    for (at, word) in words.iter().enumerate() {
        if word == "--" || subcommand == Subcommand::Run && !is_value && !word.starts_with('-') {
            return at;
        }
        is_value = spelled_out(word).last().is_some_and(|name| takes_value(name));
    }
    words.len()
}

/// Spells `-m` out, since nextest and older versions of Cargo have only `--manifest-path`.
fn with_long_manifest_path(word: String) -> Vec<String> {
    let letters = word.strip_prefix('-').unwrap_or_default();
    let rest = letters.trim_start_matches(['q', 'v', 'r']);
    let Some(value) = rest.strip_prefix('m') else { return vec![word] };
    let switches = Some(&word[..word.len() - rest.len()]).filter(|&it| it != "-");
    let value = Some(value.strip_prefix('=').unwrap_or(value)).filter(|it| !it.is_empty());
    [switches, Some("--manifest-path"), value].into_iter().flatten().map(str::to_owned).collect()
}

fn build_options(subcommand: Subcommand, words: &[String]) -> Vec<BuildOption> {
    let mut words = words.iter().flat_map(|word| spelled_out(word));
    let mut options = Vec::new();
    while let Some(word) = words.next() {
        let name = match (subcommand, word.as_str()) {
            (Subcommand::Nextest, "--profile") => continue,
            (Subcommand::Nextest, "--cargo-profile") => "--profile",
            (_, name) => name,
        };
        if let Some(name) = BUILD_OPTIONS.into_iter().find(|&known| known == name) {
            options.push(BuildOption { name, value: words.next() });
        } else if let Some(name) = BUILD_SWITCHES.into_iter().find(|&known| known == name) {
            options.push(BuildOption { name, value: None });
        }
    }
    options
}

/// `--package=a` is `--package a`, and `-rpa` is `--release --package a`.
fn spelled_out(word: &str) -> Vec<String> {
    if word.starts_with("--") {
        return word.splitn(2, '=').map(str::to_owned).collect();
    }
    let Some(letters) = word.strip_prefix('-') else { return vec![word.to_owned()] };
    let mut words = Vec::new();
    for (at, letter) in letters.char_indices() {
        let name = match letter {
            'q' | 'v' => continue,
            'r' => {
                words.push("--release".to_owned());
                continue;
            }
            'p' => "--package",
            'F' => "--features",
            'j' => "--jobs",
            'm' => "--manifest-path",
            'Z' => "-Z",
            _ => break,
        };
        let value = letters[at + 1..].trim_start_matches('=');
        words.push(name.to_owned());
        words.extend((!value.is_empty()).then(|| value.to_owned()));
        break;
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(subcommand: Subcommand, line: &str) -> CargoArguments {
        CargoArguments::new(subcommand, line.split(' ').map(str::to_owned).collect())
    }

    #[test]
    fn a_replay_keeps_the_build_and_drops_the_filters() {
        let line = "-qrpa name --test t -F x,y --config=k=1 -j2 --no-fail-fast -- --release";
        let kept = parse(Subcommand::Test, line).for_same_build().join(" ");
        assert_eq!(kept, "--release --package a --features x,y --config k=1");
    }

    #[test]
    fn nextest_has_another_name_for_cargos_profile() {
        let arguments = parse(Subcommand::Nextest, "--profile ci --cargo-profile fast -Etest(r)");
        assert_eq!(arguments.for_same_build(), ["--profile", "fast"]);
    }

    #[test]
    fn a_manifest_may_be_named_in_any_spelling() {
        for line in ["-m a/m.toml", "-ma/m.toml", "-m=a/m.toml", "-qm a/m.toml", "-vvma/m.toml"] {
            for subcommand in [Subcommand::Test, Subcommand::Run] {
                let arguments = parse(subcommand, line);
                assert_eq!(arguments.for_same_build(), ["--manifest-path", "a/m.toml"]);
                assert!(arguments.passed_on().ends_with(&["--manifest-path", "a/m.toml"]));
            }
        }
        assert_eq!(parse(Subcommand::Test, "-qm a -pm").passed_on()[0], "-q");
    }

    #[test]
    fn what_follows_a_plain_word_is_for_the_program_that_is_run() {
        let arguments = parse(Subcommand::Run, "-j 2 --bin git commit -m text");
        assert_eq!(arguments.passed_on(), ["-j", "2", "--bin", "git"]);
        assert_eq!(arguments.for_programs, ["commit", "-m", "text"]);
    }

    #[test]
    fn the_target_folder_is_read_and_not_passed_on() {
        for line in ["--lib --target-dir out", "--target-dir=out --config a=1 --lib"] {
            let arguments = parse(Subcommand::Test, line);
            assert_eq!(Vec::from_iter(arguments.values("--target-dir")), ["out"]);
            assert_eq!(arguments.passed_on(), ["--lib"]);
        }
    }
}
