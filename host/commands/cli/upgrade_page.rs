//! Generates the documentation of an upgrade, for `regraft explain` and `regraft rules`.
//!
//! An upgrade moves a provider or the engine to a newer version, and is requested with `--to`.
//! Unlike a rule, it has no page of its own, so one is generated from what its component declares.

use crate::rules::{Component, Upgrade, UpgradeSubject};

/// Returns one sentence that states what a component upgrades, and between which major versions.
pub(super) fn summary(component: &Component) -> String {
    let subjects: Vec<String> = component.upgrades.iter().map(describe).collect();
    format!("Upgrades {}.", subjects.join(", and "))
}

/// Returns the page in Markdown. Its first line is the summary.
pub(super) fn render(component: &Component) -> String {
    let id = component.upgrade_id();
    let mut page = summary(component);

    page += "\n\n```sh\n";
    for upgrade in &component.upgrades {
        let name = upgrade.subject.name();
        page += &format!("regraft fix --to {name}@{}\n", example_version(upgrade));
    }
    page += "```\n\n";

    page += &format!(
        "With `--to`, the patches of the rules below land together, as the patch `{id}`.\n\
         In `--select` and `--ignore`, that id stands for all of these rules.\n\n## Rules\n\n"
    );
    for rule in &component.description.rules {
        page += &format!("- `{}`: {}\n", rule.id, rule.summary);
    }
    page
}

/// Describes an upgrade, for example "the provider `acme/acme` from 1 to 2 and from 2 to 3".
fn describe(upgrade: &Upgrade) -> String {
    let mut steps = Vec::new();
    for step in &upgrade.steps {
        steps.push(format!(" from {} to {}", step.from, step.to));
    }
    format!("{}{}", upgrade.subject, steps.join(" and"))
}

/// Returns the version for the example command: the highest supported major, or a placeholder.
fn example_version(upgrade: &Upgrade) -> String {
    match upgrade.steps.iter().map(|step| step.to).max() {
        Some(major) => major.to_string(),
        // An engine upgrade takes a version such as `terraform@1.9`, and not just a major.
        None if upgrade.subject == UpgradeSubject::Engine => "VERSION".to_owned(),
        None => "MAJOR".to_owned(),
    }
}
