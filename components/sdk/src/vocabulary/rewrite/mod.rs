//! The operations, each as changes to one block's draft.

mod decode;
mod extract;
mod ignored;
mod moves;
mod repeats;
mod reshape;
mod retype;

use super::draft::Draft;
use super::entry::{Comparison, Condition, Entry, Items, Operation, Severity, names};
use super::hcl::{Item, Range};
use super::module::{Module, address_of};
use super::overrides::is_override;
use super::values::{Null, Truth};
use crate::{Block, Edit, Finding, Location};

pub enum Refusal {
    /// Why the code does not fit the entry. The entry has the next step.
    Misfit(String),
    Blocked(String),
}

type Done = Result<(), Refusal>;

impl From<String> for Refusal {
    fn from(why: String) -> Self {
        Self::Misfit(why)
    }
}

/// One entry's try at one block.
pub struct Rewrite<'a> {
    module: &'a Module<'a>,
    block: &'a Block,
    /// The block's entries.
    entries: &'a [Entry],
    pub draft: Draft,
    /// The first place that the entry applies to, if there is one.
    pub found: Option<Location>,
    /// What only the host can do, and edits outside the block.
    pub intents: Vec<Edit>,
    /// The data sources that its new text reads.
    pub declarations: Vec<Edit>,
    /// What keeps the bump back until this patch is applied.
    pub hold: Option<Finding>,
    /// Why a person must judge this patch, whatever the entry's safety.
    pub doubt: Option<String>,
    /// The code does not show whether the entry concerns this block.
    pub is_uncertain: bool,
}

impl<'a> Rewrite<'a> {
    pub fn new(
        module: &'a Module<'a>,
        block: &'a Block,
        entries: &'a [Entry],
        draft: Draft,
    ) -> Self {
        Self {
            module,
            block,
            entries,
            draft,
            found: None,
            intents: Vec::new(),
            declarations: Vec::new(),
            hold: None,
            doubt: None,
            is_uncertain: false,
        }
    }

    pub fn apply(&mut self, entry: &Entry) -> Done {
        match &entry.operation {
            // What concerns the whole resource is reported at its own block.
            _ if is_override(&self.block.path)
                && (entry.path.is_empty()
                    || matches!(entry.operation, Operation::Ensure { .. })) =>
            {
                Ok(())
            }
            Operation::Move {
                to,
                transform,
                also_drop,
            } => self.moves(entry, to, transform, also_drop),
            Operation::Drop => self.drop(entry),
            Operation::Ensure { value } => self.ensure(entry, value.as_deref()),
            Operation::Decode => self.decode(entry),
            Operation::Reshape { to, shape, key } => self.reshape(entry, to, shape, key.as_deref()),
            Operation::Reference { .. } => Ok(()),
            Operation::Retype {
                to,
                id,
                moved,
                import,
            } => self.retype(entry, to, id.as_deref(), *moved, import),
            Operation::Extract {
                to,
                link,
                id,
                unwrap,
                import,
            } => self.extract(entry, to, link, id, *unwrap, import),
            Operation::Flag => match self.sites(entry, |_| true)?.is_empty() {
                true => Ok(()),
                false => Err(Refusal::Misfit(String::new())),
            },
        }?;
        self.ignore_changes(entry)
    }

    /// The changes that are part of an entry. One that does not fit refuses the whole.
    fn apply_inner(&mut self, entry: &Entry) -> Done {
        entry
            .inner
            .iter()
            .try_for_each(|inner| match self.apply(inner) {
                Err(Refusal::Misfit(why)) => {
                    let verb = if matches!(inner.operation, Operation::Ensure { .. }) {
                        "lacks"
                    } else {
                        "has"
                    };
                    let parts = [&format!("It {verb} `{}`.", inner.path), &why, &inner.reason];
                    Err(parts
                        .map(String::as_str)
                        .into_iter()
                        .filter(|it| !it.is_empty())
                        .collect::<Vec<_>>()
                        .join(" ")
                        .into())
                }
                other => other,
            })
    }

