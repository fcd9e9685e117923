//! Tells `Err` results apart. They have no source line, so their text is all there is to go by.

use super::Set;

/// How anyhow and std's `Debug` begin a backtrace.
const BACKTRACE_MARKS: [&str; 2] = ["Stack backtrace:", "Backtrace ["];
/// Bounds the cost of comparing errors that hold much data.
const MAX_WORDS: usize = 200;

/// The message up to any backtrace, which differs from run to run.
pub fn without_backtrace(message: &str) -> &str {
    let start = BACKTRACE_MARKS.iter().filter_map(|mark| message.find(mark)).min();
    message[..start.unwrap_or(message.len())].trim_end()
}

/// The words of an error, less its numbers and the ids that have a digit in them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Wording(Vec<String>);

impl Wording {
    /// The wording of `message`, without any backtrace in it.
    pub fn of(message: &str) -> Self {
        let is_in_word = |c: char| c.is_alphanumeric() || "_-./".contains(c);
        let words = without_backtrace(message).split(|c| !is_in_word(c));
        let words = words.filter(|word| !word.is_empty() && !word.contains(char::is_numeric));
        Self(words.take(MAX_WORDS).map(str::to_owned).collect())
    }

    /// Whether the two could be one message, with other values in it.
    pub fn resembles(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.long_words(), other.long_words());
        let shared = ours.intersection(&theirs).count();
        (shared > 0 && 2 * shared >= ours.len().max(theirs.len()))
            || self.letters() == other.letters()
    }

    pub(crate) fn shared_with(&self, other: &Self) -> Self {
        Self(self.0.iter().filter(|word| other.0.contains(word)).cloned().collect())
    }

    pub(crate) fn includes(&self, part: &Self) -> bool {
        part.0.iter().all(|word| self.0.contains(word))
    }

    fn long_words(&self) -> Set<&str> {
        self.0.iter().map(String::as_str).filter(|word| word.len() > 1).collect()
    }

    /// The sorted letters, which are the same when an error lists the same things in another order.
    fn letters(&self) -> Vec<u8> {
        let mut letters = self.0.concat().into_bytes();
        letters.sort_unstable();
        letters
    }
}
