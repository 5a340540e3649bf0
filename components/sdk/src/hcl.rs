//! A tree for navigating any HCL text by path, and for building edits to it.
//!
//! A *body* is anything between braces, and a *member* is an argument, block or object key in a
//! body. Blocks, `dynamic` blocks, objects and lists of objects are all represented as members that
//! contain bodies. So the path `disk.size` finds `size` in both of these:
//!
//! ```hcl
//! disk { size = 1 }
//! disk = { size = 1 }
//! ```

use std::collections::BTreeMap;

use crate::bindings::regraft::rule::hcl::FlatHcl;
use crate::bindings::regraft::rule::host::parse_hcl;
use crate::{
    Block, Directory, Edit, HclChange, HclEdit, HclStep, Label, MemberForm, Refusal, RefusalKind,
    Repetition, Span, edit_hcl,
};

/// A parsed HCL text: its top-level body and the spans of its comments.
#[derive(Clone, Debug)]
pub struct Hcl {
    pub top: HclBody,
    pub comments: Vec<Span>,
}

/// A container of members: the whole text, a block, a `dynamic` block's `content`, or an object.
#[derive(Clone, Debug)]
pub struct HclBody {
    /// The path that identifies exactly this body in an edit.
    pub path: Vec<HclStep>,
    /// The span between the body's braces.
    pub span: Span,
    /// The span of the name of the member that owns this body.
    pub name_span: Span,
    pub is_object: bool,
    /// Whether the body occurs exactly once. False if a list, a condition or a loop controls it.
    pub is_single: bool,
    pub members: Vec<HclMember>,
}

/// An argument, a block, or a key of an object.
#[derive(Clone, Debug)]
pub struct HclMember {
    /// The member's name. For a `dynamic` block, this is its label.
    pub name: String,
    pub name_span: Span,
    pub labels: Vec<Label>,
    pub form: MemberForm,
    pub span: Span,
    /// The span of an argument's value, or of the text between a block's braces.
    pub value_span: Span,
    /// The source text of an argument's value. Empty for a block.
    pub source: String,
    pub repetition: Option<Repetition>,
    /// Whether the value may contain members that are not literal in the code, as `var.disk` may.
    pub is_opaque: bool,
    pub bodies: Vec<HclBody>,
}

/// Formats text as an HCL string literal, escaping interpolations: `${a}` becomes `"$${a}"`.
pub fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => quoted.extend(['\\', character]),
            '\n' => quoted += "\\n",
            '\r' => quoted += "\\r",
            '\t' => quoted += "\\t",
            _ if character.is_control() => quoted += &format!("\\u{:04x}", u32::from(character)),
            _ => quoted.push(character),
        }
    }
    quoted.replace("${", "$${").replace("%{", "%%{") + "\""
}

impl Directory {
    /// Returns the edits that set an argument at a path of names in a top-level block, or add it.
    /// Unlike `set_argument`, it takes a block that has no address, such as `removed`.
    pub fn set_in_block(
        &self,
        block: &Block,
        names: &[&str],
        value: &str,
    ) -> Result<Vec<Edit>, Refusal> {
        self.edit_block(block, names, HclChange::Set(value.to_owned()))
    }

    /// Returns the edits that rename the member at a path of names in a top-level block. Unlike
    /// `rename_argument`, this does not update references to the member.
    pub fn rename_in_block(
        &self,
        block: &Block,
        names: &[&str],
        new_name: &str,
    ) -> Result<Vec<Edit>, Refusal> {
        self.edit_block(block, names, HclChange::Rename(new_name.to_owned()))
    }

    /// Converts a change to a block into edits of its file.
    ///
    /// The change must produce its splices from the end of the text backwards, so that no splice
    /// shifts the offsets of the next.
    fn edit_block(
        &self,
        block: &Block,
        names: &[&str],
        change: HclChange,
    ) -> Result<Vec<Edit>, Refusal> {
        let file = self.text(&block.path).ok_or_else(unreadable_file)?;
        let text = file.get(block.span.range()).unwrap_or_default();
        // The text is the block alone, so the path starts at its keyword, such as `removed`.
        let mut path = vec![HclStep::Name(block.kind.clone())];
        path.extend(names.iter().map(|name| HclStep::Name(name.to_string())));
        let edited = edit_hcl(text, &[HclEdit { path, change }])?;

        let mut edits = Vec::new();
        for splice in edited.splices {
            let span = Span {
                start: block.span.start + splice.span.start,
                end: block.span.start + splice.span.end,
            };
            edits.push(Edit::replace(block.at(span), splice.text));
        }
        Ok(edits)
    }
}

impl Hcl {
    pub fn parse(text: &str) -> Result<Self, Refusal> {
        let flat = parse_hcl(text)?;
        let no_name = Span { start: 0, end: 0 };
        Ok(Self {
            // Body 0 is the whole text, which has no name.
            top: TreeBuilder::new(text, &flat).body(0, Vec::new(), no_name),
            comments: flat.comments,
        })
    }
}

impl HclBody {
    /// Returns the members called `name`. Repeated blocks can share a name.
    pub fn named(&self, name: &str) -> Vec<&HclMember> {
        self.members
            .iter()
            .filter(|member| member.name == name)
            .collect()
    }

    pub fn argument(&self, name: &str) -> Option<&HclMember> {
        self.members
            .iter()
            .find(|member| member.name == name && !member.is_block())
    }

