//! Which reader a file belongs to.

use cordon_findings::{Source, suffix};
use cordon_plc::model::Dialect;
use cordon_plc::st::Text;

use crate::file::{File, Malformed};
use crate::scope::Part;
use crate::text::{first_word, has_word, is_any, lines};
use crate::tree::Tree;
use crate::xml::{Element, Xml, sniff_root};
use crate::{bandr, binary, codesys, omron, openplc, plain, plcopen, rockwell, schneider, siemens};

#[derive(Clone, Copy)]
pub struct Format {
    pub name: &'static str,
    pub dialect: Dialect,
    reader: Reader,
}

#[derive(Clone, Copy)]
enum Reader {
    Xml(fn(Element, &mut File) -> Vec<Part>),
    Text(fn(&mut File) -> Result<Vec<Part>, Malformed>),
    /// Code that is not read, and why.
    Refuse(&'static str),
    /// The suffix promises this format, and the content is something else.
    Mismatch,
}

const fn xml(name: &'static str, dialect: Dialect, read: fn(Element, &mut File) -> Vec<Part>) -> Format {
    Format { name, dialect, reader: Reader::Xml(read) }
}

const fn text(
    name: &'static str,
    dialect: Dialect,
    read: fn(&mut File) -> Result<Vec<Part>, Malformed>,
) -> Format {
    Format { name, dialect, reader: Reader::Text(read) }
}

const fn refuse(name: &'static str, reason: &'static str) -> Format {
    Format { name, dialect: Dialect::Iec, reader: Reader::Refuse(reason) }
}

impl Format {
    pub fn read(self, file: &mut File) -> Result<Vec<Part>, Malformed> {
        let whole = Text::whole(file.source);
        let cause = match self.reader {
            Reader::Xml(read) => return Ok(read(Xml::parse(&whole)?.root(), file)),
            Reader::Text(read) => return read(file),
            Reader::Refuse(reason) => reason.to_owned(),
            Reader::Mismatch if whole.as_str().trim().is_empty() => "the file is empty".to_owned(),
            Reader::Mismatch if let Some((_, reason)) = binary::native_project(file.source.path()) => reason,
            Reader::Mismatch if whole.as_str().trim_start().starts_with('<') => {
                format!("`{}` is not the root element of this format", Xml::parse(&whole)?.root().tag())
            }
            Reader::Mismatch if whole.as_str().starts_with("version https://git-lfs") => {
                "this is a Git LFS pointer; fetch the file that it stands for".to_owned()
            }
            Reader::Mismatch => format!("the content is not that of a .{} file", file.source.suffix()),
        };
        Err(Malformed { span: None, cause })
    }
}

/// The format of a file whose suffix always means PLC code.
pub fn format_by_suffix(path: &str) -> Option<&'static str> {
    Some(match suffix(path).as_str() {
        "l5x" => "l5x",
        "l5k" => "l5k",
        "tcpou" | "tcgvl" | "tcdut" | "tcio" | "tctto" => "twincat",
        "plcproj" | "tsproj" => "twincat_project",
        "scl" | "udt" => "siemens_source",
        "s7dcl" => "s7dcl",
        "awl" => "awl",
        "xef" | "zef" => "control_expert",
        "smc2" => "sysmac",
        "iecst" => "st",
        "slc" | "ccwarc" | "mwp" | "smart" | "smbp" | "gr7" => binary::native_project(path)?.0,
        _ => return None,
    })
}

pub fn recognise(source: &Source, tree: &Tree) -> Option<Format> {
    let suffix = source.suffix();
    let format = match sniff_root(source.text()) {
        Some((root, rest)) => by_root(root, rest, &suffix),
        None => by_text(source, &suffix, tree),
    };
    let is_drawn =
        is_any(&suffix, &["ld", "fbd", "cfc", "sfc", "ab"]) && bandr::is_among_its_files(source, tree);
    let drawn =
        refuse("br_graphical", "only the ST of Automation Studio is read; export this code as PLCopen XML");
    let format = format.or(is_drawn.then_some(drawn));
    let promised = |name| Format { name, dialect: Dialect::Iec, reader: Reader::Mismatch };
    format.or_else(|| format_by_suffix(source.path()).map(promised))
}

/// As much of a file as it takes to tell its format.
fn head(text: &str) -> &str {
    &text[..text.floor_char_boundary(4096)]
}

