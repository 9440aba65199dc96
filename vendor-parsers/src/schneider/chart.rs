//! Sequential function charts, in which an element leads to the one in the cell below it.

use cordon_plc::model::{Association, Body, Step, StepAction};
use cordon_plc::st::Text;
use rustc_hash::FxHashMap;

use super::drawing::position;
use crate::file::File;
use crate::lower::{ChartGraph, Point};
use crate::xml::Element;

/// A chart has no more columns than this.
const MAX_WIDTH: u32 = 256;

pub fn body(section: Element, file: &mut File) -> Body {
    file.charted(section.span(), |file, _| {
        let mut charts = section.all("chartSource");
        let mut elements: Vec<Element> = charts
            .next()
            .into_iter()
            .flat_map(|it| it.all("networkSFC"))
            .flat_map(Element::children)
            .collect();
        charts.for_each(|chart| file.gap(chart.head(), "the inside of a macro step is not read"));
        // Bars come first, and then the others from the left, which is the order of priority.
        elements.sort_by_key(|&element| (element.attr("width").is_none(), position(element).1));
        let mut chart = Chart::default();
        elements.into_iter().for_each(|element| chart.add(element, file));
        chart.graph.finish(file)
    })
}

#[derive(Default)]
struct Chart {
    graph: ChartGraph,
    /// The link at the top edge of each cell.
    edges: FxHashMap<Point, usize>,
}

/// The edges at which an element of a kind is entered and left. A branch bar lies above its row, and a joint below.
fn ends(kind: &str, (row, column): Point) -> [Point; 2] {
    let below = row.saturating_add(1);
    let rows = match kind {
        "altBranch" | "parBranch" => [row, row],
        "altJoint" | "parJoint" => [below, below],
        _ => [row, below],
    };
    rows.map(|row| (row, column))
}

impl Chart {
    fn edge(&mut self, point: Point) -> usize {
        *self.edges.entry(point).or_insert_with(|| self.graph.link())
    }

    fn add(&mut self, element: Element, file: &mut File) {
        let (name, span) = (element.get("stepName"), element.attr_span("stepName"));
        let [entry, exit] = ends(element.tag(), position(element));
        let node = match element.tag() {
            "altBranch" | "parBranch" | "altJoint" | "parJoint" => {
                let (bar, width) = (self.edge(entry), element.number("width").unwrap_or(1).min(MAX_WIDTH));
                return self
                    .edges
                    .extend((0..width).map(|offset| ((entry.0, entry.1.saturating_add(offset)), bar)));
            }
            "linkSFC" => {
                let end = |tag, side: usize| {
                    element.child(tag).map(|end| ends(end.get("objectType"), position(end))[side])
                };
                if let Some((from, to)) = end("directedLinkSource", 1).zip(end("directedLinkDestination", 0))
                {
                    let (from, to) = (self.edge(from), self.edge(to));
                    self.graph.connect(from, to);
                }
                return;
            }
            "step" | "macroStep" => {
                let actions = element.all("action").filter_map(|action| association(action, file)).collect();
                self.graph.step(Step {
                    initial: element.get("stepType") == "initialStep",
                    actions,
                    ..Step::new(name, span)
                })
            }
            "transition" => {
                let holder = element.child("transitionCondition").unwrap_or(element);
                let condition = file.expression(&holder.text());
                self.graph.transition(
                    None,
                    span,
                    (Vec::new(), if holder.flag("invertLogic") { condition.negated() } else { condition }),
                )
            }
            "jumpSFC" => self.graph.jump(name, span),
            "textBox" => return,
            other => return file.gap(span, format!("the element `{other}` is not read")),
        };
        let (entry, exit) = (self.edge(entry), self.edge(exit));
        self.graph.connect(entry, node);
        self.graph.connect(node, exit);
    }
}

fn association(element: Element, file: &mut File) -> Option<Association> {
    let action = StepAction::Named(file.expression(&element.child("actionName")?.text()));
    let duration = element.child("tValue").map_or_else(|| Text::empty(element.head()), Element::text);
    Some(file.association(&element.get("qualifier").replace("NONE", "N"), &duration, action, element.head()))
}
