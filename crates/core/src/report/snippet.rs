//! Lines of the user's source, with labels under them as rustc has.

use std::{collections::BTreeSet, fs};

use super::conclusions::Annotation;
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

    /// Shows the annotated lines. The text is empty if none of the files can be read.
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
        let width = lines
            .iter()
            .map(|(line, _)| (line.call.place.line + 1).to_string().len())
            .max()
            .unwrap_or(0);

        let mut text = Vec::new();
        for file in
            lines.chunk_by(|(one, _), (other, _)| one.call.place.file == other.call.place.file)
        {
            let arrow = if text.is_empty() { "-->" } else { ":::" };
            let mut calls = annotations.iter().map(|annotation| &annotation.call);
            let Some(call) = calls.find(|call| call.place.file == file[0].0.call.place.file) else {
                continue;
            };
            text.push(format!("{:width$}{arrow} {call}", ""));
            text.extend(excerpts(self.file(&call.place).unwrap_or_default(), file, width));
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

/// The annotated lines of one file, with `width` columns for their numbers.
fn excerpts(source: &[String], lines: &[(&Annotation, Vec<&str>)], width: usize) -> Vec<String> {
    let number = |annotation: &Annotation| annotation.call.place.line as usize;
    let mut shown = BTreeSet::new();
    for &(annotation, _) in lines {
        let line = number(annotation);
        let next_has_code =
            source.get(line).is_some_and(|next| next.contains(char::is_alphanumeric));
        shown.extend(
            start_of_expression(source, line)
                ..=line + usize::from(annotation.runs_on && next_has_code),
        );
    }
    let mut text = Vec::new();
    for &line in &shown {
        let code = &source[line - 1];
        text.extend((!text.is_empty() && !shown.contains(&(line - 1))).then(|| "...".to_owned()));
        text.push(format!("{line:width$} | {code}"));
        if let Some((_, labels)) = lines.iter().find(|(annotation, _)| number(annotation) == line) {
            let indent = code.len() - code.trim_start().len();
            text.push(format!("{:width$} | {:indent$}^^^ {}", "", "", labels.join("; ")));
        }
    }
    text
}

/// The line on which the expression that reaches `line` begins. Lines are numbered from 1.
fn start_of_expression(source: &[String], line: usize) -> usize {
    let begins = |&line: &usize| !source[line - 1].trim_start().starts_with(['.', ')', '}']);
    (line.saturating_sub(MAX_LEAD_IN).max(1)..=line).rfind(begins).unwrap_or(line)
}
