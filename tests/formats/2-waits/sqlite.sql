BEGIN TRANSACTION;
CREATE TABLE briefrun_checkpoint_fields (
	run VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (run, name)
);
INSERT INTO "briefrun_checkpoint_fields" VALUES('7c663765dc89dedfbd3e','*','{"input": "null", "todo:sub": "{\"items\":{\"bytes\":0,\"total\":1,\"mostBytes\":67108864,\"cursor\":1,\"edition\":1,\"done\":0,\"round\":1,\"failed\":0,\"digest\":\"4355a46b19d348dc\"},\"reason\":\"waiting\",\"crashes\":0,\"wait\":{\"kind\":\"items\"},\"status\":\"in_progress\",\"met\":0,\"retries\":0,\"attempts\":[{\"outcome\":\"waiting\",\"committed\":true,\"token\":\"vm-786b3680:1\",\"finishedAt\":1798626124139,\"startedAt\":1798626124116,\"writes\":1,\"worker\":\"vm-786b3680\"}]}", "todo:sub.0": "{\"isOpen\":true,\"crashes\":0,\"parentCleared\":0,\"retries\":0,\"wait\":{\"kind\":\"child\",\"key\":\"eba549d5885078958e90\"},\"reason\":\"waiting\",\"attempts\":[{\"startedAt\":1798626124139,\"finishedAt\":1798626124716,\"token\":\"vm-786b3680:3\",\"outcome\":\"waiting\",\"harmless\":true,\"committed\":true,\"worker\":\"vm-786b3680\"}],\"isInJournal\":true,\"status\":\"in_progress\",\"met\":0,\"child\":\"eba549d5885078958e90\",\"edition\":1}", "item:sub.0": "1", "journal:0": ["{\"at\":1798626124102,\"kind\":\"planned\",\"version\":1}", "{\"at\":1798626124116,\"kind\":\"started\"}", "{\"total\":1,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"sub\",\"worker\":\"vm-786b3680\",\"at\":1798626124116,\"status\":\"in_progress\",\"kind\":\"todo\",\"done\":0}", "{\"at\":1798626124139,\"total\":1,\"done\":0,\"shown\":[{\"id\":\"sub.0\",\"item\":\"1\"}],\"kind\":\"items\",\"step\":\"sub\",\"again\":false}", "{\"total\":1,\"crashes\":0,\"done\":0,\"attempt\":1,\"retries\":0,\"step\":\"sub\",\"reason\":\"waiting\",\"at\":1798626124139,\"worker\":\"vm-786b3680\",\"outcome\":\"waiting\",\"status\":\"in_progress\",\"kind\":\"todo\"}", "{\"total\":1,\"crashes\":0,\"parent\":\"sub\",\"retries\":0,\"step\":\"sub.0\",\"worker\":\"vm-786b3680\",\"at\":1798626124139,\"done\":0,\"attempt\":1,\"status\":\"in_progress\",\"kind\":\"todo\"}", "{\"total\":1,\"crashes\":0,\"parent\":\"sub\",\"done\":0,\"step\":\"sub.0\",\"worker\":\"vm-786b3680\",\"at\":1798626124716,\"attempt\":1,\"outcome\":\"waiting\",\"child\":\"eba549d5885078958e90\",\"status\":\"in_progress\",\"kind\":\"todo\",\"retries\":0,\"reason\":\"waiting\"}"]}');
INSERT INTO "briefrun_checkpoint_fields" VALUES('eba549d5885078958e90','*','{"todo:nap": "{\"reason\":\"waiting\",\"wait\":{\"due\":2057826124728,\"kind\":\"time\"},\"crashes\":0,\"status\":\"in_progress\",\"met\":0,\"retries\":0,\"attempts\":[{\"startedAt\":1798626124716,\"finishedAt\":1798626124728,\"token\":\"vm-786b3680:10\",\"outcome\":\"waiting\",\"committed\":true,\"worker\":\"vm-786b3680\"}]}", "input": "{}", "journal:0": ["{\"at\":1798626124706,\"kind\":\"planned\",\"version\":1}", "{\"at\":1798626124716,\"kind\":\"started\"}", "{\"total\":2,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"nap\",\"worker\":\"vm-786b3680\",\"at\":1798626124716,\"status\":\"in_progress\",\"kind\":\"todo\",\"done\":0}", "{\"total\":2,\"crashes\":0,\"done\":0,\"attempt\":1,\"retries\":0,\"step\":\"nap\",\"reason\":\"waiting\",\"at\":1798626124728,\"wakeAt\":2057826124728,\"outcome\":\"waiting\",\"status\":\"in_progress\",\"kind\":\"todo\",\"worker\":\"vm-786b3680\"}"]}');
CREATE TABLE briefrun_checkpoints (
	run VARCHAR NOT NULL, 
	revision INTEGER NOT NULL, 
	header TEXT NOT NULL, 
	PRIMARY KEY (run)
);
INSERT INTO "briefrun_checkpoints" VALUES('7c663765dc89dedfbd3e',6,'"{\"active\":2,\"createdAt\":1798626124102,\"workflow\":\"parent\",\"pins\":{\"kid\":1},\"result\":\"sub\",\"size\":1,\"revision\":6,\"phase\":\"active\",\"done\":0,\"plan\":\"dbc9fa325f2df7ed3ecd361e0a3ebb94597dde6dd4fef94bd2781c55b306bc95\",\"waits\":{\"items\":1,\"child\":1},\"version\":1,\"checkpoint\":1000002,\"id\":\"7c663765dc89dedfbd3e\",\"total\":1,\"isUnsaved\":true}"');
INSERT INTO "briefrun_checkpoints" VALUES('eba549d5885078958e90',3,'"{\"active\":1,\"parent\":\"7c663765dc89dedfbd3e\",\"createdAt\":1798626124706,\"workflow\":\"kid\",\"scheduledFor\":\"2026-12-30T10:22:04.102000+00:00\",\"pins\":{\"kid\":1},\"result\":\"woke\",\"size\":2,\"total\":2,\"id\":\"eba549d5885078958e90\",\"done\":0,\"time\":1798626124102,\"parentStep\":\"sub.0\",\"plan\":\"a97d9b2203265c464771f3e1626ef6d23008a18f82802b4d8cf01465544830c4\",\"waits\":{\"time\":1},\"version\":1,\"checkpoint\":1000004,\"revision\":3,\"depth\":1,\"phase\":\"active\",\"isUnsaved\":true}"');
CREATE TABLE briefrun_identity (
	id VARCHAR NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "briefrun_identity" VALUES('5539bec7a1ba07862b853bd6f179d17a');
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
INSERT INTO "briefrun_notes" VALUES('prose',1,'ccce083903fe459def5ce2b0268864aa6bf85a1d9be490a15be72407317a6b0c','{"brief": "# Prose\n\n## Inputs\n- n (int)\n## Steps\n- Add one to n.", "amendments": [], "review": {"sentences": ["n (int)", "Add one to n."], "sources": {"sum": [2]}, "findings": []}}','2026-12-30 10:22:01.264468');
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
INSERT INTO "briefrun_notices" VALUES('5bb2a2e199c1749a36d1428780630ef7',1798626124242,'webhook','{{ secrets.HOOK }}','{"event": "success", "at": "2026-12-30T10:22:04.242000+00:00", "summary": "yearly is done", "workflow": "nightly", "version": 1, "schedule": "yearly", "scheduledFor": "2020-01-01T00:00:00+09:00", "run": "6fa8ee7bdfdf7e4363ff", "step": null, "error": null, "question": null, "reason": null, "command": null}','pending',1,1798626125954,'{{ secrets.HOOK }}: this worker has no secret "HOOK"; set BRIEFRUN_SECRET_HOOK in its environment or its .env file');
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
INSERT INTO "briefrun_redis" VALUES(1,1000005,'redis://127.0.0.1:25380/0 on vm, with the prefix briefrun',1798626125509,0,NULL,NULL);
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
INSERT INTO "briefrun_runs" VALUES('bdadbc89ef1f84515306','counter',1,NULL,'failed',8,'2026-12-30 10:22:04.121000','2026-12-30 10:22:04.219000','{"run": "{\"active\":0,\"createdAt\":1798626124121,\"outcome\":\"failed\",\"result\":\"tidy\",\"hasCleanUps\":true,\"revision\":8,\"total\":2,\"failedStep\":\"n\",\"done\":1,\"workflow\":\"counter\",\"version\":1,\"plan\":\"fbbad8bfda8036b3e45123ddc9c6f361c54e41b9c9bc245bb9ba630a7be4d5f2\",\"id\":\"bdadbc89ef1f84515306\",\"finishedAt\":1798626124219,\"checkpoint\":1000003,\"size\":2,\"phase\":\"ended\",\"error\":\"until {{ output == 3 }} is still false after 2 rounds, its limit\",\"isUnsaved\":true}", "input": "null", "output:tidy": "[1,2]"}','{"todo:tidy": "{\"unmet\":1,\"forced\":true,\"crashes\":0,\"isGivenUp\":true,\"status\":\"done\",\"retries\":0,\"met\":0,\"attempts\":[{\"startedAt\":1798626124194,\"finishedAt\":1798626124215,\"outcome\":\"done\",\"committed\":true,\"token\":\"vm-786b3680:6\",\"worker\":\"vm-786b3680\"}]}", "round:n:2": "2", "todo:n": "{\"crashes\":0,\"retries\":0,\"reason\":\"round_limit\",\"met\":0,\"rounds\":{\"bytes\":2,\"done\":2,\"forgiven\":0,\"isBetween\":true},\"crashesForgiven\":0,\"generation\":1,\"status\":\"failed\",\"isGivenUp\":true,\"error\":\"until {{ output == 3 }} is still false after 2 rounds, its limit\",\"attempts\":[{\"startedAt\":1798626124157,\"finishedAt\":1798626124170,\"outcome\":\"done\",\"committed\":true,\"token\":\"vm-786b3680:4\",\"worker\":\"vm-786b3680\"}]}", "round:n:1": "1", "report:n:1": "{\"error\":\"until {{ output == 3 }} is still false after 2 rounds, its limit\",\"log\":[]}"}','["{\"at\":1798626124121,\"kind\":\"planned\",\"version\":1}", "{\"at\":1798626124123,\"kind\":\"started\"}", "{\"total\":2,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"n\",\"worker\":\"vm-786b3680\",\"at\":1798626124123,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"add_one\",\"done\":0}", "{\"total\":2,\"crashes\":0,\"done\":0,\"attempt\":1,\"retries\":0,\"step\":\"n\",\"reason\":\"waiting\",\"at\":1798626124157,\"wakeAt\":1798626124157,\"outcome\":\"done\",\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"add_one\",\"worker\":\"vm-786b3680\"}", "{\"total\":2,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"n\",\"worker\":\"vm-786b3680\",\"at\":1798626124157,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"add_one\",\"done\":0}", "{\"total\":2,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"n\",\"reason\":\"round_limit\",\"at\":1798626124170,\"done\":0,\"outcome\":\"done\",\"worker\":\"vm-786b3680\",\"status\":\"failed\",\"kind\":\"todo\",\"error\":\"until {{ output == 3 }} is still false after 2 rounds, its limit\",\"tool\":\"add_one\"}", "{\"total\":2,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"tidy\",\"worker\":\"vm-786b3680\",\"at\":1798626124194,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":0}", "{\"total\":2,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"tidy\",\"worker\":\"vm-786b3680\",\"at\":1798626124215,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":1}", "{\"total\":2,\"done\":1,\"step\":\"n\",\"at\":1798626124219,\"createdAt\":1798626124121,\"kind\":\"failed\",\"error\":\"until {{ output == 3 }} is still false after 2 rounds, its limit\"}"]');
INSERT INTO "briefrun_runs" VALUES('6fa8ee7bdfdf7e4363ff','nightly',1,'schedule:yearly@2019-12-31T15:00:00+00:00','done',4,'2026-12-30 10:22:04.181000','2026-12-30 10:22:04.242000','{"run": "{\"schedule\":\"yearly\",\"active\":0,\"inputScope\":\"nightly\\/74234e98afe7498fb5daf1f36ac2d78a\",\"createdAt\":1798626124181,\"outcome\":\"done\",\"scheduledFor\":\"2020-01-01T00:00:00+09:00\",\"result\":\"since\",\"size\":1,\"total\":1,\"workflow\":\"nightly\",\"id\":\"6fa8ee7bdfdf7e4363ff\",\"phase\":\"ended\",\"done\":1,\"saved\":{\"entry\":1,\"revision\":1,\"isArchived\":false},\"key\":\"schedule:yearly@2019-12-31T15:00:00+00:00\",\"plan\":\"eabb463f15985de215ddc917c96586cf5a7a898c42de546aececc0ee5bbbae06\",\"backfill\":true,\"finishedAt\":1798626124242,\"checkpoint\":1000003,\"version\":1,\"revision\":4,\"tick\":1577804400000,\"isUnsaved\":true}", "input": "null", "output:since": "[\"2020-01-01\",0]"}','{"last": "null", "todo:since": "{\"retries\":0,\"crashes\":0,\"status\":\"done\",\"met\":0,\"attempts\":[{\"startedAt\":1798626124225,\"finishedAt\":1798626124242,\"token\":\"vm-786b3680:8\",\"outcome\":\"done\",\"committed\":true,\"worker\":\"vm-786b3680\"}]}"}','["{\"at\":1798626124181,\"kind\":\"planned\",\"version\":1}", "{\"at\":1798626124225,\"kind\":\"started\"}", "{\"total\":1,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"since\",\"worker\":\"vm-786b3680\",\"at\":1798626124225,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":0}", "{\"total\":1,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"since\",\"worker\":\"vm-786b3680\",\"at\":1798626124242,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":1}", "{\"total\":1,\"done\":1,\"at\":1798626124242,\"createdAt\":1798626124181,\"kind\":\"done\"}"]');
CREATE TABLE briefrun_schedules (
	name VARCHAR NOT NULL, 
	spec TEXT NOT NULL, 
	paused BOOLEAN NOT NULL, 
	applied BOOLEAN NOT NULL, 
	next_at BIGINT, 
	due_at BIGINT, 
	PRIMARY KEY (name)
);
INSERT INTO "briefrun_schedules" VALUES('yearly','{"cron": "@yearly", "notify": [{"on": ["success"], "webhook": "{{ secrets.HOOK }}"}], "tz": "Asia/Tokyo", "workflow": "nightly"}',1,0,1798729200000,1798626126130);
CREATE TABLE briefrun_schema (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT briefrun_schema_pkc PRIMARY KEY (version_num)
);
INSERT INTO "briefrun_schema" VALUES('0006');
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
INSERT INTO "briefrun_standings" VALUES('nightly@yearly',0,1798626124242);
CREATE TABLE briefrun_successes (
	scope VARCHAR NOT NULL, 
	at BIGINT NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (scope, at)
);
INSERT INTO "briefrun_successes" VALUES('nightly@yearly',1577804400000,'{"id": "6fa8ee7bdfdf7e4363ff", "scheduledFor": "2020-01-01T00:00:00+09:00", "output": ["2020-01-01",0]}');
INSERT INTO "briefrun_successes" VALUES('nightly/74234e98afe7498fb5daf1f36ac2d78a',1577804400000,'{"id": "6fa8ee7bdfdf7e4363ff", "scheduledFor": "2020-01-01T00:00:00+09:00", "output": ["2020-01-01",0]}');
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
	held_until BIGINT, 
	PRIMARY KEY (schedule, at)
);
INSERT INTO "briefrun_ticks" VALUES('yearly',1577804400000,'backfill','started',NULL,NULL,'6fa8ee7bdfdf7e4363ff',1,NULL,NULL);
INSERT INTO "briefrun_ticks" VALUES('yearly',1609426800000,'backfill','queued',NULL,NULL,NULL,1,NULL,NULL);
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
INSERT INTO "briefrun_versions" VALUES('prose',1,'540ab3653efe5d2808cffc82b6e4c71443754cc989e66ea9525906cf9f89db6d','{"format": 1, "name": "prose", "inputs": {"n": {"type": "integer"}}, "steps": [{"id": "sum", "content": "Add one.", "tool": "add_one", "args": {"n": "{{ n }}"}}]}','# Prose

## Inputs
- n (int)
## Steps
- Add one to n.','model','ebcf1ce856c79f217fba63f32a4bb15e10df4dc4bcc4fdead03026a805d37f28','draft',NULL,'2026-12-30 10:22:01.252893');
INSERT INTO "briefrun_versions" VALUES('kid',1,'ba06107b28e19b70ae914cb41dca5b5e8cf7ed4ee5976ba846cb0e18b5418f65','{"format": 1, "name": "kid", "steps": [{"id": "nap", "sleep": 259200000}, {"id": "woke", "tool": "echo", "args": {"value": 1}}]}',NULL,'file','29eb10b43adcb1baa0127a382061c16aa01fd77eb75db3f69f21cb2e49146221','approved',1,'2026-12-30 10:22:01.279152');
INSERT INTO "briefrun_versions" VALUES('nightly',1,'0aa394d881a2e229790175634a79787d9de1ab7de56807c8953a702889162f73','{"format": 1, "name": "nightly", "steps": [{"id": "since", "tool": "echo", "args": {"value": "{{ [run.date, run.lastSuccess.output | default(0)] }}"}}]}',NULL,'file','29eb10b43adcb1baa0127a382061c16aa01fd77eb75db3f69f21cb2e49146221','approved',1,'2026-12-30 10:22:01.292209');
INSERT INTO "briefrun_versions" VALUES('parent',1,'b74654b08423373e7e87f9c80b7ffecbf57352aff908867bf8662cecb4b89aab','{"format": 1, "name": "parent", "steps": [{"id": "sub", "workflow": "kid", "forEach": "{{ [1] }}"}]}',NULL,'file','44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a','approved',1,'2026-12-30 10:22:04.089111');
INSERT INTO "briefrun_versions" VALUES('counter',1,'319a1a131b301434a41503c0b8dfa9bc8f4264e7b19ebc04fcf5517999c030f5','{"format": 1, "name": "counter", "steps": [{"id": "n", "tool": "add_one", "args": {"n": "{{ previous or 0 }}"}, "repeat": {"until": "{{ output == 3 }}", "limit": 2, "collect": true}}, {"id": "tidy", "tool": "echo", "args": {"value": "{{ n }}"}, "always": true}]}',NULL,'file','68e22942000f4f324610684326a0b0c7ec71a769a10c6ec8febff4cb65697bf2','approved',1,'2026-12-30 10:22:04.107607');
CREATE INDEX runs_by_end ON briefrun_runs (finished_at);
CREATE INDEX runs_by_age ON briefrun_runs (created_at, id);
CREATE INDEX runs_by_key ON briefrun_runs (workflow, "key");
CREATE INDEX schedules_by_due ON briefrun_schedules (due_at);
CREATE INDEX ticks_by_time ON briefrun_ticks (state, at);
CREATE INDEX ticks_by_state ON briefrun_ticks (schedule, state, kind, at);
CREATE INDEX notices_by_state ON briefrun_notices (state, at);
CREATE INDEX notices_by_due ON briefrun_notices (due_at);
CREATE INDEX runs_by_workflow ON briefrun_runs (workflow, created_at, id);
CREATE INDEX runs_by_status ON briefrun_runs (status, created_at, id);
CREATE INDEX runs_by_outcome ON briefrun_runs (workflow, status, created_at, id);
CREATE INDEX runs_by_version ON briefrun_runs (workflow, version, created_at, id);
COMMIT;
