"""The plain archive of a target, which also has the manual, the man page and completions."""

from functools import cache
from pathlib import Path

from build import build
from files import File, Tree, checksum_line, under, write_tar_gz, write_zip
from project import ROOT, Project, run
from targets import Target, own_target

# The arguments of `tenterhook generate` for each file.
GENERATED = {
    "share/man/man1/tenterhook.1": ("man",),
    "share/bash-completion/completions/tenterhook": ("completions", "bash"),
    "share/zsh/site-functions/_tenterhook": ("completions", "zsh"),
    "share/fish/vendor_completions.d/tenterhook.fish": ("completions", "fish"),
    "share/powershell/tenterhook.ps1": ("completions", "powershell"),
}


def top_folder(project: Project, target: Target) -> str:
    return f"tenterhook-{project.version}-{target.name}"


def path(project: Project, target: Target) -> str:
    return top_folder(project, target) + (".zip" if target.system == "windows" else ".tar.gz")


def write(project: Project, target: Target, common: Tree, folder: Path) -> None:
    tree = {**common, **documentation(project)}
    lines = [checksum_line(name, tree[name].content) for name in sorted(tree)]
    tree["SHA256SUMS"] = File("".join(lines).encode())
    pack = write_zip if target.system == "windows" else write_tar_gz
    pack(folder / path(project, target), under(top_folder(project, target), tree), project)


@cache
def documentation(project: Project) -> Tree:
    tree = {}
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        tree[f"share/doc/tenterhook/{page.relative_to(ROOT).as_posix()}"] = File(page.read_bytes())
    tenterhook = build(project, own_target(), "tenterhook")
    for name, arguments in GENERATED.items():
        tree[name] = File(run(tenterhook, "generate", *arguments).encode())
    return tree
