//! One test's git repository, in a folder that outlives the test only if it fails.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::lab::{Lab, Output};
use super::{Engine, Fixture, Root};

pub struct Case {
    lab: &'static Lab,
    engine: Engine,
    fixture: Fixture,
    folder: PathBuf,
    /// Replaces `lab-` in every file, since all runs share one cluster.
    prefix: String,
}

impl Case {
    /// Runs `test` on a checkout of `cases/NAME.txt`.
    pub fn named<T>(
        name: &str,
        engine: Engine,
        test: impl FnOnce(&Case) -> Result<T>,
    ) -> Result<T> {
        Case::with(Fixture::load(&[name])?, engine, test)
    }

    pub fn with<T>(
        fixture: Fixture,
        engine: Engine,
        test: impl FnOnce(&Case) -> Result<T>,
    ) -> Result<T> {
        let lab = Lab::get()?;
        let folder = tempfile::Builder::new().prefix("regraft-lab-").tempdir()?;
        let prefix = format!("t{:08x}-", fastrand::u32(..));
        let case = Case {
            lab,
            engine,
            fixture,
            folder: folder.path().to_owned(),
            prefix,
        };
        case.check_out()
            .and_then(|()| test(&case))
            .with_context(|| {
                format!(
                    "under {engine:?}; files and commands.log kept in {}",
                    folder.keep().display()
                )
            })
    }

    fn check_out(&self) -> Result<()> {
        self.write(".gitignore", ".terraform/\nterraform.tfstate*\n")?;
        for (path, text) in self.fixture.files(None) {
            self.write(path, text)?;
        }

        self.git(&["init", "--quiet", "--initial-branch=main"])?;
        self.commit().map(drop)
    }

    /// Writes the files of a stage over the checkout.
    pub fn stage(&self, name: &str) -> Result<()> {
        ensure!(
            self.fixture.files(Some(name)).next().is_some(),
            "the case has no stage `{name}`"
        );

        self.fixture
            .files(Some(name))
            .try_for_each(|(path, text)| self.write(path, text))
    }

    /// Commits everything, and returns the commit's id.
    pub fn commit(&self) -> Result<String> {
        self.git(&["add", "--all"])?;
        self.git(&[
            "-c",
            "user.name=lab",
            "-c",
            "user.email=lab@example.test",
            "commit",
            "--allow-empty",
            "-qm",
            ".",
        ])?;
        Ok(self.git(&["rev-parse", "HEAD"])?.trim().to_owned())
    }

    pub fn root(&self, dir: &str) -> Root<'_> {
        Root::new(self, dir)
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.folder.join("repo").join(path)
    }

    pub fn read(&self, path: &str) -> Result<String> {
        fs::read_to_string(self.path(path)).with_context(|| format!("cannot read {path}"))
    }

    /// A path that starts with `../` lies beside the repository, where regraft does not look.
    pub fn write(&self, path: &str, text: &str) -> Result<()> {
        let path = self.path(path);
        fs::create_dir_all(path.parent().context("no parent directory")?)?;
        Ok(fs::write(path, text.replace("lab-", &self.prefix))?)
    }

    /// The text of every file that git would track, by path.
    pub fn files(&self) -> Result<BTreeMap<String, String>> {
        let paths = self.git(&["ls-files", "--cached", "--others", "--exclude-standard"])?;
        let present = paths.lines().filter(|path| self.path(path).exists());
        present
            .map(|path| Ok((path.to_owned(), self.read(path)?)))
            .collect()
    }

    /// The files that `fmt -check` rejects.
    pub fn unformatted(&self) -> Result<BTreeSet<String>> {
        let output = self
            .run_engine(".", &["fmt", "-check", "-recursive"])?
            .exits_with(&[0, 3])?;
        Ok(output.stdout.lines().map(Into::into).collect())
    }

    pub fn run_engine(&self, dir: &str, args: &[&str]) -> Result<Output> {
        self.run(&self.engine_path(), dir, args)
    }

    pub fn engine_path(&self) -> PathBuf {
        self.lab.engine(self.engine)
    }

    pub fn run(&self, program: &Path, dir: &str, args: &[&str]) -> Result<Output> {
        let output = self.lab.run(program, args, &self.path(dir), &self.folder)?;
        let mut log = fs::File::options()
            .create(true)
            .append(true)
            .open(self.folder.join("commands.log"))?;
        writeln!(log, "# in {dir}\n{}", output.transcript)?;
        Ok(output)
    }

    fn git(&self, args: &[&str]) -> Result<String> {
        Ok(self.run(Path::new("git"), ".", args)?.success()?.stdout)
    }
}
