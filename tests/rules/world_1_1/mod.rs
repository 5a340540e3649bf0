//! Calls each function that world 1.1 adds, from a component's side.
//!
//! `probe-1.1/src/lib.rs` says how a call is written. `components/build.sh` builds that probe.

mod declarations;
mod estate;
mod raise_module;
mod rename_argument;
mod secrets;
mod set_argument;
mod texts;

use crate::findings_of;
use crate::repo::{Repo, split, text};

const PROBE: &[u8] = include_bytes!("../probe-1.1.wasm");

/// A repository in which the probe is loaded.
struct Probed {
    repo: Repo,
    directory: &'static str,
    is_trusted: bool,
}

impl Probed {
    fn new(files: &str) -> Self {
        let repo = Repo::new(files);
        repo.write("probe.wasm", PROBE);
        Self {
            repo,
            directory: ".",
            is_trusted: false,
        }
    }

    /// Has the calls made in another directory than the top.
    fn within(self, directory: &'static str) -> Self {
        Self { directory, ..self }
    }

    fn trusted(self) -> Self {
        Self {
            is_trusted: true,
            ..self
        }
    }

    /// Tells the probe which call to make in the next run.
    fn prepare(&self, call: &str) {
        let call = toml::Value::from(call);
        let configuration = format!(
            "set.probe.call = {call}\nset.probe.in = \"{}\"\n\n\
             [[rule]]\npath = \"probe.wasm\"\ntrust = {}\n",
            self.directory, self.is_trusted
        );
        self.repo.write("regraft.toml", configuration);
    }

    /// Makes a call, and returns the answer or the refusal. A call that gives no edits has neither.
    #[track_caller]
    fn ask(&self, call: &str) -> String {
        self.prepare(call);
        let report = self.repo.report("");
        if let Some(finding) = findings_of(&report, "probe").first() {
            return text(&finding["message"]).to_owned();
        }

        assert!(!report["not_inspected"].to_string().contains("probe"));
        NO_EDITS.to_owned()
    }

    /// Applies the edits that a call gives.
    #[track_caller]
    fn fix(&self, call: &str) {
        assert_eq!(self.ask(call), "edits");
        let output = self.repo.regraft("fix --unsafe --select probe/answer");

        let outcome = format!("{}{}", output.stdout, output.stderr);
        assert_eq!(self.ask(call), NO_EDITS, "{outcome}");
    }
}

const NO_EDITS: &str = "no edits";

/// Asserts what a call does to some files, in which `«old→new»` marks each change.
///
/// The same must hold for files with CRLF.
#[track_caller]
fn assert_edits(call: &str, marked_files: &str) {
    for line_break in ["\n", "\r\n"] {
        let probed = Probed::new("");
        let files = split(marked_files).files;
        for (path, marked) in files.iter() {
            let old = unmark(marked, "$old").replace('\n', line_break);
            probed.repo.write(path, old);
        }

        probed.fix(call);

        for (path, marked) in files.iter() {
            let new = unmark(marked, "$new").replace('\n', line_break);
            assert_eq!(probed.repo.read(path), new, "{path}");
        }
    }
}

/// Puts one side of each `«old→new»` in its place.
fn unmark(marked: &str, side: &str) -> String {
    let change = regex::Regex::new("«(?<old>[^→]*)→(?<new>[^»]*)»").unwrap();
    change.replace_all(marked, side).into_owned()
}

#[track_caller]
fn assert_answer(call: &str, files: &str, answer: &str) {
    assert_eq!(Probed::new(files).ask(call), answer);
}
