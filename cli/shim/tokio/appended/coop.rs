#[cfg(feature = "rt")]
pub(crate) fn is_constrained() -> bool {
    context::budget(|cell| cell.get().0.is_some()).unwrap_or(false)
}
