//! What a hook was seen to do, by which it gets the trials that could matter to it and no others.

use crate::evidence::{Facts, HookRun};
use crate::format::layout::SAMPLE_PREFIX;
use crate::format::observation::Activity;
use crate::hook::{Role, Trigger, matcher};

#[derive(Clone, Copy, Debug)]
pub enum Trait {
    /// It belongs to a plugin, which meets projects that its author has never seen.
    OfPlugin,
    /// Its input has words of the user's or the model's.
    GetsText,
    SeesPrompt,
    OpensSession,
    FiresMidSession,
    /// It ran at a launch, and is the subject's only such hook that a compaction fires too.
    AloneSeesCompaction,
    GivesContext,
    /// Its call's input has this field.
    HasField(&'static str),
    Rewrites,
    Approves,
    UsesGit,
    /// It looks at a file of the project, other than the one that its call is about.
    UsesWorkspace,
    /// It has node run a `.js` file, whose kind of module a `package.json` decides.
    RunsJavaScript,
    RunsPython,
    ReadsProfile,
    WritesFiles,
}

impl Trait {
    pub fn is_shown_by(self, facts: &Facts<'_>, run: &HookRun<'_>) -> bool {
        // Where nothing was observed, any hook may have done any of those things.
        let did = |deed: &dyn Fn(&Activity) -> bool| run.tree.is_none_or(|it| deed(it.activity()));
        match self {
            Self::OfPlugin => !facts.spec.is_project(),
            Self::GetsText => gets_text(facts, run),
            Self::SeesPrompt => run.role == Role::GatesPrompt,
            Self::OpensSession => run.role == Role::OpensSession,
            Self::FiresMidSession => !facts.spec.event(&run.event).is_occasional(),
            Self::AloneSeesCompaction => alone_sees_compaction(facts, run),
            Self::GivesContext => run.answer.context.is_some(),
            Self::HasField(name) => run.input.tool_input().get(name).is_some(),
            Self::Rewrites => run.answer.rewrite.is_some(),
            Self::Approves => run.answer.approves,
            Self::UsesGit => did(&uses_git),
            Self::UsesWorkspace => did(&|it| uses_folder(it, &facts.spec.places.workspace)),
            Self::RunsJavaScript => did(&runs_javascript),
            Self::RunsPython => did(&runs_python),
            Self::ReadsProfile => did(&|it| paths(it).any(|path| path.ends_with("/.profile"))),
            Self::WritesFiles => did(&|it| !it.files_written.is_empty()),
        }
    }
}

fn gets_text(facts: &Facts<'_>, run: &HookRun<'_>) -> bool {
    let step = facts.step(run.phase);
    let call_has_text = step.is_some_and(|step| step.written.with_text("").is_some())
        && run.input.tool_input().is_object();
    call_has_text || matches!(run.role, Role::GatesPrompt | Role::MayContinueTurn)
}

/// Where there are several, one may well leave it to another.
fn alone_sees_compaction(facts: &Facts<'_>, run: &HookRun<'_>) -> bool {
    let event = facts.spec.event(&run.event);
    let Some(compaction) = event.matched_value_on(Trigger::Compaction) else {
        return false;
    };
    let hooks = facts.spec.subject_hooks();
    let mut fired = hooks
        .filter(|hook| hook.event == event.name && matcher::selects(&hook.matcher, compaction));
    event.matched_value_on(Trigger::Launch) == Some(run.input.matched_value())
        && fired.next().is_some_and(|hook| run.is_of(hook))
        && fired.next().is_none()
}

fn paths(activity: &Activity) -> impl Iterator<Item = &String> {
    let started = activity.programs.iter().map(|program| &program.path);
    started
        .chain(&activity.files_read)
        .chain(&activity.files_written)
        .chain(&activity.files_not_found)
}

fn uses_git(activity: &Activity) -> bool {
    paths(activity).any(|path| path.ends_with("/git") || path.contains("/.git/"))
}

fn uses_folder(activity: &Activity, folder: &str) -> bool {
    paths(activity).any(|path| {
        let inner = path.strip_prefix(folder);
        inner.is_some_and(|inner| !inner.contains(SAMPLE_PREFIX))
    })
}

fn runs_javascript(activity: &Activity) -> bool {
    let mut programs = activity.programs.iter();
    programs.any(|program| program.name() == "node")
        && paths(activity).any(|path| path.ends_with(".js"))
}

fn runs_python(activity: &Activity) -> bool {
    let mut programs = activity.programs.iter();
    programs.any(|program| program.name().starts_with("python") || program.path.ends_with(".py"))
}
