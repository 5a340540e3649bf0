//! Finds providers that have a `version` in their `provider` block, or that need a `source`. Both
//! now belong in `required_providers`. Without a source, Terraform looks for the provider only
//! under `hashicorp/`.
//!
//! ```hcl
//! provider "aws" {
//!   version = "~> 2.0"  # moves to required_providers
//! }
//! ```

use std::collections::BTreeMap;

use regraft_sdk::Edit;

use crate::legacy::key_value::entries;
use crate::legacy::layout::indentation;
use crate::legacy::module::{Member, Module};
use crate::legacy::proposal::UpgradeProposal;
use crate::legacy::source::{SourceFile, contains_word, span};

pub const ID: &str = "terraform/provider-requirement";
pub const PAGE: &str = include_str!("provider_requirement.md");

/// The providers that Terraform and OpenTofu find without an explicit source.
const OFFICIAL_PROVIDERS: &str = "\
    ad archive aws awscc azuread azurerm azurestack boundary cloudinit consul dns external google \
    google-beta googleworkspace hcp hcs helm http kubernetes local nomad null opc oraclepaas \
    random salesforce template terraform tfe time tls vault vsphere";

/// The data for one provider's entry in `required_providers`.
struct Requirement<'m, 'a> {
    name: &'a str,
    /// The first block that uses the provider.
    first_user: &'m Member<'a>,
    /// The `version` arguments in the provider's `provider` blocks.
    versions: Vec<&'m Member<'a>>,
    /// The source address to add, if one is missing and the provider's schema specifies it.
    source: Option<String>,
}

pub fn check<'a>(module: &Module<'a>, proposals: &mut Vec<UpgradeProposal<'a>>) {
    let mut new_requirements = Vec::new();
    let mut patchable_proposals = Vec::new();

    for mut requirement in collect_requirements(module) {
        let name = requirement.name;
        let existing_member = module
            .members_at(&["terraform", "required_providers"], name)
            .next();
        // The empty path asks for the provider itself, whose schema includes its source address.
        let schema = module.directory.schema(name, &[]);

        let has_source = existing_member.is_some_and(|entry| entry.get("source").is_some());
        if !has_source && !contains_word(OFFICIAL_PROVIDERS, name) {
            match schema {
                Some(schema) => requirement.source = Some(schema.provider),
                None => {
                    proposals.push(report_missing_source(&requirement).manual(advise_source(name)))
                }
            }
        }

        let provider_proposals = report(&requirement);
        // An existing entry is never edited. Only a provider without one gets a patch.
        if existing_member.is_some() {
            for proposal in provider_proposals {
                proposals.push(proposal.manual(advise_existing_entry(name)));
            }
        } else if !provider_proposals.is_empty() {
            patchable_proposals.extend(provider_proposals);
            new_requirements.push(requirement);
        }
    }

    // A module may have only one `required_providers`, so all providers share one patch. The patch
    // edits whole lines, so it is blocked until an earlier round has fixed the layout.
    let edits = build_edits(module, &new_requirements);
    let must_wait = !has_valid_layout(module);
    for mut proposal in patchable_proposals {
        proposal.edits.clone_from(&edits);
        if must_wait {
            let reason = "It follows the patch that mends the layout. `regraft fix` makes both.";
            proposal.refuse(reason.to_owned());
        }
        proposals.push(proposal);
    }
}

/// Returns a requirement for each provider that the module uses, in the order of their names.
fn collect_requirements<'m, 'a>(module: &'m Module<'a>) -> Vec<Requirement<'m, 'a>> {
    let mut requirements = BTreeMap::new();
    for member in &module.members {
        let Some(name) = member.provider() else {
            continue;
        };
        let requirement = requirements.entry(name).or_insert(Requirement {
            name,
            first_user: member,
            versions: Vec::new(),
            source: None,
        });
        if member.is(&["provider"], "version") && member.entry.value.text().is_some() {
            requirement.versions.push(member);
        }
    }
    requirements.into_values().collect()
}

/// Returns whether every file parses, and every top-level block uses block syntax.
fn has_valid_layout(module: &Module) -> bool {
    module.files.iter().all(|file| file.source.parses)
        && module
            .members
            .iter()
            .all(|member| member.top_level.is_block())
}

