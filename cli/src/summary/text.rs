//! The summary that ends the command's output.

use std::{
    collections::BTreeMap,
    fmt::{self, Display, Formatter},
};

use super::record::{Record, Summary, Verdict};

/// How many tests a list names. Every failure is named, and the page has the rest.
const LISTED: usize = 20;
const REMARKS: usize = 5;

impl Display for Summary {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut one_order = Vec::new();
        let mut remarked = BTreeMap::<_, Vec<_>>::new();
        let mut not_explored = BTreeMap::<_, Vec<_>>::new();
        let mut failed = String::new();
        for Record { id, verdict } in &self.records {
            let name = self.name(id);
            match verdict {
                Verdict::Explored { remarks, .. } => {
                    for remark in remarks {
                        remarked.entry(remark).or_default().push(name.clone());
                    }
                }
                Verdict::OneOrder { .. } => one_order.push(name),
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
        for (remark, names) in remarked.iter().take(REMARKS) {
            let others = Some(names.len() - 1).filter(|&count| count > 0);
            let others = others.map(|count| format!(" and {count} more")).unwrap_or_default();
            writeln!(f, "\nnote on {}{others}: {remark}", names[0])?;
        }
        if remarked.len() > REMARKS {
            writeln!(f, "\nThe page under INTLV_OUT has {} more notes.", remarked.len() - REMARKS)?;
        }
        if !one_order.is_empty() {
            writeln!(f, "\none order only, since nothing in them runs at the same time:")?;
            list(f, &one_order)?;
        }
        for (reason, names) in not_explored {
            writeln!(f, "\nnot explored, because {reason}")?;
            list(f, &names)?;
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

fn list(f: &mut Formatter<'_>, names: &[String]) -> fmt::Result {
    names.iter().take(LISTED).try_for_each(|name| writeln!(f, "    {name}"))?;
    match names.len().saturating_sub(LISTED) {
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
{"package":"p","target":"u","test":"a","verdict":{"one_order":{"runs":2}}}
{"package":"p","target":"t","test":"a","verdict":{"explored":{"runs":9,"orders":3,"remarks":[]}}}
{"package":"p","tar"#,
        );
        let text = summary.to_string();
        assert!(text.contains("\n    u a\n") && text.contains("1 of the tests' records"), "{text}");
        let counts = "1 explored in 9 runs, 1 with one order only, 0 not explored, 0 failed\n";
        assert!(text.ends_with(counts), "{text}");
    }
}
