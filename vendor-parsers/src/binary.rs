//! Files that are not text: archives, which are opened within limits, and projects that must be exported first.

use std::io::{Cursor, Read};

use cordon_findings::suffix;
use zip::ZipArchive;
use zip::result::ZipError;

pub const MAX_MEMBERS: usize = 50_000;
pub const MAX_UNPACKED_BYTES: u64 = 1 << 30;
/// The same as for a file on disk.
pub const MAX_MEMBER_BYTES: u64 = 512 << 20;
/// How deep archives may lie within archives.
pub const MAX_NESTING: usize = 3;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Binary {
    /// Each member's path and bytes. A member may itself be binary.
    Archive {
        format: &'static str,
        members: Vec<(String, Vec<u8>)>,
    },
    Unread {
        format: &'static str,
        reason: String,
    },
}

/// The suffixes of a tool's own project files, their format, and how to get an export that can be read.
const PROJECTS: &[(&[&str], &str, &str)] = &[
    (&["acd"], "acd", "in Studio 5000, use File > Save As and choose L5X"),
    (&["rss", "rsp"], "rslogix", "migrate it to Studio 5000 and save that as L5X"),
    (&["slc"], "rslogix", "convert it with the Project Migrator of Studio 5000, and save the result as L5X"),
    (
        &["ccwarc"],
        "ccw_project",
        "in Connected Components Workbench, copy the text of each ST program to a .st file",
    ),
    (
        &["mwp", "smart"],
        "microwin_project",
        "STEP 7-Micro/WIN has no export that can be read, so review it there or migrate it to TIA Portal",
    ),
    (
        &["s7p", "s7l"],
        "step7",
        "in SIMATIC Manager, use File > Generate Source in the block editor to get .awl",
    ),
    (
        &["project", "projectarchive", "library", "compiled-library", "compiled-library-v3"],
        "codesys_project",
        "in CODESYS or the tool built on it, use Project > Export or Project > Export PLCopenXML",
    ),
    (&["pro"], "codesys2_project", "in CoDeSys 2.3 or TwinCAT 2, use Project > Export to get .EXP"),
    (
        &["stu", "sta"],
        "control_expert_project",
        "in Control Expert, use File > Export Project to get .zef or .xef",
    ),
    (&["cxp"], "cxp", "in CX-Programmer, use File > Save As and choose .cxt"),
    (&["csm2"], "sysmac_compact", "in Sysmac Studio, use File > Export and choose .smc2"),
    (&["swxcf"], "machine_edition", "in PAC Machine Edition, export each ST block as text"),
    (&["gxw", "gx3"], "gx_works", "in GX Works, export the POUs as ST text or PLCopen XML"),
    (&["gr7"], "s7_graph", "migrate it to TIA Portal, and export the block as SimaticML"),
    (&["s5d"], "step5", "convert it with the S5 file converter of STEP 7, and generate an .awl source"),
    (&["smbp", "twd"], "machine_expert_basic", NO_EXPORT),
    (&["pcwex", "mwt", "zwt"], "pc_worx", "in PLCnext Engineer or PC Worx, export the POUs as PLCopen XML"),
    (&["xgwx", "adpro", "vlp", "ulpr", "zm2", "dvp"], "plc_project", NO_EXPORT),
];

const NO_EXPORT: &str = "its tool has no export that can be read, so review it there";

const TIA_ADVICE: &str = "in TIA Portal, export the blocks through the Version Control Interface or Openness, and the hardware as CAx data";

/// The format of a project file that only its own tool can open, and the reason to give for it.
pub(crate) fn native_project(path: &str) -> Option<(&'static str, String)> {
    let suffix = suffix(path);
    let version = ["ap", "zap", "al", "zal"].iter().find_map(|stem| suffix.strip_prefix(stem));
    let is_tia =
        version.is_some_and(|version| matches!(version, "15_1") || matches!(version.parse(), Ok(10..40u8)));
    let known = PROJECTS.iter().find(|(suffixes, ..)| suffixes.contains(&suffix.as_str()));
    let (format, advice) = known
        .map(|&(_, format, advice)| (format, advice))
        .or(is_tia.then_some(("tia_project", TIA_ADVICE)))?;
    Some((format, format!("this project file is in its tool's own format; {advice}")))
}

