//! One `import` block for all instances of a resource along one call path.

use hcl::expr::BinaryOperator;

use super::need::Need;
use super::resources::Repetition;
use super::{Identities, LiftFailure, Lifter, Scope, marker};
use crate::model::{Address, CallPath, Item, Model, ResourceStep};
use crate::syntax::{Expr, For, Kind, Step};

#[derive(Default)]
pub struct ImportOptions<'a> {
    /// In terms of `self` and the resource's scope. The default is the successor table's.
    pub id: Option<&'a Expr>,
    /// A condition in the root's terms, without which nothing is imported.
    pub switch: Option<Expr>,
    /// Instances that other blocks import already.
    pub except: Vec<Address>,
    /// The top of the path is a published module, and the text is for the roots that call it.
    pub for_consumers: bool,
}

#[derive(Clone, Debug)]
pub struct LiftedImport {
    /// A tuple, a map or a set of strings, which both engines accept.
    pub for_each: Option<Expr>,
    pub to: Address,
    pub id: Expr,
    /// The id as one expression, where `id` only picks it out of `for_each`.
    pub shown_id: Expr,
    /// The references that the id was lifted through.
    pub through: Vec<String>,
    /// Why a person must check it.
    pub doubts: Vec<String>,
}

impl LiftedImport {
    /// Whether it has no instance, whatever the variables.
    pub fn is_empty(&self) -> bool {
        self.for_each
            .as_ref()
            .and_then(Expr::items)
            .is_some_and(<[Expr]>::is_empty)
    }
}

/// A step of the address that repeats, with what it repeats over.
pub(super) struct Level {
    /// Its place in the address.
    pub step: usize,
    pub counted: bool,
    pub key: String,
    pub value: String,
    pub collection: Expr,
}

pub fn lift_import<'m>(
    model: &'m Model,
    identities: &'m Identities,
    path: &CallPath<'m>,
    resource: Item<'m>,
    options: &ImportOptions,
) -> Result<LiftedImport, LiftFailure> {
    let (mut lifter, top) = Lifter::new(model, identities, path.top, options.for_consumers);
    lifter.for_consumers = options.for_consumers;
    let (import, levels) = lifter.prepare(top, path, resource, options)?;
    lifter.assemble(import, levels, options)
}

impl<'m> Lifter<'m> {
    /// The id in terms of the levels' symbols, and those levels from the outside in.
    pub(super) fn prepare(
        &mut self,
        top: Scope<'m>,
        path: &CallPath<'m>,
        resource: Item<'m>,
        options: &ImportOptions,
    ) -> Result<(LiftedImport, Vec<Level>), LiftFailure> {
        let (scope, mut repetitions) = self.descend(top, path);
        let (inside, own) = self.enter(resource, &scope);
        repetitions.push(own);
        let (kind, name) = (resource.block.label(0), resource.block.label(1));
        let Some(id) = options
            .id
            .or_else(|| self.identities.get(kind)?.id.as_ref())
        else {
            return Err(LiftFailure {
                reason: format!(
                    "no loaded rule knows the id of `{kind}`; write the import by hand"
                ),
                chain: Vec::new(),
            });
        };
        self.doubts.extend(
            self.identities
                .get(kind)
                .filter(|_| options.id.is_none())
                .and_then(|it| it.doubt.clone()),
        );
        let id = self.lift(
            id,
            &Scope {
                this: Some(resource),
                ..inside
            },
            &Need::whole(),
        );
        let through = self.trail.clone();
        // From the inside out, since each level decides how much of the one above is read.
        let mut levels = Vec::new();
        for (step, repetition) in repetitions
            .into_iter()
            .enumerate()
            .rev()
            .filter_map(|(step, it)| Some((step, it?)))
        {
            let collection = self.repeated_over(&repetition);
            levels.insert(
                0,
                Level {
                    step,
                    counted: repetition.counted,
                    key: repetition.key,
                    value: repetition.value,
                    collection,
                },
            );
        }
        let to = Address {
            modules: path.names().map(|name| (name.to_owned(), None)).collect(),
            resource: Some(ResourceStep {
                data: false,
                kind: kind.to_owned(),
                name: name.to_owned(),
                key: None,
                kind_span: Default::default(),
            }),
        };
        let import = LiftedImport {
            for_each: None,
            to,
            shown_id: id.clone(),
            id,
            through,
            doubts: self.doubts.clone(),
        };
        Ok((import, levels))
    }

    /// The scope of the module at the end of a path, and how each call on the way repeats.
    pub(super) fn descend(
        &mut self,
        mut scope: Scope<'m>,
        path: &CallPath<'m>,
    ) -> (Scope<'m>, Vec<Option<Repetition<'m>>>) {
        let mut repetitions = Vec::new();
        for (name, directory) in &path.steps {
            let Some(call) = scope.frame.directory.module.get(&format!("module.{name}")) else {
                continue;
            };
            let (inside, repetition) = self.enter(call, &scope);
            repetitions.push(repetition);
            scope = self.called(call, inside, directory);
        }
        (scope, repetitions)
    }

