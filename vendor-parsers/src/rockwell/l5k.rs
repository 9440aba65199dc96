//! L5K text, rewritten as the L5X that means the same. Each name and value keeps its place in the user's file.

use cordon_plc::st::Text;

use crate::file::{File, Malformed};
use crate::scope::Part;
use crate::text::{find_outside, first_word, is_word_char, lines, range_in, split_list};
use crate::xml::Xml;

/// Real exports nest 6 deep.
const MAX_DEPTH: usize = 32;

/// Each section's keyword, the list that holds its element, and the element.
const SECTIONS: &[(&str, &str, &str)] = &[
    ("CONTROLLER", "", "Controller"),
    ("DATATYPE", "DataTypes", "DataType"),
    ("MODULE", "Modules", "Module"),
    ("CONNECTION", "", "Connection"),
    ("ADD_ON_INSTRUCTION_DEFINITION", "AddOnInstructionDefinitions", "AddOnInstructionDefinition"),
    ("PARAMETERS", "", "Parameters"),
    ("LOCAL_TAGS", "", "LocalTags"),
    ("TAG", "", "Tags"),
    ("PROGRAM", "Programs", "Program"),
    ("TASK", "Tasks", "Task"),
    ("PARAMETER_CONNECTION", "ParameterConnections", "ParameterConnection"),
    ("ROUTINE", "Routines", "Routine"),
    ("ST_ROUTINE", "Routines", "Routine"),
    ("FBD_ROUTINE", "Routines", "Routine"),
    ("SFC_ROUTINE", "Routines", "Routine"),
    ("SHEET", "", "Sheet"),
    ("IREF", "", "IRef"),
    ("OREF", "", "ORef"),
    ("ICON", "", "ICon"),
    ("OCON", "", "OCon"),
    ("WIRE", "", "Wire"),
    ("FEEDBACK_WIRE", "", "FeedbackWire"),
    ("ADD_ON_INSTRUCTION", "", "AddOnInstruction"),
    ("TEXT_BOX", "", "TextBox"),
    ("STEP", "", "Step"),
    ("ACTION", "", "Action"),
    ("BODY", "", "Body"),
    ("TRANSITION", "", "Transition"),
    ("BRANCH", "", "Branch"),
    ("LEG", "", "Leg"),
    ("STOP", "", "Stop"),
    ("DIRECTED_LINK", "", "DirectedLink"),
];

/// The attributes that L5X spells differently, and the element that they are on, or any.
const ATTRIBUTES: &[(&str, &str, &str)] = &[
    ("Controller", "Major", "MajorRev"),
    ("Module", "Parent", "ParentModule"),
    ("Program", "MAIN", "MainRoutineName"),
    ("Program", "FAULT", "FaultRoutineName"),
    ("Program", "DisableFlag", "Disabled"),
    ("Parameter", "Type", "Usage"),
    ("", "FromElementID", "FromID"),
    ("", "ToElementID", "ToID"),
    ("", "FromParameter", "FromParam"),
    ("", "ToParameter", "ToParam"),
    ("", "Online_Edit_Type", "OnlineEditType"),
];

/// The sections that hold code, and may have been cut from an export.
const CODE: &[&str] = &[
    "PROGRAM",
    "ADD_ON_INSTRUCTION_DEFINITION",
    "ENCODED_DATA",
    "ROUTINE",
    "ST_ROUTINE",
    "FBD_ROUTINE",
    "SFC_ROUTINE",
];

pub fn is_l5k(head: &str) -> bool {
    lines(head)
        .any(|line| line.starts_with("IE_VER") || (line.starts_with("CONTROLLER ") && line.contains('(')))
}

/// Whether a text starts with a section that was cut from an export.
pub fn is_part(head: &str) -> bool {
    lines(head).next().is_some_and(|line| CODE.contains(&first_word(line)))
}

pub fn read(file: &mut File) -> Result<Vec<Part>, Malformed> {
    let source = file.source;
    let mut writer = Writer { file, rest: source.text(), xml: Text::empty(source.span(0..0)) };
    while writer.skip_blank() && writer.word() != "CONTROLLER" && !is_section(writer.word()) {
        writer.statement()?;
    }
    if writer.word() == "CONTROLLER" {
        writer.mark("<RSLogix5000Content TargetType=\"Controller\">");
        writer.section("", 0)?;
    } else {
        writer.mark("<RSLogix5000Content TargetType=\"Program\">");
        writer.loose_sections()?;
    }
    if writer.skip_blank() && writer.word() != "AUTHENTICATION_CODE" {
        let span = writer.file.span_of(writer.word());
        writer.file.gap(span, "the text from here on belongs to no controller, and was not read");
    }
    writer.mark("</RSLogix5000Content>");
    let xml = writer.xml;
    Ok(super::read_l5x(Xml::parse(&xml)?.root(), file))
}

