//! The code of a directory as flat lists, which the rules of the upgrade go through.
//!
//! Each part is taken for what it must become. So `tags { a = 1 }` is listed as an argument with a
//! map for its value, though it is written as a block.

use std::collections::BTreeMap;
use std::rc::Rc;

use regraft_sdk::{Directory, DirectoryKind, Expr, ExpressionKind, Severity, Span, Version};

use super::form::{Form, Surroundings, nested_form, top_level_form};
use super::key_value::{KeyValue, entries};
use super::proposal::Proposal;
use super::source::SourceFile;

/// What a rule of the upgrade knows about the directory that it checks.
pub struct Module<'a> {
    pub directory: &'a Directory,
    /// The release that `--to terraform@VERSION` asks for.
    pub target: Option<Version>,
    /// Whether the code was written for 0.11.
    pub is_legacy: bool,
    /// Whether the code uses something that neither 0.11 nor the upgrade would have written. Code
    /// that is neither legacy nor modern may have been upgraded in part.
    pub is_modern: bool,
    /// The first file that is in neither language.
    pub unreadable_file: Option<&'a str>,
    pub files: Vec<ParsedFile<'a>>,
    /// Every block and argument. A block comes before what it holds.
    pub members: Vec<Rc<Member<'a>>>,
    /// Every expression in the value of every argument.
    pub nodes: Vec<Node<'a>>,
    /// The member behind each address, such as `var.x` or `local.y`.
    declarations: BTreeMap<String, Rc<Member<'a>>>,
}

pub struct ParsedFile<'a> {
    pub source: &'a SourceFile,
    pub tree: &'a Expr,
}

/// A block or an argument.
pub struct Member<'a> {
    pub source: &'a SourceFile,
    /// The top-level block that it is, or lies in.
    pub top_level: KeyValue<'a>,
    /// The address of that top-level block.
    pub address: String,
    /// The kinds of the blocks around it, from the top-level one inwards.
    pub path: Vec<&'a str>,
    pub entry: KeyValue<'a>,
    /// The braces, or the file, that it stands in.
    pub body: &'a Expr,
    pub form: Form,
}

/// An expression in the value of an argument.
pub struct Node<'a> {
    pub member: Rc<Member<'a>>,
    pub expr: &'a Expr,
    /// The expression around it. It is `None` for the argument's whole value.
    pub parent: Option<&'a Expr>,
    /// Whether it is a key of a map.
    pub is_key: bool,
    /// The outermost string that it is, or lies in.
    pub string: Option<Span>,
}

impl<'a> Module<'a> {
    pub fn read(
        directory: &'a Directory,
        sources: &[&'a SourceFile],
        is_legacy: bool,
        target: Option<Version>,
    ) -> Self {
        let mut module = Self {
            directory,
            target,
            is_legacy,
            is_modern: false,
            unreadable_file: None,
            files: Vec::new(),
            members: Vec::new(),
            nodes: Vec::new(),
            declarations: BTreeMap::new(),
        };
        for source in sources {
            module.add_file(source);
        }
        module
    }

    /// Returns the block or the local at an address. Override files are left out.
    pub fn declaration(&self, address: &str) -> Option<&Member<'a>> {
        self.declarations.get(address).map(Rc::as_ref)
    }

