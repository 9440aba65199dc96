//! The words that the router knows. They are matched against a [`super::Sentence`], which is in lower case and has no
//! punctuation. `phrases.tsv` has an example of each kind of request.

/// A pattern that matches where any of these does.
macro_rules! any {
    ($first:literal $(, $rest:literal)* $(,)?) => { concat!("(?:", $first, $("|", $rest,)* ")") };
}

/// As [`any`], for whole words.
macro_rules! words {
    ($($each:literal),+ $(,)?) => { concat!(r"\b", any!($($each),+), r"\b") };
}

/// As [`words`], at the start.
macro_rules! starts {
    ($($each:literal),+ $(,)?) => { concat!("^", words!($($each),+)) };
}

pub(super) use any;

// What is dropped from a sentence.

pub const COURTESY: &str = concat!(
    "^(",
    any!(
        "please|pls|hey|hi|ok|okay|now|so|then|and|also|just|kindly|quickly|cordon|go ahead and|lets|let us",
        "(can|could|would|will) (you|u|we)|(i|we) (want|need|would like)( you)?( to)?|id like( you)?( to)?",
        "time to|try to|try and|yes|yeah|great|good|thanks|thank you|alright|right|maybe|actually",
    ),
    ",? )+|( (please|pls|thanks|thank you|for me|now))+$",
);
pub const NO_FIXES: &str = concat!(
    r"\b(but |and )?(dont|do not|without|never) ",
    r"(auto-?)?(fix|apply|chang|touch|modify)\w*( (anything|it|them))?"
);

// Words that name nothing in particular.

pub const PLAIN: &str = any!(
    "a|an|the|this|that|it|my|our|me|i|you|all|any|anything|everything|whole|entire|full|quick|current",
    "for|of|on|in|at|to|over|through|and|or|with|there|here|is|are|do|does|can|what|whats|whatever",
    "run|give|have|take|find|start|again|now|please|up|go|look|should|about|how|so|be|we|once-over|checks|rules|worry",
    r"(re-?)?(audit|scan|check)|review|lint|analy[sz](e|is)|inspect|de-?dup\w*|fix",
    r"bugs?|issues?|problems?|faults?|errors?|findings?|warnings?|vuln\w*|security|wrong",
    "code(base)?|project|repo(sitory)?|folder|directory|files?",
);
pub const PLAIN_FOR_FIXES: &str = any!(
    r"(auto-?)?fix(es)?|repair|mend|correct|resolve|patch(es)?|apply|accept|care|suggest\w*|proposed|found|safe",
    r"those|these|them|both|first|second|third|last|high|critical|medium|low|severity|ones?|#?\d+|[0-9a-f]{6,}",
    "allow-dirty|make|write|generate|show|propose",
);
pub const PLAIN_FOR_KEYS: &str = any!(
    "set|change|update|enter|rotate|replace|use|add|let|new|different|another|has|expired|changed|how|need|type",
    "api|api[-_]?key|key|token|password|credentials?|endpoints?|servers?",
);
/// A folder may have such a name too.
pub const ORDINARY: &str =
    any!("help|exit|history|config|settings|models?|cost|key|budget|profile|changes|secrets|logic");
/// What stands before a path.
pub const BEFORE_A_PATH: &str = "^(audit|review|check|scan|dedup|lint|fix|in|at|of|under|and)$";

/// Places in a sentence where a word can only be the name of a file or a folder.
pub const OBJECTS: [&str; 6] = [
    r"^(?:audit|review|dedup|scan|lint|check) (\S+)(?:$| for | and | or | PATH)",
    r"^(?:audit|review|dedup|scan|lint|check|look at) (?:the )?(\S+) (?:and|or) (?:the )?PATH",
    r"\bthe (\S+) (?:folder|directory)\b",
    r"^is (?:the )?(\S+) (?:ok|okay|safe|secure|clean)$",
    r"\b(?:bugs|problems|issues|faults|errors|vuln\w*|clones|dupl\w+|code) (?:in|under) (?:the )?(\S+)$",
    r"PATH (?:(?:and|or|plus|&|as well as) (?:the |my |our |also )*(\S+)|(\S+)(?:$| for | and | PATH))",
];
/// Or else it is one of these.
pub const NO_OBJECT: &str = r"\w+ly|too|first|next|only|instead|then|general|tell|show|explain|list|report|repair|apply|let|say|see|make";
pub const WITHIN: &str = r"\b(in|under|of|from) (the )?PATH";
pub const AND_MORE: &str =
    words!("PATH (and|plus) (the |all |my |our )*(everything|rest|others?|code|files|sources|project|repo)");