    fn assemble(
        &mut self,
        mut import: LiftedImport,
        levels: Vec<Level>,
        options: &ImportOptions,
    ) -> Result<LiftedImport, LiftFailure> {
        let filter = self.not_among(&options.except, &levels);
        let mut bindings: Vec<(String, Expr)> = Vec::new();
        let mut open = Vec::new();
        for mut level in levels {
            level.collection = self.rebuilt(&level.collection, &bindings);
            if let Some([(key, value)]) = self.fold.entries(&level.collection).as_deref() {
                import.to.set_key(level.step, key.clone());
                bindings.extend([(level.key, key.clone()), (level.value, value.clone())]);
                continue;
            }
            let mut element = Expr::name(&level.value);
            while let Some((source, reshaped)) =
                self.fold
                    .source_of(&level.collection, Some(&level.key), &level.value, |_| true)
            {
                level.collection = source;
                element = self.fold.rebuild(&element, &[(&level.value, reshaped)]);
            }
            bindings.push((level.value.clone(), element));
            match level.counted {
                true => self.fold.bind(None, &level.key, &level.collection),
                false => self
                    .fold
                    .bind(Some(&level.key), &level.value, &level.collection),
            };
            open.push(level);
        }
        let id = self.rebuilt(&import.id, &bindings);
        let filter = filter
            .map(|filter| self.rebuilt(&filter, &bindings))
            .filter(|filter| filter.as_bool() != Some(true));
        let is_empty = |level: &Level| {
            self.fold
                .entries(&level.collection)
                .is_some_and(|entries| entries.is_empty())
        };
        if open.iter().any(is_empty)
            || filter
                .as_ref()
                .is_some_and(|filter| filter.as_bool() == Some(false))
        {
            open.iter()
                .for_each(|level| import.to.set_key(level.step, Expr::member("each", "value")));
            let (none, id) = (
                Kind::Tuple(Vec::new()).into(),
                Expr::member("each", "value"),
            );
            return Ok(LiftedImport {
                for_each: Some(none),
                shown_id: id.clone(),
                id,
                ..import
            });
        }
        let sensitive = open
            .iter()
            .map(|level| &level.collection)
            .chain([&id])
            .any(|part| self.traits(part).sensitive);
        let nullable = open
            .iter()
            .any(|level| self.traits(&level.collection).nullable);
        // OpenTofu takes no sensitive id, and neither engine a sensitive `for_each`.
        let plain = |expr: Expr| {
            if sensitive && !expr.is_literal() && expr.args_of("nonsensitive").is_none() {
                Expr::call("nonsensitive", vec![expr])
            } else {
                expr
            }
        };
        let conditions = [options.switch.clone(), filter];
        let (for_each, id, names) = match &open[..] {
            [] => {
                let once = For::list(
                    "i#",
                    Kind::Tuple(vec![Expr::number(0)]).into(),
                    Expr::name("i#"),
                );
                (
                    both(conditions).map(|test| {
                        Kind::from(For {
                            condition: Some(test),
                            ..once
                        })
                        .into()
                    }),
                    plain(id),
                    Vec::new(),
                )
            }
            [level]
                if marker::refusal_in(&id)
                    .or(marker::refusal_in(&level.collection))
                    .is_none() =>
            {
                let (for_each, names) = self.one_level(level, &id, both(conditions));
                import.to.set_key(level.step, names[0].1.clone());
                let reshaped = level.counted
                    || for_each
                        .any(&mut |part| matches!(part.kind(), Kind::Call { name, .. } if name.starts_with('%')));
                let marked = reshaped && self.traits(&for_each).sensitive;
                (
                    Some(if marked { plain(for_each) } else { for_each }),
                    plain(id),
                    names,
                )
            }
            _ => {
                import.shown_id = self.tidy(
                    &id,
                    &open.iter().flat_map(readable_names).collect::<Vec<_>>(),
                    nullable,
                );
                let rows = self.rows(&mut import.to, &open, plain(id), conditions);
                self.verdict(&rows)?;
                let id = Kind::Traversal(
                    Expr::name("each"),
                    vec![Step::attr("value"), Step::attr("id")],
                )
                .into();
                return Ok(LiftedImport {
                    for_each: Some(plain(self.tidy(&rows, &[], false))),
                    id,
                    ..import
                });
            }
        };
        [&id]
            .into_iter()
            .chain(&for_each)
            .try_for_each(|part| self.verdict(part))?;
        let id = self.tidy(&id, &names, nullable);
        Ok(LiftedImport {
            for_each: for_each.map(|it| self.tidy(&it, &[], false)),
            shown_id: id.clone(),
            id,
            ..import
        })
    }

