//! How the user lists operations.

use std::{
    fmt::{self, Debug},
    panic::Location,
    sync::Arc,
    task::Poll,
    time::Duration,
};

use interleavings_core::model::excerpt;

use super::{
    check::Check,
    execution::Setup,
    model::Model,
    operation::{Cancellation, Operation, in_parentheses},
    patience::Patience,
    scenario::{MOST_ORDERS, Size},
    subject::{Implementation, Listed, Subject},
};

const MOST_ARGUMENTS: usize = 10_000;
const LONGEST_NAME: usize = 60;

/// Finds races and cancellation bugs in a type, from a list of its operations.
///
/// You write no scenario and no assertion. Each run chooses a scenario: some calls first, a few
/// callers at once, and some calls after. It passes if the same code, called one call at a time on a
/// new state, gives the same results in some order that respects which calls ended before others
/// began. That is, the type must be *linearizable*.
///
/// ```test_harness,should_panic
/// use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
/// use interleavings::{Operations, test, yield_now};
///
/// async fn withdraw(balance: &AtomicU32, amount: u32) -> bool {
///     let Some(left) = balance.load(SeqCst).checked_sub(amount) else { return false };
///     yield_now().await;
///     balance.store(left, SeqCst);
///     true
/// }
///
/// #[test]
/// fn the_account_is_atomic() {
///     test(100, 0, async || {
///         Operations::new(async || AtomicU32::new(5))
///             .op("withdraw", 1..=3, async |balance, amount| withdraw(balance, amount).await)
///             .op("balance", [()], async |balance, ()| balance.load(SeqCst))
///             .check()
///             .await;
///     });
/// }
/// ```
///
/// It works in any async test:
///
/// | Where | What is tried |
/// |---|---|
/// | Under `cargo interleavings test` | One scenario in each run. Each caller has a thread, and can be stopped between awaits. |
/// | In a [`Harness`](crate::Harness) | One scenario in each run. Callers take turns at awaits, and must not block. |
/// | In an ordinary test | Up to 300 scenarios, in whatever order comes |
///
/// In a run the scenario is made of recorded choices, so it replays, and it shrinks to the fewest
/// calls and callers.
///
/// An operation may wait, as `pop` does on an empty queue. A call that never returns is a failure
/// only if it would return when it is made after all the others, in every order.
///
/// The results must be the same in two equal sequential runs. So leave out random ids and times, and
/// give each new state its own files and tables. Otherwise the check fails with an error that says so.
///
/// A list that is never checked gets a warning:
///
/// ```compile_fail
/// #![deny(unused_must_use)]
/// interleavings::Operations::new(async || 0).op("get", [()], async |number, ()| *number);
/// ```
#[must_use = "nothing is checked until you call `.check().await`"]
pub struct Operations<'a, S, M = ()> {
    operations: Vec<Operation>,
    code: Implementation<'a, S>,
    model: M,
    size: Size,
    patience: Option<Duration>,
}

impl<'a, S: Send + Sync + 'static> Operations<'a, S> {
    /// Starts a list. `new_state` makes what the operations work on, and is called several times for
    /// each scenario.
    pub fn new(new_state: impl AsyncFn() -> S + 'a) -> Self {
        Self::of(new_state, ())
    }

    /// Adds an operation, whose calls each take one of `arguments`.
    ///
    /// Give `[()]` for no argument, and tuples for several. Keep to a few values, so that calls meet
    /// on the same key. Callers may have threads of their own, so `call` needs `move` if it captures
    /// anything. Its future need not be `Send`.
    ///
    /// # Panics
    ///
    /// If there are no arguments, or more than 10,000.
    #[track_caller]
    pub fn op<A, R>(
        mut self,
        name: &str,
        arguments: impl IntoIterator<Item = A>,
        call: impl AsyncFn(&S, A) -> R + Send + Sync + 'static,
    ) -> Self
    where
        A: Clone + Debug + Send + Sync + 'static,
        R: PartialEq + Debug + Send + 'static,
    {
        let arguments = self.list(name, arguments);
        self.code.methods.push(Arc::new(Listed { arguments, function: call }));
        self
    }

    /// Makes the check, when it is awaited.
    ///
    /// # Panics
    ///
    /// If a scenario fails, with a table of its calls. Also if there are no operations, or the
    /// scenarios would be too large: see [`callers`](Self::callers).
    #[track_caller]
    pub fn check(self) -> Check<'a> {
        self.check_by(|()| None)
    }
}

