//! The list of tools.

use cordon_languages::analyzers::adapters;
use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::bounds::{Bounded, CURSOR};
use super::desk::Desk;
use super::{code, lookup, plc};
use crate::error::{Error, Result};

type Run = dyn Fn(JsonObject, &mut Desk) -> Result<Value> + Sync;

pub struct Entry {
    pub name: String,
    description: String,
    /// Of its arguments and of its result.
    schemas: fn() -> [JsonObject; 2],
    pub run: Box<Run>,
}

pub fn all() -> Vec<Entry> {
    let mut all = vec![
        entry(
            "audit",
            "Audit folders, files, archives or a snippet: PLC exports, Verilog and software. Gives the findings, worst \
             first, with evidence, guideline citations and fixes, and what could not be read.",
            code::audit,
        ),
        entry(
            "review",
            "Report what a git change introduces or fixes: a commit, a range, a branch, staged or uncommitted work, \
             or a unified diff. With no argument, the last commit.",
            code::review,
        ),
        entry(
            "dedup",
            "Find clones, pass-through wrappers, dead code and functions that are too complex.",
            code::dedup,
        ),
        entry(
            "plc_show",
            "Give PLC code of any vendor and language, ladder and function blocks too, as Structured Text.",
            plc::show,
        ),
        entry(
            "plc_prove",
            "Prove that a condition is never true in a PLC program, or give the inputs that make it true.",
            plc::prove,
        ),
        entry(
            "guidelines_search",
            "Find the clauses of the site's coding guidelines that answer a query.",
            lookup::search,
        ),
        entry("rules_list", "List the rules, with their ids and titles.", lookup::rules),
        entry(
            "rules_explain",
            "Say what a rule finds and why, with code that it does and does not report.",
            lookup::explain,
        ),
        entry(
            "profiles",
            "List the kinds of code that Cordon reads, what checks each, and which outside analyzers are installed.",
            lookup::profiles,
        ),
    ];
    all.extend(adapters().iter().map(|adapter| {
        entry(
            &format!("analyzer_{}", adapter.name.replace('-', "_")),
            &format!(
                "Run {} alone, on {} code. It must be installed.",
                adapter.name,
                adapter.languages.join(", ")
            ),
            move |arguments, desk: &mut Desk| code::analyze(adapter, arguments, desk),
        )
    }));
    all
}

fn entry<Arguments: DeserializeOwned + JsonSchema, Answer: Serialize + JsonSchema>(
    name: &str,
    description: &str,
    run: impl Fn(Arguments, &mut Desk) -> Result<Answer> + Sync + 'static,
) -> Entry {
    let run = move |mut arguments: JsonObject, desk: &mut Desk| {
        // Some models must write every argument, and write null for those that they leave out.
        arguments.retain(|_, value| !value.is_null());
        let arguments = serde_json::from_value(Value::Object(arguments))
            .map_err(|cause| Error::Usage(format!("the arguments are wrong: {cause}")))?;
        Ok(serde_json::to_value(run(arguments, desk)?)?)
    };
    let schemas = || {
        let settings = SchemaSettings::draft2020_12();
        [schema::<Arguments>(settings.clone()), schema::<Bounded<Answer>>(settings.for_serialize())]
    };
    Entry { name: name.to_owned(), description: description.to_owned(), schemas, run: Box::new(run) }
}

/// With no `$ref`, which some clients do not follow, and no `format` such as `uint32`, of which they warn.
fn schema<T: JsonSchema>(settings: SchemaSettings) -> JsonObject {
    let unformatted = RecursiveTransform(|schema: &mut Schema| drop(schema.remove("format")));
    let generator = settings
        .with_transform(unformatted)
        .with(|settings| settings.inline_subschemas = true)
        .into_generator();
    let mut schema = std::mem::take(generator.into_root_schema_for::<T>().ensure_object());
    schema.retain(|key, _| !["title", "description"].contains(&key.as_str()));
    schema
}

impl Entry {
    pub fn described(&self) -> Tool {
        let [mut arguments, result] = (self.schemas)();
        arguments.entry("properties").or_insert(json!({}))[CURSOR] = json!({
            "type": "string",
            "description": "A result's `next_cursor`, to get its next part. Other arguments are then ignored.",
        });
        Tool::new(self.name.clone(), self.description.clone(), arguments)
            .with_raw_output_schema(result.into())
            .with_annotations(ToolAnnotations::new().read_only(true).open_world(false))
    }
}
