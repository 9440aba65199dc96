//! SimaticML's tokens and operands, written out as the source text that they stand for.

use cordon_plc::st::Text;

use super::parts::is_timer_or_counter;
use crate::xml::Element;

/// SCL, an operand or a GRAPH action.
pub fn text(element: Element) -> Text<'static> {
    let mut text = Text::empty(element.head());
    write(element, &mut text);
    text
}

/// A statement list, in English mnemonics.
pub fn statement_list(list: Element) -> Text<'static> {
    let mut text = Text::empty(list.head());
    for statement in list.all("StlStatement") {
        if let Some(label) = statement.child("LabelDeclaration/Label") {
            text.push(&format!("{}: ", label.get("Name")), label.head());
        }
        if let Some(token) = statement.child("StlToken") {
            text.push(&format!("{} ", mnemonic(token.get("Text"))), token.head());
        }
        statement.all("Access").for_each(|operand| write(operand, &mut text));
        text.push_filler("\n");
    }
    text
}

fn mnemonic(token: &str) -> String {
    const NAMES: &[(&str, &str)] = &[
        ("Assign", "="),
        ("Rise", "FP"),
        ("Fall", "FN"),
        ("BRACKET", ")"),
        ("NEG", "NOT"),
        ("ADD", "+"),
        ("MOD_D", "MOD"),
        ("ABS_R", "ABS"),
        ("RND_M", "RND-"),
        ("RND_P", "RND+"),
        ("XW", "XOW"),
        ("XD", "XOD"),
        ("SRSW", "SSI"),
        ("SRSD", "SSD"),
        ("CAC", "TAK"),
        ("JUN", "JUO"),
        ("Pulse", "SP"),
        ("Extend", "SE"),
        ("OnDelay", "SD"),
        ("Retentive", "SS"),
        ("OffDelay", "SF"),
        ("Free", "FR"),
        ("OPEN_DB", "OPN"),
        ("OPEN_DI", "OPNDI"),
        ("ADDAR1", "+AR1"),
        ("ADDAR2", "+AR2"),
        ("BRACK_MCR", ")MCR"),
        ("COMMENT", ""),
        ("EMPTY_LINE", ""),
    ];
    const OPERATORS: &[(&str, &str)] = &[
        ("EQ", "=="),
        ("NE", "<>"),
        ("GT", ">"),
        ("GE", ">="),
        ("LT", "<"),
        ("LE", "<="),
        ("ADD", "+"),
        ("SUB", "-"),
        ("MUL", "*"),
        ("DIV", "/"),
        ("INV", "INV"),
        ("NEG", "NEG"),
    ];
    let find = |table: &'static [(&str, &str)], key| {
        table.iter().find(|(name, _)| *name == key).map(|&(_, text)| text)
    };
    match (find(NAMES, token), token.split_once('_')) {
        (Some(name), _) => name.to_owned(),
        (_, Some((operation, "BRACK"))) => format!("{operation}("),
        (_, Some((operation, ty))) if let Some(symbol) = find(OPERATORS, operation) => {
            format!("{symbol}{ty}")
        }
        _ => token.replace('_', " "),
    }
}

fn write(element: Element, text: &mut Text) {
    let span = element.head();
    match element.tag() {
        "Token" => text.push(element.get("Text"), span),
        "Blank" => text.push(" ", span),
        "NewLine" => text.push("\n", span),
        "Text" | "ConstantValue" => text.push(element.text().as_str(), element.span()),
        "LineComment" | "Comment" => text.push("(**)", element.span()),
        "Label" | "PredefinedVariable" => text.push(element.get("Name"), span),
        "Statusword" => text.push("?", span),
        "Address" => text.push(&address(element), span),
        "Indirect" => {
            text.push(&format!("{} [{}]", element.get("Area"), element.attr("Register").unwrap_or("?")), span)
        }
        "Constant" if element.attr("Name").is_some() => name(element, is_local(element), text),
        "Symbol" | "Instance" => symbol(element, text),
        "CallInfo" | "Instruction" => call(element, text),
        "Parameter" if element.flag("Informative") => {}
        "Parameter" => {
            name(element, false, text);
            children(element, text);
        }
        "DataType" => text.push(element.value(), element.span()),
        // These describe their parent, and are not code.
        "ConstantType" | "TemplateValue" => {}
        other if other.ends_with("Attribute") => {}
        _ => children(element, text),
    }
}

