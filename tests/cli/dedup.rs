//! `cordon dedup`

use crate::site::{CLEAN, Site, each};

/// A Logix program whose routines are the same three rungs, each for its own motor.
fn ladder(motors: &[(&str, &str)]) -> String {
    let routine = |(name, motor): &(&str, &str)| {
        let rungs = [
            "[XIC(M_Start) ,XIC(M_Run) ]XIO(M_Stop)XIO(M_Trip)OTE(M_Run);",
            "XIC(M_Run)GRT(M_Amps,40)TON(M_Timer,?,?);",
            "XIC(M_Timer.DN)OTL(M_Trip)ADD(M_Trips,1,M_Trips)MOV(M_Amps,M_Log[M_Trips]);",
        ];
        let rung = |(number, text): (usize, &&str)| {
            let text = text.replace("M_", motor);
            format!("<Rung Number=\"{number}\" Type=\"N\"><Text><![CDATA[{text}]]></Text></Rung>\n")
        };
        let rungs: String = rungs.iter().enumerate().map(rung).collect();
        format!("<Routine Name=\"{name}\" Type=\"RLL\"><RLLContent>\n{rungs}</RLLContent></Routine>\n")
    };
    format!(
        "<RSLogix5000Content TargetType=\"Program\"><Controller Name=\"C\"><Programs><Program Name=\"Line\"><Routines>\n\
         {}</Routines></Program></Programs></Controller></RSLogix5000Content>\n",
        motors.iter().map(routine).collect::<String>()
    )
}

#[test]
fn copied_rungs_are_found_at_their_lines_in_the_export() {
    let site =
        Site::with(&[("Line.L5X", &ladder(&[("Feed", "Feed"), ("Drain", "Drain"), ("Spare", "FEED")]))]);
    let report = site.json("dedup --select dedup");
    let findings = &report["findings"];
    assert_eq!(
        each(findings, "message"),
        [
            "`Line/Spare` is an exact copy of `Line/Feed`",
            "`Line/Drain` is a copy of `Line/Feed`, with other names"
        ]
    );
    let (copy, original) = (&findings[1]["location"], &findings[1]["related"][0]);
    assert_eq!([&copy["line"], &copy["end_line"], &original["line"]], [8, 10, 3]);
    assert_eq!(findings[0]["citations"][0]["document"], "built-in/dedup.md");
    assert_eq!((&report["complete"], &report["files"][0]["status"]), (&true.into(), &"read".into()));
}

#[test]
fn an_audit_leaves_these_rules_out_and_does_not_call_their_findings_fixed() {
    let site = Site::with(&[("a.c", "static int old(void) { return 1; }\n"), ("a.v", CLEAN)]);
    assert_eq!(each(&site.json("dedup")["findings"], "rule"), ["dedup/unused-function"]);
    let audit = site.audit("--no-analyzers");
    assert!(each(&audit["findings"], "rule").is_empty() && each(&audit["fixed"], "rule").is_empty());
    assert_eq!(each(&site.json("dedup")["findings"], "state"), ["known"]);
    assert_eq!((site.run("dedup").code, site.run("dedup --fail-on low").code), (0, 2));
}

#[test]
fn no_removal_is_applied_unasked() {
    let kept = "def _last():\r\n    return 1\r\n    print('never')\r\n\r\n_last()\r\n";
    let site = Site::with(&[("a.py", &format!("def _old():\r\n    pass\r\n\r\n{kept}"))]);
    assert_eq!(site.json("dedup --fix --yes")["fixing"]["applied"], serde_json::json!([]));
    site.run("dedup --fix --yes --unsafe-fixes --ignore dedup/unreachable-code");
    assert_eq!(site.read("a.py"), kept.as_bytes());
    assert_eq!(each(&site.json("dedup")["findings"], "rule"), ["dedup/unreachable-code"]);
}

#[test]
fn code_that_cannot_be_searched_is_a_gap() {
    let site = Site::with(&[("a.py", "def broken(:\n"), ("b.zig", "const a = 1;\n"), ("c.v", CLEAN)]);
    assert_eq!(each(&site.json("dedup")["files"], "status"), ["partial", "unread", "read"]);
    assert_eq!(site.run("dedup").code, 3);
}
