use cordon_findings::{Severity, SourceId, Sources, Span};

use super::*;
use crate::model::{Controller, Dialect, Project, Setting};
use crate::{Options, check};

/// A made-up advisory, in the shape that CISA publishes.
fn advisory(product: &str, versions: &str) -> Advisory {
    let json = serde_json::json!({
        "document": {
            "title": "Test", "publisher": {"name": "Tester"},
            "tracking": {"id": "TEST-1", "current_release_date": "2025-01-01T00:00:00Z"},
        },
        "product_tree": {"branches": [{"category": "product_name", "name": product, "branches": [
            {"category": "product_version_range", "name": versions, "product": {"name": product, "product_id": "1"}},
            {"category": "product_version", "name": "99.1", "product": {"name": product, "product_id": "2"}},
        ]}]},
        "vulnerabilities": [{
            "cve": "CVE-0000-0001", "product_status": {"known_affected": ["1"], "fixed": ["2"]},
            "scores": [{"cvss_v3": {"baseScore": 9.8}}],
        }],
    });
    Advisory::from_csaf(&json.to_string()).unwrap()
}

fn device(catalog: &str, firmware: &str) -> Device {
    let span = Span::new(SourceId(0), 0..0);
    let (catalog, firmware) = (Some(catalog.to_owned()), Some(Setting::new(firmware.to_owned(), span)));
    Device { catalog, firmware, controller: Some(Controller::default()), ..Device::new("Cpu", span) }
}

#[test]
fn products_and_versions_match_as_advisories_write_them() {
    use Applies::*;
    for (product, versions, catalog, firmware, expected) in [
        ("ControlLogix 5580 controllers", "<= 32.013", "1756-L83E", "32.11", Yes),
        ("ControlLogix 5580", ">v33.011|<v33.015", "1756-L83E", "34.11", No),
        ("ControlLogix 5580", "vers:all/*", "1756-L83ES", "32.11", No),
        ("CompactLogix 5380", "<V33.017_V34.014", "5069-L306ER", "34.11", Yes),
        ("CompactLogix 5380", "<V33.017_V34.014", "5069-L306ER", "33.17", No),
        ("CompactLogix 5370", "20-33", "1769-L33ER", "33.11", Yes),
        ("1756-EN2T Series D", "<= 11.003", "1756-EN2T", "10.7", Perhaps),
        ("1756-EN2T/D", "<= 11.003", "1756-EN2TR", "10.7", No),
        ("CPU 1515-2 PN (6ES7515-2AM01-0AB0)", "vers:all/<V2.9.7", "6ES7 515-2AM01-0AB0", "V2.8", Yes),
        ("CPU 1515-2 PN (6ES7515-2AM01-0AB0)", "vers:all/<V2.9.7", "6ES7 515-2AM01-0AB0", "V2.9", Perhaps),
        ("M340 CPU (part numbers BMXP34*)", "< SV3.51", "BMXP342020", "02.70", Yes),
        ("M340 CPU (part numbers BMXP34*)", "see the vendor's list", "BMXP342020", "02.70", Perhaps),
    ] {
        let found =
            advisory(product, versions).applies_to(&device(catalog, firmware)).map_or(No, |(_, it)| it);
        assert_eq!(found, expected, "{product} {versions} on {catalog} {firmware}");
    }
}

#[test]
fn an_imported_advisory_gives_a_finding_and_none_gives_no_answer() {
    let project =
        Project { devices: vec![device("1756-L83E", "32.11")], ..Project::new("Plant", Dialect::Rockwell) };
    let run = |advisories| {
        let options = Options { advisories, ..Options::default() };
        check(std::slice::from_ref(&project), &Sources::from_iter([("a.L5X", "")]), &options)
    };
    let findings = run(vec![advisory("ControlLogix 5580", "<33")]).findings;
    assert_eq!((findings.len(), findings[0].severity), (1, Severity::High));
    assert!(findings[0].evidence.concat().contains("CVE-0000-0001"));
    let rows = run(Vec::new()).tables.into_iter().find(|table| table.kind == "device-checks").unwrap().rows;
    assert_eq!(rows.iter().find(|row| row[0] == "device/known-advisory").unwrap()[1], "not checked");
}

#[test]
fn other_json_is_refused() {
    assert!(Advisory::from_csaf("{\"name\": 1}").unwrap_err().to_string().contains("document"));
}
