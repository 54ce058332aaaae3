//! What this machine's kernel allows the embedded sandbox, and what to tell a user where it does
//! not allow enough.

use std::fs;

use super::protocol::{Cause, Failure};
use crate::error::{Error, Result};

const APPARMOR_RESTRICTION: &str = "kernel.apparmor_restrict_unprivileged_userns";

/// A setting that turns user namespaces off when it is 0.
struct Switch {
    name: &'static str,
    suggested_value: u32,
}

const SWITCHES: [Switch; 2] = [
    Switch {
        name: "user.max_user_namespaces",
        suggested_value: 15000,
    },
    Switch {
        name: "kernel.unprivileged_userns_clone",
        suggested_value: 1,
    },
];

/// Refuses a machine whose settings rule user namespaces out. Only the real set-up can show that
/// they work.
pub fn check_allowed() -> Result<()> {
    for Switch {
        name,
        suggested_value,
    } in SWITCHES
    {
        if sysctl(name) == Some(0) {
            return Err(Error::unavailable(
                format!("user namespaces are turned off on this machine: {name} is 0"),
                format!("run `sudo sysctl {name}={suggested_value}`, or start a Docker engine"),
            ));
        }
    }
    // A program with an AppArmor profile of its own may have been granted them.
    let profile = fs::read_to_string("/proc/self/attr/current").unwrap_or_default();
    if apparmor_restricts() && profile.trim() == "unconfined" {
        return Err(blocked_by_apparmor());
    }
    Ok(())
}

/// The error for a set-up that failed.
pub fn explain(failure: Failure) -> Error {
    let problem = format!(
        "the embedded sandbox cannot {}: {}",
        failure.action, failure.error
    );
    match failure.cause {
        Cause::NamespacesBlocked if apparmor_restricts() => blocked_by_apparmor(),
        Cause::NamespacesBlocked => Error::unavailable(
            format!("user namespaces are blocked here, so {problem}"),
            "use a Docker engine, or allow unprivileged user namespaces (a container's default \
             profile forbids them)",
        ),
        Cause::Other => Error::unavailable(
            problem,
            "correct that, or use a Docker engine with --sandbox docker",
        ),
    }
}

fn apparmor_restricts() -> bool {
    sysctl(APPARMOR_RESTRICTION) == Some(1)
}

fn blocked_by_apparmor() -> Error {
    Error::unavailable(
        "AppArmor blocks the user namespaces that the embedded sandbox needs",
        format!("run `sudo sysctl {APPARMOR_RESTRICTION}=0`, or start a Docker engine"),
    )
}

fn sysctl(name: &str) -> Option<u64> {
    let text = fs::read_to_string(format!("/proc/sys/{}", name.replace('.', "/"))).ok()?;
    text.trim().parse().ok()
}

/// Whether a process limit counts only what is inside the sandbox. Before Linux 5.14 it counts all
/// of a user's processes.
pub fn counts_processes_by_namespace() -> bool {
    is_5_14_or_later(&rustix::system::uname().release().to_string_lossy())
}

fn is_5_14_or_later(release: &str) -> bool {
    let mut numbers = release
        .split(|character: char| !character.is_ascii_digit())
        .map(|digits| digits.parse::<u32>().unwrap_or(0));
    let major = numbers.next().unwrap_or(0);
    let minor = numbers.next().unwrap_or(0);
    (major, minor) >= (5, 14)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::ErrorKind;

    #[test]
    fn a_kernels_release_is_compared_by_its_first_two_numbers() {
        assert!(is_5_14_or_later("5.14.0-70.el9"));
        assert!(is_5_14_or_later("6.1-rc1"));
        assert!(!is_5_14_or_later("5.4.0-200"));
        assert!(!is_5_14_or_later(""));
    }

    #[test]
    fn blocked_namespaces_are_named_and_docker_is_offered() {
        let error = explain(Failure {
            action: "mount /proc".into(),
            error: "refused".into(),
            cause: Cause::NamespacesBlocked,
        });
        assert_eq!(error.kind(), ErrorKind::Unavailable);
        // The rest of the wording depends on whether this machine has AppArmor.
        assert!(error.cause().contains("user namespaces"));
        assert!(error.remedy().contains("Docker"));
    }
}
