//! One seed's repository: two roots that share up to three levels of modules.

use fastrand::Rng;

use super::module::Module;
use super::scope::chance;
use super::variable::Source;
use crate::harness::Fixture;

/// At different depths, so that `path.module` differs between them.
const ROOTS: [(&str, &str); 2] = [("staging", "lab-s"), ("live/eu", "lab-l")];

pub struct Tree {
    pub fixture: Fixture,
    /// Each root's directory, and the tfvars to deploy it with. The repository holds other values.
    pub roots: Vec<(&'static str, String)>,
}

impl Tree {
    pub fn generate(seed: u64) -> Tree {
        let rng = &mut Rng::with_seed(seed);
        let mut modules: Vec<Module> = Vec::new();
        for level in (1..=rng.u8(1..=3)).rev() {
            let children = callees(rng, &modules);
            let module = Module::generate(rng, &format!("modules/level{level}"), false, &children);
            modules.push(module);
        }

        let mut tree = Tree {
            fixture: Fixture::default(),
            roots: Vec::new(),
        };
        for (dir, stem) in ROOTS {
            let children = callees(rng, &modules);
            let root = Module::generate(rng, dir, true, &children);
            let mut deployed = format!("{} = {stem:?}\n", root.stem);
            let mut decoy = format!("{} = \"decoy\"\n", root.stem);
            for variable in &root.variables {
                // The engine loads the decoys too, so only a variable that the deployment sets may
                // have one.
                let argument = variable.argument(rng, Source::Literal);
                if !argument.is_empty() {
                    decoy += &variable.argument(rng, Source::Literal);
                }
                deployed += &argument;
            }

            tree.fixture.pin_provider(dir);
            tree.fixture.add(format!("{dir}/main.tf"), root.code);
            tree.fixture.add(format!("{dir}/terraform.tfvars"), decoy);
            tree.roots.push((dir, deployed));
        }

        for module in modules {
            tree.fixture
                .add(format!("{}/main.tf", module.dir), module.code);
        }
        tree
    }
}

/// The next level down, and at times a second call to any level below.
fn callees<'a>(rng: &mut Rng, below: &'a [Module]) -> Vec<&'a Module> {
    let mut callees = Vec::from_iter(below.last());
    if let Some(second) = rng.choice(below)
        && chance(rng, 30)
    {
        callees.push(second);
    }
    callees
}
