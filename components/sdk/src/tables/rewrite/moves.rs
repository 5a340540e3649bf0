//! `move`: renames an argument or a block, or takes a value to another block.

use super::{BodyPath, Done, NoPatch, Rewrite, misfit, path_below, sites};
use crate::tables::context::{address_of, is_override};
use crate::tables::entry::{Entry, Move, Shape, names, shared_depth, split_last};
use crate::tables::values::properties::is_text;
use crate::tables::values::transform::{self, attribute_read};
use crate::{HclBody, HclChange, HclMember, ParsedExpr};

/// One move within one body, which holds both the old path and the new ones.
struct MoveInBody<'m> {
    entry: &'m Entry,
    moved: &'m Move,
    body: &'m BodyPath,
    /// The names that lead to the body.
    above: &'m [&'m str],
    /// These go on from the body.
    from: &'m [&'m str],
    targets: Vec<&'m [&'m str]>,
}

pub fn apply(rewrite: &mut Rewrite, entry: &Entry, moved: &Move) -> Done {
    if find_sites(rewrite, entry, moved)?.is_empty() {
        return Ok(());
    }
    let changes_block = moved.to.iter().any(|to| split_last(to).0 != entry.parent());
    if changes_block && is_override(rewrite.block) {
        return misfit("An override file replaces whole blocks, so the value cannot move there.");
    }
    rewrite.apply_inner(entry)?;

    let path = names(&entry.path);
    let targets: Vec<Vec<&str>> = moved.to.iter().map(|to| names(to)).collect();
    let depth = targets
        .iter()
        .map(|to| shared_depth(&path, to))
        .min()
        .unwrap_or(0);
    let sites = find_sites(rewrite, entry, moved)?;

    let parsed = rewrite.parsed();
    for body in parsed.body.bodies_at(&path[..depth]).into_iter().rev() {
        if !sites.iter().any(|site| site.starts_with(&body.path)) {
            continue;
        }
        check_same_parent(rewrite, body, entry, moved);
        let in_body = MoveInBody {
            entry,
            moved,
            body: &body.path,
            above: &path[..depth],
            from: &path[depth..],
            targets: targets.iter().map(|to| &to[depth..]).collect(),
        };
        in_body.apply(rewrite, body)?;
    }
    Ok(())
}

