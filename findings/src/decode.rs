//! The one place where bytes become text.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};

/// Lines shown to the detector. ASCII lines tell it nothing, and it is too slow for a whole plant export.
const SAMPLE_LINES: usize = 200;

/// Bytes searched for a NUL.
const BINARY_PROBE: usize = 8192;

/// Decodes by byte-order mark, or else by chardetng's guess. The mark is dropped; line ends are kept.
pub fn decode(bytes: &[u8]) -> String {
    guess(bytes).decode(bytes).0.into_owned()
}

/// `text` in the encoding of `original`, with its mark. `None` if a character would be lost, in either.
pub fn encode_like(original: &[u8], text: &str) -> Option<Vec<u8>> {
    let (encoding, mark) = Encoding::for_bom(original).unwrap_or_else(|| (guess(original), 0));
    let encode = |text: &str| {
        let body = if encoding == UTF_16LE {
            text.encode_utf16().flat_map(u16::to_le_bytes).collect()
        } else if encoding == UTF_16BE {
            text.encode_utf16().flat_map(u16::to_be_bytes).collect()
        } else {
            let (bytes, _, lossy) = encoding.encode(text);
            (!lossy).then(|| bytes.into_owned())?
        };
        Some([&original[..mark], &body].concat())
    };
    encode(&decode(original)).filter(|same| same == original).and_then(|_| encode(text))
}

fn guess(bytes: &[u8]) -> &'static Encoding {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    let mut start = 0;
    let ends = memchr::memchr_iter(b'\n', bytes).map(|at| at + 1).chain([bytes.len()]);
    let lines = ends.map(|end| &bytes[std::mem::replace(&mut start, end)..end]);
    for line in lines.filter(|line| !line.is_ascii()).take(SAMPLE_LINES) {
        detector.feed(line, false);
    }
    detector.guess(None, Utf8Detection::Allow)
}

/// Whether the start of a file holds a NUL that no byte-order mark explains.
pub fn is_binary(bytes: &[u8]) -> bool {
    Encoding::for_bom(bytes).is_none() && bytes[..bytes.len().min(BINARY_PROBE)].contains(&0)
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "x := 1;\r\n(* Füllstand prüfen, Größe ändern *)\r\n";

    #[test]
    fn every_usual_encoding_gives_the_same_text() {
        let utf16: Vec<u8> = format!("\u{feff}{TEXT}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let marked = format!("\u{feff}{TEXT}");
        for bytes in [TEXT.as_bytes(), marked.as_bytes(), &utf16, &encoding_rs::WINDOWS_1252.encode(TEXT).0] {
            assert!(!is_binary(bytes));
            assert_eq!(decode(bytes), TEXT);
            assert_eq!(encode_like(bytes, TEXT).as_deref(), Some(bytes));
        }
    }

    #[test]
    fn text_is_not_encoded_at_a_loss() {
        assert_eq!(encode_like(&encoding_rs::WINDOWS_1252.encode(TEXT).0, "Ω"), None);
        assert_eq!(encode_like(b"\xef\xbb\xbfbroken \xff", "mended"), None);
    }

    #[test]
    fn a_nul_marks_a_binary_file() {
        assert!(is_binary(b"\x7fELF\x02\x01\0\0"));
    }
}
