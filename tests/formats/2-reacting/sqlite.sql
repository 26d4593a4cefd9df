BEGIN TRANSACTION;
CREATE TABLE briefrun_checkpoint_fields (
	run VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (run, name)
);
INSERT INTO "briefrun_checkpoint_fields" VALUES('425fb98b9ba368c4ac79','*','{"input": "\"late\"", "todo:paid": "{\"crashes\":0,\"status\":\"in_progress\",\"met\":0,\"retries\":0,\"attempts\":[{\"token\":\"vm-e19f450f:1\",\"topic\":\"[\\\"paid\\\", \\\"late\\\"]\",\"after\":0,\"writes\":1,\"startedAt\":1798713441064,\"worker\":\"vm-e19f450f\"}]}", "journal:0": ["{\"at\":1798713441031,\"kind\":\"planned\",\"version\":1}", "{\"at\":1798713441064,\"kind\":\"started\"}", "{\"total\":1,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"paid\",\"worker\":\"vm-e19f450f\",\"at\":1798713441064,\"status\":\"in_progress\",\"kind\":\"todo\",\"done\":0}"]}');
INSERT INTO "briefrun_checkpoint_fields" VALUES('f20db354f3c4a8423629','*','{"input": "null", "took:8123a003d75687715b73:paid:0:0": "{\"number\":1,\"step\":\"each.0.paid\"}", "output:each.0": "\"kept\"", "topic:[\"paid\", \"early\"]": "1", "todo:each.1": "{\"isOpen\":true,\"crashes\":0,\"parentCleared\":0,\"retries\":0,\"wait\":{\"kind\":\"child\",\"key\":\"c6b105f71b97afc3049d\"},\"reason\":\"waiting\",\"attempts\":[{\"startedAt\":1798713441696,\"finishedAt\":1798713441720,\"token\":\"vm-e19f450f:5\",\"outcome\":\"waiting\",\"harmless\":true,\"committed\":true,\"worker\":\"vm-e19f450f\"}],\"isInJournal\":true,\"status\":\"in_progress\",\"met\":0,\"child\":\"c6b105f71b97afc3049d\",\"edition\":1}", "item:each.0": "\"early\"", "item:each.1": "\"late\"", "todo:each": "{\"items\":{\"bytes\":6,\"total\":2,\"mostBytes\":67108864,\"cursor\":2,\"digest\":\"83332c27f4b17fde\",\"done\":1,\"round\":1,\"failed\":0,\"edition\":1},\"attempts\":[{\"outcome\":\"waiting\",\"token\":\"vm-e19f450f:3\",\"writes\":1,\"startedAt\":1798713441671,\"committed\":true,\"finishedAt\":1798713441692,\"worker\":\"vm-e19f450f\"}],\"crashes\":0,\"retries\":0,\"status\":\"in_progress\",\"met\":0,\"wait\":{\"kind\":\"items\"},\"reason\":\"waiting\"}", "todo:each.0": "{\"attempts\":[{\"startedAt\":1798713441692,\"finishedAt\":1798713441712,\"token\":\"vm-e19f450f:4\",\"harmless\":true,\"committed\":true,\"outcome\":\"waiting\",\"worker\":\"vm-e19f450f\"},{\"startedAt\":1798713441746,\"finishedAt\":1798713441751,\"token\":\"vm-e19f450f:11\",\"outcome\":\"done\",\"committed\":true,\"worker\":\"vm-e19f450f\"}],\"crashes\":0,\"met\":0,\"parentCleared\":0,\"retries\":0,\"inputTokens\":0,\"modelCalls\":0,\"child\":\"8123a003d75687715b73\",\"isInJournal\":true,\"status\":\"done\",\"edition\":1,\"outputTokens\":0}", "journal:0": ["{\"at\":1798713441664,\"kind\":\"planned\",\"version\":1}", "{\"at\":1798713441671,\"kind\":\"started\"}", "{\"total\":1,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"each\",\"worker\":\"vm-e19f450f\",\"at\":1798713441671,\"status\":\"in_progress\",\"kind\":\"todo\",\"done\":0}", "{\"at\":1798713441692,\"total\":2,\"done\":0,\"shown\":[{\"id\":\"each.0\",\"item\":\"\\\"early\\\"\"},{\"id\":\"each.1\",\"item\":\"\\\"late\\\"\"}],\"kind\":\"items\",\"step\":\"each\",\"again\":false}", "{\"total\":1,\"crashes\":0,\"done\":0,\"attempt\":1,\"retries\":0,\"step\":\"each\",\"reason\":\"waiting\",\"at\":1798713441692,\"worker\":\"vm-e19f450f\",\"outcome\":\"waiting\",\"status\":\"in_progress\",\"kind\":\"todo\"}", "{\"total\":1,\"crashes\":0,\"parent\":\"each\",\"retries\":0,\"step\":\"each.0\",\"worker\":\"vm-e19f450f\",\"at\":1798713441692,\"done\":0,\"attempt\":1,\"status\":\"in_progress\",\"kind\":\"todo\"}", "{\"total\":1,\"crashes\":0,\"parent\":\"each\",\"retries\":0,\"step\":\"each.1\",\"worker\":\"vm-e19f450f\",\"at\":1798713441696,\"done\":0,\"attempt\":1,\"status\":\"in_progress\",\"kind\":\"todo\"}", "{\"total\":1,\"crashes\":0,\"parent\":\"each\",\"done\":0,\"step\":\"each.0\",\"worker\":\"vm-e19f450f\",\"at\":1798713441712,\"attempt\":1,\"outcome\":\"waiting\",\"child\":\"8123a003d75687715b73\",\"status\":\"in_progress\",\"kind\":\"todo\",\"retries\":0,\"reason\":\"waiting\"}", "{\"total\":1,\"crashes\":0,\"parent\":\"each\",\"done\":0,\"step\":\"each.1\",\"worker\":\"vm-e19f450f\",\"at\":1798713441720,\"attempt\":1,\"outcome\":\"waiting\",\"child\":\"c6b105f71b97afc3049d\",\"status\":\"in_progress\",\"kind\":\"todo\",\"retries\":0,\"reason\":\"waiting\"}", "{\"total\":1,\"crashes\":0,\"parent\":\"each\",\"retries\":0,\"step\":\"each.0\",\"reason\":\"woken\",\"at\":1798713441746,\"done\":0,\"status\":\"pending\",\"kind\":\"todo\",\"child\":\"8123a003d75687715b73\"}", "{\"total\":1,\"crashes\":0,\"parent\":\"each\",\"retries\":0,\"step\":\"each.0\",\"worker\":\"vm-e19f450f\",\"at\":1798713441746,\"done\":0,\"attempt\":2,\"status\":\"in_progress\",\"kind\":\"todo\",\"child\":\"8123a003d75687715b73\"}", "{\"total\":1,\"crashes\":0,\"parent\":\"each\",\"retries\":0,\"step\":\"each.0\",\"worker\":\"vm-e19f450f\",\"at\":1798713441751,\"done\":0,\"outcome\":\"done\",\"attempt\":2,\"status\":\"done\",\"kind\":\"todo\",\"child\":\"8123a003d75687715b73\"}", "{\"at\":1798713441751,\"total\":2,\"item\":\"each.0\",\"failed\":0,\"done\":1,\"step\":\"each\",\"kind\":\"items_counted\"}"]}');
INSERT INTO "briefrun_checkpoint_fields" VALUES('3b85795f1c32f635c74d','*','{"input": "null", "todo:book.undo": "{\"crashes\":0,\"retries\":0,\"attemptsForgiven\":0,\"isInJournal\":true,\"status\":\"in_progress\",\"crashesForgiven\":0,\"met\":0,\"attempts\":[{\"startedAt\":1798713441938,\"token\":\"vm-e19f450f:16\",\"worker\":\"vm-e19f450f\"}]}", "todo:book": "{\"crashes\":0,\"effect\":1,\"status\":\"done\",\"retries\":0,\"met\":0,\"attempts\":[{\"startedAt\":1798713441791,\"finishedAt\":1798713441849,\"token\":\"vm-e19f450f:13\",\"outcome\":\"done\",\"committed\":true,\"worker\":\"vm-e19f450f\"}]}", "todo:nap": "{\"attempts\":[{\"startedAt\":1798713441849,\"finishedAt\":1798713441852,\"outcome\":\"waiting\",\"committed\":true,\"token\":\"vm-e19f450f:14\",\"worker\":\"vm-e19f450f\"}],\"crashes\":0,\"retries\":0,\"status\":\"cancelled\",\"met\":1,\"reason\":\"cancelled\"}", "effect:1": "book", "output:book": "1", "journal:0": ["{\"at\":1798713441782,\"kind\":\"planned\",\"version\":1}", "{\"at\":1798713441791,\"kind\":\"started\"}", "{\"total\":2,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"book\",\"worker\":\"vm-e19f450f\",\"at\":1798713441791,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":0}", "{\"total\":2,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"book\",\"worker\":\"vm-e19f450f\",\"at\":1798713441849,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":1}", "{\"total\":2,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"nap\",\"worker\":\"vm-e19f450f\",\"at\":1798713441849,\"status\":\"in_progress\",\"kind\":\"todo\",\"done\":1}", "{\"total\":2,\"crashes\":0,\"done\":1,\"attempt\":1,\"retries\":0,\"step\":\"nap\",\"reason\":\"waiting\",\"at\":1798713441852,\"wakeAt\":2057913441852,\"outcome\":\"waiting\",\"status\":\"in_progress\",\"kind\":\"todo\",\"worker\":\"vm-e19f450f\"}", "{\"total\":2,\"crashes\":0,\"retries\":0,\"step\":\"nap\",\"reason\":\"cancelled\",\"at\":1798713441878,\"done\":1,\"status\":\"cancelled\",\"kind\":\"todo\"}", "{\"total\":2,\"crashes\":0,\"retries\":0,\"step\":\"book.undo\",\"at\":1798713441878,\"status\":\"pending\",\"kind\":\"undo\",\"done\":1}", "{\"total\":2,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"book.undo\",\"worker\":\"vm-e19f450f\",\"at\":1798713441938,\"status\":\"in_progress\",\"kind\":\"undo\",\"tool\":\"gate\",\"done\":1}"]}');
CREATE TABLE briefrun_checkpoints (
	run VARCHAR NOT NULL, 
	revision INTEGER NOT NULL, 
	header TEXT NOT NULL, 
	PRIMARY KEY (run)
);
INSERT INTO "briefrun_checkpoints" VALUES('425fb98b9ba368c4ac79',5,'"{\"active\":1,\"turn\":{\"arrival\":1798713441047,\"limit\":1,\"name\":\"in-turn\"},\"createdAt\":1798713441031,\"workflow\":\"in-turn\",\"result\":\"paid\",\"size\":1,\"revision\":5,\"id\":\"425fb98b9ba368c4ac79\",\"done\":0,\"plan\":\"cd494d54a53604748d0e6c522c283405e694077e9eecd91d481510f0a3dc6b89\",\"key\":\"late\",\"version\":1,\"saved\":{\"entry\":1,\"revision\":1,\"isArchived\":false},\"checkpoint\":1000002,\"total\":1,\"phase\":\"active\",\"isUnsaved\":true}"');
INSERT INTO "briefrun_checkpoints" VALUES('f20db354f3c4a8423629',12,'"{\"active\":2,\"createdAt\":1798713441664,\"workflow\":\"block\",\"result\":\"each\",\"size\":1,\"total\":1,\"revision\":12,\"id\":\"f20db354f3c4a8423629\",\"done\":0,\"outputTokens\":0,\"modelCalls\":0,\"plan\":\"eef9da94e05e6fc5b4e8a4cd2ae249b257d38e1a3a8adeca7b3e420e03d134af\",\"waits\":{\"items\":1,\"child\":1},\"version\":1,\"checkpoint\":1000003,\"inputTokens\":0,\"phase\":\"active\",\"hasEvents\":true,\"isUnsaved\":true}"');
INSERT INTO "briefrun_checkpoints" VALUES('3b85795f1c32f635c74d',7,'"{\"cancel\":{},\"active\":1,\"createdAt\":1798713441782,\"outcome\":\"cancelled\",\"hasUndone\":true,\"result\":\"nap\",\"size\":2,\"total\":2,\"id\":\"3b85795f1c32f635c74d\",\"done\":1,\"revision\":7,\"effects\":1,\"plan\":\"34d4a6a768217ceec28eda7d9a4cdbbdc3ac12e54a0f70eac559567f11f32d01\",\"undoing\":\"book\",\"version\":1,\"saved\":{\"entry\":8,\"revision\":6,\"isArchived\":false},\"checkpoint\":1000005,\"phase\":\"closing\",\"workflow\":\"booking\",\"isUnsaved\":true}"');
CREATE TABLE briefrun_deliveries (
	number INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	"trigger" VARCHAR NOT NULL, 
	cause VARCHAR NOT NULL, 
	at BIGINT NOT NULL, 
	hops INTEGER NOT NULL, 
	state VARCHAR NOT NULL, 
	reason VARCHAR, 
	detail TEXT, 
	repeats INTEGER NOT NULL, 
	due_at BIGINT, 
	held_until BIGINT, 
	debounce_key VARCHAR, 
	debounced_since BIGINT, 
	run VARCHAR, 
	spec TEXT NOT NULL, 
	scope TEXT NOT NULL
);
INSERT INTO "briefrun_deliveries" VALUES(1,'shipping','ccc1912c7ca02674dc4b',1798713441983,1,'new',NULL,NULL,0,1798713441983,NULL,NULL,NULL,NULL,'{"event": "packed", "input": "{{ data }}", "workflow": "ship"}','{"event":{"name": "packed", "key": null, "id": "ccc1912c7ca02674dc4b", "at": "2026-12-31T10:37:21.983000+00:00"},"data":"parcel"}');
CREATE TABLE briefrun_event_takers (
	event BIGINT NOT NULL, 
	run VARCHAR NOT NULL, 
	step VARCHAR NOT NULL, 
	PRIMARY KEY (event, run)
);
INSERT INTO "briefrun_event_takers" VALUES(1,'f20db354f3c4a8423629','each.0.paid');
CREATE TABLE briefrun_events (
	number INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	name VARCHAR NOT NULL, 
	"key" VARCHAR, 
	id VARCHAR NOT NULL, 
	data TEXT NOT NULL, 
	at BIGINT NOT NULL, 
	is_announced BOOLEAN NOT NULL, hops INTEGER DEFAULT '0' NOT NULL, 
	CONSTRAINT one_event_per_id UNIQUE (name, id)
);
INSERT INTO "briefrun_events" VALUES(1,'paid','early','first','"kept"',1798713441002,1,0);
INSERT INTO "briefrun_events" VALUES(2,'packed',NULL,'ccc1912c7ca02674dc4b','"parcel"',1798713441983,0,0);
CREATE TABLE briefrun_identity (
	id VARCHAR NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "briefrun_identity" VALUES('e3c27c49550c782ba510d419fd23fb65');
CREATE TABLE briefrun_modes (
	name VARCHAR NOT NULL, 
	options TEXT NOT NULL, 
	PRIMARY KEY (name)
);
CREATE TABLE briefrun_notes (
	workflow VARCHAR NOT NULL, 
	version INTEGER NOT NULL, 
	brief_digest VARCHAR NOT NULL, 
	notes TEXT NOT NULL, 
	written_at DATETIME NOT NULL, 
	PRIMARY KEY (workflow, version, brief_digest)
);
CREATE TABLE briefrun_notices (
	id VARCHAR NOT NULL, 
	at BIGINT NOT NULL, 
	channel VARCHAR NOT NULL, 
	target TEXT NOT NULL, 
	body TEXT NOT NULL, 
	state VARCHAR NOT NULL, 
	attempts INTEGER NOT NULL, 
	due_at BIGINT, 
	error TEXT, 
	PRIMARY KEY (id)
);
CREATE TABLE briefrun_redis (
	id INTEGER NOT NULL, 
	counter BIGINT NOT NULL, 
	address VARCHAR, 
	worker_seen_at BIGINT NOT NULL, 
	pruned_before BIGINT NOT NULL, 
	restored_at BIGINT, 
	restored_runs INTEGER, 
	PRIMARY KEY (id)
);
INSERT INTO "briefrun_redis" VALUES(1,1000005,NULL,0,0,NULL,NULL);
CREATE TABLE briefrun_runs (
	id VARCHAR NOT NULL, 
	workflow VARCHAR NOT NULL, 
	version INTEGER NOT NULL, 
	"key" VARCHAR, 
	status VARCHAR NOT NULL, 
	revision INTEGER NOT NULL, 
	created_at DATETIME NOT NULL, 
	finished_at DATETIME NOT NULL, 
	summary TEXT NOT NULL, 
	details TEXT NOT NULL, 
	journal TEXT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE briefrun_schedules (
	name VARCHAR NOT NULL, 
	spec TEXT NOT NULL, 
	paused BOOLEAN NOT NULL, 
	applied BOOLEAN NOT NULL, 
	next_at BIGINT, 
	due_at BIGINT, 
	PRIMARY KEY (name)
);
CREATE TABLE briefrun_schema (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT briefrun_schema_pkc PRIMARY KEY (version_num)
);
INSERT INTO "briefrun_schema" VALUES('0009');
CREATE TABLE briefrun_session_fields (
	session VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (session, name)
);
CREATE TABLE briefrun_standings (
	scope VARCHAR NOT NULL, 
	failing BOOLEAN NOT NULL, 
	at BIGINT NOT NULL, 
	PRIMARY KEY (scope)
);
CREATE TABLE briefrun_successes (
	scope VARCHAR NOT NULL, 
	at BIGINT NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (scope, at)
);
CREATE TABLE briefrun_ticks (
	schedule VARCHAR NOT NULL, 
	at BIGINT NOT NULL, 
	kind VARCHAR NOT NULL, 
	state VARCHAR NOT NULL, 
	reason VARCHAR, 
	since BIGINT, 
	run VARCHAR, 
	concurrency INTEGER, 
	spec TEXT, 
	held_until BIGINT, earlier_runs TEXT, retry TEXT, 
	PRIMARY KEY (schedule, at)
);
CREATE TABLE briefrun_triggers (
	name VARCHAR NOT NULL, 
	spec TEXT NOT NULL, 
	source VARCHAR NOT NULL, 
	since BIGINT NOT NULL, 
	paused BOOLEAN NOT NULL, 
	applied BOOLEAN NOT NULL, 
	rate_used_until DOUBLE NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "briefrun_triggers" VALUES('shipping','{"event": "packed", "input": "{{ data }}", "workflow": "ship"}','event packed',1798713438886,0,0,0.0);
CREATE TABLE briefrun_versions (
	workflow VARCHAR NOT NULL, 
	number INTEGER NOT NULL, 
	digest VARCHAR NOT NULL, 
	document TEXT NOT NULL, 
	brief TEXT, 
	origin VARCHAR NOT NULL, 
	tools_fingerprint VARCHAR NOT NULL, 
	status VARCHAR NOT NULL, 
	promotion INTEGER, 
	created_at DATETIME NOT NULL, 
	PRIMARY KEY (workflow, number), 
	CONSTRAINT one_version_per_content UNIQUE (workflow, digest), 
	CONSTRAINT one_version_per_promotion UNIQUE (workflow, promotion), 
	CONSTRAINT current_is_approved CHECK (promotion IS NULL OR status = 'approved')
);
INSERT INTO "briefrun_versions" VALUES('in-turn',1,'f70c4baae3f64acdade8086648ff162a16c62d88b3e182cf72840088dab2aa14','{"format": 1, "name": "in-turn", "steps": [{"id": "paid", "waitFor": {"event": "paid", "key": "{{ input }}"}}], "concurrency": {}}',NULL,'file','44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a','approved',1,'2026-12-31 10:37:18.566173');
INSERT INTO "briefrun_versions" VALUES('ship',1,'f9ae5e151b675b630bdf48dd38ab69bffe7425a1ab3574ab4665b60bc4164bb5','{"format": 1, "name": "ship", "steps": [{"id": "a", "tool": "echo", "args": {"value": "{{ input }}"}}]}',NULL,'file','29eb10b43adcb1baa0127a382061c16aa01fd77eb75db3f69f21cb2e49146221','approved',1,'2026-12-31 10:37:18.659797');
INSERT INTO "briefrun_versions" VALUES('block',1,'1efbd07e60ce8f86ea832216e2fe9c21096e44caf5760d584826b63eedc8e060','{"format": 1, "name": "block", "steps": [{"id": "each", "steps": [{"id": "paid", "waitFor": {"event": "paid", "key": "{{ item }}"}}], "forEach": "{{ [''early'', ''late''] }}"}]}',NULL,'file','44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a','approved',1,'2026-12-31 10:37:21.647636');
INSERT INTO "briefrun_versions" VALUES('booking',1,'a4d59400722614603ca335b89d2d6f1bbc13da8622223342f5b144b2e3d0adb9','{"format": 1, "name": "booking", "steps": [{"id": "book", "tool": "echo", "args": {"value": 1}, "undo": {"tool": "gate", "args": {"name": "g"}}}, {"id": "nap", "sleep": 259200000}]}',NULL,'file','5c46fc97885ac5fce3599d68e7d062534383e1496070495008838836a15feb15','approved',1,'2026-12-31 10:37:21.765166');
CREATE TABLE briefrun_webhook_ids (
	"trigger" VARCHAR NOT NULL, 
	id VARCHAR NOT NULL, 
	expires_at BIGINT, 
	PRIMARY KEY ("trigger", id)
);
CREATE INDEX runs_by_age ON briefrun_runs (created_at, id);
CREATE INDEX runs_by_key ON briefrun_runs (workflow, "key");
CREATE INDEX runs_by_end ON briefrun_runs (finished_at);
CREATE INDEX schedules_by_due ON briefrun_schedules (due_at);
CREATE INDEX ticks_by_time ON briefrun_ticks (state, at);
CREATE INDEX ticks_by_state ON briefrun_ticks (schedule, state, kind, at);
CREATE INDEX notices_by_state ON briefrun_notices (state, at);
CREATE INDEX notices_by_due ON briefrun_notices (due_at);
CREATE INDEX runs_by_workflow ON briefrun_runs (workflow, created_at, id);
CREATE INDEX runs_by_status ON briefrun_runs (status, created_at, id);
CREATE INDEX runs_by_outcome ON briefrun_runs (workflow, status, created_at, id);
CREATE INDEX runs_by_version ON briefrun_runs (workflow, version, created_at, id);
CREATE INDEX events_by_topic ON briefrun_events (name, "key", number);
CREATE INDEX events_by_age ON briefrun_events (is_announced, at);
CREATE INDEX triggers_by_source ON briefrun_triggers (source);
CREATE INDEX deliveries_by_due ON briefrun_deliveries (due_at);
CREATE INDEX deliveries_in_order ON briefrun_deliveries ("trigger", due_at, number);
CREATE INDEX deliveries_by_hold ON briefrun_deliveries (held_until);
CREATE INDEX deliveries_by_trigger ON briefrun_deliveries ("trigger", number);
CREATE INDEX deliveries_by_cause ON briefrun_deliveries ("trigger", cause);
CREATE INDEX deliveries_by_debounce ON briefrun_deliveries ("trigger", debounce_key, due_at);
CREATE INDEX deliveries_by_state ON briefrun_deliveries (state, at);
CREATE INDEX webhook_ids_by_expiry ON briefrun_webhook_ids (expires_at);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('briefrun_events',2);
INSERT INTO "sqlite_sequence" VALUES('briefrun_deliveries',1);
COMMIT;
