//! `cordon dedup`

use super::{Exit, audit};
use crate::audit::DEDUP_RULES;
use crate::config::Config;
use crate::error::Result;

/// An audit with other rules. A model, whose jobs are about defects, takes part only if one is named.
pub fn run(arguments: audit::Arguments, config: &Config) -> Result<Exit> {
    audit::run_with(arguments, config, |request, models| {
        if request.select.is_empty() {
            request.select = DEDUP_RULES.map(str::to_owned).to_vec();
        }
        models.no_model |= models.model.is_none();
    })
}
