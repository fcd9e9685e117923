//! Callbacks that are called at once or later, in any order.

use std::{
    collections::VecDeque,
    panic::Location,
    sync::{Arc, Mutex},
};

use interleavings_core::{model::Site, sync::lock};
use interleavings_protocol::hooks::NoteCall;

use super::reach::{self, defer_or_call, in_run, with_run};

/// Calls `f` at a later step, in any order among the other ready work.
///
/// It is always called, even if the body returns first. Use it to delay a callback of any shape:
///
/// ```
/// use interleavings::{defer, test};
///
/// fn on_line(number: usize, text: &str) {}
///
/// test(100, 0, async || {
///     let wrapped = |number: usize, text: &str| {
///         let text = text.to_owned();
///         defer(move || on_line(number, &text));
///     };
///     wrapped(1, "first");
///     wrapped(2, "second");
/// });
/// ```
///
/// # Panics
///
/// Where [`spawn`](crate::spawn) does.
#[track_caller]
pub fn defer(f: impl FnOnce() + 'static) {
    reach::defer(f, Location::caller());
}

/// Wraps a callback so that it is sometimes called at once, and otherwise later.
///
/// Outside a run, it is called at once.
///
/// ```
/// use interleavings::{async_callback, must_call, test};
///
/// fn read(on_data: impl FnOnce(&'static str)) {
///     on_data("contents");
/// }
///
/// test(100, 0, async || {
///     read(async_callback(must_call(|data| assert_eq!(data, "contents"))));
/// });
/// ```
#[track_caller]
pub fn async_callback<A: 'static>(f: impl FnOnce(A) + 'static) -> impl FnOnce(A) {
    let site = Location::caller();
    let registration = Registration::new(site);
    move |argument| {
        registration.note_invoked();
        if calls_at_once(site) {
            f(argument);
        } else {
            defer_or_call(move || f(argument), site);
        }
    }
}

/// Like [`async_callback`], for a callback that is called many times.
///
/// The calls arrive in the order in which they were made. One that is made from inside the
/// callback itself is always deferred.
///
/// ```
/// use interleavings::{async_callback_mut, test};
///
/// test(100, 0, async || {
///     let mut expected = 0..;
///     let on_item = async_callback_mut(move |item| assert_eq!(Some(item), expected.next()));
///     (0..3).for_each(on_item);
/// });
/// ```
#[track_caller]
pub fn async_callback_mut<A: 'static>(f: impl FnMut(A) + 'static) -> impl Fn(A) + Clone {
    let site = Location::caller();
    let registration = Arc::new(Registration::new(site));
    let shared = Arc::new(Repeatable { f: Mutex::new(f), waiting: Mutex::new(None), site });
    move |argument| {
        registration.note_invoked();
        shared.call(argument);
    }
}

/// Has the run list a callback as never invoked, until it is. Outside a run, this is empty.
struct Registration(Option<NoteCall>);

impl Registration {
    fn new(site: Site) -> Self {
        Self(with_run(|run| run.add_callback(site)))
    }

    fn note_invoked(&self) {
        self.0.iter().for_each(|note_call| note_call());
    }
}

fn calls_at_once(site: Site) -> bool {
    with_run(|run| run.picks_call_at_once(site)).unwrap_or(true)
}

struct Repeatable<F, A> {
    f: Mutex<F>,
    /// The calls that wait. This is `Some` while a delivery is deferred or under way, which will
    /// see to them.
    waiting: Mutex<Option<VecDeque<A>>>,
    site: Site,
}

impl<F: FnMut(A) + 'static, A: 'static> Repeatable<F, A> {
    fn call(self: &Arc<Self>, argument: A) {
        match &mut *lock(&self.waiting) {
            Some(waiting) => return waiting.push_back(argument),
            idle => *idle = Some([argument].into()),
        }
        let delivery = Delivery(Some(Arc::clone(self)));
        if calls_at_once(self.site) { delivery.make() } else { delivery.defer(self.site) }
    }
}

/// The duty to deliver the waiting calls. If a panic or a failed run drops the duty, the calls are
/// dropped too, and the callback can be used again.
struct Delivery<F, A>(Option<Arc<Repeatable<F, A>>>);

impl<F: FnMut(A) + 'static, A: 'static> Delivery<F, A> {
    fn defer(self, site: Site) {
        defer_or_call(move || self.make(), site);
    }

    /// Delivers one call, and defers the next. Outside a run, delivers them all.
    fn make(mut self) {
        let Some(shared) = self.0.clone() else { return };
        loop {
            let next = lock(&shared.waiting).as_mut().and_then(VecDeque::pop_front);
            next.into_iter().for_each(&mut *lock(&shared.f));
            if lock(&shared.waiting).take_if(|waiting| waiting.is_empty()).is_some() {
                self.0 = None;
                return;
            }
            if in_run() {
                return self.defer(shared.site);
            }
        }
    }
}

impl<F, A> Drop for Delivery<F, A> {
    fn drop(&mut self) {
        drop(self.0.as_ref().and_then(|shared| lock(&shared.waiting).take()));
    }
}