    /// Returns the block or the local that an expression refers to as a whole.
    pub fn resolve(&self, reference: &Expr) -> Option<&Member<'a>> {
        self.declaration(&plain_names(reference)?.join("."))
    }

    /// Returns the value of the local, or the default of the variable, that an expression names.
    pub fn value_of(&self, reference: &Expr) -> Option<&'a Expr> {
        let declared = self.resolve(reference)?;
        match declared.top_level.name {
            "locals" => Some(declared.entry.value),
            "variable" => Some(declared.get("default")?.value),
            _ => None,
        }
    }

    /// Returns the members called `name` inside blocks of the kinds in `path`.
    pub fn members_at(&self, path: &[&str], name: &str) -> impl Iterator<Item = &Member<'a>> {
        let members = self.members.iter().map(Rc::as_ref);
        members.filter(move |member| member.is(path, name))
    }

    /// Returns the expressions that the engine evaluates.
    pub fn evaluated_nodes(&self) -> impl Iterator<Item = &Node<'a>> {
        self.nodes.iter().filter(|node| node.member.is_evaluated())
    }

    /// Returns the whole value of each argument that the engine evaluates.
    pub fn argument_values(&self) -> impl Iterator<Item = &Node<'a>> {
        self.evaluated_nodes().filter(|node| node.parent.is_none())
    }

    /// Returns whether the directory is run as a root, and not called as a module.
    pub fn is_root(&self) -> bool {
        let kind = self.directory.kind();
        matches!(kind, DirectoryKind::Root | DirectoryKind::Example)
    }

    fn add_file(&mut self, source: &'a SourceFile) {
        let Some(tree) = source.tree(self.directory) else {
            self.unreadable_file.get_or_insert(&source.path);
            return;
        };
        self.files.push(ParsedFile { source, tree });

        for entry in entries(source, tree) {
            let member = Member {
                source,
                top_level: entry,
                address: entry.address(),
                path: Vec::new(),
                entry,
                body: tree,
                form: top_level_form(entry),
            };
            self.add_member(Rc::new(member), &[]);
        }
    }

    /// Adds a member and all that it holds. `schema_path` leads to its contents in the provider's
    /// schema.
    fn add_member(&mut self, member: Rc<Member<'a>>, schema_path: &[&'a str]) {
        if let Some(address) = member.declared_address() {
            self.declarations.entry(address).or_insert(member.clone());
        }
        self.members.push(member.clone());

        if member.becomes_block() {
            for body in member.entry.bodies(member.source) {
                self.add_body(&member, body, schema_path);
            }
        } else {
            self.add_node(Node {
                expr: member.entry.value,
                member,
                parent: None,
                is_key: false,
                string: None,
            });
        }
    }

    fn add_body(&mut self, block: &Member<'a>, body: &'a Expr, schema_path: &[&'a str]) {
        let surroundings = Surroundings {
            directory: self.directory,
            source: block.source,
            is_legacy: self.is_legacy,
            top_level: block.top_level,
            path: schema_path,
        };

        for entry in entries(block.source, body) {
            let member = Member {
                source: block.source,
                top_level: block.top_level,
                address: block.address.clone(),
                path: [&block.path[..], &[block.entry.name]].concat(),
                entry,
                body,
                form: nested_form(&surroundings, entry),
            };
            // The schema knows the `content` of a `dynamic` block by that block's label.
            let inner_path = match schema_path {
                [outer @ .., "dynamic"] => [outer, &[block.entry.label(0)]].concat(),
                _ => [schema_path, &[entry.name]].concat(),
            };
            self.add_member(Rc::new(member), &inner_path);
        }
    }

    /// Adds an expression and all its parts.
    fn add_node(&mut self, mut node: Node<'a>) {
        let member = node.member.clone();
        let expr = node.expr;
        if node.string.is_none() && member.source.is_string(expr.span) {
            node.string = Some(expr.span);
        }
        let string = node.string;
        self.nodes.push(node);

        for (index, child) in expr.children.iter().enumerate() {
            let is_key = expr.kind == ExpressionKind::Object && index % 2 == 0;
            if is_key && !is_evaluated_key(member.source, child) {
                continue;
            }
            self.add_node(Node {
                member: member.clone(),
                expr: child,
                parent: Some(expr),
                is_key,
                string,
            });
        }
    }
}

/// Returns whether a key of a map is an expression. A bare key is a name, whatever it looks like.
fn is_evaluated_key(source: &SourceFile, key: &Expr) -> bool {
    key.kind != ExpressionKind::Sequence && source.slice(key.span).starts_with(['"', '('])
}

impl<'a> Member<'a> {
    /// Returns whether the member is a block once it is upgraded.
    pub fn becomes_block(&self) -> bool {
        match self.form {
            Form::Block => !self.entry.bodies(self.source).is_empty(),
            Form::AsWritten | Form::Unknown => self.entry.is_block(),
            Form::Value | Form::TextMap | Form::MapByItsKeys => !self.entry.labels().is_empty(),
        }
    }

    /// Returns whether the member is called `name`, inside blocks of the kinds in `path`.
    pub fn is(&self, path: &[&str], name: &str) -> bool {
        self.path == path && self.entry.name == name
    }

