//! Implements the `inventory` function, which lists what a directory and its child modules declare.
//!
//! The inventory contains managed resources, module calls, and `moved`, `removed` and `import`
//! blocks. All addresses are relative to the directory.

use super::digest::digest_of;
use crate::lift::{ImportOptions, lift_import};
use crate::model::{Address, CallPath, CallStep, Directory, ResourceStep, TopLevelBlock};
use crate::rules::wasm::OpenDirectory;
use crate::rules::wit::model as wire;
use crate::syntax::{Expr, Span, print};

pub(super) fn inventory(open: &OpenDirectory) -> wire::Inventory {
    let mut inventory = wire::Inventory {
        resources: Vec::new(),
        calls: Vec::new(),
        moves: Vec::new(),
        removals: Vec::new(),
        imports: Vec::new(),
        stubs: Vec::new(),
    };
    let Some(directory) = open.code() else {
        return inventory;
    };

    for path in open.model.paths_from(directory) {
        let module = &path.end().module;
        for item in module.declared("resource") {
            inventory
                .resources
                .push(declared_resource(open, &path, item));
        }
        for item in module.declared("module") {
            inventory.calls.push(declared_call(open, &path, item));
        }
        add_refactoring_blocks(&path, &mut inventory);
    }
    inventory
}

/// Returns whether a block uses `count`, `for_each` or neither.
pub(super) fn expansion(item: TopLevelBlock) -> wire::Expansion {
    if item.value("count").is_some() {
        wire::Expansion::Count
    } else if item.value("for_each").is_some() {
        wire::Expansion::ForEach
    } else {
        wire::Expansion::Single
    }
}

/// Returns the address of a resource, data source or call in its own module.
pub(super) fn own_address(item: TopLevelBlock) -> Address {
    let block = item.block;
    if block.kind == "module" {
        let modules = vec![CallStep::without_key(block.label(0))];
        return Address {
            modules,
            resource: None,
        };
    }
    Address {
        modules: Vec::new(),
        resource: Some(ResourceStep {
            data: block.is_data_source(),
            kind: block.resource_type().to_owned(),
            name: block.resource_name().to_owned(),
            key: None,
            kind_span: Span::default(),
        }),
    }
}

/// Prefixes an address with the module calls on `path`, so `aws_vpc.a` becomes
/// `module.net.aws_vpc.a`.
pub(super) fn qualify_address(path: &CallPath, address: &Address) -> wire::Address {
    (&address.prefixed_with_calls(path.names())).into()
}

fn declared_resource(
    open: &OpenDirectory,
    path: &CallPath,
    item: TopLevelBlock,
) -> wire::DeclaredResource {
    let identities = &open.view.catalog.identities;
    let mut id = None;
    if identities.contains_key(item.resource_type())
        && let Ok(import) = lift_import(
            open.model,
            identities,
            path,
            item,
            &ImportOptions::default(),
        )
    {
        id = Some(print::flat(&import.shown_id));
    }

    wire::DeclaredResource {
        address: qualify_address(path, &own_address(item)),
        location: (&item.place()).into(),
        expansion: expansion(item),
        id,
        digest: digest_of(&item.block.body),
    }
}

fn declared_call(open: &OpenDirectory, path: &CallPath, item: TopLevelBlock) -> wire::DeclaredCall {
    let called = open.model.callee(path.end(), item.name());
    let module = &path.end().module;
    let address = item.address();
    let arguments = [
        module.effective_value(&address, "source"),
        module.effective_value(&address, "version"),
    ];
    let release: Vec<&str> = arguments
        .into_iter()
        .flatten()
        .filter_map(Expr::as_str)
        .collect();

    wire::DeclaredCall {
        address: qualify_address(path, &own_address(item)),
        location: (&item.place()).into(),
        expansion: expansion(item),
        inspected: called.is_some_and(|called| called.module.first_error().is_none()),
        installed: called.is_some_and(Directory::is_installed),
        release: release.join(" "),
        digest: digest_of(&item.block.body),
    }
}

fn add_refactoring_blocks(path: &CallPath, inventory: &mut wire::Inventory) {
    let blocks = path.end().module.refactoring();
    for (moves, listed) in [
        (&blocks.moves, &mut inventory.moves),
        (&blocks.stubs, &mut inventory.stubs),
    ] {
        for moved in moves {
            listed.push(wire::MovedBlock {
                from: qualify_address(path, &moved.from),
                to: qualify_address(path, &moved.to),
                location: (&moved.place).into(),
            });
        }
    }
    for removal in &blocks.removals {
        inventory.removals.push(wire::RemovedBlock {
            from: qualify_address(path, &removal.from),
            destroy: removal.destroy,
            location: (&removal.place).into(),
        });
    }

    // The engines reject or ignore an import in a child module.
    if !path.steps.is_empty() {
        return;
    }
    for import in &blocks.imports {
        inventory.imports.push(wire::ImportBlock {
            to: qualify_address(path, &import.to),
            location: (&import.place).into(),
        });
    }
}
