//! Controls on a receipt as a set of files: its seal, its journal's lines, and its signature.

use crate::controls::control::{Control, rejected};
use crate::controls::file_forgery::{FileForgery, resealed_with};
use crate::controls::sound::SoundReceipt;
use crate::format::receipt::{CONTAINER, EXECUTION, INPUTS, JOURNAL, Receipt, SUMS};
use crate::format::signature::Key;
use crate::rules::Rule;

/// The seeds of two keys.
const TRUSTED: u8 = 1;
const STRANGER: u8 = 2;

/// UTF-8 never holds this byte.
const NOT_UTF_8: u8 = 0xff;

pub static CONTROLS: &[Control] = &[
    rejected(
        "file-changed-under-its-seal",
        Rule::ReceiptSealed,
        |sound| {
            FileForgery::of(sound)
                .change(EXECUTION, |bytes| bytes.push(b'\n'))
                .finish()
        },
    ),
    rejected("seal-deleted", Rule::ReceiptSealed, |sound| {
        FileForgery::of(sound).delete(SUMS).finish()
    }),
    rejected("file-unlisted", Rule::ReceiptSealed, |sound| {
        FileForgery::of(sound).delete_line(SUMS, 0).finish()
    }),
    rejected("inputs-deleted", Rule::ReceiptSealed, |sound| {
        FileForgery::of(sound).delete(INPUTS).reseal().finish()
    }),
    rejected("sandbox-record-deleted", Rule::ReceiptSealed, |sound| {
        FileForgery::of(sound).delete(CONTAINER).reseal().finish()
    }),
    rejected("journal-cut-short", Rule::JournalWhole, drop_the_last_byte),
    rejected("journal-not-utf-8", Rule::JournalWhole, insert_a_bad_byte),
    rejected("row-deleted-numbers-kept", Rule::JournalWhole, |sound| {
        FileForgery::of(sound)
            .delete_line(JOURNAL, 2)
            .reseal()
            .finish()
    }),
    rejected("inputs-of-another-run", Rule::JournalWhole, |sound| {
        // A nonce of another format would be refused before the journal is read.
        let nonce = sound.spec().format.new_nonce(b"another");
        resealed_with(sound, INPUTS, "nonce", nonce)
    }),
    rejected("signature-deleted", Rule::ReceiptSigned, |sound| {
        let trusted = Key::from_seed(TRUSTED);
        FileForgery::of(sound).trust_only(&trusted).finish()
    }),
    rejected(
        "signed-by-a-stranger",
        Rule::ReceiptSigned,
        sign_as_a_stranger,
    ),
    rejected(
        "resealed-after-signing",
        Rule::ReceiptSigned,
        edit_after_signing,
    ),
];

fn drop_the_last_byte(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let (_, cut_short) = sound.files.get(JOURNAL)?.split_last()?;
    FileForgery::of(sound)
        .write(JOURNAL, cut_short)
        .reseal()
        .finish()
}

fn insert_a_bad_byte(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    // Inside a string, the byte leaves the line's JSON whole.
    let journal = sound.files.get(JOURNAL)?;
    let quote = journal.iter().position(|&byte| byte == b'"')?;
    FileForgery::of(sound)
        .change(JOURNAL, |bytes| bytes.insert(quote + 1, NOT_UTF_8))
        .reseal()
        .finish()
}

fn sign_as_a_stranger(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    FileForgery::of(sound)
        .trust_only(&Key::from_seed(TRUSTED))
        .sign(&Key::from_seed(STRANGER))
        .finish()
}

fn edit_after_signing(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let trusted = Key::from_seed(TRUSTED);
    FileForgery::of(sound)
        .trust_only(&trusted)
        .sign(&trusted)
        .set_json(EXECUTION, "stderr", "…")
        .reseal()
        .finish()
}
