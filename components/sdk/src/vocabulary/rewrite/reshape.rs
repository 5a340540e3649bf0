//! `reshape`: blocks become an object or a list of objects, or a list becomes blocks.

use super::{Done, Refusal, Rewrite};
use crate::vocabulary::entry::{Entry, Shape, split_last};
use crate::vocabulary::hcl::{self, Item, Range};
use crate::vocabulary::values::Null;

/// What a `dynamic` block repeats over.
pub struct Repetition {
    pub iterator: String,
    pub collection: String,
}

impl Repetition {
    pub fn of(block: &Item, text: &str) -> Option<Self> {
        let value = |name: &str| {
            block
                .argument(name)
                .map(|item| text[item.inside.clone()].to_owned())
        };
        let collection = value("for_each").filter(|_| block.is_dynamic)?;
        Some(Self {
            iterator: value("iterator").unwrap_or_else(|| block.name.clone()),
            collection,
        })
    }

    /// The inside of a `for` expression that gives `item` for each element.
    pub fn over(&self, item: &str) -> Result<String, Refusal> {
        let (name, key) = (&self.iterator, format!("{}_key", self.iterator));
        let (mut new, mut keyed) = (item.to_owned(), false);
        for at in hcl::variables(item, name).into_iter().rev() {
            let step = hcl::steps(&item[at.end..]).into_iter().next();
            let whole = at.start..at.end + step.as_ref().map_or(0, |step| step.span.end);
            match step.as_ref().and_then(hcl::Step::name) {
                Some("value") => new.replace_range(whole, name),
                Some("key") if !item.contains(&key) => {
                    new.replace_range(whole, &key);
                    keyed = true;
                }
                _ => {
                    return Err(format!(
                        "The iterator `{name}` is used whole, or `{key}` is taken."
                    )
                    .into());
                }
            }
        }
        let names = if keyed {
            format!("{key}, {name}")
        } else {
            name.clone()
        };
        // `terraform fmt` takes `in (` for a call.
        let space = if self.collection.starts_with('(') {
            ""
        } else {
            " "
        };
        Ok(format!("for {names} in{space}{} : {new}", self.collection))
    }
}

