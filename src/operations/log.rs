//! How callers tell the task that makes the check what they have done.

use std::{
    mem,
    sync::Mutex,
    task::{Context, Waker},
};

use interleavings_core::{model::Caller, sync::lock};

use super::{
    operation::{Call, Value},
    record::Outcome,
};

pub(super) enum News {
    Began(Caller, Call),
    Ended(Outcome<Box<dyn Value>>),
    /// The caller's call has given `Pending`.
    Awaited,
    /// The caller has made all the calls that it was given.
    Idle,
    /// The caller has let go of the state.
    Gone,
}

/// One piece of news, from the caller with this number.
pub(super) struct Entry {
    pub from: usize,
    pub news: News,
}

#[derive(Default)]
pub(super) struct Log(Mutex<Unread>);

#[derive(Default)]
struct Unread {
    entries: Vec<Entry>,
    reader: Option<Waker>,
}

impl Log {
    pub fn add(&self, from: usize, news: News) {
        // Each wake-up of the reader is one more step in a report.
        let is_awaited = matches!(news, News::Idle | News::Gone);
        let mut unread = lock(&self.0);
        unread.entries.push(Entry { from, news });
        let reader = unread.reader.take_if(|_| is_awaited);
        drop(unread);
        reader.into_iter().for_each(Waker::wake);
    }

    /// Takes what is new, and has the task woken when a caller is next idle or gone.
    pub fn read(&self, cx: &Context<'_>) -> Vec<Entry> {
        let reader = cx.waker().clone();
        mem::replace(&mut *lock(&self.0), Unread { entries: Vec::new(), reader: Some(reader) })
            .entries
    }
}
