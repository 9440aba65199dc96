//! An archive in several files, `NAME.001` and on, which `cat` joins.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::error::{At, Error, Result};
use crate::{files, platform};

/// Three digits must be enough to name the parts.
const SMALLEST_PART: u64 = 1 << 20;
const MAX_PARTS: usize = 999;

/// `fat32`, `dvd`, `cd`, or a number with an optional `K`, `M` or `G`, which count in powers of 1,024.
pub fn parse_size(text: &str) -> Result<u64, &'static str> {
    let text = text.to_lowercase();
    let bytes = match text.as_str() {
        "fat32" => Some(u32::MAX.into()),
        // ISO 9660 has the limit of FAT32 too, and a disc needs room for its file system.
        "dvd" => Some(4_000 << 20),
        "cd" => Some(680 << 20),
        size => {
            let (digits, unit) =
                size.split_at(size.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(size.len()));
            let power = ["", "k", "m", "g"]
                .iter()
                .position(|&prefix| prefix == unit.trim_end_matches('b').trim_end_matches('i'));
            digits
                .parse::<u64>()
                .ok()
                .zip(power)
                .and_then(|(count, power)| count.checked_mul(1 << (10 * power)))
        }
    };
    bytes
        .filter(|&bytes| bytes >= SMALLEST_PART)
        .ok_or("it must be fat32, dvd, cd, or a size of 1M or more such as 2G")
}

fn part_path(whole: &Path, number: usize) -> PathBuf {
    whole.with_added_extension(format!("{number:03}"))
}

/// The archive's files, given its own name or that of its first part.
pub fn find(path: &Path) -> Result<Vec<PathBuf>> {
    let is_part = path
        .extension()
        .is_some_and(|suffix| suffix.len() == 3 && suffix.as_encoded_bytes().iter().all(u8::is_ascii_digit));
    if !is_part && (path.exists() || !part_path(path, 1).exists()) {
        return path.metadata().at(path).map(|_| vec![path.to_owned()]);
    }
    let whole = if is_part { path.with_extension("") } else { path.to_owned() };
    let last = (1..=MAX_PARTS).rfind(|&number| part_path(&whole, number).exists()).unwrap_or(1);
    let parts: Vec<PathBuf> = (1..=last).map(|number| part_path(&whole, number)).collect();
    match parts.iter().find(|part| !part.exists()) {
        Some(absent) => {
            Err(Error::Usage(format!("{} is missing: put every part in one folder", absent.display())))
        }
        None => Ok(parts),
    }
}

/// The parts as one stream, and its length.
pub fn join(parts: &[PathBuf]) -> Result<(impl Read + use<>, u64)> {
    let (mut joined, mut length): (Box<dyn Read>, _) = (Box::new(io::empty()), 0);
    for part in parts.iter().rev() {
        let file = File::open(part).at(part)?;
        length += file.metadata().at(part)?.len();
        joined = Box::new(file.chain(joined));
    }
    Ok((BufReader::new(joined), length))
}

/// No part has its name until all are written.
pub struct Splitter<'a> {
    whole: &'a Path,
    limit: Option<u64>,
    parts: Vec<NamedTempFile>,
    room: u64,
}

impl<'a> Splitter<'a> {
    pub fn new(whole: &'a Path, limit: Option<u64>) -> Result<Self> {
        match [whole.to_owned(), part_path(whole, 1)].iter().find(|path| path.exists()) {
            Some(taken) => Err(Error::Usage(format!(
                "{} exists already; remove it, or choose another name",
                taken.display()
            ))),
            None => Ok(Self { whole, limit, parts: Vec::new(), room: 0 }),
        }
    }

    pub fn finish(self) -> Result<Vec<PathBuf>> {
        let is_split = self.parts.len() > 1;
        let keep = |(number, part): (usize, NamedTempFile)| {
            let path = if is_split { part_path(self.whole, number) } else { self.whole.to_owned() };
            // A FAT32 stick has no permissions to set.
            let _ = platform::make_public(part.as_file(), false);
            part.as_file().sync_all().and_then(|()| Ok(part.persist(&path)?)).at(&path).map(|_| path)
        };
        (1..).zip(self.parts).map(keep).collect()
    }
}

impl Write for Splitter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.room == 0 {
            if self.parts.len() == MAX_PARTS {
                return Err(io::Error::other(format!("it would need more than {MAX_PARTS} parts")));
            }
            self.parts.push(NamedTempFile::new_in(files::folder_of(self.whole))?);
            self.room = self.limit.unwrap_or(u64::MAX);
        }
        let fits = bytes.len().min(self.room.try_into().unwrap_or(usize::MAX));
        let written = self.parts.last_mut().map_or(Ok(0), |part| part.write(&bytes[..fits]))?;
        self.room -= written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_as_people_write_them() {
        assert_eq!(
            ["FAT32", "2G", "700MiB", "5mb"].map(|size| parse_size(size).unwrap()),
            [(4 << 30) - 1, 2 << 30, 700 << 20, 5 << 20]
        );
        assert!(["", "12", "2T", "G", "99999999999999G"].iter().all(|size| parse_size(size).is_err()));
    }
}
