//! Signatures over `SHA256SUMS`, in the format of `ssh-keygen -Y`, with Ed25519 keys.
//!
//! Anyone can recompute a digest, so only a signature says who made a receipt.

use jiff::Timestamp;
use regex::Regex;
use ssh_key::private::Ed25519Keypair;
use ssh_key::{Algorithm, HashAlg, LineEnding, PrivateKey, PublicKey, SshSig};

use crate::util::text::without_bom;

/// Keeps a signature made for another purpose from passing for a receipt's.
const NAMESPACE: &str = "tenterhook";

/// A private key that signs receipts.
pub struct Key(PrivateKey);

/// Why a file cannot serve as a [`Key`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BadKey {
    HasPassphrase,
    NotEd25519,
}

impl Key {
    /// Reads an OpenSSH private key.
    pub fn parse(text: &str) -> Result<Self, BadKey> {
        let pem = without_bom(text).replace('\r', "");
        match PrivateKey::from_openssh(pem.trim()) {
            Ok(key) if key.is_encrypted() => Err(BadKey::HasPassphrase),
            Ok(key) if key.algorithm() == Algorithm::Ed25519 => Ok(Self(key)),
            _ => Err(BadKey::NotEd25519),
        }
    }

    /// A key that anyone can derive, for showing that the gate refuses a signature.
    pub fn from_seed(seed: u8) -> Self {
        Self(Ed25519Keypair::from_seed(&[seed; 32]).into())
    }

    /// The text of `SHA256SUMS.sig`.
    pub fn sign(&self, sums: &[u8]) -> Result<String, ssh_key::Error> {
        self.0
            .sign(NAMESPACE, HashAlg::Sha512, sums)?
            .to_pem(LineEnding::LF)
    }

    /// A list of allowed signers that holds only this key.
    pub fn as_only_signer(&self) -> Signers {
        Signers(vec![Signer {
            principal: "control".into(),
            key: self.0.public_key().clone(),
        }])
    }

    #[cfg(test)]
    pub(super) fn private_text(&self) -> String {
        self.0.to_openssh(LineEnding::CRLF).unwrap().to_string()
    }

    #[cfg(test)]
    pub(super) fn public_text(&self) -> String {
        self.0.public_key().to_openssh().unwrap()
    }
}

/// Those in an `allowed_signers` file who may sign receipts.
#[derive(Clone, Debug)]
pub struct Signers(Vec<Signer>);

#[derive(Clone, Debug)]
struct Signer {
    principal: String,
    key: PublicKey,
}

/// Why a receipt is not shown to come from an allowed signer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BadSignature {
    Absent,
    Unreadable,
    UnknownKey,
    UnsupportedAlgorithm(String),
    /// It is over other bytes, or for another namespace.
    Mismatched,
}

impl Signers {
    /// Reads an `allowed_signers` file, keeping the keys that are valid `now`. The error says what
    /// is wrong with the file.
    pub fn parse(text: &str, now: Timestamp) -> Result<Self, String> {
        let mut signers = Vec::new();
        let mut lists_any = false;
        for (line, number) in without_bom(text).lines().map(str::trim).zip(1..) {
            if line.is_empty() || line.starts_with('#') {
                continue;
            }
            lists_any = true;
            let Some((signer, options)) = parse_line(line) else {
                return Err(format!("line {number} has no principal followed by a key"));
            };
            match options_allow(options, now) {
                Some(true) => signers.push(signer),
                Some(false) => {}
                None => return Err(format!("line {number} has an option that cannot be read")),
            }
        }
        if !lists_any {
            return Err("it lists no signer".into());
        }
        Ok(Self(signers))
    }

    /// The principal who signed `sums`.
    pub fn verify(&self, sums: &[u8], signature: Option<&[u8]>) -> Result<String, BadSignature> {
        let signature = signature.ok_or(BadSignature::Absent)?;
        let signature = SshSig::from_pem(signature).map_err(|_| BadSignature::Unreadable)?;
        let signer = self
            .0
            .iter()
            .find(|signer| signer.key.key_data() == signature.public_key());
        let Signer { principal, key } = signer.ok_or(BadSignature::UnknownKey)?;
        if key.algorithm() != Algorithm::Ed25519 {
            return Err(BadSignature::UnsupportedAlgorithm(
                key.algorithm().to_string(),
            ));
        }
        key.verify(NAMESPACE, sums, &signature)
            .map_err(|_| BadSignature::Mismatched)?;
        Ok(principal.clone())
    }
}

/// Reads `PRINCIPAL [OPTIONS] KEY-TYPE KEY [COMMENT]` as a signer and its options.
fn parse_line(line: &str) -> Option<(Signer, &str)> {
    let words: Vec<&str> = line.split_whitespace().collect();
    for key_start in 1..words.len() - 1 {
        let Ok(key) = PublicKey::from_openssh(&words[key_start..key_start + 2].join(" ")) else {
            continue;
        };
        // A principal may be quoted and hold spaces, so the word before the key may be its end.
        let last = words[key_start - 1];
        let has_options = key_start > 1 && (last.contains('=') || !last.ends_with('"'));
        let (principal, options) = if has_options {
            (&words[..key_start - 1], last)
        } else {
            (&words[..key_start], "")
        };
        let principal = principal.join(" ").trim_matches('"').to_owned();
        return Some((Signer { principal, key }, options));
    }
    None
}

/// Whether a key with these options may sign a receipt now, or `None` if one cannot be read.
fn options_allow(options: &str, now: Timestamp) -> Option<bool> {
    let now = now.strftime("%Y%m%d%H%M%S").to_string();
    let mut allowed = true;
    for option in split_options(options) {
        let (name, value) = option.split_once('=').unwrap_or((option, ""));
        let value = value.trim_matches('"');
        allowed &= match name.to_lowercase().as_str() {
            "namespaces" => includes_our_namespace(value),
            "valid-after" => now >= sortable_time(value)?,
            "valid-before" => now <= sortable_time(value)?,
            // Certificates are not supported.
            "cert-authority" => false,
            _ => return None,
        };
    }
    Some(allowed)
}

/// Splits at the commas that are not between quotes.
fn split_options(options: &str) -> impl Iterator<Item = &str> {
    let mut is_quoted = false;
    let parts = options.split(move |c: char| {
        if c == '"' {
            is_quoted = !is_quoted;
        }
        c == ',' && !is_quoted
    });
    parts.filter(|option| !option.is_empty())
}

/// Pads `YYYYMMDD[HHMM[SS]]` to the second. It is read as UTC, with or without a `Z`.
fn sortable_time(value: &str) -> Option<String> {
    let digits = value.trim_end_matches('Z');
    let is_time = [8, 12, 14].contains(&digits.len()) && digits.chars().all(|c| c.is_ascii_digit());
    is_time.then(|| format!("{digits:0<14}"))
}

/// In OpenSSH's list of patterns, one that begins with `!` excludes.
fn includes_our_namespace(patterns: &str) -> bool {
    let mut exclusions = patterns
        .split(',')
        .filter_map(|pattern| pattern.strip_prefix('!'));
    patterns.split(',').any(matches_our_namespace) && !exclusions.any(matches_our_namespace)
}

fn matches_our_namespace(pattern: &str) -> bool {
    let expression = regex::escape(pattern)
        .replace("\\*", ".*")
        .replace("\\?", ".");
    Regex::new(&format!("^{expression}$")).is_ok_and(|regex| regex.is_match(NAMESPACE))
}
