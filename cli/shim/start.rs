//! Starts the engine before `main`. The command links this into every program that it builds.
//!
//! The engine has a std of its own, so only code like this can reach the program's panic hook.

#![allow(dead_code, unused_imports)]

// The command copies this module in from the protocol crate.
#[rustfmt::skip]
mod hooks;

use std::{panic, sync::atomic::AtomicPtr};

unsafe extern "C" {
    safe static __interleavings_atomic_hook: AtomicPtr<()>;
    safe fn __interleavings_start(atomic_hook: &'static AtomicPtr<()>);
}

#[used]
// SAFETY: the loader calls each function in this section, and this one needs nothing from `main`.
#[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
static BEFORE_MAIN: extern "C" fn() = start;

extern "C" fn start() {
    let print = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        let text = info.payload().downcast_ref::<String>().map(String::as_str);
        let message = text.or_else(|| info.payload().downcast_ref::<&str>().copied());
        let (file, line) = info.location().map_or(("", 0), |at| (at.file(), at.line()));
        let is_shown = hooks::engine()
            .is_none_or(|engine| engine.panics(hooks::Panic { message, file, line }));
        // Nothing outlives an abort but what was printed. Stable Rust gives `can_unwind` only so.
        if is_shown || cfg!(panic = "abort") || format!("{info:?}").contains("can_unwind: false") {
            print(info);
        }
    }));
    __interleavings_start(&__interleavings_atomic_hook);
}
