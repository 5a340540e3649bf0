//! What `--state` adds to the import route.
//!
//! A pulled state checks each id that is derived from the code. It also shows which objects do
//! not exist, and gives the ids that only a state knows.

use super::import_block::ImportTarget;
use crate::lift::InstanceIds;
use crate::model::{Address, CallPath, ImportId, State, StateInstance};
use crate::patch::{EditSet, Refusal};
use crate::report::RefusalKind;
use crate::rules::Run;
use crate::syntax::{Expr, print};

/// The states of one root, as far as they concern one resource.
pub(super) struct PulledStates<'m> {
    states: &'m [State],
    /// The old address of the resource, from the root.
    address: Address,
    /// How to build an import id from the attributes of the resource's type.
    id_template: Option<ImportId>,
}

/// An instance of a resource, and the import id that a state gives it.
pub(super) struct InstanceId {
    pub address: Address,
    pub id: String,
}

/// The resource's instances and ids as the code gives them, worked out in two ways.
struct CodeInstances<'m> {
    /// From only the values that hold for every run.
    certain: InstanceIds<'m>,
    /// From the root's defaults and tfvars too.
    assumed: InstanceIds<'m>,
}

impl<'m> PulledStates<'m> {
    /// Finds the states of the root of `path`, for the resource at `address` in that root.
    ///
    /// Returns `None` if none is given, or if one has yet to apply a `moved` block that concerns
    /// the resource.
    pub(super) fn find(run: &'m Run, path: &CallPath, address: &Address) -> Option<Self> {
        let model = &*run.view.model;
        let states = model.facts.states.get(path.top.path())?;

        let former_addresses = model.former_addresses(path.top, address);
        for state in states {
            let awaits_move = former_addresses.iter().any(|former| state.contains(former));
            if awaits_move || awaits_new_keys(state, path, address) {
                return None;
            }
        }

        let resource = address.resource.as_ref();
        Some(Self {
            states,
            address: address.clone(),
            id_template: resource.and_then(|resource| run.view.catalog.import_id(&resource.kind)),
        })
    }

    /// Returns whether no state holds any instance of the resource.
    pub(super) fn lack_resource(&self) -> bool {
        self.instances().next().is_none()
    }

    /// Returns the names of the states, for a message.
    pub(super) fn names(&self) -> String {
        let names: Vec<&str> = self
            .states
            .iter()
            .map(|state| state.name.as_str())
            .collect();
        names.join(" or ")
    }

    /// Words the concern about an address that gets no import, since no state holds it.
    pub(super) fn concern_about_absent(&self, address: &Address) -> String {
        format!(
            "`{address}` is not in {}, so it gets no import. That holds for that state alone.",
            self.names()
        )
    }

    /// Checks the states against the code, and returns the declared instances that none holds.
    ///
    /// Refuses the patch if the code gives an instance another id, or no longer declares it.
    pub(super) fn compare_with_code(
        &self,
        run: &Run,
        target: &ImportTarget,
        id: Option<&Expr>,
        edit_set: &mut EditSet,
    ) -> Result<Vec<Address>, Refusal> {
        let Some(mut code) = CodeInstances::evaluate(run, target, id) else {
            return Ok(Vec::new());
        };
        let assumed_ids_fit = self.compare_ids(&mut code, edit_set)?;

        let mut declared = Vec::new();
        if let Some(certain) = code.certain.declared() {
            self.require_all_declared(&certain)?;
            declared = certain;
        } else if let Some(assumed) = code.assumed.declared()
            && assumed_ids_fit
            && self.find_undeclared(&assumed).is_none()
        {
            // The root's defaults and tfvars explain the states, so they can be relied on.
            declared = assumed;
        }

        let mut absent = Vec::new();
        for address in declared {
            if !self
                .instances()
                .any(|held| have_same_keys(&held.address, &address))
            {
                edit_set.mark_unsafe(self.concern_about_absent(&address));
                absent.push(address);
            }
        }
        Ok(absent)
    }

    /// Returns the id of each instance that is not `imported` already.
    ///
    /// Returns `None` unless there is at least one, and all states give the same.
    pub(super) fn agreed_ids(&self, imported: &[Address]) -> Option<Vec<InstanceId>> {
        let (first_state, other_states) = self.states.split_first()?;
        let instances = self.ids_in(first_state, imported)?;
        if instances.is_empty() {
            return None;
        }

        let expected = to_comparable(&instances);
        for state in other_states {
            if to_comparable(&self.ids_in(state, imported)?) != expected {
                return None;
            }
        }
        Some(instances)
    }

