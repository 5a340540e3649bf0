//! Finds the new resource that stands for one which left the code.

use regraft_sdk::{DeclaredResource, Successor};

/// The table entry that joins two types, in either direction.
pub fn succession<'a>(table: &'a [Successor], one: &str, other: &str) -> Option<&'a Successor> {
    table.iter().filter(|entry| !entry.data).find(|entry| {
        (entry.old_type == one && entry.new_type == other) || (entry.old_type == other && entry.new_type == one)
    })
}

type Evidence = fn(&DeclaredResource, &DeclaredResource, bool) -> bool;

/// From the strongest to the weakest. The flag says whether the types are the same or in the table.
const EVIDENCE: [Evidence; 6] = [
    |old, new, kin| kin && same_id(old, new) && same_place(old, new),
    |old, new, kin| kin && same_id(old, new),
    |old, new, kin| kin && same_place(old, new),
    |old, new, kin| kin && old.digest == new.digest && old.address.resource_name() == new.address.resource_name(),
    |old, new, kin| kin && old.digest == new.digest,
    |old, new, _| old.digest == new.digest && same_place(old, new),
];

fn same_id(old: &DeclaredResource, new: &DeclaredResource) -> bool {
    old.id.is_some() && old.id == new.id
}

fn same_place(old: &DeclaredResource, new: &DeclaredResource) -> bool {
    old.address.same_module(&new.address) && old.address.resource_name() == new.address.resource_name()
}

pub enum Twin<'a> {
    None,
    One(&'a DeclaredResource),
    /// Nothing tells these apart.
    Several(Vec<&'a DeclaredResource>),
}

/// One answer for each of `gone`. A pair counts only if neither side has a rival.
pub fn pair<'a>(
    gone: &[&DeclaredResource],
    mut added: Vec<&'a DeclaredResource>,
    table: &[Successor],
) -> Vec<Twin<'a>> {
    let mut twins: Vec<Twin> = gone.iter().map(|_| Twin::None).collect();
    for evidence in EVIDENCE {
        let fits = |old: &DeclaredResource, new: &DeclaredResource| {
            let (before, after) = (old.address.resource_type(), new.address.resource_type());
            evidence(old, new, true)
                && evidence(old, new, before == after || succession(table, before, after).is_some())
        };
        let open: Vec<usize> = (0..gone.len()).filter(|&index| !matches!(twins[index], Twin::One(_))).collect();
        for &index in &open {
            let candidates: Vec<_> = added.iter().copied().filter(|new| fits(gone[index], new)).collect();
            match candidates[..] {
                [] => {}
                [only] if open.iter().filter(|&&rival| fits(gone[rival], only)).count() == 1 => {
                    added.retain(|new| !std::ptr::eq(*new, only));
                    twins[index] = Twin::One(only);
                }
                _ => twins[index] = Twin::Several(candidates),
            }
        }
    }
    for twin in &mut twins {
        if let Twin::Several(candidates) = twin {
            candidates.retain(|candidate| added.iter().any(|new| std::ptr::eq(*new, *candidate)));
            if candidates.is_empty() {
                *twin = Twin::None;
            }
        }
    }
    twins
}
