//! The summary that ends the command's output.

use std::{
    collections::BTreeMap,
    fmt::{self, Display, Formatter},
};

use super::record::{Record, Summary, Verdict};

/// How many tests a list names. Every failure is named, and the page has the rest.
const LISTED: usize = 20;
const NOTES_SHOWN: usize = 5;
const MORE_ORDERS: &str =
    "New orders were still turning up when the runs ended, so a longer --time would try more.";

/// The names of the tests that each note is about.
type Notes<'a> = BTreeMap<&'a str, Vec<String>>;

impl Display for Summary {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut one_order = Vec::new();
        let (mut remarked, mut never_tried) = (Notes::new(), Notes::new());
        let mut not_explored = BTreeMap::<_, Vec<_>>::new();
        let mut failed = String::new();
        for Record { id, verdict } in &self.records {
            let name = self.name(id);
            match verdict {
                Verdict::Explored { is_finding_orders, remarks, untried, .. } => {
                    if *is_finding_orders {
                        remarked.entry(MORE_ORDERS).or_default().push(name.clone());
                    }
                    add_notes(&mut remarked, remarks, &name);
                    add_notes(&mut never_tried, untried, &name);
                }
                Verdict::OneOrder { untried, .. } => {
                    add_notes(&mut never_tried, untried, &name);
                    one_order.push(name);
                }
                Verdict::NotExplored { reason } => {
                    not_explored.entry(reason).or_default().push(name);
                }
                Verdict::Failed { headline, failures, .. } => {
                    failed += &format!("    {name}: {headline}\n");
                    for failure in failures {
                        failed += &format!("        {}\n", failure.gist);
                        failed.extend(
                            failure.replay.iter().map(|c| format!("        replay: {c}\n")),
                        );
                    }
                }
            }
        }
        // What one test has tried need not be tried by every other.
        for Record { verdict, .. } in &self.records {
            if let Verdict::Explored { tried, .. } | Verdict::OneOrder { tried, .. } = verdict {
                tried.iter().for_each(|line| drop(never_tried.remove(line.as_str())));
            }
        }
        notes(f, "notes:", &remarked)?;
        notes(f, "never tried:", &never_tried)?;
        if !one_order.is_empty() {
            writeln!(f, "\none order only, since nothing in them runs at the same time:")?;
            list(f, &one_order, LISTED)?;
        }
        for (reason, names) in not_explored {
            writeln!(f, "\nnot explored, because {reason}")?;
            list(f, &names, LISTED)?;
        }
        if !failed.is_empty() {
            write!(f, "\nfailed:\n{failed}")?;
        }
        if self.unreadable > 0 {
            writeln!(f, "\nwarning: {} of the tests' records could not be read", self.unreadable)?;
        }
        if !cfg!(target_os = "linux") {
            writeln!(
                f,
                "\nnote: off Linux, tasks switch only at awaits, runs share statics, and `HashMap` \
                 order and `rand` do not follow the seed."
            )?;
        }
        writeln!(f, "\ninterleavings: {}", self.headline())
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
}
