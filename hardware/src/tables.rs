//! The listings that a report carries beside its findings: clock domains, and the crossings between them.

use std::collections::{BTreeMap, BTreeSet};

use cordon_findings::Table;

use crate::analysis::Design;

pub fn tables<'a>(design: &'a Design<'a>) -> Vec<Table> {
    let table = |kind: &str, title: &str, columns: &[&str], rows: BTreeSet<Vec<String>>| Table {
        kind: kind.to_owned(),
        title: title.to_owned(),
        columns: columns.iter().map(|&column| column.to_owned()).collect(),
        rows: rows.into_iter().collect(),
    };
    let mut tables = vec![
        table("clock-domains", "Clock domains", &["Top", "Clock", "Register bits"], domains(design)),
        table(
            "clock-crossings",
            "Clock crossings",
            &["Top", "From", "To", "Signal", "Protection", "Place"],
            crossings(design),
        ),
    ];
    tables.retain(|table| !table.rows.is_empty());
    tables
}

fn domains<'a>(design: &'a Design<'a>) -> BTreeSet<Vec<String>> {
    let (domains, mut sizes) = (design.domains(), BTreeMap::<_, u64>::new());
    for site in design.sites() {
        for (block, _, drive) in site.view.registers() {
            *sizes.entry((site.top(), domains.of(site.id, block.process))).or_default() +=
                u64::from(drive.bits.width);
        }
    }
    let row = |((top, domain), bits): ((_, Option<usize>), u64)| {
        let clock = domain.map_or_else(
            || "(no one root; not checked for crossings)".to_owned(),
            |domain| domains.name(design, domain),
        );
        vec![design.site(top).view.name().to_owned(), clock, bits.to_string()]
    };
    sizes.into_iter().map(row).collect()
}

fn crossings<'a>(design: &'a Design<'a>) -> BTreeSet<Vec<String>> {
    let (domains, mut listed) = (design.domains(), BTreeSet::new());
    let distinct = design.crossings().iter().filter(|crossing| {
        listed.insert((crossing.source.site, crossing.source.bits.signal, crossing.to, crossing.protection))
    });
    let rows = distinct.map(|crossing| {
        let (home, span) = (design.site(crossing.source.site), design.span_of(crossing.target));
        let source = &design.library.sources[span.source];
        vec![
            design.site(home.top()).view.name().to_owned(),
            domains.name(design, crossing.from),
            domains.name(design, crossing.to),
            home.path_to(home.view.whole(crossing.source.bits.signal)),
            crossing.protection.describe().to_owned(),
            format!("{}:{}", source.path(), source.line_of(span.start)),
        ]
    });
    rows.collect()
}
