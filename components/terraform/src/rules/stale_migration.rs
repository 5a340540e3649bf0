//! Finds a `regraft_migrations.tf` that has not changed for a long time.
//!
//! Its blocks are needed only until every state has been applied with them. After that, an
//! `import` in it fails in a new environment, where the object does not exist.

use regraft_sdk::{DirectoryKind, Finding, Fix, Location, Severity};

use crate::support::context::Context;

pub const ID: &str = "terraform/stale-migration";
pub const PAGE: &str = include_str!("stale_migration.md");

const MAX_AGE_IN_DAYS: u32 = 30;

pub fn check(context: &Context, findings: &mut Vec<Finding>) {
    let Some((path, age_in_days)) = context.directory.generated_file() else {
        return;
    };
    // The blocks of a published module are for its consumers, who take their time.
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
    Finding::new(ID, Severity::Note, Location::new(path, 0..1), message, fix)
}
