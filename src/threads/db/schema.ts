// `end` and `hash` name a history: its length and the hash of its items. `root` is the hash of its opening.
// The schema's version covers all that the object stores: columns, the JSON in them, blobs and key-value entries.

export const SCHEMA_VERSION = 4;

/** What a new thread starts with. */
export const SCHEMA = `
  CREATE TABLE blobs (name TEXT, part INTEGER, bytes BLOB, UNIQUE (name, part));
  CREATE TABLE segments (end INTEGER, hash TEXT, start INTEGER, parent TEXT, PRIMARY KEY (end, hash)) WITHOUT ROWID;
  CREATE TABLE turns (
    id INTEGER PRIMARY KEY, end INTEGER, hash TEXT, estimate INTEGER, reported INTEGER, at, model, upstream, mode,
    trigger, window, input, cached, cacheWrite, output, unfolded, added, checkpoint, swap, waitedMs, size, side, unsure
  );
  CREATE INDEX turns_by_end ON turns (end);
  CREATE TABLE checkpoints (
    seq INTEGER PRIMARY KEY, id TEXT UNIQUE, root TEXT, end INTEGER, hash TEXT, prompted INTEGER, createdAt, dialect,
    tipHash, span, tokens, eager, ledgerOnly, policyVersion, awaits, replaces, cancelled
  );
  CREATE INDEX checkpoints_by_end ON checkpoints (root, end);
  CREATE TABLE swaps (id INTEGER PRIMARY KEY, root TEXT, end INTEGER, hash TEXT, checkpoint TEXT, at INTEGER);
  CREATE INDEX swaps_by_end ON swaps (root, end);
  CREATE TABLE jobs (root TEXT, end INTEGER, hash TEXT, state TEXT, attempts INTEGER, until INTEGER, PRIMARY KEY (root, end, hash)) WITHOUT ROWID;
  CREATE TABLE compactions (id INTEGER PRIMARY KEY, at, outcome, checkpoint, durationMs, calls);
  CREATE TABLE responses (id TEXT PRIMARY KEY, end, hash, lead, inputStart, inputCount, replaced) WITHOUT ROWID;
  CREATE TABLE conversation (seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT, packed INTEGER);
  CREATE TABLE refs (item TEXT PRIMARY KEY, response TEXT, at INTEGER) WITHOUT ROWID;`;
