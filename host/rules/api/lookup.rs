//! Implements the `lookup` and `evaluate` functions that rules call.
//!
//! Both follow an address such as `module.a.aws_vpc.b` through module calls to the block that
//! declares it.

use super::convert::unknown;
use super::inventory::expansion;
use crate::lift::{self, BlockInstance};
use crate::model::{CallPath, Module, TopLevelBlock, call_address};
use crate::rules::wasm::OpenDirectory;
use crate::rules::wit::model::{self as wire, InstanceKey, Lookup};
use crate::syntax::edit::parse_value;
use crate::syntax::{Expr, print};

/// Finds the block that an address refers to, with its instance keys if they are statically known.
pub(super) fn lookup(open: &OpenDirectory, address: &wire::Address) -> Lookup {
    let instance = match find_instance(open, address) {
        Ok(instance) => instance,
        Err(missing) => return missing,
    };
    let Some(item) = instance.item else {
        return Lookup::Undeclared;
    };
    if is_uncertain(&instance.path.end().module, item) {
        return Lookup::Unknown;
    }

    let repetition = item.value("count").or(item.value("for_each"));
    let mut keys = None;
    if repetition.is_some() {
        keys = constant_keys(open, &instance);
    }
    Lookup::Declared(wire::Declaration {
        location: (&item.place()).into(),
        expansion: expansion(item),
        repetition: repetition.map(print::flat),
        keys,
    })
}

/// Evaluates each expression in the scope of the block at `address`.
pub(super) fn evaluate(
    open: &OpenDirectory,
    address: &wire::Address,
    sources: &[String],
) -> Vec<Expr> {
    let instance = find_instance(open, address).ok();
    let identities = &open.view.catalog.identities;

    let mut values = Vec::new();
    for source in sources {
        values.push(match (parse_value(source), &instance) {
            (Some(expr), _) if expr.is_literal() => expr,
            (Some(expr), Some(instance)) => lift::evaluate(open.model, identities, instance, &expr),
            _ => unknown(),
        });
    }
    values
}

/// Returns the keys of a block's `count` or `for_each`, if all are constants.
pub(super) fn constant_keys(
    open: &OpenDirectory,
    instance: &BlockInstance,
) -> Option<Vec<InstanceKey>> {
    let keys = lift::instance_keys(open.model, &open.view.catalog.identities, instance)?;
    let keys: Vec<InstanceKey> = keys.iter().map(Into::into).collect();
    let are_constant = !keys.iter().any(|key| matches!(key, InstanceKey::Computed));
    are_constant.then_some(keys)
}

/// Returns whether a block's instances cannot be determined from the block alone.
///
/// That is the case if it has `lifecycle.enabled`, if an override conflicts with it, or if it is a
/// stub that is waiting for a state rewrite.
pub(super) fn is_uncertain(module: &Module, item: TopLevelBlock) -> bool {
    let address = item.address();
    let lifecycle = item.block.body.block("lifecycle");
    let is_switched = lifecycle.is_some_and(|block| block.body.value("enabled").is_some());
    let is_stub = module
        .refactoring()
        .stubs
        .iter()
        .any(|stub| stub.from.keyless() == address);
    is_switched || is_stub || module.find_conflict(&address).is_some()
}

/// Follows an address through module calls to its block. The error is `Undeclared` or `Unknown`.
fn find_instance<'g>(
    open: &OpenDirectory<'g>,
    address: &wire::Address,
) -> Result<BlockInstance<'g>, Lookup> {
    let top = open.code().ok_or(Lookup::Undeclared)?;
    let mut instance = BlockInstance {
        path: CallPath::starting_at(top),
        item: None,
        keys: Vec::new(),
    };

    for (name, key) in steps_of(address) {
        // Every step but the last is a module call, so enter the module that the previous step
        // found.
        if let Some(call) = instance.item {
            let deeper = open.model.step_down(instance.path, call.name());
            instance.path = deeper.ok_or(Lookup::Unknown)?;
        }

        let module = &instance.path.end().module;
        instance.item = match module.get(&name) {
            Some(item) => Some(item),
            // The block may be in the file that does not parse.
            None if module.first_error().is_some() => return Err(Lookup::Unknown),
            None => return Err(Lookup::Undeclared),
        };
        instance.keys.push(match key {
            None | Some(InstanceKey::Computed) => None,
            Some(constant) => Some(constant.into()),
        });
    }
    Ok(instance)
}

/// Splits an address into module-local addresses and keys: `module.a[0].x.y` yields `module.a` with
/// key 0, then `x.y`.
fn steps_of(address: &wire::Address) -> Vec<(String, Option<&InstanceKey>)> {
    let mut steps = Vec::new();
    for call in &address.modules {
        steps.push((call_address(&call.name), call.key.as_ref()));
    }
    if let Some(resource) = &address.resource {
        let prefix = if resource.data { "data." } else { "" };
        let name = format!("{prefix}{}.{}", resource.type_, resource.name);
        steps.push((name, resource.key.as_ref()));
    }
    steps
}
