//! Rules for the Kubernetes provider.

mod hidden_keys;
mod ignored;
mod import_effects;
mod ingress;
mod old_constraint;
mod provider;
mod secret;
mod stubs;
mod traps;
mod types;
mod unsupported_move;
mod unversioned_type;

use regraft_sdk::{Component, Description, Directory, Interest, Outcome, ProviderSchema, RuleInfo};

const PROVIDER: &str = "hashicorp/kubernetes";

pub struct Kubernetes;

regraft_sdk::export!(Kubernetes);

impl Component for Kubernetes {
    fn describe() -> Description {
        let rules = vec![
            RuleInfo::new(
                old_constraint::ID,
                include_str!("../pages/old-constraint.md"),
            ),
            RuleInfo::new(
                unsupported_move::ID,
                include_str!("../pages/unsupported-move.md"),
            ),
            RuleInfo::new(
                unversioned_type::ID,
                include_str!("../pages/unversioned-type.md"),
            ),
        ];
        let in_schemas = include_str!("../sensitive.txt")
            .lines()
            .filter(|line| !line.starts_with('#'));
        // This type writes a Secret's data, though its schema does not mark that.
        let sensitive = in_schemas.chain(["kubernetes_secret_v1_data.data"]);
        Description {
            schemas: vec![ProviderSchema::from_table(
                PROVIDER,
                "2.0.0",
                include_str!("../schema.txt"),
            )],
            successors: types::successors(),
            tables: vec![("provider-majors".to_owned(), format!("{PROVIDER} 2 3"))],
            sensitive_arguments: sensitive.map(str::to_owned).collect(),
            ..Description::new(
                "kubernetes",
                vec![Interest::Provider(PROVIDER.to_owned())],
                rules,
            )
        }
    }

    fn check(directory: &Directory, outcome: &mut Outcome) {
        let blocks = directory.find(&["resource", "data"], Some(PROVIDER));
        let provider = directory.provider(PROVIDER);
        let providers = provider::Providers::of(directory);
        let with_revision_read =
            std::cell::LazyCell::new(|| import_effects::with_revision_read(directory));
        for block in &blocks {
            unversioned_type::check(directory, block, &provider, outcome);
            let is_revision_read = || with_revision_read.contains(&block.address());
            outcome
                .import_notes
                .extend(import_effects::note(&providers, block, is_revision_read));
        }
        unsupported_move::check(directory, outcome);
        old_constraint::check(&provider, outcome);
    }
}
