//! The built-in rules about the Terraform language itself, for any provider.
//!
//! - `rules` checks `moved`, `removed` and `import` blocks, and the engine that runs the code.
//! - `support` contains the code that those rules share.
//! - `legacy` is the upgrade from Terraform 0.11, which has rules of its own.

mod legacy;
mod rules;
mod support;

use regraft_sdk::{
    Component, Description, Directory, Interest, Outcome, SettingInfo, declare_constraint_rule,
};

/// The paths of the blocks that make a provider run an external program.
const COMMANDS: [&str; 4] = [
    "data.external",
    "ephemeral.external",
    "provider.*.exec",
    "provider.*.*.exec",
];

pub struct Terraform;

regraft_sdk::export!(Terraform);

impl Component for Terraform {
    fn describe() -> Description {
        let mut rules = rules::describe();
        rules.extend(legacy::describe());
        declare_constraint_rule(legacy::OLD_CONSTRAINT);

        Description {
            settings: settings(),
            commands: COMMANDS.map(str::to_owned).into(),
            ..Description::new("terraform", vec![Interest::Terraform], rules)
        }
    }

    fn check(directory: &Directory, outcome: &mut Outcome) {
        // The upgrade runs first, because `syntax-error` refers to its findings.
        legacy::check(directory, &mut outcome.findings);
        rules::check(directory, &mut outcome.findings);
    }
}

/// Returns the options that `--set` accepts for this component.
fn settings() -> Vec<SettingInfo> {
    vec![
        SettingInfo {
            key: "terraform.import-switch".to_owned(),
            summary: "Wrap generated imports in one variable, so that a new environment can turn \
                      them off"
                .to_owned(),
            values: vec!["true".to_owned(), "false".to_owned()],
        },
        SettingInfo {
            key: "terraform.route".to_owned(),
            summary: "Carry state across a retype with `removed` and `import`, or by rewriting \
                      the state"
                .to_owned(),
            values: vec!["import".to_owned(), "state".to_owned()],
        },
    ]
}
