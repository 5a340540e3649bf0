//! The directory under check. What costs a call to the host is asked for once, and only if needed.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::draft::Draft;
use super::table::Head;
use super::values::origins::visit_entry_points;
use crate::{Block, Directory, Location, ParsedExpr, ProviderUse, Read, ReadContext};

pub struct Context<'a> {
    pub directory: &'a Directory,
    pub head: &'a Head,
    pub provider: ProviderUse,
    /// The provider's resources, data sources and configurations.
    pub blocks: Vec<Block>,
    /// What override files add to those resources and data sources.
    pub overrides: Vec<Block>,
    texts: RefCell<BTreeMap<String, Rc<str>>>,
    /// The addresses that any expression names.
    referenced: OnceCell<BTreeSet<String>>,
    variables: OnceCell<Vec<Block>>,
    /// The resources and data sources of any provider.
    consumers: OnceCell<Vec<Block>>,
    /// The resource types in the roots that reach the directory.
    deployed_types: OnceCell<BTreeSet<String>>,
}

/// The argument that an expression lies in.
#[derive(Default)]
pub struct Consumer {
    /// `TYPE.argument`.
    pub name: String,
    /// Whether the expression is all of its value.
    pub is_whole: bool,
}

/// Returns what a table calls a block: `provider`, `TYPE` or `data.TYPE`.
pub fn target_of(block: &Block) -> String {
    match block.kind.as_str() {
        "provider" => "provider".to_owned(),
        "data" => format!("data.{}", block.label(0)),
        _ => block.label(0).to_owned(),
    }
}

pub fn address_of(block: &Block) -> String {
    if block.kind == "provider" {
        return format!("provider.{}", block.label(0));
    }
    block.address()
}

pub fn is_json(block: &Block) -> bool {
    block.path.ends_with(".json")
}

/// Tells whether a block lies in an override file.
pub fn is_override(block: &Block) -> bool {
    let name = block.path.rsplit('/').next().unwrap_or_default();
    let (stem, _) = name
        .trim_end_matches(".json")
        .rsplit_once('.')
        .unwrap_or_default();
    stem == "override" || stem.ends_with("_override")
}

impl<'a> Context<'a> {
    pub fn new(directory: &'a Directory, head: &'a Head) -> Self {
        let blocks = directory.find(&["resource", "data", "provider"], Some(&head.provider));
        let mut overrides = directory.find_overrides();
        overrides.retain(|own| blocks.iter().any(|block| is_same_object(block, own)));

        Self {
            directory,
            head,
            provider: directory.provider(&head.provider),
            blocks,
            overrides,
            texts: RefCell::default(),
            referenced: OnceCell::new(),
            variables: OnceCell::new(),
            consumers: OnceCell::new(),
            deployed_types: OnceCell::new(),
        }
    }

    pub fn text(&self, path: &str) -> Rc<str> {
        let mut texts = self.texts.borrow_mut();
        let slot = texts.entry(path.to_owned());
        slot.or_insert_with(|| self.directory.text(path).unwrap_or_default().into())
            .clone()
    }

    /// Returns the text at a place.
    pub fn excerpt(&self, at: &Location) -> String {
        self.text(&at.path)
            .get(at.span.range())
            .unwrap_or_default()
            .to_owned()
    }

    /// Starts a draft of a block. One in JSON is read through a stand-in, with its own arguments.
    pub fn draft(&self, block: &Block) -> Draft {
        if is_json(block) {
            return Draft::new(&block.path, 0, &stand_in_for_json(block));
        }
        let text = self.excerpt(&block.at(block.span));
        Draft::new(&block.path, block.span.start as usize, &text)
    }

    /// Lists the reads of a resource. Its `ignore_changes` is left out, as that changes in the draft.
    pub fn reads_of(&self, block: &Block) -> Vec<Read> {
        let mut reads = self.directory.reads(&block.address());
        reads.retain(|read| read.context != ReadContext::Ignored);
        reads
    }

    /// Tells whether an override file sets an argument or a block of a resource.
    pub fn is_overridden(&self, block: &Block, name: &str) -> bool {
        self.overrides.iter().any(|other| {
            let sets_it = other.attribute(name).is_some() || other.written(name).next().is_some();
            sets_it && is_same_object(block, other)
        })
    }

    /// Tells whether an expression names an address, and not an iterator that is spelt like it.
    pub fn is_referenced(&self, address: &str) -> bool {
        let referenced = self.referenced.get_or_init(|| {
            let references = self.directory.references().into_iter();
            references.map(|reference| reference.target).collect()
        });
        referenced.contains(address)
    }

    pub fn variable(&self, name: &str) -> Option<&Block> {
        let variables = self
            .variables
            .get_or_init(|| self.directory.find(&["variable"], None));
        variables.iter().find(|variable| variable.label(0) == name)
    }

    /// Finds the argument of a resource or a data source that a place lies in.
    pub fn consumer_at(&self, at: &Location) -> Option<Consumer> {
        let blocks = self
            .consumers
            .get_or_init(|| self.directory.find(&["resource", "data"], None));
        let start = at.span.start as usize;
        let holds = |block: &&Block| block.path == at.path && block.span.range().contains(&start);

        let top = blocks.iter().find(holds)?;
        let mut block = top;
        while let Some(child) = block.children.iter().find(holds) {
            block = child;
        }

        let mut arguments = block.attributes.iter();
        let argument = arguments.find(|own| own.value_span.range().contains(&start))?;
        Some(Consumer {
            name: format!("{}.{}", target_of(top), argument.name),
            is_whole: argument.value_span == at.span,
        })
    }

    /// Tells whether the directory is the copy of a remote module that `init` made.
    pub fn is_installed(&self) -> bool {
        self.directory
            .path()
            .split('/')
            .any(|part| part == ".terraform")
    }

    /// Tells whether a root that reaches the directory has a resource of one of these types.
    pub fn is_deployed_with(&self, types: &[String]) -> bool {
        let deployed = self
            .deployed_types
            .get_or_init(|| deployed_types(self.directory));
        types.iter().any(|kind| deployed.contains(kind))
    }
}

fn is_same_object(one: &Block, other: &Block) -> bool {
    one.kind == other.kind && one.kind != "provider" && one.address() == other.address()
}

fn stand_in_for_json(block: &Block) -> String {
    let mut text = "json {\n".to_owned();
    for attribute in &block.attributes {
        // JSON takes any key, and some of its values have no form in HCL.
        let is_name = ParsedExpr::or_unknown(&attribute.name).tree.names() == [&attribute.name];
        let has_form = ParsedExpr::parse(&attribute.source).is_some();
        if is_name {
            let value = if has_form {
                &attribute.source
            } else {
                "unknown"
            };
            text += &format!("{} = {value}\n", attribute.name);
        }
    }
    text + "}"
}

fn deployed_types(directory: &Directory) -> BTreeSet<String> {
    let mut types = BTreeSet::new();
    visit_entry_points(directory, &mut |root| {
        for resource in root.inventory().resources {
            types.insert(resource.address.resource_type().to_owned());
        }
    });
    types
}
