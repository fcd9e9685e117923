//! Schedules, and their text form. `docs/formats.md` specifies it.

use std::{fmt, str::FromStr};

use super::{Terms, mix};

const PREFIX: &str = "s1-";
const MAX_LENGTH: usize = 100_000;
const BASE: u64 = 31;
/// The digits of a number, which is written low digit first. Only its last digit is from the first
/// half.
const DIGITS: &[u8; 62] = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
/// Hashes are cut to three digits.
const HASHES: u64 = BASE * BASE * BASE;

/// The choices that make a run depart from the plain order, as one shell-safe word.
///
/// In the plain order, the current lane keeps going while it can, and otherwise the oldest ready
/// event runs. A schedule works in `INTLVS` and in `Harness::replay`.
///
/// ```
/// use interleavings::{Harness, Schedule, choose};
///
/// let body = async || assert_ne!(choose(3), 2);
/// let report = Harness::new().ignore_env().explore(body)?;
/// let word = report.failures()[0].schedule().unwrap().to_string();
///
/// let schedule: Schedule = word.parse()?;
/// assert_eq!(schedule.forced_choices(), 1);
/// assert_eq!(Harness::new().replay(schedule).explore(body)?.failed(), 1);
/// # Ok::<_, Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Schedule(#[doc(hidden)] pub Choices);

impl Schedule {
    /// How many choices depart from the plain order.
    pub fn forced_choices(&self) -> usize {
        self.0.forced.len()
    }
}

/// The text is not a [`Schedule`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(transparent)]
pub struct ParseScheduleError(#[from] Flaw);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
enum Flaw {
    #[error("a schedule is at most {MAX_LENGTH} bytes long, and this has {0}")]
    TooLong(usize),
    #[error("a schedule starts with `{PREFIX}`")]
    NoPrefix,
    #[error("this schedule has format version {0}, and this release of interleavings reads 1")]
    Version(u32),
    #[error("a schedule cannot contain {0:?}")]
    Character(char),
    #[error("the schedule is cut short or mistyped")]
    Damaged,
}

/// One choice of a run, and a hash of how the run came to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Mark {
    /// Counts the choices that had more than one answer.
    pub index: u64,
    /// A short hash of the choices so far, by which a replay tells that it is still on course.
    pub shape: u64,
}

impl Mark {
    pub(crate) fn new(index: u64, history: u64) -> Self {
        Self { index, shape: history % HASHES }
    }
}

/// A choice to which a schedule gives an answer other than the plain one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Forced {
    /// The choice's number, as in [`Mark::index`].
    pub index: u64,
    /// The answer to give.
    pub answer: u64,
}

impl Forced {
    /// How many bits the context of a stop may have.
    pub const CONTEXT_BITS: u32 = 32;

    /// The answer that makes a stop at `context`, once the run has gone past that `passes` times
    /// since its last numbered choice.
    ///
    /// Which places a search considers depends on its earlier runs. So a stop that is not made has
    /// no number among the choices, and one that is made says where it is.
    pub(crate) fn stop_at(context: u64, passes: u32) -> u64 {
        (u64::from(passes) + 1) << Self::CONTEXT_BITS | context
    }

    /// The context of the stop that this makes, if it can be one.
    pub fn stop_context(self) -> Option<u64> {
        (self.answer >> Self::CONTEXT_BITS > 0).then_some(self.answer % (1 << Self::CONTEXT_BITS))
    }
}

/// What a [`Schedule`] holds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Choices {
    /// Which of the test's harnesses the schedule is for in `INTLVS`, from 1. With `None`, it is
    /// for any.
    pub harness: Option<u64>,
    /// The seed of `rng()` and of other seeded data, if the run used any.
    pub data_seed: Option<u64>,
    /// What the run was made under, if the command made it. Such a run has a `data_seed`.
    pub terms: Option<Box<Terms>>,
    /// The forced choices, in order of index.
    pub forced: Vec<Forced>,
    /// The [`Mark::shape`] of the last forced choice.
    pub shape: u64,
    /// The last choice of the recorded run, by which a replay tells whether it has drifted.
    pub last_choice: Option<Mark>,
}

impl Choices {
    /// Whether its word is short enough to be read back.
    pub fn is_printable(&self) -> bool {
        self.to_string().len() <= MAX_LENGTH
    }

