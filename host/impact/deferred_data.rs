//! Finds the data sources whose read a change to a resource defers, and who reads them.
//!
//! If a data source waits for a resource that has a change, the engine reads it only at the
//! apply. Its values are then unknown in the plan, which can replace a resource that takes them.
//!
//! A data source waits for a resource that it names itself, and for all that its `depends_on`
//! leads to. With a precondition or a postcondition, it waits for everything that it depends on.

use std::collections::{HashMap, HashSet};

use super::value_flow::{Reader, Tracking, ValueFlow};
use crate::model::{CallPath, Directory, Model, Reference, TopLevelBlock, call_address, call_name};

/// Finds the readers of each data source that a change to the resource at the end of `path` defers.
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

/// What the search starts from in one directory.
#[derive(Clone, Copy, PartialEq)]
enum StartKind<'a> {
    /// The resource that changes.
    ChangedResource,
    /// A call that holds that resource, with its outputs that depend on it.
    Call { outputs: &'a [String] },
    /// A variable whose value depends on that resource.
    Variable,
}

/// How a block depends on the resource that changes.
#[derive(Clone, Copy, PartialEq)]
enum Dependency {
    /// By a `depends_on` that makes it wait for that resource.
    Explicit,
    /// Only by the values that it reads.
    Implicit,
}

struct DependencySearch<'m> {
    model: &'m Model,
    /// By directory, the variables that the search has started from.
    entered_variables: HashMap<&'m str, HashSet<String>>,
    /// Follows the data sources that are found.
    flow: ValueFlow<'m>,
}

impl<'m> DependencySearch<'m> {
    /// Visits everything in a directory that depends on `start`. Returns the outputs that do.
    fn visit_dependents(
        &mut self,
        directory: &'m Directory,
        start: &str,
        start_kind: StartKind,
    ) -> Vec<String> {
        let mut pending = vec![start];
        let mut visited = HashSet::from([start]);

        while let Some(target) = pending.pop() {
            let is_changed_resource = target == start && start_kind == StartKind::ChangedResource;

            for reference in directory.module.references_to(target) {
                if reference.target == start && reads_unaffected_output(reference, start_kind) {
                    continue;
                }

                let is_explicit = reference.argument == "depends_on"
                    && (is_changed_resource || stands_for_its_dependencies(target));
                let dependency = if is_explicit {
                    Dependency::Explicit
                } else {
                    Dependency::Implicit
                };

                let holder = reference.holder.as_str();
                if let Some(name) = call_name(holder) {
                    self.enter_call(directory, name, reference, dependency);
                } else if holder.starts_with("data.") {
                    let data_source = directory.module.get(holder);
                    if is_explicit || is_changed_resource || data_source.is_some_and(has_conditions)
                    {
                        self.flow.follow_data_source(directory, holder);
                    }
                }

                if visited.insert(holder) {
                    pending.push(holder);
                }
            }
        }

        visited
            .iter()
            .filter_map(|address| address.strip_prefix("output."))
            .map(str::to_owned)
            .collect()
    }

    /// Continues the search in the module behind a call, one of whose arguments is `reference`.
    fn enter_call(
        &mut self,
        caller: &'m Directory,
        name: &str,
        reference: &Reference,
        dependency: Dependency,
    ) {
        let Some(called) = self.model.callee(caller, name) else {
            if dependency == Dependency::Explicit {
                self.flow.add_unread_call(caller, reference);
            }
            return;
        };

        let argument = reference.argument.as_str();
        if matches!(argument, "depends_on" | "count" | "for_each") {
            self.visit_whole_module(called, dependency);
            return;
        }

        let entered = self.entered_variables.entry(called.path()).or_default();
        if entered.insert(argument.to_owned()) {
            self.visit_dependents(called, &format!("var.{argument}"), StartKind::Variable);
        }
    }

    /// Follows the data sources that wait in a module which depends on the change as a whole.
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

/// Returns whether a reference to the start reads only an output that the change does not reach.
fn reads_unaffected_output(reference: &Reference, start_kind: StartKind) -> bool {
    let StartKind::Call { outputs } = start_kind else {
        return false;
    };
    let Some(output) = reference.members.first() else {
        return false;
    };
    reference.argument != "depends_on" && !outputs.contains(output)
}

/// Returns whether waiting for an address means waiting for all that it depends on, too.
///
/// That holds for a call, a variable and a local, but not for a resource.
fn stands_for_its_dependencies(address: &str) -> bool {
    matches!(
        address.split_once('.'),
        Some(("module" | "var" | "local", _))
    )
}

/// Returns whether a data source has a precondition or a postcondition.
fn has_conditions(data_source: TopLevelBlock) -> bool {
    let lifecycles = data_source.block.body.blocks_of("lifecycle");
    lifecycles
        .flat_map(|lifecycle| &lifecycle.body.blocks)
        .any(|block| block.kind.ends_with("condition"))
}
