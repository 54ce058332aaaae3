//! Finds a hook that `check` has nothing against, and whose runs can be given a fault.

use crate::controls::sound::SoundReceipt;
use crate::evidence::HookRun;
use crate::hook::{Declaration, Role};
use crate::verdict::{HookState, might_be_excused};

/// A hook that the client waits for, and whose every run the recorder saw to its end.
pub struct RecordedHook<'a> {
    pub declaration: &'a Declaration,
    /// Never empty.
    pub runs: Vec<&'a HookRun<'a>>,
}

impl<'a> RecordedHook<'a> {
    pub fn of(sound: &SoundReceipt<'a>, declaration: &'a Declaration) -> Option<Self> {
        let all_runs = sound.facts.runs.iter();
        let runs: Vec<&HookRun<'_>> = all_runs
            .filter(|run| {
                run.is_under_test() && run.attribution.declarations.contains(&declaration)
            })
            .collect();
        let is_usable = !declaration.is_async()
            && !runs.is_empty()
            && runs.iter().all(|run| can_be_blamed(sound, run));
        is_usable.then_some(Self { declaration, runs })
    }
}

fn can_be_blamed(sound: &SoundReceipt<'_>, run: &HookRun<'_>) -> bool {
    // A failure that the sandbox may have caused is not held against the hook.
    let mut copied = sound.spec().inputs.added.iter();
    let is_excused =
        copied.any(|program| run.command.contains(program)) || might_be_excused(sound.facts, run);
    sound.recorded_end(run).is_some() && !is_excused
}

/// The hooks of the build that `check` examines.
pub fn declared_hooks<'a>(sound: &SoundReceipt<'a>) -> &'a [Declaration] {
    &sound.spec().first_declarations().hooks
}

/// There are none but in `check`'s first run, since only that one finds each hook's health.
pub fn sound_hooks<'a>(sound: &SoundReceipt<'a>) -> impl Iterator<Item = RecordedHook<'a>> {
    let healths = sound.judgement.hooks.iter();
    healths
        .filter(|health| health.state() == HookState::Sound)
        .filter_map(|health| RecordedHook::of(sound, &health.hook))
}

pub fn sound_hooks_with<'a>(
    sound: &SoundReceipt<'a>,
    role: Role,
) -> impl Iterator<Item = RecordedHook<'a>> {
    sound_hooks(sound).filter(move |hook| sound.spec().role_of(&hook.declaration.event) == role)
}

/// The first run of the first sound hook.
pub fn first_sound_run<'a>(sound: &SoundReceipt<'a>) -> Option<&'a HookRun<'a>> {
    Some(sound_hooks(sound).next()?.runs[0])
}
