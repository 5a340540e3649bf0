//! Constant folding for lifted expressions.
//!
//! The lifter builds every node through a [`ConstantFolder`], which simplifies it immediately. A
//! *symbol* is a loop variable that was given a unique name, such as `key#3`.
//!
//! Every simplification preserves the value that Terraform would compute. Anything that is not
//! statically known is left unchanged:
//!
//! ```text
//! "${upper("app")}-${var.env}"            =>  "APP-${var.env}"
//! [for n in ["a", "b"] : "${n}-logs"][1]  =>  "b-logs"
//! upper(var.env)                          =>  upper(var.env)
//! ```
//!
//! Each submodule folds one kind of expression.

mod collections;
mod elements;
mod functions;
mod inference;
mod loops;
mod markers;
mod operators;
mod strings;
mod traversals;

pub(super) use functions::{catches_errors, never_fails};
pub(super) use loops::{LoopSymbols, body_mentions};
pub(super) use markers::null_source;
pub(super) use strings::scalar_to_string;
pub(super) use traversals::append_steps;

use super::types::Type;
use crate::model::Module;
use crate::syntax::{Expr, ExprKind, For, MAX_EXPR_HEIGHT};

/// The maximum number of nodes that one lift may build. Without a limit, an expression could double
/// in size with every reference that is inlined.
const FUEL: u32 = 400_000;
/// The maximum number of nodes in one expression.
const MAX_SIZE: u32 = 20_000;
/// The maximum number of elements for which a loop is unrolled.
const MAX_UNROLLED: usize = 200;

/// The constant folder, which builds and simplifies the expressions of one lift.
pub(super) struct ConstantFolder<'m> {
    /// The root module, which the references in lifted expressions refer to.
    pub root: &'m Module,
    /// Whether the current expression is inside `try` or `can`. Errors affect the result there, so
    /// operations that might fail must not be optimized away.
    pub in_try: bool,
    /// The variables of the enclosing loops, with the innermost last.
    symbols: Vec<TypedSymbol>,
    /// How many more nodes may be built.
    fuel: u32,
}

/// A loop variable and its inferred type.
struct TypedSymbol {
    name: String,
    kind: Type,
}

/// A saved length of the symbol stack, which [`ConstantFolder::forget_symbols`] restores.
pub(super) struct SymbolCheckpoint(usize);

/// A symbol, and the expression that replaces it.
#[derive(Clone)]
pub(super) struct Binding {
    pub symbol: String,
    pub value: Expr,
}

impl Binding {
    pub fn new(symbol: &str, value: Expr) -> Self {
        Self {
            symbol: symbol.to_owned(),
            value,
        }
    }
}

impl<'m> ConstantFolder<'m> {
    pub fn new(root: &'m Module) -> Self {
        Self {
            root,
            in_try: false,
            symbols: Vec::new(),
            fuel: FUEL,
        }
    }

    /// Resets the node budget, so that the same lifted expressions can be evaluated again.
    pub fn reset_budget(&mut self) {
        self.fuel = FUEL;
    }

    /// Returns whether a size or work limit was exceeded. If so, all further results are invalid.
    pub fn is_exhausted(&self) -> bool {
        self.fuel == 0
    }

    /// Builds and simplifies a node whose children are folded already.
    pub fn fold(&mut self, kind: ExprKind) -> Expr {
        let expr = Expr::from(kind);
        if expr.size() > MAX_SIZE || expr.height() > MAX_EXPR_HEIGHT {
            self.fuel = 0;
        }
        self.fuel = self.fuel.saturating_sub(1);
        if self.is_exhausted() {
            return Expr::null();
        }

        let folded = match expr.kind() {
            ExprKind::Template(parts) => Some(self.fold_template(parts)),
            ExprKind::Traversal(base, steps) => Some(self.traverse(base.clone(), steps)),
            ExprKind::Call { name, args, expand } if *expand => self.fold_expanded_call(name, args),
            ExprKind::Call { name, args, .. } => self.fold_call(name, args),
            ExprKind::Unary(operator, operand) => operators::fold_unary(*operator, operand),
            ExprKind::Binary(operator, left, right) => self.fold_binary(*operator, left, right),
            ExprKind::Conditional(test, yes, no) => self.fold_conditional(test, yes, no),
            ExprKind::For(for_expr) => Some(self.fold_for(for_expr)),
            _ => None,
        };
        folded.unwrap_or(expr)
    }

