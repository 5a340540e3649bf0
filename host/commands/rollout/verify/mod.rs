//! Implements `regraft verify`, which checks that a Terraform plan only carries out a migration.
//!
//! A plan may move, import and *forget* objects (remove them from the state without destroying
//! them), and make the in-place updates that the migration explains. Any other change is reported
//! as a violation in the resulting [`Verdict`]. The verdict never includes values from the plan,
//! since even an id can be secret.

mod named_items;
mod pairing;
mod plan;
mod updates;
mod values;

use std::path::Path;

use anyhow::{Context, Result};

use crate::model::pattern;
use crate::report::{Verdict, Violation};
use crate::rules::Catalog;
use crate::workspace::json;
use pairing::Pairing;
use plan::{Invocation, Plan, Resource};
use updates::Update;

/// The plan actions that do not modify the live object.
const HARMLESS_ACTIONS: [&str; 3] = ["no-op", "read", "forget"];

/// Checks the output of `terraform show -json` in `file`.
///
/// A violation whose address matches a pattern in `allowed` is only counted, and not reported.
pub fn check_plan(file: &Path, allowed: &[String], catalog: &Catalog) -> Result<Verdict> {
    let plan = read_plan(file).with_context(|| format!("Cannot judge {}", file.display()))?;
    let mut verdict = Verdict {
        plan: file.display().to_string(),
        partial: plan.complete == Some(false),
        ..Verdict::default()
    };

    let resources = plan.managed_resources();
    let pairing = Pairing::new(&resources, catalog);
    for (index, resource) in resources.iter().enumerate() {
        match find_violation(resource, index, &pairing, catalog) {
            None => count_actions(&mut verdict, resource),
            Some(_) if is_allowed(&resource.address, allowed) => verdict.allowed += 1,
            Some(message) => add_violation(&mut verdict, &resource.address, &message),
        }
    }

    for invocation in plan.action_invocations.as_deref().unwrap_or_default() {
        let address = invocation.address.as_deref().unwrap_or("an action");
        if is_allowed(address, allowed) {
            verdict.allowed += 1;
        } else {
            add_violation(&mut verdict, address, &describe_invocation(invocation));
        }
    }

    // These messages follow the address, as in "the plan failed, so it does not show every change".
    if plan.errored {
        let message = "failed, so it does not show every change. Mend its error.";
        add_violation(&mut verdict, "the plan", message);
    }
    if plan.defers_anything() {
        let message = "defers changes, which cannot be judged. Plan again once they are known.";
        add_violation(&mut verdict, "the plan", message);
    }
    Ok(verdict)
}

fn read_plan(file: &Path) -> Result<Plan> {
    Plan::parse(&json::read(file)?)
}

fn is_allowed(address: &str, allowed: &[String]) -> bool {
    allowed.iter().any(|glob| pattern::matches(glob, address))
}

fn count_actions(verdict: &mut Verdict, resource: &Resource) {
    verdict.imports += usize::from(resource.is_imported());
    verdict.forgets += usize::from(resource.has_action("forget"));
    verdict.moves += usize::from(resource.previous_address.is_some());
    verdict.updates += usize::from(resource.has_action("update"));
}

fn add_violation(verdict: &mut Verdict, address: &str, message: &str) {
    // Replace control characters, so that text from the plan cannot break the line.
    verdict.violations.push(Violation {
        address: address.replace(char::is_control, " "),
        message: message.replace(char::is_control, " "),
    });
}

/// Checks the planned change to the resource at `index`, and returns a message if it is a
/// violation.
///
/// The message is printed after the resource's address, as in "would be created".
fn find_violation(
    resource: &Resource,
    index: usize,
    pairing: &Pairing,
    catalog: &Catalog,
) -> Option<String> {
    if let Some(message) = find_import_mismatch(index, pairing) {
        return Some(message);
    }
    if let Some(message) = find_create_or_delete(resource) {
        return Some(message.to_owned());
    }

    if !pairing.is_paired(index) {
        if resource.has_action("forget") {
            let message = "is forgotten but not imported, so nothing would manage it. \
                Add an `import` block.";
            return Some(message.to_owned());
        }
        // Two addresses would manage one object. If the other one is deleted, that is reported as a
        // violation of its own.
        if resource.is_imported()
            && let Some(other) = pairing.find_other_with_same_id(index)
            && !other.has_action("delete")
        {
            return Some(format!(
                "is imported under another object's id: {} has it too. Mend the import's `id`.",
                other.address
            ));
        }
    }

    if resource.has_action("update") {
        let update = Update {
            catalog,
            resource,
            forgotten: pairing
                .forgotten_paired_with(index)
                .map(|old| pairing.get(old)),
        };
        return update.find_violation();
    }

    if resource
        .change
        .actions
        .iter()
        .all(|action| HARMLESS_ACTIONS.contains(&action.as_str()))
    {
        return None;
    }
    Some("has an action that this regraft does not know. Read the plan.".to_owned())
}

/// Returns a message if an import targets a different object than the forgotten resource that it is
/// paired with.
fn find_import_mismatch(index: usize, pairing: &Pairing) -> Option<String> {
    let forgotten = pairing.forgotten_paired_with(index)?;
    let old_address = &pairing.get(forgotten).address;

    if !pairing.imports_id_of(index, forgotten) {
        return Some(format!(
            "is imported under another object's id, not that of {old_address}. \
             Mend the import's `id`."
        ));
    }
    if pairing.imports_another_object(index, forgotten) {
        return Some(format!(
            "is imported with the id of {old_address}, but is another object. \
             Check the provider's connection, and refresh the state on the old code."
        ));
    }
    None
}

/// Returns a message if the plan creates, destroys or replaces the live object.
fn find_create_or_delete(resource: &Resource) -> Option<&'static str> {
    let is_created = resource.has_action("create");
    let is_destroyed = resource.has_action("delete");
    // A plan lists a replacement as `["delete", "create"]`, or in the opposite order under
    // `create_before_destroy`.
    let is_replaced = is_created && is_destroyed;

    if is_replaced && resource.is_imported() {
        Some(
            "would be replaced. Find the argument that forces it; \
             the state route avoids what an import causes.",
        )
    } else if is_replaced {
        Some("would be replaced. Find the argument that forces it.")
    } else if is_created {
        Some("would be created. If the object exists, it needs an `import` block.")
    } else if is_destroyed {
        Some(
            "would be destroyed. If it has a new address, \
             it needs a `removed` block with `destroy = false`.",
        )
    } else {
        None
    }
}

/// Returns the violation message for an `action` block that the plan would run.
fn describe_invocation(invocation: &Invocation) -> String {
    match invocation.triggering_resource() {
        Some(resource) => format!(
            "would be run by the change to {resource}. \
             Take its `action_trigger` out for the migration, or take the state route."
        ),
        None => "would be run, and no plan shows what an action does. \
            Run it apart from the migration."
            .to_owned(),
    }
}
