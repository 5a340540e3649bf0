//! Braces that may be a block or a map, for a provider whose schema is not known.

use std::collections::BTreeMap;

use regraft_sdk::Severity;

use super::change::Change;
use super::module::{Member, Module};
use super::structure::Form;

pub const ID: &str = "terraform/unknown-schema";

pub fn check<'a>(module: &Module<'a>, changes: &mut Vec<Change<'a>>) {
    let mut by_provider: BTreeMap<&str, Vec<&Member>> = BTreeMap::new();
    for member in module
        .members
        .iter()
        .filter(|member| member.form == Form::Unknown && !module.recent)
    {
        by_provider
            .entry(member.top.provider(member.place.source).unwrap_or_default())
            .or_default()
            .push(member);
    }
    for (provider, members) in by_provider {
        let (first, others) = (members[0], members.len() - 1);
        let more = if others == 0 {
            String::new()
        } else {
            format!(", nor for {others} more in this directory")
        };
        let name = first.entry.name;
        let message = format!(
            "Without the schema of `{provider}`, regraft cannot tell if `{name}` is a block or a map{more}"
        );
        let mut change = first
            .place
            .warning(ID, first.entry.key.span, message)
            .manual(
                "In an empty directory that requires the provider, run `terraform init` and \
             `terraform providers schema -json > schema.json`. Then pass `--schema schema.json`.",
            );
        if !module.old {
            change.severity = Severity::Note;
        }
        changes.push(change);
    }
}
