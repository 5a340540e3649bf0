//! Judges the output of `show -json`. No value from the plan reaches the verdict, since even an id can be secret.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::values::{differences, has_true, only_adds, same};
use crate::model::{Address, pattern};
use crate::report::{Verdict, Violation};
use crate::sandbox::{Catalog, Trust};
use crate::workspace::json;

const SHOW: &str = "make it with `terraform plan -out plan`, then `terraform show -json plan`";

#[derive(Deserialize)]
struct Plan {
    format_version: Option<String>,
    planned_values: Option<IgnoredAny>,
    resource_changes: Option<Vec<Resource>>,
    #[serde(default)]
    errored: bool,
    complete: Option<bool>,
    #[serde(default)]
    deferred_changes: Vec<IgnoredAny>,
}

#[derive(Deserialize)]
struct Resource {
    address: String,
    previous_address: Option<String>,
    mode: Option<String>,
    r#type: String,
    change: Change,
}

#[derive(Deserialize)]
struct Change {
    actions: Vec<String>,
    #[serde(default)]
    before: Value,
    #[serde(default)]
    after: Value,
    #[serde(default)]
    after_unknown: Value,
    #[serde(default)]
    before_sensitive: Value,
    #[serde(default)]
    after_sensitive: Value,
    importing: Option<Value>,
}

impl Resource {
    fn does(&self, action: &str) -> bool {
        self.change.actions.iter().any(|planned| planned == action)
    }

    /// The provider may tidy the id that an import gives it, so the one that it read comes first.
    fn id(&self) -> Option<&str> {
        self.change.before["id"].as_str().or_else(|| self.change.importing.as_ref()?["id"].as_str())
    }

    fn has_id_of(&self, other: &Self) -> bool {
        let asked = self.change.importing.as_ref().and_then(|importing| importing["id"].as_str());
        self.id().is_some()
            && self.id() == other.id()
            && asked.is_none_or(|asked| {
                Some(asked) == other.id() || self.place() != other.place() || self.r#type == other.r#type
            })
    }

    /// Its address without the type.
    fn place(&self) -> String {
        Address::parse(&self.address).map_or_else(|| self.address.clone(), |address| address.with_type("").to_string())
    }
}

/// Changes at addresses that match `allowed` are passed over.
pub fn judge(file: &Path, allowed: &[String], catalog: &Catalog) -> Result<Verdict> {
    let plan =
        json::read(file).and_then(|text| parse(&text)).with_context(|| format!("Cannot judge {}", file.display()))?;
    let all = plan.resource_changes.unwrap_or_default();
    let managed: Vec<&Resource> =
        all.iter().filter(|resource| resource.mode.as_deref().is_none_or(|mode| mode == "managed")).collect();
    let judge = Judge::new(&managed, catalog);
    let mut verdict =
        Verdict { plan: file.display().to_string(), partial: plan.complete == Some(false), ..Verdict::default() };
    for (index, resource) in managed.iter().enumerate() {
        match judge.fault(index) {
            Some(_) if allowed.iter().any(|it| pattern::matches(it, &resource.address)) => verdict.allowed += 1,
            Some(message) => {
                verdict.violations.push(Violation { address: resource.address.replace(char::is_control, " "), message })
            }
            None => {
                verdict.imports += usize::from(resource.change.importing.is_some());
                verdict.forgets += usize::from(resource.does("forget"));
                verdict.moves += usize::from(resource.previous_address.is_some());
                verdict.updates += usize::from(resource.does("update"));
            }
        }
    }
    let whole = [
        (plan.errored, "failed, so it does not show every change. Mend its error."),
        (!plan.deferred_changes.is_empty(), "defers changes, which cannot be judged. Plan again once they are known."),
    ];
    verdict.violations.extend(
        whole
            .iter()
            .filter(|(holds, _)| *holds)
            .map(|(_, message)| Violation { address: "the plan".to_owned(), message: (*message).to_owned() }),
    );
    Ok(verdict)
}

fn parse(text: &str) -> Result<Plan> {
    let plan: Plan = serde_json::from_str(text).map_err(|error| anyhow!("{}; {SHOW}", json::fault(text, &error)))?;
    match plan.format_version.as_deref().and_then(|version| version.split('.').next()) {
        Some("0" | "1") if plan.planned_values.is_some() || plan.resource_changes.is_some() || plan.errored => Ok(plan),
        Some("0" | "1") | None => bail!("it is not a plan; {SHOW}"),
        Some(_) => bail!("its format is newer than this regraft knows; upgrade regraft"),
    }
}

struct Judge<'p> {
    resources: &'p [&'p Resource],
    catalog: &'p Catalog,
    /// Each forgotten object and its import, both ways, by position.
    partners: HashMap<usize, usize>,
    by_id: HashMap<&'p str, Vec<usize>>,
}

