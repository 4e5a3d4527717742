ALTER TABLE knowledge_writes ADD COLUMN author  TEXT NOT NULL DEFAULT ''; -- user:NAME, agent or mcp:CLIENT
ALTER TABLE knowledge_writes ADD COLUMN related TEXT NOT NULL DEFAULT ''; -- other items that the write changed, as they were
