//! Ed25519 keys and signatures in minisign's formats, so that the stock tool can make and check them too.

use std::fs;
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};

use minisign::{KeyAlgorithm, KeyPair, SecretKeyBox, SignatureBox};

use crate::Error;

/// No signature covers this line, so only this text is accepted where every byte counts.
const UNTRUSTED_COMMENT: &str = "signature from a Cordon key";

pub struct SecretKey(minisign::SecretKey);

pub struct PublicKey(minisign::PublicKey);

/// The two files of a new key.
pub struct NewKey {
    pub secret: String,
    pub public: String,
    /// The public key alone, as `minisign -P` takes it.
    pub base64: String,
}

pub fn generate_key(password: Option<String>) -> Result<NewKey, Error> {
    let KeyPair { pk, sk } = match password {
        Some(password) => KeyPair::generate_encrypted_keypair(KeyAlgorithm::Ed25519, Some(password)),
        None => KeyPair::generate_unencrypted_keypair(KeyAlgorithm::Ed25519),
    }
    .map_err(failed)?;
    Ok(NewKey {
        secret: sk.to_box(None).map_err(failed)?.into_string(),
        public: pk.to_box().map_err(failed)?.into_string(),
        base64: pk.to_base64(),
    })
}

impl SecretKey {
    /// `password` is asked only for a key that has one.
    pub fn read<E: From<Error>>(
        path: &Path,
        password: impl FnOnce() -> Result<String, E>,
    ) -> Result<Self, E> {
        let text = fs::read_to_string(path).map_err(|cause| Error::file(path, cause))?;
        let boxed = || SecretKeyBox::from(text.clone());
        let key = match boxed().into_unencrypted_secret_key() {
            Err(cause) if cause.to_string().contains("encrypted") => {
                boxed().into_secret_key(Some(password()?))
            }
            read => read,
        };
        Ok(Self(key.map_err(|cause| {
            Error::file(path, format!("it cannot be used as a minisign secret key: {cause}"))
        })?))
    }

    /// The text of a signature file. The comment is signed too.
    pub fn sign(&self, data: impl Read, comment: &str) -> Result<String, Error> {
        let comment: String = comment.chars().filter(|letter| !letter.is_control()).collect();
        Ok(minisign::sign(None, &self.0, data, Some(&comment), Some(UNTRUSTED_COMMENT))
            .map_err(failed)?
            .into_string())
    }

    /// Writes the signature where minisign looks for that of `file`, whose content `data` is.
    pub fn sign_file(&self, file: &Path, data: impl Read) -> Result<(), Error> {
        let comment = format!("file:{}", file.file_name().unwrap_or_default().to_string_lossy());
        let path = signature_path(file);
        fs::write(&path, self.sign(data, &comment)?).map_err(|cause| Error::file(&path, cause))
    }
}

pub fn signature_path(file: &Path) -> PathBuf {
    file.with_added_extension("minisig")
}

impl PublicKey {
    /// From the text of a key file, or the key alone.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let key = text.lines().map(str::trim).rfind(|line| !line.is_empty()).unwrap_or_default();
        minisign::PublicKey::from_base64(key)
            .map(Self)
            .map_err(|_| Error::Signature("that is no minisign public key".to_owned()))
    }

    /// Accepts only a signature as [`SecretKey::sign`] writes it, byte for byte.
    pub fn verify(&self, data: &[u8], signature: &[u8]) -> Result<(), Error> {
        let parsed = str::from_utf8(signature).ok().and_then(|text| SignatureBox::from_string(text).ok());
        let is_ours = |parsed: &SignatureBox| {
            parsed.to_bytes() == signature
                && signature.starts_with(format!("untrusted comment: {UNTRUSTED_COMMENT}\n").as_bytes())
        };
        let parsed =
            parsed.filter(is_ours).ok_or_else(|| Error::Signature("the signature is damaged".to_owned()))?;
        if parsed.keynum() != self.0.keynum() {
            return Err(Error::Signature("it was signed with another key than the one given".to_owned()));
        }
        let checked = minisign::verify(&self.0, &parsed, Cursor::new(data), true, false, false);
        checked.map_err(|_| Error::Signature("the manifest does not match its signature".to_owned()))
    }
}

fn failed(cause: minisign::PError) -> Error {
    Error::Signature(cause.to_string())
}
