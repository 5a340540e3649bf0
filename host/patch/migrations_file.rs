//! The text of `regraft_migrations.tf`.

use std::collections::HashSet;

use super::marks::{self, ID_ORIGIN, NEEDS, NO_INSTANCES};
use super::{StateBlock, engines, hoist, switch};
use crate::lift::LiftedImport;
use crate::model::{Address, GENERATED_MARK, Module, STUB_MARK, split_reference};
use crate::syntax::{Expr, Kind, Step, print};

/// The file with these blocks added. `retyped` gives the new type of each of the directory's resources that gets one.
pub fn extended(
    existing: Option<&str>,
    blocks: &[&StateBlock],
    module: &Module,
    retyped: &dyn Fn(&str) -> Option<String>,
) -> String {
    let mut seen = HashSet::new();
    let mut blocks: Vec<StateBlock> = blocks
        .iter()
        .filter(|block| seen.insert(identity(block)))
        .map(|block| (*block).clone())
        .collect();
    blocks.sort_by_key(|block| !matches!(block, StateBlock::Switch));
    let mut imports: Vec<&mut LiftedImport> = blocks
        .iter_mut()
        .filter_map(|block| {
            if let StateBlock::Import { import, .. } = block {
                Some(&mut **import)
            } else {
                None
            }
        })
        .collect();
    for import in &mut imports {
        import.id = with_new_types(&import.id, retyped);
        import.for_each = import
            .for_each
            .as_ref()
            .map(|it| with_new_types(it, retyped));
    }
    let locals = hoist::name_repeats(&mut imports, module);
    let mut text = with_header(existing.unwrap_or_default(), &blocks);
    if !locals.is_empty() {
        text += "\n";
        text += &marks::marked(&format!(
            "locals {{\n{}}}\n",
            print::assignments(&locals, 2)
        ));
    }
    for block in &blocks {
        let written = match block {
            StateBlock::Moved { from, to } => {
                format!("moved {{\n  from = {from}\n  to   = {to}\n}}\n")
            }
            StateBlock::Removed { from } => removed(from),
            StateBlock::Import { import, .. } if import.is_empty() => {
                comment(NO_INSTANCES) + &self::import(import)
            }
            StateBlock::Import { import, origin } => {
                comment(&format!("{ID_ORIGIN} {origin}.")) + &self::import(import)
            }
            StateBlock::Stub {
                kind,
                name,
                becomes,
                provider,
                required,
            } => {
                let count = provider.as_ref().map_or("count = 0".to_owned(), |it| {
                    format!("count    = 0\n  provider = {it}")
                });
                let body = nested(&required.iter().map(String::as_str).collect::<Vec<_>>(), 2);
                format!(
                    "resource \"{kind}\" \"{name}\" {{\n  {STUB_MARK}{becomes}\n  # This fails the plan until `regraft state rewrite` has changed the type in the state.\n  {count}\n\n{body}{}  lifecycle {{\n    prevent_destroy = true\n  }}\n}}\n",
                    if body.is_empty() { "" } else { "\n" }
                )
            }
            StateBlock::Switch => format!(
                "variable \"{}\" {{\n  description = \"Set to false where the objects do not exist yet.\"\n  type        = bool\n  default     = true\n}}\n",
                switch::VARIABLE
            ),
        };
        text += "\n";
        text += &marks::marked(&written);
    }
    text
}

pub fn removed(from: &str) -> String {
    format!("removed {{\n  from = {from}\n\n  lifecycle {{\n    destroy = false\n  }}\n}}\n")
}

pub fn import(import: &LiftedImport) -> String {
    let repeated = import
        .for_each
        .iter()
        .map(|it| print::assignments(&[("for_each".to_owned(), it.clone())], 2) + "\n")
        .collect::<String>();
    let target = [
        ("to".to_owned(), Expr::name(&import.to.to_string())),
        ("id".to_owned(), import.id.clone()),
    ];
    format!(
        "import {{\n{repeated}{}}}\n",
        print::assignments(&target, 2)
    )
}

