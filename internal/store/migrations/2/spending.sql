-- What a project with a daily cap has spent, by local day. Clearing or pruning the history leaves it.
CREATE TABLE spending (
    project TEXT    NOT NULL,
    day     TEXT    NOT NULL, -- YYYY-MM-DD
    tokens  INTEGER NOT NULL,
    usd     REAL    NOT NULL,
    PRIMARY KEY (project, day)
);
