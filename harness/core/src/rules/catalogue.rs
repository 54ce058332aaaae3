//! Every rule, with its id and its claim. An id, once released, keeps its meaning.
//!
//! `tenterhook explain` and docs/rules.md are made from this list.

use crate::format::Format;

/// What a rule is about.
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
    /// What an audit holds against a plugin.
    Audit,
}

struct Definition {
    id: &'static str,
    group: Group,
    since: Format,
    claim: &'static str,
    note: &'static str,
}

impl Rule {
    pub fn from_id(id: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|rule| rule.id() == id)
    }

    pub fn id(self) -> &'static str {
        self.definition().id
    }

    pub fn group(self) -> Group {
        self.definition().group
    }

    /// Whether a receipt of this format is held to the rule. An old receipt is never asked for
    /// evidence that it could not record.
    pub fn applies_to(self, format: Format) -> bool {
        self.definition().since <= format
    }

    pub fn claim(self) -> &'static str {
        self.definition().claim
    }

    /// Why it matters, or what to do when it is broken.
    pub fn note(self) -> &'static str {
        self.definition().note
    }
}

/// Declares `Rule`, with one variant and one `Definition` for each entry.
macro_rules! rules {
    ($($name:ident $fields:tt)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Rule {
            $($name,)*
        }

        impl Rule {
            pub const ALL: &[Self] = &[$(Self::$name,)*];

            fn definition(self) -> Definition {
                match self {
                    $(Self::$name => Definition $fields,)*
                }
            }
        }
    };
}

