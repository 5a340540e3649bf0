//! What `--state` adds to the import route: ids that only a state knows, objects that are absent, and a check of each derived id.

use super::Refusal;
use super::expand::Draft;
use crate::lift::{Instances, LiftedImport};
use crate::model::{Address, CallPath, ImportId, Instance, Item, State};
use crate::syntax::{Expr, For, Kind, Step, print};

/// A resource along one call path, and the states of that path's root.
pub(super) struct Pulled<'a> {
    states: &'a [State],
    /// The old address, from the root.
    from: Address,
    import_id: Option<ImportId>,
}

impl<'a> Draft<'a> {
    /// Nothing if no state is given, or if one still holds the resource at an address that a `moved` block leads away from.
    pub fn pulled(&self, path: &CallPath<'a>, from: &Address) -> Option<Pulled<'a>> {
        let states = self.model.facts.states.get(path.top.path())?;
        let earlier = self.model.earlier_addresses(path.top, from);
        let pending = states.iter().any(|state| {
            earlier.iter().any(|address| state.holds(address))
                || self.awaits_new_keys(path, from, state)
        });
        let import_id = from
            .resource
            .as_ref()
            .and_then(|step| self.run.view.catalog.import_id(&step.kind));
        (!pending).then(|| Pulled {
            states,
            from: from.clone(),
            import_id,
        })
    }

    fn awaits_new_keys(&self, path: &CallPath<'a>, address: &Address, state: &State) -> bool {
        path.directories().enumerate().any(|(depth, directory)| {
            let within = directory
                .module
                .refactoring()
                .moves
                .iter()
                .filter(|moved| moved.from.covers(&moved.to));
            within
                .map(|moved| moved.from.under(path.names().take(depth)))
                .filter(|from| from.covers(address))
                .any(|from| {
                    let step = from.keys().count() - 1;
                    state
                        .instances(address)
                        .iter()
                        .any(|instance| instance.address.keys().nth(step) == from.keys().nth(step))
                })
        })
    }

    /// Fails if the code gives an instance another id than the state has. Returns the declared instances that no state holds.
    pub fn compare(
        &mut self,
        pulled: &Pulled,
        path: &CallPath<'a>,
        resource: Item<'a>,
        id: Option<&Expr>,
    ) -> Result<Vec<Address>, Refusal> {
        let of = |assume_values| {
            Instances::of(
                self.model,
                &self.run.view.catalog.identities,
                path,
                resource,
                id,
                assume_values,
            )
        };
        let Some((mut certain, mut assumed)) = of(false).zip(of(true)) else {
            return Ok(Vec::new());
        };
        let mut values_fit = true;
        for (state, instance) in pulled.instances() {
            let Some(real) = &state.import_id(instance, pulled.import_id.as_ref()) else {
                continue;
            };
            if let Some(derived) = certain.contradiction(&instance.address, real) {
                return Err(Refusal::new(format!(
                    "The code gives `{}` the id {}, but {} holds {}. Apply the pending change first, or check that this is the root's state.",
                    instance.address,
                    print::flat(&derived),
                    state.name,
                    print::quote(real)
                )));
            }
            if assumed.contradiction(&instance.address, real).is_some() {
                values_fit = false;
                self.unit.note(format!(
                    "The id of `{}` in {} is not the one that the root's defaults and tfvars give. Plan with the values that it was applied with.",
                    instance.address, state.name
                ));
            }
        }
        let held: Vec<_> = pulled
            .instances()
            .map(|(_, instance)| instance.address.keys().collect::<Vec<_>>())
            .collect();
        let explains_state = |declared: &Vec<Address>| {
            values_fit
                && held
                    .iter()
                    .all(|keys| declared.iter().any(|it| it.keys().eq(keys.iter().copied())))
        };
        let declared = certain.declared();
        let undeclared = |instance: &&Instance| {
            declared
                .as_ref()
                .is_some_and(|all| !all.iter().any(|it| it.keys().eq(instance.address.keys())))
        };
        if let Some(extra) = pulled
            .instances()
            .map(|(_, instance)| instance)
            .find(undeclared)
        {
            return Err(Refusal::new(format!(
                "{} holds `{}`, which the code no longer declares, so it would be forgotten and left running. Apply the pending change first.",
                pulled.names(),
                extra.address
            )));
        }
        let mut absent = declared
            .or_else(|| assumed.declared().filter(explains_state))
            .unwrap_or_default();
        absent.retain(|address| {
            !held
                .iter()
                .any(|keys| address.keys().eq(keys.iter().copied()))
        });
        for address in &absent {
            self.unit.mark_unsafe(format!(
                "`{address}` is not in {}, so it gets no import. That holds for that state alone.",
                pulled.names()
            ));
        }
        Ok(absent)
    }

    /// An import with the ids that the state holds. Nothing if there is no one answer.
    pub fn literal_import(
        &mut self,
        pulled: &Pulled,
        to: &Address,
        except: &[Address],
        switch: Option<Expr>,
    ) -> Option<LiftedImport> {
        let listed = |state: &State| -> Option<Vec<(Address, String)>> {
            let wanted = state.instances(&pulled.from).iter().filter(|it| {
                !except
                    .iter()
                    .any(|other| other.keys().eq(it.address.keys()))
            });
            let id = |instance| state.import_id(instance, pulled.import_id.as_ref());
            wanted
                .map(|instance| Some((instance.address.clone(), id(instance)?)))
                .collect()
        };
        let instances = listed(pulled.states.first()?).filter(|instances| !instances.is_empty())?;
        let text = |instances: &[(Address, String)]| {
            instances
                .iter()
                .map(|(address, id)| format!("{address} {id}"))
                .collect::<Vec<_>>()
        };
        if !pulled
            .states
            .iter()
            .all(|state| listed(state).is_some_and(|other| text(&other) == text(&instances)))
        {
            return None;
        }
        self.unit.mark_unsafe(format!(
            "The import of `{}` has literal ids from {}, which hold for that state alone.",
            to.keyless(),
            pulled.names()
        ));
        let (mut to, (first, first_id)) = (to.clone(), &instances[0]);
        let shown_id = Expr::string(first_id);
        let steps: Vec<(usize, &Expr)> = first
            .keys()
            .enumerate()
            .filter_map(|(step, key)| Some((step, key?)))
            .collect();
        if instances.len() == 1 && switch.is_none() {
            steps
                .iter()
                .for_each(|(step, key)| to.set_key(*step, (*key).clone()));
            return Some(LiftedImport {
                for_each: None,
                to,
                id: shown_id.clone(),
                shown_id,
                through: Vec::new(),
                doubts: Vec::new(),
            });
        }
        let field = |position: usize| {
            if steps.len() == 1 {
                "key".to_owned()
            } else {
                format!("key{}", position + 1)
            }
        };
        let of_row = |name: &str| {
            Expr::from(Kind::Traversal(
                Expr::name("each"),
                vec![Step::attr("value"), Step::attr(name)],
            ))
        };
        steps
            .iter()
            .enumerate()
            .for_each(|(position, (step, _))| to.set_key(*step, of_row(&field(position))));
        let row = |(address, id): &(Address, String)| {
            let keys = address
                .keys()
                .flatten()
                .enumerate()
                .map(|(position, key)| (Expr::string(field(position)), key.clone()));
            Expr::from(Kind::Object(
                keys.chain([(Expr::string("id"), Expr::string(id))])
                    .collect(),
            ))
        };
        let rows = Expr::from(Kind::Tuple(instances.iter().map(row).collect()));
        let switched = |test| {
            Kind::from(For {
                condition: Some(test),
                ..For::list("row", rows.clone(), Expr::name("row"))
            })
            .into()
        };
        Some(LiftedImport {
            for_each: Some(switch.map_or(rows.clone(), switched)),
            to,
            id: of_row("id"),
            shown_id,
            through: Vec::new(),
            doubts: Vec::new(),
        })
    }
}

impl Pulled<'_> {
    fn instances(&self) -> impl Iterator<Item = (&State, &Instance)> {
        self.states.iter().flat_map(|state| {
            state
                .instances(&self.from)
                .iter()
                .map(move |instance| (state, instance))
        })
    }

    pub fn is_absent(&self) -> bool {
        self.instances().next().is_none()
    }

    pub fn names(&self) -> String {
        self.states
            .iter()
            .map(|state| state.name.as_str())
            .collect::<Vec<_>>()
            .join(" or ")
    }
}