fn children(element: Element, text: &mut Text) {
    element.children().for_each(|child| write(child, text));
}

fn is_local(element: Element) -> bool {
    element
        .ancestors()
        .find_map(|holder| holder.attr("Scope"))
        .is_some_and(|scope| scope.starts_with("Local"))
}

/// A name may hold dots and spaces, so it is always quoted.
fn name(element: Element, local: bool, text: &mut Text) {
    let mark = if local { "#" } else { "" };
    text.push(&format!("{mark}\"{}\"", element.get("Name").trim_matches('"')), element.attr_span("Name"));
}

/// SCL has the punctuation as tokens, and the other languages leave it out.
fn symbol(symbol: Element, text: &mut Text) {
    let (punctuated, mut first) = (symbol.child("Token").is_some(), true);
    for part in symbol.children() {
        match part.tag() {
            "Component" => {
                text.push_filler(if first || punctuated { "" } else { "." });
                name(part, std::mem::take(&mut first) && is_local(part), text);
                subscripts(part, text);
            }
            // The address that a symbol has is only information.
            "Address" if !first => {}
            _ => write(part, text),
        }
    }
}

fn subscripts(component: Element, text: &mut Text) {
    if component.child("Token").is_some() {
        children(component, text);
    } else if component.child("Access").is_some() {
        list(component.all("Access"), ["[", "]"], text, write);
    }
    if let Some(slice) = component.attr("SliceAccessModifier").filter(|slice| *slice != "undef") {
        text.push(&format!(".%{}", slice.to_ascii_uppercase()), component.head());
    }
}

fn list<'a>(
    items: impl Iterator<Item = Element<'a>>,
    [open, close]: [&str; 2],
    text: &mut Text,
    write: fn(Element, &mut Text),
) {
    text.push_filler(open);
    for (index, item) in items.enumerate() {
        text.push_filler(if index == 0 { "" } else { ", " });
        write(item, text);
    }
    text.push_filler(close);
}

fn call(call: Element, text: &mut Text) {
    match call.child("Instance") {
        Some(instance) => {
            symbol(instance, text);
            if call.is("Instruction") && is_timer_or_counter(call.get("Name")) {
                text.push(&format!(".{}", call.get("Name")), call.head());
            }
        }
        None if call.is("Instruction") => text.push(call.get("Name"), call.attr_span("Name")),
        None => name(call, false, text),
    }
    if call.child("Token").is_some() {
        let rest = call.children().filter(|child| !child.is("Instance"));
        // The dot before the name of a timer's instruction is written already.
        let rest = rest.skip_while(|child| child.get("Text") != "(");
        return rest.for_each(|child| write(child, text));
    }
    let passed = call.all("Parameter").filter(|parameter| parameter.child("Access").is_some());
    list(passed, ["(", ")"], text, |parameter, text| {
        name(parameter, false, text);
        text.push_filler(if matches!(parameter.get("Section"), "Output" | "Return") {
            " => "
        } else {
            " := "
        });
        parameter.all("Access").for_each(|operand| write(operand, text));
    });
}

fn address(address: Element) -> String {
    let offset: u64 = address.number("BitOffset").unwrap_or(0);
    let size = match address.get("Type").to_ascii_lowercase().as_str() {
        "bool" => 'X',
        "byte" | "char" | "sint" | "usint" => 'B',
        "word" | "int" | "uint" | "s5time" | "date" => 'W',
        _ => 'D',
    };
    let block = address.attr("BlockNumber").map(|number| format!("DB{number}.")).unwrap_or_default();
    let area = match address.get("Area") {
        "Input" | "PeripheryInput" => "I",
        "Output" | "PeripheryOutput" => "Q",
        "Memory" => "M",
        "Local" => "L",
        "Timer" => return format!("%T{offset}"),
        "Counter" => return format!("%C{offset}"),
        "FC" | "FB" => return format!("%{}{}", address.get("Area"), address.get("BlockNumber")),
        "DB" | "DI" if address.attr("BitOffset").is_none() => {
            return format!("%{}", block.trim_end_matches('.'));
        }
        other => other,
    };
    let bit = if size == 'X' { format!(".{}", offset % 8) } else { String::new() };
    format!("%{block}{area}{size}{}{bit}", offset / 8)
}
