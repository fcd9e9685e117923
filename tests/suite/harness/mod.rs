//! Settings, the environment, and what a report says.
