//! Finds a `regraft_migrations.tf` that has not changed for more than 30 days.
//!
//! regraft writes its generated migration blocks to that file. They are needed only until they have
//! been applied to every state. After that, a leftover `import` fails in any new environment, where
//! the object does not exist.

use regraft_sdk::{DirectoryKind, Finding, Fix, Location, Severity};

use crate::support::context::RuleContext;

pub const ID: &str = "terraform/stale-migration";
pub const PAGE: &str = include_str!("stale_migration.md");

const MAX_AGE_IN_DAYS: u32 = 30;

pub fn check(context: &RuleContext, findings: &mut Vec<Finding>) {
    let Some((path, age_in_days)) = context.directory.generated_file() else {
        return;
    };
    // Skip modules that are published for other repositories. Their consumers may upgrade much
    // later, and still need the blocks.
    if context.directory.kind() == DirectoryKind::Published {
        return;
    }

    if age_in_days > MAX_AGE_IN_DAYS {
        findings.push(report(&path));
    }
}

fn report(path: &str) -> Finding {
    let message =
        format!("These generated blocks have been here for more than {MAX_AGE_IN_DAYS} days");
    let advice = "Once every state has been applied with them, run `regraft cleanup`.";
    let fix = Fix::Manual(advice.to_owned());
    // The finding is about the whole file, so point at its first byte.
    Finding::new(ID, Severity::Note, Location::new(path, 0..1), message, fix)
}