fn by_root(root: &str, rest: &str, suffix: &str) -> Option<Format> {
    let head = head(rest);
    Some(match root {
        "RSLogix5000Content" => xml("l5x", Dialect::Rockwell, rockwell::read_l5x),
        "TcPlcObject" => xml("twincat", Dialect::TwinCat, codesys::twincat::read_object),
        "Project" if suffix == "plcproj" => {
            xml("twincat_project", Dialect::TwinCat, codesys::solution::read_plc)
        }
        "TcSmProject" => xml("twincat_project", Dialect::TwinCat, codesys::solution::read_system),
        "TcSmItem" => xml("twincat_project", Dialect::TwinCat, |_, _| Vec::new()),
        "ExportFile" => xml("codesys", Dialect::Codesys3, codesys::export::read),
        "Document" | "ObjectList" | "SW.Blocks.CompileUnit"
            if head.contains("<SW.") || head.contains("<Engineering") =>
        {
            xml("simaticml", Dialect::Siemens, siemens::simaticml::read)
        }
        "CAEXFile" if rest.contains("AutomationProjectConfiguration") => {
            xml("tia_aml", Dialect::Siemens, siemens::aml::read)
        }
        "project" if head.contains("plcopen.org/xml/tc6") => xml("plcopen", Dialect::Iec, plcopen::read),
        "Project" if head.contains("TC65SC65BWG7TF10") => {
            refuse("iec61131_10", "IEC 61131-10 XML is not read; export the project as .smc2 or PLCopen XML")
        }
        "RLLContent" | "STContent" | "FBDContent" | "SFCContent" => {
            refuse("l5x", "this is a part cut from an L5X file; export the routine or its program whole")
        }
        "FBType" | "System" if is_any(suffix, &["fbt", "sys"]) && rest.contains("<Identification") => {
            refuse("iec61499", "IEC 61499 is not read; copy the ST of each algorithm to a .st file")
        }
        "SwConfiguration" => xml("br_project", Dialect::BAndR, bandr::read_tasks),
        "Hardware" if head.contains("br-automation") && suffix == "hw" => {
            xml("br_project", Dialect::BAndR, bandr::read_hardware)
        }
        _ if root.ends_with("ExchangeFile") => xml("control_expert", Dialect::Schneider, schneider::read),
        _ if suffix == "oem" && head.contains("<Entity") => {
            xml("sysmac", Dialect::Omron, omron::sysmac::read)
        }
        _ if suffix == "sal" => refuse("twinsafe", "TwinSAFE logic is not read; review it in TwinCAT"),
        _ => return None,
    })
}

fn by_text(source: &Source, suffix: &str, tree: &Tree) -> Option<Format> {
    let content = source.text();
    Some(match suffix {
        "l5k" | "txt" if rockwell::l5k::is_l5k(head(content)) => {
            text("l5k", Dialect::Rockwell, rockwell::l5k::read)
        }
        "l5k" if rockwell::l5k::is_part(head(content)) => text("l5k", Dialect::Rockwell, rockwell::l5k::read),
        "ld" | "fbd" | "sfc" | "cfc" if plain::opens_pou(content) => {
            match openplc::start_of_drawings(content) {
                Some(_) => text("openplc", Dialect::Iec, openplc::read),
                None => text("st", Dialect::Iec, plain::read),
            }
        }
        "scl" | "udt" | "db" if plain::is_st(content) => {
            text("siemens_source", Dialect::Siemens, siemens::read_source)
        }
        "s7dcl" if !content.trim().is_empty() => text("s7dcl", Dialect::Siemens, siemens::read_source),
        "awl" if !content.trim().is_empty() => text("awl", Dialect::Siemens, siemens::read_awl),
        "stl" if has_word(head(content), &["NETWORK"]) => text("awl", Dialect::Siemens, siemens::read_awl),
        "exp" if is_codesys_2(source, tree) => text("codesys23_exp", Dialect::Codesys2, plain::read),
        "cxt" if head(content).contains("CXProgVer") => text("cxt", Dialect::Omron, omron::cxt::read),
        "var" | "typ" | "fun" if plain::is_st(content) => {
            text("br_st", Dialect::BAndR, bandr::read_declarations)
        }
        "iom" if has_word(content, &["VAR_CONFIG"]) => text("br_project", Dialect::BAndR, bandr::read_io_map),
        "st" if bandr::is_among_its_files(source, tree) => text("br_st", Dialect::BAndR, plain::read),
        "st" | "iecst" | "il" | "iec" if plain::is_st(content) => text("st", Dialect::Iec, plain::read),
        "pou" | "txt" if plain::is_mostly_st(content) => match has_line(content, "BEGIN") {
            true => text("siemens_source", Dialect::Siemens, siemens::read_source),
            false => text("st", Dialect::Iec, plain::read),
        },
        "pou" if plain::is_st(content) => text("st", Dialect::Iec, plain::read),
        _ => return None,
    })
}

fn has_line(text: &str, wanted: &str) -> bool {
    lines(text).any(|line| line.eq_ignore_ascii_case(wanted))
}

/// Expect scripts and linkers use the suffix too. A part of an export that has nothing to say is an empty file.
fn is_codesys_2(source: &Source, tree: &Tree) -> bool {
    let is_marked = |source: &Source| {
        let head = head(source.text()).trim_start();
        head.contains("(* @") || ["RESOURCE", "PLC_CONFIGURATION", "_WORKSPACE"].contains(&first_word(head))
    };
    let is_export = |other: &&Source| other.suffix() == "exp" && is_marked(other);
    is_marked(source) || (source.text().is_empty() && tree.files_in(source.folder()).iter().any(is_export))
}
