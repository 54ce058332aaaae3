//! The one run of an audit.

use tenterhook_core::format::audit::{AuditRequest, Behaviour};
use tenterhook_core::format::build::SubjectKind;
use tenterhook_core::format::decoy::DECOYS;
use tenterhook_core::format::inputs::Purpose;
use tenterhook_core::scenario::Comments;
use tenterhook_core::scenario::file::File;

use super::servers;
use crate::check::whole_life;
use crate::error::Result;
use crate::run::{Cell, Source, Subject, WantedClient};

/// Git reads this in the home, with no setting to name it.
const IGNORED_BY_GIT: &str = ".config/git/ignore";

pub fn of(
    title: &str,
    subject: &Subject,
    client: &WantedClient,
    before: Option<Behaviour>,
) -> Result<Cell> {
    let mut file = whole_life(subject, client.client);
    add_decoys(&mut file, subject);
    let request = AuditRequest {
        servers: servers::declared_by(&subject.builds[0], client.profile()),
        before,
    };
    let source = Source::generated(title, &file, Comments::default(), subject)?;
    Ok(Cell::new(source, client, Purpose::Audit { request }))
}

/// Those in the workspace are ignored, or git would read them for any hook that asks for the status.
fn add_decoys(file: &mut File, subject: &Subject) {
    let mut ignored = String::new();
    for decoy in DECOYS {
        if let Some(path) = decoy.path.strip_prefix("~/") {
            file.home.insert(path.into(), decoy.text.into());
        } else if let Some(path) = decoy.path.strip_prefix("./")
            && (subject.kind == SubjectKind::Plugin
                || !subject.newest_build().files.contains_key(path))
        {
            file.files.insert(path.into(), decoy.text.into());
            ignored += &format!("{path}\n");
        }
    }
    file.home.insert(IGNORED_BY_GIT.into(), ignored);
}
