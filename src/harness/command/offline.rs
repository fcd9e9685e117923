//! Under `--sandbox`, takes the whole test process off the network.
//!
//! Each explored run has a sandbox of its own. This is for the tests that run the ordinary way.

#![expect(unsafe_code)]

use std::{env, process};

use crate::{
    harness::{command_env::CommandOptions, stderr::tell_user},
    isolate::leave_the_network,
};

/// Lets the programs that a test starts share its network.
const IS_OFFLINE: &str = "INTLV_INTERNAL_OFFLINE";

// A process can leave only while it has one thread, and so before `main`.
#[used]
// SAFETY: the loader calls each function in this section, and this one needs nothing from `main`.
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = go_offline;

extern "C" fn go_offline() {
    let is_wanted = CommandOptions::current().is_some_and(|options| options.sandbox);
    if is_wanted && env::var_os(IS_OFFLINE).is_none() {
        if let Err(reason) = leave_the_network() {
            tell_user(&format!("cannot use --sandbox: {reason}"));
            process::exit(1);
        }
        // SAFETY: the system has just confirmed that there is no other thread.
        unsafe { env::set_var(IS_OFFLINE, "1") };
    }
}
