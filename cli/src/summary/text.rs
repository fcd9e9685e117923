//! The summary that ends the command's output.

use std::{
    collections::BTreeMap,
    fmt::{self, Display, Formatter},
};

use interleavings_core::model::counted;
use interleavings_protocol::{Record, Verdict};

use super::record::Summary;

/// How many tests a list names. Every failure is named, and the page has the rest.
const LISTED: usize = 20;
const NOTES_SHOWN: usize = 5;
const MORE_ORDERS: &str =
    "New orders were still turning up when the runs ended, so a longer --time would try more.";

/// The names of the tests that each note is about.
type Notes<'a> = BTreeMap<&'a str, Vec<String>>;

impl Display for Summary {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.write_remarks(f)?;
        self.write_one_order(f)?;
        self.write_not_explored(f)?;
        self.write_failed(f)?;
        if self.unreadable > 0 {
            writeln!(f, "\nwarning: {} of the tests' records could not be read", self.unreadable)?;
        }
        self.notes().iter().try_for_each(|note| writeln!(f, "\nnote: {note}"))?;
        writeln!(f, "\ninterleavings: {}", self.headline())
    }
}

impl Summary {
    fn write_remarks(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (mut remarked, mut never_tried, mut tried) = (Notes::new(), Notes::new(), Vec::new());
        for Record { id, verdict, .. } in &self.records {
            let (Verdict::Explored(runs) | Verdict::OneOrder(runs)) = verdict else { continue };
            let name = self.name(id);
            if runs.is_finding_orders {
                remarked.entry(MORE_ORDERS).or_default().push(name.clone());
            }
            add_notes(&mut remarked, &runs.remarks, &name);
            add_notes(&mut never_tried, &runs.untried, &name);
            tried.extend(&runs.tried);
        }
        // What one test has tried need not be tried by every other.
        for line in tried {
            never_tried.remove(line.as_str());
        }
        notes(f, "notes:", &remarked)?;
        notes(f, "never tried:", &never_tried)
    }

    /// Most of a suite's tests have nothing that can overlap, so those are only counted.
    fn write_one_order(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (mut names, mut without_overlap) = (Vec::new(), 0);
        for Record { id, verdict, .. } in &self.records {
            match verdict {
                Verdict::OneOrder(_) => names.push(self.name(id)),
                Verdict::NoOverlap => without_overlap += 1,
                _ => {}
            }
        }
        if !names.is_empty() || without_overlap > 0 {
            writeln!(f, "\none order only, since nothing in them runs at the same time:")?;
            list(f, &names, LISTED)?;
        }
        if without_overlap > 0 {
            writeln!(f, "    {} in which nothing can overlap", counted(without_overlap, "test"))?;
        }
        Ok(())
    }

    fn write_not_explored(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut reasons = Notes::new();
        for Record { id, verdict, .. } in &self.records {
            if let Verdict::NotExplored { reason } = verdict {
                reasons.entry(reason).or_default().push(self.name(id));
            }
        }
        for (reason, names) in reasons {
            writeln!(f, "\nnot explored, because {reason}")?;
            list(f, &names, LISTED)?;
        }
        Ok(())
    }

    fn write_failed(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.records.iter().any(|record| record.verdict.is_failed()) {
            writeln!(f, "\nfailed:")?;
        }
        for Record { id, verdict, .. } in &self.records {
            let Verdict::Failed { headline, failures, .. } = verdict else { continue };
            writeln!(f, "    {}: {headline}", self.name(id))?;
            for failure in failures {
                writeln!(f, "        {}", failure.text)?;
                failure.replay.iter().try_for_each(|it| writeln!(f, "        replay: {it}"))?;
            }
        }
        Ok(())
    }
}

fn add_notes<'a>(notes: &mut Notes<'a>, texts: &'a [String], test: &str) {
    texts.iter().for_each(|text| notes.entry(text).or_default().push(test.to_owned()));
}

fn notes(f: &mut Formatter<'_>, heading: &str, notes: &Notes<'_>) -> fmt::Result {
    if notes.is_empty() {
        return Ok(());
    }
    let lines = notes.iter().map(|(note, names)| match names.len() - 1 {
        0 => format!("{note} (in {})", names[0]),
        others => format!("{note} (in {} and {others} more)", names[0]),
    });
    writeln!(f, "\n{heading}")?;
    list(f, &Vec::from_iter(lines), NOTES_SHOWN)
}

fn list(f: &mut Formatter<'_>, lines: &[String], most: usize) -> fmt::Result {
    lines.iter().take(most).try_for_each(|line| writeln!(f, "    {line}"))?;
    match lines.len().saturating_sub(most) {
        0 => Ok(()),
        more => writeln!(f, "    and {more} more, which the page under INTLV_OUT lists"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tests_last_record_stands_and_a_broken_one_is_owned_up_to() {
        let summary = Summary::parse(
            r#"{"package":"p","target":"t","test":"a","verdict":{"not_explored":{"reason":"x"}}}
{"package":"p","target":"u","test":"a","verdict":{"one_order":{"runs":2,"untried":["y","z"],"tried":[]}}}
{"package":"p","target":"t","test":"a","verdict":{"explored":{"runs":9,"orders":3,"is_finding_orders":true,"remarks":[],"untried":["z"],"tried":["y"]}}}
{"package":"p","tar"#,
        );
        let text = summary.to_string();
        assert!(text.contains("\n    u a\n") && text.contains("1 of the tests' records"), "{text}");
        assert!(text.contains("never tried:\n    z (in t a and 1 more)\n"), "{text}");
        assert!(text.contains("would try more. (in t a)\n"), "{text}");
        let counts = "1 explored in 9 runs, 1 with one order only, 0 not explored, 0 failed\n";
        assert!(text.ends_with(counts), "{text}");
    }

    #[test]
    fn tests_with_no_overlap_are_counted_and_a_note_on_the_build_comes_once() {
        let summary = Summary::parse(
            r#"{"package":"p","target":"t","test":"adds","verdict":"no_overlap","notes":["old tokio"]}
{"package":"p","target":"t","test":"parses","verdict":"no_overlap","notes":["old tokio"]}"#,
        );
        let text = summary.to_string();
        assert!(text.contains("    2 tests in which nothing") && !text.contains("adds"), "{text}");
        assert_eq!(text.matches("note: old tokio").count(), 1, "{text}");
        assert!(text.contains("0 explored, 2 with one order only"), "{text}");
    }
}
