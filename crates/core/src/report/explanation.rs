//! One failure, as text.

use std::fmt::{self, Display, Formatter};

use super::{
    Diagnosis, Failure,
    conclusions::Conclusions,
    dropped::UnusualDrop,
    snippet::Sources,
    table::{Room, Table, involved_lanes},
};
use crate::model::{counted, excerpt};

/// This much of a trace is short enough for a log.
const ROOM: Room = Room { steps: 18, context: 2 };
const SEEDS_SHOWN: usize = 5;
const LONGEST_SCHEDULE_SHOWN: usize = 200;

const NOT_REPRODUCIBLE: &str = "\
This failure is not reproducible: the test depends on something that the seed does not control.";
const USUAL_CAUSES_WITH_ENGINE: &str = "\
The usual causes, and their cures:
  a file or a port that outlasts a run   use a temporary folder and port 0, or --sandbox
  a server outside the test              start it inside the test, or mock it
  a child process or a signal            mock it
  the date, or the cycle counter         use tokio::time::Instant, or pass the date in
  an order that depends on addresses     sort by something else";
const USUAL_CAUSES: &str = "\
The usual causes, and their cures:
  HashMap or HashSet order   use BTreeMap, or the `seeded-entropy` feature with Isolation::Thread
  futures::select!           use Isolation::Process
  tokio::select!             use `seeded-entropy` with Isolation::Process,
                             or Harness::tokio with --cfg tokio_unstable
  tokio::sync::watch         as for tokio::select!, if it has several receivers
  rand, and random ids       use interleavings::rng(), or `seeded-entropy` with Isolation::Thread
  the real clock             use interleavings::time, or tokio::time with Harness::tokio
  threads or real I/O        mock them behind async_wrap
  state kept between runs    make it inside the body, or use Isolation::Thread or Process
A biased select repeats too, but only by leaving orders untried, and the bug may be in those.";

impl Failure {
    /// What tells this failure from others, on one line.
    pub(super) fn gist(&self) -> String {
        let fault = &self.bug.fault;
        let places: Vec<_> = fault.key.places.iter().map(ToString::to_string).collect();
        match fault.is_hang() {
            true => excerpt(&format!("tasks from {}", places.join(", ")), 100),
            false => excerpt(&one_line(fault.opening()), 70),
        }
    }

    /// The failure's title and gist on one line, for the command's summary.
    #[doc(hidden)]
    pub fn in_one_line(&self) -> String {
        format!("{}: {}", self.bug.fault.title(), self.gist())
    }

    /// The drop, the fault or the two lines that decide it in one short sentence, for the command's
    /// summary.
    #[doc(hidden)]
    pub fn race_in_one_line(&self) -> Option<String> {
        let diagnosis = self.bug.diagnosis.as_ref()?;
        let dropped = UnusualDrop::of(diagnosis).filter(|it| it.is_needed).map(UnusualDrop::clause);
        if let Some(cause) = dropped.or_else(|| diagnosis.network_faults().next()?.effect()) {
            return Some(format!("it fails when {cause}"));
        }
        if let [first, second, ..] = diagnosis.deadlocked_requests()[..] {
            let [first, second] = [first, second].map(|it| it.start().lead().to_string());
            return Some(format!("the statements at {first} and {second} deadlock in the server"));
        }
        Some(match diagnosis.pair.as_ref()?.steps().map(|step| step.focus().lead().to_string()) {
            [first, second] if first == second => format!("two steps race at {first}"),
            [first, second] => format!("it fails when {first} runs before {second}"),
        })
    }

    /// How the run that diagnosis shows ends.
    pub(super) fn ending(&self) -> String {
        let title = self.bug.fault.title();
        match self.bug.diagnosis.as_ref().and_then(|diagnosis| diagnosis.other_message.as_ref()) {
            Some(message) => {
                format!(
                    "{title}, which in this shorter order says: {}",
                    excerpt(&one_line(message), 200)
                )
            }
            None => title,
        }
    }

    /// Puts the diagnosis into words. `gap` goes between the two steps of a race.
    pub(super) fn conclusions(&self, gap: &str) -> Conclusions {
        let Some(diagnosis) = &self.bug.diagnosis else { return Conclusions::default() };
        let Some(divergence) = &diagnosis.divergence else {
            return Conclusions::of(diagnosis, self.has_engine, gap);
        };
        let causes = if self.has_engine { USUAL_CAUSES_WITH_ENGINE } else { USUAL_CAUSES };
        let sentences = [NOT_REPRODUCIBLE, divergence, causes].map(str::to_owned).into();
        Conclusions { sentences, annotations: Vec::new() }
    }

    fn write_steps(&self, f: &mut Formatter<'_>, diagnosis: &Diagnosis) -> fmt::Result {
        let (trace, pair) = (&diagnosis.failing, diagnosis.pair.as_ref());
        if diagnosis.divergence.is_some() || trace.steps.len() < 2 {
            return Ok(());
        }
        let table = Table::new(trace, pair, involved_lanes(trace, pair), ROOM);
        write!(f, "\n\n{table}\n     end  {}", self.ending())
    }

    /// Writes the first seed, and the shortest of the others.
    fn write_seeds(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let seeds = self.seeds().split_first().filter(|_| !self.has_terms());
        let Some((first, others)) = seeds else { return Ok(()) };
        let mut others = others.to_vec();
        others.sort_by_key(|seed| seed.checked_ilog10());
        others.truncate(SEEDS_SHOWN - 1);
        write!(f, "\nfailing seeds: {first}")?;
        others.iter().try_for_each(|seed| write!(f, " {seed}"))?;
        match self.count() - 1 - others.len() as u64 {
            0 => Ok(()),
            more => write!(f, " (and {more} more)"),
        }
    }
}

fn one_line(text: &str) -> String {
    text.lines().map(str::trim).collect::<Vec<_>>().join("; ")
}

impl Display for Failure {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let fault = &self.bug.fault;
        write!(f, "{} ({})\n{}", fault.title(), counted(self.count(), "run"), fault.message)?;
        for note in &fault.notes {
            write!(f, "\nnote: {note}")?;
        }
        if let Some(diagnosis) = &self.bug.diagnosis {
            let conclusions = self.conclusions("\n       ");
            if !conclusions.sentences.is_empty() {
                write!(f, "\n\n{}", conclusions.sentences.join("\n"))?;
            }
            let snippet = Sources::default().snippet(&conclusions.annotations);
            if !snippet.is_empty() {
                write!(f, "\n\n{snippet}")?;
            }
            self.write_steps(f, diagnosis)?;
        }
        if !fault.output.trim().is_empty() {
            write!(f, "\n\nWhat this run printed:")?;
            fault.output.trim_end().lines().try_for_each(|line| write!(f, "\n  {line}"))?;
        }
        writeln!(f)?;
        if let Some(schedule) = self.schedule() {
            let (word, forced) = (schedule.to_string(), schedule.forced_choices() as u64);
            if word.len() <= LONGEST_SCHEDULE_SHOWN {
                write!(f, "\nschedule: {word} ({})", counted(forced, "forced choice"))?;
            }
        }
        self.write_seeds(f)
    }
}
