//! The variables by which Cargo learns that the wrapper would now compile a crate differently.

use crate::build::{
    cache::digest,
    edits::{EDITED_CRATES, EditedCrate},
    plan::{Linkage, Plan},
};

/// A variable in Cargo's environment whose value changes when the wrapper's work would.
pub struct Stamp {
    /// The variable's name.
    pub variable: String,
    /// A digest of what the wrapper's work depends on.
    pub value: String,
}

impl Stamp {
    fn new(subject: &str, value: String) -> Self {
        let subject = subject.to_uppercase().replace(['-', '.'], "_");
        Self { variable: format!("INTLV_INTERNAL_{subject}"), value }
    }

    /// For every crate of a target. The flags are decided by this program's own source.
    pub(super) fn of_flags(triple: &str, linkage: &Linkage) -> Self {
        let inputs = (include_str!("flags.rs"), linkage.mode, &linkage.atomics);
        Self::new(&format!("flags-{triple}"), digest(inputs))
    }

    /// For the executables of a target, which alone are linked again when the engine changes.
    pub(super) fn of_engine(triple: &str, linkage: &Linkage) -> Self {
        Self::new(&format!("engine-{triple}"), digest(linkage))
    }

    /// For a crate that is edited.
    pub(super) fn of_edits(edited: &EditedCrate) -> Self {
        Self::new(&format!("{}-edits", edited.package), edited.digest())
    }
}

/// What the command must put in Cargo's environment.
pub fn stamps(plan: &Plan) -> Vec<Stamp> {
    let of_targets = plan.linkages.iter().flat_map(|(triple, linkage)| {
        [Stamp::of_flags(triple, linkage), Stamp::of_engine(triple, linkage)]
    });
    of_targets.chain(EDITED_CRATES.iter().map(Stamp::of_edits)).collect()
}
