//! Tells whether a state shows a root's migration.

use super::authorship::OwnBlocks;
use crate::lift::Instances;
use crate::model::{Address, CallPath, Directory, Instance, State};
use crate::rules::View;
use crate::syntax::print;

/// The first sign that a state is from before the migration, or is not this root's.
pub fn unapplied(view: &View, own: &OwnBlocks, root: &Directory, state: &State) -> Option<String> {
    let (old, new) = ends(view, own, root, state);
    let earlier = old
        .iter()
        .flat_map(|address| view.model.earlier_addresses(root, address));
    if let Some(address) = old
        .iter()
        .cloned()
        .chain(earlier)
        .find(|address| state.holds(address))
    {
        return Some(format!("it still holds `{address}`"));
    }
    let mut expected = None;
    for address in &new {
        let mut instances = instances_of(view, root, address);
        let declared = instances.as_mut().and_then(Instances::declared);
        if let Some(missing) = declared
            .iter()
            .flatten()
            .find(|instance| !state.holds(instance))
        {
            return Some(format!("it does not hold `{missing}`"));
        }
        for Instance { address, id } in state.instances(address) {
            if let Some(derived) = instances
                .as_mut()
                .zip(id.as_ref())
                .and_then(|(code, id)| code.contradiction(address, id))
            {
                return Some(format!(
                    "its `{address}` does not have the id {}, so it may be another root's",
                    print::flat(&derived)
                ));
            }
        }
        expected = expected.or(declared
            .is_none_or(|declared| !declared.is_empty())
            .then_some(address));
    }
    expected
        .filter(|_| !new.iter().any(|address| state.holds(address)))
        .map(|address| format!("it does not hold `{}`", address.keyless()))
}

/// The addresses that regraft's blocks lead away from, and those that they lead to.
fn ends(
    view: &View,
    own: &OwnBlocks,
    root: &Directory,
    state: &State,
) -> (Vec<Address>, Vec<Address>) {
    let (mut old, mut new) = (Vec::new(), Vec::new());
    for path in view.model.paths_from(root) {
        let (blocks, outside) = (path.end().module.refactoring(), |address: &Address| {
            address.under(path.names())
        });
        for moved in blocks
            .moves
            .iter()
            .chain(&blocks.stubs)
            .filter(|moved| own.holds(&moved.place))
        {
            // A move between keys of one resource may leave a source with no key, which matches every instance.
            let still_there =
                |instance: &Instance| instance.address.keys().last() == moved.from.keys().last();
            if !moved.from.covers(&moved.to)
                || state
                    .instances(&outside(&moved.from))
                    .iter()
                    .any(still_there)
            {
                old.push(outside(&moved.from));
            }
            new.push(outside(&moved.to));
        }
        for removed in blocks
            .removals
            .iter()
            .filter(|removed| own.holds(&removed.place))
            .map(|it| outside(&it.from))
        {
            // Its import may be written by hand.
            let kind = removed.resource.as_ref().map_or("", |step| &step.kind);
            let successors = view
                .catalog
                .successors()
                .filter(|it| !it.data && it.old_type == kind)
                .map(|it| removed.with_type(&it.new_type));
            new.extend(successors.filter(|address| instances_of(view, root, address).is_some()));
            old.push(removed);
        }
        new.extend(
            blocks
                .imports
                .iter()
                .filter(|import| own.holds(&import.place))
                .map(|import| import.to.clone()),
        );
    }
    (old, new)
}

fn instances_of<'m>(
    view: &'m View,
    root: &'m Directory,
    address: &Address,
) -> Option<Instances<'m>> {
    let path = view.model.descend(&CallPath::at(root), address.calls())?;
    let resource = path.end().module.get(&address.resource.as_ref()?.local())?;
    Instances::of(
        &view.model,
        &view.catalog.identities,
        &path,
        resource,
        None,
        false,
    )
}
