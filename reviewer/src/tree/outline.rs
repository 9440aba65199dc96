//! The functions, POUs and modules of a file. Software is parsed; PLC code and Verilog are read by their keywords.

use std::sync::LazyLock;

use cordon_findings::{Source, guard};
use cordon_languages::{FileSymbols, Syntax};
use regex::Regex;

use super::{Lines, is_export, line};

#[derive(Debug, Clone)]
pub struct Part {
    pub name: String,
    pub lines: Lines,
}

/// The start of a part, with its kind and name, and the end of one, with its kind.
static KEYWORDS: LazyLock<[[Regex; 2]; 2]> = LazyLock::new(|| {
    let text = [
        r#"(?xi) ^\s* (function_block|organization_block|data_block|function|program|method|action|property|interface|type
            |module|task|package|class) \s+
           (?: (?:public|private|protected|internal|abstract|final|automatic|static|void|logic|integer|\[[^\]]*\]) \s+ )*
           "? (\w+)"#,
        r"(?i)\bend_?(function_block|organization_block|data_block|function|program|method|action|property|interface|type|module|task|package|class)\b",
    ];
    let xml = [
        r#"(?i)<(routine|pou|method|action|property)\s[^>]*?\bname="([^"]+)""#,
        r"(?i)</(routine|pou|method|action|property)>",
    ];
    [text, xml].map(|pair| pair.map(|pattern| Regex::new(pattern).expect("the pattern is valid")))
});

pub fn symbols(source: &Source) -> Option<FileSymbols> {
    guard(|| Some(FileSymbols::of(&Syntax::parse(source).ok()?, source.id()))).ok()?
}

/// In the order of their first lines.
pub fn outline(source: &Source) -> Vec<Part> {
    let Some(symbols) = symbols(source) else { return by_keywords(source) };
    let definitions = symbols.definitions.into_iter();
    definitions.map(|found| Part { name: found.name, lines: Lines::in_source(found.span, source) }).collect()
}

pub fn innermost(parts: &[Part], lines: Lines) -> Option<&Part> {
    parts.iter().rfind(|part| part.lines.contains(lines))
}

/// A part whose end is not found reaches to the end of the file.
fn by_keywords(source: &Source) -> Vec<Part> {
    let [opener, closer] = &KEYWORDS[usize::from(is_export(source))];
    let (mut parts, mut open) = (Vec::<Part>::new(), Vec::<(String, usize)>::new());
    for number in 1..=source.line_count() {
        let text = line(source, number);
        if let Some(found) = opener.captures(text) {
            open.push((found[1].to_lowercase(), parts.len()));
            let lines = Lines { source: source.id(), first: number, last: source.line_count() };
            parts.push(Part { name: found[2].to_owned(), lines });
        }
        let kind = closer.captures(text).map(|found| found[1].to_lowercase());
        if let Some(depth) = open.iter().rposition(|(opened, _)| Some(opened) == kind.as_ref()) {
            open.drain(depth..).for_each(|(_, index)| parts[index].lines.last = number);
        }
    }
    parts
}

#[cfg(test)]
mod tests {
    use cordon_findings::{SourceId, Sources};

    use super::*;

    fn parts(path: &str, text: &str) -> Vec<String> {
        let found = outline(&Sources::from_iter([(path, text)])[SourceId(0)]);
        found.iter().map(|part| format!("{} {}-{}", part.name, part.lines.first, part.lines.last)).collect()
    }

    #[test]
    fn each_kind_of_code_has_an_outline() {
        let st = "FUNCTION_BLOCK Tank\nMETHOD PUBLIC Drain\nEND_METHOD\nEND_FUNCTION_BLOCK\n\n";
        assert_eq!(parts("a.st", st), ["Tank 1-4", "Drain 2-3"]);
        let verilog = "module top;\n function automatic [3:0] gray(input x);\n endfunction\nendmodule\n";
        assert_eq!(parts("a.v", verilog), ["top 1-4", "gray 2-3"]);
        assert_eq!(
            parts("a.L5X", "<X>\n<Routine Name=\"Main\" Type=\"RLL\">\n</Routine>\n</X>"),
            ["Main 2-3"]
        );
        assert_eq!(parts("a.py", "import os\ndef run():\n    pass\n"), ["run 2-3"]);
    }
}
