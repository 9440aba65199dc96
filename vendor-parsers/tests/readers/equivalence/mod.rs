//! Random drawings, the ST that is printed for them, and a direct simulation give the same outputs scan after scan.

mod blocks;
mod exports;
mod ladder;

use cordon_plc::print;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::mutation::assert_survives;
use crate::support::{project, run};

/// The first `INPUTS` are set before each scan, and the drawings write the others.
const BITS: [&str; 7] = ["in0", "in1", "in2", "out0", "out1", "out2", "out3"];
const INPUTS: usize = 3;

type Bits = [bool; BITS.len()];
type Scans = Vec<[bool; INPUTS]>;

fn seeded() -> Config {
    Config { cases: 48, rng_seed: RngSeed::Fixed(61131), failure_persistence: None, ..Config::default() }
}

fn any_bit() -> impl Strategy<Value = usize> + Clone {
    0..BITS.len()
}

fn output() -> impl Strategy<Value = usize> + Clone {
    INPUTS..BITS.len()
}

fn scans() -> impl Strategy<Value = Scans> {
    prop::collection::vec(any::<[bool; INPUTS]>(), 24)
}

/// The edge detectors of a drawing, which are met in the same order in every scan.
#[derive(Default)]
struct Edges {
    last: Vec<bool>,
    next: usize,
}

impl Edges {
    fn sense(&mut self, signal: bool, rising: bool) -> bool {
        self.last.resize(self.last.len().max(self.next + 1), false);
        let last = std::mem::replace(&mut self.last[self.next], signal);
        self.next += 1;
        signal != last && signal == rising
    }
}

/// Checks each export of one drawing, and the ST printed for it, against `simulate`. Each is tried damaged too.
fn assert_equivalent(
    exports: &[Vec<(&str, String)>],
    scans: &Scans,
    simulate: impl Fn(&mut Bits, &mut Edges),
) {
    let digits = |bits: &[bool]| bits.iter().map(|&on| if on { '1' } else { '0' }).collect::<String>();
    let (mut bits, mut edges) = (Bits::default(), Edges::default());
    let scan = |inputs: &[bool; INPUTS]| {
        bits[..INPUTS].copy_from_slice(inputs);
        edges.next = 0;
        simulate(&mut bits, &mut edges);
        digits(&bits[INPUTS..])
    };
    let expected = scans.iter().map(scan).collect::<Vec<_>>().join(" ");
    let scans = scans.iter().map(|inputs| digits(inputs)).collect::<Vec<_>>().join(" ");
    for files in exports {
        let files: Vec<(&str, &str)> = files.iter().map(|(path, text)| (*path, text.as_str())).collect();
        assert_survives(&files, 2);
        let drawn = project(&files);
        let st = print::project(&drawn);
        for (form, project) in [("drawn", drawn), ("printed", project(&[("printed.st", &st)]))] {
            let outputs = run(&project, &BITS[..INPUTS], &scans, &BITS[INPUTS..]);
            assert_eq!(outputs, expected, "{} as {form}:\n{st}", files[0].0);
        }
    }
}

fn each<T>(items: impl IntoIterator<Item = T>, write: impl FnMut(T) -> String) -> String {
    items.into_iter().map(write).collect()
}

fn l5x(names: impl Iterator<Item = String>, routine: &str) -> Vec<(&'static str, String)> {
    let tags = each(names, |name| format!(r#"<Tag Name="{name}" DataType="BOOL"/>"#));
    let program = format!(
        r#"<Program Name="Main" MainRoutineName="Logic"><Tags>{tags}</Tags>
        <Routines><Routine Name="Logic">{routine}</Routine></Routines></Program>"#
    );
    let controller = format!("<Controller><Programs>{program}</Programs></Controller>");
    vec![("drawn.L5X", format!("<RSLogix5000Content>{controller}</RSLogix5000Content>"))]
}

/// `more` declares the variables beyond the bits.
fn plcopen(more: &str, body: &str) -> Vec<(&'static str, String)> {
    let bits = each(BITS, |name| format!(r#"<variable name="{name}"><type><BOOL/></type></variable>"#));
    let pou = format!(
        r#"<pou name="Main" pouType="program">
        <interface><localVars>{bits}{more}</localVars></interface><body>{body}</body></pou>"#
    );
    let namespace = "http://www.plcopen.org/xml/tc6_0201";
    vec![(
        "plcopen.xml",
        format!(r#"<project xmlns="{namespace}"><types><pous>{pou}</pous></types></project>"#),
    )]
}

/// `edition` is the element that holds a serialised drawing of the type `kind`.
fn twincat(more: &str, edition: &str, kind: &str, fields: &str) -> Vec<(&'static str, String)> {
    let pou = format!(
        r#"<POU Name="Main"><Declaration>PROGRAM Main VAR {} : BOOL; {more} END_VAR</Declaration>
        <Implementation><{edition}><XmlArchive><Data><o t="{kind}">{fields}</o></Data></XmlArchive></{edition}>
        </Implementation></POU>"#,
        BITS.join(", ")
    );
    vec![("Main.TcPOU", format!("<TcPlcObject>{pou}</TcPlcObject>"))]
}
