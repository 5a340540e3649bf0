//! The engine reads a data source only at apply if it waits for a resource with a change, so its values are unknown in the plan.

use std::collections::HashSet;

use super::whole_values::picks_a_part;
use crate::model::{CallPath, Directory, Item, Model, Place, Reference};

/// Arguments that exist to replace their resource whenever they change.
const TRIGGERS: [&str; 3] = ["triggers", "triggers_replace", "keepers"];

/// An argument of a managed resource that a value reaches.
pub struct Reached {
    pub place: Place,
    pub holder: String,
    /// The directory that declares the holder.
    pub directory: String,
    pub is_trigger: bool,
    /// The data source that the value comes from. Nothing if it may be any in a module that was not read.
    pub data: Option<String>,
}

/// Follows values through locals, variables and outputs to the resources that take them.
pub struct Flow<'m> {
    model: &'m Model,
    root: &'m Directory,
    followed: HashSet<(&'m str, String, Option<String>)>,
    entered: HashSet<(&'m str, String)>,
    /// Stop where the code picks a part of the value.
    pub only_whole: bool,
    pub reached: Vec<Reached>,
}

impl<'m> Flow<'m> {
    pub fn new(model: &'m Model, root: &'m Directory) -> Self {
        Self {
            model,
            root,
            followed: HashSet::new(),
            entered: HashSet::new(),
            only_whole: false,
            reached: Vec::new(),
        }
    }

    /// Follows every data source that a change to the resource at the end of `path` delays.
    pub fn after_change(&mut self, path: &CallPath<'m>, address: &str) {
        let mut outputs = self.spread(path.end(), address, None, true);
        let callers: Vec<_> = path.directories().zip(path.names()).collect();
        for (caller, name) in callers.into_iter().rev() {
            outputs = self.spread(caller, &format!("module.{name}"), Some(&outputs), false);
        }
    }

    /// Visits all in a directory that depends on `start`, through these of its outputs. Returns the outputs that do.
    fn spread(
        &mut self,
        directory: &'m Directory,
        start: &str,
        outputs: Option<&[String]>,
        changes: bool,
    ) -> Vec<String> {
        let mut open = vec![start];
        let mut seen: HashSet<&str> = HashSet::from([start]);
        let through_outputs = |it: &&Reference| {
            it.target != start
                || outputs
                    .zip(it.members.first())
                    .is_none_or(|(all, one)| it.argument == "depends_on" || all.contains(one))
        };
        while let Some(target) = open.pop() {
            let is_changed = changes && target == start;
            // Waiting for anything but a resource means waiting for all that it depends on too.
            let passes_on = ["module.", "var.", "local."]
                .iter()
                .any(|kind| target.starts_with(kind));
            for reference in directory
                .module
                .references_to(target)
                .filter(through_outputs)
            {
                let waits = reference.argument == "depends_on" && (is_changed || passes_on);
                match reference.holder.split_once('.') {
                    Some(("data", _))
                        if waits
                            || is_changed
                            || directory
                                .module
                                .get(&reference.holder)
                                .is_some_and(has_conditions) =>
                    {
                        self.follow(directory, &reference.holder, None, &reference.holder);
                    }
                    Some(("module", name)) => self.enter(directory, name, reference, waits),
                    _ => {}
                }
                open.extend(
                    seen.insert(&reference.holder)
                        .then_some(reference.holder.as_str()),
                );
            }
        }
        seen.iter()
            .filter_map(|holder| holder.strip_prefix("output."))
            .map(str::to_owned)
            .collect()
    }

    fn enter(&mut self, caller: &'m Directory, name: &str, reference: &Reference, waits: bool) {
        let whole = ["depends_on", "count", "for_each"].contains(&reference.argument.as_str());
        match self.model.called(caller, name) {
            None if waits => self.reached.push(Reached {
                place: reference.place.clone(),
                holder: reference.holder.clone(),
                directory: caller.path().to_owned(),
                is_trigger: false,
                data: None,
            }),
            Some(called) if whole => {
                for directory in self.model.closure(called) {
                    for data in directory
                        .module
                        .declared("data")
                        .filter(|data| waits || has_conditions(*data))
                        .map(|data| data.address())
                    {
                        self.follow(directory, &data, None, &data);
                    }
                }
            }
            Some(called)
                if self
                    .entered
                    .insert((called.path(), reference.argument.clone())) =>
            {
                self.spread(called, &format!("var.{}", reference.argument), None, false);
            }
            _ => {}
        }
    }

    /// `output` narrows a call to one of its outputs. `origin` is what it all started from.
    fn follow(
        &mut self,
        directory: &'m Directory,
        target: &str,
        output: Option<&str>,
        origin: &str,
    ) {
        if self.followed.insert((
            directory.path(),
            target.to_owned(),
            output.map(str::to_owned),
        )) {
            let uses = directory.module.references_to(target);
            for reference in uses.filter(|it| {
                output
                    .zip(it.members.first())
                    .is_none_or(|(output, first)| first == output)
            }) {
                self.take(directory, reference, origin);
            }
        }
    }

    /// Follows the value of one reference.
    pub fn take(&mut self, directory: &'m Directory, reference: &Reference, origin: &str) {
        let (kind, name) = reference.holder.split_once('.').unwrap_or_default();
        let passed =
            kind == "module" && !["count", "for_each"].contains(&reference.argument.as_str());
        let plays_no_part = [
            "depends_on",
            "lifecycle",
            "provisioner",
            "connection",
            "precondition",
        ]
        .contains(&reference.argument.split('.').next().unwrap_or_default());
        match (kind, self.model.called(directory, name).filter(|_| passed)) {
            _ if plays_no_part || (self.only_whole && picks_a_part(directory, reference)) => {}
            (_, Some(called)) => {
                self.follow(called, &format!("var.{}", reference.argument), None, origin)
            }
            ("local" | "data", _) => self.follow(directory, &reference.holder, None, origin),
            ("output", _) => {
                let in_root = self.model.closure(self.root);
                for (caller, call) in &directory.callers {
                    if let Some(caller) = in_root.iter().find(|it| it.path() == caller) {
                        self.follow(caller, &format!("module.{call}"), Some(name), origin);
                    }
                }
            }
            ("" | "var" | "check", _) => {}
            _ => self.reached.push(Reached {
                place: reference.place.clone(),
                holder: reference.holder.clone(),
                directory: directory.path().to_owned(),
                is_trigger: TRIGGERS.contains(&reference.argument.as_str()),
                data: Some(origin.to_owned()),
            }),
        }
    }
}

/// With a condition, a data source waits for everything that it depends on, however indirectly.
fn has_conditions(data: Item) -> bool {
    data.block
        .body
        .blocks_of("lifecycle")
        .flat_map(|lifecycle| &lifecycle.body.blocks)
        .any(|block| block.kind.ends_with("condition"))
}
