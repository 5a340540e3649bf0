//! Finds braces that may be a block or a map, where the provider's schema is not known. They are
//! left as they are, so the upgraded code may still fail. There is one finding for each provider.
//!
//! ```hcl
//! resource "example_thing" "main" {
//!   settings { size = 3 }  # or should it be settings = { size = 3 }?
//! }
//! ```

use std::collections::BTreeMap;

use regraft_sdk::Severity;

use crate::legacy::form::Form;
use crate::legacy::module::{Member, Module};
use crate::legacy::proposal::Proposal;

pub const ID: &str = "terraform/unknown-schema";
pub const PAGE: &str = include_str!("unknown_schema.md");

const ADVICE: &str = "In an empty directory that requires the provider, run `terraform init` and \
                      `terraform providers schema -json > schema.json`. Then pass \
                      `--schema schema.json`.";

pub fn check<'a>(module: &Module<'a>, proposals: &mut Vec<Proposal<'a>>) {
    if module.is_modern {
        return;
    }

    let mut by_provider: BTreeMap<&str, Vec<&Member>> = BTreeMap::new();
    for member in &module.members {
        if member.form == Form::Unknown {
            let provider = member.provider().unwrap_or_default();
            by_provider.entry(provider).or_default().push(member);
        }
    }

    let severity = if module.is_legacy {
        Severity::Warning
    } else {
        Severity::Note
    };
    for (provider, members) in by_provider {
        let first = members[0];
        let message = message(provider, first.entry.name, members.len() - 1);
        let proposal = first.warning(ID, first.entry.key.span, message);
        proposals.push(proposal.with_severity(severity).manual(ADVICE));
    }
}

fn message(provider: &str, name: &str, others: usize) -> String {
    let more = match others {
        0 => String::new(),
        _ => format!(", nor for {others} more in this directory"),
    };
    format!(
        "Without the schema of `{provider}`, regraft cannot tell if `{name}` is a block or a \
         map{more}"
    )
}
