//! Reads a CSAF document.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Advisory, AffectedProduct};

#[derive(Debug, thiserror::Error)]
#[error("not a CSAF 2.0 advisory: {0}")]
pub struct CsafError(#[from] serde_json::Error);

#[derive(Deserialize)]
struct Csaf {
    document: Document,
    #[serde(default)]
    product_tree: ProductTree,
    #[serde(default)]
    vulnerabilities: Vec<Vulnerability>,
}

#[derive(Deserialize)]
struct Document {
    title: String,
    publisher: Publisher,
    tracking: Tracking,
}

#[derive(Deserialize)]
struct Publisher {
    name: String,
}

#[derive(Deserialize)]
struct Tracking {
    id: String,
    current_release_date: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ProductTree {
    branches: Vec<Branch>,
    full_product_names: Vec<Product>,
    relationships: Vec<Relationship>,
}

#[derive(Deserialize)]
struct Branch {
    category: String,
    name: String,
    #[serde(default)]
    branches: Vec<Branch>,
    product: Option<Product>,
}

#[derive(Deserialize)]
struct Product {
    name: String,
    product_id: String,
    #[serde(default)]
    product_identification_helper: Identifiers,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Identifiers {
    model_numbers: Vec<String>,
    skus: Vec<String>,
}

/// Such as a firmware version installed on a controller.
#[derive(Deserialize)]
struct Relationship {
    full_product_name: Product,
    product_reference: String,
    relates_to_product_reference: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Vulnerability {
    cve: Option<String>,
    product_status: BTreeMap<String, Vec<String>>,
    scores: Vec<Score>,
    remediations: Vec<Remediation>,
}

#[derive(Deserialize)]
struct Score {
    #[serde(alias = "cvss_v4")]
    cvss_v3: Option<Cvss>,
}

#[derive(Deserialize)]
struct Cvss {
    #[serde(rename = "baseScore")]
    base_score: f32,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Remediation {
    category: String,
    details: String,
    product_ids: Vec<String>,
}

impl Product {
    fn described(&self, name: &str, versions: &str) -> (String, AffectedProduct) {
        let Identifiers { model_numbers, skus } = &self.product_identification_helper;
        let name = if name.is_empty() { &self.name } else { name }.to_owned();
        let (model_numbers, versions) = ([&model_numbers[..], skus].concat(), versions.to_owned());
        (
            self.product_id.clone(),
            AffectedProduct { name, model_numbers, versions, cves: Vec::new(), score: None, remedy: None },
        )
    }
}

fn collect(branch: &Branch, name: &str, products: &mut BTreeMap<String, AffectedProduct>) {
    let is_version = branch.category.starts_with("product_version");
    let name = if branch.category == "product_name" { &branch.name } else { name };
    products.extend(
        branch
            .product
            .iter()
            .map(|product| product.described(name, if is_version { &branch.name } else { "" })),
    );
    branch.branches.iter().for_each(|inner| collect(inner, name, products));
}

impl Advisory {
    pub fn from_csaf(json: &str) -> Result<Self, CsafError> {
        let Csaf { document, product_tree: tree, vulnerabilities } = serde_json::from_str(json)?;
        let mut products: BTreeMap<_, _> =
            tree.full_product_names.iter().map(|product| product.described("", "")).collect();
        tree.branches.iter().for_each(|branch| collect(branch, "", &mut products));
        for relation in &tree.relationships {
            let (firmware, host) = (
                products.get(&relation.product_reference),
                products.get(&relation.relates_to_product_reference),
            );
            let combined = firmware.zip(host).map(|(firmware, host)| AffectedProduct {
                versions: firmware.versions.clone(),
                ..host.clone()
            });
            products
                .extend(combined.map(|combined| (relation.full_product_name.product_id.clone(), combined)));
        }
        let mut affected = BTreeMap::<&String, AffectedProduct>::new();
        for vulnerability in &vulnerabilities {
            let listed = ["known_affected", "first_affected", "last_affected"]
                .map(|status| vulnerability.product_status.get(status));
            for (id, product) in
                listed.into_iter().flatten().flatten().filter_map(|id| products.get_key_value(id))
            {
                let product = affected.entry(id).or_insert_with(|| product.clone());
                product.cves.extend(vulnerability.cve.clone().filter(|cve| !product.cves.contains(cve)));
                let scores =
                    vulnerability.scores.iter().filter_map(|score| Some(score.cvss_v3.as_ref()?.base_score));
                product.score = scores.chain(product.score).reduce(f32::max);
                let fix = vulnerability
                    .remediations
                    .iter()
                    .find(|remedy| remedy.category == "vendor_fix" && remedy.product_ids.contains(id));
                product.remedy = product.remedy.take().or(fix.map(|fix| fix.details.clone()));
            }
        }
        let Document { title, publisher, tracking } = document;
        let products = affected.into_values().collect();
        Ok(Advisory {
            id: tracking.id,
            title,
            publisher: publisher.name,
            released: tracking.current_release_date,
            products,
        })
    }
}
