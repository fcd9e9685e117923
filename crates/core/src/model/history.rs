//! The calls that an `Operations` has made, in words, and as a table.

use std::fmt;

const GAP: usize = 3;

/// One call, from its beginning to its end.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Span {
    /// Who made the call.
    pub caller: String,
    /// The operation and its argument, such as `push(1)`.
    pub call: String,
    /// What came of it, such as `-> true` or `is dropped`.
    pub outcome: String,
    /// The moment at which it began. Each beginning and each end is one moment.
    pub began: usize,
    /// The moment at which it ended, if it did.
    pub ended: Option<usize>,
}

/// The calls of one scenario, caller by caller. `Display` gives a table in which time runs down.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct History(pub Vec<Span>);

impl History {
    /// How the message begins when no history can be judged.
    pub const UNSTEADY: &str = "these operations cannot be checked, since their results differ \
        between two equal sequential runs";

    /// The callers, each once.
    pub(crate) fn callers(&self) -> Vec<&str> {
        let mut callers = Vec::from_iter(self.0.iter().map(|span| &*span.caller));
        callers.dedup();
        callers
    }

    /// The moment after the last.
    pub(crate) fn end(&self) -> usize {
        self.0.iter().map(|span| span.ended.unwrap_or(span.began) + 1).max().unwrap_or(0)
    }

    /// What the column of `caller` says at `moment`. A call takes one cell if nothing else happens
    /// meanwhile.
    fn cell(&self, caller: &str, moment: usize) -> String {
        let end_of = |span: &Span| span.ended.unwrap_or(self.end());
        let mut own = self.0.iter().filter(|span| span.caller == caller);
        match own.find(|span| (span.began..=end_of(span)).contains(&moment)) {
            None => String::new(),
            Some(span) => match (moment == span.began, end_of(span) == span.began + 1) {
                (true, true) => format!("{} {}", span.call, span.outcome),
                (true, false) => span.call.clone(),
                (false, true) => String::new(),
                (false, false) if moment == end_of(span) => span.outcome.clone(),
                (false, false) => "|".to_owned(),
            },
        }
    }
}

impl fmt::Display for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let callers = self.callers();
        let row = |moment| Vec::from_iter(callers.iter().map(|caller| self.cell(caller, moment)));
        let has_news = |row: &Vec<String>| row.iter().any(|cell| !matches!(&**cell, "" | "|"));
        let mut rows = vec![Vec::from_iter(callers.iter().map(|&caller| caller.to_owned()))];
        rows.extend((0..=self.end()).map(row).filter(has_news));
        let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
        let line = |row: &Vec<String>| {
            let padded = |(column, cell)| format!("{cell:0$}", width(column).unwrap_or(0) + GAP);
            format!("    {}", String::from_iter(row.iter().enumerate().map(padded)).trim_end())
        };
        f.write_str(&Vec::from_iter(rows.iter().map(line)).join("\n"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_shows_which_calls_overlap() {
        let span = |caller: &str, call: &str, outcome: &str, began, ended| Span {
            caller: caller.to_owned(),
            call: call.to_owned(),
            outcome: outcome.to_owned(),
            began,
            ended,
        };
        let history = History(vec![
            span("before", "push(1)", "-> ()", 0, Some(1)),
            span("caller 1", "pop()", "-> 1", 2, Some(5)),
            span("caller 2", "len()", "-> 0", 3, Some(4)),
            span("caller 2", "pop()", "never returns", 6, None),
        ]);
        let table = [
            "    before          caller 1   caller 2",
            "    push(1) -> ()",
            "                    pop()",
            "                    |          len() -> 0",
            "                    -> 1",
            "                               pop() never returns",
        ];
        assert_eq!(history.to_string(), table.join("\n"));
    }
}
