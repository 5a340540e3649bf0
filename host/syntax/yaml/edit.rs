//! Applies edits by key path to the text of one document, and refuses unless the result is just what they ask for.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::layout::Layout;
use super::splice::{Splice, Splicer};
use super::value::Value;
use super::{Kind, json};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    Key(String),
    Index(usize),
}

/// Values are YAML text.
#[derive(Clone, Debug)]
pub enum Change {
    Set(String),
    Append(String),
    Prepend(String),
    Remove,
    MoveTo(Vec<Step>),
    Unwrap,
}

#[derive(Clone, Debug)]
pub struct Edit {
    pub path: Vec<Step>,
    pub change: Change,
}

const BEYOND_US: &str = "its layout is one that regraft cannot edit with certainty";

/// Each edit sees the result of those before it. The result has `\n` line breaks, and is JSON if the text was.
pub fn edit(text: &str, edits: &[Edit]) -> Result<String, String> {
    let body = text.trim_start_matches('\u{feff}');
    let mut plain = body.replace("\r\n", "\n");
    // YAML takes it for a line break, and the edits do not.
    if plain.contains('\r') {
        return Err("one of its lines ends in CR alone, and not in LF or CRLF".to_owned());
    }
    plain.extend((!body.ends_with('\n')).then_some('\n'));
    let layout = Layout::new(&plain)?;
    let mut expected = Value::of(&layout, 0);
    for edit in edits {
        expected
            .apply(edit)
            .ok_or_else(|| format!("`{}` does not have the usual shape", dotted(&edit.path)))?;
    }
    let is_right = |result: &String| {
        // A mark from inside the text would be lost if it came to stand first.
        !result.starts_with('\u{feff}')
            && Layout::new(result).is_ok_and(|edited| {
                let kept: HashSet<&str> = edited.comments(0..result.len()).collect();
                Value::of(&edited, 0) == expected
                    && layout.comments(0..plain.len()).all(|it| kept.contains(it))
            })
    };
    let edited = if plain.trim_start().starts_with('{') && json::is_json(&plain) {
        Some(json::rewritten(&layout, &expected))
            .filter(|result| json::is_json(result) && is_right(result))
    } else {
        // An edit behind an alias reaches all its uses. Where that is wrong, each use gets its own copy.
        apply(plain.clone(), edits)
            .filter(is_right)
            .or_else(|| apply(without_aliases(&layout, edits, false)?, edits).filter(is_right))
            .or_else(|| apply(without_aliases(&layout, edits, true)?, edits).filter(is_right))
    };
    let edited = edited.ok_or(BEYOND_US)?;
    let edited = if body.ends_with('\n') {
        &edited
    } else {
        edited.trim_end_matches('\n')
    };
    Ok(format!("{}{edited}", &text[..text.len() - body.len()]))
}

fn dotted(path: &[Step]) -> String {
    let steps = path.iter().map(|step| match step {
        Step::Key(key) => format!(".{key}"),
        Step::Index(index) => format!("[{index}]"),
    });
    steps.collect::<String>().trim_start_matches('.').to_owned()
}

/// Writes out the aliases of the anchors that the edits pass through, or all of them.
fn without_aliases(layout: &Layout, edits: &[Edit], all: bool) -> Option<String> {
    let above = |index| std::iter::successors(Some(index), |it: &usize| layout.nodes[*it].parent);
    let passed = edits
        .iter()
        .flat_map(|edit| (1..=edit.path.len()).map(|depth| layout.walk(&edit.path[..depth]).0));
    let passed: HashSet<usize> = passed
        .flat_map(|index| above(layout.follow(index)))
        .collect();
    let splicer = Splicer {
        layout,
        style: layout.style(),
    };
    let aliases = (0..layout.nodes.len())
        .filter(|it| layout.follow(*it) != *it && (all || passed.contains(&layout.follow(*it))));
    spliced(
        layout.text,
        aliases
            .map(|it| splicer.replace(it, &Value::of(layout, it)))
            .collect(),
    )
}

/// Each pass makes the edits that are independent of those before them, so the text is parsed only a few times.
fn apply(mut text: String, edits: &[Edit]) -> Option<String> {
    let mut waiting: Vec<Task> = edits
        .iter()
        .map(|edit| Task {
            edit,
            has_target: false,
        })
        .collect();
    let mut style = None;
    while !waiting.is_empty() {
        let layout = Layout::new(&text).ok()?;
        let splicer = Splicer {
            layout: &layout,
            style: *style.get_or_insert_with(|| layout.style()),
        };
        let (mut claims, mut splices) = (Claims::default(), Vec::new());
        for mut task in std::mem::take(&mut waiting) {
            let Edit { path, change } = task.edit;
            let moves = matches!(change, Change::MoveTo(_));
            let mut claim: &[Step] = if moves {
                &[]
            } else {
                &path[..path.len().saturating_sub(1)]
            };
            let planned = if claims.covers(path) {
                None
            } else {
                Some(task.plan(&splicer)?)
            };
            match planned.filter(|(_, depth, _)| !claims.lies_under(&path[..*depth])) {
                Some((planned, depth, done)) => {
                    claim = &path[..depth];
                    // Two paths may lead to one place through an alias.
                    for splice in planned {
                        if !splices.contains(&splice) {
                            splices.push(splice);
                        }
                    }
                    task.has_target = true;
                    waiting.extend((!done).then_some(task));
                }
                None => waiting.push(task),
            }
            claims.add(claim);
        }
        text = spliced(&text, splices)?;
    }
    Some(text)
}

