//! Flattens the code of a directory into the lists that the upgrade rules iterate over.
//!
//! A [`Member`] is a block or an argument, and a [`Node`] is an expression in an argument's value.
//! Members are classified by what they must be after the upgrade. For example, `tags { a = 1 }` is
//! listed as an argument with a map value, although it is written as a block.

use std::collections::BTreeMap;
use std::rc::Rc;

use regraft_sdk::{Directory, DirectoryKind, Expr, ExpressionKind, Severity, Span, Version};

use super::detect::Dialect;
use super::form::{Form, Surroundings, nested_form, top_level_form};
use super::key_value::{KeyValue, entries};
use super::proposal::UpgradeProposal;
use super::source::SourceFile;

/// The parsed code of one directory, which is the input of every upgrade rule.
pub struct Module<'a> {
    pub directory: &'a Directory,
    /// The release that `--to terraform@VERSION` asks for.
    pub target: Option<Version>,
    /// The version of the language that the code was written for.
    pub dialect: Dialect,
    /// The path of the first file that parses with neither grammar.
    pub unreadable_file: Option<&'a str>,
    pub files: Vec<ParsedFile<'a>>,
    /// Every block and argument. A block is listed before its contents.
    pub members: Vec<Rc<Member<'a>>>,
    /// Every expression in the value of every argument.
    pub nodes: Vec<Node<'a>>,
    /// The member that declares each address, such as `var.x` or `local.y`.
    declarations: BTreeMap<String, Rc<Member<'a>>>,
}

/// A source file and its syntax tree.
pub struct ParsedFile<'a> {
    pub source: &'a SourceFile,
    pub tree: &'a Expr,
}

/// A block or an argument.
pub struct Member<'a> {
    pub source: &'a SourceFile,
    /// The enclosing top-level block, or the member itself if it is at the top level.
    pub top_level: KeyValue<'a>,
    /// The address of that top-level block.
    pub address: String,
    /// The kinds of the enclosing blocks, outermost first, such as `["resource", "lifecycle"]`.
    pub path: Vec<&'a str>,
    pub entry: KeyValue<'a>,
    /// The block body or file that directly contains the member.
    pub body: &'a Expr,
    /// Whether the member must be a block or an argument after the upgrade.
    pub form: Form,
}

/// An expression in the value of an argument.
pub struct Node<'a> {
    pub member: Rc<Member<'a>>,
    pub expr: &'a Expr,
    /// The enclosing expression, or `None` if this is the argument's whole value.
    pub parent: Option<&'a Expr>,
    /// Whether the expression is a map key.
    pub is_key: bool,
    /// The span of the outermost string or heredoc that contains the expression, or that is the
    /// expression itself.
    ///
    /// In 0.11, references, calls and operators could appear only inside `"${ }"`. One that has no
    /// enclosing string must have been written for a later release.
    pub enclosing_string: Option<Span>,
}

impl<'a> Module<'a> {
    /// Parses `sources`, and collects their members and nodes.
    pub fn read(
        directory: &'a Directory,
        sources: &[&'a SourceFile],
        is_legacy: bool,
        target: Option<Version>,
    ) -> Self {
        let mut module = Self {
            directory,
            target,
            dialect: if is_legacy {
                Dialect::Legacy
            } else {
                Dialect::Undetermined
            },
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

    /// Returns the block or local declared at `address`. Override files are ignored.
    pub fn declaration(&self, address: &str) -> Option<&Member<'a>> {
        self.declarations.get(address).map(Rc::as_ref)
    }

    /// Returns the block or local that a reference names exactly. For example, `aws_vpc.main`
    /// resolves, but `aws_vpc.main.id` does not.
    pub fn resolve(&self, reference: &Expr) -> Option<&Member<'a>> {
        self.declaration(&traversal_names(reference)?.join("."))
    }

    /// Returns the value of the local, or the default of the variable, that an expression names.
    pub fn value_of(&self, reference: &Expr) -> Option<&'a Expr> {
        let declaration = self.resolve(reference)?;
        match declaration.top_level.name {
            "locals" => Some(declaration.entry.value),
            "variable" => Some(declaration.get("default")?.value),
            _ => None,
        }
    }

    /// Returns the members called `name` inside blocks of the kinds in `path`.
    pub fn members_at(&self, path: &[&str], name: &str) -> impl Iterator<Item = &Member<'a>> {
        self.members
            .iter()
            .map(Rc::as_ref)
            .filter(move |member| member.is(path, name))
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

