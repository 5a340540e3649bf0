//! Applies a list of edits to a text in a few passes.
//!
//! Each edit must see the result of those before it, but to parse the text again for each would be
//! slow. So one pass makes all the edits that are independent of the earlier ones, and the others
//! wait. For example, `set a.x`, `set b.y` and `remove a` take two passes, as the last must wait.

use std::collections::HashSet;

use super::layout::{Layout, Reached};
use super::splice::{Side, Splice, Splicer, apply_splices};
use super::value::Value;
use super::{NodeKind, YamlChange, YamlEdit, YamlStep};

/// Applies the edits to `text`. Returns `None` if one cannot be made, or breaks the syntax.
pub(super) fn apply_edits(mut text: String, edits: &[YamlEdit]) -> Option<String> {
    let mut waiting: Vec<PendingEdit> = edits.iter().map(PendingEdit::new).collect();
    // All passes indent as the original text does.
    let mut style = None;

    while !waiting.is_empty() {
        let layout = Layout::new(&text).ok()?;
        let splicer = Splicer {
            layout: &layout,
            style: *style.get_or_insert_with(|| layout.detect_style()),
        };

        let mut pass = Pass::default();
        for pending in waiting {
            pass.add(pending, &splicer)?;
        }

        waiting = pass.postponed;
        text = apply_splices(&text, pass.splices)?;
    }
    Some(text)
}

/// The edits that are made with one parse of the text.
#[derive(Default)]
struct Pass<'e> {
    splices: Vec<Splice>,
    /// The edits that are left for the next pass.
    postponed: Vec<PendingEdit<'e>>,
    /// The paths that earlier edits have changed in this pass, or will change in a later one.
    claimed: HashSet<&'e [YamlStep]>,
    /// Those paths, and every prefix of them.
    claimed_prefixes: HashSet<&'e [YamlStep]>,
}

impl<'e> Pass<'e> {
    /// Plans an edit, or postpones it if an earlier one changes a path above or below its own.
    ///
    /// Returns `None` if the edit cannot be made at all.
    fn add(&mut self, mut pending: PendingEdit<'e>, splicer: &Splicer) -> Option<()> {
        let edit = pending.edit;
        if self.is_inside_claim(&edit.path) {
            self.postpone(pending);
            return Some(());
        }

        let plan = pending.plan(splicer)?;
        let changed_path = &edit.path[..plan.depth];
        if self.claimed_prefixes.contains(changed_path) {
            self.postpone(pending);
            return Some(());
        }

        // Two paths may lead to one place through an alias.
        for splice in plan.splices {
            if !self.splices.contains(&splice) {
                self.splices.push(splice);
            }
        }
        if !plan.is_complete {
            pending.has_destination = true;
            self.postponed.push(pending);
        }
        self.claim(changed_path);
        Some(())
    }

    /// Leaves an edit for the next pass, and claims all that it may change.
    fn postpone(&mut self, pending: PendingEdit<'e>) {
        let YamlEdit { path, change } = pending.edit;
        match change {
            YamlChange::MoveTo(_) => self.claim(&[]),
            _ => self.claim(&path[..path.len().saturating_sub(1)]),
        }
        self.postponed.push(pending);
    }

    fn claim(&mut self, path: &'e [YamlStep]) {
        self.claimed.insert(path);
        for depth in 0..=path.len() {
            self.claimed_prefixes.insert(&path[..depth]);
        }
    }

    fn is_inside_claim(&self, path: &[YamlStep]) -> bool {
        (0..=path.len()).any(|depth| self.claimed.contains(&path[..depth]))
    }
}

/// What an edit does to the text in one pass.
struct Plan {
    splices: Vec<Splice>,
    /// How many steps of the edit's path lead to what the splices change. 0 is the whole document.
    depth: usize,
    /// Whether the splices finish the edit.
    is_complete: bool,
}

impl Plan {
    fn complete(splices: Vec<Splice>, depth: usize) -> Self {
        Self {
            splices,
            depth,
            is_complete: true,
        }
    }
}

/// An edit that is not finished yet.
struct PendingEdit<'e> {
    edit: &'e YamlEdit,
    /// A move takes two passes: it first creates its destination, and then fills it.
    has_destination: bool,
}

