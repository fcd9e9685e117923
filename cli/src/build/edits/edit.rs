//! One edit to one file, as data.

use anyhow::{Context, Result, ensure};

#[derive(Hash)]
pub struct Edit {
    /// Under the crate's `src/`.
    pub file: &'static str,
    pub change: Change,
}

#[derive(Hash)]
pub enum Change {
    /// Makes the first replacement that fits. There is one for each form that the code has had.
    Replace(&'static [Replacement]),
    /// Replaces text that occurs at least once.
    ReplaceAll {
        old: &'static str,
        new: &'static str,
    },
    Append(&'static str),
    Create(&'static str),
}

/// `new` should have as many lines as `old`, so that the file's other lines keep their numbers.
#[derive(Hash)]
pub struct Replacement {
    pub old: &'static str,
    pub new: &'static str,
    /// It fits only if `old` occurs exactly this many times.
    pub count: usize,
}

impl Change {
    /// `text` is `None` if there is no such file.
    pub fn apply(&self, text: Option<&str>) -> Result<String> {
        // Git may have checked the crate out with Windows' line endings.
        let existing = || text.map(|text| text.replace("\r\n", "\n")).context("it is missing");
        match self {
            Self::Replace(forms) => {
                let text = existing()?;
                let form = forms.iter().find(|form| text.matches(form.old).count() == form.count);
                let form = form.with_context(|| {
                    let forms =
                        forms.iter().map(|form| format!("{} of {:?}", form.count, form.old));
                    format!("expected {}", Vec::from_iter(forms).join(", or "))
                })?;
                Ok(text.replace(form.old, form.new))
            }
            Self::ReplaceAll { old, new } => {
                let text = existing()?;
                ensure!(text.contains(old), "expected {old:?}");
                Ok(text.replace(old, new))
            }
            Self::Append(more) => Ok(format!("{}\n{more}\n", existing()?)),
            Self::Create(content) => {
                ensure!(text.is_none(), "it exists already");
                Ok((*content).to_owned())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CHANGE: Change = Change::Replace(&[
        Replacement { old: "a\nb", new: "x\ny", count: 2 },
        Replacement { old: "c", new: "z", count: 1 },
    ]);

    #[test]
    fn the_first_form_with_the_right_count_is_replaced() {
        assert_eq!(CHANGE.apply(Some("a\r\nb a\nb c")).unwrap(), "x\ny x\ny c");
        assert_eq!(CHANGE.apply(Some("a\nb c")).unwrap(), "a\nb z");
    }

    #[test]
    fn an_edit_that_does_not_fit_is_an_error() {
        assert!(CHANGE.apply(Some("c c")).is_err());
        assert!(Change::Append("a").apply(None).is_err());
        assert!(Change::Create("a").apply(Some("b")).is_err());
    }
}
