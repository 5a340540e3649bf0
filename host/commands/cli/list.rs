//! Implements `regraft rules`, which lists the loaded rules, and `regraft explain`, which prints
//! the documentation of one.
//!
//! Both read the *catalog*, which describes every loaded component. A component is a bundle of
//! rules, with their options and the version upgrades that they support.

use std::fmt::Write;

use anyhow::{Result, bail};

use super::flags::RuleFlags;
use super::{Exit, terminal, upgrade_page};
use crate::rules::wit::catalog::Interest;
use crate::rules::{Catalog, Component};
use crate::trust::Trust;
use crate::workspace::suggest_nearest;

#[derive(clap::Args)]
pub(super) struct List {
    #[command(flatten)]
    rules: RuleFlags,
}

#[derive(clap::Args)]
pub(super) struct Explain {
    /// Such as kubernetes/unversioned-type
    #[arg(value_name = "RULE")]
    id: String,
    #[command(flatten)]
    rules: RuleFlags,
}

impl List {
    pub fn run(self) -> Result<Exit> {
        let catalog = self.rules.load()?.catalog;
        let width = first_column_width(&catalog);

        let mut text = String::new();
        for rule in catalog.rules() {
            writeln!(text, "{:width$}  {}", rule.id, rule.summary)?;
        }
        text += "\nUpgrades, for --to:\n";
        for component in catalog.upgraders() {
            let summary = upgrade_page::summary(component);
            writeln!(text, "{:width$}  {summary}", component.upgrade_id())?;
        }
        text += "\nOptions, for --set:\n";
        text += &render_settings(&catalog, width)?;
        text += "\nWhat each component reads:\n";
        text += &render_components(&catalog, width)?;

        terminal::print(&text)?;
        Ok(Exit::Done)
    }
}

impl Explain {
    pub fn run(self) -> Result<Exit> {
        let catalog = self.rules.load()?.catalog;
        let page = find_page(&catalog, &self.id)?;

        terminal::print(&format!("# {}\n\n{page}", self.id))?;
        Ok(Exit::Done)
    }
}

/// Returns the documentation of the rule or upgrade `id`. The error suggests a similar id.
fn find_page(catalog: &Catalog, id: &str) -> Result<String> {
    if let Some(rule) = catalog.rules().find(|rule| rule.id == id) {
        return Ok(rule.page.clone());
    }
    if let Some(component) = catalog.upgrader(id) {
        return Ok(upgrade_page::render(component));
    }

    let mut known_ids: Vec<String> = catalog.rules().map(|rule| rule.id.clone()).collect();
    known_ids.extend(catalog.upgraders().map(Component::upgrade_id));
    let suggestion = suggest_nearest(id, known_ids.iter().map(String::as_str));
    bail!("There is no rule `{id}`. {suggestion}")
}

/// Returns the length of the longest rule id, upgrade id or option key, to align the listing.
fn first_column_width(catalog: &Catalog) -> usize {
    let mut width = 0;
    for rule in catalog.rules() {
        width = width.max(rule.id.len());
    }
    for component in catalog.upgraders() {
        width = width.max(component.upgrade_id().len());
    }
    for component in &catalog.components {
        for setting in &component.description.settings {
            width = width.max(setting.key.len());
        }
    }
    width
}

fn render_settings(catalog: &Catalog, width: usize) -> Result<String> {
    let mut text = String::new();
    for component in &catalog.components {
        for setting in &component.description.settings {
            write!(text, "{:width$}  {}", setting.key, setting.summary)?;
            if !setting.values.is_empty() {
                write!(text, " ({})", setting.values.join(", "))?;
            }
            writeln!(text)?;
        }
    }
    Ok(text)
}

fn render_components(catalog: &Catalog, width: usize) -> Result<String> {
    let mut text = String::new();
    for component in &catalog.components {
        let name = &component.description.name;
        let interests = &component.description.interests;
        let reads: Vec<String> = interests.iter().map(describe_interest).collect();
        let trust = match component.trust {
            Trust::BuiltIn => "",
            Trust::Trusted => " (third party, trusted)",
            Trust::Untrusted => " (third party)",
        };
        writeln!(text, "{name:width$}  {}{trust}", reads.join("; "))?;
    }
    Ok(text)
}

/// Describes an interest, which is a component's declaration of the files that it needs to read.
fn describe_interest(interest: &Interest) -> String {
    match interest {
        Interest::Terraform => "Terraform code".to_owned(),
        Interest::Provider(source) => format!("Terraform code that uses {source}"),
        Interest::Types(types) => {
            let provider = &types.provider;
            format!("Terraform code that uses certain types of {provider}")
        }
        Interest::Files(files) => match &files.marker {
            Some(marker) => format!("{} with `{marker}`", files.glob),
            None => files.glob.clone(),
        },
        Interest::Repository(repository) => {
            let globs = [repository.globs.as_slice(), &repository.other_globs].concat();
            let markers = repository.markers.join("` or `");
            format!("{}, where a file has `{markers}`", globs.join(", "))
        }
    }
}
