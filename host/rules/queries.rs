//! Answers what a rule asks about a directory.

use std::collections::HashSet;

use wasmtime::component::Resource;
use wasmtime::{Result, format_err};

use super::guest::Guest;
use super::selection::Selection;
use super::wit::host::Directory as Handle;
use super::wit::{catalog, host, model as wire, syntax};
use super::{flatten, inventory, lookup, schemas};
use crate::model::{Address, Directory, DirectoryKind, Place, Role, provider_name};
use crate::syntax::{Expr, Kind, outline, parse_expr, parse_legacy, print};
use crate::trust::Trust;
use crate::workspace::File;

impl host::HostDirectory for Guest {
    fn path(&mut self, handle: Resource<Handle>) -> Result<String> {
        Ok(self.get(&handle)?.path.to_owned())
    }

    fn kind(&mut self, handle: Resource<Handle>) -> Result<wire::DirectoryKind> {
        Ok(
            match self
                .get(&handle)?
                .directory()
                .map(|directory| directory.kind)
            {
                Some(DirectoryKind::Root) => wire::DirectoryKind::Root,
                Some(DirectoryKind::Child) => wire::DirectoryKind::Child,
                Some(DirectoryKind::Published) => wire::DirectoryKind::Published,
                Some(DirectoryKind::Example) => wire::DirectoryKind::Example,
                Some(DirectoryKind::Fragment) | None => wire::DirectoryKind::Other,
            },
        )
    }

    fn files(&mut self, handle: Resource<Handle>) -> Result<Vec<wire::File>> {
        let open = self.get(&handle)?;
        // Variable files are listed, so that a built-in rule reports a fault in one, but their text is never given.
        let values = open
            .directory()
            .filter(|_| open.asker().trust == Trust::BuiltIn)
            .into_iter()
            .flat_map(|it| it.module.with_role(Role::Values))
            .map(|it| (it.path.as_str(), &*it.file));
        let files = open
            .view
            .files(open.model, open.component, open.path)
            .into_iter()
            .chain(values)
            .map(|(path, file)| {
                let error = Role::of(path)
                    .and_then(|_| file.parsed()?.err())
                    .filter(|it| !it.is_limit);
                wire::File {
                    path: path.to_owned(),
                    error: error.map(|it| wire::SyntaxError {
                        message: it.message.clone(),
                        span: it.span.into(),
                    }),
                }
            });
        Ok(files.collect())
    }

    fn text(&mut self, handle: Resource<Handle>, path: String) -> Result<Option<String>> {
        Ok(self.get(&handle)?.text(&path).map(str::to_owned))
    }

    fn files_with(&mut self, handle: Resource<Handle>, texts: Vec<String>) -> Result<Vec<String>> {
        self.query_limits().search(&texts)?;
        let open = self.get(&handle)?;
        let Some(reach) = open.reach() else {
            let holds = |file: &File| {
                file.text()
                    .is_ok_and(|text| texts.iter().any(|it| text.contains(it.as_str())))
            };
            let files = open
                .view
                .files(open.model, open.component, open.path)
                .into_iter();
            return Ok(files
                .filter(|(_, file)| holds(file))
                .map(|(path, _)| path.to_owned())
                .collect());
        };
        let mut found = reach
            .holding(&open.model.tree, &texts)
            .map_err(|error| format_err!("{error}"))?;
        found.retain(|path| {
            !open.in_base || texts.contains(&String::new()) || open.view.is_comparable(path)
        });
        Ok(found)
    }

    fn blocks(
        &mut self,
        handle: Resource<Handle>,
        kinds: Vec<String>,
        provider: Option<String>,
    ) -> Result<Vec<syntax::FlatBlock>> {
        let open = self.get(&handle)?;
        let Some(module) = open.directory().map(|directory| &directory.module) else {
            return Ok(Vec::new());
        };
        let wanted = provider.as_deref().map(provider_name);
        let asked = Selection::of(&kinds);
        let blocks = module.all_blocks().filter_map(|item| {
            let part = asked.within(item.block)?;
            let is_given = (wanted.is_none() || wanted == module.provider_of(item.block))
                && module.is_first(item)
                && open
                    .asker()
                    .may_read_code(&item.source.path, &item.source.file);
            is_given.then(|| {
                let mut nodes = Vec::new();
                flatten::block(item.source, item.block, part, None, &mut nodes);
                syntax::FlatBlock {
                    path: item.source.path.clone(),
                    nodes,
                }
            })
        });
        Ok(blocks.collect())
    }

