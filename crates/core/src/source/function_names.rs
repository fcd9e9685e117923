//! Finds the function that a line is in, from its source.
//!
//! Symbols would not do: with `debug = "line-tables-only"`, every async function is `{async_fn#0}`.

use std::{fs, path::Path};

/// Names the function at a line by the file's stem and what encloses it, as in
/// `ledger::tests::Ledger::credit`.
pub fn function_at(file: &Path, line: u32) -> Option<String> {
    let path = enclosing_items(&fs::read_to_string(file).ok()?, line as usize)?;
    Some(format!("{}::{path}", file.file_stem()?.display()))
}

/// Finds the items around `line` by their indentation. Gives `None` if no function encloses the
/// line.
fn enclosing_items(source: &str, line: usize) -> Option<String> {
    let above: Vec<_> = source.lines().take(line).collect();
    let (mut items, mut depth) = (Vec::new(), usize::MAX);
    for text in above.into_iter().rev() {
        let code = text.trim_start();
        let goes_on = code.is_empty() || code.starts_with([')', '{', '>', '/']) || code == "where";
        let indent = text.len() - code.len();
        if indent < depth && !goes_on {
            depth = indent;
            items.extend(if items.is_empty() { name_after("fn", code) } else { owner(code) });
        }
    }
    items.reverse();
    (!items.is_empty()).then(|| items.join("::"))
}

fn owner(code: &str) -> Option<&str> {
    let Some(mut rest) = code.strip_prefix("impl") else {
        return name_after("mod", code).or_else(|| name_after("trait", code));
    };
    if let Some((_, implementor)) = rest.rsplit_once(" for ") {
        rest = implementor;
    } else if rest.starts_with('<') {
        rest = rest.split_once("> ")?.1;
    }
    rest.trim_start().split(['<', ' ', '{']).next()?.rsplit("::").next()
}

/// The name that `code` declares with `keyword`, after any modifiers such as `pub async`.
fn name_after<'a>(keyword: &str, code: &'a str) -> Option<&'a str> {
    let is_modifier = |word: &&str| {
        word.starts_with("pub")
            || word.starts_with("#[")
            || ["async", "const", "unsafe"].contains(word)
    };
    let mut words = code.split_whitespace().skip_while(is_modifier);
    words.next().filter(|&word| word == keyword)?;
    words.next()?.split(['(', '<', ':', '{']).next()
}

#[cfg(test)]
mod tests {
    const SOURCE: &str = "\
mod tests {
    fn earlier() {}
    impl<S: Store> app::Store for Cache<S> {
        pub async fn get<K>(
            key: K,
        ) -> u8
        where
            K: Eq,
        {
            fn helper() {}
            loop {
                fetch().await;
            }
        }
    }
}
impl<S: Into<u8>> Ledger<S> {
    fn one_line() { go().await }
}
static NONE: u8 = 0;";

    #[test]
    fn a_line_is_known_by_what_encloses_it() {
        let at = |line| super::enclosing_items(SOURCE, line);
        assert_eq!(at(12).unwrap(), "tests::Cache::get");
        assert_eq!(at(18).unwrap(), "Ledger::one_line");
        assert_eq!(at(20), None);
    }
}
