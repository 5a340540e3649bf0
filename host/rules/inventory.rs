//! Lists the managed resources of a directory and of all that it calls.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem::discriminant;

use super::wit::model as wire;
use crate::lift::{Identities, ImportOptions, lift_import};
use crate::model::{Address, Directory, Item, Model, ResourceStep, split_reference};
use crate::syntax::{Body, Expr, Kind, Step, print};

pub fn empty() -> wire::Inventory {
    let (resources, calls, moves, removals, imports, stubs) = Default::default();
    wire::Inventory {
        resources,
        calls,
        moves,
        removals,
        imports,
        stubs,
    }
}

pub fn of(model: &Model, directory: &Directory, identities: &Identities) -> wire::Inventory {
    let mut inventory = empty();
    for path in model.paths_from(directory) {
        let module = &path.end().module;
        let outside = |address: &Address| wire::Address::from(&address.under(path.names()));
        for item in module.declared("resource") {
            let (kind, name) = (
                item.block.label(0).to_owned(),
                item.block.label(1).to_owned(),
            );
            let lifted = identities.get(&kind).and_then(|_| {
                lift_import(model, identities, &path, item, &ImportOptions::default()).ok()
            });
            let resource = Some(ResourceStep {
                data: false,
                kind,
                name,
                key: None,
                kind_span: Default::default(),
            });
            inventory.resources.push(wire::DeclaredResource {
                address: outside(&Address {
                    modules: Vec::new(),
                    resource,
                }),
                location: (&item.place()).into(),
                expansion: expansion(item),
                id: lifted.map(|import| print::flat(&import.shown_id)),
                digest: digest(item),
            });
        }
        for item in module.declared("module") {
            let name = item.block.label(0);
            inventory.calls.push(wire::DeclaredCall {
                address: outside(&Address {
                    modules: vec![(name.to_owned(), None)],
                    resource: None,
                }),
                location: (&item.place()).into(),
                expansion: expansion(item),
                inspected: model
                    .called(path.end(), name)
                    .is_some_and(|called| called.module.fault().is_none()),
                installed: model
                    .called(path.end(), name)
                    .is_some_and(Directory::is_installed),
                release: ["source", "version"]
                    .iter()
                    .filter_map(|it| item.value(it)?.as_str())
                    .collect::<Vec<_>>()
                    .join(" "),
                digest: digest(item),
            });
        }
        let blocks = module.refactoring();
        for (list, own) in [
            (&mut inventory.moves, &blocks.moves),
            (&mut inventory.stubs, &blocks.stubs),
        ] {
            list.extend(own.iter().map(|it| wire::MovedBlock {
                from: outside(&it.from),
                to: outside(&it.to),
                location: (&it.place).into(),
            }));
        }
        inventory
            .removals
            .extend(blocks.removals.iter().map(|it| wire::RemovedBlock {
                from: outside(&it.from),
                destroy: it.destroy,
                location: (&it.place).into(),
            }));
        // The engines reject or ignore an import in a child module.
        let imports = blocks.imports.iter().filter(|_| path.steps.is_empty());
        inventory
            .imports
            .extend(imports.map(|it| wire::ImportBlock {
                to: outside(&it.to),
                location: (&it.place).into(),
            }));
    }
    inventory
}

pub(super) fn expansion(item: Item) -> wire::Expansion {
    match (item.value("count"), item.value("for_each")) {
        (Some(_), _) => wire::Expansion::Count,
        (_, Some(_)) => wire::Expansion::ForEach,
        _ => wire::Expansion::Single,
    }
}

fn digest(item: Item) -> String {
    let mut hasher = DefaultHasher::new();
    hash_body(
        &item.block.body,
        &["count", "for_each", "depends_on"],
        &mut hasher,
    );
    format!("{:016x}", hasher.finish())
}

fn hash_body(body: &Body, skipped: &[&str], hasher: &mut DefaultHasher) {
    let mut attributes: Vec<_> = body
        .attributes
        .iter()
        .filter(|it| !skipped.contains(&it.name.as_str()))
        .collect();
    attributes.sort_by_key(|attribute| &attribute.name);
    for attribute in attributes {
        attribute.name.hash(hasher);
        hash_expr(&attribute.value, hasher);
    }
    for block in &body.blocks {
        (&block.kind, block.label(0)).hash(hasher);
        hash_body(&block.body, &[], hasher);
        "}".hash(hasher);
    }
}

/// Leaves out which resource or module a reference names, since that may have been renamed as well.
fn hash_expr(expr: &Expr, hasher: &mut DefaultHasher) {
    discriminant(expr.kind()).hash(hasher);
    match expr.kind() {
        Kind::Traversal(base, steps) => {
            let named = expr
                .as_reference()
                .filter(|(first, _)| first.contains('_') || ["data", "module"].contains(first));
            let rest = named
                .and_then(|(first, steps)| split_reference(first, steps))
                .map(|(_, rest)| rest);
            if rest.is_none() {
                hash_expr(base, hasher);
            }
            for step in rest.unwrap_or(steps) {
                match step {
                    Step::Attr(name, _) => name.hash(hasher),
                    Step::Index(key) => hash_expr(key, hasher),
                    Step::Splat => "*".hash(hasher),
                }
            }
            return "]".hash(hasher);
        }
        Kind::Bool(value) => value.hash(hasher),
        Kind::Number(number) => number.as_f64().map(f64::to_bits).hash(hasher),
        Kind::String(text) | Kind::Name(text, _) => text.hash(hasher),
        Kind::Call { name, expand, .. } => (name, expand).hash(hasher),
        Kind::Unary(operator, _) => operator.as_str().hash(hasher),
        Kind::Binary(operator, ..) => operator.as_str().hash(hasher),
        Kind::For(it) => (&it.key_name, &it.value_name, it.key.is_some(), it.grouping).hash(hasher),
        _ => {}
    }
    expr.kind()
        .each_child(&mut |child| hash_expr(child, hasher));
    hasher.write_u8(0);
}