    pub(super) fn rebuilt(&mut self, expr: &Expr, bindings: &[(String, Expr)]) -> Expr {
        self.fold.rebuild(
            expr,
            &bindings
                .iter()
                .map(|(symbol, value)| (symbol.as_str(), value.clone()))
                .collect::<Vec<_>>(),
        )
    }

    /// The `for_each` for a single level, and what its symbols become. The key comes first.
    fn one_level(
        &self,
        level: &Level,
        id: &Expr,
        condition: Option<Expr>,
    ) -> (Expr, Vec<(String, Expr)>) {
        let (each_key, each_value) = (Expr::member("each", "key"), Expr::member("each", "value"));
        // OpenTofu rejects a list, so `range` goes through a loop, which gives a tuple.
        if level.counted {
            let indexes = For {
                condition,
                ..For::list(&level.key, level.collection.clone(), Expr::name(&level.key))
            };
            return (
                Kind::from(indexes).into(),
                vec![(level.key.clone(), each_value)],
            );
        }
        let collection = match self
            .fold
            .entries(&level.collection)
            .filter(|_| !id.mentions(&level.value))
        {
            Some(entries) => Expr::call(
                "toset",
                vec![Kind::Tuple(entries.into_iter().map(|(key, _)| key).collect()).into()],
            ),
            None => level.collection.clone(),
        };
        let filtered = For::map(
            &level.key,
            &level.value,
            collection.clone(),
            Expr::name(&level.value),
        );
        let for_each = condition.map_or(collection, |test| {
            Kind::from(For {
                condition: Some(test),
                ..filtered
            })
            .into()
        });
        (
            for_each,
            vec![
                (level.key.clone(), each_key),
                (level.value.clone(), each_value),
            ],
        )
    }

    /// A tuple with one object for each instance, which holds its keys and its id.
    fn rows(
        &mut self,
        to: &mut Address,
        levels: &[Level],
        id: Expr,
        [switch, filter]: [Option<Expr>; 2],
    ) -> Expr {
        let mut row: Vec<(Expr, Expr)> = Vec::new();
        for level in levels {
            let mut name = to
                .modules
                .get(level.step)
                .map_or(if level.counted { "index" } else { "key" }, |(name, _)| {
                    name
                })
                .to_owned();
            while name == "id" || row.iter().any(|(taken, _)| taken.as_str() == Some(&name)) {
                name.push_str("_key");
            }
            to.set_key(
                level.step,
                Kind::Traversal(
                    Expr::name("each"),
                    vec![Step::attr("value"), Step::attr(&name)],
                )
                .into(),
            );
            row.push((Expr::string(name), Expr::name(&level.key)));
        }
        row.push((Expr::string("id"), id));
        let mut rows = Expr::from(Kind::Object(row));
        for (depth, level) in levels.iter().enumerate().rev() {
            let condition = both([
                switch.clone().filter(|_| depth == 0),
                filter.clone().filter(|_| depth + 1 == levels.len()),
            ]);
            let each = match level.counted {
                true => For::list(&level.key, level.collection.clone(), rows),
                false => For {
                    key_name: Some(level.key.clone()),
                    ..For::list(&level.value, level.collection.clone(), rows)
                },
            };
            rows = Kind::from(For { condition, ..each }).into();
        }
        let rows = if levels.len() > 1 {
            Expr::call("flatten", vec![rows])
        } else {
            rows
        };
        // Written out, literal keys can drop what could not be lifted, and often read better.
        let unrolled = self.fold.rebuild(&rows, &[]);
        if marker::refusal_in(&rows).is_some()
            || unrolled.size() <= rows.size() * if unrolled.is_literal() { 3 } else { 1 }
        {
            unrolled
        } else {
            rows
        }
    }

    /// A condition that holds for every instance but these.
    fn not_among(&self, instances: &[Address], levels: &[Level]) -> Option<Expr> {
        let differs = |instance: &Address| {
            let keys: Vec<_> = instance.keys().collect();
            let tests = levels.iter().filter_map(|level| {
                Some(Kind::Binary(
                    BinaryOperator::NotEq,
                    Expr::name(&level.key),
                    (*keys.get(level.step)?)?.clone(),
                ))
            });
            tests
                .map(Expr::from)
                .reduce(|one, other| Kind::Binary(BinaryOperator::Or, one, other).into())
        };
        both(instances.iter().map(differs))
    }
}

fn both(conditions: impl IntoIterator<Item = Option<Expr>>) -> Option<Expr> {
    conditions
        .into_iter()
        .flatten()
        .reduce(|one, other| Kind::Binary(BinaryOperator::And, one, other).into())
}

fn readable_names(level: &Level) -> [(String, Expr); 2] {
    [&level.key, &level.value].map(|symbol| {
        (
            symbol.clone(),
            Expr::name(symbol.split('#').next().unwrap_or_default()),
        )
    })
}
