//! Sequential function charts.

use cordon_plc::model::{Association, Body, Expr, Member, MemberKind, Qualifier, Step, StepAction};
use rustc_hash::FxHashMap;

use super::{Context, st_text};
use crate::file::File;
use crate::lower::ChartGraph;
use crate::xml::Element;

pub fn body(content: Element, context: &mut Context, file: &mut File) -> Body {
    file.charted(content.span(), |file, _| {
        let (mut graph, mut nodes) = (ChartGraph::default(), FxHashMap::default());
        // The legs of a selection have priority from the left.
        let mut elements: Vec<Element> = content.children().collect();
        elements.sort_by_key(|element| element.number::<i64>("X").filter(|_| element.is("Transition")));
        for element in elements {
            let (name, span) = (element.get("Operand"), element.attr_span("Operand"));
            let node = match element.tag() {
                "Step" | "Stop" => {
                    let actions =
                        element.all("Action").map(|action| association(action, context, file)).collect();
                    let (initial, terminal) = (element.flag("InitialStep"), element.is("Stop"));
                    graph.step(Step { initial, terminal, actions, ..Step::new(name, span) })
                }
                "Transition" => graph.text_transition(Some(name), span, &st_text(element), file),
                "Branch" => graph.link(),
                _ => continue,
            };
            let ends = std::iter::once(element).chain(element.all("Leg"));
            nodes.extend(ends.map(|end| (end.get("ID"), node)));
        }
        for link in content.all("DirectedLink") {
            match nodes.get(link.get("FromID")).zip(nodes.get(link.get("ToID"))) {
                Some((&from, &to)) => graph.connect(from, to),
                None => file.gap(link.head(), "a link joins an element that is not in the chart"),
            }
        }
        graph.finish(file)
    })
}

fn qualifier(name: &str) -> Option<Qualifier> {
    Qualifier::parse(match name {
        "NonStored" => "N",
        "Reset" => "R",
        "Stored" => "S",
        "TimeLimited" => "L",
        "TimeDelayed" => "D",
        "Pulse" => "P",
        "PulseRisingEdge" => "P1",
        "PulseFallingEdge" => "P0",
        "StoredTimeLimited" => "SL",
        "StoredTimeDelayed" => "SD",
        "TimeDelayedStored" => "DS",
        short => short,
    })
}

fn association(element: Element, context: &mut Context, file: &mut File) -> Association {
    use Qualifier::{D, DS, L, N, R, S, SD, SL};
    let (tag, span) = (file.operand(element, "Operand"), element.attr_span("Operand"));
    let qualifier = qualifier(element.get("Qualifier")).unwrap_or_else(|| {
        file.gap(span, format!("the action qualifier `{}` is not known", element.get("Qualifier")));
        N
    });
    let duration = matches!(qualifier, L | D | SD | DS | SL).then(|| tag.clone().member("PRE"));
    let code = element.child("Body").map(st_text);
    // Another step resets a stored action, which therefore needs a name.
    let name =
        format!("{}_body", element.get("Operand").replace(|letter: char| !letter.is_alphanumeric(), "_"));
    let action = match code {
        _ if element.flag("IsBoolean") => StepAction::Named(tag.member("Q")),
        _ if qualifier == R => StepAction::Named(Expr::name(name, span)),
        Some(code) if matches!(qualifier, S | SD | DS | SL) => {
            context.actions.push(Member::new(
                name.as_str(),
                span,
                MemberKind::Action,
                Some(file.st_body(&code)),
            ));
            StepAction::Named(Expr::name(name, span))
        }
        code => StepAction::Inline(code.map(|code| file.statements(&code)).unwrap_or_default()),
    };
    Association { qualifier, duration, action, span }
}
