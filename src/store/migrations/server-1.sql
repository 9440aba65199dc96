-- In the history's tables, a project is the folder /NAME.
CREATE TABLE projects (
    name TEXT PRIMARY KEY,
    -- Never used again, as a name may be.
    uid TEXT NOT NULL,
    -- Counts the changes of its profile and documents.
    revision INTEGER NOT NULL DEFAULT 0,
    profile TEXT NOT NULL,
    webhook TEXT,
    -- Why its findings may not be all; NULL after a complete audit of the whole.
    doubt TEXT,
    -- The newest code that it has heard of, so that a late result cannot undo a newer one.
    as_of TEXT NOT NULL DEFAULT '',
    last_job INTEGER NOT NULL DEFAULT 0,
    -- Its open findings, and the day on which they were counted, since waivers expire.
    tally TEXT NOT NULL,
    tallied TEXT NOT NULL
) STRICT;

-- The paths that a project holds, as far as its runs tell.
CREATE TABLE listings (
    project TEXT PRIMARY KEY REFERENCES projects ON DELETE CASCADE,
    paths TEXT NOT NULL
) STRICT;

CREATE TABLE documents (
    project TEXT NOT NULL REFERENCES projects ON DELETE CASCADE,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    sha256 TEXT NOT NULL,
    content BLOB NOT NULL,
    PRIMARY KEY (project, kind, name)
) STRICT;

-- What the server knows of a run, beyond the history.
CREATE TABLE reports (
    run INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    project TEXT NOT NULL REFERENCES projects ON DELETE CASCADE,
    job INTEGER UNIQUE,
    -- Of an uploaded report, so that sending it twice records it once.
    digest TEXT,
    delivery TEXT NOT NULL,
    -- The project's open findings after it.
    tally TEXT NOT NULL,
    report TEXT NOT NULL
) STRICT;
CREATE INDEX reports_by_project ON reports (project, run);

-- The tree of a job that has not finished. Workers share no disk with the server.
CREATE TABLE trees (
    job INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,
    archive BLOB NOT NULL
) STRICT;
CREATE INDEX jobs_by_project ON jobs (project, id);

CREATE TABLE users (
    name TEXT PRIMARY KEY,
    -- An Argon2 hash; NULL until one is chosen.
    password TEXT,
    is_admin INTEGER NOT NULL
) STRICT;

CREATE TABLE members (
    member TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    project TEXT NOT NULL REFERENCES projects ON DELETE CASCADE,
    role TEXT NOT NULL,
    PRIMARY KEY (member, project)
) STRICT;

-- Tokens, sessions and one-time links. Only the SHA-256 of each is kept.
CREATE TABLE credentials (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    hash TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    -- NULL for the set-up link.
    owner TEXT REFERENCES users ON DELETE CASCADE,
    -- The one project that it is good for, and the most that it may do.
    project TEXT REFERENCES projects ON DELETE CASCADE,
    role TEXT NOT NULL,
    label TEXT NOT NULL,
    created TEXT NOT NULL,
    expires TEXT,
    -- The day of its last use.
    used TEXT
) STRICT;

-- Who did what, and the comments. Never pruned.
CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at TEXT NOT NULL,
    actor TEXT NOT NULL,
    -- NULL for the site's own, and once the project is deleted.
    project TEXT REFERENCES projects ON DELETE SET NULL,
    finding TEXT,
    action TEXT NOT NULL,
    detail TEXT NOT NULL
) STRICT;
CREATE INDEX events_by_project ON events (project, id);

-- Messages that a webhook has yet to take.
CREATE TABLE notices (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    project TEXT NOT NULL REFERENCES projects ON DELETE CASCADE,
    notice TEXT NOT NULL,
    tries INTEGER NOT NULL DEFAULT 0,
    due INTEGER NOT NULL DEFAULT 0
) STRICT;
