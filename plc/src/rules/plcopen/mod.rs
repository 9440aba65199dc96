//! The opt-in set `plcopen/`: the PLCopen coding guidelines that no default rule covers, by their own ids.

mod c2;
mod c3;
mod c4;
mod c5;
mod c6;
mod cp1;
mod cp11;
mod cp14;
mod cp15;
mod cp16;
mod cp17;
mod cp18;
mod cp19;
mod cp2;
mod cp20;
mod cp21;
mod cp22;
mod cp23;
mod cp24;
mod cp25;
mod cp26;
mod cp27;
mod cp28;
mod cp6;
mod cp9;
mod e1;
mod e2;
mod e3;
mod each;
mod l1;
mod l10;
mod l11;
mod l13;
mod l14;
mod l15;
mod l16;
mod l17;
mod l2;
mod l3;
mod l4;
mod l5;
mod l6;
mod l8;
mod l9;
mod n1;
mod n10;
mod n2;
mod n3;
mod n4;
mod n5;
mod n6;
mod n7;
mod n8;
mod n9;
mod scheme;

rule_set! {
    n1, n2, n3, n4, n5, n6, n7, n8, n9, n10, c2, c3, c4, c5, c6, cp1, cp2, cp6, cp9, cp11, cp14, cp15, cp16,
    cp17, cp18, cp19, cp20, cp21, cp22, cp23, cp24, cp25, cp26, cp27, cp28, l1, l2, l3, l4, l5, l6, l8, l9,
    l10, l11, l13, l14, l15, l16, l17, e1, e2, e3,
}
