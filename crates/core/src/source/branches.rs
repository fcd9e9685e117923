//! Finds the lines of a `select!`'s branches. Inside a macro, `line!` gives only that of its call.

use std::fs;

use crate::model::Place;

/// A branch that is more lines than this below its `select!` is not looked for.
const LONGEST_SELECT: usize = 500;

/// The line of each of `futures`, which are the branches' expressions as `stringify!` gives them.
/// One that cannot be found has the line of the `select!`.
pub fn lines_of_branches(select: &Place, futures: &[&str]) -> Vec<u32> {
    if futures.is_empty() {
        return Vec::new();
    }
    let file = select.workspace().map(|root| root.join(&*select.file));
    let source = file.and_then(|file| fs::read_to_string(file).ok());
    find(&source.unwrap_or_default(), select.line, futures)
}

/// Finds each of `futures` in `source`, ignoring white space, which `stringify!` does not keep.
fn find(source: &str, first_line: u32, futures: &[&str]) -> Vec<u32> {
    let squeezed = |text: &str| String::from_iter(text.split_whitespace());
    let lines = source
        .lines()
        .skip(first_line.saturating_sub(1) as usize)
        .take(LONGEST_SELECT)
        .map(squeezed);
    let (mut text, mut ends) = (String::new(), Vec::new());
    for line in lines {
        text += &line;
        ends.push(text.len());
    }
    let mut searched = 0;
    let mut line_of = |future: &str| {
        let start = searched + text[searched..].find(&format!("={}", squeezed(future)))? + 1;
        searched = start;
        Some(first_line + ends.partition_point(|&end| end <= start) as u32)
    };
    futures.iter().map(|future| line_of(future).unwrap_or(first_line)).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn equal_branches_and_broken_lines_are_told_apart() {
        let source =
            "let a = rx.recv();\nselect! {\n  a = rx.recv() => {}\n  b = rx\n    .recv() => {}\n}";
        assert_eq!(super::find(source, 2, &["rx.recv()", "rx.recv()", "other"]), [3, 4, 2]);
    }
}
