//! Applies a list of YAML edits with as few parses of the text as it safely can.
//!
//! Each edit must see the result of the previous ones, but reparsing after every edit would be
//! slow. Instead, a *pass* parses once and applies all independent edits. Each edit *claims* the
//! path that it changes, and a later edit whose path overlaps a claim is postponed to the next
//! pass. For example, `set a.x`, `set b.y` and `remove a` take two passes, because the removal
//! overlaps `a.x`.

use std::collections::HashSet;

use super::layout::{Layout, WalkResult};
use super::splice::{Side, Splice, Splicer, apply_splices};
use super::value::Value;
use super::{NodeKind, YamlChange, YamlEdit, YamlStep};

/// Applies the edits to `text`. Returns `None` if one cannot be made, or breaks the syntax.
pub(super) fn apply_edits(mut text: String, edits: &[YamlEdit]) -> Option<String> {
    let mut pending_edits: Vec<PendingEdit> = edits.iter().map(PendingEdit::new).collect();
    // All passes indent as the original text does.
    let mut style = None;

    while !pending_edits.is_empty() {
        let layout = Layout::new(&text).ok()?;
        let splicer = Splicer {
            layout: &layout,
            style: *style.get_or_insert_with(|| layout.detect_style()),
        };

        let mut pass = Pass::default();
        for pending in pending_edits {
            pass.add(pending, &splicer)?;
        }

        pending_edits = pass.postponed;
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
    claimed_paths: HashSet<&'e [YamlStep]>,
    /// Every prefix of the claimed paths, including the paths themselves.
    claimed_prefixes: HashSet<&'e [YamlStep]>,
}

impl<'e> Pass<'e> {
    /// Plans an edit, or postpones it if an earlier one changes a path above or below its own.
    ///
    /// Returns `None` if the edit cannot be made at all.
    fn add(&mut self, mut pending: PendingEdit<'e>, splicer: &Splicer) -> Option<()> {
        let edit = pending.edit;
        if self.is_at_or_below_claimed_path(&edit.path) {
            self.postpone(pending);
            return Some(());
        }

        let plan = pending.plan(splicer)?;
        // The edit may change more than its own path: removing `a.b` changes `a`. Wait if an
        // earlier edit claimed that path or one below it.
        let changed_path = &edit.path[..plan.depth];
        if self.claimed_prefixes.contains(changed_path) {
            self.postpone(pending);
            return Some(());
        }

        // Skip duplicate splices, which occur when two paths reach the same node through an alias.
        for splice in plan.splices {
            if !self.splices.contains(&splice) {
                self.splices.push(splice);
            }
        }
        // Only a move is ever incomplete: it has just created its destination.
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
            // The empty path stands for the whole document.
            YamlChange::MoveTo(_) => self.claim(&[]),
            // Claim the parent, since adding or removing an entry changes its collection.
            _ => self.claim(&path[..path.len().saturating_sub(1)]),
        }
        self.postponed.push(pending);
    }

    fn claim(&mut self, path: &'e [YamlStep]) {
        self.claimed_paths.insert(path);
        for depth in 0..=path.len() {
            self.claimed_prefixes.insert(&path[..depth]);
        }
    }

    /// Returns whether `path` or one of its prefixes is claimed.
    fn is_at_or_below_claimed_path(&self, path: &[YamlStep]) -> bool {
        (0..=path.len()).any(|depth| self.claimed_paths.contains(&path[..depth]))
    }
}

/// The text replacements (splices) that one edit contributes to a pass.
struct EditPlan {
    splices: Vec<Splice>,
    /// The length of the path prefix that the splices change. 0 means the whole document.
    depth: usize,
    /// Whether the splices finish the edit.
    is_complete: bool,
}

impl EditPlan {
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
    /// Whether a move has created its destination. The value is transferred in a later pass.
    has_destination: bool,
}

impl<'e> PendingEdit<'e> {
    fn new(edit: &'e YamlEdit) -> Self {
        Self {
            edit,
            has_destination: false,
        }
    }