    fn find(&mut self, range: &Range) {
        self.found.get_or_insert_with(|| self.draft.location(range));
    }

    fn text(&self, range: &Range) -> String {
        self.draft.text()[range.clone()].to_owned()
    }

    /// Where the bodies start that hold the entry's path and meet its conditions. The last comes first, so that
    /// editing one leaves the offsets of the rest as they are.
    fn sites(
        &mut self,
        entry: &Entry,
        wanted: impl Fn(&Item) -> bool,
    ) -> Result<Vec<usize>, Refusal> {
        let (tree, (parent, name)) = (self.draft.tree(), entry.parent_and_name());
        let mut starts = Vec::new();
        for body in tree.bodies(&names(parent)) {
            let items = if name.is_empty() {
                vec![body]
            } else {
                body.named(name)
            };
            let Some(item) = items.into_iter().find(|item| wanted(item)) else {
                continue;
            };
            if self.applies(entry, body, item)? {
                starts.insert(0, body.span.start);
            }
        }
        Ok(starts)
    }

    /// If it does, `item` is a place where it was found.
    fn applies(&mut self, entry: &Entry, body: &Item, item: &Item) -> Result<bool, Refusal> {
        let text = self.draft.text();
        let (when, is_flag) = (
            self.holds(entry, &entry.when, body),
            matches!(entry.operation, Operation::Flag),
        );
        if when == Truth::No || (when == Truth::Unknown && is_flag) {
            return Ok(false);
        }
        if !entry.beside.is_empty() && !self.module.is_beside(&entry.beside) {
            return Ok(false);
        }
        self.is_uncertain |= when == Truth::Unknown && entry.requires.is_empty();
        match item.span.start {
            0 => drop(
                self.found
                    .get_or_insert_with(|| self.block.at(self.block.header)),
            ),
            _ => self.find(&item.name_span),
        }
        let conditions = entry
            .when
            .iter()
            .filter(|_| !is_flag)
            .chain(&entry.requires);
        for condition in conditions {
            let truth = self.holds(entry, std::slice::from_ref(condition), body);
            let shown = condition.values.iter().map(|value| {
                if value.is_empty() {
                    "\"\""
                } else {
                    value.as_str()
                }
            });
            let values = shown.collect::<Vec<_>>().join("` or `");
            let rule = match (condition.negated, values.as_str()) {
                _ if condition.items == Some(Items::AtLeastOne) => "has an item".to_owned(),
                _ if condition.items == Some(Items::NoneBlank) => {
                    "holds no empty string".to_owned()
                }
                (true, _) if condition.comparison == Comparison::Blank => "is not blank".to_owned(),
                (false, _) if condition.comparison == Comparison::Blank => "is blank".to_owned(),
                (true, _) if condition.comparison == Comparison::StartsWith => {
                    format!("does not start with `{values}`")
                }
                (false, _) if condition.comparison == Comparison::StartsWith => {
                    format!("starts with `{values}`")
                }
                (true, "null") => "is set".to_owned(),
                (false, "null") => "is not set".to_owned(),
                (true, _) => format!("is not `{values}`"),
                (false, _) => format!("is `{values}`"),
            };
            if truth != Truth::Yes {
                let unknown = if truth == Truth::Unknown {
                    ", which the code does not show"
                } else {
                    ""
                };
                return Err(format!(
                    "The patch holds only where `{}` {rule}{unknown}.",
                    condition.path
                )
                .into());
            }
        }
        if self.module.holds(&entry.safe_when, &text, body) != Truth::Yes {
            let step = entry.step.as_deref().unwrap_or("Read its plan.");
            self.doubt = Some(format!("`{}`: {step}", address_of(self.block)));
        }
        Ok(true)
    }

