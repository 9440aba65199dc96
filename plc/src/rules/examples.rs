//! Builds the rules' examples, which are whole files.

/// A file of ST.
macro_rules! st {
    ($($line:expr),+ $(,)?) => {
        cordon_findings::Example::new("example.st", concat!($($line, "\n"),+))
    };
}

/// A function block, from its declarations and code.
macro_rules! block {
    ($($line:expr),+ $(,)?) => {
        st!("FUNCTION_BLOCK Example", $($line),+, "END_FUNCTION_BLOCK")
    };
}

/// A whole controller with one program.
macro_rules! controller {
    ($($line:expr),+ $(,)?) => {
        st!(
            "PROGRAM Main",
            $($line),+,
            "END_PROGRAM",
            "CONFIGURATION Plant RESOURCE Cpu ON PLC",
            "TASK Cyclic(INTERVAL := T#10ms, PRIORITY := 1);",
            "PROGRAM Line WITH Cyclic : Main;",
            "END_RESOURCE END_CONFIGURATION"
        )
    };
}

/// A Logix controller, from the XML within its `Controller` element.
macro_rules! logix {
    ($($part:expr),+ $(,)?) => {
        cordon_findings::Example::new("example.L5X", concat!(
            "<RSLogix5000Content SchemaRevision=\"1.0\" TargetName=\"Plant\" TargetType=\"Controller\">\n",
            "<Controller Use=\"Target\" Name=\"Plant\" ProcessorType=\"1756-L83E\" MajorRev=\"33\" MinorRev=\"11\">\n",
            $($part, "\n",)+
            "</Controller>\n</RSLogix5000Content>\n"
        ))
    };
}

/// Logix tags that an HMI may write, as `Name: TYPE` or `Name: TYPE[length]`.
macro_rules! tags {
    ($($name:ident: $ty:ident $([$length:literal])?),* $(,)?) => {
        concat!("<Tags>\n", $(
            "<Tag Name=\"", stringify!($name), "\" TagType=\"Base\" DataType=\"", stringify!($ty), "\"",
            $(" Dimensions=\"", $length, "\"",)? " ExternalAccess=\"Read/Write\"/>\n",
        )* "</Tags>")
    };
}

/// A Logix program of ladder routines, which starts at `Main`.
macro_rules! program {
    ($name:ident $($attributes:literal)?; $($routine:ident: [$($rung:literal),* $(,)?]),+ $(,)?) => {
        concat!(
            "<Program Name=\"", stringify!($name), "\" MainRoutineName=\"Main\"", $(" ", $attributes,)? "><Routines>\n",
            $("<Routine Name=\"", stringify!($routine), "\" Type=\"RLL\"><RLLContent>\n",
                $("<Rung Type=\"N\"><Text><![CDATA[", $rung, "]]></Text></Rung>\n",)*
            "</RLLContent></Routine>\n",)+
            "</Routines></Program>"
        )
    };
}

/// A Logix task that runs the program of the same name.
macro_rules! task {
    ($name:ident) => {
        concat!(
            "<Task Name=\"",
            stringify!($name),
            "\" Type=\"PERIODIC\" Rate=\"10\" Priority=\"10\" Watchdog=\"500\">",
            "<ScheduledPrograms><ScheduledProgram Name=\"",
            stringify!($name),
            "\"/></ScheduledPrograms></Task>"
        )
    };
}

/// A Logix controller with one program: its tags, then its rungs or its routines.
macro_rules! ladder {
    ({$($tags:tt)*}, $($rung:literal),+ $(,)?) => {
        ladder!({$($tags)*}, Main: [$($rung),+])
    };
    ({$($tags:tt)*}, $($routines:tt)+) => {
        logix!(tags!($($tags)*), "<Programs>", program!(Line; $($routines)+), "</Programs><Tasks>", task!(Line), "</Tasks>")
    };
}
