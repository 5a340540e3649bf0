//! One root's `import` block for one call path: derived from the code, or else taken from a state.

use super::dependents::Effects;
use super::expand::Draft;
use super::pulled_state::Pulled;
use super::{Refusal, sentences};
use crate::lift::{ImportOptions, LiftFailure, LiftedImport, lift_import};
use crate::model::{Address, CallPath, Directory, Item, MIGRATIONS_FILE};
use crate::report;
use crate::syntax::{Expr, print};
use crate::workspace::path;

pub(super) const WITH_STATE: &str = "`--state ROOT=FILE` takes the id from a pulled state, and `--set terraform.route=state` needs none.";

impl<'a> Draft<'a> {
    /// The block, and a phrase that says where its id came from. The finding shows both.
    pub fn import_block(
        &mut self,
        path: &CallPath<'a>,
        resource: Item<'a>,
        to: &Address,
        mut options: ImportOptions,
        pulled: Option<&Pulled>,
        effects: &Effects,
    ) -> Result<(LiftedImport, String), Refusal> {
        let (root, existing) = (path.top, options.except.clone());
        let derived = match &effects.id_in_state {
            Some(why) => {
                // With no id to compare, the keys still have to agree.
                pulled
                    .map(|pulled| self.compare(pulled, path, resource, Some(&Expr::null())))
                    .transpose()?;
                Err(Refusal::new(why))
            }
            None => {
                options.except.extend(
                    pulled
                        .map(|pulled| self.compare(pulled, path, resource, options.id))
                        .transpose()?
                        .into_iter()
                        .flatten(),
                );
                lift_import(
                    self.model,
                    &self.run.view.catalog.identities,
                    path,
                    resource,
                    &options,
                )
                .map_err(|refusal| self.unliftable(root, refusal))
            }
        };
        let (import, origin) = match (derived, pulled) {
            (Ok(import), _) => {
                let through = if import.through.is_empty() {
                    String::new()
                } else {
                    format!(", through {}", import.through.join(", "))
                };
                let origin = format!(
                    "the arguments in {}{through}",
                    path::between(root.path(), &resource.source.path)
                );
                (
                    LiftedImport {
                        to: import
                            .to
                            .with_type(to.resource.as_ref().map_or("", |step| &step.kind)),
                        ..import
                    },
                    origin,
                )
            }
            (Err(blocked), Some(pulled)) => {
                let literal = self.literal_import(pulled, to, &existing, options.switch);
                let reason = format!(
                    "{} The states that were given have no one id for it. Pass one, or take the state route.",
                    blocked.reason
                );
                (
                    literal.ok_or(Refusal { reason, ..blocked })?,
                    "a pulled state, and holds for that state alone".to_owned(),
                )
            }
            (Err(blocked), None) => {
                return Err(Refusal {
                    reason: format!("{} {WITH_STATE}", blocked.reason),
                    ..blocked
                });
            }
        };
        import
            .doubts
            .iter()
            .for_each(|doubt| self.unit.mark_unsafe(doubt));
        let id = print::flat(&import.shown_id);
        self.details.imports.push(report::Import {
            root: root.path().to_owned(),
            to: import.to.to_string(),
            id,
            origin: origin.clone(),
        });
        Ok((import, origin))
    }

    /// A hand-written import with `for_each` is known to cover every instance only if it repeats over what the resource does.
    pub fn doubt_coverage(&mut self, path: &CallPath<'a>, resource: Item<'a>, to: &Address) {
        let derived = lift_import(
            self.model,
            &self.run.view.catalog.identities,
            path,
            resource,
            &ImportOptions::default(),
        )
        .ok();
        let callers = path
            .directories()
            .zip(path.names())
            .filter_map(|(caller, name)| caller.module.get(&format!("module.{name}")));
        let repeated: Vec<&Expr> = callers
            .chain([resource])
            .filter_map(|item| item.value("for_each").or(item.value("count")))
            .collect();
        let covers = |collection: &Expr| match repeated[..] {
            _ if derived
                .as_ref()
                .is_some_and(|it| it.for_each.as_ref() == Some(collection)) =>
            {
                true
            }
            [] => true,
            [only] => {
                only == collection
                    || collection
                        .any(&mut |part| part.args_of("range") == Some(std::slice::from_ref(only)))
            }
            _ => false,
        };
        let imports = path
            .top
            .module
            .refactoring()
            .imports
            .iter()
            .filter(|import| import.to.covers(to));
        let by_hand = imports.filter(|import| path::name(&import.place.path) != MIGRATIONS_FILE);
        if let Some(import) = by_hand
            .into_iter()
            .find(|import| import.collection.as_ref().is_some_and(|it| !covers(it)))
        {
            let cite = self.model.cite(&import.place);
            self.unit.mark_unsafe(format!(
                "The import at {cite} repeats over something else than `{}` does. Check that the plan creates nothing.",
                to.keyless()
            ));
        }
    }

    /// The state is the base's. If this branch changes the id or the keys, the import would look for objects that do not exist.
    pub fn doubt_changed_id(&mut self, path: &CallPath<'a>, resource: Item<'a>, id: Option<&Expr>) {
        let Some(base) = self
            .run
            .view
            .base
            .as_deref()
            .filter(|base| self.model.differs(path.top, base))
        else {
            return;
        };
        let before = self
            .model
            .counterpart(path.top, base)
            .and_then(|root| base.descend(&CallPath::at(root), path.names()));
        let Some((before, earlier)) = before
            .as_ref()
            .and_then(|it| Some((it, it.end().module.get(&resource.address())?)))
        else {
            return;
        };
        let lifted = |model, path, item| {
            let import = lift_import(
                model,
                &self.run.view.catalog.identities,
                path,
                item,
                &ImportOptions {
                    id,
                    ..ImportOptions::default()
                },
            );
            import
                .ok()
                .map(|import| (import.to.to_string(), import.id, import.for_each))
        };
        let (now, then) = (
            lifted(self.model, path, resource),
            lifted(base, before, earlier),
        );
        // One object that only gains a key is still the one that is deployed.
        let is_one_object =
            matches!((&now, &then), (Some((_, id, _)), Some((_, old_id, None))) if id == old_id);
        if now != then && !is_one_object {
            let address = resource.address();
            self.unit.mark_unsafe(format!("The id or the keys of `{address}` are written differently than in the base. Check that its import names the deployed objects."));
        }
    }

    fn unliftable(&self, root: &Directory, refusal: LiftFailure) -> Refusal {
        let links: Vec<&str> = refusal
            .chain
            .iter()
            .map(|link| link.text.as_str())
            .collect();
        let shown = if links.len() > 12 {
            [&links[..6], &["..."], &links[links.len() - 5..]].concat()
        } else {
            links
        };
        let chain = if shown.is_empty() {
            String::new()
        } else {
            format!(" It needs {}.", shown.join(" -> "))
        };
        let mut blocked = Refusal::new(format!(
            "Its import cannot be written in {}.{chain} {}",
            root.display_name(),
            sentences(&refusal.reason)
        ));
        let placed = refusal
            .chain
            .iter()
            .filter(|link| self.model.tree.get(&link.place.path).is_some())
            .take(50);
        blocked.related = placed
            .map(|link| (link.place.clone(), format!("needs {}", link.text)))
            .collect();
        blocked
    }
}
