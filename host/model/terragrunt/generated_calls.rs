//! Adds the resources and module calls that Terragrunt generates to the model.
//!
//! A generated file that declares either is added to the file tree, and is then analysed like any
//! other code. If the graph cannot represent a generated call exactly as Terraform will see it,
//! [`record_unfollowed_generated_calls`] records the call as unfollowed.

use std::sync::Arc;

use super::generated_file::{GeneratedFile, written_files};
use super::{Unit, Units};
use crate::model::graph::{Callees, UnfollowedCalls, callees_of_expression};
use crate::model::{CallTarget, Directory, Model, Place};
use crate::syntax::{Expr, Span};
use crate::workspace::{File, GeneratedBy, Obstacle, Tree, UnreadPath, is_skipped, path};

const UNKNOWN_CODE: Obstacle = Obstacle::from_static(
    "the code that it generates cannot be worked out without running Terragrunt",
    "write that code in a file",
);
const INEXACT_CALL: Obstacle = Obstacle::from_static(
    "it generates the call in a way that regraft cannot follow to an import",
    "write the call in a `.tf` file",
);
const COPIED_CALL: Obstacle = Obstacle::from_static(
    "only the copies that a stack makes of it lead there",
    "move this code into a `source` of the unit",
);

impl Model {
    /// Maps a location in generated code to its `generate` block, which is what the user can open
    /// and edit. Any other location is returned unchanged.
    pub fn editable_place(&self, place: Place) -> Place {
        if let Some(file) = self.tree.get(&place.path)
            && let Some(GeneratedBy {
                path,
                offset: start,
            }) = &file.generated_by
        {
            return Place {
                path: path.clone(),
                span: Span::new(*start, start + 1),
            };
        }
        place
    }
}

impl Units {
    /// Adds each generated file with a resource or a call to the folder of its unit. A file whose
    /// text is the same in `previous` is shared with that tree.
    pub fn add_generated_files(&self, tree: &mut Tree, previous: Option<&Tree>) {
        for unit in self.by_folder.values() {
            // The folder of a stack's unit exists only after `terragrunt stack generate`.
            if unit.stack.is_some() || is_skipped(&unit.folder) {
                continue;
            }

            for generated in &unit.generated {
                // A name such as `sub/main.tf` is written outside the unit's own module.
                if !generated.manages_objects() || generated.name.contains('/') {
                    continue;
                }

                // Replace a git-ignored file of the same name, which is left over from a Terragrunt
                // run.
                let path = path::child(&unit.folder, &generated.name);
                if tree.get(&path).is_none_or(|existing| existing.ignored) {
                    tree.add_generated(reuse_or_create_file(&path, generated, previous));
                }
            }
        }
    }
}

fn reuse_or_create_file(
    path: &str,
    generated: &GeneratedFile,
    previous: Option<&Tree>,
) -> Arc<File> {
    let generated_by = Some(GeneratedBy {
        path: generated.block.path.clone(),
        offset: generated.block.span.start,
    });

    if let Some(file) = previous.and_then(|tree| tree.get(path))
        && file.generated_by == generated_by
        && file.text() == Ok(generated.text())
    {
        return file.clone();
    }

    let mut file = File::from_bytes(path, generated.text().into());
    file.generated_by = generated_by;
    Arc::new(file)
}

/// Records each call in generated or copied code that the graph does not represent exactly. Must
/// run after the module calls are linked.
pub fn record_unfollowed_generated_calls(model: &mut Model, unfollowed: &mut UnfollowedCalls) {
    for unit in model.units.by_folder.values() {
        record_copied_calls(model, unit, unfollowed);

        for generated in written_files(&model.tree, unit) {
            if generated.has_unknown_blocks() {
                let file = &generated.block.path;
                unfollowed.add(file, &UNKNOWN_CODE, Callees::AnyChild);
                let gap = UnreadPath::new(file, UNKNOWN_CODE);
                model.unknown_units.push(gap);
            }

            // A relative source may be resolved from the unit's source or from the unit's own
            // folder.
            for folder in unit.roots().chain([unit.folder.as_str()]) {
                record_calls_in_file(model, unit, generated, folder, unfollowed);
            }
        }
    }
}

/// Records the calls in a stack template whose targets differ after copying.
///
/// The graph resolves relative sources from the template's folder, but Terraform resolves them from
/// the folder of the copy.
fn record_copied_calls(model: &Model, unit: &Unit, unfollowed: &mut UnfollowedCalls) {
    if unit.stack.is_none() {
        return;
    }
    let Some(template) = model.get(unit.own_folder()) else {
        return;
    };

    for call in template.module.declared("module") {
        let Some(source) = call.value("source") else {
            continue;
        };

        let callees = callees_of_expression(model, &unit.folder, source);
        let called = model.callee(template, call.name());
        let followed = called.map(Directory::path);
        unfollowed.add_except(&call.source.path, &COPIED_CALL, callees, followed);
    }
}

/// Records the inexact calls in one generated file, resolving relative sources from `folder`.
fn record_calls_in_file(
    model: &Model,
    unit: &Unit,
    generated: &GeneratedFile,
    folder: &str,
    unfollowed: &mut UnfollowedCalls,
) {
    if generated.may_hide_calls() {
        let place = &generated.block.path;
        unfollowed.add_unparsed_file(model, &generated.file, place, folder, &INEXACT_CALL);
    }

    for call in generated.calls() {
        let Some(source) = call.body.value("source") else {
            continue;
        };

        let callees = callees_of_expression(model, folder, source);
        let is_in_graph = graph_has_call(model, unit, call.name(), source, &callees);
        if !is_in_graph || !generated.has_exact_calls() {
            unfollowed.add(&unit.file, &INEXACT_CALL, callees);
        }
    }
}

/// Returns whether the graph already has the call `name` from the unit's directory to `callees`.
fn graph_has_call(
    model: &Model,
    unit: &Unit,
    name: &str,
    source: &Expr,
    callees: &Callees,
) -> bool {
    // With a `source`, the file is generated into a copy of that source, which the graph lacks.
    if !unit.sources.is_empty() {
        return false;
    }
    let Some(directory) = model.get(&unit.folder) else {
        return false;
    };

    match (directory.calls.get(name), callees) {
        (Some(CallTarget::Local(called)), Callees::Certain(paths)) => paths.contains(called),
        // A source that Terraform computes was already handled when the calls were linked.
        (Some(_), _) => source.as_str().is_none(),
        (None, _) => false,
    }
}
