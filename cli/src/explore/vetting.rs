//! Finds out whether a run's failure is the test's own, with repeats that each change one thing.
//!
//! Our entropy, our clock, our limits and what our earlier runs have left behind can all make a
//! correct test fail.

use std::{
    collections::BTreeSet,
    mem,
    path::PathBuf,
    time::{Duration, Instant},
};

use interleavings_core::{campaign::plain_run, executor::RunRequest, process::Account};

use super::{
    judge::Outcome, lessons::Witness, limits::Limit, maker::Maker, server::Obstacle,
    wording::describe,
};

/// How long a repeat keeps pace with real time, in case the run had outrun something unseen.
const PATIENCE_WITH_UNSEEN: Duration = Duration::from_secs(1);
/// The same, for a run that is known to have outrun something.
const PATIENCE_WITH_KNOWN: Duration = Duration::from_secs(5);
/// The least of it for a run that has met another process. Postgres ends a deadlock after a second.
const PATIENCE_WITH_SERVER: Duration = Duration::from_secs(3);
/// How often, and for how long, a failure that does not come again is repeated.
const MOST_REPEATS: u32 = 200;
const TIME_FOR_REPEATS: Duration = Duration::from_secs(3);
const PATHS_NAMED: usize = 5;

/// What stands in the place of a run that has failed.
pub struct Vetted {
    /// The run to count. It is a repeat if that says more, or if the failure was our doing.
    pub outcome: Outcome,
    /// The failure, if that is the test's own.
    pub witness: Option<Witness>,
}

/// What the repeats of a failure have shown.
enum Cause {
    /// It was our doing, and this repeat has passed with an allowance.
    Ours(Outcome),
    /// It may have been our limits or our clock, and did not come again.
    Unknown,
    /// It is the test's own, and has left something behind that fails this later run.
    Spoiling(Outcome),
    /// It is the test's own. This repeat has failed in the same way, if any has.
    Own(Option<Outcome>),
}

/// The vetting of one failure.
pub struct Vetting<'a, 'b> {
    /// What has made the run.
    pub maker: &'a mut Maker<'b>,
    /// What it was asked for.
    pub request: RunRequest,
}

impl Vetting<'_, '_> {
    /// Vets `first`, which has not passed, and adds what that shows to the lessons.
    pub fn vet(mut self, mut first: Outcome) -> Result<Vetted, Obstacle> {
        let ours = |outcome| Ok(Vetted { outcome, witness: None });
        let limit = first.limit_met();
        if limit.is_some() && !self.can_tell_a_hang() {
            return ours(first.undecided());
        }
        self.set_tight(&first, true);
        if first.fault().is_none() {
            return ours(first);
        }
        let cause = self.find_cause(&first)?;
        if matches!(cause, Cause::Ours(_) | Cause::Unknown) {
            self.set_tight(&first, false);
        }
        match cause {
            Cause::Ours(repeat) => ours(repeat),
            Cause::Unknown => ours(first.undecided()),
            Cause::Spoiling(later) => {
                first.add_note(describe_leftovers(&first, &later));
                self.maker.lessons().is_spoilt = true;
                Ok(self.believed(first, None))
            }
            // Diagnosis repeats a hang under the tight limit, and compares the two.
            Cause::Own(Some(mut repeat)) if limit.is_some() => {
                let measure = limit.and_then(|it| self.maker.lessons().yardstick.describe(it));
                measure.into_iter().for_each(|note| repeat.add_note(note));
                Ok(self.believed(repeat, Some(first)))
            }
            Cause::Own(repeat) => Ok(self.believed(first, repeat)),
        }
    }

