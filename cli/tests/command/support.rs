//! Projects to run the command in, and what it says.

use std::{
    collections::BTreeMap,
    env, fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use serde_json::Value;
use tempfile::TempDir;
use walkdir::WalkDir;

/// With this variable the engine cannot stand in for the C library.
pub const STATIC_LINKING: &str = "RUSTFLAGS=-Ctarget-feature=+crt-static";

pub fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Kept from one call to the next, with the builds in it.
pub fn work_folder() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("command")
}

pub struct Project {
    pub folder: PathBuf,
    /// Holds the `cargo-interleavings` to use.
    pub bin_folder: PathBuf,
}

impl Project {
    pub fn at(folder: PathBuf) -> Self {
        fs::create_dir_all(&folder).unwrap();
        let program = Path::new(env!("CARGO_BIN_EXE_cargo-interleavings"));
        Self { folder, bin_folder: program.parent().unwrap().to_owned() }
    }

    /// A copy of `tests/fixtures`.
    pub fn fixtures() -> &'static Self {
        static COPY: LazyLock<Project> = LazyLock::new(Project::copy_fixtures);
        &COPY
    }

    fn copy_fixtures() -> Self {
        let project = Self::at(work_folder().join("fixtures"));
        let (ours, theirs) =
            (files(&checkout().join("cli/tests/fixtures")), files(&project.folder));
        for file in theirs.keys().filter(|&file| !ours.contains_key(file) && file != "Cargo.lock") {
            fs::remove_file(project.folder.join(file)).unwrap();
        }
        for (file, text) in ours.iter().filter(|(file, _)| *file != "Cargo.lock") {
            project.write(file, &text.replace("../../../..", checkout().to_str().unwrap()));
        }
        project
    }

    /// A crate with an empty library, in a folder that is kept. `tables` end its manifest.
    pub fn package(name: &str, tables: &str) -> Self {
        let project = Self::at(work_folder().join(name));
        let package = format!("[package]\nname = {name:?}\nedition = \"2024\"\n");
        project.write("Cargo.toml", &format!("[workspace]\n{package}{tables}"));
        project.write("src/lib.rs", "");
        project
    }

    /// Leaves an unchanged file alone, so that Cargo does not build it again.
    pub fn write(&self, file: &str, text: &str) {
        let path = self.folder.join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        if fs::read_to_string(&path).ok().as_deref() != Some(text) {
            fs::write(path, text).unwrap();
        }
    }

    pub fn write_script(&self, file: &str, lines: &str) {
        self.write(file, &format!("#!/bin/sh\n{lines}\n"));
        fs::set_permissions(self.folder.join(file), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Runs a line in a shell, as a user would type or paste it.
    pub fn run(&self, line: &str) -> Outcome {
        let scratch = tempfile::tempdir().unwrap();
        let mut shell = Command::new("sh");
        shell.arg("-c").arg(format!("exec 2>&1; {line}")).current_dir(&self.folder);
        for (name, _) in env::vars().filter(|(name, _)| name.starts_with("INTLV")) {
            shell.env_remove(name);
        }
        shell.env("PATH", format!("{}:{}", self.bin_folder.display(), env::var("PATH").unwrap()));
        shell.env("CARGO_TARGET_DIR", work_folder().join("target with spaces"));
        shell.env("INTLV_OUT", scratch.path().join("out")).env("SCRATCH", scratch.path());
        shell.env("PROCESSORS", std::thread::available_parallelism().unwrap().to_string());
        shell.env("CARGO_INCREMENTAL", "0").env("CARGO_PROFILE_DEV_DEBUG", "line-tables-only");
        shell.env("RUST_BACKTRACE", "0").env("CARGO_TERM_COLOR", "never");
        let output = shell.output().unwrap();
        let text = String::from_utf8_lossy(&output.stdout).into_owned();
        Outcome { code: output.status.code().unwrap(), text: format!("$ {line}\n{text}"), scratch }
    }
}

/// The text of each file under `folder`, apart from a build.
pub fn files(folder: &Path) -> BTreeMap<String, String> {
    let entries =
        WalkDir::new(folder).into_iter().filter_entry(|entry| entry.file_name() != "target");
    let paths = entries.map(|entry| entry.unwrap().into_path()).filter(|path| path.is_file());
    let name = |path: &Path| path.strip_prefix(folder).unwrap().display().to_string();
    paths.map(|path| (name(&path), fs::read_to_string(path).unwrap())).collect()
}

pub struct Outcome {
    pub code: i32,
    pub text: String,
    /// The folder that the fixtures know as `SCRATCH`.
    pub scratch: TempDir,
}

impl Outcome {
    #[track_caller]
    pub fn passes(self) -> Self {
        assert_eq!(self.code, 0, "{}", self.text);
        self
    }

    #[track_caller]
    pub fn fails(self) -> Self {
        assert_eq!(self.code, 101, "{}", self.text);
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.text.contains(words), "expected {words:?} in:\n{}", self.text);
        self
    }

    #[track_caller]
    pub fn never_says(self, words: &str) -> Self {
        assert!(!self.text.contains(words), "did not expect {words:?} in:\n{}", self.text);
        self
    }

    pub fn out_folder(&self) -> PathBuf {
        self.scratch.path().join("out")
    }

    pub fn reports(&self) -> Vec<Value> {
        let reports =
            files(&self.out_folder()).into_iter().filter(|(name, _)| name.ends_with(".json"));
        reports.map(|(_, text)| serde_json::from_str(&text).unwrap()).collect()
    }

    /// The failures in the summary.
    pub fn replays(&self) -> Vec<Replay<'_>> {
        let lines = Vec::from_iter(self.text.lines());
        let replays = lines.windows(2).filter_map(|pair| {
            Some(Replay {
                gist: pair[0].trim(),
                command: pair[1].strip_prefix("        replay: ")?,
            })
        });
        replays.collect()
    }
}

pub struct Replay<'a> {
    pub gist: &'a str,
    pub command: &'a str,
}

impl Replay<'_> {
    #[track_caller]
    pub fn fails_the_same_way(&self, project: &Project) -> Outcome {
        project.run(self.command).fails().says("failed: 1 of 1 run failed").says(self.gist)
    }
}