/// Builds the edits that remove each `version` from its `provider` block, and add the new entries.
///
/// The entries go into the existing `required_providers` block. That block, and the `terraform`
/// block around it, are created if they are missing.
fn build_edits(module: &Module, requirements: &[Requirement]) -> Vec<Edit> {
    let Some(first) = requirements.first() else {
        return Vec::new();
    };

    let mut edits = Vec::new();
    let mut new_entries = String::new();
    for requirement in requirements {
        new_entries += &format_entry(requirement);
        for version in &requirement.versions {
            edits.push(Edit::Remove(version.source.at(version.entry.span())));
        }
    }

    let new_block = format!("  required_providers {{\n{new_entries}  }}\n");
    if let Some(existing_member) = module
        .members_at(&["terraform"], "required_providers")
        .next()
    {
        edits.extend(append_lines(existing_member, &new_entries));
    } else if let Some(terraform) = module.members_at(&[], "terraform").next() {
        let is_empty = terraform.entry.value.children.is_empty();
        let blank_line = if is_empty { "" } else { "\n" };
        edits.extend(append_lines(terraform, &format!("{blank_line}{new_block}")));
    } else {
        // Add the block to the file with the first `version`, or else with the first use.
        let anchor = first.versions.first().unwrap_or(&first.first_user);
        edits.push(append_terraform_block(anchor.source, &new_block));
    }
    edits
}

/// Returns the text of one provider's entry in `required_providers`.
///
/// ```hcl
/// aws = {
///   version = "~> 2.0"
/// }
/// ```
fn format_entry(requirement: &Requirement) -> String {
    let mut versions: Vec<&str> = requirement
        .versions
        .iter()
        .filter_map(|argument| argument.entry.value.text())
        .collect();
    // Aliases of one provider often repeat the same constraint.
    versions.dedup();

    let mut text = format!("    {} = {{\n", requirement.name);
    if let Some(source) = &requirement.source {
        // The `=` lines up with that of `version`.
        let padding = if versions.is_empty() { "" } else { " " };
        text += &format!("      source{padding} = \"{source}\"\n");
    }
    if !versions.is_empty() {
        text += &format!("      version = \"{}\"\n", versions.join(", "));
    }
    text + "    }\n"
}

/// Appends lines to the body of a block. A single-line block is split into several lines first.
fn append_lines(block: &Member, lines: &str) -> Vec<Edit> {
    let source = block.source;
    let body = block.entry.value;
    // Select the indentation before the closing brace. If that brace starts its line, insert the
    // new lines above it.
    let before_brace = source.space_before(body.span.end - 1);
    if source.follows_line_break(before_brace.start) {
        let line_start = span(before_brace.start, before_brace.start);
        return vec![Edit::replace(source.at(line_start), lines)];
    }

    let indent = indentation(block.path.len());
    let mut edits = Vec::new();
    for entry in entries(source, body) {
        let before_key = source.space_before(entry.key.span.start);
        edits.push(Edit::replace(
            source.at(before_key),
            format!("\n{indent}  "),
        ));
    }
    edits.push(Edit::replace(
        source.at(before_brace),
        format!("\n{lines}{indent}"),
    ));
    edits
}

/// Adds a `terraform` block at the end of a file, after a blank line.
fn append_terraform_block(source: &SourceFile, body: &str) -> Edit {
    let end = source.text.len() as u32;
    let separator = if source.text.ends_with('\n') {
        "\n"
    } else {
        "\n\n"
    };
    let text = format!("{separator}terraform {{\n{body}}}\n");
    Edit::replace(source.at(span(end, end)), text)
}

/// Reports each misplaced `version` of a provider, and its missing source if the patch can add it.
fn report<'a>(requirement: &Requirement<'_, 'a>) -> Vec<UpgradeProposal<'a>> {
    let name = requirement.name;

    let mut proposals = Vec::new();
    for version in &requirement.versions {
        let message = format!("The version of `{name}` belongs in `required_providers`");
        proposals.push(version.warning(ID, version.entry.key.span, message));
    }
    if requirement.source.is_some() {
        let note = "A state that was written before provider sources needs \
                    `terraform state replace-provider`.";
        proposals.push(report_missing_source(requirement).with_note(note));
    }
    proposals
}

fn report_missing_source<'a>(requirement: &Requirement<'_, 'a>) -> UpgradeProposal<'a> {
    let name = requirement.name;
    let user = requirement.first_user;
    let message = format!("`{name}` has no source, so the engine looks for `hashicorp/{name}`");
    user.warning(ID, user.entry.key.span, message)
}

fn advise_source(name: &str) -> String {
    format!(
        "Add `{name} = {{ source = \"OWNER/{name}\" }}` to `required_providers`, or pass \
         `--schema`."
    )
}

fn advise_existing_entry(name: &str) -> String {
    format!("`required_providers` has an entry for `{name}` already. Add it there.")
}
