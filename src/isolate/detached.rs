//! A thread for each run, which is left behind if the run blocks it for good.

#![expect(unsafe_code)]

use std::{
    io, mem,
    panic::resume_unwind,
    sync::{Arc, mpsc},
};

use super::{
    spec::RunSpec,
    thread::{Outlets, run_on_unused_thread, thread_builder},
};
use crate::executor::{Heartbeat, RunRequest, RunResult};

pub(super) fn run(
    spec: RunSpec<'_>,
    heartbeat: &Arc<Heartbeat>,
    request: RunRequest,
) -> io::Result<RunResult> {
    // SAFETY: we return only once the thread has ended, or has abandoned its run. After that it
    // never runs again, so it does not use what the spec borrows.
    let spec = unsafe { mem::transmute::<RunSpec<'_>, RunSpec<'static>>(spec) };
    let ((sender, abandoned), heartbeat) = (mpsc::channel(), Arc::clone(heartbeat));
    let thread = thread_builder(spec.thread_name).spawn(move || {
        let deliver = Arc::new(move |result| drop(sender.send(result)));
        let outlets = Outlets { sink: None, deliver: Some(deliver) };
        run_on_unused_thread(spec, &heartbeat, &request, outlets)
    })?;
    // The sender is dropped with the thread's other thread-locals.
    Ok(abandoned
        .recv()
        .unwrap_or_else(|_| thread.join().unwrap_or_else(|panic| resume_unwind(panic))))
}
