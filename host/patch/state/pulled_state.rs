//! Checks generated imports against *pulled states*, the state files that the user passes with
//! `--state`.
//!
//! A pulled state is used to verify each id that is derived from the code. It also shows which
//! instances do not exist, and supplies the ids that cannot be derived from the code.

use super::import_block::ImportTarget;
use crate::lift::InstanceIds;
use crate::model::{Address, CallPath, ImportId, State, StateInstance};
use crate::patch::{EditSet, Refusal};
use crate::report::RefusalKind;
use crate::rules::Run;
use crate::syntax::{Expr, print};

/// The pulled states of one root module, for queries about one resource.
pub(super) struct PulledStates<'m> {
    states: &'m [State],
    /// The old address of the resource, relative to the root.
    address: Address,
    /// How to build an import id from the attributes of the resource's type.
    id_template: Option<ImportId>,
}

/// An instance of a resource, and its import id according to a state.
pub(super) struct InstanceId {
    pub address: Address,
    pub id: String,
}

/// The resource's instances and ids according to the code, evaluated in two ways.
struct CodeInstances<'m> {
    /// The result of using only values that are the same in every run.
    certain: InstanceIds<'m>,
    /// The result of also using the root's variable defaults and tfvars files.
    assumed: InstanceIds<'m>,
}

impl<'m> PulledStates<'m> {
    /// Finds the states of the root of `path`, for the resource at `address` in that root.
    ///
    /// Returns `None` if the user passed no state for that root, or if a `moved` block for the
    /// resource has not yet been applied to one of the states.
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

    /// Returns whether the resource is absent from all of the states.
    pub(super) fn all_lack_resource(&self) -> bool {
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

    /// Returns the message for an address that gets no import because no state contains it.
    pub(super) fn concern_about_absent(&self, address: &Address) -> String {
        format!(
            "`{address}` is not in {}, so it gets no import. That holds for that state alone.",
            self.names()
        )
    }

    /// Compares the states with the code, and returns the declared instances that no state
    /// contains.
    ///
    /// Refuses the patch if an instance in a state has a different id in the code, or is no longer
    /// declared.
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
        let assumed_ids_match = self.compare_ids(&mut code, edit_set)?;

        let mut declared_instances = Vec::new();
        if let Some(certain_instances) = code.certain.declared() {
            self.require_all_declared(&certain_instances)?;
            declared_instances = certain_instances;
        } else if let Some(assumed_instances) = code.assumed.declared()
            && assumed_ids_match
            && self.find_undeclared(&assumed_instances).is_none()
        {
            // The root's defaults and tfvars are consistent with the states, so rely on them.
            declared_instances = assumed_instances;
        }

        let mut absent_instances = Vec::new();
        for address in declared_instances {
            if !self
                .instances()
                .any(|state_instance| have_same_keys(&state_instance.address, &address))
            {
                edit_set.mark_unsafe(self.concern_about_absent(&address));
                absent_instances.push(address);
            }
        }
        Ok(absent_instances)
    }

    /// Returns the id of each instance that is not in `imported`.
    ///
    /// Returns `None` if there are no such instances, or if the states disagree.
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

    /// Returns the id of each instance in `state` that is not in `imported`, or `None` if one has
    /// no id.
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

    /// Compares each id in the states with the id derived from the code, and returns whether all
    /// assumed ids match.
    ///
    /// A mismatch in a certain id refuses the patch. A mismatch in an assumed id only adds a note.
    fn compare_ids(
        &self,
        code: &mut CodeInstances,
        edit_set: &mut EditSet,
    ) -> Result<bool, Refusal> {
        let mut assumed_ids_match = true;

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
                    assumed_ids_match = false;
                    edit_set.add_note(format!(
                        "The id of `{address}` in {} is not the one that the root's defaults and \
                         tfvars give. Plan with the values that it was applied with.",
                        state.name
                    ));
                }
            }
        }

        Ok(assumed_ids_match)
    }

    fn require_all_declared(&self, declared_instances: &[Address]) -> Result<(), Refusal> {
        let Some(undeclared) = self.find_undeclared(declared_instances) else {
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

    fn find_undeclared(&self, declared_instances: &[Address]) -> Option<&StateInstance> {
        self.instances()
            .find(|state_instance| !contains_keys(declared_instances, &state_instance.address))
    }
}

impl<'m> CodeInstances<'m> {
    fn evaluate(run: &'m Run, target: &ImportTarget<'m>, id: Option<&Expr>) -> Option<Self> {
        let model = &*run.view.model;
        let identities = &run.view.catalog.identities;
        let ImportTarget { path, resource, .. } = target;

        Some(Self {
            // The last argument says whether to assume the root's variable defaults and tfvars.
            certain: InstanceIds::lift(model, identities, path, *resource, id, false)?,
            assumed: InstanceIds::lift(model, identities, path, *resource, id, true)?,
        })
    }
}

/// Returns whether a state still has an instance key that a `moved` block along the path changes.
///
/// For example, the code moves `a.b[0]` to `a.b["x"]`, but the state contains `a.b[0]`.
fn awaits_new_keys(state: &State, path: &CallPath, address: &Address) -> bool {
    for (depth, directory) in path.directories().enumerate() {
        for moved in &directory.module.refactoring().moves {
            // `covers` ignores instance keys, so this holds for `a.b[0]` -> `a.b["x"]`.
            let changes_only_keys = moved.from.covers(&moved.to);
            if !changes_only_keys {
                continue;
            }

            // A `moved` block is relative to its own module, which is `depth` calls below the root.
            let from = moved.from.prefixed_with_calls(path.names().take(depth));
            if from.covers(address) && has_instance_with_key(state, address, &from) {
                return true;
            }
        }
    }
    false
}

/// Returns whether the state has an instance of `address` with the key that `prefix` ends in.
///
/// For example, `module.m[0].a.b` matches the prefix `module.m[0]`, but not `module.m[1]`.
fn has_instance_with_key(state: &State, address: &Address, prefix: &Address) -> bool {
    // `keys()` has one entry per module call and resource, which is `None` for a step with no key.
    let last_step = prefix.keys().count() - 1;
    let key = prefix.keys().nth(last_step);

    state
        .instances(address)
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
