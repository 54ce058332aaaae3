//! Signatures over `SHA256SUMS`, in the format of `ssh-keygen -Y`, with Ed25519 keys.

use std::path::Path;

use ssh_key::{Algorithm, HashAlg, LineEnding, PrivateKey, PublicKey, SshSig};

use crate::error::{Error, Result};
use crate::text::without_bom;

const NAMESPACE: &str = "tenterhook";
const NEW_KEY: &str = "use an Ed25519 key with no passphrase: ssh-keygen -t ed25519 -N '' -f KEY";

pub struct Key(PrivateKey);

impl Key {
    pub fn load(path: &Path) -> Result<Self> {
        let text =
            std::fs::read_to_string(path).map_err(|error| Error::unreadable(path, &error))?;
        let problem = match PrivateKey::from_openssh(without_bom(&text).replace('\r', "").trim()) {
            Ok(key) if key.is_encrypted() => "has a passphrase",
            Ok(key) if key.algorithm() == Algorithm::Ed25519 => return Ok(Self(key)),
            _ => "is not an OpenSSH Ed25519 private key",
        };
        Err(Error::input(
            format!("{} {problem}", path.display()),
            NEW_KEY,
        ))
    }

    /// A key that anyone can derive, for showing that the gate refuses a signature.
    pub fn from_seed(seed: u8) -> Self {
        Self(ssh_key::private::Ed25519Keypair::from_seed(&[seed; 32]).into())
    }

    pub fn sign(&self, sums: &[u8]) -> Result<String> {
        let signature = self
            .0
            .sign(NAMESPACE, HashAlg::Sha512, sums)
            .map_err(Error::internal)?;
        signature.to_pem(LineEnding::LF).map_err(Error::internal)
    }

    pub fn as_only_signer(&self) -> Signers {
        Signers(vec![("control".into(), self.0.public_key().clone())])
    }
}

/// The principals and keys of an `allowed_signers` file that may sign receipts.
#[derive(Clone, Debug)]
pub struct Signers(Vec<(String, PublicKey)>);

impl Signers {
    pub fn load(path: &Path) -> Result<Self> {
        let text =
            std::fs::read_to_string(path).map_err(|error| Error::unreadable(path, &error))?;
        let remedy = "write one line a key, such as: release@example.org ssh-ed25519 AAAA…";
        Self::parse(&text, jiff::Timestamp::now())
            .map_err(|problem| Error::input(format!("{}: {problem}", path.display()), remedy))
    }

    pub fn parse(text: &str, now: jiff::Timestamp) -> Result<Self, String> {
        let lines = without_bom(text)
            .lines()
            .map(str::trim)
            .zip(1..)
            .filter(|(line, _)| !line.is_empty() && !line.starts_with('#'));
        let (mut signers, mut any) = (Vec::new(), false);
        for (line, number) in lines {
            let words: Vec<&str> = line.split_whitespace().collect();
            let key_at = |at: usize| {
                Some((
                    at,
                    PublicKey::from_openssh(&words.get(at..at + 2)?.join(" ")).ok()?,
                ))
            };
            let (at, key) = (1..words.len())
                .find_map(key_at)
                .ok_or(format!("line {number} has no principal followed by a key"))?;
            // A principal may be quoted and hold spaces; the options, if any, are the last word before the key.
            let options = words[1..at]
                .last()
                .filter(|word| word.contains('=') || !word.ends_with('"'));
            let principal = words[..at - usize::from(options.is_some())].join(" ");
            if allows(options.unwrap_or(&""), now)
                .ok_or(format!("line {number} has an option that cannot be read"))?
            {
                signers.push((principal.trim_matches('"').to_owned(), key));
            }
            any = true;
        }
        any.then_some(Self(signers))
            .ok_or_else(|| "it lists no signer".into())
    }

