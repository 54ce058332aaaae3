//! The two shapes that advice comes in.

/// All that is said of one breach or finding.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Advice {
    /// What happened.
    pub message: String,
    /// What is wrong with the hook, where the message is about an expectation.
    pub cause: Option<String>,
    /// What the hook or the client said.
    pub evidence: Option<String>,
    pub fix: Option<String>,
    /// A line for each case, where the message stands for several.
    pub alike: Vec<String>,
}

/// What is wrong with a hook or a file, as a clause, and how to mend it.
#[derive(Clone, Debug, PartialEq)]
pub struct Diagnosis {
    pub what: String,
    pub fix: String,
}

impl Advice {
    pub(super) fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            ..Self::default()
        }
    }

    pub(super) fn fix(self, fix: impl Into<String>) -> Self {
        Self {
            fix: Some(fix.into()),
            ..self
        }
    }

    pub(super) fn showing(self, evidence: impl Into<String>) -> Self {
        let evidence = Some(evidence.into()).filter(|evidence| !evidence.is_empty());
        Self { evidence, ..self }
    }
}

impl Diagnosis {
    pub(super) fn new(what: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            what: what.into(),
            fix: fix.into(),
        }
    }
}
