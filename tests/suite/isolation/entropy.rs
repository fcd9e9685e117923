//! The feature `seeded-entropy`.

use std::{
    collections::{BTreeSet, HashSet},
    sync::Mutex,
    thread,
};

use interleavings::{Harness, Isolation};

use super::replay_word;
use crate::support::{Child, assert_contains, harness, only_failure};

const LEVELS: &[Isolation] = &[
    Isolation::Thread,
    #[cfg(feature = "process")]
    Isolation::Process,
];

fn hash_order(count: u32) -> Vec<u32> {
    HashSet::<u32>::from_iter(0..count).into_iter().collect()
}

/// The order of a large set, in the run with `seed`.
fn order_in_run(isolation: Isolation, seed: u64) -> String {
    let harness = harness().isolation(isolation).runs(1).seed(seed).diagnose(false);
    let report = harness.explore(async || Err::<(), _>(hash_order(50))).unwrap();
    only_failure(&report).message().to_owned()
}

#[test]
fn hash_order_follows_the_seed_and_is_the_same_at_each_level() {
    let expected = order_in_run(Isolation::Thread, 7);
    for &isolation in LEVELS {
        assert_eq!(order_in_run(isolation, 7), expected);
        assert_ne!(order_in_run(isolation, 8), expected);
    }
}

#[test]
fn every_hash_order_is_explored() {
    let orders = Mutex::new(BTreeSet::new());
    let body = async || _ = orders.lock().unwrap().insert(hash_order(3));
    harness().isolation(Isolation::Thread).runs(200).explore(body).unwrap();
    assert_eq!(orders.into_inner().unwrap().len(), 6);
}

#[test]
fn a_failure_that_depends_on_hash_order_is_reproducible_and_its_schedule_replays() {
    let body = async || assert_ne!(hash_order(3), [2, 0, 1]);
    for &isolation in LEVELS {
        let harness = harness().isolation(isolation).seed(1_000);
        let report = harness.explore(body).unwrap();
        let failure = only_failure(&report);
        assert!(report.passed() > 0);
        assert_eq!(failure.is_reproducible(), Some(true));
        let replay = harness.replay(failure.schedule().unwrap().clone());
        assert_eq!(replay.explore(body).unwrap().failed(), 1);
    }
}

#[test]
fn intlvs_gives_the_same_order_in_another_process() {
    let body = async || {
        let order = hash_order(50);
        assert!(order[0] > 10, "the order is {order:?}");
    };
    let harness = Harness::new().isolation(Isolation::Thread);
    let Some(child) = Child::running(|| drop(harness.test(body))) else { return };
    let text = child.run([("INTLVR", "100")]).text;
    let order = text.lines().find(|line| line.starts_with("the order is")).unwrap();
    assert_contains(child.run([("INTLVS", replay_word(&text))]).text, order);
}

#[test]
fn outside_an_isolated_run_the_system_gives_the_entropy() {
    let on_new_thread = || thread::spawn(|| hash_order(50)).join().unwrap();
    assert_ne!(on_new_thread(), on_new_thread());
    let in_process = || thread::spawn(|| order_in_run(Isolation::InProcess, 7)).join().unwrap();
    assert_ne!(in_process(), in_process());
}

/// As getrandom 0.2 asks for it.
fn word_from_syscall() -> u64 {
    let mut word = 0_u64;
    #[expect(unsafe_code)]
    // SAFETY: the buffer is `word`, which has eight bytes.
    let count = unsafe { libc::syscall(libc::SYS_getrandom, &raw mut word, 8_usize, 0) };
    assert_eq!(count, 8);
    word
}

#[test]
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
fn the_system_call_follows_the_seed_and_leaves_hash_order_alone() {
    let drawn = |isolation, seed| {
        let harness = harness().isolation(isolation).runs(1).seed(seed).diagnose(false);
        let body = async || Err::<(), _>((word_from_syscall(), hash_order(50)));
        only_failure(&harness.explore(body).unwrap()).message().to_owned()
    };
    let word = |message: String| message.split(',').next().unwrap().to_owned();
    for &isolation in LEVELS {
        assert_eq!(drawn(isolation, 7), drawn(Isolation::Thread, 7));
        assert_ne!(word(drawn(isolation, 7)), word(drawn(isolation, 8)));
        let order = order_in_run(isolation, 7);
        assert_contains(drawn(isolation, 7), &order[order.find('[').unwrap()..]);
    }
    assert_ne!(word_from_syscall(), word_from_syscall());
}

#[test]
#[expect(unsafe_code)]
fn other_system_calls_get_all_their_arguments_and_set_errno_only_when_they_fail() {
    let errno = || std::io::Error::last_os_error().raw_os_error();
    let word = 0_u32;
    let wake = |mask: u32| {
        let (operation, unused) = (libc::FUTEX_WAKE_BITSET, 0_usize);
        // SAFETY: this wakes the waiters on `word`, and there are none.
        unsafe { libc::syscall(libc::SYS_futex, &word, operation, 1, unused, unused, mask) }
    };
    assert_eq!((wake(0), errno()), (-1, Some(libc::EINVAL)));
    assert_eq!((wake(1), errno()), (0, Some(libc::EINVAL)));
}

#[test]
fn a_thread_locals_destructor_may_ask_for_random_bytes() {
    static WORDS: Mutex<Vec<u64>> = Mutex::new(Vec::new());
    struct DrawsAtExit;
    impl Drop for DrawsAtExit {
        fn drop(&mut self) {
            let mut word = 0_u64;
            #[expect(unsafe_code)]
            // SAFETY: the buffer is `word`, which has eight bytes.
            let count = unsafe { libc::getrandom((&raw mut word).cast(), 8, 0) };
            WORDS.lock().unwrap().extend((count == 8).then_some(word));
            word_from_syscall();
        }
    }
    thread_local!(static DRAWS: DrawsAtExit = const { DrawsAtExit });
    let body = async || {
        DRAWS.with(|_| ());
        drop((hash_order(1), word_from_syscall()));
    };
    for _ in 0..2 {
        harness().isolation(Isolation::Thread).runs(1).explore(body).unwrap();
    }
    let words = WORDS.lock().unwrap();
    assert_eq!(*words, [words[0]; 2]);
}
