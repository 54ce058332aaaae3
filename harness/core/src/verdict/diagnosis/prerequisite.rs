//! Whether a program or a key that a hook misses is one that its users would have.
//!
//! A name that nobody knows and that the plugin's documentation never gives is a slip, or a need
//! that users are not told of. Either way the hook fails for them too.

use crate::client::RunSpec;
use crate::scenario::Variation;
use crate::verdict::fault::Lack;

/// Compilers, runtimes, package managers, and the tools of desktops, clouds and languages.
const WELL_KNOWN: &str = "\
    ar as c++ cc clang clang++ cmake g++ gcc ld make meson ninja pkg-config \
    bun bunx cargo dart deno dotnet elixir erl flutter ghc go gradle java javac julia kotlin \
    kotlinc lua mix mvn nim node ocaml perl php powershell pwsh python python2 python3 R Rscript \
    ruby rustc rustup sbt scala swift tclsh zig fish ksh nu zsh \
    apt apt-get brew bundle composer conda corepack dnf gem hatch mise nix npm npx pdm pip pip3 \
    pipx pnpm poetry uv uvx yarn \
    ansible aws az docker docker-compose gcloud gh glab helm hg jj kubectl op podman scp ssh \
    ssh-add ssh-keygen svn systemctl terraform vault git-lfs gpg openssl rsync sudo \
    mongosh mysql psql redis-cli sqlite3 duckdb ollama \
    bash bc column curl envsubst flock gawk git jq timeout unzip uuidgen xxd \
    ag bat dig fd ffmpeg ffplay file fzf http just less lsof nc netstat nslookup pandoc ping rg \
    screen socat ss tmux tree wget xmllint yq zip zstd \
    afplay aplay espeak mpv notify-send open osascript paplay pbcopy pbpaste play say security \
    terminal-notifier wl-copy xclip xdg-open \
    biome black clang-format eslint flake8 gitleaks gofmt goimports golangci-lint isort mypy \
    pre-commit prettier pylint pyright pytest rubocop ruff rustfmt semgrep shellcheck shfmt \
    swiftformat swiftlint ts-node tsc tsx";

fn is_prerequisite(spec: &RunSpec<'_>, program: &str) -> bool {
    // The scenario asks what the hook does without it.
    if let Some(Variation::Without(left_out)) = &spec.variation
        && (program == left_out || is_part_of(program, left_out))
    {
        return false;
    }
    let without_version = program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let mut well_known = WELL_KNOWN.split_whitespace();
    let is_known = well_known.any(|known| known == program || known == without_version);
    (is_known || spec.inputs.documented.contains(program)) && !is_shipped(spec, program)
}

/// What a hook lacks where it misses this program, if its users would have it.
pub fn lack_of_program(spec: &RunSpec<'_>, program: &str) -> Option<Lack> {
    if is_the_client(spec, program) {
        return Some(Lack::Model);
    }
    is_prerequisite(spec, program).then(|| Lack::Program(program.into()))
}

/// Every user has it, but it is not on the sandbox's search path: a second session would put its
/// hooks and requests into the first one's journal.
pub fn is_the_client(spec: &RunSpec<'_>, program: &str) -> bool {
    program == spec.inputs.pin.program()
}

/// Whether this is the name of a variable that holds what only a user's own account gives.
pub fn is_credential(name: &str) -> bool {
    let endings = ["_KEY", "_TOKEN", "_SECRET", "_PASSWORD", "_CREDENTIALS"];
    endings.iter().any(|ending| name.ends_with(ending))
}

/// Whether a sandbox without `main` lacks this program too.
pub fn is_part_of(program: &str, main: &str) -> bool {
    let whole = match program {
        "npm" | "npx" | "nodejs" => "node",
        "bunx" => "bun",
        "uvx" => "uv",
        "shasum" => "perl",
        "egrep" | "fgrep" => "grep",
        "gawk" | "mawk" => "awk",
        "python" | "pip" | "pip3" => "python3",
        _ if program.starts_with("python3.") => "python3",
        _ => program,
    };
    whole == main
}

/// The plugin has a file of that name, and its hook has only failed to give the path.
fn is_shipped(spec: &RunSpec<'_>, program: &str) -> bool {
    let mut paths = spec
        .inputs
        .builds
        .iter()
        .flat_map(|build| build.files.keys());
    paths.any(|path| path.rsplit('/').next() == Some(program) && !path.contains("node_modules/"))
}
