//! Draws the calls of a history as bars in time, for the page.

use crate::model::{History, Span};

/// A grid with a row for each caller, and a column for each moment. `escaped` makes text safe there.
pub(super) fn render(history: &History, escaped: fn(&str) -> String) -> String {
    if history.0.is_empty() {
        return String::new();
    }
    // The grid's lines are counted from 1, and its first column has the callers' names.
    let line = |moment: usize| moment + 2;
    let mut cells = String::new();
    for (row, caller) in (1..).zip(history.callers()) {
        cells += &format!("<b style=\"grid-area: {row} / 1\">{}</b>\n", escaped(caller));
        let own = history.0.iter().filter(|span| span.caller == caller);
        for Span { call, outcome, began, ended, .. } in own {
            let (from, to) = (line(*began), line(ended.unwrap_or(history.end()) + 1));
            cells += &format!(
                "<span class=\"{}\" style=\"grid-area: {row} / {from} / auto / {to}\">{} <small>{}</small></span>\n",
                if ended.is_some() { "call" } else { "call endless" },
                escaped(call),
                escaped(outcome),
            );
        }
    }
    format!(
        "<figure class=\"history\">\n<div>\n{cells}</div>\n<figcaption>Time runs to the right.</figcaption>\n</figure>\n"
    )
}