impl MoveInBody<'_> {
    fn apply(&self, rewrite: &mut Rewrite, body: &HclBody) -> Done {
        match (
            &body.members_at(self.from)[..],
            self.from,
            &self.targets[..],
        ) {
            ([first, ..], [_], [[new]]) if first.is_block() => {
                rewrite.edit(self.body, self.from, HclChange::Rename(new.to_string()))?;
            }
            ([argument], ..) if !argument.is_block() => self.move_value(rewrite, body, argument)?,
            _ => return misfit(format!("`{}` is not one value.", self.from.join("."))),
        }

        for other in &self.moved.also_drop {
            rewrite.remove_all(self.body, &names(other)[self.above.len()..])?;
        }
        self.remove_emptied(rewrite)
    }

    fn move_value(&self, rewrite: &mut Rewrite, body: &HclBody, argument: &HclMember) -> Done {
        let old = ParsedExpr::or_unknown(&argument.source);
        let new = self.new_value(rewrite, &old)?;
        let value_for = |target| {
            if self.is_verbatim(target) {
                &old.source
            } else {
                &new
            }
        };

        let open = self.open_targets(body, &old, &new)?;
        let Some((&first, others)) = open.split_first() else {
            return rewrite.remove_all(self.body, self.from);
        };
        self.check_no_new_block(rewrite, body, first);

        if *value_for(first) != old.source {
            rewrite.edit(
                self.body,
                self.from,
                HclChange::Set(value_for(first).clone()),
            )?;
        }
        self.move_to(rewrite, first)?;

        // A value that has left a `dynamic` block is written otherwise, so it is read back.
        let moved = self.source_at(rewrite, first);
        for &target in others {
            let value = match value_for(target) {
                same if same == value_for(first) => &moved,
                other if moved == *value_for(first) => other,
                _ => return misfit(format!("`{}` is not one value.", self.from.join("."))),
            };
            self.prepare_holder(rewrite, target)?;
            rewrite.edit(self.body, target, HclChange::Set(value.clone()))?;
        }
        Ok(())
    }

    fn new_value(&self, rewrite: &mut Rewrite, old: &ParsedExpr) -> Done<String> {
        let context = rewrite.context;
        let transform = &self.moved.transform;
        let new = transform::apply(context, transform, old, &rewrite.parsed().body);

        // Without `--to`, the change that raises the constraint may have given the value its new
        // type too.
        let is_bumped_by_hand = context.provider.target.is_none();
        if transform.only_text && is_bumped_by_hand && is_text(context, old).is_none() {
            let source = &old.source;
            rewrite.concern = Some(format!(
                "Take the patch only if `{source}` is still a string."
            ));
        }
        new.map_err(NoPatch::Misfit)
    }

    /// Marks the patch unsafe if a value that may be absent gets a new holder, which never is.
    fn check_no_new_block(&self, rewrite: &mut Rewrite, body: &HclBody, target: &[&str]) {
        let (Some((_, old_holder)), Some((_, new_holder))) =
            (self.from.split_last(), target.split_last())
        else {
            return;
        };

        let may_be_absent = body.bodies_at(old_holder).iter().any(|own| !own.is_single);
        let is_new = !new_holder.is_empty() && body.members_at(new_holder).is_empty();
        if !old_holder.is_empty() && may_be_absent && is_new {
            rewrite.concern = Some(format!(
                "`{}` will have `{}` even where it has no `{}`. Check that an empty one does no harm.",
                address_of(rewrite.block),
                new_holder.join("."),
                old_holder.join(".")
            ));
        }
    }

    /// Lists the targets that are not set yet. It fails if the only one has another value.
    fn open_targets(&self, body: &HclBody, old: &ParsedExpr, new: &str) -> Done<Vec<&[&str]>> {
        let mut open = Vec::new();
        for &target in &self.targets {
            match body.members_at(target).first() {
                Some(taken) if target != self.from => {
                    if taken.source != new && !old.tree.is_null() && self.targets.len() == 1 {
                        return misfit(format!("`{}` is set as well.", target.join(".")));
                    }
                }
                _ => open.push(target),
            }
        }
        Ok(open)
    }

    fn move_to(&self, rewrite: &mut Rewrite, target: &[&str]) -> Done {
        let change = match (self.from, target) {
            (from, _) if from == target => return Ok(()),
            ([_], [new]) => HclChange::Rename(new.to_string()),
            _ => {
                self.prepare_holder(rewrite, target)?;
                HclChange::MoveTo(path_below(self.body, target))
            }
        };
        rewrite.edit(self.body, self.from, change)
    }

    /// Makes sure that a target is one place.
    ///
    /// The host makes what is missing on the way as blocks. So what an earlier entry has turned
    /// into an argument is made here.
    fn prepare_holder(&self, rewrite: &mut Rewrite, target: &[&str]) -> Done {
        for length in 1..target.len() {
            let holder = &target[..length];
            // `size` can move to `size.value`. The argument then makes way for the block.
            if holder == self.from {
                return Ok(());
            }
            let parsed = rewrite.parsed();
            let Some(body) = parsed.body.find_body(self.body) else {
                continue;
            };

            if !body.members_at(holder).is_empty() {
                if !matches!(body.bodies_at(holder)[..], [only] if only.is_single) {
                    return misfit(format!("`{}` is not one plain block.", holder.join(".")));
                }
                continue;
            }
            let empty = match self.entry.shape_of(&[self.above, holder].concat()) {
                Some(Shape::Object) => "{}",
                Some(Shape::List) => "[{}]",
                _ => continue,
            };
            rewrite.edit(self.body, holder, HclChange::Set(empty.to_owned()))?;
        }
        Ok(())
    }

    /// Takes out what held the old path and has nothing left in it, from the inside out.
    fn remove_emptied(&self, rewrite: &mut Rewrite) -> Done {
        for length in (1..self.from.len()).rev() {
            let holder = &self.from[..length];
            let parsed = rewrite.parsed();
            let Some(body) = parsed.body.find_body(self.body) else {
                continue;
            };
            if let [only] = body.bodies_at(holder)[..]
                && only.members.is_empty()
            {
                rewrite.remove_all(self.body, holder)?;
            }
        }
        Ok(())
    }

    fn source_at(&self, rewrite: &Rewrite, names: &[&str]) -> String {
        let parsed = rewrite.parsed();
        let members = parsed
            .body
            .find_body(self.body)
            .map(|body| body.members_at(names));
        match members.as_deref() {
            Some([member, ..]) => member.source.clone(),
            _ => String::new(),
        }
    }

    fn is_verbatim(&self, target: &[&str]) -> bool {
        self.moved
            .transform
            .verbatim
            .iter()
            .any(|name| target == [name])
    }
}

/// A value that stays in its place counts only while it is written the old way.
fn find_sites(rewrite: &mut Rewrite, entry: &Entry, moved: &Move) -> Done<Vec<BodyPath>> {
    if moved.to != [entry.path.as_str()] {
        return sites::find_all(rewrite, entry);
    }
    let context = rewrite.context;
    sites::find(rewrite, entry, &|member| {
        let value = ParsedExpr::or_unknown(&member.source);
        !member.is_block() && transform::is_old(context, entry, &moved.transform, &value)
    })
}

/// A parent's id also stands for the arguments that are dropped, so they must be those of that
/// parent. Marks the patch unsafe where they seem to differ.
fn check_same_parent(rewrite: &mut Rewrite, body: &HclBody, entry: &Entry, moved: &Move) {
    let (Some(sibling), Some(argument)) = (&moved.transform.sibling, body.argument(entry.name()))
    else {
        return;
    };
    let value = ParsedExpr::or_unknown(&argument.source);
    let Some(read) = attribute_read(sibling, &value) else {
        return;
    };
    let mut blocks = rewrite.context.blocks.iter();
    let Some(parent) = blocks.find(|block| block.address() == read.address) else {
        return;
    };

    for name in &moved.also_drop {
        if let (Some(ours), Some(theirs)) = (body.argument(name), parent.attribute(name))
            && ours.source != theirs.source
            && ours.source != format!("{}.{name}", read.instance)
        {
            rewrite.concern = Some(format!(
                "Check that `{}` has the same `{name}` as `{}`. If not, the patch replaces it.",
                rewrite.block.address(),
                read.instance
            ));
            return;
        }
    }
}
