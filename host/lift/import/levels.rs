//! Reduces the levels of a resource to the loops that its `import` block needs.
//!
//! A level with exactly one known element needs no loop, and its key goes into the address. A level
//! that only reshapes another collection loops over that collection:
//!
//! ```text
//! for_each = toset(["web"])                       =>  no loop, and `["web"]` in the address
//! for_each = { for k, v in var.a : k => v.name }  =>  a loop over the map `var.a`, in which the
//!                                                     id reads `each.value.name`
//! ```

use hcl::expr::BinaryOperator;

use super::{ImportOptions, Level};
use crate::lift::fold::{Binding, Folder, LoopSymbols};
use crate::lift::lifter::Lifter;
use crate::model::Address;
use crate::syntax::{Expr, ExprKind};

/// The loops of an `import` block, with the id and the conditions inside them.
pub(super) struct ImportLoops {
    /// The levels that need a loop, from the root inwards.
    pub levels: Vec<Level>,
    pub id: Expr,
    /// The condition for importing anything at all.
    pub switch: Option<Expr>,
    /// The condition that leaves out the instances which other blocks import.
    pub filter: Option<Expr>,
    /// Whether the id or a collection may be sensitive.
    pub sensitive: bool,
    /// Whether a collection may hold null.
    pub nullable: bool,
}

/// Simplifies the levels, and sets the keys in `address` of those that need no loop.
pub(super) fn simplify(
    lifter: &mut Lifter,
    address: &mut Address,
    id: &Expr,
    levels: Vec<Level>,
    options: &ImportOptions,
) -> ImportLoops {
    let filter = exclude_instances(&options.except, &levels);
    let folder = &mut lifter.folder;

    let mut bindings = Vec::new();
    let mut looped = Vec::new();
    for mut level in levels {
        level.collection = folder.substitute(&level.collection, &bindings);

        if let Some([only]) = folder.known_elements(&level.collection).as_deref() {
            address.set_key(level.step, only.key.clone());
            bindings.extend(level.bind(only.key.clone(), only.value.clone()));
            continue;
        }

        bindings.push(loop_over_source(folder, &mut level));
        declare_symbols(folder, &level);
        looped.push(level);
    }

    let id = folder.substitute(id, &bindings);
    let filter = filter
        .map(|test| folder.substitute(&test, &bindings))
        .filter(|test| test.as_bool() != Some(true));

    let mut sensitive = lifter.properties(&id).sensitive;
    let mut nullable = false;
    for level in &looped {
        let properties = lifter.properties(&level.collection);
        sensitive |= properties.sensitive;
        nullable |= properties.nullable;
    }

    ImportLoops {
        levels: looped,
        id,
        switch: options.switch.clone(),
        filter,
        sensitive,
        nullable,
    }
}

/// Joins conditions with `&&`. Returns `None` if there are none.
pub(super) fn all_of(conditions: impl IntoIterator<Item = Expr>) -> Option<Expr> {
    join_conditions(BinaryOperator::And, conditions)
}

/// Makes a level loop over the collection that its own only reshapes, as often as that is so.
/// Returns what the old `each.value` is in terms of the new one.
fn loop_over_source(folder: &mut Folder, level: &mut Level) -> Binding {
    let symbols = LoopSymbols {
        key: Some(&level.key_symbol),
        value: &level.value_symbol,
    };

    let mut element = Expr::name(symbols.value);
    // The key goes into the address, so it is always in use.
    while let Some(reshaping) = folder.as_reshaping(&level.collection, symbols, |_key| true) {
        level.collection = reshaping.source;
        let reshaped = Binding::new(symbols.value, reshaping.element);
        element = folder.substitute(&element, &[reshaped]);
    }

    Binding::new(symbols.value, element)
}

/// Tells the folder the types of a level's symbols, for the rest of the lift.
fn declare_symbols(folder: &mut Folder, level: &Level) {
    let key = &level.key_symbol;
    if level.is_counted {
        // The index is an element of `range(count)`.
        folder.declare_symbols(None, key, &level.collection);
    } else {
        folder.declare_symbols(Some(key), &level.value_symbol, &level.collection);
    }
}

/// Builds a condition that holds for every instance but the given ones.
fn exclude_instances(instances: &[Address], levels: &[Level]) -> Option<Expr> {
    let mut conditions = Vec::new();
    for instance in instances {
        if let Some(condition) = exclude_instance(instance, levels) {
            conditions.push(condition);
        }
    }
    all_of(conditions)
}

/// Builds a condition such as `app_key != "a" || i != 0`. Returns `None` if the instance has no
/// key at any level.
fn exclude_instance(instance: &Address, levels: &[Level]) -> Option<Expr> {
    let keys: Vec<_> = instance.keys().collect();

    let mut differences = Vec::new();
    for level in levels {
        if let Some(&Some(key)) = keys.get(level.step) {
            let symbol = Expr::name(&level.key_symbol);
            differences.push(ExprKind::Binary(BinaryOperator::NotEq, symbol, key.clone()).into());
        }
    }
    join_conditions(BinaryOperator::Or, differences)
}

fn join_conditions(
    operator: BinaryOperator,
    conditions: impl IntoIterator<Item = Expr>,
) -> Option<Expr> {
    let conditions = conditions.into_iter();
    conditions.reduce(|left, right| ExprKind::Binary(operator, left, right).into())
}
