// Finds a program in this platform's package and runs it, as if it had been started directly.

const { spawn } = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");

// tenterhook's own exit code for a machine that cannot run it.
const CANNOT_RUN = 4;

const isWindows = process.platform === "win32";

/**
 * @param {string} cause
 * @param {string} remedy
 * @returns {never}
 */
function refuse(cause, remedy) {
  console.error(`error: ${cause}\n  = fix: ${remedy}`);
  process.exit(CANNOT_RUN);
}

/**
 * @param {string} folder
 * @returns {{ version: string, optionalDependencies?: Record<string, string> }}
 */
function readManifest(folder) {
  return JSON.parse(fs.readFileSync(path.join(folder, "package.json"), "utf8"));
}

/** @returns {string} The folder of this platform's package. */
function findPlatformPackage() {
  const platform = `${isWindows ? "windows" : process.platform}-${process.arch}`;
  const name = `tenterhook-${platform}`;
  const { version, optionalDependencies = {} } = readManifest(__dirname);
  if (!(name in optionalDependencies)) {
    const others = Object.keys(optionalDependencies).join(", ");
    refuse(
      `this release has no package for ${platform}, only ${others}`,
      "use a node for one of those platforms, or build tenterhook from source",
    );
  }

  const remedy = `install ${name}@${version}, or tenterhook again with --include=optional`;
  let folder;
  try {
    folder = path.dirname(require.resolve(`${name}/package.json`));
  } catch {
    refuse(`the package ${name}, which holds tenterhook's programs, is not installed`, remedy);
  }
  const installed = readManifest(folder).version;
  if (installed !== version) {
    refuse(`tenterhook is at ${version}, but ${name} is at ${installed}`, remedy);
  }
  return folder;
}

/** @param {NodeJS.Signals} signal */
function endBy(signal) {
  // The shell's number for it, in case node ignores this signal.
  process.exitCode = 128 + os.constants.signals[signal];
  process.removeAllListeners(signal);
  process.kill(process.pid, signal);
}

/** @param {string} program */
function launch(program) {
  const file = isWindows ? `${program}.exe` : program;
  const executable = path.join(findPlatformPackage(), "bin", file);

  // The launcher must outlast the program, which removes its sandbox before it exits. So these
  // listeners come first; none of them can be called before there is a child.
  if (isWindows) {
    // The console gives Ctrl-C to both, and `kill` would end the program at once.
    process.on("SIGINT", () => {});
  } else {
    for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"])) {
      process.on(signal, () => child.kill(signal));
    }
  }

  const child = spawn(executable, process.argv.slice(2), { stdio: "inherit" });
  child.on("error", (error) => {
    refuse(`cannot start ${program}: ${error.message}`, "install it again, where programs may run");
  });
  child.on("exit", (code, signal) => {
    if (signal) {
      endBy(signal);
    } else {
      process.exitCode = code ?? CANNOT_RUN;
    }
  });
}

module.exports = { launch };