    /// Lists the bodies at a path of names.
    pub fn bodies_at(&self, names: &[&str]) -> Vec<&Self> {
        let mut bodies = vec![self];
        for name in names {
            let members = bodies.into_iter().flat_map(|body| body.named(name));
            bodies = members.flat_map(|member| &member.bodies).collect();
        }
        bodies
    }

    /// Lists the arguments or blocks at a path of names.
    pub fn members_at(&self, names: &[&str]) -> Vec<&HclMember> {
        let Some((name, parent_names)) = names.split_last() else {
            return Vec::new();
        };
        self.bodies_at(parent_names)
            .into_iter()
            .flat_map(|body| body.named(name))
            .collect()
    }

    /// Returns the members along a path whose value is not literal, each with the rest of the path.
    ///
    /// For the path `disk.size` and `disk = var.disk`, this returns the member `disk` and
    /// `["size"]`.
    pub fn opaque_members_along<'n>(
        &self,
        names: &'n [&'n str],
    ) -> Vec<(&HclMember, &'n [&'n str])> {
        let mut opaque_members = Vec::new();
        for depth in 1..names.len() {
            for member in self.members_at(&names[..depth]) {
                if member.is_opaque {
                    opaque_members.push((member, &names[depth..]));
                }
            }
        }
        opaque_members
    }

    /// Finds the body whose `path` is given. A path stays valid after an edit, unless the edit
    /// removed an earlier body.
    pub fn find_body(&self, path: &[HclStep]) -> Option<&Self> {
        if self.path == path {
            return Some(self);
        }
        let mut inner = self.members.iter().flat_map(|member| &member.bodies);
        inner
            .find(|body| path.starts_with(&body.path))?
            .find_body(path)
    }

    /// Returns the edit path of `names`, which are relative to this body.
    pub fn path_to(&self, names: &[&str]) -> Vec<HclStep> {
        let mut path = self.path.clone();
        path.extend(names.iter().map(|name| HclStep::Name(name.to_string())));
        path
    }

    /// Creates an edit of the member at `names` below this body, for [`edit_hcl`](crate::edit_hcl).
    pub fn edit(&self, names: &[&str], change: HclChange) -> HclEdit {
        let path = self.path_to(names);
        HclEdit { path, change }
    }
}

impl HclMember {
    /// Returns whether the member is a plain or a `dynamic` block.
    pub fn is_block(&self) -> bool {
        self.form != MemberForm::Argument
    }

    pub fn is_dynamic(&self) -> bool {
        self.form == MemberForm::DynamicBlock
    }
}

fn unreadable_file() -> Refusal {
    Refusal {
        kind: RefusalKind::Misfit,
        cause: "Its file could not be read.".to_owned(),
        next_step: "Make the change by hand.".to_owned(),
    }
}

/// Builds the tree from the flat lists that the host gives.
struct TreeBuilder<'f> {
    text: &'f str,
    flat: &'f FlatHcl,
    /// The indexes of each body's members, and of each member's bodies.
    members_of: Vec<Vec<usize>>,
    bodies_of: Vec<Vec<usize>>,
}

impl<'f> TreeBuilder<'f> {
    fn new(text: &'f str, flat: &'f FlatHcl) -> Self {
        let mut members_of = vec![Vec::new(); flat.bodies.len()];
        for (index, member) in flat.members.iter().enumerate() {
            members_of[member.parent as usize].push(index);
        }

        let mut bodies_of = vec![Vec::new(); flat.members.len()];
        for (index, body) in flat.bodies.iter().enumerate() {
            if let Some(member) = body.parent {
                bodies_of[member as usize].push(index);
            }
        }
        Self {
            text,
            flat,
            members_of,
            bodies_of,
        }
    }

    fn body(&self, index: usize, path: Vec<HclStep>, name_span: Span) -> HclBody {
        // Number the bodies by name, not by member: repeated blocks share one sequence of indexes.
        let mut counts: BTreeMap<&str, u32> = BTreeMap::new();
        let mut members = Vec::new();
        for &member in &self.members_of[index] {
            let node = &self.flat.members[member];
            let mut bodies = Vec::new();
            for &inner in &self.bodies_of[member] {
                let count = counts.entry(&node.name).or_default();
                let steps = [HclStep::Name(node.name.clone()), HclStep::Index(*count)];
                bodies.push(self.body(inner, [&path[..], &steps].concat(), node.name_span));
                *count += 1;
            }
            members.push(self.member(member, bodies));
        }

        let node = &self.flat.bodies[index];
        HclBody {
            path,
            span: node.span,
            name_span,
            is_object: node.is_object,
            is_single: node.is_single,
            members,
        }
    }

    fn member(&self, index: usize, bodies: Vec<HclBody>) -> HclMember {
        let node = &self.flat.members[index];
        let source = match node.form {
            MemberForm::Argument => &self.text[node.value_span.range()],
            MemberForm::Block | MemberForm::DynamicBlock => "",
        };
        HclMember {
            name: node.name.clone(),
            name_span: node.name_span,
            labels: node.labels.clone(),
            form: node.form,
            span: node.span,
            value_span: node.value_span,
            source: source.to_owned(),
            repetition: node.repetition.clone(),
            is_opaque: node.is_opaque,
            bodies,
        }
    }
}
