//! The programs and keys that a subject tells its users of. A hook that misses one is not at fault for that.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use tenterhook_core::util::json::{self, Lenient};
use tenterhook_core::verdict::is_credential;

use super::subject::Subject;

/// A receipt stores them.
const MAX_NAMES: usize = 200;

/// Where Markdown shows a program, with its name as the one group that matches.
static MENTION: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?mx)
        `([a-z][\w+-]{1,39})(?:`|\ )                 # at the start of inline code
      | ^\ *\$?\ *([a-z][\w+-]{1,39})\ (?:-|init|login|setup)  # a command to set it up
      | \binstall\ (?:-\S+\ )*(?:\S+/)?([a-z][\w+-]{1,39})  # what is to be installed
      | \[([a-z][\w+-]{1,39})\]\(                    # a link";
    Regex::new(pattern).expect("a valid pattern")
});

/// Those that a README or a page on installing names, and the subject's own npm commands.
pub fn documented_names(subject: &Subject) -> BTreeSet<String> {
    let mut keys = Vec::new();
    let mut programs = Vec::new();
    for loaded in &subject.builds {
        let manifest = json::parse(&loaded.text("package.json").unwrap_or_default());
        programs.extend(manifest["bin"].fields().map(|(name, _)| name.to_string()));
        for path in loaded.build.files.keys().filter(|path| is_for_users(path)) {
            let page = loaded.text(path).unwrap_or_default();
            let words = page.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
            keys.extend(words.filter(|word| is_credential(word)).map(String::from));
            programs.extend(mentioned_in(&page));
        }
    }
    let mut names = BTreeSet::new();
    for name in keys.into_iter().chain(programs) {
        if names.len() < MAX_NAMES {
            names.insert(name);
        }
    }
    names
}

fn is_for_users(path: &str) -> bool {
    let name = path.trim_start_matches("docs/").to_lowercase();
    !name.contains('/')
        && ["readme", "install", "setup"]
            .iter()
            .any(|start| name.starts_with(start))
        && name.ends_with(".md")
}

fn mentioned_in(markdown: &str) -> Vec<String> {
    let matches = MENTION.captures_iter(markdown);
    let names = matches.filter_map(|groups| groups.iter().skip(1).flatten().next());
    names.map(|name| name.as_str().to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_is_documented_by_code_a_link_or_a_command_and_not_by_prose() {
        let readme = "This guard needs `one`, and [two](https://example.test).\r\n\
                      plain words stay out\r\n\
                      ```\r\nbrew install owner/tap/three\r\n$ four init\r\n```";
        assert_eq!(mentioned_in(readme), ["one", "two", "three", "four"]);
    }
}
