//! A folder that holds one rule: its language, its build and its fixtures.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use ignore::{DirEntry, WalkBuilder};

use super::build::{self, JS_SOURCE, PYTHON_SOURCE};
use crate::rules::{self, Sandbox};
use crate::syntax::is_identifier;
use crate::workspace::{CONFIG_FILE, RuleSource};

const FIXTURES_FOLDER: &str = "tests";

/// The folders at the top of a project that no build reads its sources from.
const NOT_SOURCES: [&str; 6] = [
    FIXTURES_FOLDER,
    "target",
    "node_modules",
    "__pycache__",
    "venv",
    "bindings",
];

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Language {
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

pub(crate) struct Project {
    folder: PathBuf,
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

    /// Tells the language by the folder's main file. With none, the rule is taken for a table.
    pub fn language(&self) -> Language {
        if self.folder.join("Cargo.toml").is_file() {
            Language::Rust
        } else if self.folder.join(PYTHON_SOURCE).is_file() {
            Language::Python
        } else if self.folder.join(JS_SOURCE).is_file() {
            Language::Js
        } else {
            Language::Toml
        }
    }

    /// Builds the rule, and leaves `NAME.wasm` in the folder. A table is only checked.
    pub fn build(&self) -> Result<BuiltRule> {
        let component = match self.language() {
            Language::Toml => return BuiltRule::load(&self.find_table()?),
            Language::Rust => build::build_rust(&self.folder)?,
            Language::Python => build::build_python(&self.folder)?,
            Language::Js => build::build_javascript(&self.folder)?,
        };

        let name = rules::describe(component.clone(), Vec::new())
            .context("The component was built, but its `describe` failed")?
            .declarations
            .description
            .name;
        ensure!(
            is_identifier(&name),
            "The name that `describe` gives, {name:?}, is not a plain word."
        );

        let file = self.folder.join(format!("{name}.wasm"));
        std::fs::write(&file, component)
            .with_context(|| format!("Cannot write {}", file.display()))?;
        BuiltRule::load(&file)
    }

    /// Returns the component of the last build, if no source has changed since.
    pub fn find_fresh_component(&self) -> Option<PathBuf> {
        match self.language() {
            // Only Cargo knows a crate's sources, which may lie elsewhere.
            Language::Rust => return None,
            // Beside a table, a component is another rule.
            Language::Toml if self.find_table().is_ok() => return None,
            _ => {}
        }

        let components = self.files_with_extension("wasm");
        let newest = components
            .into_iter()
            .max_by_key(|file| modified_time(file))?;
        let built_at = modified_time(&newest);

        let sources = WalkBuilder::new(&self.folder)
            .standard_filters(false)
            .hidden(true)
            .filter_entry(may_hold_sources)
            .build();
        for entry in sources.flatten() {
            if entry.path().is_file() && modified_time(entry.path()) > built_at {
                return None;
            }
        }
        Some(newest)
    }

    /// Lists the fixtures by name. Fails if there are none.
    pub fn fixtures(&self) -> Result<Vec<PathBuf>> {
        let folder = self.folder.join(FIXTURES_FOLDER);
        let entries = WalkBuilder::new(&folder)
            .standard_filters(false)
            .sort_by_file_name(Ord::cmp)
            .build();

        let mut fixtures: Vec<PathBuf> = entries.flatten().map(DirEntry::into_path).collect();
        fixtures.retain(|path| is_file_with_extension(path, "txt"));
        ensure!(
            !fixtures.is_empty(),
            "{} holds no fixture. Write one as NAME.txt; `regraft rule new` gives an example.",
            folder.display()
        );
        Ok(fixtures)
    }

    /// Finds the folder's one TOML file, apart from a `regraft.toml`.
    fn find_table(&self) -> Result<PathBuf> {
        let mut files = self.files_with_extension("toml");
        files.retain(|file| !file.ends_with(CONFIG_FILE));

        let folder = self.folder.display();
        match &files[..] {
            [file] => Ok(file.clone()),
            [] => bail!(
                "{folder} holds no rule: no Cargo.toml, {PYTHON_SOURCE}, {JS_SOURCE} or NAME.toml. \
                 Name the rule's folder, or start one with `regraft rule new NAME`."
            ),
            _ => bail!(
                "{folder} holds several TOML files. Test one with `regraft rule test --rule FILE`."
            ),
        }
    }

    /// Lists the files with this extension in the folder itself, and not in those below it.
    fn files_with_extension(&self, extension: &str) -> Vec<PathBuf> {
        let Ok(entries) = self.folder.read_dir() else {
            return Vec::new();
        };

        let mut files = Vec::new();
        for entry in entries.flatten() {
            if is_file_with_extension(&entry.path(), extension) {
                files.push(entry.path());
            }
        }
        files
    }
}

/// A component or a table that is known to load.
pub struct BuiltRule {
    /// Its absolute path.
    pub file: PathBuf,
    /// The name that it gives itself.
    pub name: String,
    pub sha256: String,
}

impl BuiltRule {
    pub fn load(file: &Path) -> Result<Self> {
        let cannot_read = format!("Cannot read the rule {}. Check the path", file.display());
        let absolute = dunce::canonicalize(file).context(cannot_read.clone())?;

        // A third party's rule is loaded after the built-in components.
        let catalog = Sandbox::load(&[RuleSource::file(file)], None)?.catalog;
        let name = match catalog.components.last() {
            Some(component) => component.description.name.clone(),
            None => String::new(),
        };

        let bytes = std::fs::read(file).context(cannot_read)?;
        Ok(Self {
            file: absolute,
            name,
            sha256: rules::digest(&bytes),
        })
    }
}

fn may_hold_sources(entry: &DirEntry) -> bool {
    entry.depth() != 1 || !NOT_SOURCES.iter().any(|name| entry.file_name() == *name)
}

fn is_file_with_extension(path: &Path, extension: &str) -> bool {
    path.is_file() && path.extension() == Some(extension.as_ref())
}

fn modified_time(file: &Path) -> Option<SystemTime> {
    file.metadata().ok()?.modified().ok()
}
