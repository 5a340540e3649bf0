//! The state shared by all checks of one directory against a provider's table.
//!
//! A [`Context`] contains the provider's blocks and versions. Other lookups, such as file texts and
//! variables, each cost a call to the host, so they are made on first use and cached.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::draft::Draft;
use super::table::Head;
use super::values::origins::visit_entry_points;
use crate::{Block, Directory, Location, ParsedExpr, ProviderUse, Read, ReadContext};

/// The directory being checked, with cached results of calls to the host.
pub struct Context<'a> {
    pub directory: &'a Directory,
    pub head: &'a Head,
    pub provider: ProviderUse,
    /// The provider's resources, data sources and configurations.
    pub blocks: Vec<Block>,
    /// The blocks in override files that modify those resources and data sources.
    pub overrides: Vec<Block>,
    texts: RefCell<BTreeMap<String, Rc<str>>>,
    /// The addresses that any expression refers to.
    referenced: OnceCell<BTreeSet<String>>,
    variables: OnceCell<Vec<Block>>,
    /// The resources and data sources of any provider.
    consumers: OnceCell<Vec<Block>>,
    /// The resource types in the roots that reach the directory.
    deployed_types: OnceCell<BTreeSet<String>>,
}

/// The argument of a resource or data source that contains a given expression.
#[derive(Default)]
pub struct Consumer {
    /// The argument's name, as `TYPE.argument`.
    pub name: String,
    /// Whether the expression is the argument's entire value.
    pub is_whole: bool,
}

/// Returns the name by which a table refers to a block: `provider`, `TYPE` or `data.TYPE`.
pub fn target_of(block: &Block) -> String {
    match block.kind.as_str() {
        "provider" => "provider".to_owned(),
        "data" => format!("data.{}", block.resource_type()),
        // The first label of a `resource` block is its type.
        _ => block.label(0).to_owned(),
    }
}

pub fn address_of(block: &Block) -> String {
    if block.kind == "provider" {
        return format!("provider.{}", block.name());
    }
    block.address()
}

pub fn is_json(block: &Block) -> bool {
    block.path.ends_with(".json")
}

/// Returns whether a block is in an override file, such as `override.tf` or `a_override.tf.json`.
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
        overrides.retain(|candidate| blocks.iter().any(|block| is_same_object(block, candidate)));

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

    /// Returns the source text at a location.
    pub fn excerpt(&self, at: &Location) -> String {
        self.text(&at.path)
            .get(at.span.range())
            .unwrap_or_default()
            .to_owned()
    }

    /// Creates an editable copy of a block. A JSON block is replaced by an HCL stand-in that has
    /// only its top-level arguments.
    pub fn draft(&self, block: &Block) -> Draft {
        if is_json(block) {
            return Draft::new(&block.path, 0, &render_json_block_as_hcl(block));
        }
        let text = self.excerpt(&block.at(block.span));
        Draft::new(&block.path, block.span.start as usize, &text)
    }

    /// Returns the expressions that read a resource. Items of its `ignore_changes` are excluded,
    /// because they are edited as part of the block's draft.
    pub fn reads_of(&self, block: &Block) -> Vec<Read> {
        let mut reads = self.directory.reads(&block.address());
        reads.retain(|read| read.context != ReadContext::Ignored);
        reads
    }

    /// Returns whether an override file sets an argument or a block of a resource.
    pub fn is_overridden(&self, block: &Block, name: &str) -> bool {
        self.overrides.iter().any(|other| {
            let sets_it = other.attribute(name).is_some() || other.written(name).next().is_some();
            sets_it && is_same_object(block, other)
        })
    }

    /// Returns whether any expression refers to `address`. A loop variable with the same spelling
    /// does not count.
    pub fn is_referenced(&self, address: &str) -> bool {
        let referenced = self.referenced.get_or_init(|| {
            self.directory
                .references()
                .into_iter()
                .map(|reference| reference.target)
                .collect()
        });
        referenced.contains(address)
    }

    pub fn variable(&self, name: &str) -> Option<&Block> {
        let variables = self
            .variables
            .get_or_init(|| self.directory.find(&["variable"], None));
        variables.iter().find(|variable| variable.name() == name)
    }

    /// Finds the argument of a resource or a data source that contains a location.
    pub fn consumer_at(&self, at: &Location) -> Option<Consumer> {
        let blocks = self
            .consumers
            .get_or_init(|| self.directory.find(&["resource", "data"], None));
        let start = at.span.start as usize;
        let contains_location =
            |block: &&Block| block.path == at.path && block.span.range().contains(&start);

        let top_level_block = blocks.iter().find(contains_location)?;
        let mut block = top_level_block;
        while let Some(child) = block.children.iter().find(contains_location) {
            block = child;
        }

        let argument = block
            .attributes
            .iter()
            .find(|candidate| candidate.value_span.range().contains(&start))?;
        Some(Consumer {
            name: format!("{}.{}", target_of(top_level_block), argument.name),
            is_whole: argument.value_span == at.span,
        })
    }

    /// Returns whether the directory is the copy of a remote module that `init` made.
    pub fn is_installed(&self) -> bool {
        self.directory
            .path()
            .split('/')
            .any(|part| part == ".terraform")
    }

    /// Returns whether a root that reaches the directory has a resource of one of these types.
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

/// Builds an HCL block with the arguments of a JSON block, so that the same checks can read it.
fn render_json_block_as_hcl(block: &Block) -> String {
    let mut text = "json {\n".to_owned();
    for attribute in &block.attributes {
        // Skip keys that are not HCL identifiers, and use `unknown` for values with no HCL form.
        let is_name = ParsedExpr::or_unknown(&attribute.name).tree.names() == [&attribute.name];
        let is_valid_hcl = ParsedExpr::parse(&attribute.source).is_some();
        if is_name {
            let value = if is_valid_hcl {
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