    /// The signer's principal, or why there is none.
    pub fn verify(&self, sums: &[u8], signature: Option<&[u8]>) -> Result<String, String> {
        let signature = SshSig::from_pem(signature.ok_or("the receipt is not signed")?)
            .map_err(|_| "its signature cannot be read")?;
        let signer = self
            .0
            .iter()
            .find(|(_, key)| key.key_data() == signature.public_key());
        let (principal, key) =
            signer.ok_or("it is signed by a key that is not among the allowed signers")?;
        if key.algorithm() != Algorithm::Ed25519 {
            return Err(format!(
                "it is signed with {}, and only Ed25519 is supported",
                key.algorithm()
            ));
        }
        key.verify(NAMESPACE, sums, &signature)
            .map_err(|_| "its signature is not over this SHA256SUMS, or not for tenterhook")?;
        Ok(principal.clone())
    }
}

/// Whether a key with these options may sign a receipt now. Times are read as UTC; certificates are not supported.
fn allows(options: &str, now: jiff::Timestamp) -> Option<bool> {
    let mut quoted = false;
    let mut allowed = true;
    let separates = |c: char| {
        quoted ^= c == '"';
        c == ',' && !quoted
    };
    let now = now.strftime("%Y%m%d%H%M%S").to_string();
    for option in options.split(separates).filter(|option| !option.is_empty()) {
        let (name, value) = option
            .split_once('=')
            .map_or((option, ""), |(name, value)| {
                (name, value.trim_matches('"'))
            });
        let digits = value.trim_end_matches('Z');
        let time = ([8, 12, 14].contains(&digits.len())
            && digits.bytes().all(|b| b.is_ascii_digit()))
        .then(|| format!("{digits:0<14}"));
        allowed &= match name.to_lowercase().as_str() {
            "namespaces" => {
                value.split(',').any(names_ours)
                    && !value
                        .split(',')
                        .filter_map(|pattern| pattern.strip_prefix('!'))
                        .any(names_ours)
            }
            "valid-after" => now >= time?,
            "valid-before" => now <= time?,
            "cert-authority" => false,
            _ => return None,
        };
    }
    Some(allowed)
}

/// Whether an OpenSSH pattern, with its `*` and `?`, matches our namespace.
fn names_ours(pattern: &str) -> bool {
    let expression = regex::escape(pattern)
        .replace("\\*", ".*")
        .replace("\\?", ".");
    regex::Regex::new(&format!("^{expression}$"))
        .is_ok_and(|expression| expression.is_match(NAMESPACE))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_limit_a_signer_as_they_do_for_ssh_keygen() {
        let key = Key::from_seed(1);
        let (public, signature) = (
            key.0.public_key().to_openssh().unwrap(),
            key.sign(b"sums").unwrap(),
        );
        for (options, allowed) in [
            ("", true),
            ("namespaces=\"git,tenter*\"", true),
            ("namespaces=\"git\"", false),
            ("namespaces=\"*,!tenterhook\"", false),
            ("valid-after=\"19600101\",valid-before=\"19800101Z\"", true),
            ("valid-before=\"19600101\"", false),
            ("valid-after=\"19800101\"", false),
            ("cert-authority", false),
        ] {
            let signers = Signers::parse(
                &format!("\u{feff}# keys\r\n\r\nci {options} {public} a comment\r\n"),
                jiff::Timestamp::UNIX_EPOCH,
            );
            assert_eq!(
                signers
                    .unwrap()
                    .verify(b"sums", Some(signature.as_bytes()))
                    .ok(),
                allowed.then(|| "ci".into()),
                "{options}"
            );
        }
        for line in [
            String::new(),
            "ci valid-after=\"1980\"".into(),
            "ci valid-after=\"1980-1-1\"".into(),
        ] {
            assert!(
                Signers::parse(&format!("{line} {public}"), jiff::Timestamp::UNIX_EPOCH).is_err(),
                "{line}"
            );
        }
        let quoted =
            Signers::parse(&format!("\"the ci\" {public}"), jiff::Timestamp::UNIX_EPOCH).unwrap();
        assert_eq!(
            quoted.verify(b"sums", Some(signature.as_bytes())).unwrap(),
            "the ci"
        );
    }
}
