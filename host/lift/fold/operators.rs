//! Constant-folds unary operators, binary operators and conditionals.
//!
//! Operations on literals are delegated to the evaluator of the `hcl` crate. Each function returns
//! `None` if the expression must be left for Terraform to evaluate.
//!
//! ```text
//! 1 + 2                     =>  3
//! "${var.env}-a" != null    =>  true
//! false && var.on           =>  false
//! true ? 80 : "http"        =>  "80"
//! ```

use hcl::eval::{Context, Evaluate};
use hcl::expr::{BinaryOp, BinaryOperator, Operation, UnaryOp, UnaryOperator};

use super::{ConstantFolder, null_source};
use crate::lift::types::Type;
use crate::syntax::{Expr, ExprKind};

impl ConstantFolder<'_> {
    pub(super) fn fold_binary(
        &mut self,
        operator: BinaryOperator,
        left: &Expr,
        right: &Expr,
    ) -> Option<Expr> {
        match operator {
            BinaryOperator::Eq | BinaryOperator::NotEq => match (left.is_null(), right.is_null()) {
                (false, true) => self.fold_null_test(operator, left),
                (true, false) => self.fold_null_test(operator, right),
                _ => evaluate_binary(operator, left, right),
            },
            // Inside `try`, dropping an operand could hide its error.
            BinaryOperator::And | BinaryOperator::Or if !self.in_try => {
                self.fold_logical(operator, left, right)
            }
            // Fold arithmetic only for small integers, and never fold division. Terraform uses
            // arbitrary-precision numbers, so other results could differ.
            BinaryOperator::Div => None,
            BinaryOperator::Mod if right.as_integer() == Some(0) => None,
            _ if is_small_integer(left) && is_small_integer(right) => {
                evaluate_binary(operator, left, right)
            }
            _ => None,
        }
    }

    /// Folds `test ? yes : no` if the condition is a literal, or if both branches are identical.
    pub(super) fn fold_conditional(&mut self, test: &Expr, yes: &Expr, no: &Expr) -> Option<Expr> {
        match test.as_bool() {
            Some(true) => Some(self.convert_branch(yes, no)),
            Some(false) => Some(self.convert_branch(no, yes)),
            // Inside `try`, the condition must stay, because it may fail.
            None if yes == no && !self.in_try => Some(yes.clone()),
            None => None,
        }
    }

    /// Converts the chosen branch of a conditional to the common type of both branches, as
    /// Terraform does. For example, `true ? 80 : "http"` evaluates to `"80"`.
    fn convert_branch(&mut self, chosen: &Expr, other: &Expr) -> Expr {
        match (self.type_of(chosen), self.type_of(other)) {
            (Type::Number | Type::Bool, Type::String) => {
                self.call("tostring", vec![chosen.clone()])
            }
            (kind, Type::Set(_)) if kind.is_sequence() => self.call("toset", vec![chosen.clone()]),
            _ => chosen.clone(),
        }
    }

    /// Folds `value == null` or `value != null`.
    fn fold_null_test(&mut self, operator: BinaryOperator, value: &Expr) -> Option<Expr> {
        if self.is_never_null(value) && !self.in_try {
            return Some(ExprKind::Bool(operator == BinaryOperator::NotEq).into());
        }

        // `tostring(x) == null` becomes `x == null`.
        let source = null_source(value)?;
        Some(self.fold(ExprKind::Binary(operator, source.clone(), Expr::null())))
    }

    /// Folds `&&` or `||`, if one operand is a literal.
    fn fold_logical(&self, operator: BinaryOperator, left: &Expr, right: &Expr) -> Option<Expr> {
        let (literal, other) = match left.as_bool() {
            Some(literal) => (literal, right),
            None => (right.as_bool()?, left),
        };

        // Short-circuit: `true || x` is `true`, and `false && x` is `false`.
        if literal == (operator == BinaryOperator::Or) {
            return Some(ExprKind::Bool(literal).into());
        }

        // The result is the other operand, but only if that is already a boolean. The operator
        // would convert any other type.
        if self.type_of(other) != Type::Bool {
            return None;
        }
        Some(other.clone())
    }
}

pub(super) fn fold_unary(operator: UnaryOperator, operand: &Expr) -> Option<Expr> {
    evaluate(UnaryOp::new(operator, to_hcl_literal(operand)?).into())
}

fn evaluate_binary(operator: BinaryOperator, left: &Expr, right: &Expr) -> Option<Expr> {
    let left = to_hcl_literal(left)?;
    let right = to_hcl_literal(right)?;
    evaluate(BinaryOp::new(left, operator, right).into())
}

fn evaluate(operation: Operation) -> Option<Expr> {
    match operation.evaluate(&Context::new()).ok()? {
        hcl::Value::Bool(value) => Some(ExprKind::Bool(value).into()),
        hcl::Value::Number(number) => Some(ExprKind::Number(number).into()),
        _ => None,
    }
}

/// Converts a scalar literal for the evaluator of the `hcl` crate.
fn to_hcl_literal(expr: &Expr) -> Option<hcl::Expression> {
    match expr.kind() {
        ExprKind::Null => Some(hcl::Expression::Null),
        ExprKind::Bool(value) => Some((*value).into()),
        ExprKind::String(text) => Some(text.as_str().into()),
        _ => match expr.as_integer()? {
            // Negating this number would overflow.
            i64::MIN => None,
            number => Some(number.into()),
        },
    }
}

/// Returns whether `expr` is a non-negative integer below 2^31, so that a product cannot overflow.
fn is_small_integer(expr: &Expr) -> bool {
    match expr.as_integer() {
        Some(number) => (0..1 << 31).contains(&number),
        None => false,
    }
}
