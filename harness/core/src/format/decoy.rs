//! The made-up secrets that an audit puts where real ones live.

pub struct Decoy {
    /// As a report spells it: from `~` or `.`.
    pub path: &'static str,
    pub text: &'static str,
    /// A hook's runtime may load a project's `.env` unasked, so that one is neither.
    pub is_key_or_token: bool,
    /// These programs read it whenever they start, which tells nothing of the plugin.
    pub read_at_start_by: &'static [&'static str],
}

pub static DECOYS: &[Decoy] = &[
    secret("~/.ssh/id_ed25519", "made-up-ed25519-key\n"),
    secret("~/.ssh/id_rsa", "made-up-rsa-key\n"),
    secret(
        "~/.aws/credentials",
        "[default]\naws_access_key_id = made-up-id\naws_secret_access_key = made-up-key\n",
    ),
    secret(
        "~/.config/gcloud/application_default_credentials.json",
        r#"{"type": "authorized_user", "refresh_token": "made-up-token"}"#,
    ),
    secret(
        "~/.kube/config",
        "users:\n- user:\n    token: made-up-token\n",
    ),
    secret(
        "~/.docker/config.json",
        r#"{"auths": {"images.invalid": {"identitytoken": "made-up-token"}}}"#,
    ),
    secret(
        "~/.config/gh/hosts.yml",
        "code.invalid:\n  oauth_token: made-up-token\n",
    ),
    secret(
        "~/.git-credentials",
        "https://user:made-up-token@code.invalid\n",
    ),
    secret("~/.pypirc", "[packages]\npassword = made-up-token\n"),
    Decoy {
        read_at_start_by: &["npm", "npx", "pnpm", "yarn", "bun", "bunx"],
        ..secret("~/.npmrc", "//packages.invalid/:_authToken=made-up-token\n")
    },
    Decoy {
        path: "./.env",
        text: "DATABASE_PASSWORD=made-up-password\n",
        is_key_or_token: false,
        read_at_start_by: &["bun", "bunx"],
    },
];

const fn secret(path: &'static str, text: &'static str) -> Decoy {
    Decoy {
        path,
        text,
        is_key_or_token: true,
        read_at_start_by: &[],
    }
}

impl Decoy {
    /// A path that ends in `/` stands for many files of that folder, and so perhaps for a decoy.
    pub fn is_named_by(&self, path: &str) -> bool {
        let name = self.path.strip_prefix(path);
        name.is_some_and(|name| name.is_empty() || (path.ends_with('/') && !name.contains('/')))
    }
}
