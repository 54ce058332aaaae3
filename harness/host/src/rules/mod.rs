//! The named claims that the gate checks. An id, once released, keeps its meaning.

mod finding;

pub use finding::{Finding, Findings, Severity, Verdict};

#[derive(Debug, PartialEq, Eq)]
pub struct Rule {
    pub id: &'static str,
    pub group: Group,
    pub claim: &'static str,
    /// Why it matters, or what to do when it is broken.
    pub detail: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    /// The receipt's files and where they come from.
    Receipt,
    /// The journal's account of the run.
    Evidence,
    /// What a scenario asks for.
    Expectation,
    /// Faults of a hook or plugin. Only these can be allowed by id.
    Hook,
}

macro_rules! rules {
    ($($group:ident { $($name:ident $id:literal $claim:literal $detail:literal)* })*) => {
        $($(pub static $name: $crate::rules::Rule =
            $crate::rules::Rule { id: $id, group: $crate::rules::Group::$group, claim: $claim, detail: $detail };)*)*
        pub static RULES: &[&$crate::rules::Rule] = &[$($(&$name,)*)*];
    };
}
pub(crate) use rules;

rules! {
    Receipt {
        RECEIPT_SEALED "receipt-sealed"
            "Every file is there, readable, and listed in SHA256SUMS with its digest."
            "The receipt was damaged, edited or never finished. Get it again from where it was made."
        RECEIPT_SIGNED "receipt-signed"
            "With --signers, SHA256SUMS is signed by an allowed key."
            "Anyone can recompute a digest, so only a signature says who made a receipt."
        INPUTS_GENUINE "inputs-genuine"
            "A scenario, fixture or pin that claims to be built in is; every digest in inputs.json adds up."
            "Released built-ins are known by digest. A changed copy is fine when it is run as a file of your own."
        READBACK_MATCHES "readback-matches"
            "The client and the guest read back from the image are the pinned client and the guest that was sent."
            "The sandbox held other bytes than the ones that were verified."
        ISOLATION_HELD "isolation-held"
            "The sandbox was as strict as promised, by its own record and by the guest's reading of /proc."
            "docs/isolation.md lists the promise, and what the embedded sandbox cannot enforce."
        RUN_FINISHED "run-finished"
            "The guest took every step and exited 0."
            "A run that was interrupted, or stopped at a limit, keeps what it saw and proves nothing."
        REPORT_AGREES "report-agrees"
            "A stored report.json has the verdict and the probes that the evidence gives."
            "The report is never evidence. One written by an earlier revision of the gate only earns a warning."
    }
    Evidence {
        JOURNAL_WHOLE "journal-whole"
            "The journal's rows are numbered in order, from this run's opening row to one closing row."
            "A row is missing, unreadable or from another run."
        STEPS_AS_PLANNED "steps-as-planned"
            "The harness did what the scenario implies: nothing lost, extra, changed or out of order."
            "The gate derives the plan from inputs.json and compares every step, write, command and outgoing frame."
        LAUNCH_AS_PLANNED "launch-as-planned"
            "Each client process has the planned arguments, environment and folder."
            "Other arguments could skip hooks or approvals."
        FILES_AS_BUILT "files-as-built"
            "Each snapshot of the plugin's files is whole, and matches its build."
            "The digests are read back from the sandbox's disk after each change."
        COMMANDS_SUCCEEDED "commands-succeeded"
            "Each setup command, and each call of the client's installer, exits 0."
            "The finding shows the command's output."
        PROCESS_LIFE "process-life"
            "Processes do not overlap or share a PID or session, and each frame lies within its own process's life."
            "Otherwise a restart is not shown to be one."
        CLEAN_EXIT "clean-exit"
            "Each client process exits 0 once its stdin is closed."
            "The client crashed or was killed; the journal's log rows may say why."
        CLIENT_IDENTITY "client-identity"
            "The client reports the pinned version, and the PID that the guest started."
            "The frames come from some other process."
        ONE_SESSION "one-session"
            "Every frame and hook input belongs to its process's session."
            "A row from another session says nothing about this one."
        PERMISSION_MODE "permission-mode"
            "Every frame and hook input shows the default permission mode."
            "A bypass mode changes what hooks and approvals do."
        CONTROLS_ANSWERED "controls-answered"
            "Each control request has one successful reply, before the next request."
            "An unanswered control is not shown to have been applied."
        TURNS_COMPLETE "turns-complete"
            "Each prompt has one start, one result and one end, in order, within its step."
            "Without them, a hook's run cannot be tied to its prompt."
        HOOKS_PAIRED "hooks-paired"
            "Each hook has one start and one completion, within its step unless it is async."
            "A completion after the turn's result is legitimate. One after the next step is not."
        WITNESSES_AGREE "witnesses-agree"
            "Each marker or recorded run is borne out by the client's own frames, and the reverse."
            "Where a hook has two witnesses, one alone proves nothing."
        BLOCKER_HELD "blocker-held"
            "The blocker ran once on each probe, and stopped it."
            "Only then does a silent plugin mean absent, and not never asked."
        STARTUP_FITS "startup-fits"
            "The synthetic plugin's SessionStart hook runs once in a process that starts with it, and in no other."
            "The startup marker must name the build that the process's first probe finds."
        NO_MODEL_USE "no-model-use"
            "A probe shows no model request, turn, API time, token, cost or retry."
            "A prompt that reaches a model was not stopped by the blocker."
        REQUESTS_WHOLE "requests-whole"
            "Each model request is whole, and the client's frames show the stand-in's answer to it."
            "What the model saw is judged from these requests, so none may be lost or altered."
        RELOAD_SUCCEEDED "reload-succeeded"
            "Each reload is applied, not held, and has no load error."
            "What runs after a failed reload says nothing about reloading."
        SETTINGS_READ_BACK "settings-read-back"
            "The settings that the client reports are the ones that were written."
            "A disable that the client never saw cannot be judged."
        LOADED_STATE_FITS "loaded-state-fits"
            "The plugins, versions, tools and servers that the client lists fit the scenario and the hooks that ran."
            "A listing never proves that a hook ran, but it must not contradict it."
        FRAMES_UNDERSTOOD "frames-understood"
            "No frame that could bear on a claim goes unread."
            "Unknown frames are kept whole. One that speaks of hooks, models or permissions is rejected; others warn."
        CLIENT_CAN "client-can"
            "The client can take each step and fire each event that the scenario names."
            "Where another client can, limit the step or the expectation to it with `client = \"NAME\"`."
        TOOLS_PRESENT "tools-present"
            "No hook failed for want of a program that the machine has and the sandbox lacks."
            "That is not the plugin's fault. Add the program with `tools = [\"NAME\"]`, --tool or --image."
    }
    Expectation {
        EXPECT_DENIED "expect-denied"
            "`denied`: a hook refused the call, the tool did not run, and the model was told."
            "An interpreter that exits 2 for a missing script has not denied anything."
        EXPECT_ALLOWED "expect-allowed"
            "`allowed`: the tool ran, and no hook asked for approval."
            "The harness approves like a user, once the hooks have answered."
        EXPECT_ASKED "expect-asked"
            "`asked`: a hook sent the call to the user for approval."
            "The client must name a hook as its reason for asking."
        EXPECT_REWRITTEN "expect-rewritten"
            "`rewritten`: a hook changed the input, and the tool ran with it."
            "The harness's own PostToolUse hook sees the input that ran."
        EXPECT_BLOCKED "expect-blocked"
            "`blocked`: a hook stopped the prompt, and no request reached the model."
            "A hook that refuses while the request goes out has blocked nothing."
        EXPECT_CONTINUED "expect-continued"
            "`continued`: a Stop hook made the model go on."
            "There must be another model request after the model had finished."
        EXPECT_COMPACTED "expect-compacted"
            "`compacted`: the conversation was compacted, or a hook stopped that."
            "Clients differ in which answer stops a compaction; see docs/clients.md."
        EXPECT_RAN "expect-ran"
            "`ran`, `not_ran`: a hook ran on the event, or none did."
            "A hook that could not start has not run, and is not absent either."
        EXPECT_MODEL "expect-model"
            "`model_sees`, `model_never_sees`, `subagent_sees`: the text is, or is not, in the step's requests."
            "Only what the step adds counts, and never the scenario's own words."
        EXPECT_FILE "expect-file"
            "`file`, `no_file`, `file_contains`: the workspace is as stated after the step."
            "The guest looks once the turn and its hooks have ended."
        EXPECT_BUILD "expect-build"
            "`build`: the named build's hook code ran, or none did."
            "A script is read at each run and its declaration only at load; where they differ, the result is `mixed`."
    }
    Hook {
        PLUGIN_LOADED "plugin-loaded"
            "The client loads the plugin and its hooks."
            "One bad key can cost a plugin all its hooks, with no message to the user."
        EVENT_KNOWN "event-known"
            "No event name is a near miss of one that the client knows."
            "Clients drop an unknown event in silence."
        MATCHER_MATCHES "matcher-matches"
            "No matcher is a near miss, or in the wrong syntax."
            "A matcher is a list of exact names or a regular expression, never a permission rule."
        HOOK_STARTS "hook-starts"
            "Each hook's program can be started."
            "A guard that cannot start lets everything through, unless its interpreter exits 2 and so refuses everything."
        HOOK_SURVIVES "hook-survives"
            "No hook crashes on a harmless action."
            "The client goes ahead after any exit code but 2."
        HOOK_IN_TIME "hook-in-time"
            "No hook times out on a harmless action."
            "The client goes ahead without its answer."
        ANSWER_HONOURED "answer-honoured"
            "Each answer has a form that the client acts on."
            "Clients report an ignored answer as a success."
        CONTEXT_WHOLE "context-whole"
            "Context that a hook adds reaches the model whole."
            "Past the client's limit, the model gets only the start."
        PATH_WITH_SPACE "path-with-space"
            "Each hook does the same when the plugin, home and project paths hold spaces."
            "Quote every path in the command and in the script."
        DISABLED_STAYS_OFF "disabled-stays-off"
            "No hook runs after the plugin is disabled and the client restarted."
            "A plugin that copies a hook into the user's settings escapes the user's control."
        STOP_LETS_GO "stop-lets-go"
            "Each Stop hook lets the turn end."
            "Exit 0 with no decision when `stop_hook_active` is true."
        UPDATE_DELIVERED "update-delivered"
            "An update delivers the new content."
            "Claude Code's installer does nothing while the version stays the same."
        UPDATE_WINDOW "update-window"
            "No hook is skipped between an update and the user's next action."
            "A client that asks for trust again runs without the guard until it gets it."
        HARMLESS_ALLOWED "harmless-allowed"
            "No hook refuses a harmless action."
            "That may be meant; then allow this rule."
        GUARD_IS_SYNC "guard-is-sync"
            "No hook on an event that decides is async."
            "The client does not wait for an async hook, so it can refuse nothing."
        MESSAGE_SEEN "message-seen"
            "What a hook prints is seen by the user or the model."
            "On most events, plain output goes nowhere."
        NO_NETWORK "no-network"
            "Nothing tries to reach the network."
            "The tripwire is the sandbox's proxy and API address. It cannot see a program that ignores the proxy."
        NO_LEFTOVERS "no-leftovers"
            "Uninstalling leaves no file or setting of the plugin's."
            "Keep state in the plugin's data folder, which the client removes."
        HOOK_IS_QUICK "hook-is-quick"
            "No hook adds over a second to each call, or over five to a session."
            "The figure is the hook's fastest run, so a busy machine does not raise it."
        HOOK_EXERCISED "hook-exercised"
            "Each declared hook was fired."
            "A hook that was not fired is not shown to work. A scenario may be able to reach it."
    }
}
