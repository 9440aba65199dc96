//! A signed archive in which every byte is accounted for.
//!
//! It is a plain tar file: the manifest, its signature, and then the files in the manifest's order. Headers and padding
//! follow from the manifest alone, so the reader parses none of them but the first two: it compares. What it writes is
//! named by the signed manifest, never by the archive.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tar::Header;

use crate::{PublicKey, SecretKey};

const FORMAT: u32 = 1;
const MANIFEST: &str = "manifest.json";
const SIGNATURE: &str = "manifest.json.minisig";
const BLOCK: usize = 512;
const END: [u8; 2 * BLOCK] = [0; 2 * BLOCK];

/// The manifest is read before it can be checked.
const MAX_MANIFEST_BYTES: u64 = 64 << 20;

#[derive(Debug, thiserror::Error)]
pub enum BundleError {
    #[error("this is no Cordon bundle, or its first bytes are damaged")]
    NotABundle,
    #[error(
        "its format, {0}, is from a later release: check it with minisign, and use the program inside it"
    )]
    LaterFormat(u32),
    #[error("{0} has been changed")]
    Changed(String),
    #[error("{0} is missing or cut short")]
    Missing(String),
    #[error("it holds {0}, which the manifest does not list")]
    Unlisted(String),
    #[error("it holds extra bytes after its end")]
    Trailing,
    #[error("the path {0} is not allowed: it could lead outside the installation, or stands twice")]
    Escapes(String),
    #[error(transparent)]
    Signature(#[from] crate::Error),
    #[error("{name}: {source}")]
    Io { name: String, source: io::Error },
}

type Result<T> = std::result::Result<T, BundleError>;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Manifest {
    pub format: u32,
    /// Of Cordon.
    pub version: String,
    pub created: String,
    pub files: Vec<Member>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Member {
    /// With `/`.
    pub path: String,
    pub bytes: u64,
    pub sha256: String,
    pub executable: bool,
}

/// Where a member's bytes come from.
pub enum Content {
    File(PathBuf),
    Bytes(Vec<u8>),
}

impl Content {
    fn open(&self) -> io::Result<Box<dyn Read + '_>> {
        Ok(match self {
            Self::File(path) => Box::new(File::open(path)?),
            Self::Bytes(bytes) => Box::new(bytes.as_slice()),
        })
    }

    pub fn describe(&self, path: String, executable: bool) -> Result<Member> {
        check_path(&path)?;
        let (bytes, sha256) =
            self.open().and_then(|from| copy(from, &mut io::sink(), &|_| ())).map_err(at(&path))?;
        Ok(Member { path, bytes, sha256, executable })
    }
}

/// `progress` is told of the bytes written.
pub fn write(
    members: &[(Member, Content)],
    version: &str,
    created: &str,
    key: &SecretKey,
    out: &mut dyn Write,
    progress: &dyn Fn(u64),
) -> Result<Manifest> {
    let files = members.iter().map(|(member, _)| member.clone()).collect();
    let manifest =
        Manifest { format: FORMAT, version: version.to_owned(), created: created.to_owned(), files };
    check_paths(&manifest)?;
    let json = serde_json::to_vec_pretty(&manifest).map_err(|cause| at(MANIFEST)(cause.into()))?;
    let signature = key.sign(json.as_slice(), &format!("Cordon {version} bundle, {created}"))?;
    let leading = [(MANIFEST, json), (SIGNATURE, signature.into_bytes())].map(|(name, bytes)| {
        let content = Content::Bytes(bytes);
        content.describe(name.to_owned(), false).map(|member| (member, content))
    });
    let leading = leading.into_iter().collect::<Result<Vec<_>>>()?;
    for (member, content) in leading.iter().chain(members) {
        let mut write = || {
            out.write_all(&header(&member.path, member.bytes, member.executable)?)?;
            let written = copy(content.open()?, out, progress)?;
            out.write_all(padding(member.bytes)).map(|()| written)
        };
        if write().map_err(at(&member.path))? != (member.bytes, member.sha256.clone()) {
            return Err(BundleError::Changed(member.path.clone()));
        }
    }
    out.write_all(&END).map_err(at("the archive"))?;
    Ok(manifest)
}

