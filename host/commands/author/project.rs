//! A folder that holds one rule.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, bail};

use super::build;
use crate::rules::{self, Sandbox};
use crate::workspace::{CONFIG_FILE, RuleSource};

pub(super) const FIXTURES: &str = "tests";
/// Folders that no build reads its sources from.
const NOT_SOURCES: [&str; 6] = [
    FIXTURES,
    "target",
    "node_modules",
    "__pycache__",
    "venv",
    "bindings",
];

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Language {
    /// A crate with the SDK
    #[default]
    Rust,
    /// A table of changes, with nothing to build
    Toml,
    /// Built with componentize-py
    Python,
    /// JavaScript, built with componentize-js
    #[value(alias = "javascript")]
    Js,
}

pub struct Project {
    pub folder: PathBuf,
}

/// A rule that loads.
pub struct Built {
    /// Absolute.
    pub file: PathBuf,
    pub name: String,
    pub sha256: String,
}

impl Built {
    pub fn load(file: &Path) -> Result<Self> {
        let unreadable = || format!("Cannot read the rule {}. Check the path", file.display());
        let absolute = dunce::canonicalize(file).with_context(unreadable)?;
        let catalog = Sandbox::load(&[RuleSource::file(file)], None)?.catalog;
        let name = catalog
            .components
            .last()
            .map(|it| it.description.name.clone())
            .unwrap_or_default();
        Ok(Self {
            file: absolute,
            name,
            sha256: rules::digest(&std::fs::read(file).with_context(unreadable)?),
        })
    }
}

impl Project {
    pub fn open(folder: &Path) -> Result<Self> {
        folder
            .read_dir()
            .with_context(|| format!("Cannot read {}. Name the rule's folder", folder.display()))?;
        Ok(Self {
            folder: folder.to_owned(),
        })
    }

    /// Leaves `NAME.wasm` in the folder. A TOML rule is only checked.
    pub fn build(&self) -> Result<Built> {
        let component = match self.language() {
            Language::Toml => return Built::load(&self.toml_rule()?),
            Language::Rust => build::rust(&self.folder)?,
            Language::Python => build::python(&self.folder)?,
            Language::Js => build::javascript(&self.folder)?,
        };
        let rules::wit::catalog::Description { name, .. } = rules::describe(component.clone())
            .context("The component was built, but its `describe` failed")?;
        anyhow::ensure!(
            crate::syntax::is_identifier(&name),
            "The name that `describe` gives, {name:?}, is not a plain word."
        );
        let file = self.folder.join(format!("{name}.wasm"));
        std::fs::write(&file, component)
            .with_context(|| format!("Cannot write {}", file.display()))?;
        Built::load(&file)
    }

    /// The component of the last build, if no source has changed since.
    pub fn fresh(&self) -> Option<PathBuf> {
        // Only Cargo knows a crate's sources, which may lie elsewhere. Beside a table, a component is another rule.
        match self.language() {
            Language::Rust => return None,
            Language::Toml if self.toml_rule().is_ok() => return None,
            _ => {}
        }
        let newest = self
            .files("wasm")
            .into_iter()
            .max_by_key(|file| modified(file))?;
        let mut sources = ignore::WalkBuilder::new(&self.folder);
        sources.standard_filters(false).hidden(true);
        sources.filter_entry(|entry| {
            entry.depth() != 1 || !NOT_SOURCES.iter().any(|name| entry.file_name() == *name)
        });
        let mut files = sources
            .build()
            .flatten()
            .map(|entry| entry.into_path())
            .filter(|path| path.is_file());
        files
            .all(|file| modified(&file) <= modified(&newest))
            .then_some(newest)
    }

    pub fn fixtures(&self) -> Result<Vec<PathBuf>> {
        let folder = self.folder.join(FIXTURES);
        let entries = ignore::WalkBuilder::new(&folder)
            .standard_filters(false)
            .sort_by_file_name(Ord::cmp)
            .build();
        let found: Vec<_> = entries
            .flatten()
            .map(|it| it.into_path())
            .filter(|it| has_ending(it, "txt"))
            .collect();
        if found.is_empty() {
            bail!(
                "{} holds no fixture. Write one as NAME.txt; `regraft rule new` gives an example.",
                folder.display()
            );
        }
        Ok(found)
    }

    pub fn language(&self) -> Language {
        let markers = [
            ("Cargo.toml", Language::Rust),
            (build::PYTHON_SOURCE, Language::Python),
            (build::JS_SOURCE, Language::Js),
        ];
        markers
            .into_iter()
            .find(|(file, _)| self.folder.join(file).is_file())
            .map_or(Language::Toml, |(_, it)| it)
    }

    fn toml_rule(&self) -> Result<PathBuf> {
        let mut files = self.files("toml");
        files.retain(|file| !file.ends_with(CONFIG_FILE));
        match &files[..] {
            [file] => Ok(file.clone()),
            [] => bail!(
                "{} holds no rule: no Cargo.toml, {}, {} or NAME.toml. Name the rule's folder, or start one with `regraft rule new NAME`.",
                self.folder.display(),
                build::PYTHON_SOURCE,
                build::JS_SOURCE
            ),
            _ => bail!(
                "{} holds several TOML files. Test one with `regraft rule test --rule FILE`.",
                self.folder.display()
            ),
        }
    }

    fn files(&self, ending: &str) -> Vec<PathBuf> {
        let entries = self.folder.read_dir().into_iter().flatten().flatten();
        entries
            .map(|entry| entry.path())
            .filter(|path| has_ending(path, ending))
            .collect()
    }
}

fn has_ending(path: &Path, ending: &str) -> bool {
    path.is_file() && path.extension().is_some_and(|it| it == ending)
}

fn modified(file: &Path) -> Option<SystemTime> {
    file.metadata().and_then(|it| it.modified()).ok()
}
