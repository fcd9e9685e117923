//! What code sees inside a run: tasks, wrappers, callbacks, time and faults.
