//! Reads files from memory, and runs what was read.

use std::time::Duration;

use cordon_findings::{Coverage, Finding, Selection, Sources};
use cordon_plc::ir::{Program, Value};
use cordon_plc::{Interpreter, Options, Project, print};

macro_rules! fixtures {
    ($($constant:ident = $name:literal;)*) => {
        $(pub const $constant: (&str, &str) = ($name, include_str!(concat!("../fixtures/", $name)));)*
        pub const FIXTURES: &[(&str, &str)] = &[$($constant),*];
    };
}

fixtures! {
    BELT = "belt.awl";
    CHART_CONTROL_EXPERT = "chart.xsf";
    CHART_GRAPH = "chart.graph.xml";
    CHART_LOGIX = "chart.L5X";
    CHART_PLCOPEN = "chart.plcopen.xml";
    CHART_TWINCAT = "chart.TcPOU";
    COUNT = "COUNT.EXP";
    FAN = "fan.ld";
    HEATER = "heater.xld";
    HOIST = "hoist.cxt";
    MIXER_L5K = "mixer.L5K";
    MIXER_L5X = "mixer.L5X";
    PLANT = "plant.xef";
    PUMP_S7DCL = "pump.s7dcl";
    PUMP_SIMATICML = "pump.simatic.xml";
    RACK = "rack.aml";
    STATION = "station.export";
    VALVE = "valve.scl";
}

macro_rules! folder {
    ($($name:literal),+) => {
        &[$(($name, include_str!(concat!("../fixtures/", $name)))),+]
    };
}

/// Projects of several files, and texts that may end early and still be whole.
pub const FOLDERS: &[&[(&str, &str)]] = &[
    folder!("tank.st"),
    folder!(
        "sysmac/project.oem",
        "sysmac/globals.xml",
        "sysmac/table.xml",
        "sysmac/task.xml",
        "sysmac/code.xml",
        "sysmac/rungs.xml"
    ),
    folder!(
        "studio/Logical/Main/Cyclic.st",
        "studio/Logical/Main/Local.var",
        "studio/Physical/IoMap.iom",
        "studio/Physical/Cpu.sw",
        "studio/Physical/Hardware.hw"
    ),
    folder!("twincat/Line.plcproj", "twincat/Fast.TcTTO", "twincat/Main.TcPOU"),
];

pub struct Read {
    pub sources: Sources,
    pub projects: Vec<Project>,
    pub coverage: Coverage,
}

pub fn read(files: &[(&str, &str)]) -> Read {
    let sources: Sources = files.iter().copied().collect();
    let reading = cordon_vendor_parsers::read(&sources);
    let mut coverage = Coverage::new("all");
    reading.outcome.coverage.into_values().for_each(|file| coverage.absorb(file));
    Read { sources, projects: reading.projects, coverage }
}

impl Read {
    pub fn gaps(&self) -> Vec<&str> {
        self.coverage.gaps.iter().map(|gap| gap.message.as_str()).collect()
    }

    pub fn findings(&self, rules: &str) -> Vec<Finding> {
        let options = Options { selection: Selection::only(rules), ..Options::default() };
        cordon_plc::check(&self.projects, &self.sources, &options).findings
    }

    /// The bodies that were read, and all of them.
    pub fn bodies(&self) -> (u32, u32) {
        self.coverage.bodies.map_or((0, 0), |bodies| (bodies.read, bodies.total))
    }
}

/// The one project of files that are read with no gap.
pub fn project(files: &[(&str, &str)]) -> Project {
    let mut read = read(files);
    assert_eq!(read.gaps(), [""; 0], "in {files:#?}");
    assert_eq!(read.projects.len(), 1);
    read.projects.remove(0)
}

/// The statements of every body on one line, without comments.
pub fn code(project: &Project) -> String {
    let bodies = project.pous.iter().flat_map(|pou| pou.bodies());
    let text: String = bodies.map(|body| print::statements(&body.statements)).collect();
    text.lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with("//"))
        .collect::<Vec<_>>()
        .join(" ")
}

/// Runs the POU `Main` with 100 ms between scans. A scan is written as one digit for each of `inputs`, with spaces
/// between the scans, and so is the result for `outputs`.
pub fn run(project: &Project, inputs: &[&str], scans: &str, outputs: &[&str]) -> String {
    let program = Program::new(project);
    let mut interpreter = Interpreter::of(&program, "Main").unwrap();
    let scan = |digits: &str| {
        for (name, digit) in inputs.iter().zip(digits.chars()) {
            interpreter.set(name, Value::Bool(digit == '1')).unwrap();
        }
        interpreter.scan(Duration::from_millis(100)).unwrap();
        let digits = outputs.iter().map(|name| match interpreter.get(name).unwrap() {
            Some(Value::Bool(on)) => u8::from(on).to_string(),
            value => value.map_or("?".to_owned(), |value| value.to_string()),
        });
        digits.collect::<String>()
    };
    scans.split(' ').map(scan).collect::<Vec<_>>().join(" ")
}
