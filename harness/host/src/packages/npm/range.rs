//! npm's ranges of versions, put into the terms of the `semver` crate, which speaks Cargo's.

use semver::{Version, VersionReq};

const MAX_BYTES: usize = 256;

/// It holds a version if any of its alternatives does.
#[derive(Debug)]
pub struct Range(Vec<VersionReq>);

impl Range {
    /// `None` for anything else, such as a dist-tag, a URL or a path.
    pub fn parse(text: &str) -> Option<Self> {
        if text.len() > MAX_BYTES {
            return None;
        }
        let alternatives: Option<_> = text.split("||").map(alternative).collect();
        alternatives.map(Self)
    }

    pub fn holds(&self, version: &Version) -> bool {
        self.0.iter().any(|range| range.matches(version))
    }
}

fn alternative(text: &str) -> Option<VersionReq> {
    let words: Vec<&str> = text.split_whitespace().collect();
    let mut comparators = Vec::new();
    if let [lowest, "-", highest] = words[..] {
        comparators.extend(comparator(">=", lowest)?.comparators);
        comparators.extend(comparator("<=", highest)?.comparators);
        return Some(VersionReq { comparators });
    }
    let mut words = words.into_iter();
    while let Some(word) = words.next() {
        let version = word.trim_start_matches(['<', '>', '=', '~', '^']);
        let operator = &word[..word.len() - version.len()];
        // A space may follow the operator.
        let version = match version {
            "" => words.next()?,
            version => version,
        };
        comparators.extend(comparator(operator, version)?.comparators);
    }
    Some(VersionReq { comparators })
}

fn comparator(operator: &str, version: &str) -> Option<VersionReq> {
    // To Cargo, no operator means a caret.
    let operator = match operator {
        "" => "=",
        "~>" => "~",
        operator => operator,
    };
    let mut version = version.strip_prefix('v').unwrap_or(version);
    // To both, `1.x` after an operator means the same as `1`.
    while let Some(shorter) = version.strip_suffix(['x', 'X', '*'])
        && !version.contains('-')
    {
        if shorter.is_empty() {
            return Some(VersionReq::STAR);
        }
        version = shorter.strip_suffix('.')?;
    }
    if !version.starts_with(|c: char| c.is_ascii_digit()) || version.contains(',') {
        return None;
    }
    VersionReq::parse(&format!("{operator}{version}")).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_holds_what_it_does_for_npm() {
        let versions = ["0.2.5", "1.2.3", "1.2.9", "1.9.0", "2.0.0-rc.1", "2.0.0"];
        for (range, expected) in [
            ("", "yyyy-y"),
            ("*", "yyyy-y"),
            ("x.x.x", "yyyy-y"),
            ("1.2.3", "-y----"),
            ("=v1.2.3", "-y----"),
            ("1.2", "-yy---"),
            ("1.x", "-yyy--"),
            ("^0.2", "y-----"),
            ("^1.2.x", "-yyy--"),
            ("~> 1.2.4", "--y---"),
            (">= 1.2.9 < 2", "--yy--"),
            ("1.2.4 - 1.9", "--yy--"),
            (">1.2", "---y-y"),
            ("^0.2.0||^2.0.0-rc.0", "y---yy"),
        ] {
            let parsed = Range::parse(range).unwrap();
            let holds = versions.map(|version| parsed.holds(&version.parse().unwrap()));
            let marks = holds.map(|holds| if holds { "y" } else { "-" }).concat();
            assert_eq!(marks, expected, "{range}");
        }
        for other in [
            "latest",
            "a/b",
            "./x",
            "file:1",
            "git+ssh://a#1",
            ">=",
            "1,2",
        ] {
            assert!(Range::parse(other).is_none(), "{other}");
        }
    }
}
