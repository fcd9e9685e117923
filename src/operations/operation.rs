//! What is known of an operation and of its results, whatever their types.

use std::{any::Any, fmt::Debug, rc::Rc};

use interleavings_core::model::{Site, excerpt};

const LONGEST_TEXT: usize = 120;

/// One of the operations that the user has listed.
#[derive(Clone)]
pub(super) struct Operation {
    pub name: String,
    /// The line that lists it.
    pub site: Site,
    /// Each of its arguments, as a report shows it.
    pub arguments: Vec<String>,
    /// What a dropped call may do, if its calls may be dropped.
    pub cancellation: Option<Cancellation>,
}

#[derive(Clone, Copy)]
pub(super) struct Cancellation {
    /// The line that allows it.
    pub site: Site,
    /// Whether a dropped call may still take effect, wholly.
    pub may_take_effect: bool,
}

/// An operation and one of its arguments, by their indices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Call {
    pub operation: usize,
    pub argument: usize,
}

impl Call {
    /// The call as it would be written, such as `push(1)`.
    pub fn text(self, operations: &[Operation]) -> String {
        let Operation { name, arguments, .. } = &operations[self.operation];
        format!("{name}{}", arguments[self.argument])
    }
}

/// The result of a call.
pub(super) trait Value: Any + Debug + Send {
    fn equals(&self, other: &dyn Value) -> bool;
}

impl<T: PartialEq + Debug + Send + 'static> Value for T {
    fn equals(&self, other: &dyn Value) -> bool {
        (other as &dyn Any).downcast_ref() == Some(self)
    }
}

/// A result that has come back from its caller's thread.
pub(super) type SharedValue = Rc<dyn Value>;

/// `value` on one short line.
pub(super) fn shown(value: &dyn Debug) -> String {
    excerpt(&format!("{value:?}"), LONGEST_TEXT)
}

/// `argument` in the parentheses of a call. A tuple brings its own.
pub(super) fn in_parentheses(argument: &dyn Debug) -> String {
    let text = shown(argument);
    if text.starts_with('(') && text.ends_with(')') { text } else { format!("({text})") }
}
