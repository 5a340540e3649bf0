//! Generates the `for_each` and `id` arguments of an `import` block.
//!
//! Their shape depends on the number of *levels* that need a loop, where a level is a module call
//! or a resource with `count` or `for_each`:
//!
//! ```text
//! no instance  for_each = []
//! no loop      id = "logs"
//! one loop     for_each = var.apps
//!              id       = "${each.key}-logs"
//! more loops   for_each = flatten([for app_key, app in var.apps : [for i in range(app.copies) :
//!                           { app = app_key, index = i, id = "${app_key}-${i}" }]])
//!              id       = each.value.id
//! ```
//!
//! In the last shape, each element of `for_each` is a *row*: an object with the keys and the id of
//! one instance.

use super::Level;
use super::levels::{ImportLoops, join_with_and};
use crate::lift::fold::{Binding, ConstantFolder};
use crate::lift::lifter::Lifter;
use crate::lift::plain_hcl::{FreeSymbols, symbol_base_name};
use crate::lift::{LiftFailure, marker};
use crate::model::Address;
use crate::syntax::{Expr, ExprKind, For, TraversalStep};

/// The maximum factor by which unrolling may enlarge a `for_each`, if the result is entirely
/// literal.
const MAX_LITERAL_GROWTH: u32 = 3;

/// The loop variable in `[for i in [0] : i if CONDITION]`. The `#` makes it a symbol, which cannot
/// capture a name in the condition. It is printed as `i`, or as `i2` if that name is taken.
const DUMMY_LOOP_SYMBOL: &str = "i#";

/// The arguments of an `import` block other than `to`, in plain HCL.
pub(super) struct ImportArguments {
    pub for_each: Option<Expr>,
    pub id: Expr,
    /// The id as one expression, for messages.
    pub shown_id: Expr,
}

/// Generates the arguments of the block, and sets the key in `address` for each level that loops.
pub(super) fn build_arguments(
    lifter: &mut Lifter,
    address: &mut Address,
    loops: &ImportLoops,
) -> Result<ImportArguments, LiftFailure> {
    if has_no_instance(&lifter.folder, loops) {
        return Ok(build_for_no_instance(address, loops));
    }

    match &loops.levels[..] {
        [] => build_for_single_instance(lifter, loops),
        // A single loop needs a fully lifted id and collection. Otherwise fall through to rows,
        // where unrolling may eliminate the part that could not be lifted.
        [level]
            if !marker::has_unliftable_part(&loops.id)
                && !marker::has_unliftable_part(&level.collection) =>
        {
            build_for_one_loop(lifter, address, level, loops)
        }
        _ => build_with_rows(lifter, address, loops),
    }
}

/// Returns whether the block is statically known to import nothing.
fn has_no_instance(folder: &ConstantFolder, loops: &ImportLoops) -> bool {
    loops
        .levels
        .iter()
        .any(|level| folder.is_known_empty(&level.collection))
        || loops.filter.as_ref().and_then(Expr::as_bool) == Some(false)
}

/// Builds `for_each = []`, which imports nothing, and sets each key in `address` to `each.value`.
fn build_for_no_instance(address: &mut Address, loops: &ImportLoops) -> ImportArguments {
    for level in &loops.levels {
        address.set_key(level.step, each_value());
    }

    ImportArguments {
        for_each: Some(ExprKind::Tuple(Vec::new()).into()),
        id: each_value(),
        shown_id: each_value(),
    }
}

/// Builds the arguments for one instance. A condition becomes `[for i in [0] : i if CONDITION]`.
fn build_for_single_instance(
    lifter: &Lifter,
    loops: &ImportLoops,
) -> Result<ImportArguments, LiftFailure> {
    let Some(condition) = loops.condition() else {
        return finalize_arguments(lifter, loops, None, Vec::new());
    };

    let one_item = ExprKind::Tuple(vec![Expr::number(0)]).into();
    let single_iteration = For::list(DUMMY_LOOP_SYMBOL, one_item, Expr::name(DUMMY_LOOP_SYMBOL));
    let for_each = with_condition(single_iteration, Some(condition));
    finalize_arguments(lifter, loops, Some(for_each), Vec::new())
}

