//! The value of a resource, data source or module call, built from what its configuration says.

use super::need::Need;
use super::{Frame, Lifter, Link, Scope, marker};
use crate::model::{Directory, Item};
use crate::syntax::{Body, Expr, For, Kind, Step};
use crate::workspace::path;

const ONLY_IN_STATE: &str = "it is known only after apply, and a root cannot read a module's resources; \
                             pass the value in from the root, or write the import by hand with the id from the state";

/// How a block with `count` or `for_each` repeats.
#[derive(Clone)]
pub(super) struct Repetition<'m> {
    pub item: Item<'m>,
    /// The scope around the block.
    pub outer: Scope<'m>,
    pub counted: bool,
    /// The symbol for `count.index` or `each.key`.
    pub key: String,
    /// The symbol for `each.value`.
    pub value: String,
}

impl<'m> Lifter<'m> {
    /// The scope inside a block, and how the block repeats.
    pub(super) fn enter(
        &mut self,
        item: Item<'m>,
        scope: &Scope<'m>,
    ) -> (Scope<'m>, Option<Repetition<'m>>) {
        let outer = scope.reading(item.source);
        let counted = item.value("count").is_some();
        if !counted && item.value("for_each").is_none() {
            return (outer, None);
        }
        let (key, value) = match (item.block.kind.as_str(), item.block.label(0)) {
            ("module", name) => (
                self.symbol(&format!("{name}_{}", if counted { "index" } else { "key" })),
                self.symbol(name),
            ),
            _ => (
                self.symbol(if counted { "i" } else { "key" }),
                self.symbol("value"),
            ),
        };
        let names: &[&str] = if counted {
            &["count.index"]
        } else {
            &["each.key", "each.value"]
        };
        let symbols = names
            .iter()
            .map(|name| (*name).to_owned())
            .zip([key.clone(), value.clone()])
            .collect();
        (
            Scope {
                symbols,
                ..outer.clone()
            },
            Some(Repetition {
                item,
                outer,
                counted,
                key,
                value,
            }),
        )
    }

    /// What a block repeats over: `range(count)`, or its `for_each`. Call it once all that reads `each.value` is lifted.
    pub(super) fn repeated_over(&mut self, repetition: &Repetition<'m>) -> Expr {
        let Repetition {
            item,
            outer,
            counted,
            ..
        } = repetition;
        let name = if *counted { "count" } else { "for_each" };
        let Some(written) = item.value(name) else {
            return Expr::null();
        };
        let need = Need::each(self.needs.remove(&repetition.value));
        let link = Link {
            text: format!("{name} of {}", item.address()),
            place: item.source.place(written.span),
        };
        let lifted = self.within(String::new(), link, |lifter| {
            lifter.lift(written, outer, &need)
        });
        match counted {
            true => Expr::call(
                "range",
                vec![
                    lifted
                        .as_str()
                        .and_then(|text| text.parse().ok())
                        .map_or(lifted, Expr::number),
                ],
            ),
            // The engine takes no list here, so a list is what folding left of a set.
            false if self.fold.type_of(&lifted).is_sequence() => {
                self.fold.call("toset", vec![lifted])
            }
            false => self.fold.strict(&lifted),
        }
    }

