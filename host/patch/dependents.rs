//! Finds what an in-place update after an import would set off elsewhere.

use std::collections::HashSet;

use super::{Blocked, Unit};
use crate::model::{CallPath, Directory, Item, Model, Place, Reference};

/// Arguments that exist to replace their resource whenever they change.
const TRIGGERS: [&str; 3] = ["triggers", "triggers_replace", "keepers"];

/// Dotted paths, as in an import note.
#[derive(Default)]
pub struct Effects {
    pub updates: Vec<String>,
    pub possible_updates: Vec<String>,
    pub altered: Vec<String>,
}

struct Hit {
    place: Place,
    /// What happens, as the end of a sentence.
    outcome: String,
    /// It is a replacement, and not just a risk of one.
    replaces: bool,
}

pub fn check(
    model: &Model,
    path: &CallPath,
    resource: Item,
    effects: &Effects,
    unit: &mut Unit,
) -> Result<(), Blocked> {
    let address = resource.address();
    let references = || path.end().module.references().to(&address);
    let reads = |reference: &Reference, paths: &[String]| {
        let read = reference.members.join(".") + ".";
        paths
            .iter()
            .any(|path| read == "." || read.starts_with(&format!("{path}.")) || format!("{path}.").starts_with(&read))
    };
    if let Some(reader) = references().find(|it| it.argument != "depends_on" && reads(it, &effects.altered)) {
        let (holder, cite) = (&reader.holder, model.cite(&reader.place));
        unit.doubt(format!(
            "An import changes `{}` of `{address}`, which `{holder}` reads ({cite}). Look for it in the plan.",
            effects.altered.join("`, `")
        ));
    }
    if effects.updates.is_empty() && effects.possible_updates.is_empty() {
        return Ok(());
    }
    let late_reads = late_reads(model, path, &address);
    for (paths, certain) in [(&effects.updates, true), (&effects.possible_updates, false)]
        .into_iter()
        .filter(|(paths, _)| !paths.is_empty())
    {
        let triggered = references().filter(|it| it.argument == "lifecycle.replace_triggered_by" && reads(it, paths));
        let triggered: Vec<Hit> = triggered
            .map(|it| Hit {
                place: it.place.clone(),
                outcome: format!("replaces `{}`, through `replace_triggered_by`", it.holder),
                replaces: true,
            })
            .collect();
        let Some(hit) = triggered.iter().chain(&late_reads).min_by_key(|hit| !hit.replaces) else { continue };
        let (paths, verb) = (paths.join("`, `"), if certain { "updates" } else { "may update" });
        let cause = format!(
            "The first plan {verb} `{paths}` of `{address}` in place, which {} ({}).",
            hit.outcome,
            model.cite(&hit.place)
        );
        if certain && hit.replaces {
            let step = format!(
                "Add `{paths}` to its `ignore_changes` for the migration, or make the trigger name one attribute, such as `id`."
            );
            return Err(Blocked::new(format!("{cause} {step}")).at(&hit.place, "this would be replaced"));
        }
        unit.doubt(format!("{cause} Check that the plan replaces nothing."));
        break;
    }
    Ok(())
}

/// The engine reads a data source only at apply if it waits for a resource with a change, so its values are unknown in the plan.
fn late_reads(model: &Model, path: &CallPath, address: &str) -> Vec<Hit> {
    let mut flow = Flow { model, root: path.top, seen: HashSet::new(), hits: Vec::new() };
    let calls = path.names().map(|name| format!("module.{name}"));
    for (directory, changed) in path.directories().zip(calls.chain([address.to_owned()])) {
        let references = directory.module.references();
        // Waiting for a module means waiting for all that it depends on too.
        let awaited =
            downstream(directory, &changed).into_iter().filter(|it| *it == changed || it.starts_with("module."));
        for reference in awaited.flat_map(|target| references.to(&target)) {
            let waits = reference.argument == "depends_on";
            match reference.holder.split_once('.') {
                Some(("data", _)) if waits || reference.target == address => {
                    flow.follow(directory, &reference.holder, None, &reference.holder)
                }
                Some(("module", name)) if waits => flow.whole_module(directory, name, reference),
                _ => {}
            }
        }
    }
    flow.hits
}

/// An address, and all in its directory that depend on it.
fn downstream(directory: &Directory, address: &str) -> Vec<String> {
    let mut found = vec![address.to_owned()];
    if directory.calls.is_empty() {
        return found;
    }
    let mut seen: HashSet<&str> = HashSet::from([address]);
    let mut next = 0;
    while let Some(target) = found.get(next).cloned() {
        found.extend(
            directory.module.references().to(&target).filter(|it| seen.insert(&it.holder)).map(|it| it.holder.clone()),
        );
        next += 1;
    }
    found
}

/// Follows unknown values to the resources that take them.
struct Flow<'m> {
    model: &'m Model,
    root: &'m Directory,
    seen: HashSet<(&'m str, String, Option<String>)>,
    hits: Vec<Hit>,
}

impl<'m> Flow<'m> {
    fn whole_module(&mut self, caller: &'m Directory, name: &str, waiting: &Reference) {
        let Some(called) = self.model.called(caller, name) else {
            let outcome = format!("delays any data source in `module.{name}`, whose code was not read");
            return self.hits.push(Hit { place: waiting.place.clone(), outcome, replaces: false });
        };
        for directory in self.model.closure(called) {
            for data in directory.module.declared("data").map(|item| item.address()) {
                self.follow(directory, &data, None, &data);
            }
        }
    }

    /// `output` narrows a call to one of its outputs. `data` is the data source that it all started from.
    fn follow(&mut self, directory: &'m Directory, target: &str, output: Option<&str>, data: &str) {
        if !self.seen.insert((directory.path(), target.to_owned(), output.map(str::to_owned))) {
            return;
        }
        let uses = directory
            .module
            .references()
            .to(target)
            .filter(|it| it.argument != "depends_on" && !it.argument.contains("condition."));
        for reference in
            uses.filter(|it| output.is_none_or(|output| it.members.first().is_none_or(|first| first == output)))
        {
            let (kind, name) = reference.holder.split_once('.').unwrap_or_default();
            let callee = self
                .model
                .called(directory, name)
                .filter(|_| kind == "module" && !["count", "for_each"].contains(&reference.argument.as_str()));
            match (kind, callee) {
                (_, Some(called)) => self.follow(called, &format!("var.{}", reference.argument), None, data),
                ("local" | "data", _) => self.follow(directory, &reference.holder, None, data),
                ("output", _) => {
                    let in_root = self.model.closure(self.root);
                    for (caller, call) in directory
                        .callers
                        .iter()
                        .filter_map(|(caller, call)| Some((in_root.iter().find(|it| it.path() == caller)?, call)))
                    {
                        self.follow(caller, &format!("module.{call}"), Some(name), data);
                    }
                }
                ("" | "var" | "check", _) => {}
                _ if reference.argument.starts_with("provisioner") || reference.argument.starts_with("connection") => {}
                _ => {
                    let replaces = TRIGGERS.contains(&reference.argument.as_str());
                    let effect = if replaces { "replaces" } else { "leaves an argument unknown in" };
                    let outcome = format!("delays the read of `{data}`, and so {effect} `{}`", reference.holder);
                    self.hits.push(Hit { place: reference.place.clone(), outcome, replaces });
                }
            }
        }
    }
}
