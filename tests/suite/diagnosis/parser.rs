//! The text of a schedule, against the specification in `docs/formats.md`.

use interleavings::{Harness, Schedule};
use proptest::{collection::vec, option, prelude::*};

use crate::support::{assert_contains, lost_update};

const HASHES: u64 = 31 * 31 * 31;

/// The word for `numbers`, written from the specification.
fn word_of(numbers: &[u64]) -> String {
    let digits: Vec<_> = ('0'..='9').chain('a'..='z').chain('A'..='Z').collect();
    let mix = |hash: u64, number: &u64| {
        let spread = (hash ^ number).wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        spread ^ (spread >> 29)
    };
    let mut word = "s1-".to_owned();
    for mut number in numbers.iter().copied().chain([numbers.iter().fold(0, mix) % HASHES]) {
        while number >= 31 {
            word.push(digits[31 + (number % 31) as usize]);
            number /= 31;
        }
        word.push(digits[number as usize]);
    }
    word
}

fn any_number() -> impl Strategy<Value = u64> {
    prop_oneof![0..4_u64, 0..HASHES, any::<u64>(), Just(u64::MAX)]
}

/// No seed, a seed, or a seed and the terms that the command gives.
fn any_data() -> impl Strategy<Value = Vec<u64>> {
    let terms =
        ([any_number(), any_number()], 0..8_u64, vec(0..HASHES, 3), vec(any_number(), 0..3));
    let with_terms = terms.prop_map(|([seed, build], switches, limits, panics)| {
        [vec![2, seed, build, switches], limits, vec![panics.len() as u64], panics].concat()
    });
    prop_oneof![Just(vec![0]), any_number().prop_map(|seed| vec![1, seed]), with_terms]
}

/// A well-formed word, and its count of forced choices.
fn any_word() -> impl Strategy<Value = (String, usize)> {
    let last_choice = option::of((1..u64::MAX, 0..HASHES));
    let forced = vec((0..1_u64 << 40, any_number()), 0..12);
    let parts = (any_number(), any_data(), last_choice, 0..HASHES, forced);
    parts.prop_map(|(harness, data, last_choice, shape, forced)| {
        let mut numbers = [vec![harness], data].concat();
        numbers.extend(last_choice.map_or(vec![0], |(count, shape)| vec![count, shape]));
        numbers.push(shape);
        numbers.extend(forced.iter().flat_map(|&(gap, answer)| [gap, answer]));
        (word_of(&numbers), forced.len())
    })
}

proptest! {
    #![proptest_config(super::seeded(256))]

    #[test]
    fn a_word_reads_back_as_it_was_written((word, forced) in any_word()) {
        let schedule: Schedule = format!(" {word}\n").parse().unwrap();
        prop_assert_eq!(schedule.to_string(), word);
        prop_assert_eq!(schedule.forced_choices(), forced);
    }

    #[test]
    fn a_word_that_is_cut_or_mistyped_is_refused(
        (word, _) in any_word(),
        at in any::<prop::sample::Index>(),
        typo in "[0-9a-zA-Z]",
    ) {
        let (start, end) = word.split_at(at.index(word.len()));
        let mistyped = format!("{start}{typo}{}", &end[1..]);
        prop_assert!(start.parse::<Schedule>().is_err());
        prop_assert!(mistyped == word || mistyped.parse::<Schedule>().is_err());
    }

    #[test]
    fn any_text_is_refused_or_is_the_one_spelling(text in "(s1-)?[0-9a-zA-Z]{0,30}|s1-.{0,20}|.{0,20}") {
        if let Ok(schedule) = text.parse::<Schedule>() {
            prop_assert_eq!(schedule.to_string(), text.trim());
        }
    }

    #[test]
    fn any_numbers_with_a_good_checksum_are_refused_or_run_to_a_result(
        forced in vec(any_number(), 0..8),
    ) {
        let word = word_of(&[&[0, 0, 0, 0], &forced[..]].concat());
        if let Ok(schedule) = word.parse::<Schedule>() {
            let result = Harness::new().diagnose(false).replay(schedule).explore(lost_update);
            let says_so = result.map_or(true, |report| report.to_string().contains("no longer fits"));
            prop_assert_eq!(says_so, !forced.is_empty());
        }
    }
}

#[test]
fn each_flaw_is_named() {
    let huge = format!("s1-{}", "Z".repeat(10_000_000));
    let past_u64 = format!("s1-{}1", "Z".repeat(20));
    let with_a_leading_zero = word_of(&[1, 0, 0, 0]).replacen("s1-1", "s1-w0", 1);
    for (text, flaw) in [
        ("", "starts with `s1-`"),
        ("12345", "starts with `s1-`"),
        ("s2-0000", "format version 2"),
        ("s1-00;rm", "cannot contain ';'"),
        ("s1-", "cut short"),
        (&past_u64, "cut short or mistyped"),
        (&with_a_leading_zero, "cut short or mistyped"),
        (&huge, "at most 100000 bytes"),
    ] {
        let error = text.parse::<Schedule>().unwrap_err().to_string();
        assert_contains(&error, flaw);
        assert!(error.len() < 200);
    }
}
