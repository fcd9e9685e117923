//! Writes the reports that `INTLV_OUT` asks for.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Mutex,
};

use crate::{
    report::{Findings, Report, html, json},
    sync::lock,
};

/// Leaves room in a file name for a number and an extension.
const LONGEST_STEM: usize = 150;

/// Spares a test with thousands of harnesses a search from 1 for each one's number.
static LAST_NUMBERS: Mutex<BTreeMap<PathBuf, u64>> = Mutex::new(BTreeMap::new());

/// Writes the reports into `folder`, if there is one. A failure to write is added to the findings,
/// so that it does not cost the user those.
pub fn write_files(folder: Option<&Path>, mut findings: Findings) -> Findings {
    let Some(folder) = folder else { return findings };
    match write_into(folder, &Report::new(findings.clone())) {
        Ok(page) => findings.summary.page = page.map(|path| path.display().to_string()),
        Err(error) => {
            let problem =
                format!("The report could not be written to INTLV_OUT={folder:?}: {error}.");
            findings.summary.file_error = Some(problem);
        }
    }
    findings
}

/// Writes the JSON and any page into `folder`, and gives the page's path.
fn write_into(folder: &Path, report: &Report) -> io::Result<Option<PathBuf>> {
    let (path, mut file) = claim_name(folder, &report.summary.invocation.test)?;
    file.write_all(json::render(report).as_bytes())?;
    let page = (report.failed() > 0).then(|| path.with_extension("html"));
    page.iter().try_for_each(|page| fs::write(page, html::render(report)))?;
    Ok(page)
}

/// Creating a file is atomic, so two processes never take the same name.
fn claim_name(folder: &Path, test: &str) -> io::Result<(PathBuf, File)> {
    let safe =
        test.replace("::", "-").replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    let stem = &safe[..safe.len().min(LONGEST_STEM)];
    let mut last_numbers = lock(&LAST_NUMBERS);
    let number = last_numbers.entry(folder.join(stem)).or_default();
    loop {
        *number += 1;
        let path = folder.join(format!("{stem}-{number}.json"));
        match File::create_new(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            created => return Ok((path, created?)),
        }
    }
}
