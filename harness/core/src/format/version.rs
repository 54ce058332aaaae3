//! The versions of the receipt format.

/// A version of the receipt format.
///
/// The gate derives a run's plan from its inputs and holds the journal to it. So a format fixes
/// more than the files' fields: it fixes the plan of each scenario, and which rules apply. Code
/// that differs between formats asks for the run's `Format`, and never for the newest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Format {
    V1,
    /// The nonce names the format.
    V2,
}

/// Follows the format's number in a nonce. Format 1 nonces are plain hex, so none holds it.
const NONCE_SEPARATOR: char = '-';

impl Format {
    /// The format that this release writes, and the newest that it reads.
    pub const CURRENT: Self = Self::V2;

    /// As `inputs.json` gives it.
    pub fn number(self) -> u32 {
        match self {
            Self::V1 => 1,
            Self::V2 => 2,
        }
    }

    pub fn from_number(number: u32) -> Option<Self> {
        [Self::V1, Self::V2]
            .into_iter()
            .find(|format| format.number() == number)
    }

    /// The nonce of a new run, made from these random bytes.
    ///
    /// The journal's first row, its probes and its request ids all derive from the nonce. Since
    /// the nonce names the format, a receipt cannot be relabelled as an older one, to escape a
    /// newer rule, without falling out with its own journal.
    pub fn new_nonce(self, random: &[u8]) -> String {
        let random = hex::encode(random);
        match self {
            Self::V1 => random,
            Self::V2 => format!("{}{NONCE_SEPARATOR}{random}", self.number()),
        }
    }

    /// The format of the run that this nonce was made for.
    pub fn of_nonce(nonce: &str) -> Option<Self> {
        match nonce.split_once(NONCE_SEPARATOR) {
            None => Some(Self::V1),
            Some((number, _)) => Self::from_number(number.parse().ok()?),
        }
    }
}
