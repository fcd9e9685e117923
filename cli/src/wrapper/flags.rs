//! The flags that the wrapper adds. They come last, and so override the profile's.

/// Reports name source lines, which they read from backtraces.
pub const KEEP_DEBUG_INFO: &[&str] = &["-Cstrip=none"];
pub const ADD_DEBUG_INFO: &[&str] = &["-Cdebuginfo=limited"];

pub const LIBRARY: &[&str] = &[
    "--cfg=interleavings_command",
    // It needs no crate that `process` does not bring.
    "--cfg=feature=\"seeded-entropy\"",
    // From this level on, a crate has its own copies of generic code, and so none with hooks in it.
    "-Copt-level=2",
    // These two make it quicker to compile, and reports leave its frames out.
    "-Clto=off",
    "-Cdebuginfo=0",
    "-Cdebug-assertions=off",
    "-Coverflow-checks=off",
];
pub const LIBRARY_WITH_PREEMPTION: &[&str] = &["--cfg=interleavings_preempt"];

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

pub const ALL: [&[&str]; 6] =
    [KEEP_DEBUG_INFO, ADD_DEBUG_INFO, LIBRARY, LIBRARY_WITH_PREEMPTION, INSTRUMENT, ATOMICS];