    pub(super) fn called(
        &self,
        call: Item<'m>,
        inside: Scope<'m>,
        directory: &'m Directory,
    ) -> Scope<'m> {
        let source = match call.value("source").and_then(Expr::as_str) {
            Some(source) if !source.starts_with('/') => source.to_owned(),
            _ => path::between(inside.frame.directory.path(), directory.path()),
        };
        let folder = path::clean(&format!("{}/{source}", inside.frame.folder));
        let prefix = format!("{}{}.", inside.frame.prefix, call.address());
        Scope::new(Frame {
            directory,
            call: Some((call, inside)),
            prefix,
            folder,
        })
    }

    /// One object, a list of them, or a map of them.
    pub(super) fn instances(&mut self, item: Item<'m>, scope: &Scope<'m>, need: &Need) -> Expr {
        if item
            .block
            .body
            .block("lifecycle")
            .is_some_and(|lifecycle| lifecycle.body.value("enabled").is_some())
        {
            return self.refuse(
                "it has `lifecycle.enabled`, which is not followed; write the import by hand",
            );
        }
        let (inside, repetition) = self.enter(item, scope);
        let Some(repetition) = repetition else {
            return self.instance(item, &inside, need);
        };
        let read = if repetition.counted {
            need.of_item(None)
        } else {
            need.of_value(None)
        };
        let object = read.map_or_else(Expr::null, |read| self.instance(item, &inside, &read));
        let collection = self.repeated_over(&repetition);
        self.fold.node(match repetition.counted {
            true => For::list(&repetition.key, collection, object).into(),
            false => For::map(&repetition.key, &repetition.value, collection, object).into(),
        })
    }

    pub(super) fn instance(&mut self, item: Item<'m>, inside: &Scope<'m>, need: &Need) -> Expr {
        match item.block.kind.as_str() {
            "module" => self.outputs(item, inside, need),
            _ => self.arguments(item, &item.block.body, "", inside, need),
        }
    }

    fn outputs(&mut self, call: Item<'m>, inside: &Scope<'m>, need: &Need) -> Expr {
        let Some(directory) = self
            .model
            .called(inside.frame.directory, call.block.label(0))
            .filter(|it| it.module.fault().is_none())
        else {
            return self.refuse("it is an output of a module whose code was not read; pass the value in from the root");
        };
        let scope = self.called(call, inside.clone(), directory);
        let mut entries = Vec::new();
        for output in directory.module.declared("output") {
            let (name, address) = (output.block.label(0), output.address());
            let (read, Some(value)) = (need.of_value(Some(name)), output.value("value")) else {
                continue;
            };
            if read.is_none() && !need.keys {
                continue;
            }
            let link = Link {
                text: format!("output {name}"),
                place: output.source.place(value.span),
            };
            let lifted = self.within(format!("{}{address}", scope.frame.prefix), link, |lifter| {
                match directory.module.contested(&address) {
                    Some(why) => lifter.refuse(&why),
                    None if output.value("type").is_some() => lifter.refuse(
                        "an output's `type` is not followed; pass the value in from the root",
                    ),
                    None => lifter.lift_if(value, &scope.reading(output.source), read),
                }
            });
            entries.push((Expr::string(name), lifted));
        }
        Kind::Object(entries).into()
    }

    /// The arguments of a body that are read. `prefix` is the dotted path to it.
    fn arguments(
        &mut self,
        item: Item<'m>,
        body: &'m Body,
        prefix: &str,
        inside: &Scope<'m>,
        need: &Need,
    ) -> Expr {
        if need.whole || need.keys || need.any.is_some() {
            return self.refuse(ONLY_IN_STATE);
        }
        let fields = need.fields.iter().map(|(name, need)| {
            (
                Expr::string(name),
                self.argument(item, body, prefix, name, inside, need),
            )
        });
        Kind::Object(fields.collect()).into()
    }

    fn argument(
        &mut self,
        item: Item<'m>,
        body: &'m Body,
        prefix: &str,
        name: &str,
        inside: &Scope<'m>,
        need: &Need,
    ) -> Expr {
        let path = format!("{prefix}{name}");
        if body
            .blocks_of("dynamic")
            .any(|block| block.label(0) == name)
        {
            return self.refuse(&format!(
                "`{path}` of `{}` is a dynamic block; write it as a plain one",
                item.address()
            ));
        }
        if let Some(first) = body.block(name) {
            let prefix = format!("{path}.");
            // Only the provider knows whether a block reads as an object or a list, but the reference shows it.
            if need.of_item(None).is_none() && !need.keys {
                return self.arguments(item, &first.body, &prefix, inside, need);
            }
            let blocks = body.blocks_of(name).enumerate();
            let items = blocks.map(|(index, block)| {
                need.of_item(Some(index)).map_or_else(Expr::null, |need| {
                    self.arguments(item, &block.body, &prefix, inside, &need)
                })
            });
            return Kind::Tuple(items.collect()).into();
        }
        let address = item.address();
        let identity = self
            .identities
            .get(address.rsplit_once('.').map_or("", |(kind, _)| kind));
        let consulted = |it: &&super::Identity| {
            path == "id" || it.defaults.iter().any(|(argument, _)| *argument == path)
        };
        let doubt = identity
            .filter(consulted)
            .and_then(|it| it.doubt.clone())
            .filter(|it| !self.doubts.contains(it));
        self.doubts.extend(doubt);
        if let Some(id) = identity
            .and_then(|identity| identity.id.as_ref())
            .filter(|_| path == "id")
        {
            return self.lift(
                id,
                &Scope {
                    this: Some(item),
                    ..inside.clone()
                },
                need,
            );
        }
        let value = body
            .value(name)
            .map_or_else(Expr::null, |value| self.lift(value, inside, need));
        // By convention, these have the provider make up the value.
        let mut generators = [format!("generate_{name}"), format!("{name}_prefix")]
            .into_iter()
            .filter_map(|it| body.value(&it));
        if !self.fold.never_null(&value)
            && generators.any(|it| !self.lift(it, inside, &Need::whole()).is_null())
        {
            return self.refuse(ONLY_IN_STATE);
        }
        let doubt = format!(
            "`{address}` ignores changes to `{path}`, so the live object may not match the code. Check the id in the plan."
        );
        if ignores(item, &path) && !self.doubts.contains(&doubt) {
            self.doubts.push(doubt);
        }
        match identity.and_then(|identity| identity.defaults.iter().find(|(argument, _)| *argument == path)) {
            Some((_, default)) => self.fold.call(marker::FALLBACK, vec![value, default.clone()]),
            None if value.is_null() && inside.this.is_some() => self.refuse(&format!(
                "`{address}` does not set `{path}`; write the import by hand with the id from the state"
            )),
            None if value.is_null() => self.refuse(ONLY_IN_STATE),
            None => value,
        }
    }
}

/// Whether `ignore_changes` covers all of a dotted path.
pub fn ignores(item: Item, path: &str) -> bool {
    let Some(ignored) = item
        .block
        .body
        .block("lifecycle")
        .and_then(|lifecycle| lifecycle.body.value("ignore_changes"))
    else {
        return false;
    };
    ignored
        .items()
        .unwrap_or(std::slice::from_ref(ignored))
        .iter()
        .filter_map(Expr::as_reference)
        .any(|(first, steps)| {
            let names: Vec<&str> = [first]
                .into_iter()
                .chain(steps.iter().filter_map(Step::name))
                .collect();
            first == "all" || format!("{path}.").starts_with(&(names.join(".") + "."))
        })
}
