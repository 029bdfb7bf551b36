//! Writes files whole or not at all, and never puts one finding in the place of another.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::case::stable_hash;
use crate::error::{Error, Result};

/// The most words of a signature that go into a file's name.
const NAME_WORDS: usize = 6;

/// A file in `folder` that holds `text`, and disappears unless it is given a name.
fn draft(folder: &Path, text: &str) -> io::Result<NamedTempFile> {
    fs::create_dir_all(folder)?;
    let mut file = tempfile::Builder::new()
        .permissions(fs::Permissions::from_mode(0o666))
        .tempfile_in(folder)?;
    file.write_all(text.as_bytes())?;
    Ok(file)
}

/// Saves a case under a name made from its signature and its text, or says why it cannot.
pub fn save_case(folder: &Path, signature: &str, text: &str) -> Result<PathBuf, String> {
    let words =
        signature.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let stem = format!(
        "{}-{:08x}",
        words.take(NAME_WORDS).collect::<Vec<_>>().join("-"),
        stable_hash(text) >> 32
    );
    let save = || {
        let mut file = draft(folder, text)?;
        let mut path = folder.join(format!("{stem}.aup"));
        for copy in 2.. {
            match file.persist_noclobber(&path) {
                Err(taken) if taken.error.kind() == io::ErrorKind::AlreadyExists => {
                    file = taken.file
                }
                Err(failed) => return Err(failed.error),
                Ok(_) => break,
            }
            if fs::read(&path).is_ok_and(|there| there == text.as_bytes()) {
                break;
            }
            path = folder.join(format!("{stem}-{copy}.aup"));
        }
        Ok(path)
    };
    save().map_err(|cause| format!("cannot save the case in {}: {cause}", folder.display()))
}

/// Whether a file can be renamed to `path`, which is not so for a device or a pipe.
/// Nor is it for `/dev/stdout`, even where that leads to a file.
pub fn is_replaceable(path: &Path) -> bool {
    !path.starts_with("/dev/fd")
        && path.parent() != Some(Path::new("/dev"))
        && !fs::metadata(path).is_ok_and(|old| !old.is_file())
}

/// Puts `text` at `path`, in place of what was there.
pub fn replace(path: &Path, text: &str) -> Result<()> {
    let write = || {
        if !is_replaceable(path) {
            return fs::File::options().append(true).open(path)?.write_all(text.as_bytes());
        }
        let old = fs::metadata(path).ok();
        let path = if old.is_some() { path.canonicalize()? } else { std::path::absolute(path)? };
        let file = draft(path.parent().unwrap_or(&path), text)?;
        old.map_or(Ok(()), |old| file.as_file().set_permissions(old.permissions()))?;
        file.persist(&path).map(drop).map_err(|failed| failed.error)
    };
    write().map_err(|cause| Error::file("write", path, cause))
}
