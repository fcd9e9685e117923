//! Lines of the user's source, with labels under them as rustc has.

use std::fs;

use super::verdict::Annotation;
use crate::model::{Map, Place, excerpt};

const MAX_LINES: usize = 8;
const LONGEST_CODE: usize = 120;
/// How many lines above an `.await` are shown, in search of the start of its expression.
const MAX_LEAD_IN: usize = 4;

/// The source files that have been read, or looked for in vain.
#[derive(Default)]
pub(super) struct Sources(Map<String, Option<Vec<String>>>);

impl Sources {
    pub fn line(&mut self, place: &Place) -> Option<String> {
        Some(self.file(place)?.get(place.line.checked_sub(1)? as usize)?.trim().to_owned())
    }

    /// Empty if none of the files can be read.
    pub fn snippet(&mut self, annotations: &[Annotation]) -> String {
        let mut lines = Vec::<(&Annotation, Vec<&str>)>::new();
        for annotation in annotations.iter().filter(|one| self.line(&one.call.place).is_some()) {
            let label = annotation.label.as_str();
            match lines.iter().position(|(known, _)| known.call.place == annotation.call.place) {
                Some(known) if lines[known].1.contains(&label) => {}
                Some(known) => lines[known].1.push(label),
                None => lines.push((annotation, vec![label])),
            }
        }
        lines.truncate(MAX_LINES);
        let files: Vec<_> = lines.iter().map(|(line, _)| &line.call.place.file).collect();
        lines.sort_by_key(|(Annotation { call, .. }, _)| {
            (files.iter().position(|&file| *file == call.place.file), call.place.line)
        });
        let width =
            lines.iter().map(|(line, _)| line.call.place.line.to_string().len()).max().unwrap_or(0);

        let (mut text, mut last) = (Vec::new(), None::<&Place>);
        for (Annotation { call, .. }, labels) in lines {
            let (place, source) = (&call.place, self.file(&call.place).unwrap_or_default());
            let end = place.line as usize;
            let shown = last.filter(|last| last.file == place.file).map(|last| last.line as usize);
            let start = start_of_expression(source, end).max(shown.unwrap_or(0) + 1);
            match shown {
                None => text.push(format!(
                    "{:width$}{} {call}",
                    "",
                    if last.is_none() { "-->" } else { ":::" }
                )),
                Some(shown) => text.extend((start > shown + 1).then(|| "...".to_owned())),
            }
            text.extend((start..=end).map(|line| format!("{line:width$} | {}", source[line - 1])));
            let indent = source[end - 1].len() - source[end - 1].trim_start().len();
            text.push(format!("{:width$} | {:indent$}^^^ {}", "", "", labels.join("; ")));
            last = Some(place);
        }
        text.join("\n")
    }

    fn file(&mut self, place: &Place) -> Option<&[String]> {
        let printable = |line: &str| excerpt(line.replace('\t', "    ").trim_end(), LONGEST_CODE);
        let read = || {
            let text = fs::read_to_string(place.workspace()?.join(&*place.file)).ok()?;
            Some(text.lines().map(printable).collect())
        };
        self.0.entry(place.file.to_string()).or_insert_with(read).as_deref()
    }
}

/// Lines are numbered from 1.
fn start_of_expression(source: &[String], line: usize) -> usize {
    let begins = |&line: &usize| !source[line - 1].trim_start().starts_with(['.', ')', '}']);
    (line.saturating_sub(MAX_LEAD_IN).max(1)..=line).rfind(begins).unwrap_or(line)
}