    /// Returns the value as it is written.
    pub fn value_text(&self) -> &'a str {
        self.source.slice(self.entry.value.span)
    }

    /// Returns the entry `name` inside the member.
    pub fn get(&self, name: &str) -> Option<KeyValue<'a>> {
        self.entry.get(self.source, name)
    }

    /// Returns the local name of the provider behind the top-level block.
    pub fn provider(&self) -> Option<&'a str> {
        self.top_level.provider(self.source)
    }

    /// Starts an error at a span in the member's file.
    pub fn error(&self, rule: &'static str, at: Span, message: impl Into<String>) -> Proposal<'a> {
        Proposal::error(rule, self.source, &self.address, at, message)
    }

    /// Starts a warning at a span in the member's file.
    pub fn warning(
        &self,
        rule: &'static str,
        at: Span,
        message: impl Into<String>,
    ) -> Proposal<'a> {
        self.error(rule, at, message)
            .with_severity(Severity::Warning)
    }

    /// Returns the address that the member declares, if it is a top-level block or a local.
    fn declared_address(&self) -> Option<String> {
        if self.source.is_override() {
            return None;
        }
        match self.path[..] {
            [] => Some(self.address.clone()),
            ["locals"] => Some(format!("local.{}", self.entry.name)),
            _ => None,
        }
    }

    /// Returns whether the engine evaluates the value. It does not evaluate types or addresses.
    fn is_evaluated(&self) -> bool {
        let is_type = self.is(&["variable"], "type") || self.is(&["output"], "type");
        let is_address = matches!(
            self.top_level.name,
            "moved" | "removed" | "import" | "terraform"
        ) || self.path.last() == Some(&"lifecycle")
            || (self.path.len() == 1 && self.entry.name == "depends_on");
        !is_type && !is_address
    }
}

impl<'a> Node<'a> {
    pub fn source(&self) -> &'a SourceFile {
        self.member.source
    }

    /// Returns the span of the expression, without the parentheses and the `"${ }"` around it.
    pub fn bare_span(&self) -> Span {
        self.source().bare(self.expr.span)
    }

    /// Returns whether the expression is a whole string that lies in no other.
    pub fn is_outermost_string(&self) -> bool {
        self.string == Some(self.expr.span)
    }

    pub fn parent_kind(&self) -> Option<&'a ExpressionKind> {
        Some(&self.parent?.kind)
    }

    /// Returns whether the expression is an argument of a call of `function`.
    pub fn is_argument_of(&self, function: &str) -> bool {
        self.parent.is_some_and(|parent| parent.calls(function))
    }

    /// Returns whether the expression is the first part of its parent, such as the `a` of `a[b]`.
    pub fn is_first_operand(&self) -> bool {
        self.parent
            .is_some_and(|parent| std::ptr::eq(&parent.children[0], self.expr))
    }

    /// Returns whether the expression is the `a` of `a ? b : c`.
    pub fn is_condition(&self) -> bool {
        self.parent_kind() == Some(&ExpressionKind::Conditional) && self.is_first_operand()
    }

    /// Starts an error at the expression.
    pub fn error(&self, rule: &'static str, message: impl Into<String>) -> Proposal<'a> {
        self.member.error(rule, self.bare_span(), message)
    }

    /// Starts a warning at the expression.
    pub fn warning(&self, rule: &'static str, message: impl Into<String>) -> Proposal<'a> {
        self.member.warning(rule, self.bare_span(), message)
    }
}

/// Returns the names of a traversal such as `a.b.c`. Returns `None` if it has an index or a splat.
pub fn plain_names(expr: &Expr) -> Option<Vec<&str>> {
    match &expr.kind {
        ExpressionKind::Name(name) => Some(vec![name]),
        ExpressionKind::Member(name) => {
            let mut names = plain_names(expr.children.first()?)?;
            names.push(name);
            Some(names)
        }
        _ => None,
    }
}

/// Returns whether an expression is a traversal that starts with `root`, such as `var` or `local`.
pub fn starts_from(expr: &Expr, root: &str) -> bool {
    expr.names().first() == Some(&root)
}
