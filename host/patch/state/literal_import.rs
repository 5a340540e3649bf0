//! Writes an `import` whose ids come from a state.
//!
//! One instance gets a plain block. Several get a table:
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

/// Builds the import of these instances, of which there must be at least one.
///
/// With a `switch`, nothing is imported unless that condition holds.
pub(super) fn build_literal_import(
    instances: &[InstanceId],
    to: &Address,
    switch: Option<Expr>,
) -> LiftedImport {
    let first = &instances[0];
    let mut import = LiftedImport {
        for_each: None,
        to: to.clone(),
        id: Expr::string(&first.id),
        shown_id: Expr::string(&first.id),
        through: Vec::new(),
        concerns: Vec::new(),
    };

    // Each step of the address may have a key: any of the calls, and the resource.
    let mut keyed_steps = Vec::new();
    for (step, key) in first.address.keys().enumerate() {
        if let Some(key) = key {
            import.to.set_key(step, key.clone());
            keyed_steps.push(step);
        }
    }
    if instances.len() == 1 && switch.is_none() {
        return import;
    }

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

/// Builds the rows to repeat over. With a switch, that is `[for row in ROWS : row if SWITCH]`.
fn build_table(instances: &[InstanceId], key_count: usize, switch: Option<Expr>) -> Expr {
    let rows = instances
        .iter()
        .map(|instance| build_row(instance, key_count));
    let table = Expr::from(ExprKind::Tuple(rows.collect()));
    if switch.is_none() {
        return table;
    }

    let filtered = For {
        condition: switch,
        ..For::list("row", table, Expr::name("row"))
    };
    ExprKind::from(filtered).into()
}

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
