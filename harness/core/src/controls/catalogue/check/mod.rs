//! Controls on the rules of `check`: a hook or a plugin that it found sound is given one fault, on
//! which all the witnesses agree.

mod answers;
mod declarations;
mod plugin;
mod sound_hook;
mod stragglers;

pub use sound_hook::first_sound_run;

use crate::controls::control::{Control, failed, unsupported, warned};
use crate::rules::Rule;

pub static CONTROLS: &[Control] = &[
    failed(
        "program-not-found",
        Rule::HookStarts,
        answers::lack_a_program,
    ),
    failed("hook-crashed", Rule::HookSurvives, answers::crash),
    failed("hook-timed-out", Rule::HookInTime, answers::time_out),
    failed(
        "text-before-the-answer",
        Rule::AnswerHonoured,
        answers::print_text_first,
    ),
    failed(
        "context-cut-short",
        Rule::ContextWhole,
        answers::give_too_long_a_context,
    ),
    failed(
        "stop-hook-holds-on",
        Rule::StopLetsGo,
        answers::never_let_the_turn_end,
    ),
    failed(
        "path-split-at-a-space",
        Rule::PathWithSpace,
        answers::split_a_path,
    ),
    failed(
        "hook-runs-while-disabled",
        Rule::DisabledStaysOff,
        plugin::run_while_disabled,
    ),
    failed(
        "old-files-after-the-update",
        Rule::UpdateDelivered,
        plugin::keep_the_old_files,
    ),
    failed(
        "event-misspelt",
        Rule::EventKnown,
        declarations::misspell_an_event,
    ),
    failed(
        "matcher-as-a-permission-rule",
        Rule::MatcherMatches,
        declarations::match_a_permission_rule,
    ),
    warned(
        "hook-that-nothing-fires",
        Rule::HookExercised,
        declarations::add_an_unfired_hook,
    ),
    warned(
        "guard-made-async",
        Rule::GuardIsSync,
        declarations::make_a_guard_async,
    ),
    warned(
        "harmless-action-refused",
        Rule::HarmlessAllowed,
        answers::refuse_every_call,
    ),
    warned(
        "message-to-nobody",
        Rule::MessageSeen,
        answers::print_to_nobody,
    ),
    warned(
        "hook-idle-without-a-program",
        Rule::ProgramFound,
        answers::give_up_on_a_program,
    ),
    warned("hook-slowed-down", Rule::HookIsQuick, answers::slow_down),
    warned("network-tried", Rule::NoNetwork, plugin::try_the_network),
    warned("file-left-behind", Rule::NoLeftovers, plugin::leave_a_file),
    warned(
        "effect-differs-on-an-older-node",
        Rule::OlderNode,
        answers::differ_on_an_older_node,
    ),
    unsupported(
        "compiler-not-found",
        Rule::NeedsMet,
        answers::lack_a_compiler,
    ),
    unsupported(
        "crash-in-a-copied-program",
        Rule::ToolsPresent,
        answers::crash_in_a_copied_program,
    ),
    failed(
        "crash-as-published",
        Rule::AsPublished,
        answers::crash_as_published,
    ),
    warned(
        "timeout-in-milliseconds",
        Rule::TimeoutInSeconds,
        declarations::time_in_milliseconds,
    ),
    warned(
        "process-left-running",
        Rule::NothingLeftRunning,
        stragglers::outlive_the_session,
    ),
    warned(
        "output-held-open",
        Rule::OutputReleased,
        stragglers::hold_the_output,
    ),
];