    /// Computes the edit's splices for the current text. Returns `None` if it cannot be made.
    fn plan(&self, splicer: &Splicer) -> Option<EditPlan> {
        let layout = splicer.layout;
        let YamlEdit { path, change } = self.edit;
        let WalkResult { node, depth } = layout.walk(path);

        match change {
            // The path does not exist, so there is nothing to remove or move.
            YamlChange::Remove | YamlChange::MoveTo(_) if depth < path.len() => {
                Some(EditPlan::complete(Vec::new(), path.len()))
            }
            YamlChange::Set(text) => Some(plan_set(splicer, path, Value::parse(text)?)),
            YamlChange::Append(text) => {
                Some(plan_add(splicer, path, Value::parse(text)?, Side::End))
            }
            YamlChange::Prepend(text) => {
                Some(plan_add(splicer, path, Value::parse(text)?, Side::Start))
            }
            YamlChange::Remove => {
                // A removal changes the parent, as later items shift. The top node has none.
                let parent_depth = depth.checked_sub(1)?;
                Some(EditPlan::complete(
                    vec![splicer.remove(node)?],
                    parent_depth,
                ))
            }
            YamlChange::Unwrap => {
                // An earlier edit may have unwrapped it already, through an alias.
                let node = layout.tree.resolve(node);
                if layout.tree.nodes[node].kind != NodeKind::Sequence {
                    return Some(EditPlan::complete(Vec::new(), depth));
                }
                Some(EditPlan::complete(
                    vec![splicer.unwrap_sequence(node)?],
                    depth,
                ))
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
    ) -> Option<EditPlan> {
        let (_, old_parent) = self.edit.path.split_last()?;
        let (new_step, new_parent) = destination.split_last()?;
        let reached = splicer.layout.walk(destination);

        // Second pass: replace the placeholder with the value, and remove the old entry.
        if self.has_destination {
            return Some(EditPlan::complete(
                splicer.transfer(source, reached.node)?,
                0,
            ));
        }

        // A move to an unused key of the same mapping, as from `a.b` to `a.c`, is a rename.
        let is_destination_free = reached.depth < destination.len();
        if old_parent == new_parent && is_destination_free {
            return Some(EditPlan::complete(
                vec![splicer.rename(source, new_step)?],
                0,
            ));
        }

        // First pass: put a null at the destination as a placeholder.
        Some(EditPlan {
            splices: plan_set(splicer, destination, Value::NULL).splices,
            depth: 0,
            is_complete: false,
        })
    }
}

/// Plans to put `value` at `path`, along with the collections that are missing on the way.
fn plan_set(splicer: &Splicer, path: &[YamlStep], value: Value) -> EditPlan {
    let WalkResult { node, depth } = walk_to_own_entry(splicer.layout, path);
    // If only `a` of `a.b.c` exists, the value to add to it is `{b: {c: value}}`.
    let value = value.nest_under(&path[depth..]);

    // Replace an existing value, or a childless parent such as null or `{}`. Otherwise add an entry
    // to the parent, which changes only the path one step below it.
    if depth == path.len() || splicer.layout.tree.children[node].is_empty() {
        EditPlan::complete(vec![splicer.replace(node, &value)], depth)
    } else {
        EditPlan::complete(vec![splicer.extend(node, &value, Side::End)], depth + 1)
    }
}

/// Follows `path`, treating the last key as missing if it is only inherited through `<<`.
///
/// An inherited key is overridden with a new entry, leaving the merged mapping unchanged.
fn walk_to_own_entry(layout: &Layout, path: &[YamlStep]) -> WalkResult {
    let reached = layout.walk(path);
    if path.is_empty() || reached.depth < path.len() {
        return reached;
    }

    let parent_depth = path.len() - 1;
    let parent = layout.tree.resolve(layout.walk(&path[..parent_depth]).node);
    // An inherited value's parent is the merged mapping, not the one that the path names.
    if layout.tree.nodes[reached.node].parent == Some(parent) {
        return reached;
    }
    WalkResult {
        node: parent,
        depth: parent_depth,
    }
}

/// Plans to add `item` to the sequence at `path`, or to create the sequence if there is none.
fn plan_add(splicer: &Splicer, path: &[YamlStep], item: Value, side: Side) -> EditPlan {
    let layout = splicer.layout;
    let WalkResult { node, depth } = layout.walk(path);
    let node = layout.tree.resolve(node);
    let items = Value::block_sequence(vec![item]);

    if depth == path.len() && layout.tree.nodes[node].kind == NodeKind::Sequence {
        EditPlan::complete(vec![splicer.extend(node, &items, side)], depth)
    } else {
        plan_set(splicer, path, items)
    }
}
