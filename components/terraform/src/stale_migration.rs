//! A generated file that has been there for long.

use regraft_sdk::{Directory, DirectoryKind, Finding, Fix, Location, Outcome, Severity, Span};

pub const ID: &str = "terraform/stale-migration";
const PATIENCE_IN_DAYS: u32 = 30;

pub fn check(directory: &Directory, outcome: &mut Outcome) {
    // A published module's blocks are for consumers, who take their time.
    let Some((path, days)) = directory
        .generated_file()
        .filter(|_| directory.kind() != DirectoryKind::Published)
    else {
        return;
    };
    if days > PATIENCE_IN_DAYS {
        let message =
            format!("These generated blocks have been here for more than {PATIENCE_IN_DAYS} days");
        let fix = Fix::Manual(
            "Once every state has been applied with them, run `regraft cleanup`.".to_owned(),
        );
        outcome.findings.push(Finding::new(
            ID,
            Severity::Note,
            Location {
                path,
                span: Span { start: 0, end: 1 },
            },
            message,
            fix,
        ));
    }
}