    fn outline(
        &mut self,
        handle: Resource<Handle>,
        path: String,
    ) -> Result<Option<Vec<syntax::ExpressionNode>>> {
        let open = self.get(&handle)?;
        let text = open
            .text(&path)
            .filter(|_| Role::of(&path).is_some() && !path.ends_with(".json"));
        let tree = text.and_then(|text| match open.model.tree.get(&path)?.parsed()? {
            Ok(body) => Some(outline(body, text)),
            Err(error) if error.is_limit => None,
            Err(_) => parse_legacy(text),
        });
        Ok(tree.as_ref().map(flatten::expression))
    }

    fn schema(
        &mut self,
        handle: Resource<Handle>,
        provider: String,
        path: Vec<String>,
    ) -> Result<Option<catalog::SchemaEntry>> {
        let open = self.get(&handle)?;
        Ok(open
            .directory()
            .and_then(|it| schemas::look_up(open.model, &open.view.catalog, it, &provider, &path)))
    }

    fn expression(
        &mut self,
        handle: Resource<Handle>,
        at: syntax::Location,
    ) -> Result<Option<Vec<syntax::ExpressionNode>>> {
        let Place { path, span } = Place::from(&at);
        let source = self
            .get(&handle)?
            .text(&path)
            .and_then(|text| text.get(span.range()));
        Ok(source
            .and_then(|source| parse_expr(source, span.start))
            .map(|expr| flatten::expression(&expr)))
    }

    fn resolve(
        &mut self,
        handle: Resource<Handle>,
        source: String,
    ) -> Result<Vec<Vec<syntax::ExpressionNode>>> {
        let open = self.get(&handle)?;
        let expr = self
            .query_limits()
            .takes_expression(&source)
            .then(|| parse_expr(&source, 0))
            .flatten();
        let values: Vec<Expr> = match (expr, open.directory()) {
            (Some(expr), _) if expr.is_literal() => vec![expr],
            (Some(expr), Some(directory)) => open.values_of(directory, &expr),
            _ => vec![Kind::Opaque(Vec::new()).into()],
        };
        let mut seen = HashSet::new();
        Ok(values
            .iter()
            .filter(|value| seen.insert((print::flat(value), value.is_literal())))
            .map(flatten::expression)
            .collect())
    }

    fn references(&mut self, handle: Resource<Handle>) -> Result<Vec<wire::Reference>> {
        let all = self
            .get(&handle)?
            .directory()
            .into_iter()
            .flat_map(|directory| &directory.module.references().all);
        Ok(all
            .map(|it| wire::Reference {
                target: it.target.clone(),
                members: it.members.clone(),
                location: (&it.place).into(),
                holder: it.holder.clone(),
            })
            .collect())
    }

    fn inventory(&mut self, handle: Resource<Handle>) -> Result<wire::Inventory> {
        let open = self.get(&handle)?;
        Ok(match open.directory() {
            Some(directory) => inventory::of(open.model, directory, &open.view.catalog.identities),
            None => inventory::empty(),
        })
    }

    fn provider(&mut self, handle: Resource<Handle>, source: String) -> Result<wire::ProviderUse> {
        let (open, provider) = (self.get(&handle)?, provider_name(&source));
        let target = open
            .model
            .target_of(&provider)
            .and_then(|range| range.lowest);
        let own = open
            .directory()
            .map(|directory| directory.module.constraints(&provider))
            .unwrap_or_default();
        // A module that merely allows older releases holds no root back.
        let is_top = open
            .directory()
            .is_some_and(|directory| directory.kind != DirectoryKind::Child);
        let behind = own.iter().find(|it| {
            target.is_some_and(|target| {
                !it.range.reaches(target) || (is_top && it.range.lowest < Some(target))
            })
        });
        // One that cannot be read may be behind too.
        let unreadable = open.directory().and_then(|it| {
            it.module
                .unreadable_constraints(&provider)
                .into_iter()
                .next()
        });
        let behind = behind
            .map(|constraint| constraint.place.clone())
            .or(unreadable.filter(|_| target.is_some()));
        let behind = behind.or_else(|| {
            open.model
                .generated_ceiling(open.directory()?, &provider, target?)
        });
        let previous = |top: &&Directory| {
            let base = open
                .view
                .base
                .as_deref()
                .or(open.view.origin.as_deref())
                .filter(|_| !open.in_base);
            let earlier = base.and_then(|base| Some((base, open.model.counterpart(top, base)?)));
            let (model, top) = earlier.unwrap_or((open.model, top));
            model.provider_versions(top, &provider).installed().into()
        };
        Ok(wire::ProviderUse {
            previous: open.entry_points().iter().map(previous).collect(),
            versions: open
                .entry_points()
                .iter()
                .map(|top| open.model.provider_versions(top, &provider).in_use().into())
                .collect(),
            target: target.map(Into::into),
            behind_target: behind.as_ref().map(Into::into),
        })
    }

