//! Carries state with one `removed` block, and an `import` in every root that reaches the resource.

use super::dependents::{self, Effects};
use super::expand::Draft;
use super::{Refusal, StateBlock, deployed, engines, sentences};
use crate::lift::{ImportOptions, LiftedImport};
use crate::model::{Address, CallPath, Directory, DirectoryKind, Item, MIGRATIONS_FILE, Place};
use crate::syntax::{Expr, Span};
use crate::workspace::path;

/// A change of address. Both ends are relative to the owner.
pub(super) struct Transfer<'a> {
    pub owner: &'a Directory,
    pub from: Address,
    pub to: Address,
    /// The resource as the code has it now.
    pub resource: Item<'a>,
    /// The code still has the old type.
    pub retyping: bool,
}

impl<'a> Draft<'a> {
    pub fn import(&mut self, transfer: &Transfer<'a>, id: Option<&Expr>) -> Result<(), Refusal> {
        let Some(home) = self
            .model
            .descend(&CallPath::at(transfer.owner), transfer.to.calls())
            .map(|path| path.end())
        else {
            return Ok(());
        };
        let paths = self.paths_to(transfer.owner)?;
        self.callers_are_known(transfer.owner)?;
        let published: Vec<_> = paths
            .iter()
            .filter(|path| path.top.kind == DirectoryKind::Published)
            .collect();
        let (mut live, mut covered) = (Vec::new(), true);
        for path in paths
            .iter()
            .filter(|path| path.top.kind != DirectoryKind::Fragment)
        {
            let top = path.top.display_name();
            let base = self
                .run
                .view
                .base
                .as_deref()
                .filter(|_| transfer.retyping && !self.model.facts.base_is_implied);
            if path.top.kind == DirectoryKind::Published {
                covered &= self.has_removal(path, transfer)?;
            } else if path.top.kind == DirectoryKind::Example && !published.is_empty() {
                continue;
            } else if path.top.kind == DirectoryKind::Example {
                self.unit.mark_unsafe(format!("regraft takes {top} for an example that is not deployed, so it gets no state blocks. If it is deployed, name it in `roots`."));
            } else if base
                .is_some_and(|base| deployed::is_new(self.model, base, path, &transfer.from))
            {
                let address = transfer.from.under(path.names());
                self.unit.mark_unsafe(format!("`{address}` is new in {top} since the base, so it gets no state blocks. If this branch was applied, fix without `--base`."));
            } else {
                covered &= self.has_removal(path, transfer)?;
                live.extend(
                    self.model
                        .descend(path, transfer.to.calls())
                        .map(|whole| (path, whole)),
                );
                continue;
            }
            self.leave_uncovered(path, &transfer.from);
        }
        if live.is_empty() && published.is_empty() {
            return Ok(());
        }
        let effects = self.effects(home, transfer)?;
        published
            .iter()
            .try_for_each(|path| self.for_consumers(path, transfer, id, &effects))?;
        if !covered {
            self.generate(
                transfer.owner,
                StateBlock::Removed {
                    from: transfer.from.keyless(),
                },
            )?;
        }
        if transfer.owner.kind == DirectoryKind::Child && published.is_empty() {
            self.note_outside_callers(transfer.owner);
        }
        live.iter().try_for_each(|(to_owner, whole)| {
            self.import_at(to_owner, whole, transfer, id, &effects)
        })
    }

    pub fn note_outside_callers(&mut self, child: &Directory) {
        self.unit.note(format!(
            "{} is a child module. A caller in another repository gets no import, and must write its own.",
            child.path()
        ));
    }

    pub fn doubt_root(&mut self, root: &Directory) {
        if root.doubtful {
            self.unit.mark_unsafe(format!(
                "regraft takes {} for a {}. If it is a root, name it in `roots`; if not, in `modules`.",
                root.display_name(),
                root.role
            ));
        }
    }

    /// Some releases fail on an import that has `for_each` where its resource has none.
    pub fn engine_takes(
        &self,
        root: &'a Directory,
        resource: Item,
        import: &LiftedImport,
    ) -> Result<(), Refusal> {
        let unexpanded = ["count", "for_each"]
            .iter()
            .all(|name| resource.value(name).is_none());
        if unexpanded && import.for_each.is_some() {
            engines::refuse_faulty_release(self.model, root, &engines::CONDITIONAL_IMPORT)?;
        }
        Ok(())
    }