fn archive_format(path: &str) -> Option<&'static str> {
    match suffix(path).as_str() {
        "smc2" => Some("sysmac"),
        "zef" => Some("control_expert"),
        "tpzip" | "tszip" | "tnzip" => Some("twincat_archive"),
        "zip" => Some("zip"),
        _ => None,
    }
}

/// What a binary file is, if it is PLC material or a ZIP archive that may hold some.
pub fn open_binary(path: &str, bytes: &[u8]) -> Option<Binary> {
    if let Some((format, reason)) = native_project(path) {
        return Some(Binary::Unread { format, reason });
    }
    let format = archive_format(path)?;
    let mut unpacked = Unpacked { members: Vec::new(), entries: 0, room: MAX_UNPACKED_BYTES };
    Some(match cordon_findings::guard(|| unpacked.add(format, "", bytes, 1)) {
        Ok(Ok(())) => Binary::Archive { format, members: unpacked.members },
        Ok(Err(refusal)) => Binary::Unread { format, reason: refusal.to_string() },
        Err(crash) => Binary::Unread { format, reason: crash.to_string() },
    })
}

#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error("the archive has more than the limit of {MAX_MEMBERS} members")]
    TooMany,
    #[error("the archive unpacks to more than the limit of {} MiB", MAX_UNPACKED_BYTES >> 20)]
    TooLarge,
    #[error("`{0}` unpacks to more than the limit of {limit} MiB for one file", limit = MAX_MEMBER_BYTES >> 20)]
    MemberTooLarge(String),
    #[error("archives lie within archives deeper than the limit of {MAX_NESTING}")]
    TooDeep,
    #[error("the archive is password-protected; save it again without a password")]
    Encrypted,
    #[error("the archive is damaged or not a ZIP file: {0}")]
    Damaged(#[from] ZipError),
    #[error("the archive holds none of the files of its format")]
    Foreign,
}

struct Unpacked {
    members: Vec<(String, Vec<u8>)>,
    entries: usize,
    room: u64,
}

impl Unpacked {
    fn add(&mut self, format: &str, folder: &str, bytes: &[u8], depth: usize) -> Result<(), Refusal> {
        if depth > MAX_NESTING {
            return Err(Refusal::TooDeep);
        }
        let mut archive = ZipArchive::new(Cursor::new(bytes))?;
        self.entries += archive.len();
        if self.entries > MAX_MEMBERS {
            return Err(Refusal::TooMany);
        }
        if archive.decompressed_size().is_some_and(|size| size > u128::from(self.room)) {
            return Err(Refusal::TooLarge);
        }
        // A project archive also holds build output and caches, which are of no use. The first kind is its index.
        let wanted: &[&str] = match format {
            "sysmac" => &["oem", "xml"],
            "control_expert" => &["xef"],
            _ => &[],
        };
        let mut indexed = wanted.is_empty();
        for index in 0..archive.len() {
            let entry = archive.by_index_raw(index)?;
            let name = format!("{folder}{}", String::from_utf8_lossy(entry.name_raw()).replace('\\', "/"));
            let kind = suffix(&name);
            if name.ends_with('/') || !(wanted.is_empty() || wanted.contains(&kind.as_str())) {
                continue;
            }
            if entry.encrypted() {
                return Err(Refusal::Encrypted);
            }
            if entry.size() > MAX_MEMBER_BYTES {
                return Err(Refusal::MemberTooLarge(name));
            }
            drop(entry);
            indexed |= wanted.first() == Some(&kind.as_str());
            // The stated size may be a lie.
            let mut content = Vec::new();
            archive.by_index(index)?.take(self.room + 1).read_to_end(&mut content).map_err(ZipError::from)?;
            self.room = self.room.checked_sub(content.len() as u64).ok_or(Refusal::TooLarge)?;
            match archive_format(&name) {
                Some(inner) => self.add(inner, &format!("{name}/"), &content, depth + 1)?,
                None => self.members.push((name, content)),
            }
        }
        if indexed { Ok(()) } else { Err(Refusal::Foreign) }
    }
}