    /// A list that `ignore_changes` names may have items that the code does not show.
    fn holds(&self, entry: &Entry, conditions: &[Condition], body: &Item) -> Truth {
        let truth = |condition: &Condition| {
            let written =
                self.module
                    .holds(std::slice::from_ref(condition), &self.draft.text(), body);
            let is_ignored =
                || self.is_ignored(&format!("{}.{}", entry.parent_and_name().0, condition.path));
            let seems_empty = condition.items == Some(Items::AtLeastOne) && written == Truth::No;
            if seems_empty && is_ignored() {
                Truth::Unknown
            } else {
                written
            }
        };
        conditions.iter().map(truth).min().unwrap_or(Truth::Yes)
    }

    fn drop(&mut self, entry: &Entry) -> Done {
        let name = entry.parent_and_name().1;
        if !entry.when.is_empty() && entry.when.iter().all(|it| names(&it.path)[0] == name) {
            self.drop_each(entry);
            return Ok(());
        }
        for start in self.sites(entry, |_| true)? {
            self.remove_all(start, &[entry.parent_and_name().1]);
        }
        Ok(())
    }

    /// Takes out each argument or block that surely meets conditions on itself, and leaves the rest to later entries.
    fn drop_each(&mut self, entry: &Entry) {
        let (text, tree) = (self.draft.text(), self.draft.tree());
        let inside = |it: &Condition| Condition {
            path: names(&it.path)[1..].join("."),
            ..it.clone()
        };
        let conditions: Vec<Condition> = entry.when.iter().map(inside).collect();
        let mut items = tree.at(&names(&entry.path));
        items.retain(|item| self.module.holds(&conditions, &text, item.content()) == Truth::Yes);
        if let Some(first) = items.first() {
            self.find(&first.name_span);
        }
        items
            .iter()
            .rev()
            .for_each(|item| self.draft.remove(item.span.clone()));
    }

    /// Takes out what lies at a path below the body that starts at `start`.
    fn remove_all(&mut self, start: usize, path: &[&str]) {
        while let Some(span) = self
            .draft
            .tree()
            .starting_at(start)
            .at(path)
            .last()
            .map(|item| item.span.clone())
        {
            self.draft.remove(span);
        }
    }

    fn ensure(&mut self, entry: &Entry, value: Option<&str>) -> Done {
        let (tree, (parent, name)) = (self.draft.tree(), entry.parent_and_name());
        if self.module.is_overridden(self.block, names(&entry.path)[0]) {
            return Ok(());
        }
        // A new default leaves an ignored value alone. A pin that can always be written still serves new objects.
        let is_plain_pin = value.is_some() && entry.when.is_empty() && !self.module.is_installed();
        if entry.changed.is_some() && !is_plain_pin && self.is_ignored(&entry.path) {
            return Ok(());
        }
        for body in tree.bodies(&names(parent)).into_iter().rev() {
            let written = body.named(name).into_iter().next();
            let old = written
                .filter(|item| !item.is_block)
                .map(|item| self.text(&item.inside));
            // A null stands for the default too. Where the new default destroys, any value that may be null counts.
            let risk = if entry.severity == Some(Severity::Error) {
                Null::Unknown
            } else {
                Null::Likely
            };
            let is_pin = entry.changed.is_some() && value.is_some();
            let may_be_null =
                |old: &str| old == "null" || (is_pin && self.module.nullness(old) >= risk);
            if (written.is_some() && !old.as_deref().is_some_and(may_be_null))
                || !self.applies(entry, body, written.unwrap_or(body))?
            {
                continue;
            }
            self.is_uncertain |= old
                .as_deref()
                .is_some_and(|old| self.module.nullness(old) == Null::Unknown);
            let value = self.with_data_sources(value.ok_or_else(String::new)?);
            match (value.as_str(), written.zip(old)) {
                (value, Some((item, old))) if old == "null" => {
                    self.draft.splice(item.inside.clone(), value)
                }
                (value, Some((item, old))) => self
                    .draft
                    .replace(item.inside.clone(), &format!("coalesce({old}, {value})")),
                (block, None) if block.starts_with("{\n") => {
                    self.draft
                        .insert(body.span.start, &format!("{name} {block}"), true)
                }
                (value, None) => {
                    self.draft
                        .insert(body.span.start, &format!("{name} = {value}"), false)
                }
            }
        }
        Ok(())
    }
}
