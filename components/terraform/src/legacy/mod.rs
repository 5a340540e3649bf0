//! The upgrade from Terraform 0.11. `docs/legacy.md` is its manual.
//!
//! Each rule makes the smallest edits that it can, so that all of them fit into one patch. That matters, because the
//! result no longer looks like 0.11 code: a value that is not kept in the first round cannot be kept in the second.

mod binary_file;
mod block_or_attribute;
mod change;
mod changed_function;
mod changed_value;
mod declaration;
mod dotted_key;
mod era;
mod heredoc;
mod interpolation;
mod kinds;
mod layout;
mod literals;
mod module;
mod nested_list;
mod old_constraint;
mod paths;
mod provider_requirement;
mod quoted_reference;
mod quoted_type;
mod reference;
mod removed_function;
mod source;
mod stored;
mod structure;
mod unknown_schema;

use regraft_sdk::{Directory, Outcome, RuleInfo, Severity, Version};

use change::Change;
use module::Module;
use source::Source;

/// The first release with the current language.
const NEW_LANGUAGE: Version = Version::new(0, 12, 0);

pub fn rules() -> Vec<RuleInfo> {
    vec![
        RuleInfo::new(
            block_or_attribute::ID,
            include_str!("../../pages/block-or-attribute.md"),
        ),
        RuleInfo::new(
            changed_value::ID,
            include_str!("../../pages/changed-value.md"),
        ),
        RuleInfo::new(
            declaration::ID,
            include_str!("../../pages/legacy-declaration.md"),
        ),
        RuleInfo::new(dotted_key::ID, include_str!("../../pages/dotted-key.md")),
        RuleInfo::new(
            interpolation::ID,
            include_str!("../../pages/redundant-interpolation.md"),
        ),
        RuleInfo::new(layout::ID, include_str!("../../pages/legacy-syntax.md")),
        RuleInfo::new(nested_list::ID, include_str!("../../pages/nested-list.md")),
        RuleInfo::new(
            old_constraint::ID,
            include_str!("../../pages/old-constraint.md"),
        ),
        RuleInfo::new(
            provider_requirement::ID,
            include_str!("../../pages/provider-requirement.md"),
        ),
        RuleInfo::new(
            quoted_reference::ID,
            include_str!("../../pages/quoted-reference.md"),
        ),
        RuleInfo::new(quoted_type::ID, include_str!("../../pages/quoted-type.md")),
        RuleInfo::new(
            reference::ID,
            include_str!("../../pages/legacy-reference.md"),
        ),
        RuleInfo::new(
            removed_function::ID,
            include_str!("../../pages/removed-function.md"),
        ),
        RuleInfo::new(
            unknown_schema::ID,
            include_str!("../../pages/unknown-schema.md"),
        ),
    ]
}

pub fn check(directory: &Directory, outcome: &mut Outcome) {
    let (target, files) = (regraft_sdk::target("terraform"), directory.files());
    let sources = Source::all(directory, &files);
    let old = era::is_old(directory, &files, &sources);
    // Current code pays only for a scan of its text.
    let in_full = target.is_some() || old || sources.iter().any(|source| !source.parses);
    let calls_removed =
        |source: &Source| !in_full && removed_function::may_fail(directory, &source.text);
    let wanted = sources
        .iter()
        .filter(|source| in_full || dotted_key::may_occur(&source.text) || calls_removed(source));
    let mut module = Module::read(directory, wanted, old);
    module.recent = in_full && era::is_recent(&module);

    let mut changes = Vec::new();
    dotted_key::check(&module, &mut changes);
    if in_full {
        upgrade(&module, &mut changes);
    } else if sources.iter().any(calls_removed) {
        removed_function::check(&module, &mut changes);
    }
    match target {
        Some(target) => old_constraint::check(&module, target, &mut changes),
        // Nobody asked for an upgrade, so only what fails is of interest.
        None => changes.retain(|change| change.severity == Severity::Error),
    }
    outcome.findings.extend(
        target
            .into_iter()
            .flat_map(|target| old_constraint::pins(directory, target)),
    );
    if changes.is_empty() {
        return;
    }
    if target.is_none()
        && directory
            .engines()
            .iter()
            .any(|bound| !bound.versions.reaches(NEW_LANGUAGE))
    {
        changes
            .iter_mut()
            .for_each(|change| change.severity = Severity::Note);
    }
    hold_back(&module, target.is_some(), &mut changes);
    outcome.findings.extend(change::findings(changes));
}

fn upgrade<'a>(module: &Module<'a>, changes: &mut Vec<Change<'a>>) {
    block_or_attribute::check(module, changes);
    unknown_schema::check(module, changes);
    layout::check(module, changes);
    literals::check(module, changes);
    declaration::check(module, changes);
    provider_requirement::check(module, changes);
    quoted_type::check(module, changes);
    quoted_reference::check(module, changes);
    reference::check(module, changes);
    removed_function::check(module, changes);
    nested_list::check(module, changes);
    changed_value::check(module, changes);
    changed_function::check(module, changes);
    binary_file::check(module, changes);
    paths::check(module, changes);
    heredoc::check(module, changes);
    stored::trace(module, changes);
    // Last, as it leaves alone whatever the others leave to a person.
    interpolation::check(module, changes);
}

/// A file that is upgraded in part is in neither language, and no later run could read it.
fn hold_back(module: &Module, upgrading: bool, changes: &mut [Change]) {
    let stuck = changes
        .iter()
        .find(|change| change.stops_parsing)
        .map(|change| change.source.path.clone());
    for change in changes {
        let reason = match (module.unread, &stuck) {
            (Some(path), _) => {
                format!("{path} cannot be read, and could affect it. Mend that file first.")
            }
            _ if change.suits_any_version => continue,
            _ if !upgrading => {
                "It is part of the upgrade from 0.11. Pass `--to terraform@1.13`, or later."
                    .to_owned()
            }
            (_, Some(path)) => {
                format!("{path} would still not parse. Mend what needs a person there first.")
            }
            _ => continue,
        };
        change.block(reason);
    }
}