    /// Repeats `first`, and makes each allowance that turns out to be needed.
    fn find_cause(&mut self, first: &Outcome) -> Result<Cause, Obstacle> {
        let Account { schedule, footprint, .. } = &first.account;
        if schedule.is_none() {
            self.request.recorded = Some(self.request.plan());
        }
        let had_own_date = footprint.has_outsiders
            && !mem::replace(&mut self.maker.lessons().allowances.real_date, true);
        let mut again = self.maker.make(self.request.clone())?;
        let fresh = self.with_fresh_names(first, &again)?;
        if had_own_date && again.result.has_passed() && fresh.is_none() {
            return Ok(Cause::Ours(again));
        }
        if let Some(fresh) = fresh {
            self.maker.lessons().allowances.fresh_entropy = true;
            if fresh.result.has_passed() {
                return Ok(Cause::Ours(fresh));
            }
            again = fresh;
        }
        let (limit, was_paced) = (first.limit_met(), self.maker.lessons().allowances.keeps_pace);
        let has_jumped = !first.result.time.is_zero() && !was_paced;
        let may_have_outrun = has_jumped && footprint.has_sockets;
        // On a busy machine a repeat may take so long that real time catches up with the clock.
        let may_have_caught_up = has_jumped && !may_have_outrun && limit.is_none();
        let passes = if may_have_caught_up { self.repeat_while_passing(&mut again)? } else { 0 };
        let has_recurred = again.fails_like(first) || limit.is_some() && again.limit_met() == limit;
        // The more easily the run passes as it is, the less one pass in real time proves.
        if has_recurred
            && let Some(paced) = self.passing_in_real_time(first, was_paced, 1 + 2 * passes)?
        {
            self.maker.lessons().allowances.keeps_pace = true;
            return Ok(Cause::Ours(paced));
        }
        // This comes after the clock, which can also fail a plain order that has passed by chance.
        if let Some(later) = self.failure_left_behind(first, &again)? {
            return Ok(Cause::Spoiling(later));
        }
        if has_recurred {
            return Ok(Cause::Own(Some(again)));
        }
        self.maker.lessons().allowances.keeps_pace |= may_have_outrun && limit.is_none();
        Ok(if may_have_outrun || limit.is_some() { Cause::Unknown } else { Cause::Own(None) })
    }

    /// Replaces `repeat` with a new one while it passes, and says how many it has replaced.
    fn repeat_while_passing(&mut self, repeat: &mut Outcome) -> Result<u32, Obstacle> {
        let (mut passes, end) = (0, Instant::now() + TIME_FOR_REPEATS);
        while repeat.result.has_passed() && passes < MOST_REPEATS && Instant::now() < end {
            *repeat = self.maker.make(self.request.clone())?;
            passes += 1;
        }
        Ok(passes)
    }

    fn can_tell_a_hang(&self) -> bool {
        let lessons = self.maker.lessons();
        lessons.yardstick.is_measured() || lessons.believes_any_hang
    }

    fn set_tight(&self, outcome: &Outcome, is_tight: bool) {
        let has_outrun = outcome.account.has_outrun.then_some(Limit::Patience);
        for limit in outcome.limit_met().into_iter().chain(has_outrun) {
            self.maker.lessons().yardstick.set_tight(limit, is_tight);
        }
    }

    fn believed(&self, outcome: Outcome, repeat: Option<Outcome>) -> Vetted {
        let seed = self.request.seed;
        let choices = outcome.choices(seed).or_else(|| repeat?.choices(seed));
        let witness = outcome.fault().cloned().map(|fault| Witness { fault, choices });
        Vetted { outcome, witness }
    }

