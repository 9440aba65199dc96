//! Files that are saved differently, damaged, or past a limit.

use std::io::{Cursor, Write};

use cordon_findings::decode;
use cordon_plc::print;
use cordon_vendor_parsers::{Binary, open_binary};
use zip::write::{SimpleFileOptions, ZipWriter};

use crate::support::*;

#[test]
fn encodings_line_ends_and_the_case_of_a_suffix_change_nothing() {
    let seen = |path: &str, text: &str| {
        let read = read(&[(path, text)]);
        (read.bodies(), print::project(&read.projects[0]))
    };
    for &(path, text) in FIXTURES {
        let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [utf16, format!("\u{feff}{text}").into_bytes(), text.replace('\n', "\r\n").into_bytes()]
        {
            assert_eq!(seen(path, &decode(&bytes)), seen(path, text), "{path}");
        }
        assert_eq!(seen(&path.to_uppercase(), text), seen(&path.to_lowercase(), text), "{path}");
    }
}

#[test]
fn no_space_of_any_kind_is_part_of_a_name() {
    let text = "IF größe > 0 THEN n := 10 / 0; END_IF;";
    for space in ["\u{a0}", "\u{3000}", "\u{202f}", " \u{200b}", "\u{feff} "] {
        assert_eq!(code(&project(&[("a.st", &text.replace(' ', space))])), text, "{space:?}");
    }
    let pasted = MIXER_L5K.1.replace("MODULE Local (", "MODULE\u{a0}Local\u{a0}(");
    assert_eq!(code(&project(&[(MIXER_L5K.0, &pasted)])), code(&project(&[MIXER_L5K])));
}

#[test]
fn a_file_that_is_cut_short_is_never_taken_as_whole() {
    for &(path, text) in FIXTURES {
        for tenths in 3..10 {
            let read = read(&[(path, &text[..text.floor_char_boundary(text.len() * tenths / 10)])]);
            assert!(!read.gaps().is_empty(), "{path} at {tenths}/10");
            assert!(read.gaps().iter().all(|gap| !gap.contains("internal")), "{:?}", read.gaps());
        }
    }
}

#[test]
fn a_refusal_says_why() {
    let deep = format!("<RSLogix5000Content>{}", "<a>".repeat(100_000));
    for (text, reason) in [
        (deep.as_str(), "the XML nests deeper than the limit of 512 levels"),
        (
            "<!DOCTYPE x [<!ENTITY a 'b'>]><RSLogix5000Content/>",
            "the XML has a document type definition, which is never read",
        ),
        (
            "<RSLogix5000Content><Controller>",
            "the XML is truncated: it ends before its root element is closed",
        ),
        ("<html/>", "`html` is not the root element of this format"),
        (
            "version https://git-lfs.github.com/spec/v1",
            "this is a Git LFS pointer; fetch the file that it stands for",
        ),
        ("", "the file is empty"),
    ] {
        assert_eq!(read(&[("a.L5X", text)]).gaps(), [reason]);
    }
}

fn zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in members {
        writer.start_file(*name, SimpleFileOptions::default()).unwrap();
        writer.write_all(content).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

fn refusal(path: &str, bytes: &[u8]) -> String {
    match open_binary(path, bytes) {
        Some(Binary::Unread { reason, .. }) => reason,
        other => panic!("{other:?}"),
    }
}

#[test]
fn an_archive_gives_only_the_members_of_its_format() {
    let packed = zip(&[("plant.xef", b"<a/>"), ("cache/build.bin", b"\0")]);
    let members = vec![("inner.zef/plant.xef".to_owned(), b"<a/>".to_vec())];
    assert_eq!(
        open_binary("a.zip", &zip(&[("inner.zef", &packed)])),
        Some(Binary::Archive { format: "zip", members })
    );
    assert_eq!(refusal("a.smc2", &packed), "the archive holds none of the files of its format");
}

#[test]
fn an_archive_past_a_limit_is_refused() {
    let nested = (0..4).fold(Vec::new(), |inner, _| zip(&[("a.zip", &inner)]));
    assert_eq!(refusal("a.zip", &nested), "archives lie within archives deeper than the limit of 3");
    let mut huge = zip(&[("a.st", b";")]);
    let directory = huge.windows(4).position(|mark| mark == b"PK\x01\x02").unwrap();
    huge[directory + 24..directory + 28].copy_from_slice(&(2u32 << 30).to_le_bytes());
    assert_eq!(refusal("a.zip", &huge), "the archive unpacks to more than the limit of 1024 MiB");
    huge[directory + 24..directory + 28].copy_from_slice(&(600u32 << 20).to_le_bytes());
    assert_eq!(refusal("a.zip", &huge), "`a.st` unpacks to more than the limit of 512 MiB for one file");
    assert!(refusal("a.zef", &nested[..40]).starts_with("the archive is damaged"));
}

#[test]
fn a_native_project_comes_with_how_to_export_it() {
    for (path, advice) in [
        ("a.ACD", "L5X"),
        ("a.ap17", "TIA Portal"),
        ("a.project", "PLCopenXML"),
        ("a.stu", ".zef"),
        ("a.SLC", "L5X"),
        ("a.ccwarc", ".st"),
        ("a.mwp", "Micro/WIN"),
        ("a.smart", "Micro/WIN"),
    ] {
        assert!(refusal(path, b"\0").contains(advice), "{path}");
    }
    assert_eq!(open_binary("logo.png", b"\0"), None);
}
