//! What a bundle holds, and where each part goes. The archive and its signature are `airgap`'s.

mod create;
mod install;
mod parts;
mod sbom;

pub use create::{Contents, create};
pub use install::{install, verify};
pub use parts::parse_size;

/// The folders of the archive.
const PROGRAM: &str = "bin";
const MODELS: &str = "models";
const GUIDELINES: &str = "guidelines";
const ADVISORIES: &str = "advisories";
const LICENCES: &str = "licences";
const CI: &str = "ci";

/// These have the same names in the data folder.
const RULES: &str = "rules";
const SKILLS: &str = "skills";
const PERSONAS: &str = "personas";
const QUALIFICATIONS: &str = "qualifications";

const SBOM: &str = "sbom.cdx.json";
const CHECKSUMS: &str = "SHA256SUMS";
