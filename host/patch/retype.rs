//! The intents that change an address: `retype` and `carry`.

use super::expand::{Draft, faulty};
use super::import_route::Transfer;
use super::{Refusal, StateBlock, deployed, engines, sentences};
use crate::model::{
    Address, CallPath, Directory, DirectoryKind, Item, MIGRATIONS_FILE, Role, Source, references_in,
};
use crate::report::Safety;
use crate::rules::wit::results::{Carry, Retype, Route};
use crate::syntax::{Block, Span, is_identifier, parse_expr};
use crate::workspace::path;

impl<'a> Draft<'a> {
    pub fn retype(&mut self, directory: &'a Directory, retype: &Retype) -> Result<(), Refusal> {
        let module = &directory.module;
        let old = Address::parse(&retype.resource)
            .filter(|old| old.modules.is_empty() && is_identifier(&retype.new_type));
        let Some((old, item)) = old
            .zip(module.get(&retype.resource))
            .filter(|(_, item)| matches!(item.block.kind.as_str(), "resource" | "data"))
        else {
            return Err(faulty(&format!(
                "retypes `{}` to `{}`, which is not a resource and a type",
                retype.resource, retype.new_type
            )));
        };
        let new = old.with_type(&retype.new_type);
        self.readable(directory)?;
        if let Some(why) = module.contested(&retype.resource) {
            return Err(Refusal::new(sentences(&why)));
        }
        if let Some(taken) = module.get(&new.keyless()) {
            let reason = format!(
                "`{new}` exists already. Give one of the two another name, with a `moved` block, and run regraft again."
            );
            return Err(Refusal::new(reason).at(&taken.place(), "the new address is taken"));
        }
        self.editable(&item.place())?;
        self.is_clear_of_overlays(
            directory,
            &retype.resource,
            &[path::name(&item.source.path), MIGRATIONS_FILE],
        )?;
        if item.block.kind == "resource" {
            self.is_not_taken_back(directory, &new)?;
            self.route(
                &Transfer {
                    owner: directory,
                    from: old.clone(),
                    to: new,
                    resource: item,
                    retyping: true,
                },
                &retype.route,
            )?;
        }
        for declaration in module.declarations(&retype.resource) {
            self.rename(
                declaration.source,
                declaration.block.labels[0].span,
                &retype.new_type,
            )?;
        }
        for reference in module.references_to(&retype.resource) {
            let Some(source) = module.source(&reference.place.path) else {
                continue;
            };
            self.rename(source, reference.type_span, &retype.new_type)?;
        }
        self.rename_in_tests(directory, &old, &retype.new_type)?;
        self.unit.renames.push((
            directory.path().to_owned(),
            retype.resource.clone(),
            retype.new_type.clone(),
        ));
        Ok(())
    }

    pub fn carry(&mut self, directory: &'a Directory, carry: &Carry) -> Result<(), Refusal> {
        let Some((from, to)) = Address::parse(&carry.from).zip(Address::parse(&carry.to)) else {
            return Err(faulty(&format!(
                "carries `{}` to `{}`, which are not both addresses",
                carry.from, carry.to
            )));
        };
        if let Route::Moved = carry.route {
            return self.moved(directory, &from, &to);
        }
        self.reaches_every_caller(directory, &from, &to)?;
        let find = |address: &Address| {
            self.model
                .descend(&CallPath::at(directory), address.calls())?
                .end()
                .module
                .get(&address.resource.as_ref()?.local())
        };
        if let Some(declared) = find(&from) {
            return Err(Refusal::new(format!(
                "`{from}` is still declared. Finish the rename, or take it back."
            ))
            .at(&declared.place(), "the old address"));
        }
        let Some(resource) = find(&to).filter(|item| item.block.kind == "resource") else {
            return Err(Refusal::new(format!(
                "`{to}` is not declared in code that regraft can read, so its id is unknown. Write the `removed` and `import` blocks by hand."
            )));
        };
        self.route(
            &Transfer {
                owner: directory,
                from,
                to,
                resource,
                retyping: false,
            },
            &carry.route,
        )
    }

    /// A retype must not undo the way back from itself.
    fn is_not_taken_back(&self, directory: &'a Directory, new: &Address) -> Result<(), Refusal> {
        let stubbed = directory
            .module
            .refactoring()
            .stubs
            .iter()
            .any(|stub| stub.from.covers(new));
        let in_base = match self.run.view.base.as_deref() {
            Some(base) => self
                .paths_to(directory)?
                .iter()
                .any(|path| deployed::had(self.model, base, path, new)),
            None => false,
        };
        match stubbed || in_base {
            true => Err(Refusal::new(format!(
                "It was `{new}`, and is on its way back from there. Apply the way back, and clean up after it, first."
            ))),
            false => Ok(()),
        }
    }