fn is_section(word: &str) -> bool {
    CODE.contains(&word) || matches!(word, "TAG" | "DATATYPE" | "MODULE" | "TASK")
}

type Attributes<'a> = Vec<(&'a str, &'a str)>;

fn get<'a>(attributes: &Attributes<'a>, name: &str) -> Option<&'a str> {
    attributes.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|&(_, value)| value)
}

fn split_word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    text.split_at(text.find(|letter| !is_word_char(letter)).unwrap_or(text.len()))
}

/// The `(Key := value, ...)` at the start of a text, if there is one, and what follows.
fn split_attributes(text: &str) -> Option<(Attributes<'_>, &str)> {
    let Some(list) = text.trim_start().strip_prefix('(').filter(|list| !list.starts_with('*')) else {
        return Some((Vec::new(), text));
    };
    let close = find_outside(list, b")")?;
    let pairs = split_list(&list[..close]).into_iter().filter_map(|item| item.split_once(":="));
    Some((
        pairs.map(|(key, value)| (key.trim(), value.trim().trim_matches('"'))).collect(),
        &list[close + 1..],
    ))
}

/// The text of strings that stand one after another.
fn unescape(strings: &str) -> String {
    let joined: String = lines(strings).map(|line| line.trim_matches('"')).collect();
    let escapes = [("$N", "\n"), ("$Q", "\""), ("$'", "'"), ("$T", "\t"), ("$$", "$")];
    escapes.iter().fold(joined, |text, (escape, letter)| text.replace(escape, letter))
}

struct Writer<'a, 'f> {
    file: &'a mut File<'f>,
    rest: &'f str,
    xml: Text<'static>,
}