// What is to be done with code.

pub const AUDIT: &str = words!("(re-?)?audit|(re-?)?scan|lint|analy[sz](e|is)");
pub const CHECK: &str = words!(
    "(re-?)?check|review|inspect|examine|assess|vet|verify|validate|make sure|look|(go|run) (over|through)",
    "^see if|once-over|(the|your|all|some) (checks|rules)|think (of|about)",
);
pub const DEDUP: &str = words!(
    r"de-?dup\w*|dupl\w+|dupes?|copies|clon(es?|ed)|cop(y|ied)[- /]?(and )?past\w+|copied|repeat\w*|repetit\w+|redundan\w+",
    "(dead|unused|unreachable|similar) (code|functions?|logic|routines?|blocks?)|never (called|used)",
    "wrappers?|too complex|complexity|(same|identical) (code|logic|functions?|rungs?)|code\\b.*\\b(the same|identical)",
);
pub const FIX: &str = starts!(
    "(auto-?)?(fix|repair|mend|correct|resolve|patch|apply|accept|take care of|get rid of (finding|#))",
    "(make|do|suggest|propose|write|generate|give me|show( me)?) (a |the |those |all )*(fix|fixes|patch|patches)",
);
pub const THEN_FIX: &str = words!("(and|then) (auto-?)?(fix|repair|apply)|fix$");
pub const AGAIN: &str = any!(
    "^((do|run|check|audit|scan|review|try|same) )?(it |that )?(again|once more)$",
    "^(re-?(run|check|try)|repeat)( it| that)?$"
);
pub const SEARCH: &str =
    starts!("(see if you can )?find|any|are there|look for|check for|search for|scan for|hunt");
pub const FAULT: &str = words!(
    r"bugs?|buggy|issues?|problems?|faults?|defects?|errors?|mistakes?|flaws?|vuln\w*|weakness\w*|wrong|suspicious",
    r"safe|unsafe|secure|security|risks?|break|broke\w*|ok|okay|clean",
    r"worr\w+|concern\w*|dangerous|smells?|quality|ready|state of",
    r"uninitiali[sz]ed|leaks?|crash\w*|deadlocks?|backdoors?",
    "races?|latch(es)?|injections?|overflows?|secrets|credentials|passwords",
);
pub const CODE: &str = words!(
    "code(base)?|project|repo(sitory)?|folder|director(y|ies)|dir|tree|files?|sources?|programs?",
    "logic|design|exports?|modules?|routines?|everything|anything|here|the lot|(this|it) is",
);
/// What may follow the name of a language that is meant as a kind of file, which it is not in "SQL injection".
pub const AFTER_A_PROFILE: &str = any!(
    "^(|only|from|profile|stuff|parts?|side|for|in|and|or|PATH)$",
    "^(code|files?|sources?|scripts?|programs?|logic|design|exports?|modules?)$"
);
pub const LEAVING_OUT: &str = words!(r"except|excluding|but not|apart from|skip\w*|ignor\w+|other than");
pub const OTHER_WORK: &str = starts!(
    "write|create|generate|make|implement|add|delete|remove|rm|rename|move|copy|draft|document|summari[sz]e",
    "deploy|push|pull|commit (it|this|that|the|my|all|everything|and)|merge|install|download|upload|flash|force",
    "send|e-?mail|post|open an?|translate|convert|port|compile|build|execute|format|refactor|rewrite|optimi[sz]e",
    "git|sudo|ssh|ls|cd|cat|curl|ping|(re)?start (the|my)",
    "run (the |my |all )*(unit )?(tests?|build|simulation|program|app)",
);
pub const OUR_WORK: &str = starts!(r"make sure|(remove|delete) (the |any )?(dupl\w+|dead|unused)");

// Which change is meant.

pub const PULL_REQUEST: &str = r"\b(pr|mr|(pull|merge) request) [#!]?\d+";
pub const STAGED: &str = words!("staged|staging|cached|about to commit|the index$");
pub const SOME_COMMITS: &str = r"\b(?:last|latest|past|previous|recent) (\w+) commits\b";
pub const LAST_COMMIT: &str =
    words!("(last|latest|previous|recent|newest|my|this|that) commit|(just|i) committed");
