//! Judges the output of `show -json`. No value from the plan reaches the verdict, since even an id can be secret.

mod named_items;
mod plan;
mod updates;

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result};

use crate::model::pattern;
use crate::report::{Verdict, Violation};
use crate::rules::Catalog;
use crate::workspace::json;
use plan::{Invocation, Plan, Resource};
use updates::Update;

/// Changes at addresses that match `allowed` are passed over.
pub fn judge(file: &Path, allowed: &[String], catalog: &Catalog) -> Result<Verdict> {
    let plan = json::read(file)
        .and_then(|text| Plan::parse(&text))
        .with_context(|| format!("Cannot judge {}", file.display()))?;
    let all = plan.resource_changes.unwrap_or_default();
    let managed: Vec<&Resource> = all
        .iter()
        .filter(|resource| {
            resource
                .mode
                .as_deref()
                .is_none_or(|mode| mode == "managed")
        })
        .collect();
    let judge = Judge::new(&managed, catalog);
    let mut verdict = Verdict {
        plan: file.display().to_string(),
        partial: plan.complete == Some(false),
        ..Verdict::default()
    };
    let is_allowed = |address: &str| allowed.iter().any(|it| pattern::matches(it, address));
    for (index, resource) in managed.iter().enumerate() {
        match judge.fault(index) {
            Some(_) if is_allowed(&resource.address) => verdict.allowed += 1,
            Some(message) => verdict
                .violations
                .push(violation(&resource.address, &message)),
            None => {
                verdict.imports += usize::from(resource.is_imported());
                verdict.forgets += usize::from(resource.does("forget"));
                verdict.moves += usize::from(resource.previous_address.is_some());
                verdict.updates += usize::from(resource.does("update"));
            }
        }
    }
    for invocation in plan.action_invocations.iter().flatten() {
        let address = invocation.address.as_deref().unwrap_or("an action");
        if is_allowed(address) {
            verdict.allowed += 1;
        } else {
            verdict
                .violations
                .push(violation(address, &runs(invocation)));
        }
    }
    if plan.errored {
        verdict.violations.push(violation(
            "the plan",
            "failed, so it does not show every change. Mend its error.",
        ));
    }
    if !plan.deferred_changes.is_empty() || !plan.deferred_action_invocations.is_empty() {
        let message = "defers changes, which cannot be judged. Plan again once they are known.";
        verdict.violations.push(violation("the plan", message));
    }
    Ok(verdict)
}

/// Both may hold text from the plan, which must stay on one line.
fn violation(address: &str, message: &str) -> Violation {
    Violation {
        address: address.replace(char::is_control, " "),
        message: message.replace(char::is_control, " "),
    }
}

fn runs(invocation: &Invocation) -> String {
    let trigger = invocation.lifecycle_action_trigger.as_ref();
    match trigger.and_then(|trigger| trigger.triggering_resource_address.as_ref()) {
        Some(resource) => format!(
            "would be run by the change to {resource}. Take its `action_trigger` out for the migration, or take the state route."
        ),
        None => {
            "would be run, and no plan shows what an action does. Run it apart from the migration."
                .to_owned()
        }
    }
}

struct Judge<'p> {
    resources: &'p [&'p Resource],
    catalog: &'p Catalog,
    /// Each forgotten object and its import, both ways, by position.
    partners: HashMap<usize, usize>,
    /// By position: the id that a table would import it by, as its attributes give it.
    import_ids: Vec<Option<String>>,
    by_id: HashMap<String, Vec<usize>>,
}

