//! The signs that a shell script needs what another system or shell lacks, as data.

pub struct Sign {
    /// As a script would have it. A receipt stores this.
    pub name: &'static str,
    pub lacked_by: System,
    /// Over the script's code. A leading `^` stands for the start of a command.
    pub(super) pattern: &'static str,
    /// In any script of the hook's, this shows a test or a second way. It may be empty.
    pub(super) excuse: &'static str,
    pub fix: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum System {
    /// With its BSD tools.
    MacOs,
    /// As macOS has it.
    Bash3,
    /// The sh of Debian and Ubuntu.
    Dash,
}

const TEST_FOR_IT: &str = "test for it with `command -v`, and do without where it is missing";
pub(super) const USE_BASH: &str =
    "begin the script with #!/usr/bin/env bash, and do not start it with sh";

pub(super) static SIGNS: &[Sign] = &[
    Sign {
        name: "timeout",
        lacked_by: System::MacOs,
        pattern: r#"^timeout +[-\d$"]"#,
        excuse: "gtimeout",
        fix: "leave it to the hook's own \"timeout\", or test for it with `command -v`",
    },
    Sign {
        name: "flock",
        lacked_by: System::MacOs,
        pattern: r"^flock +\S",
        excuse: "",
        fix: "lock with `mkdir`, or test for it with `command -v`",
    },
    program("setsid", r"^setsid +\S"),
    program("tac", r"^tac\b"),
    program("shuf", r"^shuf\b"),
    program("nproc", r"^nproc\b"),
    Sign {
        name: "grep -P",
        lacked_by: System::MacOs,
        pattern: r"^grep +(?:-\w+ +)*(?:-[a-zA-Z]*P|--perl-regexp)",
        excuse: "ggrep|grep --version",
        fix: "use `grep -E`, with classes such as [[:space:]]",
    },
    Sign {
        name: "sed -i",
        lacked_by: System::MacOs,
        pattern: r"^sed +(?:-\w+ +)*-i +",
        excuse: r#"gsed|sed --version|sed +-i +(?:''|"")"#,
        fix: "write `sed -i.bak`, or write to a new file and move that",
    },
    Sign {
        name: "stat -c",
        lacked_by: System::MacOs,
        pattern: r"^stat +(?:-L +)?(?:-c|--format|--printf)",
        excuse: r"gstat|stat --version|stat +-f",
        fix: "fall back to `stat -f`",
    },
    Sign {
        name: "date -d",
        lacked_by: System::MacOs,
        pattern: r"^date +(?:-u +)?(?:-u?d|--date)",
        excuse: r"gdate|date --version|date +(?:-u +)?-u?[jvr]",
        fix: "fall back to `date -j -f` or `date -v`",
    },
    Sign {
        name: "date +%N",
        lacked_by: System::MacOs,
        pattern: r#"^date +(?:-u +)?"?\+\S*%[36]N"#,
        excuse: "gdate",
        fix: "count whole seconds, or ask perl or python3 for the time",
    },
    Sign {
        name: "realpath --relative-to",
        lacked_by: System::MacOs,
        pattern: r"^realpath .*--relative-to",
        excuse: "grealpath",
        fix: "take the folder off the path's start with `${path#\"$folder\"/}`",
    },
    Sign {
        name: "find -printf",
        lacked_by: System::MacOs,
        pattern: r"^find .* -printf\b",
        excuse: "gfind",
        fix: "use -print, or -exec",
    },
    Sign {
        name: "head -n -N",
        lacked_by: System::MacOs,
        pattern: r"^head +-n *-\d",
        excuse: "ghead",
        fix: "drop the last line with `sed '$d'`",
    },
    Sign {
        name: "${name,,}",
        lacked_by: System::Bash3,
        pattern: r"\$\{\w+(?:,,?|\^\^?)\}",
        excuse: "",
        fix: "change a letter's case with `tr`",
    },
    Sign {
        name: "declare -A",
        lacked_by: System::Bash3,
        pattern: r"^(?:declare|local|typeset) +-[a-z]*A",
        excuse: "",
        fix: "look the key up with `case`",
    },
    Sign {
        name: "mapfile",
        lacked_by: System::Bash3,
        pattern: r"^(?:mapfile|readarray) ",
        excuse: "",
        fix: "fill the array in a `while read` loop",
    },
    Sign {
        name: "&>>",
        lacked_by: System::Bash3,
        pattern: r" &>>",
        excuse: "",
        fix: "write `>>file 2>&1`",
    },
    bashism("[[ … ]]", r"^\[\[ "),
    bashism("[ a == b ]", r"^\[ [^]\n]* == "),
    bashism("<<<", r" <<<"),
    bashism("<(…)", r" <\("),
    bashism("${name/a/b}", r"\$\{\w+/"),
    bashism("${name:0:1}", r"\$\{\w+:\d"),
    bashism("name=(…)", r"^\w+\+?=\("),
    bashism("source", r"^source +\S"),
    bashism("&>", r" &>"),
    bashism("echo -e", r"^echo +-n?e\b"),
    bashism("$RANDOM", r"\$\{?RANDOM\b"),
    Sign {
        name: "echo \"$json\" | jq",
        lacked_by: System::Dash,
        // Where jq's complaint is not silenced, a trial shows this.
        pattern: r#"^echo +"\$\{?\w+\}?" *\| *(?:jq|python3?|node) (?s:.{0,400}?)2> */dev/null"#,
        excuse: "",
        fix: "write `printf '%s' \"$json\"`: the echo of sh turns each \\n into a line break",
    },
];

const fn program(name: &'static str, pattern: &'static str) -> Sign {
    Sign {
        name,
        lacked_by: System::MacOs,
        pattern,
        excuse: "",
        fix: TEST_FOR_IT,
    }
}

const fn bashism(name: &'static str, pattern: &'static str) -> Sign {
    Sign {
        name,
        lacked_by: System::Dash,
        pattern,
        excuse: "",
        fix: USE_BASH,
    }
}

pub fn sign_named(name: &str) -> Option<&'static Sign> {
    SIGNS.iter().find(|sign| sign.name == name)
}
