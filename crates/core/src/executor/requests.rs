//! The lanes that stand for a run's connections to servers in other processes.

use super::{asks::AskId, ids::TaskId, run::Run, tasks::TaskKind};
use crate::{
    model::{Action, ChoiceKind},
    search::Choice,
};

impl Run {
    /// Adds the task of a connection that the stepping task has made.
    pub fn add_connection(&mut self) -> TaskId {
        let client = self.stepping.task();
        let key = self.lanes.child_key(client);
        self.add_idle_task(TaskKind::Connection, key, self.tasks[client].site)
    }

    /// Makes `connection` ready to send a request. An aim knows that by its `context`, and takes the
    /// server for its `object`.
    pub fn queue_request(&mut self, connection: TaskId, context: u64, object: usize) {
        let (lane, site) = (self.lanes.last_of(connection), self.tasks[connection].site);
        let (key, kind, rarity) = (self.lanes[lane].key, ChoiceKind::Preempt, Some(1));
        let operation = Choice { kind, options: 2, rarity, context, object, lane, key, site };
        self.lanes.chooser().announce(&operation);
        self.queue_task(connection, Action::Send);
    }

    /// In a traced run, keeps the calls that have just written a request.
    pub fn note_writer(&mut self) -> Option<AskId> {
        self.tracer.as_ref()?.routes().note_ask(None)
    }

    /// In a traced run, notes that this step sends `statement`, which `writer` wrote.
    pub fn note_statement(&mut self, statement: &str, writer: Option<AskId>) {
        if let Some(tracer) = &self.tracer {
            tracer.routes().note_statement(statement, writer);
        }
    }
}