    fn route(&mut self, transfer: &Transfer<'a>, route: &Route) -> Result<(), Refusal> {
        match route {
            Route::Moved | Route::Import(_) if self.prefers_state_route() => {
                self.through_state(transfer)
            }
            Route::State if self.unit.safety == Safety::Unsafe => self.through_state(transfer),
            Route::Moved => self.moved(transfer.owner, &transfer.from, &transfer.to),
            Route::Import(None) => self.import(transfer, None),
            Route::Import(Some(id)) => self.import(
                transfer,
                Some(
                    &parse_expr(id, 0)
                        .ok_or_else(|| faulty(&format!("gave the id `{id}`, which is not HCL")))?,
                ),
            ),
            Route::Consumer | Route::Undeployed if self.unit.safety == Safety::Unsafe => {
                self.paths_to(transfer.owner)?
                    .iter()
                    .for_each(|path| self.leave_uncovered(path, &transfer.from));
                Ok(())
            }
            _ => Err(faulty(
                "took a route that carries no state, in a patch that is not `unsafe`",
            )),
        }
    }

    pub fn paths_to(&self, directory: &'a Directory) -> Result<Vec<CallPath<'a>>, Refusal> {
        self.model
            .paths_to(directory)
            .map_err(|why| Refusal::new(sentences(&why)))
    }

    pub fn leave_uncovered(&mut self, path: &CallPath, address: &Address) {
        self.unit.uncovered.push((
            path.top.path().to_owned(),
            address.under(path.names()).keyless(),
        ));
    }

    /// The deepest module that holds both ends, and the ends as it sees them. A block there holds for every caller and
    /// every instance. Keys may come from one caller's arguments, so a move that has them stays where it is.
    fn home_of(
        &self,
        mut owner: &'a Directory,
        from: &Address,
        to: &Address,
    ) -> (&'a Directory, Address, Address) {
        let (mut from, mut to) = (from.clone(), to.clone());
        let has_keys = from
            .keys()
            .chain(to.keys())
            .flatten()
            .any(|key| key.as_integer() != Some(0));
        let shared_call =
            |from: &Address, to: &Address| match (from.modules.first()?, to.modules.first()?) {
                ((name, None), (other, None))
                    if name == other && from.keys().count().min(to.keys().count()) > 1 =>
                {
                    Some(name.clone())
                }
                _ => None,
            };
        while let Some(name) = shared_call(&from, &to).filter(|_| !has_keys) {
            // If the call had another source, the module's other callers never had the old address.
            let earlier = self.run.view.base.as_ref().and_then(|base| {
                let called = base.called(self.model.counterpart(owner, base)?, &name)?;
                Some(self.model.get(called.path()).map(Directory::path))
            });
            let same =
                |called: &&Directory| earlier.flatten().is_none_or(|path| path == called.path());
            let Some(called) = self
                .model
                .called(owner, &name)
                .filter(|it| !it.is_installed())
                .filter(same)
            else {
                break;
            };
            owner = called;
            from.modules.remove(0);
            to.modules.remove(0);
        }
        (owner, from, to)
    }

    fn moved(
        &mut self,
        checked: &'a Directory,
        from: &Address,
        to: &Address,
    ) -> Result<(), Refusal> {
        let (owner, from, to) = self.home_of(checked, from, to);
        let kinds = [&from, &to].map(|address| address.resource.as_ref().map(|step| &step.kind));
        self.reaches_every_caller(owner, &from, &to)?;
        if kinds[0] != kinds[1] {
            // Only a recent engine and provider can move between types.
            self.has_no_hidden_caller(owner)?;
        }
        let feature = if kinds[0] == kinds[1] {
            &engines::MOVED
        } else {
            &engines::MOVED_ACROSS_TYPES
        };
        for root in self
            .model
            .engine_roots(owner)
            .into_iter()
            .filter(|top| top.kind != DirectoryKind::Example)
        {
            engines::require(self.model, root, feature)?;
        }
        for path in self
            .paths_to(checked)?
            .iter()
            .filter(|path| path.top.kind == DirectoryKind::Root)
        {
            self.unit.plan(path.top.path()).moves += 1;
        }
        let (from, to) = (from.to_string(), to.to_string());
        if !owner
            .module
            .refactoring()
            .moves
            .iter()
            .any(|moved| moved.from.to_string() == from && moved.to.to_string() == to)
        {
            self.generate(owner, StateBlock::Moved { from, to })?;
        }
        Ok(())
    }

    pub fn rename(&mut self, source: &Source, span: Span, new_type: &str) -> Result<(), Refusal> {
        if source.role == Role::Override {
            let reason = format!(
                "The override file {} uses it. Merge that file into the main code.",
                source.path
            );
            return Err(Refusal::new(reason).at(&source.place(span), "it is used here"));
        }
        self.splice(&source.place(span), Some(new_type.to_owned()), true)
    }

    /// A test can name the resource from its own directory, or override it from any directory above.
    fn rename_in_tests(
        &mut self,
        directory: &'a Directory,
        old: &Address,
        new_type: &str,
    ) -> Result<(), Refusal> {
        for test in self
            .model
            .above(directory)
            .into_iter()
            .flat_map(|above| &above.tests)
        {
            let Some(owner) = self.model.owner_of(test) else {
                continue;
            };
            if let Some(fault) = test.fault().filter(|_| {
                test.file
                    .text()
                    .map_or(true, |text| text.contains(&old.keyless()))
            }) {
                return Err(Refusal::new(sentences(&format!(
                    "the test {} may use it, but {fault}",
                    test.path
                ))));
            }
            for item in test.blocks() {
                let Some(subject) = self.model.subject(owner, item.block) else {
                    continue;
                };
                if subject.path() == directory.path() && item.block.kind == "run" {
                    for reference in references_in(test, "run", &item.block.body)
                        .iter()
                        .filter(|it| it.target == old.keyless())
                    {
                        self.rename(test, reference.type_span, new_type)?;
                    }
                }
                self.rename_in_test_block(item, subject, directory, old, new_type)?;
            }
            if let Some(body) = test.file.body() {
                self.copy_mocks(test, &body.blocks, old, new_type)?;
            }
        }
        Ok(())
    }

    fn rename_in_test_block(
        &mut self,
        item: Item<'a>,
        subject: &'a Directory,
        directory: &Directory,
        old: &Address,
        new_type: &str,
    ) -> Result<(), Refusal> {
        let written = ["target", "replace"]
            .iter()
            .filter_map(|name| item.value(name))
            .flat_map(|value| value.items().unwrap_or(std::slice::from_ref(value)));
        for target in written.filter_map(Address::of) {
            let here = self
                .model
                .descend(&CallPath::at(subject), target.calls())
                .is_some_and(|path| path.end().path() == directory.path());
            if let Some(step) = target
                .resource
                .filter(|step| here && step.local() == old.keyless())
            {
                self.rename(item.source, step.kind_span, new_type)?;
            }
        }
        item.block.body.blocks.iter().try_for_each(|block| {
            self.rename_in_test_block(Item { block, ..item }, subject, directory, old, new_type)
        })
    }

    /// A mock holds for a whole type. The old one stays, since other resources may still have that type.
    fn copy_mocks(
        &mut self,
        test: &Source,
        blocks: &[Block],
        old: &Address,
        new_type: &str,
    ) -> Result<(), Refusal> {
        let Some(step) = &old.resource else {
            return Ok(());
        };
        let mock = |kind: &str| {
            blocks.iter().find(|it| {
                it.kind
                    == if step.data {
                        "mock_data"
                    } else {
                        "mock_resource"
                    }
                    && it.label(0) == kind
            })
        };
        if let (Some(block), None) = (mock(&step.kind), mock(new_type)) {
            let (label, before) = (
                block.labels[0].span,
                test.excerpt(Span::new(0, block.span.start)),
            );
            let indent = &before[before.trim_end_matches([' ', '\t']).len()..];
            let [head, tail] = [
                Span::new(block.span.start, label.start),
                Span::new(label.end, block.span.end),
            ]
            .map(|span| test.excerpt(span));
            self.splice(
                &test.place(Span::at(block.span.start)),
                Some(format!("{head}{new_type}{tail}\n\n{indent}")),
                false,
            )?;
        }
        blocks
            .iter()
            .filter(|block| block.kind == "mock_provider")
            .try_for_each(|block| self.copy_mocks(test, &block.body.blocks, old, new_type))
    }
}
