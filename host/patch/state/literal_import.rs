//! Builds an `import` block from the literal ids in a state file.
//!
//! `import_block` falls back on this when an id cannot be derived from the code. A single instance
//! gets a plain block. Several instances get a table with one row each:
//!
//! ```hcl
//! import {
//!   for_each = [{ key = "a", id = "1" }, { key = "b", id = "2" }]
//!
//!   to = thing.example[each.value.key]
//!   id = each.value.id
//! }
//! ```

use super::pulled_state::InstanceId;
use crate::lift::LiftedImport;
use crate::model::Address;
use crate::syntax::{Expr, ExprKind, For, TraversalStep};

/// Builds the import for `instances`, which must not be empty.
///
/// If `switch` is given, nothing is imported unless that condition is true.
pub(super) fn build_literal_import(
    instances: &[InstanceId],
    to: &Address,
    switch: Option<Expr>,
) -> LiftedImport {
    let first_instance = &instances[0];
    let mut import = LiftedImport {
        for_each: None,
        to: to.clone(),
        id: Expr::string(&first_instance.id),
        shown_id: Expr::string(&first_instance.id),
        through: Vec::new(),
        concerns: Vec::new(),
    };

    // Copy the instance keys. Each step of the address (a module call or the resource) may have
    // one.
    let mut keyed_steps = Vec::new();
    for (step, key) in first_instance.address.keys().enumerate() {
        if let Some(key) = key {
            import.to.set_key(step, key.clone());
            keyed_steps.push(step);
        }
    }
    if instances.len() == 1 && switch.is_none() {
        return import;
    }

    // Replace the literal keys and id with lookups in the current row of the table.
    let key_count = keyed_steps.len();
    for (position, step) in keyed_steps.into_iter().enumerate() {
        import
            .to
            .set_key(step, read_column(&key_column(position, key_count)));
    }
    import.id = read_column("id");
    import.for_each = Some(build_table(instances, key_count, switch));
    import
}

/// Builds the `for_each` table. With a switch, the result is `[for row in ROWS : row if SWITCH]`.
fn build_table(instances: &[InstanceId], key_count: usize, switch: Option<Expr>) -> Expr {
    let rows = instances
        .iter()
        .map(|instance| build_row(instance, key_count));
    let table = Expr::from(ExprKind::Tuple(rows.collect()));
    if switch.is_none() {
        return table;
    }

    let filtered_rows = For {
        condition: switch,
        ..For::list("row", table, Expr::name("row"))
    };
    ExprKind::from(filtered_rows).into()
}

/// Builds one row of the table, such as `{ key = "a", id = "1" }`.
fn build_row(instance: &InstanceId, key_count: usize) -> Expr {
    let mut entries = Vec::new();
    for (position, key) in instance.address.keys().flatten().enumerate() {
        entries.push((Expr::string(key_column(position, key_count)), key.clone()));
    }
    entries.push((Expr::string("id"), Expr::string(&instance.id)));

    ExprKind::Object(entries).into()
}

/// Names the column of a key: `key` if it is the only one, and otherwise `key1`, `key2` and so on.
fn key_column(position: usize, key_count: usize) -> String {
    if key_count == 1 {
        "key".to_owned()
    } else {
        format!("key{}", position + 1)
    }
}

/// Returns `each.value.NAME`.
fn read_column(name: &str) -> Expr {
    let steps = vec![TraversalStep::attr("value"), TraversalStep::attr(name)];
    ExprKind::Traversal(Expr::name("each"), steps).into()
}
