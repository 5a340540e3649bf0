//! Finds the data sources whose read is deferred by a change to a resource, and the arguments that
//! use them.
//!
//! If a data source waits for a resource with a pending change, Terraform reads it only during the
//! apply. Its values are then unknown in the plan, which can force the replacement of a resource
//! that uses them.
//!
//! A data source waits for the resources that it refers to directly, and for everything that its
//! `depends_on` leads to. If it has a precondition or a postcondition, it waits for all of its
//! transitive dependencies.

use std::collections::{HashMap, HashSet};

use super::value_flow::{Reader, Tracking, ValueFlow};
use crate::model::{CallPath, Directory, Model, Reference, TopLevelBlock, call_address, call_name};

/// Finds the arguments that use a data source whose read is deferred by a change to `address`. The
/// address is relative to the module at the end of `path`.
pub(super) fn find_readers_of_deferred_data(
    model: &Model,
    path: &CallPath,
    address: &str,
) -> Vec<Reader> {
    let mut search = DependencySearch {
        model,
        entered_variables: HashMap::new(),
        flow: ValueFlow::new(model, path.top, Tracking::AnyPart),
    };

    // Start in the resource's own module, and go up through the outputs that depend on it.
    let mut outputs = search.visit_dependents(path.end(), address, StartKind::ChangedResource);

    let calls: Vec<_> = path.directories().zip(path.names()).collect();
    for (caller, name) in calls.into_iter().rev() {
        let call = call_address(name);
        outputs = search.visit_dependents(caller, &call, StartKind::Call { outputs: &outputs });
    }

    search.flow.into_readers()
}

/// The kind of object that the search starts from in one directory.
#[derive(Clone, Copy, PartialEq)]
enum StartKind<'a> {
    /// The resource that changes.
    ChangedResource,
    /// A module call that contains the changed resource, and the outputs that depend on the
    /// resource.
    Call { outputs: &'a [String] },
    /// A variable whose value depends on the changed resource.
    Variable,
}

/// How a block depends on the resource that changes.
#[derive(Clone, Copy, PartialEq)]
enum Dependency {
    /// Through `depends_on`, which makes the block wait for the resource.
    Explicit,
    /// Only through the values that the block reads.
    Implicit,
}

/// A traversal of everything that depends on the changed resource, across modules.
struct DependencySearch<'m> {
    model: &'m Model,
    /// The variables that have already been searched, keyed by directory.
    entered_variables: HashMap<&'m str, HashSet<String>>,
    /// Collects the readers of the deferred data sources.
    flow: ValueFlow<'m>,
}

impl<'m> DependencySearch<'m> {
    /// Visits everything in a directory that depends on `start`, and returns the names of the
    /// outputs among them.
    fn visit_dependents(
        &mut self,
        directory: &'m Directory,
        start: &str,
        start_kind: StartKind,
    ) -> Vec<String> {
        let mut pending_addresses = vec![start];
        let mut visited_addresses = HashSet::from([start]);

        while let Some(target) = pending_addresses.pop() {
            let is_changed_resource = target == start && start_kind == StartKind::ChangedResource;

            for reference in directory.module.references_to(target) {
                if reference.target == start && reads_unaffected_output(reference, start_kind) {
                    continue;
                }

                let is_explicit = reference.argument == "depends_on"
                    && (is_changed_resource || forwards_dependencies(target));
                let dependency = if is_explicit {
                    Dependency::Explicit
                } else {
                    Dependency::Implicit
                };

                let referrer = reference.holder.as_str();
                if let Some(name) = call_name(referrer) {
                    self.enter_call(directory, name, reference, dependency);
                } else if referrer.starts_with("data.") {
                    let data_source = directory.module.get(referrer);
                    // The three cases that defer a read: `depends_on`, a direct reference to the
                    // changed resource, and a condition.
                    if is_explicit || is_changed_resource || data_source.is_some_and(has_conditions)
                    {
                        self.flow.follow_data_source(directory, referrer);
                    }
                }

                if visited_addresses.insert(referrer) {
                    pending_addresses.push(referrer);
                }
            }
        }

        visited_addresses
            .iter()
            .filter_map(|address| address.strip_prefix("output."))
            .map(str::to_owned)
            .collect()
    }

    /// Continues the search inside the module call `name`, which has `reference` in one of its
    /// arguments.
    fn enter_call(
        &mut self,
        caller: &'m Directory,
        name: &str,
        reference: &Reference,
        dependency: Dependency,
    ) {
        // The module's code was not read. With `depends_on`, any data source in it is deferred.
        let Some(called) = self.model.callee(caller, name) else {
            if dependency == Dependency::Explicit {
                self.flow.add_unread_call(caller, reference);
            }
            return;
        };

        let argument = reference.argument.as_str();
        // These meta-arguments make everything in the module depend on the change.
        if matches!(argument, "depends_on" | "count" | "for_each") {
            self.visit_whole_module(called, dependency);
            return;
        }

        // Any other argument is an input, so continue from the variable of that name.
        let searched_variables = self.entered_variables.entry(called.path()).or_default();
        if searched_variables.insert(argument.to_owned()) {
            self.visit_dependents(called, &format!("var.{argument}"), StartKind::Variable);
        }
    }

    /// Follows the deferred data sources of a module that depends on the change as a whole.
    fn visit_whole_module(&mut self, module: &'m Directory, dependency: Dependency) {
        for directory in self.model.with_callees(module) {
            for data_source in directory.module.declared("data") {
                if dependency == Dependency::Explicit || has_conditions(data_source) {
                    self.flow
                        .follow_data_source(directory, &data_source.address());
                }
            }
        }
    }
}

/// Returns whether a reference to the starting module call reads only an output that does not
/// depend on the change.
fn reads_unaffected_output(reference: &Reference, start_kind: StartKind) -> bool {
    let StartKind::Call { outputs } = start_kind else {
        return false;
    };
    // The first member is the output's name: `out` in `module.m.out`. A bare `module.m` reads all
    // outputs.
    let Some(output) = reference.members.first() else {
        return false;
    };
    // `depends_on` waits for the whole module, even if it names one output.
    reference.argument != "depends_on" && !outputs.contains(output)
}

/// Returns whether `depends_on` on this address also waits for the address's own dependencies.
///
/// This is true for a module call, a variable and a local, but not for a resource.
fn forwards_dependencies(address: &str) -> bool {
    matches!(
        address.split_once('.'),
        Some(("module" | "var" | "local", _))
    )
}

/// Returns whether a data source has a precondition or a postcondition.
fn has_conditions(data_source: TopLevelBlock) -> bool {
    data_source
        .block
        .body
        .blocks_of("lifecycle")
        .flat_map(|lifecycle| &lifecycle.body.blocks)
        .any(|block| block.kind.ends_with("condition"))
}
