//! The engine's commands in one root module.

use anyhow::{Context, Result, ensure};

use super::lab::Output;
use super::{Case, Plan, State};

#[derive(Clone)]
pub struct Root<'a> {
    case: &'a Case,
    dir: String,
    /// Passed to each plan and apply.
    flags: Vec<String>,
}

impl<'a> Root<'a> {
    pub(super) fn new(case: &'a Case, dir: &str) -> Self {
        Root {
            case,
            dir: dir.to_owned(),
            flags: Vec::new(),
        }
    }

    /// The same root, planned and applied with one more flag, such as `-var=size=2`.
    pub fn with(&self, flag: &str) -> Self {
        let mut root = self.clone();
        root.flags.push(flag.to_owned());
        root
    }

    pub fn run(&self, args: &[&str]) -> Result<Output> {
        self.case.run_engine(&self.dir, args)
    }

    pub fn run_with_flags(&self, args: &[&str]) -> Result<Output> {
        self.run(
            &args
                .iter()
                .copied()
                .chain(self.flags.iter().map(String::as_str))
                .collect::<Vec<_>>(),
        )
    }

    /// Initialises the root and applies its code.
    pub fn deploy(&self) -> Result<State> {
        self.run(&["init"])?.success()?;
        self.run_with_flags(&["apply", "-auto-approve"])?
            .success()?;
        // The provider learns an ingress class's uid only at the next refresh.
        if self
            .state()?
            .objects()
            .iter()
            .any(|object| object.uid.is_empty())
        {
            self.run_with_flags(&["apply", "-refresh-only", "-auto-approve"])?
                .success()?;
        }
        let state = self.state()?;
        ensure!(!state.objects().is_empty(), "{} deployed nothing", self.dir);
        Ok(state)
    }

    pub fn switch_provider(&self, from: &str, to: &str) -> Result<()> {
        let path = format!("{}/versions.tf", self.dir);
        let text = self.case.read(&path)?;
        ensure!(text.contains(from), "{path} does not pin {from}");

        self.case.write(&path, &text.replace(from, to))?;
        self.run(&["init", "-upgrade"])?.success().map(drop)
    }

    pub fn plan(&self) -> Result<Plan> {
        let file = self
            .case
            .path(&format!("../{:08x}.tfplan", fastrand::u32(..)))
            .display()
            .to_string();
        self.run_with_flags(&["plan", "-out", &file])?.success()?;
        let json = self.run(&["show", "-json", &file])?.success()?.stdout;
        Ok(Plan {
            file,
            json: serde_json::from_str(&json)?,
        })
    }

    /// Runs `regraft verify` on a plan.
    pub fn verify(&self, plan: &Plan) -> Result<Output> {
        let file = format!("{}.json", plan.file);
        std::fs::write(&file, plan.json.to_string())?;
        self.case.regraft("verify", &[&file])
    }

    pub fn apply(&self, plan: &Plan) -> Result<State> {
        self.run(&["apply", &plan.file])?.success()?;
        self.state()
    }

    pub fn assert_settled(&self) -> Result<()> {
        self.run_with_flags(&["plan", "-detailed-exitcode"])?
            .success()
            .map(drop)
            .context("the plan is not empty")
    }

    /// Reads the local state file, which spares an engine run.
    pub fn state(&self) -> Result<State> {
        let workspace = self
            .case
            .read(&format!("{}/.terraform/environment", self.dir));
        let file = match workspace.as_deref() {
            Ok("default") | Err(_) => "terraform.tfstate".to_owned(),
            Ok(name) => format!("terraform.tfstate.d/{name}/terraform.tfstate"),
        };
        Ok(State {
            json: serde_json::from_str(&self.case.read(&format!("{}/{file}", self.dir))?)?,
        })
    }

    /// Replaces the state by an edited copy of it.
    pub fn push_state(&self, state: &State) -> Result<()> {
        let file = self.case.path("../pushed.tfstate");
        std::fs::write(&file, state.json.to_string())?;
        self.run(&["state", "push", "-force", &file.display().to_string()])?
            .success()
            .map(drop)
    }
}
