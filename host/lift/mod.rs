//! Rewrites an expression that is written in a module in the terms of a root that reaches it.
//!
//! Every symbol that a loop binds gets a unique name while lifting, so a child's names cannot capture a root's.

mod convert;
mod evaluate;
mod expressions;
mod fold;
mod functions;
mod import;
mod instances;
mod marker;
mod names;
mod need;
mod resources;
mod tidy;
mod traits;
mod types;

use std::collections::HashMap;
use std::rc::Rc;

pub use evaluate::{Instance, evaluate, instance_keys};
pub use import::{ImportOptions, LiftedImport, lift_import};
pub use instances::Instances;
pub use resources::ignores;

use crate::model::{CallPath, Directory, Item, Model, Place, Source};
use crate::syntax::{Expr, Kind};
use fold::Fold;
use need::Need;

/// What the successor tables say of a type's id.
#[derive(Clone, Default)]
pub struct Identity {
    /// In terms of `self`.
    pub id: Option<Expr>,
    /// What an omitted argument stands for, by its dotted path.
    pub defaults: Vec<(String, Expr)>,
    /// Why a person must check an id that rests on this.
    pub doubt: Option<String>,
}

/// By `type` or `data.type`.
pub type Identities = HashMap<String, Identity>;

/// Why an expression cannot be lifted.
#[derive(Clone, Debug)]
pub struct LiftFailure {
    /// The cause and the next step.
    pub reason: String,
    /// The references that were followed, up to the one that failed.
    pub chain: Vec<Link>,
}

#[derive(Clone, Debug)]
pub struct Link {
    pub text: String,
    pub place: Place,
}

/// One instance of a module.
struct Frame<'m> {
    directory: &'m Directory,
    /// The call, and the scope of its arguments.
    call: Option<(Item<'m>, Scope<'m>)>,
    /// `module.a.module.b.`
    prefix: String,
    /// The value of `path.module`.
    folder: String,
}

#[derive(Clone)]
struct Scope<'m> {
    frame: Rc<Frame<'m>>,
    source: Option<&'m Source>,
    /// Loop symbols, `each.key`, `each.value` and `count.index`, with their unique names.
    symbols: Vec<(String, String)>,
    /// What `self` is.
    this: Option<Item<'m>>,
}

impl<'m> Scope<'m> {
    fn new(frame: Frame<'m>) -> Self {
        Self {
            frame: Rc::new(frame),
            source: None,
            symbols: Vec::new(),
            this: None,
        }
    }

    /// The module's own scope, for text in one of its files.
    fn reading(&self, source: &'m Source) -> Self {
        Self {
            frame: self.frame.clone(),
            source: Some(source),
            symbols: Vec::new(),
            this: None,
        }
    }

    fn symbol(&self, name: &str) -> Option<&str> {
        self.symbols
            .iter()
            .rev()
            .find(|(written, _)| written == name)
            .map(|(_, unique)| unique.as_str())
    }
}

struct Lifter<'m> {
    model: &'m Model,
    identities: &'m Identities,
    fold: Fold<'m>,
    /// Put in the root's locals even where naming them would read better.
    inline_locals: bool,
    /// The top directory is a module, so nothing of its own but its variables may be named.
    for_consumers: bool,
    /// Give the root's variables the values that the files suggest.
    assume_values: bool,
    serial: usize,
    /// What has been read of each symbol so far.
    needs: HashMap<String, Need>,
    /// The references being followed, each with its full address.
    stack: Vec<(String, Link)>,
    refusals: Vec<LiftFailure>,
    /// A refusal that holds even where the reference could be kept.
    fatal: Option<usize>,
    /// The references that were followed.
    trail: Vec<String>,
    doubts: Vec<String>,
}

impl<'m> Lifter<'m> {
    fn new(
        model: &'m Model,
        identities: &'m Identities,
        root: &'m Directory,
        inline_locals: bool,
    ) -> (Self, Scope<'m>) {
        let lifter = Self {
            model,
            identities,
            fold: Fold::new(&root.module),
            inline_locals,
            for_consumers: false,
            assume_values: false,
            serial: 0,
            needs: HashMap::new(),
            stack: Vec::new(),
            refusals: Vec::new(),
            fatal: None,
            trail: Vec::new(),
            doubts: Vec::new(),
        };
        (
            lifter,
            Scope::new(Frame {
                directory: root,
                call: None,
                prefix: String::new(),
                folder: ".".to_owned(),
            }),
        )
    }

    fn symbol(&mut self, hint: &str) -> String {
        self.serial += 1;
        format!("{hint}#{}", self.serial)
    }

    /// A stand-in for a value that cannot be lifted.
    fn refuse(&mut self, reason: &str) -> Expr {
        let chain = self.stack.iter().map(|(_, link)| link.clone()).collect();
        self.refusals.push(LiftFailure {
            reason: reason.to_owned(),
            chain,
        });
        Expr::call(
            marker::REFUSED,
            vec![Expr::number(self.refusals.len() as i64 - 1)],
        )
    }

    /// The refusal that a finished expression depends on, if any.
    fn verdict(&self, expr: &Expr) -> Result<(), LiftFailure> {
        let plain = |reason: String| {
            Err(LiftFailure {
                reason,
                chain: Vec::new(),
            })
        };
        match (
            self.fatal.or_else(|| marker::refusal_in(expr)),
            self.traits(expr).impure,
        ) {
            (None, _) if self.fold.exhausted() => {
                plain("it grows too large to review; write the import by hand".to_owned())
            }
            (None, Some(function)) => plain(traits::impure_reason(&function)),
            (None, None) => Ok(()),
            (Some(index), _) => Err(self.refusals[index].clone()),
        }
    }
}

/// What an expression in the module at the end of `path` comes to. What is not known becomes an empty [`Kind::Opaque`].
pub fn resolve(model: &Model, identities: &Identities, path: &CallPath, expr: &Expr) -> Expr {
    let (mut lifter, top) = Lifter::new(model, identities, path.top, true);
    let (scope, _) = lifter.descend(top, path);
    let lifted = lifter.lift(expr, &scope, &Need::whole());
    lifter.shown(&lifted)
}

impl Lifter<'_> {
    /// A lifted expression as a rule sees it.
    fn shown(&self, lifted: &Expr) -> Expr {
        fn blank(expr: &Expr) -> Expr {
            match expr.args_of(marker::REFUSED) {
                Some(_) => Kind::Opaque(Vec::new()).into(),
                None => expr.kind().map(&mut blank).into(),
            }
        }
        match self.fold.exhausted() {
            true => Kind::Opaque(Vec::new()).into(),
            false => blank(&self.tidy(&tidy::without_conversions(lifted), &[], true)),
        }
    }
}