/// Builds a `for_each` that has the keys of the only level, and sets that level's key in `address`.
fn build_for_one_loop(
    lifter: &Lifter,
    address: &mut Address,
    level: &Level,
    loops: &ImportLoops,
) -> Result<ImportArguments, LiftFailure> {
    let mut for_each;
    let bindings;
    if level.is_counted {
        // Wrap `range` in a `for` expression to produce a tuple, because OpenTofu rejects a list
        // here.
        let index = &level.key_symbol;
        let indexes = For::list(index, level.collection.clone(), Expr::name(index));
        for_each = with_condition(indexes, loops.condition());
        bindings = vec![Binding::new(index, each_value())];
        address.set_key(level.step, each_value());
    } else {
        for_each = keyed_for_each(&lifter.folder, level, loops);
        bindings = Vec::from(level.bind(each_key(), each_value()));
        address.set_key(level.step, each_key());
    }

    // Add `nonsensitive` only to a derived collection. One that the original code passes to
    // `for_each` unchanged cannot be sensitive. A marker shows that lifting added an operation,
    // such as a type conversion or a default.
    let is_derived = level.is_counted || marker::occurs_in(&for_each);
    if is_derived && lifter.properties(&for_each).sensitive {
        for_each = loops.make_nonsensitive(for_each);
    }

    finalize_arguments(lifter, loops, Some(for_each), bindings)
}

/// Builds the import's `for_each` for a level that uses `for_each` rather than `count`.
fn keyed_for_each(folder: &ConstantFolder, level: &Level, loops: &ImportLoops) -> Expr {
    let value = &level.value_symbol;

    // Use only the keys if they are statically known and the id does not read `each.value`.
    let collection = match folder.known_keys(&level.collection) {
        Some(keys) if !loops.id.mentions(value) => {
            Expr::call("toset", vec![ExprKind::Tuple(keys).into()])
        }
        _ => level.collection.clone(),
    };

    let Some(condition) = loops.condition() else {
        return collection;
    };
    let copy = For::map(&level.key_symbol, value, collection, Expr::name(value));
    with_condition(copy, Some(condition))
}

/// Validates the id and the `for_each`, and converts them to plain HCL.
///
/// `bindings` maps the loop variables in the id to their replacements, such as `each.key`.
fn finalize_arguments(
    lifter: &Lifter,
    loops: &ImportLoops,
    for_each: Option<Expr>,
    bindings: Vec<Binding>,
) -> Result<ImportArguments, LiftFailure> {
    let id = loops.make_nonsensitive(loops.id.clone());
    lifter.check_usable_in_import(&id)?;
    if let Some(for_each) = &for_each {
        lifter.check_usable_in_import(for_each)?;
    }

    let symbols = FreeSymbols {
        bindings,
        nullable: loops.nullable,
    };
    let id = lifter.to_plain_hcl(&id, &symbols);

    Ok(ImportArguments {
        for_each: for_each.map(|for_each| lifter.to_plain_hcl(&for_each, &FreeSymbols::default())),
        shown_id: id.clone(),
        id,
    })
}

/// Builds a `for_each` that has one row for each instance, and makes the keys in `address` read
/// from that row.
fn build_with_rows(
    lifter: &mut Lifter,
    address: &mut Address,
    loops: &ImportLoops,
) -> Result<ImportArguments, LiftFailure> {
    let shown_id = lifter.to_plain_hcl(&loops.id, &readable_symbols(loops));

    let row = build_row(address, loops);
    let rows = wrap_in_loops(row, loops);
    let rows = unroll_if_better(&mut lifter.folder, rows);
    lifter.check_usable_in_import(&rows)?;

    let for_each = lifter.to_plain_hcl(&rows, &FreeSymbols::default());
    Ok(ImportArguments {
        for_each: Some(loops.make_nonsensitive(for_each)),
        id: row_field("id"),
        shown_id,
    })
}

