//! Reads the pins (engine version settings) in `.spacelift/config.yml`, on behalf of `collect`.
//!
//! The file overrules the version of a `spacelift_stack` resource for the same directory, but not
//! the resource's choice of engine.

use super::products::resources::SPACELIFT_STACK;
use super::{Notation, Pin, PinScope, ScopedPin, shell};
use crate::model::Model;
use crate::syntax::yaml::Cursor;
use crate::workspace::path;

/// Adds the pins of the stacks to `found`, and removes the pins that they overrule.
pub(super) fn read_pins(model: &Model, config: Cursor, found: &mut Vec<ScopedPin>) {
    let defaults = config.get("stack_defaults");
    let mut stacks = config.values_at("stacks");
    // `stack_defaults` also applies to stacks that the file does not list.
    if stacks.is_empty()
        && let Some(defaults) = defaults
    {
        stacks.push(defaults);
    }

    for stack in stacks {
        let Some(version) = find_setting(stack, defaults, "terraform_version") else {
            continue;
        };

        let project_root = find_setting(stack, defaults, "project_root").and_then(Cursor::text);
        let Some(folder) = project_root.and_then(shell::resolve_from_top) else {
            let pin = Pin::from_yaml(version, None, Notation::Npm);
            found.push(pin.with_scope(PinScope::Unstated));
            continue;
        };
        let scope = PinScope::Directory(folder);

        let overruled: Vec<ScopedPin> = found
            .extract_if(.., |other| is_stack_resource_pin(model, other, &scope))
            .collect();
        let engine = overruled.first().and_then(|resource| resource.pin.engine);
        found.push(Pin::from_yaml(version, engine, Notation::Npm).with_scope(scope));
    }
}

/// Looks up a setting in a stack, falling back to `stack_defaults`.
fn find_setting<'d>(
    stack: Cursor<'d>,
    defaults: Option<Cursor<'d>>,
    key: &str,
) -> Option<Cursor<'d>> {
    stack.get(key).or_else(|| defaults?.get(key))
}

/// Returns whether a pin applies to `scope` and is defined in a module that has a
/// `spacelift_stack`.
fn is_stack_resource_pin(model: &Model, found: &ScopedPin, scope: &PinScope) -> bool {
    if found.scope != *scope {
        return false;
    }
    let Some(directory) = model.get(path::parent(&found.pin.place.path)) else {
        return false;
    };

    directory
        .module
        .blocks("resource")
        .any(|resource| resource.block.resource_type() == SPACELIFT_STACK)
}
