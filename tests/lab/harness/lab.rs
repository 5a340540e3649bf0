//! Finds the running lab, and starts programs that know of no other cluster.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::{env, fs};

use anyhow::{Context, Result, anyhow, ensure};

/// A waiting apply can outlast an interrupt, so `timeout` kills the whole process group.
const TIME_LIMIT: &str = "240s";

#[derive(Clone, Copy, Debug)]
pub enum Engine {
    Terraform,
    OpenTofu,
    /// Too old for `removed`.
    OldTerraform,
}

pub struct Lab {
    dir: PathBuf,
    server: String,
}

/// What a finished program left behind.
pub struct Output {
    pub code: i32,
    pub stdout: String,
    /// The command line and both streams, for error messages.
    pub transcript: String,
}

impl Lab {
    pub fn get() -> Result<&'static Lab> {
        static LAB: OnceLock<Result<Lab>> = OnceLock::new();
        LAB.get_or_init(Lab::connect).as_ref().map_err(|error| {
            anyhow!(
                "the lab is not up; run `tests/lab/lab.sh install && tests/lab/lab.sh up`: \
                {error:#}"
            )
        })
    }

    fn connect() -> Result<Lab> {
        let dir = match env::var_os("LAB_DIR") {
            Some(dir) => std::path::absolute(dir)?,
            None => env::home_dir()
                .context("no home directory")?
                .join(".cache/regraft-lab"),
        };
        let kubeconfig = fs::read_to_string(dir.join("run/kubeconfig")).context("no kubeconfig")?;
        let server = kubeconfig
            .lines()
            .find_map(|line| line.trim().strip_prefix("server: "))
            .context("no server")?;
        ensure!(
            server.starts_with("https://127.0.0.1:"),
            "{server} is not on loopback"
        );

        let lab = Lab {
            server: server.to_owned(),
            dir,
        };
        let run = lab.dir.join("run");
        lab.run(
            &lab.dir.join("bin/kubectl"),
            &["get", "--raw", "/readyz"],
            &run,
            &run,
        )?
        .success()?;
        Ok(lab)
    }

    pub fn program(&self, name: &str) -> PathBuf {
        self.dir.join("bin").join(name)
    }

    pub fn crds(&self) -> PathBuf {
        self.dir.join("crds")
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.dir.join("run/kubeconfig")
    }

    pub fn engine(&self, engine: Engine) -> PathBuf {
        self.dir.join(match engine {
            Engine::Terraform => "bin/terraform-1.13.5",
            Engine::OldTerraform => "bin/terraform-1.5.7",
            Engine::OpenTofu => "bin/tofu-1.11.5",
        })
    }

    /// Inherits only `PATH`, so the developer's clusters, credentials and `TF_*` settings stay out.
    pub fn run(&self, program: &Path, args: &[&str], dir: &Path, home: &Path) -> Result<Output> {
        let kubeconfig = self.kubeconfig();
        let output = Command::new("timeout")
            .args(["--signal=KILL", TIME_LIMIT])
            .arg(program)
            .args(args)
            .current_dir(dir)
            .stdin(Stdio::null())
            .env_clear()
            .env("PATH", env::var_os("PATH").unwrap_or_default())
            .env("HOME", home)
            .env("KUBECONFIG", &kubeconfig)
            .env("KUBE_CONFIG_PATH", &kubeconfig)
            .env("KUBE_HOST", &self.server)
            .env("TF_CLI_CONFIG_FILE", self.dir.join("cli.tfrc"))
            .env("TF_CLI_ARGS", "-no-color")
            .env("TF_INPUT", "0")
            .env("CHECKPOINT_DISABLE", "1")
            // Engines and providers are short-lived, and otherwise spend much of their time
            // collecting garbage.
            .env("GOGC", "400")
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env(
                "REGRAFT_CACHE_DIR",
                env::temp_dir().join("regraft-lab-cache"),
            )
            .output()
            .context("cannot start `timeout`")?;
        let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
        let stderr = String::from_utf8_lossy(&output.stderr);
        let transcript = format!(
            "$ {} {}\n{stdout}{stderr}",
            program.display(),
            args.join(" ")
        );
        let code = output
            .status
            .code()
            .with_context(|| format!("killed (the limit is {TIME_LIMIT}):\n{transcript}"))?;
        Ok(Output {
            code,
            stdout,
            transcript,
        })
    }
}

impl Output {
    pub fn success(self) -> Result<Output> {
        self.exits_with(&[0])
    }

    pub fn exits_with(self, codes: &[i32]) -> Result<Output> {
        ensure!(
            codes.contains(&self.code),
            "exit status {}, expected {codes:?}:\n{}",
            self.code,
            self.transcript
        );
        Ok(self)
    }
}
