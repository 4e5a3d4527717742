-- What a run, an undo or an apply changed in files. The files themselves are in checkpoints.
CREATE TABLE changes (
    id       TEXT PRIMARY KEY,
    project  TEXT    NOT NULL,
    at       INTEGER NOT NULL,
    ended_at INTEGER NOT NULL, -- 0 while the change is being made
    owner    TEXT    NOT NULL, -- the process that makes or made it
    kind     TEXT    NOT NULL,
    details  TEXT    NOT NULL  -- changes.Change as JSON
);

CREATE INDEX changes_by_end ON changes (ended_at);
CREATE INDEX changes_by_kind ON changes (kind, project, at);
