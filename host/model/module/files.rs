//! Defines the files of a module, and the top-level blocks in them.
//!
//! [`ModuleFile`] pairs a parsed file with its path and role in one module. [`TopLevelBlock`] pairs
//! a block with its file, so that callers can report its location.

use std::sync::Arc;

use crate::model::{Place, Role, STUB_MARK};
use crate::syntax::{Block, Expr, Span};
use crate::workspace::{File, Obstacle, path};

/// One file of a module.
#[derive(Clone, Debug)]
pub struct ModuleFile {
    /// The path of the file within the module, which may be a symlink.
    pub path: String,
    pub role: Role,
    pub file: Arc<File>,
}

impl ModuleFile {
    /// Returns the file's top-level blocks. Empty if the file does not parse.
    pub fn blocks(&self) -> impl Iterator<Item = TopLevelBlock<'_>> {
        let blocks: &[Block] = match self.file.body() {
            Some(body) => &body.blocks,
            None => &[],
        };
        blocks.iter().map(|block| TopLevelBlock {
            source: self,
            block,
        })
    }

    /// Returns the place of `span` in this file.
    pub fn place(&self, span: Span) -> Place {
        Place {
            path: self.path.clone(),
            span,
        }
    }

    /// Returns the text at `span`, or an empty string if the span is out of range.
    pub fn excerpt(&self, span: Span) -> &str {
        let text = self.file.text().unwrap_or_default();
        text.get(span.range()).unwrap_or_default()
    }

    pub fn is_json(&self) -> bool {
        self.path.ends_with(".json")
    }

    /// Returns the error if the file cannot be read or parsed.
    pub fn first_error(&self) -> Option<Obstacle> {
        self.file.first_error()
    }

    /// Returns whether the module includes the file through a symlink.
    pub(in crate::model) fn is_link(&self) -> bool {
        self.path != self.file.path
    }

    /// Returns whether Terraform, when run in `root`, loads this tfvars file without `-var-file`.
    pub fn is_loaded_automatically(&self, root: &str) -> bool {
        path::parent(&self.path) == root && (self.is_default_tfvars() || self.is_auto_tfvars())
    }

    /// Returns whether this is a `*.auto.tfvars` file, in either syntax.
    pub fn is_auto_tfvars(&self) -> bool {
        self.path.ends_with(".auto.tfvars") || self.path.ends_with(".auto.tfvars.json")
    }

    fn is_default_tfvars(&self) -> bool {
        matches!(
            path::name(&self.path),
            "terraform.tfvars" | "terraform.tfvars.json"
        )
    }
}

/// A top-level block, and the file that contains it.
#[derive(Clone, Copy)]
pub struct TopLevelBlock<'m> {
    pub source: &'m ModuleFile,
    pub block: &'m Block,
}

impl<'m> TopLevelBlock<'m> {
    /// Returns the place of the block's header.
    pub fn place(&self) -> Place {
        self.source.place(self.block.header)
    }

    /// Returns the type of a `resource` or `data` block, which is its first label.
    pub fn resource_type(&self) -> &'m str {
        self.block.label(0)
    }

    /// Returns the block's name: the second label of a resource or data source, and the first label
    /// of a block that has no type, such as `module` or `variable`.
    pub fn name(&self) -> &'m str {
        match self.block.kind.as_str() {
            "resource" | "data" | "ephemeral" | "action" => self.block.resource_name(),
            _ => self.block.label(0),
        }
    }

    /// Returns the value of the argument `name`.
    pub fn value(&self, name: &str) -> Option<&'m Expr> {
        self.block.body.value(name)
    }

    /// Returns the name by which expressions refer to the block, such as `var.x` or `data.type.x`.
    /// An output is `output.x`.
    pub fn address(&self) -> String {
        let mut names = Vec::new();
        match self.block.kind.as_str() {
            "resource" => {}
            "variable" => names.push("var"),
            kind => names.push(kind),
        }
        for label in &self.block.labels {
            names.push(&label.text);
        }
        names.join(".")
    }

    /// Returns the resource's new type, if this block is a stub.
    ///
    /// A stub keeps the old address in the code after a type change. It has `count = 0` and a
    /// comment that starts with [`STUB_MARK`]. This returns `acme_new` for:
    ///
    /// ```hcl
    /// resource "acme_old" "a" {
    ///   # regraft:becomes acme_new
    ///   count = 0
    /// }
    /// ```
    pub fn stub_successor(&self) -> Option<&'m str> {
        if self.block.kind != "resource" || self.value("count")?.as_integer()? != 0 {
            return None;
        }

        let lines = self
            .source
            .file
            .comments()
            .lines_in(self.block.span.range());
        let after_mark = lines.iter().find_map(|line| line.strip_prefix(STUB_MARK))?;
        after_mark.split_whitespace().next()
    }

    pub(super) fn is_stub(&self) -> bool {
        self.stub_successor().is_some()
    }
}
