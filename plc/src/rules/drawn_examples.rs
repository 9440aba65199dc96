//! Builds the rules' examples in function block diagrams and charts.

/// A PLCopen export of `pou!`s. With a task, it is a whole controller that runs `Main`.
macro_rules! export {
    (task; $($pou:expr),+ $(,)?) => {
        export!(@ concat!($($pou),+), concat!(
            "<configuration name=\"Plant\"><resource name=\"Cpu\">",
            "<task name=\"Cyclic\" interval=\"T#10ms\" priority=\"1\"><pouInstance name=\"Line\" typeName=\"Main\"/></task>",
            "</resource></configuration>"
        ))
    };
    (global $name:ident: $ty:literal; $($pou:expr),+ $(,)?) => {
        export!(@ concat!($($pou),+), concat!(
            "<configuration name=\"Plant\">", variables!(globalVars { $name: $ty }), "</configuration>"
        ))
    };
    (@ $pous:expr, $configuration:expr) => {
        cordon_findings::Example::new("example.xml", concat!(
            "<project xmlns=\"http://www.plcopen.org/xml/tc6_0201\"><types><pous>\n", $pous,
            "</pous></types><instances><configurations>", $configuration, "</configurations></instances></project>\n"
        ))
    };
    ($($pou:expr),+ $(,)?) => {
        export!(@ concat!($($pou),+), "")
    };
}

/// A list of variables, as `localVars { pump: "BOOL" at "%QX0.0" }`.
macro_rules! variables {
    ($section:ident { $($name:ident: $ty:literal $(at $address:literal)?),* }) => {
        concat!("<", stringify!($section), ">\n", $(
            "<variable name=\"", stringify!($name), "\"", $(" address=\"", $address, "\"",)?
            "><type><derived name=\"", $ty, "\"/></type></variable>\n",
        )* "</", stringify!($section), ">")
    };
}

/// A POU in FBD: its kind and name, its `variables!`, and its elements in their order of execution.
macro_rules! pou {
    ($kind:ident $name:ident; $($section:ident $variables:tt)*; $($element:expr),+ $(,)?) => {
        concat!(
            "<pou name=\"", stringify!($name), "\" pouType=\"", stringify!($kind), "\"><interface>",
            $(variables!($section $variables),)* "</interface><body><FBD>\n",
            $($element, "\n",)+ "</FBD></body></pou>\n"
        )
    };
}

/// An export of one function block in FBD.
macro_rules! diagram {
    ($($section:ident $variables:tt)*; $($element:expr),+ $(,)?) => {
        export!(pou!(functionBlock Example; $($section $variables)*; $($element),+))
    };
}

/// What an input is wired to: an operand, or the element with an id.
macro_rules! from {
    ([$id:literal]) => {
        concat!("<connectionPointIn><connection refLocalId=\"", $id, "\"/></connectionPointIn>")
    };
    ($operand:literal) => {
        concat!("<connectionPointIn><expression>", $operand, "</expression></connectionPointIn>")
    };
}

/// An output variable, as `1: "speed" => "held"`.
macro_rules! store {
    ($id:literal: $source:tt => $target:literal) => {
        concat!(
            "<outVariable localId=\"",
            $id,
            "\">",
            from!($source),
            "<expression>",
            $target,
            "</expression></outVariable>"
        )
    };
}

/// A box, as `1: TON "delay"(IN: "run") Q => "late"`.
macro_rules! boxed {
    ($id:literal: $ty:ident $($instance:literal)? ($($pin:ident: $source:tt),*) $output:ident $(=> $target:literal)?) => {
        concat!(
            "<block localId=\"", $id, "\" typeName=\"", stringify!($ty), "\"",
            $(" instanceName=\"", $instance, "\"",)? "><inputVariables>",
            $("<variable formalParameter=\"", stringify!($pin), "\">", from!($source), "</variable>",)*
            "</inputVariables><outputVariables><variable formalParameter=\"", stringify!($output), "\">",
            $("<connectionPointOut><expression>", $target, "</expression></connectionPointOut>",)?
            "</variable></outputVariables></block>"
        )
    };
}

/// A Logix chart: its steps, of which the first is the initial one, and its transitions with the ids that they join.
macro_rules! chart {
    ($first_id:literal $first:ident $(, $id:literal $step:ident)*; $($link:literal: [$($from:literal),+] => [$($to:literal),+]),*) => {
        logix!(
            "<Programs><Program Name=\"Line\" MainRoutineName=\"Main\"><Routines><Routine Name=\"Main\" Type=\"SFC\"><SFCContent>",
            concat!("<Step ID=\"", $first_id, "\" Operand=\"", stringify!($first), "\" InitialStep=\"true\"/>"),
            $(concat!("<Step ID=\"", $id, "\" Operand=\"", stringify!($step), "\"/>"),)*
            $(concat!(
                "<Transition ID=\"", $link, "\" Operand=\"T", $link, "\">",
                "<Condition><STContent><Line Number=\"0\">Go", $link, "</Line></STContent></Condition></Transition>",
                $("<DirectedLink FromID=\"", $from, "\" ToID=\"", $link, "\"/>",)+
                $("<DirectedLink FromID=\"", $link, "\" ToID=\"", $to, "\"/>",)+
            ),)*
            "</SFCContent></Routine></Routines></Program></Programs>"
        )
    };
}

/// A Logix controller with the tasks `Fast` and `Slow`: its tags, and the rung that each runs.
macro_rules! two_tasks {
    ({$($tags:tt)*}, $fast:literal, $slow:literal $(,)?) => {
        logix!(
            tags!($($tags)*),
            "<Programs>", program!(Fast; Main: [$fast]), program!(Slow; Main: [$slow]),
            "</Programs><Tasks>", task!(Fast), task!(Slow), "</Tasks>"
        )
    };
}
