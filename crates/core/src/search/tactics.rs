//! The kinds of aim, and the order in which they take turns.

use self::Tactic::{Free, Hold, ShuffleMany, ShuffleOne, ShuffleRequests};
use super::{
    Aim, SeededRng,
    atlas::Atlas,
    holds,
    shuffles::{self, Reach},
    tries::Tries,
};
use crate::model::Interest::{self, Branching, Major, Minor, Private, Request};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Tactic {
    /// Holds the lanes that come to a context of this interest.
    Hold(Interest),
    /// Shuffles the operations on one object.
    ShuffleOne,
    /// Shuffles those on several objects together.
    ShuffleMany,
    /// Shuffles all the requests to servers.
    ShuffleRequests,
    /// Makes no stop, and leaves the run to its seed.
    Free,
}

/// Most races need one stop, so holds come first. The length shares no factor with the portfolio's,
/// so each tactic meets each of its recipes.
#[rustfmt::skip]
const TURNS: [Tactic; 21] = [
    Hold(Major), Hold(Major), Hold(Branching), ShuffleMany, Hold(Major), ShuffleOne, Free,
    Hold(Major), ShuffleMany, Hold(Minor), ShuffleOne, Free, Hold(Major), Hold(Branching),
    ShuffleMany, Hold(Private), Hold(Major), ShuffleOne, Free, Hold(Minor), ShuffleMany,
];

/// In a test whose requests to servers can overlap, every other run has one of these.
const TURNS_OF_REQUESTS: [Tactic; 3] = [Hold(Request), Hold(Request), ShuffleRequests];

/// What each tactic has tried so far.
#[derive(Clone, Default)]
pub(super) struct Tactics {
    holds: Tries,
    shuffles: Tries,
}

impl Tactics {
    /// The aim of the run with this number.
    pub fn aim(&mut self, run: u64, atlas: &Atlas, rng: &mut SeededRng) -> Aim {
        let in_turn = |turns: &[Tactic], turn: u64| turns[(turn % turns.len() as u64) as usize];
        let tactic = match atlas.spots_to_hold(Request).next() {
            None => in_turn(&TURNS, run),
            Some(_) if run.is_multiple_of(2) => in_turn(&TURNS_OF_REQUESTS, run / 2),
            Some(_) => in_turn(&TURNS, run / 2),
        };
        let usual = Aim {
            is_side_by_side: !rng.one_in(if tactic == Free { 2 } else { 6 }),
            longest_turn: if rng.one_in(2) { atlas.longest_turn() } else { 0 },
            ..Aim::default()
        };
        // A test with nothing for this tactic has the run for the first that it does have something for.
        let mut tactics = [tactic, Hold(Major), Hold(Minor)].into_iter();
        tactics.find_map(|tactic| self.aim_as(tactic, &usual, atlas, rng)).unwrap_or(usual)
    }

    /// Whether lanes have been held at every context of this `interest`.
    pub fn has_held_all(&self, interest: Interest, atlas: &Atlas) -> bool {
        atlas.spots_to_hold(interest).all(|spot| self.holds.has_tried(spot))
    }

    fn aim_as(
        &mut self,
        tactic: Tactic,
        usual: &Aim,
        atlas: &Atlas,
        rng: &mut SeededRng,
    ) -> Option<Aim> {
        let reach = match tactic {
            Free => return Some(usual.clone()),
            // Once each context has had its hold, a race that is left most likely needs several stops.
            Hold(Major) if self.has_held_all(Major, atlas) && rng.one_in(3) => {
                Reach::of_objects(usize::MAX)
            }
            Hold(Minor) if self.has_held_all(Minor, atlas) && !rng.one_in(4) => Reach::EVERYTHING,
            Hold(interest) => return holds::aim(interest, usual, atlas, &mut self.holds, rng),
            ShuffleRequests => Reach { most_objects: usize::MAX, least_interest: Request },
            ShuffleOne => Reach::of_objects(1),
            ShuffleMany => Reach::of_objects(rng.pick(&[2, 4, usize::MAX, usize::MAX])),
        };
        shuffles::aim(reach, usual, atlas, &mut self.shuffles, rng)
    }
}
