//! Random function block diagrams, what they do, and how the tools store them.

use proptest::prelude::*;
use proptest::sample::Index;

use super::{BITS, Bits, Edges, any_bit, assert_equivalent, each, output, scans, seeded};

#[derive(Debug, Clone, Copy, PartialEq)]
enum Kind {
    And,
    Or,
    Xor,
    /// An instance of `R_TRIG`.
    Trigger,
    /// A `MOVE` of its second input to a bit, enabled by its first. Its output is `ENO`.
    Move(usize),
    Write(usize),
}

#[derive(Debug, Clone, Copy)]
enum Source {
    Bit(usize),
    /// An earlier element that is no `Write`.
    Element(usize),
}

/// The inputs are sources, each with whether it is negated. An element with one pin ignores the second.
#[derive(Debug, Clone)]
struct Element {
    kind: Kind,
    inputs: [(Source, bool); 2],
}

impl Element {
    /// The type of its box, its input pins, and its output pin.
    fn pins(&self) -> (&'static str, &'static [&'static str], &'static str) {
        match self.kind {
            Kind::And => ("AND", &["In1", "In2"], "Out"),
            Kind::Or => ("OR", &["In1", "In2"], "Out"),
            Kind::Xor => ("XOR", &["In1", "In2"], "Out"),
            Kind::Trigger => ("R_TRIG", &["CLK"], "Q"),
            Kind::Move(_) => ("MOVE", &["EN", "In"], "ENO"),
            Kind::Write(_) => ("", &[""], ""),
        }
    }
}

/// The elements, in their order of execution.
fn diagram(kind: impl Strategy<Value = Kind>) -> impl Strategy<Value = Vec<Element>> {
    let pin = || (any_bit(), prop::option::weighted(0.6, any::<Index>()), prop::bool::weighted(0.3));
    prop::collection::vec((kind, [pin(), pin()]), 2..14).prop_map(|drafts| {
        let (mut elements, mut outputs) = (Vec::new(), Vec::new());
        for (kind, pins) in drafts {
            let inputs = pins.map(|(bit, wire, negated)| match wire.filter(|_| !outputs.is_empty()) {
                Some(wire) => (Source::Element(*wire.get(&outputs)), negated),
                None => (Source::Bit(bit), negated),
            });
            outputs.extend((!matches!(kind, Kind::Write(_))).then_some(elements.len()));
            elements.push(Element { kind, inputs });
        }
        elements
    })
}

fn gate_or_write() -> impl Strategy<Value = Kind> {
    prop_oneof![prop::sample::select(&[Kind::And, Kind::Or, Kind::Xor][..]), output().prop_map(Kind::Write)]
}

/// With `latched`, every variable is read before the first is written.
fn simulation(elements: &[Element], latched: bool) -> impl Fn(&mut Bits, &mut Edges) {
    move |bits, edges| {
        let (before, mut outputs) = (*bits, Vec::new());
        for Element { kind, inputs } in elements {
            let [first, second] = inputs.map(|(source, negated)| match source {
                Source::Bit(bit) => negated ^ if latched { before[bit] } else { bits[bit] },
                Source::Element(index) => negated ^ outputs[index],
            });
            match *kind {
                Kind::Move(bit) if first => bits[bit] = second,
                Kind::Write(bit) => bits[bit] = first,
                _ => {}
            }
            outputs.push(match kind {
                Kind::And => first & second,
                Kind::Or => first | second,
                Kind::Xor => first ^ second,
                Kind::Trigger => edges.sense(first, true),
                Kind::Move(_) | Kind::Write(_) => first,
            });
        }
    }
}

fn triggers(elements: &[Element]) -> impl Iterator<Item = usize> {
    (0..elements.len()).filter(|&id| elements[id].kind == Kind::Trigger)
}

fn plcopen(elements: &[Element]) -> Vec<(&'static str, String)> {
    let wire = |source: &str, pin: &str| {
        format!(
            r#"<connectionPointIn><connection refLocalId="{source}" formalParameter="{pin}"/></connectionPointIn>"#
        )
    };
    let input = |source| match source {
        Source::Bit(bit) => wire(BITS[bit], ""),
        Source::Element(id) => wire(&id.to_string(), elements[id].pins().2),
    };
    let write = |id: &str, bit: usize, turn, (wire, negated): (String, bool)| {
        let head = format!(r#"localId="{id}" executionOrderId="{turn}" negated="{negated}""#);
        format!("<outVariable {head}>{wire}<expression>{}</expression></outVariable>", BITS[bit])
    };
    let drawn = each(elements.iter().enumerate().rev(), |(id, element)| {
        let ((ty, pins, output), turn) = (element.pins(), 2 * id + 1);
        let [(first, negated), _] = element.inputs;
        let (instance, outputs, store) = match element.kind {
            Kind::Write(bit) => return write(&id.to_string(), bit, turn, (input(first), negated)),
            Kind::Move(bit) => {
                let store =
                    write(&format!("store{id}"), bit, turn + 1, (wire(&id.to_string(), "Out"), false));
                (String::new(), vec![output, "Out"], store)
            }
            Kind::Trigger => (format!(r#"instanceName="trigger{id}""#), vec![output], String::new()),
            _ => (String::new(), vec![output], String::new()),
        };
        let inputs = each(pins.iter().zip(element.inputs), |(pin, (source, negated))| {
            format!(r#"<variable formalParameter="{pin}" negated="{negated}">{}</variable>"#, input(source))
        });
        let outputs = each(outputs, |pin| format!(r#"<variable formalParameter="{pin}"/>"#));
        format!(
            r#"<block localId="{id}" executionOrderId="{turn}" typeName="{ty}" {instance}>
            <inputVariables>{inputs}</inputVariables><outputVariables>{outputs}</outputVariables></block>{store}"#
        )
    });
    let reads = each(BITS, |bit| {
        format!(r#"<inVariable localId="{bit}"><expression>{bit}</expression></inVariable>"#)
    });
    let instances = each(triggers(elements), |id| {
        format!(r#"<variable name="trigger{id}"><type><derived name="R_TRIG"/></type></variable>"#)
    });
    super::plcopen(&instances, &format!("<FBD>{reads}{drawn}</FBD>"))
}

fn twincat_cfc(elements: &[Element]) -> Vec<(&'static str, String)> {
    let list = |name: &str, items: String| format!(r#"<o n="{name}"><l2 n="InnerList">{items}</l2></o>"#);
    let pin = |name: &str, id: &str, negated: bool| {
        format!(r#"<o {name}><v n="Id">{id}</v><v n="Negated">{negated}</v></o>"#)
    };
    let variable = |ty: &str, pin: String, name: &str| {
        format!(r#"<o t="{ty}">{pin}<o n="Text"><v n="Text">"{name}"</v></o></o>"#)
    };
    let write = |bit: usize, id: &str, negated| {
        variable("CFCOutputElement", pin(r#"n="Input""#, id, negated), BITS[bit])
    };
    let connect =
        |from: &str, to: &str| format!(r#"<o><v n="SourcePinId">{from}</v><v n="DestPinId">{to}</v></o>"#);
    let drawn = each(elements.iter().enumerate(), |(id, element)| {
        let (ty, pins, output) = element.pins();
        let inputs = || pins.iter().map(|pin| format!("{id}.{pin}")).zip(element.inputs);
        let mut wires = each(inputs(), |(own, (source, _))| match source {
            Source::Bit(bit) => connect(BITS[bit], &own),
            Source::Element(other) => connect(&format!("{other}:{}", elements[other].pins().2), &own),
        });
        let (mut outputs, mut instance) = (vec![output], String::new());
        match element.kind {
            Kind::Write(bit) => return write(bit, &format!("{id}."), element.inputs[0].1) + &wires,
            Kind::Move(bit) => {
                outputs.push("Out");
                let store = format!("store{id}");
                wires += &(write(bit, &store, false) + &connect(&format!("{id}:Out"), &store));
            }
            Kind::Trigger => instance = format!("trigger{id}"),
            _ => {}
        }
        let texts = [pins, &outputs, &[ty, &instance]].concat();
        let fields = [
            list("Inputs", each(inputs(), |(own, (_, negated))| pin("", &own, negated))),
            list("Outputs", each(&outputs, |name| pin("", &format!("{id}:{name}"), false))),
            list("Texts", each(texts, |text| format!(r#"<o><v n="Text">"{text}"</v></o>"#))),
        ];
        format!(r#"<o><v n="KindOfCall">Operator</v>{}</o>{wires}"#, fields.concat())
    });
    let reads = each(BITS, |bit| variable("CFCInputElement", pin(r#"n="Output""#, bit, false), bit));
    let instances = each(triggers(elements), |id| format!("trigger{id} : R_TRIG;"));
    super::twincat(&instances, "CFC", "CFCImplementationObject", &list("Items", reads + &drawn))
}

fn logix(elements: &[Element]) -> Vec<(&'static str, String)> {
    let wire =
        |from: &str, to: &str, pin: &str| format!(r#"<Wire FromID="{from}" ToID="{to}" ToParam="{pin}"/>"#);
    let drawn = each(elements.iter().enumerate(), |(id, element)| {
        let (ty, pins, _) = element.pins();
        let wires = each(pins.iter().zip(element.inputs), |(pin, (source, negated))| {
            let source = match source {
                Source::Bit(bit) => BITS[bit].to_owned(),
                Source::Element(other) => other.to_string(),
            };
            if !negated {
                return wire(&source, &id.to_string(), pin);
            }
            let not = format!("not{id}{pin}");
            format!(
                r#"<Function ID="{not}" Type="BNOT__F"/>{}{}"#,
                wire(&source, &not, "In"),
                wire(&not, &id.to_string(), pin)
            )
        });
        match element.kind {
            Kind::Write(bit) => format!(r#"{wires}<ORef ID="{id}" Operand="{}"/>"#, BITS[bit]),
            _ => format!(r#"{wires}<Function ID="{id}" Type="B{ty}__F"/>"#),
        }
    });
    let reads = each(BITS, |bit| format!(r#"<IRef ID="{bit}" Operand="{bit}"/>"#));
    super::l5x(
        BITS.map(str::to_owned).into_iter(),
        &format!("<FBDContent><Sheet>{reads}{drawn}</Sheet></FBDContent>"),
    )
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn numbered_diagrams_keep_their_meaning(
        elements in diagram(prop_oneof![4 => gate_or_write(), 1 => Just(Kind::Trigger), 1 => output().prop_map(Kind::Move)]),
        scans in scans(),
    ) {
        assert_equivalent(&[plcopen(&elements), twincat_cfc(&elements)], &scans, simulation(&elements, false));
    }

    #[test]
    fn logix_sheets_keep_their_meaning(elements in diagram(gate_or_write()), scans in scans()) {
        assert_equivalent(&[logix(&elements)], &scans, simulation(&elements, true));
    }
}
