CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    project TEXT NOT NULL,
    started TEXT NOT NULL,
    -- What was reviewed; NULL for an audit.
    change TEXT,
    verdict TEXT NOT NULL,
    complete INTEGER NOT NULL,
    new INTEGER NOT NULL,
    known INTEGER NOT NULL,
    waived INTEGER NOT NULL,
    fixed INTEGER NOT NULL
) STRICT;
CREATE INDEX runs_by_project ON runs (project, id);

CREATE TABLE findings (
    key INTEGER PRIMARY KEY,
    project TEXT NOT NULL,
    -- The absolute path.
    file TEXT NOT NULL,
    file_sha256 TEXT,
    -- As in the JSON report.
    entry TEXT NOT NULL,
    first_seen TEXT NOT NULL,
    -- The run that last saw it, or that found it gone.
    run INTEGER NOT NULL,
    fixed INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX findings_by_project ON findings (project, fixed);
CREATE INDEX findings_by_file ON findings (file);

-- Never pruned. Each holds its finding, so that it outlives the runs.
CREATE TABLE decisions (
    key INTEGER PRIMARY KEY,
    file TEXT NOT NULL,
    entry TEXT NOT NULL,
    waiver TEXT NOT NULL,
    withdrawn TEXT
) STRICT;
CREATE INDEX decisions_by_file ON decisions (file);

CREATE TABLE jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    work TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'queued',
    -- Counts claims, so that only the latest can finish the job.
    attempt INTEGER NOT NULL DEFAULT 0,
    crashes INTEGER NOT NULL DEFAULT 0,
    queued TEXT NOT NULL,
    outcome TEXT,
    announced INTEGER NOT NULL DEFAULT 0,
    report TEXT
) STRICT;
CREATE INDEX jobs_by_state ON jobs (state, id);

-- What a watched folder held when it was last queued.
CREATE TABLE drops (
    path TEXT PRIMARY KEY,
    stamp TEXT NOT NULL
) STRICT;