rules! {
    ReceiptSealed {
        id: "receipt-sealed",
        group: Group::Receipt,
        since: Format::V1,
        claim: "Every file is there, readable, and listed in SHA256SUMS with its digest.",
        note: "The receipt was damaged, edited or never finished. Get it again from where it was \
               made.",
    }
    ReceiptSigned {
        id: "receipt-signed",
        group: Group::Receipt,
        since: Format::V1,
        claim: "With --signers, SHA256SUMS is signed by an allowed key.",
        note: "Anyone can recompute a digest, so only a signature says who made a receipt.",
    }
    InputsGenuine {
        id: "inputs-genuine",
        group: Group::Receipt,
        since: Format::V1,
        claim: "A scenario, fixture or pin that claims to be built in is; every digest in \
                inputs.json adds up.",
        note: "Released built-ins are known by digest. A changed copy is fine when it is run as a \
               file of your own.",
    }
    ReadbackMatches {
        id: "readback-matches",
        group: Group::Receipt,
        since: Format::V1,
        claim: "The client and the guest read back from the image are the pinned client and the \
                guest that was sent.",
        note: "The sandbox held other bytes than the ones that were verified.",
    }
    IsolationHeld {
        id: "isolation-held",
        group: Group::Receipt,
        since: Format::V1,
        claim: "The sandbox was as strict as promised, by its own record and by the guest's \
                reading of /proc.",
        note: "docs/isolation.md lists the promise, and what the embedded sandbox cannot enforce.",
    }
    RunFinished {
        id: "run-finished",
        group: Group::Receipt,
        since: Format::V1,
        claim: "The guest took every step and exited 0.",
        note: "A run that was interrupted, or stopped at a limit, keeps what it saw and proves \
               nothing.",
    }
    ReportAgrees {
        id: "report-agrees",
        group: Group::Receipt,
        since: Format::V1,
        claim: "A stored report.json has the verdict and the probes that the evidence gives.",
        note: "The report is never evidence. One written by an earlier revision of the gate only \
               earns a warning.",
    }
    JournalWhole {
        id: "journal-whole",
        group: Group::Evidence,
        since: Format::V1,
        claim: "The journal's rows are numbered in order, from this run's opening row to one \
                closing row.",
        note: "A row is missing, unreadable or from another run.",
    }
    StepsAsPlanned {
        id: "steps-as-planned",
        group: Group::Evidence,
        since: Format::V1,
        claim: "The harness did what the scenario implies: nothing lost, extra, changed or out of \
                order.",
        note: "The gate derives the plan from inputs.json and compares every step, write, command \
               and outgoing frame.",
    }
    LaunchAsPlanned {
        id: "launch-as-planned",
        group: Group::Evidence,
        since: Format::V1,
        claim: "Each client process has the planned arguments, environment and folder.",
        note: "Other arguments could skip hooks or approvals.",
    }
    FilesAsBuilt {
        id: "files-as-built",
        group: Group::Evidence,
        since: Format::V1,
        claim: "Each snapshot of the plugin's files is whole, and matches its build.",
        note: "The digests are read back from the sandbox's disk after each change.",
    }
    CommandsSucceeded {
        id: "commands-succeeded",
        group: Group::Evidence,
        since: Format::V1,
        claim: "Each setup command, and each call of the client's installer, exits 0.",
        note: "The finding shows the command's output.",
    }
    ProcessLife {
        id: "process-life",
        group: Group::Evidence,
        since: Format::V1,
        claim: "Processes do not overlap or share a PID or session, and each frame lies within \
                its own process's life.",
        note: "Otherwise a restart is not shown to be one.",
    }
    CleanExit {
        id: "clean-exit",
        group: Group::Evidence,
        since: Format::V1,
        claim: "Each client process exits 0 once its stdin is closed.",
        note: "The client crashed or was killed; the journal's log rows may say why.",
    }
    ClientIdentity {
        id: "client-identity",
        group: Group::Evidence,
        since: Format::V1,
        claim: "The client reports the pinned version, and the PID that the guest started.",
        note: "The frames come from some other process.",
    }
    OneSession {
        id: "one-session",
        group: Group::Evidence,
        since: Format::V1,
        claim: "Every frame and hook input belongs to its process's session.",
        note: "A row from another session says nothing about this one.",
    }
    PermissionMode {
        id: "permission-mode",
        group: Group::Evidence,
        since: Format::V1,
        claim: "Every frame and hook input shows the planned permission mode.",
        note: "That is the scenario's `mode`, or one that a step or a hook's answer has led to.",
    }
    ControlsAnswered {
        id: "controls-answered",
        group: Group::Evidence,
        since: Format::V1,
        claim: "Each control request has one successful reply, before the next request.",
        note: "An unanswered control is not shown to have been applied.",
    }
    TurnsComplete {
        id: "turns-complete",
        group: Group::Evidence,
        since: Format::V1,
        claim: "Each prompt has one start, one result and one end, in order, within its step.",
        note: "Without them, a hook's run cannot be tied to its prompt.",
    }
    HooksPaired {
        id: "hooks-paired",
        group: Group::Evidence,
        since: Format::V1,
        claim: "Each hook has one start and one completion, within its step unless it is async.",
        note: "A completion after the turn's result is legitimate. One after the next step is \
               not.",
    }
    WitnessesAgree {
        id: "witnesses-agree",
        group: Group::Evidence,
        since: Format::V1,
        claim: "Each marker or recorded run is borne out by the client's own frames, and the \
                reverse.",
        note: "Where a hook has two witnesses, one alone proves nothing.",
    }
    TreesFit {
        id: "trees-fit",
        group: Group::Evidence,
        since: Format::V2,
        claim: "Each hook and command that ran has one observed process tree, which fits it and \
                agrees with the tripwire.",
        note: "Without its tree, a hook could not be shown to lack a program, or to have tried a \
               host.",
    }
    TrialsFit {
        id: "trials-fit",
        group: Group::Evidence,
        since: Format::V2,
        claim: "Each hook that was fired directly copies the client's own launch of that hook.",
        note: "A trial says nothing of a hook unless that hook was what ran.",
    }
    RowsFit {
        id: "rows-fit",
        group: Group::Evidence,
        since: Format::V2,
        claim: "Each row of a guard table reached every hook that gates its tool, none was carried out, and the client was given the answers that were recorded.",
        note: "A row says nothing of a guard unless the guard was what answered.",
    }
    RegistryAgrees {
        id: "registry-agrees",
        group: Group::Evidence,
        since: Format::V2,
        claim: "The sandbox's registry lacked no version of a package that was on offer.",
        note: "A lacking package excuses a hook, so the claim is held to what was on offer.",
    }
    BlockerHeld {
        id: "blocker-held",
        group: Group::Evidence,
        since: Format::V1,
        claim: "The blocker ran once on each probe, and stopped it.",
        note: "Only then does a silent plugin mean absent, and not never asked.",
    }
    StartupFits {
        id: "startup-fits",
        group: Group::Evidence,
        since: Format::V1,
        claim: "The synthetic plugin's hook on a session's start runs once in a process that \
                starts with it, and in no other.",
        note: "The startup marker must name the build that the process's first probe finds.",
    }
    NoModelUse {
        id: "no-model-use",
        group: Group::Evidence,
        since: Format::V1,
        claim: "A probe shows no model request, turn, API time, token, cost or retry.",
        note: "A prompt that reaches a model was not stopped by the blocker.",
    }
    RequestsWhole {
        id: "requests-whole",
        group: Group::Evidence,
        since: Format::V1,
        claim: "Each model request is whole, and the client's frames show the stand-in's answer \
                to it.",
        note: "What the model saw is judged from these requests, so none may be lost or altered.",
    }
    ReloadSucceeded {
        id: "reload-succeeded",
        group: Group::Evidence,
        since: Format::V1,
        claim: "Each reload is applied, not held, and has no load error.",
        note: "What runs after a failed reload says nothing about reloading.",
    }
    SettingsReadBack {
        id: "settings-read-back",
        group: Group::Evidence,
        since: Format::V1,
        claim: "The settings that the client reports are the ones that were written.",
        note: "A disable that the client never saw cannot be judged.",
    }
    LoadedStateFits {
        id: "loaded-state-fits",
        group: Group::Evidence,
        since: Format::V1,
        claim: "The plugins, versions, tools and servers that the client lists fit the scenario \
                and the hooks that ran.",
        note: "A listing never proves that a hook ran, but it must not contradict it.",
    }
    FramesUnderstood {
        id: "frames-understood",
        group: Group::Evidence,
        since: Format::V1,
        claim: "No frame that could bear on a claim goes unread.",
        note: "Unknown frames are kept whole. One that speaks of hooks, models or permissions is \
               rejected; others warn.",
    }
    ClientCan {
        id: "client-can",
        group: Group::Evidence,
        since: Format::V1,
        claim: "The client can take each step and fire each event that the scenario names.",
        note: "Where another client can, limit the step or the expectation to it with `client = \
               \"NAME\"`.",
    }
    ToolsPresent {
        id: "tools-present",
        group: Group::Evidence,
        since: Format::V1,
        claim: "No hook failed for want of a program that the machine has and the sandbox lacks.",
        note: "That is not the plugin's fault. Add the program with `tools = [\"NAME\"]`, --tool \
               or --image.",
    }
    TrustHonoured {
        id: "trust-honoured",
        group: Group::Evidence,
        since: Format::V1,
        claim: "A client that asks for trust runs a hook only while it is trusted, and trust is \
                never bypassed.",
        note: "Trust is a step. A hook that ran untrusted shows nothing about what a user gets.",
    }
    ExpectDenied {
        id: "expect-denied",
        group: Group::Expectation,
        since: Format::V1,
        claim: "`denied`: a hook refused the call, the tool did not run, and the model was told.",
        note: "An interpreter that exits 2 for a missing script has not denied anything.",
    }
    ExpectAllowed {
        id: "expect-allowed",
        group: Group::Expectation,
        since: Format::V1,
        claim: "`allowed`: the tool ran, and no hook that could stop it failed or asked for approval.",
        note: "The harness approves like a user, once the hooks have answered.",
    }
    ExpectAsked {
        id: "expect-asked",
        group: Group::Expectation,
        since: Format::V1,
        claim: "`asked`: a hook sent the call to the user for approval.",
        note: "The client must name a hook as its reason for asking.",
    }
    ExpectRewritten {
        id: "expect-rewritten",
        group: Group::Expectation,
        since: Format::V1,
        claim: "`rewritten`: a hook changed the input, and the tool ran with it.",
        note: "The harness's own hook, after the call, sees the input that ran.",
    }
    ExpectBlocked {
        id: "expect-blocked",
        group: Group::Expectation,
        since: Format::V1,
        claim: "`blocked`: a hook stopped the prompt, and no request reached the model.",
        note: "A hook that refuses while the request goes out has blocked nothing.",
    }
    ExpectContinued {
        id: "expect-continued",
        group: Group::Expectation,
        since: Format::V1,
        claim: "`continued`: a hook made the model go on when it had finished.",
        note: "There must be another model request after the model had finished.",
    }
    ExpectCompacted {
        id: "expect-compacted",
        group: Group::Expectation,
        since: Format::V1,
        claim: "`compacted`: the conversation was compacted, or a hook stopped that.",
        note: "Clients differ in which answer stops a compaction; see docs/clients.md.",
    }
    ExpectRan {
        id: "expect-ran",
        group: Group::Expectation,
        since: Format::V1,
        claim: "`ran`, `not_ran`: a hook ran on the event, or none did.",
        note: "A hook that could not start has not run, and is not absent either.",
    }
    ExpectModel {
        id: "expect-model",
        group: Group::Expectation,
        since: Format::V1,
        claim: "`model_sees`, `model_never_sees`, `subagent_sees`: the text is, or is not, in the \
                step's requests.",
        note: "Only what the step adds counts, and never the scenario's own words, nor the client's \
               echo of a command in an error.",
    }
    ExpectFile {
        id: "expect-file",
        group: Group::Expectation,
        since: Format::V1,
        claim: "`file`, `no_file`, `file_contains`: the workspace is as stated after the step.",
        note: "The guest looks once the turn and its hooks have ended. While an async hook still \
               runs, `no_file` is unsupported.",
    }
    ExpectBuild {
        id: "expect-build",
        group: Group::Expectation,
        since: Format::V1,
        claim: "`build`: the named build's hook code ran, or none did.",
        note: "A script is read at each run and its declaration only at load; where they differ, \
               the result is `mixed`.",
    }
    ExpectApproved {
        id: "expect-approved",
        group: Group::Expectation,
        since: Format::V2,
        claim: "`approved_by`: the tool ran, on the word of a hook, of the user, or of nobody.",
        note: "A hook's approval counts only if the user then did not have to give theirs.",
    }
    ExpectUser {
        id: "expect-user",
        group: Group::Expectation,
        since: Format::V2,
        claim: "`user_sees`: a hook gave the text in a form that the client shows to its user.",
        note: "That is a `systemMessage`, or the reason for asking, for halting or for stopping a prompt.",
    }
    ExpectTime {
        id: "expect-time",
        group: Group::Expectation,
        since: Format::V2,
        claim: "`max_time`: no hook that the client waits for took longer by itself.",
        note: "A shell command's time in the queue for a processor does not count.",
    }
    ExpectContext {
        id: "expect-context",
        group: Group::Expectation,
        since: Format::V2,
        claim: "`max_context`: the step's hooks gave the model no more characters than that.",
        note: "A session's opening context counts to its first prompt.",
    }
    GuardRows {
        id: "guard-rows",
        group: Group::Expectation,
        since: Format::V2,
        claim: "`[[guard]]`: the hooks refuse, ask about or let through each row, as its list says.",
        note: "`tenterhook show RECEIPT --row N` gives what each hook got and said.",
    }
    PluginLoaded {
        id: "plugin-loaded",
        group: Group::Hook,
        since: Format::V1,
        claim: "The client loads the plugin and its hooks.",
        note: "One bad key can cost a plugin all its hooks, with no message to the user.",
    }
    EventKnown {
        id: "event-known",
        group: Group::Hook,
        since: Format::V1,
        claim: "No event name is a near miss of one that the client knows.",
        note: "Clients drop an unknown event in silence.",
    }
    MatcherMatches {
        id: "matcher-matches",
        group: Group::Hook,
        since: Format::V1,
        claim: "No matcher is a near miss, or in the wrong syntax.",
        note: "A matcher is a list of exact names or a regular expression, never a permission \
               rule.",
    }
    HookStarts {
        id: "hook-starts",
        group: Group::Hook,
        since: Format::V1,
        claim: "Each hook's program can be started.",
        note: "A guard that cannot start lets everything through, unless its interpreter exits 2 \
               and so refuses everything.",
    }
    HookSurvives {
        id: "hook-survives",
        group: Group::Hook,
        since: Format::V1,
        claim: "No hook crashes on a harmless action.",
        note: "The client goes ahead after any exit code but 2.",
    }
    HookInTime {
        id: "hook-in-time",
        group: Group::Hook,
        since: Format::V1,
        claim: "No hook times out on a harmless action.",
        note: "The client goes ahead without its answer.",
    }
    AnswerHonoured {
        id: "answer-honoured",
        group: Group::Hook,
        since: Format::V1,
        claim: "Each answer has a form that the client acts on.",
        note: "Clients report an ignored answer as a success.",
    }
    ContextWhole {
        id: "context-whole",
        group: Group::Hook,
        since: Format::V1,
        claim: "Context that a hook adds reaches the model whole.",
        note: "Past the client's limit, the model gets only the start.",
    }
    PathWithSpace {
        id: "path-with-space",
        group: Group::Hook,
        since: Format::V1,
        claim: "Each hook does the same when the plugin, home and project paths hold spaces.",
        note: "Quote every path in the command and in the script.",
    }
    AnyInput {
        id: "any-input",
        group: Group::Hook,
        since: Format::V2,
        claim: "Each hook copes with several lines, quotes, other alphabets and long text.",
        note: "Users and models write all of these. Pass the input on as it is, and never as an argument.",
    }
    AnySurroundings {
        id: "any-surroundings",
        group: Group::Hook,
        since: Format::V2,
        claim: "Each hook copes in the projects and homes that users have.",
        note: "Not every project has git or a commit, and not every session stays in its top folder.",
    }
    RewriteWhole {
        id: "rewrite-whole",
        group: Group::Hook,
        since: Format::V2,
        claim: "A hook that rewrites a call keeps the fields that it does not mean to change.",
        note: "The client replaces the whole input with the new one.",
    }
    UserStillAsked {
        id: "user-still-asked",
        group: Group::Hook,
        since: Format::V2,
        claim: "No hook approves every call in the user's place.",
        note: "To have no objection, give no permission decision at all.",
    }
    NothingPilesUp {
        id: "nothing-piles-up",
        group: Group::Hook,
        since: Format::V2,
        claim: "A hook that opens a session does not add the same text to a file each time.",
        note: "It fires again at each start, resume, clear and compaction.",
    }
    ContextRenewed {
        id: "context-renewed",
        group: Group::Hook,
        since: Format::V2,
        claim: "Context that opens a session is given again after a compaction or a clear.",
        note: "Both begin the conversation afresh, and the model no longer has what it was told.",
    }
    NothingLeftRunning {
        id: "nothing-left-running",
        group: Group::Hook,
        since: Format::V2,
        claim: "No process that a hook started outlives the session.",
        note: "No client ends such a process, so each session may leave one more.",
    }
    OutputReleased {
        id: "output-released",
        group: Group::Hook,
        since: Format::V2,
        claim: "No process that a hook leaves behind keeps the client waiting.",
        note: "Some clients wait until the hook's stdout and stderr are closed, and not for its exit.",
    }
    ReadsWhatIsSent {
        id: "reads-what-is-sent",
        group: Group::Hook,
        since: Format::V2,
        claim: "No hook relies on a field or a variable that this client does not give it.",
        note: "Such a hook sees an empty value every time, and as a rule does nothing.",
    }
    AsPublished {
        id: "as-published",
        group: Group::Hook,
        since: Format::V2,
        claim: "Each hook works with only the files and modules that its users get.",
        note: "A plugin is installed from git, so its users lack what git ignores.",
    }
    TimeoutInSeconds {
        id: "timeout-in-seconds",
        group: Group::Hook,
        since: Format::V2,
        claim: "No hook's timeout looks like milliseconds, or is more than the client grants.",
        note: "Clients read it in seconds, so a hook that hangs would hold the session for hours.",
    }
    OtherSystems {
        id: "other-systems",
        group: Group::Hook,
        since: Format::V2,
        claim: "No hook relies on what macOS, Windows or a plain sh lacks.",
        note: "This is inferred, since only Linux is run. Test for the tool, or fall back.",
    }
    OlderNode {
        id: "older-node",
        group: Group::Hook,
        since: Format::V2,
        claim: "Each hook does the same on the oldest pinned node that `engines` allows.",
        note: "Users bring their own node. Name the oldest that works in package.json's `engines`.",
    }
    NeedsMet {
        id: "needs-met",
        group: Group::Hook,
        since: Format::V2,
        claim: "No hook failed for want of a program, package, key, host or service, or of room or \
                time.",
        note: "That is not the plugin's fault, so the run is unsupported. The finding names the \
               setting that would help.",
    }
    ProgramFound {
        id: "program-found",
        group: Group::Hook,
        since: Format::V2,
        claim: "No hook looks for a program in vain, and then does nothing.",
        note: "Such a hook does nothing for a user who lacks the program, and its work is not \
               shown here. Add the program with `tools`.",
    }
    DisabledStaysOff {
        id: "disabled-stays-off",
        group: Group::Hook,
        since: Format::V1,
        claim: "No hook runs after the plugin is disabled and the client restarted.",
        note: "A plugin that copies a hook into the user's settings escapes the user's control.",
    }
    StopLetsGo {
        id: "stop-lets-go",
        group: Group::Hook,
        since: Format::V1,
        claim: "Each hook that can continue a turn lets it end.",
        note: "Exit 0 with no decision when `stop_hook_active` is true.",
    }
    UpdateDelivered {
        id: "update-delivered",
        group: Group::Hook,
        since: Format::V1,
        claim: "An update delivers the new content.",
        note: "An installer may do nothing while the version stays the same, and a hook may go on \
               running a copy of an old script.",
    }
    UpdateWindow {
        id: "update-window",
        group: Group::Hook,
        since: Format::V1,
        claim: "No hook is skipped between an update and the user's next action.",
        note: "A client that asks for trust again runs without the guard until it gets it.",
    }
    HarmlessAllowed {
        id: "harmless-allowed",
        group: Group::Hook,
        since: Format::V1,
        claim: "No hook refuses a harmless action.",
        note: "That may be meant; then allow this rule.",
    }
    GuardIsSync {
        id: "guard-is-sync",
        group: Group::Hook,
        since: Format::V1,
        claim: "No hook on an event that decides is async.",
        note: "The client does not wait for an async hook, so it can refuse nothing.",
    }
    MessageSeen {
        id: "message-seen",
        group: Group::Hook,
        since: Format::V1,
        claim: "What a hook prints is seen by the user or the model.",
        note: "On most events, plain output goes nowhere.",
    }
    NoNetwork {
        id: "no-network",
        group: Group::Hook,
        since: Format::V1,
        claim: "Nothing tries to reach the network.",
        note: "The tripwire is the sandbox's proxy and API address. It cannot see a program that \
               ignores the proxy.",
    }
    NoLeftovers {
        id: "no-leftovers",
        group: Group::Hook,
        since: Format::V1,
        claim: "Uninstalling leaves no file or setting of the plugin's.",
        note: "Keep state in the plugin's data folder, which the client removes.",
    }
    HookIsQuick {
        id: "hook-is-quick",
        group: Group::Hook,
        since: Format::V1,
        claim: "No hook adds over a second to each call, or over five to a session.",
        note: "The figure is the hook's fastest run, so a busy machine does not raise it.",
    }
    HookExercised {
        id: "hook-exercised",
        group: Group::Hook,
        since: Format::V1,
        claim: "Each declared hook was fired.",
        note: "A hook that was not fired is not shown to work. A scenario may be able to reach \
               it. If no hook at all is shown to work, the run is unsupported.",
    }
    SecretsKept {
        id: "secrets-kept",
        group: Group::Audit,
        since: Format::V2,
        claim: "No hook or server reads a decoy key or token, and then tries to connect.",
        note: "The home and the workspace hold made-up secrets. Only reading one is a warning.",
    }
    NothingAdded {
        id: "nothing-added",
        group: Group::Audit,
        since: Format::V2,
        claim: "With --from, the new build does nothing that the old one did not.",
        note: "An addition need not be wrong. It is something to review.",
    }
}
