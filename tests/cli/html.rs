//! The HTML report.

use crate::site::{DIVISION, Site, examples, finish};

#[test]
fn it_is_one_file_in_the_order_that_an_assessor_reads() {
    let site = Site::with(&[]);
    let page = finish(site.command("audit --format html").arg(examples()), "").out;
    let order = [
        "Verdict: red",
        "<h2>Coverage",
        "<h2>Findings",
        "<svg",
        "class=\"marked\"",
        "Findings by CWE",
        "Findings by standard",
        "<h2>Record",
    ];
    assert!(order.map(|part| page.find(part).unwrap_or_else(|| panic!("no {part}"))).is_sorted());
    assert!(
        ["<script", "<link", "<img", "src=", "url(", "@import"].iter().all(|outside| !page.contains(outside))
    );
    assert_eq!(page.matches("href=\"").count(), page.matches("href=\"#").count());
    let program = cordon_models::sha256(crate::site::CORDON.as_ref()).unwrap();
    assert!(page.contains(&program));
}

#[test]
fn a_counterexample_is_a_table_and_a_state_machine_a_graph() {
    let lift = "PROGRAM Lift VAR a AT %IX0.0 : BOOL; Up AT %QX0.0 : BOOL; Down AT %QX0.1 : BOOL; END_VAR Up := a; Down := a; END_PROGRAM";
    let machine = "module m(input clk, rst, go, output busy); localparam IDLE = 0, RUN = 1, STUCK = 2; reg [1:0] state;
        always @(posedge clk) if (rst) state <= IDLE; else case (state) IDLE: if (go) state <= RUN; RUN: state <= IDLE;
        STUCK: state <= RUN; default: state <= IDLE; endcase assign busy = state == STUCK; endmodule";
    let site = Site::with(&[
        ("lift.st", lift),
        (".cordon.toml", "properties = [\"Up AND Down\"]"),
        ("m.v", machine),
    ]);
    let page = site.run("audit --format html").out;
    assert!(page.to_lowercase().contains("<th>step</th>") && page.contains(">STUCK</text>"), "{page}");
}

#[test]
fn the_devices_are_listed() {
    let export = std::fs::read_to_string(format!("{}/plc/Filler.L5X", examples())).unwrap();
    let modules =
        r#"<Modules><Module Name="Scale" CatalogNumber="1756-IF8" Major="2" Minor="1"/></Modules><Tags>"#;
    let page =
        Site::with(&[("a.L5X", &export.replacen("<Tags>", modules, 1))]).run("audit --format html").out;
    assert!(page.split_once("Device inventory").unwrap().1.contains("<td>1756-IF8</td>"));
}

#[cfg(unix)]
#[test]
fn text_from_the_tree_stays_text_in_every_format() {
    let attack = "</pre><script>alert(1)</script>\"><img src=x>\u{1b}[2J\u{9b}31m\u{202e}";
    let name = format!("{}.st", attack.replace('/', ""));
    let site = Site::with(&[
        (&name, &DIVISION.replace("seconds;", &format!("seconds; // {attack}"))),
        (&format!("{name}.vhd"), "x"),
    ]);
    let page = site.run("audit --format html").out;
    assert!(page.contains("&lt;script&gt;") && !page.contains("<script") && !page.contains("<img"));
    let commands =
        ["text", "json", "sarif", "markdown", "html"].map(|format| format!("audit --format {format}"));
    for arguments in commands.iter().map(String::as_str).chain([
        "findings list",
        "findings list --format json",
        "plc show .",
    ]) {
        let run = finish(site.command(arguments).env("CLICOLOR_FORCE", "1"), "");
        let printed = run.out + &run.err;
        assert!(["\u{1b}[2J", "\u{9b}", "\u{202e}"].iter().all(|raw| !printed.contains(raw)), "{arguments}");
    }
}
