//! Tells a test's own code from the program that it tests.

use super::function_names::is_only_for_tests;
use crate::model::{Call, Place};

/// A file or a function with one of these in its path is taken for the test's, and not the program's.
const TEST_WORDS: [&str; 4] = ["test", "mock", "fake", "stub"];

/// Whether `place` is in the file of the test at `test`, or in a file of helpers for tests.
pub fn is_in_test_file(place: &Place, test: &Place) -> bool {
    place.file == test.file || is_named_for_tests(&place.file)
}

/// Whether `place` is in code that exists only for tests, by its file's name or by an attribute.
pub fn is_test_code(place: &Place) -> bool {
    let path = place.workspace().unwrap_or_default().join(&*place.file);
    is_named_for_tests(&Call::from(place.clone()).file()) || is_only_for_tests(&path, place.line)
}

/// Finds `test` in `tests/a.rs`, `test_util` and `MyTestDb`, but not in `latest`.
pub fn is_named_for_tests(path: &str) -> bool {
    let lower = path.to_ascii_lowercase();
    let mut found = TEST_WORDS.iter().flat_map(|word| lower.match_indices(word));
    found.any(|(at, _)| {
        path[at..].starts_with(char::is_uppercase) || !path[..at].ends_with(char::is_alphabetic)
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn test_code_is_known_by_whole_words() {
        let paths = ["tests/common.rs", "db::MyTestDb::get", "src/test_util.rs", "src/latest.rs"];
        assert_eq!(paths.map(super::is_named_for_tests), [true, true, true, false]);
    }
}
