//! `move`: renames an argument or a block, or takes a value to another block.

use super::reshape::Repetition;
use super::{Done, Refusal, Rewrite};
use crate::vocabulary::entry::{Entry, Transform, names, shared_depth, split_last};
use crate::vocabulary::hcl::{self, Item};
use crate::vocabulary::overrides::is_override;

impl Rewrite<'_> {
    pub(super) fn moves(
        &mut self,
        entry: &Entry,
        to: &[String],
        transform: &Transform,
        also_drop: &[String],
    ) -> Done {
        let (name, in_place) = (entry.parent_and_name().1, to == [entry.path.clone()]);
        if self.sites_to_move(entry, transform, in_place)?.is_empty() {
            return Ok(());
        }
        if is_override(&self.block.path)
            && to
                .iter()
                .any(|to| split_last(to).0 != entry.parent_and_name().0)
        {
            return Err(
                "An override file replaces whole blocks, so the value cannot move there."
                    .to_owned()
                    .into(),
            );
        }
        self.apply_inner(entry)?;
        let path = names(&entry.path);
        let to: Vec<Vec<&str>> = to.iter().map(|path| names(path)).collect();
        let depth = to
            .iter()
            .map(|to| shared_depth(&path, to))
            .min()
            .unwrap_or(0);
        let (sites, tree) = (
            self.sites_to_move(entry, transform, in_place)?,
            self.draft.tree(),
        );
        for scope in tree.bodies(&path[..depth]).into_iter().rev() {
            if !sites.iter().any(|site| scope.span.contains(site)) {
                continue;
            }
            let start = scope.span.start;
            self.check_parent(scope, name, transform, also_drop);
            let to: Vec<&[&str]> = to.iter().map(|to| &to[depth..]).collect();
            match (&path[depth..], &to[..]) {
                ([old], [[new]]) if scope.named(old).iter().any(|item| item.is_block) => {
                    self.rename_blocks(start, old, new)
                }
                (from, _) => self.move_value(start, from, &to, transform)?,
            }
            for other in also_drop {
                self.remove_all(start, &names(other)[depth..]);
            }
            self.remove_emptied(start, &path[depth..path.len() - 1]);
        }
        Ok(())
    }

    /// A value that stays in its place counts only while it is written the old way.
    fn sites_to_move(
        &mut self,
        entry: &Entry,
        transform: &Transform,
        in_place: bool,
    ) -> Result<Vec<usize>, Refusal> {
        let (module, text) = (self.module, self.draft.text());
        self.sites(entry, |item| {
            !in_place
                || (!item.is_block && module.is_old(entry, transform, &text[item.inside.clone()]))
        })
    }

    /// A parent's id also stands for the arguments that are dropped, so they must be those of that parent.
    fn check_parent(
        &mut self,
        scope: &Item,
        name: &str,
        transform: &Transform,
        also_drop: &[String],
    ) {
        let value_of = |name: &str| scope.argument(name).map(|item| self.text(&item.inside));
        let Some((sibling, value)) = transform.sibling.as_ref().zip(value_of(name)) else {
            return;
        };
        let Some((owner, _)) = sibling.owner(&value) else {
            return;
        };
        let parent = self
            .module
            .blocks
            .iter()
            .find(|it| owner.split('[').next() == Some(&it.address()));
        let differs = |other: &&String| {
            let theirs = parent.and_then(|it| it.attribute(other));
            value_of(other).zip(theirs).is_some_and(|(ours, theirs)| {
                ours != theirs.source && ours != format!("{owner}.{other}")
            })
        };
        if let Some(other) = also_drop.iter().find(differs) {
            let address = self.block.address();
            self.doubt = Some(format!(
                "Check that `{address}` has the same `{other}` as `{owner}`. If not, the patch replaces it."
            ));
        }
    }

    /// A `dynamic` block keeps its iterator's name.
    fn rename_blocks(&mut self, scope: usize, old: &str, new: &str) {
        let tree = self.draft.tree();
        for block in tree.starting_at(scope).named(old).into_iter().rev() {
            let is_used = !hcl::variables(&self.text(&block.content().inside), old).is_empty();
            if block.is_dynamic && block.argument("iterator").is_none() && is_used {
                self.draft
                    .insert(block.span.start, &format!("iterator = {old}"), false);
            }
            self.draft.splice(block.name_span.clone(), new);
        }
    }

    fn move_value(
        &mut self,
        scope: usize,
        from: &[&str],
        to: &[&[&str]],
        transform: &Transform,
    ) -> Done {
        let tree = self.draft.tree();
        let body = tree.starting_at(scope);
        let (item, old, new) = self.value_at(body, from, transform)?;
        // Without `--to`, the change that raises the constraint may have given the value its new type too.
        if transform.only_text
            && self.module.provider.target.is_none()
            && self.module.is_text(&old).is_none()
        {
            self.doubt = Some(format!("Take the patch only if `{old}` is still a string."));
        }
        let mut comment = String::new();
        let value_for = |path: &[&str]| {
            if transform.verbatim.iter().any(|it| path == [it]) {
                &old
            } else {
                &new
            }
        };
        let mut open = Vec::new();
        for path in to {
            match body
                .at(path)
                .first()
                .map(|taken| self.text(&taken.inside))
                .filter(|_| *path != from)
            {
                None => open.push(*path),
                Some(taken) if taken == new || old == "null" || to.len() > 1 => {}
                Some(_) => return Err(format!("`{}` is set as well.", path.join(".")).into()),
            }
        }
        match (from, open.first()) {
            ([name], Some([first])) => {
                if *value_for(&[first]) != old {
                    self.draft.replace(item.inside.clone(), &new);
                }
                if first != name {
                    self.draft.splice(item.name_span.clone(), first);
                }
                open.remove(0);
            }
            (_, Some(_)) => {
                let extent = self.extent(item, false);
                comment = self.text(&(item.span.end..extent.end));
                self.draft.cut(extent);
            }
            (_, None) => self.draft.remove(item.span.clone()),
        }
        open.into_iter().try_for_each(|path| {
            self.put(
                scope,
                path,
                &(value_for(path).clone() + &std::mem::take(&mut comment)),
            )
        })
    }

    /// The argument at a path, its value, and the new value as the outer body would write it.
    fn value_at<'t>(
        &self,
        body: &'t Item,
        path: &[&str],
        transform: &Transform,
    ) -> Result<(&'t Item, String, String), Refusal> {
        match (path, &body.named(path[0])[..]) {
            ([_], [argument]) if !argument.is_block => {
                let old = self.text(&argument.inside);
                let new = self.module.transformed(transform, &old)?;
                Ok((argument, old, new))
            }
            ([_, rest @ ..], [block]) if block.is_block && !rest.is_empty() => {
                let (argument, old, new) = self.value_at(block.content(), rest, transform)?;
                match Repetition::of(block, &self.draft.text()) {
                    Some(repetition) => {
                        Ok((argument, old, format!("one([{}])", repetition.over(&new)?)))
                    }
                    None => Ok((argument, old, new)),
                }
            }
            _ => Err(format!("`{}` is not one value.", path.join(".")).into()),
        }
    }

    /// Sets an argument below a body, and makes the blocks on the way.
    fn put(&mut self, scope: usize, path: &[&str], value: &str) -> Done {
        let tree = self.draft.tree();
        let Some((name, above)) = path.split_last() else {
            return Ok(());
        };
        match above
            .first()
            .map(|first| tree.starting_at(scope).named(first))
            .as_deref()
        {
            Some([block]) if block.is_block && !block.is_dynamic => {
                self.put(block.span.start, &path[1..], value)
            }
            Some([]) | None => {
                let text = above
                    .iter()
                    .rev()
                    .fold(format!("{name} = {value}"), |inner, block| {
                        format!("{block} {{\n{inner}\n}}")
                    });
                self.draft.insert(scope, &text, !above.is_empty());
                Ok(())
            }
            Some(_) => Err(format!(
                "`{}` is not one plain block.",
                split_last(&path.join(".")).0
            )
            .into()),
        }
    }

    /// Takes out the blocks on a path that have nothing left in them, from the inside out.
    fn remove_emptied(&mut self, scope: usize, path: &[&str]) {
        for length in (1..=path.len()).rev() {
            let tree = self.draft.tree();
            for block in tree
                .starting_at(scope)
                .at(&path[..length])
                .into_iter()
                .rev()
            {
                if block.is_block && block.content().items.is_empty() {
                    self.draft.remove(block.span.clone());
                }
            }
        }
    }
}