impl<'e> PendingEdit<'e> {
    fn new(edit: &'e YamlEdit) -> Self {
        Self {
            edit,
            has_destination: false,
        }
    }

    /// Works out the edit's splices for the present text. Returns `None` if it cannot be made.
    fn plan(&self, splicer: &Splicer) -> Option<Plan> {
        let layout = splicer.layout;
        let YamlEdit { path, change } = self.edit;
        let Reached { node, depth } = layout.walk(path);

        match change {
            YamlChange::Remove | YamlChange::MoveTo(_) if depth < path.len() => {
                Some(Plan::complete(Vec::new(), path.len()))
            }
            YamlChange::Set(text) => Some(plan_set(splicer, path, Value::parse(text)?)),
            YamlChange::Append(text) => {
                Some(plan_add(splicer, path, Value::parse(text)?, Side::End))
            }
            YamlChange::Prepend(text) => {
                Some(plan_add(splicer, path, Value::parse(text)?, Side::Start))
            }
            YamlChange::Remove => {
                let parent_depth = depth.checked_sub(1)?;
                Some(Plan::complete(vec![splicer.remove(node)?], parent_depth))
            }
            YamlChange::Unwrap => {
                // An earlier edit may have unwrapped it already, through an alias.
                let node = layout.tree.resolve(node);
                if layout.tree.nodes[node].kind != NodeKind::Sequence {
                    return Some(Plan::complete(Vec::new(), depth));
                }
                Some(Plan::complete(vec![splicer.unwrap_sequence(node)?], depth))
            }
            YamlChange::MoveTo(destination) => self.plan_move(splicer, node, destination),
        }
    }

    /// Plans the next step of moving the value `source`. A move claims the whole document.
    fn plan_move(
        &self,
        splicer: &Splicer,
        source: usize,
        destination: &[YamlStep],
    ) -> Option<Plan> {
        let (_, old_parent) = self.edit.path.split_last()?;
        let (new_step, new_parent) = destination.split_last()?;
        let reached = splicer.layout.walk(destination);

        if self.has_destination {
            return Some(Plan::complete(splicer.transfer(source, reached.node)?, 0));
        }

        let is_destination_free = reached.depth < destination.len();
        if old_parent == new_parent && is_destination_free {
            return Some(Plan::complete(vec![splicer.rename(source, new_step)?], 0));
        }

        Some(Plan {
            splices: plan_set(splicer, destination, Value::NULL).splices,
            depth: 0,
            is_complete: false,
        })
    }
}

/// Plans to put `value` at `path`, along with the collections that are missing on the way.
fn plan_set(splicer: &Splicer, path: &[YamlStep], value: Value) -> Plan {
    let Reached { node, depth } = walk_to_own_entry(splicer.layout, path);
    let value = value.nest_under(&path[depth..]);

    if depth == path.len() || splicer.layout.tree.children[node].is_empty() {
        Plan::complete(vec![splicer.replace(node, &value)], depth)
    } else {
        Plan::complete(vec![splicer.extend(node, &value, Side::End)], depth + 1)
    }
}

/// Follows `path`, but takes its last key for missing if only `<<` brings that key in.
///
/// Such a key is overruled with a new entry, and is not changed where it is written.
fn walk_to_own_entry(layout: &Layout, path: &[YamlStep]) -> Reached {
    let reached = layout.walk(path);
    if path.is_empty() || reached.depth < path.len() {
        return reached;
    }

    let parent_depth = path.len() - 1;
    let parent = layout.tree.resolve(layout.walk(&path[..parent_depth]).node);
    if layout.tree.nodes[reached.node].parent == Some(parent) {
        return reached;
    }
    Reached {
        node: parent,
        depth: parent_depth,
    }
}

/// Plans to add `item` to the sequence at `path`, or to create the sequence if there is none.
fn plan_add(splicer: &Splicer, path: &[YamlStep], item: Value, side: Side) -> Plan {
    let layout = splicer.layout;
    let Reached { node, depth } = layout.walk(path);
    let node = layout.tree.resolve(node);
    let items = Value::block_sequence(vec![item]);

    if depth == path.len() && layout.tree.nodes[node].kind == NodeKind::Sequence {
        Plan::complete(vec![splicer.extend(node, &items, side)], depth)
    } else {
        plan_set(splicer, path, items)
    }
}
