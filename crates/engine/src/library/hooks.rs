//! The library's part of the table.

use std::{env, path::Path, sync::LazyLock};

use interleavings_core::{
    executor::{resting_outer_run, with_run},
    model::{Call, Site},
    process::{Message, Sighting},
};
use interleavings_protocol::{
    Options,
    hooks::{
        BlockOn, EngineGate, Foreign, Launched, Library, Overrides, RunAccess, Sink, Spawn,
        SyscallFn, TaskPoll, Usage,
    },
};

use super::{block_on, gate::WrapperGate, harness::LaunchedRun, tasks};
use crate::{
    command,
    threads::{Mode, intercept, with_world},
};

/// Answers the library. Under [`Library::apart`] a thread is in the engine's own mode, so that
/// `intercept` takes it to be in no run.
pub struct LibraryHooks {
    /// The engine's stand-in for `syscall`, where it has one. The library may ask for it before the
    /// engine has been started.
    pub syscall: Option<SyscallFn>,
}

impl Library for LibraryHooks {
    fn is_in_run(&self) -> bool {
        intercept(|_| ()).is_some()
    }

    fn saw(&self, usage: Usage) {
        Mode::Engine.during(|| {
            command::saw(match usage {
                Usage::PassedThrough => Sighting::Overlap,
                Usage::NeedsRun => Sighting::NeedsRun,
                Usage::Harness => Sighting::Harness,
            });
        });
    }

    fn with_run(&self, work: &mut dyn FnMut(&mut dyn RunAccess)) {
        intercept(|_| {
            with_world(|run, world| {
                work(run);
                // The run may have gone off the record, or come back.
                world.watch.keep(run);
            })
        });
    }

    fn gate(&self) -> Option<Foreign<dyn EngineGate>> {
        intercept(|_| Foreign::<dyn EngineGate>::new(Box::<WrapperGate>::default()))
    }

    fn spawn(&self, kind: Spawn, site: Site, poll: TaskPoll) -> bool {
        intercept(|_| tasks::spawn(kind, site, poll)) == Some(true)
    }

    fn temp_dir(&self) -> Option<Result<Foreign<Path>, Foreign<str>>> {
        Some(match intercept(|_| with_run(|run| run.data.temp_dir()))?? {
            Ok(folder) => Ok(Foreign::new(folder.into_boxed_path())),
            Err(error) => Err(Foreign::new(error.to_string().into_boxed_str())),
        })
    }

    fn overrides(&self) -> Option<Overrides> {
        static OPTIONS: LazyLock<Option<Options>> =
            LazyLock::new(|| serde_json::from_str(&env::var(Options::VARIABLE).ok()?).ok());
        let Options { latency, sandbox, replay, .. } = Mode::Engine.during(|| OPTIONS.as_ref())?;
        Some(Overrides { latency: *latency, sandbox: *sandbox, replay })
    }

    fn send_verdict(&self, verdict: &str) {
        Mode::Engine.during(|| command::send(&Message::Verdict(verdict.to_owned())));
    }

    fn apart(&self, work: &mut dyn FnMut()) {
        if intercept(|_| resting_outer_run(|_| work())).is_none() {
            work();
        }
    }

    fn run_as(&self, is_users: bool, work: &mut dyn FnMut()) {
        let mode = if is_users { Mode::User } else { Mode::Runtime };
        if intercept(|_| mode.during(&mut *work)).is_none() {
            work();
        }
    }

    fn block_on(&self) -> Option<BlockOn> {
        intercept(|_| cfg!(stand_ins).then(block_on::of_this_runtime))?
    }

    fn take_panic(&self) -> Option<Foreign<str>> {
        intercept(|_| {
            let panic = with_world(|_, world| world.panics.take_last_of(world.holder))??;
            let line = Call::from(panic.key.places.first()?.clone());
            Some(Foreign::new(line.to_string().into_boxed_str()))
        })?
    }

    fn leaves_work_to_search(&self) -> bool {
        command::leave_work_to_search()
    }

    fn launch(&self, site: Site, rules: &str, request: &str, entries: Option<Sink>) -> Launched {
        Foreign::new(Box::new(LaunchedRun::new(site, rules, request, entries)))
    }

    fn syscall(&self) -> Option<SyscallFn> {
        self.syscall
    }
}