/// Builds the row for one instance, and rewrites the keys in `address` to read from that row.
///
/// ```text
/// row:      { app = app_key, index = i, id = "${app_key}-${i}" }
/// address:  module.app[each.value.app].aws_s3_bucket.logs[each.value.index]
/// ```
fn build_row(address: &mut Address, loops: &ImportLoops) -> Expr {
    let mut fields: Vec<(Expr, Expr)> = Vec::new();

    for level in &loops.levels {
        // Name the field after the module call. The step after the last call is the resource.
        let mut name = match address.modules.get(level.step) {
            Some(call) => call.name.clone(),
            None if level.is_counted => "index".to_owned(),
            None => "key".to_owned(),
        };
        // Avoid a clash with the `id` field, or with an outer call of the same name.
        while name == "id" || fields.iter().any(|(key, _)| key.as_str() == Some(&name)) {
            name.push_str("_key");
        }

        address.set_key(level.step, row_field(&name));
        fields.push((Expr::string(name), Expr::name(&level.key_symbol)));
    }

    let id = loops.make_nonsensitive(loops.id.clone());
    fields.push((Expr::string("id"), id));
    ExprKind::Object(fields).into()
}

/// Wraps a row in one `for` expression per level, producing a flat tuple of rows.
fn wrap_in_loops(row: Expr, loops: &ImportLoops) -> Expr {
    let level_count = loops.levels.len();
    let mut rows = row;

    for (depth, level) in loops.levels.iter().enumerate().rev() {
        // Attach the on/off switch to the outermost loop, and the instance filter to the innermost,
        // where the keys of all levels are in scope.
        let mut conditions = Vec::new();
        if depth == 0
            && let Some(switch) = &loops.switch
        {
            conditions.push(switch.clone());
        }
        if depth + 1 == level_count
            && let Some(filter) = &loops.filter
        {
            conditions.push(filter.clone());
        }

        let collection = level.collection.clone();
        let for_expr = if level.is_counted {
            For::list(&level.key_symbol, collection, rows)
        } else {
            For {
                key_name: Some(level.key_symbol.clone()),
                ..For::list(&level.value_symbol, collection, rows)
            }
        };
        rows = with_condition(for_expr, join_with_and(conditions));
    }

    // Nested loops yield nested lists.
    if level_count > 1 {
        return Expr::call("flatten", vec![rows]);
    }
    rows
}

/// Unrolls loops over literal keys if the result is small enough to be more readable, or if
/// unrolling may eliminate a part that could not be lifted.
fn unroll_if_better(folder: &mut ConstantFolder, rows: Expr) -> Expr {
    let unrolled = folder.unroll_loops(&rows);

    let max_size = if unrolled.is_literal() {
        rows.size() * MAX_LITERAL_GROWTH
    } else {
        rows.size()
    };
    if marker::has_unliftable_part(&rows) || unrolled.size() <= max_size {
        unrolled
    } else {
        rows
    }
}

/// Maps each level's symbols to readable names, such as `key` for `key#3`, for use in messages.
fn readable_symbols(loops: &ImportLoops) -> FreeSymbols {
    let mut bindings = Vec::new();
    for level in &loops.levels {
        let key = Expr::name(symbol_base_name(&level.key_symbol));
        let value = Expr::name(symbol_base_name(&level.value_symbol));
        bindings.extend(level.bind(key, value));
    }

    FreeSymbols {
        bindings,
        nullable: loops.nullable,
    }
}

impl ImportLoops {
    /// Joins the on/off switch and the instance filter with `&&`.
    fn condition(&self) -> Option<Expr> {
        join_with_and(self.switch.iter().chain(&self.filter).cloned())
    }

    /// Wraps an expression in `nonsensitive` if the block may read a sensitive value.
    ///
    /// OpenTofu rejects a sensitive id, and both Terraform and OpenTofu reject a sensitive
    /// `for_each`.
    fn make_nonsensitive(&self, expr: Expr) -> Expr {
        if !self.sensitive || expr.is_literal() || expr.as_call_to("nonsensitive").is_some() {
            return expr;
        }
        Expr::call("nonsensitive", vec![expr])
    }
}

/// Sets the optional `if` clause of a `for` expression.
fn with_condition(mut for_expr: For, condition: Option<Expr>) -> Expr {
    for_expr.condition = condition;
    ExprKind::from(for_expr).into()
}

fn each_key() -> Expr {
    Expr::member("each", "key")
}

fn each_value() -> Expr {
    Expr::member("each", "value")
}

/// Builds `each.value.NAME`.
fn row_field(name: &str) -> Expr {
    let steps = vec![TraversalStep::attr("value"), TraversalStep::attr(name)];
    ExprKind::Traversal(Expr::name("each"), steps).into()
}
