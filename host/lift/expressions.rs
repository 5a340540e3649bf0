//! Lifts each kind of expression, as far as it is needed.

use hcl::expr::BinaryOperator;

use super::need::Need;
use super::{Lifter, Scope, marker, traits};
use crate::syntax::{Expr, For, Kind, Step};

impl<'m> Lifter<'m> {
    pub(super) fn lift(&mut self, expr: &Expr, scope: &Scope<'m>, need: &Need) -> Expr {
        if self.fold.exhausted() || self.fatal.is_some() {
            return Expr::null();
        }
        let whole = Need::whole();
        let builds = matches!(expr.kind(), Kind::Tuple(_) | Kind::Object(_) | Kind::For(_));
        let at_stake = builds && self.fold.tolerant && !super::functions::never_fails(expr);
        let need = if at_stake { &whole } else { need };
        let kind = match expr.kind() {
            Kind::Name(name, _) => return self.reference(name, &[], expr, scope, need),
            Kind::Traversal(base, steps) => {
                let mut lift_step = |step: &Step| match step {
                    Step::Index(key) => Step::Index(self.lift(key, scope, &whole)),
                    other => other.clone(),
                };
                let steps: Vec<Step> = steps.iter().map(&mut lift_step).collect();
                if let Kind::Name(name, _) = base.kind() {
                    return self.reference(name, &steps, expr, scope, need);
                }
                Kind::Traversal(self.lift(base, scope, &need.before(&steps)), steps)
            }
            Kind::Opaque(_) => return self.refuse("its value is not known; write it out"),
            Kind::Tuple(items) => Kind::Tuple(
                items
                    .iter()
                    .enumerate()
                    .map(|(index, item)| self.lift_if(item, scope, need.of_item(Some(index))))
                    .collect(),
            ),
            Kind::Object(entries) => {
                let mut lifted = Vec::new();
                for (key, value) in entries {
                    let key = self.lift(key, scope, &whole);
                    let read = need.of_value(key.scalar_text().as_deref());
                    if read.is_some() || need.keys {
                        lifted.push((
                            key.scalar_text().map_or(key, Expr::string),
                            self.lift_if(value, scope, read),
                        ));
                    }
                }
                Kind::Object(lifted)
            }
            Kind::Call { name, args, expand } => {
                return self.call(name, args, *expand, scope, need);
            }
            Kind::Binary(operator @ (BinaryOperator::Eq | BinaryOperator::NotEq), left, right)
                if left.is_null() || right.is_null() =>
            {
                Kind::Binary(
                    *operator,
                    self.lift(left, scope, &Need::default()),
                    self.lift(right, scope, &Need::default()),
                )
            }
            Kind::Conditional(test, yes, no) => self.conditional(test, [yes, no], scope, need),
            Kind::For(each) => self.comprehension(each, scope, need).into(),
            other => other.map(&mut |child| self.lift(child, scope, &whole)),
        };
        let lifted = self.fold.node(kind);
        if at_stake && !lifted.is_literal() {
            Expr::call(marker::ALL_OR_NOTHING, vec![lifted])
        } else {
            lifted
        }
    }

    /// Null stands in for what nothing reads.
    pub(super) fn lift_if(&mut self, expr: &Expr, scope: &Scope<'m>, need: Option<Need>) -> Expr {
        need.map_or_else(Expr::null, |need| self.lift(expr, scope, &need))
    }

    fn call(
        &mut self,
        name: &str,
        args: &[Expr],
        expand: bool,
        scope: &Scope<'m>,
        need: &Need,
    ) -> Expr {
        if traits::IMPURE.contains(&name) {
            return self.refuse(&traits::impure_reason(name));
        }
        if name.contains("::") && scope.frame.call.is_some() {
            return self.refuse(&format!(
                "`{name}` is a function of a provider that the root may not have; pass its result in from the root"
            ));
        }
        let outer = self.fold.tolerant;
        self.fold.tolerant |= name == "try" || name == "can";
        let lifted = args.iter().enumerate().map(|(position, arg)| {
            let read = match args
                .get(1)
                .and_then(Expr::as_str)
                .filter(|_| (name, position) == ("lookup", 0))
            {
                Some(key) => Need::field(key.to_owned(), need.clone()),
                None => need.of_argument(name, position),
            };
            let spreads = expand && position + 1 == args.len();
            self.lift(
                arg,
                scope,
                &if spreads {
                    Need::each(Some(read.and(need.of_argument(name, position + 1))))
                } else {
                    read
                },
            )
        });
        let args = lifted.collect();
        self.fold.tolerant = outer;
        self.fold.node(Kind::Call {
            name: name.to_owned(),
            args,
            expand,
        })
    }

    fn conditional(
        &mut self,
        test: &Expr,
        branches: [&Expr; 2],
        scope: &Scope<'m>,
        need: &Need,
    ) -> Kind {
        let test = self.lift(test, scope, &Need::whole());
        let pruned = branches.map(|branch| self.lift(branch, scope, need));
        // Both results must have one type, which a branch with parts left out may no longer share with the other.
        let is_empty = |branch: &Expr| {
            branch.is_null()
                || self
                    .fold
                    .entries(branch)
                    .is_some_and(|entries| entries.is_empty())
        };
        let builds = |branch: &Expr| {
            branch.any(&mut |part| matches!(part.kind(), Kind::Object(_) | Kind::Null))
        };
        let at_risk = !need.whole
            && test.as_bool().is_none()
            && !pruned.iter().any(is_empty)
            && pruned.iter().any(builds);
        let full = at_risk.then(|| branches.map(|branch| self.lift(branch, scope, &Need::whole())));
        let [yes, no] = full
            .filter(|full| {
                full.iter()
                    .all(|branch| marker::refusal_in(branch).is_none())
            })
            .unwrap_or(pruned);
        Kind::Conditional(test, yes, no)
    }

    /// The body goes first, since it decides how much of the collection is read.
    fn comprehension(&mut self, each: &For, scope: &Scope<'m>, need: &Need) -> For {
        let mut inner = scope.clone();
        let key_name = each.key_name.as_deref().map(|name| self.symbol(name));
        let value_name = self.symbol(&each.value_name);
        inner.symbols.extend(
            each.names()
                .cloned()
                .zip(key_name.iter().chain([&value_name]).cloned()),
        );
        let read = match (&each.key, each.grouping) {
            (None, _) => need.of_item(None),
            (Some(_), false) => need.of_value(None),
            (Some(_), true) => need.of_value(None).and_then(|group| group.of_item(None)),
        };
        let value = self.lift_if(&each.value, &inner, read);
        let [key, condition] = [&each.key, &each.condition].map(|part| {
            part.as_ref()
                .map(|part| self.lift(part, &inner, &Need::whole()))
        });
        let element = self.needs.remove(&value_name);
        let collection = self.lift(&each.collection, scope, &Need::each(element));
        For {
            key_name,
            value_name,
            collection,
            key,
            value,
            condition,
            grouping: each.grouping,
        }
    }
}
