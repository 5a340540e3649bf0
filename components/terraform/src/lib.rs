//! Rules about the language itself, for any provider.

mod legacy;
mod lost_state;
mod missing_import;
mod stale_migration;
mod syntax_error;
mod twin;
mod unpaired_import;

use regraft_sdk::{Component, Description, Directory, Interest, Outcome, RuleInfo, SettingInfo};

pub struct Terraform;

regraft_sdk::export!(Terraform);

impl Component for Terraform {
    fn describe() -> Description {
        let mut rules = vec![
            RuleInfo::new(lost_state::ID, include_str!("../pages/lost-state.md")),
            RuleInfo::new(missing_import::ID, include_str!("../pages/missing-import.md")),
            RuleInfo::new(stale_migration::ID, include_str!("../pages/stale-migration.md")),
            RuleInfo::new(syntax_error::ID, include_str!("../pages/syntax-error.md")),
            RuleInfo::new(unpaired_import::ID, include_str!("../pages/unpaired-import.md")),
        ];
        rules.extend(legacy::rules());
        let settings = vec![
            SettingInfo {
                key: "terraform.import-switch".to_owned(),
                summary: "Wrap generated imports in one variable, so that a new environment can turn them off"
                    .to_owned(),
                values: vec!["true".to_owned(), "false".to_owned()],
            },
            SettingInfo {
                key: "terraform.route".to_owned(),
                summary: "Carry state across a retype with `removed` and `import`, or by rewriting the state"
                    .to_owned(),
                values: vec!["import".to_owned(), "state".to_owned()],
            },
        ];
        Description { settings, ..Description::new("terraform", vec![Interest::Terraform], rules) }
    }

    fn check(directory: &Directory, outcome: &mut Outcome) {
        legacy::check(directory, outcome);
        // What an unreadable file declares is unknown, so nothing can be said to be missing.
        if syntax_error::check(directory, outcome) {
            return;
        }
        lost_state::check(directory, outcome);
        missing_import::check(directory, outcome);
        stale_migration::check(directory, outcome);
        unpaired_import::check(directory, outcome);
    }
}
