//! Looks into a stored receipt, or edits one as a control would and judges the result.

use serde_json::{Value, json};

use super::repository::built_ins;
use super::stored::stored;
use crate::controls::{Forgery, SoundReceipt};
use crate::format::journal::{Entry, RowIndex};
use crate::format::receipt::Receipt;
use crate::gate::Judgement;
use crate::replay;

pub fn judge(receipt: &Receipt) -> Judgement {
    replay::gate_for(receipt, built_ins()).judge(receipt)
}

/// Looks into the stored receipt of this name, as the gate has read it.
#[track_caller]
pub fn inspect<T>(name: &str, look: impl FnOnce(&SoundReceipt<'_>) -> T) -> T {
    let stored = stored(name);
    replay::with_sound(&stored.files, &stored.receipt, built_ins(), look)
        .expect("the stored receipt is rejected")
}

/// The judgement on it after an edit, such as `|sound| Forgery::of(sound).delete(0).finish()`.
#[track_caller]
pub fn forged(name: &str, edit: impl FnOnce(&SoundReceipt<'_>) -> Option<Receipt>) -> Judgement {
    judge(&inspect(name, edit).expect("the receipt holds nothing to edit in this way"))
}

/// The judgement after one value is set in the `raw` of the first row that holds these texts.
#[track_caller]
pub fn with_value(name: &str, texts: &[&str], path: &str, new: impl Into<Value>) -> Judgement {
    forged(name, |sound| {
        let row = find(sound, texts)?;
        Forgery::of(sound).set_json(row, path, new).finish()
    })
}

/// The first row that holds all these texts, in its fields or in its `raw`.
pub fn find(sound: &SoundReceipt<'_>, texts: &[&str]) -> Option<RowIndex> {
    sound.first_row_where(|entry| holds_all(entry, texts))
}

pub fn find_all(sound: &SoundReceipt<'_>, texts: &[&str]) -> Vec<RowIndex> {
    sound.rows_where(|entry| holds_all(entry, texts))
}

fn holds_all(entry: &Entry, texts: &[&str]) -> bool {
    let whole = format!("{} {}", json!(entry), entry.raw().unwrap_or_default());
    texts.iter().all(|text| whole.contains(text))
}
