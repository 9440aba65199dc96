//! What a model's finding is filed under. No check stands behind these, so they have no examples.

use cordon_findings::{Rule, Severity};

pub static MODEL_RULES: [&Rule; 3] = [&DEFECT, &GUIDELINE, &INTENT];

pub static DEFECT: Rule = rule(
    "model/defect",
    "A model holds the code to be faulty",
    "A model read this code, quoted it correctly, and kept to its claim when it was asked to argue against it. No rule \
     has confirmed the claim. Weigh its evidence against its counter-argument.",
);

pub static GUIDELINE: Rule = rule(
    "model/guideline",
    "A model holds the code to break a guideline",
    "A model compared this code with the clauses of your guidelines that are nearest to it. The cited clause is the \
     document's own text; that the code breaks it is the model's opinion.",
);

pub static INTENT: Rule = rule(
    "model/intent",
    "A model holds a change to differ from its description",
    "A model compared the change with its commit messages or merge request text, and found that it does something \
     else, something more or something less.",
);

const fn rule(id: &'static str, title: &'static str, explanation: &'static str) -> Rule {
    let severity = Severity::Medium;
    Rule { id, title, explanation, severity, cwe: &[], standards: &[], default: true, hits: &[], misses: &[] }
}
