BEGIN TRANSACTION;
CREATE TABLE briefrun_identity (
	id VARCHAR NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "briefrun_identity" VALUES('73aebd9b8846a90057980d47197e45e4');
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
INSERT INTO "briefrun_notices" VALUES('ba39316d0979f50626a1e910422661e8',1798620874840,'webhook','{{ secrets.HOOK }}','{"event": "deadline", "at": "2026-12-30T08:54:34.840000+00:00", "summary": "early has run past its deadline of 1s", "workflow": "early", "version": 1, "schedule": null, "scheduledFor": null, "run": "c9d83fb25635f7021bf5", "step": null, "error": null, "question": null, "reason": null, "command": "briefrun status c9d83fb25635f7021bf5"}','pending',1,1798620875949,'{{ secrets.HOOK }}: this worker has no secret "HOOK"; set BRIEFRUN_SECRET_HOOK in its environment or its .env file');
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
INSERT INTO "briefrun_runs" VALUES('f116b732d6c7628eac15','untidy',1,NULL,'failed',5,'2026-12-30 08:54:26.204000','2026-12-30 08:54:26.253000','{"run": "{\"troubled\":true,\"active\":0,\"createdAt\":1798620866204,\"workflow\":\"untidy\",\"status\":\"failed\",\"result\":\"tidy\",\"size\":3,\"total\":3,\"id\":\"f116b732d6c7628eac15\",\"done\":1,\"plan\":\"2ca36293353eac48ad7f3c3744ccf8ecac8ce654a3460499517fa9a38b35eb83\",\"version\":1,\"finishedAt\":1798620866253,\"revision\":5,\"failedStep\":\"broken\",\"error\":\"PermanentError: no use\",\"tidies\":true}", "input": "null", "output:tidy": "[null]"}','{"report:broken:1": "{\"error\":\"PermanentError: no use\",\"traceback\":\"Traceback (most recent call last):\\n  File \\\"/jobs/tools.py\\\", line 75, in raises\\n    raise errors[kind]\\nrunner.errors.PermanentError: no use\\n\",\"log\":[]}", "todo:broken": "{\"reason\":\"permanent\",\"retries\":0,\"crashes\":0,\"status\":\"failed\",\"met\":0,\"error\":\"PermanentError: no use\",\"attempts\":[{\"finishedAt\":1798620866238,\"token\":\"vm-30629428:1\",\"outcome\":\"failed\",\"committed\":true,\"startedAt\":1798620866221,\"worker\":\"vm-30629428\"}]}", "todo:tidy": "{\"forced\":true,\"crashes\":0,\"status\":\"done\",\"met\":0,\"retries\":0,\"attempts\":[{\"finishedAt\":1798620866253,\"token\":\"vm-30629428:2\",\"outcome\":\"done\",\"committed\":true,\"startedAt\":1798620866238,\"worker\":\"vm-30629428\"}]}"}','["{\"at\":1798620866204,\"kind\":\"planned\",\"version\":1}", "{\"at\":1798620866221,\"kind\":\"started\"}", "{\"retries\":0,\"step\":\"broken\",\"status\":\"in_progress\",\"tool\":\"raises\",\"total\":3,\"crashes\":0,\"attempt\":1,\"done\":0,\"worker\":\"vm-30629428\",\"at\":1798620866221,\"kind\":\"todo\"}", "{\"retries\":0,\"step\":\"broken\",\"reason\":\"permanent\",\"outcome\":\"failed\",\"status\":\"failed\",\"tool\":\"raises\",\"total\":3,\"crashes\":0,\"attempt\":1,\"done\":0,\"worker\":\"vm-30629428\",\"at\":1798620866238,\"kind\":\"todo\",\"error\":\"PermanentError: no use\"}", "{\"retries\":0,\"step\":\"tidy\",\"status\":\"in_progress\",\"tool\":\"echo\",\"total\":3,\"crashes\":0,\"attempt\":1,\"done\":0,\"worker\":\"vm-30629428\",\"at\":1798620866238,\"kind\":\"todo\"}", "{\"retries\":0,\"step\":\"tidy\",\"outcome\":\"done\",\"status\":\"done\",\"tool\":\"echo\",\"total\":3,\"crashes\":0,\"attempt\":1,\"done\":1,\"worker\":\"vm-30629428\",\"at\":1798620866253,\"kind\":\"todo\"}", "{\"total\":3,\"done\":1,\"step\":\"broken\",\"at\":1798620866253,\"createdAt\":1798620866204,\"kind\":\"failed\",\"error\":\"PermanentError: no use\"}"]');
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
INSERT INTO "briefrun_schema" VALUES('0004');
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
	PRIMARY KEY (scope)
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
	held_until BIGINT, 
	PRIMARY KEY (schedule, at)
);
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
INSERT INTO "briefrun_versions" VALUES('untidy',1,'2ca36293353eac48ad7f3c3744ccf8ecac8ce654a3460499517fa9a38b35eb83','{"format": 1, "name": "untidy", "steps": [{"id": "broken", "tool": "raises", "args": {"kind": "permanent"}}, {"id": "after", "tool": "echo", "args": {"value": "went on"}}, {"id": "tidy", "tool": "echo", "args": {"value": "{{ [after] }}"}, "always": true}]}',NULL,'file','3c2bb7779461082a3f60e9e888d00d6829d0532de23fc5cd5a7e566c1d7aae88','approved',2,'2026-12-30 08:54:26.130600');
INSERT INTO "briefrun_versions" VALUES('briefrun.ask',1,'d75c1670a37d99d3ad70041a25d882f1c3da66fd747c35727729b73fa0af7ee8','{"format": 1, "name": "briefrun.ask", "toolNames": ["add_once", "add_one", "alone", "async_gate", "echo", "fails_once_until", "fails_until", "flaky", "fork", "gate", "gate_once", "isolated_flaky", "isolated_gate", "isolated_program", "isolated_secret", "kill_own_process", "odd", "paced", "program", "raises", "raises_once", "rotate_secret", "stuck_in_a_pool", "take_last", "tell_the_key", "three_at_a_time", "use_a_pool", "use_secret"], "inputs": {"task": {"type": "string", "pattern": "\\S"}, "values": {"type": "object", "default": null}, "history": {"type": "array", "default": []}, "plan": {"type": "array", "default": []}, "scratchpad": {"type": "string", "default": ""}}, "steps": [{"id": "answer", "content": "Do the task.", "maxTurns": 50, "planning": {}}]}',NULL,'file','1a2b85952a66d77705f7648940ba4f6d457f2246946391c75fed77f5796165a3','approved',NULL,'2026-12-30 08:54:26.690546');
INSERT INTO "briefrun_versions" VALUES('job',1,'9df7cbe9a7489c850b5633cc9a302746245dc0394c97c7d85f905e2d8c781e6c','{"format": 1, "name": "job", "steps": [{"id": "each", "tool": "gate", "args": {"name": "{{ item[0] }}"}, "forEach": "{{ input }}", "concurrency": 2, "doneWhen": "{{ output >= item[1] }}", "retry": 0}]}',NULL,'file','516097a142b45c5a6ca28e56566921d168fbc0e3efe2e0a2c251478f1a532800','approved',1,'2026-12-30 08:54:27.343933');
INSERT INTO "briefrun_versions" VALUES('kid',1,'b1aa8f9fcd81010ad981809126c89c1c188af24f0794131e64eac13711fbe2a1','{"format": 1, "name": "kid", "steps": [{"id": "nap", "sleep": 259200000}, {"id": "sweep", "tool": "gate", "args": {"name": "g"}, "always": true}]}',NULL,'file','516097a142b45c5a6ca28e56566921d168fbc0e3efe2e0a2c251478f1a532800','approved',1,'2026-12-30 08:54:27.448350');
INSERT INTO "briefrun_versions" VALUES('parent',1,'8171ea500055227c0136c6304751333862dc48b141361a449a8d90c6a87f815e','{"format": 1, "name": "parent", "steps": [{"id": "sub", "workflow": "kid"}, {"id": "tidy", "tool": "echo", "args": {"value": "{{ [sub] }}"}, "always": true}]}',NULL,'file','29eb10b43adcb1baa0127a382061c16aa01fd77eb75db3f69f21cb2e49146221','approved',1,'2026-12-30 08:54:27.473406');
INSERT INTO "briefrun_versions" VALUES('holder',1,'c6165a71ffb723d28dc981549e45a488232c2765f28f9bdc21ff0fdf9666df96','{"format": 1, "name": "holder", "steps": [{"id": "p", "tool": "alone", "args": {"name": "g"}, "retry": {"delay": 0}, "timeout": 5}]}',NULL,'file','ae5c13f256004f9a1d994bb0e1c0a6b1aaf02470b1a377be14d7d9a1a67d0905','approved',1,'2026-12-30 08:54:28.396911');
INSERT INTO "briefrun_versions" VALUES('parked',1,'064102a52048877c498658b7473f4c78d98a2b84d2c27b4a4d6ccc147cf2a2ab','{"format": 1, "name": "parked", "steps": [{"id": "p", "tool": "alone", "args": {"name": "g"}}]}',NULL,'file','ae5c13f256004f9a1d994bb0e1c0a6b1aaf02470b1a377be14d7d9a1a67d0905','approved',1,'2026-12-30 08:54:28.447655');
INSERT INTO "briefrun_versions" VALUES('branches',1,'354b265705cd14c481cd43827c24df1afab5bceafb1deddc80c64968aab00243','{"format": 1, "name": "branches", "steps": [{"id": "ok", "approval": "Go?"}, {"id": "after", "tool": "echo", "args": {"value": "went on"}}, {"id": "hold", "tool": "gate", "args": {"name": "g"}, "needs": []}, {"id": "more", "tool": "echo"}]}',NULL,'file','5c46fc97885ac5fce3599d68e7d062534383e1496070495008838836a15feb15','approved',1,'2026-12-30 08:54:33.454855');
INSERT INTO "briefrun_versions" VALUES('naps',1,'8db0e8241ab7c0642f4f149a9b8082f4463729312707b2ed307b1a38fc260e5c','{"format": 1, "name": "naps", "steps": [{"id": "nap0", "sleep": 259200000}, {"id": "nap1", "sleep": 259200000, "needs": []}, {"id": "nap2", "sleep": 259200000, "needs": []}, {"id": "nap3", "sleep": 259200000, "needs": []}, {"id": "tidy", "tool": "echo", "args": {"value": "{{ [nap0] }}"}, "needs": ["nap0", "nap1", "nap2", "nap3"], "always": true}]}',NULL,'file','29eb10b43adcb1baa0127a382061c16aa01fd77eb75db3f69f21cb2e49146221','approved',1,'2026-12-30 08:54:33.487993');
INSERT INTO "briefrun_versions" VALUES('calling',1,'5e54ef2cd1dcffedd8fab9e3f979e30f88501661575ff7f5920a9eaf0fb98e90','{"format": 1, "name": "calling", "steps": [{"id": "hold", "tool": "gate", "args": {"name": "g"}}, {"id": "tidy", "tool": "echo", "args": {"value": "{{ [hold] }}"}, "always": true}]}',NULL,'file','5c46fc97885ac5fce3599d68e7d062534383e1496070495008838836a15feb15','approved',1,'2026-12-30 08:54:33.531108');
INSERT INTO "briefrun_versions" VALUES('sleeper',1,'deff33be597bcadd5b76ddc74df7d60668dcd0efb2aa2a93beac702406b484d6','{"format": 1, "name": "sleeper", "steps": [{"id": "nap", "sleep": 259200000}]}',NULL,'file','44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a','approved',1,'2026-12-30 08:54:33.605399');
INSERT INTO "briefrun_versions" VALUES('patient',1,'eaedc2531ab217b9ff5af5b2a8e807fca496b1f6956db548f380f27069f2c037','{"format": 1, "name": "patient", "steps": [{"id": "ok", "approval": "Go?", "timeout": 259200000}, {"id": "after", "tool": "echo", "args": {"value": "went on"}}]}',NULL,'file','29eb10b43adcb1baa0127a382061c16aa01fd77eb75db3f69f21cb2e49146221','approved',1,'2026-12-30 08:54:33.614439');
INSERT INTO "briefrun_versions" VALUES('impatient',1,'4d3d3538b7f4afc6c1fd05f58cc0337618dd8e4205a70f2da1dc14323de63d02','{"format": 1, "name": "impatient", "steps": [{"id": "ok", "approval": "Go?", "timeout": 40}, {"id": "after", "tool": "echo", "args": {"value": "went on"}}]}',NULL,'file','29eb10b43adcb1baa0127a382061c16aa01fd77eb75db3f69f21cb2e49146221','approved',1,'2026-12-30 08:54:33.640927');
INSERT INTO "briefrun_versions" VALUES('late',1,'4a6e31913a7617fb9f463ffd123310e436e8cf3ea2c91e5527e57a0ac7bd654f','{"format": 1, "name": "late", "steps": [{"id": "ok", "approval": "Go?"}, {"id": "after", "tool": "echo", "args": {"value": "went on"}}], "deadline": 40, "notify": [{"on": ["deadline"], "webhook": "{{ secrets.HOOK }}"}]}',NULL,'file','29eb10b43adcb1baa0127a382061c16aa01fd77eb75db3f69f21cb2e49146221','approved',1,'2026-12-30 08:54:33.672560');
INSERT INTO "briefrun_versions" VALUES('early',1,'4466c32e8696376f8c029331d19ca926a845a1f89219e688c2131a0ff8f047a4','{"format": 1, "name": "early", "steps": [{"id": "ok", "approval": "Go?"}, {"id": "after", "tool": "echo", "args": {"value": "went on"}}], "deadline": 1, "notify": [{"on": ["deadline"], "webhook": "{{ secrets.HOOK }}"}]}',NULL,'file','29eb10b43adcb1baa0127a382061c16aa01fd77eb75db3f69f21cb2e49146221','approved',1,'2026-12-30 08:54:33.702424');
INSERT INTO "briefrun_versions" VALUES('rounds',1,'fb831617ed1f3ea81460167cd8a46a9162c8cfb20d2a6da028acae82590ce3e6','{"format": 1, "name": "rounds", "steps": [{"id": "n", "tool": "add_one", "args": {"n": "{{ previous or 0 }}"}, "repeat": {"until": "{{ output == 2 }}", "every": 40, "collect": true}}]}',NULL,'file','ebcf1ce856c79f217fba63f32a4bb15e10df4dc4bcc4fdead03026a805d37f28','approved',1,'2026-12-30 08:54:33.729828');
INSERT INTO "briefrun_versions" VALUES('timed',1,'9c886231bfde0c8659902f00e6e7945852c9f61b2a48b99a50172c94e73efaa7','{"format": 1, "name": "timed", "steps": [{"id": "sub", "workflow": "sleeper", "timeout": 40}]}',NULL,'file','44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a','approved',1,'2026-12-30 08:54:33.754356');
CREATE INDEX runs_by_end ON briefrun_runs (finished_at);
CREATE INDEX runs_by_age ON briefrun_runs (created_at, id);
CREATE INDEX runs_by_key ON briefrun_runs (workflow, "key");
CREATE INDEX schedules_by_due ON briefrun_schedules (due_at);
CREATE INDEX ticks_by_state ON briefrun_ticks (schedule, state, kind, at);
CREATE INDEX ticks_by_time ON briefrun_ticks (state, at);
CREATE INDEX notices_by_state ON briefrun_notices (state, at);
CREATE INDEX notices_by_due ON briefrun_notices (due_at);
CREATE INDEX runs_by_workflow ON briefrun_runs (workflow, created_at, id);
CREATE INDEX runs_by_status ON briefrun_runs (status, created_at, id);
CREATE INDEX runs_by_outcome ON briefrun_runs (workflow, status, created_at, id);
CREATE INDEX runs_by_version ON briefrun_runs (workflow, version, created_at, id);
COMMIT;