    /// Adds a member and, recursively, its contents. `schema_path` is the path of those contents in
    /// the provider's schema.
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
                enclosing_string: None,
            });
        }
    }

    fn add_body(&mut self, block: &Member<'a>, body: &'a Expr, schema_path: &[&'a str]) {
        let surroundings = Surroundings {
            directory: self.directory,
            source: block.source,
            is_legacy: self.dialect == Dialect::Legacy,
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
            // In the schema, the `content` of `dynamic "x"` is found under the name `x`.
            let inner_path = match schema_path {
                [outer @ .., "dynamic"] => [outer, &[block.entry.label(0)]].concat(),
                _ => [schema_path, &[entry.name]].concat(),
            };
            self.add_member(Rc::new(member), &inner_path);
        }
    }

    /// Adds an expression and, recursively, its subexpressions.
    fn add_node(&mut self, mut node: Node<'a>) {
        let member = node.member.clone();
        let expr = node.expr;
        if node.enclosing_string.is_none() && member.source.is_string(expr.span) {
            node.enclosing_string = Some(expr.span);
        }
        let enclosing_string = node.enclosing_string;
        self.nodes.push(node);

        for (index, child) in expr.children.iter().enumerate() {
            // The children of an object alternate between keys and values.
            let is_key = expr.kind == ExpressionKind::Object && index % 2 == 0;
            if is_key && !is_evaluated_key(member.source, child) {
                continue;
            }
            self.add_node(Node {
                member: member.clone(),
                expr: child,
                parent: Some(expr),
                is_key,
                enclosing_string,
            });
        }
    }
}

/// Returns whether a map key is evaluated as an expression, which requires quotes or parentheses.
/// Any other key is a literal name.
fn is_evaluated_key(source: &SourceFile, key: &Expr) -> bool {
    // A `Sequence` key is the header of a block, as in `"a" "label" {}`.
    key.kind != ExpressionKind::Sequence && source.slice(key.span).starts_with(['"', '('])
}

impl<'a> Member<'a> {
    /// Returns whether the member is a block once it is upgraded.
    pub fn becomes_block(&self) -> bool {
        match self.form {
            // A computed value, as in `ingress = "${var.rules}"`, has no body to make a block from.
            Form::Block => !self.entry.bodies(self.source).is_empty(),
            Form::AsWritten | Form::Unknown => self.entry.is_block(),
            // An entry with labels, such as `a "b" {}`, cannot be written as an argument.
            Form::Value | Form::TextMap | Form::MapByItsKeys => !self.entry.labels().is_empty(),
        }
    }

    /// Returns whether the member is called `name`, inside blocks of the kinds in `path`.
    pub fn is(&self, path: &[&str], name: &str) -> bool {
        self.path == path && self.entry.name == name
    }

    /// Returns the source text of the value.
    pub fn value_text(&self) -> &'a str {
        self.source.slice(self.entry.value.span)
    }

    /// Returns the entry `name` inside the member.
    pub fn get(&self, name: &str) -> Option<KeyValue<'a>> {
        self.entry.get(self.source, name)
    }

    /// Returns the local name of the provider that the top-level block uses or configures.
    pub fn provider(&self) -> Option<&'a str> {
        self.top_level.provider(self.source)
    }

    /// Creates an error proposal at a span in the member's file.
    pub fn error(
        &self,
        rule: &'static str,
        at: Span,
        message: impl Into<String>,
    ) -> UpgradeProposal<'a> {
        UpgradeProposal::error(rule, self.source, &self.address, at, message)
    }

    /// Creates a warning proposal at a span in the member's file.
    pub fn warning(
        &self,
        rule: &'static str,
        at: Span,
        message: impl Into<String>,
    ) -> UpgradeProposal<'a> {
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

    /// Returns whether Terraform evaluates the member's value. Type constraints and addresses, as
    /// in `depends_on`, are not evaluated.
    fn is_evaluated(&self) -> bool {
        let is_type = self.is(&["variable"], "type") || self.is(&["output"], "type");
        // `lifecycle` holds addresses in `ignore_changes`. A path of length 1 is a direct child of
        // a top-level block.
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
        self.source().strip_wrappers(self.expr.span)
    }

    /// Returns whether the expression is a string that is not nested in another string.
    pub fn is_outermost_string(&self) -> bool {
        self.enclosing_string == Some(self.expr.span)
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
            // Compare by identity, since both operands of `a + a` are equal in value.
            .is_some_and(|parent| std::ptr::eq(&parent.children[0], self.expr))
    }

    /// Returns whether the expression is the `a` of `a ? b : c`.
    pub fn is_condition(&self) -> bool {
        self.parent_kind() == Some(&ExpressionKind::Conditional) && self.is_first_operand()
    }

    /// Creates an error proposal at the expression.
    pub fn error(&self, rule: &'static str, message: impl Into<String>) -> UpgradeProposal<'a> {
        self.member.error(rule, self.bare_span(), message)
    }

    /// Creates a warning proposal at the expression.
    pub fn warning(&self, rule: &'static str, message: impl Into<String>) -> UpgradeProposal<'a> {
        self.member.warning(rule, self.bare_span(), message)
    }
}

/// Returns the names of a traversal such as `a.b.c`. Returns `None` if it has an index or a splat.
pub fn traversal_names(expr: &Expr) -> Option<Vec<&str>> {
    match &expr.kind {
        ExpressionKind::Name(name) => Some(vec![name]),
        ExpressionKind::Member(name) => {
            let mut names = traversal_names(expr.children.first()?)?;
            names.push(name);
            Some(names)
        }
        _ => None,
    }
}

/// Returns whether an expression is a traversal that starts with `root`, such as `var` or `local`.
pub fn is_traversal_from(expr: &Expr, root: &str) -> bool {
    expr.names().first() == Some(&root)
}