    pub fn callers_are_known(&self, owner: &'a Directory) -> Result<(), Refusal> {
        let above = self.model.above(owner);
        for directory in &above {
            self.readable(directory)?;
        }
        self.has_no_hidden_caller(owner)?;
        for directory in above {
            if let Some((caller, _)) = directory
                .callers
                .first()
                .filter(|_| directory.kind == DirectoryKind::Root)
            {
                return Err(Refusal::new(format!(
                    "regraft takes {} for a {}, but {caller} also calls it as a module, where an `import` is not allowed. \
                     Move the shared code into a module of its own, or name the directory in `modules`.",
                    directory.display_name(),
                    directory.role
                )));
            }
        }
        Ok(())
    }

    /// What the components say that an import does to the resource.
    fn effects(&mut self, home: &Directory, transfer: &Transfer) -> Result<Effects, Refusal> {
        let results = self.run.results(home.path());
        let knows_types = |component: usize| {
            !self.run.view.catalog.components[component]
                .description
                .successors
                .is_empty()
        };
        if results
            .crashes
            .iter()
            .any(|(component, _)| knows_types(*component))
        {
            return Err(Refusal::new(format!(
                "A rule crashed in {}, so what an import would do is unknown. See what was not inspected.",
                home.path()
            )));
        }
        let mut effects = Effects::default();
        for note in results
            .import_notes
            .get(&transfer.resource.address())
            .into_iter()
            .flatten()
        {
            if let Some(refusal) = &note.refusal {
                return Err(Refusal::new(refusal));
            }
            note.doubt
                .iter()
                .for_each(|doubt| self.unit.mark_unsafe(format!("`{}`: {doubt}", transfer.to)));
            effects.is_known = true;
            effects.id_in_state = effects.id_in_state.or(note.id_in_state.clone());
            effects.updates.extend_from_slice(&note.updates);
            effects
                .possible_updates
                .extend_from_slice(&note.possible_updates);
            effects.altered.extend_from_slice(&note.altered);
        }
        Ok(effects)
    }

    /// Whether a block on this path forgets the old address already. Fails on blocks that work against the transfer.
    fn has_removal(&self, path: &CallPath<'a>, transfer: &Transfer) -> Result<bool, Refusal> {
        let [from, to] = [&transfer.from, &transfer.to].map(|address| address.under(path.names()));
        let mut found = false;
        for above in [&from, &to]
            .into_iter()
            .flat_map(|it| self.model.along(path.top, it.calls()))
        {
            let (blocks, outside) = (above.end().module.refactoring(), |it: &Address| {
                it.under(above.names())
            });
            for removed in blocks
                .removals
                .iter()
                .filter(|removed| outside(&removed.from).covers(&from))
            {
                found = true;
                if removed.destroy != Some(false) {
                    let reason = format!(
                        "A `removed` block would destroy `{from}`. Give it `lifecycle {{ destroy = false }}`."
                    );
                    return Err(Refusal::new(reason).at(&removed.place, "this block destroys it"));
                }
            }
            let is_new = |it: &Address| outside(it).keyless() == to.keyless();
            let leaving = blocks
                .moves
                .iter()
                .filter(|moved| is_new(&moved.from) && !is_new(&moved.to));
            let removing = blocks
                .removals
                .iter()
                .filter(|removed| is_new(&removed.from));
            if let Some(place) = leaving
                .map(|it| &it.place)
                .chain(removing.map(|it| &it.place))
                .next()
            {
                let reason = format!(
                    "An earlier block takes `{to}` out of the state. Once it is applied everywhere, delete it and run regraft again."
                );
                return Err(Refusal::new(reason).at(place, "this block names the new address"));
            }
        }
        Ok(found)
    }

    fn import_at(
        &mut self,
        to_owner: &CallPath<'a>,
        whole: &CallPath<'a>,
        transfer: &Transfer<'a>,
        id: Option<&Expr>,
        effects: &Effects,
    ) -> Result<(), Refusal> {
        let root = whole.top;
        let to = transfer.to.under(to_owner.names());
        self.expansion_is_plain(whole, transfer.resource)?;
        let from = transfer.from.under(to_owner.names());
        let pulled = self.pulled(whole, &from);
        if let Some(pulled) = pulled
            .as_ref()
            .filter(|pulled| pulled.is_absent() && transfer.retyping)
        {
            self.unit.mark_unsafe(format!(
                "`{from}` is not in {}, so it gets no import. That holds for that state alone.",
                pulled.names()
            ));
            self.leave_uncovered(to_owner, &transfer.from);
            self.existing_imports(root, &from, &to)?;
            return engines::require(self.model, root, &engines::REMOVED);
        }
        self.unit.plan(root.path()).forgets += 1;
        let mut import = None;
        match self.existing_imports(root, &from, &to)? {
            Some(except) => {
                let (partial, switch) = (!except.is_empty(), self.switch(root)?);
                let options = ImportOptions {
                    id,
                    switch,
                    except,
                    for_consumers: false,
                };
                let block = self.import_block(
                    whole,
                    transfer.resource,
                    &to,
                    options,
                    pulled.as_ref().filter(|it| !it.is_absent()),
                    effects,
                )?;
                import = Some(block).filter(|(import, _)| !(partial && import.is_empty()));
                if partial && import.is_some() {
                    engines::refuse_faulty_release(self.model, root, &engines::SECOND_IMPORT)?;
                }
            }
            None => self.doubt_coverage(whole, transfer.resource, &to),
        }
        if transfer.retyping && pulled.is_none() {
            self.doubt_changed_id(whole, transfer.resource, id);
        }
        engines::require(self.model, root, &engines::REMOVED)?;
        dependents::check(
            self.model,
            whole,
            transfer.resource,
            effects,
            &mut self.unit,
        )?;
        if let Some((import, origin)) = import {
            self.engine_takes(root, transfer.resource, &import)?;
            self.generate(
                root,
                StateBlock::Import {
                    import: Box::new(import),
                    origin,
                },
            )?;
        }
        self.doubt_root(root);
        let updates = [&effects.updates[..], &effects.possible_updates].concat();
        let plan = self.unit.plan(root.path());
        plan.imports += 1;
        plan.updates.extend(
            (!updates.is_empty()).then(|| format!("{} ({})", to.keyless(), updates.join(", "))),
        );
        Ok(())
    }

