//! What a name alone says about a file or folder.

use std::path::Path;

/// Folders that a tool fills. The list is ours: the tree's own ignore files could hide code.
const TOOL_FOLDERS: &[&str] = &[
    ".git",
    ".hg",
    ".svn",
    ".vs",
    ".venv",
    "__pycache__",
    "node_modules",
    "obj_dir",
    "_Boot",
    "_CompileInfo",
    "_Libraries",
];

/// Code that no analysis takes. It is reported as unread, so that a clean report never stands for it.
const OTHER_CODE: &[(&str, &[&str])] = &[
    ("vhdl", &["vhd", "vhdl"]),
    ("netlist", &["edf", "edif", "edn", "dcp", "ngc", "qxp", "qdb"]),
    ("web template", &["jsp", "aspx", "ascx", "cshtml", "razor", "erb", "vue", "svelte"]),
    ("notebook", &["ipynb"]),
    ("perl", &["pl", "pm"]),
    ("powershell", &["ps1", "psm1"]),
    ("visual basic", &["vb", "vbs", "bas"]),
    ("groovy", &["groovy"]),
    ("fortran", &["f90", "f95", "f77"]),
    ("ada", &["adb", "ads"]),
];

const CLOSED_ARCHIVES: &[&str] = &["7z", "rar", "tar", "tgz", "gz", "bz2", "xz", "zst"];

pub fn is_tool_folder(path: &Path) -> bool {
    let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    // In embedded projects `target` often holds sources; Cargo marks its own.
    is_tool_folder_name(name) || (name == "target" && path.join("CACHEDIR.TAG").exists())
}

/// `path` has `/` between its parts.
pub fn is_tool_folder_name(path: &str) -> bool {
    TOOL_FOLDERS.contains(&path.rsplit('/').next().unwrap_or(path))
}

/// The format of a file whose suffix means code.
pub fn promised_format(path: &str) -> Option<&'static str> {
    let other =
        || OTHER_CODE.iter().find(|(_, suffixes)| has_suffix(path, suffixes)).map(|&(format, _)| format);
    cordon_vendor_parsers::format_by_suffix(path)
        .or_else(|| cordon_hardware::format_by_suffix(path))
        .or_else(|| cordon_languages::format_by_suffix(path))
        .or_else(other)
}

/// Whether a file may be code, for all that its name says. The PLC readers know these suffixes by their content.
pub fn may_be_code(path: &str) -> bool {
    promised_format(path).is_some()
        || has_suffix(path, &["st", "il", "iec", "exp", "cxt", "xml", "export", "aml"])
}

/// Why a text cannot be what its name promises: the marks of a delivery that failed.
pub fn failed_delivery(path: &str, text: &str) -> Option<&'static str> {
    if text.starts_with("version https://git-lfs.") && (may_be_code(path) || has_suffix(path, &["zip"])) {
        Some("it is a Git LFS pointer, and not the file itself")
    } else if has_suffix(path, &["zip"]) {
        Some("it is empty, or not a ZIP archive")
    } else if has_suffix(path, &["xml"])
        && text.len() < 200
        && text.starts_with('<')
        && !text.trim_end().ends_with('>')
    {
        Some("its XML is cut short")
    } else {
        None
    }
}

pub fn is_closed_archive(path: &str) -> bool {
    has_suffix(path, CLOSED_ARCHIVES)
}

fn has_suffix(path: &str, suffixes: &[&str]) -> bool {
    Path::new(path)
        .extension()
        .is_some_and(|own| suffixes.iter().any(|suffix| own.eq_ignore_ascii_case(suffix)))
}

/// A file name for standard input that has none.
pub fn snippet_name(text: &str) -> &'static str {
    match text.trim_start() {
        text if text.starts_with('<') && !text.contains("<?php") => "snippet.xml",
        text if ["endmodule", "endpackage", "endinterface"].iter().any(|end| text.contains(end)) => {
            "snippet.sv"
        }
        text if text.to_ascii_uppercase().contains("END_")
            || text.contains(":=") && !text.contains("func ") =>
        {
            "snippet.st"
        }
        text => cordon_languages::snippet_name(text).unwrap_or("snippet.st"),
    }
}

/// Whether the suffix means code, and no kind of PLC code.
pub fn is_other_than_plc(path: &str) -> bool {
    cordon_vendor_parsers::format_by_suffix(path).is_none() && promised_format(path).is_some()
}
