//! What is refused, and where the error points. What is accepted is tested with the library.

use super::expand;

const FUNCTION: &str = "async fn works() {}";

#[track_caller]
fn assert_refused(arguments: &str, item: &str, points_at: &str, says: &str) {
    let error = expand(arguments.parse().unwrap(), item.parse().unwrap()).unwrap_err();
    assert_eq!(error.span().source_text().unwrap(), points_at);
    assert!(error.to_string().contains(says), "{error}");
}

#[test]
fn an_unknown_setting_is_refused_with_those_that_there_are() {
    assert_refused("runs = 5, sead = 7", FUNCTION, "sead", "expected one of runs, seed,");
}

#[test]
fn a_missing_value_is_refused_with_an_example() {
    assert_refused("tokio, runs", FUNCTION, "runs", "as in `runs = 1000`");
    assert_refused("runs(5)", FUNCTION, "runs", "as in `runs = 1000`");
    assert_refused("tokio, runs =", FUNCTION, "runs", "as in `runs = 1000`");
}

#[test]
fn a_value_with_no_name_is_refused() {
    assert_refused("100, 0", FUNCTION, "100", "expected a setting, as in `runs = 1000`");
}

#[test]
fn a_setting_that_is_given_twice_is_refused_at_the_second() {
    let error =
        expand("runs = 1, runs = 2".parse().unwrap(), FUNCTION.parse().unwrap()).unwrap_err();
    assert_eq!(error.span().start().column, "runs = 1, ".len());
    assert_eq!(error.to_string(), "`runs` is given twice");
}

#[test]
fn a_function_that_cannot_be_a_test_is_refused() {
    assert_refused("", "fn works() {}", "fn", "needs an `async fn`");
    assert_refused("", "async fn works(size: u8) {}", "size: u8", "takes no arguments");
    assert_refused("", "async fn works<T>() {}", "<T>", "cannot be generic");
    assert_refused("", "#[test] async fn works() {}", "#[test]", "remove `#[test]`");
}
