use cordon_findings::{Finding, Rule, Severity};

use super::{Assessment, devices};
use crate::advisory::{Advisory, AffectedProduct, Applies};
use crate::model::Device;
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "device/known-advisory",
    title: "A device's firmware has a published advisory",
    explanation: "An advisory that the site has imported with `cordon plc advisories add` lists this product and \
        firmware as affected. Update the firmware, or apply the advisory's mitigations. Where the export \
        or the advisory is not exact about the version or series, the finding says that it may apply.",
    severity: Severity::High,
    cwe: &[1395],
    standards: &[],
    default: true,
    hits: &[],
    misses: &[],
};

/// The CVSS score from which a vulnerability counts as high.
const HIGH_SCORE: f32 = 7.0;

pub(super) fn assess(subject: &Subject) -> Assessment {
    let (mut assessment, advisories) = (Assessment::default(), &subject.options.advisories);
    if advisories.is_empty() {
        return Assessment { excuse: Some(("not checked", "no advisory has been imported")), ..assessment };
    }
    for device in devices(subject) {
        let found = advisories
            .iter()
            .filter_map(|advisory| Some(finding(device, advisory, advisory.applies_to(device)?)));
        let before = assessment.failures.len();
        assessment.failures.extend(found);
        match device.catalog.as_ref().and(device.firmware.as_ref()) {
            Some(_) => assessment.passed += usize::from(assessment.failures.len() == before),
            None => assessment.unknown += 1,
        }
    }
    assessment
}

fn finding(device: &Device, advisory: &Advisory, (product, applies): (&AffectedProduct, Applies)) -> Finding {
    let (span, firmware) =
        device.firmware.as_ref().map_or((device.span, "not stated"), |it| (it.span, &it.value));
    let (catalog, verb) = (
        device.catalog.as_deref().unwrap_or_default(),
        if applies == Applies::Yes { "applies" } else { "may apply" },
    );
    let message = format!("{} {verb} to `{}` ({catalog}, firmware {firmware})", advisory.id, device.name);
    let serious = applies == Applies::Yes && product.score.is_none_or(|score| score >= HIGH_SCORE);
    let score = product.score.map(|score| format!(", CVSS up to {score}")).unwrap_or_default();
    Finding::new(&RULE, span, message)
        .severity(if serious { Severity::High } else { Severity::Medium })
        .confidence(if applies == Applies::Yes { 0.9 } else { 0.5 })
        .symbol(device.name.as_str())
        .evidence(format!(
            "{}: {} lists {} {}",
            advisory.publisher, advisory.title, product.name, product.versions
        ))
        .evidence(format!("{}{score}", product.cves.join(", ")))
        .help(product.remedy.as_deref().unwrap_or("update the firmware, or apply the advisory's mitigations"))
}
