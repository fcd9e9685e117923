//! Makes an edit that has no effect into a compile error.
//!
//! An edit can fit text that a feature or a later release leaves out of the build. So each edit that
//! nothing else would miss implements a trait, and the end of this file needs that.

pub(crate) trait Applied {}

macro_rules! applied {
    ($name:ident) => {
        impl crate::__interleavings::Applied for crate::__interleavings::edit::$name {}
    };
}
pub(crate) use applied;

const fn must_have_an_effect<Edit: Applied>() {}

macro_rules! edits {
    ($($name:ident if $condition:meta,)+) => {
        pub(crate) mod edit {
            $(pub(crate) struct $name;)+
        }
        $(#[cfg($condition)] const _: () = must_have_an_effect::<edit::$name>();)+
    };
}

edits! {
    Operation if feature = "rt",
    Spawn if feature = "rt",
    Build if feature = "rt",
    Schedule if feature = "rt",
    BlockOn if feature = "rt",
    HandleBlockOn if feature = "rt",
    Shutdown if feature = "rt",
    BlockingJob if feature = "rt",
    JobFunction if feature = "rt",
    YieldNow if feature = "rt",
    BlockInPlace if feature = "rt-multi-thread",
    FirstBranch if feature = "macros",
    Advance if feature = "test-util",
}