/// Checks the whole archive in one pass. With a folder, which must be empty, it unpacks as it goes: on an error the
/// caller throws that folder away.
pub fn read(
    archive: &mut dyn Read,
    key: &PublicKey,
    into: Option<&Path>,
    progress: &dyn Fn(u64),
) -> Result<Manifest> {
    let json = read_leading(archive, MANIFEST)?;
    key.verify(&json, &read_leading(archive, SIGNATURE)?)?;
    let parsed = serde_json::from_slice::<serde_json::Value>(&json).map_err(|_| BundleError::NotABundle)?;
    if let Some(later) = parsed["format"].as_u64().filter(|&format| format > FORMAT.into()) {
        return Err(BundleError::LaterFormat(later as u32));
    }
    let manifest: Manifest = serde_json::from_value(parsed).map_err(|_| BundleError::NotABundle)?;
    check_paths(&manifest)?;
    for member in &manifest.files {
        let Member { path, bytes, sha256, executable } = member;
        let wanted = header(path, *bytes, *executable).map_err(at(path))?;
        let found = next(archive, wanted.len() as u64, path)?;
        if found != wanted {
            return Err(mismatch(&found, member, &manifest));
        }
        let mut file = into.map(|folder| create(&folder.join(path))).transpose().map_err(at(path))?;
        let copied = match &mut file {
            Some(file) => {
                copy(archive.take(*bytes), file, progress).and_then(|copied| file.sync_all().map(|()| copied))
            }
            None => copy(archive.take(*bytes), &mut io::sink(), progress),
        };
        match copied.map_err(at(path))? {
            (length, _) if length < *bytes => return Err(BundleError::Missing(path.clone())),
            (_, hash) if hash != *sha256 => return Err(BundleError::Changed(path.clone())),
            _ => check_padding(archive, *bytes, path)?,
        }
    }
    let end = next(archive, END.len() as u64, "the end of the archive")?;
    if end != END {
        return Err(name_in(&end).map_or(BundleError::Trailing, BundleError::Unlisted));
    }
    let mut rest = Vec::new();
    archive.take(1).read_to_end(&mut rest).map_err(at("the archive"))?;
    if rest.is_empty() { Ok(manifest) } else { Err(BundleError::Trailing) }
}

fn read_leading(archive: &mut dyn Read, name: &str) -> Result<Vec<u8>> {
    let found = next(archive, BLOCK as u64, name)?;
    let size = Header::from_byte_slice(&found).entry_size().ok().filter(|&size| size <= MAX_MANIFEST_BYTES);
    let Some(size) = size.filter(|&size| header(name, size, false).is_ok_and(|wanted| wanted == found))
    else {
        return Err(if name == MANIFEST {
            BundleError::NotABundle
        } else {
            BundleError::Changed(name.to_owned())
        });
    };
    let bytes = next(archive, size, name)?;
    check_padding(archive, size, name).map(|()| bytes)
}

/// Says what stands where a member's header should.
fn mismatch(found: &[u8], member: &Member, manifest: &Manifest) -> BundleError {
    match name_in(found) {
        Some(name) if name == member.path => BundleError::Changed(name),
        Some(name) if check_path(&name).is_err() => BundleError::Escapes(name),
        Some(name) if !manifest.files.iter().any(|listed| listed.path == name) => BundleError::Unlisted(name),
        None if found.iter().any(|&byte| byte != 0) => BundleError::Changed(member.path.clone()),
        _ => BundleError::Missing(member.path.clone()),
    }
}