    /// Builds and simplifies a call whose arguments are folded already.
    pub fn call(&mut self, name: &str, args: Vec<Expr>) -> Expr {
        self.fold(ExprKind::Call {
            name: name.to_owned(),
            args,
            expand: false,
        })
    }

    /// Folds an expression again, which unrolls each loop whose elements are statically known.
    pub fn unroll_loops(&mut self, expr: &Expr) -> Expr {
        self.substitute(expr, &[])
    }

    /// Replaces the symbols in `bindings` with their values, and folds the expression again.
    ///
    /// This pass also knows the types of the expression's own loop variables, so it can simplify
    /// further even if `bindings` is empty. With `key#1` bound to `"a"`:
    ///
    /// ```text
    /// "${key#1}-logs"  =>  "a-logs"
    /// ```
    pub fn substitute(&mut self, expr: &Expr, bindings: &[Binding]) -> Expr {
        if self.is_exhausted() {
            return Expr::null();
        }

        let substituted = match expr.kind() {
            ExprKind::Name(name, _) => {
                return match bindings.iter().find(|binding| binding.symbol == *name) {
                    Some(binding) => binding.value.clone(),
                    None => expr.clone(),
                };
            }
            ExprKind::For(for_expr) => self.substitute_in_for(for_expr, bindings).into(),
            kind => self.substitute_in_children(kind, bindings),
        };
        self.fold(substituted)
    }

    /// Declares the key and value variables of a loop over `collection`, and infers their types.
    ///
    /// Returns a checkpoint to pass to [`Self::forget_symbols`] at the end of the loop.
    pub fn declare_symbols(
        &mut self,
        key: Option<&str>,
        value: &str,
        collection: &Expr,
    ) -> SymbolCheckpoint {
        let checkpoint = SymbolCheckpoint(self.symbols.len());
        let collection_type = self.type_of(collection);

        if let Some(key) = key {
            self.symbols.push(TypedSymbol {
                name: key.to_owned(),
                kind: collection_type.key(),
            });
        }
        self.symbols.push(TypedSymbol {
            name: value.to_owned(),
            kind: collection_type.element(),
        });

        checkpoint
    }

    /// Forgets the symbols that were declared since a checkpoint.
    pub fn forget_symbols(&mut self, checkpoint: SymbolCheckpoint) {
        self.symbols.truncate(checkpoint.0);
    }

    fn substitute_in_children(&mut self, kind: &ExprKind, bindings: &[Binding]) -> ExprKind {
        let was_in_try = self.in_try;
        if let ExprKind::Call { name, .. } = kind {
            self.in_try |= catches_errors(name);
        }

        let substituted = kind.map(&mut |child| self.substitute(child, bindings));
        self.in_try = was_in_try;
        substituted
    }

    fn substitute_in_for(&mut self, for_expr: &For, bindings: &[Binding]) -> For {
        let collection = self.substitute(&for_expr.collection, bindings);

        let key = for_expr.key_name.as_deref();
        let checkpoint = self.declare_symbols(key, &for_expr.value_name, &collection);
        let body = self.substitute_in_body(for_expr, bindings);
        self.forget_symbols(checkpoint);

        For { collection, ..body }
    }

    /// Replaces symbols in the key, the condition and the value of a `for`, but not in its
    /// collection.
    fn substitute_in_body(&mut self, for_expr: &For, bindings: &[Binding]) -> For {
        let mut substituted = for_expr.clone();
        if let Some(key) = &mut substituted.key {
            *key = self.substitute(key, bindings);
        }
        if let Some(condition) = &mut substituted.condition {
            *condition = self.substitute(condition, bindings);
        }
        substituted.value = self.substitute(&for_expr.value, bindings);
        substituted
    }
}