impl<'f> Writer<'_, 'f> {
    fn fail<T>(&self, cause: String) -> Result<T, Malformed> {
        let text = self.file.source.text();
        let at = range_in(text, self.rest).start.min(text.trim_end().len());
        Err(Malformed::at(self.file.source.span(at..at), cause))
    }

    fn mark(&mut self, markup: &str) {
        self.xml.push_filler(markup);
    }

    /// Copies a part of the file.
    fn copy(&mut self, part: &str) {
        let source = self.file.source;
        let span = |piece| source.span(range_in(source.text(), piece));
        for piece in part.split_inclusive(['<', '&', '"', '>']) {
            let escape = [('<', "&lt;"), ('&', "&amp;"), ('"', "&quot;"), ('>', "&gt;")];
            let escape = escape.into_iter().find(|(letter, _)| piece.ends_with(*letter));
            let (plain, special) = piece.split_at(piece.len() - usize::from(escape.is_some()));
            self.xml.push(plain, span(plain));
            self.xml.push(escape.map_or("", |(_, entity)| entity), span(special));
        }
    }

    /// Writes a start tag that stands at `place`. Values that are not slices of the file go in `fixed`.
    fn open(&mut self, tag: &str, place: &str, fixed: &str, attributes: &[(&str, &str)]) {
        let source = self.file.source;
        self.xml.push(&format!("<{tag} {fixed}"), source.span(range_in(source.text(), place)));
        let mut written = vec!["Description", "DefaultData"];
        for &(key, value) in attributes {
            let renamed = ATTRIBUTES.iter().find(|(on, old, _)| (*on == tag || on.is_empty()) && *old == key);
            let key = renamed.map_or(key, |(.., new)| new);
            let is_name = key.starts_with(char::is_alphabetic) && key.chars().all(is_word_char);
            if is_name && !written.contains(&key) && !fixed.contains(&format!("{key}=")) {
                written.push(key);
                self.mark(&format!(" {key}=\""));
                self.copy(value);
                self.mark("\"");
            }
        }
        self.mark(">");
        if let Some((_, description)) = attributes.iter().find(|(key, _)| *key == "Description") {
            self.prose("Description", description);
        }
    }

    fn close(&mut self, tag: &str) {
        self.mark(&format!("</{tag}>"));
    }

    fn leaf(&mut self, tag: &str, fixed: &str, content: &str) {
        self.open(tag, content, fixed, &[]);
        self.copy(content);
        self.close(tag);
    }

    fn empty(&mut self, tag: &str, place: &str, fixed: &str, attributes: &[(&str, &str)]) {
        self.open(tag, place, fixed, attributes);
        self.close(tag);
    }

    fn prose(&mut self, tag: &str, strings: &str) {
        let text = unescape(strings).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        self.mark(&format!("<{tag}>{text}</{tag}>"));
    }

    /// Skips white space and comments, and says whether anything is left.
    fn skip_blank(&mut self) -> bool {
        loop {
            self.rest = self.rest.trim_start();
            let close = match self.rest.as_bytes() {
                [b'(', b'*', ..] => "*)",
                [b'%', b'%', ..] => "\n",
                _ => return !self.rest.is_empty(),
            };
            self.rest = &self.rest[self.rest.find(close).map_or(self.rest.len(), |at| at + close.len())..];
        }
    }

    fn word(&self) -> &'f str {
        split_word(self.rest).0
    }

    fn statement(&mut self) -> Result<&'f str, Malformed> {
        let Some(end) = find_outside(self.rest, b";") else {
            return self.fail("the file is truncated: a statement has no closing `;`".to_owned());
        };
        let statement = &self.rest[..end];
        self.rest = &self.rest[end + 1..];
        Ok(statement)
    }

    /// Sections with no controller around them. Routines with no program are given one of the file's name.
    fn loose_sections(&mut self) -> Result<(), Malformed> {
        if !is_section(self.word()) {
            return self.fail("the file is truncated: it ends before `CONTROLLER`".to_owned());
        }
        self.mark("<Controller Use=\"Context\">");
        while self.skip_blank() && is_section(self.word()) {
            if !self.word().ends_with("ROUTINE") {
                self.section("CONTROLLER", 1)?;
                continue;
            }
            let name: String = self.file.stem().chars().filter(|&letter| is_word_char(letter)).collect();
            self.mark("<Programs>");
            self.open("Program", self.word(), &format!("Name=\"{name}\""), &[]);
            while self.skip_blank() && self.word().ends_with("ROUTINE") {
                self.section("PROGRAM", 2)?;
            }
            self.mark("</Program></Programs>");
        }
        self.close("Controller");
        Ok(())
    }

    fn section(&mut self, parent: &str, depth: usize) -> Result<(), Malformed> {
        if depth > MAX_DEPTH {
            return self.fail(format!("sections nest deeper than the limit of {MAX_DEPTH}"));
        }
        let (keyword, after) = split_word(self.rest);
        let on_same_line = after.trim_start_matches([' ', '\t', '\u{a0}']).starts_with(is_word_char);
        let (name, after) = if on_same_line { split_word(after) } else { (&after[..0], after) };
        // An unnamed module is written `$NoName`.
        let after = after.trim_start().strip_prefix("$NoName").unwrap_or(after);
        let Some((mut attributes, rest)) = split_attributes(after) else {
            return self.fail(format!("the attributes of `{keyword}` are never closed"));
        };
        self.rest = rest;
        attributes.extend((!name.is_empty()).then_some(("Name", name)));
        let known = SECTIONS.iter().find(|(known, ..)| *known == keyword);
        let (mut list, mut tag) = known.map_or(("", keyword), |&(_, list, tag)| (list, tag));
        let (mut fixed, mut inner) = (String::new(), Vec::new());
        match (keyword, keyword.rsplit_once('_')) {
            ("ENCODED_DATA", _) => {
                list = if parent == "CONTROLLER" { "AddOnInstructionDefinitions" } else { "Routines" };
                tag = "EncodedData";
            }
            ("ROUTINE", _) => inner.push("RLLContent".to_owned()),
            (_, Some((language, "ROUTINE"))) if !self.rest.trim_start().starts_with("LOGIC") => {
                inner.push(format!("{language}Content"))
            }
            ("LOGIC", _) => {
                tag = ["STContent", "FBDContent", "SFCContent"]
                    .into_iter()
                    .find(|tag| tag.get(..2) == parent.get(..2))
                    .unwrap_or(tag)
            }
            ("TEXT_BOX", _) => {}
            (_, Some((ty, "BLOCK"))) => (tag, fixed) = ("Block", format!("Type=\"{ty}\"")),
            (_, Some((ty, "FUNCTION"))) => (tag, fixed) = ("Function", format!("Type=\"{ty}\"")),
            ("MODULE", _) => {
                let mode = |bit: u32| bit_mask(&attributes, "Mode").is_some_and(|mode| mode >> bit & 1 == 1);
                fixed = format!("MajorFault=\"{}\" Inhibited=\"{}\"", mode(0), mode(2));
                inner.extend(["Communications", "Connections"].map(str::to_owned));
            }
            ("DATATYPE", _) => inner.push("Members".to_owned()),
            ("TASK", _) => inner.push("ScheduledPrograms".to_owned()),
            _ => {}
        }
        if !list.is_empty() {
            self.open(list, keyword, "", &[]);
        }
        match keyword {
            "FBD_PARAMETERS" => {
                for &(name, argument) in &attributes {
                    self.empty("InOutParameter", name, "", &[("Name", name), ("Argument", argument)]);
                }
                self.open(tag, keyword, "", &[]);
            }
            _ => self.open(tag, keyword, &fixed, &attributes),
        }
        self.settings(keyword, &attributes);
        inner.iter().for_each(|tag| self.open(tag, keyword, "", &[]));
        self.content(keyword, depth)?;
        inner.iter().rev().for_each(|tag| self.close(tag));
        [tag, list].into_iter().filter(|tag| !tag.is_empty()).for_each(|tag| self.close(tag));
        Ok(())
    }

    /// Writes the attributes that are child elements in L5X.
    fn settings(&mut self, keyword: &str, attributes: &Attributes) {
        let value = |name| get(attributes, name);
        if let Some(code) = value("SecurityCode") {
            self.empty("Security", code, "", &[("Code", code)]);
        }
        if let Some(operand) = value("StorageArray") {
            self.empty("Array", operand, "", &[("Operand", operand)]);
        }
        if let Some(locked) = value("SafetyLocked") {
            let safety: Attributes =
                attributes.iter().copied().filter(|(key, _)| key.starts_with("Safety")).collect();
            self.open("SafetyInfo", locked, "", &safety);
            value("SafetyTagMap").into_iter().for_each(|map| self.leaf("SafetyTagMap", "", map));
            self.close("SafetyInfo");
        }
        if keyword != "MODULE" {
            return;
        }
        if let Some(mask) = value("KeyMask") {
            let state =
                if bit_mask(attributes, "KeyMask") == Some(0) { "Disabled" } else { "CompatibleModule" };
            self.empty("EKey", mask, &format!("State=\"{state}\""), &[]);
        }
        self.mark("<Ports>");
        for (key, kind) in [("Slot", "ICP"), ("NodeAddress", "Ethernet")] {
            if let Some(address) = value(key) {
                let upstream = key == "Slot" || value("PortLabel") != Some("RxBACKPLANE");
                self.empty(
                    "Port",
                    address,
                    &format!("Id=\"2\" Type=\"{kind}\" Upstream=\"{upstream}\""),
                    &[("Address", address)],
                );
            }
        }
        self.mark("</Ports>");
    }

    fn content(&mut self, keyword: &str, depth: usize) -> Result<(), Malformed> {
        let (end, mut comment) = (format!("END_{keyword}"), None);
        while self.skip_blank() {
            let word = self.word();
            if word == end {
                self.rest = &self.rest[word.len()..];
                return Ok(());
            }
            if let Some(line) = self.rest.strip_prefix('\'') {
                let (line, rest) = line.split_at(line.find(['\r', '\n']).unwrap_or(line.len()));
                self.leaf("Line", "", line);
                self.rest = rest;
                continue;
            }
            match keyword {
                "ENCODED_DATA" if !matches!(word, "PARAMETERS" | "HISTORY_ENTRY") => self.skip_to(&end),
                "CONFIG" | "TREND" | "QUICK_WATCH" | "CHILD_PROGRAMS" | "DEPENDENCIES"
                | "ALARM_DEFINITION" => self.skip_to(&end),
                "MODULE"
                    if word != "CONNECTION"
                        && !self.rest[word.len()..].trim_start().starts_with([':', '(']) =>
                {
                    self.skip_to(&end)
                }
                "MODULE" if word != "CONNECTION" => drop(self.statement()?),
                "ROUTINE" => self.rung(&mut comment)?,
                "TAG" | "PARAMETERS" | "LOCAL_TAGS" | "DATATYPE" | "CONNECTION" | "TASK" => {
                    let statement = self.statement()?;
                    if self.declaration(keyword, statement).is_none() {
                        let source = self.file.source;
                        self.file.gap(
                            source.span(range_in(source.text(), statement)),
                            "this declaration is not understood",
                        );
                    }
                }
                _ if word.is_empty() || word.starts_with("END_") => {
                    return self.fail(format!("expected `{end}`"));
                }
                _ => self.section(keyword, depth + 1)?,
            }
        }
        self.fail(format!("the file is truncated: it ends before `{end}`"))
    }

    fn skip_to(&mut self, end: &str) {
        self.rest = &self.rest[self.rest.find(end).unwrap_or(self.rest.len())..];
    }

    fn rung(&mut self, comment: &mut Option<&'f str>) -> Result<(), Malformed> {
        let Some((kind, text)) = split_word(self.rest).1.strip_prefix(':').map(|text| (self.word(), text))
        else {
            return self.fail("expected a rung".to_owned());
        };
        self.rest = text;
        if kind == "RC" {
            *comment = Some(self.statement()?);
            return Ok(());
        }
        // A rung with a bracket missing must not swallow the rest of the file.
        let line = text.find(['\r', '\n']).map_or(text, |end| text[..end].trim_end());
        let text = if line.ends_with(';') {
            self.rest = &text[line.len()..];
            line
        } else {
            self.statement()?
        };
        self.open("Rung", kind, "", &[("Type", kind)]);
        comment.take().into_iter().for_each(|comment| self.prose("Comment", comment));
        self.leaf("Text", "", text);
        self.close("Rung");
        Ok(())
    }

    fn declaration(&mut self, section: &str, statement: &'f str) -> Option<()> {
        let (first, rest) = split_word(statement);
        match section {
            "TASK" => self.empty("ScheduledProgram", first, "", &[("Name", first)]),
            "CONNECTION" => {
                let tag = if first.starts_with("Input") { "InputTag" } else { "OutputTag" };
                self.open(tag, first, "", &[]);
                if first.ends_with("ForceData") {
                    self.leaf("ForceData", "Format=\"L5K\"", rest);
                }
                self.close(tag);
            }
            "DATATYPE" => {
                let (name, rest) = split_word(rest);
                let (size, rest) = split_size(rest);
                let (mut attributes, _) = split_attributes(&rest[rest.find('(').unwrap_or(0)..])?;
                attributes.extend([("Name", name), ("DataType", first), ("Dimension", size)]);
                self.empty("Member", name, "", &attributes);
            }
            _ => return self.tag(if section == "PARAMETERS" { "Parameter" } else { "Tag" }, first, rest),
        }
        Some(())
    }

    fn tag(&mut self, tag: &str, name: &'f str, rest: &'f str) -> Option<()> {
        let mut own = vec![("Name", name)];
        let rest = if let ("OF", target) = split_word(rest) {
            let (target, rest) = target.split_at(target.find('(').unwrap_or(target.len()));
            own.push(("AliasFor", target.trim()));
            rest
        } else {
            let ty = rest.trim_start().strip_prefix(':')?.trim_start();
            let end = ty
                .find(|letter: char| letter.is_whitespace() || matches!(letter, '[' | '('))
                .unwrap_or(ty.len());
            let (size, rest) = split_size(&ty[end..]);
            own.extend([("DataType", &ty[..end]), ("Dimensions", size)]);
            rest
        };
        let (attributes, rest) = split_attributes(rest)?;
        own.extend(&attributes);
        // L5K leaves out the default, which is that anyone may write.
        let fixed = if get(&own, "ExternalAccess").is_none() { "ExternalAccess=\"Read/Write\"" } else { "" };
        self.open(tag, name, fixed, &own);
        let values = split_list(rest);
        let value = values.first().and_then(|value| value.strip_prefix(":=")).or(get(&own, "DefaultData"));
        value.into_iter().for_each(|value| self.leaf("Data", "Format=\"L5K\"", value));
        if let Some(forces) = values.iter().find_map(|value| value.strip_prefix("TagForceData")) {
            self.leaf("ForceData", "Format=\"L5K\"", forces);
        }
        for (key, info) in [("Producer", "ConsumeInfo"), ("ProduceCount", "ProduceInfo")] {
            get(&own, key).into_iter().for_each(|place| self.empty(info, place, "", &[]));
        }
        self.close(tag);
        Some(())
    }
}

/// The sizes of an array between their brackets, and what follows.
fn split_size(text: &str) -> (&str, &str) {
    text.trim_start().strip_prefix('[').and_then(|sizes| sizes.split_once(']')).unwrap_or((&text[..0], text))
}

fn bit_mask(attributes: &Attributes, name: &str) -> Option<u32> {
    u32::from_str_radix(&get(attributes, name)?.strip_prefix("2#")?.replace('_', ""), 2).ok()
}
