//! Lowered files on disk. Any failure here only means that a file is parsed again.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use sha2::{Digest, Sha256};

use super::Key;
use crate::flow::ir::{Instruction, Op, Program, Sym};

/// A folder with more files than this is emptied when it is opened.
const MAX_ENTRIES: usize = 20_000;
const INSTRUCTION_BYTES: usize = 21;

#[derive(Debug)]
pub struct Disk {
    folder: PathBuf,
    /// Another build may lower the same text differently.
    build: String,
}

impl Disk {
    pub fn open(folder: &Path) -> io::Result<Self> {
        let program = std::env::current_exe()?.metadata()?;
        let built = program.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default();
        if fs::read_dir(folder).is_ok_and(|entries| entries.count() > MAX_ENTRIES) {
            fs::remove_dir_all(folder)?;
        }
        fs::create_dir_all(folder)?;
        Ok(Self { folder: folder.to_owned(), build: format!("{} {built:?}", program.len()) })
    }

    fn path(&self, key: &Key) -> PathBuf {
        self.folder.join(hex::encode(key))
    }

    /// Ties an entry to its text and this build, and shows any damage.
    fn seal(&self, key: &Key, body: &[u8]) -> Key {
        Sha256::new_with_prefix(&self.build).chain_update(key).chain_update(body).finalize().into()
    }

    pub fn load(&self, key: &Key) -> Option<Program> {
        let bytes = fs::read(self.path(key)).ok()?;
        let (_, body) = bytes.split_first_chunk().filter(|(seal, body)| **seal == self.seal(key, body))?;
        let decode = |record: &[u8]| {
            let number = |at: usize| Some(u32::from_le_bytes(*record[at..].first_chunk()?));
            let (op, sym) =
                (Op::ALL.get(usize::from(record[0]))?.0, Sym(u64::from_le_bytes(*record.last_chunk()?)));
            Some(Instruction { op, size: number(1)?, start: number(5)?, end: number(9)?, sym })
        };
        body.chunks_exact(INSTRUCTION_BYTES).map(decode).collect()
    }

    pub fn store(&self, key: &Key, program: &Program) -> io::Result<()> {
        let mut body = Vec::with_capacity(program.len() * INSTRUCTION_BYTES);
        for Instruction { op, size, start, end, sym } in program {
            body.push(*op as u8);
            body.extend([size, start, end].into_iter().flat_map(|number| number.to_le_bytes()));
            body.extend(sym.0.to_le_bytes());
        }
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(&[&self.seal(key, &body)[..], &body].concat())?;
        file.persist(self.path(key)).map(drop).map_err(|failure| failure.error)
    }
}
