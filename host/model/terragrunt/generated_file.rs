//! Represents a Terraform file that a Terragrunt `generate` block writes.
//!
//! The contents are evaluated statically, so they may contain [`UNKNOWN`] placeholders. The methods
//! here report what the file declares, and how much of it is known. `generate.rs` creates the
//! values.

use std::sync::{Arc, OnceLock};

use serde_json::Value;

use super::Unit;
use crate::model::source_text::{REPOSITORY_PATH, UNKNOWN, is_known};
use crate::model::state::state_name_arguments;
use crate::model::{Module, ModuleFile, Place, Role};
use crate::syntax::{Block, Body};
use crate::workspace::{File, Tree, path};

/// One file of code that a `generate` block writes.
pub(super) struct GeneratedFile {
    /// The file name, relative to the folder in which Terraform runs.
    pub name: String,
    /// The location of the `generate` block.
    pub block: Place,
    /// The files that the contents were read from, with `file` or `templatefile`.
    pub templates: Vec<String>,
    /// The contents, with placeholders for the parts that could not be evaluated.
    pub file: Arc<File>,
    /// Whether the contents are exactly what Terragrunt writes.
    pub is_exact: bool,
    pub if_exists: IfExists,
    /// The cache of [`GeneratedFile::as_module`].
    pub module: OnceLock<Module>,
}

/// What Terragrunt does when the target file already exists.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum IfExists {
    Keep,
    Replace,
    /// Replace a file that Terragrunt generated, and fail for any other file.
    FailUnlessGenerated,
}

/// Returns the generated files that Terragrunt actually writes for a unit, omitting those skipped
/// because of `if_exists = "skip"`.
pub(super) fn written_files<'m>(
    tree: &'m Tree,
    unit: &'m Unit,
) -> impl Iterator<Item = &'m GeneratedFile> {
    unit.generated
        .iter()
        .filter(|generated| !generated.is_skipped(tree, unit))
}

impl GeneratedFile {
    pub fn text(&self) -> &str {
        self.file.text().unwrap_or_default()
    }

    /// Returns a module that consists of this file alone.
    pub fn as_module(&self) -> &Module {
        self.module.get_or_init(|| self.index_as_module())
    }

    /// Returns the file's `module` blocks.
    pub fn calls(&self) -> Vec<&Block> {
        match self.parse_if_mentions("module") {
            Some(body) => body.blocks_of("module").collect(),
            None => Vec::new(),
        }
    }

    /// Returns whether the file mentions `module` but does not parse.
    pub fn may_hide_calls(&self) -> bool {
        self.text().contains("module") && self.file.body().is_none()
    }

    /// Returns whether the file declares a resource or a module call.
    pub fn manages_objects(&self) -> bool {
        // A resource in an override file only changes one that is declared elsewhere.
        if Role::from_path(&self.name) == Some(Role::Code)
            && let Some(body) = self.parse_if_mentions("resource")
            && body.block("resource").is_some()
        {
            return true;
        }
        !self.calls().is_empty()
    }

    /// Returns whether the file has a backend whose state location is partly unknown.
    pub fn has_unknown_state(&self) -> bool {
        let Some(backend) = self.backend() else {
            return false;
        };

        state_name_arguments()
            .filter_map(|name| backend.body.value(name))
            .any(|part| !part.as_str().is_some_and(is_known))
    }

    /// Returns whether entire blocks of the file are unknown, rather than only values.
    pub fn has_unknown_blocks(&self) -> bool {
        // The text of an unreadable file is empty, and so has no unknown part either.
        if is_known(self.text()) {
            self.file.text().is_err()
        } else if self.name.ends_with(".json") {
            json_has_unknown_blocks(self.text())
        } else {
            hcl_has_unknown_blocks(self.text())
        }
    }

    /// Returns whether the module calls and their arguments are exactly what Terraform will see.
    pub fn has_exact_calls(&self) -> bool {
        // The checkout's path is only a placeholder. That is harmless in a `source` but makes any
        // other value wrong, so check that every occurrence is in a `source`.
        let mut absolute_sources = 0;
        for call in self.calls() {
            if let Some(source) = call.body.value("source")
                && let Some(text) = source.as_str()
                && text.starts_with(REPOSITORY_PATH)
            {
                absolute_sources += 1;
            }
        }
        let absolute_paths = self.text().matches(REPOSITORY_PATH).count();

        self.is_exact && self.file.body().is_some() && absolute_paths == absolute_sources
    }

    /// Returns whether Terragrunt keeps a file of the same name in place of this one.
    fn is_skipped(&self, tree: &Tree, unit: &Unit) -> bool {
        if self.if_exists != IfExists::Keep {
            return false;
        }

        for root in unit.roots() {
            // A generated or git-ignored file is Terragrunt's own output, not a file of the user's.
            if let Some(existing) = tree.get(&path::child(root, &self.name))
                && existing.generated_by.is_none()
                && !existing.ignored
            {
                return true;
            }
        }
        false
    }

    fn backend(&self) -> Option<&Block> {
        let terraform = self.parse_if_mentions("backend")?.block("terraform")?;
        terraform.body.block("backend")
    }

    /// Parses the file only if it contains `word`, which avoids parsing most files.
    fn parse_if_mentions(&self, word: &str) -> Option<&Body> {
        if !self.text().contains(word) {
            return None;
        }
        self.file.body()
    }

    fn index_as_module(&self) -> Module {
        let source = ModuleFile {
            path: self.name.clone(),
            role: Role::Code,
            file: self.file.clone(),
        };
        Module::new(".", vec![source])
    }
}

/// Returns whether the whole document, its `module` object, or one module call is unknown.
fn json_has_unknown_blocks(text: &str) -> bool {
    let Ok(Value::Object(document)) = serde_json::from_str(text) else {
        return true;
    };

    match document.get("module") {
        None => false,
        Some(Value::Object(calls)) => !calls.values().all(Value::is_object),
        // `module` is not an object, such as the placeholder string for an unknown value.
        Some(_) => true,
    }
}

/// Returns whether an unknown part starts a line outside all braces, where a block would start.
fn hcl_has_unknown_blocks(text: &str) -> bool {
    let mut depth: usize = 0;
    for line in text.lines() {
        if depth == 0 && line.trim_start().starts_with(UNKNOWN) {
            return true;
        }
        depth += line.matches('{').count();
        depth = depth.saturating_sub(line.matches('}').count());
    }
    false
}