struct Task<'e> {
    edit: &'e Edit,
    /// A move first makes its target, and fills it in a later pass.
    has_target: bool,
}

impl Task<'_> {
    /// The splices, how much of the path names what they change, and whether they finish the edit.
    fn plan(&self, splicer: &Splicer) -> Option<(Vec<Splice>, usize, bool)> {
        let (layout, Edit { path, change }) = (splicer.layout, self.edit);
        let (node, depth) = layout.walk(path);
        let (splice, depth) = match change {
            Change::Remove | Change::MoveTo(_) if depth < path.len() => {
                return Some((Vec::new(), path.len(), true));
            }
            Change::Set(text) => set(splicer, path, Value::read(text).ok()?),
            Change::Append(text) | Change::Prepend(text) => {
                let item = Value::Sequence(vec![Value::read(text).ok()?], true);
                match depth == path.len()
                    && layout.nodes[layout.follow(node)].kind == Kind::Sequence
                {
                    true => (
                        splicer.extend(
                            layout.follow(node),
                            &item,
                            matches!(change, Change::Prepend(_)),
                        ),
                        depth,
                    ),
                    false => set(splicer, path, item),
                }
            }
            Change::Remove => (splicer.remove(node, false)?, depth.checked_sub(1)?),
            Change::Unwrap => match layout.nodes[layout.follow(node)].kind {
                Kind::Sequence => (splicer.unwrap(layout.follow(node))?, depth),
                _ => return Some((Vec::new(), depth, true)),
            },
            Change::MoveTo(to) => {
                let (target, reached) = layout.walk(to);
                let ((_, holder), (name, new_holder)) = (path.split_last()?, to.split_last()?);
                return Some(match self.has_target {
                    true => (splicer.transfer(node, target)?.to_vec(), 0, true),
                    false if holder == new_holder && reached < to.len() => {
                        (vec![splicer.rename(node, name)?], 0, true)
                    }
                    false => (vec![set(splicer, to, Value::NULL).0], 0, false),
                });
            }
        };
        Some((vec![splice], depth, true))
    }
}

fn set(splicer: &Splicer, path: &[Step], value: Value) -> (Splice, usize) {
    let layout = splicer.layout;
    let (mut node, mut depth) = layout.walk(path);
    // A key that `<<` brings in is overruled, not changed.
    if let Some(above) = path.len().checked_sub(1).filter(|_| depth == path.len()) {
        let holder = layout.follow(layout.walk(&path[..above]).0);
        if layout.nodes[node].parent != Some(holder) {
            (node, depth) = (holder, above);
        }
    }
    let value = value.under(&path[depth..]);
    match depth == path.len() || layout.children[node].is_empty() {
        true => (splicer.replace(node, &value), depth),
        false => (splicer.extend(node, &value, false), depth + 1),
    }
}

/// The paths that a pass has changed, or is yet to.
#[derive(Default)]
struct Claims<'e> {
    whole: HashSet<&'e [Step]>,
    above: HashSet<&'e [Step]>,
}

impl<'e> Claims<'e> {
    fn add(&mut self, path: &'e [Step]) {
        self.whole.insert(path);
        self.above
            .extend((0..=path.len()).map(|depth| &path[..depth]));
    }

    fn covers(&self, path: &[Step]) -> bool {
        (0..=path.len()).any(|depth| self.whole.contains(&path[..depth]))
    }

    fn lies_under(&self, path: &[Step]) -> bool {
        self.above.contains(path)
    }
}

/// Of two additions at one place, the deeper one comes first.
fn spliced(text: &str, mut splices: Vec<Splice>) -> Option<String> {
    let margin = |it: &Splice| it.text.len() - it.text.trim_start_matches(' ').len();
    let is_key = |it: &Splice| !it.text.trim_start().starts_with('-');
    splices.sort_by_key(|it| {
        (
            it.range.start,
            it.range.end,
            Reverse(margin(it)),
            is_key(it),
        )
    });
    let (mut result, mut copied) = (String::new(), 0);
    for splice in splices {
        result += text.get(copied..splice.range.start)?;
        result += &splice.text;
        copied = splice.range.end;
    }
    Some(result + text.get(copied..)?)
}
