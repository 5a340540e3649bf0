//! Finds the `removed` blocks with which a change deliberately destroys a resource.
//!
//! Such a block is not reported as a finding. The report lists it as silenced instead, so that a
//! reviewer still sees it.

use std::collections::BTreeSet;

use crate::analysis::Analysis;
use crate::analysis::directories::is_entry_point;
use crate::model::{Directory, Place};
use crate::patch::LOST_STATE;
use crate::report::escape::printable;
use crate::report::{Report, Severity, Silenced, Silencer};
use crate::rules::Run;

/// A `removed` block that does not set `destroy = false`, and so destroys its resource.
///
/// ```hcl
/// removed {
///   from = aws_s3_bucket.logs
/// }
/// ```
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct DestroyingBlock<'a> {
    pub address: String,
    place: &'a Place,
}

impl Analysis {
    /// Adds a silenced entry for each destroying block that the change adds, unless a finding
    /// already points at that block.
    pub(super) fn add_accepted_destroys(&self, run: &Run, report: &mut Report) {
        let model = &*run.view.model;
        let Some(base) = run.view.base.as_deref() else {
            return;
        };
        if !self.options.selects(LOST_STATE) {
            return;
        }

        let mut blocks = BTreeSet::new();
        for directory in model.directories.values() {
            if !is_entry_point(directory) || !self.is_path_included(directory.path()) {
                continue;
            }
            // A new entry point has no state yet, so it destroys nothing.
            if model.differs_from_base(directory, base)
                && model.counterpart_in_base(directory, base).is_some()
            {
                blocks.extend(find_destroying_blocks(run, directory));
            }
        }

        let mut accepted = Vec::new();
        for DestroyingBlock { address, place } in blocks {
            let Some(file) = model.tree.get(&place.path) else {
                continue;
            };
            let line = file.position(place.span.start).line;
            if reports_lost_state(report, &place.path, line) {
                continue;
            }

            accepted.push(Silenced {
                by: Silencer::RemovedBlock,
                path: place.path.clone(),
                line,
                message: printable(&format!("`{address}` left the code, and will be destroyed")),
                rule: Some(LOST_STATE.to_owned()),
                severity: Some(Severity::Warning),
                fingerprint: None,
            });
        }
        report.add_silenced(accepted);
    }
}

/// Finds the destroying blocks in a root and in the modules that it calls.
///
/// A block for an address that the base already removes is left out, since it has been applied.
pub(super) fn find_destroying_blocks<'a>(
    run: &'a Run,
    root: &'a Directory,
) -> Vec<DestroyingBlock<'a>> {
    let model = &*run.view.model;
    let base = run.view.base.as_deref();

    let mut blocks = Vec::new();
    for directory in model.with_callees(root) {
        let in_base = base.and_then(|base| model.counterpart_in_base(directory, base));

        for removal in &directory.module.refactoring().removals {
            // `lifecycle { destroy = false }` only forgets the object. Without it, Terraform
            // destroys it.
            if removal.destroy == Some(false) {
                continue;
            }
            let address = removal.from.keyless();
            if in_base.is_some_and(|in_base| has_removed_block(in_base, &address)) {
                continue;
            }
            blocks.push(DestroyingBlock {
                address,
                place: &removal.place,
            });
        }
    }
    blocks
}

/// Returns whether a directory has a `removed` block for this address.
fn has_removed_block(directory: &Directory, address: &str) -> bool {
    directory
        .module
        .refactoring()
        .removals
        .iter()
        .any(|removal| removal.from.keyless() == address)
}

/// Returns whether the report has a `terraform/lost-state` finding on this line.
fn reports_lost_state(report: &Report, path: &str, line: usize) -> bool {
    report
        .findings
        .iter()
        .any(|finding| finding.rule == LOST_STATE && finding.path == path && finding.line == line)
}
