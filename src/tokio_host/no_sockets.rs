//! Takes the place of `sockets` where a run cannot see its sockets, and so has no I/O driver.

pub(super) const ARE_SUPPORTED: bool = false;

pub(super) fn begin_run() {}

pub(super) fn end_run() -> bool {
    false
}

pub(super) fn are_open() -> bool {
    false
}

pub(super) fn flush() {}