    /// A repeat with fresh entropy, if that shows that a random name has collided with an earlier one.
    fn with_fresh_names(
        &mut self,
        first: &Outcome,
        again: &Outcome,
    ) -> Result<Option<Outcome>, Obstacle> {
        // What a failure has left in another process may also make its repeat pass.
        let may_have_collided = again.fault().is_some() || first.account.footprint.has_outsiders;
        if self.maker.lessons().allowances.fresh_entropy || !may_have_collided {
            return Ok(None);
        }
        let setup = self.maker.set_up(self.request.clone()).with_fresh_entropy();
        let fresh = self.maker.make_as(setup.clone())?;
        let (old, new) = (&first.account.footprint, &fresh.account.footprint);
        let has_collided = if !again.fails_like(first) {
            // The failure itself has left its name behind.
            fresh.fails_like(first)
        } else if !fresh.result.has_passed() {
            false
        } else if old.found.iter().any(|it| !new.found.contains(it) && !new.made.contains(it)) {
            true
        } else {
            // Nothing shows which names another process keeps, so there a second pass must do.
            let second = if old.has_outsiders { setup.with_fresh_entropy() } else { setup };
            self.maker.make_as(second)?.result.has_passed() == old.has_outsiders
        };
        Ok(has_collided.then_some(fresh))
    }

    /// A later run that fails because of what `first` has left behind, if there is one.
    fn failure_left_behind(
        &mut self,
        first: &Outcome,
        again: &Outcome,
    ) -> Result<Option<Outcome>, Obstacle> {
        let key = |outcome: &Outcome| outcome.fault().map(|fault| fault.key.clone());
        let is_new =
            |later: &Outcome| key(later).zip(key(first)).is_some_and(|(a, b)| !a.is_like(&b));
        let has_passed = self.maker.lessons().plain_pass.is_some();
        if !has_passed && !is_new(again) {
            return Ok(None);
        }
        // One failure in the plain order could be chance.
        let mut later = None;
        for _ in 0..2 {
            let plain = self.maker.make(plain_run())?;
            if plain.fault().is_none() || !has_passed && !plain.fails_like(again) {
                return Ok(None);
            }
            later = Some(plain);
        }
        Ok(later)
    }

    /// A repeat whose clock keeps pace with real time, if that passes so many `times` in a row.
    fn passing_in_real_time(
        &mut self,
        first: &Outcome,
        was_paced: bool,
        times: u32,
    ) -> Result<Option<Outcome>, Obstacle> {
        let could_outrun = !first.result.time.is_zero() || first.account.footprint.has_sockets;
        let patience = match first.account.has_outrun {
            true => PATIENCE_WITH_KNOWN,
            // A server keeps its own time, by which its keys expire and its waits end.
            false if first.account.footprint.has_outsiders && !was_paced => {
                first.result.time.clamp(PATIENCE_WITH_SERVER, 2 * PATIENCE_WITH_KNOWN)
            }
            false if could_outrun && !was_paced => PATIENCE_WITH_UNSEEN,
            false => return Ok(None),
        };
        let mut setup = self.maker.set_up(self.request.clone());
        let patience =
            setup.limits.patience.filter(|_| first.account.has_outrun).unwrap_or_default()
                + patience;
        (setup.request.keeps_pace, setup.limits.patience) = (true, Some(patience));
        setup.limits.real_time += patience;
        let mut last = None;
        for _ in 0..times {
            let paced = self.maker.make_as(setup.clone())?;
            if !paced.result.has_passed() {
                return Ok(None);
            }
            last = Some(paced);
        }
        Ok(last)
    }
}

fn describe_leftovers(first: &Outcome, later: &Outcome) -> String {
    let made = &first.account.footprint.made;
    let is_outermost = |path: &&PathBuf| path.ancestors().skip(1).all(|up| !made.contains(up));
    let mut left = BTreeSet::from_iter(made.iter().filter(is_outermost).filter(|it| it.exists()));
    if left.is_empty() {
        left.extend(&later.account.footprint.found);
    }
    let paths = Vec::from_iter(left.iter().take(PATHS_NAMED).map(|it| it.display().to_string()));
    let what = if paths.is_empty() { "something".to_owned() } else { paths.join(", ") };
    format!(
        "this run left {what} behind, and the test has failed ever since ({}). So the search ended \
         here, and the replay was not tried. Clean that up before you replay.",
        later.fault().map(describe).unwrap_or_default(),
    )
}
