//! The report as text.

use std::fmt::{self, Display, Formatter};

use super::{Coverage, Diagnosis, Failure, Report, Summary, counted, prose::excerpt, table::Table};

const FAILURES_IN_FULL: usize = 5;
const SEEDS_SHOWN: usize = 5;
const LONGEST_SCHEDULE_SHOWN: usize = 200;

const USUAL_CAUSES: &str = "\
The usual causes, and their cures:
  HashMap or HashSet order   use BTreeMap, or the `seeded-entropy` feature with Isolation::Thread
  futures::select!           use select_biased!, or Isolation::Process
  tokio::select!             add `biased;`, or use Harness::tokio with --cfg tokio_unstable
  the real clock             use interleavings::time, or tokio::time with Harness::tokio
  threads or real I/O        mock them behind async_wrap
  state kept between runs    make it inside the body, or use Isolation::Thread or Process";

impl Report {
    pub(super) fn headline(&self) -> String {
        let Summary { runs, failed, distinct_orders, .. } = self.summary;
        let at_least = if distinct_orders == Summary::MAX_ORDERS { "at least " } else { "" };
        let orders = format!("{at_least}{}", counted(distinct_orders, "distinct order"));
        match (runs, failed) {
            (0, _) => "no runs fell to this shard".to_owned(),
            (1, 0) => "passed: 1 of 1 run passed".to_owned(),
            (1, _) => "failed: 1 of 1 run failed".to_owned(),
            (_, 0) => format!("passed: all {runs} runs passed ({orders})"),
            _ if failed == runs => {
                format!("plainly broken: all {runs} runs failed (0% passed, {orders})")
            }
            _ => {
                let percent = percent(self.passed(), runs);
                format!("race: {failed} of {runs} runs failed ({percent}% passed, {orders})")
            }
        }
    }

    /// Sentences about the campaign as a whole.
    pub(super) fn remarks(&self) -> Vec<String> {
        let summary = &self.summary;
        let coverage = match summary.coverage {
            Coverage::Exhausted if summary.notices.seeded_data => {
                Some("The search was exhaustive: every schedule was tried, on one seed's data.")
            }
            Coverage::Exhausted => Some("The search was exhaustive: every schedule was tried."),
            Coverage::Pruned => {
                Some("The search ended, but was not exhaustive: it left out unfair schedules.")
            }
            Coverage::Unfinished => {
                Some("The search did not finish: some schedules were not tried.")
            }
            _ => None,
        };
        let base = summary.random_base.map(|base| format!("The first seed was INTLV_BASE={base}."));
        let warnings = summary.warnings().into_iter().map(|warning| format!("warning: {warning}"));
        coverage.map(str::to_owned).into_iter().chain(base).chain(warnings).collect()
    }

    pub(super) fn replay_command(&self, failure: &Failure) -> Option<String> {
        Some(self.summary.invocation.replaying(&failure.bug.replay_word()?))
    }

    fn write_overview(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "\n\n{}:", counted(self.failures().len() as u64, "distinct failure"))?;
        for (number, failure) in (1..).zip(self.failures()) {
            let (title, runs) = (failure.bug.fault.title(), counted(failure.count(), "run"));
            let replay = failure.bug.replay_word().unwrap_or_default();
            let message = excerpt(failure.message(), 60);
            write!(f, "\n{number:>4}. {title} ({runs}, first {replay}): {message}")?;
        }
        let listed: u64 = self.failures().iter().map(Failure::count).sum();
        match self.failed() - listed {
            0 => Ok(()),
            unlisted => write!(f, "\n{} failed in yet other ways.", counted(unlisted, "more run")),
        }
    }
}

/// Rounded down, with enough digits that a rare outcome shows as neither 0 nor 100.
fn percent(part: u64, whole: u64) -> f64 {
    let mut scale = 1;
    let scaled = |scale: u128| u128::from(part) * 100 * scale / u128::from(whole);
    let rarer = u128::from(part.min(whole - part));
    while rarer * 100 * scale < u128::from(whole) {
        scale *= 10;
    }
    scaled(scale) as f64 / scale as f64
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.headline())?;
        for remark in self.remarks() {
            write!(f, "\n{remark}")?;
        }
        if let Some(page) = &self.summary.page {
            write!(f, "\nThis report as a page: {page}")?;
        }
        if self.failed() > 0 && !self.summary.invocation.obeys_env {
            f.write_str("\nThis harness ignores INTLVS. To replay here, use `.runs(1).seed(..)` or `.replay(..)`.")?;
        }
        if self.failures().len() > 1 {
            self.write_overview(f)?;
        }
        for failure in self.failures().iter().take(FAILURES_IN_FULL) {
            write!(f, "\n\n{failure}")?;
            if let Some(command) = self.replay_command(failure) {
                write!(f, "\nreplay: {command}")?;
            }
        }
        Ok(())
    }
}

impl Failure {
    /// What diagnosis concluded, a sentence each.
    pub(super) fn conclusions(&self) -> Vec<String> {
        let Some(diagnosis) = &self.bug.diagnosis else { return Vec::new() };
        if let Some(divergence) = &diagnosis.divergence {
            let verdict = "This failure is not reproducible: the test depends on something that \
                           the seed does not control.";
            return vec![verdict.to_owned(), divergence.clone(), USUAL_CAUSES.to_owned()];
        }
        let mut sentences = Vec::new();
        if let Some(race) = self.race() {
            sentences.push(format!("It fails when {race}."));
            sentences.push("With these two swapped, the run passes.".to_owned());
        } else if !diagnosis.stopped_early {
            sentences.push("No single pair of steps was found to decide it.".to_owned());
        }
        let needs = diagnosis.needs.iter();
        sentences
            .extend(needs.map(|need| format!("It needs this, and passes without it: {need}.")));
        if diagnosis.stopped_early {
            sentences.push("Diagnosis stopped early, at its limit of steps.".to_owned());
        }
        sentences
    }

    fn write_steps(&self, f: &mut Formatter<'_>, diagnosis: &Diagnosis) -> fmt::Result {
        if diagnosis.divergence.is_some() || diagnosis.failing.steps.len() < 2 {
            return Ok(());
        }
        write!(f, "\n\n{}", Table::brief(&diagnosis.failing, diagnosis.pair.as_ref()))?;
        if diagnosis.message != self.message() && !self.bug.fault.is_hang() {
            write!(f, "\n  These steps end in: {}", excerpt(&diagnosis.message, 100))?;
        }
        Ok(())
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let fault = &self.bug.fault;
        write!(f, "{} ({})\n{}", fault.title(), counted(self.count(), "run"), fault.message)?;
        for note in &fault.notes {
            write!(f, "\nnote: {note}")?;
        }
        if let Some(diagnosis) = &self.bug.diagnosis {
            write!(f, "\n\n{}", self.conclusions().join("\n"))?;
            self.write_steps(f, diagnosis)?;
        }
        writeln!(f)?;
        if let Some(schedule) = self.schedule() {
            let (word, forced) = (schedule.to_string(), schedule.forced_choices() as u64);
            if word.len() <= LONGEST_SCHEDULE_SHOWN {
                write!(f, "\nschedule: {word} ({})", counted(forced, "forced choice"))?;
            }
        }
        if !self.seeds().is_empty() {
            let shown: Vec<_> = self.seeds().iter().take(SEEDS_SHOWN).map(u64::to_string).collect();
            write!(f, "\nfailing seeds: {}", shown.join(" "))?;
            if self.count() > shown.len() as u64 {
                write!(f, " (and {} more)", self.count() - shown.len() as u64)?;
            }
        }
        Ok(())
    }
}
