//! Threads, processes, the watchdog and temporary folders.