impl<'p> Judge<'p> {
    fn new(resources: &'p [&'p Resource], catalog: &'p Catalog) -> Self {
        let mut judge = Self { resources, catalog, partners: HashMap::new(), by_id: HashMap::new() };
        let mut by_place: HashMap<String, Vec<usize>> = HashMap::new();
        for (index, resource) in resources.iter().enumerate() {
            resource.id().into_iter().for_each(|id| judge.by_id.entry(id).or_default().push(index));
            by_place.entry(resource.place()).or_default().push(index);
        }
        // An import in the place of a forgotten object answers for it, whatever its id. The rest pair up by id.
        for same_place in [true, false] {
            for (old, forgotten) in resources.iter().enumerate().filter(|(_, resource)| resource.does("forget")) {
                let candidates = if same_place {
                    by_place.get(&forgotten.place())
                } else {
                    forgotten.id().and_then(|id| judge.by_id.get(id))
                };
                let fits = |new: &&usize| {
                    resources[**new].change.importing.is_some()
                        && !judge.partners.contains_key(new)
                        && judge.may_succeed(old, **new, same_place)
                };
                if let Some(new) =
                    candidates.into_iter().flatten().find(fits).copied().filter(|_| !judge.partners.contains_key(&old))
                {
                    judge.partners.extend([(old, new), (new, old)]);
                }
            }
        }
        judge
    }

    fn are_kin(&self, one: usize, other: usize) -> bool {
        let (one, other) = (&self.resources[one].r#type, &self.resources[other].r#type);
        one == other || self.catalog.succession(one, other).is_some()
    }

    /// For types that no table knows, only the same place and the same id together make a pair.
    fn may_succeed(&self, old: usize, new: usize, same_place: bool) -> bool {
        let unknown = |index: usize| !self.catalog.identities.contains_key(&self.resources[index].r#type);
        self.are_kin(old, new)
            || (same_place && unknown(old) && unknown(new) && self.resources[new].has_id_of(self.resources[old]))
    }

    /// One id can name different objects, as in two clusters.
    fn is_another_object(&self, new: &Resource, old: &Resource) -> bool {
        let path = self.catalog.succession(&old.r#type, &new.r#type).and_then(|entry| entry.unique_attribute.as_ref());
        let of = |resource: &Resource| {
            Some(resource.change.before.pointer(&format!("/{}", path?.replace('.', "/")))?.as_str()?.to_owned())
                .filter(|it| !it.is_empty())
        };
        of(new).zip(of(old)).is_some_and(|(new, old)| new != old)
    }

    fn fault(&self, index: usize) -> Option<String> {
        let resource = self.resources[index];
        let partner = self.partners.get(&index).map(|partner| self.resources[*partner]);
        let imported = resource.change.importing.is_some();
        let same_object = || {
            let others = resource.id().and_then(|id| self.by_id.get(id)).into_iter().flatten();
            others
                .filter(|other| **other != index && self.are_kin(index, **other))
                .map(|other| self.resources[*other])
                .next()
        };
        let other_id = imported && partner.is_some_and(|old| !resource.has_id_of(old));
        Some(match (resource.does("create"), resource.does("delete")) {
            _ if other_id => format!(
                "is imported under another object's id, not that of {}. Mend the import's `id`.",
                partner?.address
            ),
            _ if imported && partner.is_some_and(|old| self.is_another_object(resource, old)) => format!(
                "is imported with the id of {}, but is another object. Check the provider's connection, and refresh the state on the old code.",
                partner?.address
            ),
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
                let unexpected = self.unexpected_updates(resource, partner.filter(|_| imported))?;
                format!(
                    "would be updated in a way that the migration does not explain{unexpected}. Apply that change apart."
                )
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

    /// Whether the first plan on a provider's new major makes this change by itself.
    fn comes_with_a_major(&self, resource: &Resource, steps: &[String]) -> bool {
        let (change, Some(name)) = (&resource.change, steps.first()) else { return false };
        let is_held = |(attribute, json): &(String, String)| {
            attribute == name && serde_json::from_str(json).is_ok_and(|value| same(&change.before[name], &value))
        };
        let mut updates = self.catalog.first_updates().filter(|(_, trust)| *trust != Trust::Untrusted);
        updates.any(|(update, _)| {
            update.resource_type == resource.r#type
                && match has_true(&change.after_unknown[name]) {
                    true => update.unknown.contains(name),
                    false => change.after[name].is_null() && update.placeholders.iter().any(is_held),
                }
        })
    }

    /// An update is expected if the table lists it, and if it only puts back what the old address had.
    /// Where the plan does not show that, it may only fill in what is unset.
    fn unexpected_updates(&self, resource: &Resource, old: Option<&Resource>) -> Option<String> {
        let change = &resource.change;
        let mut changed = BTreeSet::new();
        differences(
            [&change.before, &change.after, &change.after_unknown],
            [&change.before_sensitive, &change.after_sensitive],
            &mut Vec::new(),
            &mut changed,
        );
        let entries =
            self.catalog.successors().filter(|it| !it.data && [&it.old_type, &it.new_type].contains(&&resource.r#type));
        let listed: Vec<&String> =
            entries.flat_map(|entry| &entry.expected_updates).filter(|_| change.importing.is_some()).collect();
        let named = |steps: &Vec<String>| {
            steps.iter().filter(|step| step.parse::<usize>().is_err()).cloned().collect::<Vec<_>>().join(".")
        };
        let restores = |steps: &Vec<String>| {
            let pointer = format!("/{}", steps.join("/"));
            let at = |value| Value::pointer(value, &pointer).unwrap_or(&Value::Null);
            let known = !has_true(at(&change.after_unknown));
            known
                && match old.and_then(|old| old.change.before.pointer(&pointer)) {
                    Some(had) => same(had, at(&change.after)),
                    None => only_adds(at(&change.before), at(&change.after)),
                }
        };
        let expected = |steps: &&Vec<String>| {
            listed.iter().any(|path| format!("{}.", named(steps)).starts_with(&format!("{path}."))) && restores(steps)
        };
        let explained = |steps: &&Vec<String>| expected(steps) || self.comes_with_a_major(resource, steps);
        let paths: BTreeSet<String> = changed.iter().filter(|steps| !explained(steps)).map(named).collect();
        match paths.is_empty() {
            true => (change.importing.is_none() && changed.is_empty()).then(String::new),
            false => Some(format!(": {}", Vec::from_iter(paths).join(", ").replace(char::is_control, " "))),
        }
    }
}
