//! Picks, in each chain of calls, the line that the user would edit.
//!
//! The innermost line is often in a mock that every bug goes through, and the outermost is the
//! test's own. The one that matters lies between.

use crate::{
    model::{Access, Call, Chain, End, Step, Touch, Trace},
    report::Pair,
    source::is_named_for_tests,
};

/// Takes the pair's steps from the traced runs, and picks the lead of every chain. A lead is the
/// call that the user would edit.
pub(super) fn choose(
    failing: &mut Trace,
    mut passing: Option<&mut Trace>,
    pair: Option<&mut Pair>,
) {
    let mut racing_functions = Vec::new();
    if let Some((pair, passing)) = pair.zip(passing.as_deref_mut()) {
        mark_contested(failing, pair);
        mark_contested(passing, pair);
        let first = traced(&pair.first, [failing, passing]);
        let second = traced(&pair.second, [passing, failing]);
        for (step, other) in [(&first, &second), (&second, &first)] {
            let (chain, other) = (step.focus(), other.focus());
            racing_functions.push(chain.calls[lead_against(&chain, &other)].function.clone());
        }
        *pair = Pair { first, second };
        set_leads(&mut pair.first, &racing_functions);
        set_leads(&mut pair.second, &racing_functions);
    }
    for trace in [failing].into_iter().chain(passing) {
        trace.steps.iter_mut().for_each(|step| set_leads(step, &racing_functions));
        // A fault belongs to the line that uses the connection, whatever else races.
        let choices = trace.departures.iter_mut().filter(|it| !it.position.kind.is_network_fault());
        let chains = choices.flat_map(|departure| &mut departure.chain);
        chains.for_each(|chain| set_lead(chain, &racing_functions));
    }
}

/// Finds `step` in the first of `traces`, unless only the second shows what the pair contends for.
fn traced(step: &Step, traces: [&Trace; 2]) -> Step {
    let found = traces.map(|trace| trace.steps.iter().find(|own| own.is_same_as(step)));
    let contests = |step: &&Step| step.route.touches.iter().any(|touch| touch.is_contested);
    found.into_iter().flatten().find(contests).or(found[0]).unwrap_or(step).clone()
}

fn mark_contested(trace: &mut Trace, pair: &Pair) -> Option<()> {
    let indices = [trace.position_of(pair.first.key)?, trace.position_of(pair.second.key)?];
    let [first, second] = trace.steps.get_disjoint_mut(indices).ok()?;
    let writes = |touch: &Touch| touch.access == Access::Write;
    for one in &mut first.route.touches {
        for other in &mut second.route.touches {
            if one.object.is_some() && one.object == other.object && (writes(one) || writes(other))
            {
                (one.is_contested, other.is_contested) = (true, true);
            }
        }
    }
    Some(())
}

fn set_leads(step: &mut Step, racing_functions: &[String]) {
    step.route.chains_mut().for_each(|chain| set_lead(chain, racing_functions));
}

/// Picks a lead in a function that races if there is one, since that tells most about a step near
/// the race.
fn set_lead(chain: &mut Chain, racing_functions: &[String]) {
    let candidates = candidates(chain);
    let races = |&&index: &&usize| racing_functions.contains(&chain.calls[index].function);
    let racing = candidates.iter().find(races).copied();
    chain.lead = racing.unwrap_or_else(|| past_the_mock(chain, &candidates));
}

/// The lead of one racing step's chain, given the other's.
fn lead_against(chain: &Chain, other: &Chain) -> usize {
    let candidates = candidates(chain);
    let root = chain.calls.last().map(|call| &call.function);
    let has_place =
        |index: usize| other.calls.iter().any(|call| call.place == chain.calls[index].place);
    // Two lines of one function are the two ends of a window, as in a check and then an act.
    let is_window = |&&index: &&usize| {
        let function = &chain.calls[index].function;
        let is_mock = index == candidates[0] && candidates.len() > 2 && chain.end == End::Wrap;
        let is_shared = other.calls.iter().any(|call| call.function == *function);
        is_shared
            && !has_place(index)
            && !is_mock
            && (Some(function) != root || index == candidates[0])
    };
    candidates.iter().find(is_window).copied().unwrap_or_else(|| {
        // A caller that both steps have, such as a `join!`, does not tell them apart.
        let caller = past_the_mock(chain, &candidates);
        if has_place(caller) && !has_place(candidates[0]) { candidates[0] } else { caller }
    })
}

/// The calls that could be the lead: the program's, or else the test's, or else the innermost.
/// There is always at least one.
fn candidates(chain: &Chain) -> Vec<usize> {
    let those = |is_wanted: &dyn Fn(&Call) -> bool| {
        let indices = (0..chain.calls.len()).filter(|&index| is_wanted(&chain.calls[index]));
        Some(indices.collect::<Vec<_>>()).filter(|indices| !indices.is_empty())
    };
    those(&|call| call.dependency.is_none() && !is_test_code(call))
        .or_else(|| those(&|call| call.dependency.is_none() && !is_named_as_a_mock(call)))
        .or_else(|| those(&|call| call.dependency.is_none()))
        .unwrap_or(vec![0])
}

/// Wraps belong in mocks, so a function that holds one is passed over for its caller.
fn past_the_mock(chain: &Chain, candidates: &[usize]) -> usize {
    let first = &chain.calls[candidates[0]];
    let holds_wrap = chain.end == End::Wrap && chain.own_places().next() == Some(&first.place);
    let is_caller = |&&index: &&usize| chain.calls[index].function != first.function;
    let caller =
        candidates.iter().find(is_caller).filter(|_| holds_wrap || first.function.is_empty());
    *caller.unwrap_or(&candidates[0])
}

fn is_test_code(call: &Call) -> bool {
    is_named_for_tests(&call.place.file) || is_named_for_tests(&call.function)
}

fn is_named_as_a_mock(call: &Call) -> bool {
    let owner = call.short_function().split_once("::").unwrap_or_default().0;
    is_named_for_tests(owner)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Action, LaneId, LaneKey, Place, Route, StepKey};

    /// Makes a step that begins at line 1. Each touch is an access, an object and a line.
    fn step(lane: u32, touches: [(Access, usize, u32); 2]) -> Step {
        let at = |line| Place { file: "quota.rs".into(), line };
        let touch = |(access, object, line)| Touch {
            access,
            object: Some(object),
            is_contested: false,
            chain: at(line).into(),
        };
        Step {
            lane: LaneId(lane),
            key: StepKey { lane: LaneKey(lane.into()), progress: 1 },
            action: Action::Wake,
            place: at(1),
            label: None,
            time: Default::default(),
            is_inline: false,
            is_thread: false,
            route: Route {
                from: Some(at(1).into()),
                touches: touches.map(touch).into(),
                ..Route::default()
            },
        }
    }

    #[test]
    fn a_race_is_told_by_what_both_steps_touch_and_one_writes() {
        let first = step(0, [(Access::Read, 0, 10), (Access::Read, 1, 18)]);
        let second = step(1, [(Access::Read, 0, 10), (Access::Write, 1, 21)]);
        let mut failing = Trace { steps: vec![first.clone(), second.clone()], ..Trace::default() };
        // The run that passes never takes the first step.
        let mut passing = Trace { steps: vec![second.clone()], ..Trace::default() };
        let mut pair = Pair { first, second };
        choose(&mut failing, Some(&mut passing), Some(&mut pair));
        assert_eq!(pair.steps().map(|step| step.focus().lead().place.line), [18, 21]);
    }
}
