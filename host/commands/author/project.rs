//! Represents a rule author's project folder, for `regraft rule build` and `regraft rule test`.
//!
//! A project contains one rule and its fixtures (test cases). The rule is either source code that
//! is compiled to a WebAssembly *component*, or a *table*: a TOML file that needs no build.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use ignore::{DirEntry, WalkBuilder};

use super::build::{self, JS_SOURCE, PYTHON_SOURCE};
use crate::rules::{self, Sandbox};
use crate::syntax::is_identifier;
use crate::workspace::{CONFIG_FILE, RuleSource};

const FIXTURES_FOLDER: &str = "tests";

/// The top-level folders to skip when checking whether the sources changed since the last build.
const NON_SOURCE_FOLDERS: [&str; 6] = [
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

/// A folder that contains one rule and its fixtures.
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

    /// Detects the rule's language from its main file, and defaults to a TOML table.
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

    /// Builds the rule and writes `NAME.wasm` to the folder. A TOML table is only validated.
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
            // Always rebuild, since only Cargo knows a crate's sources, which may be outside the
            // folder.
            Language::Rust => return None,
            // A `.wasm` file next to a table belongs to a different rule.
            Language::Toml if self.find_table().is_ok() => return None,
            // Python, JavaScript, or a folder with no single table, which may hold a prebuilt
            // component.
            _ => {}
        }

        let components = self.files_with_extension("wasm");
        let newest_component = components
            .into_iter()
            .max_by_key(|file| modified_time(file))?;
        let built_at = modified_time(&newest_component);

        let sources = WalkBuilder::new(&self.folder)
            .standard_filters(false)
            // In the `ignore` crate, `true` means to skip hidden entries, such as `.git` and
            // `.venv`.
            .hidden(true)
            .filter_entry(may_contain_sources)
            .build();
        for entry in sources.flatten() {
            if entry.path().is_file() && modified_time(entry.path()) > built_at {
                return None;
            }
        }
        Some(newest_component)
    }

    /// Returns the paths of the fixtures, sorted by name. Fails if there are none.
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

    /// Returns the folder's only TOML file other than `regraft.toml`. Fails unless there is exactly
    /// one.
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

    /// Lists the files in the folder that have this extension, without recursing.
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

/// A component or a TOML table that has been loaded successfully.
pub struct BuiltRule {
    /// The absolute path of the rule's file.
    pub file: PathBuf,
    /// The name that the rule declares.
    pub name: String,
    pub sha256: String,
}

impl BuiltRule {
    /// Loads the rule in the sandbox to validate it and read its name.
    pub fn load(file: &Path) -> Result<Self> {
        let read_error = format!("Cannot read the rule {}. Check the path", file.display());
        let absolute_path = dunce::canonicalize(file).context(read_error.clone())?;

        // Third-party rules are loaded after the built-in components, so this rule is the last one.
        let catalog = Sandbox::load(&[RuleSource::file(file)], None)?.catalog;
        let name = match catalog.components.last() {
            Some(component) => component.description.name.clone(),
            None => String::new(),
        };

        let bytes = std::fs::read(file).context(read_error)?;
        Ok(Self {
            file: absolute_path,
            name,
            sha256: rules::digest(&bytes),
        })
    }
}

fn may_contain_sources(entry: &DirEntry) -> bool {
    // Depth 1 is directly inside the project folder, so `src/tests` still counts as source.
    entry.depth() != 1
        || !NON_SOURCE_FOLDERS
            .iter()
            .any(|name| entry.file_name() == *name)
}

fn is_file_with_extension(path: &Path, extension: &str) -> bool {
    path.is_file() && path.extension() == Some(extension.as_ref())
}

fn modified_time(file: &Path) -> Option<SystemTime> {
    file.metadata().ok()?.modified().ok()
}
