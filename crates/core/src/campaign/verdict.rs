//! What the command's summary says of a report.

use interleavings_protocol::{Exploration, Gist, Verdict};

use crate::report::Report;

/// The verdict on a test that must pass in every run.
pub fn verdict_of(report: &Report) -> Verdict {
    if report.failed() == 0 {
        return verdict_of_pass(report);
    }
    let failures = report.failures().iter().map(|failure| Gist {
        text: failure.in_one_line(),
        replay: report.replay_command(failure),
        race: None,
    });
    let page = report.summary.page.as_ref().map(Into::into);
    Verdict::Failed { headline: report.headline(), failures: failures.collect(), page }
}

/// The verdict on a test that only asks for the report, and so may well expect failures in it.
pub fn verdict_of_pass(report: &Report) -> Verdict {
    let summary = &report.summary;
    let exploration = Exploration {
        runs: summary.runs,
        orders: summary.distinct_orders,
        is_finding_orders: summary.is_finding_orders() == Some(true),
        remarks: Vec::new(),
        untried: summary.exits.sentences(false),
        tried: summary.exits.sentences(true),
    };
    match (summary.runs, summary.distinct_orders) {
        (0, _) => Verdict::not_explored("no runs fell to this shard"),
        (2.., 1) => Verdict::OneOrder(exploration),
        _ => Verdict::Explored(Exploration { remarks: summary.warnings(), ..exploration }),
    }
}
