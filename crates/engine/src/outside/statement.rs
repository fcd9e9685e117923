//! What a report may say of a request, and what the search knows it by.

use interleavings_core::model::{digest, excerpt, mix};

const LONGEST_TEXT: usize = 300;
/// The values in a statement with one of these may be secrets, so none of them is shown.
const MARKS_OF_SECRETS: [&str; 8] =
    ["password", "passwd", "pwd", "secret", "token", "crypt", "credential", "://"];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Statement {
    /// It is one line, and has no secret in it.
    pub text: String,
    /// Whether another connection could tell that it was made. A login has no such effect.
    pub has_effect: bool,
}

impl Statement {
    /// A request that only concerns its own connection.
    pub fn private(text: &str) -> Self {
        Self { text: text.to_owned(), has_effect: false }
    }

    /// A statement whose `text` is safe to show as far as `first_value`, and perhaps beyond.
    pub fn new(text: &str, first_value: Option<usize>) -> Self {
        let lower = text.to_ascii_lowercase();
        let may_have_secret = MARKS_OF_SECRETS.iter().any(|mark| lower.contains(mark));
        let (shown, rest) =
            text.split_at(first_value.filter(|_| may_have_secret).unwrap_or(text.len()));
        let words = shown.split_whitespace().chain((!rest.is_empty()).then_some("…"));
        let line = Vec::from_iter(words.take(LONGEST_TEXT)).join(" ");
        Self { text: excerpt(&line, LONGEST_TEXT), has_effect: true }
    }

    pub fn of_sql(text: &str) -> Self {
        // A `$` begins a quote unless it is a parameter's, and a comment could hold anything.
        let begins_value = |(at, it): &(usize, char)| match it {
            '\'' => true,
            '$' => !text[at + 1..].starts_with(|next: char| next.is_ascii_digit()),
            _ => text[*at..].starts_with("--") || text[*at..].starts_with("/*"),
        };
        Self::new(text, text.char_indices().find(begins_value).map(|(at, _)| at))
    }

    /// A hash that leaves out the words with digits in them, such as random names and most values.
    pub fn shape(&self) -> u64 {
        let words = self.text.split(|it: char| !it.is_alphanumeric() && it != '_' && it != '-');
        let steady = words.filter(|word| !word.contains(|it: char| it.is_ascii_digit()));
        steady.fold(0, |hash, word| mix(hash, digest(word.as_bytes())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_statement_that_may_hold_a_secret_ends_at_its_first_value() {
        for (sql, shown) in [
            ("INSERT INTO users\n  VALUES ('ann')", "INSERT INTO users VALUES ('ann')"),
            ("ALTER ROLE ann Password 'hunter2'", "ALTER ROLE ann Password …"),
            ("ALTER ROLE ann PASSWORD $x$hunter2$x$", "ALTER ROLE ann PASSWORD …"),
            ("SELECT dblink('postgres://ann:hunter2@db')", "SELECT dblink( …"),
            ("SELECT 1 /* password hunter2 */", "SELECT 1 …"),
            ("UPDATE users SET password = $1", "UPDATE users SET password = $1"),
        ] {
            assert_eq!(Statement::of_sql(sql).text, shown);
        }
    }

    #[test]
    fn a_random_name_is_no_part_of_a_shape() {
        let shape = |sql| Statement::of_sql(sql).shape();
        assert_eq!(shape("CREATE SCHEMA s1f"), shape("CREATE SCHEMA sab77c"));
        assert_ne!(shape("SELECT a FROM t"), shape("SELECT b FROM t"));
    }
}
