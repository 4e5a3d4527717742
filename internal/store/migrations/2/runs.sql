-- What queries select or sum by gets a column. details keeps the rest, as JSON.
ALTER TABLE runs RENAME COLUMN record TO details;
ALTER TABLE runs ADD COLUMN agent         TEXT    NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN status        TEXT    NOT NULL DEFAULT 'failed'; -- running, done, failed, cancelled
ALTER TABLE runs ADD COLUMN duration_ms   INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN input_tokens  INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN output_tokens INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN cost_usd      REAL    NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN answer_bytes  INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN trimmed       INTEGER NOT NULL DEFAULT 0; -- the rest of the answer was deleted to make room
ALTER TABLE runs ADD COLUMN session       TEXT    NOT NULL DEFAULT '';
-- The agent that answered, and what it spent without the run's children.
ALTER TABLE runs ADD COLUMN spender       TEXT    NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN own_tokens    INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN own_usd       REAL    NOT NULL DEFAULT 0;

UPDATE runs SET
    session       = coalesce(details ->> '$.sessionId', ''),
    spender       = coalesce(details ->> '$.answeredBy', details ->> '$.agent', ''),
    agent         = coalesce(details ->> '$.agent', ''),
    status        = coalesce(details ->> '$.status', 'failed'),
    duration_ms   = coalesce(details ->> '$.durationMs', 0),
    input_tokens  = coalesce(details ->> '$.usage.inputTokens', 0),
    output_tokens = coalesce(details ->> '$.usage.outputTokens', 0),
    cost_usd      = coalesce(details ->> '$.usage.costUsd', 0),
    answer_bytes  = coalesce(details ->> '$.answerBytes', 0),
    details       = json_remove(details, '$.agent', '$.status', '$.durationMs', '$.usage', '$.answerBytes', '$.answer', '$.runId')
WHERE json_valid(details);

UPDATE runs SET own_tokens = input_tokens + output_tokens, own_usd = cost_usd
WHERE json_valid(details) AND details ->> '$.members' IS NULL;

-- It holds all that lists and sums select by, so that they need not read the prompts.
CREATE INDEX runs_by_project ON runs (project, seq, started_at, status, agent, session, spender, own_tokens, own_usd);

-- The event log. n counts a run's events from 1, so a gap at the start shows how many were dropped.
CREATE TABLE run_events (
    run  INTEGER NOT NULL REFERENCES runs (seq) ON DELETE CASCADE,
    n    INTEGER NOT NULL,
    at   INTEGER NOT NULL,
    kind TEXT    NOT NULL,
    data TEXT    NOT NULL, -- the fields of that kind, as JSON
    UNIQUE (run, n)
);
