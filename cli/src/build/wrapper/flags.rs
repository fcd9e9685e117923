//! The flags that the wrapper adds. They come last, and so override the profile's.

/// Reports name source lines, which they read from backtraces.
pub const KEEP_DEBUG_INFO: &[&str] = &["-Cstrip=none"];
pub const ADD_DEBUG_INFO: &[&str] = &["-Cdebuginfo=limited"];

pub const LIBRARY: &[&str] = &[
    "--cfg=interleavings_command",
    // It needs no crate that `process` does not bring.
    "--cfg=feature=\"seeded-entropy\"",
];
pub const LIBRARY_WITH_PREEMPTION: &[&str] = &["--cfg=interleavings_preempt"];

/// The crates in which the library spends its time. One makes its random numbers, and the others
/// read debug info, which each run's process that takes a backtrace does anew.
pub const BUSY_CRATES: [&str; 4] = ["rand_chacha", "adler2", "backtrace", "miniz_oxide"];
/// For those and for the library. From this level on, a crate has its own copies of generic code,
/// and so the library has none with hooks in it. It compiles sooner with no debug info.
pub const OPTIMISE: &[&str] =
    &["-Copt-level=2", "-Cdebuginfo=0", "-Cdebug-assertions=off", "-Coverflow-checks=off"];

/// For a tokio that would not be optimised, since a run spends much of its time there.
pub const OPTIMISE_TOKIO: &[&str] = &["-Copt-level=1"];
/// Rustc turns them off when it optimises, and tokio boxes fewer futures without them.
pub const KEEP_ASSERTIONS: &[&str] = &["-Cdebug-assertions=on"];

/// Turns each atomic operation, and nothing else, into a call.
pub const INSTRUMENT: &[&str] = &[
    "-Cpasses=tsan",
    "-Cllvm-args=-tsan-instrument-func-entry-exit=0",
    "-Cllvm-args=-tsan-instrument-memintrinsics=0",
];

/// For the object that defines those calls. Backtraces pass through it.
pub const ATOMICS: &[&str] = &[
    "--crate-name=interleavings_atomics",
    "--crate-type=lib",
    "--edition=2024",
    "--emit=obj",
    "-Copt-level=3",
    "-Ccodegen-units=1",
    "-Cpanic=abort",
    "-Cforce-unwind-tables=yes",
];

pub const ALL: [&[&str]; 10] = [
    KEEP_DEBUG_INFO,
    ADD_DEBUG_INFO,
    LIBRARY,
    LIBRARY_WITH_PREEMPTION,
    &BUSY_CRATES,
    OPTIMISE,
    OPTIMISE_TOKIO,
    KEEP_ASSERTIONS,
    INSTRUMENT,
    ATOMICS,
];
