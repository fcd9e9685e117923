//! The report as one self-contained page.

use html_escape::encode_text as escaped;

use super::{
    Diagnosis, Failure, Pair, Report, Trace, counted,
    table::{Row, Table, involved_lanes},
};

const STYLE: &str = include_str!("page.css");
const STEPS_SHOWN: usize = 200;

pub(crate) fn render(report: &Report) -> String {
    let test = escaped(&report.summary.invocation.test);
    let headline = report.headline();
    let remarks = paragraphs(&report.remarks());
    let failures: String = report.failures().iter().map(|one| section(report, one)).collect();
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width\">\n\
         <title>{test}</title>\n<style>\n{STYLE}</style>\n\
         <h1>{test}</h1>\n<p class=\"headline\">{headline}</p>\n{remarks}{failures}</html>\n"
    )
}

fn paragraphs(texts: &[String]) -> String {
    let paragraph = |text: &String| {
        let tag = if text.contains('\n') { "pre" } else { "p" };
        format!("<{tag}>{}</{tag}>\n", escaped(text))
    };
    texts.iter().map(paragraph).collect()
}

fn section(report: &Report, failure: &Failure) -> String {
    let fault = &failure.bug.fault;
    let to_copy = |name: &str, text: Option<String>| {
        text.map(|text| format!("<p>{name}: <code>{}</code></p>\n", escaped(&text)))
    };
    format!(
        "<section>\n<h2>{} ({})</h2>\n<pre>{}</pre>\n{}{}{}{}{}</section>\n",
        escaped(&fault.title()),
        counted(failure.count(), "run"),
        escaped(&fault.message),
        paragraphs(&fault.notes),
        paragraphs(&failure.conclusions()),
        failure.bug.diagnosis.as_ref().map(side_by_side).unwrap_or_default(),
        to_copy("Replay", report.replay_command(failure)).unwrap_or_default(),
        to_copy("Schedule", failure.schedule().map(ToString::to_string)).unwrap_or_default(),
    )
}

fn side_by_side(diagnosis: &Diagnosis) -> String {
    let pair = diagnosis.pair.as_ref();
    let failing = table("failing", "Failing run", &diagnosis.failing, pair);
    let passing = diagnosis.passing.as_ref();
    let passing = passing.map(|trace| table("passing", "Nearest passing run", trace, pair));
    format!("<div class=\"runs\">\n{failing}{}</div>\n", passing.unwrap_or_default())
}

fn table(class: &str, caption: &str, trace: &Trace, pair: Option<&Pair>) -> String {
    let table = Table::new(trace, pair, involved_lanes(trace, pair), STEPS_SHOWN);
    let columns = table.lanes.len();
    let headings: String = table.lanes.iter().map(|lane| format!("<th>{lane}")).collect();
    let row = |row: &Row| match row {
        Row::Step { number, column, step, is_racing } => format!(
            "<tr{}><th>{number}{}<td class=\"step\">{}<small>{}</small>{}\n",
            if *is_racing { " class=\"racing\"" } else { "" },
            "<td>".repeat(*column),
            escaped(&step.place.to_string()),
            escaped(&step.what()),
            "<td>".repeat(columns - column - 1),
        ),
        Row::Remark(remark) => {
            format!("<tr><th><td class=\"remark\" colspan=\"{columns}\">{}\n", escaped(remark))
        }
    };
    let rows: String = table.rows.iter().map(row).collect();
    format!(
        "<table class=\"{class}\">\n<caption>{caption}</caption>\n\
         <tr><th>step{headings}\n{rows}</table>\n"
    )
}