impl<'a, S: Send + Sync + 'static, M: Send + 'static> Operations<'a, S, Model<'a, M>> {
    /// Starts a list whose judge is a second, simpler implementation, which `new_model` makes.
    ///
    /// That also finds the bugs that a single caller has. Each operation then takes a fourth
    /// argument, which does the same to the model.
    ///
    /// ```
    /// use std::{collections::VecDeque, task::Poll};
    /// use interleavings::{Operations, test};
    ///
    /// test(100, 0, async || {
    ///     Operations::with_model(async || async_channel::unbounded(), VecDeque::new)
    ///         .op(
    ///             "push",
    ///             1..=2,
    ///             async |(sender, _), item| sender.send(item).await.unwrap(),
    ///             |model, item| model.push_back(item),
    ///         )
    ///         .op(
    ///             "pop",
    ///             [()],
    ///             async |(_, receiver), ()| receiver.recv().await.unwrap(),
    ///             |model, ()| model.pop_front().map_or(Poll::Pending, Poll::Ready),
    ///         )
    ///         .check()
    ///         .await;
    /// });
    /// ```
    pub fn with_model(new_state: impl AsyncFn() -> S + 'a, new_model: impl Fn() -> M + 'a) -> Self {
        Self::of(new_state, Model::new(new_model))
    }

    /// Adds an operation, as without a model, and what it does to the model.
    ///
    /// `on_model` gives the result that `call` should. If the operation can wait, it gives a
    /// [`Poll`] of that, with `Pending` for as long as the call should wait.
    ///
    /// # Panics
    ///
    /// If there are no arguments, or more than 10,000.
    #[track_caller]
    pub fn op<A, R, P>(
        mut self,
        name: &str,
        arguments: impl IntoIterator<Item = A>,
        call: impl AsyncFn(&S, A) -> R + Send + Sync + 'static,
        on_model: impl Fn(&mut M, A) -> P + Send + Sync + 'static,
    ) -> Self
    where
        A: Clone + Debug + Send + Sync + 'static,
        R: PartialEq + Debug + Send + 'static,
        P: Into<Poll<R>>,
    {
        let arguments = self.list(name, arguments);
        self.model.add(arguments.clone(), move |model, argument| on_model(model, argument).into());
        self.code.methods.push(Arc::new(Listed { arguments, function: call }));
        self
    }

    /// Makes the check, when it is awaited.
    ///
    /// # Panics
    ///
    /// As it does without a model.
    #[track_caller]
    pub fn check(self) -> Check<'a> {
        self.check_by(|model| Some(Box::new(model.0)))
    }
}

