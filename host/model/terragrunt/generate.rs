//! Evaluates the `generate` blocks of a Terragrunt unit to the files that they write.
//!
//! [`read_generated_files`] is called once for each unit, and keeps only files of Terraform code.
//! For example, this block results in a [`GeneratedFile`] named `provider.tf`:
//!
//! ```hcl
//! generate "provider" {
//!   path      = "provider.tf"
//!   if_exists = "overwrite"
//!   contents  = "provider \"aws\" {}"
//! }
//! ```

use std::sync::{Arc, OnceLock};

use super::generated_file::{GeneratedFile, IfExists};
use super::reader::{Reader, Resolved};
use crate::model::Role;
use crate::model::source_text::{UNKNOWN, is_known};
use crate::syntax::{Block, Expr, ExprKind, Span};
use crate::workspace::File;

/// Returns the Terraform files that a unit and its includes generate. If two blocks have the same
/// label, the unit's own block takes precedence.
pub(super) fn read_generated_files(unit: Reader) -> Vec<GeneratedFile> {
    let mut blocks: Vec<GenerateBlock> = Vec::new();
    for reader in unit.with_includes() {
        for block in find_generate_blocks(reader) {
            if blocks
                .iter()
                .all(|earlier_block| earlier_block.label != block.label)
            {
                blocks.push(block);
            }
        }
    }

    blocks.iter().filter_map(GenerateBlock::evaluate).collect()
}

/// A `generate` block, or an entry of the `generate` attribute, which means the same.
struct GenerateBlock<'t> {
    label: String,
    /// The reader for the file that contains the block.
    reader: Reader<'t>,
    span: Span,
    settings: Vec<Setting<'t>>,
}

struct Setting<'t> {
    name: &'t str,
    value: &'t Expr,
}

impl<'t> GenerateBlock<'t> {
    fn from_block(reader: Reader<'t>, block: &'t Block) -> Self {
        let mut settings = Vec::new();
        for attribute in &block.body.attributes {
            settings.push(Setting {
                name: &attribute.name,
                value: &attribute.value,
            });
        }

        Self {
            label: block.label(0).to_owned(),
            reader,
            span: block.span,
            settings,
        }
    }

    /// Reads one entry of the `generate` attribute. Returns `None` if its value is not an object.
    fn from_entry(reader: Reader<'t>, label: &'t Expr, value: &'t Expr) -> Option<Self> {
        let Resolved { reader, expr } = reader.follow(value)?;
        let ExprKind::Object(fields) = expr.kind() else {
            return None;
        };

        let mut settings = Vec::new();
        for (name, value) in fields {
            if let Some(name) = name.as_str() {
                settings.push(Setting { name, value });
            }
        }

        Some(Self {
            label: reader.text(label),
            reader,
            span: expr.span,
            settings,
        })
    }

    /// Creates a placeholder for a `generate` attribute that cannot be evaluated.
    fn unknown(reader: Reader<'t>, span: Span) -> Self {
        Self {
            label: UNKNOWN.to_owned(),
            reader,
            span,
            settings: Vec::new(),
        }
    }

    /// Evaluates the file that the block writes. Returns `None` if the block is disabled, or if the
    /// file is not Terraform code.
    fn evaluate(&self) -> Option<GeneratedFile> {
        // Reset the shared log, so that it records only the evaluation of this block.
        let log = self.reader.log;
        log.is_approximate.set(false);
        log.templates.borrow_mut().clear();

        let disable = self.setting("disable").unwrap_or_default();
        let name = self.setting("path").unwrap_or_else(|| UNKNOWN.to_owned());
        // A name whose end is unknown may end in `.tf`.
        let may_be_code =
            name.ends_with(UNKNOWN) || Role::from_path(&name).is_some_and(Role::is_code);
        if disable == "true" || !may_be_code {
            return None;
        }

        let contents = self.setting("contents");
        let contents = contents.unwrap_or_else(|| UNKNOWN.to_owned());
        let templates = log.templates.take();
        let is_all_known = is_known(&disable) && is_known(&name) && is_known(&contents);
        let is_exact = is_all_known && !log.is_approximate.get();

        let if_exists = match self.setting("if_exists").as_deref() {
            Some("skip") => IfExists::Keep,
            Some("overwrite_terragrunt" | "error") => IfExists::FailUnlessGenerated,
            // `"overwrite"`, or a value that is missing or unknown.
            _ => IfExists::Replace,
        };

        Some(GeneratedFile {
            file: Arc::new(File::from_bytes(&name, contents.into_bytes())),
            name,
            block: self.reader.place(self.span),
            templates,
            is_exact,
            if_exists,
            module: OnceLock::new(),
        })
    }

    /// Evaluates the setting `name`, or returns `None` if the block does not have it.
    fn setting(&self, name: &str) -> Option<String> {
        let setting = self.settings.iter().find(|setting| setting.name == name)?;
        Some(self.reader.text(setting.value))
    }
}

/// Finds the `generate` blocks of one file, and the entries of its `generate` attribute.
fn find_generate_blocks(reader: Reader<'_>) -> Vec<GenerateBlock<'_>> {
    let mut blocks = Vec::new();
    for block in reader.body.blocks_of("generate") {
        blocks.push(GenerateBlock::from_block(reader, block));
    }

    if let Some(value) = reader.body.value("generate") {
        match read_generate_attribute(reader, value) {
            Some(entries) => blocks.extend(entries),
            None => blocks.push(GenerateBlock::unknown(reader, value.span)),
        }
    }
    blocks
}

/// Reads `generate = { ... }`, or `generate = local.common.generate`, which reuses the blocks of
/// another file. Returns `None` if the value cannot be evaluated.
fn read_generate_attribute<'t>(
    reader: Reader<'t>,
    value: &'t Expr,
) -> Option<Vec<GenerateBlock<'t>>> {
    if let Some(other_file) = reader.open_owner_of(value, "generate") {
        return Some(find_generate_blocks(other_file));
    }

    let Resolved { reader, expr } = reader.follow(value)?;
    let ExprKind::Object(entries) = expr.kind() else {
        return None;
    };

    let mut blocks = Vec::new();
    for (label, settings) in entries {
        blocks.push(GenerateBlock::from_entry(reader, label, settings)?);
    }
    Some(blocks)
}
