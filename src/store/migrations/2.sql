-- Names a decision in every history that it is copied to. It is given when the decision first leaves.
ALTER TABLE decisions ADD COLUMN uid TEXT;

-- The server's project; NULL for the daemon's jobs.
ALTER TABLE jobs ADD COLUMN project TEXT;
ALTER TABLE jobs ADD COLUMN worker TEXT;
-- The second after which a running job's worker is taken to be gone.
ALTER TABLE jobs ADD COLUMN lease INTEGER;
