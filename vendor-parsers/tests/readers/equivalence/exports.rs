//! Ladder as each vendor's tool stores it.

use std::collections::{BTreeMap, BTreeSet};

use super::ladder::{Cell, Item, Series};
use super::{BITS, each};

type Files = Vec<(&'static str, String)>;

/// The bits, and `count` more for the instructions that keep their memory in a variable.
fn names(count: usize) -> impl Iterator<Item = String> {
    BITS.map(str::to_owned).into_iter().chain((1..=count).map(|number| format!("memory{number}")))
}

pub fn logix(rungs: &[Series]) -> Files {
    fn text(series: &Series, shots: &mut usize) -> String {
        each(series, |item| match *item {
            Item::Cell(Cell::OneShot, _) => {
                *shots += 1;
                format!("ONS(memory{shots})")
            }
            Item::Cell(cell, bit) => {
                format!("{}({})", ["XIC", "XIO", "", "", "OTE", "OTL", "OTU"][cell as usize], BITS[bit])
            }
            Item::Branch(ref legs) => {
                format!("[{}]", legs.iter().map(|leg| text(leg, shots)).collect::<Vec<_>>().join(" ,"))
            }
        })
    }
    let mut shots = 0;
    let rungs = each(rungs, |rung| format!("<Rung><Text>{};</Text></Rung>", text(rung, &mut shots)));
    super::l5x(names(shots), &format!("<RLLContent>{rungs}</RLLContent>"))
}

/// A cell with the ids of those that feed it. The rail is 0.
struct Wired {
    id: usize,
    cell: Cell,
    bit: &'static str,
    from: Vec<usize>,
}

/// The cells of each rung, and how many there are in all.
fn wired(rungs: &[Series]) -> (Vec<Vec<Wired>>, usize) {
    fn wire(series: &Series, from: Vec<usize>, cells: &mut Vec<Wired>, id: &mut usize) -> Vec<usize> {
        series.iter().fold(from, |from, item| match *item {
            Item::Cell(cell, bit) => {
                *id += 1;
                cells.push(Wired { id: *id, cell, bit: BITS[bit], from });
                vec![*id]
            }
            Item::Branch(ref legs) => {
                legs.iter().flat_map(|leg| wire(leg, from.clone(), cells, id)).collect()
            }
        })
    }
    let mut count = 0;
    let rung = |rung| {
        let mut cells = Vec::new();
        wire(rung, vec![0], &mut cells, &mut count);
        cells
    };
    (rungs.iter().map(rung).collect(), count)
}

pub fn plcopen(rungs: &[Series]) -> Files {
    const KINDS: [(&str, &str); 7] = [
        ("contact", ""),
        ("contact", r#"negated="true""#),
        ("contact", r#"edge="rising""#),
        ("contact", r#"edge="falling""#),
        ("coil", ""),
        ("coil", r#"storage="set""#),
        ("coil", r#"storage="reset""#),
    ];
    // Listed from the last, since it is the positions that give the order.
    let cells = each(wired(rungs).0.iter().flatten().rev(), |Wired { id, cell, bit, from }| {
        let ((tag, modifier), y) = (KINDS[*cell as usize], id * 40);
        let wires = each(from, |source| format!(r#"<connection refLocalId="{source}"/>"#));
        format!(
            r#"<{tag} localId="{id}" {modifier}><position x="0" y="{y}"/>
            <connectionPointIn>{wires}</connectionPointIn><variable>{bit}</variable></{tag}>"#
        )
    });
    super::plcopen("", &format!(r#"<LD><leftPowerRail localId="0"/>{cells}</LD>"#))
}

pub fn simaticml(rungs: &[Series]) -> Files {
    let (rungs, count) = wired(rungs);
    let members = each(names(count), |name| format!(r#"<Member Name="{name}" Datatype="Bool"/>"#));
    let networks = each(&rungs, |cells| {
        let (parts, wires): (String, String) = cells.iter().map(simaticml_part).unzip();
        format!(
            "<SW.Blocks.CompileUnit><AttributeList><NetworkSource><FlgNet><Parts>{parts}</Parts><Wires>{wires}</Wires>
            </FlgNet></NetworkSource></AttributeList></SW.Blocks.CompileUnit>"
        )
    });
    let block = format!(
        r#"<Document><SW.Blocks.FB><AttributeList><Name>Main</Name><ProgrammingLanguage>LAD</ProgrammingLanguage>
        <Interface><Sections><Section Name="Static">{members}</Section></Sections></Interface></AttributeList>
        <ObjectList>{networks}</ObjectList></SW.Blocks.FB></Document>"#
    );
    vec![("simatic.xml", block)]
}

/// The parts and the wires of a cell, with an `O` part before it that joins what feeds it.
fn simaticml_part(Wired { id, cell, bit, from }: &Wired) -> (String, String) {
    let name = ["Contact", "Contact", "PContact", "NContact", "Coil", "SCoil", "RCoil"][*cell as usize];
    let negated = if *cell == Cell::Closed { r#"<Negated Name="operand"/>"# } else { "" };
    let mut parts = format!(r#"<Part Name="O" UId="o{id}"/><Part Name="{name}" UId="{id}">{negated}</Part>"#);
    let pin = |part: &str, name: &str| format!(r#"<NameCon UId="{part}" Name="{name}"/>"#);
    let (own, junction) = (id.to_string(), format!("o{id}"));
    let mut wires = each(from.iter().zip(1..), |(&source, number)| {
        let source = if source == 0 { "<Powerrail/>".to_owned() } else { pin(&source.to_string(), "out") };
        format!("<Wire>{source}{}</Wire>", pin(&junction, &format!("in{number}")))
    });
    let is_edge = matches!(cell, Cell::Rising | Cell::Falling);
    wires +=
        &format!("<Wire>{}{}</Wire>", pin(&junction, "out"), pin(&own, if is_edge { "pre" } else { "in" }));
    let memory = is_edge.then(|| ("bit", format!("memory{id}")));
    for (role, variable) in [("operand", (*bit).to_owned())].into_iter().chain(memory) {
        parts += &format!(
            r#"<Access Scope="LocalVariable" UId="{role}{id}"><Symbol><Component Name="{variable}"/></Symbol></Access>"#
        );
        wires += &format!(r#"<Wire><IdentCon UId="{role}{id}"/>{}</Wire>"#, pin(&own, role));
    }
    (parts, wires)
}

pub fn s7dcl(rungs: &[Series]) -> Files {
    let (rungs, count) = wired(rungs);
    let cell = |Wired { id, cell, bit, from }: &Wired| {
        let feeds = each(from, |source| match source {
            0 => format!("RUNG wire#powerrail END_RUNG wire#in{id}\n"),
            _ => format!("RUNG wire#out{source} END_RUNG wire#in{id}\n"),
        });
        let name =
            ["Contact", "I_Contact", "P_Contact", "N_Contact", "Coil", "S_Coil", "R_Coil"][*cell as usize];
        let operands = match cell {
            Cell::Rising | Cell::Falling => format!("operand := #{bit}, bit := #memory{id}"),
            _ => format!("#{bit}"),
        };
        format!("{feeds}RUNG wire#in{id}\n{name}( {operands} )\nEND_RUNG wire#out{id}\n")
    };
    let networks = each(&rungs, |cells| {
        format!("{{ S7_Language := \"LAD\" }}\nNETWORK\n{}END_NETWORK\n", each(cells, cell))
    });
    let variables = each(names(count), |name| format!("{name} : Bool;\n"));
    vec![(
        "Main.s7dcl",
        format!("FUNCTION_BLOCK \"Main\"\nVAR\n{variables}END_VAR\n{networks}END_FUNCTION_BLOCK\n"),
    )]
}

/// Contacts in series are an `AND` box and parallel ones an `OR` box. A demultiplexer feeds the legs with coils.
pub fn twincat(rungs: &[Series]) -> Files {
    fn operand(name: &str, cell: Cell, bit: usize) -> String {
        let (flags, bit) = ([0, 1, 16, 32, 0, 2, 3][cell as usize], BITS[bit]);
        format!(r#"<o {name}><v n="Operand">"{bit}"</v><o n="Flags"><v n="Flags">{flags}</v></o></o>"#)
    }
    fn gate(name: &str, inputs: &str) -> String {
        format!(r#"<v n="BoxType">"{name}"</v><l2 n="InputItems">{inputs}</l2>"#)
    }
    fn contacts(series: &[Item]) -> String {
        each(series, |item| match *item {
            Item::Cell(cell, bit) => format!("<o>{}</o>", operand(r#"n="Operand""#, cell, bit)),
            Item::Branch(ref legs) => {
                format!(
                    "<o>{}</o>",
                    gate("OR", &each(legs, |leg| format!("<o>{}</o>", gate("AND", &contacts(leg)))))
                )
            }
        })
    }
    let leg = |leg: &Series| {
        let [own @ .., Item::Cell(cell, bit)] = leg.as_slice() else { unreachable!("a leg ends in a coil") };
        let value = gate("AND", &format!(r#"<o><v n="VarId">1</v><n n="Input"/></o>{}"#, contacts(own)));
        let coil = operand("", *cell, *bit);
        format!(r#"<o><o n="OutputItems"><l2 n="OutputItems">{coil}</l2></o><o n="RValue">{value}</o></o>"#)
    };
    let networks = each(rungs, |rung| {
        let [shared @ .., Item::Branch(legs)] = rung.as_slice() else {
            unreachable!("a rung ends in its legs")
        };
        let shared =
            format!(r#"<o><v n="VarId">1</v><o n="Input">{}</o></o>"#, gate("AND", &contacts(shared)));
        format!(r#"<o><l2 n="NetworkItems">{shared}{}</l2></o>"#, each(legs, leg))
    });
    let fields = format!(r#"<v n="DefaultViewMode">"Ld"</v><l2 n="NetworkList">{networks}</l2>"#);
    super::twincat("", "NWL", "NWLImplementationObject", &fields)
}

/// Rows and columns. A cell with nothing in it is a wire, and a link goes down from the left edge of its cell.
#[derive(Default)]
struct Grid {
    cells: BTreeMap<(usize, usize), Option<(Cell, &'static str)>>,
    links: BTreeSet<(usize, usize)>,
}

impl Grid {
    fn of(rung: &Series) -> Self {
        let mut grid = Self::default();
        grid.lay(rung, (0, 0));
        grid
    }

    /// Returns the row below and the column after the items. A wire on each side keeps branches apart.
    fn lay(&mut self, series: &Series, (row, mut column): (usize, usize)) -> (usize, usize) {
        let mut bottom = row + 1;
        for item in series {
            match *item {
                Item::Cell(cell, bit) => drop(self.cells.insert((row, column), Some((cell, BITS[bit])))),
                Item::Branch(ref legs) => {
                    self.cells.insert((row, column), None);
                    let (below, end) = self.lay_branch(legs, (row, column + 1));
                    (bottom, column) = (bottom.max(below), end);
                }
            }
            column += 1;
        }
        (bottom, column)
    }

    fn lay_branch(&mut self, legs: &[Series], (top, left): (usize, usize)) -> (usize, usize) {
        let (mut below, mut ends) = (top, Vec::new());
        for leg in legs {
            let (next, end) = self.lay(leg, (below, left));
            ends.push((std::mem::replace(&mut below, next), end));
        }
        let right = ends.iter().map(|&(_, end)| end).max().unwrap_or(left);
        let rows = top..ends.last().map_or(top, |&(row, _)| row);
        self.links.extend(rows.clone().map(|row| (row, left)));
        if !matches!(legs[0].last(), Some(Item::Cell(Cell::Coil | Cell::Set | Cell::Reset, _))) {
            self.links.extend(rows.map(|row| (row, right)));
            self.cells.extend(
                ends.into_iter().flat_map(|(row, end)| (end..right).map(move |column| ((row, column), None))),
            );
            self.cells.insert((top, right), None);
        }
        (below, right)
    }
}

pub fn sysmac(rungs: &[Series]) -> Files {
    const KINDS: [&str; 7] = [
        r#""LD""#,
        r#""LD","Not":true"#,
        r#""LD","Up":true"#,
        r#""LD","Dwn":true"#,
        r#""ST""#,
        r#""ST","S":true"#,
        r#""ST","RS":true"#,
    ];
    let rungs = each(rungs.iter().map(Grid::of), |Grid { cells, links }| {
        let cells = cells.iter().map(|((y, x), cell)| match cell {
            Some((cell, bit)) => {
                format!(r#"{{"__type":{},"Var":"{bit}","X":{x},"Y":{y}}}"#, KINDS[*cell as usize])
            }
            None => format!(r#"{{"__type":"HL","X":{x},"Y":{y}}}"#),
        });
        let links = links.iter().map(|(y, x)| format!(r#"{{"X":{x},"Y":{y}}}"#));
        format!(
            "{{\"CLs\":[{}],\"VLs\":[{}]}}\n",
            cells.collect::<Vec<_>>().join(","),
            links.collect::<Vec<_>>().join(",")
        )
    });
    let index = r#"<data><Entity type="Device" name="Cpu"><Entity type="Program" name="Main">
        <Entity type="Variables" id="table"/><Entity type="PouBody" subtype="Ladder" id="rungs"/></Entity></Entity></data>"#;
    let table = each(BITS, |name| format!("++D=BOOL\tN={name}\tG=VAR\n"));
    vec![
        ("project.oem", index.to_owned()),
        ("table.xml", format!("[SLWD version=1.0]\n{table}")),
        ("rungs.xml", rungs),
    ]
}

pub fn control_expert(rungs: &[Series]) -> Files {
    const KINDS: [&str; 7] =
        ["openContact", "closedContact", "PContact", "NContact", "coil", "setCoil", "resetCoil"];
    let lines = each(rungs.iter().map(Grid::of), |Grid { cells, links }| {
        let (rows, columns) =
            cells.keys().fold((0, 0), |(rows, columns), &(row, column)| (row.max(rows), column.max(columns)));
        let cell = |row, column| {
            let content = cells.get(&(row, column)).map(|cell| match *cell {
                Some((cell @ (Cell::Coil | Cell::Set | Cell::Reset), bit)) => {
                    format!(r#"<coil typeCoil="{}" coilVariableName="{bit}"/>"#, KINDS[cell as usize])
                }
                Some((cell, bit)) => format!(
                    r#"<contact typeContact="{}" contactVariableName="{bit}"/>"#,
                    KINDS[cell as usize]
                ),
                None => r#"<HLink nbCells="1"/>"#.to_owned(),
            });
            match (content, links.contains(&(row, column + 1))) {
                (Some(content), true) => format!("<shortCircuit><VLink/>{content}</shortCircuit>"),
                (None, true) => "<VLink/>".to_owned(),
                (content, false) => content.unwrap_or(r#"<emptyCell nbCells="1"/>"#.to_owned()),
            }
        };
        each(0..=rows, |row| {
            format!("<typeLine>{}</typeLine>", each(0..=columns, |column| cell(row, column)))
        })
    });
    let variables = each(BITS, |name| format!(r#"<variables name="{name}" typeName="EBOOL"/>"#));
    let export = format!(
        r#"<LDExchangeFile><program><identProgram name="Logic" task="Main"/>
        <LDSource><networkLD>{lines}</networkLD></LDSource></program><dataBlock>{variables}</dataBlock></LDExchangeFile>"#
    );
    vec![("drawn.xld", export)]
}
