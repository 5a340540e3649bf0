//! `regraft rules` and `regraft explain`.

use std::fmt::Write;
use std::path::PathBuf;

use anyhow::{Result, bail};

use super::{Exit, flags, terminal};
use crate::rules::Sandbox;
use crate::rules::wit::catalog::{FileInterest, Interest};
use crate::trust::Trust;
use crate::workspace::{Workspace, nearest};

#[derive(clap::Args)]
pub struct List {
    /// Load a third party's rule: a .wasm component or a .toml file
    #[arg(long, value_name = "FILE")]
    rule: Vec<PathBuf>,
}

#[derive(clap::Args)]
pub struct Explain {
    /// Such as kubernetes/unversioned-type
    #[arg(value_name = "RULE")]
    id: String,
    #[command(flatten)]
    components: List,
}

impl List {
    /// The components of the flag, and of the `regraft.toml` of the repository around here.
    pub(super) fn load(&self) -> Result<Sandbox> {
        let (top, config) = Workspace::config_around(&std::env::current_dir()?)?;
        Sandbox::load(
            &[config.rule, flags::rule_files(&self.rule)?].concat(),
            Some(&top),
        )
    }

    pub(super) fn run(self) -> Result<Exit> {
        let catalog = self.load()?.catalog;
        let settings = || {
            catalog
                .components
                .iter()
                .flat_map(|component| &component.description.settings)
        };
        let width = catalog
            .rules()
            .map(|rule| rule.id.len())
            .chain(settings().map(|it| it.key.len()))
            .max()
            .unwrap_or(0);
        let mut text = String::new();
        for rule in catalog.rules() {
            writeln!(text, "{:width$}  {}", rule.id, rule.summary)?;
        }
        text += "\nOptions, for --set:\n";
        for setting in settings() {
            let values = if setting.values.is_empty() {
                String::new()
            } else {
                format!(" ({})", setting.values.join(", "))
            };
            writeln!(text, "{:width$}  {}{values}", setting.key, setting.summary)?;
        }
        text += "\nWhat each component reads:\n";
        for component in &catalog.components {
            let standing = match component.trust {
                Trust::BuiltIn => "",
                Trust::Trusted => " (third party, trusted)",
                Trust::Untrusted => " (third party)",
            };
            let reads: Vec<String> = component
                .description
                .interests
                .iter()
                .map(reading)
                .collect();
            writeln!(
                text,
                "{:width$}  {}{standing}",
                component.description.name,
                reads.join("; ")
            )?;
        }
        terminal::print(&text).map(|()| Exit::Done)
    }
}

fn reading(interest: &Interest) -> String {
    match interest {
        Interest::Terraform => "Terraform code".to_owned(),
        Interest::Provider(source) => format!("Terraform code that uses {source}"),
        Interest::Types(types) => format!(
            "Terraform code that uses certain types of {}",
            types.provider
        ),
        Interest::Files(FileInterest { glob, marker: None }) => glob.clone(),
        Interest::Files(FileInterest {
            glob,
            marker: Some(marker),
        }) => format!("{glob} with `{marker}`"),
        Interest::Repository(wanted) => {
            let all = [wanted.globs.as_slice(), &wanted.other_globs]
                .concat()
                .join(", ");
            format!(
                "{all}, where a file has `{}`",
                wanted.markers.join("` or `")
            )
        }
    }
}

impl Explain {
    pub(super) fn run(self) -> Result<Exit> {
        let catalog = self.components.load()?.catalog;
        let Some(rule) = catalog.rules().find(|rule| rule.id == self.id) else {
            bail!(
                "There is no rule `{}`. {}",
                self.id,
                nearest(&self.id, catalog.rules().map(|rule| rule.id.as_str()))
            );
        };
        terminal::print(&format!("# {}\n\n{}", rule.id, rule.page)).map(|()| Exit::Done)
    }
}
