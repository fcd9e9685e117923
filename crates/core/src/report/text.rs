//! The report on a whole campaign, as text.

use std::fmt::{self, Display, Formatter};

use super::{Failure, Report, Summary};
use crate::model::{Coverage, History, counted};

const VIRTUAL_TIME: &str = "\
note: the virtual clock had moved before this failed. It does not wait for real threads, so a \
timeout around a thread's reply fires at once, and `std::time::Instant` and `SystemTime` do not \
follow it. If the test relies on either, run it with `cargo interleavings test`, which waits for \
threads and makes std's clocks virtual.";

impl Report {
    #[doc(hidden)]
    pub const FAILURES_IN_FULL: usize = 5;

    #[doc(hidden)]
    pub fn headline(&self) -> String {
        let Summary { runs, failed, undecided, distinct_orders, .. } = self.summary;
        let at_least = if distinct_orders == Summary::MAX_ORDERS { "at least " } else { "" };
        let orders = match self.summary.conflicts.filter(|conflicts| conflicts.pairs > 0) {
            Some(conflicts) => conflicts.to_string(),
            None => format!("{at_least}{}", counted(distinct_orders, "distinct order")),
        };
        match (runs, failed) {
            (0, _) => "no runs fell to this shard".to_owned(),
            (_, 0) if undecided > 0 => {
                format!("undecided: {} of {runs} runs passed ({orders})", self.passed())
            }
            (1, 0) => "passed: 1 of 1 run passed".to_owned(),
            _ if self.summary.is_listed => {
                format!(
                    "relies on its runtime's order: {failed} of {runs} runs in other orders failed"
                )
            }
            (_, 1..)
                if self.failures().iter().all(|it| it.message().starts_with(History::UNSTEADY)) =>
            {
                format!(
                    "cannot be checked: results varied by themselves in {failed} of {runs} runs"
                )
            }
            (1, _) => "failed: 1 of 1 run failed".to_owned(),
            (_, 0) => format!("passed: all {runs} runs passed ({orders})"),
            _ if failed == runs && !self.has_passed_elsewhere() => {
                format!("plainly broken: all {runs} runs failed (0% passed, {orders})")
            }
            _ => {
                let percent = percent(self.passed(), runs);
                let is_unsteady = |failure: &Failure| failure.is_reproducible() == Some(false);
                let what = if self.failures().iter().all(is_unsteady) {
                    "not reproducible"
                } else {
                    "race"
                };
                format!("{what}: {failed} of {runs} runs failed ({percent}% passed, {orders})")
            }
        }
    }

    /// Whether diagnosis has seen the test pass. The engine's runs can be slow, and so few that all
    /// of them fail by chance.
    fn has_passed_elsewhere(&self) -> bool {
        self.summary.notices.has_engine && self.failures().iter().any(|it| it.race().is_some())
    }

    /// Sentences about the campaign as a whole.
    pub(super) fn remarks(&self) -> Vec<String> {
        let summary = &self.summary;
        let coverage = match summary.coverage {
            Coverage::Exhausted if summary.notices.seeded_data => Some(
                "The search was exhaustive on one seed's data: it covered every order at awaits, \
                 and none between them.",
            ),
            Coverage::Exhausted => Some(
                "The search was exhaustive: it covered every order at awaits, and none between them.",
            ),
            Coverage::Pruned => {
                Some("The search ended, but was not exhaustive: it left out unfair schedules.")
            }
            Coverage::Unfinished if summary.failed > 0 => {
                Some("The search did not finish: some schedules were not tried.")
            }
            _ => None,
        };
        let never_true = summary.conditions.never_true().into_iter();
        let never_true =
            never_true.map(|condition| format!("In no run was this true: {condition}."));
        let base = summary.random_base.map(|base| format!("The first seed was INTLV_BASE={base}."));
        let warnings = summary.warnings().into_iter().map(|warning| format!("warning: {warning}"));
        coverage
            .map(str::to_owned)
            .into_iter()
            .chain(self.may_need_real_time().then(|| VIRTUAL_TIME.to_owned()))
            .chain(summary.outlook())
            .chain(never_true)
            .chain(summary.allowances.iter().cloned())
            .chain(base)
            .chain(warnings)
            .collect()
    }

    /// Whether the test fails as a correct one would if it relied on real time, and not as a race
    /// does.
    fn may_need_real_time(&self) -> bool {
        let Summary { runs, failed, notices, .. } = self.summary;
        let is_unsteady = |failure: &Failure| failure.is_reproducible() == Some(false);
        notices.failed_after_time_passed
            && !notices.has_engine
            && (failed == runs || notices.foreign_wake || self.failures().iter().any(is_unsteady))
    }

    #[doc(hidden)]
    pub fn replay_command(&self, failure: &Failure) -> Option<String> {
        Some(self.summary.invocation.replaying(&failure.replay_word()?))
    }

    fn write_overview(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "\n\n{}:", counted(self.failures().len() as u64, "distinct failure"))?;
        for (number, failure) in (1..).zip(self.failures()) {
            let (title, runs) = (failure.bug.fault.title(), counted(failure.count(), "run"));
            let replay = failure.replay_word().map(|word| format!(", INTLVS={word}"));
            let replay = replay.filter(|_| number > Self::FAILURES_IN_FULL).unwrap_or_default();
            write!(f, "\n{number:>4}. {title} ({runs}{replay}): {}", failure.gist())?;
        }
        let listed: u64 = self.failures().iter().map(Failure::count).sum();
        match self.failed() - listed {
            0 => Ok(()),
            unlisted => write!(f, "\n{} failed in yet other ways.", counted(unlisted, "more run")),
        }
    }
}

/// A percentage that is rounded down, with enough digits that a rare outcome shows as neither 0 nor
/// 100.
fn percent(part: u64, whole: u64) -> f64 {
    let mut scale = 1;
    let scaled = |scale: u128| u128::from(part) * 100 * scale / u128::from(whole);
    let rarer = u128::from(part.min(whole - part));
    while rarer > 0 && rarer * 100 * scale < u128::from(whole) {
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
        if self.failures().len() > 1 {
            self.write_overview(f)?;
        }
        let count = self.failures().len();
        for (number, failure) in (1..).zip(self.failures()).take(Self::FAILURES_IN_FULL) {
            let rule = (count > 1).then(|| format!("---- failure {number} of {count} ----\n"));
            write!(f, "\n\n{}{failure}", rule.unwrap_or_default())?;
            if let Some(command) = self.replay_command(failure) {
                if !self.summary.invocation.obeys_env {
                    let setting = match failure.seeds().first() {
                        Some(seed) => format!(".runs(1).seed({seed})"),
                        None => ".replay(schedule)".to_owned(),
                    };
                    write!(
                        f,
                        "\nThis harness ignores INTLVS, so give it `{setting}` in place of:"
                    )?;
                }
                if let Some(caveat) = self.summary.invocation.caveat() {
                    write!(f, "\n{caveat}")?;
                }
                write!(f, "\nreplay: {command}")?;
            }
        }
        Ok(())
    }
}
