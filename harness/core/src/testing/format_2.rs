//! A stored receipt of format 1, as if it had been recorded in format 2.
//!
//! It serves until format 2 is released and its own receipts are stored. The trees are made up, so
//! only the program's live tests show that real ones fit.

use std::collections::HashMap;

use serde_json::json;

use super::repository::built_ins;
use super::stored::{Stored, stored};
use crate::client::RunSpec;
use crate::clients;
use crate::format::Format;
use crate::format::journal::{Entry, Line};
use crate::format::observation::{
    Activity, Aftermath, Connection, Observation, Origin, TreeNumber, kept_argv,
};
use crate::format::receipt::{INPUTS, JOURNAL, Receipt};

const REFUSED_REQUEST: &str = "CONNECT collector.test:443";

/// `name` is that of a receipt of Codex, whose frames hold the nonce only as plain text.
pub fn in_format_2(name: &str) -> Stored {
    let original = stored(name);
    let old_nonce = &original.inputs().nonce;
    let mut inputs = original.inputs().clone();
    inputs.format = Format::V2.number();
    inputs.nonce = Format::V2.new_nonce(&hex::decode(old_nonce).unwrap());
    let client = clients::named(&inputs.pin.client).unwrap();
    let spec = RunSpec::new(&inputs, client.profile(), built_ins()).unwrap();

    let mut rewriter = Rewriter {
        spec: &spec,
        entries: Vec::new(),
        steps: 0,
        trees: 0,
        running: HashMap::new(),
        aftermath: None,
    };
    for row in &original.receipt.rows {
        rewriter.add(row.entry.clone());
    }
    let mut journal = String::new();
    for (seq, entry) in rewriter.entries.into_iter().enumerate() {
        journal += &format!("{}\n", json!(Line { seq, entry }));
    }

    let mut files = original.files.clone();
    files.bytes.insert(JOURNAL.into(), journal.into());
    for bytes in files.bytes.values_mut() {
        *bytes = String::from_utf8_lossy(bytes)
            .replace(old_nonce, &inputs.nonce)
            .into();
    }
    files
        .bytes
        .insert(INPUTS.into(), serde_json::to_vec(&inputs).unwrap());
    files.seal();
    Stored {
        name: name.into(),
        receipt: Receipt::read(&files, None).unwrap(),
        files,
    }
}

struct Rewriter<'a> {
    spec: &'a RunSpec<'a>,
    entries: Vec<Entry>,
    steps: usize,
    trees: TreeNumber,
    /// By the recorder's number.
    running: HashMap<u32, Observation>,
    aftermath: Option<Aftermath>,
}

impl Rewriter<'_> {
    fn add(&mut self, mut entry: Entry) {
        if let Entry::Start { env, .. } = &mut entry {
            *env = self.spec.environment();
        }
        if self.spec.is_to_be_observed() {
            self.add_rows_before(&entry);
        }
        self.entries.push(entry);
    }

    fn add_rows_before(&mut self, entry: &Entry) {
        if let Entry::Step { .. } = entry {
            self.steps += 1;
        } else if let Entry::HookStart { run, command, .. } = entry {
            let tree = self.begin_tree(*run, command);
            self.running.insert(*run, tree);
        } else if let Entry::HookEnd(end) = entry {
            let mut tree = self.running.remove(&end.run).unwrap();
            if self.aftermath.is_none() {
                self.make_eventful(&mut tree);
            }
            self.entries.push(Entry::Observation(tree));
        } else if let Entry::Exec { argv, .. } = entry
            && argv[0] != self.spec.executable()
        {
            let tree = Observation {
                origin: Origin::Guest,
                argv: kept_argv(argv),
                ..self.begin_tree(0, "")
            };
            self.entries.push(Entry::Observation(tree));
        } else if let Entry::Close { .. } = entry {
            self.entries
                .extend(self.aftermath.take().map(Entry::Aftermath));
        }
    }

    fn begin_tree(&mut self, run: u32, command: &str) -> Observation {
        self.trees += 1;
        Observation::of_recorded(self.trees, run, self.steps - 1, command)
    }

    /// It asks the proxy for a host, and leaves a process running.
    fn make_eventful(&mut self, tree: &mut Observation) {
        self.entries.push(Entry::Tripwire {
            line: REFUSED_REQUEST.into(),
            model: false,
            tree: Some(tree.tree),
        });
        let connection = Connection::of_refused_request(REFUSED_REQUEST, false);
        tree.activity.connections.insert(connection);
        tree.left_running = vec![vec!["sleep".into()]];
        self.aftermath = Some(Aftermath {
            tree: tree.tree,
            activity: Activity::default(),
            still_running: Vec::new(),
        });
    }
}
