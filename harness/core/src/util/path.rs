//! The parts of a path that is text with `/` between its names, as in a sandbox, a build or a URL.

/// All that follows the last `/`.
pub fn name_of(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// All before the last `/`. It is empty for a bare name, and for a name in the root.
pub fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// Each folder above the path, outermost first, and then the path itself.
pub fn prefixes_of(path: &str) -> impl Iterator<Item = &str> {
    let folders = path.match_indices('/').map(|(end, _)| &path[..end]);
    folders.chain([path])
}
