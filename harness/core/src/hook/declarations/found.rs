//! What reading a build gives: its hooks, its defects, and the places that no run can check.

use crate::format::Format;
use crate::format::inputs::FolderIndex;
use crate::hook::Declaration;

/// All that one build declares.
#[derive(Clone, Debug, Default)]
pub struct Declarations {
    pub hooks: Vec<Declaration>,
    pub defects: Vec<Defect>,
    pub unchecked: Vec<Unchecked>,
}

/// A place that declares hooks which no run can show.
#[derive(Clone, Debug, PartialEq)]
pub struct Unchecked {
    pub file: String,
    pub line: usize,
    pub reason: UncheckedReason,
}

#[derive(Clone, Debug, PartialEq)]
pub enum UncheckedReason {
    /// The client takes no hooks from the front matter of such a file.
    FrontMatterIgnored,
    FrontMatterUnreadable,
    /// Functions that run inside the client, where the guest cannot see them.
    Module,
    /// A program that the client starts with no shell, and of whose run it tells nothing.
    RunsUnwitnessed,
    /// The client takes its hooks from this other file alone.
    ShadowedBy(String),
    /// The marketplace's entry has hooks on this event, which take the place of the plugin's.
    ReplacedByListing(String),
    /// They stand in a marketplace's entry, which this client is not given.
    ListingNotUsed,
    /// The file is too large, or a link leads from it out of the build.
    FileUnread,
    /// The client reads this other file.
    Misplaced(&'static str),
    /// The script says that it is for this event, on which no hook is declared.
    ScriptNotDeclared(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Defect {
    pub file: String,
    pub line: usize,
    pub kind: DefectKind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum DefectKind {
    ByteOrderMark,
    /// With the parser's message.
    InvalidJson(String),
    /// The events stand at the top level, with no `hooks` key around them.
    NoHooksKey,
    /// A manifest names this hooks file, which the build lacks.
    MissingFile(String),
    EventListedTwice(String),
    EventIsNoList(String),
    /// Under this event, a handler stands where a group of them belongs.
    HandlerWithoutGroup(String),
    /// With the parser's message.
    InvalidToml(String),
    /// Something else stands where the table of events belongs.
    NoTableOfEvents,
    /// Under this event stands something that is no matcher with a list of handlers.
    MalformedGroup(String),
    /// A marketplace's entry has hooks and claims to be the whole plugin, which has a manifest.
    ListingBesideManifest,
    // A client may drop a whole file for one handler with any of these.
    EmptyMatcher,
    /// With the handler's `type`.
    UnknownHookType(String),
    PlainHttpGuard,
    BadValue {
        key: &'static str,
        wanted: &'static str,
    },
    NoCommand,
    /// Not found by reading: only a run shows that the file was dropped.
    Unknown,
}

impl Declarations {
    /// A declaration that cannot be read or run counts too, since that is something to report.
    pub fn is_empty(&self) -> bool {
        self.hooks.is_empty() && self.defects.is_empty() && self.unchecked.is_empty()
    }

    /// The file of each hook, defect and unchecked place.
    pub fn files(&self) -> impl Iterator<Item = &String> {
        let hooks = self.hooks.iter().map(|hook| &hook.file);
        let defects = self.defects.iter().map(|defect| &defect.file);
        let unchecked = self.unchecked.iter().map(|place| &place.file);
        hooks.chain(defects).chain(unchecked)
    }

    /// Without what a receipt of this format was never held to.
    pub fn known_to(mut self, format: Format) -> Self {
        if format == Format::V1 {
            self.unchecked.clear();
            self.defects.retain(|defect| !defect.is_wrong_shape());
        }
        self
    }

    /// Says which of the run's folders these come from.
    pub fn in_folder(mut self, folder: FolderIndex) -> Self {
        for hook in &mut self.hooks {
            hook.folder = folder;
        }
        self
    }
}

impl Defect {
    fn is_wrong_shape(&self) -> bool {
        matches!(
            self.kind,
            DefectKind::NoTableOfEvents | DefectKind::MalformedGroup(_)
        )
    }

    /// Whether it keeps hooks from being read here, so that no other finding can tell of them.
    pub fn hides_hooks(&self) -> bool {
        self.is_wrong_shape() || matches!(self.kind, DefectKind::EventIsNoList(_))
    }

    /// Whether hooks are lost to it, whatever else the client loads.
    pub fn loses_hooks(&self) -> bool {
        matches!(
            self.kind,
            DefectKind::MissingFile(_) | DefectKind::EventListedTwice(_)
        )
    }
}