    pub fn expansion_is_plain(
        &self,
        path: &CallPath<'a>,
        resource: Item<'a>,
    ) -> Result<(), Refusal> {
        let callers = path
            .directories()
            .zip(path.names().map(|name| format!("module.{name}")));
        for (directory, address) in callers.chain([(path.end(), resource.address())]) {
            self.readable(directory)?;
            let Some(item) = directory.module.get(&address) else {
                continue;
            };
            let switched = item
                .block
                .body
                .block("lifecycle")
                .is_some_and(|lifecycle| lifecycle.body.value("enabled").is_some());
            let why = switched.then(|| {
                format!("`{address}` has `lifecycle.enabled`, which regraft does not follow; write the import by hand")
            });
            if let Some(why) = why.or_else(|| directory.module.contested(&address)) {
                return Err(Refusal::new(sentences(&why)).at(&item.place(), "declared here"));
            }
        }
        Ok(())
    }

    /// The instances that a root imports already, or nothing if it imports them all. Imports to the old address follow it.
    fn existing_imports(
        &mut self,
        root: &'a Directory,
        from: &Address,
        to: &Address,
    ) -> Result<Option<Vec<Address>>, Refusal> {
        let mut instances = Vec::new();
        let mut all = false;
        for import in root
            .module
            .refactoring()
            .imports
            .iter()
            .filter(|import| import.to.covers(from) || import.to.covers(to))
        {
            let constant = !import.for_each && import.to.keys().flatten().all(Expr::is_literal);
            if !import.to.covers(to) {
                let source = root.module.source(&import.place.path);
                let renamable = constant
                    && import
                        .to
                        .with_type(to.resource.as_ref().map_or("", |step| &step.kind))
                        .covers(to);
                let Some(((source, old), new)) = source
                    .zip(import.to.resource.as_ref())
                    .zip(to.resource.as_ref())
                    .filter(|_| renamable)
                else {
                    let reason = "An earlier `import` leads to the old address, for instances that cannot be listed. Once it is applied everywhere, delete it and run regraft again.";
                    return Err(Refusal::new(reason).at(&import.place, "the earlier import"));
                };
                self.rename(source, old.kind_span, &new.kind)?;
            }
            all |= !constant || import.to.keys().all(|key| key.is_none());
            instances.push(import.to.clone());
        }
        Ok((!all).then_some(instances))
    }

    /// Queues a block for a directory's generated file.
    pub fn generate(&mut self, directory: &Directory, block: StateBlock) -> Result<(), Refusal> {
        let file = path::child(directory.path(), MIGRATIONS_FILE);
        if let Some(existing) = self.model.tree.get(&file) {
            if existing.path != file || self.model.sharers(&file).next().is_some() {
                return Err(Refusal::new(format!(
                    "{file} is shared through a link, and each directory needs its own. Replace the link with a copy."
                )));
            }
            self.readable(directory)?;
            self.editable(&Place {
                path: file,
                span: Span::default(),
            })?;
        }
        if directory
            .module
            .code()
            .any(|source| source.file.foreign && source.path == source.file.path)
        {
            return Err(Refusal::new(format!(
                "It needs blocks in {}, which lies in a nested repository. Run regraft there.",
                directory.path()
            )));
        }
        self.unit.directories.insert(directory.path().to_owned());
        self.unit.blocks.push((directory.path().to_owned(), block));
        Ok(())
    }
}