    fn engines(&mut self, handle: Resource<Handle>) -> Result<Vec<wire::EngineBound>> {
        let open = self.get(&handle)?;
        let roots = open
            .directory()
            .map(|directory| open.model.engine_roots(directory))
            .unwrap_or_default();
        let of_root = |root: &Directory| -> Vec<wire::EngineBound> {
            let bounds =
                open.model
                    .engine_bounds(root)
                    .into_iter()
                    .map(|bound| wire::EngineBound {
                        root: root.path().to_owned(),
                        engine: bound.engine.map(Into::into),
                        versions: bound.range.into(),
                        pin: bound.pin,
                        certain: bound.certain,
                        location: bound.place.as_ref().map(Into::into),
                    });
            bounds.collect()
        };
        Ok(roots.into_iter().flat_map(of_root).collect())
    }

    fn lookup(&mut self, handle: Resource<Handle>, at: wire::Address) -> Result<wire::Lookup> {
        let open = self.get(&handle)?;
        let lookup =
            |directory| lookup::lookup(open.model, &open.view.catalog.identities, directory, &at);
        Ok(open.directory().map_or(wire::Lookup::Undeclared, lookup))
    }

    fn evaluate(
        &mut self,
        handle: Resource<Handle>,
        within: wire::Address,
        mut sources: Vec<String>,
    ) -> Result<Vec<Vec<syntax::ExpressionNode>>> {
        self.query_limits().expressions(&sources)?;
        sources
            .iter_mut()
            .filter(|it| !self.query_limits().takes_expression(it))
            .for_each(String::clear);
        let open = self.get(&handle)?;
        let values = lookup::evaluate(
            open.model,
            &open.view.catalog.identities,
            open.directory(),
            &within,
            &sources,
        );
        Ok(values.iter().map(flatten::expression).collect())
    }

    fn callers(&mut self, handle: Resource<Handle>) -> Result<Vec<(Resource<Handle>, String)>> {
        let open = self.get(&handle)?;
        let (in_base, callers) = (
            open.in_base,
            open.directory()
                .map(|it| it.callers.clone())
                .unwrap_or_default(),
        );
        Ok(callers
            .into_iter()
            .map(|(caller, name)| (self.open(in_base, &caller), name))
            .collect())
    }

    fn called(
        &mut self,
        handle: Resource<Handle>,
        name: String,
    ) -> Result<Option<Resource<Handle>>> {
        let open = self.get(&handle)?;
        let called = open
            .directory()
            .and_then(|directory| open.model.called(directory, &name))
            .map(|it| (open.in_base, it.path().to_owned()));
        Ok(called.map(|(in_base, path)| self.open(in_base, &path)))
    }

    fn changed_from(&mut self, handle: Resource<Handle>) -> Result<Option<Resource<Handle>>> {
        let open = self.get(&handle)?;
        let base = open.view.base.as_ref().filter(|_| !open.in_base);
        if let Some(reach) = open.reach() {
            let differs = base.is_some_and(|base| reach.differs(&open.model.tree, &base.tree));
            return Ok(differs.then(|| self.open(true, ".")));
        }
        // What is out of sight has not left the code.
        let changed = base
            .zip(open.directory())
            .filter(|(base, directory)| open.model.differs(directory, base));
        let before = changed.filter(|(_, directory)| open.model.sees_whole(directory));
        let path = before
            .and_then(|(base, directory)| open.model.counterpart(directory, base))
            .map(|it| it.path().to_owned());
        Ok(path.map(|path| self.open(true, &path)))
    }

    fn calls_installed_module(&mut self, handle: Resource<Handle>) -> Result<bool> {
        let open = self.get(&handle)?;
        Ok(open.directory().is_some_and(|directory| {
            open.model
                .closure(directory)
                .iter()
                .any(|it| it.is_installed())
        }))
    }

    fn in_state(&mut self, handle: Resource<Handle>, at: wire::Address) -> Result<Option<bool>> {
        let (open, address) = (self.get(&handle)?, Address::from(&at));
        Ok(open
            .model
            .facts
            .states
            .get(open.path)
            .map(|states| states.iter().any(|state| state.holds(&address))))
    }

    fn generated_file(&mut self, handle: Resource<Handle>) -> Result<Option<(String, u32)>> {
        let open = self.get(&handle)?;
        let source = open
            .directory()
            .and_then(|directory| directory.module.generated());
        Ok(source.map(|source| {
            (
                source.path.clone(),
                open.model
                    .facts
                    .ages
                    .get(&source.path)
                    .copied()
                    .unwrap_or(0),
            )
        }))
    }

    fn drop(&mut self, _: Resource<Handle>) -> Result<()> {
        Ok(())
    }
}
