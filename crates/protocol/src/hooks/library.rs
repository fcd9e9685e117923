//! What the library asks of the engine.

/// The hooks of the library's wrappers and harnesses.
pub trait Library: Sync {}