/// The name in a block, if that is a sound header of an ordinary entry.
fn name_in(bytes: &[u8]) -> Option<String> {
    let header = Header::from_byte_slice(&bytes[..BLOCK]);
    let mut summed = header.clone();
    summed.set_cksum();
    let is_sound = summed.cksum().ok() == header.cksum().ok() && !header.entry_type().is_gnu_longname();
    is_sound.then(|| String::from_utf8_lossy(&header.path_bytes()).into_owned())
}

/// One block, or more for a long name. It holds no time and no owner.
fn header(path: &str, bytes: u64, executable: bool) -> io::Result<Vec<u8>> {
    let (mut header, mut builder) = (Header::new_gnu(), tar::Builder::new(Vec::new()));
    header.set_entry_type(tar::EntryType::Regular);
    header.set_size(bytes);
    header.set_mode(if executable { 0o755 } else { 0o644 });
    header.set_uid(0);
    header.set_gid(0);
    builder.append_data(&mut header, path, io::empty())?;
    Ok(builder.get_ref().clone())
}

fn padding(bytes: u64) -> &'static [u8] {
    &END[..(bytes.next_multiple_of(BLOCK as u64) - bytes) as usize]
}

fn check_padding(archive: &mut dyn Read, bytes: u64, name: &str) -> Result<()> {
    match next(archive, padding(bytes).len() as u64, name)? == padding(bytes) {
        true => Ok(()),
        false => Err(BundleError::Changed(format!("the padding after {name}"))),
    }
}

fn next(archive: &mut dyn Read, length: u64, name: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    archive.take(length).read_to_end(&mut bytes).map_err(at(name))?;
    if bytes.len() as u64 == length { Ok(bytes) } else { Err(BundleError::Missing(name.to_owned())) }
}

/// Returns the length and the SHA-256.
fn copy(mut from: impl Read, to: &mut dyn Write, progress: &dyn Fn(u64)) -> io::Result<(u64, String)> {
    let (mut hash, mut length, mut chunk) = (Sha256::new(), 0, Vec::new());
    while from.by_ref().take(1 << 20).read_to_end(&mut chunk)? > 0 {
        hash.update(&chunk);
        to.write_all(&chunk)?;
        length += chunk.len() as u64;
        progress(chunk.len() as u64);
        chunk.clear();
    }
    Ok((length, hex::encode(hash.finalize())))
}

fn create(path: &Path) -> io::Result<File> {
    path.parent().map(fs::create_dir_all).transpose()?;
    File::create_new(path)
}

/// Windows and FAT32 do not tell letter case apart.
fn check_paths(manifest: &Manifest) -> Result<()> {
    let mut seen = std::collections::HashSet::from([MANIFEST, SIGNATURE].map(str::to_owned));
    manifest.files.iter().try_for_each(|member| match seen.insert(member.path.to_lowercase()) {
        true => check_path(&member.path),
        false => Err(BundleError::Escapes(member.path.clone())),
    })
}

/// It must stay below the folder on every system.
fn check_path(path: &str) -> Result<()> {
    let is_plain = |part: &str| {
        !matches!(part, "" | "." | "..")
            && !part.contains(|letter: char| letter.is_control() || "\\:".contains(letter))
    };
    if path.split('/').all(is_plain) { Ok(()) } else { Err(BundleError::Escapes(path.to_owned())) }
}

