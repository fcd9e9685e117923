//! Runs hosted by tokio.
