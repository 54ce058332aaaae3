//! Puts a mistake in the file that declares a sound hook.

use serde_json::{Value, json};

use super::sound_hook::{sound_hooks, sound_hooks_with};
use crate::controls::forgery::Forgery;
use crate::controls::json_path::put;
use crate::controls::sound::SoundReceipt;
use crate::format::build::tree_digest;
use crate::format::journal::Entry;
use crate::format::receipt::Receipt;
use crate::hook::{Declaration, Role};
use crate::util::digest::sha256;

/// The mistake is that the name's last capital is in lower case.
pub fn misspell_an_event(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let event = guard_event(sound)?;
    let (start, last_word) = event.split_at(event.rfind(char::is_uppercase)?);
    add_a_hook(sound, &format!("{start}{}", last_word.to_lowercase()), "")
}

/// A matcher is compared with a tool's name alone, so this one never matches.
pub fn match_a_permission_rule(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    add_a_hook(sound, guard_event(sound)?, "Bash(git push)")
}

pub fn add_an_unfired_hook(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    add_a_hook(sound, "NeverFired", "")
}

pub fn make_a_guard_async(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    if !sound.spec().client.has_async_hooks {
        return None;
    }
    let guard = sound_hooks_with(sound, Role::GatesTool).next()?.declaration;
    let mut file = file_of(sound, guard)?;
    put(handler_in(&mut file, guard)?, "async", true);
    with_file(sound, &guard.file, &file)
}

pub fn time_in_milliseconds(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let hook = sound_hooks(sound).next()?.declaration;
    let mut file = file_of(sound, hook)?;
    put(handler_in(&mut file, hook)?, "timeout", 5000);
    with_file(sound, &hook.file, &file)
}

fn guard_event(sound: &SoundReceipt<'_>) -> Option<&'static str> {
    let events = sound.spec().client.events;
    events.names_with(Role::GatesTool).next()
}

/// Beside a sound hook stands another, which never ran.
fn add_a_hook(sound: &SoundReceipt<'_>, event: &str, matcher: &str) -> Option<Receipt> {
    let neighbour = sound_hooks(sound).next()?.declaration;
    let mut file = file_of(sound, neighbour)?;
    let group = json!({
        "matcher": matcher,
        "hooks": [{ "type": "command", "command": "echo never fired" }],
    });
    put(&mut file, &format!("hooks/{event}/+"), group);
    with_file(sound, &neighbour.file, &file)
}

/// The file that declares the hook, if it has the usual shape: a table of events under `hooks`.
fn file_of(sound: &SoundReceipt<'_>, hook: &Declaration) -> Option<Value> {
    let file = sound.spec().inputs.builds.first()?.json(&hook.file);
    let has_usual_shape = file["hooks"].get(&hook.event).is_some();
    has_usual_shape.then_some(file)
}

fn handler_in<'a>(file: &'a mut Value, hook: &Declaration) -> Option<&'a mut Value> {
    let groups = file["hooks"][&hook.event].as_array_mut()?;
    groups
        .iter_mut()
        .filter_map(|group| group.get_mut("hooks")?.as_array_mut())
        .flatten()
        .find(|handler| **handler == hook.handler)
}

/// The build always held this JSON at the path: in the inputs, and each time that it was put in
/// place. Its digests still add up.
fn with_file(sound: &SoundReceipt<'_>, path: &str, file: &Value) -> Option<Receipt> {
    let text = format!("{file:#}");
    let mut build = sound.spec().inputs.builds.first()?.clone();
    build.files.get_mut(path)?.sha256 = sha256(&text);
    build.texts.insert(path.into(), text.clone());
    build.digest = tree_digest(&build.files);

    let mut forgery = Forgery::of(sound);
    for row in sound.rows_where(|entry| is_stage_of(entry, &build.name)) {
        forgery.change(row, |stage| rewrite_staged_file(stage, path, &text));
    }
    forgery
        .change_inputs(|inputs| inputs.builds[0] = build)
        .finish()
}

fn is_stage_of(entry: &Entry, name: &str) -> bool {
    matches!(entry, Entry::Stage { build, .. } if build == name)
}

fn rewrite_staged_file(stage: &mut Entry, path: &str, text: &str) {
    if let Entry::Stage { written, .. } = stage
        && let Some(file) = written.iter_mut().find(|file| file.path == path)
    {
        file.state.sha256 = sha256(text);
        file.text = Some(text.into());
    }
}