pub const UNCOMMITTED: &str = words!(
    r"uncommitted|unstaged|dirty$|wip|(my|our) (current |latest )?work|work in progress",
    r"working (tree|copy|dir\w*)|changes|edits|modifications|diff",
    "(i|we|ive|weve)( have| just)* (changed|modified|edited|did|wrote|touched|done|break|broken?)",
    "(i|we|ive|weve)( have)? been (working|doing|editing)",
    "(what|whats|files) changed|changed files|before i commit",
);
pub const COMPARES: &str = words!("review|diff|compare|changes?|changed|commits");
pub const BASE: &str =
    r"\b(?:against|vs|versus|compared? (?:it )?(?:to|with)|relative to|since|base) (?:the )?(\S+)";
pub const TIP: &str = any!(
    r"\b(?:branch|review|compare) (\S+)(?: branch\b| (?:against|vs|versus|compared|relative)\b|$)",
    r"\bthe (\S+) branch\b",
);
pub const NO_BRANCH: &str = concat!(
    "(?i)^",
    any!(
        "i|we|my|our|this|the|it|last|yesterday|current|whole|feature|branch|changes|everything",
        r"\w*(guideline|standard|rule)s?|plcopen|site|coding",
    ),
    "$",
);
/// Matched against a word as it was typed.
pub const REVISION: &str = concat!(
    "^",
    any!(r"(HEAD|head)([~^]\d*)*", "[0-9a-f]{7,40}", r"[\w/.~^-]*[\w~^]\.\.\.?\w[\w/.~^-]*"),
    "$",
);

// Questions about a finding.

pub const ASKS: &str = starts!(
    "why|how|what|whats|which|where|when|who|is|isnt|are|was|does|do (i|we|you)|did|can|could|would|will|should|must",
    "explain|tell me|describe|elaborate|clarify|expand|more|details?|show|open|see|view",
    "i (disagree|doubt)|i (dont|do not) (understand|get|see|think)|help me understand|walk me",
);
/// A question with only these words, and those of a finding, is about a finding.
pub const PLAIN_FOR_QUESTIONS: &str = any!(
    "why|explain|elaborate|come|tell|say|more|detail|details|further|bad|matter|exactly|that|not|was|flagged|reported",
);
pub const DECIDES: &str =
    starts!(r"waive|dismiss|suppress|(close|ignore|mark) (it|that|this|#?\d+|(the )?(\w+ )?(finding|one))");
pub const WHY: &str = starts!("why|explain|elaborate|how (come|so)|((tell me|say) )?more");
pub const FINDING: &str = any!(
    r"\b(finding|issue|warning|error|problem|result|number|item|no|line) #?\d+|#\d+|false (positive|alarm)",
    r"\b(first|second|third|last|next|top|worst|\w+th|\d+(st|nd|rd))( \w+)? (one|finding|issue|warning|problem|error)\b",
    r"\b(this|that|the)( \w+)? (one|finding|issue|warning|problem|error)\b",
);
/// Means a finding, if there is one and no code is named.
pub const REFERS_BACK: &str = any!(
    r"\b(it|this|that|\d+)$|^(why |how )?(is|does|can|could|would|will) (it|that|\d+)\b|^why .*\b(it|its|this|that|thats)\b",
    r"\b(this|that|it|\d+) (mean|matter|happen)|^is this (a|an|real\w*|serious|exploitable)\b|\bflagged\b",
);

// Settings.

pub const ABOUT_CODE: &str = starts!(
    "audit|review|scan|check|find|look (at|for|through)|search|inspect|analy[sz]e|fix|dedup",
    "are there|is there|any|why|explain",
);
pub const KEY: &str = any!(r"\b(api[-_ ]?key|key|token|password|credentials?|bearer)\b", r"_(key|token)\b");
pub const SERVER: &str =
    words!(r"endpoint|url|server|connect|point|host|ollama|vllm|llama\S*|^(use |switch to )?https?");
pub const BUDGET: &str = words!(
    "budget",
    r"(limit|cap|max\w*|at most|(stop|give up) after|(more|longer) than)\b.*\b(calls?|seconds?|minutes?|\d+[sm])",
);
pub const NARROWS: &str = words!("^(i )?(only|focus|restrict|limit|stick)|only$|from now on");
pub const CHOOSES: &str = starts!("use|switch|change|set|load|select|choose|pick|try|swap|model");
pub const MODEL_NAME: &str = any!(
    r"\b(?:model|llm) (?:to )?(\S+)$",
    r"\b(\S+) (?:model|llm)(?: instead)?$",
    r"^(?:use|switch to|load|try) (?:the )?(\S*[\d:]\S*|PATH)(?: instead)?$",
);
pub const NO_MODEL_NAME: &str =
    "(?i)^(the|a|another|different|change|switch|bigger|larger|smaller|faster|other)$";
