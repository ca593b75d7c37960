//! Rewrites the paths in a text.

use std::path::{Path, PathBuf};

/// Replaces each mention of a folder, but none of a longer name that starts like it. `with` is given
/// what follows the mention, and gives the replacement and what is then left.
fn replace<'t>(
    text: &'t [u8],
    folder: &[u8],
    with: impl Fn(&'t [u8]) -> (&'t [u8], &'t [u8]),
) -> Vec<u8> {
    let (mut replaced, mut rest) = (Vec::with_capacity(text.len()), text);
    while let Some(start) = memchr::memmem::find(rest, folder) {
        let (before, from) = rest.split_at(start);
        let (mention, after) = from.split_at(folder.len());
        let is_part_of_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_.".contains(byte);
        let is_longer = after.first().is_some_and(|next| is_part_of_name(next) && *next != b'.')
            || (after.starts_with(b".") && after.get(1).is_some_and(is_part_of_name));
        let (replacement, left) = if is_longer { (mention, after) } else { with(after) };
        replaced.extend_from_slice(before);
        replaced.extend_from_slice(replacement);
        rest = left;
    }
    replaced.extend_from_slice(rest);
    replaced
}

pub fn replaced(text: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let (mut replaced, mut done) = (Vec::with_capacity(text.len()), 0);
    for start in memchr::memmem::find_iter(text, old) {
        replaced.extend([text.get(done..start).unwrap_or_default(), new].concat());
        done = start + old.len();
    }
    replaced.extend_from_slice(text.get(done..).unwrap_or_default());
    replaced
}

/// Gives the way from a folder to a path. Both are absolute.
pub fn from(folder: &Path, path: &Path) -> PathBuf {
    let mut ways = folder.ancestors().enumerate().filter_map(|(up, shared)| {
        Some(Path::new(&"../".repeat(up)).join(path.strip_prefix(shared).ok()?))
    });
    ways.next().unwrap_or_default()
}

pub fn moved<'t>(text: &'t [u8], from: &Path, to: &'t Path) -> Vec<u8> {
    replace(text, from.as_os_str().as_encoded_bytes(), |after| {
        (to.as_os_str().as_encoded_bytes(), after)
    })
}

/// Makes the paths under `folder` relative, so that no copy's own folder reaches a case's name.
pub fn relative(text: &[u8], folder: &Path) -> Vec<u8> {
    let within = |text: &[u8], folder: &[u8]| {
        replace(text, folder, |after| {
            after.strip_prefix(b"/").map_or((b".", after), |inside| (b"", inside))
        })
    };
    let plain = within(text, folder.as_os_str().as_encoded_bytes());
    // Node's stack traces hold URLs.
    match folder.to_str().filter(|folder| folder.contains(' ')) {
        Some(folder) => within(&plain, folder.replace(' ', "%20").as_bytes()),
        None => plain,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_folder_itself_is_replaced() {
        let text = b"/a/b:/a/b/c:/a/b-2:/a/b.git in /a/b.";
        assert_eq!(moved(text, "/a/b".as_ref(), "/x".as_ref()), b"/x:/x/c:/a/b-2:/a/b.git in /x.");
        assert_eq!(relative(b"file:///a%20b/c /a b", "/a b".as_ref()), b"file://c .");
    }
}
