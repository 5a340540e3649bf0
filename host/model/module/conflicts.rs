//! Detects addresses that have conflicting declarations in a module.
//!
//! Most of regraft reads and edits only the first declaration of an address. Callers use
//! [`Module::find_conflict`] to check that no other declaration could take effect instead.

use super::index::Position;
use super::{Module, Role};
use crate::workspace::{Obstacle, path};

impl Module {
    /// Returns the reason why the first declaration of `address` may not be the effective one.
    ///
    /// An override file may change it, or another file may declare it again. In addition, OpenTofu
    /// reads `main.tofu` instead of `main.tf`, while Terraform reads only `main.tf`, so the two
    /// files must declare it identically.
    pub fn find_conflict(&self, address: &str) -> Option<Obstacle> {
        let positions = self.index.declarations(address);
        let (first, later_declarations) = positions.split_first()?;

        for position in positions {
            let source = &self.sources[position.file];
            if source.role == Role::Override {
                return Some(Obstacle::new(
                    format!("the override file {} changes `{address}`", source.path),
                    "merge it into the main code",
                ));
            }
        }

        let first_path = &self.sources[first.file].path;
        // A second declaration is allowed only in the counterpart file: `main.tofu` for `main.tf`.
        let other_engine_path = path::swap_engine_extension(first_path);
        if let Some(second) = later_declarations.first() {
            let second_path = &self.sources[second.file].path;
            if Some(second_path) != other_engine_path.as_ref() {
                return Some(Obstacle::new(
                    format!("`{address}` is declared again in {second_path}"),
                    "remove one",
                ));
            }
        }

        let other_engine_path = other_engine_path?;
        let engines_agree = match later_declarations {
            // With a single declaration, an existing counterpart file would lack the address.
            [] => self.file(&other_engine_path).is_none(),
            [second] => have_same_text(self, *first, *second),
            // Three or more declarations: at least one file repeats the address.
            _ => false,
        };
        if engines_agree {
            return None;
        }
        Some(Obstacle::new(
            format!(
                "{first_path} and {other_engine_path} differ on `{address}`, so it depends on the \
                 engine"
            ),
            "make them agree",
        ))
    }
}

/// Returns whether two declarations have the same text, apart from their line endings.
fn have_same_text(module: &Module, first: Position, second: Position) -> bool {
    let first_lines = declaration_text(module, first).lines();
    let second_lines = declaration_text(module, second).lines();
    first_lines.eq(second_lines)
}

fn declaration_text(module: &Module, position: Position) -> &str {
    let Some(item) = module.declaration_at(position) else {
        return "";
    };

    let span = if item.block.kind == "locals" {
        item.block.body.attributes[position.member].span
    } else {
        item.block.span
    };
    item.source.excerpt(span)
}
