//! Finds entries that could be either a block or a map, because the provider's schema is not
//! available. These are left unchanged, so the upgraded code may still fail. The rule reports one
//! finding per provider.
//!
//! ```hcl
//! resource "example_thing" "main" {
//!   settings { size = 3 }  # or should it be settings = { size = 3 }?
//! }
//! ```

use std::collections::BTreeMap;

use regraft_sdk::Severity;

use crate::legacy::detect::Dialect;
use crate::legacy::form::Form;
use crate::legacy::module::{Member, Module};
use crate::legacy::proposal::UpgradeProposal;

pub const ID: &str = "terraform/unknown-schema";
pub const PAGE: &str = include_str!("unknown_schema.md");

const ADVICE: &str = "In an empty directory that requires the provider, run `terraform init` and \
                      `terraform providers schema -json > schema.json`. Then pass \
                      `--schema schema.json`.";

pub fn check<'a>(module: &Module<'a>, proposals: &mut Vec<UpgradeProposal<'a>>) {
    if module.dialect == Dialect::Modern {
        return;
    }

    let mut members_by_provider: BTreeMap<&str, Vec<&Member>> = BTreeMap::new();
    for member in &module.members {
        if member.form == Form::Unknown {
            let provider = member.provider().unwrap_or_default();
            members_by_provider
                .entry(provider)
                .or_default()
                .push(member);
        }
    }

    let severity = if module.dialect == Dialect::Legacy {
        Severity::Warning
    } else {
        Severity::Note
    };
    for (provider, members) in members_by_provider {
        // Each list has at least one member. The others are only counted in the message.
        let first_member = members[0];
        let message = message(provider, first_member.entry.name, members.len() - 1);
        let proposal = first_member.warning(ID, first_member.entry.key.span, message);
        proposals.push(proposal.with_severity(severity).manual(ADVICE));
    }
}

fn message(provider: &str, name: &str, other_count: usize) -> String {
    let suffix = match other_count {
        0 => String::new(),
        _ => format!(", nor for {other_count} more in this directory"),
    };
    format!(
        "Without the schema of `{provider}`, regraft cannot tell if `{name}` is a block or a \
         map{suffix}"
    )
}
