//! Reads the summary's page.

use std::fs;

use crate::support::Outcome;

/// One test on the summary's page.
#[derive(Debug)]
pub struct Row {
    pub heading: String,
    pub name: String,
    pub details: String,
}

/// The tests on the summary's page.
pub fn rows(outcome: &Outcome) -> Vec<Row> {
    let page = fs::read_to_string(outcome.out_folder().join("index.html"));
    let page = page.unwrap_or_else(|_| panic!("there is no summary:\n{}", outcome.text));
    let mut rows = Vec::new();
    for section in page.replace("<wbr>", "").split("<h2>").skip(1) {
        let (heading, table) = section.split_once("</h2>").unwrap();
        for row in table.split("<tr><th>").skip(1) {
            let (mut name, details) = row.split_once("<td>").unwrap();
            if let Some(link) = name.strip_prefix("<a href=\"") {
                let (page, text) = link.split_once("\">").unwrap();
                assert!(outcome.out_folder().join(page).exists(), "{row}");
                name = text.trim_end_matches("</a>");
            }
            rows.push(Row { heading: heading.into(), name: name.into(), details: details.into() });
        }
    }
    rows
}
