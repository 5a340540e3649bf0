//! Rules that migrate the Kubernetes provider's unversioned types to their versioned successors,
//! such as `kubernetes_secret` to `kubernetes_secret_v1`.
//!
//! [`rules`] reports what must change. The provider cannot move state between types, so each
//! resource is imported under its new type. [`imports`] predicts the side effects of that import
//! for the host, the `regraft` binary that runs this component.

mod imports;
mod ingress;
mod rules;
mod stubs;
mod types;

use regraft_sdk::{
    Component, Description, Directory, Interest, Outcome, ProviderSchema, Rule, UpgradeInfo,
    UpgradeStep, UpgradeSubject, declare_constraint_rule, declare_upgrade,
};

use rules::{RULES, RuleContext, old_constraint};

const PROVIDER: &str = "hashicorp/kubernetes";

/// The nested blocks and the collections of each of the provider's types.
const SCHEMA: &str = include_str!("../schema.txt");

/// The arguments that the provider's schemas mark as sensitive or write-only, one on each line.
const SENSITIVE_IN_SCHEMAS: &str = include_str!("../sensitive.txt");

/// The component's entry point, through which the host lists and runs the rules.
pub struct Kubernetes;

regraft_sdk::export!(Kubernetes);

impl Component for Kubernetes {
    fn describe() -> Description {
        let interests = vec![Interest::Provider(PROVIDER.to_owned())];
        let rules = RULES.iter().map(Rule::info).collect();

        declare_upgrade(&UpgradeInfo {
            subject: UpgradeSubject::Provider(PROVIDER.to_owned()),
            steps: vec![UpgradeStep { from: 2, to: 3 }],
        });
        declare_constraint_rule(old_constraint::ID);

        Description {
            schemas: vec![ProviderSchema::from_table(PROVIDER, "2.0.0", SCHEMA)],
            successors: types::successors(),
            sensitive_arguments: sensitive_arguments(),
            ..Description::new("kubernetes", interests, rules)
        }
    }

    fn check(directory: &Directory, outcome: &mut Outcome) {
        let context = RuleContext {
            directory,
            blocks: directory.find(&["resource", "data"], Some(PROVIDER)),
            provider: directory.provider(PROVIDER),
        };
        for rule in RULES {
            (rule.check)(&context, outcome);
        }

        let imports = imports::ImportChecker::new(directory);
        for block in &context.blocks {
            if let Some(note) = imports.check(block) {
                outcome.import_notes.push(note);
            }
        }
    }
}

/// Returns the arguments whose values must be redacted from reports, each as `TYPE.ARGUMENT`.
fn sensitive_arguments() -> Vec<String> {
    let mut arguments: Vec<String> = SENSITIVE_IN_SCHEMAS
        .lines()
        .filter(|line| !line.starts_with('#'))
        .map(str::to_owned)
        .collect();

    // This type writes a Secret's data, though its schema does not mark that.
    arguments.push("kubernetes_secret_v1_data.data".to_owned());
    arguments
}
