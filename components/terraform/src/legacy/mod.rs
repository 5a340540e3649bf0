//! The upgrade from Terraform 0.11. `docs/guides/terraform-0.11.md` is its manual.
//!
//! The code is read into a [`Module`]. Each rule then makes [`Proposal`]s, which become findings
//! once all rules have run.
//!
//! Each rule makes the smallest edits that it can, so that all of them fit into one patch. That
//! matters because the result no longer looks like 0.11 code: a value that the first round of fixes
//! does not preserve cannot be preserved by a second.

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

use module::Module;
use proposal::Proposal;
use rules::Scope;
pub use rules::{OLD_CONSTRAINT, describe};
use source::SourceFile;

/// The first release with the current language.
const FIRST_CURRENT_RELEASE: Version = Version::new(0, 12, 0);

pub fn check(directory: &Directory, findings: &mut Vec<Finding>) {
    let target = regraft_sdk::target("terraform");
    let files = directory.files();
    let sources = SourceFile::read_all(directory, &files);
    let is_legacy = detect::is_legacy(directory, &files, &sources);

    // Current code that nobody asked to upgrade costs only a scan of its text.
    let needs_all_rules =
        target.is_some() || is_legacy || sources.iter().any(|source| !source.parses);
    let scope = if needs_all_rules {
        Scope::everything(&sources)
    } else {
        Scope::by_scanning(directory, &sources)
    };

    let mut module = Module::read(directory, &scope.sources, is_legacy, target);
    module.is_modern = needs_all_rules && detect::is_modern(&module);
    let mut proposals = rules::check(&module, &scope);

    match target {
        Some(target) => rules::check_pins(directory, target, findings),
        None => keep_only_failures(directory, &mut proposals),
    }
    refuse_partial_upgrade(&module, &mut proposals);
    findings.extend(merge::into_findings(proposals));
}

/// Drops all but the errors, for a run that asks for no upgrade. Where the engine is still 0.11,
/// even those are only notes.
fn keep_only_failures(directory: &Directory, proposals: &mut Vec<Proposal>) {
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

/// Refuses the patches unless the whole directory can be upgraded. A file that is upgraded in part
/// is in neither language, and no later run could read it.
fn refuse_partial_upgrade(module: &Module, proposals: &mut [Proposal]) {
    let still_broken = proposals
        .iter()
        .find(|proposal| proposal.leaves_file_broken)
        .map(|proposal| proposal.source);

    for proposal in proposals {
        if let Some(path) = module.unreadable_file {
            proposal.refuse(unreadable_file(path));
        } else if proposal.suits_any_version {
            continue;
        } else if module.target.is_none() {
            proposal.refuse(upgrade_not_requested());
        } else if let Some(source) = still_broken {
            proposal.refuse(would_not_parse(&source.path));
        }
    }
}

fn unreadable_file(path: &str) -> String {
    format!("{path} cannot be read, and could affect it. Mend that file first.")
}

fn upgrade_not_requested() -> String {
    "It is part of the upgrade from 0.11. Pass `--to terraform@1.13`, or later.".to_owned()
}

fn would_not_parse(path: &str) -> String {
    format!("{path} would still not parse. Mend what needs a person there first.")
}
