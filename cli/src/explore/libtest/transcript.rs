//! Tells libtest's own lines from the test's, in the output of a process that ran one test.

/// The output of a process that was given `--exact NAME --nocapture --test-threads=1`.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Transcript {
    /// What the test printed, on either stream.
    pub printed: String,
    /// Whether libtest announced the test as one that should panic.
    pub should_panic: bool,
    /// Why libtest failed a test that should panic.
    pub note: Option<String>,
}

impl Transcript {
    /// A forked run's output lacks the first lines, and a killed one's lacks the last.
    pub fn parse(output: &str, test: &str) -> Self {
        let mut transcript = Self::default();
        let mut rest = output;
        if let Some((before, after)) = rest.split_once(&format!("\nrunning 1 test\ntest {test} "))
            && let Some((mode, after)) = after.split_once("... ")
        {
            transcript.printed += before;
            transcript.should_panic = mode == "- should panic ";
            rest = after;
        }
        let failed = format!("\nfailures:\n    {test}\n\ntest result: FAILED. ");
        if let Some((before, _)) = rest.rsplit_once(&failed)
            && let Some((before, details)) = before.rsplit_once("FAILED\n\nfailures:\n")
        {
            let note = details.split_once(" stdout ----\nnote: ");
            transcript.note = note.map(|(_, note)| note.trim_end().to_owned());
            rest = before;
        } else if let Some((before, _)) = rest.rsplit_once("ok\n\ntest result: ok. ") {
            rest = before;
        }
        transcript.printed += rest;
        transcript
    }

    /// The `Debug` text of the `Err` that the test returned, which std prints last.
    pub fn error(&self) -> Option<&str> {
        let start = self.printed.rfind("\nError: ").map_or(0, |newline| newline + 1);
        let error = self.printed[start..].strip_prefix("Error: ")?;
        // A test may log such a line, and then go on to panic.
        (!error.contains(" panicked at ")).then(|| error.trim_end())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RESULT: &str = "\nfailures:\n    t\n\ntest result: FAILED. 0 passed; 1 failed\n\n";

    #[test]
    fn only_what_the_test_printed_is_left() {
        let whole = "\nrunning 1 test\ntest t ... ok\nhiok\n\ntest result: ok. 1 passed\n\n";
        assert_eq!(Transcript::parse(whole, "t").printed, "ok\nhi");
        assert_eq!(Transcript::parse("\nrunning 1 test\ntest t ... hi\n", "t").printed, "hi\n");
        let forked = Transcript::parse(&format!("hi\nFAILED\n\nfailures:\n{RESULT}"), "t");
        assert_eq!(forked, Transcript { printed: "hi\n".into(), ..Transcript::default() });
    }

    #[test]
    fn a_test_that_did_not_panic_has_a_note() {
        let output = format!(
            "\nrunning 1 test\ntest t - should panic ... FAILED\n\nfailures:\n\n\
             ---- t stdout ----\nnote: test did not panic as expected\n{RESULT}"
        );
        let note = Some("test did not panic as expected".to_owned());
        let expected = Transcript { printed: String::new(), should_panic: true, note };
        assert_eq!(Transcript::parse(&output, "t"), expected);
    }

    #[test]
    fn an_error_is_the_last_thing_printed() {
        let error = |printed| Transcript::parse(printed, "t").error().map(str::to_owned);
        assert_eq!(error("Error: a\nError: b\n\nCaused by: c\n").unwrap(), "b\n\nCaused by: c");
        assert_eq!(error("Error: a\n\nthread 't' panicked at t.rs:1:1:\n"), None);
        assert_eq!(error("an IoError: a\n"), None);
    }
}
