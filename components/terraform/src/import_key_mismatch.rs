//! An import whose keys do not match the `count` or `for_each` at some step of its address.

use regraft_sdk::{Expansion, Finding, Fix, Outcome, Patch, Safety, Severity};

use crate::refactoring::{Blocks, Declared, Fit, Import, Key, Target, Tree};

pub const ID: &str = "terraform/import-key-mismatch";

pub fn check(tree: &Tree, imports: &[Import], outcome: &mut Outcome) {
    for import in imports {
        let instances = import
            .instances
            .iter()
            .flatten()
            .map(|instance| &instance.to);
        let misfit = instances
            .chain([&import.shape])
            .find_map(|to| match tree.fit(to) {
                Fit::WrongKind(step, declared) | Fit::Absent(step, declared) => {
                    Some((to, step, declared))
                }
                _ => None,
            });
        let Some((to, step, declared)) = misfit else {
            continue;
        };
        let is_empty = import.instances.as_ref().is_some_and(Vec::is_empty);
        // An import that is switched off together with its resource is sound.
        if is_empty && to.0[step].key.suits(declared.expansion) {
            continue;
        }
        let (severity, result) = match is_empty {
            true => (
                Severity::Warning,
                "fails once its `for_each` has an element",
            ),
            false => (Severity::Error, "fails"),
        };
        let (name, objection) = (
            to.upto(step + 1).keyless(),
            declared.objection(&to.0[step].key),
        );
        let message = format!(
            "The import to `{}` {result}: `{name}` {objection}",
            import.to
        );
        let fix = match corrected(tree, import, step, &declared) {
            Some(to) => Patch::new(vec![Blocks::readdress(import.block, "to", &to)])
                .safety(Safety::State)
                .into(),
            None => Fix::Manual(advice(import, to, step, &declared)),
        };
        let finding =
            Finding::new(ID, severity, import.location(), message, fix).about(import.to.keyless());
        outcome.findings.push(finding.related(
            declared.location.clone(),
            format!("`{name}` is declared here"),
        ));
    }
}

/// The address that was meant, if there is only one reading.
fn corrected(tree: &Tree, import: &Import, step: usize, declared: &Declared) -> Option<Target> {
    let written = &import.to.0[step].key;
    let key = match (import.for_each(), written) {
        (None, key) if key.is_exact() => declared.meant(key)?,
        // It runs over the resource's own collection.
        (Some(collection), Key::None) if declared.expansion == Expansion::ForEach && step == 0 => {
            (declared.repetition.as_deref() == Some(collection))
                .then(|| Key::Computed("each.key".to_owned()))?
        }
        // It runs over a list of the resource's keys.
        (Some(collection), Key::Computed(source))
            if source == "each.key" && declared.expansion == Expansion::ForEach =>
        {
            let items = tree
                .directory
                .values_at(&Target::default().address(), &[collection.to_owned()])
                .pop()?
                .children;
            let keys = declared.keys.as_ref()?;
            let all_keys = import.shape.0[step].key == Key::AnyNumber
                && items
                    .iter()
                    .all(|item| Key::of_value(item).is_some_and(|key| keys.contains(&key)));
            all_keys.then(|| Key::Computed("each.value".to_owned()))?
        }
        _ => return None,
    };
    Some(import.to.keyed(step, key))
}

fn advice(import: &Import, to: &Target, step: usize, declared: &Declared) -> String {
    let name = to.upto(step + 1).keyless();
    match (declared.expansion, &to.0[step].key) {
        (Expansion::Single, _) if import.for_each().is_some() => {
            format!("Give `{name}` the same `for_each`, or drop the key and import one object.")
        }
        (Expansion::Single, _) => format!("Drop the key after `{name}`."),
        (_, Key::None) => format!("Add the instance's key after `{name}`."),
        (expansion, key) if !key.suits(expansion) && import.for_each().is_some() => {
            "`each.key` is a number over a list, and a string over a set or a map. Change the collection or the key."
                .to_owned()
        }
        _ => format!("Use a key that `{name}` has. If the instance is gone, take it out of the import."),
    }
}
