//! The root that both sandboxes show: the client, the toolbox as `/usr`, the guest, and the
//! skeleton around them.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tenterhook_core::format::layout;
use tenterhook_core::format::sandbox::{FileDigest, Image};

use super::fingerprint::fingerprint;
use super::skeleton::Skeleton;
use super::toolbox::Toolbox;
use crate::pin::CachedClient;
use crate::quick_digest::QuickDigest;

/// The client's executable.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ClientFile {
    /// Where it is on the machine.
    pub source: PathBuf,
    /// Where it goes in the sandbox.
    pub path: String,
    /// What its pin says that it must be.
    pub digest: FileDigest,
    pub quick_digest: QuickDigest,
}

impl ClientFile {
    /// `None` if the cached client is damaged.
    pub fn of(client: &CachedClient) -> Option<Self> {
        let digests = client.digests()?;
        Some(Self {
            source: client.path(),
            path: format!("{}/{}", layout::CLIENT_DIR, client.pin().program()),
            digest: digests.stored,
            quick_digest: digests.quick,
        })
    }
}

/// Everything that goes into one sandbox.
pub struct Rootfs<'a> {
    /// Absent in a rehearsal.
    pub client: Option<ClientFile>,
    pub guest: &'a Path,
    pub toolbox: Toolbox,
    pub skeleton: Skeleton,
}

impl Rootfs<'_> {
    /// Digests of the content of the three layers: the client, the toolbox, and the guest with the
    /// skeleton. Receipts store them, so what is hashed must keep its shape.
    pub fn layer_digests(&self, guest: &FileDigest) -> [String; 3] {
        let client = self
            .client
            .as_ref()
            .map(|client| (&client.path, &client.digest));
        [
            fingerprint(&client),
            self.toolbox.digest().into(),
            fingerprint(&(guest, &self.skeleton)),
        ]
    }

    /// What a receipt says of this root. The Docker sandbox puts the engine's id in it.
    pub fn image(&self, guest: &FileDigest) -> Image {
        let layers = self.layer_digests(guest);
        Image {
            id: format!("sha256:{}", fingerprint(&layers)),
            toolbox: self.toolbox.digest().into(),
            toolbox_origin: Some(self.toolbox.origin().clone()),
            tools: self.toolbox.programs().into(),
            base: None,
            layers: layers.into(),
        }
    }
}