    /// Lists the instances of the resource in all states.
    fn instances(&self) -> impl Iterator<Item = &StateInstance> {
        self.states
            .iter()
            .flat_map(|state| state.instances(&self.address))
    }

    /// Returns the id of each instance in a state that is not `imported`, if all have one.
    fn ids_in(&self, state: &State, imported: &[Address]) -> Option<Vec<InstanceId>> {
        let mut ids = Vec::new();
        for instance in state.instances(&self.address) {
            if !contains_keys(imported, &instance.address) {
                ids.push(InstanceId {
                    address: instance.address.clone(),
                    id: state.import_id(instance, self.id_template.as_ref())?,
                });
            }
        }
        Some(ids)
    }

    /// Compares each id in the states with the code's. Returns whether all assumed ids fit.
    ///
    /// A certain id that differs refuses the patch. An assumed one only adds a note.
    fn compare_ids(
        &self,
        code: &mut CodeInstances,
        edit_set: &mut EditSet,
    ) -> Result<bool, Refusal> {
        let mut assumed_ids_fit = true;

        for state in self.states {
            for instance in state.instances(&self.address) {
                let address = &instance.address;
                let Some(real_id) = state.import_id(instance, self.id_template.as_ref()) else {
                    continue;
                };

                if let Some(derived_id) = code.certain.find_contradicting_id(address, &real_id) {
                    return Err(Refusal::new(
                        RefusalKind::Conflict,
                        format!(
                            "The code gives `{address}` the id {}, but {} holds {}.",
                            print::flat(&derived_id),
                            state.name,
                            print::quote(&real_id)
                        ),
                        "Apply the pending change first, or check that this is the root's state.",
                    ));
                }

                if code
                    .assumed
                    .find_contradicting_id(address, &real_id)
                    .is_some()
                {
                    assumed_ids_fit = false;
                    edit_set.add_note(format!(
                        "The id of `{address}` in {} is not the one that the root's defaults and \
                         tfvars give. Plan with the values that it was applied with.",
                        state.name
                    ));
                }
            }
        }

        Ok(assumed_ids_fit)
    }

    fn require_all_declared(&self, declared: &[Address]) -> Result<(), Refusal> {
        let Some(undeclared) = self.find_undeclared(declared) else {
            return Ok(());
        };

        Err(Refusal::new(
            RefusalKind::Conflict,
            format!(
                "{} holds `{}`, which the code no longer declares, so it would be forgotten and \
                 left running.",
                self.names(),
                undeclared.address
            ),
            "Apply the pending change first.",
        ))
    }

    fn find_undeclared(&self, declared: &[Address]) -> Option<&StateInstance> {
        self.instances()
            .find(|held| !contains_keys(declared, &held.address))
    }
}

impl<'m> CodeInstances<'m> {
    fn evaluate(run: &'m Run, target: &ImportTarget<'m>, id: Option<&Expr>) -> Option<Self> {
        let model = &*run.view.model;
        let identities = &run.view.catalog.identities;
        let ImportTarget { path, resource, .. } = target;

        Some(Self {
            certain: InstanceIds::lift(model, identities, path, *resource, id, false)?,
            assumed: InstanceIds::lift(model, identities, path, *resource, id, true)?,
        })
    }
}

/// Returns whether a state still has a key that a `moved` block along the path changes.
///
/// For example, the code moves `a.b[0]` to `a.b["x"]`, and the state holds `a.b[0]`.
fn awaits_new_keys(state: &State, path: &CallPath, address: &Address) -> bool {
    for (depth, directory) in path.directories().enumerate() {
        for moved in &directory.module.refactoring().moves {
            let changes_only_keys = moved.from.covers(&moved.to);
            if !changes_only_keys {
                continue;
            }

            let from = moved.from.under_calls(path.names().take(depth));
            if from.covers(address) && holds_last_key(state, address, &from) {
                return true;
            }
        }
    }
    false
}

/// Returns whether an instance of `address` has the key of the last step of `prefix`, at that step.
fn holds_last_key(state: &State, address: &Address, prefix: &Address) -> bool {
    let last_step = prefix.keys().count() - 1;
    let key = prefix.keys().nth(last_step);

    let instances = state.instances(address);
    instances
        .iter()
        .any(|instance| instance.address.keys().nth(last_step) == key)
}

fn have_same_keys(one: &Address, other: &Address) -> bool {
    one.keys().eq(other.keys())
}

fn contains_keys(addresses: &[Address], wanted: &Address) -> bool {
    addresses
        .iter()
        .any(|address| have_same_keys(address, wanted))
}

fn to_comparable(instances: &[InstanceId]) -> Vec<String> {
    instances
        .iter()
        .map(|InstanceId { address, id }| format!("{address} {id}"))
        .collect()
}