/// A body from dotted paths of blocks, and from `path = HCL`.
fn nested(entries: &[&str], indent: usize) -> String {
    let mut arguments = Vec::new();
    let mut blocks: Vec<(&str, Vec<&str>)> = Vec::new();
    for entry in entries {
        let (first, rest) = entry.split_at(entry.find(['.', ' ']).unwrap_or(entry.len()));
        match (
            rest.strip_prefix(" = "),
            blocks.iter_mut().find(|(kind, _)| *kind == first),
        ) {
            (Some(value), _) => arguments.push((first.to_owned(), Expr::name(value))),
            (None, Some((_, inner))) => inner.extend(rest.strip_prefix('.')),
            (None, None) => blocks.push((first, rest.strip_prefix('.').into_iter().collect())),
        }
    }
    let blocks = blocks
        .iter()
        .map(|(kind, inner)| match nested(inner, indent + 2) {
            body if body.is_empty() => format!("{:indent$}{kind} {{}}\n", ""),
            body => format!("{0:indent$}{kind} {{\n{body}{0:indent$}}}\n", ""),
        });
    print::assignments(&arguments, indent) + &blocks.collect::<String>()
}

/// Blocks with one identity are written once.
fn identity(block: &StateBlock) -> String {
    match block {
        StateBlock::Moved { from, to } => format!("moved {from} {to}"),
        StateBlock::Removed { from } => format!("removed {from}"),
        StateBlock::Import { import, .. } => format!("import {}", import.to.keyless()),
        StateBlock::Stub { kind, name, .. } => format!("stub {kind}.{name}"),
        StateBlock::Switch => "switch".to_owned(),
    }
}

/// The existing text with a header that states what the new blocks need too, and a final line break.
fn with_header(existing: &str, blocks: &[StateBlock]) -> String {
    let kind = |address: &str| {
        Address::parse(address)
            .and_then(|it| it.resource)
            .map(|step| step.kind)
    };
    let features = blocks.iter().map(|block| match block {
        StateBlock::Moved { from, to } if kind(from) == kind(to) => &engines::MOVED,
        StateBlock::Moved { .. } => &engines::MOVED_ACROSS_TYPES,
        StateBlock::Stub { .. } => &engines::STUB,
        _ => &engines::REMOVED,
    });
    let feature = features
        .max_by_key(|feature| feature.terraform)
        .unwrap_or(&engines::MOVED);
    let needs = format!(
        "{NEEDS}{} or OpenTofu {}, or later.",
        feature.terraform.short(),
        feature.opentofu.short()
    );
    if !existing.contains(GENERATED_MARK) {
        // What is there is a person's, such as the blocks that a cleanup left.
        let rest = existing.trim_start_matches('\u{feff}');
        let byte_order_mark = &existing[..existing.len() - rest.len()];
        let theirs = if rest.trim().is_empty() {
            String::new()
        } else {
            format!("\n{}\n", rest.trim_end())
        };
        return format!("{byte_order_mark}{}{theirs}", marks::header(&needs));
    }
    let stated = existing.lines().find(|line| line.starts_with(NEEDS));
    let too_low = |line: &&str| {
        line[NEEDS.len()..]
            .split(' ')
            .next()
            .and_then(crate::model::Version::parse)
            < Some(feature.terraform)
    };
    let text = stated.filter(too_low).map_or_else(
        || existing.to_owned(),
        |line| existing.replacen(line, &needs, 1),
    );
    if text.ends_with('\n') {
        text
    } else {
        text + "\n"
    }
}

fn comment(text: &str) -> String {
    let mut lines = vec!["#".to_owned()];
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < print::WIDTH || line == "#" => {
                *line += &format!(" {word}")
            }
            _ => lines.push(format!("# {word}")),
        }
    }
    lines.join("\n") + "\n"
}

/// An id may read a root's resource that the same patch retypes.
fn with_new_types(expr: &Expr, retyped: &dyn Fn(&str) -> Option<String>) -> Expr {
    let kind = expr.kind().map(&mut |child| with_new_types(child, retyped));
    let new_type = expr
        .as_reference()
        .and_then(|(first, steps)| retyped(&split_reference(first, steps)?.0));
    match (new_type, kind) {
        (Some(new_type), Kind::Traversal(base, mut steps))
            if base.mentions("data") || base.mentions("resource") =>
        {
            steps[0] = Step::attr(&new_type);
            Kind::Traversal(base, steps).into()
        }
        (Some(new_type), Kind::Traversal(_, steps)) => {
            Kind::Traversal(Expr::name(&new_type), steps).into()
        }
        (_, kind) => kind.into(),
    }
}
