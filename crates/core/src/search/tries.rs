//! Decides whose turn it is to be aimed at.

use super::{SeededRng, atlas::Spot};
use crate::model::Map;

/// A context with a conflict that has had only one order gets this many times its share of the runs.
const FAVOUR_FOR_ONE_WAY: f64 = 3.0;
/// A try in passing, in a run that is aimed at another context, is one of this many parts of a whole.
const PARTS: u64 = 3;

/// How often one tactic has been aimed at each context.
#[derive(Clone, Default)]
pub(super) struct Tries(Map<u64, u64>);

impl Tries {
    pub fn add_whole(&mut self, spot: &Spot) {
        *self.0.entry(spot.context).or_default() += PARTS;
    }

    pub fn add_in_passing(&mut self, spot: &Spot) {
        *self.0.entry(spot.context).or_default() += 1;
    }

    pub fn has_tried(&self, spot: &Spot) -> bool {
        self.parts_of(spot) >= PARTS
    }

    /// Sorts `spots` so that those come first which have had the fewest tries for their shares.
    ///
    /// Half of the shares are spread over all of them. The other half are first spread over the lines
    /// at which the user's code spawns, or a short task of theirs would be lost among its dependencies.
    pub fn in_turn<'a>(&self, spots: Vec<&'a Spot>, rng: &mut SeededRng) -> Vec<&'a Spot> {
        let mut by_origin = Map::<u64, f64>::default();
        for origin in spots.iter().filter_map(|spot| spot.own_origin) {
            *by_origin.entry(origin).or_default() += 1.0;
        }
        let even_share = 1.0 / spots.len() as f64;
        let with_turn = |spot: &'a Spot| {
            let of_origin = spot.own_origin.map(|it| by_origin[&it] * by_origin.len() as f64);
            let favour = if spot.one_way_rivals > 0 { FAVOUR_FOR_ONE_WAY } else { 1.0 };
            let share = (even_share + of_origin.map_or(0.0, f64::recip)) * favour;
            let chance = f64::from(rng.word()) / f64::from(u32::MAX) * PARTS as f64;
            ((self.parts_of(spot) as f64 + chance) / share, spot)
        };
        let mut spots = Vec::from_iter(spots.into_iter().map(with_turn));
        spots.sort_unstable_by(|one, other| one.0.total_cmp(&other.0));
        spots.into_iter().map(|(_, spot)| spot).collect()
    }

    fn parts_of(&self, spot: &Spot) -> u64 {
        self.0.get(&spot.context).copied().unwrap_or(0)
    }
}
