//! Finds a `removed` block that does not set `lifecycle.destroy`. The default differs between the
//! engines: Terraform destroys the object, and OpenTofu keeps it.
//!
//! ```hcl
//! removed {
//!   from = aws_instance.web
//! }
//! ```
//!
//! The patch adds `lifecycle { destroy = false }`.

use regraft_sdk::{Block, Directory, Edit, Engine, Finding, Fix, Patch, Safety, Severity};

use crate::support::context::RuleContext;
use crate::support::engine::features::REMOVED_LIFECYCLE;
use crate::support::refactoring::Removal;
use crate::support::tofu_files::is_tofu_file;

pub const ID: &str = "terraform/removed-without-destroy";
pub const PAGE: &str = include_str!("removed_without_destroy.md");

pub fn check(context: &RuleContext, findings: &mut Vec<Finding>) {
    let engines = context.engines();
    for removal in &context.tree().blocks().removals {
        if removal.destroy.is_some() {
            continue;
        }

        let only_opentofu =
            is_tofu_file(&removal.block.path) || engines.all_pin_only(Engine::Opentofu);
        // OpenTofu before 1.10 does not support `lifecycle` here, so there is nothing to suggest.
        if only_opentofu && engines.may_lack(&REMOVED_LIFECYCLE) {
            continue;
        }

        let engine = if only_opentofu {
            Engine::Opentofu
        } else {
            Engine::Terraform
        };
        let fix = build_fix(context.directory, removal, engine);
        findings.push(report(removal, engine, fix));
    }
}

/// Builds a fix that adds `destroy = false`.
///
/// The patch is safe only on OpenTofu, where it matches the default. On Terraform it changes what
/// the plan does.
fn build_fix(directory: &Directory, removal: &Removal, engine: Engine) -> Fix {
    let Some(edits) = add_destroy_false(directory, &removal.block) else {
        let advice = "Add `lifecycle { destroy = false }` to keep the object, or `destroy = true` \
                      to destroy it.";
        return Fix::Manual(advice.to_owned());
    };

    let patch = Patch::new(edits);
    match engine {
        Engine::Opentofu => patch.safety(Safety::Safe).into(),
        Engine::Terraform => patch.note(unsafe_patch_note(removal)).into(),
    }
}

/// Builds the edits that set `destroy = false`. Returns `None` for a block with a provisioner,
/// which runs only if the object is destroyed.
fn add_destroy_false(directory: &Directory, removed: &Block) -> Option<Vec<Edit>> {
    if removed.child("provisioner").is_some() {
        return None;
    }

    let path = ["lifecycle", "destroy"];
    directory.set_in_block(removed, &path, "false").ok()
}

fn report(removal: &Removal, engine: Engine, fix: Fix) -> Finding {
    let (severity, result) = match engine {
        Engine::Opentofu => (
            Severity::Warning,
            "OpenTofu keeps the object, but Terraform would destroy it",
        ),
        Engine::Terraform => (
            Severity::Error,
            "Terraform destroys the object, though OpenTofu would keep it",
        ),
    };

    let from = &removal.from;
    let message = format!("The `removed` block for `{from}` has no `destroy`: {result}");
    Finding::new(ID, severity, removal.location(), message, fix).about(from.keyless())
}

/// Returns the note that explains why the patch is unsafe on Terraform.
fn unsafe_patch_note(removal: &Removal) -> String {
    let from = &removal.from;
    format!("It keeps the object of `{from}`. To destroy it, write `destroy = true`.")
}
