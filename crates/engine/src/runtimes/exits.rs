//! Notes the ways out of the user's `select!`s and timeouts, so that a pass can say which it never took.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use interleavings_core::{
    executor::{Here, Run},
    model::{Exit, Site},
    source::{is_users, lines_of_branches},
    sync::lock,
};
use interleavings_protocol::hooks::Branch;

/// The lines of each `select!` that has come up, or `None` for a call that is not the user's. To
/// find either out takes the source, so it is done once.
static KNOWN: Mutex<BTreeMap<Site, Option<Arc<[u32]>>>> = Mutex::new(BTreeMap::new());

fn users_lines(site: Site, futures: &[&str]) -> Option<Arc<[u32]>> {
    let find = || is_users(site).then(|| lines_of_branches(&site.into(), futures).into());
    lock(&KNOWN).entry(site).or_insert_with(find).clone()
}

pub fn note_timeout(run: &mut Run, site: Site, has_fired: bool) {
    if users_lines(site, &[]).is_some() {
        run.exits().note(Exit::Timeout(site.into()), has_fired);
    }
    if has_fired {
        run.note_calls(Here::Timeout(site));
    }
}

/// Gives the line of the branch.
pub fn note_branch(run: &mut Run, Branch { select, futures, index }: Branch, has_won: bool) -> u32 {
    let Some(lines) = users_lines(select, futures) else { return select.line() };
    let seen = if has_won { 0..lines.len() } else { index..index + 1 };
    for other in seen {
        let exit = Exit::Branch { select: select.into(), line: lines[other] };
        run.exits().note(exit, has_won && other == index);
    }
    lines[index]
}
