//! Gives the engine's runs of one test their aims, and learns from each of them.

use std::sync::Arc;

use super::{
    Aim, Lengths, Search, SeededRng, Seeds, Stream,
    atlas::Atlas,
    tactics::{
        Tactic::{self, Free, Hold, ShuffleMany, ShuffleOne},
        Tactician, Tries, interest_of,
    },
};
use crate::model::{
    ConflictCoverage,
    Interest::{Branching, Major, Minor, Private},
    Learned, Set, Survey, mix,
};

/// The tactics take turns. Most races need one stop, so holds come first. The length shares no
/// factor with the portfolio's, so each tactic meets each of its recipes.
const TACTICS: [Tactic; 21] = [
    Hold(Major),
    Hold(Major),
    Hold(Branching),
    ShuffleMany,
    Hold(Major),
    ShuffleOne,
    Free,
    Hold(Major),
    ShuffleMany,
    Hold(Minor),
    ShuffleOne,
    Free,
    Hold(Major),
    Hold(Branching),
    ShuffleMany,
    Hold(Private),
    Hold(Major),
    ShuffleOne,
    Free,
    Hold(Minor),
    ShuffleMany,
];
/// A survey takes time for each atomic operation. So after its first few runs, a test has only as many
/// surveys as come to this many operations a run, but at least one in so many runs.
const RUNS_ALL_SURVEYED: u64 = 24;
const OPERATIONS_SURVEYED: u64 = 1_000;
const MOST_RUNS_PER_SURVEY: u64 = 32;
/// It has this many times as many while a new conflict has turned up in its last few runs.
const MORE_WHILE_LEARNING: u64 = 4;
/// A test has nothing new left when this many runs have shown nothing, and also this many times as
/// many as came before them.
const FEWEST_QUIET_RUNS: u64 = 200;
const QUIET_RATIO: u64 = 3;
/// A test that has this many signatures is far from small, and needs no more of them kept.
const MOST_SIGNATURES: usize = 10_000;

/// The search of one test under the engine.
#[derive(Clone, Default)]
pub struct Aimer {
    atlas: Atlas,
    tries: Tries,
    /// The lengths of the lanes in the plain order.
    lengths: Lengths,
    runs_aimed: u64,
    runs_learned: u64,
    signatures: Set<u64>,
    /// The numbers of the last run that had a new conflict, and of the last that had anything new.
    last_new_conflict: u64,
    last_news: u64,
}

impl Aimer {
    /// Starts from the `surveys` of the opening runs, whose lanes had these `lengths`.
    pub fn new<'a>(lengths: Lengths, surveys: impl IntoIterator<Item = &'a Survey>) -> Self {
        let mut aimer = Self { lengths, ..Self::default() };
        surveys.into_iter().for_each(|survey| _ = aimer.atlas.learn(survey));
        aimer
    }

    /// The seed of the run with this number, in a campaign whose first seed is `first`.
    pub fn seed(&self, first: u64, run: u64) -> u64 {
        Seeds { first, search: Search::Portfolio, lengths: self.lengths }.nth(run)
    }

    /// The aim of the next run, which has `seed`.
    pub fn next_aim(&mut self, seed: u64) -> Arc<Aim> {
        let (run, mut tries) = (self.runs_aimed, std::mem::take(&mut self.tries));
        let aim = self.aim(run, seed, &mut tries);
        (self.runs_aimed, self.tries) = (run + 1, tries);
        // A fixed stride could keep to the same few tactics.
        let is_surveyed =
            run < RUNS_ALL_SURVEYED || mix(mix(0, run), 0).is_multiple_of(self.runs_per_survey());
        Arc::new(Aim { is_surveyed, ..aim })
    }

    /// An aim that depends on no earlier one, for a search in which each seed must stand alone.
    pub fn aim_of(&self, seed: u64) -> Arc<Aim> {
        Arc::new(self.aim(seed, seed, &mut Tries::default()))
    }

    fn runs_per_survey(&self) -> u64 {
        let is_learning = self.runs_learned < self.last_new_conflict + RUNS_ALL_SURVEYED;
        let operations = OPERATIONS_SURVEYED * if is_learning { MORE_WHILE_LEARNING } else { 1 };
        (self.atlas.operations() / operations).clamp(1, MOST_RUNS_PER_SURVEY)
    }

    fn aim(&self, run: u64, seed: u64, tries: &mut Tries) -> Aim {
        let (atlas, rng) = (&self.atlas, SeededRng::new(seed, Stream::Aim));
        let tactic = TACTICS[(run % TACTICS.len() as u64) as usize];
        Tactician { atlas, tries, rng }.aim(tactic)
    }

    /// Takes in what the next run has shown. One that has no survey may have had anything.
    pub fn learn(&mut self, survey: Option<&Survey>) {
        self.runs_learned += 1;
        if survey.is_some_and(|survey| self.atlas.learn(survey)) {
            (self.last_new_conflict, self.last_news) = (self.runs_learned, self.runs_learned);
        }
        let has_room = self.signatures.len() < MOST_SIGNATURES;
        if survey.is_none_or(|survey| !has_room || self.signatures.insert(survey.signature)) {
            self.last_news = self.runs_learned;
        }
    }

    /// What the runs need of all that has been learned.
    pub fn learned(&self) -> &Learned {
        &self.atlas.learned
    }

    /// Whether every contested context has been aimed at, and the runs have long been ones that
    /// differ from earlier ones in nothing that could matter.
    pub fn has_nothing_new(&self) -> bool {
        let quiet_runs = self.runs_learned - self.last_news;
        let mut contested = self.atlas.spots.iter().filter(|it| interest_of(it) > Some(Private));
        quiet_runs >= FEWEST_QUIET_RUNS.max(QUIET_RATIO * self.last_news)
            && contested.all(|spot| self.tries.has_held_at(spot))
    }

    /// How far the runs have covered the conflicts.
    pub fn coverage(&self) -> ConflictCoverage {
        ConflictCoverage {
            pairs: self.atlas.pairs,
            in_both_orders: self.atlas.pairs_in_both_orders,
            last_new: self.last_new_conflict,
            is_saturated: false,
        }
    }
}
