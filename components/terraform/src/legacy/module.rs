//! A directory's code as flat lists for the rules to go through, each part taken for what it must become.

use std::collections::BTreeMap;

use regraft_sdk::{Directory, Expr, ExpressionKind as Kind, Span};

use super::change::Place;
use super::source::Source;
use super::structure::{self, Entry, Form};

pub struct Module<'a> {
    pub directory: &'a Directory,
    /// It was written for 0.11.
    pub old: bool,
    /// It uses something that neither 0.11 nor the upgrade would have written.
    pub recent: bool,
    /// A file that is in neither language.
    pub unread: Option<&'a str>,
    pub files: Vec<(&'a Source, &'a Expr)>,
    /// Every block and argument. Blocks come before what they hold.
    pub members: Vec<Member<'a>>,
    /// Every node of every argument's value.
    pub nodes: Vec<Node<'a>>,
    /// The member behind each address, such as `var.x` or `local.y`.
    declared: BTreeMap<String, usize>,
}

pub struct Member<'a> {
    pub place: Place<'a>,
    pub top: Entry<'a>,
    /// The kinds of the blocks around it, from the top-level one.
    pub path: Vec<&'a str>,
    pub entry: Entry<'a>,
    /// The braces, or the file, that it stands in.
    pub body: &'a Expr,
    pub form: Form,
}

pub struct Node<'a> {
    pub member: usize,
    pub expr: &'a Expr,
    pub parent: Option<&'a Expr>,
    pub is_key: bool,
    /// The outermost string that it is, or lies in.
    pub string: Option<Span>,
}

impl<'a> Member<'a> {
    /// Whether it is a block once it is upgraded.
    pub fn is_block(&self) -> bool {
        match self.form {
            Form::Block => !self.entry.objects(self.place.source).is_empty(),
            Form::AsWritten | Form::Unknown => self.entry.is_block(),
            _ => !self.entry.labels().is_empty(),
        }
    }

    pub fn is(&self, path: &[&str], name: &str) -> bool {
        self.path == path && self.entry.name == name
    }

    /// Its value, as it is written.
    pub fn text(&self) -> &'a str {
        self.place.source.slice(self.entry.value.span)
    }

    pub fn get(&self, name: &str) -> Option<Entry<'a>> {
        self.entry.get(self.place.source, name)
    }
}

impl<'a> Module<'a> {
    pub fn read(
        directory: &'a Directory,
        sources: impl Iterator<Item = &'a Source>,
        old: bool,
    ) -> Self {
        let (files, members, nodes, declared) = Default::default();
        let mut module = Self {
            directory,
            old,
            recent: false,
            unread: None,
            files,
            members,
            nodes,
            declared,
        };
        for source in sources {
            let Some(tree) = source.tree(directory) else {
                module.unread.get_or_insert(&source.path);
                continue;
            };
            module.files.push((source, tree));
            for top in Entry::all(source, tree) {
                let place = Place {
                    source,
                    address: top.address(),
                };
                let form = if ["terraform", "locals"].contains(&top.name) {
                    Form::Block
                } else {
                    Form::AsWritten
                };
                module.add(
                    Member {
                        place,
                        top,
                        path: Vec::new(),
                        entry: top,
                        body: tree,
                        form,
                    },
                    &[],
                );
            }
        }
        module
    }

    /// `steps` lead to what the member holds, as the schema has them: a `dynamic` block counts as its label.
    fn add(&mut self, member: Member<'a>, steps: &[&'a str]) {
        let (index, source, top, entry) = (
            self.members.len(),
            member.place.source,
            member.top,
            member.entry,
        );
        let address = match member.path[..] {
            [] => Some(member.place.address.clone()),
            ["locals"] => Some(format!("local.{}", entry.name)),
            _ => None,
        };
        if let Some(address) = address.filter(|_| !source.path.ends_with("override.tf")) {
            self.declared.entry(address).or_insert(index);
        }
        let (is_block, place, path) = (
            member.is_block(),
            member.place.clone(),
            [&member.path[..], &[entry.name]].concat(),
        );
        self.members.push(member);
        if !is_block {
            return self.add_node(Node {
                member: index,
                expr: entry.value,
                parent: None,
                is_key: false,
                string: None,
            });
        }
        for body in entry.objects(source) {
            for inner in Entry::all(source, body) {
                let form = structure::form(self.directory, source, top, steps, inner, self.old);
                let steps = match steps {
                    [outer @ .., "dynamic"] => [outer, &[entry.label(0)]].concat(),
                    _ => [steps, &[inner.name]].concat(),
                };
                self.add(
                    Member {
                        place: place.clone(),
                        top,
                        path: path.clone(),
                        entry: inner,
                        body,
                        form,
                    },
                    &steps,
                );
            }
        }
    }

    fn add_node(&mut self, mut node: Node<'a>) {
        let (member, expr, source) = (
            node.member,
            node.expr,
            self.members[node.member].place.source,
        );
        node.string = node
            .string
            .or_else(|| source.is_string(expr.span).then_some(expr.span));
        let string = node.string;
        self.nodes.push(node);
        for (index, child) in expr.children.iter().enumerate() {
            let is_key = matches!(expr.kind, Kind::Object) && index % 2 == 0;
            // A bare key is a name, whatever it looks like.
            if !is_key
                || (!matches!(child.kind, Kind::Sequence)
                    && source.slice(child.span).starts_with(['"', '(']))
            {
                self.add_node(Node {
                    member,
                    expr: child,
                    parent: Some(expr),
                    is_key,
                    string,
                });
            }
        }
    }

    pub fn declaration(&self, address: &str) -> Option<&Member<'a>> {
        self.declared
            .get(address)
            .map(|index| &self.members[*index])
    }

    /// The value of a local, or the default of a variable, that an expression names.
    pub fn value_of(&self, reference: &Expr) -> Option<&'a Expr> {
        let declared = self.declaration(&plain_names(reference)?.join("."))?;
        match declared.top.name {
            "locals" => Some(declared.entry.value),
            "variable" => Some(declared.get("default")?.value),
            _ => None,
        }
    }

    /// Top-level blocks of a kind.
    pub fn blocks(&self, kind: &str) -> impl Iterator<Item = &Member<'a>> {
        self.members
            .iter()
            .filter(move |member| member.is(&[], kind))
    }

    pub fn each_node(&self) -> impl Iterator<Item = (&Member<'a>, &Node<'a>)> {
        self.nodes
            .iter()
            .map(|node| (&self.members[node.member], node))
    }

    /// The nodes that are evaluated. A type constraint and a list of addresses are not.
    pub fn values(&self) -> impl Iterator<Item = (&Member<'a>, &Node<'a>)> {
        self.each_node().filter(|(member, _)| {
            let is_type = member.is(&["variable"], "type") || member.is(&["output"], "type");
            let is_address = ["moved", "removed", "import", "terraform"].contains(&member.top.name)
                || member.path.last() == Some(&"lifecycle")
                || (member.path.len() == 1 && member.entry.name == "depends_on");
            !is_type && !is_address
        })
    }
}

/// The names of a traversal that has no index and no splat.
pub fn plain_names(expr: &Expr) -> Option<Vec<&str>> {
    match &expr.kind {
        Kind::Name(name) => Some(vec![name]),
        Kind::Member(name) => Some([plain_names(expr.children.first()?)?, vec![name]].concat()),
        _ => None,
    }
}
