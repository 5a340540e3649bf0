//! Reads a unit's `generate` blocks, and works out the files that they write.

use std::sync::{Arc, OnceLock};

use super::generated_file::{GeneratedFile, IfExists};
use super::reader::{Reader, Resolved};
use crate::model::Role;
use crate::model::source_text::{UNKNOWN, is_known};
use crate::syntax::{Block, Expr, ExprKind, Span};
use crate::workspace::File;

/// Returns the files of code that a unit and its includes generate. Of two blocks with the same
/// label, the unit's own counts.
pub(super) fn read_generated_files(unit: Reader) -> Vec<GeneratedFile> {
    let mut blocks: Vec<GenerateBlock> = Vec::new();
    for reader in unit.with_includes() {
        for block in find_generate_blocks(reader) {
            if blocks.iter().all(|known| known.label != block.label) {
                blocks.push(block);
            }
        }
    }

    blocks.iter().filter_map(GenerateBlock::evaluate).collect()
}

/// A `generate` block, or an entry of the `generate` attribute, which means the same.
struct GenerateBlock<'t> {
    label: String,
    /// The reader of the file that holds it.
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

    /// Reads one entry of the `generate` attribute. Returns `None` if its value is no object.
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

    /// Creates a block with no settings, which generates code of which nothing is known.
    fn unknown(reader: Reader<'t>, span: Span) -> Self {
        Self {
            label: UNKNOWN.to_owned(),
            reader,
            span,
            settings: Vec::new(),
        }
    }

    /// Works out the file that the block writes. Returns `None` if the block is disabled, or if the
    /// file is no code.
    fn evaluate(&self) -> Option<GeneratedFile> {
        // From here on, the log must tell of this block alone.
        let log = self.reader.log;
        log.is_approximate.set(false);
        log.templates.borrow_mut().clear();

        let disable = self.setting("disable").unwrap_or_default();
        let name = self.setting("path").unwrap_or_else(|| UNKNOWN.to_owned());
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

    /// Returns the text of a setting, or `None` if the block lacks it.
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

/// Reads `generate = { ... }`, or `generate = local.common.generate`, which takes over the blocks
/// of another file. Returns `None` if the value cannot be worked out.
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
