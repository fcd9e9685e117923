//! What diagnosis concluded, in the program's terms: sentences, and the lines that they speak of.

use std::mem;

use super::{
    Diagnosis, Pair,
    causes::{Cause, Line},
    dropped::UnusualDrop,
    lane_names::lane_title,
    window::Window,
};
use crate::model::{
    Access, Action, Call, Chain, ChoiceKind, Departure, End, Neglect, Place, Role, Selection, Step,
    Touch, Trace,
};

/// The most callers, touches or waits that are listed for one step.
const MOST_LISTED: usize = 2;

/// A line of source, and what happens there.
pub(super) struct Annotation {
    pub call: Call,
    pub label: String,
    /// The code that follows the line matters too, since a step runs on through it.
    pub runs_on: bool,
}

#[derive(Default)]
pub(super) struct Conclusions {
    pub sentences: Vec<String>,
    /// The annotated lines, with those that matter most first.
    pub annotations: Vec<Annotation>,
}

impl Conclusions {
    /// Puts `diagnosis` into words. `gap` goes between the two steps of a race.
    pub fn of(diagnosis: &Diagnosis, has_engine: bool, gap: &str) -> Self {
        let mut conclusions = Self::default();
        let unusual_drop = UnusualDrop::of(diagnosis);
        let needs_a_drop = unusual_drop.is_some_and(|it| it.is_needed);
        Cause::all_of(diagnosis).into_iter().for_each(|cause| conclusions.describe_cause(cause));
        let is_explained = !conclusions.sentences.is_empty();
        conclusions.describe_neglect(diagnosis);
        if let Some(pair @ Pair { first, second }) = &diagnosis.pair {
            conclusions.sentences.push(format!("It fails when {first}{gap}before {second}."));
            conclusions.sentences.push("With these two swapped, the run passes.".to_owned());
            for (step, when) in [(first, "first"), (second, "too late")] {
                let lead = conclusions.annotations.len();
                conclusions.annotate(&step.focus(), format!("{} runs this {when}", step.lane));
                conclusions.annotations[lead].runs_on = step.action != Action::Request;
            }
            for step in pair.steps() {
                conclusions.describe_window(step, pair, diagnosis);
                conclusions.describe_statement(step, diagnosis);
            }
        }
        conclusions.describe_stop(diagnosis);
        unusual_drop
            .filter(|it| !it.is_needed)
            .inspect(|&it| conclusions.describe_cause(it.into()));
        conclusions.describe_select(diagnosis);
        conclusions.describe_timeout(diagnosis).or_else(|| conclusions.describe_hold_up(diagnosis));
        for need in &diagnosis.needs {
            if need.is_stop() && need.chain.is_some() || need.position.kind.is_network_fault() {
                // These choices have had their sentences.
                continue;
            }
            let effect = need.effect().unwrap_or_default();
            conclusions.sentences.push(format!("The run passes without this choice: {effect}."));
            if need.position.kind.properties().has_line && !needs_a_drop {
                conclusions.annotate(&need.focus(), "the choice takes effect here".to_owned());
            }
        }
        let has_one_caller = diagnosis.failing.history.callers().len() == 1;
        if diagnosis.pair.is_none() && !is_explained && !has_one_caller {
            conclusions
                .sentences
                .push("No single pair of steps was found to decide it.".to_owned());
        }
        if diagnosis.stopped_early {
            let early = match has_engine {
                true => "Diagnosis stopped early, at its limit. A shorter test lets it finish.",
                false => {
                    "Diagnosis stopped early, at its limit of steps. A shorter test, or a lower \
                     `max_steps` for one that spins, lets it finish."
                }
            };
            conclusions.sentences.push(early.to_owned());
        }
        conclusions
    }

    fn describe_cause(&mut self, Cause { sentence, lines }: Cause) {
        self.sentences.push(sentence);
        let annotation = |Line { call, label }| Annotation { call, label, runs_on: false };
        self.annotations.extend(lines.into_iter().map(annotation));
    }

    /// Names the futures that only the failing run leaves unpolled.
    fn describe_neglect(&mut self, diagnosis: &Diagnosis) {
        let usual = diagnosis.passing.as_ref().map_or(&[][..], |passing| &passing.neglected);
        let is_unusual = |one: &&Neglect| usual.iter().all(|other| other.wait != one.wait);
        let neglected = diagnosis.failing.neglected.iter().filter(is_unusual);
        for Neglect { wait, lane, poller } in neglected.take(MOST_LISTED) {
            let title = lane_title(*lane, &diagnosis.failing, diagnosis.pair.as_ref());
            self.sentences.push(format!(
                "The future at {wait} could go on, but is no longer polled by {title}, which last \
                 polled it at {poller}. It keeps any lock that it holds, and its place in line for one."
            ));
            for (call, label) in
                [(wait, "this future is no longer polled"), (poller, "it was last polled here")]
            {
                self.annotations.push(Annotation {
                    call: call.clone(),
                    label: label.to_owned(),
                    runs_on: false,
                });
            }
        }
    }