impl<'p> Judge<'p> {
    fn new(resources: &'p [&'p Resource], catalog: &'p Catalog) -> Self {
        let mut templates = HashMap::new();
        let import_id = |resource: &&'p Resource| {
            let template = templates
                .entry(&resource.r#type)
                .or_insert_with(|| catalog.import_id(&resource.r#type));
            template
                .as_ref()?
                .of(|name| resource.change.before[name].as_str())
        };
        let import_ids = resources.iter().map(import_id).collect();
        let mut judge = Self {
            resources,
            catalog,
            partners: HashMap::new(),
            import_ids,
            by_id: HashMap::new(),
        };
        let mut by_place: HashMap<String, Vec<usize>> = HashMap::new();
        for (index, resource) in resources.iter().enumerate() {
            let asked = resource
                .asked_id()
                .filter(|asked| Some(*asked) != judge.id(index));
            for id in judge
                .id(index)
                .into_iter()
                .chain(asked)
                .map(str::to_owned)
                .collect::<Vec<_>>()
            {
                judge.by_id.entry(id).or_default().push(index);
            }
            by_place.entry(resource.place()).or_default().push(index);
        }
        // An import in the place of a forgotten object answers for it, whatever its id. The rest pair up by id.
        for same_place in [true, false] {
            for (old, forgotten) in resources
                .iter()
                .enumerate()
                .filter(|(_, resource)| resource.does("forget"))
            {
                let candidates = if same_place {
                    by_place.get(&forgotten.place())
                } else {
                    judge.id(old).and_then(|id| judge.by_id.get(id))
                };
                let fits = |new: &&usize| {
                    resources[**new].is_imported()
                        && !judge.partners.contains_key(new)
                        && judge.may_succeed(old, **new, same_place)
                };
                if let Some(new) = candidates
                    .into_iter()
                    .flatten()
                    .find(fits)
                    .copied()
                    .filter(|_| !judge.partners.contains_key(&old))
                {
                    judge.partners.extend([(old, new), (new, old)]);
                }
            }
        }
        judge
    }

    /// What tells the object from all others of its type. An `id` attribute may be only a part of that.
    fn id(&self, index: usize) -> Option<&str> {
        self.import_ids[index]
            .as_deref()
            .or_else(|| self.resources[index].id())
    }

    /// Whether an import names the object that a forgotten resource holds.
    fn has_id_of(&self, new: usize, old: usize) -> bool {
        let (imported, forgotten) = (self.resources[new], self.resources[old]);
        match (&self.import_ids[old], &self.import_ids[new]) {
            (Some(wanted), _) if imported.asked_id() == Some(wanted) => true,
            // A provider may take other forms of an id too, or an identity.
            (Some(wanted), Some(found)) => wanted == found,
            _ => {
                let is_retype =
                    imported.place() == forgotten.place() && imported.r#type != forgotten.r#type;
                imported.id().is_some()
                    && imported.id() == forgotten.id()
                    && imported
                        .asked_id()
                        .is_none_or(|asked| Some(asked) == forgotten.id() || !is_retype)
            }
        }
    }

    fn are_kin(&self, one: usize, other: usize) -> bool {
        let (one, other) = (&self.resources[one].r#type, &self.resources[other].r#type);
        one == other || self.catalog.succession(one, other).is_some()
    }

    /// For types that no table knows, only the same place and the same id together make a pair.
    fn may_succeed(&self, old: usize, new: usize, same_place: bool) -> bool {
        let unknown = |index: usize| {
            !self
                .catalog
                .identities
                .contains_key(&self.resources[index].r#type)
        };
        self.are_kin(old, new)
            || (same_place && unknown(old) && unknown(new) && self.has_id_of(new, old))
    }

    /// One id can name different objects, as in two clusters.
    fn is_another_object(&self, new: &Resource, old: &Resource) -> bool {
        let path = self
            .catalog
            .succession(&old.r#type, &new.r#type)
            .and_then(|entry| entry.unique_attribute.as_ref());
        let of = |resource: &Resource| {
            Some(
                resource
                    .change
                    .before
                    .pointer(&format!("/{}", path?.replace('.', "/")))?
                    .as_str()?
                    .to_owned(),
            )
            .filter(|it| !it.is_empty())
        };
        of(new).zip(of(old)).is_some_and(|(new, old)| new != old)
    }

    fn fault(&self, index: usize) -> Option<String> {
        let resource = self.resources[index];
        let partner = self
            .partners
            .get(&index)
            .map(|partner| self.resources[*partner]);
        let imported = resource.is_imported();
        let same_object = || {
            let others = self
                .id(index)
                .and_then(|id| self.by_id.get(id))
                .into_iter()
                .flatten();
            others
                .filter(|other| **other != index && self.are_kin(index, **other))
                .map(|other| self.resources[*other])
                .next()
        };
        let other_id = imported
            && self
                .partners
                .get(&index)
                .is_some_and(|old| !self.has_id_of(index, *old));
        Some(match (resource.does("create"), resource.does("delete")) {
            _ if other_id => format!(
                "is imported under another object's id, not that of {}. Mend the import's `id`.",
                partner?.address
            ),
            _ if imported && partner.is_some_and(|old| self.is_another_object(resource, old)) => format!(
                "is imported with the id of {}, but is another object. Check the provider's connection, and refresh the state on the old code.",
                partner?.address
            ),
            (true, true) if !imported => "would be replaced. Find the argument that forces it.".to_owned(),
            (true, true) => {
                "would be replaced. Find the argument that forces it; the state route avoids what an import causes."
                    .to_owned()
            }
            (true, false) => "would be created. If the object exists, it needs an `import` block.".to_owned(),
            (false, true) => {
                "would be destroyed. If it has a new address, it needs a `removed` block with `destroy = false`."
                    .to_owned()
            }
            _ if resource.does("forget") && partner.is_none() => {
                "is forgotten but not imported, so nothing would manage it. Add an `import` block.".to_owned()
            }
            _ if imported && partner.is_none() && same_object().is_some_and(|other| !other.does("delete")) => {
                format!(
                    "is imported under another object's id: {} has it too. Mend the import's `id`.",
                    same_object()?.address
                )
            }
            _ if resource.does("update") => {
                Update { catalog: self.catalog, resource, old: partner.filter(|_| imported) }.fault()?
            }
            _ if resource
                .change
                .actions
                .iter()
                .all(|action| ["no-op", "read", "forget"].contains(&action.as_str())) =>
            {
                return None;
            }
            _ => "has an action that this regraft does not know. Read the plan.".to_owned(),
        })
    }
}
