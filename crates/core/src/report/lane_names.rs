//! Names lanes by what they run.

use std::{iter, path::Path};

use super::Pair;
use crate::model::{Action, Call, Chain, LaneId, Place, Step, Trace, excerpt};

const LONGEST_NAME: usize = 36;
/// Leaves room in a name for the line.
const LONGEST_FILE: usize = 18;

/// A title such as `lane 2 (Ledger::credit)`, or `lane 2` if nothing more is known.
pub(super) fn lane_title(lane: LaneId, trace: &Trace, pair: Option<&Pair>) -> String {
    match name(lane, trace, pair) {
        Some(name) => format!("{lane} ({})", excerpt(&name, LONGEST_NAME)),
        None => lane.to_string(),
    }
}

fn name(lane: LaneId, trace: &Trace, pair: Option<&Pair>) -> Option<String> {
    let mut calls = trace.calls().filter(|(_, step)| step.lane == lane).map(|(span, _)| span);
    match (calls.next(), calls.next()) {
        (Some(only), None) => return Some(format!("{}: {}", only.caller, only.call)),
        (Some(last), Some(_)) => return Some(last.caller.clone()),
        _ => {}
    }
    let racing = pair.into_iter().flat_map(Pair::steps);
    let steps = || racing.clone().chain(&trace.steps).filter(|step| step.lane == lane);
    let chain = steps()
        .find_map(|step| step.route.focus().filter(|chain| !chain.lead().function.is_empty()));
    if steps().any(|step| step.action == Action::Tokio) {
        return Some("tokio's queue".to_owned());
    }
    if steps().any(|step| step.action == Action::Send) {
        let client = chain.map(|chain| format!(" of {}", chain.lead().short_function()));
        return Some(format!("requests{}", client.unwrap_or_default()));
    }
    let birth = steps().find(|step| step.key.progress == 0);
    let by_birth = birth.and_then(|step| by_birth(step, lane));
    match chain {
        _ if lane == LaneId::default() && racing.clone().all(|step| step.lane != lane) => by_birth,
        Some(chain) if is_block_in_the_test(chain, trace) => {
            by_birth.or(Some("branch of the test".to_owned()))
        }
        Some(chain) => Some(main_call(chain).short_function().to_owned()),
        None => by_birth,
    }
}

/// What the lane's outermost function has called. A deeper one may be only a helper, such as `lock`.
fn main_call(chain: &Chain) -> &Call {
    let callers = chain.callers().filter(|call| !call.function.is_empty());
    let outwards = Vec::from_iter(iter::once(chain.lead()).chain(callers));
    outwards[outwards.len().saturating_sub(2)]
}

fn by_birth(step: &Step, lane: LaneId) -> Option<String> {
    let Place { file, line } =
        step.route.spawned.as_ref().map_or(&step.place, |at| &at.lead().place);
    let file = excerpt(Path::new(&**file).file_name()?.to_str()?, LONGEST_FILE);
    match step.action {
        Action::Start if lane == LaneId::default() => Some("the test".to_owned()),
        Action::Start if step.is_thread => Some(format!("thread at {file}:{line}")),
        Action::Start => Some(format!("task at {file}:{line}")),
        Action::Callback => Some(format!("callback at {file}:{line}")),
        Action::Timer => Some(format!("timer at {file}:{line}")),
        _ => None,
    }
}

/// An async block has the name of the function around it, which would not tell tasks apart.
fn is_block_in_the_test(chain: &Chain, trace: &Trace) -> bool {
    let body = trace.steps.iter().filter(|step| step.lane == LaneId::default());
    let mut calls = body
        .flat_map(|step| step.route.from.iter().chain(&step.route.waits))
        .flat_map(|chain| &chain.calls);
    chain.callers().next().is_none() && calls.any(|call| call.function == chain.lead().function)
}