    /// Says where a racing step's lane has come from, what the step touches, and where it goes.
    fn describe_window(&mut self, step: &Step, pair: &Pair, diagnosis: &Diagnosis) {
        let (lane, focus) = (step.lane, step.focus());
        let mut traces = [&diagnosis.failing].into_iter().chain(&diagnosis.passing);
        let Some(window) = traces.find_map(|trace| Window::around(step, trace)) else { return };
        let mut clauses = Vec::new();
        let callers: Vec<_> = focus
            .callers()
            .filter(|call| call.place != step.place)
            .take(MOST_LISTED)
            .map(|call| near(call, focus.lead()))
            .collect();
        clauses.extend(
            (!callers.is_empty()).then(|| format!("is called from {}", callers.join(", from "))),
        );
        let mut last_verb = "";
        let mut add = |verb: &'static str, chain: &Chain| {
            let is_repeated = mem::replace(&mut last_verb, verb) == verb;
            match clauses.last_mut().filter(|_| is_repeated) {
                Some(clause) => *clause += &format!(" and {}", chain.lead()),
                None => clauses.push(format!("{verb} {}", chain.lead())),
            }
            self.annotate_lead(chain, format!("{lane} {} here", verb.trim_end_matches(" at")));
        };
        let is_elsewhere = |chain: &&Chain| chain.lead() != focus.lead();
        let is_new = |chain: &&Chain| chain.lead() != step.start().lead();
        window.passed.filter(is_new).iter().for_each(|chain| add("has come from", chain));
        for chain in window.other_waits.iter().copied().filter(is_elsewhere).take(MOST_LISTED) {
            add("was also waiting at", chain);
        }
        let has_contest = step.route.touches.iter().any(|touch| touch.is_contested);
        let touches = step.route.touches.iter().filter(|touch| touch.is_contested || !has_contest);
        let mut by_line = Vec::<&Touch>::new();
        for touch in touches.filter(|touch| is_elsewhere(&&touch.chain)) {
            match by_line.iter_mut().find(|known| known.chain.lead() == touch.chain.lead()) {
                Some(known) if known.access == Access::Read => *known = touch,
                Some(_) => {}
                None => by_line.push(touch),
            }
        }
        by_line.truncate(MOST_LISTED);
        for touch in &by_line {
            let verb = match touch.access {
                Access::Read => "reads shared state at",
                Access::Write => "writes shared state at",
                Access::Wake => "wakes another task at",
            };
            add(verb, &touch.chain);
        }
        let is_unnamed = |next: &&Chain| by_line.iter().all(|at| at.chain.lead() != next.lead());
        window.next.filter(is_unnamed).iter().for_each(|chain| add("goes on to", chain));
        if let Some(last) = clauses.pop() {
            let title = lane_title(lane, &diagnosis.failing, Some(pair)).replacen('l', "L", 1);
            let rest =
                if clauses.is_empty() { String::new() } else { clauses.join(", ") + ", and " };
            self.sentences.push(format!("{title} {rest}{last}."));
        }
    }

    /// Gives the statement that a racing step's line sends, as when two lanes race for a connection.
    fn describe_statement(&mut self, step: &Step, diagnosis: &Diagnosis) -> Option<()> {
        let line = step.focus().lead().clone();
        step.route.statement.is_none().then_some(())?;
        let statement = diagnosis.statement_at(&line)?;
        let sentence = format!("The statement at {line} is `{statement}`.");
        self.sentences.extend((!self.sentences.contains(&sentence)).then_some(sentence));
        Some(())
    }

    /// Names the last shared thing that each poll had touched, of those that the failing run has to
    /// stop.
    fn describe_stop(&mut self, diagnosis: &Diagnosis) {
        let trace = &diagnosis.failing;
        let mut stops = Vec::from_iter(diagnosis.needs.iter().filter(|it| it.is_stop()));
        if stops.is_empty() {
            stops.extend(trace.departures.iter().filter(|it| it.is_stop()).take(MOST_LISTED));
        }
        for stop in stops {
            let (Some(at), Some(step)) = (&stop.chain, trace.steps[..stop.steps_before].last())
            else {
                continue;
            };
            let touched = step.route.touches.iter().rev().map(|touch| &touch.chain);
            let passed = touched.chain(&step.route.from).find(|chain| chain.calls != at.calls);
            let lane = step.lane;
            let passed = passed.filter(|passed| passed.lead() != at.lead());
            let place = match passed {
                Some(passed) => format!("between {passed} and {at}"),
                None => format!("inside {at}"),
            };
            self.sentences.push(format!(
                "The code in {lane} is stopped {place}, as a thread can be while others run."
            ));
            passed
                .iter()
                .for_each(|chain| self.annotate_lead(chain, format!("{lane} has come from here")));
            self.annotate_lead(at, format!("{lane} is stopped here"));
        }
    }

    /// Describes the first `select!` that ends otherwise than it does in the passing run.
    fn describe_select(&mut self, diagnosis: &Diagnosis) -> Option<()> {
        let passing: Vec<_> = selections(diagnosis.passing.as_ref()?).collect();
        let failing: Vec<_> = selections(&diagnosis.failing).collect();
        let count = |all: &[&Selection], one| all.iter().filter(|&&other| other == one).count();
        let mut extra =
            failing.iter().copied().filter(|&one| count(&failing, one) > count(&passing, one));
        let is_by_choice = |one: &Selection| {
            let mut needs = diagnosis.needs.iter();
            let mut stops = diagnosis.failing.departures.iter().filter(|it| it.is_stop());
            needs.any(|need| need.position.kind == ChoiceKind::Select && need.place == one.select)
                || stops.any(|stop| stop.focus().lead().place == one.select)
        };
        let unusual = UnusualDrop::of(diagnosis);
        let has_dropped =
            |one: &Selection| unusual.and_then(|it| it.dropper()) == Some(&one.select);
        let Selection { select, line } = extra.find(|one| has_dropped(one) || is_by_choice(one))?;
        self.sentences.push(format!("The `select!` at {select} takes the branch at line {line}."));
        let call = Call::from(Place { line: *line, ..select.clone() });
        self.annotations.push(Annotation {
            call,
            label: "this branch wins".to_owned(),
            runs_on: false,
        });
        Some(())
    }

    /// Describes a timeout that fires in the failing run, and less often in the passing one.
    fn describe_timeout(&mut self, diagnosis: &Diagnosis) -> Option<()> {
        let (failing, passing) = (&diagnosis.failing, diagnosis.passing.as_ref()?);
        let count =
            |trace, at: &Chain| timeouts(trace).filter(|(_, own)| own.calls == at.calls).count();
        let (step, timeout) =
            timeouts(failing).find(|(_, at)| count(failing, at) > count(passing, at))?;
        self.annotate_lead(timeout, "this timeout fires".to_owned());
        let mut sentence = format!("The timeout at {} fires", timeout.lead());
        let rival = diagnosis.pair.as_ref().filter(|pair| pair.first.is_same_as(step));
        let slow = diagnosis.needs.iter().find(|need| need.position.kind.role() == Role::Delay);
        let slow =
            slow.map(|need| reply_in_time(need, step, passing).unwrap_or_else(|| need.focus()));
        if let Some(reply) = slow.or(rival.map(|pair| pair.second.focus())) {
            sentence += &format!(" before the reply from {reply}");
            self.annotate_lead(&reply, "this comes too late".to_owned());
        }
        let window = Window::around(step, failing)?;
        if let Some(wait) = window.other_waits.iter().find(|wait| wait.lead() != timeout.lead()) {
            sentence += &format!(", while its future waits at {wait}");
            self.annotate(wait, "its future waits here".to_owned());
        }
        self.sentences.push(sentence + ".");
        Some(())
    }

    /// Describes a task that is held up while a timer sets another going.
    fn describe_hold_up(&mut self, diagnosis: &Diagnosis) -> Option<()> {
        let hold_up =
            diagnosis.needs.iter().find(|need| need.position.kind == ChoiceKind::Delay)?;
        let (held, later) = diagnosis.failing.steps[hold_up.steps_before - 1..].split_first()?;
        let mut meanwhile = later.iter().take_while(|step| step.lane != held.lane);
        let early = meanwhile.find(|step| step.time > held.time)?;
        let (lane, wait) = (early.lane, early.start());
        self.sentences.push(format!(
            "The wait of {lane} at {wait} is over while {} is still held up.",
            held.lane
        ));
        self.annotate_lead(&wait, "this wait ends meanwhile".to_owned());
        Some(())
    }

    fn annotate(&mut self, chain: &Chain, label: String) {
        self.annotate_lead(chain, label);
        for call in chain.vias().cloned() {
            self.annotations.push(Annotation {
                call,
                label: format!("called from {}", chain.lead()),
                runs_on: false,
            });
        }
    }

    fn annotate_lead(&mut self, chain: &Chain, label: String) {
        self.annotations.push(Annotation { call: chain.lead().clone(), label, runs_on: false });
    }
}

/// Names `call` briefly, as in `line 12`, if it is in the file of `other`.
fn near(call: &Call, other: &Call) -> String {
    if call.place.file == other.place.file {
        format!("line {}", call.place.line)
    } else {
        call.to_string()
    }
}

/// Where the task that is held up in the failing run last wakes another, before `passing` takes the
/// step in which the timeout fired.
fn reply_in_time(hold_up: &Departure, timeout: &Step, passing: &Trace) -> Option<Chain> {
    (hold_up.position.kind == ChoiceKind::Delay).then_some(())?;
    let earlier = &passing.steps[..passing.position_of(timeout.key)?];
    let own = earlier.iter().filter(|step| step.key.lane == hold_up.lane);
    let wake = own.flat_map(|step| &step.route.touches).rfind(|touch| touch.access == Access::Wake);
    Some(wake?.chain.clone())
}

fn selections(trace: &Trace) -> impl Iterator<Item = &Selection> {
    trace.steps.iter().flat_map(|step| &step.route.selections)
}

fn timeouts(trace: &Trace) -> impl Iterator<Item = (&Step, &Chain)> {
    trace.steps.iter().filter_map(|step| {
        Some((step, step.route.from.as_ref().filter(|from| from.end == End::Timeout)?))
    })
}