    fn numbers(&self) -> Vec<u64> {
        let mut numbers = vec![self.harness.unwrap_or(0)];
        match (self.data_seed, &self.terms) {
            (None, None) => numbers.push(0),
            (Some(seed), None) => numbers.extend([1, seed]),
            (seed, Some(terms)) => {
                numbers.extend([2, seed.unwrap_or(0)].into_iter().chain(terms.numbers()));
            }
        }
        match self.last_choice {
            Some(mark) => numbers.extend([mark.index + 1, mark.shape]),
            None => numbers.push(0),
        }
        numbers.push(self.shape);
        let mut next_index = 0;
        for forced in &self.forced {
            numbers.extend([forced.index - next_index, forced.answer]);
            next_index = forced.index.saturating_add(1);
        }
        numbers
    }

    fn from_numbers(numbers: &[u64]) -> Option<Self> {
        let mut numbers = numbers.iter().copied();
        let harness = Some(numbers.next()?).filter(|&harness| harness != 0);
        let (data_seed, terms) = match numbers.next()? {
            0 => (None, None),
            1 => (Some(numbers.next()?), None),
            2 => (Some(numbers.next()?), Some(Terms::from_numbers(&mut numbers)?.into())),
            _ => return None,
        };
        let last_choice = match numbers.next()?.checked_sub(1) {
            Some(index) => Some(Mark { index, shape: numbers.next()? }),
            None => None,
        };
        let shape = numbers.next()?;
        let mut forced = Vec::new();
        let mut next_index = 0_u64;
        while let Some(gap) = numbers.next() {
            let index = next_index.checked_add(gap)?;
            forced.push(Forced { index, answer: numbers.next()? });
            next_index = index.checked_add(1)?;
        }
        Some(Self { harness, data_seed, terms, forced, shape, last_choice })
    }
}

fn checksum(numbers: &[u64]) -> u64 {
    numbers.iter().copied().fold(0, mix) % HASHES
}

fn read_numbers(text: &str) -> Result<Vec<u64>, Flaw> {
    let digit = |character| {
        let found = DIGITS.iter().position(|&digit| char::from(digit) == character);
        found.map(|digit| digit as u64).ok_or(Flaw::Character(character))
    };
    let digits = text.chars().map(digit).collect::<Result<Vec<_>, _>>()?;
    let number = |digits: &[u64]| {
        digits.last().filter(|&&last| last < BASE)?;
        let shift_in = |high: u64, digit: &u64| high.checked_mul(BASE)?.checked_add(digit % BASE);
        digits.iter().rev().try_fold(0, shift_in)
    };
    let numbers = digits.split_inclusive(|&digit| digit < BASE).map(number);
    numbers.collect::<Option<_>>().ok_or(Flaw::Damaged)
}

fn parse(text: &str) -> Result<Choices, Flaw> {
    if text.len() > MAX_LENGTH {
        return Err(Flaw::TooLong(text.len()));
    }
    let Some(digits) = text.strip_prefix(PREFIX) else {
        let version = text.strip_prefix('s').and_then(|rest| rest.split_once('-')?.0.parse().ok());
        return Err(version.filter(|&version| version != 1).map_or(Flaw::NoPrefix, Flaw::Version));
    };
    match read_numbers(digits)?.split_last() {
        Some((&sum, numbers)) if sum == checksum(numbers) => {
            // Leading zeros would give one schedule many spellings.
            let choices = Choices::from_numbers(numbers);
            choices.filter(|choices| choices.to_string() == text).ok_or(Flaw::Damaged)
        }
        _ => Err(Flaw::Damaged),
    }
}

impl FromStr for Schedule {
    type Err = ParseScheduleError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Ok(Self(parse(text.trim())?))
    }
}

impl fmt::Display for Choices {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut numbers = self.numbers();
        numbers.push(checksum(&numbers));
        let mut word = PREFIX.to_owned();
        for mut number in numbers {
            while number >= BASE {
                word.push(DIGITS[(BASE + number % BASE) as usize].into());
                number /= BASE;
            }
            word.push(DIGITS[number as usize].into());
        }
        f.pad(&word)
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Schedule({self})")
    }
}
