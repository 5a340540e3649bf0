//! What an expression comes to in one instance of a resource or a module call.

use super::need::Need;
use super::{Identities, Lifter, Scope};
use crate::model::{CallPath, Item, Model};
use crate::syntax::{Expr, Kind, Step};

/// A block in the module at the end of a path.
pub struct Instance<'m> {
    pub path: CallPath<'m>,
    /// Absent for the module itself.
    pub item: Option<Item<'m>>,
    /// One for each call, and one for the block. Where one is absent, `each` and `count` stay unknown there.
    pub keys: Vec<Option<Expr>>,
}

/// What is not known becomes an empty [`Kind::Opaque`].
pub fn evaluate<'m>(
    model: &'m Model,
    identities: &'m Identities,
    instance: &Instance<'m>,
    expr: &Expr,
) -> Expr {
    let (mut lifter, top) = Lifter::new(model, identities, instance.path.top, true);
    let value = lifter.in_instance(top, instance, |lifter, inside| {
        lifter.lift(expr, inside, &Need::whole())
    });
    lifter.shown(&value)
}

/// The keys of the block's own `count` or `for_each`, if they are constants.
pub fn instance_keys<'m>(
    model: &'m Model,
    identities: &'m Identities,
    instance: &Instance<'m>,
) -> Option<Vec<Expr>> {
    let item = instance.item?;
    let (mut lifter, top) = Lifter::new(model, identities, instance.path.top, true);
    let around = Instance {
        path: instance.path.clone(),
        item: None,
        keys: instance.keys.clone(),
    };
    let collection = lifter.in_instance(top, &around, |lifter, scope| {
        lifter
            .enter(item, scope)
            .1
            .map_or_else(Expr::null, |repetition| lifter.repeated_over(&repetition))
    });
    let entries = lifter
        .fold
        .entries(&collection)
        .filter(|_| !lifter.fold.exhausted() && lifter.fatal.is_none())?;
    Some(entries.into_iter().map(|(key, _)| key).collect())
}

impl<'m> Lifter<'m> {
    /// Runs `lift` inside the instance, and puts in the keys that are given.
    fn in_instance(
        &mut self,
        top: Scope<'m>,
        instance: &Instance<'m>,
        lift: impl FnOnce(&mut Self, &Scope<'m>) -> Expr,
    ) -> Expr {
        let (mut scope, mut repetitions) = self.descend(top, &instance.path);
        if let Some(item) = instance.item {
            let (inside, own) = self.enter(item, &scope);
            scope = Scope {
                this: Some(item).filter(|it| it.block.kind != "module"),
                ..inside
            };
            repetitions.push(own);
        }
        let mut value = lift(self, &scope);
        // From the inside out, since each level's collection may read the level above.
        for (repetition, key) in repetitions.iter().zip(&instance.keys).rev() {
            let Some((repetition, key)) = repetition.as_ref().zip(key.as_ref()) else {
                continue;
            };
            let mut bindings = vec![(repetition.key.as_str(), key.clone())];
            if self.needs.contains_key(&repetition.value) {
                let collection = self.repeated_over(repetition);
                let listed = self
                    .fold
                    .entries(&collection)
                    .and_then(|all| all.into_iter().find(|(it, _)| it == key));
                let element = match listed {
                    Some((_, element)) => element,
                    None if self.fold.type_of(&collection).is_set() => key.clone(),
                    None => Kind::Traversal(collection, vec![Step::Index(key.clone())]).into(),
                };
                bindings.push((&repetition.value, element));
            }
            value = self.fold.rebuild(&value, &bindings);
        }
        value
    }
}