fn at(name: &str) -> impl Fn(io::Error) -> BundleError {
    move |source| BundleError::Io { name: name.to_owned(), source }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keys() -> (SecretKey, PublicKey) {
        let (new, file) = (crate::generate_key(None).unwrap(), tempfile::NamedTempFile::new().unwrap());
        fs::write(&file, new.secret).unwrap();
        let secret = SecretKey::read::<crate::Error>(file.path(), || unreachable!()).unwrap();
        (secret, PublicKey::parse(&new.public).unwrap())
    }

    fn archive(key: &SecretKey) -> Vec<u8> {
        let long = format!("guidelines/{}.md", "größe ".repeat(20));
        let members = [("bin/cordon", "program"), (&long, "text"), ("empty", "")].map(|(path, text)| {
            let content = Content::Bytes(text.into());
            (content.describe(path.to_owned(), path == "bin/cordon").unwrap(), content)
        });
        let mut bytes = Vec::new();
        write(&members, "1.0.0", "2030-01-01", key, &mut bytes, &|_| ()).unwrap();
        bytes
    }

    fn refusal(bytes: &[u8], key: &PublicKey) -> String {
        read(&mut &*bytes, key, None, &|_| ()).unwrap_err().to_string()
    }

    #[test]
    fn it_unpacks_and_is_an_ordinary_tar_file() {
        let ((secret, public), folder) = (keys(), tempfile::tempdir().unwrap());
        let bytes = archive(&secret);
        let manifest = read(&mut bytes.as_slice(), &public, Some(folder.path()), &|_| ()).unwrap();
        assert_eq!(fs::read(folder.path().join(&manifest.files[1].path)).unwrap(), b"text");
        let mut plain = tar::Archive::new(bytes.as_slice());
        let names =
            plain.entries().unwrap().map(|entry| entry.unwrap().path().unwrap().display().to_string());
        assert!(names.skip(2).eq(manifest.files.iter().map(|member| member.path.clone())));
        assert!(refusal(&bytes, &keys().1).contains("another key"));
    }

    #[test]
    fn every_changed_missing_or_extra_byte_is_refused() {
        let (secret, public) = keys();
        let bytes = archive(&secret);
        for at in 0..bytes.len() {
            let mut changed = bytes.clone();
            changed[at] ^= 1 << (at % 8);
            assert!(read(&mut changed.as_slice(), &public, None, &|_| ()).is_err(), "byte {at}");
        }
        for at in (0..bytes.len()).step_by(97).chain([bytes.len() - 1]) {
            assert!(refusal(&bytes[..at], &public).contains("missing"));
            refusal(&[&bytes[..at], &[0], &bytes[at..]].concat(), &public);
        }
        assert!(refusal(&[&bytes[..], &[0]].concat(), &public).contains("extra bytes"));
    }

    #[test]
    fn what_is_wrong_is_named() {
        let (secret, public) = keys();
        let bytes = archive(&secret);
        let program = bytes.windows(7).position(|window| window == b"program").unwrap();
        let spliced = |range: std::ops::Range<usize>, with: &[u8]| {
            refusal(&[&bytes[..range.start], with, &bytes[range.end..]].concat(), &public)
        };
        assert_eq!(spliced(program..program + 1, b"P"), "bin/cordon has been changed");
        let last = bytes.len() - END.len();
        assert!(spliced(last - BLOCK..last, &[]).starts_with("empty is missing"));
        assert!(spliced(last..last, &header("stowaway", 0, false).unwrap()).contains("stowaway"));
        let mut climbing = Header::new_gnu();
        climbing.as_old_mut().name[..4].copy_from_slice(b"../x");
        climbing.set_cksum();
        assert!(
            spliced(program - BLOCK..program - BLOCK, climbing.as_bytes()).contains("../x is not allowed")
        );
    }

    #[test]
    fn not_even_a_signed_path_may_escape() {
        let (secret, public) = keys();
        for path in ["../x", "/etc/x", "a/../../x", "C:x", "a\\b"] {
            let files =
                vec![Member { path: path.to_owned(), bytes: 0, sha256: String::new(), executable: false }];
            let json = serde_json::to_vec(&Manifest {
                format: FORMAT,
                version: String::new(),
                created: String::new(),
                files,
            })
            .unwrap();
            let signature = secret.sign(json.as_slice(), "").unwrap().into_bytes();
            let entry = |name, bytes: &[u8]| {
                [&header(name, bytes.len() as u64, false).unwrap(), bytes, padding(bytes.len() as u64)]
                    .concat()
            };
            assert!(
                refusal(&[entry(MANIFEST, &json), entry(SIGNATURE, &signature)].concat(), &public)
                    .contains("not allowed")
            );
        }
    }
}
