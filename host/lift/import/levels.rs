//! Determines which loops the `for_each` of a generated `import` block needs.
//!
//! A *level* is a module call or a resource in the address that has `count` or `for_each`. A level
//! with exactly one statically known element needs no loop, and its key is written into the
//! address. A level that only transforms the elements of another collection loops over that
//! collection instead:
//!
//! ```text
//! for_each = toset(["web"])                       =>  no loop, and `["web"]` in the address
//! for_each = { for k, v in var.a : k => v.name }  =>  a loop over the map `var.a`, in which the
//!                                                     id reads `each.value.name`
//! ```

use hcl::expr::BinaryOperator;

use super::{ImportOptions, Level};
use crate::lift::fold::{Binding, ConstantFolder, LoopSymbols};
use crate::lift::lifter::Lifter;
use crate::model::Address;
use crate::syntax::{Expr, ExprKind};

/// The loops of an `import` block, with the id and the conditions inside them.
pub(super) struct ImportLoops {
    /// The levels that need a loop, from the root inwards.
    pub levels: Vec<Level>,
    pub id: Expr,
    /// The condition that enables the whole import.
    pub switch: Option<Expr>,
    /// The condition that excludes instances which other blocks already import.
    pub filter: Option<Expr>,
    /// Whether the id or a collection may be sensitive.
    pub sensitive: bool,
    /// Whether any level's collection may contain null.
    pub nullable: bool,
}

/// Removes the levels that need no loop, writing their keys into `address`, and simplifies the
/// rest.
pub(super) fn simplify(
    lifter: &mut Lifter,
    address: &mut Address,
    id: &Expr,
    levels: Vec<Level>,
    options: &ImportOptions,
) -> ImportLoops {
    let filter = build_exclusion_filter(&options.except, &levels);
    let folder = &mut lifter.folder;

    // Go from the root inwards, since a level's collection may use the outer levels' variables.
    let mut bindings = Vec::new();
    let mut looped_levels = Vec::new();
    for mut level in levels {
        level.collection = folder.substitute(&level.collection, &bindings);

        if let Some([only]) = folder.known_elements(&level.collection).as_deref() {
            address.set_key(level.step, only.key.clone());
            bindings.extend(level.bind(only.key.clone(), only.value.clone()));
            continue;
        }

        bindings.push(switch_to_source_collection(folder, &mut level));
        declare_symbols(folder, &level);
        looped_levels.push(level);
    }

    let id = folder.substitute(id, &bindings);
    let filter = filter
        .map(|test| folder.substitute(&test, &bindings))
        .filter(|test| test.as_bool() != Some(true));

    let mut sensitive = lifter.properties(&id).sensitive;
    let mut nullable = false;
    for level in &looped_levels {
        let properties = lifter.properties(&level.collection);
        sensitive |= properties.sensitive;
        nullable |= properties.nullable;
    }

    ImportLoops {
        levels: looped_levels,
        id,
        switch: options.switch.clone(),
        filter,
        sensitive,
        nullable,
    }
}

/// Joins conditions with `&&`. Returns `None` if there are none.
pub(super) fn join_with_and(conditions: impl IntoIterator<Item = Expr>) -> Option<Expr> {
    join_conditions(BinaryOperator::And, conditions)
}

/// Replaces a level's collection with its underlying source, for as long as the collection is an
/// elementwise transformation of another one.
///
/// Returns a binding that expresses the old `each.value` in terms of the new one.
fn switch_to_source_collection(folder: &mut ConstantFolder, level: &mut Level) -> Binding {
    let symbols = LoopSymbols {
        key: Some(&level.key_symbol),
        value: &level.value_symbol,
    };

    let mut element = Expr::name(symbols.value);
    // Treat the key as always used, because it appears in the import address.
    while let Some(reshaping) = folder.as_reshaping(&level.collection, symbols, |_key| true) {
        level.collection = reshaping.source;
        let reshaped = Binding::new(symbols.value, reshaping.element);
        element = folder.substitute(&element, &[reshaped]);
    }

    Binding::new(symbols.value, element)
}

/// Declares the types of a level's loop variables for the rest of the lift.
fn declare_symbols(folder: &mut ConstantFolder, level: &Level) {
    let key = &level.key_symbol;
    if level.is_counted {
        // The index is an element of `range(count)`.
        folder.declare_symbols(None, key, &level.collection);
    } else {
        folder.declare_symbols(Some(key), &level.value_symbol, &level.collection);
    }
}

/// Builds a condition that is true for every instance except the given ones.
fn build_exclusion_filter(instances: &[Address], levels: &[Level]) -> Option<Expr> {
    let mut conditions = Vec::new();
    for instance in instances {
        if let Some(condition) = build_exclusion_condition(instance, levels) {
            conditions.push(condition);
        }
    }
    join_with_and(conditions)
}

/// Builds a condition that is false only for `instance`, such as `app_key != "a" || i != 0`.
/// Returns `None` if the instance has no key at any level.
fn build_exclusion_condition(instance: &Address, levels: &[Level]) -> Option<Expr> {
    let keys: Vec<_> = instance.keys().collect();

    let mut differences = Vec::new();
    for level in levels {
        // `keys` has one entry per step of the address, which is `None` for a step without a key.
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
    conditions
        .into_iter()
        .reduce(|left, right| ExprKind::Binary(operator, left, right).into())
}