impl<'a, S: Send + Sync + 'static, M> Operations<'a, S, M> {
    /// Lets calls of the last operation be dropped at any of their awaits, as by a timeout.
    ///
    /// A dropped call must take effect wholly, perhaps later, or not at all, and must leave no other
    /// call stuck.
    ///
    /// # Panics
    ///
    /// If no operation has been listed yet.
    #[track_caller]
    pub fn cancellable(self) -> Self {
        self.cancelling("cancellable", true)
    }

    /// As [`cancellable`](Self::cancellable), but a dropped call must have no effect, as one that loses
    /// a `select!` should.
    ///
    /// ```
    /// use interleavings::{Operations, test};
    ///
    /// test(100, 0, async || {
    ///     Operations::new(async || async_channel::bounded(1))
    ///         .op("send", 1..=2, async |(sender, _), item| sender.send(item).await)
    ///         .op("recv", [()], async |(_, receiver), ()| receiver.recv().await)
    ///         .cancel_safe()
    ///         .check()
    ///         .await;
    /// });
    /// ```
    ///
    /// # Panics
    ///
    /// If no operation has been listed yet.
    #[track_caller]
    pub fn cancel_safe(self) -> Self {
        self.cancelling("cancel_safe", false)
    }

    /// The most callers that call at once. The default is 3.
    ///
    /// Their calls may have at most 2,520 orders, or [`check`](Operations::check) refuses. So the
    /// largest scenarios are these:
    ///
    /// | Callers | 1 | 2 | 3 | 4 | 6 |
    /// |---|---|---|---|---|---|
    /// | Calls of each | 32 | 6 | 3 | 2 | 1 |
    ///
    /// # Panics
    ///
    /// If `count` is 0.
    #[track_caller]
    pub fn callers(mut self, count: usize) -> Self {
        assert!(count > 0, "`Operations::callers(0)` would leave nobody to make a call");
        self.size.callers = count;
        self
    }

    /// The most calls that each caller makes, and the most that come before theirs. The default is 2.
    /// [`callers`](Self::callers) gives the limit.
    ///
    /// # Panics
    ///
    /// If `count` is 0.
    #[track_caller]
    pub fn calls(mut self, count: usize) -> Self {
        assert!(count > 0, "`Operations::calls(0)` would leave nothing to check");
        self.size.calls = count;
        self
    }

    /// How long it may be until the next call returns, before the calls count as waiting.
    ///
    /// In a run the default is an hour of virtual time, or 5,000 steps if a timer ticks or a task spins
    /// meanwhile. In an ordinary test it is two seconds, and less once the operation has been seen to
    /// wait. Set it for operations that take longer than that.
    ///
    /// # Panics
    ///
    /// If `time` is zero.
    #[track_caller]
    pub fn patience(mut self, time: Duration) -> Self {
        assert!(
            !time.is_zero(),
            "with `Operations::patience` at zero, every call would seem to wait"
        );
        self.patience = Some(time);
        self
    }

    fn of(new_state: impl AsyncFn() -> S + 'a, model: M) -> Self {
        let code = Implementation::new(new_state);
        Self { operations: Vec::new(), code, model, size: Size::USUAL, patience: None }
    }

    #[track_caller]
    fn list<A: Debug>(&mut self, name: &str, arguments: impl IntoIterator<Item = A>) -> Vec<A> {
        let name = excerpt(name, LONGEST_NAME);
        let arguments = Vec::from_iter(arguments.into_iter().take(MOST_ARGUMENTS + 1));
        assert!(
            !arguments.is_empty(),
            "the operation `{name}` has no arguments to pick from: give it `[()]` if it needs none"
        );
        assert!(
            arguments.len() <= MOST_ARGUMENTS,
            "the operation `{name}` has more than {MOST_ARGUMENTS} arguments: give it a few, so that calls meet on the same one"
        );
        let texts = arguments.iter().map(|argument| in_parentheses(argument)).collect();
        let site = Location::caller();
        self.operations.push(Operation { name, site, arguments: texts, cancellation: None });
        arguments
    }

    #[track_caller]
    fn cancelling(mut self, method: &str, may_take_effect: bool) -> Self {
        let Some(operation) = self.operations.last_mut() else {
            panic!("`Operations::{method}` must come after the `op` that it is about")
        };
        operation.cancellation = Some(Cancellation { site: Location::caller(), may_take_effect });
        self
    }

    #[track_caller]
    fn check_by(self, judge: impl FnOnce(M) -> Option<Box<dyn Subject + 'a>>) -> Check<'a> {
        let Self { operations, code, model, size, patience } = self;
        assert!(!operations.is_empty(), "an `Operations` needs at least one `op` to check");
        assert!(
            size.is_allowed(),
            "`Operations` cannot check {} callers with {} calls each, since it allows {MOST_ORDERS} orders \
             and {} calls at most: the largest scenarios have 2 callers with 6 calls, 3 with 3, 4 with 2, or \
             6 with 1",
            size.callers,
            size.calls,
            Size::MOST_CALLS,
        );
        let site = Location::caller();
        let setup =
            Setup { site, operations: operations.into(), patience: Patience::new(site, patience) };
        Check::new(setup, size, Box::new(code), judge(model))
    }
}

impl<S, M> Debug for Operations<'_, S, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = Vec::from_iter(self.operations.iter().map(|operation| &operation.name));
        f.debug_struct("Operations").field("operations", &names).finish_non_exhaustive()
    }
}
