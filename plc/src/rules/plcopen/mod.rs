//! The opt-in set `plcopen/`: the PLCopen coding guidelines that no default rule covers, by their own ids.

mod each;

rule_set! {
    n1, n3, n4, n5, n6, n8, n9, c2, c3, c4, c5, cp1, cp2, cp6, cp9, cp14, cp15, cp16, cp17, cp18, cp19,
    cp20, cp21, cp23, cp24, cp25, cp26, cp27, cp28, l1, l3, l5, l6, l8, l9, l10, l11, l13, l14, l15,
    l16, l17, e1, e2, e3,
}
