//! Security advisories in CSAF 2.0, as CISA and the vendors publish them, and the devices that they apply to.

mod csaf;
mod product;
#[cfg(test)]
mod tests;
mod version;

use serde::{Deserialize, Serialize};

pub use self::csaf::CsafError;
use crate::model::Device;

/// What an audit needs of one CSAF document.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Advisory {
    pub id: String,
    pub title: String,
    pub publisher: String,
    /// Of this revision, in RFC 3339.
    pub released: String,
    pub products: Vec<AffectedProduct>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AffectedProduct {
    pub name: String,
    pub model_numbers: Vec<String>,
    /// As the advisory writes them; empty if it does not.
    pub versions: String,
    pub cves: Vec<String>,
    /// The highest CVSS base score.
    pub score: Option<f32>,
    pub remedy: Option<String>,
}

/// Whether a product or a range of versions covers a device.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Applies {
    No,
    /// The export or the advisory is not exact enough to tell.
    Perhaps,
    Yes,
}

impl Advisory {
    /// The entry that covers a device best, if any may.
    pub fn applies_to(&self, device: &Device) -> Option<(&AffectedProduct, Applies)> {
        let identity = product::Identity::of(device)?;
        let firmware = device.firmware.as_ref().map(|firmware| firmware.value.as_str());
        let covers = |product: &AffectedProduct| match identity.is(product) {
            Applies::No => Applies::No,
            same => same.min(version::covers(&product.versions, firmware)),
        };
        let found = self.products.iter().rev().map(|product| (product, covers(product)));
        found.max_by_key(|&(_, applies)| applies).filter(|&(_, applies)| applies != Applies::No)
    }
}
