//! Upgrades code that was written for Terraform 0.11, here called *legacy* code. The user guide is
//! `docs/guides/terraform-0.11.md`.
//!
//! [`check`] reads a directory into a [`Module`] and runs the rules on it. Each rule creates
//! [`UpgradeProposal`]s (draft findings with their edits), which become findings once all rules
//! have run.
//!
//! Each rule makes the smallest edits that it can, so that all of them fit into one patch. The
//! patched code is no longer detected as legacy code, so a value that the first round of fixes does
//! not preserve cannot be preserved by a second.

mod detect;
mod form;
mod heredoc;
mod key_value;
mod layout;
mod merge;
mod module;
mod proposal;
mod rules;
mod source;
mod types;

use regraft_sdk::{Directory, Finding, Severity, Version};

use detect::Dialect;
use module::Module;
use proposal::UpgradeProposal;
use rules::RuleScope;
pub use rules::{OLD_CONSTRAINT, describe};
use source::SourceFile;

/// The first Terraform release that uses the current language (HCL 2).
const FIRST_CURRENT_RELEASE: Version = Version::new(0, 12, 0);

/// Runs the upgrade rules on a directory, and appends their results to `findings`.
pub fn check(directory: &Directory, findings: &mut Vec<Finding>) {
    let target = regraft_sdk::target("terraform");
    let files = directory.files();
    let sources = SourceFile::read_all(directory, &files);
    let is_legacy = detect::is_legacy(directory, &files, &sources);

    // If the code is current and no upgrade was requested, use a cheap text scan to select the
    // files and rules, instead of building every syntax tree.
    let needs_all_rules =
        target.is_some() || is_legacy || sources.iter().any(|source| !source.parses);
    let scope = if needs_all_rules {
        RuleScope::everything(&sources)
    } else {
        RuleScope::by_scanning(directory, &sources)
    };

    let mut module = Module::read(directory, &scope.sources, is_legacy, target);
    if needs_all_rules && detect::is_modern(&module) {
        module.dialect = Dialect::Modern;
    }
    let mut proposals = rules::check(&module, &scope);

    match target {
        Some(target) => rules::report_pins(directory, target, findings),
        None => keep_only_failures(directory, &mut proposals),
    }
    refuse_partial_upgrade(&module, &mut proposals);
    findings.extend(merge::into_findings(proposals));
}

/// Removes all proposals except errors. This is used when no upgrade was requested.
///
/// If the directory is still constrained to 0.11, the errors do not affect it yet, so they are
/// downgraded to notes.
fn keep_only_failures(directory: &Directory, proposals: &mut Vec<UpgradeProposal>) {
    proposals.retain(|proposal| proposal.severity == Severity::Error);
    if proposals.is_empty() {
        return;
    }

    let stays_on_legacy_engine = directory
        .engines()
        .iter()
        .any(|bound| !bound.versions.reaches(FIRST_CURRENT_RELEASE));
    if stays_on_legacy_engine {
        for proposal in proposals {
            proposal.severity = Severity::Note;
        }
    }
}

/// Blocks the patches unless the whole directory can be upgraded.
///
/// A partly upgraded file is valid in neither language, so no later run could read it.
fn refuse_partial_upgrade(module: &Module, proposals: &mut [UpgradeProposal]) {
    let unfixable_file = proposals
        .iter()
        .find(|proposal| proposal.leaves_file_broken)
        .map(|proposal| proposal.source);

    for proposal in proposals {
        if let Some(path) = module.unreadable_file {
            proposal.refuse(unreadable_file(path));
        } else if proposal.suits_any_version {
            // A patch that is also valid in 0.11 can be applied on its own.
            continue;
        } else if module.target.is_none() {
            proposal.refuse(upgrade_not_requested());
        } else if let Some(source) = unfixable_file {
            proposal.refuse(format_would_not_parse(&source.path));
        }
    }
}

fn unreadable_file(path: &str) -> String {
    format!("{path} cannot be read, and could affect it. Mend that file first.")
}

fn upgrade_not_requested() -> String {
    "It is part of the upgrade from 0.11. Pass `--to terraform@1.13`, or later.".to_owned()
}

fn format_would_not_parse(path: &str) -> String {
    format!("{path} would still not parse. Mend what needs a person there first.")
}