impl Rewrite<'_> {
    pub(super) fn reshape(
        &mut self,
        entry: &Entry,
        to: &str,
        shape: &Shape,
        key: Option<&str>,
    ) -> Done {
        let (old, new) = (entry.parent_and_name().1, split_last(to).1);
        let wants_blocks = !matches!(shape, Shape::Blocks { .. });
        for start in self.sites(entry, |item| item.is_block == wants_blocks)? {
            let tree = self.draft.tree();
            let body = tree.starting_at(start);
            let is_ours = |item: &&Item| item.name == old || (item.name == new && wants_blocks);
            let items: Vec<&Item> = body.items.iter().filter(is_ours).collect();
            if let Some(key) = key {
                self.weigh_repeats(&items, key);
            }
            match shape {
                Shape::Object => self.make_object(&items, new),
                Shape::List => self.make_list(&items, new),
                Shape::Blocks { item, position } => {
                    self.make_blocks(start, items[0], new, item, position.as_deref())
                }
            }?;
        }
        Ok(())
    }

    /// A `dynamic` block that gives nothing comes to null, as an omitted one does.
    fn make_object(&mut self, items: &[&Item], name: &str) -> Done {
        if let [block] = items
            && !block.is_dynamic
        {
            self.object(block)?;
            self.draft.splice(
                block.name_span.start..block.inside.start,
                &format!("{name} = {{"),
            );
            return Ok(());
        }
        if items.iter().any(|item| !item.is_dynamic) {
            return Err(format!("`{name}` is written more than once.").into());
        }
        match items {
            [block] => {
                let comments: String = self
                    .outer_comments(block)
                    .iter()
                    .map(|it| format!("{it}\n"))
                    .collect();
                let text = format!("{comments}{name} = one([{}])", self.element(block)?);
                self.draft.splice(
                    block.span.clone(),
                    &self.draft.laid_out(block.span.start, &text),
                );
            }
            _ => self.gather(items, &format!("{name} = one({})", self.list(items)?)),
        }
        Ok(())
    }

    fn make_list(&mut self, items: &[&Item], name: &str) -> Done {
        self.gather(items, &format!("{name} = {}", self.list(items)?));
        Ok(())
    }

    /// Puts the text in the place of the first item, and takes out the others with their comments.
    fn gather(&mut self, items: &[&Item], text: &str) {
        let extents: Vec<Range> = items
            .iter()
            .enumerate()
            .map(|(index, item)| self.extent(item, index > 0))
            .collect();
        extents[1..]
            .iter()
            .rev()
            .for_each(|extent| self.draft.cut(extent.clone()));
        self.draft.splice(
            extents[0].clone(),
            &self.draft.laid_out(extents[0].start, text),
        );
    }

    /// All items in their order, as one expression.
    fn list(&self, items: &[&Item]) -> Result<String, Refusal> {
        let mut lists: Vec<String> = Vec::new();
        let is_plain = |item: &Item| item.is_block && !item.is_dynamic;
        for run in items.chunk_by(|one, next| is_plain(one) && is_plain(next)) {
            let mut lines = String::new();
            for item in run {
                let extent = self.extent(item, item.span != items[0].span);
                let (above, beside) = (
                    self.text(&(extent.start..item.span.start)),
                    self.text(&(item.span.end..extent.end)),
                );
                let comments: String = self
                    .outer_comments(item)
                    .iter()
                    .map(|it| format!("{it}\n"))
                    .collect();
                lines += &match item.is_block {
                    true => format!(
                        "{above}{comments}{}{}{beside}\n",
                        self.element(item)?,
                        if item.is_dynamic { "" } else { "," }
                    ),
                    false if beside.is_empty() && above.is_empty() => String::new(),
                    false => format!("{above}{}\n", beside.trim_start()),
                };
            }
            lists.push(if run[0].is_block {
                format!("[\n{lines}]")
            } else {
                lines + &self.text(&run[0].inside)
            });
        }
        Ok(if lists.len() == 1 {
            lists.concat()
        } else {
            format!("concat(\n{},\n)", lists.join(",\n"))
        })
    }

    /// An object for a plain block, and the inside of a `for` for a dynamic one.
    fn element(&self, block: &Item) -> Result<String, Refusal> {
        let object = self.object(block.content())?;
        Repetition::of(block, &self.draft.text())
            .map_or(Ok(object.clone()), |repetition| repetition.over(&object))
    }

    fn object(&self, body: &Item) -> Result<String, Refusal> {
        match body.items.iter().find(|item| item.is_block) {
            Some(inner) => Err(format!("It holds the block `{}`.", inner.name).into()),
            None => Ok(format!("{{{}}}", self.text(&body.inside))),
        }
    }

    /// Those of a `dynamic` block that lie outside its content and its collection.
    fn outer_comments(&self, block: &Item) -> Vec<String> {
        if !block.is_dynamic {
            return Vec::new();
        }
        let mut kept: Vec<&Range> = block
            .argument("for_each")
            .into_iter()
            .chain([block.content()])
            .map(|it| &it.inside)
            .collect();
        kept.sort_by_key(|range| range.start);
        let (mut rest, mut from) = (String::new(), block.span.start);
        for range in kept {
            rest += &self.text(&(from..range.start));
            from = range.end;
        }
        hcl::comments(&(rest + &self.text(&(from..block.span.end))))
            .map(str::to_owned)
            .collect()
    }

    /// An item with the comment beside it, and maybe with the comment lines right above it.
    pub(super) fn extent(&self, item: &Item, with_above: bool) -> Range {
        let text = self.draft.text();
        let beside = text[item.span.end..hcl::line_end(&text, item.span.end)].trim_end();
        let is_comment = |line: &str| {
            ["#", "//"]
                .iter()
                .any(|it| line.trim_start().starts_with(it))
                && !line.contains("*/")
        };
        let mut start = item.span.start;
        while let Some(end) = hcl::line_start(&text, start)
            .checked_sub(1)
            .filter(|_| with_above)
        {
            let line = &text[hcl::line_start(&text, end)..end];
            if !is_comment(line) {
                break;
            }
            start = end - line.trim_start().len();
        }
        start..item.span.end + if is_comment(beside) { beside.len() } else { 0 }
    }

    fn make_blocks(
        &mut self,
        scope: usize,
        list: &Item,
        name: &str,
        item: &str,
        position: Option<&str>,
    ) -> Done {
        let value = self.text(&list.inside);
        let body = |value: &str, index: &str| {
            let position =
                position.map_or(String::new(), |position| format!("{position} = {index}\n"));
            format!("{{\n{item} = {value}\n{position}}}")
        };
        let blocks: Vec<String> = match hcl::list_items(&value) {
            _ if value == "null" => Vec::new(),
            Some(items) => {
                let block = |(index, at): (usize, Range)| {
                    format!("{name} {}", body(&value[at], &index.to_string()))
                };
                items.into_iter().enumerate().map(block).collect()
            }
            None => {
                let collection = match self.module.nullness(&value) {
                    Null::Never => value.clone(),
                    _ => format!("{0} == null ? [] : {0}", hcl::term(&value)),
                };
                // The key of a set's element is no position.
                let collection = if position.is_some() {
                    format!("tolist({collection})")
                } else {
                    collection
                };
                let content = body(&format!("{name}.value"), &format!("{name}.key"));
                vec![format!(
                    "dynamic \"{name}\" {{\nfor_each = {collection}\n\ncontent {content}\n}}"
                )]
            }
        };
        self.draft.remove(list.span.clone());
        blocks
            .iter()
            .for_each(|block| self.draft.insert(scope, block, true));
        Ok(())
    }
}
